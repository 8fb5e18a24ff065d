//! Loops down single columns of any stride and precision. Each has a second copy for contiguous
//! columns, which the compiler turns into vectors.

use std::mem::MaybeUninit;

use tessal_core::{Field, Scalar};

use crate::mat::Mat;

/// The most elements that are [`widened`] at a time.
pub const RUN: usize = 512;

/// Stack space for one run of elements.
pub type RunBuffer<T> = MaybeUninit<[T; RUN]>;

#[inline(always)]
pub fn conjugate_if<T: Field>(flag: bool, x: T) -> T {
    if flag { x.conjugate() } else { x }
}

/// Visits the addresses in each row of some columns of one length.
#[inline(always)]
pub fn zip<T: Copy, const N: usize>(columns: [Mat<T>; N], visit: impl Fn([*mut T; N])) {
    let (mut places, steps) = (columns.map(|column| column.at(0, 0)), columns.map(|c| c.down));
    if steps == [1; N] {
        (0..columns[0].rows)
            .for_each(|i| visit(std::array::from_fn(|c| places[c].wrapping_add(i))));
    } else {
        for _ in 0..columns[0].rows {
            visit(places);
            places = std::array::from_fn(|c| places[c].wrapping_offset(steps[c]));
        }
    }
}

/// `to = f(from)`, on what is stored.
///
/// # Safety
/// Both are valid columns of one length.
#[inline(always)]
pub unsafe fn map<S: Copy, T: Copy>(from: Mat<S>, to: Mat<T>, f: impl Fn(S) -> T) {
    let (source, target) = (from.at(0, 0), to.at(0, 0));
    // SAFETY: the caller vouches for the rows.
    unsafe {
        if from.down == 1 && to.down == 1 {
            (0..to.rows).for_each(|i| *target.wrapping_add(i) = f(*source.wrapping_add(i)));
        } else {
            (0..to.rows).for_each(|i| *to.at(i, 0) = f(*from.at(i, 0)));
        }
    }
}

/// The matrix as kernels take it, if it already has their form: of a field, with contiguous columns.
#[inline(always)]
pub fn in_place<T: Scalar>(a: Mat<T>) -> Option<Mat<T::Acc>> {
    (!T::PRECISION.is_half() && a.down == 1).then(|| a.starting_at(a.at(0, 0).cast()))
}

/// A column as kernels take it, where it lies or else in `buffer`. It keeps its conjugation flag.
///
/// # Safety
/// The column is valid, and no longer than a [`RUN`].
#[inline]
pub unsafe fn widened<T: Scalar>(column: Mat<T>, buffer: &mut RunBuffer<T::Acc>) -> Mat<T::Acc> {
    in_place(column).unwrap_or_else(|| {
        let mut copy = Mat::column_major(buffer.as_mut_ptr().cast(), column.rows, 1);
        copy.conjugated = column.conjugated;
        // SAFETY: the buffer has a place for each row.
        unsafe { map(column, copy, T::widen) };
        copy
    })
}
