//! What a backend implements: a [`Device`] that owns memory, and in-order [`Stream`]s.
//!
//! Arguments are validated once, above this boundary, so a backend trusts what it is given. A
//! backend with no kernels at all already works: an [`Op`] that it declines is split into smaller
//! ones, and the smallest run on the host, where they are counted by
//! [`Queue::host_fallbacks`](crate::Queue::host_fallbacks).

use std::alloc;
use std::any::Any;
use std::fmt;
use std::sync::{Arc, Mutex};

use memmap2::MmapMut;

use crate::op::Op;
use crate::queue::Users;
use crate::tuning::{Space, Tuning};
use crate::{Error, Precision, Result};

/// A processor with memory.
///
/// # Safety
/// `alloc` must return memory of at least the size asked for, aligned for every precision, that
/// overlaps no other live allocation and is valid on all of this device's streams. `alloc_pinned` must return
/// as much memory that the host can read and write at its handle, and `is_host` may say only what is so.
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

    /// The caller's own stream, by the handle that [`Stream::native`] would give. Dropping it leaves that as it is.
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

    /// A way to learn of ops before they are launched, for a device that compiles kernels, asks for scratch or declines ops.
    fn rehearsal(&self) -> Option<Box<dyn Rehearsal>> {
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
pub trait Rehearsal: Send {
    /// Notes an op, and says what [`Stream::launch`] will. Its memory may not exist.
    fn foresee(&mut self, op: &Op, tuning: &Tuning) -> Launch;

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

    /// Copies from the device `peer`, which may be this one, and waits for that. Where there is no way but through
    /// the host, it does nothing and returns false.
    ///
    /// # Safety
    /// As for [`write`](Self::write), with `bytes` bytes from `from` on in the peer's memory, which no stream is writing.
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

    /// Enqueues an op for which `launch` has asked for scratch. That holds anything, and is the op's
    /// until it has finished.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), with `scratch` as large as it asked and among what is written.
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

/// The broad type of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// The host's processor, through any backend.
    Cpu,
    /// A graphics processor or other accelerator.
    Gpu,
}

/// The description of a device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Info {
    /// The name that selects it, such as `cuda:0`.
    pub name: String,
    /// Its backend, such as `cuda`.
    pub backend: String,
    /// Its type.
    pub kind: Kind,
    /// The product's name.
    pub model: String,
    /// Its instruction set, such as `sm_90`.
    pub architecture: String,
    /// Its maker, in lower case.
    pub vendor: String,
    /// The size of its memory.
    pub memory_bytes: u64,
    /// The precisions that it computes in. `f32` is among them, since ops on integers count as that.
    pub precisions: Vec<Precision>,
    /// Whether threads that need different kernels compile them at the same time.
    pub compiles_in_parallel: bool,
}

impl Info {
    /// A device with every precision. The backend is the part of `name` before any colon.
    pub fn new(name: impl Into<String>, kind: Kind, memory_bytes: u64) -> Self {
        let name = name.into();
        Self {
            backend: name.split_once(':').map_or(&*name, |(backend, _)| backend).to_owned(),
            model: name.clone(),
            name,
            kind,
            architecture: String::new(),
            vendor: String::new(),
            memory_bytes,
            precisions: Precision::ALL.to_vec(),
            compiles_in_parallel: true,
        }
    }

    /// The number after the colon in its name, or 0.
    pub fn index(&self) -> usize {
        self.name.split_once(':').and_then(|(_, index)| index.parse().ok()).unwrap_or(0)
    }
}

/// A shared handle to one allocation, which is freed with its last clone.
#[derive(Clone)]
pub struct Memory(Arc<Allocation>);

struct Allocation {
    handle: usize,
    bytes: usize,
    users: Mutex<Users>,
    _owner: Box<dyn Any + Send + Sync>,
}

impl Memory {
    /// Wraps an address or a driver's handle. Dropping `owner` frees it.
    pub fn new(handle: usize, bytes: usize, owner: impl Any + Send + Sync) -> Self {
        Self(Arc::new(Allocation {
            handle,
            bytes,
            users: Mutex::default(),
            _owner: Box::new(owner),
        }))
    }

    /// Zeroed host memory, whose handle is its address, on a 64-byte boundary.
    pub fn host(bytes: usize) -> Result<Self> {
        struct Block(usize, alloc::Layout);
        impl Drop for Block {
            fn drop(&mut self) {
                // SAFETY: the address came from `alloc_zeroed` with this layout.
                unsafe { alloc::dealloc(self.0 as *mut u8, self.1) }
            }
        }

        // A mapping goes back to the system when it is dropped. The heap may keep what it once had.
        const SMALLEST_MAPPED: usize = 128 << 10;
        if bytes >= SMALLEST_MAPPED {
            let mut pages = MmapMut::map_anon(bytes).map_err(|_| Error::out_of_memory(bytes))?;
            crate::host::check_margin(bytes)?;
            return Ok(Self::new(pages.as_mut_ptr() as usize, bytes, pages));
        }

        crate::host::check_available(&[(bytes, 1)])?;
        // Aligning by hand lets the allocator hand out untouched zero pages.
        const LINE: usize = 64;
        let layout = alloc::Layout::from_size_align(bytes.saturating_add(LINE), 1)
            .map_err(|_| Error::out_of_memory(bytes))?;
        // SAFETY: the layout is not empty.
        match unsafe { alloc::alloc_zeroed(layout) } as usize {
            0 => Err(Error::out_of_memory(bytes)),
            start => Ok(Self::new(start.next_multiple_of(LINE), bytes, Block(start, layout))),
        }
    }

    /// The address or handle that the backend gave.
    pub fn handle(&self) -> usize {
        self.0.handle
    }

    /// The size of the allocation.
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// The place `offset` bytes in.
    pub fn at(&self, offset: usize) -> Region<'_> {
        Region { memory: self, offset }
    }

    pub(crate) fn users(&self) -> &Mutex<Users> {
        &self.0.users
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Memory({:#x}, {} bytes)", self.handle(), self.bytes())
    }
}

/// The device's end of a transfer. The host's slice gives its length.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Region<'a> {
    /// The allocation.
    pub memory: &'a Memory,
    /// Bytes from its start.
    pub offset: usize,
}

impl Region<'_> {
    /// The address of the first byte, where handles are addresses.
    pub fn address(&self) -> usize {
        self.memory.handle() + self.offset
    }
}
