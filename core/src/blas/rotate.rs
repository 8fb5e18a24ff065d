//! Plane rotations, and the exchange of two matrices.

use std::fmt;

use crate::error::require;
use crate::op::{Rotate, Rotation, Rotg, Rotmg, Value};
use crate::{Coefficient, MatMut, MatRef, Queue, Real, Result, Scalar};

/// Exchanges `X` and `Y`, both `m × n`.
#[doc(alias("sswap", "dswap", "cswap", "zswap"))]
pub fn swap<T: Scalar>(queue: &Queue, x: MatMut<T>, y: MatMut<T>) -> Result<()> {
    span!("swap", queue, T::PRECISION);
    rotate(queue, x, y, |_| Ok(Rotation::Swap))
}

/// `(X, Y) = (c X + s Y, c Y − s̄ X)`, both `m × n`.
#[doc(alias("srot", "drot", "crot", "zrot"))]
pub fn rot<'a, T: Scalar>(
    queue: &Queue,
    x: MatMut<T>,
    y: MatMut<T>,
    c: impl Into<Coefficient<'a, T::Real>>,
    s: impl Into<Coefficient<'a, T::Acc>>,
) -> Result<()> {
    span!("rot", queue, T::PRECISION);
    rotate(queue, x, y, |count| plane(queue, c.into(), s.into(), count))
}

/// [`rot`] with a real sine.
#[doc(alias("csrot", "zdrot"))]
pub fn rot_real<'a, T: Scalar>(
    queue: &Queue,
    x: MatMut<T>,
    y: MatMut<T>,
    c: impl Into<Coefficient<'a, T::Real>>,
    s: impl Into<Coefficient<'a, T::Real>>,
) -> Result<()> {
    span!("rot_real", queue, T::PRECISION);
    rotate(queue, x, y, |count| plane(queue, c.into(), s.into(), count))
}

fn plane<C: Scalar, S: Scalar>(
    queue: &Queue,
    c: Coefficient<C>,
    s: Coefficient<S>,
    count: usize,
) -> Result<Rotation> {
    Ok(Rotation::Plane([c.value("c", queue, count)?, s.value("s", queue, count)?].into()))
}

/// BLAS's `[flag, h11, h21, h12, h22]`, from an array on the host or a 5 × 1 view on the device.
///
/// | Flag | `H` |
/// |---|---|
/// | −2 | The identity |
/// | −1 | `[h11 h12; h21 h22]` |
/// | 0 | `[1 h12; h21 1]` |
/// | 1 | `[h11 1; −1 h22]` |
#[derive(Clone, Copy)]
pub struct ModifiedRotation<'a, R>(Source<'a, R>);

#[derive(Clone, Copy)]
enum Source<'a, R> {
    Host([R; 5]),
    Device(MatRef<'a, R>),
}

impl<R: Real> From<[R; 5]> for ModifiedRotation<'_, R> {
    fn from(param: [R; 5]) -> Self {
        Self(Source::Host(param))
    }
}

impl<'a, R: Real> From<MatRef<'a, R>> for ModifiedRotation<'a, R> {
    fn from(param: MatRef<'a, R>) -> Self {
        Self(Source::Device(param))
    }
}

/// `(X, Y) = (h11 X + h12 Y, h21 X + h22 Y)`, both `m × n` and real.
#[doc(alias("srotm", "drotm"))]
pub fn rotm<'a, T: Scalar>(
    queue: &Queue,
    x: MatMut<T>,
    y: MatMut<T>,
    param: impl Into<ModifiedRotation<'a, T::Real>>,
) -> Result<()> {
    span!("rotm", queue, T::PRECISION);
    require!(!T::PRECISION.is_complex(), "x", "it is {}, but must be real", T::PRECISION);
    rotate(queue, x, y, |count| match param.into().0 {
        Source::Host(param) => {
            Ok(Rotation::Modified(param.map(|entry| Value::Host(entry.to_c64())).into()))
        }
        Source::Device(param) => {
            param.check_size("param", queue, 5, 1)?;
            let entry =
                |i| Coefficient::from(param.block(i..i + 1, 0..1)?).value("param", queue, count);
            Ok(Rotation::Modified([entry(0)?, entry(1)?, entry(2)?, entry(3)?, entry(4)?].into()))
        }
    })
}

fn rotate<T: Scalar>(
    queue: &Queue,
    x: MatMut<T>,
    y: MatMut<T>,
    rotation: impl FnOnce(usize) -> Result<Rotation>,
) -> Result<()> {
    let size = [x.rows(), x.cols(), x.count()];
    let (x, y) = (x.output("x", queue, size)?, y.output("y", queue, size)?);
    queue.launch(Rotate { rotation: rotation(x.count())?, x, y })
}

/// Writes the `c` and `s` with which [`rot`] takes `(a, b)` to `(r, 0)`, and overwrites `a` with `r`.
/// All are 1 × 1, and nothing overflows unless `r` does.
///
/// A real `r` has the sign of the larger of `a` and `b`. Then `b` becomes `s` if `|a| > |b|` or `b`
/// is 0, and else `1 / c`, or 1 if `c` is 0. A complex `r` has the phase of `a`, and `b` stays.
#[doc(alias("srotg", "drotg", "crotg", "zrotg", "givens"))]
pub fn rotg<T: Scalar>(
    queue: &Queue,
    a: MatMut<T>,
    b: MatMut<T>,
    c: MatMut<T::Real>,
    s: MatMut<T::Acc>,
) -> Result<()> {
    span!("rotg", queue, T::PRECISION);
    let size = [1, 1, a.count()];
    queue.launch(Rotg {
        a: a.output("a", queue, size)?,
        b: b.output("b", queue, size)?,
        c: c.output("c", queue, size)?,
        s: s.output("s", queue, size)?,
    })
}

/// Writes the 5 × 1 [`ModifiedRotation`] that clears the second element of `(√d1 x1, √d2 y1)`, and
/// updates the 1 × 1 `d1`, `d2` and `x1`. The entries that its flag implies are not written.
#[doc(alias("srotmg", "drotmg"))]
pub fn rotmg<T: Real>(
    queue: &Queue,
    d1: MatMut<T>,
    d2: MatMut<T>,
    x1: MatMut<T>,
    y1: MatRef<T>,
    param: MatMut<T>,
) -> Result<()> {
    span!("rotmg", queue, T::PRECISION);
    let size = [1, 1, d1.count()];
    queue.launch(Rotmg {
        d1: d1.output("d1", queue, size)?,
        d2: d2.output("d2", queue, size)?,
        x1: x1.output("x1", queue, size)?,
        y1: y1.input("y1", queue, size)?,
        param: param.output("param", queue, [5, 1, d1.count()])?,
    })
}

impl<R> fmt::Debug for ModifiedRotation<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ModifiedRotation").finish_non_exhaustive()
    }
}
