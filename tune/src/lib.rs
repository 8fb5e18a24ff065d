//! Finds the fastest kernels and block sizes for a device. `tessal tune` is a front for this crate.
//!
//! It takes a queue of any [`Context`](tessal_core::Context), whether or not its backend is
//! registered, and searches the spaces that the device and the drivers declare.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use tessal_conformance::Routine;
//! use tessal_core::{Context, Precision};
//! use tessal_tune::{Event, Options, Tuner, TuningFile};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("tuning.toml");
//! let queue = Context::new(Box::new(tessal_backend_cpu::Cpu::new()))?.queue()?;
//! let options = Options::default()
//!     .with_routines(Routine::named("gemm"))
//!     .with_precisions([Precision::F32])
//!     .with_budget(1.0);
//! let file = TuningFile::new(path);
//! let summary = Tuner::new(&queue, &options)?.run(Some(&file), &mut |event| {
//!     if let Event::Finished(result) = event {
//!         println!("{:.1e} s, then {:.1e} s", result.before_seconds, result.after_seconds);
//!     }
//!     ControlFlow::Continue(())
//! })?;
//!
//! // The winners are in the summary, and in the file for a later process.
//! let tuned = queue.with_tuning(summary.tuning);
//! let tuned_later = queue.with_tuning(file.applied_to(queue.tuning())?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The budget is shared among [classes of sizes](SizeClass). In each, a Gaussian process proposes
//! candidates, conformance screens them, and those that are right are timed. The fastest is kept
//! only if it beats the incumbent, the values already in force, in a final of alternating runs.

mod choices;
mod class;
mod class_list;
mod class_tuner;
mod error;
mod file;
mod model;
mod options;
mod problem;
mod search;
mod tuner;

pub use class::{Bounds, SizeClass};
pub use error::{Error, Result};
pub use file::TuningFile;
pub use options::Options;
pub use tuner::{ClassResult, Event, Progress, Summary, Tuner};
