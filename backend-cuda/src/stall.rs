//! How the host learns that a kernel has given up waiting for another block.

use std::sync::atomic::{AtomicU32, Ordering};

use cudarc::driver::sys::CU_MEMHOSTREGISTER_DEVICEMAP;
use tessal_core::{Error, Result};

use crate::api::output;
use crate::driver::Primary;

/// The word that `keeps_waiting` in `dialect.h` sets. It lies in the host's memory, so reading it
/// costs nothing.
///
/// It is never cleared, since the wrong values may have reached any queue of the device. So all
/// Tessal's later work there fails, while the context goes on serving other libraries.
#[derive(Clone, Copy)]
pub(crate) struct StallFlag {
    word: &'static AtomicU32,
    /// The word's address on the device.
    pub address: usize,
}

/// The largest page of any host.
const PAGE_BYTES: usize = 1 << 16;

impl StallFlag {
    pub fn new(context: Primary) -> Result<Self> {
        // Memory that the driver allocates would vanish if the program reset the device.
        let zeros = (0..2 * PAGE_BYTES / size_of::<u32>()).map(|_| AtomicU32::new(0));
        let words = Vec::from_iter(zeros).leak();
        let word = &words[words.as_ptr().align_offset(PAGE_BYTES)];
        // SAFETY: the page is never freed.
        let address = context.call("map the host's memory", |api| unsafe {
            let page = word.as_ptr().cast();
            (api.cuMemHostRegister_v2)(page, PAGE_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP).result()?;
            output(|out| (api.cuMemHostGetDevicePointer_v2)(out, page, 0))
        })?;
        Ok(Self { word, address: address as usize })
    }

    /// Fails if a kernel has given up.
    pub fn check(self) -> Result<()> {
        match self.word.load(Ordering::Relaxed) {
            0 => Ok(()),
            _ => Err(Error::device(
                "a kernel gave up waiting for another of its blocks, so results on this device are lost",
            )),
        }
    }
}
