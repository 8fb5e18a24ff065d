//! Solvers that factor in low precision, and refine the solution to the accuracy of the input's
//! precision, as LAPACK's `dsgesv` and `dsposv` do.

use super::iterate::{StoppingRule, refine_columns};
use super::method::Factorization;
use super::options::{Correction, Fallback, Refined, Refinement};
use super::system::LowPrecisionSystem;
use crate::backend::tuning::{Driver, driver_parameters};
use crate::base::{Result, Uplo, host};
use crate::routines::blas1::op::Reduction;
use crate::routines::cholesky::driver::check_as_lower;
use crate::routines::condition::driver::{largest_by_member, read_column_norms, read_rconds};
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::{Pivots, Status, Trailing, Updates};
use crate::routines::options::Transpose;
use crate::runtime::{AnyMut, AnyRef, AnyTriMut, Queue};

driver_parameters! {
    /// How a refining solver makes the trailing updates of its factorization.
    pub(crate) struct RefineParameters {
        /// The `f16` that stand for a number in the updates, unless the caller chooses: 0 for
        /// updates in `f32`.
        halves: usize = 0, tuned &[0, 1, 2];
        /// The width of a panel when the updates are made from halves.
        block: Option<usize> = None, tuned &[128, 256, 384, 512, 768, 1024, 2048];
    }
}

pub(crate) const GESV_REFINE: Driver<RefineParameters> = Driver::new("gesv-refine");
pub(crate) const POSV_REFINE: Driver<RefineParameters> = Driver::new("posv-refine");

/// The default number of iterations after which a member falls back to the precision of the input.
const MOST_ITERATIONS: usize = 50;

/// The right-hand sides that classical refinement takes at a time.
const CLASSICAL_COLUMNS: usize = 256;

/// The right-hand sides that GMRES takes at a time, since it keeps many vectors for each.
const GMRES_COLUMNS: usize = 16;

/// Solves `A X = B` by LU in low precision and iterative refinement. It waits for the queue.
pub(crate) fn gesv_refine(
    queue: &Queue,
    mut a: AnyMut,
    pivots: &mut Pivots,
    b: AnyRef,
    mut x: AnyMut,
    status: &mut Status,
    refinement: Refinement,
) -> Result<Vec<Refined>> {
    span!("gesv_refine", queue, a.precision());
    let problem = RefinedProblem::new(queue, &GESV_REFINE, a.rb_mut(), b, x.rb_mut(), refinement)?;
    pivots.check_output(queue, problem.a.rb())?;
    status.check_output(queue, problem.a.count())?;
    pivots.write(problem.a.rows(), |pivots| problem.solve(queue, Factorization::Lu(pivots), status))
}

/// [`gesv_refine`] by Cholesky.
pub(crate) fn posv_refine(
    queue: &Queue,
    a: AnyTriMut,
    b: AnyRef,
    mut x: AnyMut,
    status: &mut Status,
    refinement: Refinement,
) -> Result<Vec<Refined>> {
    span!("posv_refine", queue, a.precision());
    let is_conjugate = a.uplo() == Uplo::Upper;
    let mut lower = check_as_lower("a", queue, a)?;
    let problem =
        RefinedProblem::new(queue, &POSV_REFINE, lower.rb_mut(), b, x.rb_mut(), refinement)?;
    status.check_output(queue, problem.a.count())?;
    RefinedProblem { is_conjugate, ..problem }.solve(queue, Factorization::Cholesky, status)
}

/// The checked arguments of either solver.
struct RefinedProblem<'a> {
    a: AnyMut<'a>,
    /// Whether `a` is the conjugate of the system's matrix, as the transpose of a Hermitian matrix
    /// is.
    is_conjugate: bool,
    b: AnyRef<'a>,
    x: AnyMut<'a>,
    driver: &'static Driver<RefineParameters>,
    limits: StoppingRule,
    /// What a member reports before anything has happened.
    start: Refined,
}

impl<'a> RefinedProblem<'a> {
    /// Checks the arguments, and fills in the settings that the caller left open.
    fn new(
        queue: &Queue,
        driver: &'static Driver<RefineParameters>,
        a: AnyMut<'a>,
        b: AnyRef<'a>,
        x: AnyMut<'a>,
        refinement: Refinement,
    ) -> Result<Self> {
        let (n, count) = (a.check_square("a", queue)?, a.count());
        b.check_size("b", queue, n, b.cols())?;
        x.check_output("x", queue, n, b.cols(), count)?;
        let tolerance = refinement
            .tolerance
            .unwrap_or((n as f64).sqrt().max(4.0) * a.precision().epsilon() / 2.0);
        let is_positive = tolerance > 0.0;
        require!(is_positive, "refinement", "its tolerance is {tolerance}, not above zero");
        let updates = refinement.updates.unwrap_or_else(|| {
            match queue.parameters(driver, a.precision(), a.factor_shape()).halves {
                0 => Updates::F32,
                1 => Updates::F16,
                _ => Updates::F16Pairs,
            }
        });
        queue.check_precision(updates.precision())?;
        let correction = refinement.correction.unwrap_or(match updates {
            Updates::F32 => Correction::Classical,
            _ => Correction::Gmres,
        });
        let iterations = refinement.most_iterations.unwrap_or(MOST_ITERATIONS);
        let rcond = refinement.rcond.then_some(1.0);
        Ok(Self {
            a,
            is_conjugate: false,
            b: b.broadcast("b", count)?,
            x,
            driver,
            limits: StoppingRule { tolerance, iterations },
            start: Refined { iterations: 0, fallback: None, updates, correction, rcond },
        })
    }

    /// Refines every member, and then solves those for which that failed in the precision of the
    /// input.
    fn solve(
        mut self,
        queue: &Queue,
        mut factorization: Factorization,
        status: &mut Status,
    ) -> Result<Vec<Refined>> {
        let (n, count) = (self.a.rows(), self.a.count());
        let mut reports = host::filled(self.start, count)?;
        status.begin(queue, count, factorization.failure())?;
        if self.a.is_empty() {
            return Ok(reports);
        }
        let whole = factorization.whole(self.a.rb());
        let column_sums = self
            .start
            .rcond
            .map(|_| read_column_norms(queue, Reduction::Sum, whole))
            .transpose()?;
        let one_norms = column_sums.map(|sums| largest_by_member(&sums, n));
        self.refine(queue, &mut factorization, status, one_norms.as_deref(), &mut reports)?;

        let mut status = status.begin(queue, count, factorization.failure())?;
        // One at a time, so that a member's bits do not depend on which others fall back.
        for (member, report) in
            reports.iter_mut().enumerate().filter(|(_, report)| report.fallback.is_some())
        {
            let (mut factorization, only) = (factorization.member(member)?, || member..member + 1);
            let (mut a, mut x) =
                (self.a.rb_mut().members(only())?, self.x.rb_mut().members(only())?);
            factorization.factor(
                queue,
                a.rb_mut(),
                status.rb_mut().members(only())?,
                Trailing::Full,
            )?;
            copy(queue, self.b.members(only())?, x.rb_mut())?;
            let factors = if self.is_conjugate { a.rb().conjugate() } else { a.rb() };
            factorization.solve(queue, Transpose::No, factors, x)?;
            if let Some(norms) = &one_norms {
                let inverse =
                    |transpose, x: AnyMut| factorization.solve(queue, transpose, factors, x);
                report.rcond =
                    Some(read_rconds(queue, factors.precision(), n, &norms[only()], &inverse)?[0]);
            }
        }
        Ok(reports)
    }

    /// Factors in low precision and refines. It notes in `reports` which members must fall back,
    /// and estimates their condition if it is given their 1-norms.
    fn refine(
        &mut self,
        queue: &Queue,
        factorization: &mut Factorization,
        status: &mut Status,
        one_norms: Option<&[f64]>,
        reports: &mut [Refined],
    ) -> Result<()> {
        let a = if self.is_conjugate { self.a.rb().conjugate() } else { self.a.rb() };
        let block = |shape| queue.parameters(self.driver, a.precision(), shape).block;
        let trailing = match self.start.updates {
            Updates::F32 => Trailing::Full,
            updates => Trailing::Halves { updates, block: &block },
        };
        let system = LowPrecisionSystem::new(queue, a, factorization, status.view_mut(), trailing)?;
        let outcomes = status.failures(queue)?.into_iter().zip(system.are_finite(queue)?);
        for (report, (failure, is_finite)) in reports.iter_mut().zip(outcomes) {
            let breakdown = failure.map(|_| Fallback::Factorization);
            report.fallback = breakdown.or((!is_finite).then_some(Fallback::Range));
        }
        if let Some(norms) = one_norms {
            for (report, rcond) in reports.iter_mut().zip(system.rconds(queue, norms)?) {
                report.rcond = Some(rcond);
            }
        }
        let width = if self.start.correction == Correction::Gmres {
            GMRES_COLUMNS
        } else {
            CLASSICAL_COLUMNS
        };
        let (n, cols) = (self.x.rows(), self.x.cols());
        for first in (0..cols).step_by(width) {
            if reports.iter().all(|report| report.fallback.is_some()) {
                break;
            }
            let part = first..cols.min(first + width);
            let (b, x) = (self.b.block(0..n, part.clone())?, self.x.rb_mut().block(0..n, part)?);
            refine_columns(queue, &system, b, x, self.limits, reports)?;
        }
        Ok(())
    }
}
