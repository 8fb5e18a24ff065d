//! The time that a solve spends in each of its phases.

use std::time::{Duration, Instant};

use crate::base::Result;
use crate::runtime::Queue;

/// The phases that are timed apart from the rest of a solve.
pub(super) enum Phase {
    Analysis,
    Factor,
}

/// Times a solve on a queue, from when it is made.
pub(super) struct Timer<'a> {
    pub queue: &'a Queue,
    start: Instant,
    /// The time of each [`Phase`].
    spent: [Duration; 2],
}

impl<'a> Timer<'a> {
    pub fn new(queue: &'a Queue) -> Self {
        Self { queue, start: Instant::now(), spent: [Duration::ZERO; 2] }
    }

    /// Adds to a phase what some work takes, on the host and on the queue.
    pub fn time<R>(&mut self, phase: Phase, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.queue.sync()?;
        let (start, result) = (Instant::now(), work()?);
        self.queue.sync()?;
        self.spent[phase as usize] += start.elapsed();
        Ok(result)
    }

    /// The times of analysis, of factorization and of all else.
    pub fn finish(self) -> Result<[Duration; 3]> {
        self.queue.sync()?;
        let [analysis, factor] = self.spent;
        Ok([analysis, factor, self.start.elapsed() - analysis - factor])
    }
}
