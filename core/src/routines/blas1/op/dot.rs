//! The op for the inner products of columns.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, sum};

/// Computes the inner product of each pair of columns: `out(j) = X(:, j)ᵀ Y(:, j)`.
///
/// This is BLAS's `dot` and `dotu`, and `dotc` if `x` is conjugated.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("dotu", "dotc"))]
pub struct Dot {
    /// `X`: `m × n`, general. `m` may be 0.
    pub x: Operand,
    /// `Y`: `m × n`, general.
    pub y: Operand,
    /// Receives the products: `n × 1`, general. It is `f32` for halves, and otherwise in the
    /// precision of `X`.
    pub out: Output,
}

impl Dot {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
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
