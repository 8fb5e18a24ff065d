//! Checks that units do not matter. Scaling the columns of a problem of full rank by random powers
//! of two, and its rows too if it is square, must leave its rank and its unscaled answer as they
//! were.

use fastrand::Rng;
use tessal_core::c64;

use super::solvers::Solver;
use super::{epsilon, is_single, relative_error, stored};
use crate::Outcome;
use crate::checks::Trial;
use crate::data::{Source, seed_for};
use crate::oracle::Mat;

/// The error that a solution may have, in machine epsilons for each unit of its matrix's condition number.
const LIMIT: f64 = 30.0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum MatrixKind {
    Full,
    Tall,
    Poisson,
    Definite,
    Indefinite,
    Scattered,
    Triangular,
    /// A tridiagonal matrix whose two off-diagonals differ, so that no scaling makes its elements
    /// alike.
    Upwind,
    /// A tridiagonal matrix, with a few more elements that are only rounding noise.
    Noisy,
    Wide,
}

impl MatrixKind {
    const ALL: [Self; 10] = {
        use MatrixKind::*;
        [Full, Tall, Poisson, Definite, Indefinite, Scattered, Triangular, Upwind, Noisy, Wide]
    };

    /// Returns a matrix of about order `n`, and a bound on its condition number. Its elements are
    /// exact in single precision.
    fn sample(self, source: Source, n: usize) -> (Mat, f64) {
        let chain = |[below, on, above]: [f64; 3]| {
            Mat::new(n, n, move |i, j| {
                c64::from([below, on, above].get((j + 1).wrapping_sub(i)).copied().unwrap_or(0.0))
            })
        };
        let is_drawn = move |i: usize, j: usize| source.index(i * n + j, n) < 2;
        let (a, condition) = match self {
            Self::Full => (source.dominant(n, n), 4.0),
            Self::Tall => (source.dominant(2 * n + 1, n), 4.0),
            Self::Wide => (source.dominant(n, 2 * n + 1), 4.0),
            Self::Poisson => (chain([-1.0, 2.0, -1.0]), (n * n) as f64 / 2.0 + 2.0),
            Self::Upwind => (chain([-2.0, 4.0, -0.25]), 4.0),
            Self::Definite => (source.definite(n), 4.0),
            Self::Indefinite => {
                (source.definite(n).map(|i, j, z| if i == j && i % 2 == 1 { -z } else { z }), 4.0)
            }
            Self::Triangular => (source.dominant(n, n).banded([0, n]), 4.0),
            Self::Scattered => (
                Mat::new(n, n, move |i, j| {
                    source.at(i, j) * if is_drawn(i, j) { 0.5 } else { 0.0 }
                        + if i == j { 4.0 } else { 0.0 }
                }),
                4.0,
            ),
            Self::Noisy => (
                chain([-1.0, 3.0, -1.0]).map(move |i, j, z| {
                    if z == c64::ZERO && is_drawn(i, j) && i % 4 == 0 { 1e-12.into() } else { z }
                }),
                5.0,
            ),
        };
        (
            stored(a.rows, a.cols, |i, j| {
                c64::new((a.at(i, j).re as f32).into(), (a.at(i, j).im as f32).into())
            }),
            condition,
        )
    }

    /// Whether the matrix is square and has no zeros.
    fn is_full(self) -> bool {
        matches!(self, Self::Full | Self::Definite | Self::Indefinite)
    }
}

pub fn check(trial: &Trial) -> Outcome {
    let mut rng = Rng::with_seed(seed_for(trial.seed, "units"));
    let kinds = &MatrixKind::ALL[..trial.effort.pick(3, 10, 10)];
    let solvers = &Solver::ALL[..trial.effort.pick(3, 7, 7)];
    for &kind in kinds.iter().cycle().take(kinds.len() * trial.effort.pick(1, 2, 40)) {
        let source = Source::plain(rng.u64(..), trial.precision.is_complex());
        let (a, condition) = kind.sample(source, rng.usize(2..trial.effort.pick(8, 40, 200)));
        let m = a.rows;
        let n = a.cols;
        let most = if is_single(trial.precision) { 30 } else { 200 };
        let mut powers = |len: usize, is_scaled: bool| {
            Vec::from_iter(
                (0..len).map(|_| 2f64.powi(rng.i32(-most..=most) * i32::from(is_scaled))),
            )
        };
        // The smallest solution of a wide system is another in other units, but its equations may have any.
        let (rows, mut cols) = (powers(m, m <= n), powers(n, m >= n));
        if kind != MatrixKind::Full && kind.is_full() {
            cols = rows.clone();
        }
        let x = if m < n { a.adjoint().times(&source.uniform(m, 2)) } else { source.uniform(n, 2) };
        let b = a.times(&x);
        for &solver in solvers {
            // A routine that never waits cannot balance both sides of a sparse pattern.
            let scales_rows = Solver::CHECKED.contains(&solver) || kind.is_full();
            let row = |i: usize| if scales_rows { rows[i] } else { 1.0 };
            let a = stored(m, n, |i, j| a.at(i, j) * row(i) * cols[j]);
            let b = stored(m, 2, |i, j| b.at(i, j) * row(i));
            let what = format!("{kind:?} of {m} × {n} by {solver:?}");
            let found = solver.solve(trial, &a, &b).map_err(|why| format!("{what}: {why}"))?;
            ensure!(found.rank == m.min(n), "{what} has rank {}", found.rank);
            let error = relative_error(&stored(n, 2, |i, j| found.x.at(i, j) * cols[i]), &x)
                / epsilon(trial.precision);
            ensure!(
                error <= LIMIT * condition,
                "{what} is off by {error:.1e} ε: {:?}",
                found.report
            );
            let Some(report) = found.report else { continue };
            let expected = stored(n, 2, |i, j| x.at(i, j) / cols[i]);
            let bound = report.error_bound.unwrap_or(f64::NAN);
            for side in 0..2 {
                let error = relative_error(
                    &found.x.block(0..n, side..side + 1),
                    &expected.block(0..n, side..side + 1),
                );
                ensure!(
                    error <= bound,
                    "{what} is off by {error:.1e}, beyond its bound of {bound:.1e}"
                );
            }
            let is_sound =
                !report.is_in_doubt && report.backward_error <= LIMIT * epsilon(trial.precision);
            ensure!(is_sound, "{what} reports {report:?}");
        }
    }
    Ok(())
}
