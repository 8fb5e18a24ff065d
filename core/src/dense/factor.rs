//! The everyday level: factorizations that own their results and report failures as errors.

use num_traits::Float;

use super::log_det::{LogDet, of_diagonal};
use super::matrix::Matrix;
use super::solver;
use super::solver::Options;
use crate::base::{Field, Result, Scalar, max_or_nan};
use crate::lapack;
use crate::routines::condition::driver::{Norm, check_finite};
use crate::routines::factorization::driver::{Pivots, Status};
use crate::routines::options::Transpose;
use crate::runtime::{MatRef, Queue, Structured, TriRef};

impl<T: Field> Matrix<T> {
    /// A norm of the matrix; of a batch, the largest. It waits for the queue.
    pub fn norm(&self, norm: Norm) -> Result<T::Real> {
        let values = norms(self.queue(), norm, self.view().into())?.to_column_major()?;
        Ok(values.into_iter().fold(T::Real::ZERO, max_or_nan))
    }

    /// Factors a square matrix as `P A = L U`, with partial pivoting. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::Singular`] for a pivot that is exactly zero, and [`Error::NotFinite`]. A matrix
    /// that is only nearly singular succeeds: see [`Lu::rcond`].
    pub fn lu(&self) -> Result<Lu<T>> {
        Self::from_view(self.queue(), self.view())?.into_lu()
    }

    /// [`lu`](Self::lu) in the matrix's own memory.
    pub fn into_lu(self) -> Result<Lu<T>> {
        let (lu, status) = self.into_any_lu()?;
        status.check(lu.factors.queue()).map(|()| lu)
    }

    /// The factors, which may have a zero pivot.
    fn into_any_lu(mut self) -> Result<(Lu<T>, Status)> {
        let queue = self.queue().clone();
        let order = self.view().check_square("self", &queue)?;
        let norm = finite_norms(&queue, self.view().into())?;
        let mut pivots = Pivots::new(&queue, order, self.count())?;
        let mut status = Status::new(&queue, self.count())?;
        lapack::getrf(&queue, self.view_mut(), &mut pivots, &mut status)?;
        Ok((Lu { factors: self, pivots, norm }, status))
    }

    /// `X` such that `A X = B`, for a square `A`, from the [checked solver](crate::solver). It
    /// waits for the queue.
    ///
    /// # Errors
    /// [`Error::Singular`] for a pivot that is exactly zero, [`Error::NotFinite`], and
    /// [`Error::Inaccurate`] if the matrix is so nearly singular that `X` may have no correct
    /// digit. [`lstsq`](Self::lstsq) solves such a system at a lower rank, and [`Lu::solve`] with
    /// no check.
    pub fn solve(&self, b: &Self) -> Result<Self> {
        self.view().check_square("self", self.queue())?;
        let options =
            Options::default().with_full_rank(true).with_rcond(false).with_error_bound(false);
        let solution = solver::solve(self.queue(), self.view(), b.view(), &options)?;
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
    /// [`Error::NotFinite`].
    #[doc(alias("det", "slogdet"))]
    pub fn log_det(&self) -> Result<Vec<LogDet<T>>> {
        Self::from_view(self.queue(), self.view())?.into_any_lu()?.0.log_det()
    }

    /// Factors a Hermitian positive definite matrix as `A = L Lᴴ`, reading only its lower
    /// triangle. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::NotPositiveDefinite`] and [`Error::NotFinite`].
    pub fn cholesky(&self) -> Result<Cholesky<T>> {
        Self::from_view(self.queue(), self.view().lower())?.into_cholesky()
    }

    /// [`cholesky`](Self::cholesky) in the matrix's own memory.
    pub fn into_cholesky(mut self) -> Result<Cholesky<T>> {
        let queue = self.queue().clone();
        self.view().check_square("self", &queue)?;
        let norm = finite_norms(&queue, self.view().lower().hermitian())?;
        let mut status = Status::new(&queue, self.count())?;
        lapack::potrf(&queue, self.view_mut().lower(), &mut status)?;
        status.check(&queue)?;
        Ok(Cholesky { factor: self, norm })
    }
}

/// The LU factorization of a square matrix, or of each member of a batch.
#[derive(Debug)]
pub struct Lu<T: Field> {
    factors: Matrix<T>,
    pivots: Pivots,
    norm: Matrix<T::Real>,
}

impl<T: Field> Lu<T> {
    /// `X` such that `A X = B`.
    pub fn solve(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        let queue = self.factors.queue();
        let mut x = copy_of_rhs(&self.factors, b)?;
        lapack::getrs(queue, Transpose::No, self.factors(), &self.pivots, x.view_mut())?;
        Ok(x)
    }

    /// An estimate of `1 / (‖A‖₁ ‖A⁻¹‖₁)`; of a batch, the smallest. Near the machine epsilon or
    /// below, a solution may have no correct digit. It waits for the queue.
    pub fn rcond(&self) -> Result<T::Real> {
        let queue = self.norm.queue();
        smallest_rcond(queue, self.norm.count(), |rcond| {
            lapack::gecon(queue, Norm::One, self.factors(), self.norm.view(), rcond)
        })
    }

    /// `A⁻¹`, in the memory of the factors.
    pub fn into_inverse(mut self) -> Result<Matrix<T>> {
        let queue = self.factors.queue().clone();
        lapack::getri(&queue, self.factors.view_mut(), &self.pivots).map(|()| self.factors)
    }

    /// The determinant of each member. It waits for the queue.
    pub fn log_det(&self) -> Result<Vec<LogDet<T>>> {
        of_diagonal(self.factors.queue(), self.factors(), 1.0, Some(&self.pivots))
    }

    /// `U` in the upper triangle, and `L`, whose diagonal is one, below it.
    pub fn factors(&self) -> MatRef<'_, T> {
        self.factors.view()
    }

    /// The row interchanges.
    pub fn pivots(&self) -> &Pivots {
        &self.pivots
    }
}

/// The Cholesky factorization of a matrix, or of each member of a batch.
#[derive(Debug)]
pub struct Cholesky<T: Field> {
    factor: Matrix<T>,
    norm: Matrix<T::Real>,
}

impl<T: Field> Cholesky<T> {
    /// `X` such that `A X = B`.
    pub fn solve(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        let mut x = copy_of_rhs(&self.factor, b)?;
        lapack::potrs(self.factor.queue(), self.factor(), x.view_mut())?;
        Ok(x)
    }

    /// As [`Lu::rcond`].
    pub fn rcond(&self) -> Result<T::Real> {
        let queue = self.norm.queue();
        smallest_rcond(queue, self.norm.count(), |rcond| {
            lapack::pocon(queue, self.factor(), self.norm.view(), rcond)
        })
    }

    /// `A⁻¹`, with both of its triangles.
    pub fn into_inverse(mut self) -> Result<Matrix<T>> {
        let queue = self.factor.queue().clone();
        lapack::potri(&queue, self.factor.view_mut().lower())?;
        Matrix::from_view(&queue, self.factor.view().lower().hermitian())
    }

    /// The determinant of each member. It waits for the queue.
    pub fn log_det(&self) -> Result<Vec<LogDet<T>>> {
        of_diagonal(self.factor.queue(), self.factor.view(), 2.0, None)
    }

    /// `L`.
    pub fn factor(&self) -> TriRef<'_, T> {
        self.factor.view().lower()
    }
}

fn norms<T: Field>(queue: &Queue, norm: Norm, a: Structured<T>) -> Result<Matrix<T::Real>> {
    let mut norms = Matrix::unwritten(queue, 1, 1, a.view.count())?;
    lapack::norm(queue, norm, a, norms.view_mut())?;
    Ok(norms)
}

/// The 1-norm of each member, or [`Error::NotFinite`] for a member with an element that is not
/// finite. It waits for the queue.
pub(super) fn finite_norms<T: Field>(queue: &Queue, a: Structured<T>) -> Result<Matrix<T::Real>> {
    check_finite(queue, a.untyped()).map(|norms| Matrix::from_untyped(queue, norms))
}

/// A copy of `b` with a member for each system.
pub(crate) fn copy_of_rhs<T: Field>(a: &Matrix<T>, b: &Matrix<T>) -> Result<Matrix<T>> {
    rhs_with_room(a, b, [a.rows(); 2])
}

/// The same for a `b` of `equations` rows, at the top of a matrix whose other rows are unwritten.
pub(crate) fn rhs_with_room<T: Field>(
    a: &Matrix<T>,
    b: &Matrix<T>,
    [equations, rows]: [usize; 2],
) -> Result<Matrix<T>> {
    b.view().check_size("b", a.queue(), equations, b.cols())?;
    let count = if a.count() == 1 { b.count() } else { a.count() };
    let given = b.view().broadcast("b", count)?;
    let mut x = Matrix::unwritten(a.queue(), rows, b.cols(), count)?;
    crate::blas::copy(a.queue(), given, x.view_mut().split_rows(equations)?.0).map(|()| x)
}

pub(crate) fn smallest_rcond<R: crate::Real>(
    queue: &Queue,
    count: usize,
    estimate: impl FnOnce(crate::MatMut<R>) -> Result<()>,
) -> Result<R> {
    let mut rcond = Matrix::scratch(queue, 1, 1, count)?;
    estimate(rcond.view_mut())?;
    Ok(rcond.to_column_major()?.into_iter().fold(R::ONE, Float::min))
}
