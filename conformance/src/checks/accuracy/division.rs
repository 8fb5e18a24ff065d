//! Checks of pivots at the ends of the range, whose reciprocals, moduli or sums of parts are not
//! finite.

use tessal_core::blas::{self, Side};
use tessal_core::lapack::{self, BlockPivots, Status};
use tessal_core::{Field, Matrix, Queue, Result, Scalar, c64};

use super::{Check, Limits, download, in_fields, on_every_path, upload};
use crate::Outcome;
use crate::checks::Trial;
use crate::oracle::Mat;

const TITLE: &str = "extreme pivots";

pub const CHECKS: &[Check] = &[
    in_fields!("trsv", TITLE, trsv, Quick),
    in_fields!("trsm", TITLE, trsm, Quick),
    in_fields!("gesv", TITLE, gesv, Quick),
    in_fields!("sytrs", TITLE, sytrs, Quick),
    in_fields!("getrf", "extreme determinants", log_det, Quick),
];

/// Returns pivots near overflow and among the subnormals, each of which can be halved exactly.
fn pivots(trial: &Trial) -> Vec<c64> {
    let limits = Limits::of(trial.precision);
    let (top, bottom) = (limits.largest / 16.0, 2.0 * limits.least_subnormal());
    let complex = f64::from(trial.precision.is_complex());
    let phases =
        [(14.0, 14.0), (-7.0, 12.0), (12.0, 0.0)].map(|(re, im)| c64::new(re, im * complex));
    phases.into_iter().flat_map(|phase| [phase * top, phase * bottom]).collect()
}

/// Checks that `solve` finds `X = (½, ½, …)` from `A X`, for each extreme pivot. Element `(i, j)`
/// of `A` is that pivot times `pattern(i, j)`.
fn finds_halves<T: Field>(
    trial: &Trial,
    [n, cols]: [usize; 2],
    pattern: fn(usize, usize) -> f64,
    solve: impl Fn(&Queue, Matrix<T>, Matrix<T>) -> Result<Matrix<T>>,
) -> Outcome {
    let pivots = pivots(trial);
    let a = Vec::from_iter(
        pivots.iter().map(|&pivot| Mat::new(n, n, move |i, j| pivot * pattern(i, j))),
    );
    let half_of_row = move |i| (0..n).map(|j| pattern(i, j)).sum::<f64>() / 2.0;
    let b = Vec::from_iter(
        pivots.iter().map(|&pivot| Mat::new(n, cols, move |i, _| pivot * half_of_row(i))),
    );
    on_every_path(trial, n, &|queue| {
        // A batch and one matrix may take different kernels.
        for members in
            (0..pivots.len()).map(|member| member..member + 1).chain(Some(0..pivots.len()))
        {
            let x = solve(
                queue,
                upload(queue, &a[members.clone()])?,
                upload(queue, &b[members.clone()])?,
            )?;
            for (x, pivot) in download(queue, x.view())?.iter().zip(&pivots[members]) {
                let bound = 8.0 * n as f64 * Limits::of(trial.precision).epsilon;
                let wrong = x
                    .positions()
                    .map(|(i, j)| x.at(i, j))
                    .find(|x| !x.is_finite() || (x - 0.5).norm() > bound);
                ensure!(wrong.is_none(), "a pivot of {pivot:e} gives {wrong:?}, not a half");
            }
        }
        Ok(())
    })
}

/// The pattern of the identity with ones in the whole first column.
fn lower_arrow(i: usize, j: usize) -> f64 {
    f64::from(i == j || j == 0)
}

fn trsv<T: Field>(trial: &Trial) -> Outcome {
    finds_halves::<T>(trial, [7, 1], lower_arrow, |queue, a, mut x| {
        blas::trsv(queue, a.view().lower(), x.view_mut()).map(|()| x)
    })
}

fn trsm<T: Field>(trial: &Trial) -> Outcome {
    finds_halves::<T>(trial, [7, 5], lower_arrow, |queue, a, mut x| {
        blas::trsm(queue, Side::Left, T::ONE, a.view().lower(), x.view_mut()).map(|()| x)
    })
}

fn gesv<T: Field>(trial: &Trial) -> Outcome {
    let solve = |queue: &Queue, mut a: Matrix<T>, mut x: Matrix<T>| {
        let mut pivots = lapack::Pivots::new(queue, a.rows(), a.count())?;
        let mut status = Status::new(queue, a.count())?;
        lapack::gesv(queue, a.view_mut(), &mut pivots, x.view_mut(), &mut status)?;
        status.check(queue).map(|()| x)
    };
    finds_halves::<T>(trial, [7, 5], lower_arrow, solve)?;
    let size = Limits::of(trial.precision).largest / 1.797;
    let corner = c64::new(size, size * f64::from(trial.precision.is_complex()));
    let a = Mat::from_columns(2, 2, vec![corner, size.into(), c64::ZERO, size.into()]);
    let queue = &trial.queue;
    let b = Mat::from_columns(2, 1, vec![corner / 2.0, size.into()]);
    let x = solve(queue, upload(queue, &[a])?, upload(queue, &[b])?)?.to_column_major()?;
    ensure!(x.iter().all(|x| (x.to_c64() - 0.5).norm() < 1e-6), "{x:?} are not halves");
    Ok(())
}

fn sytrs<T: Field>(trial: &Trial) -> Outcome {
    // A 2 × 2 pivot, and then 1 × 1 ones.
    let pattern = |i: usize, j: usize| f64::from(i + j == 1 || (i == j && i > 0));
    finds_halves::<T>(trial, [4, 2], pattern, |queue, mut a, mut x| {
        let mut pivots = BlockPivots::new(queue, a.rows(), a.count())?;
        let mut status = Status::new(queue, a.count())?;
        lapack::sytrf(queue, a.view_mut().lower(), &mut pivots, &mut status)?;
        lapack::sytrs(queue, a.view().lower(), &pivots, x.view_mut())?;
        status.check(queue).map(|()| x)
    })
}

fn log_det<T: Field>(trial: &Trial) -> Outcome {
    pivots(trial).into_iter().try_for_each(|pivot| {
        let part = pivot.re.abs();
        let ln_abs = part.ln() + pivot.unscale(part).norm().ln();
        let rest = pivot.unscale(part);
        let alone = upload::<T>(&trial.queue, &[Mat::constant(1, 1, pivot)])?.lu()?.log_det()?[0];
        let pair = Mat::from_columns(2, 2, vec![c64::ZERO, pivot, pivot.conj(), c64::ZERO]);
        let pair = upload::<T>(&trial.queue, &[pair])?.ldl()?.log_det()?[0];
        for (found, sign, ln_abs) in
            [(alone, rest / rest.norm(), ln_abs), (pair, -c64::ONE, 2.0 * ln_abs)]
        {
            let error = (found.sign.to_c64() - sign).norm()
                + (found.ln_abs.to_c64().re / ln_abs - 1.0).abs();
            ensure!(error < 1e-6, "a pivot of {pivot:e} gives {found:?}, not {sign} and {ln_abs}");
        }
        Ok(())
    })
}
