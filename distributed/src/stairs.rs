//! A rank's part of a triangle, as few rectangles and local triangles.

use std::ops::Range;

use tessal_core::Uplo;

use crate::axis::Axis;

/// Local rows and columns.
pub struct Stair {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
    /// Whether it is a square on the diagonal, of which only one triangle counts.
    pub is_triangle: bool,
}

/// Those of a triangle of a square matrix.
pub fn stairs([rows, cols]: [Axis; 2], uplo: Uplo) -> Vec<Stair> {
    let turned = |stair: Stair| Stair { rows: stair.cols, cols: stair.rows, ..stair };
    match uplo {
        Uplo::Lower => lower_stairs([rows, cols], 0..cols.held()),
        Uplo::Upper => lower_stairs([cols, rows], 0..rows.held()).into_iter().map(turned).collect(),
    }
}

/// Those of the lower triangle in some local columns, which are whole blocks.
pub fn lower_stairs(axes: [Axis; 2], own: Range<usize>) -> Vec<Stair> {
    let mut all = Vec::new();
    halve(axes, own, axes[0].held(), &mut all);
    all
}

fn halve(axes @ [rows, cols]: [Axis; 2], own: Range<usize>, bottom: usize, all: &mut Vec<Stair>) {
    if own.is_empty() {
        return;
    }
    let beside = rows.local(cols.global(own.start)..cols.global(own.end - 1) + 1);
    if beside.end < bottom {
        all.push(Stair { rows: beside.end..bottom, cols: own.clone(), is_triangle: false });
    }
    let [down, along] = axes.map(|axis| (axis.group.size, axis.group.place()));
    match own.len().div_ceil(cols.block) {
        _ if beside.is_empty() => {}
        blocks if blocks == 1 || down == along => {
            all.push(Stair { rows: beside, cols: own, is_triangle: true })
        }
        blocks => {
            let middle = own.start + blocks / 2 * cols.block;
            halve(axes, own.start..middle, beside.end, all);
            halve(axes, middle..own.end, beside.end, all);
        }
    }
}
