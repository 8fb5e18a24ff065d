//! Sparse systems and least squares in one call, from a matrix on the host.

use pyo3::PyResult;
use tessal::sparse::{self, Factorization, Options, Ordering, SolverOptions, SparseMatrix};
use tessal::{Error, Field, Result, blas};

use crate::call::Call;
use crate::queue::Array;
use crate::solver::{ReportFields, report_fields};
use crate::tensor::{Dtype, Tensor};

/// Borrows the elements of a contiguous vector on the host, whose type must be `dtype`.
fn slice<T>(tensor: &Tensor, dtype: Dtype) -> Result<&[T]> {
    match (tensor.device.is_host_accessible(), &tensor.shape[..], &tensor.strides[..]) {
        (true, [0], _) => Ok(&[]),
        // SAFETY: its capsule keeps the elements, which have that type.
        (true, &[len], &[step]) if tensor.dtype == dtype && (step == 1 || len == 1) => unsafe {
            Ok(std::slice::from_raw_parts(tensor.data as *const T, len as usize))
        },
        _ => Err(Error::invalid("a", "its arrays are not contiguous vectors of the right types")),
    }
}

/// The report on the solution, a reciprocal condition estimate, and whether the factors contradict the rank.
pub type Found = (ReportFields, f64, bool);

/// The row and the column of each entry of a sparse matrix, as two vectors on the host.
pub struct Pattern {
    shape: [usize; 2],
    rows: Tensor,
    cols: Tensor,
}

impl Pattern {
    pub fn new(shape: [usize; 2], coordinates: &[Array]) -> PyResult<Self> {
        Ok(Self { shape, rows: Tensor::of(&coordinates[0])?, cols: Tensor::of(&coordinates[1])? })
    }

    /// Makes the matrix that has a value for each entry.
    pub fn with_values<T: Field>(&self, values: &[T]) -> Result<SparseMatrix<T>> {
        let [rows, cols] = [&self.rows, &self.cols].map(|all| slice::<i64>(all, Dtype::INT64));
        let entries = rows?.iter().zip(cols?).zip(values);
        SparseMatrix::from_triplets(
            self.shape[0],
            self.shape[1],
            entries.map(|((&i, &j), &value)| (i as usize, j as usize, value)),
        )
    }
}

/// A sparse matrix in coordinate form, on the host.
pub struct Triplets {
    pattern: Pattern,
    values: Tensor,
}

impl Triplets {
    /// Describes the rows, the columns and the values.
    pub fn new(shape: [usize; 2], arrays: &[Array; 3]) -> PyResult<Self> {
        Ok(Self { pattern: Pattern::new(shape, arrays)?, values: Tensor::of(&arrays[2])? })
    }

    fn matrix<T: Field>(&self) -> Result<SparseMatrix<T>> {
        self.pattern.with_values(slice(&self.values, Dtype::of(T::PRECISION))?)
    }
}

/// Returns the fill-reducing ordering of a name.
fn parse_ordering(name: &str) -> Result<Ordering> {
    use Ordering::*;
    let all = [Auto, Colamd, Amd, NestedDissection, Natural];
    let names = all.each_ref().map(Ordering::name).join(", ");
    let ordering = all.into_iter().find(|ordering| ordering.name() == name);
    ordering.ok_or_else(|| Error::invalid("ordering", format!("it is none of {names}")))
}

/// Returns the options for the names of a factorization and an ordering.
pub fn parse_options(method: &str, ordering: &str) -> Result<SolverOptions> {
    let options = SolverOptions::default().with_ordering(parse_ordering(ordering)?);
    Ok(match method {
        "auto" => options,
        "cholesky" => options.with_factorization(Factorization::Cholesky),
        "ldl" => options.with_factorization(Factorization::Ldl),
        "lu" => options.with_factorization(Factorization::Lu),
        _ => return Err(Error::invalid("method", "it is none of auto, cholesky, ldl, lu")),
    })
}

/// Solves `A X = B` at any shape and rank. `B` is the call's input, and `X` its output.
pub fn solve<T: Field>(call: &Call, a: &Triplets, options: &SolverOptions) -> Result<ReportFields> {
    let found = sparse::solve(call.queue, &a.matrix()?, call.matrix::<T>(0)?.view()?, options)?;
    blas::copy(call.queue, found.x.view(), call.output::<T>(0)?.view_mut()?)?;
    Ok(report_fields(&found.reports[0]))
}

/// Finds the smallest `X` that minimises `‖A X − B‖`, by multifrontal QR. `B` is the call's input, and `X` its output.
pub fn lstsq<T: Field>(
    call: &Call,
    a: &Triplets,
    ordering: &str,
    tolerance: Option<f64>,
) -> Result<Found> {
    let (a, ordering) = (a.matrix()?, parse_ordering(ordering)?);
    let options = tolerance.into_iter().fold(Options::default(), Options::with_tolerance);
    let found = sparse::lstsq(call.queue, &a, call.matrix::<T>(0)?.view()?, &ordering, &options)?;
    blas::copy(call.queue, found.x.view(), call.output::<T>(0)?.view_mut()?)?;
    let condition = found.factors.condition()?;
    Ok((report_fields(&found.report), condition.rcond, condition.contradicts_rank))
}
