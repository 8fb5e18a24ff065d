//! A sparse matrix on the host.

use std::path::Path;

use tessal_core::sparse::SparseMatrix;
use tessal_core::{Field, Precision, c64};

use crate::format::write_gzipped;
use crate::memory::check_memory;
use crate::{Contents, Dense, Error, Format, Result, Storage, market, write_file};

/// About what each row and each column costs a sparse solve, in bytes, however few entries it has.
const LINE_BYTES: f64 = 256.0;
/// What each entry costs while it is read and sorted.
const ENTRY_BYTES: f64 = 72.0;

/// A sparse matrix on the host, held in `c64` whatever the precision of its file.
#[derive(Debug)]
pub struct Sparse {
    /// The entries.
    pub matrix: SparseMatrix<c64>,
    /// The precision of the file.
    pub precision: Precision,
}

impl Sparse {
    /// Reads a file as a sparse matrix. Repeated entries add up.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        match crate::read(path.as_ref(), Storage::Sparse)? {
            Contents::Sparse(a) => Ok(a),
            Contents::Dense(_) => unreachable!("a sparse matrix was asked for"),
        }
    }

    /// Writes the matrix to a `.mtx` or `.mtx.gz` file, in Matrix Market's coordinate format.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let fill = |text: &mut dyn std::io::Write| market::write_coordinates(text, self);
        match Format::of(path) {
            Ok(Format::Market) => write_file(path, &fill),
            Ok(Format::GzippedMarket) => write_file(path, &|file| write_gzipped(file, &fill)),
            _ => Err(Error::file(path, "the name of a sparse matrix must end in .mtx or .mtx.gz")),
        }
    }

    /// Fails with a message unless a sparse matrix of this size fits in memory, along with what a
    /// solve needs for each row and column.
    pub fn check_size(rows: usize, cols: usize, entries: u64) -> Result<(), String> {
        let what = format!("a sparse {rows} × {cols} matrix with {entries} entries");
        check_memory(what, LINE_BYTES * (rows as f64 + cols as f64) + ENTRY_BYTES * entries as f64)
    }

    /// Collects the elements of a dense matrix that are not zero.
    pub fn from_dense(a: &Dense) -> tessal_core::Result<Self> {
        let entries = a.entries().filter(|entry| entry.2 != c64::ZERO);
        let matrix = SparseMatrix::from_triplets(a.rows, a.cols, entries)?;
        Ok(Self { matrix, precision: a.precision() })
    }

    /// Rounds the matrix to `T`, or fails with a message that names the first entry that overflows.
    pub fn rounded<T: Field>(&self) -> Result<SparseMatrix<T>, String> {
        let a = self.matrix.map(T::from_c64);
        let overflow = a.triplets().find(|entry| !entry.2.to_c64().is_finite());
        overflow.map_or(Ok(a), |(i, j, _)| {
            Err(format!("entry ({}, {}) overflows {}", i + 1, j + 1, T::PRECISION))
        })
    }
}
