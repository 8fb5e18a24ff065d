//! The op for the norms of columns, and for the positions of their largest and smallest elements.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, first_largest, largest_part, max_or_nan, sum};

/// What a [`Reduce`] computes for each column: a norm, or the position of an element.
///
/// A norm is NaN if an element is, and a position is then that of the first NaN. Positions count
/// from 1, as in BLAS, and the position in an empty column is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum of the moduli, which is the 1-norm.
    Sum,
    /// The largest modulus, which is the infinity norm.
    Max,
    /// The 2-norm, with no overflow or underflow that the result does not have: `nrm2`.
    Euclidean,
    /// The sum of `|re| + |im|`: `asum`.
    SumOfParts,
    /// The position of the first largest `|re| + |im|`: `iamax`.
    Largest,
    /// The position of the first smallest `|re| + |im|`: `iamin`.
    Smallest,
    /// The largest `|re|` or `|im|`, which is finite just if every element is.
    MaxOfParts,
}

/// Reduces each column to one number: `out(j) = reduction(A(:, j))`.
///
/// This is BLAS's `asum`, `nrm2`, `iamax` and `iamin`. A second `Reduce` of the results gives a
/// norm of the matrix, as LAPACK's `lange` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("asum", "nrm2", "iamax", "iamin", "lange"))]
pub struct Reduce {
    /// What is computed for each column.
    pub reduction: Reduction,
    /// `A`: `m × n`, of any structure and storage. `m` may be 0, and the norms are then 0.
    pub a: Operand,
    /// Receives the results: `n × 1`, general. It holds positions, or norms in the real precision
    /// of `A`.
    pub out: Output,
}

impl Reduce {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let a = unsafe { Host::<T>::new(&self.a, member) };
        // SAFETY: the conditions of `reference` hold.
        let set_norm = |j, norm| unsafe { Host::<T::Real>::new(&self.out, member) }.set(j, 0, norm);
        let set_position = |j, position: usize| {
            let counted = (position + 1).min(self.a.rows()) as u64;
            // SAFETY: the conditions of `reference` hold.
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
