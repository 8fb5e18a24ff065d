//! The positions of the largest and the smallest elements of columns.

use std::ops::Range;
use std::slice;

use tessal_core::op::{Reduce, Reduction};
use tessal_core::view::Structure;
use tessal_core::{Field, Real, Result, Scalar};

use super::columns::each_group;
use crate::kernel::first_largest;
use crate::lines::{RUN, RunBuffer, widened};
use crate::mat::{Mat, pieces};
use crate::shaped::Shaped;
use crate::threads::Threads;

/// A position from 1, or 0 for none, and the key of the element there.
type Best<R> = (u64, R);

/// The first of two that is NaN, or else the larger, or the first if they are equal.
fn better<R: Real>(above: Best<R>, below: Best<R>) -> Best<R> {
    let wins = above.0 == 0 || (!above.1.is_nan() && (below.1.is_nan() || below.1 > above.1));
    if wins { below } else { above }
}

/// Finds the position of the largest or the smallest element of each column.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Scalar>(op: &Reduce, threads: Threads) -> Result<()> {
    let sign = if op.reduction == Reduction::Largest { T::Real::ONE } else { -T::Real::ONE };
    let key = |x: T::Acc| sign * x.abs1();
    // SAFETY: the operands are valid, and a run fits in the buffer.
    unsafe {
        each_group(&op.a, &op.out, threads, &|columns| {
            let a = Shaped::<T>::of(&op.a, columns.member);
            let best_of_run = |run: Range<usize>, j| {
                let mut buffer = RunBuffer::uninit();
                let column = if a.structure == Structure::General && op.a.layout.band().is_none() {
                    widened(a.column(run.clone(), j), &mut buffer)
                } else {
                    let column = Mat::column_major(buffer.as_mut_ptr().cast(), run.len(), 1);
                    a.expand(run.clone(), j, column, T::widen);
                    column
                };
                let at = first_largest(slice::from_raw_parts(column.at(0, 0), run.len()), key);
                ((run.start + at + 1) as u64, key(column.get(at, 0)))
            };
            let part = |rows: Range<usize>| {
                let runs = |j| pieces(rows.clone(), RUN).map(move |run| best_of_run(run, j));
                columns.cols.clone().map(|j| runs(j).fold((0, T::Real::ZERO), better)).collect()
            };
            Ok(columns.fold(&part, better)?.iter().map(|best| best.0).collect())
        })
    }
}
