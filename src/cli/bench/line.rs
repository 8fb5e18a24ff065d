//! The result of one case under one tuning.

use std::fmt;

use serde::Serialize;

use super::Arguments;
use super::case::Case;
use super::measure::{Tuned, median};
use super::sparse::Phases;
use crate::cli::grid::Dealt;

#[derive(Default, Serialize)]
pub struct Line {
    pub routine: &'static str,
    pub precision: &'static str,
    pub size: String,
    pub batch: usize,
    /// How many were enqueued between two waits.
    pub calls: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transpose: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuning: Option<String>,
    pub seconds: f64,
    pub gflops: f64,
    pub gbytes_per_second: f64,
    pub peer: Option<String>,
    pub peer_seconds: Option<f64>,
    /// The peer's time over ours.
    pub ratio: Option<f64>,
    /// Our residual, as a share of the largest that passes.
    pub error: f64,
    /// The operands, and the most scratch that was held.
    pub peak_bytes: usize,
    /// The most that a member of a refined solve took, and whether one fell back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iterations: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<bool>,
    #[serde(flatten)]
    pub phases: Option<Phases>,
    #[serde(flatten)]
    pub grid: Option<Dealt>,
    /// The largest of the sizes.
    #[serde(skip)]
    pub extent: usize,
}

impl Line {
    /// What is known before any call.
    pub fn of(case: &Case, tuned: &Tuned, arguments: &Arguments) -> Self {
        Self {
            routine: case.routine.name(),
            precision: case.precision.name(),
            size: case.size(),
            batch: case.shape.batch,
            calls: arguments.calls.get(),
            transpose: case.transpose.clone(),
            tuning: tuned.file.clone(),
            extent: case.shape.m.max(case.shape.n).max(case.shape.k),
            ..Self::default()
        }
    }

    /// The same with the times of some runs, and a peer's name and seconds.
    pub fn timed(
        self,
        times: Vec<f64>,
        [flops, bytes]: [f64; 2],
        peer: &Option<(String, f64)>,
    ) -> Self {
        let seconds = median(times).expect("there is at least one run");
        let (peer, peer_seconds) = peer.clone().unzip();
        Self {
            seconds,
            gflops: flops / seconds / 1e9,
            gbytes_per_second: bytes / seconds / 1e9,
            peer,
            peer_seconds,
            ratio: peer_seconds.map(|peer| peer / seconds),
            ..self
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { routine, precision, size, gflops, gbytes_per_second, error, .. } = self;
        write!(f, "{routine:<5} {precision} {size:>17}")?;
        self.transpose.iter().try_for_each(|transpose| write!(f, " {transpose}"))?;
        if self.batch > 1 {
            write!(f, " batch {}", self.batch)?;
        }
        if self.calls > 1 {
            write!(f, " each of {} calls", self.calls)?;
        }
        write!(
            f,
            " {:>11.5} ms {gflops:>9.1} Gflop/s {gbytes_per_second:>7.1} GB/s",
            self.seconds * 1e3
        )?;
        write!(f, "  error {error:.1e}  {:.1} MiB", self.peak_bytes as f64 / 1024f64.powi(2))?;
        self.iterations.iter().try_for_each(|count| write!(f, "  {count} iterations"))?;
        if self.fallback == Some(true) {
            write!(f, " and a fallback")?;
        }
        if let (Some(peer), Some(seconds), Some(ratio)) =
            (&self.peer, self.peer_seconds, self.ratio)
        {
            write!(f, "  ratio {ratio:.3} to {peer} at {:.5} ms", seconds * 1e3)?;
        }
        self.grid.iter().try_for_each(|grid| write!(f, "  on {grid}"))?;
        self.tuning.iter().try_for_each(|file| write!(f, "  [{file}]"))?;
        self.phases.iter().try_for_each(|phases| phases.fmt(f))
    }
}
