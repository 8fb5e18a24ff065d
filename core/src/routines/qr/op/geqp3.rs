//! The op for steps of the QR factorization with column pivoting.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, first_largest, max_or_nan, sum};

/// Makes steps `done..done + k` of the QR factorization with column pivoting, `A P = Q R`, as
/// LAPACK's `laqp2` does. The factors are stored as by [`Geqrf`](crate::op::Geqrf).
///
/// Step `j` exchanges column `j` with the first remaining column of largest norm, or with the first
/// whose norm is NaN. Norms are summed afresh after each step and not downdated, so none is lost to
/// cancellation.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "laqp2")]
pub struct Geqp3 {
    /// `A`, which is overwritten: `m × n`, general, with at least `done + k` rows and columns.
    /// `first + n` is below 2³¹.
    pub a: Output,
    /// Receives the `τ` of each step's reflector: `k × 1`.
    pub tau: Output,
    /// Receives, for each step, `first` plus the column that it chose: `k × 1` indices.
    pub pivots: Output,
    /// The 2-norms of the columns from `done` on, taken from row `done` down, which the op keeps up
    /// to date: `n × 1`, real. The norm of a column that one step has shrunk by half the exponent
    /// range may be too large.
    pub norms: Output,
    /// The column at which `A` starts in the whole matrix.
    pub first: usize,
    /// The number of steps that earlier ops have made on `A`.
    pub done: usize,
    /// The number of leading columns that keep their place.
    pub fixed: usize,
    /// Whether the op is the whole routine for a batch, which tuning tables call `geqp3_fused`. It
    /// then makes all steps and computes the first norms itself, so `norms` is only scratch.
    pub fused: bool,
}

impl Geqp3 {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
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
