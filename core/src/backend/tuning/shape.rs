//! The sizes by which a tuning entry is chosen.

/// The sizes of a problem. `m × n` is the output, and `k` the inner size or the number of steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// Rows.
    pub m: usize,
    /// Columns.
    pub n: usize,
    /// The inner size.
    pub k: usize,
    /// Members.
    pub batch: usize,
}

impl Shape {
    /// A shape from its sizes.
    pub const fn new(m: usize, n: usize, k: usize, batch: usize) -> Self {
        Self { m, n, k, batch }
    }
}
