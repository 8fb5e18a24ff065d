//! From a file's values to the device, in the working precision, and back.

use std::borrow::Cow;

use rayon::prelude::*;
use tessal::device::Kind;
use tessal::{Field, Matrix, Queue, Scalar};

use crate::cli::files::{Dense, with_values};
use crate::cli::{Error, Result};

/// Names the first entry that is too large for `T`.
pub fn check_range<T: Field>(matrix: &Dense) -> Result<(), String> {
    let overflow = matrix.first_not_finite::<T>();
    overflow.map_or(Ok(()), |entry| Err(format!("{entry} overflows {}", T::PRECISION)))
}

/// Refuses a matrix if there is no room to [`upload`] it and for so many more `copies`. A CPU would be
/// granted the memory, and the process killed once it used it.
pub fn check_room<T: Field>(queue: &Queue, matrix: &Dense, copies: usize) -> Result<()> {
    let info = queue.info();
    let mut element = size_of::<T>() * (1 + copies.max(matrix.row_major.into()));
    if info.kind == Kind::Cpu {
        let converted = if matrix.precision() == T::PRECISION { 0 } else { 2 * size_of::<T>() };
        element = element.max(converted) + matrix.precision().bytes();
    }
    let gibibytes = |bytes: f64| bytes / 1024f64.powi(3);
    let needed = gibibytes(matrix.rows as f64 * matrix.cols as f64 * element as f64);
    match gibibytes(info.memory_bytes as f64) {
        memory if memory > 0.0 && needed > memory => Err(Error::Device(format!(
            "this needs {needed:.1} GiB of memory, and {} has {memory:.1} GiB",
            info.name
        ))),
        _ => Ok(()),
    }
}

/// A column-major copy on the device.
pub fn upload<T: Field>(queue: &Queue, matrix: &Dense) -> tessal::Result<Matrix<T>> {
    let values: Cow<[T]> = with_values!(matrix, values => match matrix.precision() == T::PRECISION {
        true => Cow::Borrowed(bytemuck::cast_slice(values)),
        false => values.par_iter().map(|x| T::from_c64(x.to_c64())).collect::<Vec<_>>().into(),
    });
    if !matrix.row_major || matrix.cols == 1 {
        return Matrix::from_column_major(queue, matrix.rows, matrix.cols, &values);
    }
    let by_rows = Matrix::from_row_major(queue, matrix.rows, matrix.cols, &values)?;
    drop(values);
    Matrix::from_view(queue, by_rows.view())
}

pub fn download<T: Field>(matrix: &Matrix<T>) -> tessal::Result<Dense> {
    Ok(Dense::column_major(matrix.rows(), matrix.cols(), matrix.to_column_major()?))
}
