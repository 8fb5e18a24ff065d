//! The traits that a backend implements: a device that owns memory, and its in-order streams.

use std::any::Any;

use super::info::Info;
use super::memory::{Memory, Region};
use super::tuning::{Space, Tuning};
use crate::base::{Error, Result};
use crate::families::Op;

/// A processor with memory.
///
/// # Safety
/// `alloc` must return memory of at least the size asked for, aligned for every precision, that
/// overlaps no other live allocation and is valid on all of this device's streams. `alloc_pinned`
/// must return as much memory that the host can read and write at its handle, and `is_host` may
/// return true only if that is so.
pub unsafe trait Device: Send + Sync {
    /// The description of the device.
    fn info(&self) -> &Info;

    /// Allocates `bytes`, which is never 0. Exhaustion is [`Error::out_of_memory`].
    ///
    /// The memory is dropped only once all work that uses it has finished.
    fn alloc(&self, bytes: usize) -> Result<Memory>;

    /// Allocates page-locked host memory, for the fastest transfers. Its handle is its address, and
    /// its contents are unspecified. The default is ordinary host memory.
    fn alloc_pinned(&self, bytes: usize) -> Result<Memory> {
        Memory::host(bytes)
    }

    /// Whether the device's handles are host addresses, and its streams finish all work before they
    /// return. Such a device should make streams cheaply, and call
    /// [`check_interrupt`](crate::device::check_interrupt) during long ops.
    fn is_host(&self) -> bool {
        false
    }

    /// Creates a stream.
    fn stream(&self, priority: Priority) -> Result<Box<dyn Stream>>;

    /// Wraps a stream that the caller made, given by the handle that [`Stream::native`] would
    /// return. Dropping the result does not destroy the caller's stream.
    ///
    /// # Safety
    /// The handle is a stream of this backend, and outlives the result.
    unsafe fn adopt(&self, native: usize) -> Result<Box<dyn Stream>> {
        let _ = native;
        Err(Error::invalid("stream", format!("{} has no native streams", self.info().name)))
    }

    /// Whether a handle that the caller supplies may be memory of this device, as far as the
    /// vendor's driver can tell.
    ///
    /// # Safety
    /// Where handles are objects and not addresses, as in OpenCL, the handle is such an object.
    unsafe fn may_own(&self, handle: usize) -> bool {
        let _ = handle;
        true
    }

    /// Makes a call with this device as the thread's current one, for a library that is given the
    /// device's memory, such as MPI. The thread's previous device is restored afterwards.
    fn with_current(&self, call: &mut dyn FnMut()) -> Result<()> {
        call();
        Ok(())
    }

    /// Starts a dry run, in which the device learns of ops before they are launched. A device that
    /// compiles kernels, asks for scratch or declines ops should have one.
    fn dry_run(&self) -> Option<Box<dyn DryRun>> {
        None
    }

    /// Whether the device's streams heed the [`sizes`](crate::op::Operand::sizes) of an operand, if
    /// only by declining the op. Otherwise they get members of mixed sizes as padded copies.
    fn takes_mixed(&self) -> bool {
        false
    }

    /// The tuning spaces of the device's kernels, among which tuning entries may choose.
    fn tuning_spaces(&self) -> Vec<Space> {
        Vec::new()
    }

    /// The backend's tuning tables, as TOML. A table whose scope does not fit the device's [`Info`]
    /// is ignored.
    fn tuning_tables(&self) -> &[&'static str] {
        &[]
    }
}

/// A list of the ops that a driver is about to launch, so that their kernels can be compiled in
/// parallel beforehand.
pub trait DryRun: Send {
    /// Adds an op to the list, and returns what [`Stream::launch`] will return for it. The op's
    /// memory may not exist, and must not be touched.
    fn note(&mut self, op: &Op, tuning: &Tuning) -> Launch;

    /// The error that [`Stream::launch`] will return in place of declining the op that was last
    /// noted, if it will.
    fn last_error(&mut self) -> Option<Error> {
        None
    }

    /// Compiles and loads the kernels that the ops so far need.
    ///
    /// # Errors
    /// [`Error::KernelRefused`] means that some op has lost its kernel. If the ops are noted again,
    /// they get others.
    fn compile(&mut self) -> Result<()>;
}

/// An in-order stream of work on a device, such as a `CUstream` or a `cl_command_queue`.
///
/// # Safety
/// Work must take effect in the order of the calls. An accepted op must compute what
/// [`Operation::reference`](crate::op::Operation::reference) does, up to rounding, and touch
/// nothing but its operands' elements.
pub unsafe trait Stream: Send {
    /// Copies the host's bytes `from` to the device. The bytes are no longer needed once it
    /// returns.
    ///
    /// # Safety
    /// `to` is in this device's memory, `from` fits there, and no other stream is using that part.
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()>;

    /// Waits for the work before it, and fills `to` from the device.
    ///
    /// # Safety
    /// `from` is in this device's memory and is followed by at least `to.len()` bytes.
    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()>;

    /// Copies `bytes` from the memory of the device `peer`, which may be this device, and waits for
    /// the copy. If the only way is through the host, it does nothing and returns false.
    ///
    /// # Safety
    /// As for [`write`](Self::write), with `bytes` bytes from `from` on in the peer's memory, which
    /// no stream is writing.
    unsafe fn fetch(
        &mut self,
        to: Region,
        peer: &Info,
        from: Region,
        bytes: usize,
    ) -> Result<bool> {
        let _ = (to, peer, from, bytes);
        Ok(false)
    }

    /// Waits until all work so far has finished.
    fn sync(&mut self) -> Result<()>;

    /// Enqueues an op, or declines it without any effect.
    ///
    /// # Safety
    /// The op was made by a driver for this device, and no other stream is using what it writes
    /// or writing what it reads.
    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        let _ = (op, tuning);
        Ok(Launch::Declined)
    }

    /// Enqueues an op for which [`launch`](Self::launch) has asked for scratch. The contents of
    /// `scratch` are unspecified, and the op may use it until it has finished.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), with `scratch` as large as it asked and among what is
    /// written.
    unsafe fn launch_with(&mut self, op: &Op, tuning: &Tuning, scratch: &Memory) -> Result<Launch> {
        let _ = (op, tuning, scratch);
        Ok(Launch::Declined)
    }

    /// Records an event that passes when the work so far has finished. The default waits for that
    /// work.
    fn record(&mut self) -> Result<Event> {
        self.sync().map(Event::new)
    }

    /// Holds later work back until an event of this device has passed. The default suits the
    /// default of [`record`](Self::record), whose events have always passed.
    fn wait(&mut self, event: &Event) -> Result<()> {
        let _ = event;
        Ok(())
    }

    /// The vendor's handle for the stream, such as a `CUstream` or a `cl_command_queue`, if there
    /// is one.
    fn native(&self) -> Option<usize> {
        None
    }
}

/// A stream's answer to an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum Launch {
    /// The op has been enqueued, or is done.
    Accepted,
    /// The backend has no kernel for the op.
    Declined,
    /// Nothing has been done. The op must come again through [`Stream::launch_with`], with this
    /// many bytes of scratch. That call may ask anew, if it finds that it needs another kernel.
    NeedsScratch(usize),
}

/// The priority of a stream, which decides whose work starts first when two streams compete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Priority {
    /// The priority of a queue's main stream.
    Normal,
    /// The higher priority of a look-ahead stream, which carries the critical path of a
    /// factorization.
    Urgent,
}

/// A point in a stream that another stream can wait for. It wraps whatever the backend uses for
/// that.
#[derive(Debug)]
pub struct Event(Box<dyn Any + Send>);

impl Event {
    /// Wraps a backend's event.
    pub fn new(event: impl Any + Send) -> Self {
        Self(Box::new(event))
    }

    /// The backend's event, or an error if it is not an `E`.
    pub fn get<E: Any>(&self) -> Result<&E> {
        self.0.downcast_ref().ok_or_else(|| Error::device("an event came from another backend"))
    }
}
