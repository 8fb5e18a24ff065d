//! Timing: runs, their medians, and the resident problem on which Tessal and a peer take turns.

use std::time::Instant;

use tessal_conformance::{PeerAnswer, Workload};
use tessal_core::Queue;
use tessal_core::lapack::Refined;

use crate::case::Case;
use crate::{Options, Tuned};

use crate::peer::{Peer, Vendor};
use crate::{Error, Result};

/// A run repeats a shorter call until it has lasted this many seconds.
const SHORTEST_RUN: f64 = 0.01;

/// Returns the median, or `None` of no times.
pub fn median(mut times: Vec<f64>) -> Option<f64> {
    times.sort_by(f64::total_cmp);
    let upper = times.get(times.len() / 2)?;
    Some((times[(times.len() - 1) / 2] + upper) / 2.0)
}

/// Makes one run: repeats a function that times a call for at least [`SHORTEST_RUN`], and returns
/// the median of its seconds.
pub fn median_run(mut time: impl FnMut() -> Result<f64>) -> Result<f64> {
    let (start, mut times) = (Instant::now(), vec![time()?]);
    while start.elapsed().as_secs_f64() < SHORTEST_RUN {
        times.push(time()?);
    }
    Ok(median(times).expect("there is at least one call"))
}

/// Returns the error of an answer that passed its check, or fails with the name of `who` gave it.
pub fn require_right(who: &str, verdict: Result<f64, String>) -> Result<f64> {
    verdict.map_err(|why| Error::Failed(format!("{who} gave a wrong answer: {why}")))
}

/// Enqueues Tessal's routine or a peer's on the workload.
type Call<'a> = &'a dyn Fn(&mut Workload) -> Result<()>;

/// The data and the stream that Tessal and its peers share.
pub struct Testbed<'a> {
    queue: &'a Queue,
    workload: Workload,
    /// The number of calls between two waits.
    calls: usize,
}

impl<'a> Testbed<'a> {
    pub fn new(queue: &'a Queue, case: &Case, options: &Options) -> Result<Self> {
        let mut workload =
            Workload::new(queue, case.routine, case.precision, case.shape, case.transposed())?;
        if let Some(spectrum) = options.spectrum(case.routine) {
            workload.set_spectrum(queue, spectrum)?;
        }
        Ok(Self { queue, workload, calls: options.calls.get() })
    }

    fn time(&mut self, count: usize, call: Call) -> Result<f64> {
        self.workload.time(self.queue, count, call)
    }

    /// Makes one run of a call, and returns its median seconds.
    pub fn median_run(&mut self, call: Call) -> Result<f64> {
        median_run(|| self.time(self.calls, call))
    }

    fn time_peer(&mut self, count: usize, peer: &Peer) -> Result<f64> {
        // A peer's copies are made of the workload as it was.
        self.workload.restore(self.queue)?;
        (peer.restore)()?;
        self.time(count, &|_| (peer.call)())
    }

    /// Makes one run of a peer, and returns its median seconds.
    pub fn peer_run(&mut self, peer: &Peer) -> Result<f64> {
        median_run(|| self.time_peer(self.calls, peer))
    }

    fn verify(&self, who: &str, peer_answer: Option<&PeerAnswer>) -> Result<f64> {
        require_right(who, self.workload.verify(self.queue, peer_answer)?)
    }

    /// Calls Tessal once under a tuning, which compiles its kernels, and checks the answer.
    pub fn warm_up<'t>(&mut self, tuned: &'t Tuned) -> Result<TuningRuns<'t>> {
        let context = self.queue.context();
        let fallbacks = self.queue.host_fallbacks();
        context.reset_peak();
        self.time(1, &|workload| Ok(workload.call(&tuned.queue)?))?;
        let used = context.memory_use();
        let operands: usize = self.workload.operands()?.iter().map(|a| a.memory.bytes()).sum();
        if self.queue.host_fallbacks() > fallbacks {
            tracing::warn!("the device declined some ops, whose time is that of loops on the host");
        }
        let error = self.verify("Tessal", None)?;
        let peak_bytes = operands + used.peak - used.live;
        let refined = self.workload.refined().to_vec();
        Ok(TuningRuns { tuned, error, peak_bytes, refined, times: Vec::new() })
    }

    /// Tries each of the vendor's calls, and returns the fastest whose answer is as good as it
    /// promises.
    pub fn fastest_peer(&mut self, vendor: &dyn Vendor, case: &Case) -> Result<Option<Peer>> {
        let mut timed = Vec::new();
        for peer in vendor.peers(case, &self.workload)? {
            // The first call loads kernels.
            match self.time_peer(1, &peer) {
                Ok(_) => timed.push((self.peer_run(&peer)?, peer)),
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

    /// Calls a peer once more, and checks its answer.
    fn check(&mut self, peer: &Peer) -> Result<()> {
        self.time_peer(1, peer)?;
        let peer_answer = (peer.answer)()?;
        self.workload.collect_peer_output(self.queue, &peer_answer)?;
        self.verify(&peer.name, Some(&peer_answer)).map(drop)
    }
}

/// A tuning that gave a right answer, and its runs so far.
pub struct TuningRuns<'a> {
    pub tuned: &'a Tuned,
    pub error: f64,
    pub peak_bytes: usize,
    pub refined: Vec<Refined>,
    pub times: Vec<f64>,
}
