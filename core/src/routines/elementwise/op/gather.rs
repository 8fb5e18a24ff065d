//! The gathering and scattering of rows.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar};

/// `to(i, :) = from(rows(i), :)`, or to scatter, `to(rows(i), :) = from(i, :)`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gather {
    /// General, with `n` columns, and `m` rows if they are scattered.
    pub from: Operand,
    /// `m × 1` positions from 0, with `m > 0`. They are in range, and distinct if they scatter.
    pub rows: Operand,
    /// General, with `n` columns, and `m` rows if they are gathered.
    pub to: Output,
    /// Whether `rows` are those of `to`.
    pub scatter: bool,
}

impl Gather {
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([from, mut to], rows) = unsafe {
            let matrices = [&self.from, &self.to].map(|operand| Host::<T>::new(operand, member));
            (matrices, Host::<u64>::new(&self.rows, member))
        };
        for i in 0..self.rows.rows() {
            let chosen = rows.stored(i, 0) as usize;
            let (source, target) = if self.scatter { (i, chosen) } else { (chosen, i) };
            (0..self.to.cols()).for_each(|j| to.set(target, j, from.get(source, j)));
        }
    }
}

impl Operation for Gather {
    fn name(&self) -> &'static str {
        "gather"
    }

    fn precision(&self) -> Precision {
        self.to.precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(self.rows.rows(), self.to.cols(), 0, self.to.count())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.from, &mut self.rows], [&mut self.to], [])
    }

    reference_by_member!(to, with_scalar);
}
