//! Checks on graded matrices, such as the covariances of variables in mixed units, whose small
//! eigenvalues and singular values must keep their digits.
//!
//! If `Z` is unitary and `Zᴴ A Z` is diagonal to within a small share of `√(λᵢ λⱼ)` in each place, each `λ` is right to that
//! share. That needs no other solver.

use tessal_core::lapack::{self, Eigenpairs, Status, Triplets};
use tessal_core::{Error, Field, Matrix, Precision, Queue, Scalar, Uplo, c64};

use super::{Check, Limits, download, fused, in_fields, on_every_path, upload};
use crate::Outcome;
use crate::checks::Trial;
use crate::data::{Source, mix};
use crate::oracle::{Mat, max_or_nan};

const TITLE: &str = "graded matrices";

pub const CHECKS: &[Check] = &[
    in_fields!("syevd", TITLE, heevd, Quick),
    in_fields!("sygvd", TITLE, hegvd),
    in_fields!("hegvd", TITLE, hegvd),
    in_fields!("gesdd", TITLE, gesdd, Quick),
    Check {
        precisions: &[Precision::F32, Precision::F64],
        ..in_fields!("stedc", "clusters at many scales", clusters)
    },
    in_fields!("syevd", "too few sweeps", gives_up),
];

/// The number of members in a batch. Their scales fall, rise and are shuffled.
const MEMBERS: usize = 3;

/// Returns the scale of each row of a member. The scales span 1e4 in single precision, and 1e10 in
/// double.
fn scales(trial: &Trial, n: usize, member: usize) -> Vec<f64> {
    let decades = if trial.precision.real() == Precision::F32 { 4.0 } else { 10.0 };
    let mut places = Vec::from_iter(0..n);
    match member {
        0 => places.reverse(),
        1 => {}
        _ => places.sort_by_key(|&place| mix(member as u64, place as u64)),
    }
    places.into_iter().map(|place| 10f64.powf(decades * place as f64 / (n - 1) as f64)).collect()
}

/// Returns `D H D`, for the diagonal `D` of [`scales`] and a well conditioned positive definite
/// `H`.
fn covariance(trial: &Trial, n: usize, member: usize) -> Mat {
    let d = scales(trial, n, member);
    source(trial, member).definite(n).map(move |i, j, z| z * (d[i] * d[j]))
}

fn source(trial: &Trial, member: usize) -> Source {
    Source::plain(member as u64, trial.precision.is_complex())
}

fn at_every_order(trial: &Trial, check: &dyn Fn(&Queue, usize) -> Outcome) -> Outcome {
    let orders = &[5, 2, 40, 8, 200][..trial.effort.pick(1, 3, 5)];
    orders.iter().try_for_each(|&n| on_every_path(trial, n, &|queue| check(queue, n)))
}

/// The relative error that a value may have. An error in proportion to the largest value would be
/// far over one.
fn bound(trial: &Trial) -> f64 {
    if trial.precision.real() == Precision::F32 { 1e-2 } else { 1e-9 }
}

/// Returns the largest `|(Xᴴ A Y − diag(w))ᵢⱼ| / √(wᵢ wⱼ)`, which is NaN unless all `w` are
/// positive.
fn relative_error([x, a, y]: [&Mat; 3], w: &[c64]) -> f64 {
    let product = x.adjoint().times_in_threads(&a.times_in_threads(y));
    let error = |(i, j): (usize, usize)| {
        (product.at(i, j) - if i == j { w[i] } else { c64::ZERO }).norm()
            / w[i].re.sqrt()
            / w[j].re.sqrt()
    };
    product.positions().map(error).fold(0.0, max_or_nan)
}

fn check_unitary(trial: &Trial, z: &Mat) -> Outcome {
    let identity = Mat::new(z.rows, z.rows, |i, j| f64::from(i == j).into());
    let error = relative_error([z, &identity, z], &vec![c64::ONE; z.cols]);
    ensure!(
        error <= 30.0 * z.rows as f64 * Limits::of(trial.precision).epsilon,
        "vectors are {error:e} from orthonormal"
    );
    Ok(())
}

fn check_values_alone(trial: &Trial, alone: &Mat, with_vectors: &Mat) -> Outcome {
    let errors = (0..alone.rows).map(|i| (alone.at(i, 0) / with_vectors.at(i, 0) - 1.0).norm());
    let error = errors.fold(0.0, max_or_nan);
    ensure!(error <= bound(trial), "a value that is found alone is off by {error:e} of itself");
    Ok(())
}

fn heevd<T: Field>(trial: &Trial) -> Outcome {
    at_every_order(trial, &|queue, n| {
        for &uplo in &[Uplo::Upper, Uplo::Lower][..trial.effort.pick(1, 2, 2)] {
            let a = upload::<T>(
                queue,
                &Vec::from_iter((0..MEMBERS).map(|member| covariance(trial, n, member))),
            )?;
            let mut w = Matrix::batch_of_zeros(queue, n, 1, MEMBERS)?;
            let mut z = Matrix::batch_of_zeros(queue, n, n, MEMBERS)?;
            let out = Eigenpairs::values(w.view_mut()).with_vectors(z.view_mut());
            lapack::heevd(queue, a.view().triangle(uplo), out, &mut Status::new(queue, MEMBERS)?)?;
            let alone = download(queue, a.eigvalsh()?.view())?;
            let a = download(queue, a.view())?;
            let w = download(queue, w.view())?;
            let z = download(queue, z.view())?;
            for member in 0..MEMBERS {
                let error =
                    relative_error([&z[member], &a[member], &z[member]], &w[member].column(0));
                ensure!(
                    error <= bound(trial),
                    "member {member} of order {n} is off by {error:e} of its values"
                );
                check_unitary(trial, &z[member])?;
                check_values_alone(trial, &alone[member], &w[member])?;
            }
        }
        Ok(())
    })
}

/// Checks a pencil of a graded stiffness matrix, and lumped masses that add to the grading.
fn hegvd<T: Field>(trial: &Trial) -> Outcome {
    at_every_order(trial, &|queue, n| {
        let a = upload::<T>(
            queue,
            &Vec::from_iter((0..MEMBERS).map(|member| covariance(trial, n, member))),
        )?;
        let mass = |member| {
            let d = scales(trial, n, member);
            Mat::new(n, n, move |i, j| if i == j { (1.0 / d[i].sqrt()).into() } else { c64::ZERO })
        };
        let found = a.eigh_generalized(&upload(queue, &Vec::from_iter((0..MEMBERS).map(mass)))?)?;
        let a = download(queue, a.view())?;
        let w = download(queue, found.values().view())?;
        let x = download(queue, found.vectors().view())?;
        for member in 0..MEMBERS {
            let error = relative_error([&x[member], &a[member], &x[member]], &w[member].column(0));
            ensure!(
                error <= bound(trial),
                "member {member} of order {n} is off by {error:e} of its values"
            );
        }
        Ok(())
    })
}

/// Checks matrices whose rows and columns fall in size, which is the grading for which LAPACK keeps
/// the small values.
fn gesdd<T: Field>(trial: &Trial) -> Outcome {
    at_every_order(trial, &|queue, n| {
        let falling = |member: usize| {
            let d = scales(trial, n, 0);
            source(trial, member).dominant(n, n).map(move |i, j, z| z * (d[i] * d[j]))
        };
        let a = upload::<T>(queue, &Vec::from_iter((0..MEMBERS).map(falling)))?;
        let (svd, alone) = (a.svd()?, download(queue, a.singular_values()?.view())?);
        let a = download(queue, a.view())?;
        let s = download(queue, svd.values().view())?;
        let u = download(queue, svd.u().view())?;
        let vt = download(queue, svd.vt().view())?;
        for member in 0..MEMBERS {
            let (u, v) = (&u[member], &vt[member].adjoint());
            let error = relative_error([u, &a[member], v], &s[member].column(0));
            ensure!(
                error <= bound(trial),
                "member {member} of order {n} is off by {error:e} of its values"
            );
            check_unitary(trial, u).and(check_unitary(trial, v))?;
            check_values_alone(trial, &alone[member], &s[member])?;
        }
        Ok(())
    })
}

/// Checks tridiagonal matrices whose elements have a few sizes that are far apart. Their secular
/// equations have poles much nearer to each other than the rounding errors of the largest.
fn clusters<T: Field>(trial: &Trial) -> Outcome {
    let queue = &trial.queue;
    let n = 16;
    let count = trial.effort.pick(4000, 4000, 40_000);
    let epsilon = Limits::of(trial.precision).epsilon;
    let element = |member: usize, i: usize, diagonal: usize| {
        let seed = mix(member as u64, diagonal as u64);
        let size = mix(seed, mix(!seed, i as u64) % 3) as f64 / u64::MAX as f64;
        T::Real::from_c64(epsilon.powf(2.0 * size).into())
    };
    let d = Matrix::batch_from_fn(queue, n, 1, count, |member, i, _| element(member, i, 0))?;
    let e = Matrix::batch_from_fn(queue, n - 1, 1, count, |member, i, _| element(member, i, 1))?;
    let mut w = Matrix::batch_of_zeros(queue, n, 1, count)?;
    let mut z = Matrix::<T>::batch_of_zeros(queue, n, n, count)?;
    let out = Eigenpairs::values(w.view_mut()).with_vectors(z.view_mut());
    lapack::stedc(queue, d.view(), e.view(), out, &mut Status::new(queue, count)?)?;
    let [d, e, w] = [d, e, w].map(|column| download(queue, column.view()));
    let (d, e, w) = (d?, e?, w?);
    for (member, z) in download(queue, z.view())?.iter().enumerate() {
        let [d, e, w] = [&d, &e, &w].map(|all| all[member].column(0));
        let residual = |(i, j): (usize, usize)| {
            let above = i.checked_sub(1).map_or(c64::ZERO, |row| e[row] * z.at(row, j));
            let below = e.get(i).map_or(c64::ZERO, |e| e * z.at(i + 1, j));
            (above + (d[i] - w[j]) * z.at(i, j) + below).norm()
        };
        let roundings = z.positions().map(residual).fold(0.0, max_or_nan) / (epsilon * w[n - 1].re);
        ensure!(
            roundings <= 4.0 * n as f64,
            "member {member} has a residual of {roundings:e} roundings"
        );
    }
    Ok(())
}

/// Checks that a failure to converge is reported as such, and not as NaN. With one sweep for each
/// value, the QR iteration finishes a diagonal matrix and no other.
fn gives_up<T: Field>(trial: &Trial) -> Outcome {
    let queue = &trial.queue.with_tuning(fused(trial.queue.tuning())?).with_most_sweeps(1);
    let full = source(trial, 0).definite(8);
    let diagonal = full.map(|i, j, z| if i == j { z } else { c64::ZERO });
    let a = upload::<T>(queue, &[diagonal, full.clone(), full.with((3, 3), f64::NAN)])?;
    for is_svd in [false, true] {
        let mut w = Matrix::batch_of_zeros(queue, 8, 1, 3)?;
        let mut status = Status::new(queue, 3)?;
        match is_svd {
            true => lapack::gesdd(queue, a.view(), Triplets::values(w.view_mut()), &mut status)?,
            false => lapack::heevd(
                queue,
                a.view().lower(),
                Eigenpairs::values(w.view_mut()),
                &mut status,
            )?,
        };
        let (errors, w) = (status.errors(queue)?, download(queue, w.view())?);
        let is_told = matches!(
            errors[..],
            [
                None,
                Some(Error::NotConverged { member: 1, .. }),
                Some(Error::NotFinite { member: 2, .. })
            ]
        );
        ensure!(is_told, "a diagonal matrix, a full one and one with NaN give {errors:?}");
        ensure!(
            w[0].is_finite() && w[1].at(0, 0).is_nan(),
            "only the member that failed should get NaN"
        );
    }
    Ok(())
}
