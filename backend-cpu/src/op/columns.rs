//! The sharing of work in ops that make one value of each column.

use std::ops::Range;
use std::sync::OnceLock;

use tessal_core::Result;
use tessal_core::op::{Operand, Reused};

use crate::mat::{Mat, piece};
use crate::threads::{MOVE, Threads};

const COLUMNS_A_TASK: usize = 256;

/// Long columns are cut at multiples of this, however many threads there are.
const ROWS_A_TASK: usize = 1 << 15;

/// Some columns of one member.
pub struct Columns {
    pub member: usize,
    pub cols: Range<usize>,
    rows: usize,
    threads: Threads,
}

impl Columns {
    /// Combines, from the top down, the value for each column that `part` makes of some rows.
    pub fn fold<P: Copy + Send + Sync + 'static>(
        &self,
        part: &(dyn Fn(Range<usize>) -> Reused<P> + Sync),
        combine: fn(P, P) -> P,
    ) -> Result<Reused<P>> {
        if self.rows <= ROWS_A_TASK {
            return Ok(part(0..self.rows));
        }
        let parts = Vec::from_iter((0..self.rows.div_ceil(ROWS_A_TASK)).map(|_| OnceLock::new()));
        self.threads.each_piece(self.rows, ROWS_A_TASK, self.cols.len() * MOVE, &|rows| {
            parts[rows.start / ROWS_A_TASK].get_or_init(|| part(rows));
            Ok(())
        })?;
        let both = |above: Reused<P>, below: Reused<P>| {
            above.iter().zip(below.iter()).map(|(&x, &y)| combine(x, y)).collect()
        };
        Ok(parts.into_iter().filter_map(OnceLock::into_inner).reduce(both).unwrap_or_default())
    }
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
    let groups = n.div_ceil(COLUMNS_A_TASK);
    let work = (rows + 1).saturating_mul(n.min(COLUMNS_A_TASK) * MOVE);
    threads.each_member(out.count() * groups, work, &|task, threads| {
        let (member, cols) = (task / groups, piece(&(0..n), COLUMNS_A_TASK, task % groups));
        let results = reduce(&Columns { member, cols: cols.clone(), rows, threads })?;
        let out = Mat::of(out, member);
        // SAFETY: each task has elements of `out` of its own.
        cols.zip(results.iter()).for_each(|(j, &result)| unsafe { out.set(j, 0, result) });
        Ok(())
    })
}
