//! How the host learns that a kernel has given up waiting for another block.

use std::sync::atomic::{AtomicU32, Ordering};

use cudarc::driver::sys::CU_MEMHOSTALLOC_DEVICEMAP;
use tessal_core::{Error, Result};

use crate::api::output;
use crate::driver::Primary;

/// The word that `keeps_waiting` in `dialect.h` sets. It lies in the host's memory, so reading it
/// costs nothing.
///
/// It is never cleared, since the wrong values may have reached any queue of the device. So all
/// Tessal's later work there fails, while the context goes on serving other libraries.
#[derive(Clone, Copy)]
pub(crate) struct StallFlag(&'static AtomicU32);

impl StallFlag {
    pub fn new(context: Primary) -> Result<Self> {
        let bytes = size_of::<u32>();
        // SAFETY: the memory is aligned, and is never freed.
        unsafe {
            let word = context.allocate(bytes, |api| {
                output(|out| (api.cuMemHostAlloc)(out, bytes, CU_MEMHOSTALLOC_DEVICEMAP))
            })?;
            word.cast::<u32>().write(0);
            Ok(Self(AtomicU32::from_ptr(word.cast())))
        }
    }

    /// The word's address, which is the same on the host and the device.
    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    /// Fails if a kernel has given up.
    pub fn check(self) -> Result<()> {
        match self.0.load(Ordering::Relaxed) {
            0 => Ok(()),
            _ => Err(Error::device(
                "a kernel gave up waiting for another of its blocks, so results on this device are lost",
            )),
        }
    }
}
