//! Operands of over 2³¹ elements, which no 32-bit offset reaches across.

use tessal_core::device::{Info, Kind};
use tessal_core::tuning::Shape;

use super::Trial;
use crate::{Outcome, Routine, Workload};

const ORDER: usize = 46_400;
const ELEMENTS: usize = ORDER * ORDER;

/// A routine, the kind of its largest operand, and its sizes and members.
const CASES: &[(&str, &str, [usize; 4])] = &[
    ("axpy", "vector", [ELEMENTS, 0, 0, 1]),
    ("nrm2", "vector", [ELEMENTS, 0, 0, 1]),
    ("gemv", "matrix", [ORDER, ORDER, 0, 1]),
    ("gemm", "matrix", [ORDER, 1, ORDER, 1]),
    ("getrf", "matrix", [ORDER, ORDER, 0, 1]),
    ("geqrf", "matrix", [1 << 24, ELEMENTS.div_ceil(1 << 24), 0, 1]),
    ("gemv", "batch", [32, 32, 0, ELEMENTS >> 10]),
    ("getrf", "batch", [64, 64, 0, ELEMENTS >> 12]),
];

/// The names and shapes of a routine's checks.
pub fn cases(routine: &Routine) -> impl Iterator<Item = (String, Shape)> {
    CASES.iter().filter(|case| case.0 == routine.name()).map(|&(_, kind, [m, n, k, batch])| {
        (format!("a {kind} of over 2^31 elements"), Shape::new(m, n, k, batch))
    })
}

/// Why the device cannot run one in `f32`, if it cannot. It takes up to three times 8 GiB on the device,
/// and once that on the host.
pub fn obstacle(info: &Info) -> Option<&'static str> {
    (info.kind != Kind::Gpu || info.memory_bytes < 30 << 30).then_some("it needs a GPU with 30 GiB")
}

pub fn check(trial: &Trial, routine: &'static Routine, shape: Shape) -> Outcome {
    let mut workload = Workload::new(&trial.queue, routine, trial.precision, shape, [false; 2])?;
    workload.call(&trial.queue)?;
    workload.verify(&trial.queue, None)??;
    Ok(())
}
