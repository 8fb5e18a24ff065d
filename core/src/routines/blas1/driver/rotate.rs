//! Plane rotations, and the exchange of two matrices.

use std::fmt;
use std::marker::PhantomData;

use crate::backend::{Output, Value};
use crate::base::{Real, Result, c64};
use crate::routines::blas1::op::{Rotate, Rotation, Rotg, Rotmg};
use crate::runtime::{AnyCoefficient, AnyMut, AnyRef, MatRef, Queue};

/// The `param` of BLAS's `rotm`, which is `[flag, h11, h21, h12, h22]`: an array on the host, or a
/// 5 × 1 view on the device.
///
/// | Flag | `H` |
/// |---|---|
/// | −2 | The identity |
/// | −1 | `[h11 h12; h21 h22]` |
/// | 0 | `[1 h12; h21 1]` |
/// | 1 | `[h11 1; −1 h22]` |
#[derive(Clone, Copy)]
pub struct ModifiedRotation<'a, R>(AnyModifiedRotation<'a>, PhantomData<R>);

/// A [`ModifiedRotation`] as the driver takes it.
#[derive(Clone, Copy)]
pub(crate) enum AnyModifiedRotation<'a> {
    Host([c64; 5]),
    Device(AnyRef<'a>),
}

impl<'a, R> ModifiedRotation<'a, R> {
    /// Drops the scalar's type.
    pub(crate) fn untyped(self) -> AnyModifiedRotation<'a> {
        self.0
    }
}

impl<R: Real> From<[R; 5]> for ModifiedRotation<'_, R> {
    fn from(param: [R; 5]) -> Self {
        Self(AnyModifiedRotation::Host(param.map(R::to_c64)), PhantomData)
    }
}

impl<'a, R: Real> From<MatRef<'a, R>> for ModifiedRotation<'a, R> {
    fn from(param: MatRef<'a, R>) -> Self {
        Self(AnyModifiedRotation::Device(param.untyped()), PhantomData)
    }
}

impl<R> fmt::Debug for ModifiedRotation<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ModifiedRotation").finish_non_exhaustive()
    }
}

/// Exchanges `X` and `Y`.
pub(crate) fn swap(queue: &Queue, x: AnyMut, y: AnyMut) -> Result<()> {
    span!("swap", queue, x.precision());
    let (x, y) = check_pair(queue, x, y)?;
    queue.launch(Rotate { rotation: Rotation::Swap, x, y })
}

/// `(X, Y) = (c X + s Y, c Y − s̄ X)`.
pub(crate) fn rot(
    queue: &Queue,
    x: AnyMut,
    y: AnyMut,
    c: AnyCoefficient,
    s: AnyCoefficient,
) -> Result<()> {
    span!("rot", queue, x.precision());
    rotate_in_plane(queue, x, y, c, s)
}

/// [`rot`] with a real sine.
pub(crate) fn rot_real(
    queue: &Queue,
    x: AnyMut,
    y: AnyMut,
    c: AnyCoefficient,
    s: AnyCoefficient,
) -> Result<()> {
    span!("rot_real", queue, x.precision());
    rotate_in_plane(queue, x, y, c, s)
}

fn rotate_in_plane(
    queue: &Queue,
    x: AnyMut,
    y: AnyMut,
    c: AnyCoefficient,
    s: AnyCoefficient,
) -> Result<()> {
    let (x, y) = check_pair(queue, x, y)?;
    let cosine_and_sine = [c.value("c", queue, x.count())?, s.value("s", queue, x.count())?];
    queue.launch(Rotate { rotation: Rotation::Plane(cosine_and_sine.into()), x, y })
}

/// `(X, Y) = (h11 X + h12 Y, h21 X + h22 Y)`.
pub(crate) fn rotm(queue: &Queue, x: AnyMut, y: AnyMut, param: AnyModifiedRotation) -> Result<()> {
    let precision = x.precision();
    span!("rotm", queue, precision);
    require!(!precision.is_complex(), "x", "it is {precision}, but must be real");
    let (x, y) = check_pair(queue, x, y)?;
    let entries = match param {
        AnyModifiedRotation::Host(param) => param.map(Value::Host),
        AnyModifiedRotation::Device(param) => {
            param.check_size("param", queue, 5, 1)?;
            let entry = |i| {
                AnyCoefficient::Device(param.block(i..i + 1, 0..1)?).value(
                    "param",
                    queue,
                    x.count(),
                )
            };
            [entry(0)?, entry(1)?, entry(2)?, entry(3)?, entry(4)?]
        }
    };
    queue.launch(Rotate { rotation: Rotation::Modified(entries.into()), x, y })
}

/// Checks that the arguments `x` and `y` have one size, and gives both as outputs.
fn check_pair(queue: &Queue, mut x: AnyMut, mut y: AnyMut) -> Result<(Output, Output)> {
    x.check("x", queue)?;
    y.check_output("y", queue, x.rows(), x.cols(), x.count())?;
    Ok((x.output(), y.output()))
}

/// Checks an argument that is one number for each of `count` members, and gives it as an output.
fn number_output(
    argument: &'static str,
    queue: &Queue,
    mut number: AnyMut,
    count: usize,
) -> Result<Output> {
    number.check_output(argument, queue, 1, 1, count).map(|()| number.output())
}

/// Makes the plane rotation that takes `(a, b)` to `(r, 0)`.
pub(crate) fn rotg(queue: &Queue, a: AnyMut, b: AnyMut, c: AnyMut, s: AnyMut) -> Result<()> {
    span!("rotg", queue, a.precision());
    let count = a.count();
    queue.launch(Rotg {
        a: number_output("a", queue, a, count)?,
        b: number_output("b", queue, b, count)?,
        c: number_output("c", queue, c, count)?,
        s: number_output("s", queue, s, count)?,
    })
}

/// Makes the modified rotation that clears the second element of `(√d1 x1, √d2 y1)`.
pub(crate) fn rotmg(
    queue: &Queue,
    d1: AnyMut,
    d2: AnyMut,
    x1: AnyMut,
    y1: AnyRef,
    mut param: AnyMut,
) -> Result<()> {
    span!("rotmg", queue, d1.precision());
    let count = d1.count();
    queue.launch(Rotmg {
        d1: number_output("d1", queue, d1, count)?,
        d2: number_output("d2", queue, d2, count)?,
        x1: number_output("x1", queue, x1, count)?,
        y1: y1.check_input("y1", queue, 1, 1, count)?.operand(),
        param: param.check_output("param", queue, 5, 1, count).map(|()| param.output())?,
    })
}
