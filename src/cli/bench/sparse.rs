//! The timing of sparse QR, phase by phase, on a grid or a file.

use std::fmt;
use std::path::Path;
use std::time::Instant;

use serde::Serialize;
use tessal::sparse::{Analysis, Options, Ordering, SparseMatrix, SparseQr};
use tessal::{Field, Matrix, Queue, c64, with_field};

use super::Arguments;
use super::case::Case;
use super::line::Line;
use super::measure::{Tuned, median};
use super::peer::{SparseRun, Spqr};
use crate::cli::files::{self, Contents, Dense, Sparse};
use crate::cli::input::{check_not_empty, choose_precision};
use crate::cli::solve::{Scaled, epsilon, real_flops};
use crate::cli::{Error, Result};

/// The analysis is not repeated once it has taken this many seconds.
const LONGEST_ANALYSIS: f64 = 1.0;
/// A run of the peer that takes this many seconds needs no warm-up, so the checked one counts.
const WARM_BY_ITSELF: f64 = 10.0;
/// The backward error that passes, in epsilon.
const THRESHOLD: f64 = 30.0;

/// What sparse QR adds to a line.
#[derive(Serialize)]
pub struct Phases {
    #[serde(skip_serializing_if = "Option::is_none")]
    matrix: Option<String>,
    ordering: &'static str,
    flops: f64,
    nnz_r: usize,
    analysis_seconds: f64,
    factor_seconds: f64,
    solve_seconds: f64,
    peer_factor_seconds: Option<f64>,
    factor_ratio: Option<f64>,
    peer_peak_bytes: Option<usize>,
}

impl fmt::Display for Phases {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { ordering, flops, nnz_r, .. } = self;
        let [analysis, factor, solve] =
            [self.analysis_seconds, self.factor_seconds, self.solve_seconds]
                .map(|seconds| seconds * 1e3);
        write!(
            f,
            "\n  {} by {ordering}: {flops:.2e} flops, nnz(R) {nnz_r}",
            self.matrix.as_deref().unwrap_or("a grid")
        )?;
        write!(
            f,
            "; analysis {analysis:.2} ms, factorization {factor:.2} ms, solve {solve:.2} ms"
        )?;
        let Some((ratio, bytes)) = self.factor_ratio.zip(self.peer_peak_bytes) else {
            return Ok(());
        };
        write!(
            f,
            "; the factorization's ratio is {ratio:.3}, and the peer takes {:.1} MiB",
            bytes as f64 / 1024f64.powi(2)
        )
    }
}

/// A line for each tuning.
pub fn measure(case: &Case, tunings: &[Tuned], arguments: &Arguments) -> Result<Vec<Line>> {
    let of_file = |path: &Path| {
        let Contents::Sparse(a) = files::read_as(path, Some(true))? else {
            unreachable!("it was asked for")
        };
        check_not_empty(path, [a.matrix.rows(), a.matrix.cols()])?;
        choose_precision(Some(case.precision), (a.precision, path), None).map(|_| a)
    };
    let precision = case.precision;
    let a = match &case.matrix {
        Some(path) => of_file(path)?,
        None => {
            let points = case.shape.m;
            Sparse::check_size(points.saturating_mul(4), points, points.saturating_mul(7) as u64)
                .map_err(Error::Device)?;
            let grid = tessal_conformance::grid::<c64>(points);
            Sparse {
                matrix: if precision.is_complex() { grid } else { grid.map(|x| x.re.into()) },
                precision,
            }
        }
    };
    with_field!(precision, T => measure_in::<T>(case, &a, tunings, arguments), _ => unreachable!("it was checked"))
}

fn measure_in<T: Field>(
    case: &Case,
    given: &Sparse,
    tunings: &[Tuned],
    arguments: &Arguments,
) -> Result<Vec<Line>> {
    let (a, runs) = (given.rounded::<T>().map_err(Error::Input)?, arguments.runs.get());
    let (mut analyses, mut last) = (Vec::new(), None);
    while analyses.len() < runs && analyses.iter().sum::<f64>() < LONGEST_ANALYSIS {
        let start = Instant::now();
        last = Some(Analysis::new(&a, &arguments.ordering.into())?);
        analyses.push(start.elapsed().as_secs_f64());
    }
    let (analysis, analysis_seconds) =
        last.zip(median(analyses)).expect("there is at least one run");

    let b = Vec::from_iter((0..a.rows()).map(|i| T::from_c64((1.0 + (i % 7) as f64 / 7.0).into())));
    let (scaled, side) = (Scaled::new(&given.matrix), Dense::column_major(b.len(), 1, b.clone()));
    let check = |who: &str, x: &[T]| {
        let limit = THRESHOLD * epsilon::<T>();
        let error = scaled
            .residual::<T, c64>(&side, x, true)
            .map_or(f64::NAN, |own| own.backward_error / limit);
        if error <= 1.0 {
            Ok(error)
        } else {
            Err(Error::Failed(format!(
                "{who} gave a wrong answer: its error is {error:.1e} times the limit"
            )))
        }
    };
    let mut entrants = Vec::new();
    for tuned in tunings {
        let (run, qr) = solve(&tuned.queue, &analysis, &a, &b)?;
        entrants.push((tuned, check("Tessal", &run.x)?, qr.nnz_r()?, Vec::new()));
    }
    let (peer, mut theirs) = (arguments.peer.then(Spqr::open).transpose()?, Vec::new());
    let of_peer = |order| peer.as_ref().map_or(Ok(None), |peer| peer.solve(&a, order, &b));
    // Its COLAMD breaks ties in its own way, so it gets whichever order is faster.
    let (given, mut fastest) = (Some(analysis.column_order()), (f64::INFINITY, None));
    for order in
        [given].into_iter().chain((*analysis.ordering() == Ordering::Colamd).then_some(None))
    {
        let Some(run) = of_peer(order)? else { continue };
        check("SuiteSparseQR", &run.x)?;
        if run.seconds < fastest.0 {
            fastest = (run.seconds, order);
            theirs = Vec::from_iter((run.seconds > WARM_BY_ITSELF).then_some(run));
        }
    }
    if arguments.peer && fastest.0.is_infinite() {
        tracing::warn!("there is no peer for {case}");
    }
    for _ in 0..runs {
        for (tuned, .., own) in &mut entrants {
            own.push(solve(&tuned.queue, &analysis, &a, &b)?.0);
        }
        if theirs.len() < runs {
            theirs.extend(of_peer(fastest.1)?);
        }
    }

    let middle =
        |runs: &[SparseRun<T>], of: fn(&SparseRun<T>) -> f64| median(runs.iter().map(of).collect());
    let (peer_seconds, peer_factor_seconds) =
        (middle(&theirs, |run| run.seconds), middle(&theirs, |run| run.factor_seconds));
    let flops = real_flops::<T>(&analysis);
    let line = |(tuned, error, nnz_r, own): (&Tuned, f64, usize, Vec<SparseRun<T>>)| {
        let (numeric, factor_seconds) = middle(&own, |run| run.seconds)
            .zip(middle(&own, |run| run.factor_seconds))
            .expect("it has run");
        let seconds = analysis_seconds + numeric;
        let phases = Phases {
            matrix: case.matrix.as_ref().map(|path| path.display().to_string()),
            ordering: analysis.ordering().name(),
            flops,
            nnz_r,
            analysis_seconds,
            factor_seconds,
            solve_seconds: numeric - factor_seconds,
            peer_factor_seconds,
            factor_ratio: peer_factor_seconds.map(|peer| peer / factor_seconds),
            peer_peak_bytes: theirs.first().map(|run| run.peak_bytes),
        };
        Line {
            routine: case.routine.name(),
            precision: T::PRECISION.name(),
            size: format!("{}x{}", a.rows(), a.cols()),
            batch: 1,
            calls: 1,
            tuning: tuned.file.clone(),
            seconds,
            gflops: flops / seconds / 1e9,
            gbytes_per_second: ((a.values().len() + nnz_r) * size_of::<T>()) as f64 / seconds / 1e9,
            peer: peer_seconds.map(|_| "SuiteSparseQR backslash".to_owned()),
            peer_seconds,
            ratio: peer_seconds.map(|peer| peer / seconds),
            error,
            peak_bytes: own[0].peak_bytes,
            extent: a.cols(),
            phases: Some(phases),
            ..Line::default()
        }
    };
    Ok(entrants.into_iter().map(line).collect())
}

/// Factors and solves, from values on the host to a solution on the device.
fn solve<T: Field>(
    queue: &Queue,
    analysis: &Analysis,
    a: &SparseMatrix<T>,
    b: &[T],
) -> Result<(SparseRun<T>, SparseQr<T>)> {
    queue.context().reset_peak();
    let (mut c, start) = (Matrix::from_column_major(queue, b.len(), 1, b)?, Instant::now());
    let lap = || queue.sync().map(|()| start.elapsed().as_secs_f64());
    let qr = SparseQr::without_q(queue, analysis, a, c.view_mut(), &Options::default())?;
    let (factor_seconds, x, seconds) = (lap()?, qr.solve_reduced(c.view())?, lap()?);
    Ok((
        SparseRun {
            x: x.to_column_major()?,
            seconds,
            factor_seconds,
            peak_bytes: queue.context().memory_use().peak,
        },
        qr,
    ))
}
