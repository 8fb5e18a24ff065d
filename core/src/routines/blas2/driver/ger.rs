//! Updates of rank one and two. If `α` is zero, none of them touches anything.

use crate::backend::Output;
use crate::base::{Result, Structure};
use crate::routines::blas2::op::Ger;
use crate::runtime::{AnyCoefficient, AnyMut, AnyRef, AnyTriMut, Queue};

/// `A += α x yᵀ`.
pub(crate) fn ger(
    queue: &Queue,
    alpha: AnyCoefficient,
    x: AnyRef,
    y: AnyRef,
    mut a: AnyMut,
) -> Result<()> {
    span!("ger", queue, a.precision());
    a.check_size("a", queue, x.rows(), y.rows())?;
    launch_update(queue, rank_one(queue, alpha, x, y, a.output())?)
}

/// `A += α x yᴴ`.
pub(crate) fn gerc(
    queue: &Queue,
    alpha: AnyCoefficient,
    x: AnyRef,
    y: AnyRef,
    a: AnyMut,
) -> Result<()> {
    span!("gerc", queue, a.precision());
    ger(queue, alpha, x, y.conjugate(), a)
}

/// `A += α x xᵀ` on a triangle.
pub(crate) fn syr(queue: &Queue, alpha: AnyCoefficient, x: AnyRef, mut a: AnyTriMut) -> Result<()> {
    span!("syr", queue, a.precision());
    let a = a.mirrored_output("a", queue, x.rows(), Structure::Symmetric)?;
    launch_update(queue, rank_one(queue, alpha, x, x, a)?)
}

/// `A += α x xᴴ` on a triangle.
pub(crate) fn her(queue: &Queue, alpha: AnyCoefficient, x: AnyRef, mut a: AnyTriMut) -> Result<()> {
    span!("her", queue, a.precision());
    let a = a.mirrored_output("a", queue, x.rows(), Structure::Hermitian)?;
    launch_update(queue, rank_one(queue, alpha, x, x.conjugate(), a)?)
}

/// `A += α x yᵀ + α y xᵀ` on a triangle.
pub(crate) fn syr2(
    queue: &Queue,
    alpha: AnyCoefficient,
    x: AnyRef,
    y: AnyRef,
    mut a: AnyTriMut,
) -> Result<()> {
    span!("syr2", queue, a.precision());
    let a = a.mirrored_output("a", queue, x.rows(), Structure::Symmetric)?;
    launch_update(queue, Ger { rank_two: true, ..rank_one(queue, alpha, x, y, a)? })
}

/// `A += α x yᴴ + ᾱ y xᴴ` on a triangle.
pub(crate) fn her2(
    queue: &Queue,
    alpha: AnyCoefficient,
    x: AnyRef,
    y: AnyRef,
    mut a: AnyTriMut,
) -> Result<()> {
    span!("her2", queue, a.precision());
    let a = a.mirrored_output("a", queue, x.rows(), Structure::Hermitian)?;
    launch_update(queue, Ger { rank_two: true, ..rank_one(queue, alpha, x, y.conjugate(), a)? })
}

/// Checks the arguments `alpha`, `x` and `y`, and makes the op `A += α x yᵀ`.
fn rank_one(queue: &Queue, alpha: AnyCoefficient, x: AnyRef, y: AnyRef, a: Output) -> Result<Ger> {
    let x = x.check_input("x", queue, a.rows(), 1, a.count())?.operand();
    let y = y.check_input("y", queue, a.cols(), 1, a.count())?.operand();
    Ok(Ger { alpha: alpha.value("alpha", queue, a.count())?, x, y, a, rank_two: false })
}

fn launch_update(queue: &Queue, op: Ger) -> Result<()> {
    if op.alpha.is(0.0) { Ok(()) } else { queue.launch(op) }
}
