//! The kinds of check. All but those of [`accuracy`], [`queues`], [`soak`] and [`solver`] work for
//! any routine.

pub mod accuracy;
pub mod answer;
pub mod arguments;
pub mod crossover;
pub mod huge;
pub mod kernel;
pub mod mixed;
pub mod property;
pub mod queues;
pub mod repeats;
pub mod soak;
pub mod solver;

use std::panic::{AssertUnwindSafe, catch_unwind};

use tessal_backend_cpu::Cpu;
use tessal_core::{Context, Precision, Queue, Result};

use crate::{Effort, Outcome};

/// What a check runs with: the queues, the precision, the effort and the seed.
#[derive(Clone)]
pub struct Trial {
    /// A queue on the device under test.
    pub queue: Queue,
    /// A queue on the CPU backend, in a separate context.
    pub cpu: Queue,
    pub precision: Precision,
    pub effort: Effort,
    pub seed: u64,
    pub allow_host_fallbacks: bool,
}

impl Trial {
    pub fn new(queue: Queue, precision: Precision, effort: Effort, seed: u64) -> Result<Self> {
        let cpu = Context::new(Box::new(Cpu::new()))?.queue()?;
        Ok(Self { queue, cpu, precision, effort, seed, allow_host_fallbacks: false })
    }

    /// Runs `work`, and turns a panic, or an op that fell back to the host, into a failure.
    pub fn watch(&self, work: impl FnOnce() -> Outcome) -> Outcome {
        let before = self.queue.host_fallbacks();
        catch_panic(work)?;
        let fallbacks = self.queue.host_fallbacks() - before;
        ensure!(
            fallbacks == 0 || self.allow_host_fallbacks,
            "the device declined {fallbacks} ops, which fell back to the host"
        );
        Ok(())
    }
}

/// Runs `work`, and turns a panic into a failure.
pub fn catch_panic(work: impl FnOnce() -> Outcome) -> Outcome {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(format!("panicked: {}", text.unwrap_or("no message")).into())
    })
}
