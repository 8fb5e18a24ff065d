//! The product: its special cases, and the choice between the thin and a blocked algorithm.

use tessal_core::op::{Gemm, Gemv, Operand, Operation, Value};
use tessal_core::tuning::Tuning;
use tessal_core::view::Structure;
use tessal_core::{Result, Scalar};

use super::packed::Blocks;
use super::product::Product;
use super::thin;
use crate::kernel::Kernels;

use crate::shaped::Shaped;
use crate::threads::{MOVE, Threads};

/// An algorithm for any product whose `C` runs down, and whose inner size is not zero.
pub type Blocked<T, U> =
    unsafe fn(Product<T, U>, &Kernels<<T as Scalar>::Acc>, Blocks, Threads) -> Result<()>;

/// Gives `multiply` each member that has a product to add, and scales the others. One element of
/// `C` takes `work`.
///
/// # Safety
/// The operands are valid.
unsafe fn each_product<T: Scalar, U: Scalar<Acc = T::Acc>>(
    factors: [&Value; 2],
    [a, b, c]: [&Operand; 3],
    work: usize,
    threads: Threads,
    multiply: &(dyn Fn(Product<T, U>, Threads) -> Result<()> + Sync),
) -> Result<()> {
    let work = (c.rows() * c.cols()).saturating_mul(work);
    // SAFETY: the caller vouches for the operands, and each task has a member to itself.
    threads.each_member(c.count(), work, &|member, threads| unsafe {
        let [alpha, beta] = factors.map(|factor| factor.of(member));
        let [a, b] = [a, b].map(|operand| Shaped::of(operand, member));
        let product = Product { alpha, a, b, beta, c: Shaped::of(c, member) };
        match alpha == T::Acc::ZERO || a.plain.cols == 0 {
            true => product.scale(threads),
            false => multiply(product, threads),
        }
    })
}

/// `C = α A B + β C`, by the thin algorithm if `C` has few rows or columns, and otherwise by `blocked`.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Scalar, U: Scalar<Acc = T::Acc>>(
    op: &Gemm,
    blocked: Blocked<T, U>,
    kernels: &Kernels<T::Acc>,
    tuning: &Tuning,
    threads: Threads,
) -> Result<()> {
    let (blocks, work) = (Blocks::tuned(tuning, op.shape(), kernels), op.a.cols() + MOVE);
    let is_thin = |product: &&Product<T, U>| {
        product.c.plain.cols <= thin::MOST_COLUMNS && product.b.structure == Structure::General
    };
    // SAFETY: the operands are valid, and each algorithm gets a product that it takes.
    unsafe {
        each_product(
            [&op.alpha, &op.beta],
            [&op.a, &op.b, &op.c],
            work,
            threads,
            &|product, threads| {
                let product = product.running_down();
                match [product, product.transpose()].iter().find(is_thin) {
                    Some(product) => thin::multiply(product, kernels, threads),
                    None => blocked(product, kernels, blocks, threads),
                }
            },
        )
    }
}

/// `y = α A x + β y`.
///
/// # Safety
/// See the parent module.
pub unsafe fn gemv<T: Scalar>(
    op: &Gemv,
    kernels: &Kernels<T::Acc>,
    threads: Threads,
) -> Result<()> {
    let work = (op.shape().k + 1).saturating_mul(MOVE);
    // SAFETY: the operands are valid, and `x` is one general column.
    unsafe {
        each_product(
            [&op.alpha, &op.beta],
            [&op.a, &op.x, &op.y],
            work,
            threads,
            &|product, threads| thin::multiply::<T, T>(&product, kernels, threads),
        )
    }
}
