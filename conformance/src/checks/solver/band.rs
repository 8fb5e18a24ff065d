//! Checks that the units of a band's rows and columns do not decide what `BandMatrix::solve` finds.

use tessal_core::lapack::Bandwidths;
use tessal_core::{BandMatrix, Field, Matrix, c64, with_field};

use super::{epsilon, is_single};
use crate::Outcome;
use crate::checks::Trial;
use crate::data::Source;

/// The error that a solution may have, in machine epsilons. The matrices are well conditioned.
const LIMIT: f64 = 60.0;

pub fn units(trial: &Trial) -> Outcome {
    // A GPU cuts the longer system into partitions.
    [[60, 5], [2050, 1]].into_iter().try_for_each(
        |[n, sides]| with_field!(trial.precision, T => in_units::<T>(trial, n, sides), _ => Ok(())),
    )
}

/// Solves a batch whose members have no units, wild rows, wild columns, and both. The next four
/// have rounding noise for their outermost diagonals.
fn in_units<T: Field>(trial: &Trial, n: usize, sides: usize) -> Outcome {
    let (source, count) = (Source::plain(trial.seed, T::PRECISION.is_complex()), 8);
    let (widest, epsilon) = (if is_single(T::PRECISION) { 20 } else { 300 }, epsilon(T::PRECISION));
    let unit = |is_wild: bool, draw: usize| {
        2f64.powi(i32::from(is_wild) * (source.index(draw, 2 * widest + 1) as i32 - widest as i32))
    };
    let row_unit = |member: usize, i| unit(member % 2 == 1, i);
    let col_unit = |member: usize, j| unit(member / 2 % 2 == 1, n + j);
    let plain = |member: usize, i: usize, j: usize| {
        let size = if member >= 4 && (i == j + 2 || j == i + 3) { epsilon } else { 0.5 };
        T::from_c64(source.at(i, j) * size + if i ^ 1 == j { 6.0 } else { 0.0 }).to_c64()
    };
    let known = |i, col| source.at(i, n + col) + 2.0;

    let a = BandMatrix::batch_from_fn(
        &trial.queue,
        n,
        Bandwidths::new(2, 3),
        count,
        |member, i, j| T::from_c64(plain(member, i, j) * row_unit(member, i) * col_unit(member, j)),
    )?;
    let b = Matrix::batch_from_fn(&trial.queue, n, sides, count, |member, i, col| {
        let terms =
            (i.saturating_sub(2)..n.min(i + 4)).map(|j| plain(member, i, j) * known(j, col));
        T::from_c64(terms.sum::<c64>() * row_unit(member, i))
    })?;
    for (at, x) in a.solve(&b)?.to_column_major()?.into_iter().enumerate() {
        let (member, col, i) = (at / n / sides, at / n % sides, at % n);
        let error = (x.to_c64() * col_unit(member, i) - known(i, col)).norm();
        ensure!(
            error <= LIMIT * epsilon,
            "element ({i}, {col}) of member {member} is off by {error:.2e}"
        );
    }
    Ok(())
}
