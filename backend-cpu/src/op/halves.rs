//! The product of halves: blocks are widened to `f32` and multiplied there, and each element of the
//! result is rounded once.

use tessal_core::op::{Gemm, Operation};
use tessal_core::tuning::Tuning;
use tessal_core::view::Structure;
use tessal_core::{Result, Scalar};

use super::gemm::Product;
use super::packed::Blocks;
use crate::kernel::Kernels;
use crate::mat::{Mat, pieces};
use crate::scratch::Scratch;
use crate::threads::{MOVE, Threads};

/// The side of a block: large enough that widening costs little beside the product.
const SIDE: usize = 1024;

/// Calls `task(i, j)` for each element of `a`, in the order of its memory.
fn each_element<T: Copy>(
    a: Mat<T>,
    threads: Threads,
    task: impl Fn(usize, usize) + Sync,
) -> Result<()> {
    let (down, work) = (a.runs_down(), a.rows * a.cols * MOVE);
    threads.each(if down { a.cols } else { a.rows }, work, &|line| {
        match down {
            true => (0..a.rows).for_each(|i| task(i, line)),
            false => (0..a.cols).for_each(|j| task(line, j)),
        }
        Ok(())
    })
}

/// A copy of `a` in `room`, which runs the same way.
///
/// # Safety
/// `a` is valid.
unsafe fn widen<T: Scalar<Acc = f32>>(
    a: Mat<T>,
    room: &Scratch<f32>,
    threads: Threads,
) -> Result<Mat<f32>> {
    let wide = if a.runs_down() {
        room.matrix(a.rows, a.cols)
    } else {
        room.matrix(a.cols, a.rows).transpose()
    };
    // SAFETY: both matrices hold the element, and only one task has it.
    each_element(a, threads, |i, j| unsafe { wide.set(i, j, a.get(i, j).widen()) }).map(|()| wide)
}

/// # Safety
/// See the parent module.
pub unsafe fn multiply<T: Scalar<Acc = f32>>(
    op: &Gemm,
    kernels: &Kernels<f32>,
    tuning: &Tuning,
    threads: Threads,
) -> Result<()> {
    let shape = op.shape();
    let blocks = Blocks::tuned(tuning, shape, kernels);
    let work = (shape.m * shape.n).saturating_mul(shape.k + MOVE);
    // SAFETY: the operands are valid, and each task has a member and scratch of its own.
    threads.each_member(shape.batch, work, &|member, threads| unsafe {
        let [alpha, beta] = [&op.alpha, &op.beta].map(|value| f32::from_c64(value.on_host(member)));
        let [a, b, c] = [&op.a, &op.b, &op.c].map(|operand| Mat::<T>::of(operand, member));
        let k = if alpha == 0.0 { 0 } else { shape.k };
        if k == 0 && beta == 1.0 {
            return Ok(());
        }
        let room = |rows: usize, cols: usize| Scratch::new(rows.min(SIDE) * cols.min(SIDE));
        let (a_room, b_room, sum_room) =
            (room(c.rows, k)?, room(k, c.cols)?, room(c.rows, c.cols)?);
        for cols in pieces(0..c.cols, SIDE) {
            for rows in pieces(0..c.rows, SIDE) {
                let sums = sum_room.matrix(rows.len(), cols.len());
                for inner in pieces(0..k, SIDE) {
                    let product = Product {
                        alpha: 1.0,
                        beta: if inner.start == 0 { 0.0 } else { 1.0 },
                        a: widen(a.block(rows.clone(), inner.clone()), &a_room, threads)?,
                        b: widen(b.block(inner, cols.clone()), &b_room, threads)?,
                        c: sums,
                        structure: Structure::General,
                    };
                    product.run(kernels, blocks, threads)?;
                }
                let c = c.block(rows, cols.clone());
                each_element(c, threads, |i, j| {
                    let old = if beta == 0.0 { 0.0 } else { beta * c.get(i, j).widen() };
                    c.set(i, j, T::narrow(if k == 0 { old } else { alpha * sums.get(i, j) + old }));
                })?;
            }
        }
        Ok(())
    })
}
