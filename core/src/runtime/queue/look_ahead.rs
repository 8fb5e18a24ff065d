//! Running two sequences of calls side by side, as a factorization does with its next panel and its
//! trailing update.

use std::sync::Arc;

use super::Queue;
use crate::base::Result;
use crate::runtime::stream::QueueStream;

/// A sequence of calls on the queue that it is given.
type Calls<'a> = Box<dyn FnOnce(&Queue) -> Result<()> + 'a>;

/// Orders a stream after its look-ahead stream when dropped, so that they rejoin even if a closure
/// fails or panics.
struct Rejoin<'a> {
    parent: &'a QueueStream,
    look_ahead: &'a QueueStream,
    outcome: &'a mut Result<()>,
}

impl Drop for Rejoin<'_> {
    fn drop(&mut self) {
        *self.outcome =
            self.parent.wait_for(self.look_ahead).or_else(|_| self.look_ahead.backend().sync());
    }
}

impl Queue {
    /// Runs two sequences of calls side by side, the first on a stream of higher priority. Both
    /// follow the work before the call, and later work follows both.
    ///
    /// # Safety
    /// Neither closure may touch an element that the other writes, which the borrow checker ensures
    /// unless they share a buffer through a cell or a lock. Neither may keep a clone of its queue
    /// or drop a buffer that it did not make.
    pub unsafe fn join(
        &self,
        urgent: impl FnOnce(&Queue) -> Result<()>,
        bulk: impl FnOnce(&Queue) -> Result<()>,
    ) -> Result<()> {
        self.overlap(true, urgent, bulk)
    }

    /// [`join`](Self::join) for the drivers, which pass it disjoint views. Unless `enabled`, the
    /// closures run one after the other.
    pub(crate) fn overlap(
        &self,
        enabled: bool,
        urgent: impl FnOnce(&Queue) -> Result<()>,
        bulk: impl FnOnce(&Queue) -> Result<()>,
    ) -> Result<()> {
        if !enabled || self.dry_run.is_some() {
            return urgent(self).and_then(|()| bulk(self));
        }
        self.fork_and_join(Box::new(urgent), Box::new(bulk))
    }

    /// Runs `urgent` on the look-ahead stream and `bulk` on this one, and then rejoins the two.
    fn fork_and_join(&self, urgent: Calls, bulk: Calls) -> Result<()> {
        let streams = self.streams.look_ahead(&self.context)?;
        streams.current.wait_for(self.stream())?;
        let mut rejoined = Ok(());
        let deferred_frees = self.deferred_frees.upgrade().unwrap_or_default();
        let rejoin =
            Rejoin { parent: self.stream(), look_ahead: &streams.current, outcome: &mut rejoined };
        let ahead = Self {
            streams: streams.clone(),
            deferred_frees: Arc::downgrade(&deferred_frees),
            ..self.clone()
        };
        let enqueued = match self.host {
            // On a hybrid queue the urgent part waits for the host, so the device is given the bulk
            // first.
            Some(_) => bulk(self).and_then(|()| urgent(&ahead)),
            None => urgent(&ahead).and_then(|()| bulk(self)),
        };
        drop(rejoin);
        enqueued.and(rejoined)
    }
}
