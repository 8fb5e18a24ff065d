//! A sparse matrix on the host.

use tessal::sparse::SparseMatrix;
use tessal::{Field, Precision, c64};

use super::dense::{Dense, check_memory};

/// About what each row and each column costs a sparse solve, in bytes, however few entries it has.
const LINE_BYTES: f64 = 256.0;
/// What each entry costs while it is read and sorted.
const ENTRY_BYTES: f64 = 72.0;

#[derive(Debug)]
pub struct Sparse {
    pub matrix: SparseMatrix<c64>,
    /// That of its file.
    pub precision: Precision,
}

impl Sparse {
    /// Says why there is no room for so many rows, columns and entries.
    pub fn check_size(rows: usize, cols: usize, entries: u64) -> Result<(), String> {
        let what = format!("a sparse {rows} × {cols} matrix with {entries} entries");
        check_memory(what, LINE_BYTES * (rows as f64 + cols as f64) + ENTRY_BYTES * entries as f64)
    }

    /// The entries that are not zero.
    pub fn from_dense(a: &Dense) -> tessal::Result<Self> {
        let entries = a.entries().filter(|entry| entry.2 != c64::ZERO);
        let matrix = SparseMatrix::from_triplets(a.rows, a.cols, entries)?;
        Ok(Self { matrix, precision: a.precision() })
    }

    /// The matrix in a precision, or the first entry that is too large for it.
    pub fn rounded<T: Field>(&self) -> Result<SparseMatrix<T>, String> {
        let a = self.matrix.map(T::from_c64);
        let overflow = a.triplets().find(|entry| !entry.2.to_c64().is_finite());
        overflow.map_or(Ok(a), |(i, j, _)| {
            Err(format!("entry ({}, {}) overflows {}", i + 1, j + 1, T::PRECISION))
        })
    }
}
