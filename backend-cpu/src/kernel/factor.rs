//! Unblocked factorizations. They look left, so each column is written while it is in cache.

use std::slice;

use num_traits::Float;
use tessal_core::{Field, Scalar};

use super::column::{add_columns, divide, first_largest};
use crate::mat::Mat;
use crate::simd::Vector;

/// Unblocked LU with any row interchanges, as `Getrf` defines it. It returns the first zero pivot.
///
/// # Safety
/// `a` is valid, with contiguous columns and no fewer rows, and `pivots` has a row for each column.
#[inline(always)]
pub unsafe fn getrf<T: Field, V: Vector<Real = T::Real>>(
    a: Mat<T>,
    pivots: Option<Mat<u32>>,
    first: usize,
) -> Option<usize> {
    let (m, mut failure) = (a.rows, None);
    for j in 0..a.cols {
        // SAFETY: all indices are within `a`, and each slice is dropped before `a` is used again.
        unsafe {
            // u = L11⁻¹ a1
            for p in 0..j {
                let factor = -a.get(p, j);
                for i in p + 1..j {
                    a.set(i, j, V::scale_add_one(a.get(i, p), factor, a.get(i, j)));
                }
            }
            // a2 -= L21 u
            add_columns::<T, V>(a.block(j..m, 0..j), a.block(0..j, j..j + 1), |u| -u, a.at(j, j));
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

/// Cholesky on the lower triangle. It stops at the first pivot that is not positive, and returns it.
///
/// # Safety
/// `a` is square, with contiguous columns, and its lower triangle is valid.
#[inline(always)]
pub unsafe fn potrf<T: Field, V: Vector<Real = T::Real>>(a: Mat<T>) -> Option<usize> {
    let n = a.rows;
    for j in 0..n {
        // SAFETY: all indices are in the lower triangle.
        unsafe {
            // a2 -= L2 lᴴ, where l is the first row of L2
            let l = a.block(j..j + 1, 0..j).transpose();
            add_columns::<T, V>(a.block(j..n, 0..j), l, |l| -l.conjugate(), a.at(j, j));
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
