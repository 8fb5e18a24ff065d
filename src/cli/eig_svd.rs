//! `tessal eig` and `tessal svd`, which find eigenvalues and singular values.

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueEnum};
use serde::Serialize;
use tessal::lapack::{self, Eigenpairs, Pencil, Stages, Status, Triplets};
use tessal::{Field, Matrix, Precision, Queue, with_field};

use tessal::io::Dense;

use super::files::Destination;
use super::input::{self, InputMatrix};
use super::{Error, Global, Result, memory, output};

#[derive(Args)]
pub struct Eig {
    /// The symmetric or Hermitian matrix: Matrix Market or .npy, plain or gzipped
    a: PathBuf,
    /// A positive definite matrix, to solve A x = λ B x
    b: Option<PathBuf>,
    /// Write the eigenvalues, ascending, to a .mtx, .mtx.gz or .npy file
    #[arg(short, long, value_name = "W")]
    output: Option<PathBuf>,
    /// Write the eigenvectors, one a column
    #[arg(long, value_name = "V")]
    vectors: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
pub struct Svd {
    /// The matrix, of any shape: Matrix Market or .npy, plain or gzipped
    a: PathBuf,
    /// Write the singular values, descending, to a .mtx, .mtx.gz or .npy file
    #[arg(short, long, value_name = "S")]
    output: Option<PathBuf>,
    /// Write the left vectors, a column for each value
    #[arg(long, value_name = "U")]
    u: Option<PathBuf>,
    /// Write the adjoint of the right vectors, a row for each value
    #[arg(long, value_name = "VT")]
    vt: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
struct Options {
    /// How the matrix is reduced
    #[arg(long, value_enum, default_value_t = Method::Auto)]
    method: Method,
    /// f32, f64, c32 or c64 [default: that of the files]
    #[arg(long, value_name = "P")]
    precision: Option<Precision>,
    /// Let the CPU take a share of the vectors, where the device's tuning says that it pays
    #[arg(long)]
    hybrid: bool,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Method {
    /// The faster for this size on the device
    Auto,
    /// Straight to two diagonals
    OneStage,
    /// To a band first
    TwoStage,
}

impl Method {
    fn stages(self) -> Option<Stages> {
        match self {
            Self::Auto => None,
            Self::OneStage => Some(Stages::One),
            Self::TwoStage => Some(Stages::Two),
        }
    }
}

#[derive(Serialize)]
struct Report {
    device: String,
    method: Method,
    rows: usize,
    cols: usize,
    seconds: f64,
    host_fallbacks: u64,
}

/// The result of a decomposition.
struct Outcome {
    report: Report,
    /// The values, and then each matrix of vectors that was asked for.
    matrices: Vec<Dense>,
}

pub fn eig(global: &Global, arguments: &Eig) -> Result<()> {
    let Eig { a, b, output, vectors, options } = arguments;
    input::check_field(options.precision)?;
    let destinations = Destination::all(&[output, vectors], &Vec::from_iter(b.iter().chain([a])))?;
    let queue = global.hybrid_queue(options.hybrid)?;
    let a = InputMatrix::read(a)?;
    let b = b.as_deref().map(InputMatrix::read).transpose()?;
    for matrix in [&a].into_iter().chain(&b) {
        matrix.check_square("eig", "tessal svd")?;
        matrix.check_nearly_hermitian("eig", "tessal svd")?;
    }
    if let Some(b) = b.as_ref().filter(|b| b.matrix.rows != a.matrix.rows) {
        let fault = format!("its order is {}, but that of A is {}", b.matrix.rows, a.matrix.rows);
        return Err(Error::file(b.path, fault));
    }
    let precision = input::choose_precision(
        options.precision,
        a.precision_and_path(),
        b.as_ref().map(InputMatrix::precision_and_path),
    )?;
    let outcome = with_field!(precision, T => {
        eigenpairs::<T>(&queue, &a, b.as_ref(), vectors.is_some(), options.method)
    }, _ => unreachable!("it was checked"))?;
    outcome.write_and_print(global, ["eigenvalues", "vectors"], &destinations, precision)
}

/// Finds the eigenvalues of `a`, or of the pencil of `a` and `b`, and their vectors if asked.
fn eigenpairs<T: Field>(
    queue: &Queue,
    a: &InputMatrix,
    b: Option<&InputMatrix>,
    has_vectors: bool,
    method: Method,
) -> Result<Outcome> {
    let n = a.matrix.rows;
    memory::check_fits::<T>(
        queue,
        &a.matrix,
        1 + 2 * usize::from(has_vectors) + usize::from(b.is_some()),
    )?;
    let matrix = a.upload::<T>(queue)?;
    let mut second = b.map(|b| b.upload::<T>(queue)).transpose()?;
    let mut z = has_vectors.then(|| Matrix::<T>::zeros(queue, n, n)).transpose()?;
    let mut w = Matrix::zeros(queue, n, 1)?;
    let report = timed(queue, a, |status| {
        let out = z
            .iter_mut()
            .fold(Eigenpairs::values(w.view_mut()), |out, z| out.with_vectors(z.view_mut()));
        let a = matrix.view().lower();
        let out = method.stages().into_iter().fold(out, Eigenpairs::with_stages);
        match &mut second {
            Some(b) => lapack::hegvd(queue, Pencil::AxBx, a, b.view_mut().lower(), out, status),
            None => lapack::heevd(queue, a, out, status),
        }
    });
    let report = report.map_err(|error| match (error, b) {
        (tessal::Error::NotPositiveDefinite { pivot, .. }, Some(b)) => Error::Failed(format!(
            "{}: the matrix is not positive definite in {}: pivot {} is not positive",
            b.path.display(),
            T::PRECISION,
            pivot + 1
        )),
        (tessal::Error::NotFinite { .. }, _) => overflow::<T>(),
        (other, _) => other.into(),
    })?;
    Outcome::new(report, &w, z)
}

pub fn svd(global: &Global, arguments: &Svd) -> Result<()> {
    let Svd { a, output, u, vt, options } = arguments;
    input::check_field(options.precision)?;
    let destinations = Destination::all(&[output, u, vt], &[a])?;
    let queue = global.hybrid_queue(options.hybrid)?;
    let a = InputMatrix::read(a)?;
    let precision = input::choose_precision(options.precision, a.precision_and_path(), None)?;
    let outcome = with_field!(precision, T => {
        triplets::<T>(&queue, &a, [u.is_some(), vt.is_some()], options.method)
    }, _ => unreachable!("it was checked"))?;
    outcome.write_and_print(global, ["singular values", "u", "vt"], &destinations, precision)
}

/// Finds the singular values, and the left and right vectors that are `wanted`.
fn triplets<T: Field>(
    queue: &Queue,
    a: &InputMatrix,
    wanted: [bool; 2],
    method: Method,
) -> Result<Outcome> {
    let (m, n) = (a.matrix.rows, a.matrix.cols);
    memory::check_fits::<T>(queue, &a.matrix, 1 + usize::from(wanted[0] || wanted[1]))?;
    let matrix = a.upload::<T>(queue)?;
    let mut s = Matrix::zeros(queue, m.min(n), 1)?;
    let zeros_if = |wanted: bool, rows, cols| {
        wanted.then(|| Matrix::<T>::zeros(queue, rows, cols)).transpose()
    };
    let mut u = zeros_if(wanted[0], m, m.min(n))?;
    let mut vt = zeros_if(wanted[1], m.min(n), n)?;
    let report = timed(queue, a, |status| {
        let out =
            u.iter_mut().fold(Triplets::values(s.view_mut()), |out, u| out.with_left(u.view_mut()));
        let out = vt.iter_mut().fold(out, |out, vt| out.with_right(vt.view_mut()));
        lapack::gesdd(
            queue,
            matrix.view(),
            method.stages().into_iter().fold(out, Triplets::with_stages),
            status,
        )
    });
    let report = report.map_err(|error| match error {
        tessal::Error::NotFinite { .. } => overflow::<T>(),
        other => other.into(),
    })?;
    Outcome::new(report, &s, u.into_iter().chain(vt))
}

/// The error for a result that is not finite. The files' values are finite, so only overflow makes
/// one.
fn overflow<T: Field>() -> Error {
    Error::Failed(format!("the values overflow {}", T::PRECISION))
}

/// Times a decomposition until its status has been read.
fn timed(
    queue: &Queue,
    a: &InputMatrix,
    work: impl FnOnce(&mut Status) -> tessal::Result<Stages>,
) -> tessal::Result<Report> {
    let mut status = Status::new(queue, 1)?;
    queue.sync()?;
    let start = Instant::now();
    let method =
        if work(&mut status)? == Stages::One { Method::OneStage } else { Method::TwoStage };
    status.check(queue)?;
    let seconds = start.elapsed().as_secs_f64();
    let Dense { rows, cols, .. } = &a.matrix;
    let device = queue.info().name.clone();
    let host_fallbacks = queue.host_fallbacks();
    Ok(Report { device, method, rows: *rows, cols: *cols, seconds, host_fallbacks })
}

impl Outcome {
    fn new<T: Field>(
        report: Report,
        values: &Matrix<T::Real>,
        vectors: impl IntoIterator<Item = Matrix<T>>,
    ) -> Result<Self> {
        let mut matrices = vec![Dense { is_vector: true, ..Dense::from_device(values)? }];
        for matrix in vectors {
            matrices.push(Dense::from_device(&matrix)?);
        }
        match matrices.iter().all(|matrix| matrix.first_not_finite::<T>().is_none()) {
            true => Ok(Self { report, matrices }),
            false => Err(overflow::<T>()),
        }
    }

    /// Writes the files and prints the report. The values are there even without a destination, and
    /// each other matrix only with one.
    fn write_and_print<const N: usize>(
        self,
        global: &Global,
        names: [&str; N],
        destinations: &[Option<Destination>],
        precision: Precision,
    ) -> Result<()> {
        let (values, vectors) = self.matrices.split_first().expect("there are values");
        let files = destinations[0]
            .iter()
            .zip([values])
            .chain(destinations[1..].iter().flatten().zip(vectors));
        Destination::write_all(files)?;
        if global.json {
            return output::print_json(&self.report);
        }
        let Report { device, method, rows, cols, seconds, .. } = self.report;
        let stages = if let Method::OneStage = method { "one stage" } else { "two stages" };
        output::print(format_args!(
            "Found the {} of a {rows} × {cols} matrix by {stages} in {precision} on {device}\n\
             seconds         {seconds:.4}",
            names[0]
        ))?;
        output::print_result(names[0], values, destinations[0].as_ref())?;
        let named = names.iter().zip(destinations).skip(1).filter(|(_, file)| file.is_some());
        named.zip(vectors).try_for_each(|((name, file), matrix)| {
            output::print_result(name, matrix, file.as_ref())
        })
    }
}
