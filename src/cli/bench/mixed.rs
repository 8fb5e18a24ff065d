//! The timing of a batch of mixed sizes, beside the vendor on a batch that is padded to the largest.

use tessal::Queue;
use tessal::tuning::Shape;
use tessal_conformance::MixedWorkload;

use super::Arguments;
use super::case::Case;
use super::line::Line;
use super::measure::{Track, Tuned, median, right, run};
use super::peer::Vendor;
use crate::cli::Result;

/// A line for each tuning. The orders are drawn uniformly from `least` up to the case's, with a fixed seed.
pub fn measure(
    queue: &Queue,
    (case, least): (&Case, usize),
    tunings: &[Tuned],
    vendor: Option<&dyn Vendor>,
    arguments: &Arguments,
) -> Result<Vec<Line>> {
    let (&Case { routine, precision, shape, .. }, mut rng) = (case, fastrand::Rng::with_seed(0));
    let mut sizes = Vec::new();
    sizes
        .try_reserve_exact(shape.batch)
        .map_err(|_| tessal::Error::out_of_memory(shape.batch.saturating_mul(24)))?;
    sizes.extend((0..shape.batch).map(|_| [rng.usize(least..=shape.m); 3]));
    let mut workload = MixedWorkload::new(queue, routine, precision, &sizes)?;
    let mut entrants = Vec::new();
    for tuned in tunings {
        queue.context().reset_peak();
        workload.time(&tuned.queue, 1)?;
        let used = queue.context().memory_use();
        let error = right("Tessal", workload.verify(queue)?)?;
        let peak_bytes = workload.bytes() + used.peak - used.live;
        entrants.push((
            tuned,
            Line { error, peak_bytes, ..Line::of(case, tuned, arguments) },
            Vec::new(),
        ));
    }
    let mut padded = None;
    if let Some(vendor) = vendor {
        let mut track = Track::new(queue, case, arguments)?;
        padded = track.fastest_peer(vendor, case)?.map(|peer| (peer, track));
    }
    let mut peer_times = Vec::new();
    for _ in 0..arguments.runs.get() {
        for (tuned, _, times) in &mut entrants {
            times.push(run(|| Ok(workload.time(&tuned.queue, arguments.calls.get())?))?);
        }
        if let Some((peer, track)) = &mut padded {
            peer_times.push(track.run(&|_| (peer.call)())?);
        }
    }
    let shapes = sizes.iter().map(|&[m, n, k]| Shape::new(m, n, k, 1));
    let flops = shapes.clone().map(|own| routine.flops(precision, own)).sum();
    let bytes = shapes.map(|own| routine.bytes(precision, own)).sum();
    let peer = padded.map(|(peer, _)| format!("{} (padded)", peer.name)).zip(median(peer_times));
    Ok(entrants
        .into_iter()
        .map(|(_, line, times)| line.timed(times, [flops, bytes], &peer))
        .collect())
}
