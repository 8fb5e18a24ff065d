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
/// must return as much memory that the host can read and write at its handle, and `is_host` may say
/// only what is so.
pub unsafe trait Device: Send + Sync {
    /// What the device is.
    fn info(&self) -> &Info;

    /// Allocates `bytes`, which is never 0. Exhaustion is [`Error::out_of_memory`].
    ///
    /// The memory is dropped only once all work that uses it has finished.
    fn alloc(&self, bytes: usize) -> Result<Memory>;

    /// Host memory, whose handle is its address, for the fastest transfers. It may hold anything.
    fn alloc_pinned(&self, bytes: usize) -> Result<Memory> {
        Memory::host(bytes)
    }

    /// Whether its handles are host addresses, and its streams finish all work before they return.
    fn is_host(&self) -> bool {
        false
    }

    /// Creates a stream.
    fn stream(&self, priority: Priority) -> Result<Box<dyn Stream>>;

    /// The caller's own stream, by the handle that [`Stream::native`] would give. Dropping it
    /// leaves that as it is.
    ///
    /// # Safety
    /// The handle is a stream of this backend, and outlives the result.
    unsafe fn adopt(&self, native: usize) -> Result<Box<dyn Stream>> {
        let _ = native;
        Err(Error::invalid("stream", format!("{} has no native streams", self.info().name)))
    }

    /// Whether the caller's own memory may be this device's, as far as the driver can tell.
    ///
    /// # Safety
    /// A handle that is no address is one of this backend's.
    unsafe fn may_own(&self, handle: usize) -> bool {
        let _ = handle;
        true
    }

    /// A way to learn of ops before they are launched, for a device that compiles kernels, asks for
    /// scratch or declines ops.
    fn dry_run(&self) -> Option<Box<dyn DryRun>> {
        None
    }

    /// Whether its streams heed the [`sizes`](crate::op::Operand::sizes) of an operand, if only by
    /// declining the op. Otherwise they get such members as padded copies.
    fn takes_mixed(&self) -> bool {
        false
    }

    /// The kernels that tuning entries may choose.
    fn tuning_spaces(&self) -> Vec<Space> {
        Vec::new()
    }

    /// The backend's tuning tables, as TOML. Those whose scope does not fit [`Info`] are ignored.
    fn tuning_tables(&self) -> &[&'static str] {
        &[]
    }
}

/// Ops that will be launched later, whose kernels can then be compiled side by side.
pub trait DryRun: Send {
    /// Notes an op, and says what [`Stream::launch`] will. Its memory may not exist.
    fn note(&mut self, op: &Op, tuning: &Tuning) -> Launch;

    /// Compiles and loads what the ops so far need.
    fn compile(&mut self) -> Result<()>;
}

/// A sequence of work that takes effect in order.
///
/// # Safety
/// Work must take effect in the order of the calls. An accepted op must compute what
/// [`Operation::reference`](crate::op::Operation::reference) does, up to rounding, and touch
/// nothing but its operands' elements.
pub unsafe trait Stream: Send {
    /// Copies `from` to the device. It has finished with `from` when it returns.
    ///
    /// # Safety
    /// `to` is in this device's memory, `from` fits there, and no other stream is using that part.
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()>;

    /// Waits for the work before it, and fills `to` from the device.
    ///
    /// # Safety
    /// `from` is in this device's memory and is followed by at least `to.len()` bytes.
    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()>;

    /// Copies from the device `peer`, which may be this one, and waits for that. Where there is no
    /// way but through the host, it does nothing and returns false.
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

    /// Enqueues an op for which `launch` has asked for scratch. That holds anything, and is the
    /// op's until it has finished.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), with `scratch` as large as it asked and among what is
    /// written.
    unsafe fn launch_with(&mut self, op: &Op, tuning: &Tuning, scratch: &Memory) -> Result<Launch> {
        let _ = (op, tuning, scratch);
        Ok(Launch::Declined)
    }

    /// Marks the work so far. The default waits for it.
    fn record(&mut self) -> Result<Event> {
        self.sync().map(Event::new)
    }

    /// Holds later work back until an event of this device has passed. The default suits the
    /// default of [`record`](Self::record), whose events have always passed.
    fn wait(&mut self, event: &Event) -> Result<()> {
        let _ = event;
        Ok(())
    }

    /// The driver's own handle, such as a `CUstream` or a `cl_command_queue`, if there is one.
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
    /// Nothing has been done, and the op is to come again with this many bytes from the pool.
    NeedsScratch(usize),
}

/// Whose work starts first when two streams compete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Priority {
    /// A queue's own work.
    Normal,
    /// The critical path of a factorization.
    Urgent,
}

/// A point in a stream, in whatever form its backend likes.
#[derive(Debug)]
pub struct Event(Box<dyn Any + Send>);

impl Event {
    /// Wraps a backend's event.
    pub fn new(event: impl Any + Send) -> Self {
        Self(Box::new(event))
    }

    /// The backend's event.
    pub fn get<E: Any>(&self) -> Result<&E> {
        self.0.downcast_ref().ok_or_else(|| Error::device("an event came from another backend"))
    }
}
