//! The op that factors a band matrix.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, first_largest};

/// Which factors a [`BandFactor`] makes.
#[derive(Clone, Debug)]
pub enum BandFactors {
    /// LU with partial pivoting, as LAPACK's `gbtf2` stores it: an interchange is not applied to
    /// the columns before its own.
    ///
    /// The pivot of a column is its first element with the largest `|re| + |im|`, or its first NaN.
    /// A zero pivot is recorded in the status, and its column is not scaled.
    Lu {
        /// The diagonals that `A` has above its main one. Any further ones in its storage are for
        /// the fill of `U`, and are not read.
        above: usize,
        /// Receives the row that each step exchanged with its own: `min(m, n) × 1` indices.
        pivots: Output,
    },
    /// `L Lᴴ`, from the lower band of a Hermitian matrix. The first pivot that is not positive is
    /// recorded in the status, and the factor is unspecified from its column on.
    Cholesky,
    /// `L D Lᴴ` with a unit `L`, and `D` on the diagonal. It fails as `Cholesky` does, but stores
    /// the pivot that failed.
    Ldl,
}

/// Overwrites a band matrix with its factors.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("gbtf2", "pbtf2"))]
pub struct BandFactor {
    /// `A`, which is overwritten: `m × n` in band storage, with `m` below 2³¹. The band has space
    /// for all of the factors.
    pub a: Output,
    /// The kind of factors, with what only that kind needs.
    pub factors: BandFactors,
    /// The status, which keeps the first failure: 1 × 1 indices.
    pub status: Output,
}

impl BandFactor {
    /// The diagonals that are stored below and above the main one.
    pub fn diagonals(&self) -> [usize; 2] {
        self.a.layout.band().expect("drivers give this op a band")
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let indices = |operand| unsafe { Host::<u32>::new(operand, member) };
        // SAFETY: the conditions of `reference` hold.
        let a = unsafe { Host::<T>::new(&self.a, member) };
        match &self.factors {
            BandFactors::Lu { above, pivots } => {
                self.lu(a, *above, indices(pivots), indices(&self.status))
            }
            _ => self.hermitian(a, indices(&self.status)),
        }
    }

    fn lu<T: Field>(
        &self,
        mut a: Host<T>,
        above: usize,
        mut pivots: Host<u32>,
        mut status: Host<u32>,
    ) {
        let (m, n, [below, reach]) = (self.a.rows(), self.a.cols(), self.diagonals());
        for (i, j) in self.a.stored().filter(|(i, j)| i + above < *j) {
            a.set(i, j, T::ZERO);
        }
        for j in 0..m.min(n) {
            let (end, last_col) = (m.min(j + below + 1), (n - 1).min(j + reach));
            let row = j + first_largest((j..end).map(|i| a.stored(i, j).abs1()));
            pivots.set(j, 0, row as u32);
            for col in j..=last_col {
                let (upper, lower) = (a.stored(j, col), a.stored(row, col));
                a.set(j, col, lower);
                a.set(row, col, upper);
            }
            let pivot = a.stored(j, j);
            if pivot == T::ZERO {
                status.report(j);
                continue;
            }
            for i in j + 1..end {
                let multiplier = a.stored(i, j).quotient(pivot);
                a.set(i, j, multiplier);
                for col in j + 1..=last_col {
                    a.set(i, col, a.stored(i, col) - multiplier * a.stored(j, col));
                }
            }
        }
    }

    fn hermitian<T: Field>(&self, mut a: Host<T>, mut status: Host<u32>) {
        let (n, [below, _]) = (self.a.rows(), self.diagonals());
        let is_ldl = matches!(self.factors, BandFactors::Ldl);
        for j in 0..n {
            let (end, pivot) = (n.min(j + below + 1), a.stored(j, j).real());
            if pivot <= T::Real::ZERO || pivot.is_nan() {
                status.report(j);
            }
            let diagonal = T::from_real(if is_ldl { pivot } else { pivot.sqrt() });
            a.set(j, j, diagonal);
            for i in j + 1..end {
                a.set(i, j, a.stored(i, j).quotient(diagonal));
            }
            for col in j + 1..end {
                let factor = a.stored(col, j).conjugate() * if is_ldl { diagonal } else { T::ONE };
                for i in col..end {
                    a.set(i, col, a.stored(i, col) - a.stored(i, j) * factor);
                }
            }
        }
    }
}

impl Operation for BandFactor {
    fn name(&self) -> &'static str {
        "band_factor"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    /// `k` is the number of stored diagonals beside the main one.
    fn shape(&self) -> Shape {
        self.a.shape(self.diagonals().iter().sum())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let pivots = match &mut self.factors {
            BandFactors::Lu { pivots, .. } => Some(pivots),
            _ => None,
        };
        list_operands([], [&mut self.a, &mut self.status].into_iter().chain(pivots), [])
    }

    reference_by_member!(a);
}
