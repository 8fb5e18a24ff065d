//! The result of one case under one tuning.

use std::fmt;

use serde::Serialize;

use crate::case::Case;
use crate::grid::GridUse;
use crate::sparse::SparsePhases;
use crate::timing::median;
use crate::{Options, Tuned};

/// The result of one case under one tuning. It displays as a line of text, and serializes to the
/// JSON of `tessal bench`.
#[derive(Debug, Default, Serialize)]
pub struct Line {
    /// The routine's name.
    pub routine: &'static str,
    /// The precision's name.
    pub precision: &'static str,
    /// The size, as `--size` takes it.
    pub size: String,
    /// The number of members.
    pub batch: usize,
    /// The number of calls that were enqueued between two waits.
    pub calls: usize,
    /// `N` or `T` for each operand that the routine can take transposed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transpose: Option<String>,
    /// The tuning file that was in front of the device's tables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuning: Option<String>,
    /// The median time of one call.
    pub seconds: f64,
    /// The routine's declared operations over that time, in Gflop/s.
    pub gflops: f64,
    /// The routine's declared bytes over that time, in GB/s.
    pub gbytes_per_second: f64,
    /// The library and function of the fastest peer.
    pub peer: Option<String>,
    /// The peer's median time.
    pub peer_seconds: Option<f64>,
    /// The peer's time over Tessal's.
    pub ratio: Option<f64>,
    /// Tessal's residual, as a share of the largest that passes.
    pub error: f64,
    /// The bytes of the operands, plus the most scratch that was held.
    pub peak_bytes: usize,
    /// The most iterations that a member of a refined solve took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iterations: Option<usize>,
    /// Whether a member of a refined solve fell back to full precision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<bool>,
    /// The phases of sparse QR.
    #[serde(flatten)]
    pub phases: Option<SparsePhases>,
    /// How a grid was used.
    #[serde(flatten)]
    pub grid: Option<GridUse>,
    /// The largest of the sizes, which a plot has on its axis.
    #[serde(skip)]
    pub extent: usize,
}

impl Line {
    /// Makes a line with only what is known before any call.
    pub(crate) fn of(case: &Case, tuned: &Tuned, options: &Options) -> Self {
        Self {
            routine: case.routine.name(),
            precision: case.precision.name(),
            size: case.size(),
            batch: case.shape.batch,
            calls: options.calls.get(),
            transpose: case.transpose.clone(),
            tuning: tuned.file.clone(),
            extent: case.shape.m.max(case.shape.n).max(case.shape.k),
            ..Self::default()
        }
    }

    /// Completes the line from the times of some runs, the cost of a call, and any peer's name and
    /// seconds.
    pub(crate) fn timed(
        self,
        times: Vec<f64>,
        flops: f64,
        bytes: f64,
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
