//! Whether a device has the memory for a matrix from a file.

use tessal::device::Kind;
use tessal::{Field, Queue};

use crate::cli::{Error, Result};
use tessal::io::Dense;

/// Refuses a matrix unless the device has memory to upload it, and for so many more `copies`. A CPU
/// would be granted the memory, and the process killed once it used it.
pub fn check_fits<T: Field>(queue: &Queue, matrix: &Dense, copies: usize) -> Result<()> {
    let info = queue.info();
    let mut bytes_per_element = size_of::<T>() * (1 + copies.max(matrix.row_major.into()));
    if info.kind == Kind::Cpu {
        let converted = if matrix.precision() == T::PRECISION { 0 } else { 2 * size_of::<T>() };
        bytes_per_element = bytes_per_element.max(converted) + matrix.precision().bytes();
    }
    let gibibytes = |bytes: f64| bytes / 1024f64.powi(3);
    let needed = gibibytes(matrix.rows as f64 * matrix.cols as f64 * bytes_per_element as f64);
    match gibibytes(info.memory_bytes as f64) {
        memory if memory > 0.0 && needed > memory => Err(Error::Device(format!(
            "this needs {needed:.1} GiB of memory, and {} has {memory:.1} GiB",
            info.name
        ))),
        _ => Ok(()),
    }
}
