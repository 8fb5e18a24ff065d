//! Streams, and the ordering between queues that share a buffer.
//!
//! A lane is a stream with a place in its queue: the root, or a look-ahead lane under a parent.
//! Each allocation lists the lanes that have used it. When another queue's lane comes to it, an
//! event is recorded and awaited, so a buffer that stays on one queue costs no events at all.
//! Lanes of the same queue are ordered by `Queue::join` alone, which lets them work on disjoint
//! parts of one buffer at once.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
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
    closed: AtomicBool,
    stream: Mutex<Box<dyn Stream>>,
}

impl Lane {
    pub fn new(stream: Box<dyn Stream>, parent: Option<Arc<Lane>>) -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let lane = NEXT.fetch_add(1, Ordering::Relaxed);
        let queue = parent.as_ref().map_or(lane, |parent| parent.id.queue);
        Arc::new(Self {
            id: LaneId { queue, lane },
            parent,
            closed: AtomicBool::new(false),
            stream: Mutex::new(stream),
        })
    }

    pub fn stream(&self) -> MutexGuard<'_, Box<dyn Stream>> {
        lock(&self.stream)
    }

    /// Orders this lane's later work after what `other` holds now.
    pub fn follow(&self, other: &Lane) -> Result<()> {
        let event = other.stream().record()?;
        self.stream().wait(&event)
    }

    /// Enqueues work on this lane, after other queues' conflicting uses of the memory that it needs.
    pub fn enqueue<T>(
        self: &Arc<Self>,
        uses: &[(Memory, Access)],
        work: impl FnOnce(&mut dyn Stream) -> Result<T>,
    ) -> Result<T> {
        let acquire = || uses.iter().try_for_each(|(memory, access)| self.acquire(memory, *access));
        acquire()?;
        let outcome = work(&mut **self.stream());
        // Another thread may have written a different part of a buffer meanwhile, and so have taken
        // this lane off its list before the work was enqueued.
        acquire().and(outcome)
    }

    /// How many lanes are above it.
    pub fn depth(&self) -> usize {
        self.parent.as_ref().map_or(0, |parent| parent.depth() + 1)
    }

    /// The lane of the queue's own stream.
    pub fn root(self: &Arc<Self>) -> &Arc<Self> {
        self.parent.as_ref().map_or(self, |parent| parent.root())
    }

    /// Orders this lane after the lanes above it that have used a block which it is about to reuse. A thread that
    /// shares the queue may have given them that work since the look-ahead began.
    pub fn follow_users_above(&self, memory: &Memory) -> Result<()> {
        std::iter::successors(self.parent.as_ref(), |lane| lane.parent.as_ref())
            .filter(|above| lock(memory.users()).0.iter().any(|user| user.lane.id == above.id))
            .try_for_each(|above| self.follow(above))
    }

    /// Lets go of its stream, which allocations that list the lane would otherwise use later.
    pub fn pass_to(&self, mut heir: Box<dyn Stream>) {
        let mut own = self.stream();
        // A stream that fails here runs nothing more, and its owner sees the error too.
        let _ = own.record().and_then(|event| heir.wait(&event)).or_else(|_| own.sync());
        *own = heir;
    }

    /// Notes that no more work will come, so that allocations stop listing the lane.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Release);
    }

    fn acquire(self: &Arc<Self>, memory: &Memory, access: Access) -> Result<()> {
        let users = &mut lock(memory.users()).0;
        let writes = access == Access::Write;
        // A write removes other queues from the list, so a listed lane has seen every write.
        if !writes && users.iter().any(|user| user.lane.id == self.id) {
            return Ok(());
        }
        if matches!(&users[..], [only] if only.lane.id == self.id && only.wrote) {
            return Ok(());
        }
        let (mut index, mut wrote) = (0, writes);
        while let Some(user) = users.get(index) {
            let foreign = user.lane.id.queue != self.id.queue;
            let replaced = user.lane.id == self.id
                || (foreign && (writes || user.lane.closed.load(Ordering::Acquire)));
            if foreign && (replaced || user.wrote) {
                // The parents wait too, as they may no longer find this user in the list.
                for lane in std::iter::successors(Some(self), |lane| lane.parent.as_ref()) {
                    lane.follow(&user.lane)?;
                }
            }
            if replaced {
                wrote |= users.swap_remove(index).wrote;
            } else {
                index += 1;
            }
        }
        users.push(User { lane: self.clone(), wrote });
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
    /// Whether another lane of this lane's queue is among them.
    pub fn has_sibling_of(&self, lane: LaneId) -> bool {
        self.0.iter().any(|user| user.lane.id.queue == lane.queue && user.lane.id != lane)
    }

    /// Orders a lane after all of them.
    pub fn hand_over(&mut self, lane: &Lane) {
        for user in self.0.drain(..).filter(|user| user.lane.id != lane.id) {
            let _ = lane.follow(&user.lane).or_else(|_| user.lane.stream().sync());
        }
    }

    /// Waits for all of them.
    pub fn finish(&mut self) {
        for user in self.0.drain(..) {
            // A stream that fails here runs nothing more, and its owner sees the error too.
            let _ = user.lane.stream().sync();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Region;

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

    fn listed(memory: &Memory) -> Vec<(LaneId, bool)> {
        lock(memory.users()).0.iter().map(|user| (user.lane.id, user.wrote)).collect()
    }

    #[test]
    fn a_lane_that_another_writer_displaces_while_it_enqueues_is_listed_again() {
        let (memory, lane) = (Memory::new(0, 0, ()), Lane::new(Box::new(Idle), None));
        let displace = |_: &mut dyn Stream| {
            lock(memory.users()).0.clear();
            Ok(())
        };
        lane.enqueue(&[(memory.clone(), Access::Write)], displace).unwrap();
        assert_eq!(listed(&memory), [(lane.id, true)]);
    }

    #[test]
    fn closed_lanes_do_not_pile_up_and_pass_their_writes_on() {
        let memory = Memory::new(0, 0, ());
        for access in [Access::Write, Access::Read, Access::Read] {
            let lane = Lane::new(Box::new(Idle), None);
            lane.enqueue(&[(memory.clone(), access)], |_| Ok(())).unwrap();
            assert_eq!(listed(&memory), [(lane.id, true)]);
            lane.close();
        }
    }
}
