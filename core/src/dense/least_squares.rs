//! Least squares with a [`Matrix`] of any shape and rank.

use super::matrix::Matrix;
use super::norm::finite_norms;
use super::rhs::rhs_with_rows;
use super::solver;
use super::solver::{Options, Solution};
use crate::base::{Field, Result, Scalar};
use crate::lapack;
use crate::routines::condition::driver::read_rconds_at_ranks;
use crate::routines::factorization::driver::{Pivots, Ranks};
use crate::routines::qr::driver::ColumnPivoting;

impl<T: Field> Matrix<T> {
    /// Finds the `X` of minimum norm among those that minimise `‖A X − B‖`, for any shape and rank,
    /// with the [checked solver](crate::solver). The rank is decided on the equilibrated matrix, so
    /// the units of the unknowns do not affect it. It waits, and fails, as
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

    /// Solves a least-squares problem with a `tolerance` for the rank, by [`lapack::gelsy`] in
    /// place. With no tolerance it is [`lstsq`](Self::lstsq). It waits for the queue.
    ///
    /// The tolerance is the least reciprocal condition number of the part of the matrix that is
    /// kept. It applies to the matrix as it is, with no equilibration.
    pub fn into_lstsq(self, b: &Self, tolerance: Option<T::Real>) -> Result<LeastSquares<T>> {
        if tolerance.is_none() {
            return self.lstsq(b);
        }
        let (queue, m, n) = (&self.queue().clone(), self.rows(), self.cols());
        let mut x = rhs_with_rows(&self, b, m, m.max(n))?;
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

/// The solution and the ranks that [`Matrix::lstsq`] finds.
#[derive(Debug)]
pub struct LeastSquares<T: Field> {
    solution: Matrix<T>,
    ranks: Vec<usize>,
    rcond: T::Real,
    is_in_doubt: bool,
}

impl<T: Field> LeastSquares<T> {
    /// The solution `X`.
    pub fn solution(&self) -> &Matrix<T> {
        &self.solution
    }

    /// Takes the solution `X` out.
    pub fn into_solution(self) -> Matrix<T> {
        self.solution
    }

    /// The rank of each member.
    pub fn ranks(&self) -> &[usize] {
        &self.ranks
    }

    /// Whether rounding errors may have left some member no correct digit. That is not checked if
    /// the caller gave a tolerance.
    pub fn is_in_doubt(&self) -> bool {
        self.is_in_doubt
    }

    /// The smallest [`rcond`](crate::solver::Report::rcond) of a member, for the part of its matrix
    /// that was kept.
    pub fn rcond(&self) -> Result<T::Real> {
        Ok(self.rcond)
    }
}
