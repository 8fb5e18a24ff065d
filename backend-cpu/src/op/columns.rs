//! The sharing of work in ops that make one value of each column.

use std::ops::Range;
use std::sync::OnceLock;

use tessal_core::Result;
use tessal_core::op::{Operand, Reused};

use crate::mat::{Mat, piece};
use crate::threads::{MOVE, Threads};

const COLUMNS_A_TASK: usize = 256;

/// Long columns are cut at multiples of this many rows, however many threads there are.
const ROWS_A_TASK: usize = 1 << 15;

/// The most rows that are summed as one run: of contiguous columns, whose sums have several chains, and of others.
const CONTIGUOUS_RUN: usize = 1 << 13;
const STRIDED_RUN: usize = 1 << 10;

/// Some columns of one member.
pub struct Columns {
    pub member: usize,
    pub cols: Range<usize>,
    rows: usize,
    run: usize,
    threads: Threads,
}

impl Columns {
    /// Combines, in pairs of neighbours, the value for each column that `part` makes of some rows.
    pub fn fold<P: Copy + Send + Sync + 'static>(
        &self,
        part: &(dyn Fn(Range<usize>) -> Reused<P> + Sync),
        combine: fn(P, P) -> P,
    ) -> Result<Reused<P>> {
        let of_task = |rows: Range<usize>| {
            let runs = 0..rows.len().div_ceil(self.run);
            pairwise(runs, &mut |index| part(piece(&rows, self.run, index)), combine)
        };
        if self.rows <= ROWS_A_TASK {
            return Ok(of_task(0..self.rows));
        }
        let mut parts =
            Vec::from_iter((0..self.rows.div_ceil(ROWS_A_TASK)).map(|_| OnceLock::new()));
        self.threads.each_piece(self.rows, ROWS_A_TASK, self.cols.len() * MOVE, &|rows| {
            parts[rows.start / ROWS_A_TASK].get_or_init(|| of_task(rows));
            Ok(())
        })?;
        Ok(pairwise(0..parts.len(), &mut |index| parts[index].take().unwrap_or_default(), combine))
    }
}

/// Combines the values of some parts as a balanced tree. If there are none, it gives those of the first.
fn pairwise<P: Copy + 'static>(
    parts: Range<usize>,
    values: &mut dyn FnMut(usize) -> Reused<P>,
    combine: fn(P, P) -> P,
) -> Reused<P> {
    if parts.len() <= 1 {
        return values(parts.start);
    }
    let middle = parts.start + parts.len() / 2;
    let mut above = pairwise(parts.start..middle, values, combine);
    let below = pairwise(middle..parts.end, values, combine);
    above.iter_mut().zip(below.iter()).for_each(|(x, &y)| *x = combine(*x, y));
    above
}

/// Writes into `out` what `reduce` makes of the columns of `a`.
///
/// # Safety
/// `out` is valid, with an `R` for each column.
pub unsafe fn each_group<R: Copy + 'static>(
    a: &Operand,
    out: &Operand,
    threads: Threads,
    reduce: &(dyn Fn(&Columns) -> Result<Reused<R>> + Sync),
) -> Result<()> {
    let (rows, n) = (a.rows(), a.cols());
    let run = if a.layout.row_stride() == 1 { CONTIGUOUS_RUN } else { STRIDED_RUN };
    let groups = n.div_ceil(COLUMNS_A_TASK);
    let work = (rows + 1).saturating_mul(n.min(COLUMNS_A_TASK) * MOVE);
    threads.each_member(out.count() * groups, work, &|task, threads| {
        let (member, cols) = (task / groups, piece(&(0..n), COLUMNS_A_TASK, task % groups));
        let results = reduce(&Columns { member, cols: cols.clone(), rows, run, threads })?;
        let out = Mat::of(out, member);
        // SAFETY: each task has elements of `out` to itself.
        cols.zip(results.iter()).for_each(|(j, &result)| unsafe { out.set(j, 0, result) });
        Ok(())
    })
}
