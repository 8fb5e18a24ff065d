//! The walk that level 2 takes over a matrix of any structure, storage and precision.

use std::ops::Range;

use tessal_core::Scalar;

use crate::kernel::SIDE_BY_SIDE;
use crate::lines::{RUN, RunBuffer, in_place, widened};
use crate::mat::{Mat, overlap, pieces};
use crate::shaped::Shaped;

/// Gives `visit` all that `a` stores of a block, as rectangles with contiguous columns, each with
/// its first row and column. Every row gets its columns in their order.
///
/// # Safety
/// `a` is valid, runs down, and holds the block.
pub unsafe fn each_stored_block<T: Scalar>(
    a: &Shaped<T>,
    rows: Range<usize>,
    cols: Range<usize>,
    visit: &dyn Fn(Mat<T::Acc>, usize, usize),
) {
    let (whole, mut buffer) = (in_place(a.plain).filter(|_| !a.is_packed()), RunBuffer::uninit());
    for panel in pieces(cols, SIDE_BY_SIDE) {
        // The rows that every column of the panel stores are taken together, where they lie.
        let mut shared = rows.start..rows.start;
        if let Some(whole) = whole {
            let first = overlap(&rows, a.stored_rows(panel.start));
            shared = overlap(&first, a.stored_rows(panel.end - 1));
            if !shared.is_empty() {
                visit(whole.block(shared.clone(), panel.clone()), shared.start, panel.start);
            }
        }
        for j in panel.filter(|_| shared != rows) {
            let stored = overlap(&rows, a.stored_rows(j));
            let done = if shared.is_empty() { stored.end..stored.end } else { shared.clone() };
            for rest in [stored.start..done.start, done.end..stored.end] {
                for run in pieces(rest, RUN) {
                    // SAFETY: these rows are stored, and no more than a run.
                    visit(unsafe { widened(a.column(run.clone(), j), &mut buffer) }, run.start, j);
                }
            }
        }
    }
}
