//! The solver that takes any dense system, and reports on its answer.

use tessal::solver::{self, Options, Report};
use tessal::{Field, Result, blas, host};

use crate::call::Call;

/// The fields of Python's `Report`, in order: method, rank, backward error, error bound, residual
/// norm, and whether the solution is in doubt.
pub type ReportFields = (&'static str, usize, f64, f64, f64, bool);

pub fn report_fields(report: &Report) -> ReportFields {
    let Report { method, rank, backward_error, error_bound, residual_norm, is_in_doubt, .. } =
        *report;
    (
        method.name(),
        rank,
        backward_error,
        error_bound.unwrap_or(f64::NAN),
        residual_norm,
        is_in_doubt,
    )
}

/// Solves for the call's inputs `A` and `B` at any shape and rank, writes `X` to its output, and returns a report on each member.
pub fn with_reports<T: Field>(call: &Call) -> Result<Vec<ReportFields>> {
    let (a, b) = (call.matrix::<T>(0)?, call.matrix::<T>(1)?);
    let solution =
        solver::solve(call.queue, a.shared()?, b.view()?, &Options::default().with_rcond(false))?;
    blas::copy(call.queue, solution.x.view(), call.output::<T>(0)?.view_mut()?)?;
    host::collect(solution.reports.iter().map(report_fields))
}
