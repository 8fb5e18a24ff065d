//! The norms of columns.

use super::host::{Host, reference_by_member};
use super::{Access, Operand, Operation};
use crate::tuning::Shape;
use crate::{Field, Precision, Real, Scalar};
use num_traits::Float;

/// How the moduli of a column's elements combine. Each gives NaN if one of them is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// The largest.
    Max,
    /// The root of the sum of squares, with no overflow or underflow that the result does not have.
    Euclidean,
}

/// `out(j) = ‖A(:, j)‖`. Twice over, it gives any norm of a matrix.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reduce {
    /// The norm.
    pub reduction: Reduction,
    /// `m × n`, of any structure. `m` may be 0, and the norms are then 0.
    pub a: Operand,
    /// `n × 1`, general, in the real precision of `A`.
    pub out: Operand,
}

/// The larger of two numbers, or NaN if either is.
pub(crate) fn max_or_nan<R: Real>(x: R, y: R) -> R {
    if x.is_nan() || x > y { x } else { y }
}

/// The position of the first NaN, or else of the first maximum. No value is negative.
pub(super) fn first_largest<R: Real>(values: impl Iterator<Item = R>) -> usize {
    let mut best = (0, R::ZERO);
    for (position, value) in values.enumerate() {
        if value.is_nan() {
            return position;
        } else if value > best.1 {
            best = (position, value);
        }
    }
    best.0
}

impl Reduce {
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (a, mut out) =
            unsafe { (Host::<T>::new(&self.a, member), Host::<T::Real>::new(&self.out, member)) };
        let zero = T::Real::ZERO;
        for j in 0..self.a.cols() {
            let moduli = || (0..self.a.rows()).map(|i| a.get(i, j).modulus());
            let largest = || moduli().fold(zero, max_or_nan);
            let norm = match self.reduction {
                Reduction::Sum => moduli().fold(zero, |sum, x| sum + x),
                Reduction::Max => largest(),
                Reduction::Euclidean => match largest() {
                    scale if scale == zero || !scale.is_finite() => scale,
                    scale => scale * moduli().fold(zero, |sum, x| sum + (x / scale).powi(2)).sqrt(),
                },
            };
            out.set(j, 0, norm);
        }
    }
}

impl Operation for Reduce {
    fn name(&self) -> &'static str {
        "reduce"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        vec![(&mut self.a, Access::Read), (&mut self.out, Access::Write)]
    }

    reference_by_member!(a);
}
