//! A number for each member of a batch, such as its rank.

use std::fmt;

use crate::backend::{Element, Output};
use crate::base::{Result, c64};
use crate::routines::elementwise::op::Fill;
use crate::runtime::{AnyMatrix, Purpose, Queue};

/// A number that a routine finds for each member of a batch. It stays on the device until asked
/// for.
pub struct Counts(AnyMatrix);

/// The rank of each member of a batch.
pub type Ranks = Counts;

impl Counts {
    /// Allocates a count of zero for each of `count` members.
    pub fn new(queue: &Queue, count: usize) -> Result<Self> {
        let mut counts =
            Self(AnyMatrix::new(queue, Purpose::Integers, Element::Index, 1, 1, count)?);
        counts.clear(queue).map(|()| counts)
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.0.count()
    }

    /// Reads the number of each member. It waits for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<usize>> {
        self.0.read_indices(queue)
    }

    /// Checks an argument of this type against a batch of `count`.
    pub(crate) fn check_output(
        &self,
        argument: &'static str,
        queue: &Queue,
        count: usize,
    ) -> Result<()> {
        let given = self.count();
        require!(given == count, argument, "they have {given} members, but the matrix has {count}");
        self.0.view().check(argument, queue)
    }

    /// Sets every number to zero.
    pub(crate) fn clear(&mut self, queue: &Queue) -> Result<()> {
        queue.launch(Fill::new(c64::ZERO, self.output()))
    }

    /// The numbers as a batch of 1 × 1 indices that an op writes.
    pub(crate) fn output(&mut self) -> Output {
        self.0.view_mut().output()
    }
}

impl fmt::Debug for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Counts").field("count", &self.count()).finish_non_exhaustive()
    }
}
