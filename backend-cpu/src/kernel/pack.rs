//! Packing, which turns any strides and conjugation into the one layout that tiles read.
//!
//! A packed matrix is a sequence of slivers of `W` rows. A sliver lists its columns in turn, and
//! the last one is filled up with rows of zeros.

use std::ops::Range;

use tessal_core::Field;

use crate::mat::{Mat, pieces};
use crate::simd::{LINE, prefetch};

/// How many contiguous columns are walked side by side: few enough for the prefetcher to follow.
const SIDE_BY_SIDE: usize = 8;

/// Packs `a`.
///
/// # Safety
/// `a` is valid, and `to` has space for its whole slivers.
#[inline(always)]
pub unsafe fn pack<T: Field, const W: usize>(a: Mat<T>, to: *mut T) {
    let read = |x: T| if T::PRECISION.is_complex() && a.conjugated { x.conjugate() } else { x };
    // SAFETY: `walk` passes elements of `a`, and their places among its slivers.
    unsafe {
        if !a.rows.is_multiple_of(W) {
            to.add(a.rows / W * W * a.cols).write_bytes(0, W * a.cols);
        }
        walk::<T, W>(
            a,
            to,
            |element, packed| *packed = (*element).map(read),
            |element, packed| *packed = read(*element),
        );
    }
}

/// Overwrites `a` with its packed form.
///
/// # Safety
/// As for [`pack`].
#[inline(always)]
pub unsafe fn unpack<T: Field, const W: usize>(a: Mat<T>, from: *mut T) {
    // SAFETY: `walk` passes elements of `a`, and their places among its slivers.
    unsafe {
        walk::<T, W>(
            a,
            from,
            |element, packed| *element = *packed,
            |element, packed| *element = *packed,
        )
    }
}

/// Pairs each element of `a` with its packed place: a sliver's column at a time where that is
/// contiguous, and otherwise one by one.
#[inline(always)]
fn walk<T: Field, const W: usize>(
    a: Mat<T>,
    packed: *mut T,
    column: impl Fn(*mut [T; W], *mut [T; W]),
    one: impl Fn(*mut T, *mut T),
) {
    let place = |top: usize, j: usize| packed.wrapping_add(top * a.cols + j * W);
    let whole = a.rows / W * W;
    if a.down == 1 {
        for cols in pieces(0..a.cols, SIDE_BY_SIDE) {
            for top in (0..whole).step_by(W) {
                for j in cols.clone() {
                    prefetch(a.at(top, j + SIDE_BY_SIDE));
                    column(a.at(top, j).cast(), place(top, j).cast());
                }
            }
        }
    } else {
        for top in (0..whole).step_by(W) {
            for j in 0..a.cols {
                // A line of the next sliver for each column, which covers it if rows are contiguous.
                prefetch(a.at(top + W + j % W, j));
                for i in 0..W {
                    one(a.at(top + i, j), place(top, j).wrapping_add(i));
                }
            }
        }
    }
    for i in whole..a.rows {
        for j in 0..a.cols {
            one(a.at(i, j), place(whole, j).wrapping_add(i - whole));
        }
    }
}

/// Packs the transpose of some columns of rows that lie anywhere, into slivers that are `apart`.
///
/// # Safety
/// The rows have those columns, and `to` has space for the whole slivers.
#[inline(always)]
pub unsafe fn gather<T: Field, const W: usize>(
    rows: &[*mut T],
    cols: Range<usize>,
    to: *mut T,
    apart: usize,
) {
    /// How many rows ahead the same columns are asked for.
    const AHEAD: usize = 6;
    let (whole, rest) = (cols.len() / W, cols.len() % W);
    for (i, row) in rows.iter().enumerate() {
        let later = rows.get(i + AHEAD).unwrap_or(row);
        cols.clone().step_by(LINE / size_of::<T>()).for_each(|j| prefetch(later.wrapping_add(j)));
        // SAFETY: the caller vouches for both sides.
        unsafe {
            let (from, place) = (row.add(cols.start), |sliver: usize| {
                to.add(sliver * apart + i * W).cast::<[T; W]>()
            });
            (0..whole).for_each(|sliver| *place(sliver) = *from.add(sliver * W).cast());
            if rest > 0 {
                *place(whole) =
                    std::array::from_fn(
                        |j| if j < rest { *from.add(whole * W + j) } else { T::ZERO },
                    );
            }
        }
    }
}

/// The reverse of [`gather`].
///
/// # Safety
/// As for [`gather`].
#[inline(always)]
pub unsafe fn scatter<T: Field, const W: usize>(
    rows: &[*mut T],
    cols: Range<usize>,
    from: *mut T,
    apart: usize,
) {
    let (whole, rest) = (cols.len() / W, cols.len() % W);
    for (i, row) in rows.iter().enumerate() {
        // SAFETY: the caller vouches for both sides.
        unsafe {
            let (to, place) =
                (row.add(cols.start), |sliver: usize| from.add(sliver * apart + i * W));
            (0..whole)
                .for_each(|sliver| *to.add(sliver * W).cast::<[T; W]>() = *place(sliver).cast());
            (0..rest).for_each(|j| *to.add(whole * W + j) = *place(whole).add(j));
        }
    }
}
