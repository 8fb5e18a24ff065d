//! The op that finds eigenvalues of a tridiagonal matrix, or singular values of a bidiagonal one,
//! by bisection.

use std::ops::Range;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, check_interrupt, list_operands,
    reference_by_member,
};
use crate::base::{Precision, Real};

/// Finds consecutive eigenvalues of a symmetric tridiagonal matrix, or singular values of a
/// bidiagonal one, by bisection on Sturm counts, as LAPACK's `stebz` does.
///
/// Eigenvalues ascend, and singular values descend. Singular values keep their digits however small
/// they are, until the squares of elements underflow.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "stebz")]
pub struct Bisect {
    /// The matrix: `n × 2`, real. The columns are the diagonal, and the off-diagonal with a last
    /// zero. Every element is below 2 in size.
    pub diagonals: Operand,
    /// Whether the matrix is bidiagonal, so that its singular values are wanted.
    pub is_bidiagonal: bool,
    /// The index of the first value that is wanted.
    pub first: usize,
    /// Receives the values from `first` on: a real column with a row for each.
    pub values: Output,
}

/// The number of intervals that are bisected side by side, so that their divisions overlap.
const INTERLEAVED: usize = 16;

/// The point at which to bisect a positive interval: the geometric mean while its ends differ by
/// over a factor of two, and then the arithmetic mean.
pub(crate) fn middle<R: Real>(low: R, high: R) -> R {
    let two = R::ONE + R::ONE;
    if high > two * low { low.sqrt() * high.sqrt() } else { low + (high - low) / two }
}

/// Splits `indices` into those below `count`, and the rest.
fn split(indices: &Range<usize>, count: usize) -> [Range<usize>; 2] {
    let count = count.clamp(indices.start, indices.end);
    [indices.start..count, count..indices.end]
}

impl Bisect {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<R: Real>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let [a, mut values] =
            [&self.diagonals, &self.values].map(|x| unsafe { Host::<R>::new(x, member) });
        // No eigenvalue or singular value is as large as `limit`.
        let (n, limit) = (self.diagonals.rows(), R::from_c64(8.0.into()));
        let tiny = limit * R::min_positive_value();
        // Each row is a diagonal element and the square of the off-diagonal one. The singular
        // values and their negatives are the eigenvalues of the Golub-Kahan tridiagonal matrix,
        // whose diagonal is zero.
        let rows = match self.is_bidiagonal {
            true => Reused::from_iter((0..2 * n).map(|i| [R::ZERO, a.get(i / 2, i % 2).powi(2)])),
            false => Reused::from_iter((0..n).map(|i| [a.get(i, 0), a.get(i, 1).powi(2)])),
        };
        // The Sturm count: there are as many eigenvalues up to a bound as pivots that are not
        // positive.
        let sturm_counts = |bounds: [R; INTERLEAVED]| {
            let (mut carried, mut counts) = ([R::ZERO; INTERLEAVED], [0.0f64; INTERLEAVED]);
            for &[diagonal, square] in rows.iter() {
                for slot in 0..INTERLEAVED {
                    let pivot = diagonal - bounds[slot] - carried[slot];
                    counts[slot] += if pivot < tiny { 1.0 } else { 0.0 };
                    carried[slot] = square / if pivot.abs() < tiny { -tiny } else { pivot };
                }
            }
            counts.map(|count| count as usize)
        };
        let (negatives, wanted) = match (self.is_bidiagonal, self.first + self.values.rows()) {
            (true, end) => (0, 2 * n - end..2 * n - self.first),
            (false, end) => (sturm_counts([R::ZERO; INTERLEAVED])[0], self.first..end),
        };
        let [negative, positive] = split(&wanted, negatives);
        let mut intervals =
            Reused::from_iter([([-limit, -tiny], negative), ([tiny, limit], positive)]);
        let mut open = Reused::default();
        // Values share an interval until a cut separates them, so none depends on which others are
        // wanted.
        while !intervals.is_empty() {
            for ([left, right], indices) in
                intervals.drain(..).filter(|(_, indices)| !indices.is_empty())
            {
                let cut =
                    if right < R::ZERO { -middle(-right, -left) } else { middle(left, right) };
                if cut != left && cut != right {
                    open.push(([left, cut, right], indices));
                    continue;
                }
                // The interval cannot be cut further. Its values are never at its left end.
                let value = if right.abs() < limit * tiny { R::ZERO } else { right };
                for index in indices {
                    let position = if self.is_bidiagonal { 2 * n - 1 - index } else { index };
                    values.set(position - self.first, 0, value);
                }
            }
            for group in open.chunks(INTERLEAVED) {
                if check_interrupt(rows.len() * INTERLEAVED).is_err() {
                    return;
                }
                let counts =
                    sturm_counts(std::array::from_fn(|slot| group[slot.min(group.len() - 1)].0[1]));
                for (&([left, cut, right], ref indices), count) in group.iter().zip(counts) {
                    let [before, after] = split(indices, count);
                    intervals.extend([([left, cut], before), ([cut, right], after)]);
                }
            }
            open.clear();
        }
    }
}

impl Operation for Bisect {
    fn name(&self) -> &'static str {
        "bisect"
    }

    fn precision(&self) -> Precision {
        self.values.precision()
    }

    fn shape(&self) -> Shape {
        self.values.shape(self.diagonals.rows())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.diagonals], [&mut self.values], [])
    }

    reference_by_member!(values in reals);
}
