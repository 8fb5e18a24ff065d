//! An allocation that knows its context, and where it goes back to when it is dropped.

use std::any::Any;

use super::context::Context;
use super::stream::StreamId;
use crate::backend::Memory;

/// What memory is taken for, which decides where a queue gets it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Elements or tables that may outlive the call, as in a buffer or a matrix.
    Buffer,
    /// The integers that a call is given to write, such as pivots and a status. They may outlive
    /// the call, but a prepared queue has them ready.
    Integers,
    /// Scratch within a call.
    Scratch,
    /// Scratch that is held through a long call and counted against a limit. Its size is rounded up
    /// by an eighth at most.
    CountedScratch,
}

impl Purpose {
    pub(super) fn is_scratch(self) -> bool {
        matches!(self, Self::Scratch | Self::CountedScratch)
    }
}

/// An allocation of a context. It holds whatever its memory last held.
pub(crate) struct Storage {
    pub memory: Memory,
    pub context: Context,
    origin: Origin,
}

/// Where a [`Storage`] came from, and so where it goes back to.
pub(super) enum Origin {
    /// Something else owns the memory, and keeps it alive.
    Unowned,
    /// The memory returns to the pool, for the stream that took it. Dropping scratch never waits,
    /// since routines drop it while enqueueing.
    Pool { taker: StreamId, is_scratch: bool },
    /// Dropping the loan returns the memory to a prepared queue's reserve, or to the caller's
    /// allocator.
    Lent { _loan: Box<dyn Any + Send + Sync> },
}

impl Storage {
    pub(super) fn new(context: &Context, memory: Memory, origin: Origin) -> Self {
        Self { memory, context: context.clone(), origin }
    }

    /// Another handle to the same memory, for use while `self` keeps that from being reused.
    pub fn alias(&self) -> Self {
        Self::new(&self.context, self.memory.clone(), Origin::Unowned)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Origin::Pool { taker, is_scratch } = self.origin {
            self.context.pool().give_back(self.memory.clone(), taker);
            if !is_scratch {
                self.context.pool().keep_to_limit();
            }
        }
    }
}
