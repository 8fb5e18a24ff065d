//! The header of a Matrix Market file: its banner and its size line.

use super::lines::{Lines, quoted};
use crate::Result;

/// The type of an entry's value. The format calls it the field.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Real,
    Integer,
    Complex,
    /// The file gives only positions, and every entry is one.
    Pattern,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

/// A file may list this many entries whatever its size. Entries may repeat, and without a bound a
/// small gzip could keep the reader busy for hours.
const ENTRIES_ALWAYS_ALLOWED: u128 = 1 << 22;
/// A longer file may list this many entries for each element of its matrix.
const MOST_ENTRIES_PER_ELEMENT: u128 = 64;

const FORMATS: &[(&str, bool)] = &[("coordinate", true), ("array", false)];
const KINDS: &[(&str, Kind)] = &[
    ("real", Kind::Real),
    ("double", Kind::Real),
    ("integer", Kind::Integer),
    ("unsigned-integer", Kind::Integer),
    ("complex", Kind::Complex),
    ("pattern", Kind::Pattern),
];
const SYMMETRIES: &[(&str, Symmetry)] = &[
    ("general", Symmetry::General),
    ("symmetric", Symmetry::Symmetric),
    ("skew-symmetric", Symmetry::Skew),
    ("hermitian", Symmetry::Hermitian),
];

#[derive(Clone, Copy)]
pub struct Header {
    /// Whether entries give their positions, rather than follow each other down the columns.
    pub coordinate: bool,
    pub kind: Kind,
    pub symmetry: Symmetry,
    pub rows: usize,
    pub cols: usize,
    /// The number of entries that the file announces. The file is long enough to hold them.
    pub stored: u64,
}

impl Header {
    pub fn read(lines: &mut Lines) -> Result<Self> {
        if !lines.advance()? {
            return Err(lines.error("the file is empty"));
        }
        let mut header = Self::from_banner(lines.text()).map_err(|cause| lines.error(cause))?;
        if !lines.advance_to_data()? {
            return Err(lines.error("the file ends before its size line"));
        }
        header.set_sizes(lines).map_err(|cause| lines.error(cause))?;
        Ok(header)
    }

    /// How many numbers the line of an entry has.
    pub fn words_per_entry(&self) -> usize {
        let position = if self.coordinate { 2 } else { 0 };
        match self.kind {
            Kind::Pattern => position,
            Kind::Real | Kind::Integer => position + 1,
            Kind::Complex => position + 2,
        }
    }

    fn from_banner(line: &str) -> Result<Self, String> {
        if line.contains('\r') {
            return Err("the lines end in CR alone, where LF or CRLF is needed".into());
        }
        let lower = line.to_lowercase();
        let words: Vec<_> = lower.trim_start_matches('%').split_whitespace().collect();
        let ["matrixmarket", "matrix", format, kind, symmetry] = words[..] else {
            return Err(format!(
                "expected a .npy file, or a Matrix Market banner such as \
                 `%%MatrixMarket matrix coordinate real general`, but found {}",
                quoted(line)
            ));
        };
        let (coordinate, kind) = (look_up(FORMATS, format)?, look_up(KINDS, kind)?);
        if kind == Kind::Pattern && !coordinate {
            return Err("a pattern matrix needs the coordinate format".into());
        }
        let symmetry = look_up(SYMMETRIES, symmetry)?;
        Ok(Self { coordinate, kind, symmetry, rows: 0, cols: 0, stored: 0 })
    }

    /// Parses the current line as the size line, and refuses sizes that the file cannot hold.
    fn set_sizes(&mut self, lines: &Lines) -> Result<(), String> {
        let sizes: Option<Vec<usize>> = lines.words().map(|word| word.parse().ok()).collect();
        let (rows, cols, listed) = match (self.coordinate, sizes.as_deref()) {
            (true, Some(&[rows, cols, listed])) => (rows, cols, Some(listed as u128)),
            (false, Some(&[rows, cols])) => (rows, cols, None),
            (coordinate, _) => {
                let names =
                    if coordinate { "rows, columns and entries" } else { "rows and columns" };
                let found = quoted(lines.text());
                return Err(format!("expected the numbers of {names}, but found {found}"));
            }
        };
        if self.symmetry != Symmetry::General && rows != cols {
            return Err(format!("a matrix with a symmetry is square, not {rows} × {cols}"));
        }
        let (all, diagonal) = (rows as u128 * cols as u128, rows as u128);
        let stored = listed.unwrap_or_else(|| match self.symmetry {
            Symmetry::General => all,
            Symmetry::Skew => (all - diagonal) / 2,
            Symmetry::Symmetric | Symmetry::Hermitian => (all + diagonal) / 2,
        });
        // A number and the space after it take two bytes at least.
        if stored > u128::from(lines.capacity() / 2 / self.words_per_entry() as u64) {
            return Err(format!(
                "the file is too short for the {stored} entries that it announces"
            ));
        }

        if stored > ENTRIES_ALWAYS_ALLOWED.max(all.saturating_mul(MOST_ENTRIES_PER_ELEMENT)) {
            return Err(format!("{stored} entries are too many for a {rows} × {cols} matrix"));
        }
        *self = Self { rows, cols, stored: stored as u64, ..*self };
        Ok(())
    }
}

/// Returns the meaning of a word of the banner.
fn look_up<T: Copy>(table: &[(&str, T)], word: &str) -> Result<T, String> {
    let found = table.iter().find(|(name, _)| *name == word);
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = table.iter().map(|&(name, _)| name).collect();
        format!("the banner has {} where it needs one of {}", quoted(word), names.join(", "))
    })
}
