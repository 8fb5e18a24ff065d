//! LU and Cholesky of a matrix that is in cache.
//!
//! They look left within a narrow panel, and then update the columns to its right one by one. Each
//! element takes its terms in order, so the panels change no bit.

use std::slice;

use num_traits::Float;
use tessal_core::op::Divisor;
use tessal_core::{Field, Scalar};

use super::column::{SIDE_BY_SIDE, add_columns, divide, find_largest, first_largest};
use crate::mat::Mat;
use crate::simd::{Vector, parts};

/// The columns of a panel, whose factors stay in registers while it updates a column.
const PANEL: usize = SIDE_BY_SIDE;

/// The most rows for which LU works one element at a time, and so takes any strides. Such short
/// columns do not repay vectors.
pub const SCALAR_GETRF: usize = 16;

/// The largest order for which Cholesky works one element at a time, and so takes any strides.
pub const fn scalar_potrf_order<T: Field>() -> usize {
    32 / parts::<T>()
}

/// LU with any row interchanges, as `Getrf` defines it. It returns the first zero pivot.
///
/// # Safety
/// `a` is valid, with no fewer rows than columns. Its columns are contiguous if it has more rows
/// than [`SCALAR_GETRF`]. `pivots` has a row for each column.
#[inline(always)]
pub unsafe fn getrf<T: Field, V: Vector<Real = T::Real>>(
    a: Mat<T>,
    pivots: Option<Mat<u32>>,
    first: usize,
) -> Option<usize> {
    let (m, mut failure) = (a.rows, None);
    if m <= SCALAR_GETRF {
        // SAFETY: the conditions are the same.
        return unsafe { scalar_getrf::<T, V>(a, pivots, first) };
    }
    for j in 0..a.cols {
        // SAFETY: all indices are within `a`, and each slice is dropped before `a` is used again.
        unsafe {
            let start = j / PANEL * PANEL;
            if j == start && j > 0 {
                update_right::<T, V>(a.block(j - PANEL..m, j - PANEL..a.cols));
            }
            // u = L11⁻¹ a1
            for p in start..j {
                let factor = -a.get(p, j);
                for i in p + 1..j {
                    a.set(i, j, V::scale_add_one(a.get(i, p), factor, a.get(i, j)));
                }
            }
            // a2 -= L21 u
            add_columns::<T, V>(
                a.block(j..m, start..j),
                a.block(start..j, j..j + 1),
                |u| -u,
                a.at(j, j),
            );
            if let Some(pivots) = pivots {
                let row = j + first_largest(slice::from_raw_parts(a.at(j, j), m - j), T::abs1);
                pivots.set(j, 0, (first + row) as u32);
                a.swap_rows(j, row);
            }
            let pivot = a.get(j, j);
            if pivot == T::ZERO {
                failure.get_or_insert(j);
            } else {
                divide::<T, V>(slice::from_raw_parts_mut(a.at(j + 1, j), m - j - 1), pivot);
            }
        }
    }
    failure
}

/// [`getrf`] one element at a time.
///
/// # Safety
/// As for [`getrf`].
#[inline(always)]
unsafe fn scalar_getrf<T: Field, V: Vector<Real = T::Real>>(
    a: Mat<T>,
    pivots: Option<Mat<u32>>,
    first: usize,
) -> Option<usize> {
    // The bounds tell the compiler that no loop is worth vectors.
    let (m, n, mut failure) = (a.rows.min(SCALAR_GETRF), a.cols.min(SCALAR_GETRF), None);
    for j in 0..n {
        // SAFETY: all indices are within `a`.
        unsafe {
            if let Some(pivots) = pivots {
                let mut best = (0, T::Real::neg_infinity());
                let nan = find_largest(&mut best, (j..m).map(|i| (i, a.get(i, j).abs1())));
                let row = nan.unwrap_or(best.0);
                pivots.set(j, 0, (first + row) as u32);
                a.block(0..m, 0..n).swap_rows(j, row);
            }
            let (pivot, divisor) = (a.get(j, j), Divisor::new(a.get(j, j)));
            if pivot == T::ZERO {
                failure.get_or_insert(j);
            }
            for i in j + 1..m {
                let l = if pivot == T::ZERO { a.get(i, j) } else { divisor.divide(a.get(i, j)) };
                a.set(i, j, l);
                for col in j + 1..n {
                    a.set(i, col, V::scale_add_one(l, -a.get(j, col), a.get(i, col)));
                }
            }
        }
    }
    failure
}

/// Applies the factored panel at the left of `a` to its other columns.
///
/// # Safety
/// `a` is valid, with contiguous columns and at least a panel's rows and columns.
#[inline(always)]
unsafe fn update_right<T: Field, V: Vector<Real = T::Real>>(a: Mat<T>) {
    let l21 = a.block(PANEL..a.rows, 0..PANEL);
    for j in PANEL..a.cols {
        // SAFETY: all indices are within `a`.
        unsafe {
            // u = L11⁻¹ a1
            let mut u = *a.at(0, j).cast::<[T; PANEL]>();
            for p in 0..PANEL {
                for i in 0..PANEL {
                    if i > p {
                        u[i] = V::scale_add_one(*a.at(0, p).add(i), -u[p], u[i]);
                    }
                }
            }
            *a.at(0, j).cast() = u;
            // a2 -= L21 u
            let u = Mat::column_major(u.as_mut_ptr(), PANEL, 1);
            add_columns::<T, V>(l21, u, |u| -u, a.at(PANEL, j));
        }
    }
}

/// Cholesky on the lower triangle. It stops at the first pivot that is not positive, and returns it.
///
/// # Safety
/// `a` is square, and its lower triangle is valid. Its columns are contiguous if its order is over
/// [`scalar_potrf_order`].
#[inline(always)]
pub unsafe fn potrf<T: Field, V: Vector<Real = T::Real>>(a: Mat<T>) -> Option<usize> {
    let n = a.rows;
    if n <= scalar_potrf_order::<T>() {
        // SAFETY: the conditions are the same.
        return unsafe { scalar_potrf::<T, V>(a) };
    }
    for j in 0..n {
        // SAFETY: all indices are in the lower triangle.
        unsafe {
            // A panel's first column takes the panel before, as do all later columns. Its other
            // columns take the part of the panel to their left.
            let (finished, updated) = match j % PANEL {
                0 if j > 0 => (j - PANEL..j, j..n),
                done => (j - done..j, j..j + 1),
            };
            for col in updated {
                // a2 -= L2 lᴴ, where l is the first row of L2
                let l2 = a.block(col..n, finished.clone());
                let l = l2.block(0..1, 0..l2.cols).transpose();
                add_columns::<T, V>(l2, l, |l| -l.conjugate(), a.at(col, col));
            }
            let pivot = a.get(j, j).real();
            if pivot <= T::Real::ZERO || pivot.is_nan() {
                return Some(j);
            }
            let root = T::from_real(pivot.sqrt());
            a.set(j, j, root);
            divide::<T, V>(slice::from_raw_parts_mut(a.at(j + 1, j), n - j - 1), root);
        }
    }
    None
}

/// [`potrf`] one element at a time.
///
/// # Safety
/// `a` is square, and its lower triangle is valid.
#[inline(always)]
unsafe fn scalar_potrf<T: Field, V: Vector<Real = T::Real>>(a: Mat<T>) -> Option<usize> {
    /// The rows whose sums are formed side by side. The last row stands in for any beyond it.
    const ROWS: usize = 4;
    let n = a.rows;
    for j in 0..n {
        let (mut top, mut root) = (j, T::Real::ZERO);
        while top < n {
            let rows: [usize; ROWS] = std::array::from_fn(|r| (top + r).min(n - 1));
            // SAFETY: all indices are in the lower triangle.
            unsafe {
                let mut rests = rows.map(|i| a.get(i, j));
                for p in 0..j {
                    let factor = -a.get(j, p).conjugate();
                    for r in 0..ROWS {
                        rests[r] = V::scale_add_one(a.get(rows[r], p), factor, rests[r]);
                    }
                }
                if top == j {
                    let pivot = rests[0].real();
                    if pivot <= T::Real::ZERO || pivot.is_nan() {
                        a.set(j, j, rests[0]);
                        return Some(j);
                    }
                    root = pivot.sqrt();
                }
                for r in 0..ROWS {
                    a.set(
                        rows[r],
                        j,
                        T::from_parts(rests[r].real() / root, rests[r].imag() / root),
                    );
                }
            }
            top += ROWS;
        }
        // SAFETY: the element is on the diagonal.
        unsafe { a.set(j, j, T::from_real(root)) };
    }
    None
}
