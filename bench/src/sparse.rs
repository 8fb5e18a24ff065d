//! The timing of sparse QR, phase by phase, on a grid or a file.

use std::fmt;
use std::path::Path;
use std::time::Instant;

use serde::Serialize;
use tessal_core::sparse::{self, Analysis, Ordering, SparseMatrix, SparseQr};
use tessal_core::{Field, Matrix, Queue, c64, with_field};

use crate::case::Case;
use crate::line::Line;
use crate::peer::{SparseRun, Spqr};
use crate::timing::median;
use tessal_io::{Dense, Sparse};

use crate::residual::{Scaled, epsilon};
use crate::{Error, Options, Result, Tuned};

/// The analysis is not repeated once it has taken this many seconds.
const LONGEST_ANALYSIS: f64 = 1.0;
/// A run of the peer that takes this many seconds needs no warm-up, so the checked one counts.
const WARM_BY_ITSELF: f64 = 10.0;
/// The backward error that passes, in epsilon.
const THRESHOLD: f64 = 30.0;

/// The real operations of a factorization in `T`. A complex operation counts as four.
pub fn real_flops<T: Field>(analysis: &Analysis) -> f64 {
    analysis.flops() * if T::PRECISION.is_complex() { 4.0 } else { 1.0 }
}

/// What sparse QR adds to a [`Line`]: the size of the factorization, and the time of each phase.
#[derive(Debug, Serialize)]
pub struct SparsePhases {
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

impl fmt::Display for SparsePhases {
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

/// Reads or generates the case's matrix, and returns a line for each tuning.
pub fn measure(case: &Case, tunings: &[Tuned], options: &Options) -> Result<Vec<Line>> {
    let of_file = |path: &Path| {
        let a = Sparse::read(path)?;
        let (rows, cols) = (a.matrix.rows(), a.matrix.cols());
        if rows.min(cols) == 0 {
            let cause = format!("the matrix is {rows} × {cols}, which is empty");
            return Err(tessal_io::Error::file(path, cause));
        }
        tessal_io::check_precision(path, a.precision, case.precision).map(|()| a)
    };
    let precision = case.precision;
    let a = match &case.matrix {
        Some(path) => of_file(path)?,
        None => {
            let points = case.shape.m;
            Sparse::check_size(points.saturating_mul(4), points, points.saturating_mul(7) as u64)
                .map_err(Error::Device)?;
            let grid = tessal_conformance::grid_matrix::<c64>(points);
            Sparse {
                matrix: if precision.is_complex() { grid } else { grid.map(|x| x.re.into()) },
                precision,
            }
        }
    };
    with_field!(precision, T => measure_in::<T>(case, &a, tunings, options), _ => unreachable!("it was checked"))
}

/// A tuning that gave a right answer, and its runs so far.
struct TuningRuns<'a, T> {
    tuned: &'a Tuned,
    error: f64,
    nnz_r: usize,
    our_runs: Vec<SparseRun<T>>,
}

fn measure_in<T: Field>(
    case: &Case,
    given: &Sparse,
    tunings: &[Tuned],
    options: &Options,
) -> Result<Vec<Line>> {
    let a = given.rounded::<T>().map_err(Error::Input)?;
    let runs = options.runs.get();
    let (mut analyses, mut last) = (Vec::new(), None);
    while analyses.len() < runs && analyses.iter().sum::<f64>() < LONGEST_ANALYSIS {
        let start = Instant::now();
        last = Some(Analysis::new(&a, &options.ordering)?);
        analyses.push(start.elapsed().as_secs_f64());
    }
    let (analysis, analysis_seconds) =
        last.zip(median(analyses)).expect("there is at least one run");

    let b = Vec::from_iter((0..a.rows()).map(|i| T::from_c64((1.0 + (i % 7) as f64 / 7.0).into())));
    let scaled = Scaled::new(&given.matrix);
    let rhs = Dense::column_major(b.len(), 1, b.clone());
    let check = |who: &str, x: &[T]| {
        let limit = THRESHOLD * epsilon::<T>();
        let error = scaled
            .residual::<T, c64>(&rhs, x, true)
            .map_or(f64::NAN, |residual| residual.backward_error / limit);
        if error <= 1.0 {
            Ok(error)
        } else {
            Err(Error::Failed(format!(
                "{who} gave a wrong answer: its error is {error:.1e} times the limit"
            )))
        }
    };
    let mut tuning_runs = Vec::new();
    for tuned in tunings {
        let (run, qr) = solve(&tuned.queue, &analysis, &a, &b)?;
        let (error, nnz_r) = (check("Tessal", &run.x)?, qr.nnz_r()?);
        tuning_runs.push(TuningRuns { tuned, error, nnz_r, our_runs: Vec::new() });
    }
    let peer = options.with_peer.then(Spqr::open).transpose()?;
    let mut peer_runs = Vec::new();
    let of_peer = |order| peer.as_ref().map_or(Ok(None), |peer| peer.solve(&a, order, &b));
    // SuiteSparseQR's COLAMD breaks ties differently, so it gets whichever order is faster.
    let given = Some(analysis.column_order());
    let mut fastest = (f64::INFINITY, None);
    for order in
        [given].into_iter().chain((*analysis.ordering() == Ordering::Colamd).then_some(None))
    {
        let Some(run) = of_peer(order)? else { continue };
        check("SuiteSparseQR", &run.x)?;
        if run.seconds < fastest.0 {
            fastest = (run.seconds, order);
            peer_runs = Vec::from_iter((run.seconds > WARM_BY_ITSELF).then_some(run));
        }
    }
    if options.with_peer && fastest.0.is_infinite() {
        tracing::warn!("there is no peer for {case}");
    }
    for _ in 0..runs {
        for TuningRuns { tuned, our_runs, .. } in &mut tuning_runs {
            our_runs.push(solve(&tuned.queue, &analysis, &a, &b)?.0);
        }
        if peer_runs.len() < runs {
            peer_runs.extend(of_peer(fastest.1)?);
        }
    }

    let middle =
        |runs: &[SparseRun<T>], of: fn(&SparseRun<T>) -> f64| median(runs.iter().map(of).collect());
    let peer_seconds = middle(&peer_runs, |run| run.seconds);
    let peer_factor_seconds = middle(&peer_runs, |run| run.factor_seconds);
    let flops = real_flops::<T>(&analysis);
    let line = |TuningRuns { tuned, error, nnz_r, our_runs }: TuningRuns<T>| {
        let (numeric, factor_seconds) = middle(&our_runs, |run| run.seconds)
            .zip(middle(&our_runs, |run| run.factor_seconds))
            .expect("it has run");
        let seconds = analysis_seconds + numeric;
        let phases = SparsePhases {
            matrix: case.matrix.as_ref().map(|path| path.display().to_string()),
            ordering: analysis.ordering().name(),
            flops,
            nnz_r,
            analysis_seconds,
            factor_seconds,
            solve_seconds: numeric - factor_seconds,
            peer_factor_seconds,
            factor_ratio: peer_factor_seconds.map(|peer| peer / factor_seconds),
            peer_peak_bytes: peer_runs.first().map(|run| run.peak_bytes),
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
            peak_bytes: our_runs[0].peak_bytes,
            extent: a.cols(),
            phases: Some(phases),
            ..Line::default()
        }
    };
    Ok(tuning_runs.into_iter().map(line).collect())
}

/// Times a factorization and a solve, from values on the host to a solution on the device.
fn solve<T: Field>(
    queue: &Queue,
    analysis: &Analysis,
    a: &SparseMatrix<T>,
    b: &[T],
) -> Result<(SparseRun<T>, SparseQr<T>)> {
    queue.context().reset_peak();
    let mut c = Matrix::from_column_major(queue, b.len(), 1, b)?;
    let start = Instant::now();
    let lap = || queue.sync().map(|()| start.elapsed().as_secs_f64());
    let qr = SparseQr::without_q(queue, analysis, a, c.view_mut(), &sparse::Options::default())?;
    let factor_seconds = lap()?;
    let x = qr.solve_reduced(c.view())?;
    let seconds = lap()?;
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
