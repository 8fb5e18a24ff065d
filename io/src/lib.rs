//! Reads and writes matrix files: Matrix Market and NumPy's `.npy`, plain or gzipped.
//!
//! The crate `tessal` has this one as `tessal::io`.
//!
//! ```
//! use tessal_core::sparse::{self, Ordering};
//! use tessal_core::{Context, Matrix};
//! use tessal_io as io;
//!
//! # let queue = Context::new(Box::new(tessal_backend_cpu::Cpu::new()))?.queue()?;
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! # std::fs::write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 2\n2 2 4\n")?;
//! # std::fs::write("b.mtx", "%%MatrixMarket matrix array real general\n2 1\n2\n8\n")?;
//! let a = io::read_sparse::<f64>("a.mtx")?;
//! let b: Matrix<f64> = io::read_matrix(&queue, "b.mtx")?;
//! let solution = sparse::lstsq(&queue, &a, b.view(), &Ordering::Auto, &Default::default())?;
//! io::write_matrix("x.npy", &solution.x)?;
//! # assert_eq!(io::read_matrix::<f64>(&queue, "x.npy")?.to_column_major()?, [1.0, 2.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A reader tells the format from the first bytes of the file, and refuses NaN and infinities. A
//! writer takes the format from the name, which ends in `.mtx`, `.mtx.gz` or `.npy`, and replaces
//! the file whole or not at all.
//!
//! [`read_matrix`], [`write_matrix`], [`read_sparse`] and [`write_sparse`] serve a program that
//! knows its precision. [`read`], [`Dense`] and [`Sparse`] keep a matrix on the host with the
//! precision of its file, and [`PartReader`] reads only some rows and columns.

mod dense;
mod draft;
mod error;
mod format;
mod input;
mod market;
mod memory;
mod npy;
mod part;
mod sparse;

use std::path::Path;

use tessal_core::sparse::SparseMatrix;
use tessal_core::{Field, Matrix, Precision, Queue};

pub use dense::{Dense, Values, entry_name};
pub use draft::{Draft, writable_target, write_file};
pub use error::{Error, Result};
pub use format::Format;
use input::Input;
pub use part::PartReader;
pub use sparse::Sparse;

/// Reads a matrix onto a device, by columns and rounded to `T`.
///
/// # Errors
/// If the file cannot be read or is malformed, if its values are complex and `T` is not, if a value
/// overflows `T`, or if the device fails.
pub fn read_matrix<T: Field>(queue: &Queue, path: impl AsRef<Path>) -> Result<Matrix<T>> {
    let path = path.as_ref();
    let matrix = Dense::read(path)?;
    check_precision(path, matrix.precision(), T::PRECISION)?;
    matrix.check_range::<T>().map_err(|cause| Error::file(path, cause))?;
    Ok(matrix.to_device(queue)?)
}

/// Writes a matrix to a `.mtx`, `.mtx.gz` or `.npy` file. It waits for the matrix's queue.
///
/// # Errors
/// If the name has another ending, the file cannot be written, or the matrix is a batch.
pub fn write_matrix<T: Field>(path: impl AsRef<Path>, matrix: &Matrix<T>) -> Result<()> {
    Dense::from_device(matrix)?.write(path)
}

/// Reads a sparse matrix, rounded to `T`. Repeated entries add up. A file that holds a dense array
/// gives the entries that are not zero.
///
/// # Errors
/// If the file cannot be read or is malformed, if its values are complex and `T` is not, or if a
/// value overflows `T`.
pub fn read_sparse<T: Field>(path: impl AsRef<Path>) -> Result<SparseMatrix<T>> {
    let path = path.as_ref();
    let matrix = Sparse::read(path)?;
    check_precision(path, matrix.precision, T::PRECISION)?;
    matrix.rounded().map_err(|cause| Error::file(path, cause))
}

/// Writes a sparse matrix to a `.mtx` or `.mtx.gz` file, in Matrix Market's coordinate format.
///
/// # Errors
/// If the name has another ending, or the file cannot be written.
pub fn write_sparse<T: Field>(path: impl AsRef<Path>, matrix: &SparseMatrix<T>) -> Result<()> {
    Sparse { matrix: matrix.map(T::to_c64), precision: T::PRECISION }.write(path)
}

/// How [`read`] is to store a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// As a dense array.
    Dense,
    /// As a list of entries.
    Sparse,
    /// Sparse if the file lists few entries of a large matrix, and otherwise dense. A square matrix
    /// is large from order 200.
    Auto,
}

/// The matrix that [`read`] found in a file.
#[derive(Debug)]
pub enum Contents {
    /// A dense array.
    Dense(Dense),
    /// A list of entries.
    Sparse(Sparse),
}

/// Reads a matrix onto the host, with the precision of its file.
pub fn read(path: &Path, storage: Storage) -> Result<Contents> {
    let mut input = Input::open(path)?;
    let contents = match input.starts_with(npy::MAGIC)? {
        true => Contents::Dense(npy::Npy::open(input)?.read(None)?),
        false => market::read(input, storage)?,
    };
    match contents {
        Contents::Dense(a) if storage == Storage::Sparse => {
            Sparse::from_dense(&a).map(Contents::Sparse).map_err(|error| Error::file(path, error))
        }
        contents => Ok(contents),
    }
}

/// Refuses a real precision for a file whose values are `stored` in a complex one.
pub fn check_precision(path: &Path, stored: Precision, wanted: Precision) -> Result<()> {
    if stored.is_complex() && !wanted.is_complex() {
        let cause = format!("the values are complex, which {wanted} is not: use c32 or c64");
        return Err(Error::file(path, cause));
    }
    Ok(())
}
