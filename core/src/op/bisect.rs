//! Eigenvalues and singular values of two diagonals, by bisection.

use super::host::{Host, reference_by_member};
use super::{Access, Operand, Operation, Reused, listed};
use crate::tuning::Shape;
use crate::{Precision, Real};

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
    pub values: Operand,
}

/// The values that are sought side by side, so that their divisions overlap.
const LANES: usize = 16;

/// Near the middle of a positive interval, by exponents while those differ.
pub(super) fn middle<R: Real>(low: R, high: R) -> R {
    let two = R::ONE + R::ONE;
    if high > two * low { low.sqrt() * high.sqrt() } else { low + (high - low) / two }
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
        let negatives = if self.singular { 0 } else { count([R::ZERO; LANES])[0] };
        for start in (0..self.values.rows()).step_by(LANES) {
            let lanes = LANES.min(self.values.rows() - start);
            let index = |lane: usize| match self.first + start + lane.min(lanes - 1) {
                position if self.singular => 2 * n - 1 - position,
                position => position,
            };
            let signed = |lane, size: R| if index(lane) < negatives { -size } else { size };
            // The ends of an interval of sizes. The value is within it, and never at its left end.
            let mut ends = [[tiny, eight]; LANES];
            loop {
                let middles = ends.map(|[low, high]| middle(low, high));
                let is_open = |lane: usize| !ends[lane].contains(&middles[lane]);
                let open = Reused::from_iter((0..lanes).filter(|&lane| is_open(lane)));
                if open.is_empty() {
                    break;
                }
                let counts = count(std::array::from_fn(|lane| signed(lane, middles[lane])));
                for &lane in open.iter() {
                    let is_nearer = (counts[lane] > index(lane)) != (index(lane) < negatives);
                    ends[lane][usize::from(is_nearer)] = middles[lane];
                }
            }
            for (lane, ends) in ends.iter().enumerate().take(lanes) {
                let size = ends[usize::from(index(lane) >= negatives)];
                values.set(
                    start + lane,
                    0,
                    if size < eight * tiny { R::ZERO } else { signed(lane, size) },
                );
            }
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
        listed([&mut self.diagonals], [&mut self.values], [])
    }

    reference_by_member!(values in reals);
}
