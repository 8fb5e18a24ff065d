//! A soak test: a long run of many routines, in which memory use must not grow.

use tessal_core::tuning::Shape;

use super::Trial;
use crate::{Outcome, Routine, Workload};

pub const NAME: &str = "a soak of 100,000 calls";
const CALLS: usize = 100_000;

/// A sample of routines that use scratch, streams, tables and waits in different ways.
const ROUTINES: [&str; 12] = [
    "axpy",
    "dot",
    "gemv",
    "gemm",
    "trsm",
    "potrf",
    "getrf",
    "geqrf",
    "sytrf",
    "syevd-values",
    "gesv-refine",
    "sparse-qr",
];

/// The bytes that the allocators of the process and the driver may add. A leak of 64 bytes a call
/// exceeds it.
const SLACK: usize = 4 << 20;

/// The memory in use at one moment: on the device, in its pool, and resident on the host.
#[derive(Debug)]
struct Bytes {
    live: usize,
    pooled: usize,
    resident: usize,
}

/// Runs the soak. It measures the whole process, so nothing else may run meanwhile.
pub fn check(trial: &Trial) -> Outcome {
    let context = trial.queue.context();
    let mut rng = fastrand::Rng::with_seed(trial.seed);
    let mut workloads = Vec::new();
    for name in ROUTINES {
        let routine = Routine::named(name).expect("there is such a routine");
        for shape in [Shape::new(19, 19, 19, 1), Shape::new(5, 5, 5, 9)] {
            workloads.push(Workload::new(
                &trial.queue,
                routine,
                trial.precision,
                shape,
                [false; 2],
            )?);
        }
    }
    let mut queues = [trial.queue.clone(), context.queue()?];
    let mut marks = Vec::new();
    for call in 1..=CALLS {
        let (queue, index) = (&queues[rng.usize(..2)], rng.usize(..workloads.len()));
        workloads[index].restore(queue)?;
        workloads[index].call(queue)?;
        if call % 100 == 0 {
            workloads[index].verify(queue, None)??;
            queues[1] = context.queue()?;
        }
        if call % (CALLS / 4) == 0 {
            trial.queue.sync()?;
            let (device, host) = (context.memory_use(), memory_stats::memory_stats());
            let resident = host.map_or(0, |host| host.physical_mem);
            marks.push(Bytes { live: device.live, pooled: device.pooled, resident });
        }
    }
    let (first, last) = (&marks[0], &marks[3]);
    ensure!(
        last.live == first.live
            && last.pooled <= 2 * first.pooled
            && last.resident <= first.resident + SLACK,
        "the bytes that are live, pooled and resident grew: {marks:?}"
    );
    Ok(())
}
