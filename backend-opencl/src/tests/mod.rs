//! The backend's tests. Those that run kernels take the first OpenCL device, such as PoCL's.

#[cfg(target_os = "linux")]
mod drivers;
#[cfg(target_os = "linux")]
mod pose;
#[cfg(target_os = "linux")]
mod posed_gpus;
mod small_gpu;
mod tables;

use std::io::Write;

use crate::devices;

/// Whether there is an OpenCL device. Without one a test is skipped, or fails if `TESSAL_REQUIRE`
/// lists `opencl`.
fn has_device() -> bool {
    let Err(why) = devices::all() else { return true };
    let required = std::env::var("TESSAL_REQUIRE").unwrap_or_default();
    assert!(!required.contains("opencl"), "TESSAL_REQUIRE lists opencl, but {why}");
    // The test harness captures `eprintln!`, which would hide a skip.
    writeln!(std::io::stderr(), "SKIPPED a test of OpenCL: {why}").unwrap();
    false
}
