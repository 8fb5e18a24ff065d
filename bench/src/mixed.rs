//! The timing of a batch of mixed sizes, beside the vendor on a batch that is padded to the largest.

use tessal_conformance::MixedWorkload;
use tessal_core::Queue;
use tessal_core::tuning::Shape;

use crate::case::Case;
use crate::line::Line;
use crate::peer::Vendor;
use crate::timing::{Testbed, median, median_run, require_right};
use crate::{Options, Result, Tuned};

/// Returns a line for each tuning. The orders are drawn uniformly from `least` up to the case's,
/// with a fixed seed.
pub fn measure(
    queue: &Queue,
    case: &Case,
    least: usize,
    tunings: &[Tuned],
    vendor: Option<&dyn Vendor>,
    options: &Options,
) -> Result<Vec<Line>> {
    let &Case { routine, precision, shape, .. } = case;
    let mut rng = fastrand::Rng::with_seed(0);
    let mut sizes = Vec::new();
    sizes.try_reserve_exact(shape.batch).map_err(|_| {
        tessal_core::Error::out_of_memory(shape.batch.saturating_mul(size_of::<[usize; 3]>()))
    })?;
    sizes.extend((0..shape.batch).map(|_| [rng.usize(least..=shape.m); 3]));
    let mut workload = MixedWorkload::new(queue, routine, precision, &sizes)?;
    let mut tuning_runs = Vec::new();
    for tuned in tunings {
        queue.context().reset_peak();
        workload.time(&tuned.queue, 1)?;
        let used = queue.context().memory_use();
        let error = require_right("Tessal", workload.verify(queue)?)?;
        let peak_bytes = workload.bytes() + used.peak - used.live;
        tuning_runs.push((
            tuned,
            Line { error, peak_bytes, ..Line::of(case, tuned, options) },
            Vec::new(),
        ));
    }
    let mut padded = None;
    if let Some(vendor) = vendor {
        let mut testbed = Testbed::new(queue, case, options)?;
        padded = testbed.fastest_peer(vendor, case)?.map(|peer| (peer, testbed));
    }
    let mut peer_times = Vec::new();
    for _ in 0..options.runs.get() {
        for (tuned, _, times) in &mut tuning_runs {
            times.push(median_run(|| Ok(workload.time(&tuned.queue, options.calls.get())?))?);
        }
        if let Some((peer, testbed)) = &mut padded {
            peer_times.push(testbed.peer_run(peer)?);
        }
    }
    let shapes = sizes.iter().map(|&[m, n, k]| Shape::new(m, n, k, 1));
    let flops = shapes.clone().map(|member| routine.flops(precision, member)).sum();
    let bytes = shapes.map(|member| routine.bytes(precision, member)).sum();
    let peer = padded.map(|(peer, _)| format!("{} (padded)", peer.name)).zip(median(peer_times));
    Ok(tuning_runs
        .into_iter()
        .map(|(_, line, times)| line.timed(times, flops, bytes, &peer))
        .collect())
}
