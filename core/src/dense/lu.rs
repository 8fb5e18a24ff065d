//! The LU factorization of a [`Matrix`], with the solve, the inverse and the determinant.

use super::linalg::{self, Solver};
use super::log_det::{LogDet, of_diagonal};
use super::matrix::Matrix;
use super::norm::{finite_norms, smallest_rcond};
use super::rhs::copy_of_rhs;
use super::solver;
use super::solver::Options;
use crate::base::{Field, Result};
use crate::lapack;
use crate::routines::condition::driver::Norm;
use crate::routines::factorization::driver::{Pivots, Status};
use crate::routines::options::Transpose;
use crate::runtime::MatRef;

impl<T: Field> Matrix<T> {
    /// Factors a square matrix as `P A = L U`, with partial pivoting. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::Singular`](crate::Error::Singular) for a pivot that is exactly zero, and
    /// [`Error::NotFinite`](crate::Error::NotFinite). A matrix that is only nearly singular
    /// succeeds: see [`Lu::rcond`].
    pub fn lu(&self) -> Result<Lu<T>> {
        Self::from_view(self.queue(), self.view())?.into_lu()
    }

    /// Factors the matrix as [`lu`](Self::lu) does, but in place, with no copy.
    pub fn into_lu(self) -> Result<Lu<T>> {
        let (lu, status) = self.into_any_lu()?;
        status.check(lu.factors.queue()).map(|()| lu)
    }

    /// Factors the matrix in place, and returns the status too, since a zero pivot is no error
    /// here.
    fn into_any_lu(mut self) -> Result<(Lu<T>, Status)> {
        let queue = self.queue().clone();
        let order = self.view().check_square("self", &queue)?;
        let norm = finite_norms(&queue, self.view().into())?;
        let mut pivots = Pivots::new(&queue, order, self.count())?;
        let mut status = Status::new(&queue, self.count())?;
        lapack::getrf(&queue, self.view_mut(), &mut pivots, &mut status)?;
        Ok((Lu { factors: self, pivots, norm }, status))
    }

    /// Solves `A X = B` for a square `A`, with the [checked solver](crate::solver). It waits for
    /// the queue.
    ///
    /// # Errors
    /// [`Error::Singular`](crate::Error::Singular) for a pivot that is exactly zero,
    /// [`Error::NotFinite`](crate::Error::NotFinite), and
    /// [`Error::Inaccurate`](crate::Error::Inaccurate) if the matrix is so nearly singular that `X`
    /// may have no correct digit. [`lstsq`](Self::lstsq) solves such a system at a lower rank, and
    /// [`Lu::solve`] with no check.
    pub fn solve(&self, b: &Self) -> Result<Self> {
        let queue = self.queue();
        let n = self.view().check_square("self", queue)?;
        // A batch gains from a first try that passes most members at once. A single matrix gains
        // more from a method that suits it, such as Cholesky.
        if self.count() > 1 && b.cols() > 0 {
            let mut x = Self::batch_of_zeros(queue, n, b.cols(), self.count())?;
            let mut status = Status::new(queue, self.count())?;
            linalg::solve(
                queue,
                Solver::Checked,
                self.view(),
                b.view(),
                x.view_mut(),
                &mut status,
            )?;
            return status.check(queue).map(|()| x);
        }
        let options =
            Options::default().with_full_rank(true).with_rcond(false).with_error_bound(false);
        let solution = solver::solve(queue, self.view(), b.view(), &options)?;
        solution.check().map(|()| solution.x)
    }

    /// The inverse of a square matrix. It waits, and fails, as [`lu`](Self::lu) does. To apply it
    /// to a matrix, [`solve`](Self::solve) is faster and more accurate.
    pub fn inverse(&self) -> Result<Self> {
        self.lu()?.into_inverse()
    }

    /// The determinant of each member, which may be zero. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::NotFinite`](crate::Error::NotFinite).
    #[doc(alias("det", "slogdet"))]
    pub fn log_det(&self) -> Result<Vec<LogDet<T>>> {
        Self::from_view(self.queue(), self.view())?.into_any_lu()?.0.log_det()
    }
}

/// The LU factorization of a square matrix, or of each member of a batch.
#[derive(Debug)]
pub struct Lu<T: Field> {
    factors: Matrix<T>,
    pivots: Pivots,
    /// The 1-norm of each member before it was factored.
    norm: Matrix<T::Real>,
}

impl<T: Field> Lu<T> {
    /// Solves `A X = B` with the factors. The solution is neither refined nor checked.
    pub fn solve(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        let queue = self.factors.queue();
        let mut x = copy_of_rhs(&self.factors, b)?;
        lapack::getrs(queue, Transpose::No, self.factors(), &self.pivots, x.view_mut())?;
        Ok(x)
    }

    /// Estimates the reciprocal condition number `1 / (‖A‖₁ ‖A⁻¹‖₁)`, or the smallest in a batch.
    /// If it is near the machine epsilon or below, a solution may have no correct digit. It waits
    /// for the queue.
    pub fn rcond(&self) -> Result<T::Real> {
        let queue = self.norm.queue();
        smallest_rcond(queue, self.norm.count(), |rcond| {
            lapack::gecon(queue, Norm::One, self.factors(), self.norm.view(), rcond)
        })
    }

    /// Computes `A⁻¹` in the memory of the factors.
    pub fn into_inverse(mut self) -> Result<Matrix<T>> {
        let queue = self.factors.queue().clone();
        lapack::getri(&queue, self.factors.view_mut(), &self.pivots).map(|()| self.factors)
    }

    /// The determinant of each member. It waits for the queue.
    pub fn log_det(&self) -> Result<Vec<LogDet<T>>> {
        of_diagonal(self.factors.queue(), self.factors(), 1.0, Some(&self.pivots))
    }

    /// The factors: `U` in the upper triangle, and `L`, whose diagonal is one, below it.
    pub fn factors(&self) -> MatRef<'_, T> {
        self.factors.view()
    }

    /// The row interchanges.
    pub fn pivots(&self) -> &Pivots {
        &self.pivots
    }
}
