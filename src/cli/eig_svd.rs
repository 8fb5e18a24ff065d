//! `tessal eig` and `tessal svd`, which find eigenvalues and singular values.

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueEnum};
use serde::Serialize;
use tessal::blas::{self, Selection};
use tessal::lapack::{self, Eigenpairs, Pencil, Stages, Status, Triplets};
use tessal::{Field, Matrix, Precision, Queue, Scalar, linalg, with_field};

use tessal::io::Dense;

use super::files::Destination;
use super::input::{self, InputMatrix};
use super::symmetry::asymmetry_beyond_rounding;
use super::{Error, Global, Result, memory, output};

#[derive(Args)]
pub struct Eig {
    /// The square matrix: Matrix Market or .npy, plain or gzipped
    a: PathBuf,
    /// A positive definite matrix, to solve A x = λ B x for a symmetric or Hermitian A
    b: Option<PathBuf>,
    /// Write the eigenvalues, by ascending real part, to a .mtx, .mtx.gz or .npy file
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
    /// The method for a matrix that is not Hermitian, which is never a choice.
    #[value(skip)]
    Schur,
}

impl Method {
    fn of(stages: Stages) -> Self {
        if stages == Stages::One { Self::OneStage } else { Self::TwoStage }
    }

    fn stages(self) -> Option<Stages> {
        match self {
            Self::Auto | Self::Schur => None,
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
    }
    // A pencil, and a choice of stages, are only for a Hermitian matrix.
    let is_general = b.is_none()
        && options.method.stages().is_none()
        && asymmetry_beyond_rounding(&a.matrix).is_some();
    for matrix in [&a].into_iter().chain(&b).filter(|_| !is_general) {
        matrix.check_nearly_hermitian("eig with B or --method", "--method auto with no B")?;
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
        match is_general {
            true => general_eigenpairs::<T>(&queue, &a, vectors.is_some()),
            false => eigenpairs::<T>(&queue, &a, b.as_ref(), vectors.is_some(), options.method),
        }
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
        .map(Method::of)
    });
    let report = report.map_err(|error| match (error, b) {
        (tessal::Error::NotPositiveDefinite { pivot, .. }, Some(b)) => Error::Failed(format!(
            "{}: the matrix is not positive definite in {}: pivot {} is not positive",
            b.path.display(),
            T::PRECISION,
            pivot + 1
        )),
        (other, _) => overflow_or_other::<T>(other),
    })?;
    Outcome::new(report, &w, z)
}

/// Finds the complex eigenvalues of any matrix, and their vectors if asked. It sorts them by their real
/// and then their imaginary parts.
fn general_eigenpairs<T: Field>(
    queue: &Queue,
    a: &InputMatrix,
    has_vectors: bool,
) -> Result<Outcome> {
    let n = a.matrix.rows;
    memory::check_fits::<T>(queue, &a.matrix, 3 + 4 * usize::from(has_vectors))?;
    let (matrix, mut w) = (a.upload::<T>(queue)?, Matrix::zeros(queue, n, 1)?);
    let mut v = has_vectors.then(|| Matrix::zeros(queue, n, n)).transpose()?;
    let report = timed(queue, a, |status| {
        let right = v.as_mut().map(Matrix::view_mut);
        linalg::eig(queue, matrix.view(), w.view_mut(), None, right, status).map(|()| Method::Schur)
    });
    let report = report.map_err(overflow_or_other::<T>)?;
    let (values, mut order) = (w.to_column_major()?, Vec::from_iter(0..n));
    order.sort_by(|&i, &j| {
        let [x, y] = [i, j].map(|index| values[index].to_c64());
        x.re.total_cmp(&y.re).then(x.im.total_cmp(&y.im))
    });
    let (w, order) = (
        Matrix::from_fn(queue, n, 1, |i, _| values[order[i]])?,
        Selection::new(queue, n, 1, &order)?,
    );
    let sorted = |v: Matrix<T::Complex>| {
        let mut sorted = Matrix::zeros(queue, n, n)?;
        blas::gather_cols(queue, v.view(), &order, sorted.view_mut()).map(|()| sorted)
    };
    Outcome::new(report, &w, v.map(sorted).transpose()?)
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
        .map(Method::of)
    });
    let report = report.map_err(overflow_or_other::<T>)?;
    Outcome::new(report, &s, u.into_iter().chain(vt))
}

/// The error for a result that is not finite. The files' values are finite, so only overflow makes
/// one.
fn overflow<T: Field>() -> Error {
    Error::Failed(format!("the values overflow {}", T::PRECISION))
}

fn overflow_or_other<T: Field>(error: tessal::Error) -> Error {
    if let tessal::Error::NotFinite { .. } = error { overflow::<T>() } else { error.into() }
}

/// Times a decomposition until its status has been read.
fn timed(
    queue: &Queue,
    a: &InputMatrix,
    work: impl FnOnce(&mut Status) -> tessal::Result<Method>,
) -> tessal::Result<Report> {
    let mut status = Status::new(queue, 1)?;
    queue.sync()?;
    let start = Instant::now();
    let method = work(&mut status)?;
    status.check(queue)?;
    let seconds = start.elapsed().as_secs_f64();
    let Dense { rows, cols, .. } = &a.matrix;
    let device = queue.info().name.clone();
    let host_fallbacks = queue.host_fallbacks();
    Ok(Report { device, method, rows: *rows, cols: *cols, seconds, host_fallbacks })
}

impl Outcome {
    fn new<T: Field, V: Field>(
        report: Report,
        values: &Matrix<V>,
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
        let stages = match method {
            Method::Schur => "its Schur form",
            Method::OneStage => "one stage",
            _ => "two stages",
        };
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
