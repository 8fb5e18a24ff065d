//! The packing of a block of a matrix that may be triangular, symmetric or Hermitian.

use std::ops::Range;

use tessal_core::{Field, Uplo};

use crate::mat::{Mat, overlap, pieces};
use crate::shaped::Shaped;

/// A packing kernel, and the rows of its slivers.
type Packer<T> = (unsafe fn(Mat<T>, *mut T), usize);

/// Packs a block of the matrix that `a` stands for. The zeros of a triangle are written only in the
/// square that a sliver has on the diagonal, as no tile reads the others.
///
/// # Safety
/// `a` is valid, neither a band nor packed, and `to` has space for the block's whole slivers.
pub unsafe fn pack<T: Field>(
    a: &Shaped<T>,
    [rows, cols]: [Range<usize>; 2],
    (kernel, width): Packer<T>,
    to: *mut T,
) {
    let mirror = a.structure.is_mirrored().then(|| a.mirror().plain);
    let (left, right) = match a.structure.uplo() {
        // SAFETY: all of the block is stored.
        None => return unsafe { kernel(a.plain.block(rows, cols), to) },
        Some(Uplo::Lower) => (Some(a.plain), mirror),
        Some(Uplo::Upper) => (mirror, Some(a.plain)),
    };
    let crosses = !overlap(&rows, cols.clone()).is_empty();
    for part in pieces(rows.clone(), if crosses { width } else { rows.len() }) {
        let square = overlap(&cols, part.clone());
        // SAFETY: each side is read from the triangle that stores it. Either the part is one
        // sliver, whose columns follow each other, or one side is all of it.
        unsafe {
            let place =
                |j| to.add((part.start - rows.start) * cols.len() + (j - cols.start) * width);
            for (side, side_cols) in
                [(left, cols.start..square.start), (right, square.end..cols.end)]
            {
                if let Some(side) = side.filter(|_| !side_cols.is_empty()) {
                    kernel(side.block(part.clone(), side_cols.clone()), place(side_cols.start));
                }
            }
            for j in square {
                place(j).write_bytes(0, width);
                a.expand(part.clone(), j, Mat::column_major(place(j), part.len(), 1), |x| x);
            }
        }
    }
}
