//! Checks that a matrix of deficient rank, dense or sparse, gets the solution of minimum norm in
//! the caller's variables.

use fastrand::Rng;
use tessal_core::lapack::{self, Ranks, Status};
use tessal_core::sparse::SparseMatrix;
use tessal_core::{Matrix, Result, blas, c64};

use super::solvers::{Solver, solve_sparse};
use super::{epsilon, is_single, relative_error, stored};
use crate::Outcome;
use crate::checks::Trial;
use crate::data::{Source, seed_for};
use crate::oracle::Mat;

/// The solution by the SVD, with what shows whether its rank is clear.
struct BySvd {
    rank: usize,
    x: Mat,
    /// The smallest singular value that was kept, over the largest.
    kept: f64,
    /// The largest singular value that was dropped, over the largest.
    dropped: f64,
}

/// Solves by the SVD on the CPU in double precision, taking singular values up to `tolerance` times
/// the largest as zero.
fn by_svd(trial: &Trial, a: &Mat, b: &Mat, tolerance: f64) -> Result<BySvd> {
    let (queue, m, n) = (&trial.cpu, a.rows, a.cols);
    let mut factors = Matrix::from_fn(queue, m, n, |i, j| a.at(i, j))?;
    let mut x = Matrix::zeros(queue, m.max(n), b.cols)?;
    blas::copy(
        queue,
        Matrix::from_fn(queue, m, b.cols, |i, j| b.at(i, j))?.view(),
        x.view_mut().split_rows(m)?.0,
    )?;
    let mut values = Matrix::zeros(queue, m.min(n), 1)?;
    let mut ranks = Ranks::new(queue, 1)?;
    let mut status = Status::new(queue, 1)?;
    lapack::gelsd(
        queue,
        factors.view_mut(),
        x.view_mut(),
        values.view_mut(),
        Some(tolerance),
        &mut ranks,
        &mut status,
    )?;
    let (rank, values) = (ranks.to_vec(queue)?[0], values.to_column_major()?);
    let share = |index: usize| values.get(index).map_or(0.0, |value| value / values[0]);
    let x = Mat::from_columns(n, b.cols, x.view().split_rows(n)?.0.to_column_major(queue)?);
    Ok(BySvd { rank, x, kept: share(rank.wrapping_sub(1)), dropped: share(rank) })
}

/// Solves with products of two sparse factors, on which Heath's method alone often finds too high a
/// rank.
pub fn products(trial: &Trial) -> Outcome {
    let mut rng = Rng::with_seed(seed_for(trial.seed, "products"));
    let epsilon = epsilon(trial.precision);
    let (mut judged, draws) = (0, trial.effort.pick(2, 12, 300));
    for draw in 0..draws {
        let [m, n, inner] = trial.effort.pick(
            [[12, 9, 5]; 3],
            [[80, 60, 30], [50, 50, 25], [40, 70, 25]],
            [[80, 60, 30], [60, 60, 30], [60, 80, 30]],
        )[draw % 3];
        let source = Source::plain(rng.u64(..), trial.precision.is_complex());
        let density = trial.effort.pick(0.4, 0.07, 0.07);
        let mut factor = |rows, cols, shift| {
            stored(rows, cols, |i, j| source.at(i + shift, j) * f64::from(rng.f64() < density))
        };
        let product = factor(m, inner, 0).times(&factor(inner, n, m));
        let (a, b) = (stored(m, n, |i, j| product.at(i, j)), source.uniform(m, 1));
        let BySvd { rank, x: expected, kept, dropped } = by_svd(trial, &a, &b, 1e-13)?;
        if kept < epsilon.sqrt() || dropped > 1e-15 {
            continue;
        }
        judged += 1;
        for &solver in &Solver::ALL[..if draw < 3 { trial.effort.pick(3, 7, 7) } else { 2 }] {
            let what = format!("draw {draw} by {solver:?}");
            let found = solver.solve(trial, &a, &b).map_err(|why| format!("{what}: {why}"))?;
            ensure!(found.rank == rank, "{what} has rank {}, not {rank}", found.rank);
            // The error of least squares grows with the square of the condition number.
            let error = relative_error(&found.x, &expected);
            let limit = (30.0 * epsilon / kept / kept).min(0.05);
            ensure!(
                error <= limit,
                "{what} is off by {error:.1e}, not {limit:.1e}: {:?}",
                found.report
            );
        }
    }
    ensure!(judged > 0, "none of {draws} draws has a clear gap");
    Ok(())
}

/// Solves with the columns `u`, `w` and `3 u`, and a constant that is the sum of two indicators.
/// Each group of dependent columns is in different units.
pub fn copies(trial: &Trial) -> Outcome {
    let source = Source::plain(seed_for(trial.seed, "copies"), trial.precision.is_complex());
    let m = trial.effort.pick(9, 300, 3000);
    let large = if is_single(trial.precision) { 1e6 } else { 1e13 };
    for [of_u, of_w, of_groups] in
        [[large, 1.0, 1.0], [1.0, 1.0 / large, 1.0], [1.0, 1.0, large], [1.0 / large, large, 1.0]]
    {
        let a = stored(m, 6, |i, j| match j {
            0 => source.at(i, 0) * of_u,
            1 => source.at(i, 1) * of_w,
            2 => source.at(i, 0) * 3.0 * of_u,
            3 => of_groups.into(),
            _ => c64::from(of_groups * f64::from(i % 2 == j % 2)),
        });
        // It is orthogonal to the null vectors (3, 0, −1, 0, 0, 0) and (0, 0, 0, 1, −1, −1).
        let smallest = [1.0, 2.0, 3.0, 3.0, 1.0, 2.0];
        let units = [of_u, of_w, of_u, of_groups, of_groups, of_groups];
        let b = a.times(&stored(6, 1, |i, _| (smallest[i] / units[i]).into()));
        for &solver in &Solver::ALL[..trial.effort.pick(3, 7, 7)] {
            let what = format!("units {units:?} by {solver:?}");
            let found = solver.solve(trial, &a, &b).map_err(|why| format!("{what}: {why}"))?;
            ensure!(found.rank == 4, "{what} give rank {}", found.rank);
            let x = stored(6, 1, |i, _| found.x.at(i, 0) * units[i]);
            let error = relative_error(&x, &stored(6, 1, |i, _| smallest[i].into()))
                / epsilon(trial.precision);
            ensure!(error <= 300.0, "{what} are off by {error:.1e} ε: {:?}", x.column(0));
        }
    }
    Ok(())
}

/// Solves with the Laplacian of a ring, with each equation in different units. The units matter
/// only for a right-hand side that no solution meets, and then they act as weights.
pub fn scaled_rows(trial: &Trial) -> Outcome {
    let (mut rng, n) = (Rng::with_seed(seed_for(trial.seed, "rows")), 12);
    let ring = |i: usize, j: usize| {
        if i == j { 2.0 } else { -f64::from((i + 1) % n == j || (j + 1) % n == i) }
    };
    let x = stored(n, 1, |i, _| ((i % 3) as f64 - 1.0).into());
    for most in [4, if is_single(trial.precision) { 30 } else { 100 }] {
        let rows = Vec::from_iter((0..n).map(|_| 2f64.powi(rng.i32(-most..=most))));
        let a = stored(n, n, |i, j| (ring(i, j) * rows[i]).into());
        // The second column adds what is orthogonal to the range, at the size of the lightest equation.
        let image = a.times(&x);
        let lightest = rows.iter().copied().fold(f64::INFINITY, f64::min);
        let b = stored(n, 2, |i, j| image.at(i, 0) + j as f64 * lightest * lightest / rows[i]);
        for solver in Solver::CHECKED {
            let what = format!("rows within 2^±{most} by {solver:?}");
            let found = solver.solve(trial, &a, &b).map_err(|why| format!("{what}: {why}"))?;
            let error = relative_error(&found.x, &x.beside(&x)) / epsilon(trial.precision);
            ensure!(
                found.rank == n - 1 && error <= 3e3,
                "{what} give rank {} and an error of {error:.1e} ε",
                found.rank
            );
        }
    }
    Ok(())
}

/// Solves with a chain beside a copy of itself, which has too many null vectors for a dense basis
/// to be worth its cost.
pub fn large_null_space(trial: &Trial) -> Outcome {
    let n = 150;
    let chain = (0..n).flat_map(|j| [(j, j, 3.0), (j + 1, j, -1.0), (j + 2, j, 0.5)]);
    let entries = chain.flat_map(|(i, j, x)| [(i, j, c64::from(x)), (i, n + j, c64::from(-x))]);
    for rows in [n + 2, 3 * n] {
        let a = SparseMatrix::from_triplets(rows, 2 * n, entries.clone())?;
        let x =
            stored(2 * n, 1, |j, _| ((j % n % 5) as f64 * if j < n { 1.0 } else { -1.0 }).into());
        let mut b = vec![c64::ZERO; rows];
        a.triplets().for_each(|(i, j, entry)| b[i] += entry * x.at(j, 0));
        let found = solve_sparse(trial, &a, &Mat::from_columns(rows, 1, b))?;
        let error = relative_error(&found.x, &x) / epsilon(trial.precision);
        ensure!(
            found.rank == n && error <= 100.0,
            "{rows} rows give rank {} and an error of {error:.1e} ε",
            found.rank
        );
    }
    Ok(())
}

/// Solves with the Laplacian of a star, whose hub has the rounding errors of a long sum on its
/// diagonal.
pub fn hub(trial: &Trial) -> Outcome {
    let (n, weight) = (300, 0.3f32);
    let degree = match is_single(trial.precision) {
        true => (1..n).map(|_| weight).sum::<f32>().into(),
        false => (1..n).map(|_| 0.3).sum::<f64>(),
    };
    let weight = if is_single(trial.precision) { weight.into() } else { 0.3 };
    let a = Mat::new(n, n, move |i, j| match (i, j) {
        (0, 0) => degree.into(),
        (0, _) | (_, 0) => (-weight).into(),
        _ => (weight * f64::from(i == j)).into(),
    });
    // The ones that are added to `b` lie outside the range of `a`.
    let x = stored(n, 1, |i, _| (f64::from(i == 1) - f64::from(i == 2)).into());
    let b = stored(n, 1, |i, _| weight * (x.at(i, 0) + 1.0));
    for solver in [Solver::Dense, Solver::Sparse, Solver::Square] {
        let found = solver.solve(trial, &a, &b)?;
        let error = relative_error(&found.x, &x) / epsilon(trial.precision);
        ensure!(
            found.rank == n - 1 && error <= 30.0 * n as f64,
            "it has rank {} and an error of {error:.1e} ε by {solver:?}",
            found.rank
        );
    }
    Ok(())
}

/// Solves with the powers of three points, a wide matrix whose smallest solution rests on the
/// largest columns. The last column is tiny beside those, and must not get their rounding errors.
pub fn wide_powers(trial: &Trial) -> Outcome {
    let points = [128f64, 1024.0, 2048.0];
    let n = if is_single(trial.precision) { 5 } else { 9 };
    let a = stored(3, n, |i, j| points[i].powi((n - 1 - j) as i32).into());
    let b = stored(3, 1, |i, _| (-1f64).powi(i as i32).into());
    let expected = Solver::Sparse.solve(trial, &a, &b)?.x;
    for solver in [Solver::Dense, Solver::Svd] {
        let error = relative_error(&solver.solve(trial, &a, &b)?.x, &expected);
        ensure!(
            error <= epsilon(trial.precision).sqrt(),
            "{solver:?} differs from the factors of the adjoint by {error:.1e}"
        );
    }
    Ok(())
}
