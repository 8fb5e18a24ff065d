//! The norms of columns, and the positions of their extremes.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, first_largest, largest_part, max_or_nan, sum};

/// What is made of a column. Each norm is NaN if an element is, and each position is then that of
/// the first NaN. Positions count from 1, and that in an empty column is 0.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum of the moduli.
    Sum,
    /// The largest modulus.
    Max,
    /// The root of the sum of squares, with no overflow or underflow that the result does not have.
    Euclidean,
    /// The sum of `|re| + |im|`.
    SumOfParts,
    /// The position of the first largest `|re| + |im|`.
    Largest,
    /// The position of the first smallest `|re| + |im|`.
    Smallest,
    /// The largest `|re|` or `|im|`, which is finite just if every element is.
    MaxOfParts,
}

/// `out(j)` is a reduction of column `j`. Twice over, it gives any norm of a matrix.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reduce {
    /// What is made of each column.
    pub reduction: Reduction,
    /// `m × n`, of any structure and storage. `m` may be 0, and the norms are then 0.
    pub a: Operand,
    /// `n × 1`, general, of positions or in the real precision of `A`.
    pub out: Output,
}

impl Reduce {
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let a = unsafe { Host::<T>::new(&self.a, member) };
        // SAFETY: as above.
        let set_norm = |j, norm| unsafe { Host::<T::Real>::new(&self.out, member) }.set(j, 0, norm);
        let set_position = |j, position: usize| {
            let counted = (position + 1).min(self.a.rows()) as u64;
            // SAFETY: as above.
            unsafe { Host::<u64>::new(&self.out, member) }.set(j, 0, counted);
        };
        let zero = T::Real::ZERO;
        for j in 0..self.a.cols() {
            let moduli = || (0..self.a.rows()).map(|i| a.wide(i, j).modulus());
            let sizes = || (0..self.a.rows()).map(|i| a.wide(i, j).abs1());
            let largest = || moduli().fold(zero, max_or_nan);
            let squares = |scale: T::Real| sum(moduli().map(|x| (x / scale).powi(2)));
            match self.reduction {
                Reduction::Sum => set_norm(j, sum(moduli())),
                Reduction::Max => set_norm(j, largest()),
                Reduction::MaxOfParts => {
                    let parts = (0..self.a.rows()).map(|i| largest_part(a.wide(i, j)));
                    set_norm(j, parts.fold(zero, max_or_nan));
                }
                Reduction::Euclidean => match largest() {
                    scale if scale == zero || !scale.is_finite() => set_norm(j, scale),
                    scale => set_norm(j, scale * squares(scale).sqrt()),
                },
                Reduction::SumOfParts => set_norm(j, sum(sizes())),
                Reduction::Largest => set_position(j, first_largest(sizes())),
                Reduction::Smallest => set_position(j, first_largest(sizes().map(|x| -x))),
            }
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
        list_operands([&mut self.a], [&mut self.out], [])
    }

    reference_by_member!(a, with_scalar);
}
