//! Times sparse Cholesky, LDL or LU on the matrix of a file, phase by phase and as a checked solve.
//!
//! Usage: `square_systems DEVICE cholesky|ldl|lu FILE [MEMBERS]`. `square_peers.c` times the CPU's peers.

use std::error::Error;
use std::time::Instant;

use tessal_core::lapack::{Status, Transpose};
use tessal_core::sparse::{
    Factorization, SolverOptions, SparseFactors, SparseMatrix, SparseSolver, SquareOptions,
    Symbolic,
};
use tessal_core::{Matrix, Queue};

/// The median time of some work in ms, and its last result. After a warm-up it runs for about a
/// second, and at most nine times. Work that takes over five seconds runs only once.
fn timed<R>(
    queue: &Queue,
    mut work: impl FnMut() -> tessal_core::Result<R>,
) -> tessal_core::Result<(f64, R)> {
    let mut times = Vec::new();
    loop {
        queue.sync()?;
        let (start, result) = (Instant::now(), work()?);
        queue.sync()?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
        let is_long = times[0] > 5e3 && queue.info().backend == "cpu";
        if is_long || times.len() == 10 || times[1..].iter().sum::<f64>() > 1e3 {
            let counted = &mut times[usize::from(!is_long)..];
            counted.sort_by(f64::total_cmp);
            return Ok((counted[counted.len() / 2], result));
        }
    }
}

/// The componentwise backward error of a solution.
fn backward_error(a: &SparseMatrix<f64>, x: &[f64], b: &[f64]) -> f64 {
    let mut rows = Vec::from_iter(b.iter().map(|&b| (b, b.abs())));
    for (i, j, entry) in a.triplets() {
        rows[i] = (rows[i].0 - entry * x[j], rows[i].1 + (entry * x[j]).abs());
    }
    rows.into_iter()
        .map(|(residual, weight)| residual.abs() / weight)
        .max_by(f64::total_cmp)
        .unwrap_or(0.0)
}

fn main() -> Result<(), Box<dyn Error>> {
    tessal_backend_cpu::link();
    tessal_backend_cuda::link();
    let arguments = Vec::from_iter(std::env::args());
    let [_, device, method, path, members @ ..] = &arguments[..] else {
        return Err("usage: square_systems DEVICE cholesky|ldl|lu FILE [MEMBERS]".into());
    };
    let kind = match &method[..] {
        "cholesky" => Factorization::Cholesky,
        "ldl" => Factorization::Ldl,
        "lu" => Factorization::Lu,
        other => return Err(format!("there is no method {other}").into()),
    };
    let count = members.first().map_or(Ok(1), |count| count.parse())?;
    let (queue, a) = (&Queue::open(device)?, tessal_io::read_sparse::<f64>(path)?);
    let (n, b) = (a.rows(), Vec::from_iter((0..a.rows()).map(|i| (i as f64).cos())));

    let sides = Matrix::from_column_major(queue, n, 1, &b)?;
    let options = SolverOptions::default().with_factorization(kind);
    let (whole, solution) = timed(queue, || {
        SparseSolver::new(queue, &a, &options)?.solve(Transpose::No, sides.view())
    })?;
    let error = backward_error(&a, &solution.x.to_column_major()?, &b);
    println!("{path}: the checked solve takes {whole:.0} ms, with a backward error of {error:.0e}");

    let (analysis, mut factors) = timed(queue, || {
        SparseFactors::<f64>::new(
            queue,
            &Symbolic::new(queue, &a, kind, &SquareOptions::default())?,
            count,
        )
    })?;
    let value = |member, i: usize, _| a.values()[i] * (1.0 + member as f64 / count as f64);
    let (values, mut status) = (
        Matrix::batch_from_fn(queue, a.values().len(), 1, count, value)?,
        Status::new(queue, count)?,
    );
    let (factorization, ()) = timed(queue, || factors.refactor(queue, values.view(), &mut status))?;
    status.check(queue)?;
    let mut x = Matrix::batch_from_fn(queue, n, 1, count, |_, i, _| b[i])?;
    factors.solve(queue, Transpose::No, x.view_mut())?;
    let error = backward_error(&a, &x.to_column_major()?, &b);
    let (solve, ()) = timed(queue, || factors.solve(queue, Transpose::No, x.view_mut()))?;
    let (entries, flops) = (factors.symbolic().factor_entries(), factors.symbolic().flops());
    let [held, of_factors] = [factors.device_bytes(), count * entries * size_of::<f64>()]
        .map(|bytes| bytes as f64 / 1e6);
    println!("  {entries} entries, {flops:.2e} flops, {held:.0} MB for factors of {of_factors:.0}");
    println!(
        "  analysis {analysis:.1} ms, refactorization {factorization:.2} ms, solve {solve:.2} ms, with a backward error of {error:.0e}"
    );
    Ok(())
}
