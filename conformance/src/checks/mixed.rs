//! Checks batches of mixed sizes, in which each member must pass its routine's usual test.

use proptest::strategy::Strategy;

use super::{Trial, property};
use crate::case::Case;
use crate::{MixedWorkload, Outcome, Routine};

/// The members' sizes: empty ones, size classes with one member and with several, and at the end
/// some that no fused kernel takes.
const SIZES: [[usize; 3]; 15] = [
    [7, 5, 2],
    [8, 8, 1],
    [0, 2, 3],
    [6, 6, 4],
    [8, 6, 3],
    [5, 5, 0],
    [3, 0, 1],
    [5, 7, 2],
    [1, 1, 1],
    [37, 40, 1],
    [40, 40, 33],
    [33, 20, 5],
    [70, 66, 3],
    [270, 130, 7],
    [20, 300, 9],
];

pub fn check(trial: &Trial, routine: &'static Routine) -> Outcome {
    let sizes = &SIZES[..trial.effort.pick(8, SIZES.len(), SIZES.len())];
    let cases =
        Case::any(trial.precision, trial.effort, 0).prop_map(|case| Case { scale: 0, ..case });
    property::search(trial, trial.effort.pick(3, 8, 40), cases.boxed(), &|case| {
        trial.watch(|| {
            let queue = &trial.queue;
            let mut workload = MixedWorkload::of_case(queue, routine, case, sizes)?;
            workload.call(queue)?;
            let first = workload.judge(queue, false)?.1;
            workload.restore(queue)?;
            workload.call(queue)?;
            ensure!(workload.images(queue)? == first, "the same input gave other bits");
            Ok(())
        })
    })
}
