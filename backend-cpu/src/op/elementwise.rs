//! The ops that make each element of a few others: sums, scalings, rotations and rank updates.

use tessal_core::op::{Geam, Ger, Multiplier, Rotate, Rotation, Scale, Value, scaled};
use tessal_core::{Field, Result, Scalar};

use super::walk::{Block, each_block, each_uniform_block};
use crate::kernel::Kernels;
use crate::lines::{conjugate_if, in_place, map, zip};
use crate::mat::Mat;
use crate::threads::Threads;

/// The value that an element of `a` stands for.
#[inline(always)]
fn wide<T: Scalar>(a: Mat<T>, stored: T) -> T::Acc {
    conjugate_if(a.conjugated, stored.widen())
}

/// `c = factor a`.
///
/// # Safety
/// Both are valid columns of one length.
unsafe fn scale_column<T: Scalar>(factor: T::Acc, a: Mat<T>, c: Mat<T>) {
    // SAFETY: the conditions are the same.
    unsafe { map(a, c, |x| T::narrow(scaled(factor, wide(a, x)))) }
}

/// `y += factor x`, by the kernel if it can take them.
///
/// # Safety
/// Both are valid columns of one length.
unsafe fn add_multiple<T: Scalar>(
    kernels: &Kernels<T::Acc>,
    mut factor: T::Acc,
    x: Mat<T>,
    y: Mat<T>,
) {
    // The kernel would take a real factor's imaginary zero into its products.
    let suits = !T::PRECISION.is_complex() || (!x.conjugated && factor.imag() != T::Real::ZERO);
    // SAFETY: the caller vouches for the columns, and the kernel gets only contiguous ones.
    unsafe {
        match (in_place(x), in_place(y)) {
            (Some(x), Some(y)) if suits => {
                (kernels.add_columns)(x, Mat::column_major(&raw mut factor, 1, 1), y.at(0, 0))
            }
            _ => zip([x, y], |[p, q]| *q = T::narrow((*q).widen() + scaled(factor, wide(x, *p)))),
        }
    }
}

/// `C = α A + β B`.
///
/// # Safety
/// See the parent module.
pub unsafe fn geam<T: Scalar>(
    op: &Geam,
    kernels: &Kernels<T::Acc>,
    threads: Threads,
) -> Result<()> {
    let operands = [&op.a, op.b.as_ref().unwrap_or(&op.c), &op.c];
    // SAFETY: the operands are valid, and each task has a block to itself.
    let task = |block: &Block| unsafe {
        let [alpha, beta] = [&op.alpha, &op.beta].map(|v| v.of::<T::Acc>(block.member));
        let (matrices, zero) = (operands.map(|operand| block.of::<T>(operand).plain), T::Acc::ZERO);
        if op.b.is_none() && alpha == zero && beta == T::Acc::ONE {
            return;
        }
        block.each_line(|rows, j| {
            let [a, b, c] = matrices.map(|matrix| matrix.block(rows.clone(), j..j + 1));
            let sum = |x, y| T::narrow(scaled(alpha, wide(a, x)) + scaled(beta, wide(b, y)));
            match (alpha == zero, beta == zero) {
                (true, true) => zip([c], |[c]| *c = T::ZERO),
                (true, false) => scale_column(beta, b, c),
                (false, true) => scale_column(alpha, a, c),
                _ if op.b.is_none() && beta == T::Acc::ONE => add_multiple(kernels, alpha, a, c),
                // The compiler's test for overlap would take `b` and `c` for rivals, and not vectorise.
                _ if op.b.is_none() => zip([a, c], |[x, z]| *z = sum(*x, *z)),
                _ => zip([a, b, c], |[x, y, z]| *z = sum(*x, *y)),
            }
        });
    };
    match (&op.alpha, &op.beta) {
        (Value::Host(_), Value::Host(_)) => {
            each_uniform_block(&op.c, &operands, &[], threads, &task)
        }
        _ => each_block(&op.c, &operands, threads, &task),
    }
}

/// Multiplies each element by a scalar, or by an element of another matrix.
///
/// # Safety
/// See the parent module.
pub unsafe fn scale<T: Scalar>(op: &Scale, threads: Threads) -> Result<()> {
    let operands = [op.a.as_ref().unwrap_or(&op.c), &op.c];
    // SAFETY: the operands are valid, and each task has a block to itself.
    let task = |block: &Block| unsafe {
        let matrices = operands.map(|operand| block.of::<T>(operand).plain);
        block.each_line(|rows, j| {
            let [a, c] = matrices.map(|matrix| matrix.block(rows.clone(), j..j + 1));
            let by = match &op.by {
                Multiplier::Scalar(factor) => {
                    return scale_column(factor.of(block.member), a, c);
                }
                Multiplier::Elements(factors) => block.of::<T>(factors).column(rows, j),
                _ => unreachable!("`run` has declined it"),
            };
            match by.down {
                0 => scale_column(wide(by, by.get(0, 0)), a, c),
                _ => zip([by, a, c], |[f, x, z]| *z = T::narrow(scaled(wide(by, *f), wide(a, *x)))),
            }
        });
    };
    match &op.by {
        Multiplier::Elements(by) => {
            each_uniform_block(&op.c, &operands, &[Some(by)], threads, &task)
        }
        Multiplier::Scalar(Value::Host(_)) => {
            each_uniform_block(&op.c, &operands, &[], threads, &task)
        }
        _ => each_block(&op.c, &operands, threads, &task),
    }
}

/// Applies a plane rotation, or a swap, to pairs of elements.
///
/// # Safety
/// See the parent module.
pub unsafe fn rotate<T: Scalar>(op: &Rotate, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid, and each task has a block to itself.
    each_block(&op.x, &[&op.y], threads, &|block| unsafe {
        let matrices = [&op.x, &op.y].map(|operand| block.of::<T>(operand).plain);
        let h = op.rotation.on_host(block.member).map(|h| h.map(T::Acc::from_c64));
        block.each_line(|rows, j| {
            let columns = matrices.map(|matrix| matrix.block(rows.clone(), j..j + 1));
            if let Some([h11, h21, h12, h22]) = h {
                zip(columns, |[x, y]| {
                    let (p, q) = ((*x).widen(), (*y).widen());
                    *y = T::narrow(scaled(h21, p) + scaled(h22, q));
                    *x = T::narrow(scaled(h11, p) + scaled(h12, q));
                });
            } else if matches!(op.rotation, Rotation::Swap) {
                zip(columns, |[x, y]| (*x, *y) = (*y, *x));
            }
        });
    })
}

/// Adds an outer product of rank one or two.
///
/// # Safety
/// See the parent module.
pub unsafe fn ger<T: Scalar>(op: &Ger, kernels: &Kernels<T::Acc>, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid, and each task has a block to itself.
    each_block(&op.a, &[], threads, &|block| unsafe {
        let (alpha, a) = (op.alpha.of::<T::Acc>(block.member), block.of::<T>(&op.a));
        let vectors = if block.transposed { [&op.y, &op.x] } else { [&op.x, &op.y] };
        let [x, y] = vectors.map(|operand| Mat::<T>::of(operand, block.member));
        if alpha == T::Acc::ZERO {
            return;
        }
        block.each_stored(&a, |rows, j| {
            let part = |vector: Mat<T>| vector.block(rows.clone(), 0..1);
            let factor = |vector: Mat<T>| scaled(alpha, wide(vector, vector.get(j, 0)));
            let (column, first) = (a.column(rows.clone(), j), factor(y));
            if op.rank_two {
                let (second, hermitian) = (factor(x), a.is_hermitian());
                zip([part(x), part(y), column], |[p, q, z]| {
                    let mirror = conjugate_if(hermitian, wide(y, *q) * second);
                    *z = T::narrow((*z).widen() + wide(x, *p) * first + mirror);
                });
            } else {
                add_multiple(kernels, first, part(x), column);
            }
            if a.is_hermitian() && rows.contains(&j) {
                *a.at(j, j) = T::narrow(a.diagonal(j));
            }
        });
    })
}
