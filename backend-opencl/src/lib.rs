//! Tessal's OpenCL backend, for any device with OpenCL 1.2.
//!
//! The ICD loader is opened at run time, so a program starts without one. The kernels are the
//! portable ones of `tessal-core`, and a separate gemm, gemv and ger for CPUs.

mod compiler;
mod devices;
mod foreign;
mod runtime;
mod stream;
#[cfg(test)]
mod tests;
mod variants;

use opencl3::error_codes::ClError;
use tessal_core::Error;
use tessal_core::device::{Device, Kind};
use tessal_core::gpu::Gpu;
use tessal_core::registry::Backend;

inventory::submit! {
    Backend::new("opencl", devices::list, open)
        .with_left_out(devices::left_out)
        // SAFETY: the registry's caller vouches for the queue.
        .with_foreign_streams(|queue| Ok(Box::new(Gpu::new(unsafe { runtime::OpenCl::around(queue) }?))))
}

/// Opens a device. A GPU would be chosen as the best, so it must first show that it can compile.
fn open(index: usize) -> tessal_core::Result<Box<dyn Device>> {
    let device = Gpu::new(runtime::OpenCl::open(index)?);
    Ok(Box::new(if device.info().kind == Kind::Gpu { device.probed()? } else { device }))
}

/// Keeps this backend in the program: the linker drops a crate that nothing refers to.
#[inline(never)]
pub fn link() {
    static ANCHOR: u8 = 0;
    std::hint::black_box(&ANCHOR);
}

/// Describes the failure of a call that was to do `what`.
fn failed(what: &'static str) -> impl Fn(ClError) -> Error {
    move |error| Error::device(format!("OpenCL could not {what}: {error}"))
}
