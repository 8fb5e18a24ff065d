//! `tessal solve` of a dense matrix on one device, by the library's solver.

use std::time::Instant;

use tessal::lapack::Refinement;
use tessal::solver::{self, Options};
use tessal::{Field, Queue};

use super::failure::{Remedies, check_underflow, explain};
use super::report::Report;

use super::{Method, right_hand_sides};
use crate::cli::input::InputMatrix;
use crate::cli::{Result, memory};
use tessal::io::Dense;

pub fn solve<T: Field>(
    queue: &Queue,
    method: Method,
    refinement: Refinement,
    a: &InputMatrix,
    b: Option<InputMatrix>,
) -> Result<(Dense, Report)> {
    check_structure(method, a)?;
    memory::check_fits::<T>(queue, &a.matrix, 1)?;
    let on_device = a.upload::<T>(queue)?;
    let size @ [rows, cols] = a.matrix.size();
    let b = right_hand_sides::<T>(&a.matrix, a.path, b)?;
    check_underflow::<T>(
        "the matrix",
        size,
        a.matrix.precision(),
        rows <= cols,
        a.matrix.entries(),
    )?;
    let rhs = b.to_device::<T>(queue)?;
    let usual = Options::default().with_refinement(refinement);
    let options = method.in_library().map_or(usual, |method| usual.with_method(method));

    let start = Instant::now();
    let remedies = Remedies {
        singular: "--method auto gives the solution of minimum norm",
        indefinite: "try --method ldl",
    };
    let solution = solver::solve(queue, on_device.view(), rhs.view(), &options)
        .map_err(|error| explain::<T>(error, a.path, method, remedies))?;
    queue.sync()?;
    let report = Report::new(queue, size, &solution.reports[0], start.elapsed().as_secs_f64());
    report.warn(T::PRECISION);
    Ok((Dense { is_vector: b.is_vector, ..Dense::from_device(&solution.x)? }, report))
}

/// Refuses a matrix of a shape or a symmetry that the method cannot take.
fn check_structure(method: Method, a: &InputMatrix) -> Result<()> {
    if matches!(method, Method::Auto | Method::Qr | Method::PivotedQr | Method::Svd) {
        return Ok(());
    }
    a.check_square(method, "--method qr")?;
    match method {
        Method::Cholesky | Method::Ldl => a.check_hermitian(method, "--method lu"),
        _ => Ok(()),
    }
}
