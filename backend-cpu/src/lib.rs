//! Tessal's CPU backend: SIMD chosen at run time, and a private rayon pool.
//!
//! - `simd` is a small interface to vector registers, with an implementation for each instruction
//!   set.
//! - `kernel` holds the inner loops, each written once over that interface for all four fields.
//! - `mat` and `shaped` address a matrix, and `lines` has the loops that the compiler vectorises.
//! - `op` cuts an op into calls of those loops, and shares the calls among threads. Its
//!   `small_` modules serve matrices that do not repay packing or blocking.
//!
//! Results do not depend on the number of threads. A call made from inside a rayon pool stays on the calling thread.

mod info;
mod kernel;
mod lines;
mod mat;
mod op;
mod scratch;
mod shaped;
mod simd;
#[cfg(test)]
mod tests;
mod threads;

use std::fmt;

use tessal_core::Result;
use tessal_core::device::{Device, DryRun, Info, Launch, Memory, Priority, Region, Stream};
use tessal_core::op::Op;
use tessal_core::registry::Backend;
use tessal_core::tuning::{Space, Tuning};

use kernel::Level;

inventory::submit! {
    Backend::new("cpu", || Ok(vec![Cpu::new().info]), |_| Ok(Box::new(Cpu::new()))).with_preference(1)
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
    level: Level,
}

impl Cpu {
    /// The processor that this program runs on, with its widest vectors.
    pub fn new() -> Self {
        Self::with_level(Level::available()[0])
    }

    fn with_level(level: Level) -> Self {
        Self { info: info::describe(level), level }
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

    fn is_host(&self) -> bool {
        true
    }

    fn stream(&self, _: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CpuStream(self.level)))
    }

    fn dry_run(&self) -> Option<Box<dyn DryRun>> {
        Some(Box::new(CpuStream(self.level)))
    }

    fn tuning_spaces(&self) -> Vec<Space> {
        vec![op::PACKED, threads::SPACE]
    }

    fn tuning_tables(&self) -> &[&'static str] {
        &[include_str!("../tuning/cpu.toml")]
    }
}

/// Runs each op at once, with the kernels of one instruction set.
struct CpuStream(Level);

impl DryRun for CpuStream {
    fn note(&mut self, op: &Op, _: &Tuning) -> Launch {
        if op::is_left_to_drivers(op) { Launch::Declined } else { Launch::Accepted }
    }

    fn compile(&mut self) -> Result<()> {
        Ok(())
    }
}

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

    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        // SAFETY: this device's handles are host addresses, and the caller vouches for the rest.
        unsafe { op::run(op, self.0, tuning) }
    }
}

impl fmt::Debug for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Cpu").field("info", &self.info).finish_non_exhaustive()
    }
}
