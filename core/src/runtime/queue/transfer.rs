//! Copies of bytes between the host and a device, and between two devices.

use bytemuck::Pod;

use super::Queue;
use crate::backend::{Access, Region};
use crate::base::{Error, Result, host};
use crate::runtime::storage::{Purpose, Storage};

/// The bytes that the host holds at a time in a copy between two devices that cannot reach each
/// other.
const STAGED_BYTES: usize = 4 << 20;

impl Queue {
    /// Writes into a buffer of this context that the caller holds exclusively. It waits for the
    /// transfer.
    pub(crate) fn write(&self, to: Region, from: &[u8]) -> Result<()> {
        assert!(to.offset + from.len() <= to.memory.bytes());
        if from.is_empty() {
            return Ok(());
        }
        let uses = [(to.memory.clone(), Access::Write)];
        // SAFETY: the bytes fit, and this stream now follows the other users.
        self.stream().enqueue(&uses, |stream| unsafe { stream.write(to, from) })
    }

    /// Reads from a buffer of this context. It waits for the queue.
    pub(crate) fn read(&self, from: Region, to: &mut [u8]) -> Result<()> {
        assert!(from.offset + to.len() <= from.memory.bytes());
        if to.is_empty() {
            return Ok(());
        }
        let uses = [(from.memory.clone(), Access::Read)];
        // SAFETY: the bytes are there, and this stream now follows their writers.
        self.stream().enqueue(&uses, |stream| unsafe { stream.read(from, to) })?;
        self.context.pool().keep_to_limit();
        Ok(())
    }

    /// Copies `values` to new device memory that may outlive the call. It waits for the transfer.
    pub(crate) fn upload<T: Pod>(&self, values: &[T]) -> Result<Storage> {
        let storage = self.allocate(size_of_val(values), Purpose::Buffer)?;
        self.write(storage.memory.at(0), bytemuck::cast_slice(values)).map(|()| storage)
    }

    /// Copies the first `len` values of an allocation to the host. It waits for the queue.
    pub(crate) fn download<T: Pod>(&self, storage: &Storage, len: usize) -> Result<Vec<T>> {
        self.check_context("queue", storage)?;
        let bytes = len * size_of::<T>();
        let mut values = bytemuck::try_zeroed_vec(len).map_err(|()| Error::out_of_memory(bytes))?;
        host::check_margin(bytes)?;
        self.read(storage.memory.at(0), bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Copies bytes from the host into a part of a buffer, whatever its type, and waits for the
    /// transfer. It serves transports that move buffers between processes.
    ///
    /// # Safety
    /// `to` is in a buffer of the queue's context, and the caller holds the bytes that are written
    /// exclusively.
    ///
    /// # Panics
    /// If the bytes do not fit in the buffer's allocation.
    pub unsafe fn write_bytes(&self, to: Region, from: &[u8]) -> Result<()> {
        self.write(to, from)
    }

    /// Copies bytes from a part of a buffer, whatever its type, to the host. It waits for the
    /// queue.
    ///
    /// # Safety
    /// `from` is in a buffer of the queue's context.
    ///
    /// # Panics
    /// If the buffer's allocation has fewer bytes.
    pub unsafe fn read_bytes(&self, from: Region, to: &mut [u8]) -> Result<()> {
        self.read(from, to)
    }

    /// Copies `bytes` from a buffer on the device of `peer`, directly if the two devices can, and
    /// else through the host. It waits for the copy.
    ///
    /// # Safety
    /// `to` is as [`write_bytes`](Self::write_bytes) needs it on this queue, and `from` as
    /// [`read_bytes`](Self::read_bytes) needs it on `peer`. No work on `from` is under way.
    ///
    /// # Panics
    /// If either allocation has fewer bytes.
    pub unsafe fn copy_bytes_from(
        &self,
        to: Region,
        peer: &Queue,
        from: Region,
        bytes: usize,
    ) -> Result<()> {
        assert!([to, from].iter().all(|end| end.offset + bytes <= end.memory.bytes()));
        let uses = [(to.memory.clone(), Access::Write)];
        let is_copied = self.stream().enqueue(&uses, |stream| {
            // SAFETY: the bytes fit, this stream now follows the other users, and the caller
            // vouches for `from`.
            unsafe { stream.fetch(to, peer.info(), from, bytes) }
        })?;
        if is_copied {
            return Ok(());
        }
        let mut staging = vec![0; bytes.min(STAGED_BYTES)];
        (0..bytes).step_by(STAGED_BYTES).try_for_each(|done| {
            let piece = &mut staging[..STAGED_BYTES.min(bytes - done)];
            peer.read(from.memory.at(from.offset + done), piece)?;
            self.write(to.memory.at(to.offset + done), piece)
        })
    }
}
