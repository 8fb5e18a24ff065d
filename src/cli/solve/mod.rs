//! `tessal solve`.

mod factors;
mod report;
mod residual;
mod transfer;

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Args, ValueEnum};
use serde::Serialize;
use tessal::{Field, Precision, Queue, c32, c64};

use super::files::{self, Dense, Destination};
use super::{Error, Global, Result};
use factors::Factors;
use report::Report;
use residual::{Residual, Scaled};

/// Refinement starts above this many epsilon of backward error, and takes this many steps at most.
const REFINE_ABOVE: f64 = 2.0;
const MOST_REFINEMENTS: usize = 3;

#[derive(Args)]
pub struct Arguments {
    /// The square matrix: Matrix Market or .npy, plain or gzipped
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
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Method {
    /// Cholesky if the matrix is Hermitian and positive definite, and otherwise LU
    Auto,
    /// LU with partial pivoting
    Lu,
    /// Cholesky, for a Hermitian positive definite matrix
    Cholesky,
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
    let Arguments { a, b, output, method, precision } = arguments;
    if let Some(half) = precision.filter(|precision| !Precision::FIELDS.contains(precision)) {
        return Err(Error::Input(format!("cannot solve in {half}: use f32, f64, c32 or c64")));
    }
    let destination =
        output.as_ref().map(|x| Destination::new(x, b.iter().chain([a]))).transpose()?;
    let queue = global.queue()?;
    let (a, b) = (Named::read(a)?, b.as_deref().map(Named::read).transpose()?);
    check_sizes(&a, b.as_ref())?;
    let solve = match choose_precision(*precision, &a, b.as_ref())? {
        Precision::F32 => solve::<f32, f64>,
        Precision::F64 => solve::<f64, f64>,
        Precision::C32 => solve::<c32, c64>,
        _ => solve::<c64, c64>,
    };
    let (x, report) = solve(&queue, *method, &a, b)?;
    if let Some(destination) = &destination {
        destination.write(&x)?;
    }
    report.print(global.json, &x, output.as_deref())
}

fn check_sizes(a: &Named, b: Option<&Named>) -> Result<()> {
    let Dense { rows, cols, .. } = a.matrix;
    if rows != cols {
        return Err(Error::file(a.path, format_args!("the matrix is {rows} × {cols}, not square")));
    }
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
    a: &Named,
    b: Option<Named>,
) -> Result<(Dense, Report)> {
    let single = T::PRECISION.real() == Precision::F32;
    let epsilon = if single { f32::EPSILON.into() } else { f64::EPSILON };
    transfer::check_room::<T>(queue, &a.matrix)?;
    transfer::check_range::<T>(&a.matrix).map_err(|cause| Error::file(a.path, cause))?;
    let scaled = Scaled::new(&a.matrix);
    let (b, b_path, what) = match b {
        Some(Named { matrix, path }) => (matrix, path, ""),
        None => (scaled.row_sums::<W>(), a.path, "in A times ones, "),
    };
    transfer::check_range::<T>(&b)
        .map_err(|cause| Error::file(b_path, format!("{what}{cause}")))?;

    let device_b = transfer::upload::<T>(queue, &b)?;
    let (factors, factor_time) = Factors::new(queue, method, a)?;
    let start = Instant::now();
    let x = factors.solve(&device_b)?;
    queue.sync()?;
    let seconds = (factor_time + start.elapsed()).as_secs_f64();

    let rcond = factors.rcond()?;
    let measure = |x: &[T]| scaled.residual::<T, W>(&b, x);
    let mut x = x.to_column_major()?;
    let mut residual = measure(&x).ok_or_else(|| {
        let precision = T::PRECISION;
        Error::Failed(format!("the solution is not finite in {precision} (rcond is {rcond:.1e})"))
    })?;
    for _ in 0..MOST_REFINEMENTS {
        if residual.backward_error <= REFINE_ABOVE * epsilon {
            break;
        }
        // X += A⁻¹ (B − A X)
        let step = factors.solve(&transfer::upload(queue, &residual.matrix)?)?.to_column_major()?;
        let refined: Vec<T> = x.iter().zip(step).map(|(&x, step)| x + step).collect();
        match measure(&refined) {
            Some(new) if new.backward_error < residual.backward_error => {
                (x, residual) = (refined, new)
            }
            _ => break,
        }
    }

    let Residual { backward_error, norm: residual_norm, .. } = residual;
    if backward_error > epsilon.sqrt() {
        return Err(Error::Failed(format!(
            "the solve lost its accuracy to overflow, underflow or pivot growth in {}: the backward \
             error is {backward_error:.1e}",
            T::PRECISION
        )));
    }
    if rcond < epsilon || rcond.is_nan() {
        tracing::warn!(
            "the matrix is nearly singular in {} (rcond is {rcond:.1e}): the solution may have no \
             correct digit",
            T::PRECISION
        );
    }
    let Dense { rows, cols, .. } = a.matrix;
    let report = Report {
        device: queue.info().name.clone(),
        method: factors.method(),
        rows,
        cols,
        rank: cols,
        rcond,
        residual_norm,
        backward_error,
        seconds,
        host_fallbacks: queue.host_fallbacks(),
    };
    Ok((Dense { vector: b.vector, ..Dense::column_major(cols, b.cols, x) }, report))
}
