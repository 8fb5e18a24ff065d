//! The ways to solve a system with default settings, behind one call.

use tessal_core::lapack::{self, Pivots, Ranks, Status, Transpose};
use tessal_core::solver::{self, Method, Options, Report};
use tessal_core::sparse::{self, Ordering, SolverOptions, SparseMatrix, SparseSolver};
use tessal_core::{Field, MatRef, Matrix, Queue, Result, blas, c64, with_field};

use crate::checks::Trial;
use crate::oracle::Mat;

/// A solver that chooses a rank.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Solver {
    /// `solver::solve`, with its choice of method.
    Dense,
    /// `solver::solve`, held to the SVD.
    Svd,
    /// `sparse::lstsq`.
    Sparse,
    /// `SparseSolver` for a square matrix, and `sparse::solve` for any other.
    Square,
    Gelsy,
    Gelsd,
    Pinv,
}

/// The rank and the solution that a solver found, and its report if it makes one.
pub struct Found {
    pub rank: usize,
    pub x: Mat,
    pub report: Option<Report>,
}

impl Solver {
    pub const ALL: [Self; 7] =
        [Self::Dense, Self::Sparse, Self::Gelsy, Self::Svd, Self::Gelsd, Self::Pinv, Self::Square];
    /// The routes that may wait, and so can balance a matrix on the host and refine.
    pub const CHECKED: [Self; 4] = [Self::Dense, Self::Sparse, Self::Svd, Self::Square];

    /// Solves in the trial's precision, on its device.
    pub fn solve(self, trial: &Trial, a: &Mat, b: &Mat) -> Result<Found> {
        if let Self::Sparse | Self::Square = self {
            let entries =
                a.positions().map(|(i, j)| (i, j, a.at(i, j))).filter(|entry| entry.2 != c64::ZERO);
            let solve = if self == Self::Sparse { solve_sparse } else { solve_square };
            return solve(trial, &SparseMatrix::from_triplets(a.rows, a.cols, entries)?, b);
        }
        with_field!(trial.precision, T => self.solve_in::<T>(&trial.queue, a, b), _ => unreachable!("it is a field"))
    }

    fn solve_in<T: Field>(self, queue: &Queue, a: &Mat, b: &Mat) -> Result<Found> {
        let m = a.rows;
        let n = a.cols;
        let mut a = upload::<T>(queue, a)?;
        let b = upload::<T>(queue, b)?;
        if let Self::Dense | Self::Svd = self {
            let options = if self == Self::Svd {
                Options::default().with_method(Method::Svd)
            } else {
                Options::default()
            };
            let solution = solver::solve(queue, a.view(), b.view(), &options)?;
            let report = solution.reports[0];
            return Ok(Found {
                rank: report.rank,
                x: download(queue, solution.x.view())?,
                report: Some(report),
            });
        }
        let mut ranks = Ranks::new(queue, 1)?;
        let mut status = Status::new(queue, 1)?;
        let mut x = Matrix::zeros(queue, m.max(n), b.cols())?;
        blas::copy(queue, b.view(), x.view_mut().split_rows(m)?.0)?;
        match self {
            Self::Gelsy => {
                let mut pivots = Pivots::new(queue, m.min(n), 1)?;
                lapack::gelsy(
                    queue,
                    a.view_mut(),
                    x.view_mut(),
                    None,
                    &mut pivots,
                    &mut ranks,
                    Default::default(),
                )?;
            }
            Self::Gelsd => {
                let mut values = Matrix::zeros(queue, m.min(n), 1)?;
                lapack::gelsd(
                    queue,
                    a.view_mut(),
                    x.view_mut(),
                    values.view_mut(),
                    None,
                    &mut ranks,
                    &mut status,
                )?;
            }
            _ => {
                let mut inverse = Matrix::zeros(queue, n, m)?;
                lapack::pinv(queue, a.view(), inverse.view_mut(), None, &mut ranks, &mut status)?;
                x = inverse.matmul(&b)?;
            }
        }
        status.check(queue)?;
        Ok(Found {
            rank: ranks.to_vec(queue)?[0],
            x: download(queue, x.view().split_rows(n)?.0)?,
            report: None,
        })
    }
}

/// Solves as [`Solver::Sparse`] does, for a matrix that is too large to list densely.
pub fn solve_sparse(trial: &Trial, a: &SparseMatrix<c64>, b: &Mat) -> Result<Found> {
    fn solve<T: Field>(queue: &Queue, a: &SparseMatrix<c64>, b: &Mat) -> Result<Found> {
        let b = upload::<T>(queue, b)?;
        let options = sparse::Options::default().with_error_bound(true);
        let fit = sparse::lstsq(queue, &a.map(T::from_c64), b.view(), &Ordering::Auto, &options)?;
        assert_eq!(
            fit.factors.rank(),
            fit.report.rank,
            "the factors and the report differ in rank"
        );
        Ok(Found {
            rank: fit.report.rank,
            x: download(queue, fit.x.view())?,
            report: Some(fit.report),
        })
    }
    with_field!(trial.precision, T => solve::<T>(&trial.queue, a, b), _ => unreachable!("it is a field"))
}

/// Solves as [`Solver::Square`] does, for a matrix that is too large to list densely.
pub fn solve_square(trial: &Trial, a: &SparseMatrix<c64>, b: &Mat) -> Result<Found> {
    fn solve<T: Field>(queue: &Queue, a: &SparseMatrix<c64>, b: &Mat) -> Result<Found> {
        let (a, b) = (a.map(T::from_c64), upload::<T>(queue, b)?);
        let options = SolverOptions::default().with_error_bound(true);
        let solution = match a.rows() == a.cols() {
            true => SparseSolver::new(queue, &a, &options)?.solve(Transpose::No, b.view()),
            false => sparse::solve(queue, &a, b.view(), &options),
        }?;
        let report = solution.reports[0];
        Ok(Found {
            rank: report.rank,
            x: download(queue, solution.x.view())?,
            report: Some(report),
        })
    }
    with_field!(trial.precision, T => solve::<T>(&trial.queue, a, b), _ => unreachable!("it is a field"))
}

pub fn upload<T: Field>(queue: &Queue, a: &Mat) -> Result<Matrix<T>> {
    Matrix::from_fn(queue, a.rows, a.cols, |i, j| T::from_c64(a.at(i, j)))
}

pub fn download<T: Field>(queue: &Queue, a: MatRef<T>) -> Result<Mat> {
    Ok(Mat::from_columns(
        a.rows(),
        a.cols(),
        a.to_column_major(queue)?.into_iter().map(T::to_c64).collect(),
    ))
}
