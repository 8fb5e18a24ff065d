//! Streams, and the ordering between queues that share a buffer.
//!
//! A lane is a stream with a place in its queue: the root, or a look-ahead lane under a parent.
//! Each allocation lists the lanes that have used it. When another queue's lane comes to it, an
//! event is recorded and awaited, so a buffer that stays on one queue costs no events at all.
//! Lanes of the same queue are ordered by `Queue::join` alone, which lets them work on disjoint
//! parts of one buffer at once.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::lock;
use crate::Result;
use crate::device::{Memory, Stream};
use crate::op::Access;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LaneId {
    pub queue: u64,
    lane: u64,
}

pub(crate) struct Lane {
    pub id: LaneId,
    parent: Option<Arc<Lane>>,
    stream: Mutex<Box<dyn Stream>>,
}

impl Lane {
    pub fn new(stream: Box<dyn Stream>, parent: Option<Arc<Lane>>) -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let lane = NEXT.fetch_add(1, Ordering::Relaxed);
        let queue = parent.as_ref().map_or(lane, |parent| parent.id.queue);
        Arc::new(Self { id: LaneId { queue, lane }, parent, stream: Mutex::new(stream) })
    }

    pub fn stream(&self) -> MutexGuard<'_, Box<dyn Stream>> {
        lock(&self.stream)
    }

    /// Orders this lane's later work after what `other` holds now.
    pub fn follow(&self, other: &Lane) -> Result<()> {
        let event = other.stream().record()?;
        self.stream().wait(&event)
    }

    /// Orders this lane's later work after other queues' conflicting uses of `memory`.
    pub fn acquire(self: &Arc<Self>, memory: &Memory, access: Access) -> Result<()> {
        let users = &mut lock(memory.users()).0;
        let writes = access == Access::Write;
        // A write removes other queues from the list, so a listed lane has seen every write.
        let listed = users.iter().any(|user| user.lane.id == self.id);
        if listed && !writes {
            return Ok(());
        }
        for user in users.iter().filter(|user| user.lane.id.queue != self.id.queue) {
            if writes || user.wrote {
                // The parents wait too, as they will no longer find this user in the list.
                for lane in std::iter::successors(Some(self), |lane| lane.parent.as_ref()) {
                    lane.follow(&user.lane)?;
                }
            }
        }
        if writes {
            users.retain(|user| user.lane.id.queue == self.id.queue && user.lane.id != self.id);
        }
        users.push(User { lane: self.clone(), wrote: writes });
        Ok(())
    }
}

struct User {
    lane: Arc<Lane>,
    wrote: bool,
}

/// The lanes that may still have work on an allocation.
#[derive(Default)]
pub(crate) struct Users(Vec<User>);

impl Users {
    /// Waits for all of them.
    pub fn finish(&mut self) {
        for user in self.0.drain(..) {
            // A stream that fails here runs nothing more, and its owner sees the error too.
            let _ = user.lane.stream().sync();
        }
    }
}
