//! Sparse least squares, from a matrix on the host.

use tessal::sparse::{self, Options, Ordering, SparseMatrix};
use tessal::{Error, Field, Result, blas};

use crate::call::Call;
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

/// A sparse matrix in coordinate form, as three vectors on the host.
pub struct Triplets {
    pub shape: [usize; 2],
    pub rows: Tensor,
    pub cols: Tensor,
    pub values: Tensor,
}

/// Returns the fill-reducing ordering of a name.
fn parse_ordering(name: &str) -> Result<Ordering> {
    use Ordering::*;
    let all = [Auto, Colamd, Amd, NestedDissection, Natural];
    let names = all.each_ref().map(Ordering::name).join(", ");
    let ordering = all.into_iter().find(|ordering| ordering.name() == name);
    ordering.ok_or_else(|| Error::invalid("ordering", format!("it is none of {names}")))
}

/// Finds the smallest `X` that minimises `‖A X − B‖`, by multifrontal QR. `B` is the call's input, and `X` its output.
pub fn lstsq<T: Field>(
    call: &Call,
    a: &Triplets,
    ordering: &str,
    tolerance: Option<f64>,
    wants_bound: bool,
) -> Result<Found> {
    let &Triplets { shape: [m, n], ref rows, ref cols, ref values } = a;
    let ordering = parse_ordering(ordering)?;
    let options = tolerance
        .into_iter()
        .fold(Options::default().with_error_bound(wants_bound), Options::with_tolerance);
    let places = slice::<i64>(rows, Dtype::INT64)?.iter().zip(slice::<i64>(cols, Dtype::INT64)?);
    let entries = places.zip(slice::<T>(values, Dtype::of(T::PRECISION))?);
    let a = SparseMatrix::from_triplets(
        m,
        n,
        entries.map(|((&i, &j), &value)| (i as usize, j as usize, value)),
    )?;
    let found = sparse::lstsq(call.queue, &a, call.matrix::<T>(0)?.view()?, &ordering, &options)?;
    blas::copy(call.queue, found.x.view(), call.output::<T>(0)?.view_mut()?)?;
    let condition = found.factors.condition()?;
    Ok((report_fields(&found.report), condition.rcond, condition.contradicts_rank))
}
