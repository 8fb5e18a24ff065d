//! The sizes by which a tuning entry is chosen.

/// The sizes of a problem. `m × n` is the output, and `k` the inner size or the number of steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// The number of rows.
    pub m: usize,
    /// The number of columns.
    pub n: usize,
    /// The inner size, or the number of steps.
    pub k: usize,
    /// The number of members in the batch.
    pub batch: usize,
}

impl Shape {
    /// A shape from its sizes.
    pub const fn new(m: usize, n: usize, k: usize, batch: usize) -> Self {
        Self { m, n, k, batch }
    }
}
