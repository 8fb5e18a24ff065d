//! What the ranks of a grid exchange in order to report on their work.

use std::fmt;

use tessal_core::Result;
use tessal_distributed::Grid;

/// Returns the `values` of every rank, joined in the order of the ranks. All ranks must call it.
pub fn gather<T: bytemuck::Pod>(grid: &Grid, values: &[T]) -> Result<Vec<T>> {
    Ok(bytemuck::pod_collect_to_vec(&grid.all_gather(bytemuck::cast_slice(values))?.concat()))
}

/// How a matrix was distributed over a grid, and the most bytes that a rank sent.
#[derive(Debug, serde::Serialize)]
pub struct GridUse {
    grid: String,
    block: usize,
    sent_bytes: u64,
}

impl GridUse {
    /// Takes the order of the blocks, and the bytes that this rank sent. All ranks must call it.
    pub fn new(grid: &Grid, block: usize, sent_bytes: u64) -> Result<Self> {
        let sent_bytes = gather(grid, &[sent_bytes])?.into_iter().fold(0, u64::max);
        let [rows, cols] = grid.shape();
        Ok(Self { grid: format!("{rows}x{cols}"), block, sent_bytes })
    }
}

impl fmt::Display for GridUse {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mebibytes = self.sent_bytes as f64 / 1024f64.powi(2);
        write!(f, "{} in blocks of {}, {mebibytes:.1} MiB sent", self.grid, self.block)
    }
}
