//! Checks of the unsymmetric eigensolver on matrices that are known to defeat one, and of what it
//! promises beyond a small residual.

use tessal_core::lapack::{self, Status};
use tessal_core::{Error, Field, Matrix, Queue, Scalar, c64};

use super::{Check, Limits, download, in_fields, on_every_path, upload};
use crate::Outcome;
use crate::checks::Trial;
use crate::data::Source;
use crate::oracle::{Mat, THRESHOLD};
use crate::routines::schur::shared::eigenvalues_of;

pub const CHECKS: &[Check] = &[
    in_fields!("geev", "matrices that stall the shifts", stalling),
    in_fields!("geev", "units", units),
    in_fields!("geev", "a bound on the sweeps", bounded),
    in_fields!("hseqr", "values with and without the form", same_values),
    in_fields!("gees", "chosen values come first", reordered),
];

fn random(trial: &Trial, n: usize) -> Mat {
    Source::plain(n as u64, trial.precision.is_complex()).uniform(n, n)
}

/// The eigenvalues and the complex right vectors of one matrix.
fn eigenpairs<T: Field>(queue: &Queue, a: &Mat) -> Outcome<(Vec<c64>, Mat)> {
    let found = upload::<T>(queue, std::slice::from_ref(a))?.eig()?;
    let values = download(queue, found.values().view())?.remove(0);
    Ok((values.column(0), download(queue, found.vectors().view())?.remove(0)))
}

/// Fails unless each expected value is within a distance of one that was found.
fn check_near(found: &[c64], expected: &[c64], distance: f64) -> Outcome {
    let missing = expected.iter().find(|&x| !found.iter().any(|y| (x - y).norm() <= distance));
    ensure!(missing.is_none(), "{missing:?} is not among {found:?}");
    Ok(())
}

/// Checks Day's matrix, on which the usual shifts cycle, and Watkins's, which balancing could spoil.
fn stalling<T: Field>(trial: &Trial) -> Outcome {
    let limit = THRESHOLD * Limits::of(trial.precision).epsilon;
    let day = Mat::new(8, 8, |i, j| {
        (f64::from(i == j ^ 1) + 0.001 * f64::from(j % 2 == 1 && i == (j + 1) % 8)).into()
    });
    let root = |k: i32| (1.0 + 0.001 * c64::I.powi(k)).sqrt();
    let of_day = Vec::from_iter((0..4).flat_map(|k| [root(k), -root(k)]));
    let element = |i: usize, j: usize| if i == j { i as f64 + 1.0 } else { f64::from(j == i + 1) };
    let watkins = Mat::new(4, 4, move |i, j| element(i, j).into()).with((3, 0), 1e-32);
    let of_watkins = [1.0, 2.0, 3.0, 4.0].map(c64::from);
    on_every_path(trial, 8, &|queue| {
        for (a, expected) in [(&day, &of_day[..]), (&watkins, &of_watkins)] {
            let (values, v) = eigenpairs::<T>(queue, a)?;
            check_near(&values, expected, limit)?;
            let residual = a.times(&v).minus(&v.map(move |_, j, z| z * values[j])).frobenius();
            ensure!(residual <= limit * a.frobenius(), "the residual is {residual:.1e}");
        }
        Ok(())
    })
}

/// Checks that the eigenvalues do not depend on the units of the unknowns, which span half the range.
fn units<T: Field>(trial: &Trial) -> Outcome {
    let (a, limits) = (random(trial, 8), Limits::of(trial.precision));
    let unit = move |i: usize| (i * 5 % 8) as i32 * (limits.largest.log2() as i32 / 14);
    let in_units = a.map(move |i, j, z| z * 2f64.powi(unit(i) - unit(j)));
    on_every_path(trial, 8, &|queue| {
        let (expected, found) = (eigenpairs::<T>(queue, &a)?, eigenpairs::<T>(queue, &in_units)?);
        check_near(&found.0, &expected.0, 8.0 * THRESHOLD * limits.epsilon)?;
        let v = found.1.map(move |i, _, z| z * 2f64.powi(-unit(i)));
        let residuals = a.times(&v).minus(&v.map(move |_, j, z| z * found.0[j]));
        let is_small = |j| {
            let [residual, v] =
                [&residuals, &v].map(|x| x.column(j).iter().map(|z| z.norm()).sum::<f64>());
            residual <= 8.0 * THRESHOLD * limits.epsilon * v
        };
        ensure!((0..8).all(is_small), "a vector is wrong in the natural units");
        Ok(())
    })
}

/// Checks that with no sweeps allowed only the member that needs some fails.
fn bounded<T: Field>(trial: &Trial) -> Outcome {
    let full = random(trial, 8);
    let members = [full.map(|i, j, z| z * f64::from(i >= j)), full];
    on_every_path(trial, 8, &|queue| {
        let (a, mut values) =
            (upload::<T>(queue, &members)?, Matrix::batch_of_zeros(queue, 8, 1, 2)?);
        let mut status = Status::new(queue, 2)?;
        lapack::geev(
            &queue.with_most_sweeps(0),
            a.view(),
            values.view_mut(),
            None,
            None,
            &mut status,
        )?;
        let (errors, values) = (status.errors(queue)?, download(queue, values.view())?);
        ensure!(
            matches!(errors[..], [None, Some(Error::NotConverged { member: 1, .. })]),
            "the errors are {errors:?}"
        );
        ensure!(values[1].column(0).iter().all(|value| value.is_nan()), "a failure left a value");
        let diagonal = Vec::from_iter((0..8).map(|i| T::from_c64(members[0].at(i, i)).to_c64()));
        check_near(&values[0].column(0), &diagonal, 0.0)
    })
}

/// Checks that ill conditioned eigenvalues have the same bits whatever else is wanted.
fn same_values<T: Field>(trial: &Trial) -> Outcome {
    let n = 40;
    let h = [random(trial, n).map(|i, j, z| z * f64::from(i != 25 || j != 24))];
    on_every_path(trial, 8, &|queue| {
        let (status, mut z) = (&mut Status::new(queue, 1)?, Matrix::<T>::identity(queue, n)?);
        let (mut alone, mut with_form) = (Matrix::zeros(queue, n, 1)?, Matrix::zeros(queue, n, 1)?);
        lapack::hseqr_values(queue, upload::<T>(queue, &h)?.view_mut(), alone.view_mut(), status)?;
        lapack::hseqr(
            queue,
            upload(queue, &h)?.view_mut(),
            with_form.view_mut(),
            Some(z.view_mut().transpose()),
            status,
        )?;
        ensure!(alone.to_column_major()? == with_form.to_column_major()?, "the values differ");
        Ok(())
    })
}

/// Checks that reordering puts the stable eigenvalues first, and counts them.
fn reordered<T: Field>(trial: &Trial) -> Outcome {
    let a = random(trial, 30);
    on_every_path(trial, 8, &|queue| {
        let mut form = upload::<T>(queue, std::slice::from_ref(&a))?.schur()?;
        let before = download(queue, form.values().view())?.remove(0).column(0);
        let counts = form.reorder(|value| value.to_c64().re < 0.0)?;
        let after = eigenvalues_of(&download(queue, form.t().view())?[0]).column(0);
        let stable = before.iter().filter(|value| value.re < 0.0).count();
        ensure!(counts == [stable], "it counts {counts:?} of {stable}");
        ensure!(
            after.iter().enumerate().all(|(i, value)| (value.re < 0.0) == (i < stable)),
            "the order is {after:?}"
        );
        check_near(&after, &before, 30.0 * THRESHOLD * Limits::of(trial.precision).epsilon)
    })
}
