//! A sparse matrix on the host.

use std::sync::Arc;

use super::pattern::Lists;
use crate::base::{Field, Result, host};

/// A sparse matrix on the host, by compressed columns.
///
/// The constructors take entries in any order, and add up those that are repeated. An entry that is
/// given as zero stays in the pattern. Indices count from 0, and rows and columns may each number
/// up to 2³¹ − 1.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix<T> {
    rows: usize,
    /// The rows of each column, ascending.
    pub(super) pattern: Arc<Lists>,
    values: Vec<T>,
}

impl<T: Field> SparseMatrix<T> {
    /// Makes a matrix from entries, each a row, a column and a value.
    #[doc(alias = "coo")]
    pub fn from_triplets(
        rows: usize,
        cols: usize,
        entries: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        check_size(rows, cols)?;
        Self::from_entries(rows, cols, &host::collect(entries)?)
    }

    /// The part of [`from_triplets`](Self::from_triplets) that is the same for every iterator.
    #[inline(never)]
    pub(super) fn from_entries(
        rows: usize,
        cols: usize,
        entries: &[(usize, usize, T)],
    ) -> Result<Self> {
        for (place, &(i, j, _)) in entries.iter().enumerate() {
            require!(
                i < rows && j < cols,
                "entries",
                "entry {place} is at ({i}, {j}), outside a {rows} × {cols} matrix"
            );
        }
        // Two lists of places, the values, and the space in which a column is sorted.
        host::check_available(&[
            (entries.len(), 3 * size_of::<usize>() + size_of::<T>()),
            (cols + 2, 2 * size_of::<usize>()),
        ])?;
        let mut places =
            Lists::grouped(cols, entries.iter().enumerate().map(|(place, entry)| (entry.1, place)));
        let (mut pattern, mut values) = (Lists::default(), Vec::with_capacity(entries.len()));
        pattern.starts.reserve_exact(cols);
        pattern.indices.reserve_exact(entries.len());
        for j in 0..cols {
            let (column, row) = (places.range(j), |place: usize| entries[place].0);
            places.indices[column].sort_by_key(|&place| row(place));
            pattern.push(places[j].chunk_by(|&x, &y| row(x) == row(y)).map(|repeats| {
                values.extend(repeats.iter().map(|&place| entries[place].2).reduce(|x, y| x + y));
                row(repeats[0])
            }));
        }
        Ok(Self { rows, pattern: Arc::new(pattern), values })
    }

    /// Makes a matrix from compressed columns: column `j` has the `values` from `starts[j]` up to
    /// `starts[j + 1]`, in the rows that `indices` has there.
    #[doc(alias = "csc")]
    pub fn from_columns(
        rows: usize,
        cols: usize,
        starts: &[usize],
        indices: &[usize],
        values: &[T],
    ) -> Result<Self> {
        let entries = compressed([cols, rows], ["column", "row"], starts, indices, values)?;
        Self::from_triplets(rows, cols, entries.map(|(j, i, value)| (i, j, value)))
    }

    /// Makes a matrix from compressed rows, laid out as for [`from_columns`](Self::from_columns)
    /// with rows for columns.
    #[doc(alias = "csr")]
    pub fn from_rows(
        rows: usize,
        cols: usize,
        starts: &[usize],
        indices: &[usize],
        values: &[T],
    ) -> Result<Self> {
        Self::from_triplets(
            rows,
            cols,
            compressed([rows, cols], ["row", "column"], starts, indices, values)?,
        )
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.pattern.len()
    }

    /// Where each column starts in [`indices`](Self::indices) and [`values`](Self::values), and
    /// then their length.
    pub fn starts(&self) -> &[usize] {
        &self.pattern.starts
    }

    /// The row of each entry, ascending within a column.
    pub fn indices(&self) -> &[usize] {
        &self.pattern.indices
    }

    /// The value of each entry.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The value of each entry, for new values on the same pattern.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// The row, column and value of each entry, column by column.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, T)> + Clone {
        self.pattern.pairs().zip(&self.values).map(|((j, i), &value)| (i, j, value))
    }

    /// A matrix of the same pattern with each value changed, perhaps to another precision.
    pub fn map<U: Field>(&self, change: impl FnMut(T) -> U) -> SparseMatrix<U> {
        self.with_values(self.values.iter().copied().map(change).collect())
    }

    /// A matrix with this pattern and other values, one for each entry.
    pub(super) fn with_values<U>(&self, values: Vec<U>) -> SparseMatrix<U> {
        SparseMatrix { rows: self.rows, pattern: self.pattern.clone(), values }
    }

    /// `Aᴴ`, unless the host has no memory for it.
    pub(super) fn try_adjoint(&self) -> Result<Self> {
        let (entries, words) = (self.values.len(), 2 * size_of::<usize>());
        host::check_available(&[(entries, words + 2 * size_of::<T>()), (self.rows + 2, words)])
            .map(|()| self.adjoint())
    }

    /// `Aᴴ`.
    #[inline(never)]
    pub fn adjoint(&self) -> Self {
        let places = Lists::grouped(self.rows, self.indices().iter().copied().zip(0..));
        let values = places.indices.iter().map(|&place| self.values[place].conjugate()).collect();
        Self { rows: self.cols(), pattern: Arc::new(self.pattern.transpose(self.rows)), values }
    }
}

fn check_size(rows: usize, cols: usize) -> Result<()> {
    [("rows", rows), ("cols", cols)].into_iter().try_for_each(|(name, len)| {
        require!(
            len <= i32::MAX as usize,
            name,
            "{len} is more than a sparse matrix may have, 2^31 - 1"
        );
        Ok(())
    })
}

/// Checks the arrays of a matrix that is compressed by lines, which are columns or rows, and
/// returns the line, index and value of each entry. There are `lines` lines of length `len`, and
/// `line` and `across` name the two directions in errors.
fn compressed<T: Copy>(
    [lines, len]: [usize; 2],
    [line, across]: [&str; 2],
    starts: &[usize],
    indices: &[usize],
    values: &[T],
) -> Result<impl Iterator<Item = (usize, usize, T)>> {
    let (given, count) = (starts.len(), indices.len());
    require!(
        given.checked_sub(1) == Some(lines),
        "starts",
        "there are {given}, not one more than the {lines} {line}s"
    );
    let ends = [starts[0], starts[lines]];
    require!(
        ends == [0, count],
        "starts",
        "they run from {} to {}, not from 0 to the {count} indices",
        ends[0],
        ends[1]
    );
    let backwards = starts.windows(2).position(|ends| ends[0] > ends[1]);
    require!(
        backwards.is_none(),
        "starts",
        "{line} {} ends before it starts",
        backwards.unwrap_or(0)
    );
    require!(values.len() == count, "values", "there are {} for {count} indices", values.len());
    for (place, index) in indices.iter().enumerate() {
        require!(
            *index < len,
            "indices",
            "index {place} is {index}, but there are {len} {across}s"
        );
    }
    Ok((0..lines).flat_map(move |line| {
        (starts[line]..starts[line + 1]).map(move |place| (line, indices[place], values[place]))
    }))
}
