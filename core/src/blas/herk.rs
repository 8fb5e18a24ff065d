//! Rank-k updates of a triangle.

use super::gemm::multiply;
use crate::op::Operand;
use crate::view::Structure;
use crate::{Coefficient, Field, MatRef, Queue, Result, TriMut};

/// `C = α A Aᴴ + β C` on one triangle of a Hermitian `C`, where `A` is `n × k`.
///
/// `α` and `β` are real, and zeros have the effect that they have in [`gemm`](super::gemm()). The
/// imaginary part of the diagonal is not read, and becomes zero unless `C` is left as it is.
#[doc(alias("cherk", "zherk"))]
pub fn herk<'a, T: Field>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Real>>,
    a: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Real>>,
    c: TriMut<T>,
) -> Result<()> {
    update(queue, alpha.into(), a, beta.into(), Structure::Hermitian(c.uplo()), c)
}

/// `C = α A Aᵀ + β C` on one triangle of a symmetric `C`, where `A` is `n × k`.
///
/// Zeros in `α` and `β` have the effect that they have in [`gemm`](super::gemm()).
#[doc(alias("ssyrk", "dsyrk", "csyrk", "zsyrk"))]
pub fn syrk<'a, T: Field>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T>>,
    a: MatRef<T>,
    beta: impl Into<Coefficient<'a, T>>,
    c: TriMut<T>,
) -> Result<()> {
    update(queue, alpha.into(), a, beta.into(), Structure::Symmetric(c.uplo()), c)
}

fn update<T: Field, S: Field>(
    queue: &Queue,
    alpha: Coefficient<S>,
    a: MatRef<T>,
    beta: Coefficient<S>,
    structure: Structure,
    c: TriMut<T>,
) -> Result<()> {
    let count = c.view.count();
    a.check("a", queue)?;
    c.view.check_size("c", queue, a.rows(), a.rows())?;
    let (alpha, beta) = (alpha.value("alpha", queue, count)?, beta.value("beta", queue, count)?);
    let a = a.broadcast("a", count)?;
    let b = if matches!(structure, Structure::Hermitian(_)) { a.adjoint() } else { a.transpose() };
    multiply(queue, alpha, a, b, beta, Operand { structure, ..c.view.operand() })
}
