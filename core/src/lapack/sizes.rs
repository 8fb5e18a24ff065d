//! The sizes of panels and scratch that the drivers share.

use crate::tuning::{Blocking, Shape};
use crate::{Field, Queue};

/// The width of a driver's panels.
pub(super) fn block_of<T: Field>(queue: &Queue, routine: &str, shape: Shape) -> usize {
    Blocking::of::<T>(queue, routine, shape).block.min(shape.m).max(1)
}

/// Rows of scratch for which every column starts on a boundary that suits a product.
pub fn padded(rows: usize) -> usize {
    if rows > 16 { rows.next_multiple_of(8) } else { rows }
}
