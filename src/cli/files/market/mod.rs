//! Matrix Market: a stream of entries, and matrices to and from it.

mod entries;
mod header;
mod lines;

use std::io::{self, Write};

use tessal::sparse::SparseMatrix;
use tessal::{Field, Precision, c64};

use super::dense::zeros;
use super::{Contents, Dense, Input, Sparse};
use crate::cli::Result;
use entries::{Entries, Entry};
use header::{Header, Kind, Symmetry};

/// A list of entries stays sparse if its matrix has more elements than the first, and at least the second for each entry.
const LARGE_AND_SPARSE: [u128; 2] = [1 << 25, 40];

pub fn read(input: Input, sparse: Option<bool>) -> Result<Contents> {
    let entries = Entries::new(input)?;
    let Header { coordinate, kind, rows, cols, stored, .. } = *entries.header();
    let (elements, [large, few]) = (rows as u128 * cols as u128, LARGE_AND_SPARSE);
    match kind {
        _ if coordinate
            && sparse.unwrap_or(elements > large && elements >= few * u128::from(stored)) =>
        {
            list(entries).map(Contents::Sparse)
        }
        Kind::Complex => add_up::<c64>(entries).map(Contents::Dense),
        _ => add_up::<f64>(entries).map(Contents::Dense),
    }
}

fn list(mut entries: Entries) -> Result<Sparse> {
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

fn add_up<T: Field>(mut entries: Entries) -> Result<Dense> {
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

/// Writes an array, with the fewest digits that read back to the same `f64`.
pub fn write(to: &mut dyn Write, matrix: &Dense) -> io::Result<()> {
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
