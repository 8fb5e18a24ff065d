//! Steps of elimination and of substitution in a band.

use std::ops::Range;
use std::slice;

use num_traits::Float;
use tessal_core::op::Divisor;
use tessal_core::{Field, Scalar};

use super::column::first_largest;
use super::divisor::divide_vector;
use crate::lines::conjugate_if;
use crate::mat::Mat;
use crate::simd::{Vector, parts};

/// A band matrix that is being factored, as `BandFactor` defines it.
pub struct Elimination<T> {
    /// The matrix, with contiguous columns. Only the elements of its band are valid.
    pub a: Mat<T>,
    /// The diagonals that are stored under the main one.
    pub below: usize,
    /// The diagonals that are stored above the main one.
    pub reach: usize,
    pub method: Method,
    /// The end of the columns that the rows of `U` so far reach.
    pub reached: usize,
    /// The first pivot that failed.
    pub failure: Option<usize>,
}

/// The factors of an [`Elimination`], as in `BandFactors`.
#[derive(Clone, Copy)]
pub enum Method {
    Lu { above: usize, pivots: Mat<u32> },
    Cholesky,
    Ldl,
}

/// A solve with a lower band, as `BandSubstitute` defines it.
pub struct Substitution<T> {
    pub l: Mat<T>,
    pub is_unit: bool,
    pub is_transposed: bool,
    pub pivots: Option<Mat<u32>>,
}

/// `y += factor x`, on `len` contiguous elements.
///
/// # Safety
/// Both are valid, and do not overlap.
#[inline(always)]
unsafe fn axpy<T: Field, V: Vector<Real = T::Real>>(len: usize, factor: T, x: *const T, y: *mut T) {
    let (lanes, mut i) = (V::LANES / parts::<T>(), 0);
    // SAFETY: every index is below `len`.
    unsafe {
        while i + lanes <= len {
            let to = y.wrapping_add(i);
            V::load(x.wrapping_add(i)).scale_add(factor, V::load(to)).store(to);
            i += lanes;
        }
        // The bound keeps the compiler from making vectors of this loop too.
        for _ in 1..lanes {
            if i == len {
                break;
            }
            *y.wrapping_add(i) = V::scale_add_one(*x.wrapping_add(i), factor, *y.wrapping_add(i));
            i += 1;
        }
    }
}

/// Divides `len` contiguous elements.
///
/// # Safety
/// The `len` elements from `x` on are valid.
#[inline(always)]
unsafe fn divide<T: Field, V: Vector<Real = T::Real>>(len: usize, x: *mut T, divisor: Divisor<T>) {
    let lanes = V::LANES / parts::<T>();
    // SAFETY: every index is below `len`.
    unsafe {
        for i in 0..len / lanes {
            let at = x.wrapping_add(i * lanes);
            divide_vector::<T, V>(V::load(at), divisor).store(at);
        }
        for i in len / lanes * lanes..len {
            *x.wrapping_add(i) = divisor.divide(*x.wrapping_add(i));
        }
    }
}

/// Makes some `steps` of a factorization, and applies them to the columns before `limit`.
///
/// # Safety
/// The band and its pivots are valid, and the steps before these have been made.
#[inline(always)]
pub unsafe fn eliminate<T: Field, V: Vector<Real = T::Real>>(
    band: &mut Elimination<T>,
    steps: Range<usize>,
    limit: usize,
) {
    let Elimination { a, below, reach, method, .. } = *band;
    for j in steps {
        let (under, column) = (below.min(a.rows - 1 - j), a.at(j + 1, j));
        // SAFETY: step `j` keeps to the rows up to `j + below`, and the columns up to `j + reach`.
        unsafe {
            let Method::Lu { above, pivots } = method else {
                let pivot = a.get(j, j).real();
                if pivot <= T::Real::ZERO || pivot.is_nan() {
                    band.failure.get_or_insert(j);
                }
                let is_ldl = matches!(method, Method::Ldl);
                let diagonal = T::from_real(if is_ldl { pivot } else { pivot.sqrt() });
                a.set(j, j, diagonal);
                divide::<T, V>(under, column, Divisor::new(diagonal));
                for col in j + 1..limit.min(j + 1 + under) {
                    let factor = -a.get(col, j).conjugate();
                    let factor = if is_ldl { factor * diagonal } else { factor };
                    axpy::<T, V>(j + 1 + under - col, factor, a.at(col, j), a.at(col, col));
                }
                continue;
            };
            // The fill of a column is cleared just before any step can reach it.
            for col in if j == 0 { 0 } else { j + reach }..a.cols.min(j + reach + 1) {
                (j..a.rows.min(col.saturating_sub(above))).for_each(|i| a.set(i, col, T::ZERO));
            }
            let row = j + first_largest(slice::from_raw_parts(a.at(j, j), under + 1), T::abs1);
            pivots.set(j, 0, row as u32);
            band.reached = band.reached.max(a.cols.min(row + above.min(reach) + 1));
            let pivot = a.get(row, j);
            if pivot == T::ZERO {
                band.failure.get_or_insert(j);
                continue;
            }
            let end = band.reached.min(limit);
            if row != j {
                a.block(0..a.rows, j..end).swap_rows(j, row);
            }
            divide::<T, V>(under, column, Divisor::new(pivot));
            for col in j + 1..end {
                axpy::<T, V>(under, -a.get(j, col), column, a.at(j + 1, col));
            }
        }
    }
}

/// `Σ x y`, or `Σ conj(x) y`, on `len` contiguous elements.
///
/// # Safety
/// Both are valid.
#[inline(always)]
unsafe fn dot<T: Field, V: Vector<Real = T::Real>>(
    len: usize,
    [x, y]: [*const T; 2],
    is_conjugated: bool,
) -> T {
    let (lanes, mut sum) = (V::LANES / parts::<T>(), T::ZERO);
    // SAFETY: every index is below `len`, and a vector is `lanes` elements.
    unsafe {
        if len >= lanes {
            let mut sums = [V::zero(); 2];
            for i in 0..len / lanes {
                let (x, y) =
                    (V::load(x.wrapping_add(i * lanes)), V::load(y.wrapping_add(i * lanes)));
                sums = [x.mul_add(y, sums[0]), x.mul_add(y.swap_pairs(), sums[1])];
            }
            let [straight, crossed] = [0, 1].map(|which| sums.as_ptr().add(which).cast::<T>());
            for lane in 0..lanes {
                let (straight, crossed) = (*straight.add(lane), *crossed.add(lane));
                let sign = if is_conjugated { -T::Real::ONE } else { T::Real::ONE };
                let re = straight.real() - sign * straight.imag();
                sum += T::from_parts(re, crossed.real() + sign * crossed.imag());
            }
        }
        for i in len / lanes * lanes..len {
            sum += conjugate_if(is_conjugated, *x.wrapping_add(i)) * *y.wrapping_add(i);
        }
    }
    sum
}

/// Overwrites `B` with its solution. It is fastest if the columns of `L` and `B` are contiguous,
/// and run the same way.
///
/// # Safety
/// All are valid.
#[inline(always)]
pub unsafe fn substitute<T: Field, V: Vector<Real = T::Real>>(with: &Substitution<T>, b: Mat<T>) {
    let Substitution { l, is_unit, is_transposed, pivots } = *with;
    let is_conjugated = l.conjugated && parts::<T>() == 2;
    let has_vectors = l.down == b.down && l.down.abs() == 1 && (is_transposed || !is_conjugated);
    for step in 0..b.rows {
        let j = if is_transposed { b.rows - 1 - step } else { step };
        let len = l.rows.min(b.rows - j) - 1;
        // The element under the diagonal that lies first in memory.
        let lowest = if l.down > 0 { 1 } else { len };
        // SAFETY: step `j` keeps to column `j` of `L`, and to its rows of `B`.
        unsafe {
            let element = |t| conjugate_if(is_conjugated, l.get(t, j));
            let pivot = pivots.map_or(j, |pivots| pivots.get(j, 0) as usize);
            let row = if pivot.wrapping_sub(j) <= len { pivot } else { j };
            let divisor = (!is_unit).then(|| Divisor::new(element(0)));
            let divided = |x| divisor.map_or(x, |divisor| divisor.divide(x));
            for col in 0..b.cols {
                let (column, under) = (l.at(lowest, j), b.at(j + lowest, col));
                if is_transposed {
                    let sum = match has_vectors {
                        true => dot::<T, V>(len, [column, under], is_conjugated),
                        false => {
                            (1..=len).fold(T::ZERO, |sum, t| sum + element(t) * b.get(j + t, col))
                        }
                    };
                    let x = divided(b.get(j, col) - sum);
                    b.set(j, col, b.get(row, col));
                    b.set(row, col, x);
                    continue;
                }
                let x = divided(b.get(row, col));
                b.set(row, col, b.get(j, col));
                b.set(j, col, x);
                if has_vectors {
                    axpy::<T, V>(len, -x, column, under);
                    continue;
                }
                for t in 1..=len {
                    b.set(j + t, col, V::scale_add_one(element(t), -x, b.get(j + t, col)));
                }
            }
        }
    }
}
