//! The product of a short reflector with a packed sliver, as in LAPACK's larfx.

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
    let place =
        |i: usize, vector: usize| z.wrapping_add((i * N + vector) * (V::LANES / parts::<T>()));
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
            sums[k] = sums[k].add(others[k]).scale(-element(0));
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
