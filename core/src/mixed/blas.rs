//! Level 3.

use super::class::Class;
use super::{BatchMut, BatchRef, Triangle};
use crate::blas::{self, Side};
use crate::lapack::fused;
use crate::op::{Gemm, Operand, Solve, Value};
use crate::view::{Exclusive, Shared, Structure};
use crate::{Field, Queue, Result};

/// `C = α A B + β C` for each member, as [`blas::gemm()`] has it.
#[doc(alias("gemm_vbatched", "grouped_gemm"))]
pub fn gemm<T: Field>(
    queue: &Queue,
    alpha: T,
    a: BatchRef<T>,
    b: BatchRef<T>,
    beta: T,
    c: BatchMut<T>,
) -> Result<()> {
    span!("mixed::gemm", queue, T::PRECISION);
    let call = c.lead("c", queue, false)?;
    a.check("a", call, |member, [_, k]| [c.size(member)[0], k])?;
    b.check("b", call, |member, _| [a.size(member)[1], c.size(member)[1]])?;
    let [alpha, beta] = [alpha, beta].map(|value| Value::Host(value.to_c64()));
    c.each_class(queue, "mixed gemm", |class| {
        let queue = class.queue;
        let product = |[a, b, c]: [Operand; 3]| Gemm::new(alpha.clone(), a, b, beta.clone(), c);
        if queue.offer(product([class.operand(&a), class.operand(&b), class.operand(&c)]), false)? {
            return Ok(());
        }
        // An empty sum is not a sum of zeros: it ignores α, and with β = 1 it leaves every bit of C.
        for class in class.runs(|member| a.size(member)[1] == 0) {
            let copies = [class.copied(&a)?, class.copied(&b)?, class.copied(&c)?];
            let mut op = product(copies.each_ref().map(|copy| copy.view().operand()));
            op.c.structure = c.structure;
            blas::multiply::<T>(queue, op)?;
            class.restore(&copies[2], &c)?;
        }
        Ok(())
    })
}

/// `C = α A Aᵀ + β C` on a triangle of each member, as [`blas::syrk`] has it.
#[doc(alias = "syrk_vbatched")]
pub fn syrk<T: Field>(
    queue: &Queue,
    alpha: T,
    a: BatchRef<T>,
    beta: T,
    c: Triangle<T, Exclusive>,
) -> Result<()> {
    span!("mixed::syrk", queue, T::PRECISION);
    gemm(queue, alpha, a, a.transpose(), beta, c.mirrored("c", queue, Structure::Symmetric)?)
}

/// `C = α A Aᴴ + β C` on a triangle of each member, as [`blas::herk()`] has it.
#[doc(alias = "herk_vbatched")]
pub fn herk<T: Field>(
    queue: &Queue,
    alpha: T::Real,
    a: BatchRef<T>,
    beta: T::Real,
    c: Triangle<T, Exclusive>,
) -> Result<()> {
    span!("mixed::herk", queue, T::PRECISION);
    let c = c.mirrored("c", queue, Structure::Hermitian)?;
    gemm(queue, T::from_real(alpha), a, a.adjoint(), T::from_real(beta), c)
}

/// Overwrites each member of `B` with `X`, where `A X = α B` or `X A = α B`, as [`blas::trsm()`] has it.
#[doc(alias = "trsm_vbatched")]
pub fn trsm<T: Field>(
    queue: &Queue,
    side: Side,
    alpha: T,
    a: Triangle<T, Shared>,
    b: BatchMut<T>,
) -> Result<()> {
    span!("mixed::trsm", queue, T::PRECISION);
    let (call, is_left) = (a.0.lead("a", queue, true)?, side == Side::Left);
    b.check(
        "b",
        call,
        |member, [m, n]| if is_left { [a.0.size(member)[0], n] } else { [m, a.0.size(member)[0]] },
    )?;
    let (a, b) = if is_left { (a, b) } else { (a.transpose(), b.transpose()) };
    a.0.each_class(queue, "mixed trsm", |class| solve_left(class, alpha, a, &b))
}

/// `B = α A⁻¹ B`. A member of `A` counts as far as it is square, and any further rows of `B` stay if `α` is one.
pub(super) fn solve_left<T: Field>(
    class: &Class,
    alpha: T,
    a: Triangle<T, Shared>,
    b: &BatchMut<T>,
) -> Result<()> {
    let queue = class.queue;
    let op = Solve { alpha: alpha.to_c64(), ..Solve::new([class.operand(&a.0)], class.operand(b)) };
    if alpha != T::ZERO && fused::offer(queue, "solve", op)? {
        return Ok(());
    }
    let (mut x, [_, order]) = (class.copied(b)?, class.bounds(&a.0));
    let (copy, top) = (class.padded(&a.0, [order; 2], true)?, x.view_mut().split_rows(order)?.0);
    blas::trsm(queue, Side::Left, alpha, copy.view().triangle(a.uplo()), top)?;
    class.restore(&x, b)
}
