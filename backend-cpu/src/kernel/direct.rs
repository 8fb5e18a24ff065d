//! The product and the triangular solve for matrices that are too small to repay packing.
//!
//! Vectors run along the rows of `B` and of the result. The elements of `A` or `L` are broadcast
//! from where they lie, so those may have any strides. A tile is [`REAL_ROWS`] real rows, or half
//! as many complex ones, by `N` vectors, which is one or two.

use std::ops::Range;

use tessal_core::op::{Divisor, scaled};
use tessal_core::{Field, Scalar};

use super::divisor::divide_vector;
use crate::lines::conjugate_if;
use crate::mat::Mat;
use crate::simd::{Vector, parts};

const REAL_ROWS: usize = 4;

/// The product of the first rows of `a` with `N` vectors from each row of `b`. If `a` has too few
/// rows for the tile, its last one is repeated.
///
/// # Safety
/// `a` is valid and has a row, and `b` has `N` vectors in a row for each column of `a`.
#[inline(always)]
unsafe fn product<T: Field, V: Vector<Real = T::Real>, const N: usize>(
    a: Mat<T>,
    b: Mat<T>,
) -> [[V; N]; REAL_ROWS] {
    let rows: [*mut T::Real; REAL_ROWS] = std::array::from_fn(|r| {
        a.at((r / parts::<T>()).min(a.rows - 1), 0).cast::<T::Real>().wrapping_add(r % parts::<T>())
    });
    let (mut offset, mut line) = (0isize, b.at(0, 0));
    // SAFETY: each step reads a column of `a` and a row of `b`.
    unsafe {
        let mut sums = [[V::zero(); N]; REAL_ROWS];
        for _ in 0..a.cols {
            let mut vectors = [V::zero(); N];
            for v in 0..N {
                vectors[v] = V::load(line.cast::<V>().wrapping_add(v));
            }
            for r in 0..REAL_ROWS {
                let factor = V::splat(*rows[r].cast::<T>().wrapping_offset(offset).cast());
                for v in 0..N {
                    sums[r][v] = vectors[v].mul_add(factor, sums[r][v]);
                }
            }
            (offset, line) = (offset.wrapping_add(a.along), line.wrapping_offset(b.down));
        }
        if parts::<T>() == 2 {
            let sign = V::splat(if a.conjugated { -T::Real::ONE } else { T::Real::ONE });
            for r in 0..REAL_ROWS / 2 {
                for v in 0..N {
                    sums[r][v] = sums[2 * r + 1][v].mul_i_add(sign, sums[2 * r][v]);
                }
            }
        }
        sums
    }
}

/// `C = α A B + β C`. If `β` is zero, `C` is not read.
///
/// # Safety
/// All are valid. `B` is not conjugated, and it and `C` have contiguous rows. If those are shorter
/// than a vector, a whole vector can be read from each row of `B`.
#[inline(always)]
pub unsafe fn multiply<T: Field, V: Vector<Real = T::Real>>(
    factors: [T; 2],
    a: &Mat<T>,
    b: &Mat<T>,
    c: &Mat<T>,
) {
    let width = V::LANES / parts::<T>();
    let from = |left: usize| [*a, b.starting_at(b.at(0, left)), c.starting_at(c.at(0, left))];
    let mut left = 0;
    // SAFETY: each strip is within the rows, but for the last one of a narrow `B`.
    unsafe {
        loop {
            left += match (c.cols - left) / width {
                0 => break,
                1 => multiply_strip::<T, V, 1>(factors, from(left), None),
                _ => multiply_strip::<T, V, 2>(factors, from(left), None),
            };
        }
        if left < c.cols {
            // The last vector ends with the row, and so may overlap the one before.
            let start = c.cols.saturating_sub(width);
            multiply_strip::<T, V, 1>(factors, from(start), Some(left - start..c.cols - start));
        }
    }
}

/// [`multiply`] on the first `N` vectors of each row, or on some `lanes` of the first. It returns
/// the columns that `N` vectors hold.
///
/// # Safety
/// The rows of `B` have those vectors, and the rows of `C` the elements that are written.
#[inline(always)]
unsafe fn multiply_strip<T: Field, V: Vector<Real = T::Real>, const N: usize>(
    [alpha, beta]: [T; 2],
    [a, b, c]: [Mat<T>; 3],
    lanes: Option<Range<usize>>,
) -> usize {
    let (height, width) = (REAL_ROWS / parts::<T>(), V::LANES / parts::<T>());
    let mut top = 0;
    while top < c.rows {
        // SAFETY: only rows of `C` are touched, and a vector holds `width` elements.
        unsafe {
            let sums = product::<T, V, N>(a.block(top..c.rows, 0..a.cols), b);
            for r in 0..height {
                if top + r >= c.rows {
                    break;
                }
                for v in 0..N {
                    let (sum, to) = (sums[r][v], c.at(top + r, 0).wrapping_add(v * width));
                    if let Some(lanes) = &lanes {
                        let terms = sum.scale(alpha);
                        for lane in 0..width {
                            if lanes.contains(&lane) {
                                let (term, to) =
                                    (*(&raw const terms).cast::<T>().add(lane), to.add(lane));
                                *to = if beta == T::ZERO { term } else { term + scaled(beta, *to) };
                            }
                        }
                    } else if beta == T::ZERO {
                        sum.scale(alpha).store(to);
                    } else if beta == T::ONE {
                        sum.scale_add(alpha, V::load(to)).store(to);
                    } else {
                        sum.scale_add(alpha, V::load(to).scale(beta)).store(to);
                    }
                }
            }
        }
        top += height;
    }
    N * width
}

/// `X = L⁻¹ X` by substitution. With `is_lower`, `X` must be zero above its diagonal, and most of
/// those zeros are skipped.
///
/// # Safety
/// The stored part of `l` is valid, and `x` is valid with contiguous rows of whole vectors.
#[inline(always)]
pub unsafe fn substitute<T: Field, V: Vector<Real = T::Real>>(
    l: &Mat<T>,
    unit: bool,
    x: &Mat<T>,
    is_lower: bool,
) {
    let (m, width, mut left) = (x.rows, V::LANES / parts::<T>(), 0);
    while left < x.cols {
        let top = if is_lower { left.min(m) } else { 0 };
        let (l, x) = (l.block(top..m, top..m), x.block(top..m, left..x.cols));
        // SAFETY: the strip is within the rows.
        unsafe {
            match x.cols > width {
                true => substitute_strip::<T, V, 2>(l, unit, x),
                false => substitute_strip::<T, V, 1>(l, unit, x),
            }
        }
        left += 2 * width;
    }
}

/// [`substitute`] on the first `N` vectors of each row.
///
/// # Safety
/// As for [`substitute`], and the rows have those vectors.
#[inline(always)]
unsafe fn substitute_strip<T: Field, V: Vector<Real = T::Real>, const N: usize>(
    l: Mat<T>,
    unit: bool,
    x: Mat<T>,
) {
    let (m, height, mut top) = (x.rows, REAL_ROWS / parts::<T>(), 0);
    let place = |row: usize, v: usize| x.at(row, 0).cast::<V>().wrapping_add(v);
    while top < m {
        // SAFETY: only rows below `m` are touched, and only stored elements of `L`.
        unsafe {
            let element = |i, j| conjugate_if(l.conjugated, l.get(top + i, top + j));
            // The tile starts as L21 X1, and row by row becomes X2 = L22⁻¹ (B2 − L21 X1).
            let mut tile = product::<T, V, N>(l.block(top..m, 0..top), x);
            for i in 0..height {
                if top + i < m {
                    for v in 0..N {
                        let minus_one = V::splat(-T::Real::ONE);
                        tile[i][v] = tile[i][v].mul_add(minus_one, V::load(place(top + i, v)));
                    }
                    for p in 0..height {
                        if p < i {
                            let factor = -element(i, p);
                            for v in 0..N {
                                tile[i][v] = tile[p][v].scale_add(factor, tile[i][v]);
                            }
                        }
                    }
                    if !unit {
                        let diagonal = Divisor::new(element(i, i));
                        for v in 0..N {
                            tile[i][v] = divide_vector(tile[i][v], diagonal);
                        }
                    }
                    for v in 0..N {
                        tile[i][v].store(place(top + i, v));
                    }
                }
            }
        }
        top += height;
    }
}
