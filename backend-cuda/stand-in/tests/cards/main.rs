//! The CUDA backend on the stand-in. `.ci/cuda` runs the ignored tests, which need real compilers.

#![cfg(target_os = "linux")]

mod compile;
mod discovery;
mod faults;
mod launches;
mod machine;

#[used]
static BACKENDS: [fn(); 2] = [tessal_backend_cuda::link, tessal_backend_cpu::link];
