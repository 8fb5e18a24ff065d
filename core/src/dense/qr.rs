//! The QR factorization of a [`Matrix`], with or without column pivoting.

use super::matrix::Matrix;
use super::norm::{finite_norms, smallest_rcond};
use super::rhs::{copy_of_rhs, rhs_with_rows};
use crate::base::{Field, Result};
use crate::lapack;
use crate::routines::condition::driver::Norm;
use crate::routines::elementwise::copy;
use crate::routines::factorization::driver::{Pivots, Status};
use crate::routines::least_squares::driver::{solve_least_norm, solve_least_squares};
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::ColumnPivoting;
use crate::runtime::{MatRef, Queue, TriRef};

impl<T: Field> Matrix<T> {
    /// Factors a matrix of any shape as `A = Q R`. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::NotFinite`](crate::Error::NotFinite).
    pub fn qr(&self) -> Result<Qr<T>> {
        Self::from_view(self.queue(), self.view())?.into_qr()
    }

    /// Factors the matrix as [`qr`](Self::qr) does, but in place, with no copy.
    pub fn into_qr(mut self) -> Result<Qr<T>> {
        let (queue, mut tau) = (self.queue().clone(), self.allocate_tau()?);
        lapack::geqrf(&queue, self.view_mut(), tau.view_mut())?;
        Ok(Qr { factors: self, tau, pivots: None })
    }

    /// Factors a matrix as `A P = Q R`, so that the diagonal of `R` reveals its rank. It waits, and
    /// fails, as [`qr`](Self::qr) does.
    pub fn qr_pivoted(&self, pivoting: ColumnPivoting) -> Result<Qr<T>> {
        let (queue, mut tau) = (self.queue(), self.allocate_tau()?);
        let mut factors = Self::from_view(queue, self.view())?;
        let mut pivots = Pivots::new(queue, tau.rows(), tau.count())?;
        lapack::geqp3(queue, factors.view_mut(), &mut pivots, tau.view_mut(), pivoting)?;
        Ok(Qr { factors, tau, pivots: Some(pivots) })
    }

    /// Checks that the matrix is finite, and allocates the `tau` of its QR factorization. It waits
    /// for the queue.
    fn allocate_tau(&self) -> Result<Self> {
        finite_norms(self.queue(), self.view().into())?;
        Self::unwritten(self.queue(), self.rows().min(self.cols()), 1, self.count())
    }
}

/// The QR factorization of an `m × n` matrix, or of each member of a batch.
#[derive(Debug)]
pub struct Qr<T: Field> {
    factors: Matrix<T>,
    tau: Matrix<T>,
    pivots: Option<Pivots>,
}

impl<T: Field> Qr<T> {
    /// The upper triangular factor `R`, which is `min(m, n) × n`.
    pub fn r(&self) -> TriRef<'_, T> {
        self.factors().leading(self.tau.rows(), self.factors.cols()).upper()
    }

    /// Forms the first `min(m, n)` columns of `Q`.
    pub fn q(&self) -> Result<Matrix<T>> {
        self.columns_of_q(self.tau.rows())
    }

    /// Forms all `m` columns of `Q`.
    pub fn full_q(&self) -> Result<Matrix<T>> {
        self.columns_of_q(self.factors.rows())
    }

    fn columns_of_q(&self, cols: usize) -> Result<Matrix<T>> {
        let (queue, v) = (self.factors.queue(), self.vectors());
        let mut q = Matrix::unwritten(queue, v.rows(), cols, v.count())?;
        copy(queue, v, q.view_mut().split_cols(v.cols())?.0)?;
        lapack::orgqr(queue, q.view_mut(), self.tau()).map(|()| q)
    }

    /// Computes `Q B`, `Qᵀ B` or `Qᴴ B` with the whole `m × m` factor `Q`, for a `B` of `m` rows.
    pub fn apply_q(&self, transpose: Transpose, b: &Matrix<T>) -> Result<Matrix<T>> {
        let (queue, mut c) = (self.factors.queue(), copy_of_rhs(&self.factors, b)?);
        lapack::ormqr(queue, Side::Left, transpose, self.vectors(), self.tau(), c.view_mut())?;
        Ok(c)
    }

    /// Finds the `X` that minimises `‖A X − B‖`, where the columns of `A` are independent. For
    /// other matrices there is [`Matrix::lstsq`]. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::Singular`](crate::Error::Singular) for an exact zero on the diagonal of `R`.
    pub fn solve(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        let (queue, n) = (self.check_independent()?, self.factors.cols());
        let mut c = copy_of_rhs(&self.factors, b)?;
        solve_least_squares(
            queue,
            self.factors().untyped(),
            self.tau().untyped(),
            c.view_mut().untyped(),
        )?;
        let mut x = Matrix::from_view(queue, c.view().split_rows(n)?.0)?;
        self.pivots.iter().try_for_each(|pivots| pivots.undo(queue, x.view_mut()))?;
        Ok(x)
    }

    /// Finds the `X` of minimum norm such that `Aᴴ X = B`. It waits, and fails, as
    /// [`solve`](Self::solve) does.
    pub fn solve_adjoint(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        let (queue, a) = (self.check_independent()?, &self.factors);
        let mut x = rhs_with_rows(a, b, a.cols(), a.rows())?;
        let mut given = x.view_mut().split_rows(a.cols())?.0;
        self.pivots.iter().try_for_each(|pivots| pivots.apply(queue, given.rb_mut()))?;
        solve_least_norm(
            queue,
            self.factors().untyped(),
            self.tau().untyped(),
            x.view_mut().untyped(),
        )
        .map(|()| x)
    }

    /// Checks that the matrix is not wide and that `R` has no zero on its diagonal, and returns the
    /// queue. It waits for the queue.
    fn check_independent(&self) -> Result<&Queue> {
        let (queue, m, n) = (self.factors.queue(), self.factors.rows(), self.factors.cols());
        require!(n <= m, "self", "{n} columns of length {m} cannot be independent");
        let mut status = Status::new(queue, self.factors.count())?;
        crate::routines::auxiliary::find_zero_pivot(queue, self.factors(), &mut status)?;
        status.check(queue).map(|()| queue)
    }

    /// Estimates `1 / (‖R‖₁ ‖R⁻¹‖₁)` for the leading square of `R`, or the smallest such number in
    /// a batch. It waits for the queue.
    pub fn rcond(&self) -> Result<T::Real> {
        let order = self.tau.rows();
        let (queue, r) = (self.factors.queue(), self.factors().leading(order, order).upper());
        smallest_rcond(queue, self.tau.count(), |rcond| lapack::trcon(queue, Norm::One, r, rcond))
    }

    /// The factors as [`lapack::geqrf`] stores them: `R` in the upper triangle, and the reflectors
    /// under it.
    pub fn factors(&self) -> MatRef<'_, T> {
        self.factors.view()
    }

    /// The scalar factor `τ` of each reflector, as a column.
    pub fn tau(&self) -> MatRef<'_, T> {
        self.tau.view()
    }

    /// The column interchanges, if the factorization is pivoted.
    pub fn pivots(&self) -> Option<&Pivots> {
        self.pivots.as_ref()
    }

    /// The columns of the factors that hold reflectors.
    fn vectors(&self) -> MatRef<'_, T> {
        self.factors().leading(self.factors.rows(), self.tau.rows())
    }
}
