//! The timing of one case: checked warm-ups, then runs in which the contenders take turns.

use std::time::Instant;

use tessal::Queue;
use tessal::lapack::Refined;
use tessal_conformance::{Foreign, Workload};

use super::Arguments;
use super::case::Case;
use super::line::Line;
use super::peer::{Peer, Vendor};
use crate::cli::{Error, Result};

/// A run repeats a shorter call until it has lasted this many seconds.
const SHORTEST_RUN: f64 = 0.01;

/// The benchmark's stream, under a tuning file or none.
pub struct Tuned {
    pub file: Option<String>,
    pub queue: Queue,
}

/// A line for each tuning, or the reason why it has none.
pub fn measure(
    queue: &Queue,
    case: &Case,
    tunings: &[Tuned],
    vendor: Option<&dyn Vendor>,
    arguments: &Arguments,
) -> Result<Vec<Result<Line>>> {
    let mut track = Track::new(queue, case, arguments)?;
    let mut entrants = Vec::from_iter(tunings.iter().map(|tuned| {
        track.warm_up(tuned).map_err(|error| match &tuned.file {
            Some(file) => error.within(file),
            None => error,
        })
    }));
    let peer = vendor.map(|vendor| track.fastest_peer(vendor, case)).transpose()?.flatten();
    let mut peer_times = Vec::new();
    for _ in 0..arguments.runs.get() {
        for entrant in entrants.iter_mut().flatten() {
            entrant.times.push(track.run(&|workload| Ok(workload.call(&entrant.tuned.queue)?))?);
        }
        if let Some(peer) = &peer {
            peer_times.push(track.run(&|_| (peer.call)())?);
        }
    }

    let Case { routine, precision, shape, .. } = *case;
    let work = [routine.flops(precision, shape), routine.bytes(precision, shape)];
    let peer = peer.map(|peer| peer.name).zip(median(peer_times));
    let line = |entrant: Entrant| Line {
        error: entrant.error,
        peak_bytes: entrant.peak_bytes,
        iterations: entrant.refined.iter().map(|refined| refined.iterations).max(),
        fallback: entrant.refined.iter().map(|refined| refined.fallback.is_some()).max(),
        ..Line::of(case, entrant.tuned, arguments).timed(entrant.times, work, &peer)
    };
    Ok(entrants.into_iter().map(|entrant| entrant.map(line)).collect())
}

pub fn median(mut times: Vec<f64>) -> Option<f64> {
    times.sort_by(f64::total_cmp);
    let upper = times.get(times.len() / 2)?;
    Some((times[(times.len() - 1) / 2] + upper) / 2.0)
}

/// One run's seconds, from a function that times a call.
pub fn run(mut time: impl FnMut() -> Result<f64>) -> Result<f64> {
    let (start, mut times) = (Instant::now(), vec![time()?]);
    while start.elapsed().as_secs_f64() < SHORTEST_RUN {
        times.push(time()?);
    }
    Ok(median(times).expect("there is at least one call"))
}

/// The error of an answer, unless it is wrong.
pub fn right(who: &str, verdict: Result<f64, String>) -> Result<f64> {
    verdict.map_err(|why| Error::Failed(format!("{who} gave a wrong answer: {why}")))
}

/// A tuning that gave a right answer.
struct Entrant<'a> {
    tuned: &'a Tuned,
    error: f64,
    peak_bytes: usize,
    refined: Vec<Refined>,
    times: Vec<f64>,
}

type Call<'a> = &'a dyn Fn(&mut Workload) -> Result<()>;

/// The data and the stream that all contenders share.
pub struct Track<'a> {
    queue: &'a Queue,
    workload: Workload,
    /// How many are timed between two waits.
    calls: usize,
}

impl<'a> Track<'a> {
    pub fn new(queue: &'a Queue, case: &Case, arguments: &Arguments) -> Result<Self> {
        let mut workload =
            Workload::new(queue, case.routine, case.precision, case.shape, case.transposed())?;
        if let Some(spectrum) = arguments.spectrum(case.routine) {
            workload.set_spectrum(queue, spectrum)?;
        }
        Ok(Self { queue, workload, calls: arguments.calls.get() })
    }

    fn time(&mut self, count: usize, call: Call) -> Result<f64> {
        self.workload.time(self.queue, count, call)
    }

    pub fn run(&mut self, call: Call) -> Result<f64> {
        run(|| self.time(self.calls, call))
    }

    fn verify(&self, who: &str, foreign: Option<&Foreign>) -> Result<f64> {
        right(who, self.workload.verify(self.queue, foreign)?)
    }

    fn warm_up<'t>(&mut self, tuned: &'t Tuned) -> Result<Entrant<'t>> {
        let (context, fallbacks) = (self.queue.context(), self.queue.host_fallbacks());
        context.reset_peak();
        self.time(1, &|workload| Ok(workload.call(&tuned.queue)?))?;
        let used = context.memory_use();
        let operands: usize = self.workload.operands()?.iter().map(|a| a.memory.bytes()).sum();
        if self.queue.host_fallbacks() > fallbacks {
            tracing::warn!("the device declined some ops, whose time is that of loops on the host");
        }
        let (error, peak_bytes) = (self.verify("Tessal", None)?, operands + used.peak - used.live);
        let refined = self.workload.refined().to_vec();
        Ok(Entrant { tuned, error, peak_bytes, refined, times: Vec::new() })
    }

    /// Tries each of the vendor's calls, and gives the fastest whose answer is as good as it promises.
    pub fn fastest_peer(&mut self, vendor: &dyn Vendor, case: &Case) -> Result<Option<Peer>> {
        let mut timed = Vec::new();
        for peer in vendor.peers(case, &self.workload)? {
            // The first call loads kernels.
            match self.time(1, &|_| (peer.call)()) {
                Ok(_) => timed.push((self.run(&|_| (peer.call)())?, peer)),
                Err(error) => tracing::warn!("passing over {}: {error}", peer.name),
            }
        }
        timed.sort_by(|x, y| y.0.total_cmp(&x.0));
        while let Some((seconds, peer)) = timed.pop() {
            match self.check(&peer) {
                Ok(()) => return Ok(Some(peer)),
                Err(error @ Error::Failed(_)) if peer.is_approximate => {
                    tracing::warn!("keeping a peer that only approximates: {error}");
                    return Ok(Some(peer));
                }
                Err(error @ Error::Failed(_)) if !timed.is_empty() => {
                    tracing::warn!(
                        "passing over {}, which takes {seconds:.3e} s: {error}",
                        peer.name
                    );
                }
                Err(error) => return Err(error),
            }
        }
        tracing::warn!("there is no peer for {case} with a batch of {}", case.shape.batch);
        Ok(None)
    }

    fn check(&mut self, peer: &Peer) -> Result<()> {
        self.time(1, &|_| (peer.call)())?;
        let foreign = (peer.answer)()?;
        self.workload.tidy(self.queue, &foreign)?;
        self.verify(&peer.name, Some(&foreign)).map(drop)
    }
}
