//! `tessal solve` on a grid, where no rank holds more than its part of the matrix.

use std::time::Instant;

use tessal::distributed::{Grid, Matrix, lapack};
use tessal::lapack::{Norm, Transpose};
use tessal::{Field, Precision, Scalar, c32, c64};

use super::failure::{Remedies, explain};
use super::part::{Exponents, Part};
use super::report::Report;
use super::{Arguments, Method, check_rows, right_hand_sides};
use crate::cli::files::Destination;
use crate::cli::grid;
use crate::cli::input::{check_not_empty, check_square, choose_precision};
use crate::cli::{Error, Global, Result};
use tessal::io::{Dense, PartReader, Storage};
use tessal_bench::grid::{GridUse, gather};
use tessal_bench::residual::{Residual, Scaled, epsilon};

/// Refinement goes on while the backward error is above this many epsilon.
const REFINE_ABOVE: f64 = 2.0;
const MOST_REFINEMENTS: usize = 3;

/// Solves as one rank of a grid. Rank 0 writes the solution and prints the report.
pub fn run(grid: &Grid, global: &Global, arguments: &Arguments) -> Result<()> {
    let Arguments { a: path, b: b_path, output, method, precision, .. } = arguments;
    let is_offered = matches!(method, Method::Auto | Method::Lu | Method::Cholesky | Method::Qr);
    if !is_offered || arguments.hybrid || arguments.storage()? == Storage::Sparse {
        return Err(Error::Input(
            "a grid has the methods auto, lu, cholesky and qr, without --hybrid".into(),
        ));
    }
    let inputs = Vec::from_iter(b_path.iter().chain([path]));
    let destination =
        if grid.rank() == 0 { Destination::all(&[output], &inputs)?.remove(0) } else { None };
    let a = PartReader::open(path)?;
    let size @ [rows, cols] = a.size();
    check_not_empty(path, size)?;
    let block =
        arguments.blocks.block().map_or_else(|| grid.block_for::<f64>(rows.max(cols)), Ok)?;
    let read = |path| {
        let b = PartReader::open(path)?;
        check_not_empty(path, b.size()).and(check_rows(rows, b.size(), path))?;
        Part::of(grid, b, block)
    };
    let b = b_path.as_deref().map(read).transpose()?;
    let a = Part::of(grid, a, block)?;
    let kind_of_b = b.as_ref().map(|b| b.local.precision()).zip(b_path.as_deref());
    let solve = match choose_precision(*precision, (a.local.precision(), path), kind_of_b)? {
        Precision::F32 => solve::<f32>,
        Precision::F64 => solve::<f64>,
        Precision::C32 => solve::<c32>,
        _ => solve::<c64>,
    };
    let Some((x, report)) = solve(grid, arguments, block, &a, b)? else { return Ok(()) };
    Destination::write_all(destination.iter().zip([&x]))?;
    report.print(global.json, &x, destination.as_ref())
}

/// Returns the methods to try in turn.
fn candidates(Arguments { a: path, method, .. }: &Arguments, a: &Part) -> Result<Vec<Method>> {
    if *method == Method::Qr || *method == Method::Auto && a.size[0] != a.size[1] {
        return Ok(vec![Method::Qr]);
    }
    check_square(path, a.size, method, "--method qr")?;
    match method {
        Method::Auto if a.symmetry().map(|it| it.is_hermitian && it.has_positive_diagonal)? => {
            Ok(vec![Method::Cholesky, Method::Lu])
        }
        Method::Cholesky if a.symmetry()?.is_hermitian => Ok(vec![Method::Cholesky]),
        Method::Cholesky => Err(Error::file(
            path,
            "Cholesky needs a symmetric or Hermitian matrix; try --method lu",
        )),
        _ => Ok(vec![Method::Lu]),
    }
}

/// Solves in `T` on the devices, and refines with residuals in double precision on the hosts. Only
/// rank 0 gets the solution and the report.
fn solve<T: Field>(
    grid: &Grid,
    arguments: &Arguments,
    block: usize,
    a: &Part,
    b: Option<Part>,
) -> Result<Option<(Dense, Report)>> {
    let path = &arguments.a;
    let [rows, cols] = a.size;
    let methods = candidates(arguments, a)?;
    a.check_range::<T>().map_err(|cause| Error::file(path, cause))?;
    let scaled = Scaled::new(a);
    let b = b.map_or_else(
        || Part::of(grid, PartReader::from(right_hand_sides::<T>(a, path, None)?), block),
        Ok,
    )?;
    b.check_range::<T>()
        .map_err(|cause| Error::file(arguments.b.as_ref().unwrap_or(path), cause))?;

    let remedies = Remedies {
        singular: "one device can give the solution of minimum norm",
        indefinite: "try --method lu",
    };
    let explain = |error| explain::<T>(error, path, methods[0], remedies);
    let factors = match Factors::<T>::new(grid, a, block, methods[0]) {
        Err(tessal::Error::NotPositiveDefinite { .. }) if methods.len() > 1 => {
            Factors::new(grid, a, block, methods[1])
        }
        outcome => outcome,
    };
    let (factors, start) = (factors.map_err(explain)?, Instant::now());
    let mut x = factors.solve(&b).map_err(explain)?;
    let seconds = factors.seconds + start.elapsed().as_secs_f64();
    let sent = grid.bytes_sent();
    let rcond = factors.rcond()?;

    let transpose = (cols < rows).then(|| scaled.transpose());
    let measure = |x: &Part| -> Result<_> {
        let mut r = vec![T::Double::ZERO; rows];
        let mut local = Vec::new();
        let mut worst = [0.0; 2];
        for j in 0..b.size[1] {
            let x = x.column::<T::Double>(j)?;
            if !x.iter().all(|x| x.to_c64().is_finite()) {
                return Ok(None);
            }
            let (norm, error) = scaled.column_residual(b.column(j)?, x, transpose.as_ref(), &mut r);
            worst = [norm.max(worst[0]), error.max(worst[1])];
            local.extend(b.local_part_of(j, &r));
        }
        Ok(Some(Residual {
            matrix: b.with_values(local),
            norm: worst[0],
            backward_error: worst[1],
        }))
    };
    let failed = |cause: String| {
        Error::Failed(format!(
            "{}: {cause} in {} (rcond is {rcond:.1e})",
            path.display(),
            T::PRECISION
        ))
    };
    let mut residual = measure(&x)?.ok_or_else(|| failed("the solution is not finite".into()))?;
    for _ in 0..MOST_REFINEMENTS {
        if residual.backward_error <= REFINE_ABOVE * epsilon::<T>() {
            break;
        }
        // X += A⁺ (B − A X)
        let (step, len) = (factors.solve(&residual.matrix)?.local, x.local.rows);
        let sum = |at| T::from_c64(x.local.get(at % len, at / len) + step.get(at % len, at / len));
        let better = x.with_values((0..len * x.local.cols).map(sum).collect());
        match measure(&better)? {
            Some(next) if next.backward_error < residual.backward_error => {
                (x, residual) = (better, next)
            }
            _ => break,
        }
    }
    let in_doubt = rcond < epsilon::<T>() || rcond.is_nan();
    if in_doubt && arguments.method == Method::Auto {
        return Err(failed(format!(
            "{}, but a grid cannot, and the matrix nearly lacks full rank",
            remedies.singular
        )));
    } else if residual.backward_error > epsilon::<T>().sqrt() {
        return Err(failed(format!(
            "the solve lost its accuracy, with a backward error of {:.1e},",
            residual.backward_error
        )));
    }

    let Residual { backward_error, norm: residual_norm, .. } = residual;
    let report = Report {
        device: grid::devices(grid)?,
        method: factors.method,
        rows,
        cols,
        rank: rows.min(cols),
        inertia: None,
        rcond,
        residual_norm,
        backward_error,
        error_bound: None,
        in_doubt,
        promoted: false,
        seconds,
        host_fallbacks: gather(grid, &[grid.queue().host_fallbacks()])?.into_iter().sum(),
        refined: None,
        sparse: None,
        grid: Some(GridUse::new(grid, block, sent)?),
    };
    drop(factors);
    let Some(x) = upload::<T>(grid, &x, [None; 2], cols, block)?.view().to_column_major()? else {
        return Ok(None);
    };
    report.warn(T::PRECISION);
    Ok(Some((
        Dense { is_vector: b.local.is_vector, ..Dense::column_major(cols, b.size[1], x) },
        report,
    )))
}

/// Copies a matrix to the devices, with any scaling of its rows and columns, as the top of a matrix
/// with so many `rows`.
fn upload<'a, T: Field>(
    grid: &'a Grid,
    part: &Part,
    scaling: [Option<&Exponents>; 2],
    rows: usize,
    block: usize,
) -> tessal::Result<Matrix<'a, T>> {
    let mut matrix = Matrix::zeros(grid, rows, part.size[1], block)?;
    part.upload(scaling, matrix.view_mut().leading(part.size[0], part.size[1])?).map(|()| matrix)
}

/// The factors of the equilibrated matrix.
struct Factors<'a, T: Field> {
    /// The scaling of the rows and of the columns, where those differ in size.
    scaling: [Option<Exponents>; 2],
    grid: &'a Grid,
    method: Method,
    a: Matrix<'a, T>,
    pivots: Vec<usize>,
    tau: Vec<T>,
    norm: T::Real,
    seconds: f64,
}

impl<'a, T: Field> Factors<'a, T> {
    /// Equilibrates the matrix and factors it.
    fn new(grid: &'a Grid, part: &Part, block: usize, method: Method) -> tessal::Result<Self> {
        let [rows, cols] = part.size;
        let scaling = part.equilibration(method == Method::Cholesky)?;
        let mut a = upload(grid, part, scaling.each_ref().map(Option::as_ref), rows, block)?;
        let mut pivots = vec![0; rows.min(cols)];
        let mut tau = vec![T::ZERO; rows.min(cols)];
        let (norm, start) = (lapack::norm(Norm::One, a.view())?, Instant::now());
        match method {
            Method::Cholesky => lapack::potrf(a.view_mut().lower()),
            Method::Qr if rows < cols => lapack::geqrf(a.view_mut().transpose(), &mut tau),
            Method::Qr => lapack::geqrf(a.view_mut(), &mut tau),
            _ => lapack::getrf(a.view_mut(), &mut pivots),
        }?;
        Ok(Self {
            scaling,
            grid,
            method,
            a,
            pivots,
            tau,
            norm,
            seconds: start.elapsed().as_secs_f64(),
        })
    }

    /// Solves with the factors, in the units of the original matrix.
    fn solve(&self, b: &Part) -> tessal::Result<Part<'a>> {
        let a = self.a.view();
        let mut x = upload(
            self.grid,
            b,
            [self.scaling[0].as_ref(), None],
            a.rows().max(a.cols()),
            a.block_size(),
        )?;
        match self.method {
            Method::Cholesky => lapack::potrs(a.lower(), x.view_mut()),
            Method::Qr if a.rows() < a.cols() => {
                lapack::geqrs(Transpose::Yes, a.transpose(), &self.tau, x.view_mut())
            }
            Method::Qr => lapack::geqrs(Transpose::No, a, &self.tau, x.view_mut()),
            _ => lapack::getrs(Transpose::No, a, &self.pivots, x.view_mut()),
        }?;
        let y = Part::download(self.grid, x.view().leading(a.cols(), b.size[1])?)?;
        Ok(self.scaling[1].iter().fold(y, |y, exponents| y.with_rows_scaled::<T>(exponents)))
    }

    fn rcond(&self) -> tessal::Result<f64> {
        let (a, order) = (self.a.view(), self.tau.len());
        match self.method {
            Method::Cholesky => lapack::pocon(a.lower(), self.norm),
            Method::Qr => lapack::trcon(
                Norm::One,
                if a.rows() < a.cols() { a.transpose() } else { a }.leading(order, order)?.upper(),
            ),
            _ => lapack::gecon(Norm::One, a, self.norm),
        }
        .map(Into::into)
    }
}
