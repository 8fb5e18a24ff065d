//! The computation and the collectives that a rank may use inside [`Grid::communicate`].
//!
//! A rank whose device fails records that and computes nothing more, but still sends and receives
//! all that the others expect. So a collective returns an error only if another rank is gone.

use std::ops::Range;

use tessal_core::blas::axpy;
use tessal_core::{Error, Field, Queue, Result};

use crate::Grid;
use crate::axis::Group;
use crate::message_buffer::MessageBuffer;
use crate::transport::Data;

/// This rank's end of a pattern of messages, with the queue on which it computes.
#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    pub grid: &'a Grid,
    pub queue: &'a Queue,
}

impl Endpoint<'_> {
    /// Runs local `work`, which involves no other rank, unless this rank has failed already. A
    /// failure is recorded, and gives `None`.
    pub fn compute<R>(self, work: impl FnOnce(&Queue) -> Result<R>) -> Option<R> {
        if self.has_failed() { None } else { self.record_failure(work(self.queue)) }
    }

    /// Returns the value of an outcome, or records its error for the end of the pattern.
    pub fn record_failure<R>(self, outcome: Result<R>) -> Option<R> {
        outcome.map_err(|error| self.fail(error)).ok()
    }

    fn has_failed(self) -> bool {
        self.grid.fault.borrow().is_some()
    }

    /// Keeps `error` as this rank's failure, unless it has an earlier one.
    fn fail(self, error: Error) {
        self.grid.fault.borrow_mut().get_or_insert(error);
    }

    /// Runs `urgent`, which may communicate, on a stream of high priority while the device does
    /// `bulk`, which may not. Neither may touch what the other writes.
    ///
    /// The CPU backend has no streams and does one after the other. It starts with `urgent` if that
    /// `is_awaited` by other ranks.
    pub fn overlap(
        self,
        is_awaited: bool,
        urgent: &mut dyn FnMut(Endpoint) -> Result<()>,
        bulk: &mut dyn FnMut(Endpoint) -> Result<()>,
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
            outcome = Some(bulk(self).and_then(|()| urgent(Endpoint { queue, ..self })));
            Ok(())
        };
        // SAFETY: the closures borrow disjoint views, keep no queue, and drop only what no enqueued work uses.
        self.record_failure(unsafe { self.queue.join(both, |_| Ok(())) });
        outcome.unwrap_or_else(|| urgent(self))
    }

    /// Adds to [`Grid::bytes_sent`].
    fn count_sent(self, bytes: usize) {
        self.grid.sent.update(|sent| sent + bytes as u64);
    }

    /// Broadcasts bytes from the place `root`, unless there are no bytes or no receivers.
    fn broadcast_data(self, group: Group, root: usize, data: Data) -> Result<()> {
        if group.size == 1 || data.len() == 0 {
            return Ok(());
        }
        if group.place() == root {
            self.count_sent(data.len() * (group.size - 1));
        }
        self.grid.transport().broadcast(group, root, data)
    }

    /// Copies the buffer of the place `root` to all others of the group, like BLACS's `gebs2d` and
    /// `gebr2d`. All must have given their buffers the same size.
    pub fn broadcast<T: Field>(
        self,
        group: Group,
        root: usize,
        buffer: &mut MessageBuffer<T>,
    ) -> Result<()> {
        self.broadcast_data(group, root, buffer.data(self))
    }

    /// Copies the host `values` of the place `root` to all others of the group.
    pub fn broadcast_host<T: bytemuck::Pod>(
        self,
        group: Group,
        root: usize,
        values: &mut [T],
    ) -> Result<()> {
        self.broadcast_data(group, root, Data::Host(bytemuck::cast_slice_mut(values)))
    }

    /// Sends to one rank while it receives from one, like `MPI_Sendrecv`. Empty data are skipped.
    pub fn exchange(
        self,
        send: Option<(usize, Data)>,
        receive: Option<(usize, Data)>,
    ) -> Result<()> {
        let (send, receive) =
            (send.filter(|(_, data)| data.len() > 0), receive.filter(|(_, data)| data.len() > 0));
        send.iter().for_each(|(_, data)| self.count_sent(data.len()));
        self.grid.transport().exchange(send, receive)
    }

    /// Sends a buffer to the rank `to`.
    pub fn send<T: Field>(self, to: usize, buffer: &mut MessageBuffer<T>) -> Result<()> {
        self.exchange(Some((to, buffer.data(self))), None)
    }

    /// Receives from the rank `from` into a buffer that has the size of the message.
    pub fn receive<T: Field>(self, from: usize, buffer: &mut MessageBuffer<T>) -> Result<()> {
        self.exchange(None, Some((from, buffer.data(self))))
    }

    /// Sends some columns of `outgoing` to a rank, and receives the same columns of `incoming` from
    /// it.
    pub fn exchange_columns<T: Field>(
        self,
        partner: usize,
        [outgoing, incoming]: [&mut MessageBuffer<T>; 2],
        cols: Range<usize>,
    ) -> Result<()> {
        self.exchange(
            Some((partner, outgoing.columns(self, cols.clone()))),
            Some((partner, incoming.columns(self, cols))),
        )
    }

    /// Overwrites `buffer` with its sum over the group, like BLACS's `gsum2d`. A binomial tree
    /// forms the sum at the place `root`, which broadcasts it. `spare` is scratch of the same size.
    pub fn all_reduce<T: Field>(
        self,
        group: Group,
        root: usize,
        buffer: &mut MessageBuffer<T>,
        spare: &mut MessageBuffer<T>,
    ) -> Result<()> {
        let distance = (group.place() + group.size - root) % group.size;
        let rank_at = |offset: usize| group.rank_at((root + offset) % group.size);
        for step in (0..).map(|level| 1 << level).take_while(|&step| step < group.size) {
            if distance & step != 0 {
                self.send(rank_at(distance - step), buffer)?;
                break;
            }
            if distance + step < group.size {
                self.receive(rank_at(distance + step), spare.resize(buffer.rows(), buffer.cols()))?;
                self.compute(|queue| axpy(queue, T::ONE, spare.view(), buffer.view_mut()));
            }
        }
        self.broadcast(group, root, buffer)
    }
}
