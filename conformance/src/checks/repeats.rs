//! Checks that many runs give the same bits, at sizes where blocks and streams could race.

use tessal_core::device::Kind;
use tessal_core::tuning::Shape;

use super::Trial;
use crate::{Outcome, Routine, Workload};

pub const NAME: &str = "the same bits in 100 runs";
const RUNS: usize = 100;

pub fn check(trial: &Trial, routine: &'static Routine) -> Outcome {
    let queue = &trial.queue;
    let order = if queue.info().kind == Kind::Gpu { 1100 } else { 150 };
    let first = if routine.dimensions() == ["length"] { order * order } else { order };
    let members = if routine.waits() { 2 } else { order / 3 };
    for shape in [Shape::new(first, order, order, 1), Shape::new(23, 23, 23, members)] {
        let mut workload = Workload::new(queue, routine, trial.precision, shape, [false; 2])?;
        workload.call(queue)?;
        workload.verify(queue, None)??;
        let expected = workload.results(queue, None)?;
        for run in 1..RUNS {
            workload.restore(queue)?;
            workload.call(queue)?;
            ensure!(workload.results(queue, None)? == expected, "run {run} of {shape:?} differs");
        }
    }
    Ok(())
}
