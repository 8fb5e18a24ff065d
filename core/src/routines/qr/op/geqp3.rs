//! Steps of the QR factorization with column pivoting.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, first_largest, max_or_nan, sum};

/// Makes steps `done..done + k` of `A P = Q R`, with the storage of [`Geqrf`](crate::op::Geqrf).
///
/// Step `j` exchanges column `j` with the first of the largest norm from there on, or the first
/// with a norm of NaN. Norms are summed afresh after each step, so none is lost to cancellation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Geqp3 {
    /// `m × n`, general, with at least `done + k` of each. `first + n` is below 2³¹.
    pub a: Output,
    /// `k × 1`.
    pub tau: Output,
    /// `k × 1` indices: each becomes `first` plus the column that its step took.
    pub pivots: Output,
    /// `n × 1`, real. From `done` on, the norms of the columns from row `done` down, which are kept
    /// up to date. That of a column which one step has shrunk by half the exponent range may be too
    /// large.
    pub norms: Output,
    /// The position of the first column of `A` in the whole matrix.
    pub first: usize,
    /// The steps that have been made on `A`.
    pub done: usize,
    /// The number of leading columns that keep their place.
    pub fixed: usize,
    /// Whether it is the whole routine for a batch, which tables call `geqp3_fused`. It then makes
    /// all steps, and `norms` is only room.
    pub fused: bool,
}

impl Geqp3 {
    unsafe fn member<T: Field>(&self, member: usize) {
        let by_columns = self.a.transpose();
        // SAFETY: the conditions of `reference` hold.
        let ([mut a, mut columns, mut tau], mut pivots, mut norms) = unsafe {
            (
                [&self.a, &by_columns, &self.tau].map(|operand| Host::<T>::new(operand, member)),
                Host::<u32>::new(&self.pivots, member),
                Host::<T::Real>::new(&self.norms, member),
            )
        };
        let (m, n) = (self.a.rows(), self.a.cols());
        let norm = |a: &Host<T>, top: usize, col: usize| {
            let moduli = || (top..m).map(|i| a.get(i, col).modulus());
            match moduli().fold(T::Real::ZERO, max_or_nan) {
                size if size == T::Real::ZERO || !size.is_finite() => size,
                size => size * sum(moduli().map(|x| (x / size).powi(2))).sqrt(),
            }
        };
        if self.fused {
            (0..n).for_each(|col| norms.set(col, 0, norm(&a, 0, col)));
        }
        for (step, j) in (self.done..).take(self.tau.rows()).enumerate() {
            let end = if j < self.fixed { j + 1 } else { n };
            let pivot = j + first_largest((j..end).map(|col| norms.get(col, 0)));
            pivots.set(step, 0, (self.first + pivot) as u32);
            columns.swap_rows(j, pivot);
            tau.set(step, 0, a.reflect(j, j, [m, n]));
            (j + 1..n).for_each(|col| norms.set(col, 0, norm(&a, j + 1, col)));
        }
    }
}

impl Operation for Geqp3 {
    fn name(&self) -> &'static str {
        if self.fused { "geqp3_fused" } else { "geqp3" }
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(self.tau.rows())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([], [&mut self.a, &mut self.tau, &mut self.pivots, &mut self.norms], [])
    }

    reference_by_member!(a);
}
