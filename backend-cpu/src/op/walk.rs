//! The order in which element-wise ops visit their output: in blocks that follow it through memory.

use std::ops::Range;

use tessal_core::op::Operand;
use tessal_core::{Result, Scalar};

use crate::mat::{overlap, piece, pieces};
use crate::shaped::Shaped;
use crate::threads::{MOVE, Threads};

/// The size of a task.
const BLOCK_ROWS: usize = 1 << 14;
const BLOCK_COLS: usize = 32;

/// The rows that are transposed together: each is a cache line that must outlive several columns.
const TRANSPOSED_ROWS: usize = 32;

/// Part of one member of an op, which is transposed if need be so that its output runs down.
pub struct Block {
    pub member: usize,
    pub transposed: bool,
    rows: Range<usize>,
    cols: Range<usize>,
    run: usize,
}

impl Block {
    /// This member of an operand, facing the way that the block does.
    pub fn of<T: Scalar>(&self, operand: &Operand) -> Shaped<T> {
        Shaped::of(operand, self.member).transpose_if(self.transposed)
    }

    /// Visits the block as some rows of one column at a time.
    #[inline(always)]
    pub fn each_line(&self, mut visit: impl FnMut(Range<usize>, usize)) {
        for rows in pieces(self.rows.clone(), self.run) {
            self.cols.clone().for_each(|j| visit(rows.clone(), j));
        }
    }

    /// Visits the block as [`each_line`](Self::each_line) does, but only the rows that `output` stores.
    #[inline(always)]
    pub fn each_stored<T: Scalar>(&self, output: &Shaped<T>, visit: impl Fn(Range<usize>, usize)) {
        self.each_line(|rows, j| visit(overlap(&rows, output.stored_rows(j)), j));
    }
}

/// Runs a task on each block of `output`, which is made from `inputs` of its size.
pub fn each_block(
    output: &Operand,
    inputs: &[&Operand],
    threads: Threads,
    task: &(dyn Fn(&Block) + Sync),
) -> Result<()> {
    let down = output.runs_down_columns();
    let crosses =
        |input: &&Operand| input.runs_down_columns() != down || input.structure.is_mirrored();
    let run = if inputs.iter().any(crosses) { TRANSPOSED_ROWS } else { BLOCK_ROWS };
    let (m, n) = if down { (output.rows(), output.cols()) } else { (output.cols(), output.rows()) };
    let (blocks_down, work) = (m.div_ceil(BLOCK_ROWS), (m * n).saturating_mul(MOVE));
    threads.each_member(output.count(), work, &|member, threads| {
        threads.each(blocks_down * n.div_ceil(BLOCK_COLS), work, &|block| {
            let rows = piece(&(0..m), BLOCK_ROWS, block % blocks_down);
            let cols = piece(&(0..n), BLOCK_COLS, block / blocks_down);
            task(&Block { member, transposed: !down, rows, cols, run });
            Ok(())
        })
    })
}
