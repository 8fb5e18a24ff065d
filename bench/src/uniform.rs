//! The timing of one matrix, or of a batch of one size: checked warm-ups, then runs in which the
//! tunings and the peer take turns.

use tessal_core::Queue;

use crate::case::Case;
use crate::line::Line;
use crate::peer::Vendor;
use crate::timing::{Testbed, TuningRuns, median};
use crate::{Options, Result, Tuned};

/// Returns a line for each tuning, or the reason why it has none.
pub fn measure(
    queue: &Queue,
    case: &Case,
    tunings: &[Tuned],
    vendor: Option<&dyn Vendor>,
    options: &Options,
) -> Result<Vec<Result<Line>>> {
    let mut testbed = Testbed::new(queue, case, options)?;
    let mut tuning_runs = Vec::from_iter(tunings.iter().map(|tuned| {
        testbed.warm_up(tuned).map_err(|error| match &tuned.file {
            Some(file) => error.within(file),
            None => error,
        })
    }));
    let peer = vendor.map(|vendor| testbed.fastest_peer(vendor, case)).transpose()?.flatten();
    let mut peer_times = Vec::new();
    for _ in 0..options.runs.get() {
        for runs in tuning_runs.iter_mut().flatten() {
            runs.times.push(testbed.median_run(&|workload| Ok(workload.call(&runs.tuned.queue)?))?);
        }
        if let Some(peer) = &peer {
            peer_times.push(testbed.peer_run(peer)?);
        }
    }

    let Case { routine, precision, shape, .. } = *case;
    let flops = routine.flops(precision, shape);
    let bytes = routine.bytes(precision, shape);
    let peer = peer.map(|peer| peer.name).zip(median(peer_times));
    let line = |runs: TuningRuns| Line {
        error: runs.error,
        peak_bytes: runs.peak_bytes,
        iterations: runs.refined.iter().map(|refined| refined.iterations).max(),
        fallback: runs.refined.iter().map(|refined| refined.fallback.is_some()).max(),
        ..Line::of(case, runs.tuned, options).timed(runs.times, flops, bytes, &peer)
    };
    Ok(tuning_runs.into_iter().map(|runs| runs.map(line)).collect())
}
