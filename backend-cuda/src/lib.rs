//! Tessal's CUDA backend. It runs the portable kernels and some for NVIDIA's tensor cores, which
//! NVRTC compiles at run time.
//!
//! The driver (for CUDA 12.0 or later) and NVRTC are opened at run time, so a program builds
//! without a toolkit and starts without a GPU. Work goes to each device's primary context, which
//! the CUDA runtime and its libraries share, and a call leaves the thread's current context as it
//! was.

mod api;
mod devices;
mod driver;
mod kernel;
mod libraries;
mod nvrtc;
mod runtime;
mod stall;
mod stream;
mod target;
mod tensor_map;
mod variants;

#[cfg(test)]
mod offline;

#[doc(hidden)]
pub use libraries::find_library;
use tessal_core::gpu::Gpu;
use tessal_core::registry::Backend;

inventory::submit! {
    Backend::new("cuda", devices::list, |index| Ok(Box::new(Gpu::new(runtime::Cuda::open(index)?).probed()?)))
        .with_left_out(devices::left_out)
        .with_preference(2)
}

/// Keeps this backend in the program: the linker drops a crate that nothing refers to.
#[inline(never)]
pub fn link() {
    static ANCHOR: u8 = 0;
    std::hint::black_box(&ANCHOR);
}
