//! Checks at the ends of the range: a problem that is scaled to just under overflow, or down to
//! subnormals, must keep its answer.
//!
//! Elements are integers, which every scaling leaves exact.

use tessal_core::blas::Side;
use tessal_core::lapack::{self, Eigenpairs, Pencil, Pivots, Ranks, Status, Transpose, Triplets};
use tessal_core::{Field, MatRef, Matrix, Queue, Result, Scalar, c64};

use super::{Check, Limits, download, in_fields, on_every_path, upload};
use crate::Outcome;
use crate::checks::Trial;
use crate::data::Source;
use crate::oracle::{Mat, max_or_nan};

const TITLE: &str = "ends of the range";

pub const CHECKS: &[Check] = &[
    in_fields!("geqrf", TITLE, geqrf, Quick),
    in_fields!("geqp3", TITLE, geqp3),
    in_fields!("ormqr", TITLE, ormqr, Quick),
    in_fields!("gels", TITLE, gels),
    in_fields!("gelsy", TITLE, gelsy),
    in_fields!("gelsd", TITLE, gelsd),
    in_fields!("pinv", TITLE, pinv),
    in_fields!("sytrd", TITLE, hetrd),
    in_fields!("gebrd", TITLE, gebrd),
    in_fields!("gehrd", TITLE, gehrd),
    in_fields!("syevd", TITLE, heevd),
    in_fields!("sygvd", TITLE, hegvd),
    in_fields!("hegvd", TITLE, hegvd),
    in_fields!("gesdd", TITLE, gesdd),
    in_fields!("geev", TITLE, geev),
];

/// The largest real or imaginary part of a random element.
const SIZE: f64 = 4096.0;
/// The largest part of an element in [`top_heavy`], which is just under a power of two.
const HEAVY: f64 = 120.0 * SIZE;
/// The largest part of an element in [`well_conditioned`], which is just under a power of two.
const PEAK: f64 = 31.0 * SIZE;

/// How an answer follows the scale of its problem.
#[derive(Clone, Copy, PartialEq)]
enum Follows {
    Not,
    Linearly,
    Inversely,
}

/// Solves a problem as a batch, with one member for each of the scales.
type Solver<'a> = &'a dyn Fn(&Queue, &[f64]) -> Result<Vec<Mat>>;

fn largest_part(a: &Mat) -> f64 {
    a.positions()
        .map(|(i, j)| a.at(i, j))
        .flat_map(|z| [z.re.abs(), z.im.abs()])
        .fold(0.0, max_or_nan)
}

/// Returns the largest power of two that is at most `x`.
fn power_under(x: f64) -> f64 {
    f64::from_bits(x.to_bits() >> 52 << 52)
}

/// Returns the largest power of two by which a size can be multiplied and stay finite.
fn highest_scale(limits: &Limits, size: f64) -> f64 {
    power_under(limits.largest / size)
}

/// Checks that the answers at the ends of the range match the answer at a scale of one. No input
/// may have a larger element than `a`.
fn keeps_answer(trial: &Trial, a: &Mat, follows: Follows, solve: Solver) -> Outcome {
    let (limits, size) = (Limits::of(trial.precision), largest_part(a));
    on_every_path(trial, a.rows.max(a.cols), &|queue| {
        let expected = solve(queue, &[1.0])?.remove(0);
        let norm = largest_part(&expected);
        let order = expected.rows.max(expected.cols) as f64;
        let (top, bottom) = match follows {
            Follows::Not => (highest_scale(&limits, size), limits.least_subnormal()),
            Follows::Linearly => {
                (highest_scale(&limits, size.max(1.01 * norm)), limits.least_subnormal())
            }
            Follows::Inversely => {
                (highest_scale(&limits, size), limits.least_normal * power_under(norm))
            }
        };
        let scales = [top, bottom, top / 2f64.powi(20), bottom * 2f64.powi(20), 1.0];
        for (found, scale) in solve(queue, &scales)?.into_iter().zip(scales) {
            let (error, quantum) = match follows {
                Follows::Not => (found.minus(&expected), 0.0),
                Follows::Linearly => (
                    found.map(move |_, _, z| z.unscale(scale)).minus(&expected),
                    limits.least_subnormal() / scale,
                ),
                Follows::Inversely => (
                    found.map(move |_, _, z| z.scale(scale)).minus(&expected),
                    limits.least_subnormal() * scale,
                ),
            };
            let error = largest_part(&error);
            let bound = order * (100.0 * limits.epsilon * norm + 4.0 * quantum);
            ensure!(
                error <= bound,
                "at a scale of {scale:e}, a {} × {} answer is off by {error:e}, where {bound:e} may pass",
                expected.rows,
                expected.cols
            );
        }
        Ok(())
    })
}

fn integers(trial: &Trial, seed: u64, [m, n]: [usize; 2]) -> Mat {
    let a = Source::plain(seed, trial.precision.is_complex()).uniform(m, n);
    a.map(|_, _, z| c64::new((z.re * SIZE).trunc(), (z.im * SIZE).trunc()))
}

/// Returns a matrix whose first row outweighs the others, so that the first reflector makes sums of
/// twice its size.
fn top_heavy(trial: &Trial, shape: [usize; 2]) -> Mat {
    integers(trial, 1, shape)
        .map(|i, j, z| if i == 0 { (HEAVY - SIZE * j as f64 / 2.0).into() } else { z })
}

/// Returns a well conditioned matrix, whose columns or rows have norms that overflow before their
/// elements do.
fn well_conditioned(trial: &Trial, [m, n]: [usize; 2]) -> Mat {
    let (k, complex) = (m.min(n), f64::from(trial.precision.is_complex()));
    let peak = c64::new(1.0, complex) * (PEAK - SIZE);
    integers(trial, 2, [m, n]).map(move |i, j, z| if i % k == j % k { z + peak } else { z })
}

fn hermitian(a: &Mat) -> Mat {
    let whole = a.clone();
    a.map(move |i, j, z| {
        if i == j {
            z.re.into()
        } else if i > j {
            z
        } else {
            whole.at(j, i).conj()
        }
    })
}

/// Uploads a batch with a multiple of `a` for each scale.
fn scaled<T: Field>(queue: &Queue, a: &Mat, scales: &[f64]) -> Result<Matrix<T>> {
    upload(queue, &Vec::from_iter(scales.iter().map(|&scale| a.map(move |_, _, z| z * scale))))
}

/// Downloads the magnitudes of the parts of each element from `below` diagonals under the main one
/// upwards. No choice of signs changes them.
fn moduli_above<T: Scalar>(queue: &Queue, a: MatRef<T>, below: usize) -> Result<Vec<Mat>> {
    let modulus = move |i, j, z: c64| {
        if i <= j + below { c64::new(z.re.abs(), z.im.abs()) } else { c64::ZERO }
    };
    Ok(download(queue, a)?.iter().map(|a| a.map(modulus)).collect())
}

fn shapes(trial: &Trial) -> &'static [[usize; 2]] {
    const SHAPES: &[[usize; 2]] = &[[7, 5], [5, 7], [2, 2], [34, 20], [300, 3]];
    &SHAPES[..trial.effort.pick(2, 5, 5)]
}

fn geqrf<T: Field>(trial: &Trial) -> Outcome {
    let factor = |queue: &Queue, mut a: Matrix<T>| {
        let mut tau = Matrix::batch_of_zeros(queue, a.rows().min(a.cols()), 1, a.count())?;
        lapack::geqrf(queue, a.view_mut(), tau.view_mut())?;
        moduli_above(queue, a.view(), 0)
    };
    for &shape in shapes(trial) {
        let a = top_heavy(trial, shape);
        keeps_answer(trial, &a, Follows::Linearly, &|queue, scales| {
            factor(queue, scaled(queue, &a, scales)?)
        })?;
    }
    let size = Limits::of(trial.precision).largest / 1.797;
    let a = Mat::from_columns(2, 2, [1.0, 0.1, 1.0, -0.1].map(c64::from).into());
    on_every_path(trial, 4, &|queue| {
        let r = factor(queue, scaled(queue, &a, &[size])?)?.remove(0);
        let [r12, r22] = [r.at(0, 1).re / size, r.at(1, 1).re / size];
        ensure!(
            (r12 - 0.9851).abs() + (r22 - 0.199).abs() < 1e-4,
            "R ends in {r12} and {r22} times {size:e}"
        );
        Ok(())
    })
}

fn geqp3<T: Field>(trial: &Trial) -> Outcome {
    shapes(trial).iter().try_for_each(|&[m, n]| {
        // Few columns of distinct lengths, so that rounding changes no pivot.
        let a = top_heavy(trial, [m, n.min(5)]).map(move |i, j, z| {
            if i == j && i > 0 { z + HEAVY / 2f64.powi(i as i32 + 2) } else { z }
        });
        keeps_answer(trial, &a, Follows::Linearly, &|queue, scales| {
            let (mut a, k) = (scaled::<T>(queue, &a, scales)?, m.min(a.cols));
            let mut tau = Matrix::batch_of_zeros(queue, k, 1, scales.len())?;
            let mut pivots = Pivots::new(queue, k, scales.len())?;
            lapack::geqp3(queue, a.view_mut(), &mut pivots, tau.view_mut(), Default::default())?;
            moduli_above(queue, a.view(), 0)
        })
    })
}

fn ormqr<T: Field>(trial: &Trial) -> Outcome {
    shapes(trial).iter().try_for_each(|&[m, n]| {
        let c = top_heavy(trial, [m, n]);
        keeps_answer(trial, &c, Follows::Linearly, &|queue, scales| {
            let qr = upload::<T>(queue, &[c.leading(m, m.min(n))])?.into_qr()?;
            let mut c = scaled::<T>(queue, &c, scales)?;
            lapack::ormqr(
                queue,
                Side::Left,
                Transpose::Adjoint,
                qr.factors(),
                qr.tau(),
                c.view_mut(),
            )?;
            download(queue, c.view())
        })
    })
}

/// Checks a solver that leaves `X` at the top of `B`.
fn least_squares<T: Field>(
    trial: &Trial,
    solver: impl Fn(&Queue, &mut Matrix<T>, &mut Matrix<T>) -> Result<()>,
) -> Outcome {
    let solve = |queue: &Queue, a: &Mat, b: &Mat, scales: &[f64]| {
        let mut a = scaled::<T>(queue, a, scales)?;
        let mut b = scaled::<T>(queue, b, scales)?;
        solver(queue, &mut a, &mut b)?;
        download(queue, b.view().split_rows(a.cols())?.0)
    };
    for &[m, n] in shapes(trial) {
        let a = well_conditioned(trial, [m, n]);
        let b = integers(trial, 3, [m.max(n), 2]);
        let b = b.map(|_, j, z| if j == 0 { z * (PEAK / SIZE - 2.0) } else { z });
        keeps_answer(trial, &a, Follows::Not, &|queue, scales| solve(queue, &a, &b, scales))?;
    }
    let limits = Limits::of(trial.precision);
    let (top, small) = (limits.largest / 1.2, limits.epsilon.sqrt());
    let real = |rows, cols, values: &[f64]| {
        Mat::from_columns(rows, cols, values.iter().map(c64::from).collect())
    };
    let cases = [
        (real(4, 1, &[1.0; 4]), real(4, 1, &[0.25; 4]), top, 0.25),
        (real(2, 2, &[1.0, 1.0, 1.0, -1.0]), real(2, 1, &[1.0, 0.0]), top, 0.5),
        (
            real(2, 2, &[1.0, 0.0, 0.0, small]),
            real(2, 1, &[1.0, small]),
            limits.least_normal / small / 2.0,
            1.0,
        ),
    ];
    on_every_path(trial, 4, &|queue| {
        cases.iter().try_for_each(|(a, b, scale, expected)| {
            let x = solve(queue, a, b, &[*scale])?.remove(0).column(0);
            let is_right = x.iter().all(|x| (x - expected).norm() < 20.0 * limits.epsilon);
            ensure!(is_right, "at a scale of {scale:e} the solution is {x:?}, not all {expected}");
            Ok(())
        })
    })
}

fn gels<T: Field>(trial: &Trial) -> Outcome {
    least_squares::<T>(trial, |queue, a, b| {
        let mut status = Status::new(queue, a.count())?;
        lapack::gels(queue, Transpose::No, a.view_mut(), b.view_mut(), &mut status)?;
        status.check(queue)
    })
}

fn gelsy<T: Field>(trial: &Trial) -> Outcome {
    least_squares::<T>(trial, |queue, a, b| {
        let pivots = &mut Pivots::new(queue, a.rows().min(a.cols()), a.count())?;
        let ranks = &mut Ranks::new(queue, a.count())?;
        lapack::gelsy(queue, a.view_mut(), b.view_mut(), None, pivots, ranks, Default::default())
    })
}

fn gelsd<T: Field>(trial: &Trial) -> Outcome {
    least_squares::<T>(trial, |queue, a, b| {
        let mut values = Matrix::batch_of_zeros(queue, a.rows().min(a.cols()), 1, a.count())?;
        let ranks = &mut Ranks::new(queue, a.count())?;
        let mut status = Status::new(queue, a.count())?;
        lapack::gelsd(
            queue,
            a.view_mut(),
            b.view_mut(),
            values.view_mut(),
            None,
            ranks,
            &mut status,
        )?;
        status.check(queue)
    })
}

fn pinv<T: Field>(trial: &Trial) -> Outcome {
    shapes(trial).iter().try_for_each(|&shape| {
        let a = well_conditioned(trial, shape);
        keeps_answer(trial, &a, Follows::Inversely, &|queue, scales| {
            download(queue, scaled::<T>(queue, &a, scales)?.pinv()?.view())
        })
    })
}

fn hetrd<T: Field>(trial: &Trial) -> Outcome {
    // The first reflector meets the heavy element of the second row.
    let a = hermitian(&integers(trial, 4, [7, 7])).with((1, 0), 8.0 * SIZE).with((1, 1), HEAVY);
    keeps_answer(trial, &a, Follows::Linearly, &|queue, scales| {
        let (mut a, count) = (scaled::<T>(queue, &a, scales)?, scales.len());
        let mut diagonals = Matrix::batch_of_zeros(queue, 13, 1, count)?;
        let mut tau = Matrix::batch_of_zeros(queue, 6, 1, count)?;
        let (d, e) = diagonals.view_mut().split_rows(7)?;
        lapack::hetrd(queue, a.view_mut().lower(), d, e, tau.view_mut())?;
        moduli_above(queue, diagonals.view(), 13)
    })
}

fn gebrd<T: Field>(trial: &Trial) -> Outcome {
    let a = integers(trial, 5, [7, 5]).with((0, 0), HEAVY).with((0, 1), HEAVY);
    keeps_answer(trial, &a, Follows::Linearly, &|queue, scales| {
        let (mut a, count) = (scaled::<T>(queue, &a, scales)?, scales.len());
        let mut diagonals = Matrix::batch_of_zeros(queue, 9, 1, count)?;
        let mut tau = Matrix::batch_of_zeros(queue, 5, 2, count)?;
        let (d, e) = diagonals.view_mut().split_rows(5)?;
        let (tauq, taup) = tau.view_mut().split_cols(1)?;
        lapack::gebrd(queue, a.view_mut(), d, e, tauq, taup)?;
        moduli_above(queue, diagonals.view(), 9)
    })
}

fn gehrd<T: Field>(trial: &Trial) -> Outcome {
    // It is triangular outside rows and columns 1 to 5, and has a heavy element in each part that is changed.
    let a = integers(trial, 6, [7, 7])
        .map(|i, j, z| if i > j && (j == 0 || i == 6) { c64::ZERO } else { z });
    let a = [(2, 2), (0, 2), (2, 6)]
        .iter()
        .fold(a.with((2, 1), 8.0 * SIZE), |a, &place| a.with(place, HEAVY));
    keeps_answer(trial, &a, Follows::Linearly, &|queue, scales| {
        let mut a = scaled::<T>(queue, &a, scales)?;
        let mut tau = Matrix::batch_of_zeros(queue, 6, 1, scales.len())?;
        lapack::gehrd(queue, a.view_mut(), 1..6, tau.view_mut())?;
        moduli_above(queue, a.view(), 1)
    })
}

fn heevd<T: Field>(trial: &Trial) -> Outcome {
    let a = hermitian(&integers(trial, 7, [7, 7]));
    keeps_answer(trial, &a, Follows::Linearly, &|queue, scales| {
        download(queue, scaled::<T>(queue, &a, scales)?.eigh()?.values().view())
    })
}

fn hegvd<T: Field>(trial: &Trial) -> Outcome {
    let a = hermitian(&integers(trial, 8, [7, 7]));
    let b = hermitian(&well_conditioned(trial, [7, 7]));
    keeps_answer(trial, &b, Follows::Not, &|queue, scales| {
        let a = scaled::<T>(queue, &a, scales)?;
        let mut b = scaled::<T>(queue, &b, scales)?;
        let mut w = Matrix::batch_of_zeros(queue, 7, 1, scales.len())?;
        let mut status = Status::new(queue, scales.len())?;
        let out = Eigenpairs::values(w.view_mut());
        lapack::hegvd(
            queue,
            Pencil::AxBx,
            a.view().lower(),
            b.view_mut().lower(),
            out,
            &mut status,
        )?;
        status.check(queue).and_then(|()| download(queue, w.view()))
    })
}

fn gesdd<T: Field>(trial: &Trial) -> Outcome {
    shapes(trial).iter().try_for_each(|&shape @ [m, n]| {
        let a = integers(trial, 9, shape);
        keeps_answer(trial, &a, Follows::Linearly, &|queue, scales| {
            let (a, count) = (scaled::<T>(queue, &a, scales)?, scales.len());
            let mut s = Matrix::batch_of_zeros(queue, m.min(n), 1, count)?;
            let mut status = Status::new(queue, count)?;
            lapack::gesdd(queue, a.view(), Triplets::values(s.view_mut()), &mut status)?;
            status.check(queue).and_then(|()| download(queue, s.view()))
        })
    })
}

fn geev<T: Field>(trial: &Trial) -> Outcome {
    let a = integers(trial, 7, [7, 7]);
    keeps_answer(trial, &a, Follows::Linearly, &|queue, scales| {
        download(queue, scaled::<T>(queue, &a, scales)?.eig()?.values().view())
    })
}
