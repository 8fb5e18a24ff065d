//! Tessal's HIP backend for AMD GPUs. It runs the portable kernels and a gemm for matrix cores,
//! which hipRTC compiles at run time.
//!
//! ROCm 5, 6 or 7 is opened at run time, so a program builds without it and starts without a GPU.
//! A call leaves the thread's current device as it was.
//!
//! The backend has not run on AMD hardware. Its tests use the real compiler, and a stand-in for the
//! rest.

mod api;
mod devices;
mod driver;
mod hiprtc;
mod libraries;
mod mfma;
mod process;
mod properties;
mod runtime;
mod stream;
mod target;

use tessal_core::gpu::Gpu;
use tessal_core::registry::Backend;

inventory::submit! {
    Backend::new("hip", devices::list, |index| Ok(Box::new(Gpu::new(runtime::Hip::open(index)?).probed()?)))
        .with_preference(2)
        .with_left_out(devices::left_out)
}

/// Keeps this backend in the program: the linker drops a crate that nothing refers to.
#[inline(never)]
pub fn link() {
    static ANCHOR: u8 = 0;
    std::hint::black_box(&ANCHOR);
}
