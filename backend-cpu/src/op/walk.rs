//! The order in which element-wise ops visit their output: in blocks that follow it through memory.

use std::ops::Range;

use tessal_core::op::Operand;
use tessal_core::view::Structure;
use tessal_core::{Result, Scalar};

use crate::mat::{Mat, overlap, piece, pieces};
use crate::shaped::{Shaped, has_full_storage};
use crate::threads::{MOVE, Threads};

/// The size of a task.
const BLOCK_ROWS: usize = 1 << 14;
const BLOCK_COLS: usize = 32;

/// The rows that are transposed together: each is a cache line that must outlive several columns.
const TRANSPOSED_ROWS: usize = 32;

/// The most elements of a member that is too small for loops along its rows or columns.
const LARGEST_TINY: usize = 64;

/// The elements of a run of tiny members, which stay in the level-1 cache.
const ELEMENTS_A_RUN: usize = 1024;

/// Part of one member of an op, which is transposed if need be so that its output runs down.
pub struct Block {
    pub member: usize,
    pub transposed: bool,
    rows: Range<usize>,
    cols: Range<usize>,
    run: usize,
    /// A column of tiny members, if the block is that column of each, from `member` on. It then has
    /// a row for each member.
    across_members: Option<usize>,
}

impl Block {
    /// This member of an operand, facing the way that the block does.
    pub fn of<T: Scalar>(&self, operand: &Operand) -> Shaped<T> {
        let Some(j) = self.across_members else {
            return Shaped::of(operand, self.member).transpose_if(self.transposed);
        };
        let first = Mat::<T>::of(operand, self.member);
        let mut block = first.starting_at(first.at(0, j)).transpose();
        (block.rows, block.down) = (self.rows.len(), operand.layout.batch_stride());
        Shaped::general(block)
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

/// [`each_block`] for a task that treats all members alike, and reaches operands only through
/// [`Block::of`]. Those are `output`, `inputs` and `others`. Lines then run across tiny members.
pub fn each_uniform_block(
    output: &Operand,
    inputs: &[&Operand],
    others: &[Option<&Operand>],
    threads: Threads,
    task: &(dyn Fn(&Block) + Sync),
) -> Result<()> {
    let (m, n) = (output.rows(), output.cols());
    let is_strided = |x: &Operand| {
        x.structure == Structure::General && x.offsets.is_none() && has_full_storage(x)
    };
    let operands = inputs.iter().chain(others.iter().flatten()).chain([&output]);
    if m * n > LARGEST_TINY || output.count() <= m.max(n) || !operands.copied().all(is_strided) {
        return each_block(output, inputs, threads, task);
    }
    threads.each_piece(output.count(), ELEMENTS_A_RUN / (m * n), m * n * MOVE, &|members| {
        for j in 0..n {
            let (member, run) = (members.start, members.len());
            let across_members = Some(j);
            task(&Block {
                member,
                transposed: false,
                rows: 0..run,
                cols: 0..m,
                run,
                across_members,
            });
        }
        Ok(())
    })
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
            task(&Block { member, transposed: !down, rows, cols, run, across_members: None });
            Ok(())
        })
    })
}
