//! The streams of a queue, and the ordering between queues that share a buffer.
//!
//! A queue has a root stream, and under it a chain of look-ahead streams. Each allocation lists the
//! streams that have used it. When a stream of another queue comes to the allocation, an event is
//! recorded and awaited, so a buffer that stays on one queue costs no events at all. Streams of the
//! same queue are ordered by `Queue::join` alone, which lets them work on disjoint parts of one
//! buffer at once.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::backend::{Access, Memory, Stream};
use crate::base::{Result, lock};

/// Tells streams apart, and says which queue each belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct StreamId {
    pub queue: u64,
    stream: u64,
}

/// A backend's stream, with its place in a queue.
pub(super) struct QueueStream {
    pub id: StreamId,
    /// The stream that this one looks ahead of. A queue's root stream has none.
    parent: Option<Arc<QueueStream>>,
    is_closed: AtomicBool,
    backend: Mutex<Box<dyn Stream>>,
}

impl QueueStream {
    /// Makes a look-ahead stream under `parent`, or with no parent the root stream of a new queue.
    pub fn new(backend: Box<dyn Stream>, parent: Option<Arc<QueueStream>>) -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let stream = NEXT.fetch_add(1, Ordering::Relaxed);
        let queue = parent.as_ref().map_or(stream, |parent| parent.id.queue);
        Arc::new(Self {
            id: StreamId { queue, stream },
            parent,
            is_closed: AtomicBool::new(false),
            backend: Mutex::new(backend),
        })
    }

    /// Locks the backend's stream.
    pub fn backend(&self) -> MutexGuard<'_, Box<dyn Stream>> {
        lock(&self.backend)
    }

    /// Orders this stream's later work after all that `other` holds now.
    pub fn wait_for(&self, other: &QueueStream) -> Result<()> {
        let event = other.backend().record()?;
        self.backend().wait(&event)
    }

    /// Enqueues work on this stream, after other queues' conflicting uses of the memory that it
    /// needs.
    pub fn enqueue<T>(
        self: &Arc<Self>,
        uses: &[(Memory, Access)],
        work: impl FnOnce(&mut dyn Stream) -> Result<T>,
    ) -> Result<T> {
        let acquire = || uses.iter().try_for_each(|(memory, access)| self.acquire(memory, *access));
        acquire()?;
        let outcome = work(&mut **self.backend());
        // Another thread may have written a different part of a buffer meanwhile, and so have taken
        // this stream off the buffer's list before the work was enqueued.
        acquire().and(outcome)
    }

    /// How many look-aheads deep this stream is. A root stream has depth 0.
    pub fn depth(&self) -> usize {
        self.parent.as_ref().map_or(0, |parent| parent.depth() + 1)
    }

    /// The root stream of this stream's queue.
    pub fn root(self: &Arc<Self>) -> &Arc<Self> {
        self.parent.as_ref().map_or(self, |parent| parent.root())
    }

    /// Orders this stream after any of its ancestors that has used a block which it is about to
    /// reuse. A thread that shares the queue may have given them that work since the look-ahead
    /// began.
    pub fn wait_for_ancestors_using(&self, memory: &Memory) -> Result<()> {
        std::iter::successors(self.parent.as_ref(), |stream| stream.parent.as_ref())
            .filter(|ancestor| users(memory).0.iter().any(|user| user.stream.id == ancestor.id))
            .try_for_each(|ancestor| self.wait_for(ancestor))
    }

    /// Lets go of the backend's stream, and continues on `successor`. Allocations that list this
    /// stream would otherwise use a caller's stream after the caller has destroyed it.
    pub fn replace_backend(&self, mut successor: Box<dyn Stream>) {
        let mut backend = self.backend();
        // A stream that fails here runs nothing more, and its owner sees the error too.
        let _ =
            backend.record().and_then(|event| successor.wait(&event)).or_else(|_| backend.sync());
        *backend = successor;
    }

    /// Notes that no more work will come, so that allocations stop listing this stream.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Release);
    }

    /// Lists this stream among the users of `memory`, after waiting for the users in other queues
    /// that conflict with it.
    fn acquire(self: &Arc<Self>, memory: &Memory, access: Access) -> Result<()> {
        let users = &mut users(memory).0;
        let writes = access == Access::Write;
        // A write removes other queues from the list, so a listed stream has seen every write.
        if !writes && users.iter().any(|user| user.stream.id == self.id) {
            return Ok(());
        }
        if matches!(&users[..], [only] if only.stream.id == self.id && only.wrote) {
            return Ok(());
        }
        let (mut index, mut wrote) = (0, writes);
        while let Some(user) = users.get(index) {
            let is_foreign = user.stream.id.queue != self.id.queue;
            let is_replaced = user.stream.id == self.id
                || (is_foreign && (writes || user.stream.is_closed.load(Ordering::Acquire)));
            if is_foreign && (is_replaced || user.wrote) {
                // The ancestors wait too, as they may no longer find this user in the list.
                for stream in std::iter::successors(Some(self), |stream| stream.parent.as_ref()) {
                    stream.wait_for(&user.stream)?;
                }
            }
            if is_replaced {
                wrote |= users.swap_remove(index).wrote;
            } else {
                index += 1;
            }
        }
        users.push(User { stream: self.clone(), wrote });
        Ok(())
    }
}

struct User {
    stream: Arc<QueueStream>,
    wrote: bool,
}

/// The streams that may still have work on an allocation.
#[derive(Default)]
pub(super) struct Users(Vec<User>);

/// Locks the list of an allocation's users.
pub(super) fn users(memory: &Memory) -> MutexGuard<'_, Users> {
    lock(memory.usage())
}

impl Users {
    /// Whether the list has another stream of the queue that `stream` belongs to.
    pub fn has_sibling_of(&self, stream: StreamId) -> bool {
        self.0.iter().any(|user| user.stream.id.queue == stream.queue && user.stream.id != stream)
    }

    /// Orders `stream` after all users, and empties the list.
    pub fn hand_over(&mut self, stream: &QueueStream) {
        for user in self.0.drain(..).filter(|user| user.stream.id != stream.id) {
            let _ = stream.wait_for(&user.stream).or_else(|_| user.stream.backend().sync());
        }
    }

    /// Waits on the host for all users, and empties the list.
    pub fn finish(&mut self) {
        for user in self.0.drain(..) {
            // A stream that fails here runs nothing more, and its owner sees the error too.
            let _ = user.stream.backend().sync();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Region;

    struct Idle;

    // SAFETY: it is given no work.
    unsafe impl Stream for Idle {
        unsafe fn write(&mut self, _: Region, _: &[u8]) -> Result<()> {
            unreachable!()
        }

        unsafe fn read(&mut self, _: Region, _: &mut [u8]) -> Result<()> {
            unreachable!()
        }

        fn sync(&mut self) -> Result<()> {
            Ok(())
        }
    }

    fn listed(memory: &Memory) -> Vec<(StreamId, bool)> {
        users(memory).0.iter().map(|user| (user.stream.id, user.wrote)).collect()
    }

    #[test]
    fn a_stream_that_another_writer_displaces_while_it_enqueues_is_listed_again() {
        let (memory, stream) = (Memory::new(0, 0, ()), QueueStream::new(Box::new(Idle), None));
        let displace = |_: &mut dyn Stream| {
            users(&memory).0.clear();
            Ok(())
        };
        stream.enqueue(&[(memory.clone(), Access::Write)], displace).unwrap();
        assert_eq!(listed(&memory), [(stream.id, true)]);
    }

    #[test]
    fn closed_streams_do_not_pile_up_and_pass_their_writes_on() {
        let memory = Memory::new(0, 0, ());
        for access in [Access::Write, Access::Read, Access::Read] {
            let stream = QueueStream::new(Box::new(Idle), None);
            stream.enqueue(&[(memory.clone(), access)], |_| Ok(())).unwrap();
            assert_eq!(listed(&memory), [(stream.id, true)]);
            stream.close();
        }
    }
}
