//! The entries of a Matrix Market file, one at a time.

use std::cmp::Ordering;
use std::fmt::Display;

use tessal_core::c64;

use super::header::{Header, Kind, Symmetry};
use super::lines::{Lines, quoted};
use crate::Input;
use crate::{Error, Result};

/// A finite value at a position inside the matrix, counted from 0.
#[derive(Clone, Copy)]
pub struct Entry {
    pub row: usize,
    pub col: usize,
    pub value: c64,
}

/// The entries of the whole matrix, with any symmetry expanded. Repeats are left for the reader
/// to add up.
pub struct Entries<'a> {
    lines: Lines<'a>,
    header: Header,
    /// The number of entries that have been read from the file.
    taken: u64,
    /// The position of an array's next entry.
    cursor: (usize, usize),
    /// How rows compare with columns in the triangle that the file stores.
    side: Option<Ordering>,
    /// The mirror image of the last entry, which is returned next.
    pending: Option<Entry>,
}

impl<'a> Entries<'a> {
    /// Reads the header, and stops before the first entry.
    pub fn new(input: Input<'a>) -> Result<Self> {
        let mut lines = Lines::new(input);
        let header = Header::read(&mut lines)?;
        let cursor = (first_row(header.symmetry, 0), 0);
        Ok(Self { lines, header, taken: 0, cursor, side: None, pending: None })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Makes an error that names the file and the line that was read last.
    pub fn error(&self, cause: impl Display) -> Error {
        self.lines.error(cause)
    }

    /// Returns the next entry, or `None` at the end of a file that had as many as it announced.
    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        if self.pending.is_some() {
            return Ok(self.pending.take());
        }
        let (taken, stored) = (self.taken, self.header.stored);
        let entry = match (self.lines.advance_to_data()?, taken < stored) {
            (false, false) => return Ok(None),
            (false, true) => Err(format!("the file ends after {taken} of its {stored} entries")),
            (true, false) => Err(format!("there are more entries than the {stored} announced")),
            (true, true) => self.parse(),
        };
        let entry = entry.map_err(|cause| self.error(cause))?;
        self.pending = self.mirror(entry).map_err(|cause| self.error(cause))?;
        self.taken += 1;
        Ok(Some(entry))
    }

    /// Parses the current line as an entry.
    fn parse(&mut self) -> Result<Entry, String> {
        let Header { coordinate, kind, symmetry, rows, cols, .. } = self.header;
        let (mut words, mut count) = ([""; 4], 0);
        for word in self.lines.words() {
            words[count.min(3)] = word;
            count += 1;
        }
        let expected = self.header.words_per_entry();
        if count != expected {
            let found = quoted(self.lines.text());
            let plural = if expected == 1 { "" } else { "s" };
            return Err(format!(
                "expected {expected} number{plural} on the line, but found {found}"
            ));
        }
        let (row, col, parts) = if coordinate {
            (index(words[0], "row", rows)?, index(words[1], "column", cols)?, &words[2..])
        } else {
            let (row, col) = self.cursor;
            self.cursor = if row + 1 < rows {
                (row + 1, col)
            } else {
                (first_row(symmetry, col + 1), col + 1)
            };
            (row, col, &words[..])
        };
        let value = match kind {
            Kind::Pattern => 1.0.into(),
            Kind::Real | Kind::Integer => number(parts[0])?.into(),
            Kind::Complex => c64::new(number(parts[0])?, number(parts[1])?),
        };
        if kind == Kind::Integer && value.re.fract() != 0.0 {
            return Err(format!("the banner says integer, but {} is not one", quoted(parts[0])));
        }
        Ok(Entry { row, col, value })
    }

    /// Returns the entry across the diagonal that the file's symmetry implies, if there is one.
    fn mirror(&mut self, Entry { row, col, value }: Entry) -> Result<Option<Entry>, &'static str> {
        let (image, diagonal_rule) = match self.header.symmetry {
            Symmetry::General => return Ok(None),
            Symmetry::Symmetric => (value, None),
            Symmetry::Skew => {
                (-value, Some("the diagonal of a skew-symmetric matrix must be zero"))
            }
            Symmetry::Hermitian => {
                (value.conj(), Some("the diagonal of a Hermitian matrix must be real"))
            }
        };
        match row.cmp(&col) {
            Ordering::Equal => diagonal_rule.filter(|_| image != value).map_or(Ok(None), Err),
            // Adding both triangles to their images would silently double the matrix.
            side if *self.side.get_or_insert(side) != side => {
                Err("there are entries on both sides of the diagonal: list one triangle, or say \
                 `general` in the banner")
            }
            _ => Ok(Some(Entry { row: col, col: row, value: image })),
        }
    }
}

/// Returns the first row of a column that the array format stores.
fn first_row(symmetry: Symmetry, col: usize) -> usize {
    match symmetry {
        Symmetry::General => 0,
        Symmetry::Symmetric | Symmetry::Hermitian => col,
        Symmetry::Skew => col + 1,
    }
}

/// Parses an index from 1 to `len`, and returns it counted from 0.
fn index(word: &str, axis: &str, len: usize) -> Result<usize, String> {
    match word.parse() {
        Ok(index) if (1..=len).contains(&index) => Ok(index - 1),
        _ => {
            Err(format!("the {axis} index {} is not a whole number from 1 to {len}", quoted(word)))
        }
    }
}

/// Parses a finite number, whose exponent may have Fortran's `D`.
fn number(word: &str) -> Result<f64, String> {
    let cause = match word.parse::<f64>().or_else(|_| word.replace(['d', 'D'], "e").parse()) {
        Ok(value) if value.is_finite() => return Ok(value),
        Ok(_) => "is not finite in f64",
        Err(_) if word.contains(',') => "has a comma: numbers need a decimal point and no grouping",
        Err(_) => "is not a number",
    };
    Err(format!("{} {cause}", quoted(word)))
}
