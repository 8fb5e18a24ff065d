//! The index arithmetic of the block-cyclic layout: which rank holds which row or column.

use std::ops::Range;

/// The ranks `stride` apart that include `rank`: a row of the grid, a column, or all of it. A
/// rank's *place* is its index within the group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Group {
    pub size: usize,
    pub stride: usize,
    pub rank: usize,
}

impl Group {
    /// Returns the place of `self.rank` in the group.
    pub fn place(self) -> usize {
        self.rank / self.stride % self.size
    }

    /// Returns the number in the grid of the rank at a place.
    pub fn rank_at(self, place: usize) -> usize {
        self.rank - self.place() * self.stride + place * self.stride
    }

    /// Returns all places in cyclic order, starting with `first`.
    pub fn places_from(self, first: usize) -> impl Iterator<Item = usize> {
        (first..self.size).chain(0..first)
    }
}

/// The `len` rows or columns of a matrix, dealt out in blocks of `block` to the places of a group
/// in turn. "This rank" is `group.rank`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub len: usize,
    pub block: usize,
    pub group: Group,
}

impl Axis {
    /// Returns this axis as any other rank of the grid sees it.
    pub fn of_rank(self, rank: usize) -> Self {
        Self { group: Group { rank, ..self.group }, ..self }
    }

    /// Returns this axis as the rank at another place of the group sees it.
    pub fn at(self, place: usize) -> Self {
        self.of_rank(self.group.rank_at(place))
    }

    /// Returns the place that holds a global index, as ScaLAPACK's `indxg2p` does.
    pub fn owner(self, index: usize) -> usize {
        index / self.block % self.group.size
    }

    /// Whether this rank holds a global index.
    pub fn owns(self, index: usize) -> bool {
        self.owner(index) == self.group.place()
    }

    /// Counts this rank's indices below the global `index`. If this rank holds `index`, that is its
    /// local index, as from `indxg2l`.
    pub fn count_before(self, index: usize) -> usize {
        let rounds = index / self.block / self.group.size * self.block;
        match self.group.place().cmp(&self.owner(index)) {
            std::cmp::Ordering::Less => rounds + self.block,
            std::cmp::Ordering::Equal => rounds + index % self.block,
            std::cmp::Ordering::Greater => rounds,
        }
    }

    /// Returns the local indices of this rank's part of a global range.
    pub fn local(self, range: Range<usize>) -> Range<usize> {
        self.count_before(range.start)..self.count_before(range.end)
    }

    /// Returns the local indices of this rank's part of the global range `index..len`.
    pub fn local_from(self, index: usize) -> Range<usize> {
        self.local(index..self.len)
    }

    /// Counts the indices that this rank holds, as `numroc` does.
    pub fn local_len(self) -> usize {
        self.count_before(self.len)
    }

    /// Counts the indices of place 0, which holds the most.
    pub fn max_local_len(self) -> usize {
        self.at(0).local_len()
    }

    /// Returns the global index of a local one, as `indxl2g` does.
    pub fn global(self, local: usize) -> usize {
        (local / self.block * self.group.size + self.group.place()) * self.block
            + local % self.block
    }

    /// The end of the block that holds an index.
    pub fn block_end(self, index: usize) -> usize {
        (index / self.block + 1).saturating_mul(self.block).min(self.len)
    }

    /// Counts the blocks on all ranks, of which the last may be short.
    pub fn blocks(self) -> usize {
        self.len.div_ceil(self.block)
    }

    /// Returns the global indices of a block.
    pub fn block_range(self, block: usize) -> Range<usize> {
        block * self.block..self.block_end(block * self.block)
    }

    /// The size of the largest block.
    pub fn width(self) -> usize {
        self.block.min(self.len)
    }

    /// Returns the axis of the first `len` indices.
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
                let expected = Vec::from_iter((0..len).filter(|i| i / block % size == place));
                assert_eq!(Vec::from_iter((0..axis.local_len()).map(|i| axis.global(i))), expected);
                (0..=len).for_each(|i| {
                    assert_eq!(axis.count_before(i), expected.partition_point(|&j| j < i))
                });
            }
        }
    }
}
