//! `tessal solve` of a sparse matrix, by a multifrontal factorization.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use tessal::io::{Dense, Sparse};
use tessal::lapack::Transpose;
use tessal::sparse::{
    self, Factorization, Options, Ordering, SolverOptions, SparseMatrix, SparseSolver,
};
use tessal::{Field, MatRef, Matrix, Queue, c64, solver};

use super::failure::{Remedies, check_underflow, explain};
use super::report::Report;
use super::sparse_figures::SparseFigures;
use super::{Method, right_hand_sides};
use crate::cli::input::{InputMatrix, check_square, refuse_asymmetry};
use crate::cli::{Error, Result};

/// The arguments of the sparse methods. Any of them makes `auto` choose sparse QR.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Sparse methods")]
pub struct SparseArguments {
    /// The order of the columns [default: auto]
    #[arg(long, value_enum)]
    ordering: Option<OrderingArgument>,
    /// For QR, the share of the longest column up to which another counts as dependent [default: rounding, whatever the units]
    #[arg(long, value_name = "T", value_parser = tolerance, allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// The most device memory for QR, such as 500MB or 2GiB. It then works in stages
    #[arg(long, value_name = "BYTES", value_parser = |text: &str| parse_size::parse_size(text))]
    memory_limit: Option<u64>,
    /// Draw QR's tree of fronts and its schedule, for Graphviz
    #[arg(long, value_name = "FILE.dot")]
    pub graph: Option<PathBuf>,
}

impl SparseArguments {
    /// Whether an argument is given that only QR takes.
    pub fn needs_qr(&self) -> bool {
        self.tolerance.is_some() || self.memory_limit.is_some() || self.graph.is_some()
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OrderingArgument {
    /// Minimum degree, or nested dissection if it pays
    Auto,
    /// Column approximate minimum degree
    Colamd,
    /// Approximate minimum degree, for QR of AᴴA
    Amd,
    /// Nested dissection, for QR of AᴴA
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

pub fn solve<T: Field>(
    queue: &Queue,
    method: Method,
    arguments: &SparseArguments,
    a: &Sparse,
    path: &Path,
    b: Option<InputMatrix>,
) -> Result<(Dense, Report)> {
    check_structure(method, a, path)?;
    let rounded = a.rounded::<T>().map_err(|cause| Error::file(path, cause))?;
    let b = right_hand_sides::<T>(&a.matrix, path, b)?;
    let size @ [rows, cols] = [rounded.rows(), rounded.cols()];
    check_underflow::<T>("the matrix", size, a.precision, rows <= cols, a.matrix.triplets())?;
    let rhs = b.to_device::<T>(queue)?;
    let system = System { queue, arguments, a: &rounded, b: rhs.view(), path };
    let is_open = method == Method::Auto && *arguments == SparseArguments::default();
    let (x, report) = if method.factorization().is_some() {
        let remedies = Remedies {
            singular: "--method sparse-qr gives the solution of minimum norm",
            indefinite: "try --method sparse-ldl",
        };
        system.by_factors(method).map_err(|error| explain::<T>(error, path, method, remedies))?
    } else if is_open && SolverOptions::default().prefers_square(rows, cols) {
        system.by_factors_or_qr()?
    } else {
        system.by_qr(Duration::ZERO)?
    };
    report.warn(T::PRECISION);
    Ok((Dense { is_vector: b.is_vector, ..Dense::from_device(&x)? }, report))
}

/// Refuses a matrix of a shape or a symmetry that the method cannot take.
fn check_structure(method: Method, a: &Sparse, path: &Path) -> Result<()> {
    let (Some(kind), matrix) = (method.factorization(), &a.matrix) else { return Ok(()) };
    check_square(path, [matrix.rows(), matrix.cols()], method, "--method sparse-qr")?;
    if kind == Factorization::Lu {
        return Ok(());
    }
    let at = |i, j| {
        let entry = matrix.triplets().find(|entry| (entry.0, entry.1) == (i, j));
        entry.map_or(c64::ZERO, |entry| entry.2)
    };
    refuse_asymmetry(path, a.precision, &at, matrix.asymmetry()?, method, "--method sparse-lu")
}

/// A sparse system in the precision `T`.
struct System<'a, T: Field> {
    queue: &'a Queue,
    arguments: &'a SparseArguments,
    a: &'a SparseMatrix<T>,
    b: MatRef<'a, T>,
    path: &'a Path,
}

impl<T: Field> System<'_, T> {
    fn ordering(&self) -> Ordering {
        self.arguments.ordering.unwrap_or(OrderingArgument::Auto).into()
    }

    fn report(&self, found: &solver::Report, figures: SparseFigures) -> Report {
        let report =
            Report::new(self.queue, [self.a.rows(), self.a.cols()], found, figures.seconds());
        Report { sparse: Some(figures), ..report }
    }

    /// Solves by Cholesky, LDL or LU: that which `method` names, or else the library's choice.
    fn by_factors(&self, method: Method) -> tessal::Result<(Matrix<T>, Report)> {
        let options = SolverOptions::default().with_ordering(self.ordering());
        let mut options = options.with_error_bound(true).without_qr();
        if let Some(kind) = method.factorization() {
            options = options.with_factorization(kind);
        }
        let start = Instant::now();
        let solver = SparseSolver::new(self.queue, self.a, &options)?;
        let solution = solver.solve(Transpose::No, self.b)?;
        let inertia = match solver.factors().symbolic().kind() {
            Factorization::Lu => None,
            _ => solver.inertia()?[0],
        };
        let figures = SparseFigures::of_factors(&solver, start.elapsed());
        let report = self.report(&solution.reports[0], figures);
        Ok((solution.x, Report { inertia: inertia.map(Into::into), ..report }))
    }

    /// Solves by Cholesky, LDL or LU, and by QR if they leave a doubt or the device cannot hold
    /// them.
    fn by_factors_or_qr(&self) -> Result<(Matrix<T>, Report)> {
        use tessal::Error::{Inaccurate, NotFinite, OutOfMemory, Singular};
        let start = Instant::now();
        match self.by_factors(Method::Auto) {
            Ok(solved) if !solved.1.in_doubt => return Ok(solved),
            Ok(_) => {}
            Err(Inaccurate { .. } | NotFinite { .. } | OutOfMemory { .. } | Singular { .. }) => {}
            Err(error) => return Err(error.into()),
        }
        self.by_qr(start.elapsed())
    }

    /// Solves by QR, after other factorizations have taken the time `spent`.
    fn by_qr(&self, spent: Duration) -> Result<(Matrix<T>, Report)> {
        let Self { queue, arguments, a, b, path } = *self;
        let mut options = Options::default().with_error_bound(true);
        options = arguments.tolerance.map_or(options, |share| options.with_tolerance(share));
        options = arguments
            .memory_limit
            .map_or(options, |bytes| options.with_memory_limit(bytes as usize));
        let fit = sparse::lstsq(queue, a, b, &self.ordering(), &options);
        let fit = fit.map_err(|error| match error {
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
        })?;
        let condition = fit.factors.condition()?;
        let figures = SparseFigures::of_qr(&fit, condition.contradicts_rank, spent)?;
        let report = Report { rcond: condition.rcond, ..self.report(&fit.report, figures) };
        Ok((fit.x, report))
    }
}
