//! Property tests that any Tessal device must pass.
//!
//! ```
//! use tessal_conformance::{Effort, Options};
//! use tessal_core::Context;
//!
//! let context = Context::new(Box::new(tessal_backend_cpu::Cpu::new()))?;
//! let options = Options::default().with_routines(["trsm"]).with_effort(Effort::Quick);
//! let report = tessal_conformance::run(&context, &options);
//! assert!(report.is_success(), "{report}");
//! # Ok::<(), tessal_core::Error>(())
//! ```
//!
//! Each [`Routine`] is declared once, with its arguments, its call, its test of a right answer and
//! its cost. [`run`] derives every check from that.
//!
//! The benchmark and the tuner build on the same declarations. A [`Workload`] is a routine's problem
//! at any size, kept on a device so that it can be called, timed and verified. [`candidate`] tests a
//! kernel or block size that a tuner proposes.

/// Fails a check unless the condition holds. A comparison with NaN does not hold.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err(format!($($message)+).into()),
        }
    };
}

pub mod candidate;

mod case;
mod checks;
mod data;
mod distributed;
mod fused;

mod options;
mod oracle;
mod parallel;
mod plan;
mod problem;
mod report;
mod routines;
mod runner;
mod scheduled;

mod stage;
mod workload;

pub use distributed::run_on_grid;
pub use fused::FusedRoute;

pub use options::{Effort, Options};
pub use report::{Check, Report, Verdict};
pub use routines::Routine;

pub use routines::sparse::qr::grid_matrix;
pub use runner::{run, run_with_progress};
pub use scheduled::RandomlyScheduled;

pub use workload::{MixedWorkload, PeerAnswer, Spectrum, Workload};

/// Why a check failed: a wrong answer, or an error of the device.
type Fault = Box<dyn std::error::Error + Send + Sync>;
/// The result of a check, or of a step in one.
type Outcome<T = ()> = Result<T, Fault>;
