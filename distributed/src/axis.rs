//! Which rank holds which index.

use std::ops::Range;

/// The ranks `stride` apart that include this one: a row of the grid, a column, or all of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Group {
    pub size: usize,
    pub stride: usize,
    pub rank: usize,
}

impl Group {
    pub fn place(self) -> usize {
        self.rank / self.stride % self.size
    }

    pub fn rank_at(self, place: usize) -> usize {
        self.rank - self.place() * self.stride + place * self.stride
    }

    /// All places, starting with `first`.
    pub fn places_from(self, first: usize) -> impl Iterator<Item = usize> {
        (first..self.size).chain(0..first)
    }
}

/// The rows or the columns of a matrix, dealt out in blocks to the places of a group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub len: usize,
    pub block: usize,
    pub group: Group,
}

impl Axis {
    /// The same as any other rank sees it.
    pub fn of_rank(self, rank: usize) -> Self {
        Self { group: Group { rank, ..self.group }, ..self }
    }

    /// The same as another rank of its group sees it.
    pub fn at(self, place: usize) -> Self {
        self.of_rank(self.group.rank_at(place))
    }

    /// The place that holds an index.
    pub fn owner(self, index: usize) -> usize {
        index / self.block % self.group.size
    }

    pub fn owns(self, index: usize) -> bool {
        self.owner(index) == self.group.place()
    }

    /// How many of this rank's indices are below `index`. For one of them, that is its local index.
    pub fn before(self, index: usize) -> usize {
        let rounds = index / self.block / self.group.size * self.block;
        match self.group.place().cmp(&self.owner(index)) {
            std::cmp::Ordering::Less => rounds + self.block,
            std::cmp::Ordering::Equal => rounds + index % self.block,
            std::cmp::Ordering::Greater => rounds,
        }
    }

    /// The local indices of this rank's part of a range.
    pub fn local(self, range: Range<usize>) -> Range<usize> {
        self.before(range.start)..self.before(range.end)
    }

    /// The same from an index to the end.
    pub fn from(self, index: usize) -> Range<usize> {
        self.local(index..self.len)
    }

    /// How many this rank holds.
    pub fn held(self) -> usize {
        self.before(self.len)
    }

    /// The most that a rank holds.
    pub fn most_held(self) -> usize {
        self.at(0).held()
    }

    pub fn global(self, local: usize) -> usize {
        (local / self.block * self.group.size + self.group.place()) * self.block
            + local % self.block
    }

    /// The end of the block that holds an index.
    pub fn block_end(self, index: usize) -> usize {
        (index / self.block + 1).saturating_mul(self.block).min(self.len)
    }

    pub fn blocks(self) -> usize {
        self.len.div_ceil(self.block)
    }

    /// The indices of a block.
    pub fn span(self, block: usize) -> Range<usize> {
        block * self.block..self.block_end(block * self.block)
    }

    /// The size of the largest block.
    pub fn width(self) -> usize {
        self.block.min(self.len)
    }

    pub fn leading(self, len: usize) -> Self {
        Self { len, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_and_global_indices_agree_with_dealing_the_blocks_out() {
        for (len, block, size) in [(0, 3, 2), (17, 3, 4), (5, 8, 3), (12, 1, 5), (9, usize::MAX, 2)]
        {
            for place in 0..size {
                let axis =
                    Axis { len, block, group: Group { size, stride: 3, rank: 3 * place + 1 } };
                let own = Vec::from_iter((0..len).filter(|i| i / block % size == place));
                assert_eq!(Vec::from_iter((0..axis.held()).map(|i| axis.global(i))), own);
                (0..=len).for_each(|i| assert_eq!(axis.before(i), own.partition_point(|&j| j < i)));
            }
        }
    }
}
