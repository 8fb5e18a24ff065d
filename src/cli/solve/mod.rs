//! `tessal solve`.

mod factors;
mod report;
mod residual;
mod solver;
mod structure;
mod transfer;

use std::fmt;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde::Serialize;
use tessal::lapack::{Refinement, Updates};
use tessal::{Field, Precision, Queue, c32, c64};

use super::files::{self, Dense, Destination};
use super::{Error, Global, Result};
use report::Report;
use residual::{Residual, Scaled};
use solver::{Solution, Solver, epsilon};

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
    /// LU or Cholesky in low precision, refined to full accuracy
    Refine,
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
            Self::Refine => "refinement",
        })
    }
}

/// A matrix, and the file to name in messages about it.
struct Named<'a> {
    matrix: Dense,
    path: &'a Path,
}

impl<'a> Named<'a> {
    fn read(path: &'a Path) -> Result<Self> {
        match files::read(path)? {
            Dense { rows, cols, .. } if rows == 0 || cols == 0 => Err(Error::file(
                path,
                format_args!("the matrix is {rows} × {cols}, which is empty"),
            )),
            matrix => Ok(Self { matrix, path }),
        }
    }
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<()> {
    let Arguments { a, b, output, method, precision, hybrid, .. } = arguments;
    let refinement = arguments.refinement()?;
    if let Some(half) = precision.filter(|precision| !Precision::FIELDS.contains(precision)) {
        return Err(Error::Input(format!("cannot solve in {half}: use f32, f64, c32 or c64")));
    }
    let destination =
        output.as_ref().map(|x| Destination::new(x, b.iter().chain([a]))).transpose()?;
    let queue = global.hybrid_queue(*hybrid)?;
    let (a, b) = (Named::read(a)?, b.as_deref().map(Named::read).transpose()?);
    structure::check(*method, &a)?;
    check_sizes(&a, b.as_ref())?;
    let solve = match choose_precision(*precision, &a, b.as_ref())? {
        Precision::F32 => solve::<f32, f64>,
        Precision::F64 => solve::<f64, f64>,
        Precision::C32 => solve::<c32, c64>,
        _ => solve::<c64, c64>,
    };
    let (x, report) = solve(&queue, *method, refinement, &a, b)?;
    if let Some(destination) = &destination {
        destination.write(&x)?;
    }
    report.print(global.json, &x, output.as_deref())
}

fn check_sizes(a: &Named, b: Option<&Named>) -> Result<()> {
    let rows = a.matrix.rows;
    match b {
        Some(Named { matrix: b, path }) if b.rows != rows => Err(Error::file(
            path,
            format_args!(
                "the right-hand side is {} × {}, but the matrix has {rows} rows",
                b.rows, b.cols
            ),
        )),
        _ => Ok(()),
    }
}

/// The precision asked for if it suits the data, or else the smallest that holds all of it.
fn choose_precision(asked: Option<Precision>, a: &Named, b: Option<&Named>) -> Result<Precision> {
    let inputs = || [a].into_iter().chain(b);
    let complex = inputs().find(|input| input.matrix.precision().is_complex());
    let double = inputs().any(|input| input.matrix.precision().real() == Precision::F64);
    match (asked, complex) {
        (Some(real), Some(input)) if !real.is_complex() => Err(Error::file(
            input.path,
            format_args!("the values are complex, which {real} is not: use c32 or c64"),
        )),
        (Some(asked), _) => Ok(asked),
        (None, Some(_)) => Ok(if double { Precision::C64 } else { Precision::C32 }),
        (None, None) => Ok(if double { Precision::F64 } else { Precision::F32 }),
    }
}

/// Solves in `T` on the device, and measures the result in `W`, its double precision, on the host.
fn solve<T: Field, W: Field<Real = f64>>(
    queue: &Queue,
    method: Method,
    refinement: Refinement,
    a: &Named,
    b: Option<Named>,
) -> Result<(Dense, Report)> {
    transfer::check_room::<T>(queue, &a.matrix)?;
    transfer::check_range::<T>(&a.matrix).map_err(|cause| Error::file(a.path, cause))?;
    let scaled = Scaled::new(&a.matrix);
    let (b, b_path, what) = match b {
        Some(Named { matrix, path }) => (matrix, path, ""),
        None => (scaled.row_sums::<W>(), a.path, "in A times ones, "),
    };
    transfer::check_range::<T>(&b)
        .map_err(|cause| Error::file(b_path, format!("{what}{cause}")))?;

    let solver = Solver { queue, a, b: transfer::upload::<T>(queue, &b)?, refinement };
    let solution = solver.solve(method)?;
    let Dense { rows, cols, .. } = a.matrix;
    let &Solution { method, rank, rcond, time, refined, .. } = &solution;
    let is_fit = rank < rows;
    let measure = |x: &[T]| scaled.residual::<T, W>(&b, x, is_fit);
    let mut x = solution.x.to_column_major()?;
    let mut residual = measure(&x).ok_or_else(|| {
        let precision = T::PRECISION;
        Error::Failed(format!("the solution is not finite in {precision} (rcond is {rcond:.1e})"))
    })?;
    for factors in solution.factors.iter().cycle().take(MOST_REFINEMENTS) {
        if residual.backward_error <= REFINE_ABOVE * epsilon::<T>() {
            break;
        }
        // X += A⁺ (B − A X)
        let step = factors.solve(&transfer::upload(queue, &residual.matrix)?)?.to_column_major()?;
        let better: Vec<T> = x.iter().zip(step).map(|(&x, step)| x + step).collect();
        match measure(&better) {
            Some(new) if new.backward_error < residual.backward_error => {
                (x, residual) = (better, new)
            }
            _ => break,
        }
    }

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
    };
    report.judge(T::PRECISION, epsilon::<T>())?;
    Ok((Dense { vector: b.vector, ..Dense::column_major(cols, b.cols, x) }, report))
}
