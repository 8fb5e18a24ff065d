//! A plane rotation of two real columns.

use crate::simd::Vector;

/// Replaces `x` and `y` with `c x + s y` and `c y − s x`, as BLAS's rot does.
///
/// # Safety
/// Both have one length, which is a whole number of vectors.
#[inline(always)]
pub unsafe fn rotate<V: Vector>(x: &mut [V::Real], y: &mut [V::Real], c: V::Real, s: V::Real) {
    // SAFETY: each chunk is as long as a vector.
    unsafe {
        let (c, s, minus_s) = (V::splat(c), V::splat(s), V::splat(-s));
        for (x, y) in x.chunks_exact_mut(V::LANES).zip(y.chunks_exact_mut(V::LANES)) {
            let (p, q) = (V::load(x.as_ptr()), V::load(y.as_ptr()));
            q.mul_add(s, p.mul(c)).store(x.as_mut_ptr());
            p.mul_add(minus_s, q.mul(c)).store(y.as_mut_ptr());
        }
    }
}
