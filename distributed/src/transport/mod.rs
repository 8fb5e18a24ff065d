//! The collectives that every algorithm is written over.

#[cfg(feature = "mpi")]
mod mpi;
mod threads;

use tessal_core::Result;
use tessal_core::device::Region;
use tessal_core::internal::{read, write};

#[cfg(feature = "mpi")]
pub use self::mpi::Mpi;
use crate::axis::Group;
use crate::rank::Rank;
pub use threads::Threads;

/// Both ends of a message know its length, which is not 0. A call has finished with its data when it returns, though
/// what it sent may still be on its way.
pub trait Transport {
    /// From the place `root` to the others of the group.
    fn broadcast(&self, group: Group, root: usize, data: Data) -> Result<()>;

    /// To one rank and from one, at the same time.
    fn exchange(&self, send: Option<(usize, Data)>, receive: Option<(usize, Data)>) -> Result<()>;

    /// Every rank's bytes, of any length, by rank.
    fn all_gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>>;
}

/// One end of a message.
pub enum Data<'a> {
    Host(&'a mut [u8]),
    /// So many bytes of a slot, which is borrowed exclusively and is of the rank's device.
    Device(Rank<'a>, Region<'a>, usize),
}

impl Data<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Host(bytes) => bytes.len(),
            Self::Device(.., len) => *len,
        }
    }

    /// Fills `to` with the bytes from `at` on.
    fn read(&self, at: usize, to: &mut [u8]) {
        match self {
            Self::Host(bytes) => to.copy_from_slice(&bytes[at..at + to.len()]),
            Self::Device(rank, from, _) => {
                // SAFETY: it is a slot of this queue's device.
                _ = rank.work(|queue| unsafe { read(queue, from.memory.at(from.offset + at), to) })
            }
        }
    }

    fn write(&mut self, at: usize, from: &[u8]) {
        match self {
            Self::Host(bytes) => bytes[at..at + from.len()].copy_from_slice(from),
            Self::Device(rank, to, _) => {
                // SAFETY: it is a slot of this queue's device, borrowed exclusively.
                _ = rank.work(|queue| unsafe { write(queue, to.memory.at(to.offset + at), from) })
            }
        }
    }

    /// Waits for the work on it.
    fn settle(&self) {
        if let Self::Device(rank, ..) = self {
            rank.note(rank.queue.sync());
        }
    }

    fn is_on_host(&self) -> bool {
        match self {
            Self::Host(_) => true,
            Self::Device(rank, ..) => rank.queue.context().device().is_host(),
        }
    }
}
