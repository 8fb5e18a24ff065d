//! The layer that all GPU backends share.
//!
//! A backend supplies a [`Runtime`]: memory, streams, a compiler and a way to launch. [`Gpu`] makes
//! a [`Device`](crate::device::Device) of it. For each op, `Gpu` goes through the tuning entries
//! that fit, asks the [`Variant`] that each names for a [`Plan`], and runs the first plan whose
//! kernels compile, and which the device can launch. Kernels are compiled on first use and kept on
//! disk. Every GPU backend has the *portable* variants, which lie with their families of routines.
//! Their kernels keep to the C that OpenCL 1.2, CUDA and HIP share, and reach the rest through the
//! macros of the backend's `dialect.h`. [`Source`] lists the headers that any kernel may include.
//!
//! The words are CUDA's, except for memory: a *block* is OpenCL's work-group, a *thread* its
//! work-item, and *local memory* is CUDA's shared memory. A *unit* is a multiprocessor, and a
//! *member* is one matrix of a batch.

mod arg;
mod arguments;
mod cache;
mod call;
mod choice;
mod device;
mod dry_run;
mod kernels;
mod limits;
pub(crate) mod mapping;
mod plan;
mod runtime;
mod source;
pub(crate) mod spaces;
mod stream;
mod variant;

pub use arg::{Arg, Bytes};
pub use call::{Demands, Grouping, KernelCall};
pub use device::Gpu;
pub use limits::Limits;
pub use plan::Plan;
pub use runtime::{Dispatch, Runtime};
pub(crate) use source::source;
pub use source::{Header, Source};
pub use variant::{Case, Variant};
