//! Handles to a device's allocations.

use std::alloc;
use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use memmap2::MmapMut;

use crate::base::{Error, Result, host};

/// A shared handle to one allocation, which is freed with its last clone.
#[derive(Clone)]
pub struct Memory(Arc<Allocation>);

struct Allocation {
    handle: usize,
    bytes: usize,
    /// The runtime's record of which streams have work on the allocation.
    usage: OnceLock<Box<dyn Any + Send + Sync>>,
    _owner: Box<dyn Any + Send + Sync>,
}

impl Memory {
    /// Wraps an address or a driver's handle. Dropping `owner` frees it.
    pub fn new(handle: usize, bytes: usize, owner: impl Any + Send + Sync) -> Self {
        Self(Arc::new(Allocation {
            handle,
            bytes,
            usage: OnceLock::new(),
            _owner: Box::new(owner),
        }))
    }

    /// Allocates zeroed host memory on a 64-byte boundary. Its handle is its address.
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
            host::check_margin(bytes)?;
            // Huge pages spare most faults. A system that has none ignores or refuses the advice.
            #[cfg(target_os = "linux")]
            if bytes >= 4 << 20 {
                _ = pages.advise(memmap2::Advice::HugePage);
            }
            return Ok(Self::new(pages.as_mut_ptr() as usize, bytes, pages));
        }

        host::check_available(&[(bytes, 1)])?;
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
    #[inline]
    pub fn handle(&self) -> usize {
        self.0.handle
    }

    /// The size of the allocation in bytes.
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// The region that starts `offset` bytes into the allocation.
    pub fn at(&self, offset: usize) -> Region<'_> {
        Region { memory: self, offset }
    }

    /// The runtime's record of which streams have work on this allocation. The runtime chooses the
    /// type `U`, which must be the same in every call.
    pub(crate) fn usage<U: Any + Default + Send + Sync>(&self) -> &U {
        let usage = self.0.usage.get_or_init(|| Box::new(U::default()));
        usage.downcast_ref().expect("an allocation has one type of record")
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Memory({:#x}, {} bytes)", self.handle(), self.bytes())
    }
}

/// A place in a device's memory at which a transfer starts. The length comes from the host's side
/// of the transfer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Region<'a> {
    /// The allocation.
    pub memory: &'a Memory,
    /// The distance in bytes from the start of the allocation.
    pub offset: usize,
}

impl Region<'_> {
    /// The address of the first byte, where handles are addresses.
    pub fn address(&self) -> usize {
        self.memory.handle() + self.offset
    }
}
