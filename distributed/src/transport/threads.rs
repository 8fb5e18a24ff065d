//! Ranks as threads of one process, joined by channels.
//!
//! The host's processor sends a copy and goes on. Any other device lends its memory until the receivers have fetched it.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use tessal_core::device::Memory;
use tessal_core::internal::transfer;
use tessal_core::{Error, Queue, Result};

use super::{Data, Transport};
use crate::axis::Group;

/// How many messages a rank may be ahead of another.
const AHEAD: usize = 4;

#[derive(Clone)]
enum Message {
    Bytes(Arc<Vec<u8>>),
    Loan(Queue, Memory, usize),
    Returned,
}

pub struct Threads {
    to: Vec<SyncSender<Message>>,
    from: Vec<Receiver<Message>>,
}

fn gone(rank: usize) -> Error {
    Error::device(format!("rank {rank} has left the grid"))
}

impl Threads {
    /// One for each rank.
    pub fn joined(ranks: usize) -> Vec<Self> {
        let mut all = Vec::from_iter((0..ranks).map(|_| Self { to: Vec::new(), from: Vec::new() }));
        for (sender, receiver) in (0..ranks * ranks).map(|pair| (pair / ranks, pair % ranks)) {
            let (to, from) = sync_channel(AHEAD);
            all[sender].to.push(to);
            all[receiver].from.push(from);
        }
        all
    }

    fn post(&self, to: usize, message: Message) -> Result<()> {
        self.to[to].send(message).map_err(|_| gone(to))
    }

    fn next(&self, from: usize) -> Result<Message> {
        self.from[from].recv().map_err(|_| gone(from))
    }

    /// Offers data to some ranks, runs `meanwhile`, and waits until the data is its own again.
    fn send(&self, to: &[usize], data: Data, meanwhile: impl FnOnce() -> Result<()>) -> Result<()> {
        let message = match &data {
            Data::Device(rank, region, _) if !data.is_on_host() => {
                data.settle();
                Message::Loan(rank.queue.clone(), region.memory.clone(), region.offset)
            }
            Data::Device(rank, _, len) => {
                let room = bytemuck::try_zeroed_vec(*len).map_err(|()| Error::out_of_memory(*len));
                let mut bytes = rank.note(room).unwrap_or_default();
                data.read(0, &mut bytes);
                Message::Bytes(Arc::new(bytes))
            }
            Data::Host(bytes) => Message::Bytes(Arc::new(bytes.to_vec())),
        };
        let told = Vec::from_iter(to.iter().map(|&to| self.post(to, message.clone())));
        let mut outcome = told.into_iter().collect::<Result<()>>().and_then(|()| meanwhile());
        if let Message::Loan(..) = message {
            to.iter().for_each(|&to| outcome = outcome.clone().and(self.next(to).map(drop)));
        }
        outcome
    }

    fn receive(&self, from: usize, mut data: Data) -> Result<()> {
        match (self.next(from)?, &data) {
            (Message::Bytes(bytes), _) => data.write(0, &bytes),
            (Message::Loan(peer, memory, offset), &Data::Device(rank, to, len)) => {
                // SAFETY: both are slots of their queues, and the lender's has settled and waits.
                rank.work(|queue| unsafe {
                    transfer((queue, to), (&peer, memory.at(offset)), len)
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
