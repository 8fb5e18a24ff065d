//! The transport for ranks that are threads of one process, joined by channels.
//!
//! A rank on the CPU backend sends a copy and goes on. A rank on any other device lends its memory
//! until the receivers have fetched from it.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use tessal_core::device::Memory;
use tessal_core::{Error, Queue, Result};

use super::{Data, Transport};
use crate::axis::Group;

/// How many messages a rank may be ahead of another.
const CHANNEL_CAPACITY: usize = 4;

#[derive(Clone)]
enum Message {
    /// A copy of the data.
    Bytes(Arc<Vec<u8>>),
    /// The sender's queue, and the memory and offset from which the receiver is to fetch.
    Loan(Queue, Memory, usize),
    /// The reply to a loan, once the data have been fetched.
    Returned,
}

/// One rank's channels to and from every rank, itself included.
pub struct Threads {
    to: Vec<SyncSender<Message>>,
    from: Vec<Receiver<Message>>,
}

/// The error for a rank whose thread has ended.
fn gone(rank: usize) -> Error {
    Error::device(format!("rank {rank} has left the grid"))
}

impl Threads {
    /// Connects every pair of ranks, and returns the transport of each.
    pub fn joined(ranks: usize) -> Vec<Self> {
        let mut all = Vec::from_iter((0..ranks).map(|_| Self { to: Vec::new(), from: Vec::new() }));
        for (sender, receiver) in (0..ranks * ranks).map(|pair| (pair / ranks, pair % ranks)) {
            let (to, from) = sync_channel(CHANNEL_CAPACITY);
            all[sender].to.push(to);
            all[receiver].from.push(from);
        }
        all
    }

    /// Puts a message in the channel to a rank, and waits if that is full.
    fn post(&self, to: usize, message: Message) -> Result<()> {
        self.to[to].send(message).map_err(|_| gone(to))
    }

    /// Waits for the next message from a rank.
    fn next(&self, from: usize) -> Result<Message> {
        self.from[from].recv().map_err(|_| gone(from))
    }

    /// Offers data to some ranks, runs `meanwhile`, and waits until any loan has been returned.
    fn send(&self, to: &[usize], data: Data, meanwhile: impl FnOnce() -> Result<()>) -> Result<()> {
        let message = match &data {
            Data::Device(endpoint, region, _) if data.gpu().is_some() => {
                data.wait();
                Message::Loan(endpoint.queue.clone(), region.memory.clone(), region.offset)
            }
            Data::Device(endpoint, _, len) => {
                let allocation =
                    bytemuck::try_zeroed_vec(*len).map_err(|()| Error::out_of_memory(*len));
                let mut bytes = endpoint.record_failure(allocation).unwrap_or_default();
                data.read(0, &mut bytes);
                Message::Bytes(Arc::new(bytes))
            }
            Data::Host(bytes) => Message::Bytes(Arc::new(bytes.to_vec())),
        };
        let posted = Vec::from_iter(to.iter().map(|&to| self.post(to, message.clone())));
        let mut outcome = posted.into_iter().collect::<Result<()>>().and_then(|()| meanwhile());
        if let Message::Loan(..) = message {
            to.iter().for_each(|&to| outcome = outcome.clone().and(self.next(to).map(drop)));
        }
        outcome
    }

    /// Waits for a rank's data, and copies them into `data`.
    fn receive(&self, from: usize, mut data: Data) -> Result<()> {
        match (self.next(from)?, &data) {
            (Message::Bytes(bytes), _) => data.write(0, &bytes),
            (Message::Loan(peer, memory, offset), &Data::Device(endpoint, to, len)) => {
                // SAFETY: both are message buffers of their queues, and the lender is idle until the reply.
                endpoint.compute(|queue| unsafe {
                    queue.copy_bytes_from(to, &peer, memory.at(offset), len)
                });
                drop(peer);
                self.post(from, Message::Returned)?;
            }
            _ => return Err(gone(from)),
        }
        Ok(())
    }
}

impl Transport for Threads {
    fn broadcast(&self, group: Group, root: usize, data: Data) -> Result<()> {
        if group.place() != root {
            return self.receive(group.rank_at(root), data);
        }
        let others = group.places_from(root).skip(1).map(|place| group.rank_at(place));
        self.send(&Vec::from_iter(others), data, || Ok(()))
    }

    fn exchange(&self, send: Option<(usize, Data)>, receive: Option<(usize, Data)>) -> Result<()> {
        let receive = || receive.map_or(Ok(()), |(from, data)| self.receive(from, data));
        match send {
            Some((to, data)) => self.send(&[to], data, receive),
            None => receive(),
        }
    }

    fn all_gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (ranks, message) = (0..self.to.len(), Message::Bytes(Arc::new(bytes.to_vec())));
        ranks.clone().try_for_each(|to| self.post(to, message.clone()))?;
        let receive = |from| match self.next(from)? {
            Message::Bytes(bytes) => Ok(bytes.to_vec()),
            _ => Err(gone(from)),
        };
        ranks.map(receive).collect()
    }
}
