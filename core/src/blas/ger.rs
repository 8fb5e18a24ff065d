//! Updates of rank one and two. If `α` is zero, none of them touches anything.

use crate::op::{Ger, Operand};
use crate::view::{Exclusive, Structure, Triangle};
use crate::{Coefficient, MatMut, MatRef, Queue, Result, Scalar};

/// `A += α x yᵀ`, where `A` is `m × n`. If `α` is zero, nothing is touched.
#[doc(alias("sger", "dger", "cgeru", "zgeru", "geru"))]
pub fn ger<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    y: MatRef<T>,
    a: MatMut<T>,
) -> Result<()> {
    span!("ger", queue, T::PRECISION);
    a.check_size("a", queue, x.rows(), y.rows())?;
    update(queue, alpha.into(), x, y, a.operand(), false)
}

/// `A += α x yᴴ`, where `A` is `m × n`. If `α` is zero, nothing is touched.
#[doc(alias("cgerc", "zgerc"))]
pub fn gerc<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    y: MatRef<T>,
    a: MatMut<T>,
) -> Result<()> {
    span!("gerc", queue, T::PRECISION);
    ger(queue, alpha, x, y.conjugate(), a)
}

/// `A += α x xᵀ` on one triangle of a symmetric `A`, which may be packed.
#[doc(alias("ssyr", "dsyr", "spr"))]
pub fn syr<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    a: Triangle<T, Exclusive, S>,
) -> Result<()> {
    span!("syr", queue, T::PRECISION);
    let a = a.mirrored_output("a", queue, x.rows(), Structure::Symmetric)?;
    update(queue, alpha.into(), x, x, a, false)
}

/// `A += α x xᴴ` on one triangle of a Hermitian `A`, which may be packed. `α` is real.
///
/// The imaginary part of the diagonal is not read, and becomes zero unless `α` is.
#[doc(alias("cher", "zher", "hpr"))]
pub fn her<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Real>>,
    x: MatRef<T>,
    a: Triangle<T, Exclusive, S>,
) -> Result<()> {
    span!("her", queue, T::PRECISION);
    let a = a.mirrored_output("a", queue, x.rows(), Structure::Hermitian)?;
    update(queue, alpha.into(), x, x.conjugate(), a, false)
}

/// `A += α x yᵀ + α y xᵀ` on one triangle of a symmetric `A`, which may be packed.
#[doc(alias("ssyr2", "dsyr2", "spr2"))]
pub fn syr2<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    y: MatRef<T>,
    a: Triangle<T, Exclusive, S>,
) -> Result<()> {
    span!("syr2", queue, T::PRECISION);
    let a = a.mirrored_output("a", queue, x.rows(), Structure::Symmetric)?;
    update(queue, alpha.into(), x, y, a, true)
}

/// `A += α x yᴴ + ᾱ y xᴴ` on one triangle of a Hermitian `A`, which may be packed.
///
/// The imaginary part of the diagonal is not read, and becomes zero unless `α` is.
#[doc(alias("cher2", "zher2", "hpr2"))]
pub fn her2<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    y: MatRef<T>,
    a: Triangle<T, Exclusive, S>,
) -> Result<()> {
    span!("her2", queue, T::PRECISION);
    let a = a.mirrored_output("a", queue, x.rows(), Structure::Hermitian)?;
    update(queue, alpha.into(), x, y.conjugate(), a, true)
}

fn update<T: Scalar, F: Scalar>(
    queue: &Queue,
    alpha: Coefficient<F>,
    x: MatRef<T>,
    y: MatRef<T>,
    a: Operand,
    rank_two: bool,
) -> Result<()> {
    let x = x.input("x", queue, [a.rows(), 1, a.count()])?;
    let y = y.input("y", queue, [a.cols(), 1, a.count()])?;
    match alpha.value("alpha", queue, a.count())? {
        alpha if alpha.is(0.0) => Ok(()),
        alpha => queue.launch(Ger { alpha, x, y, a, rank_two }),
    }
}
