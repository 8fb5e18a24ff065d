//! A rank's part of a distributed triangle, cut into few local rectangles and triangles that
//! single-device routines can take.

use std::ops::Range;

use tessal_core::Uplo;

use crate::axis::Axis;

/// A block of a rank's local matrix that belongs to a triangle, by its local rows and columns.
pub struct TriangleBlock {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
    /// Whether the block is a square on the diagonal, of which only one triangle counts.
    pub is_triangle: bool,
}

/// Returns the blocks that cover this rank's part of one triangle of a square matrix.
pub fn triangle_blocks([rows, cols]: [Axis; 2], uplo: Uplo) -> Vec<TriangleBlock> {
    let transposed =
        |piece: TriangleBlock| TriangleBlock { rows: piece.cols, cols: piece.rows, ..piece };
    match uplo {
        Uplo::Lower => lower_triangle_blocks([rows, cols], 0..cols.local_len()),
        Uplo::Upper => lower_triangle_blocks([cols, rows], 0..rows.local_len())
            .into_iter()
            .map(transposed)
            .collect(),
    }
}

/// Returns the blocks that cover the lower triangle in some local columns, which must be whole
/// block columns.
pub fn lower_triangle_blocks(axes: [Axis; 2], local_cols: Range<usize>) -> Vec<TriangleBlock> {
    let mut pieces = Vec::new();
    halve(axes, local_cols, axes[0].local_len(), &mut pieces);
    pieces
}

/// Appends the blocks of the lower triangle in `local_cols`, above the local row `bottom`.
///
/// The rows under the diagonal's are one rectangle. The diagonal's rows are one local triangle if
/// they are a single block, or if this rank holds the same rows as columns. Otherwise the columns
/// are halved.
fn halve(
    axes @ [rows, cols]: [Axis; 2],
    local_cols: Range<usize>,
    bottom: usize,
    pieces: &mut Vec<TriangleBlock>,
) {
    if local_cols.is_empty() {
        return;
    }
    let diagonal_rows =
        rows.local(cols.global(local_cols.start)..cols.global(local_cols.end - 1) + 1);
    if diagonal_rows.end < bottom {
        pieces.push(TriangleBlock {
            rows: diagonal_rows.end..bottom,
            cols: local_cols.clone(),
            is_triangle: false,
        });
    }
    let [row_position, col_position] = axes.map(|axis| (axis.group.size, axis.group.place()));
    match local_cols.len().div_ceil(cols.block) {
        _ if diagonal_rows.is_empty() => {}
        blocks if blocks == 1 || row_position == col_position => {
            pieces.push(TriangleBlock { rows: diagonal_rows, cols: local_cols, is_triangle: true })
        }
        blocks => {
            let middle = local_cols.start + blocks / 2 * cols.block;
            halve(axes, local_cols.start..middle, diagonal_rows.end, pieces);
            halve(axes, middle..local_cols.end, diagonal_rows.end, pieces);
        }
    }
}
