//! The Matrix Market format: readers that collect its entries into a matrix, and writers.

mod entries;
mod header;
mod lines;

use std::io::{self, Write};

use tessal_core::sparse::{SolverOptions, SparseMatrix};
use tessal_core::{Field, Precision, c64};

use crate::memory::zeros;

use crate::{Contents, Dense, Input, Result, Sparse, Storage};
use entries::{Entries, Entry};
use header::{Header, Kind, Symmetry};

/// [`Storage::Auto`] makes a matrix of up to this many elements dense, unless it is one that
/// [`SolverOptions::prefers_square`] takes.
const LARGEST_DENSE: u128 = 1 << 25;
/// [`Storage::Auto`] keeps a larger matrix sparse if it has at least this many elements for each
/// entry.
const LEAST_SPARSITY: u128 = 40;

/// Reads a file. An array is always returned dense, whatever `storage` asks for.
pub fn read(input: Input, storage: Storage) -> Result<Contents> {
    let entries = Entries::new(input)?;
    let Header { coordinate, kind, rows, cols, stored, .. } = *entries.header();
    let elements = rows as u128 * cols as u128;
    let is_sparse = match storage {
        Storage::Dense => false,
        Storage::Sparse => true,
        Storage::Auto => {
            let is_large =
                elements > LARGEST_DENSE || SolverOptions::default().prefers_square(rows, cols);
            is_large && elements >= LEAST_SPARSITY * u128::from(stored)
        }
    };
    match kind {
        _ if coordinate && is_sparse => collect_sparse(entries).map(Contents::Sparse),
        Kind::Complex => collect_dense::<c64>(entries).map(Contents::Dense),
        _ => collect_dense::<f64>(entries).map(Contents::Dense),
    }
}

/// Reads the remaining entries into a sparse matrix, adding up repeats.
fn collect_sparse(mut entries: Entries) -> Result<Sparse> {
    let Header { kind, symmetry, rows, cols, stored, .. } = *entries.header();
    let most = if symmetry == Symmetry::General { stored } else { 2 * stored };
    Sparse::check_size(rows, cols, most).map_err(|cause| entries.error(cause))?;
    let mut all = Vec::with_capacity(most as usize);
    while let Some(Entry { row, col, value }) = entries.next_entry()? {
        all.push((row, col, value));
    }
    let matrix =
        SparseMatrix::from_triplets(rows, cols, all).map_err(|error| entries.error(error))?;
    if let Some((i, j, _)) = matrix.triplets().find(|entry| !entry.2.is_finite()) {
        return Err(entries.error(format_args!(
            "the repeats of entry ({}, {}) add up to more than f64 holds",
            i + 1,
            j + 1
        )));
    }
    Ok(Sparse {
        matrix,
        precision: if kind == Kind::Complex { Precision::C64 } else { Precision::F64 },
    })
}

/// Reads the remaining entries into a dense matrix, adding up repeats.
fn collect_dense<T: Field>(mut entries: Entries) -> Result<Dense> {
    let Header { rows, cols, .. } = *entries.header();
    let mut values = zeros::<T>(rows, cols).map_err(|cause| entries.error(cause))?;
    while let Some(Entry { row, col, value }) = entries.next_entry()? {
        let (sum, value) = (&mut values[row + col * rows], T::from_c64(value));
        // Adding to zero would lose the sign of a negative zero.
        *sum = if *sum == T::ZERO { value } else { *sum + value };
        if !sum.to_c64().is_finite() {
            return Err(entries.error("the repeats of this entry add up to more than f64 holds"));
        }
    }
    Ok(Dense::column_major(rows, cols, values))
}

/// Writes a matrix in the array format, with the fewest digits that read back to the same `f64`.
pub fn write_array(to: &mut dyn Write, matrix: &Dense) -> io::Result<()> {
    let complex = matrix.precision().is_complex();
    let kind = if complex { "complex" } else { "real" };
    writeln!(to, "%%MatrixMarket matrix array {kind} general\n{} {}", matrix.rows, matrix.cols)?;
    for j in 0..matrix.cols {
        for i in 0..matrix.rows {
            let c64 { re, im } = matrix.get(i, j);
            if complex { writeln!(to, "{re:e} {im:e}") } else { writeln!(to, "{re:e}") }?;
        }
    }
    Ok(())
}

/// Writes a matrix in the coordinate format, with the fewest digits that read back to the same `f64`.
pub fn write_coordinates(
    to: &mut dyn Write,
    Sparse { matrix, precision }: &Sparse,
) -> io::Result<()> {
    let complex = precision.is_complex();
    let kind = if complex { "complex" } else { "real" };
    writeln!(to, "%%MatrixMarket matrix coordinate {kind} general")?;
    writeln!(to, "{} {} {}", matrix.rows(), matrix.cols(), matrix.values().len())?;
    for (i, j, c64 { re, im }) in matrix.triplets() {
        write!(to, "{} {} ", i + 1, j + 1)?;
        if complex { writeln!(to, "{re:e} {im:e}") } else { writeln!(to, "{re:e}") }?;
    }
    Ok(())
}
