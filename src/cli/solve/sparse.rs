//! `tessal solve` of a sparse matrix, by multifrontal QR.

use std::fmt;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde::Serialize;
use tessal::sparse::{self, Front, Options, Ordering, Solution};
use tessal::{Field, Queue};

use super::failure::{check_underflow, explain};
use super::report::Report;
use super::{Method, right_hand_sides};
use crate::cli::input::InputMatrix;
use crate::cli::{Error, Result};
use tessal::io::{Dense, Sparse};
use tessal_bench::real_flops;

/// The arguments of sparse QR. Any of them makes `auto` choose it.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Sparse QR")]
pub struct SparseArguments {
    /// The order of the columns [default: auto]
    #[arg(long, value_enum)]
    ordering: Option<OrderingArgument>,
    /// The share of the longest column up to which another counts as dependent [default: rounding, whatever the units]
    #[arg(long, value_name = "T", value_parser = tolerance, allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// The most device memory for the factorization, such as 500MB or 2GiB. It then works in stages
    #[arg(long, value_name = "BYTES", value_parser = |text: &str| parse_size::parse_size(text))]
    memory_limit: Option<u64>,
    /// Draw the tree of fronts and its schedule, for Graphviz
    #[arg(long, value_name = "FILE.dot")]
    pub graph: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OrderingArgument {
    /// Minimum degree, or nested dissection if it pays
    Auto,
    /// Column approximate minimum degree
    Colamd,
    /// Approximate minimum degree of AᴴA
    Amd,
    /// Nested dissection of AᴴA
    NestedDissection,
    /// The order of the file
    Natural,
}

impl From<OrderingArgument> for Ordering {
    fn from(order: OrderingArgument) -> Self {
        match order {
            OrderingArgument::Auto => Self::Auto,
            OrderingArgument::Colamd => Self::Colamd,
            OrderingArgument::Amd => Self::Amd,
            OrderingArgument::NestedDissection => Self::NestedDissection,
            OrderingArgument::Natural => Self::Natural,
        }
    }
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..1.0).contains(share))
        .ok_or("expected a number from 0 up to 1")
}

/// What sparse QR adds to the report.
#[derive(Serialize)]
pub struct SparseFigures {
    ordering: &'static str,
    nnz_r: usize,
    flops: f64,
    fronts: usize,
    stages: usize,
    analysis_seconds: f64,
    factor_seconds: f64,
    solve_seconds: f64,
    /// Whether the condition estimate contradicts the rank.
    pub rank_in_doubt: bool,
    #[serde(skip)]
    pub tree: Vec<Front>,
}

impl fmt::Display for SparseFigures {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            ordering,
            nnz_r,
            flops,
            fronts,
            stages,
            analysis_seconds,
            factor_seconds,
            solve_seconds,
            ..
        } = self;
        write!(
            f,
            "  analysis      {analysis_seconds:.4}\n  factorization {factor_seconds:.4}\n  solve         {solve_seconds:.4}\n\
             ordering        {ordering}\n\
             nnz(R)          {nnz_r}\n\
             flops           {flops:.2e}\n\
             fronts          {fronts}\n\
             stages          {stages}"
        )
    }
}

pub fn solve<T: Field>(
    queue: &Queue,
    arguments: &SparseArguments,
    a: &Sparse,
    path: &Path,
    b: Option<InputMatrix>,
) -> Result<(Dense, Report)> {
    let rounded = a.rounded::<T>().map_err(|cause| Error::file(path, cause))?;
    let b = right_hand_sides::<T>(&a.matrix, path, b)?;
    let size @ [rows, cols] = [rounded.rows(), rounded.cols()];
    check_underflow::<T>("the matrix", size, a.precision, rows <= cols, a.matrix.triplets())?;
    let mut options = Options::default().with_error_bound(true);
    options = arguments.tolerance.map_or(options, |share| options.with_tolerance(share));
    options =
        arguments.memory_limit.map_or(options, |bytes| options.with_memory_limit(bytes as usize));
    let ordering = arguments.ordering.unwrap_or(OrderingArgument::Auto).into();
    let rhs = b.to_device::<T>(queue)?;
    let fit =
        sparse::lstsq(queue, &rounded, rhs.view(), &ordering, &options).map_err(
            |error| match error {
                tessal::Error::InvalidArgument { argument: "memory_limit", cause, .. } => {
                    match arguments.memory_limit {
                        Some(_) => Error::Input(format!("--memory-limit is too low: {cause}")),
                        None => Error::Device(format!(
                            "{} has too little memory: {cause}",
                            queue.info().name
                        )),
                    }
                }
                other => explain::<T>(other, path, Method::SparseQr, Default::default()),
            },
        )?;

    let Solution { factors, analysis, .. } = &fit;
    let condition = factors.condition()?;
    let times = [fit.analysis_time, fit.factor_time, fit.solve_time].map(|time| time.as_secs_f64());
    let figures = SparseFigures {
        ordering: analysis.ordering().name(),
        nnz_r: factors.nnz_r()?,
        flops: real_flops::<T>(analysis),
        fronts: factors.fronts().len(),
        stages: 1 + factors.fronts().iter().map(|front| front.stage).max().unwrap_or(0),
        analysis_seconds: times[0],
        factor_seconds: times[1],
        solve_seconds: times[2],
        rank_in_doubt: condition.contradicts_rank,
        tree: factors.fronts().to_vec(),
    };
    let report = Report {
        rcond: condition.rcond,
        sparse: Some(figures),
        ..Report::new(queue, size, &fit.report, times.iter().sum())
    };
    report.warn(T::PRECISION);
    Ok((Dense { is_vector: b.is_vector, ..Dense::from_device(&fit.x)? }, report))
}
