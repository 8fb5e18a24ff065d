//! The register tile: `MV` vectors down, and `NV` real columns or `NV / 2` complex ones across.
//!
//! A complex product runs the real loop. That sums `a re(b)` and `a im(b)` in neighbouring columns,
//! which are combined once, at the end.

use tessal_core::Field;
use tessal_core::op::Divisor;

use super::divisor::divide_vector;
use crate::simd::{LINE, Vector, parts, prefetch};

const UNROLL: usize = 4;

/// The product of two packed slivers of depth `k`, in the first `NV / parts` columns.
///
/// # Safety
/// The slivers are that deep.
#[inline(always)]
unsafe fn product<T: Field, V: Vector<Real = T::Real>, const MV: usize, const NV: usize>(
    k: usize,
    [a, b]: [*const T; 2],
) -> [[V; MV]; NV] {
    let (mut a, mut b) = (a.cast::<V>(), b.cast::<T::Real>());
    // SAFETY: each of the `k` steps reads one column of each sliver.
    unsafe {
        let mut sums = [[V::zero(); MV]; NV];
        for _ in 0..k / UNROLL {
            for _ in 0..UNROLL {
                step(&mut sums, &mut a, &mut b);
            }
        }
        for _ in 0..k % UNROLL {
            step(&mut sums, &mut a, &mut b);
        }
        if parts::<T>() == 2 {
            let one = V::splat(T::ONE.real());
            for j in 0..NV / 2 {
                for v in 0..MV {
                    sums[j][v] = sums[2 * j + 1][v].mul_i_add(one, sums[2 * j][v]);
                }
            }
        }
        sums
    }
}

/// Adds the outer product of a column of each sliver, and moves past them.
///
/// # Safety
/// Each sliver has a column left.
#[inline(always)]
unsafe fn step<V: Vector, const MV: usize, const NV: usize>(
    sums: &mut [[V; MV]; NV],
    a: &mut *const V,
    b: &mut *const V::Real,
) {
    // SAFETY: the columns have `MV` vectors and `NV` reals.
    unsafe {
        let mut column = [V::zero(); MV];
        for v in 0..MV {
            column[v] = V::load(a.wrapping_add(v));
        }
        for j in 0..NV {
            let factor = V::splat(*b.wrapping_add(j));
            for v in 0..MV {
                sums[j][v] = column[v].mul_add(factor, sums[j][v]);
            }
        }
    }
    (*a, *b) = (a.wrapping_add(MV), b.wrapping_add(NV));
}

/// `C = α A B + β C` on one whole tile, whose columns are contiguous and `along` apart. If `β` is
/// zero, `C` is not read.
///
/// # Safety
/// The slivers have depth `k`, and the tile is valid.
#[inline(always)]
pub unsafe fn multiply<T: Field, V: Vector<Real = T::Real>, const MV: usize, const NV: usize>(
    k: usize,
    slivers: [*const T; 2],
    [alpha, beta]: [T; 2],
    c: *mut T,
    along: isize,
) {
    let place = |j: usize, v| c.wrapping_offset(j as isize * along).cast::<V>().wrapping_add(v);
    let nr = NV / parts::<T>();
    for j in 0..nr {
        for v in (0..MV).step_by(LINE / size_of::<V>()) {
            prefetch(place(j, v));
        }
        prefetch(place(j, MV).wrapping_byte_sub(1));
    }
    // SAFETY: the places are the vectors of the tile.
    unsafe {
        let sums = product::<T, V, MV, NV>(k, slivers);
        if beta == T::ZERO {
            for j in 0..nr {
                for v in 0..MV {
                    sums[j][v].scale(alpha).store(place(j, v));
                }
            }
        } else {
            for j in 0..nr {
                for v in 0..MV {
                    let old = V::load(place(j, v));
                    let old =
                        if parts::<T>() == 2 && beta == T::ONE { old } else { old.scale(beta) };
                    sums[j][v].scale_add(alpha, old).store(place(j, v));
                }
            }
        }
    }
}

/// `X = L⁻¹ X` by substitution, where `Xᵀ` is one sliver of packed `A`, of depth `m`.
///
/// `L` is a sequence of slivers of packed `Bᵀ`, each of which ends with its whole diagonal block.
///
/// # Safety
/// Both are valid for `m` rows.
#[inline(always)]
pub unsafe fn solve<T: Field, V: Vector<Real = T::Real>, const MV: usize, const NV: usize>(
    m: usize,
    mut l: *const T,
    unit: bool,
    x: *mut T,
) {
    let nr = NV / parts::<T>();
    let place = |row: usize, v: usize| x.cast::<V>().wrapping_add(row * MV + v);
    for top in (0..m).step_by(nr) {
        // SAFETY: this sliver of `L` has `top + nr` columns, and only rows below `m` are touched.
        unsafe {
            // The tile starts as L21 X1, and row by row becomes X2 = L22⁻¹ (B2 − L21 X1).
            let mut tile = product::<T, V, MV, NV>(top, [x, l]);
            l = l.add(top * nr);
            for i in 0..nr {
                if top + i < m {
                    for v in 0..MV {
                        let minus_one = V::splat(-T::ONE.real());
                        tile[i][v] = tile[i][v].mul_add(minus_one, V::load(place(top + i, v)));
                    }
                    for p in 0..nr {
                        if p < i {
                            let factor = -*l.add(p * nr + i);
                            for v in 0..MV {
                                tile[i][v] = tile[p][v].scale_add(factor, tile[i][v]);
                            }
                        }
                    }
                    if !unit {
                        let diagonal = Divisor::new(*l.add(i * nr + i));
                        for v in 0..MV {
                            tile[i][v] = divide_vector(tile[i][v], diagonal);
                        }
                    }
                    for v in 0..MV {
                        tile[i][v].store(place(top + i, v));
                    }
                }
            }
            l = l.add(nr * nr);
        }
    }
}
