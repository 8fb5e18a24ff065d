//! Dense systems and least squares, by the solver that checks its answer. No input is written.

use tessal::lapack::{self, Ranks, Triplets};
use tessal::solver::{self, Options, Report, Solution};
use tessal::{Field, MatRef, Matrix, Result, Scalar, blas, host};

use crate::call::{Call, KeptAxes, SCALAR, VECTOR};
use crate::dlpack::{Output, Tensor};
use crate::linalg::{check_rows, square_order, with_status};

/// Some results, and the first member whose solution may have no correct digit.
pub type CheckedOutputs = (Vec<Output>, Option<usize>);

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

/// Runs the checked solver. A matrix that is broadcast over the whole stack is factored once.
fn solve_stack<T: Field>(
    call: &Call,
    a: MatRef<T>,
    b: MatRef<T>,
    options: Options,
) -> Result<Solution<T>> {
    check_rows(b, a.rows())?;
    let is_shared =
        a.count() > 1 && a.layout().batch_stride() == 0 && a.operand().offsets.is_none();
    solver::solve(
        call.queue,
        if is_shared { a.members(0..1)? } else { a },
        b,
        &options.with_rcond(false),
    )
}

fn first_in_doubt(reports: &[Report]) -> Option<usize> {
    reports.iter().position(|report| report.is_in_doubt)
}

/// Copies a view into a result.
fn output<T: Field>(call: &Call, x: MatRef<T>, kept: KeptAxes) -> Result<Output> {
    Ok(call.output(call.copy([x.rows(), x.cols()], x)?, kept))
}

/// Returns the solution at any shape and rank, and a report on each member.
pub fn with_reports<T: Field>(
    call: &Call,
    a: &Tensor,
    b: &Tensor,
    kept: KeptAxes,
) -> Result<(Output, Vec<ReportFields>)> {
    let (a, b) = (call.input::<T>(a)?, call.input::<T>(b)?);
    let solution = solve_stack(call, a.view()?, b.view()?, Options::default())?;
    Ok((
        output(call, solution.x.view(), kept)?,
        host::collect(solution.reports.iter().map(report_fields))?,
    ))
}

/// NumPy's `solve`, which never cuts the rank.
pub fn solve<T: Field>(
    call: &Call,
    a: &Tensor,
    b: &Tensor,
    kept: KeptAxes,
) -> Result<CheckedOutputs> {
    let (a, b) = (call.input::<T>(a)?, call.input::<T>(b)?);
    square_order(a.view()?)?;
    let solution = solve_stack(
        call,
        a.view()?,
        b.view()?,
        Options::default().with_full_rank(true).with_error_bound(false),
    )?;
    Ok((vec![output(call, solution.x.view(), kept)?], first_in_doubt(&solution.reports)))
}

/// NumPy's `lstsq`: the solution, the squares of the residuals, the ranks and the singular values.
pub fn lstsq<T: Field>(
    call: &Call,
    a: &Tensor,
    b: &Tensor,
    kept: KeptAxes,
    rcond: Option<f64>,
) -> Result<CheckedOutputs> {
    let (queue, count, a, b) = (call.queue, call.count(), call.input::<T>(a)?, call.input::<T>(b)?);
    let (a, b) = (a.view()?, b.view()?);
    let (m, n, mut values) = (a.rows(), a.cols(), call.zeros(a.rows().min(a.cols()), 1)?);
    let (x, ranks, in_doubt) = match rcond {
        Some(rcond) => {
            at_tolerance(call, a, b, rcond, &mut values).map(|(x, ranks)| (x, ranks, None))?
        }
        None => {
            let Solution { x, reports, .. } =
                solve_stack(call, a, b, Options::default().with_error_bound(false))?;
            with_status(call, count, |status| {
                lapack::gesdd(queue, a, Triplets::values(values.view_mut()), status)
            })?;
            (x, host::collect(reports.iter().map(|report| report.rank))?, first_in_doubt(&reports))
        }
    };
    let residual_cols = if m > n && ranks.iter().all(|&rank| rank == n) { b.cols() } else { 0 };
    let (mut residuals, mut squares) =
        (Matrix::from_view(queue, b.split_cols(residual_cols)?.0)?, call.zeros(residual_cols, 1)?);
    blas::gemm(
        queue,
        -T::ONE,
        a,
        x.view().split_cols(residual_cols)?.0,
        T::ONE,
        residuals.view_mut(),
    )?;
    blas::dotc(queue, residuals.view(), residuals.view(), squares.view_mut())?;
    let all = vec![
        output(call, x.view(), kept)?,
        output(call, squares.view().real_part(), VECTOR)?,
        call.integers(1, &ranks, SCALAR)?,
        call.output(values, VECTOR),
    ];
    Ok((all, in_doubt))
}

/// Solves by `gelsd`, and returns the solution and the ranks. It writes the singular `values`, of
/// which those up to `rcond` times the largest count as zero. A negative `rcond` stands for the
/// machine epsilon.
fn at_tolerance<T: Field>(
    call: &Call,
    a: MatRef<T>,
    b: MatRef<T>,
    rcond: f64,
    values: &mut Matrix<T::Real>,
) -> Result<(Matrix<T>, Vec<usize>)> {
    let (queue, count, m, n) = (call.queue, call.count(), a.rows(), a.cols());
    check_rows(b, m)?;
    let (mut a, mut b_then_x) =
        (Matrix::from_view(queue, a)?, Matrix::batch_of_zeros(queue, m.max(n), b.cols(), count)?);
    blas::copy(queue, b, b_then_x.view_mut().split_rows(m)?.0)?;
    let epsilon =
        if size_of::<T::Real>() == size_of::<f32>() { f32::EPSILON.into() } else { f64::EPSILON };
    let tolerance = T::Real::from_c64(if rcond < 0.0 { epsilon } else { rcond }.into());
    let mut ranks = Ranks::new(queue, count)?;
    with_status(call, count, |status| {
        lapack::gelsd(
            queue,
            a.view_mut(),
            b_then_x.view_mut(),
            values.view_mut(),
            Some(tolerance),
            &mut ranks,
            status,
        )
    })?;
    Ok((Matrix::from_view(queue, b_then_x.view().split_rows(n)?.0)?, ranks.to_vec(queue)?))
}
