//! Checks on operands of over 2³¹ elements, which no 32-bit offset reaches across.

use tessal_core::device::{Info, Kind};
use tessal_core::tuning::Shape;

use super::Trial;
use crate::{Outcome, Routine, Workload};

const ORDER: usize = 46_400;
const ELEMENTS: usize = ORDER * ORDER;

/// Each check's routine, the kind of its largest operand, and its sizes.
const CASES: &[(&str, &str, Shape)] = &[
    ("axpy", "vector", Shape::new(ELEMENTS, 0, 0, 1)),
    ("nrm2", "vector", Shape::new(ELEMENTS, 0, 0, 1)),
    ("gemv", "matrix", Shape::new(ORDER, ORDER, 0, 1)),
    ("gemm", "matrix", Shape::new(ORDER, 1, ORDER, 1)),
    ("getrf", "matrix", Shape::new(ORDER, ORDER, 0, 1)),
    ("geqrf", "matrix", Shape::new(1 << 24, ELEMENTS.div_ceil(1 << 24), 0, 1)),
    ("gemv", "batch", Shape::new(32, 32, 0, ELEMENTS >> 10)),
    ("getrf", "batch", Shape::new(64, 64, 0, ELEMENTS >> 12)),
];

/// Returns the titles and shapes of a routine's checks.
pub fn cases(routine: &Routine) -> impl Iterator<Item = (String, Shape)> {
    CASES
        .iter()
        .filter(|case| case.0 == routine.name())
        .map(|&(_, kind, shape)| (format!("a {kind} of over 2^31 elements"), shape))
}

/// Says why the device cannot run such a check in `f32`, if it cannot. A check takes up to three
/// times 8 GiB on the device, and 8 GiB on the host.
pub fn obstacle(info: &Info) -> Option<&'static str> {
    (info.kind != Kind::Gpu || info.memory_bytes < 30 << 30).then_some("it needs a GPU with 30 GiB")
}

pub fn check(trial: &Trial, routine: &'static Routine, shape: Shape) -> Outcome {
    let mut workload = Workload::new(&trial.queue, routine, trial.precision, shape, [false; 2])?;
    workload.call(&trial.queue)?;
    workload.verify(&trial.queue, None)??;
    Ok(())
}
