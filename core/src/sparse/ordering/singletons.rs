//! Column singletons: the columns whose rows of `R` are rows of `A`.

use crate::sparse::pattern::Lists;

/// Columns that have one entry once the rows of the earlier ones are gone.
#[derive(Default)]
pub struct Singletons {
    /// The columns of each generation, whose rows have no entry in each other's columns.
    pub generations: Lists,
    /// The place of each singleton's entry among the values.
    pub pivots: Vec<usize>,
}

/// The pattern of a matrix without its singletons and their rows.
pub struct Rest {
    /// The remaining columns, as the whole matrix numbers them.
    pub cols: Vec<usize>,
    pub by_columns: Lists,
    pub by_rows: Lists,
}

impl Rest {
    /// Whether a row or column with so many entries of `len` is dense. Such a row fills `R`
    /// whatever the order, and would only hide the pattern of the others.
    pub fn is_dense(entries: usize, len: usize) -> bool {
        entries > 16 && (entries as f64).powi(2) > 100.0 * len as f64
    }
}

impl Singletons {
    /// Finds the singletons of a pattern by columns. `may_pivot` says whether the value at a place
    /// is large enough.
    pub fn find(pattern: &Lists, rows: usize, may_pivot: impl Fn(usize) -> bool) -> Self {
        let mut counts = Vec::from_iter((0..pattern.len()).map(|j| pattern[j].len()));
        let mut candidates = Vec::from_iter((0..pattern.len()).filter(|&j| counts[j] == 1));
        let mut found = Self::default();
        if candidates.is_empty() {
            return found;
        }
        let (by_rows, mut is_gone) = (pattern.transpose(rows), vec![false; rows]);
        while !candidates.is_empty() {
            let mut next = Vec::new();
            found.generations.push(candidates.into_iter().filter(|&j| {
                let left = pattern.range(j).find(|&place| !is_gone[pattern.indices[place]]);
                let Some(place) = left.filter(|&place| may_pivot(place)) else { return false };
                is_gone[pattern.indices[place]] = true;
                found.pivots.push(place);
                for &other in &by_rows[pattern.indices[place]] {
                    counts[other] -= 1;
                    next.extend(Some(other).filter(|_| counts[other] == 1));
                }
                true
            }));
            candidates = next;
        }
        found
    }

    /// What is left of the pattern for the ordering.
    pub fn rest(&self, pattern: &Lists, rows: usize) -> Rest {
        let (mut has_row, mut has_col) = (vec![true; rows], vec![true; pattern.len()]);
        self.pivots.iter().for_each(|&place| has_row[pattern.indices[place]] = false);
        self.generations.indices.iter().for_each(|&j| has_col[j] = false);
        let (cols, mut by_columns) =
            (Vec::from_iter((0..pattern.len()).filter(|&j| has_col[j])), Lists::default());
        cols.iter()
            .for_each(|&j| by_columns.push(pattern[j].iter().copied().filter(|&i| has_row[i])));
        Rest { cols, by_rows: by_columns.transpose(rows), by_columns }
    }
}
