//! Long sums in short runs, so that their error does not grow with their length.

use std::ops::Range;

use tessal_core::Field;
use tessal_core::op::{Reused, carry};

use crate::mat::overlap;

/// The terms of a run for the kernel `add_dots`, which keeps many partial sums.
pub const DOT_RUN: usize = 4096;

/// The terms of a run for the kernel `add_columns`, which keeps one.
pub const COLUMN_RUN: usize = 256;

/// Lets `add` add some terms to `len` sums, a run at a time. Runs end at multiples of `run`, so a sum keeps its bits
/// whichever terms the others have.
///
/// # Safety
/// The sums are valid, and nothing but `add` uses them.
#[inline]
pub unsafe fn in_runs<T: Field>(
    terms: Range<usize>,
    run: usize,
    sums: *mut T,
    len: usize,
    add: impl Fn(Range<usize>),
) {
    if terms.end <= (terms.start / run + 1).saturating_mul(run) {
        return add(terms);
    }
    let mut totals = Reused::filled(T::ZERO, len);
    // SAFETY: the caller vouches for the sums, and each slice is dropped before `add` runs again.
    let partials = || unsafe { std::slice::from_raw_parts_mut(sums, len) };
    for index in terms.start / run..terms.end.div_ceil(run) {
        add(overlap(&terms, index * run..(index + 1) * run));
        totals.iter_mut().zip(partials()).for_each(|(total, partial)| carry(total, partial));
    }
    partials().copy_from_slice(&totals);
}
