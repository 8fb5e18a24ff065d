//! Dense systems and least squares, by the solver that checks its answer. No input is written.

use tessal::lapack::{self, Ranks, Triplets};
use tessal::solver::{self, Options, Report, Solution};
use tessal::{Field, MatRef, Matrix, Result, Scalar, blas, host};

use crate::dlpack::{Output, Tensor};
use crate::linalg::{check_rows, checked, order};
use crate::stack::{Call, SCALAR, VECTOR};

/// Some results, and the first member whose solution may have no correct digit.
pub type Checked = (Vec<Output>, Option<usize>);

/// A report's method, rank, backward error, error bound, residual norm and doubt.
pub type Reported = (&'static str, usize, f64, f64, f64, bool);

pub fn reported(report: &Report) -> Reported {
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

/// Solves with a matrix that is factored once if the whole stack shares it.
fn solved<T: Field>(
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

fn output<T: Field>(call: &Call, x: MatRef<T>, kept: [bool; 2]) -> Result<Output> {
    Ok(call.output(call.copy([x.rows(), x.cols()], x)?, kept))
}

/// The solution at any shape and rank, and a report on each member.
pub fn with_reports<T: Field>(
    call: &Call,
    a: &Tensor,
    b: &Tensor,
    kept: [bool; 2],
) -> Result<(Output, Vec<Reported>)> {
    let (a, b) = (call.input::<T>(a)?, call.input::<T>(b)?);
    let solution = solved(call, a.view()?, b.view()?, Options::default())?;
    Ok((
        output(call, solution.x.view(), kept)?,
        host::collect(solution.reports.iter().map(reported))?,
    ))
}

/// NumPy's `solve`, which never cuts the rank.
pub fn solve<T: Field>(call: &Call, a: &Tensor, b: &Tensor, kept: [bool; 2]) -> Result<Checked> {
    let (a, b) = (call.input::<T>(a)?, call.input::<T>(b)?);
    order(a.view()?)?;
    let solution = solved(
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
    kept: [bool; 2],
    rcond: Option<f64>,
) -> Result<Checked> {
    let (queue, count, a, b) = (call.queue, call.count(), call.input::<T>(a)?, call.input::<T>(b)?);
    let (a, b) = (a.view()?, b.view()?);
    let (m, n, mut values) = (a.rows(), a.cols(), call.room(a.rows().min(a.cols()), 1)?);
    let (x, ranks, in_doubt) = match rcond {
        Some(rcond) => {
            at_tolerance(call, a, b, rcond, &mut values).map(|(x, ranks)| (x, ranks, None))?
        }
        None => {
            let Solution { x, reports, .. } =
                solved(call, a, b, Options::default().with_error_bound(false))?;
            checked(call, count, |status| {
                lapack::gesdd(queue, a, Triplets::values(values.view_mut()), status)
            })?;
            (x, host::collect(reports.iter().map(|report| report.rank))?, first_in_doubt(&reports))
        }
    };
    let sides = if m > n && ranks.iter().all(|&rank| rank == n) { b.cols() } else { 0 };
    let (mut residuals, mut squares) =
        (Matrix::from_view(queue, b.split_cols(sides)?.0)?, call.room(sides, 1)?);
    blas::gemm(queue, -T::ONE, a, x.view().split_cols(sides)?.0, T::ONE, residuals.view_mut())?;
    blas::dotc(queue, residuals.view(), residuals.view(), squares.view_mut())?;
    let all = vec![
        output(call, x.view(), kept)?,
        output(call, squares.view().real_part(), VECTOR)?,
        call.integers(1, &ranks, SCALAR)?,
        call.output(values, VECTOR),
    ];
    Ok((all, in_doubt))
}

/// The solution and the ranks, where singular `values` up to `rcond` times the largest count as zero. A negative one
/// stands for the machine epsilon.
fn at_tolerance<T: Field>(
    call: &Call,
    a: MatRef<T>,
    b: MatRef<T>,
    rcond: f64,
    values: &mut Matrix<T::Real>,
) -> Result<(Matrix<T>, Vec<usize>)> {
    let (queue, count, m, n) = (call.queue, call.count(), a.rows(), a.cols());
    check_rows(b, m)?;
    let (mut a, mut both) =
        (Matrix::from_view(queue, a)?, Matrix::batch_of_zeros(queue, m.max(n), b.cols(), count)?);
    blas::copy(queue, b, both.view_mut().split_rows(m)?.0)?;
    let epsilon = if size_of::<T::Real>() == 4 { f32::EPSILON.into() } else { f64::EPSILON };
    let tolerance = T::Real::from_c64(if rcond < 0.0 { epsilon } else { rcond }.into());
    let mut ranks = Ranks::new(queue, count)?;
    checked(call, count, |status| {
        lapack::gelsd(
            queue,
            a.view_mut(),
            both.view_mut(),
            values.view_mut(),
            Some(tolerance),
            &mut ranks,
            status,
        )
    })?;
    Ok((Matrix::from_view(queue, both.view().split_rows(n)?.0)?, ranks.to_vec(queue)?))
}
