//! Solvers that factor in low precision, and refine the solution to the accuracy of the input's.

mod gmres;
mod iterate;
mod method;
mod options;
mod system;

use super::columns::{largest, measure, rconds};
use iterate::Limits;
use method::Method;
use num_traits::Float;
pub use options::{Correction, Fallback, Refined, Refinement, Updates};
use system::System;

use super::getrf::Record;
use super::potrf::as_lower;
use super::status::{indefinite, singular};
use super::trailing::Trailing;
use super::{Pivots, Status};
use crate::blas::copy;
use crate::error::require;
use crate::op::Reduction;
use crate::tuning::{Shape, driver_param};
use crate::{Error, Field, MatMut, MatRef, Queue, Result, TriMut, Uplo};

const MOST_ITERATIONS: usize = 50;

/// Solves `A X = B` by LU in low precision and iterative refinement, and says how for each member.
/// It waits for the queue.
///
/// `a` is only read, unless refinement fails for a member. Then that member is solved as by
/// [`gesv`](super::gesv()), and `a`, `pivots` and `status` hold its factors. The pivots of other
/// members are those of a scaled copy in single precision, which is most of the scratch.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Pivots, Refinement, Status, Updates}};
/// # let queue = Queue::open("cpu")?;
/// let mut a = Matrix::from_row_major(&queue, 2, 2, &[0.3, 0.1, 0.1, 0.7])?;
/// let b = Matrix::from_column_major(&queue, 2, 1, &[0.4, 0.8])?;
/// let mut x = Matrix::zeros(&queue, 2, 1)?;
/// let (mut pivots, mut status) = (Pivots::new(&queue, 2, 1)?, Status::new(&queue, 1)?);
/// let (a, how) = (a.view_mut(), Refinement::default().with_updates(Updates::F16));
/// let refined =
///     lapack::gesv_refine(&queue, a, &mut pivots, b.view(), x.view_mut(), &mut status, how)?;
/// assert_eq!(refined[0].fallback, None);
/// assert!(x.to_column_major()?.iter().all(|&x| f64::abs(x - 1.0) < 1e-14));
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("dsgesv", "zcgesv", "dhgesv", "gesv-refine"))]
pub fn gesv_refine<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    pivots: &mut Pivots,
    b: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
    refinement: Refinement,
) -> Result<Vec<Refined>> {
    span!("gesv_refine", queue, T::PRECISION);
    let problem = Problem::new(queue, "gesv-refine", a, b, x, refinement)?;
    pivots.check_output(queue, &problem.a)?;
    status.check_output(queue, problem.a.count())?;
    pivots.write(problem.a.rows(), |steps| {
        let method = Method::Lu(Record::new(Some(steps), status));
        problem.solve(queue, &method, status, singular)
    })
}

/// [`gesv_refine`] by Cholesky, for a triangle of a Hermitian positive definite matrix. A member
/// that falls back is solved as by [`posv`](super::posv()).
#[doc(alias("dsposv", "zcposv", "posv-refine"))]
pub fn posv_refine<T: Field>(
    queue: &Queue,
    a: TriMut<T>,
    b: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
    refinement: Refinement,
) -> Result<Vec<Refined>> {
    span!("posv_refine", queue, T::PRECISION);
    let is_conjugate = a.uplo() == Uplo::Upper;
    let problem = Problem::new(queue, "posv-refine", as_lower("a", queue, a)?, b, x, refinement)?;
    status.check_output(queue, problem.a.count())?;
    let method = Method::Cholesky(status.operand());
    Problem { is_conjugate, ..problem }.solve(queue, &method, status, indefinite)
}

/// The checked arguments of either solver.
struct Problem<'a, T> {
    a: MatMut<'a, T>,
    /// Whether `a` is the conjugate of the system's matrix, as a transposed Hermitian one is.
    is_conjugate: bool,
    b: MatRef<'a, T>,
    x: MatMut<'a, T>,
    trailing: Trailing,
    limits: Limits,
    /// What a member reports before anything has happened.
    start: Refined,
}

impl<'a, T: Field> Problem<'a, T> {
    fn new(
        queue: &Queue,
        driver: &'static str,
        a: MatMut<'a, T>,
        b: MatRef<'a, T>,
        x: MatMut<'a, T>,
        refinement: Refinement,
    ) -> Result<Self> {
        let (n, count) = (a.check_square("a", queue)?, a.count());
        b.check_size("b", queue, n, b.cols())?;
        x.output("x", queue, [n, b.cols(), count])?;
        let usual = (n as f64).sqrt().max(4.0) * T::Real::epsilon().into() / 2.0;
        let tolerance = refinement.tolerance.unwrap_or(usual);
        let is_sound = tolerance > 0.0;
        require!(is_sound, "refinement", "its tolerance is {tolerance}, not above zero");
        let halves =
            driver_param(queue, driver, T::PRECISION, Shape::new(n, n, n, count), "halves");
        let tuned = [Updates::F32, Updates::F16, Updates::F16Pairs][halves.unwrap_or(0).min(2)];
        let updates = refinement.updates.unwrap_or(tuned);
        queue.check_precision(updates.precision())?;
        let (trailing, correction) = match updates {
            Updates::F32 => (Trailing::Full, Correction::Classical),
            _ => (Trailing::Halves { updates, driver: (driver, T::PRECISION) }, Correction::Gmres),
        };
        let correction = refinement.correction.unwrap_or(correction);
        let iterations = refinement.most_iterations.unwrap_or(MOST_ITERATIONS);
        let rcond = refinement.rcond.then_some(1.0);
        Ok(Self {
            a,
            is_conjugate: false,
            b: b.broadcast("b", count)?,
            x,
            trailing,
            limits: Limits { tolerance, iterations },
            start: Refined { iterations: 0, fallback: None, updates, correction, rcond },
        })
    }

    fn solve(
        mut self,
        queue: &Queue,
        method: &Method,
        status: &mut Status,
        failure: fn(usize, usize) -> Error,
    ) -> Result<Vec<Refined>> {
        let mut reports = crate::host::filled(self.start, self.a.count())?;
        status.begin(queue, reports.len(), failure)?;
        if self.a.layout().is_empty() {
            return Ok(reports);
        }
        let (n, whole) = (self.a.rows(), method.whole(self.a.rb()));
        let sums = self.start.rcond.map(|_| measure(queue, Reduction::Sum, whole)).transpose()?;
        let norms = sums.map(|sums| largest(&sums, n));
        self.refine(queue, method, status, norms.as_deref(), &mut reports)?;
        status.begin(queue, reports.len(), failure)?;
        // One at a time, so that a member's bits do not depend on which others fall back.
        for (member, report) in
            reports.iter_mut().enumerate().filter(|(_, own)| own.fallback.is_some())
        {
            let (method, one) = (method.member(member)?, || member..member + 1);
            let (mut a, mut x) = (self.a.rb_mut().members(one())?, self.x.rb_mut().members(one())?);
            method.factor(queue, a.rb_mut(), Trailing::Full)?;
            copy(queue, self.b.members(one())?, x.rb_mut())?;
            let factors = if self.is_conjugate { a.rb().conjugate() } else { a.rb() };
            method.solve(queue, false, factors, x)?;
            if let Some(norms) = &norms {
                let solve = |adjoint, x: MatMut<T>| method.solve(queue, adjoint, factors, x);
                report.rcond = Some(rconds(queue, n, &norms[one()], solve)?[0]);
            }
        }
        Ok(reports)
    }

    fn refine(
        &mut self,
        queue: &Queue,
        method: &Method,
        status: &Status,
        norms: Option<&[f64]>,
        reports: &mut [Refined],
    ) -> Result<()> {
        let a = if self.is_conjugate { self.a.rb().conjugate() } else { self.a.rb() };
        let system = System::new(queue, a, method, self.trailing)?;
        let outcomes = status.failures(queue)?.into_iter().zip(system.are_finite(queue)?);
        for (report, (failure, is_finite)) in reports.iter_mut().zip(outcomes) {
            let broken = failure.map(|_| Fallback::Factorization);
            report.fallback = broken.or((!is_finite).then_some(Fallback::Range));
        }
        if let Some(norms) = norms {
            let both = reports.iter_mut().zip(system.rconds(queue, norms)?);
            both.for_each(|(report, rcond)| report.rcond = Some(rcond));
        }
        // GMRES keeps many vectors for each column.
        let width = if self.start.correction == Correction::Gmres { 16 } else { 256 };
        let (n, cols) = (self.x.rows(), self.x.cols());
        for first in (0..cols).step_by(width) {
            if reports.iter().all(|report| report.fallback.is_some()) {
                break;
            }
            let part = first..cols.min(first + width);
            let (b, x) = (self.b.block(0..n, part.clone())?, self.x.rb_mut().block(0..n, part)?);
            iterate::refine(queue, &system, b, x, self.limits, reports)?;
        }
        Ok(())
    }
}
