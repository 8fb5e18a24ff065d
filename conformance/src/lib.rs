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
//! its cost. [`run`] derives every check from that. The workloads of the benchmark and the tuner come from it too, and are hidden.

/// Fails a check unless the condition holds. A comparison with NaN does not hold.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err(format!($($message)+).into()),
        }
    };
}

mod case;
mod checks;
mod class;
mod data;
mod distributed;
mod mixed;
mod options;
mod oracle;
mod plan;
mod problem;
mod report;
mod routines;
mod runner;
mod scheduled;
mod spectrum;
mod stage;
mod workload;

#[doc(hidden)]
pub use class::{Bounds, Class, Fitness};
pub use distributed::run_on_grid;
#[doc(hidden)]
pub use mixed::MixedWorkload;
pub use options::{Effort, Options};
pub use report::{Check, Report, Verdict};
pub use routines::Routine;
#[doc(hidden)]
pub use routines::sparse::grid;
pub use runner::{run, run_with_progress};
pub use scheduled::RandomlyScheduled;
#[doc(hidden)]
pub use spectrum::Spectrum;
#[doc(hidden)]
pub use workload::{Foreign, Workload};

/// A wrong answer or a device's error.
type Fault = Box<dyn std::error::Error + Send + Sync>;
type Outcome<T = ()> = Result<T, Fault>;
