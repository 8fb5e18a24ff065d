//! The solve on the device: the choice of a method, and its failures in a user's terms.

use std::path::Path;
use std::time::{Duration, Instant};

use num_traits::Float;
use tessal::Error::{NotPositiveDefinite, Singular};
use tessal::lapack::{self, Pivots, Ranks, Refined, Refinement, Status};
use tessal::{Field, Matrix, Queue, blas};

use super::factors::Factors;
use super::{Method, Named, structure, transfer};
use crate::cli::{Error, Result};

pub struct Solution<T: Field> {
    pub x: Matrix<T>,
    pub method: Method,
    pub rank: usize,
    pub rcond: f64,
    /// What the device took for the factors and the first solve.
    pub time: Duration,
    pub factors: Option<Factors<T>>,
    pub refined: Option<Refined>,
}

pub struct Solver<'a, T: Field> {
    pub queue: &'a Queue,
    pub a: &'a Named<'a>,
    pub b: Matrix<T>,
    pub refinement: Refinement,
}

impl<T: Field> Solver<'_, T> {
    pub fn solve(&self, method: Method) -> Result<Solution<T>> {
        let outcome = match method {
            Method::Auto if self.a.matrix.rows == self.a.matrix.cols => self.square(),
            Method::Auto => self.rectangular(),
            Method::PivotedQr => self.of_any_rank(),
            Method::Svd => self.by_svd(),
            Method::Refine => self.refined(),
            _ => self.direct(method),
        };
        let remedies = ["--method auto gives the solution of minimum norm", "try --method ldl"];
        outcome.map_err(|error| explain::<T>(error, self.a.path, method, remedies))
    }

    fn square(&self) -> tessal::Result<Solution<T>> {
        for &method in structure::candidates(&self.a.matrix) {
            match self.direct(method) {
                Err(NotPositiveDefinite { .. }) => continue,
                Err(Singular { .. }) => {}
                Ok(solution) if solution.rcond >= epsilon::<T>() => return Ok(solution),
                Ok(doubtful) => {
                    drop(doubtful);
                    if self.is_only_badly_scaled()? {
                        return self.direct(method);
                    }
                }
                Err(other) => return Err(other),
            }
            break;
        }
        self.of_any_rank()
    }

    /// Whether a matrix that looks singular does so only for the units of its rows and columns.
    /// Cutting its rank would then throw good equations away.
    fn is_only_badly_scaled(&self) -> tessal::Result<bool> {
        let scaled = structure::equilibrated::<T>(&self.a.matrix);
        match transfer::upload::<T>(self.queue, &scaled)?.into_lu() {
            Err(Singular { .. }) => Ok(false),
            lu => Ok(lu?.rcond()?.into() >= epsilon::<T>()),
        }
    }

    fn rectangular(&self) -> tessal::Result<Solution<T>> {
        let tolerance = self.a.matrix.rows.max(self.a.matrix.cols) as f64 * epsilon::<T>();
        match self.direct(Method::Qr) {
            Ok(solution) if solution.rcond >= tolerance => return Ok(solution),
            Ok(_) | Err(Singular { .. }) => {}
            Err(other) => return Err(other),
        }
        self.of_any_rank()
    }

    /// What `work` makes of a copy of the matrix on the device, and how long that takes.
    fn timed<R>(
        &self,
        work: impl FnOnce(Matrix<T>) -> tessal::Result<R>,
    ) -> tessal::Result<(R, Duration)> {
        let a = transfer::upload(self.queue, &self.a.matrix)?;
        self.queue.sync()?;
        let (start, outcome) = (Instant::now(), work(a)?);
        self.queue.sync()?;
        Ok((outcome, start.elapsed()))
    }

    fn direct(&self, method: Method) -> tessal::Result<Solution<T>> {
        let ((x, factors), time) = self.timed(|a| {
            let factors = Factors::new(method, a)?;
            Ok((factors.solve(&self.b)?, factors))
        })?;
        let (rank, rcond) = (self.a.matrix.rows.min(self.a.matrix.cols), factors.rcond()?);
        Ok(Solution { x, method, rank, rcond, time, factors: Some(factors), refined: None })
    }

    fn of_any_rank(&self) -> tessal::Result<Solution<T>> {
        let (fit, time) = self.timed(|a| a.into_lstsq(&self.b, None))?;
        let (method, rank, rcond) = (Method::PivotedQr, fit.ranks()[0], fit.rcond()?.into());
        let x = fit.into_solution();
        Ok(Solution { x, method, rank, rcond, time, factors: None, refined: None })
    }

    fn by_svd(&self) -> tessal::Result<Solution<T>> {
        let (queue, m, n) = (self.queue, self.a.matrix.rows, self.a.matrix.cols);
        let (mut x, mut values) =
            (Matrix::zeros(queue, m.max(n), self.b.cols())?, Matrix::zeros(queue, m.min(n), 1)?);
        let (mut ranks, mut status) = (Ranks::new(queue, 1)?, Status::new(queue, 1)?);
        blas::copy(queue, self.b.view(), x.view_mut().split_rows(m)?.0)?;
        let ((), time) = self.timed(|mut a| {
            lapack::gelsd(
                queue,
                a.view_mut(),
                x.view_mut(),
                values.view_mut(),
                None,
                &mut ranks,
                &mut status,
            )
        })?;
        status.check(queue)?;
        let (rank, values) = (ranks.to_vec(queue)?[0], values.to_column_major()?);
        let rcond = values[..rank].last().map_or(1.0, |&least| (least / values[0]).into());
        let x = Matrix::from_view(queue, x.view().split_rows(n)?.0)?;
        Ok(Solution { x, method: Method::Svd, rank, rcond, time, factors: None, refined: None })
    }

    fn refined(&self) -> tessal::Result<Solution<T>> {
        let (queue, b, how) = (self.queue, self.b.view(), self.refinement.with_rcond(true));
        let (rank, mut x) = (b.rows(), Matrix::zeros(queue, b.rows(), b.cols())?);
        let mut attempt = |definite: bool| {
            self.timed(|mut a| {
                let (a, x, mut status) = (a.view_mut(), x.view_mut(), Status::new(queue, 1)?);
                let reports = if definite {
                    lapack::posv_refine(queue, a.lower(), b, x, &mut status, how)?
                } else {
                    let mut pivots = Pivots::new(queue, rank, 1)?;
                    lapack::gesv_refine(queue, a, &mut pivots, b, x, &mut status, how)?
                };
                status.check(queue).map(|()| reports[0])
            })
        };
        let may_be_definite = structure::candidates(&self.a.matrix)[0] == Method::Cholesky;
        let (refined, time) = match attempt(may_be_definite) {
            Err(NotPositiveDefinite { .. }) => attempt(false),
            outcome => outcome,
        }?;
        let (method, rcond) = (Method::Refine, refined.rcond.unwrap_or(f64::NAN));
        Ok(Solution { x, method, rank, rcond, time, factors: None, refined: Some(refined) })
    }
}

/// A factorization's failure in a user's terms, with the remedy for a singular matrix or for one that is not definite.
pub fn explain<T: Field>(
    error: tessal::Error,
    path: &Path,
    method: Method,
    [any_rank, any_sign]: [&str; 2],
) -> Error {
    let (path, precision) = (path.display(), T::PRECISION);
    match error {
        Singular { pivot, .. } => Error::Failed(format!(
            "{path}: the matrix {} in {precision}: pivot {} is zero; {any_rank}",
            if method == Method::Qr { "lacks full rank" } else { "is singular" },
            pivot + 1
        )),
        NotPositiveDefinite { pivot, .. } => Error::Failed(format!(
            "{path}: the matrix is not positive definite in {precision}: pivot {} is not positive; {any_sign}",
            pivot + 1
        )),
        other => other.into(),
    }
}

pub fn epsilon<T: Field>() -> f64 {
    <T::Real as Float>::epsilon().into()
}
