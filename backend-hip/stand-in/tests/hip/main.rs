//! The HIP backend on the stand-in. `.ci/hip` runs the ignored tests, and conformance.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod devices;
mod installation;
mod kernel_limits;
mod libraries;
mod offline;
mod runtime;

#[used]
static BACKEND: fn() = tessal_backend_hip::link;
