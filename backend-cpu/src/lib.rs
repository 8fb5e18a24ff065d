//! Tessal's CPU backend.

use tessal_core::Result;
use tessal_core::device::{Device, Info, Kind, Launch, Memory, Priority, Region, Stream};
use tessal_core::op::{Op, Operation};
use tessal_core::registry::Backend;
use tessal_core::tuning::Tuning;

inventory::submit! {
    Backend::new("cpu", || Ok(vec![Cpu::new().info]), |_| Ok(Box::new(Cpu::new()))).with_rank(1)
}

/// Keeps this backend in the program: the linker drops a crate that nothing refers to.
#[inline(never)]
pub fn link() {
    static ANCHOR: u8 = 0;
    std::hint::black_box(&ANCHOR);
}

/// The host's processor. Its streams finish each op before they return, and its memory handles are
/// host addresses.
pub struct Cpu {
    info: Info,
}

impl Cpu {
    /// The processor that this program runs on.
    pub fn new() -> Self {
        Self { info: Info::new("cpu", Kind::Cpu, 16 << 30) }
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

// SAFETY: `Memory::host` gives fresh, aligned memory.
unsafe impl Device for Cpu {
    fn info(&self) -> &Info {
        &self.info
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        Memory::host(bytes)
    }

    fn stream(&self, _: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CpuStream))
    }
}

struct CpuStream;

// SAFETY: every call finishes before it returns.
unsafe impl Stream for CpuStream {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region.
        unsafe {
            std::ptr::copy_nonoverlapping(from.as_ptr(), to.address() as *mut u8, from.len())
        };
        Ok(())
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region.
        unsafe {
            std::ptr::copy_nonoverlapping(from.address() as *const u8, to.as_mut_ptr(), to.len())
        };
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        Ok(())
    }

    unsafe fn launch(&mut self, op: &Op, _: &Tuning) -> Result<Launch> {
        // SAFETY: this device's handles are host addresses.
        unsafe { op.reference() };
        Ok(Launch::Accepted)
    }
}
