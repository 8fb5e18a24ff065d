//! Checks of functions of matrices against known answers, where a plain method loses them.

use tessal_core::{Error, Field, Matrix, Precision, Queue, Result, c64};

use super::{Check, Limits, download, in_fields, upload};
use crate::case::Blocks;
use crate::checks::Trial;
use crate::oracle::Mat;
use crate::{Effort, Outcome};

pub const CHECKS: &[Check] = &[
    in_fields!("expm", "known exponentials", exponentials, Quick),
    in_fields!("sqrtm", "known roots", roots, Quick),
    in_fields!("logm", "known logarithms", logarithms, Quick),
];

/// A square matrix, from its rows.
fn square<E: Into<c64> + Copy>(rows: &[E]) -> Mat {
    let order = rows.len().isqrt();
    Mat::from_columns(order, order, rows.iter().map(|&x| x.into()).collect()).transpose()
}

/// A function of a matrix, with results of type `R`.
struct Function<'a, T: Field, R: Field> {
    trial: &'a Trial,
    compute: fn(&Matrix<T>) -> Result<Matrix<R>>,
}

impl<T: Field, R: Field> Function<'_, T, R> {
    /// Judges the function of `a` and of its transpose, as the device chooses and in tiny blocks.
    fn judge(&self, a: &Mat, judge: &dyn Fn(Result<Mat>) -> Outcome) -> Outcome {
        let queue = &self.trial.queue;
        let in_blocks = queue.with_tuning(Blocks::new(2, 2).forced_on(queue.tuning())?);
        let of = |queue: &Queue, a: Mat| -> Result<Mat> {
            let x = (self.compute)(&upload(queue, &[a])?)?;
            Ok(download(queue, x.view())?.remove(0))
        };
        for (path, queue) in [("by default", queue), ("in tiny blocks", &in_blocks)] {
            let of_transpose = of(queue, a.transpose()).map(|x| x.transpose());
            judge(of(queue, a.clone())).and(judge(of_transpose)).map_err(|why| {
                format!("{why}, {path}, for the matrix whose first column is {:?}", a.column(0))
            })?;
        }
        Ok(())
    }

    /// Each element must be within a `relative` error of the expected one, plus an `absolute` one.
    fn gives(&self, a: &Mat, expected: &Mat, relative: f64, absolute: f64) -> Outcome {
        self.judge(a, &|found| {
            let found = found?;
            for (i, j) in found.positions() {
                let (x, y) = (found.at(i, j), expected.at(i, j));
                let is_near = (x - y).norm() <= relative * y.norm() + absolute;
                ensure!(is_near, "element ({i}, {j}) is {x}, not {y}");
            }
            Ok(())
        })
    }

    fn refuses(&self, a: &Mat, is_expected: fn(&Error) -> bool) -> Outcome {
        self.judge(a, &|found| {
            let error = found.err();
            ensure!(error.as_ref().is_some_and(is_expected), "the error is {error:?}");
            Ok(())
        })
    }
}

fn exponentials<T: Field>(trial: &Trial) -> Outcome {
    let (expm, limits) = (Function { trial, compute: Matrix::<T>::expm }, Limits::of(T::PRECISION));
    let epsilon = limits.epsilon;
    expm.gives(&square(&[0.0; 4]), &square(&[1.0, 0.0, 0.0, 1.0]), 0.0, 0.0)?;
    if T::PRECISION.real() == Precision::F64 {
        let decay = square(&[-247.044225955, 0.0, 6283.1853, -6283.1853]);
        expm.gives(&decay, &square(&[5.129273793e-108, 0.0, 5.339202199e-108, 0.0]), 1e-9, 0.0)?;
    }
    // The slow mode of a stiff chain must not pay for the squarings that the fast one needs.
    let (fast, slow) = (2f64.powi(20), (-1f64).exp());
    let stiff = square(&[-1.0, fast - 1.0, 0.0, -fast]);
    expm.gives(&stiff, &square(&[slow, slow, 0.0, 0.0]), 8.0 * epsilon, 0.0)?;
    // Scaling by the norm would take 20 squarings of two coupled oscillators, and lose 20 bits.
    let coupled = |block: Mat, corner: Mat| {
        Mat::new(4, 4, move |i, j| match (i / 2, j / 2) {
            (1, 0) => 0.0.into(),
            (0, 1) => corner.at(i, j - 2) * fast,
            _ => block.at(i % 2, j % 2),
        })
    };
    let (sin, cos) = 1f64.sin_cos();
    let a = coupled(square(&[0.0, 1.0, -1.0, 0.0]), square(&[1.0, 0.0, 0.0, 1.0]));
    let rotation = square(&[cos, sin, -sin, cos]);
    expm.gives(&a, &coupled(rotation.clone(), rotation), 200.0 * epsilon, 0.0)?;
    // The norm of this matrix overflows, and its powers too.
    let huge = square(&[-0.75, 0.5, 0.5, -0.75].map(|x| x * limits.largest));
    expm.gives(&huge, &square(&[0.0; 4]), 0.0, 0.0)
}

/// A matrix with the eigenvalues `first` and `second`, whose functions replace just those.
fn with_eigenvalues(first: c64, second: c64) -> Mat {
    let gap = first - second;
    square(&[first + gap * 2.0, -gap * 2.0, gap * 3.0, second - gap * 2.0])
}

/// Whether a check of a real precision may go on to complex results. A device other than the CPU
/// would have to compile every kernel again.
fn affords_complex(trial: &Trial) -> bool {
    trial.effort != Effort::Quick || trial.queue.info().name == trial.cpu.info().name
}

fn roots<T: Field>(trial: &Trial) -> Outcome {
    let (sqrtm, limits) =
        (Function { trial, compute: Matrix::<T>::sqrtm }, Limits::of(T::PRECISION));
    let (epsilon, real) = (limits.epsilon, c64::from);
    sqrtm.refuses(&square(&[0.0, 1.0, 0.0, 0.0]), |error| {
        matches!(error, Error::Undefined { .. })
    })?;
    sqrtm.gives(&square(&[0.0; 9]), &square(&[0.0; 9]), 0.0, 0.0)?;
    // Rounding gives a singular covariance negative eigenvalues, and couples them.
    let ones = square(&[1.0; 81]);
    sqrtm.gives(&ones, &ones.map(|_, _, z| z / 3.0), 0.0, 10.0 * epsilon.sqrt())?;
    // (1 + 2i)² = −3 + 4i, at both ends of the range.
    for size in [1.0, limits.largest.sqrt() / 4.0, limits.least_normal.sqrt()] {
        let a = square(&[-3.0, -4.0, 4.0, -3.0].map(|x| x * size * size));
        sqrtm.gives(&a, &square(&[1.0, -2.0, 2.0, 1.0].map(|x| x * size)), 16.0 * epsilon, 0.0)?;
    }
    if T::PRECISION.is_complex() {
        let (zero, one, i, fifth) = (c64::ZERO, c64::ONE, c64::I, 0.2f64.sqrt());
        let a = square(&[one, zero, zero, zero, one, -i, zero, i, real(2.0)]);
        let root = square(&[one / fifth, zero, zero, zero, real(2.0), -i, zero, i, real(3.0)]);
        return sqrtm.gives(&a, &root.map(move |_, _, z| z * fifth), 0.0, 16.0 * epsilon);
    }
    let indefinite = with_eigenvalues(real(-4.0), real(9.0));
    // A negative eigenvalue is no rounding error just because another unknown is in larger units.
    for a in [&indefinite, &square(&[1e20, 0.0, 0.0, -1.0])] {
        sqrtm.refuses(a, |error| matches!(error, Error::NotReal { .. }))?;
    }
    if !affords_complex(trial) {
        return Ok(());
    }
    let root = with_eigenvalues(c64::new(0.0, 2.0), real(3.0));
    Function { trial, compute: Matrix::<T>::complex_sqrtm }.gives(
        &indefinite,
        &root,
        200.0 * epsilon,
        0.0,
    )
}

fn logarithms<T: Field>(trial: &Trial) -> Outcome {
    let (logm, limits) = (Function { trial, compute: Matrix::<T>::logm }, Limits::of(T::PRECISION));
    let (epsilon, real) = (limits.epsilon, c64::from);
    logm.refuses(&square(&[1.0, 1.0, 0.0, 0.0]), |error| matches!(error, Error::Undefined { .. }))?;
    let (sin, cos) = 3f64.sin_cos();
    let rotation = square(&[cos, -sin, sin, cos]);
    logm.gives(&rotation, &square(&[0.0, -3.0, 3.0, 0.0]), 0.0, 64.0 * epsilon)?;
    // The corner needs 22 roots, after which the diagonal has rounded to ones.
    let (near_one, corner) = (1.0 + 2f64.powi(-10), 2f64.powi(20));
    let log = square(&[near_one.ln(), corner / near_one, 0.0, near_one.ln()]);
    logm.gives(&square(&[near_one, corner, 0.0, near_one]), &log, 32.0 * epsilon, 0.0)?;
    let (low, high) = (limits.least_normal.sqrt(), limits.least_normal.sqrt().recip());
    let log = square(&[low.ln(), 0.0, 0.0, high.ln()]);
    logm.gives(&square(&[low, 0.0, 0.0, high]), &log, 16.0 * epsilon, 0.0)?;
    if T::PRECISION.is_complex() {
        return Ok(());
    }
    let indefinite = with_eigenvalues(real(-4.0), real(9.0));
    logm.refuses(&indefinite, |error| matches!(error, Error::NotReal { .. }))?;
    if !affords_complex(trial) {
        return Ok(());
    }
    let log = with_eigenvalues(real(-4.0).ln(), real(9.0).ln());
    Function { trial, compute: Matrix::<T>::complex_logm }.gives(
        &indefinite,
        &log,
        200.0 * epsilon,
        0.0,
    )
}
