//! The op that solves with a triangular factor of a band matrix.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// Overwrites `B` with `L⁻¹ B` or `L⁻ᵀ B`, where `L` is a lower band. This is LAPACK's `tbtrs`, and
/// with pivots the part of `gbtrs` that is not BLAS.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BandSubstitute {
    /// The diagonals of `L`: `(k + 1) × n`, general, with `L(j + t, j)` at `(t, j)`. Elements past
    /// the last row of `L` are not read.
    pub l: Operand,
    /// Whether the main diagonal is all ones, and is not read.
    pub is_unit: bool,
    /// Whether the op solves with `Lᵀ`, from the last row up.
    pub is_transposed: bool,
    /// The interchanges that are part of `L`: `n × 1` indices. Row `j` is exchanged with its pivot
    /// before column `j` of `L` is used, or after that if the op is transposed. A pivot outside
    /// that column's band exchanges nothing.
    pub pivots: Option<Operand>,
    /// `B`, which is overwritten: `n × r`, general.
    pub b: Output,
}

impl BandSubstitute {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (l, pivots, mut b) = unsafe {
            let pivots = self.pivots.as_ref().map(|pivots| Host::<u32>::new(pivots, member));
            (Host::<T>::new(&self.l, member), pivots, Host::<T>::new(&self.b, member))
        };
        let n = self.b.rows();
        for step in 0..n {
            let j = if self.is_transposed { n - 1 - step } else { step };
            let end = n.min(j + self.l.rows());
            let pivot = pivots.as_ref().map(|pivots| pivots.stored(j, 0) as usize);
            let row = pivot.filter(|row| (j..end).contains(row)).unwrap_or(j);
            let divided = |x: T| if self.is_unit { x } else { x.quotient(l.get(0, j)) };
            if self.is_transposed {
                for col in 0..self.b.cols() {
                    let subtract = |x: T, i| x - l.get(i - j, j) * b.stored(i, col);
                    b.set(j, col, divided((j + 1..end).fold(b.stored(j, col), subtract)));
                }
                b.swap_rows(j, row);
            } else {
                b.swap_rows(j, row);
                for col in 0..self.b.cols() {
                    let x = divided(b.stored(j, col));
                    b.set(j, col, x);
                    (j + 1..end)
                        .for_each(|i| b.set(i, col, b.stored(i, col) - l.get(i - j, j) * x));
                }
            }
        }
    }
}

impl Operation for BandSubstitute {
    fn name(&self) -> &'static str {
        "band_substitute"
    }

    fn precision(&self) -> Precision {
        self.b.precision()
    }

    /// `k` is the number of diagonals beside the main one.
    fn shape(&self) -> Shape {
        self.b.shape(self.l.rows() - 1)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.l].into_iter().chain(&mut self.pivots), [&mut self.b], [])
    }

    reference_by_member!(b);
}
