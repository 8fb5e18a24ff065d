//! The Cholesky factorization of a [`Matrix`].

use super::log_det::{LogDet, of_diagonal};
use super::matrix::Matrix;
use super::norm::{finite_norms, smallest_rcond};
use super::rhs::copy_of_rhs;
use crate::base::{Field, Result, Scalar};
use crate::routines::factorization::driver::Status;
use crate::runtime::TriRef;
use crate::{blas, lapack};

impl<T: Field> Matrix<T> {
    /// Factors a Hermitian positive definite matrix as `A = L Lᴴ`, reading only its lower
    /// triangle. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::NotPositiveDefinite`](crate::Error::NotPositiveDefinite) and
    /// [`Error::NotFinite`](crate::Error::NotFinite).
    pub fn cholesky(&self) -> Result<Cholesky<T>> {
        Self::from_view(self.queue(), self.view().lower())?.into_cholesky()
    }

    /// Factors the matrix as [`cholesky`](Self::cholesky) does, but in place, with no copy.
    pub fn into_cholesky(mut self) -> Result<Cholesky<T>> {
        let queue = self.queue().clone();
        self.view().check_square("self", &queue)?;
        let norm = finite_norms(&queue, self.view().lower().hermitian())?;
        let mut status = Status::new(&queue, self.count())?;
        lapack::potrf(&queue, self.view_mut().lower(), &mut status)?;
        status.check(&queue)?;
        Ok(Cholesky { factor: self, norm: Some(norm) })
    }
}

/// The Cholesky factorization of a matrix, or of each member of a batch.
#[derive(Debug)]
pub struct Cholesky<T: Field> {
    factor: Matrix<T>,
    /// The 1-norm of each member before it was factored, unless it has been updated since.
    norm: Option<Matrix<T::Real>>,
}

impl<T: Field> Cholesky<T> {
    /// Solves `A X = B` with the factor. The solution is neither refined nor checked.
    pub fn solve(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        let mut x = copy_of_rhs(&self.factor, b)?;
        lapack::potrs(self.factor.queue(), self.factor(), x.view_mut())?;
        Ok(x)
    }

    /// Estimates the reciprocal condition number, as [`Lu::rcond`](crate::Lu::rcond) does. After an
    /// update it must first multiply the factors, in `n³` operations. It waits for the queue.
    pub fn rcond(&self) -> Result<T::Real> {
        let queue = self.factor.queue();
        let norm = match &self.norm {
            Some(norm) => norm,
            None => &self.norm_of_product()?,
        };
        smallest_rcond(queue, norm.count(), |rcond| {
            lapack::pocon(queue, self.factor(), norm.view(), rcond)
        })
    }

    /// The 1-norm of `L Lᴴ` for each member.
    fn norm_of_product(&self) -> Result<Matrix<T::Real>> {
        let (queue, l) =
            (self.factor.queue(), Matrix::from_view(self.factor.queue(), self.factor())?);
        let mut a = Matrix::scratch(queue, l.rows(), l.cols(), l.count())?;
        blas::herk(queue, T::Real::ONE, l.view(), T::Real::ZERO, a.view_mut().lower())?;
        finite_norms(queue, a.view().lower().hermitian())
    }

    /// Makes this the factorization of `A + X Xᴴ`, for an `n × k` matrix `X`, in `3 k n²`
    /// operations. It does not wait.
    pub fn update(&mut self, x: &Matrix<T>) -> Result<()> {
        let queue = self.factor.queue().clone();
        lapack::cholesky_update(&queue, self.factor.view_mut().lower(), x.view())?;
        self.norm = None;
        Ok(())
    }

    /// Makes this the factorization of `A − X Xᴴ`. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::NotPositiveDefinite`](crate::Error::NotPositiveDefinite), after which the
    /// factorization is still that of `A`.
    pub fn downdate(&mut self, x: &Matrix<T>) -> Result<()> {
        let queue = self.factor.queue();
        let mut factor = Matrix::from_view(queue, self.factor())?;
        let mut status = Status::new(queue, factor.count())?;
        lapack::cholesky_downdate(queue, factor.view_mut().lower(), x.view(), &mut status)?;
        status.check(queue)?;
        *self = Self { factor, norm: None };
        Ok(())
    }

    /// Computes `A⁻¹`, with both of its triangles.
    pub fn into_inverse(mut self) -> Result<Matrix<T>> {
        let queue = self.factor.queue().clone();
        lapack::potri(&queue, self.factor.view_mut().lower())?;
        Matrix::from_view(&queue, self.factor.view().lower().hermitian())
    }

    /// The determinant of each member. It waits for the queue.
    pub fn log_det(&self) -> Result<Vec<LogDet<T>>> {
        of_diagonal(self.factor.queue(), self.factor.view(), 2.0, None)
    }

    /// The lower triangular factor `L`.
    pub fn factor(&self) -> TriRef<'_, T> {
        self.factor.view().lower()
    }
}
