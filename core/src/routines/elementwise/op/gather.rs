//! The op that gathers or scatters rows.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar};

/// Gathers rows, `to(i, :) = from(rows(i), :)`, or scatters them, `to(rows(i), :) = from(i, :)`.
///
/// LAPACK's nearest are `lapmr` and `lapmt`, which permute in place.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("lapmr", "lapmt", "scatter"))]
pub struct Gather {
    /// The source: general, with `n` columns. It has `m` rows if the op scatters.
    pub from: Operand,
    /// The chosen rows, counted from 0: `m × 1` positions, with `m > 0`. They are in range, and
    /// distinct if the op scatters.
    pub rows: Operand,
    /// Receives the rows: general, with `n` columns. It has `m` rows if the op gathers.
    pub to: Output,
    /// Whether the op scatters, so that `rows` index `to` and not `from`.
    pub scatter: bool,
}

impl Gather {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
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
