//! Compressed lists of indices, which hold the patterns of sparse matrices and the trees of their
//! fronts.

use std::ops::{Index, Range};

/// A list of indices for each of some lines, such as the rows of each column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lists {
    /// Where each line's indices start, followed by the number of all indices.
    pub starts: Vec<usize>,
    pub indices: Vec<usize>,
}

impl Default for Lists {
    fn default() -> Self {
        Self { starts: vec![0], indices: Vec::new() }
    }
}

impl Lists {
    /// Sorts pairs of a line and an index by their lines, and otherwise keeps their order.
    pub fn grouped(lines: usize, pairs: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut starts = vec![0; lines + 2];
        pairs.clone().for_each(|(line, _)| starts[line + 2] += 1);
        (1..starts.len()).for_each(|line| starts[line] += starts[line - 1]);
        let mut indices = vec![0; starts[lines + 1]];
        pairs.for_each(|(line, index)| {
            indices[starts[line + 1]] = index;
            starts[line + 1] += 1;
        });
        starts.pop();
        Self { starts, indices }
    }

    /// The number of lines.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where a line's indices lie in `indices`.
    #[inline]
    pub fn range(&self, line: usize) -> Range<usize> {
        self.starts[line]..self.starts[line + 1]
    }

    /// Adds a line.
    pub fn push(&mut self, indices: impl IntoIterator<Item = usize>) {
        self.indices.extend(indices);
        self.starts.push(self.indices.len());
    }

    /// Each line and index, line by line.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        (0..self.len()).flat_map(|line| self[line].iter().map(move |&index| (line, index)))
    }

    /// The lines that list each of so many indices, ascending.
    pub fn transpose(&self, indices: usize) -> Self {
        Self::grouped(indices, self.pairs().map(|(line, index)| (index, line)))
    }
}

impl Index<usize> for Lists {
    type Output = [usize];

    #[inline]
    fn index(&self, line: usize) -> &[usize] {
        &self.indices[self.range(line)]
    }
}

/// The position of each index in a permutation.
pub fn inverse(order: &[usize]) -> Vec<usize> {
    let mut positions = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &index)| positions[index] = position);
    positions
}
