//! Eigenvalues and singular values of two diagonals, by bisection.

use std::ops::Range;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Precision, Real};

/// Some eigenvalues of a symmetric tridiagonal matrix in ascending order, or singular values of a
/// bidiagonal one in descending order. The latter keep their digits however small they are, until
/// the squares of elements underflow.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bisect {
    /// `n × 2`: the diagonal, and the one beside it with a last zero. All are below 2 in size.
    pub diagonals: Operand,
    /// Whether the matrix is bidiagonal.
    pub singular: bool,
    /// The position of the first value that is wanted.
    pub first: usize,
    /// A column.
    pub values: Output,
}

/// The intervals that are halved side by side, so that their divisions overlap.
const LANES: usize = 16;

/// Near the middle of a positive interval, by exponents while those differ.
pub(crate) fn middle<R: Real>(low: R, high: R) -> R {
    let two = R::ONE + R::ONE;
    if high > two * low { low.sqrt() * high.sqrt() } else { low + (high - low) / two }
}

/// The indices below `count`, and the rest.
fn split(indices: &Range<usize>, count: usize) -> [Range<usize>; 2] {
    let count = count.clamp(indices.start, indices.end);
    [indices.start..count, count..indices.end]
}

impl Bisect {
    unsafe fn member<R: Real>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let [a, mut values] =
            [&self.diagonals, &self.values].map(|x| unsafe { Host::<R>::new(x, member) });
        let (n, eight) = (self.diagonals.rows(), R::from_c64(8.0.into()));
        let tiny = eight * R::min_positive_value();
        // The singular values and their negatives are the eigenvalues of a matrix with no diagonal.
        let rows = match self.singular {
            true => Reused::from_iter((0..2 * n).map(|i| [R::ZERO, a.get(i / 2, i % 2).powi(2)])),
            false => Reused::from_iter((0..n).map(|i| [a.get(i, 0), a.get(i, 1).powi(2)])),
        };
        // The eigenvalues up to each bound are the pivots that are not positive.
        let count = |bounds: [R; LANES]| {
            let (mut carried, mut counts) = ([R::ZERO; LANES], [0.0f64; LANES]);
            for &[diagonal, square] in rows.iter() {
                for lane in 0..LANES {
                    let pivot = diagonal - bounds[lane] - carried[lane];
                    counts[lane] += if pivot < tiny { 1.0 } else { 0.0 };
                    carried[lane] = square / if pivot.abs() < tiny { -tiny } else { pivot };
                }
            }
            counts.map(|count| count as usize)
        };
        let (negatives, wanted) = match (self.singular, self.first + self.values.rows()) {
            (true, end) => (0, 2 * n - end..2 * n - self.first),
            (false, end) => (count([R::ZERO; LANES])[0], self.first..end),
        };
        let [negative, positive] = split(&wanted, negatives);
        let mut halves =
            Reused::from_iter([([-eight, -tiny], negative), ([tiny, eight], positive)]);
        let mut open = Reused::default();
        // Values share an interval until it parts them, so none depends on which others are wanted.
        while !halves.is_empty() {
            for ([left, right], indices) in halves.drain(..).filter(|half| !half.1.is_empty()) {
                let cut =
                    if right < R::ZERO { -middle(-right, -left) } else { middle(left, right) };
                if cut != left && cut != right {
                    open.push(([left, cut, right], indices));
                    continue;
                }
                // The values are within it, and never at its left end.
                let value = if right.abs() < eight * tiny { R::ZERO } else { right };
                for index in indices {
                    let position = if self.singular { 2 * n - 1 - index } else { index };
                    values.set(position - self.first, 0, value);
                }
            }
            for some in open.chunks(LANES) {
                let counts = count(std::array::from_fn(|lane| some[lane.min(some.len() - 1)].0[1]));
                for (&([left, cut, right], ref indices), count) in some.iter().zip(counts) {
                    let [before, after] = split(indices, count);
                    halves.extend([([left, cut], before), ([cut, right], after)]);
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
