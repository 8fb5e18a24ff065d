//! Sparse least squares, from a matrix on the host.

use tessal::sparse::{self, Options, Ordering, SparseMatrix};
use tessal::{Error, Field, Result};

use crate::dlpack::{Dtype, Output, Tensor};
use crate::solver::{Reported, reported};
use crate::stack::Call;

/// A contiguous vector on the host.
fn slice<T>(tensor: &Tensor, dtype: Dtype) -> Result<&[T]> {
    match (tensor.device[0], &tensor.shape[..], &tensor.strides[..]) {
        (1, [0], _) => Ok(&[]),
        // SAFETY: its capsule keeps the elements, which have that type.
        (1, &[len], &[step]) if tensor.dtype == dtype && (step == 1 || len == 1) => unsafe {
            Ok(std::slice::from_raw_parts(tensor.data as *const T, len as usize))
        },
        _ => Err(Error::invalid("a", "its arrays are not contiguous vectors of the right types")),
    }
}

/// The solution, its report, a reciprocal condition estimate, and whether the factors contradict the rank.
pub type Found = (Output, Reported, f64, bool);

pub fn lstsq<T: Field>(
    call: &Call,
    ([m, n], [rows, cols, values]): ([usize; 2], &[Tensor; 3]),
    (b, kept): (&Tensor, [bool; 2]),
    ordering: &str,
    tolerance: Option<f64>,
    wants_bound: bool,
) -> Result<Found> {
    use Ordering::*;
    let all = [Auto, Colamd, Amd, NestedDissection, Natural];
    let names = all.each_ref().map(Ordering::name).join(", ");
    let ordering = all.into_iter().find(|own| own.name() == ordering);
    let ordering =
        ordering.ok_or_else(|| Error::invalid("ordering", format!("it is none of {names}")))?;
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
    let found = sparse::lstsq(call.queue, &a, call.input::<T>(b)?.view()?, &ordering, &options)?;
    let (x, condition) =
        (call.copy([n, found.x.cols()], found.x.view())?, found.factors.condition()?);
    Ok((call.output(x, kept), reported(&found.report), condition.rcond, condition.contradicts_rank))
}
