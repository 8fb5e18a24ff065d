//! The three collectives over which every algorithm is written, and the data that they move.

#[cfg(feature = "mpi")]
mod mpi;
mod threads;

use tessal_core::Result;
use tessal_core::device::Region;

#[cfg(feature = "mpi")]
pub use self::mpi::Mpi;
use crate::axis::Group;
use crate::endpoint::Endpoint;
pub use threads::Threads;

/// A way of moving bytes between ranks: channels between threads, or MPI.
///
/// Both ends of a message know its length, which is not 0. A call has finished with its data when
/// it returns, though what it sent may still be on its way.
pub trait Transport {
    /// Copies the data of the place `root` to the other ranks of the group.
    fn broadcast(&self, group: Group, root: usize, data: Data) -> Result<()>;

    /// Sends to one rank and receives from one, at the same time.
    fn exchange(&self, send: Option<(usize, Data)>, receive: Option<(usize, Data)>) -> Result<()>;

    /// Returns every rank's bytes, which may have any length, in the order of the ranks.
    fn all_gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>>;
}

/// The memory at one end of a message.
pub enum Data<'a> {
    /// Bytes on the host.
    Host(&'a mut [u8]),
    /// The start and the length in bytes of part of a message buffer, which is borrowed exclusively
    /// and lies on the endpoint's device.
    Device(Endpoint<'a>, Region<'a>, usize),
}

impl<'a> Data<'a> {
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
            Self::Device(endpoint, from, _) => {
                // SAFETY: it is a message buffer on this queue's device.
                _ = endpoint.compute(|queue| unsafe {
                    queue.read_bytes(from.memory.at(from.offset + at), to)
                })
            }
        }
    }

    /// Overwrites the bytes from `at` on with `from`.
    fn write(&mut self, at: usize, from: &[u8]) {
        match self {
            Self::Host(bytes) => bytes[at..at + from.len()].copy_from_slice(from),
            Self::Device(endpoint, to, _) => {
                // SAFETY: it is a message buffer on this queue's device, borrowed exclusively.
                _ = endpoint.compute(|queue| unsafe {
                    queue.write_bytes(to.memory.at(to.offset + at), from)
                })
            }
        }
    }

    /// Waits for the enqueued work that uses the data.
    fn wait(&self) {
        if let Self::Device(endpoint, ..) = self {
            endpoint.record_failure(endpoint.queue.sync());
        }
    }

    /// The endpoint whose GPU holds the data, unless they are in the host's memory, as the CPU
    /// backend's are.
    fn gpu(&self) -> Option<Endpoint<'a>> {
        match self {
            Self::Device(endpoint, ..) if !endpoint.queue.context().device().is_host() => {
                Some(*endpoint)
            }
            _ => None,
        }
    }
}
