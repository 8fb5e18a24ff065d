//! Level 3 of BLAS on mixed batches.

use super::class::{Class, Classes, Padding};
use crate::backend::Value;
use crate::base::{Result, Structure, c64};
use crate::routines::blas3;
use crate::routines::blas3::driver::multiply;
use crate::routines::blas3::op::Gemm;
use crate::routines::factorization::driver::offer_solve;
use crate::routines::factorization::op::Solve;
use crate::routines::mixed::view::{AnyBatch, AnyBatchTriangle};
use crate::routines::options::Side;
use crate::runtime::{AnyCoefficient, Exclusive, Queue, Shared};

/// `C = α A B + β C` for each member.
pub(crate) fn gemm(
    queue: &Queue,
    alpha: c64,
    a: AnyBatch<Shared>,
    b: AnyBatch<Shared>,
    beta: c64,
    mut c: AnyBatch<Exclusive>,
) -> Result<()> {
    span!("mixed::gemm", queue, c.precision);
    let count = c.check_lead("c", queue)?;
    a.check("a", queue, count, &|member, [_, k]| [c.size(member)[0], k])?;
    b.check("b", queue, count, &|member, _| [a.size(member)[1], c.size(member)[1]])?;
    let product = |a, b, c| Gemm::new(Value::Host(alpha), a, b, Value::Host(beta), c);
    Classes::of(queue, &c).for_each(queue, "mixed gemm", &mut |class| {
        if class.queue.offer(product(class.operand(&a), class.operand(&b), class.output(&mut c)))? {
            return Ok(());
        }
        // An empty sum is not a sum of zeros: it ignores α, and with β = 1 it leaves every bit of
        // C.
        for class in class.runs(|member| a.size(member)[1] == 0) {
            let (copy_of_a, copy_of_b, mut copy_of_c) =
                (class.copied(&a)?, class.copied(&b)?, class.copied(&c)?);
            let output = copy_of_c.view_mut().output().with_structure(c.structure);
            multiply(
                class.queue,
                product(copy_of_a.view().operand(), copy_of_b.view().operand(), output),
            )?;
            class.restore(&copy_of_c, &mut c)?;
        }
        Ok(())
    })
}

/// `C = α A Aᵀ + β C` on a triangle of each member.
pub(crate) fn syrk(
    queue: &Queue,
    alpha: c64,
    a: AnyBatch<Shared>,
    beta: c64,
    c: AnyBatchTriangle<Exclusive>,
) -> Result<()> {
    span!("mixed::syrk", queue, a.precision);
    gemm(queue, alpha, a, a.transpose(), beta, c.check_square_as("c", queue, Structure::Symmetric)?)
}

/// `C = α A Aᴴ + β C` on a triangle of each member.
pub(crate) fn herk(
    queue: &Queue,
    alpha: c64,
    a: AnyBatch<Shared>,
    beta: c64,
    c: AnyBatchTriangle<Exclusive>,
) -> Result<()> {
    span!("mixed::herk", queue, a.precision);
    gemm(queue, alpha, a, a.adjoint(), beta, c.check_square_as("c", queue, Structure::Hermitian)?)
}

/// Overwrites each member of `B` with `X`, where `A X = α B` or `X A = α B`.
pub(crate) fn trsm(
    queue: &Queue,
    side: Side,
    alpha: c64,
    a: AnyBatchTriangle<Shared>,
    b: AnyBatch<Exclusive>,
) -> Result<()> {
    span!("mixed::trsm", queue, b.precision);
    let (count, is_left) = (a.0.check_square_lead("a", queue)?, side == Side::Left);
    b.check("b", queue, count, &|member, [m, n]| {
        let order = a.0.size(member)[0];
        if is_left { [order, n] } else { [m, order] }
    })?;
    let (a, mut b) = if is_left { (a, b) } else { (a.transpose(), b.transpose()) };
    Classes::of(queue, &a.0)
        .for_each(queue, "mixed trsm", &mut |class| solve_class(class, alpha, a, &mut b))
}

/// `B = α A⁻¹ B` for one class. A member of `A` counts as far as it is square, and any further rows
/// of `B` stay if `α` is one.
pub(super) fn solve_class(
    class: &Class,
    alpha: c64,
    a: AnyBatchTriangle<Shared>,
    b: &mut AnyBatch<Exclusive>,
) -> Result<()> {
    let op = Solve { alpha, ..Solve::new([class.operand(&a.0)], class.output(b)) };
    if alpha != c64::ZERO && offer_solve(class.queue, op)? {
        return Ok(());
    }
    let (mut x, [_, order]) = (class.copied(b)?, class.bounds(&a.0));
    let copy = class.padded(&a.0, [order; 2], Padding::Identity)?;
    let (triangle, alpha) = (copy.view().triangle(a.uplo()), AnyCoefficient::Host(alpha));
    blas3::driver::trsm(class.queue, Side::Left, alpha, triangle, x.view_mut().top(order)?)?;
    class.restore(&x, b)
}
