//! What a rank does within a pattern of messages.
//!
//! A rank whose device fails notes that, computes nothing more, and still sends and receives all that the others expect.
//! So these return an error only if another rank is gone.

use std::ops::Range;

use tessal_core::blas::axpy;
use tessal_core::{Field, Queue, Result};

use crate::Grid;
use crate::axis::Group;
use crate::slot::Slot;
use crate::transport::Data;

/// A rank, on one of its streams.
#[derive(Clone, Copy)]
pub struct Rank<'a> {
    pub grid: &'a Grid,
    pub queue: &'a Queue,
}

impl Rank<'_> {
    /// Does something that involves no other rank.
    pub fn work<R>(self, work: impl FnOnce(&Queue) -> Result<R>) -> Option<R> {
        if self.grid.fault.borrow().is_some() { None } else { self.note(work(self.queue)) }
    }

    pub fn note<R>(self, outcome: Result<R>) -> Option<R> {
        outcome.map_err(|error| _ = self.grid.fault.borrow_mut().get_or_insert(error)).ok()
    }

    /// Runs `urgent`, which may communicate, while the device does `bulk`, which may not. They share nothing that either
    /// writes. The host's own processor does one after the other, and starts with `urgent` if others wait for that.
    pub fn overlap(
        self,
        is_awaited: bool,
        urgent: &mut dyn FnMut(Rank) -> Result<()>,
        bulk: &mut dyn FnMut(Rank) -> Result<()>,
    ) -> Result<()> {
        if self.queue.context().device().is_host() {
            return match is_awaited {
                true => urgent(self).and_then(|()| bulk(self)),
                false => bulk(self).and_then(|()| urgent(self)),
            };
        }
        // Communication holds this thread up, so the device is given the bulk first.
        let mut outcome = None;
        let both = |queue: &Queue| {
            outcome = Some(bulk(self).and_then(|()| urgent(Rank { queue, ..self })));
            Ok(())
        };
        // SAFETY: the closures borrow disjoint views, keep no queue, and drop only what no enqueued work uses.
        self.note(unsafe { self.queue.join(both, |_| Ok(())) });
        outcome.unwrap_or_else(|| urgent(self))
    }

    fn count(self, bytes: usize) {
        self.grid.sent.update(|sent| sent + bytes as u64);
    }

    fn broadcast_data(self, group: Group, root: usize, data: Data) -> Result<()> {
        if group.size == 1 || data.len() == 0 {
            return Ok(());
        }
        if group.place() == root {
            self.count(data.len() * (group.size - 1));
        }
        self.grid.transport().broadcast(group, root, data)
    }

    /// Gives all in the group what the place `root` has. They have given the slot the same size.
    pub fn broadcast<T: Field>(self, group: Group, root: usize, slot: &mut Slot<T>) -> Result<()> {
        self.broadcast_data(group, root, slot.data(self))
    }

    /// The same for values on the host.
    pub fn share<T: bytemuck::Pod>(
        self,
        group: Group,
        root: usize,
        values: &mut [T],
    ) -> Result<()> {
        self.broadcast_data(group, root, Data::Host(bytemuck::cast_slice_mut(values)))
    }

    /// Sends to one rank while it receives from one.
    pub fn exchange(
        self,
        send: Option<(usize, Data)>,
        receive: Option<(usize, Data)>,
    ) -> Result<()> {
        let (send, receive) =
            (send.filter(|(_, data)| data.len() > 0), receive.filter(|(_, data)| data.len() > 0));
        send.iter().for_each(|(_, data)| self.count(data.len()));
        self.grid.transport().exchange(send, receive)
    }

    pub fn send<T: Field>(self, to: usize, slot: &mut Slot<T>) -> Result<()> {
        self.exchange(Some((to, slot.data(self))), None)
    }

    pub fn receive<T: Field>(self, from: usize, slot: &mut Slot<T>) -> Result<()> {
        self.exchange(None, Some((from, slot.data(self))))
    }

    /// Sends some columns of one slot to a rank, and receives the same columns of another from it.
    pub fn trade<T: Field>(
        self,
        with: usize,
        [out, into]: [&mut Slot<T>; 2],
        cols: Range<usize>,
    ) -> Result<()> {
        self.exchange(
            Some((with, out.columns(self, cols.clone()))),
            Some((with, into.columns(self, cols))),
        )
    }

    /// Gives all in the group the sum of their slots, which a binomial tree forms at `root`.
    pub fn sum<T: Field>(
        self,
        group: Group,
        root: usize,
        slot: &mut Slot<T>,
        spare: &mut Slot<T>,
    ) -> Result<()> {
        let own = (group.place() + group.size - root) % group.size;
        let rank_at = |distance: usize| group.rank_at((root + distance) % group.size);
        for step in (0..).map(|level| 1 << level).take_while(|&step| step < group.size) {
            if own & step != 0 {
                self.send(rank_at(own - step), slot)?;
                break;
            }
            if own + step < group.size {
                self.receive(rank_at(own + step), spare.resize(slot.rows(), slot.cols()))?;
                self.work(|queue| axpy(queue, T::ONE, spare.view(), slot.view_mut()));
            }
        }
        self.broadcast(group, root, slot)
    }
}
