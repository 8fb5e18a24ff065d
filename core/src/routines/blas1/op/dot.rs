//! The inner products of columns.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, sum};

/// `out(j) = X(:, j)ᵀ Y(:, j)`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dot {
    /// `m × n`, general. `m` may be 0.
    pub x: Operand,
    /// `m × n`, general.
    pub y: Operand,
    /// `n × 1`, general, in the precision of the sums.
    pub out: Output,
}

impl Dot {
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([x, y], mut out) = unsafe {
            ([&self.x, &self.y].map(|v| Host::<T>::new(v, member)), Host::new(&self.out, member))
        };
        for j in 0..self.x.cols() {
            let terms = (0..self.x.rows()).map(|i| x.wide(i, j) * y.wide(i, j));
            out.set(j, 0, sum(terms));
        }
    }
}

impl Operation for Dot {
    fn name(&self) -> &'static str {
        "dot"
    }

    fn precision(&self) -> Precision {
        self.x.precision()
    }

    fn shape(&self) -> Shape {
        self.x.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.x, &mut self.y], [&mut self.out], [])
    }

    reference_by_member!(x, with_scalar);
}
