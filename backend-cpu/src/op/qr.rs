//! Householder QR of a panel, and with column pivoting: one thread for each matrix.

use std::slice;

use num_traits::Float;
use tessal_core::op::{Geqp3, Geqrf, Operation, Reflector, Rescale, Reused, largest_part, scaled};
use tessal_core::{Field, Result, Scalar};

use super::runs::{DOT_RUN, in_runs};
use crate::kernel::{Kernels, first_largest};
use crate::mat::Mat;
use crate::scratch::{Scratch, by_columns};
use crate::threads::{MOVE, Threads};

/// A shorter column does not repay a call of a kernel.
const SHORT: usize = 32;

/// Factors a panel, as LAPACK's geqrt2 does.
///
/// # Safety
/// See the parent module.
pub unsafe fn geqrf<T: Field>(op: &Geqrf, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    let (rows, n, first) = (op.a.rows(), op.a.cols(), op.first);
    // SAFETY: each task has a member to itself, and scratch of the sizes that `factor` needs.
    threads.each(op.a.count(), work(op), &|member| unsafe {
        let (a, tau) = (Mat::<T>::of(&op.a, member), Mat::of(&op.tau, member));
        let source = op.source.as_ref().map(|source| Mat::of(source, member));
        let scratch = Scratch::<T>::new(n * (2 * n + 1))?;
        let [r, t] = [0, n * n].map(|start| Mat::column_major(scratch.at(start), n, n));
        by_columns(
            a.block(first..rows, 0..n),
            source,
            |from, to| copy(from, to),
            |v| factor(kernels, v, [r, t], scratch.at(2 * n * n)),
        )?;
        (0..n).for_each(|j| tau.set(j, 0, t.get(j, j)));
        let Some(r_and_t) = &op.r_and_t else {
            (0..n).for_each(|j| copy(r.block(0..j + 1, j..j + 1), a.block(first..rows, j..n)));
            return Ok(());
        };
        let [to_r, to_t] = r_and_t.each_ref().map(|operand| Mat::of(operand, member));
        copy(a.block(0..first, 0..n), to_r);
        (0..n).for_each(|j| (0..first).for_each(|i| a.set(i, j, T::ZERO)));
        copy(r, to_r.block(first..first + n, 0..n));
        copy(t, to_t);
        Ok(())
    })
}

/// Factors a panel. It leaves `V` in full in `a`, and writes all of `R` and `T`. It looks left, so each column is written while it is in cache.
///
/// # Safety
/// All are valid with contiguous columns, and `w` has an element for each column.
unsafe fn factor<T: Field>(kernels: &Kernels<T>, a: Mat<T>, [r, t]: [Mat<T>; 2], w: *mut T) {
    let (m, n) = (a.rows, a.cols);
    // SAFETY: all indices are within the matrices, and column `j` is no part of `v`.
    unsafe {
        for j in 0..n {
            let back = match j {
                0 => T::ONE,
                _ => bring_into_range(kernels, slice::from_raw_parts_mut(a.at(0, j), m)),
            };
            apply_earlier(kernels, a.block(0..m, 0..j + 1), t, w);
            let (beta, tau) = reflect(kernels, slice::from_raw_parts_mut(a.at(j, j), m - j));
            for i in 0..n {
                r.set(
                    i,
                    j,
                    if i < j { scaled(back, a.at(i, j).replace(T::ZERO)) } else { T::ZERO },
                );
                t.set(i, j, T::ZERO);
            }
            r.set(j, j, scaled(back, beta));
            extend_t(kernels, a.block(0..m, 0..j + 1), tau, t, w);
        }
    }
}

/// Applies the earlier reflectors to the next column: `x -= V Tᴴ Vᴴ x`, where `a` is `[V x]`.
///
/// # Safety
/// As for [`factor`].
pub(super) unsafe fn apply_earlier<T: Field>(
    kernels: &Kernels<T>,
    a: Mat<T>,
    t: Mat<T>,
    w: *mut T,
) {
    let j = a.cols - 1;
    let (v, column) = (a.block(0..a.rows, 0..j), a.at(0, j));
    // SAFETY: all indices are within the matrices, and the column is no part of `v`.
    unsafe {
        products(kernels, v, column, w);
        for i in (0..j).rev() {
            let terms = (0..=i).map(|p| t.get(p, i).conjugate() * *w.add(p));
            *w.add(i) = terms.fold(T::ZERO, |sum, term| sum - term);
        }
        (kernels.add_columns)(v, Mat::column_major(w, j, 1), column);
    }
}

/// Takes a step of larft. It turns a column of zeros in `T` into that for the last column of `V`: `τ (e(j) − T Vᴴ v(j))`.
///
/// # Safety
/// As for [`factor`].
pub(super) unsafe fn extend_t<T: Field>(
    kernels: &Kernels<T>,
    v: Mat<T>,
    tau: T,
    t: Mat<T>,
    w: *mut T,
) {
    let j = v.cols - 1;
    // SAFETY: all indices are within the matrices.
    unsafe {
        products(kernels, v.block(j..v.rows, 0..j), v.at(j, j), w);
        for p in 0..j {
            let weight = -tau * *w.add(p);
            (0..=p).for_each(|i| *t.at(i, j) += t.get(i, p) * weight);
        }
        t.set(j, j, tau);
    }
}

/// Takes steps of QR with column pivoting, as LAPACK's laqp2 does.
///
/// # Safety
/// See the parent module.
pub unsafe fn geqp3<T: Field>(op: &Geqp3, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    let (m, n) = (op.a.rows(), op.a.cols());
    // SAFETY: each task has a member to itself, and the slices are of different columns.
    threads.each(op.a.count(), work(op), &|member| unsafe {
        let (taus, pivots) = (Mat::of(&op.tau, member), Mat::of(&op.pivots, member));
        let (given, scratch) = (Mat::of(&op.norms, member), Scratch::<T::Real>::new(n)?);
        copy(given, scratch.matrix(n, 1));
        let norms = slice::from_raw_parts_mut(scratch.at(0), n);
        by_columns(
            Mat::<T>::of(&op.a, member),
            None,
            |from, to| copy(from, to),
            |a| {
                for (step, j) in (op.done..).take(taus.rows).enumerate() {
                    let pivot =
                        j + if j < op.fixed { 0 } else { first_largest(&norms[j..], |x| x) };
                    pivots.set(step, 0, (op.first + pivot) as u32);
                    a.transpose().swap_rows(j, pivot);
                    norms.swap(j, pivot);
                    let (beta, tau) =
                        reflect(kernels, slice::from_raw_parts_mut(a.at(j, j), m - j));
                    let v = a.block(j..m, j..j + 1);
                    for (col, norm) in norms.iter_mut().enumerate().skip(j + 1) {
                        let mut weight = T::ZERO;
                        products(kernels, v, a.at(j, col), &mut weight);
                        weight *= -tau.conjugate();
                        (kernels.add_columns)(
                            v,
                            Mat::column_major(&mut weight, 1, 1),
                            a.at(j, col),
                        );
                        *norm = length(kernels, slice::from_raw_parts(a.at(j + 1, col), m - j - 1));
                    }
                    a.set(j, j, beta);
                    taus.set(step, 0, tau);
                }
            },
        )?;
        copy(scratch.matrix(n, 1), given);
        Ok(())
    })
}

fn work(op: &impl Operation) -> usize {
    let shape = op.shape();
    (shape.m * shape.n * shape.batch).saturating_mul(2 * shape.k + MOVE)
}

/// Copies into the corner of `to`.
///
/// # Safety
/// Both are valid, and `to` is large enough.
pub(super) unsafe fn copy<T: Copy>(from: Mat<T>, to: Mat<T>) {
    let (from, to) = if to.runs_down() { (from, to) } else { (from.transpose(), to.transpose()) };
    for j in 0..from.cols {
        // SAFETY: the caller vouches for the elements.
        (0..from.rows).for_each(|i| unsafe { to.set(i, j, from.get(i, j)) });
    }
}

/// `w = Vᴴ x`.
///
/// # Safety
/// As for the kernel `add_dots`.
unsafe fn products<T: Field>(kernels: &Kernels<T>, mut v: Mat<T>, x: *const T, w: *mut T) {
    v.conjugated = T::PRECISION.is_complex();
    // SAFETY: the conditions are passed on for some of the rows, and all bits zero are the number zero.
    unsafe {
        w.write_bytes(0, v.cols);
        in_runs(0..v.rows, DOT_RUN, w, v.cols, |rows| {
            (kernels.add_dots)(v.block(rows.clone(), 0..v.cols), x.add(rows.start), w);
        });
    }
}

/// `‖x‖²`, which may have overflowed or underflowed.
pub(super) fn squares<T: Field>(kernels: &Kernels<T>, x: &[T]) -> T::Real {
    if x.len() < SHORT {
        return x.iter().fold(T::Real::ZERO, |sum, &x| sum + (x.conjugate() * x).real());
    }
    let (column, mut sum) = (Mat::column_major(x.as_ptr().cast_mut(), x.len(), 1), T::ZERO);
    // SAFETY: the column is only read, and kernels exist only for this processor's instructions.
    unsafe { products(kernels, column, x.as_ptr(), &mut sum) };
    sum.real()
}

/// Whether a sum of squares is so far from both ends of the range that scaling would change no bit.
fn is_safe<R: Float>(squares: R) -> bool {
    squares >= R::min_positive_value().sqrt() && squares <= R::max_value() * R::epsilon()
}

/// The power of two by which [`Reflector`] would scale `x`.
fn scale_of<T: Field>(x: &[T]) -> T {
    let size = x.get(first_largest(x, T::abs1)).map_or(T::Real::ZERO, |x| x.abs1());
    T::from_real(Reflector::<T>::scale(size))
}

/// Scales a column so that reflectors can be applied to it, and gives the factor that undoes that.
fn bring_into_range<T: Field>(kernels: &Kernels<T>, x: &mut [T]) -> T {
    let size = match x.len() {
        ..SHORT => x.iter().fold(T::Real::ZERO, |sum, x| sum + x.abs1()),
        _ => squares(kernels, x),
    };
    if is_safe(size) {
        return T::ONE;
    }
    let factor = Rescale::factor(largest_part(x[first_largest(x, largest_part)]));
    x.iter_mut().for_each(|x| *x = scaled(T::from_real(factor), *x));
    T::from_real(factor.recip())
}

/// `‖x‖`.
fn length<T: Field>(kernels: &Kernels<T>, x: &[T]) -> T::Real {
    match squares(kernels, x) {
        sum if is_safe(sum) => sum.sqrt(),
        _ => {
            let scale = scale_of(x);
            let lifted = Reused::from_iter(x.iter().map(|&x| scaled(scale, x)));
            squares(kernels, &lifted).sqrt() / scale.real()
        }
    }
}

/// Overwrites a column with the vector of its reflector, and returns `β` and `τ`, as LAPACK's larfg does.
pub(super) fn reflect<T: Field>(kernels: &Kernels<T>, x: &mut [T]) -> (T, T) {
    let (mut scale, mut sum) = (T::ONE, squares(kernels, &x[1..]));
    if x.len() > 1 && !is_safe(sum) || !is_safe(sum + x[0].abs1().powi(2)) {
        scale = scale_of(x);
        x.iter_mut().for_each(|x| *x = scaled(scale, *x));
        sum = squares(kernels, &x[1..]);
    }
    let Reflector { beta, tau, factor, .. } = Reflector::new(x[0], sum);
    x.iter_mut().for_each(|x| *x *= factor);
    x[0] = T::ONE;
    (T::from_real(beta / scale.real()), tau)
}
