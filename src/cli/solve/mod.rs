//! `tessal solve`.

mod distributed;
mod factors;
mod graph;
mod part;
mod report;
mod residual;
mod solver;
mod sparse;
mod structure;

use std::fmt;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde::Serialize;
use tessal::lapack::{Refinement, Updates};
use tessal::{Field, Precision, Queue, c32, c64};

use super::files::{self, Contents, Dense, Destination};
use super::input::{Named, check_field, check_not_empty, choose_precision};
use super::{Error, Global, Result, grid, transfer};
use report::Report;
pub use residual::Scaled;
use residual::{Entries, Residual};
pub use solver::epsilon;
use solver::{Solution, Solver};
pub use sparse::{Order, real_flops};

/// Refinement starts above this many epsilon of backward error, and takes this many steps at most.
const REFINE_ABOVE: f64 = 2.0;
const MOST_REFINEMENTS: usize = 3;

#[derive(Args)]
pub struct Arguments {
    /// The matrix, of any shape: Matrix Market or .npy, plain or gzipped
    a: PathBuf,
    /// The right-hand sides, one a column [default: A times ones]
    b: Option<PathBuf>,
    /// Write the solution to a .mtx, .mtx.gz or .npy file
    #[arg(short, long, value_name = "X")]
    output: Option<PathBuf>,
    /// The factorization
    #[arg(long, value_enum, default_value_t = Method::Auto)]
    method: Method,
    /// f32, f64, c32 or c64 [default: that of the files]
    #[arg(long, value_name = "P")]
    precision: Option<Precision>,
    /// The precision of the factorization's updates under --method refine [default: the device's choice]
    #[arg(long, value_name = "P", value_parser = ["f32", "f16", "f16-pairs", "bf16"])]
    updates: Option<String>,
    /// Let the CPU factor panels, where the device's tuning says that it pays
    #[arg(long)]
    hybrid: bool,
    #[command(flatten)]
    sparse: sparse::Choices,
    #[command(flatten)]
    blocks: grid::Blocks,
}

impl Arguments {
    fn refinement(&self) -> Result<Refinement> {
        let mut all = [Updates::F32, Updates::F16, Updates::F16Pairs, Updates::Bf16].into_iter();
        match all.find(|updates| self.updates.as_deref() == Some(updates.name())) {
            None => Ok(Refinement::default()),
            Some(updates) if self.method == Method::Refine => {
                Ok(Refinement::default().with_updates(updates))
            }
            Some(_) => Err(Error::Input("--updates needs --method refine".into())),
        }
    }

    /// Whether the matrix is to be sparse, unless its file is to decide.
    fn is_sparse(&self) -> Result<Option<bool>> {
        match (self.method, self.sparse != sparse::Choices::default()) {
            (Method::Auto, false) => Ok(None),
            (Method::Auto | Method::SparseQr, _) => Ok(Some(true)),
            (_, false) => Ok(Some(false)),
            _ => Err(Error::Input(
                "--ordering, --tolerance, --memory-limit and --graph need --method sparse-qr"
                    .into(),
            )),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Method {
    /// The fastest that suits the matrix's shape, symmetry and rank
    Auto,
    /// LU with partial pivoting
    Lu,
    /// Cholesky, for a Hermitian positive definite matrix
    Cholesky,
    /// Bunch and Kaufman's LDL, for any Hermitian matrix
    Ldl,
    /// QR, for least squares or minimum norm at full rank
    Qr,
    /// QR with column pivoting, for least squares of minimum norm at any rank
    PivotedQr,
    /// The singular value decomposition, for the same, which is slower and surer of the rank
    Svd,
    /// LU or Cholesky in low precision, refined to full accuracy
    Refine,
    /// Multifrontal QR, which never makes the matrix dense, at any shape and rank
    SparseQr,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "any method",
            Self::Lu => "LU",
            Self::Cholesky => "Cholesky",
            Self::Ldl => "LDL",
            Self::Qr => "QR",
            Self::PivotedQr => "pivoted QR",
            Self::Svd => "the SVD",
            Self::Refine => "refinement",
            Self::SparseQr => "sparse QR",
        })
    }
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<()> {
    let Arguments { a: path, b, output, precision, hybrid, sparse: choices, .. } = arguments;
    let (refinement, is_sparse) = (arguments.refinement()?, arguments.is_sparse()?);
    check_field(*precision)?;
    if arguments.blocks.are_wanted(global)? {
        return arguments
            .blocks
            .ranks
            .run(global, &|grid| distributed::run(grid, global, arguments));
    }
    let inputs = Vec::from_iter(b.iter().chain([path]));
    let destination = Destination::all(&[output], &inputs)?.remove(0);
    choices.graph.iter().try_for_each(|graph| graph::check_place(graph, &inputs))?;
    let queue = global.hybrid_queue(*hybrid)?;
    let (a, b) = (files::read_as(path, is_sparse)?, b.as_deref().map(Named::read).transpose()?);
    let (size, own) = match &a {
        Contents::Dense(a) => ([a.rows, a.cols], a.precision()),
        Contents::Sparse(a) => ([a.matrix.rows(), a.matrix.cols()], a.precision),
    };
    check_not_empty(path, size)?;
    b.iter().try_for_each(|b| check_rows(size[0], b.matrix.size(), b.path))?;
    let solve = match choose_precision(*precision, (own, path), b.as_ref().map(Named::kind))? {
        Precision::F32 => solve::<f32, f64>,
        Precision::F64 => solve::<f64, f64>,
        Precision::C32 => solve::<c32, c64>,
        _ => solve::<c64, c64>,
    };
    let (x, report) = solve(&queue, arguments, refinement, a, b)?;
    let drawn = choices.graph.as_ref().zip(report.sparse.as_ref());
    let graph = drawn
        .map(|(path, figures)| files::draft_file(path, |to| graph::write(to, &figures.tree)))
        .transpose()?;
    Destination::write_all(destination.iter().zip([&x]))?;
    graph.map_or(Ok(()), |replace| replace())?;
    report.print(global.json, &x, destination.as_ref())
}

fn check_rows(rows: usize, [own, cols]: [usize; 2], path: &Path) -> Result<()> {
    let fault = format!("the right-hand side is {own} × {cols}, but the matrix has {rows} rows");
    if own == rows { Ok(()) } else { Err(Error::file(path, fault)) }
}

/// Those that are given, or else `A` times ones, unless a value is too large for `T`.
fn right_hand_sides<T: Field, W: Field<Real = f64>>(
    a: &Scaled<impl Entries>,
    path: &Path,
    b: Option<Named>,
) -> Result<Dense> {
    let (b, path, what) = match b {
        Some(Named { matrix, path }) => (matrix, path, ""),
        None => (a.row_sums::<W>(), path, "in A times ones, "),
    };
    transfer::check_range::<T>(&b).map_err(|cause| Error::file(path, format!("{what}{cause}")))?;
    Ok(b)
}

fn not_finite<T: Field>(rcond: f64) -> Error {
    Error::Failed(format!("the solution is not finite in {} (rcond is {rcond:.1e})", T::PRECISION))
}

/// Takes steps of `X += A⁺ (B − A X)`. A step is given `X` and its residual, and gives the next, unless there is none.
fn polish<T: Field, X, R>(
    (mut x, mut residual): (X, Residual<R>),
    step: impl Fn(&X, &R) -> Result<Option<(X, Residual<R>)>>,
) -> Result<(X, Residual<R>)> {
    for _ in 0..MOST_REFINEMENTS {
        if residual.backward_error <= REFINE_ABOVE * epsilon::<T>() {
            break;
        }
        match step(&x, &residual.matrix)? {
            Some(next) if next.1.backward_error < residual.backward_error => (x, residual) = next,
            _ => break,
        }
    }
    Ok((x, residual))
}

/// Solves in `T` on the device, and measures the result in `W`, its double precision, on the host.
fn solve<T: Field, W: Field<Real = f64>>(
    queue: &Queue,
    Arguments { a: path, method, sparse: choices, .. }: &Arguments,
    refinement: Refinement,
    a: Contents,
    b: Option<Named>,
) -> Result<(Dense, Report)> {
    let a = &match a {
        Contents::Dense(matrix) => Named { matrix, path },
        Contents::Sparse(a) => return sparse::solve::<T, W>(queue, choices, (&a, path), b),
    };
    structure::check(*method, a)?;
    transfer::check_room::<T>(queue, &a.matrix, 0)?;
    transfer::check_range::<T>(&a.matrix).map_err(|cause| Error::file(a.path, cause))?;
    let scaled = Scaled::new(&a.matrix);
    let b = right_hand_sides::<T, W>(&scaled, path, b)?;

    let solver = Solver { queue, a, b: transfer::upload::<T>(queue, &b)?, refinement };
    let solution = solver.solve(*method)?;
    let Dense { rows, cols, .. } = a.matrix;
    let &Solution { method, rank, rcond, time, refined, .. } = &solution;
    let is_fit = rank < rows;
    let measure = |x: &[T]| scaled.residual::<T, W>(&b, x, is_fit);
    let x = solution.x.to_column_major()?;
    let residual = measure(&x).ok_or_else(|| not_finite::<T>(rcond))?;
    let (x, residual) = polish::<T, _, _>((x, residual), |x, residual| {
        let Some(factors) = &solution.factors else { return Ok(None) };
        let step = factors.solve(&transfer::upload(queue, residual)?)?.to_column_major()?;
        let better: Vec<T> = x.iter().zip(step).map(|(&x, step)| x + step).collect();
        Ok(measure(&better).map(|residual| (better, residual)))
    })?;

    let Residual { backward_error, norm: residual_norm, .. } = residual;
    let report = Report {
        device: queue.info().name.clone(),
        method,
        rows,
        cols,
        rank,
        rcond,
        residual_norm,
        backward_error,
        seconds: time.as_secs_f64(),
        host_fallbacks: queue.host_fallbacks(),
        refined: refined.map(Into::into),
        sparse: None,
        grid: None,
    };
    report.judge(T::PRECISION, epsilon::<T>())?;
    Ok((Dense { vector: b.vector, ..Dense::column_major(cols, b.cols, x) }, report))
}
