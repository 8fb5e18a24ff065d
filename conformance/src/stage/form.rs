//! Which elements of a matrix are stored, and where they lie in its array and its buffer.

use std::ops::Range;

use tessal_core::view::Structure;
use tessal_core::{Layout, Uplo};

/// LAPACK's schemes of storage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    Full,
    /// This many diagonals below the main one, and above it. A triangle stores those on its side.
    Band([usize; 2]),
    Packed,
}

/// The size, structure and storage scheme of a matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    pub rows: usize,
    pub cols: usize,
    pub structure: Structure,
    pub storage: Storage,
    /// Whether the array holds the transpose, which is what a band or packed matrix by rows is.
    pub transposed: bool,
}

impl Form {
    /// The form of the matrix that the array holds by columns.
    pub fn held(&self) -> Self {
        let storage = match self.storage {
            _ if !self.transposed => return *self,
            Storage::Band([lower, upper]) => Storage::Band([upper, lower]),
            other => other,
        };
        let structure = self.structure.transpose();
        Self { rows: self.cols, cols: self.rows, structure, storage, transposed: false }
    }

    /// The numbers of stored diagonals below and above the main one.
    fn diagonals(&self, [lower, upper]: [usize; 2]) -> [usize; 2] {
        match self.structure.uplo() {
            None => [lower, upper],
            Some(Uplo::Lower) => [lower, 0],
            Some(Uplo::Upper) => [0, upper],
        }
    }

    /// The order of a triangle. A test of bad arguments gives it one row too many.
    fn order(&self) -> usize {
        self.rows.max(self.cols)
    }

    /// The rows and columns of the array that holds the matrix.
    pub fn array_size(&self) -> (usize, usize) {
        let (held, order) = (self.held(), self.order());
        match held.storage {
            Storage::Full => (held.rows, held.cols),
            Storage::Band(band) => {
                let [lower, upper] = held.diagonals(band);
                let cols = if held.structure == Structure::General { held.cols } else { order };
                (lower.saturating_add(upper).saturating_add(1), cols)
            }
            Storage::Packed => (order.saturating_mul(order.saturating_add(1)) / 2, 1),
        }
    }

    /// The rows of column `j` that a routine may touch.
    pub fn stored_rows(&self, j: usize) -> Range<usize> {
        let rows = self.structure.stored_rows(self.rows, j);
        let Storage::Band([lower, upper]) = self.storage else { return rows };
        rows.start.max(j.saturating_sub(upper))..rows.end.min(j + lower + 1)
    }

    /// Every position that a routine may touch, column by column.
    pub fn stored(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.cols).flat_map(|j| self.stored_rows(j).map(move |i| (i, j)))
    }

    /// Where a stored element lies in the array.
    #[inline]
    fn position(&self, i: usize, j: usize) -> (usize, usize) {
        match self.storage {
            Storage::Full => (i, j),
            _ if self.transposed => self.held().position(j, i),
            Storage::Band(band) => (self.diagonals(band)[1] + i - j, j),
            Storage::Packed if self.structure.uplo() == Some(Uplo::Upper) => {
                (i + j * (j + 1) / 2, 0)
            }
            Storage::Packed => (i + j * (2 * self.order() - j - 1) / 2, 0),
        }
    }

    /// Returns the element that lies at a position of the array, unless that is an unused corner of
    /// a band.
    #[inline]
    pub fn element(&self, row: usize, col: usize) -> Option<(usize, usize)> {
        let in_upper = |index: usize| {
            let j = ((8 * index + 1).isqrt() - 1) / 2;
            (index - j * (j + 1) / 2, j)
        };
        match self.storage {
            Storage::Full => Some((row, col)),
            _ if self.transposed => self.held().element(row, col).map(|(j, i)| (i, j)),
            Storage::Band(band) => {
                let i = (row + col).checked_sub(self.diagonals(band)[1]);
                i.filter(|&i| i < self.rows).map(|i| (i, col))
            }
            Storage::Packed if self.structure.uplo() == Some(Uplo::Upper) => Some(in_upper(row)),
            // Backwards, a lower triangle is an upper one with both indices reversed.
            Storage::Packed => {
                let (i, j) = in_upper(self.array_size().0 - 1 - row);
                let last = self.order() - 1;
                Some((last - i, last - j))
            }
        }
    }
}

/// Where every member of an argument lies in its buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Site {
    pub form: Form,
    /// The layout of the members' arrays.
    pub layout: Layout,
    /// For a batch by offset table, the table's length. Its entries point to the layout's members
    /// out of order, and start over if the layout has fewer.
    pub table: Option<usize>,
}

impl Site {
    /// The member of the layout that serves as this member of the batch.
    #[inline]
    fn slot(&self, member: usize) -> usize {
        match self.table {
            Some(_) => shuffled(member, self.layout.count()),
            None => member,
        }
    }

    /// The index in the buffer of a stored element.
    #[inline]
    pub fn index(&self, member: usize, i: usize, j: usize) -> usize {
        let (row, col) = self.form.position(i, j);
        self.layout.index(self.slot(member), row, col)
    }

    /// For a batch by offset table, returns the layout of the member that lies lowest, and how far
    /// above it each member lies.
    pub fn offsets(&self) -> Option<(Layout, Vec<usize>)> {
        let starts = (0..self.table?).map(|member| self.layout.index(self.slot(member), 0, 0));
        let lowest = starts.clone().min().unwrap_or(self.layout.offset());
        let member = self.layout.with_batch(1, 0).with_offset(lowest);
        Some((member, starts.map(|start| start - lowest).collect()))
    }
}

/// Applies a permutation of `0..len`, continued periodically. Its step is a prime above any such
/// `len`.
pub fn shuffled(index: usize, len: usize) -> usize {
    ((index as u128 * 1_000_000_000_061 + 1) % len.max(1) as u128) as usize
}

#[test]
fn elements_and_positions_are_inverse() {
    let kinds = [Uplo::Lower, Uplo::Upper].map(Structure::Symmetric);
    let triangles =
        kinds.map(|kind| [(kind, Storage::Packed, 5), (kind, Storage::Band([2, 2]), 5)]);
    let general = (Structure::General, Storage::Band([1, 2]), 7);
    for &(structure, storage, cols) in triangles.as_flattened().iter().chain([&general]) {
        for transposed in [false, true] {
            let form = Form { rows: 5, cols, structure, storage, transposed };
            for (i, j) in form.stored() {
                let ((row, col), size) = (form.position(i, j), form.array_size());
                assert!(row < size.0 && col < size.1, "{form:?}");
                assert_eq!(form.element(row, col), Some((i, j)), "{form:?}");
            }
        }
    }
}
