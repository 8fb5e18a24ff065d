//! Loops down contiguous columns.

use num_traits::Float;
use tessal_core::Field;
use tessal_core::op::Divisor;

use super::divisor::divide_vector;
use crate::lines::conjugate_if;
use crate::mat::Mat;
use crate::simd::{Vector, parts};

/// The number of independent sums: enough to hide the latency of a multiply-add.
const CHAINS: usize = 4;

/// The number of columns that are read side by side.
pub const SIDE_BY_SIDE: usize = 8;

/// `y += A f(x)`, adding the columns in their order. Conjugation flags are ignored.
///
/// # Safety
/// `a` is valid with contiguous columns, `x` is a valid column with a row for each of them, and
/// `y` has `a.rows` elements that overlap neither, unless they are `a`'s only column.
#[inline(always)]
pub unsafe fn add_columns<T: Field, V: Vector<Real = T::Real>>(
    a: Mat<T>,
    x: Mat<T>,
    f: impl Fn(T) -> T + Copy,
    y: *mut T,
) {
    // SAFETY: each call takes rows of `a` and `y` that the one before left.
    unsafe {
        let factor = |j| f(x.get(j, 0));
        let done = if a.cols == SIDE_BY_SIDE {
            // The factors stay in registers, and short steps keep all columns moving.
            let factors: [T; SIDE_BY_SIDE] = std::array::from_fn(factor);
            add_to_vectors::<T, V, 2>(0, a.block(0..a.rows, 0..SIDE_BY_SIDE), |j| factors[j], y)
        } else {
            add_to_vectors::<T, V, CHAINS>(0, a, factor, y)
        };
        let done = add_to_vectors::<T, V, 1>(done, a, factor, y);
        for i in done..a.rows {
            let mut sum = *y.add(i);
            for j in 0..a.cols {
                sum = V::scale_add_one(a.get(i, j), factor(j), sum);
            }
            *y.add(i) = sum;
        }
    }
}

/// [`add_columns`] from row `top` on, `N` vectors at a time. It returns the first row left over.
///
/// # Safety
/// As for [`add_columns`].
#[inline(always)]
unsafe fn add_to_vectors<T: Field, V: Vector<Real = T::Real>, const N: usize>(
    mut top: usize,
    a: Mat<T>,
    factor: impl Fn(usize) -> T,
    y: *mut T,
) -> usize {
    let width = V::LANES / parts::<T>();
    while top + N * width <= a.rows {
        // SAFETY: `N` vectors from `top` on are within the rows.
        unsafe {
            let mut sums = [V::zero(); N];
            for v in 0..N {
                sums[v] = V::load(y.add(top + v * width));
            }
            for j in 0..a.cols {
                let (column, factor) = (a.at(top, j), factor(j));
                for v in 0..N {
                    sums[v] = V::load(column.add(v * width)).scale_add(factor, sums[v]);
                }
            }
            for v in 0..N {
                sums[v].store(y.add(top + v * width));
            }
        }
        top += N * width;
    }
    top
}

/// The `x`, which is contiguous, and the `y` of [`add_columns`].
pub type Columns<T> = (*const T, *mut T);

/// `y += Aᵀ x`, where `A` may be conjugated. No column's sum depends on its neighbours.
/// With `also`, the same pass over `A` does the work of [`add_columns`].
///
/// # Safety
/// `a` is valid with contiguous columns, `x` has `a.rows` elements, and `y` has `a.cols` that
/// overlap neither. `also` meets the conditions of [`add_columns`], and its sums do not overlap `a`.
#[inline(always)]
pub unsafe fn add_dots<T: Field, V: Vector<Real = T::Real>>(
    a: Mat<T>,
    x: *const T,
    y: *mut T,
    also: Option<Columns<T>>,
) {
    // SAFETY: the second call takes the columns that the first left.
    unsafe {
        // A complex column takes twice the registers, but two columns at a time would starve a pass that does both.
        let done = match parts::<T>() == 1 || also.is_some() {
            true => add_some_dots::<T, V, 4>(0, a, x, y, also),
            false => add_some_dots::<T, V, 2>(0, a, x, y, also),
        };
        add_some_dots::<T, V, 1>(done, a, x, y, also);
    }
}

/// [`add_dots`] from column `left` on, `N` at a time. It returns the first column left over.
///
/// # Safety
/// As for [`add_dots`].
#[inline(always)]
unsafe fn add_some_dots<T: Field, V: Vector<Real = T::Real>, const N: usize>(
    mut left: usize,
    a: Mat<T>,
    x: *const T,
    y: *mut T,
    also: Option<Columns<T>>,
) -> usize {
    let width = V::LANES / parts::<T>();
    let whole = a.rows - a.rows % (2 * width);
    while left + N <= a.cols {
        let columns: [*mut T; N] = std::array::from_fn(|j| a.at(0, left + j));
        // SAFETY: all loads end within the rows, and a vector holds `width` elements.
        unsafe {
            let factors: [T; N] =
                std::array::from_fn(|j| also.map_or(T::ZERO, |(x, _)| *x.add(left + j)));
            // The lanes of `straight` are re re and im im; those of `crossed`, re im and im re.
            let (mut straight, mut crossed) = ([[V::zero(); 2]; N], [[V::zero(); 2]; N]);
            for top in (0..whole).step_by(2 * width) {
                for v in 0..2 {
                    let x = V::load(x.wrapping_add(top).wrapping_add(v * width));
                    let sums = also.map(|(_, y)| y.wrapping_add(top).wrapping_add(v * width));
                    // The factors take the registers of a second chain.
                    let chain = if also.is_some() { 0 } else { v };
                    let mut sum = if let Some(sums) = sums { V::load(sums) } else { V::zero() };
                    for j in 0..N {
                        let a = V::load(columns[j].wrapping_add(top).wrapping_add(v * width));
                        straight[j][chain] = a.mul_add(x, straight[j][chain]);
                        if parts::<T>() == 2 {
                            crossed[j][chain] = a.mul_add(x.swap_pairs(), crossed[j][chain]);
                        }
                        sum = a.scale_add(factors[j], sum);
                    }
                    if let Some(sums) = sums {
                        sum.store(sums);
                    }
                }
            }
            for j in 0..N {
                let (straight, crossed) =
                    (straight[j][0].add(straight[j][1]), crossed[j][0].add(crossed[j][1]));
                let mut sum = T::ZERO;
                for i in 0..width {
                    let s = conjugate_if(a.conjugated, *(&raw const straight).cast::<T>().add(i));
                    let c = conjugate_if(a.conjugated, *(&raw const crossed).cast::<T>().add(i));
                    sum += T::from_parts(s.real() - s.imag(), c.real() + c.imag());
                }
                for i in whole..a.rows {
                    sum += conjugate_if(a.conjugated, *columns[j].add(i)) * *x.add(i);
                    if let Some((_, y)) = also {
                        *y.add(i) = V::scale_add_one(*columns[j].add(i), factors[j], *y.add(i));
                    }
                }
                *y.add(left + j) += sum;
            }
        }
        left += N;
    }
    left
}

/// `x = x / divisor`.
///
/// # Safety
/// The processor has the vector's instruction set.
#[inline(always)]
pub unsafe fn divide<T: Field, V: Vector<Real = T::Real>>(x: &mut [T], divisor: T) {
    let divisor = Divisor::new(divisor);
    let mut vectors = x.chunks_exact_mut(V::LANES / parts::<T>());
    for vector in &mut vectors {
        // SAFETY: the chunk is as long as a vector.
        unsafe { divide_vector(V::load(vector.as_ptr()), divisor).store(vector.as_mut_ptr()) }
    }
    for x in vectors.into_remainder() {
        *x = divisor.divide(*x);
    }
}

/// The position of the first NaN, or else of the first largest key.
#[inline(always)]
pub fn first_largest<T: Field>(x: &[T], key: impl Fn(T) -> T::Real) -> usize {
    const RUN: usize = 32;
    let mut best = (0, T::Real::neg_infinity());
    for (run, values) in x.chunks(RUN).enumerate() {
        // Few runs hold a new record, and this test has no branch to keep it from vectors.
        if run > 0 && values.iter().fold(true, |all, &x| all & (key(x) <= best.1)) {
            continue;
        }
        if let Some(nan) =
            find_largest(&mut best, (run * RUN..).zip(values.iter().map(|&x| key(x))))
        {
            return nan;
        }
    }
    best.0
}

/// Leaves in `best` the first position and size that no later size exceeds. It stops at a NaN, and
/// returns its position.
#[inline(always)]
pub fn find_largest<R: Float>(
    best: &mut (usize, R),
    sizes: impl Iterator<Item = (usize, R)>,
) -> Option<usize> {
    for (position, size) in sizes {
        if size.is_nan() {
            return Some(position);
        }
        best.0 = std::hint::select_unpredictable(size > best.1, position, best.0);
        best.1 = if size > best.1 { size } else { best.1 };
    }
    None
}
