//! The Cholesky factorization of a semidefinite [`Matrix`], with diagonal pivoting.

use num_traits::Float;

use super::matrix::Matrix;
use super::norm::{finite_norms, norms};
use crate::base::{Error, Field, Result, Scalar};
use crate::lapack::{self, Norm, Pivots, Ranks, Status};
use crate::routines::blas3::driver::herk;
use crate::runtime::{MatRef, ONE};

impl<T: Field> Matrix<T> {
    /// Factors a Hermitian positive semidefinite matrix as `Pᵀ A P = L Lᴴ`, reading only its lower
    /// triangle. `tolerance` is that of [`lapack::pstrf`]. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::NotFinite`], and [`Error::NotPositiveDefinite`] for a matrix that is indefinite.
    /// That is one of which the factor leaves more than the tolerance, plus `√ε` of its largest
    /// element.
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Matrix, Queue};
    /// # let queue = Queue::open("cpu")?;
    /// let covariance = Matrix::from_row_major(&queue, 2, 2, &[1.0, 2.0, 2.0, 4.0])?;
    /// let factors = covariance.pivoted_cholesky(None)?;
    /// assert_eq!(factors.ranks(), [1]);
    /// assert_eq!(factors.root()?.to_column_major()?, [1.0, 2.0]);
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    pub fn pivoted_cholesky(&self, tolerance: Option<T::Real>) -> Result<PivotedCholesky<T>> {
        let (queue, count) = (self.queue(), self.count());
        let order = self.view().check_square("self", queue)?;
        finite_norms(queue, self.view().lower().hermitian())?;
        let mut factor = Self::from_view(queue, self.view().lower())?;
        let (mut pivots, mut ranks) =
            (Pivots::new(queue, order, count)?, Ranks::new(queue, count)?);
        let (triangle, mut status) = (factor.view_mut().lower(), Status::new(queue, count)?);
        lapack::pstrf(queue, triangle, tolerance, &mut pivots, &mut ranks, &mut status)?;
        let factors = PivotedCholesky { factor, pivots, ranks: ranks.to_vec(queue)? };
        if factors.ranks.iter().any(|&rank| rank < order) {
            self.check_semidefinite(&factors, tolerance.unwrap_or(T::Real::ZERO))?;
        }
        Ok(factors)
    }

    /// Checks that the factors leave only a small remainder, as those of a semidefinite matrix do.
    fn check_semidefinite(&self, factors: &PivotedCholesky<T>, tolerance: T::Real) -> Result<()> {
        let queue = self.queue();
        let largest =
            |a: &Self| norms(queue, Norm::Max, a.view().lower().hermitian())?.to_column_major();
        let (root, mut rest) = (factors.root()?, Self::from_view(queue, self.view().lower())?);
        herk(queue, -ONE, root.view().untyped(), ONE, rest.view_mut().untyped().lower())?;
        // The default tolerance is n u, which may exceed the root of ε in single precision.
        let epsilon = T::Real::epsilon();
        let share = epsilon.sqrt() + epsilon * T::Real::from_c64((self.rows() as f64).into());
        for (member, (rest, size)) in largest(&rest)?.into_iter().zip(largest(self)?).enumerate() {
            let is_small = rest <= tolerance + share * size;
            if !is_small {
                return Err(Error::NotPositiveDefinite { member, pivot: factors.ranks[member] });
            }
        }
        Ok(())
    }
}

/// The factorization `Pᵀ A P = L Lᴴ` of a semidefinite matrix, or of each member of a batch.
#[derive(Debug)]
pub struct PivotedCholesky<T: Field> {
    factor: Matrix<T>,
    pivots: Pivots,
    ranks: Vec<usize>,
}

impl<T: Field> PivotedCholesky<T> {
    /// The rank of each member.
    pub fn ranks(&self) -> &[usize] {
        &self.ranks
    }

    /// The `n × n` factor `L`, with zeros above its diagonal and in the columns from the rank on.
    pub fn factor(&self) -> MatRef<'_, T> {
        self.factor.view()
    }

    /// The interchanges `P`.
    pub fn pivots(&self) -> &Pivots {
        &self.pivots
    }

    /// Computes `F = P L`, for which `A = F Fᴴ`. It has as many columns as the largest rank.
    pub fn root(&self) -> Result<Matrix<T>> {
        let (queue, rank) = (self.factor.queue(), self.ranks.iter().copied().max().unwrap_or(0));
        let mut root = Matrix::from_view(queue, self.factor().split_cols(rank)?.0)?;
        self.pivots.undo(queue, root.view_mut()).map(|()| root)
    }
}
