//! Tests of the runner itself, and of those promises of the core that need a special device.

mod auxiliary;
mod band;
mod batches;
mod blas;
mod distributed;
mod everyday;
mod faults;
mod functions;
mod indefinite;
mod least_squares;
mod linalg;
mod memory;
mod refine;
mod runner;
mod sparse;
mod sparse_square;
mod tampered;
mod tuning;
mod views;
mod waiting;
mod wrong_blas;
mod wrong_devices;

// These two modules have unit tests, and need nothing else of the crate.
#[allow(dead_code)]
#[path = "../../src/oracle/double_double.rs"]
mod double_double;
#[allow(dead_code)]
#[path = "../../src/stage/form.rs"]
mod form;

use tessal_backend_cpu::Cpu;
use tessal_core::device::Device;
use tessal_core::{Context, Error, Queue, Result};

fn open(device: impl Device + 'static) -> Context {
    Context::new(Box::new(device)).unwrap()
}

/// A queue on a new context of the CPU backend.
fn cpu() -> Queue {
    open(Cpu::new()).queue().unwrap()
}

/// The argument that an error blames.
#[track_caller]
fn blamed<T>(result: Result<T>) -> &'static str {
    match result.err() {
        Some(Error::InvalidArgument { argument, .. }) => argument,
        other => panic!("expected an invalid argument, got {other:?}"),
    }
}
