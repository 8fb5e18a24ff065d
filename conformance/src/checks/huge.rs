//! A matrix of over 2³¹ elements, which no 32-bit offset reaches across.

use tessal_core::device::{Info, Kind};
use tessal_core::tuning::Shape;

use super::Trial;
use crate::{Outcome, Routine, Workload};

/// The order of the matrix.
pub const ORDER: usize = 46_400;

/// Why the device cannot run the check in `f32`, if it cannot. It takes two copies of 8 GiB on the
/// device, and one on the host.
pub fn obstacle(info: &Info) -> Option<&'static str> {
    (info.kind != Kind::Gpu || info.memory_bytes < 30 << 30).then_some("it needs a GPU with 30 GiB")
}

pub fn check(trial: &Trial, routine: &'static Routine, [m, n, k]: [usize; 3]) -> Outcome {
    let (queue, shape) = (&trial.queue, Shape::new(m, n, k, 1));
    let mut workload = Workload::new(queue, routine, trial.precision, shape, [false; 2])?;
    workload.call(queue)?;
    workload.verify(queue, None)??;
    Ok(())
}
