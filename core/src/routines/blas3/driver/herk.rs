//! Rank-k and rank-2k updates of a triangle.

use super::gemm::multiply;
use super::long_sum::accumulate_unrounded;
use crate::backend::Value;
use crate::base::{Result, Structure, Uplo};
use crate::routines::blas3::op::Gemm;
use crate::runtime::{AnyCoefficient, AnyRef, AnyTriMut, Queue};

/// `C = α A Aᵀ + β C` on a triangle.
pub(crate) fn syrk(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    beta: AnyCoefficient,
    c: AnyTriMut,
) -> Result<()> {
    span!("syrk", queue, c.precision());
    syrkx(queue, alpha, a, a, beta, c)
}

/// `C = α A Aᴴ + β C` on a triangle, with real `α` and `β`.
pub(crate) fn herk(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    beta: AnyCoefficient,
    c: AnyTriMut,
) -> Result<()> {
    span!("herk", queue, c.precision());
    multiply(
        queue,
        update_op(queue, Structure::Hermitian, alpha.real(), a, a.conjugate(), beta, c)?,
    )
}

/// `C = α A Bᵀ + β C` on a triangle.
pub(crate) fn syrkx(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyTriMut,
) -> Result<()> {
    span!("syrkx", queue, c.precision());
    multiply(queue, update_op(queue, Structure::Symmetric, alpha, a, b, beta, c)?)
}

/// `C = α A Bᴴ + β C` on a triangle, with a real `β`.
pub(crate) fn herkx(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyTriMut,
) -> Result<()> {
    span!("herkx", queue, c.precision());
    multiply(queue, update_op(queue, Structure::Hermitian, alpha, a, b.conjugate(), beta, c)?)
}

/// `C = α A Bᵀ + α B Aᵀ + β C` on a triangle.
pub(crate) fn syr2k(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyTriMut,
) -> Result<()> {
    span!("syr2k", queue, c.precision());
    multiply_with_mirror(queue, update_op(queue, Structure::Symmetric, alpha, a, b, beta, c)?)
}

/// `C = α A Bᴴ + ᾱ B Aᴴ + β C` on a triangle, with a real `β`.
pub(crate) fn her2k(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyTriMut,
) -> Result<()> {
    span!("her2k", queue, c.precision());
    multiply_with_mirror(
        queue,
        update_op(queue, Structure::Hermitian, alpha, a, b.conjugate(), beta, c)?,
    )
}

/// Checks the arguments of `C = α A Bᵀ + β C`, where the triangle `c` stands for a matrix of a
/// `structure`, and makes the op.
fn update_op(
    queue: &Queue,
    structure: fn(Uplo) -> Structure,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    mut c: AnyTriMut,
) -> Result<Gemm> {
    let (n, k, count) = (a.rows(), a.cols(), c.view.count());
    let a = a.check_input("a", queue, n, k, count)?.operand();
    let b = b.check_input("b", queue, n, k, count)?.operand();
    let c = c.mirrored_output("c", queue, n, structure)?;
    let (alpha, beta) = (alpha.value("alpha", queue, count)?, beta.value("beta", queue, count)?);
    Ok(Gemm::new(alpha, a, b.transpose(), beta, c))
}

/// Enqueues an update, and then adds the transpose or the adjoint of its product.
fn multiply_with_mirror(queue: &Queue, op: Gemm) -> Result<()> {
    let mut mirror = Gemm { beta: Value::ONE, ..op.transpose() };
    if matches!(op.c.structure, Structure::Hermitian(_)) {
        let Gemm { alpha, a, b, .. } = mirror;
        mirror = Gemm { alpha: alpha.conjugate(), a: a.conjugate(), b: b.conjugate(), ..mirror };
    }
    accumulate_unrounded(queue, &op.c, &|c| {
        multiply(queue, Gemm { c: c.clone(), ..op.clone() })?;
        multiply(queue, Gemm { c: c.clone(), ..mirror.clone() })
    })
}
