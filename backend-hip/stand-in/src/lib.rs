//! A stand-in for ROCm's HIP runtime, hipRTC and comgr, with which the HIP backend runs unchanged
//! on a machine that has no AMD GPU. Link the one library under each of their names.
//!
//! It compiles HIP source as C++ for the host, with `g++`, and runs each launch at once, with a
//! fibre for each thread. Beside the real hipRTC it loads AMD's code objects instead, and runs
//! nothing.
//!
//! It is stricter than ROCm. Fresh memory, global or local, is full of NaN, and these end the
//! process with a message: a stale handle, a handle of a device that is not current, a transfer
//! outside its allocation, a write next to one, a launch beyond the limits, and a barrier that only
//! some threads reach. It shows nothing about timing, or about what AMD's hardware really computes.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `STAND_IN_ROCM` | The major version to pose as. The default is 6 |
//! | `STAND_IN_DEVICES` | Targets, with commas between. The default is a gfx942 and a gfx1100 |
//! | `STAND_IN_KERNEL_THREADS` | The most threads that it reports and allows for any kernel |
//! | `STAND_IN_LAUNCH_THREADS` | The most threads of a launch, which it does not report |
//! | `STAND_IN_OPTIMISE` | The level for `g++`. The default, `-O0`, suits small cases, and `-O1` larger ones |

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(non_snake_case)]

mod block;
mod compiler;
mod devices;
mod fibre;
mod handles;
mod memory;
mod modules;
mod streams;

type Status = std::ffi::c_uint;

const SUCCESS: Status = 0;
