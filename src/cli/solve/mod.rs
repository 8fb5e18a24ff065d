//! `tessal solve`: its arguments, and the choice among a dense, a sparse and a distributed solve.

mod dense;
mod distributed;
mod failure;
mod graph;
mod part;
mod report;
mod sparse;
mod sparse_figures;

use std::fmt;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use serde::Serialize;
use tessal::io::{self, Contents, Dense, Draft, Storage};
use tessal::lapack::{Refinement, Updates};
use tessal::sparse::Factorization;
use tessal::{Field, Precision, Queue, c32, c64, solver};
use tessal_bench::residual::{HostMatrix, Scaled};

use super::files::Destination;
use super::input::{InputMatrix, check_field, check_not_empty, choose_precision};
use super::{Error, Global, Result, grid};
use report::Report;
pub use sparse::OrderingArgument;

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
    sparse: sparse::SparseArguments,
    #[command(flatten)]
    blocks: grid::BlockArguments,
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

    /// How the matrix is to be read: dense, sparse, or as its file suggests.
    fn storage(&self) -> Result<Storage> {
        match (self.method, self.sparse != sparse::SparseArguments::default()) {
            (Method::Auto, false) => Ok(Storage::Auto),
            (Method::Auto | Method::SparseQr, _) => Ok(Storage::Sparse),
            _ if self.sparse.needs_qr() => Err(Error::Input(
                "--tolerance, --memory-limit and --graph need --method sparse-qr".into(),
            )),
            (method, _) if method.factorization().is_some() => Ok(Storage::Sparse),
            (_, false) => Ok(Storage::Dense),
            _ => Err(Error::Input("--ordering needs a sparse method, such as sparse-qr".into())),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Method {
    /// The fastest that gives a right answer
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
    /// Multifrontal Cholesky, for a sparse Hermitian positive definite matrix
    SparseCholesky,
    /// Multifrontal LDL, for any sparse Hermitian matrix of full rank
    SparseLdl,
    /// Multifrontal LU, for any sparse square matrix of full rank
    SparseLu,
    /// Multifrontal QR, for a sparse matrix of any shape and rank
    SparseQr,
}

impl Method {
    const PAIRS: [(Self, solver::Method); 11] = [
        (Self::Lu, solver::Method::Lu),
        (Self::Cholesky, solver::Method::Cholesky),
        (Self::Ldl, solver::Method::Ldl),
        (Self::Qr, solver::Method::Qr),
        (Self::PivotedQr, solver::Method::PivotedQr),
        (Self::Svd, solver::Method::Svd),
        (Self::Refine, solver::Method::Refine),
        (Self::SparseCholesky, solver::Method::SparseCholesky),
        (Self::SparseLdl, solver::Method::SparseLdl),
        (Self::SparseLu, solver::Method::SparseLu),
        (Self::SparseQr, solver::Method::SparseQr),
    ];

    /// The factorization of a square sparse matrix that the method is, if it is one.
    fn factorization(self) -> Option<Factorization> {
        match self {
            Self::SparseCholesky => Some(Factorization::Cholesky),
            Self::SparseLdl => Some(Factorization::Ldl),
            Self::SparseLu => Some(Factorization::Lu),
            _ => None,
        }
    }

    /// The library's name for the method, or `None` if the library is to choose.
    fn in_library(self) -> Option<solver::Method> {
        Self::PAIRS.into_iter().find(|pair| pair.0 == self).map(|pair| pair.1)
    }
}

impl From<solver::Method> for Method {
    fn from(method: solver::Method) -> Self {
        Self::PAIRS.into_iter().find(|pair| pair.1 == method).map_or(Self::Auto, |pair| pair.0)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.in_library() {
            Some(method) => method.fmt(f),
            None => f.pad("any method"),
        }
    }
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<()> {
    let Arguments { a: path, b, output, precision, hybrid, sparse: sparse_arguments, .. } =
        arguments;
    let (refinement, storage) = (arguments.refinement()?, arguments.storage()?);
    check_field(*precision)?;
    if arguments.blocks.is_wanted(global)? {
        return arguments
            .blocks
            .grid
            .run(global, &|grid| distributed::run(grid, global, arguments));
    }
    let inputs = Vec::from_iter(b.iter().chain([path]));
    let destination = Destination::all(&[output], &inputs)?.remove(0);
    sparse_arguments.graph.iter().try_for_each(|graph| graph::check_output(graph, &inputs))?;
    let queue = global.hybrid_queue(*hybrid)?;
    let a = io::read(path, storage)?;
    let b = b.as_deref().map(InputMatrix::read).transpose()?;
    let (size, stored) = match &a {
        Contents::Dense(a) => ([a.rows, a.cols], a.precision()),
        Contents::Sparse(a) => ([a.matrix.rows(), a.matrix.cols()], a.precision),
    };
    check_not_empty(path, size)?;
    b.iter().try_for_each(|b| check_rows(size[0], b.matrix.size(), b.path))?;
    let solve = match choose_precision(
        *precision,
        (stored, path),
        b.as_ref().map(InputMatrix::precision_and_path),
    )? {
        Precision::F32 => solve::<f32>,
        Precision::F64 => solve::<f64>,
        Precision::C32 => solve::<c32>,
        _ => solve::<c64>,
    };
    let (x, report) = solve(&queue, arguments, refinement, a, b)?;
    let drawn = sparse_arguments.graph.as_ref().zip(report.sparse.as_ref());
    let graph = drawn
        .map(|(path, figures)| Draft::new(path, &|to| graph::write(to, &figures.tree)))
        .transpose()?;
    Destination::write_all(destination.iter().zip([&x]))?;
    graph.map_or(Ok(()), Draft::commit)?;
    report.print(global.json, &x, destination.as_ref())
}

/// Refuses right-hand sides that do not have the matrix's number of `rows`.
fn check_rows(rows: usize, [b_rows, cols]: [usize; 2], path: &Path) -> Result<()> {
    let fault = format!("the right-hand side is {b_rows} × {cols}, but the matrix has {rows} rows");
    if b_rows == rows { Ok(()) } else { Err(Error::file(path, fault)) }
}

/// Returns the right-hand sides that are given, or else `A` times ones. It fails if they overflow
/// or underflow `T`.
fn right_hand_sides<T: Field>(
    a: impl HostMatrix,
    path: &Path,
    b: Option<InputMatrix>,
) -> Result<Dense> {
    let (b, path, what) = match b {
        Some(InputMatrix { matrix, path }) => (matrix, path, ""),
        None => (Scaled::new(a).row_sums::<T::Double>(), path, "in A times ones, "),
    };
    b.check_range::<T>().map_err(|cause| Error::file(path, format!("{what}{cause}")))?;
    failure::check_underflow::<T>(
        "the right-hand side",
        b.size(),
        b.precision(),
        false,
        b.entries(),
    )?;
    Ok(b)
}

/// Solves on one device, in the precision `T`.
fn solve<T: Field>(
    queue: &Queue,
    Arguments { a: path, method, sparse: sparse_arguments, .. }: &Arguments,
    refinement: Refinement,
    a: Contents,
    b: Option<InputMatrix>,
) -> Result<(Dense, Report)> {
    match a {
        Contents::Dense(matrix) => {
            dense::solve::<T>(queue, *method, refinement, &InputMatrix { matrix, path }, b)
        }
        Contents::Sparse(a) => sparse::solve::<T>(queue, *method, sparse_arguments, &a, path, b),
    }
}
