//! Matrix Market: a stream of entries, and dense matrices to and from it.

mod entries;
mod header;
mod lines;

use std::io::{self, Write};

use tessal::{Field, c64};

use super::dense::zeros;
use super::{Dense, Input};
use crate::cli::Result;
use entries::{Entries, Entry};
use header::{Header, Kind};

pub fn read(input: Input) -> Result<Dense> {
    let entries = Entries::new(input)?;
    if entries.header().kind == Kind::Complex {
        add_up::<c64>(entries)
    } else {
        add_up::<f64>(entries)
    }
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
