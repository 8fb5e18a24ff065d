//! Rank-k updates of a triangle.

use super::copy::convert_stored;
use super::gemm::multiply;
use crate::op::{Gemm, Operand, Value};
use crate::view::Structure;
use crate::{Coefficient, MatRef, Matrix, Queue, Result, Scalar, TriMut, Uplo};

/// `C = α A Aᵀ + β C` on one triangle of a symmetric `C`, where `A` is `n × k`.
///
/// Zeros in `α` and `β` have the effect that they have in [`gemm`](super::gemm()).
#[doc(alias("ssyrk", "dsyrk", "csyrk", "zsyrk"))]
pub fn syrk<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: TriMut<T>,
) -> Result<()> {
    span!("syrk", queue, T::PRECISION);
    syrkx(queue, alpha, a, a, beta, c)
}

/// `C = α A Aᴴ + β C` on one triangle of a Hermitian `C`, where `A` is `n × k`.
///
/// `α` and `β` are real, and zeros have the effect that they have in [`gemm`](super::gemm()). The
/// imaginary part of the diagonal is not read, and becomes zero unless `C` is left as it is.
#[doc(alias("cherk", "zherk"))]
pub fn herk<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Real>>,
    a: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Real>>,
    c: TriMut<T>,
) -> Result<()> {
    span!("herk", queue, T::PRECISION);
    multiply::<T>(
        queue,
        update(queue, alpha.into(), [a, a.conjugate()], beta.into(), c, Structure::Hermitian)?,
    )
}

/// `C = α A Bᵀ + β C` on one triangle of `C`, where `A` and `B` are `n × k`. The rest is as for [`syrk`].
#[doc(alias("gemmt", "gemmtr"))]
pub fn syrkx<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: TriMut<T>,
) -> Result<()> {
    span!("syrkx", queue, T::PRECISION);
    multiply::<T>(queue, update(queue, alpha.into(), [a, b], beta.into(), c, Structure::Symmetric)?)
}

/// `C = α A Bᴴ + β C` on one triangle of `C`, where `A` and `B` are `n × k`, and only `β` need be real.
/// The rest is as for [`herk`].
#[doc(alias("cherkx", "zherkx"))]
pub fn herkx<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Real>>,
    c: TriMut<T>,
) -> Result<()> {
    span!("herkx", queue, T::PRECISION);
    multiply::<T>(
        queue,
        update(queue, alpha.into(), [a, b.conjugate()], beta.into(), c, Structure::Hermitian)?,
    )
}

/// `C = α A Bᵀ + α B Aᵀ + β C` on one triangle of a symmetric `C`, where `A` and `B` are `n × k`. The
/// rest is as for [`syrk`]. Halves take scratch for `C` in `f32`.
#[doc(alias("ssyr2k", "dsyr2k", "csyr2k", "zsyr2k"))]
pub fn syr2k<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: TriMut<T>,
) -> Result<()> {
    span!("syr2k", queue, T::PRECISION);
    add_with_mirror::<T>(
        queue,
        update(queue, alpha.into(), [a, b], beta.into(), c, Structure::Symmetric)?,
    )
}

/// `C = α A Bᴴ + ᾱ B Aᴴ + β C` on one triangle of a Hermitian `C`, where `A` and `B` are `n × k`, and only
/// `β` need be real. The rest is as for [`herk`].
#[doc(alias("cher2k", "zher2k"))]
pub fn her2k<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Real>>,
    c: TriMut<T>,
) -> Result<()> {
    span!("her2k", queue, T::PRECISION);
    add_with_mirror::<T>(
        queue,
        update(queue, alpha.into(), [a, b.conjugate()], beta.into(), c, Structure::Hermitian)?,
    )
}

/// Checks the arguments of `C = α A Bᵀ + β C`.
fn update<T: Scalar, A: Scalar, B: Scalar>(
    queue: &Queue,
    alpha: Coefficient<A>,
    [a, b]: [MatRef<T>; 2],
    beta: Coefficient<B>,
    c: TriMut<T>,
    structure: fn(Uplo) -> Structure,
) -> Result<Gemm> {
    let size = [a.rows(), a.cols(), c.view.count()];
    let (a, b) = (a.input("a", queue, size)?, b.input("b", queue, size)?);
    let c = c.mirrored_output("c", queue, a.rows(), structure)?;
    let [alpha, beta] = Value::pair(queue, alpha, beta, c.count())?;
    Ok(Gemm::new(alpha, a, b.transpose(), beta, c))
}

/// Enqueues an update, and then adds the transpose or the adjoint of its product.
fn add_with_mirror<T: Scalar>(queue: &Queue, op: Gemm) -> Result<()> {
    let mut mirror = Gemm { beta: Value::ONE, ..op.transpose() };
    if matches!(op.c.structure, Structure::Hermitian(_)) {
        let Gemm { alpha, a, b, .. } = mirror;
        mirror = Gemm { alpha: alpha.conjugate(), a: a.conjugate(), b: b.conjugate(), ..mirror };
    }
    let c = op.c.clone();
    let both_into = |c: &Operand| {
        [op, mirror]
            .into_iter()
            .try_for_each(|op| multiply::<T>(queue, Gemm { c: c.clone(), ..op }))
    };
    if !T::PRECISION.is_half() {
        return both_into(&c);
    }
    // Rounding between the two products would lose what they cancel.
    let mut sums = Matrix::<T::Acc>::scratch(queue, c.rows(), c.cols(), c.count())?;
    let wide = Operand { structure: c.structure, ..sums.view_mut().operand() };
    convert_stored(queue, c.clone(), wide.clone())?;
    both_into(&wide)?;
    convert_stored(queue, wide, c)
}
