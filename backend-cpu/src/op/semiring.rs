//! The products with a minimum in them. A task owns a block of `C`, and takes its terms in order.

use std::array::from_fn;
use std::ops::Range;

use tessal_core::op::{Algebra, Semiring};
use tessal_core::{Real, Result, Scalar};

use super::runs::{COLUMN_RUN, in_runs};
use crate::mat::{Mat, piece, pieces};
use crate::scratch::Scratch;
use crate::threads::{MOVE, Threads};

/// The side of a block of each matrix.
const SIDE: usize = 64;

/// The rows whose results stay in registers. It divides `SIDE`.
const STRIP: usize = 16;

/// A block by columns. A smaller block is padded with zeros.
type Square<R> = [[R; SIDE]; SIDE];

#[inline(always)]
fn min_or_nan<R: Real>(x: R, y: R) -> R {
    if x.is_nan() | (x < y) { x } else { y }
}

/// `to = factor a`, where `a` is not read if the factor is zero.
///
/// # Safety
/// `a` is valid.
unsafe fn load<R: Real, T: Scalar<Acc = R>>(factor: R, a: Mat<T>, to: &mut Square<R>) {
    for (j, column) in to[..a.cols].iter_mut().enumerate() {
        let read = if factor == R::ZERO { 0 } else { a.rows };
        // SAFETY: the element is in `a`.
        (0..read).for_each(|i| column[i] = factor * unsafe { a.get(i, j) }.widen());
        column[read..].fill(R::ZERO);
    }
}

/// `C(i, j) = step(C(i, j), A(i, p), B(p, j))` for each `p`, on `m × n` and more rows of zeros.
fn accumulate<R: Real>(
    [a, b, c]: &mut [Square<R>; 3],
    [m, n, k]: [usize; 3],
    step: impl Fn(R, R, R) -> R,
) {
    for strip in 0..m.div_ceil(STRIP) {
        for (c, b) in c[..n].iter_mut().zip(b.iter()) {
            let results = &mut c.as_chunks_mut::<STRIP>().0[strip];
            *results = a[..k].iter().zip(b).fold(*results, |results, (a, &b)| {
                let a = &a.as_chunks::<STRIP>().0[strip];
                from_fn(|i| step(results[i], a[i], b))
            });
        }
    }
}

/// Computes a min-plus or a plus-min product.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<R: Real, T: Scalar<Acc = R>>(op: &Semiring, threads: Threads) -> Result<()> {
    let (m, n, k) = (op.c.rows(), op.c.cols(), op.a.cols());
    let (down, work) = (m.div_ceil(SIDE), (m * n).saturating_mul((k + 1) * MOVE));
    threads.each_member(op.c.count(), work, &|member, threads| {
        // SAFETY: the operands are valid, and each task has a block of `C` and scratch to itself.
        threads.each(down * n.div_ceil(SIDE), work, &|task| unsafe {
            let [alpha, beta] = [&op.alpha, &op.beta].map(|factor| factor.of::<R>(member));
            let [a, b, c] = [&op.a, &op.b, &op.c].map(|operand| Mat::<T>::of(operand, member));
            let [rows, cols]: [Range<usize>; 2] =
                [piece(&(0..m), SIDE, task % down), piece(&(0..n), SIDE, task / down)];
            let (c, scratch) = (c.block(rows.clone(), cols.clone()), Scratch::new(1)?);
            let blocks: *mut [Square<R>; 3] = scratch.at(0);
            load(beta, c, &mut (*blocks)[2]);
            let run = if op.algebra == Algebra::PlusMin { COLUMN_RUN } else { usize::MAX };
            in_runs(0..k, run, (&raw mut (*blocks)[2]).cast::<R>(), SIDE * c.cols, |terms| {
                let blocks = &mut *blocks;
                for inner in pieces(terms, SIDE) {
                    let sizes = [c.rows, c.cols, inner.len()];
                    load(alpha, a.block(rows.clone(), inner.clone()), &mut blocks[0]);
                    load(alpha, b.block(inner, cols.clone()), &mut blocks[1]);
                    match op.algebra {
                        Algebra::MinPlus => {
                            accumulate(blocks, sizes, |c, a, b| min_or_nan(c, a + b))
                        }
                        _ => accumulate(blocks, sizes, |c, a, b| c + min_or_nan(a, b)),
                    }
                }
            });
            for (j, column) in (&*blocks)[2][..c.cols].iter().enumerate() {
                (0..c.rows).for_each(|i| c.set(i, j, T::narrow(column[i])));
            }
            Ok(())
        })
    })
}
