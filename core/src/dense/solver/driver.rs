//! The checked solve of a dense system, from its arguments to its reports.

use super::attempt::{Answer, DenseProblem};
use super::refine::Outcome;
use super::report::{Method, Options, Report};
use super::strategy::is_better;
use super::system::{converted, zero_scratch};
use crate::backend::Element;
use crate::base::{Error, Precision, Result, host};
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::{check_finite, largest_by_member, read_column_norms};
use crate::routines::elementwise::driver::{copy, set_to_zero};
use crate::runtime::{AnyMatrix, AnyRef, Purpose, Queue};

/// Solves each member, and gives `X` with a report for each. It waits for the queue.
pub(super) fn solve_and_check(
    queue: &Queue,
    a: AnyRef,
    b: AnyRef,
    options: &Options,
) -> Result<(AnyMatrix, Vec<Report>)> {
    let (x, outcomes) = solve_members(queue, a, b, options)?;
    match outcomes.iter().find_map(|(_, failure)| failure.clone()) {
        Some(failure) => Err(failure),
        None => Ok((x, host::collect(outcomes.into_iter().map(|(report, _)| report))?)),
    }
}

/// A member's report, and why its solution is of no use if it is not.
type Verdict = (Report, Option<Error>);

/// [`solve_and_check`], in which only a matrix that is not finite fails the whole batch.
pub(crate) fn solve_members(
    queue: &Queue,
    a: AnyRef,
    b: AnyRef,
    options: &Options,
) -> Result<(AnyMatrix, Vec<Verdict>)> {
    let precision = a.precision();
    span!("solver::solve", queue, precision);
    let (m, n, rhs_count) = (a.rows(), a.cols(), b.cols());
    a.check("a", queue)?;
    b.check_size("b", queue, m, rhs_count)?;
    let count = if a.count() == 1 { b.count() } else { a.count() };
    let b = b.broadcast("b", count)?;
    let needs_square = matches!(
        options.method,
        Some(Method::Lu | Method::Cholesky | Method::Ldl | Method::Refine)
    );
    if needs_square {
        a.check_square("a", queue)?;
    }
    if let Some(method) = options.method {
        require!(!method.is_sparse(), "options", "{method} needs a sparse matrix");
    }
    check_finite(queue, a.into())?;
    let mut x =
        AnyMatrix::new(queue, Purpose::Buffer, Element::Scalar(precision), n, rhs_count, count)?;
    set_to_zero(queue, x.view_mut())?;
    if a.layout().is_empty() || count == 0 {
        let report = Report::exact(options.method.unwrap_or(Method::Qr), 0);
        let norms = largest_by_member(
            &read_column_norms(queue, Reduction::Euclidean, b)?,
            rhs_count.max(1),
        );
        let of_member = |member| {
            (Report { residual_norm: norms.get(member).copied().unwrap_or(0.0), ..report }, None)
        };
        return Ok((x, host::collect((0..count).map(of_member))?));
    }

    // A single matrix takes all members of B as one wide right-hand side. If B has no columns, a
    // column of zeros stands in, since the rank is still wanted.
    let width = rhs_count * (count / a.count());
    let joined = zero_scratch(queue, precision, [m, width.max(1), a.count()])?;
    let mut by_member = joined.reshaped(m, rhs_count, count)?;
    copy(queue, b, by_member.view_mut())?;
    let joined = by_member.reshaped(m, width.max(1), a.count())?;
    let keeps_full_rank = match options.method {
        None => options.keeps_full_rank,
        Some(method) => !matches!(method, Method::PivotedQr | Method::Svd),
    };
    let options = Options { keeps_full_rank, ..*options };
    let problem =
        DenseProblem { queue, a, b: joined.view(), options, epsilon: precision.epsilon() };
    if let Some(method @ (Method::Cholesky | Method::Ldl)) = options.method {
        require!(problem.is_hermitian()?, "a", "{method} needs a Hermitian matrix");
    }
    let mut answer = problem.solve()?;
    if options.method.is_none() && can_promote(queue, precision) {
        promote(&problem, &mut answer)?;
    }
    copy(queue, answer.x.reshaped(n, rhs_count, count)?.view(), x.view_mut())?;
    let verdicts = answer.outcomes.iter().map(|outcome| (outcome.report, outcome.failure.clone()));
    Ok((x, host::collect(verdicts.cycle().take(count))?))
}

/// Whether a problem can be solved again in double precision: it is in single, and the device has
/// double.
pub(crate) fn can_promote(queue: &Queue, precision: Precision) -> bool {
    precision.real() == Precision::F32 && queue.check_precision(precision.double()).is_ok()
}

/// Solves again in double precision the members that single precision has not settled, if there is
/// the memory.
///
/// The rounding errors of the factorization then no longer blur the small singular values. If those
/// of a square matrix run on with no gap, it is ill conditioned rather than deficient, and its data
/// are taken as exact.
fn promote(problem: &DenseProblem, answer: &mut Answer) -> Result<()> {
    let (queue, [m, n]) = (problem.queue, problem.size());
    let single = problem.precision();
    let in_double = |epsilon: f64| -> Result<Answer> {
        let (a, b) = (
            converted(queue, single.double(), problem.a)?,
            converted(queue, single.double(), problem.b)?,
        );
        let double =
            DenseProblem { queue, a: a.view(), b: b.view(), options: problem.options, epsilon }
                .solve()?;
        let (x, mut outcomes) = (converted(queue, single, double.x.view())?, double.outcomes);
        let sizes = largest_by_member(
            &read_column_norms(queue, Reduction::Max, double.x.view())?,
            x.cols(),
        );
        for (member, (outcome, size)) in outcomes.iter_mut().zip(sizes).enumerate() {
            outcome.report = outcome.report.rounded_to_single();
            if size > f32::MAX.into() && size.is_finite() {
                outcome.failure = Some(Error::Inaccurate { member, cause: "it is not finite" });
            }
        }
        Ok(Answer { x, outcomes })
    };
    let mut retry = |is_wanted: &dyn Fn(&Outcome) -> bool, epsilon: f64| {
        let wanted = answer.which(is_wanted);
        if !wanted.contains(&true) {
            return Ok(());
        }
        match in_double(epsilon) {
            Err(Error::OutOfMemory { .. }) => Ok(()),
            double => answer.improve(queue, double?, &wanted, |new, old| {
                (new.failure.is_none() && !problem.options.keeps_full_rank) || !is_better(old, new)
            }),
        }
    };
    let is_unsettled = |outcome: &Outcome| !outcome.is_settled(m.min(n));
    if problem.options.keeps_full_rank {
        return retry(&is_unsettled, f64::EPSILON);
    }
    retry(&is_unsettled, problem.epsilon)?;
    retry(&|outcome| m == n && outcome.report.rank < n && outcome.lacks_gap, f64::EPSILON)
}
