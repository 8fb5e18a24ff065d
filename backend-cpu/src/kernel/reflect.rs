//! The product of a short reflector with a matrix whose rows are contiguous, as in LAPACK's larfx.

use tessal_core::Field;

use crate::lines::conjugate_if;
use crate::mat::Mat;
use crate::simd::{Vector, parts};

/// `Z = (I − τ v vᴴ) Z`, where the column `v` has `τ` in place of its one, and a row of `Z` is `N` vectors.
///
/// # Safety
/// `v` is valid, and `z` has as many rows one after the other.
#[inline(always)]
pub unsafe fn reflect<T: Field, V: Vector<Real = T::Real>, const N: usize>(v: Mat<T>, z: *mut T) {
    let sliver = Mat::column_major(z, N * V::LANES / parts::<T>(), v.rows).transpose();
    // SAFETY: the conditions are passed on.
    unsafe { reflect_strip::<T, V, N>(v, conjugate_if(v.conjugated, v.get(0, 0)), sliver) }
}

/// `Z = (I − τ v vᴴ) Z`, where the one at the top of the column `v` is not read.
///
/// # Safety
/// Both are valid with as many rows, and those of `z` are contiguous and whole vectors.
#[inline(always)]
pub unsafe fn reflect_rows<T: Field, V: Vector<Real = T::Real>>(v: Mat<T>, tau: T, z: Mat<T>) {
    let (width, mut left) = (V::LANES / parts::<T>(), 0);
    while left < z.cols && tau != T::ZERO {
        let rest = z.block(0..z.rows, left..z.cols);
        let vectors = 1 << (rest.cols / width).ilog2().min(2);
        // SAFETY: the strip is within the rows.
        unsafe {
            match vectors {
                1 => reflect_strip::<T, V, 1>(v, tau, rest),
                2 => reflect_strip::<T, V, 2>(v, tau, rest),
                _ => reflect_strip::<T, V, 4>(v, tau, rest),
            }
        }
        left += vectors * width;
    }
}

/// [`reflect_rows`] on the first `N` vectors of each row.
///
/// # Safety
/// As for [`reflect_rows`], and the rows have those vectors.
#[inline(always)]
unsafe fn reflect_strip<T: Field, V: Vector<Real = T::Real>, const N: usize>(
    v: Mat<T>,
    tau: T,
    z: Mat<T>,
) {
    let place = |i: usize, vector: usize| z.at(i, 0).cast::<V>().wrapping_add(vector);
    // SAFETY: every row is one of `v`'s.
    unsafe {
        let element = |i| conjugate_if(v.conjugated, v.get(i, 0));
        // Two sets of sums hide the latency of a multiply-add.
        let (mut sums, mut others) = ([V::zero(); N], [V::zero(); N]);
        for k in 0..N {
            sums[k] = V::load(place(0, k));
        }
        for i in 1..v.rows {
            let factor = element(i).conjugate();
            for k in 0..N {
                (sums[k], others[k]) = (V::load(place(i, k)).scale_add(factor, others[k]), sums[k]);
            }
        }
        for k in 0..N {
            sums[k] = sums[k].add(others[k]).scale(-tau);
            V::load(place(0, k)).add(sums[k]).store(place(0, k));
        }
        for i in 1..v.rows {
            let factor = element(i);
            for k in 0..N {
                sums[k].scale_add(factor, V::load(place(i, k))).store(place(i, k));
            }
        }
    }
}
