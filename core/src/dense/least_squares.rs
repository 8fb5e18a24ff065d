//! The everyday level of QR and least squares.

use super::factor::{copy_of_rhs, finite_norms, rhs_with_room, smallest_rcond};
use super::matrix::Matrix;
use super::solver;
use super::solver::{Options, Solution};
use crate::base::{Field, Result, Scalar};
use crate::lapack;
use crate::routines::condition::driver::{Norm, read_rconds_at_ranks};
use crate::routines::elementwise::copy;
use crate::routines::factorization::driver::{Pivots, Ranks, Status};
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

    /// [`qr`](Self::qr) in the matrix's own memory.
    pub fn into_qr(mut self) -> Result<Qr<T>> {
        let (queue, mut tau) = (self.queue().clone(), self.room_for_tau()?);
        lapack::geqrf(&queue, self.view_mut(), tau.view_mut())?;
        Ok(Qr { factors: self, tau, pivots: None })
    }

    /// Factors a matrix as `A P = Q R`, so that the diagonal of `R` reveals its rank. It waits, and
    /// fails, as [`qr`](Self::qr) does.
    pub fn qr_pivoted(&self, pivoting: ColumnPivoting) -> Result<Qr<T>> {
        let (queue, mut tau) = (self.queue(), self.room_for_tau()?);
        let mut factors = Self::from_view(queue, self.view())?;
        let mut pivots = Pivots::new(queue, tau.rows(), tau.count())?;
        lapack::geqp3(queue, factors.view_mut(), &mut pivots, tau.view_mut(), pivoting)?;
        Ok(Qr { factors, tau, pivots: Some(pivots) })
    }

    /// Checks that the matrix is finite, first.
    fn room_for_tau(&self) -> Result<Self> {
        finite_norms(self.queue(), self.view().into())?;
        Self::unwritten(self.queue(), self.rows().min(self.cols()), 1, self.count())
    }

    /// The smallest `X` among those that minimise `‖A X − B‖`, for any shape and rank, from the
    /// [checked solver](crate::solver). Units do not decide the rank. It waits, and fails, as
    /// [`solver::solve`](crate::solver::solve()) does.
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Matrix, Queue};
    /// # let queue = Queue::open("cpu")?;
    /// let a = Matrix::from_row_major(&queue, 3, 3, &[1., 2., 3., 4., 5., 6., 7., 8., 9.])?;
    /// let fit = a.lstsq(&Matrix::from_column_major(&queue, 3, 1, &[1., 4., 7.])?)?;
    /// assert_eq!(fit.ranks(), [2]);
    /// assert!(f64::abs(fit.solution().to_column_major()?[0] - 5. / 6.) < 1e-14);
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    #[doc(alias = "least_squares")]
    pub fn lstsq(&self, b: &Self) -> Result<LeastSquares<T>> {
        let options = Options::default().with_error_bound(false);
        let Solution { x, reports } = solver::solve(self.queue(), self.view(), b.view(), &options)?;
        let rcond = reports.iter().filter_map(|report| report.rcond).fold(1.0, f64::min);
        let ranks = crate::host::collect(reports.iter().map(|report| report.rank))?;
        let is_in_doubt = reports.iter().any(|report| report.is_in_doubt);
        Ok(LeastSquares { solution: x, ranks, rcond: T::Real::from_c64(rcond.into()), is_in_doubt })
    }

    /// [`lstsq`](Self::lstsq), or with a bound on the reciprocal condition number of what is kept,
    /// [`lapack::gelsy`] in the matrix's own memory. That bound is on the matrix as it is, in its
    /// own units.
    pub fn into_lstsq(self, b: &Self, tolerance: Option<T::Real>) -> Result<LeastSquares<T>> {
        if tolerance.is_none() {
            return self.lstsq(b);
        }
        let (queue, m, n) = (&self.queue().clone(), self.rows(), self.cols());
        let mut x = rhs_with_room(&self, b, [m, m.max(n)])?;
        finite_norms(queue, self.view().into())?;
        let count = x.count();
        let mut factors = match count == self.count() {
            true => self,
            false => Self::from_view(queue, self.view().broadcast("self", count)?)?,
        };
        let (mut pivots, mut ranks) =
            (Pivots::new(queue, m.min(n), count)?, Ranks::new(queue, count)?);
        let (a, pivoting) = (factors.view_mut(), ColumnPivoting::default());
        lapack::gelsy(queue, a, x.view_mut(), tolerance, &mut pivots, &mut ranks, pivoting)?;
        let solution = Self::from_view(queue, x.view().split_rows(n)?.0)?;
        let ranks = ranks.to_vec(queue)?;
        let rconds = read_rconds_at_ranks(queue, factors.view().lower().untyped(), &ranks)?;
        let rcond = T::Real::from_c64(rconds.into_iter().fold(1.0, f64::min).into());
        Ok(LeastSquares { solution, ranks, rcond, is_in_doubt: false })
    }
}

/// What [`Matrix::lstsq`] finds.
#[derive(Debug)]
pub struct LeastSquares<T: Field> {
    solution: Matrix<T>,
    ranks: Vec<usize>,
    rcond: T::Real,
    is_in_doubt: bool,
}

impl<T: Field> LeastSquares<T> {
    /// `X`.
    pub fn solution(&self) -> &Matrix<T> {
        &self.solution
    }

    /// `X`, to keep.
    pub fn into_solution(self) -> Matrix<T> {
        self.solution
    }

    /// The rank of each member.
    pub fn ranks(&self) -> &[usize] {
        &self.ranks
    }

    /// Whether rounding errors may have left some member no correct digit. Under a caller's
    /// tolerance it is not checked.
    pub fn is_in_doubt(&self) -> bool {
        self.is_in_doubt
    }

    /// The smallest [`rcond`](crate::solver::Report::rcond) of a member, for the part of its matrix
    /// that was kept.
    pub fn rcond(&self) -> Result<T::Real> {
        Ok(self.rcond)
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
    /// `R`, which is `min(m, n) × n`.
    pub fn r(&self) -> TriRef<'_, T> {
        self.factors().leading(self.tau.rows(), self.factors.cols()).upper()
    }

    /// The first `min(m, n)` columns of `Q`.
    pub fn q(&self) -> Result<Matrix<T>> {
        self.columns_of_q(self.tau.rows())
    }

    /// All `m` columns of `Q`.
    pub fn full_q(&self) -> Result<Matrix<T>> {
        self.columns_of_q(self.factors.rows())
    }

    fn columns_of_q(&self, cols: usize) -> Result<Matrix<T>> {
        let (queue, v) = (self.factors.queue(), self.vectors());
        let mut q = Matrix::unwritten(queue, v.rows(), cols, v.count())?;
        copy(queue, v, q.view_mut().split_cols(v.cols())?.0)?;
        lapack::orgqr(queue, q.view_mut(), self.tau()).map(|()| q)
    }

    /// The product of all of `Q`, or of its transpose or adjoint, with a `B` of `m` rows.
    pub fn apply_q(&self, transpose: Transpose, b: &Matrix<T>) -> Result<Matrix<T>> {
        let (queue, mut c) = (self.factors.queue(), copy_of_rhs(&self.factors, b)?);
        lapack::ormqr(queue, Side::Left, transpose, self.vectors(), self.tau(), c.view_mut())?;
        Ok(c)
    }

    /// The `X` that minimises `‖A X − B‖`, where the columns of `A` are independent. For other
    /// matrices there is [`Matrix::lstsq`]. It waits for the queue.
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

    /// The smallest `X` such that `Aᴴ X = B`. It waits, and fails, as [`solve`](Self::solve) does.
    pub fn solve_adjoint(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        let (queue, a) = (self.check_independent()?, &self.factors);
        let mut x = rhs_with_room(a, b, [a.cols(), a.rows()])?;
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

    fn check_independent(&self) -> Result<&Queue> {
        let (queue, m, n) = (self.factors.queue(), self.factors.rows(), self.factors.cols());
        require!(n <= m, "self", "{n} columns of length {m} cannot be independent");
        let mut status = Status::new(queue, self.factors.count())?;
        crate::routines::auxiliary::find_zero_pivot(queue, self.factors(), &mut status)?;
        status.check(queue).map(|()| queue)
    }

    /// An estimate of `1 / (‖R‖₁ ‖R⁻¹‖₁)` for the leading square of `R`; of a batch, the smallest.
    /// It waits for the queue.
    pub fn rcond(&self) -> Result<T::Real> {
        let order = self.tau.rows();
        let (queue, r) = (self.factors.queue(), self.factors().leading(order, order).upper());
        smallest_rcond(queue, self.tau.count(), |rcond| lapack::trcon(queue, Norm::One, r, rcond))
    }

    /// `R` in the upper triangle, and the reflectors under it, as [`lapack::geqrf`] stores them.
    pub fn factors(&self) -> MatRef<'_, T> {
        self.factors.view()
    }

    /// The factors of the reflectors.
    pub fn tau(&self) -> MatRef<'_, T> {
        self.tau.view()
    }

    /// The column interchanges, if it is pivoted.
    pub fn pivots(&self) -> Option<&Pivots> {
        self.pivots.as_ref()
    }

    fn vectors(&self) -> MatRef<'_, T> {
        self.factors().leading(self.factors.rows(), self.tau.rows())
    }
}
