//! A number for each member of a batch.

use std::fmt;

use super::indices::Indices;
use crate::error::require;
use crate::op::{Fill, Operand};
use crate::{Queue, Real, Result, c64};

/// A number that a routine finds for each member of a batch. It stays on the device until asked for.
pub struct Counts(Indices);

/// The rank of each member.
pub type Ranks = Counts;

impl Counts {
    /// Zeros for `count` members.
    pub fn new(queue: &Queue, count: usize) -> Result<Self> {
        let counts = Self(Indices::new(queue, 1, count)?);
        counts.clear(queue).map(|()| counts)
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.0.count
    }

    /// The numbers. It waits for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<usize>> {
        self.0.to_vec(queue)
    }

    pub(super) fn check_output(
        &self,
        name: &'static str,
        queue: &Queue,
        count: usize,
    ) -> Result<()> {
        let own = self.count();
        require!(own == count, name, "they have {own} members, but the matrix has {count}");
        self.0.storage.check(name, queue)
    }

    pub(super) fn clear(&self, queue: &Queue) -> Result<()> {
        queue.launch(Fill::new(c64::ZERO, self.operand()))
    }

    pub(super) fn operand(&self) -> Operand {
        self.0.operand()
    }
}

impl fmt::Debug for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Counts").field("count", &self.count()).finish_non_exhaustive()
    }
}

/// Checks the argument `tolerance`, by which a rank is decided.
pub(super) fn check_tolerance<R: Real>(tolerance: Option<R>) -> Result<()> {
    let tolerance = tolerance.unwrap_or(R::ZERO);
    require!((R::ZERO..).contains(&tolerance), "tolerance", "it is {tolerance}, not zero or more");
    Ok(())
}
