//! Where a queue gets memory: from its reserve if it is prepared, then from the caller's allocator,
//! and else from the pool.

use std::sync::Arc;

use super::Queue;
use crate::base::Result;
use crate::runtime::allocator::{Allocator, AllocatorLoan};
use crate::runtime::pool::Fit;
use crate::runtime::storage::{Origin, Purpose, Storage};

impl Queue {
    /// A queue on this stream whose routines take their scratch from an allocator, and not from the
    /// context's pool. So does [`prepare`](Self::prepare).
    pub fn with_allocator(&self, allocator: Arc<dyn Allocator>) -> Self {
        Self { allocator: Some(allocator), allocates_buffers: false, ..self.clone() }
    }

    /// A queue on this stream whose memory all comes from an allocator: scratch, and every
    /// [`Buffer`](crate::Buffer), [`Matrix`](crate::Matrix), table, set of pivots and status. The
    /// context's pool is not used.
    pub fn with_sole_allocator(&self, allocator: Arc<dyn Allocator>) -> Self {
        Self { allocator: Some(allocator), allocates_buffers: true, ..self.clone() }
    }

    /// Takes at least `bytes` of device memory for work on this queue.
    pub(crate) fn allocate(&self, bytes: usize, purpose: Purpose) -> Result<Storage> {
        let (context, stream) = (&self.context, self.stream());
        if let Some(reserve) = self.reserve.as_ref().filter(|_| purpose != Purpose::Buffer) {
            if let Some((memory, loan)) = reserve.lend(stream.depth(), bytes) {
                return Ok(Storage::new(context, memory, Origin::Lent { _loan: Box::new(loan) }));
            }
            tracing::debug!("a prepared queue has no free block of {bytes} bytes");
        }
        let is_scratch = purpose.is_scratch();
        if let Some(allocator) =
            self.allocator.as_ref().filter(|_| is_scratch || self.allocates_buffers)
        {
            let (memory, loan) =
                AllocatorLoan::take(allocator, bytes.max(1), stream, &self.deferred_frees)?;
            return Ok(Storage::new(context, memory, Origin::Lent { _loan: Box::new(loan) }));
        }
        let fit = if purpose == Purpose::Scratch { Fit::Loose } else { Fit::Tight };
        let memory = context.pool().take(context.device(), bytes, stream.id, fit)?;
        let storage = Storage::new(context, memory, Origin::Pool { taker: stream.id, is_scratch });
        stream.wait_for_ancestors_using(&storage.memory).map(|()| storage)
    }
}
