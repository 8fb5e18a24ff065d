//! The op that shortens a long band system, by QR within each of its partitions.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, first_largest};

/// The most diagonals that a partitioned band may have beside the main one.
pub const WIDEST_PARTITIONED: usize = 64;

/// One level of a partitioned band system.
///
/// With blocks of order `k`, a band of `k + 1` diagonals is block bidiagonal. Block row `j` of `N`
/// reads `Aⱼ xⱼ + Bⱼ xⱼ₊₁ = fⱼ`, where `xⱼ` has the unknowns from `j k − below` on. Rows of the
/// identity fill the last block row. The first `below` unknowns of `x₀` and the last `k − below` of
/// `x_N` do not exist, so the two blocks are taken as one.
///
/// A partition is a run of block rows. Eliminating the unknowns that only it has leaves one block
/// row, and those rows are the next level. The last level has one partition.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Partitions {
    /// The order of the band matrix, which is below 2³¹.
    pub order: usize,
    /// The diagonals that the band has below the main one.
    pub below: usize,
    /// The order `k` of the blocks, from 2 to [`WIDEST_PARTITIONED`].
    pub width: usize,
    /// The block rows of the first level for which each block row of this one stands.
    pub span: usize,
    /// The block rows in each partition but the last, which is at least 2.
    pub length: usize,
}

impl Partitions {
    /// The number of block rows.
    pub fn block_rows(&self) -> usize {
        self.order.div_ceil(self.width).div_ceil(self.span)
    }

    /// The number of partitions.
    pub fn count(&self) -> usize {
        self.block_rows().div_ceil(self.length)
    }

    /// The blocks of unknowns that a partition eliminates: those between its block rows, and on the
    /// last level `x₀` too.
    pub fn steps(&self, partition: usize) -> usize {
        let block_rows = self.length.min(self.block_rows() - partition * self.length);
        block_rows - usize::from(self.count() > 1)
    }

    /// The first of the `k` rows of [`PartitionReduce::eliminated`] that a step writes.
    pub fn eliminated_row(&self, partition: usize, step: usize) -> usize {
        (step * self.count() + partition) * self.width
    }

    /// The column of the band matrix that is unknown `j` of a block on this level.
    fn column(&self, block: usize, j: usize) -> usize {
        let padded = self.order.next_multiple_of(self.width);
        let start = padded.min(block * self.span * self.width);
        ((start + padded + j - self.below) % padded).min(self.order - 1)
    }
}

/// The matrix of one level of a partitioned system.
#[derive(Clone, Debug)]
pub enum BlockRows {
    /// The band matrix itself, on the first level. All three operands are general.
    Band {
        /// `A(j + 1 + t, j)` at `(j, t)`, with `n − 1` rows and a column for each subdiagonal.
        lower: Operand,
        /// The main diagonal: `n × 1`.
        diagonal: Operand,
        /// `A(j − t, j + 1)` at `(j, t)`, with `n − 1` rows and a column for each superdiagonal.
        upper: Operand,
    },
    /// What the level before has left.
    Reduced {
        /// The block rows `[Aⱼ Bⱼ]`, one under the other: `N k × 2 k`, general.
        blocks: Operand,
        /// The status of the partition that left each block row: `N × 1` indices.
        failures: Operand,
    },
}

/// Eliminates the inner unknowns of each of the [`Partitions`] of a level.
///
/// A step stacks the block row that is left so far on the next one, and makes their shared columns
/// triangular by reflectors, each after a row interchange that brings the largest element up. That
/// is backward stable for any matrix, since it is QR with the columns in another order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PartitionReduce {
    /// The level.
    pub partitions: Partitions,
    /// The level's matrix.
    pub rows: BlockRows,
    /// The level's right-hand sides: `n × r` on the first level and else `N k × r`, general.
    pub b: Operand,
    /// Receives each step's rows `[R E F g]`, which stand for `R x + E x_first + F x_next = g`.
    /// `x_first` is the partition's first block of unknowns, and `x_next` the one after `x`. It has
    /// `3 k + r` columns, and only the upper triangle of `R` is specified.
    pub eliminated: Output,
    /// Receives the block row `[A B f]` that each partition leaves: `2 k + r` columns. It is absent
    /// on the last level.
    pub reduced: Option<Output>,
    /// Receives an index for each partition: the first failure among its block rows and steps, as a
    /// status that names a column of the band matrix.
    pub failures: Output,
}

impl PartitionReduce {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let host = |operand| unsafe { Host::<T>::new(operand, member) };
        // SAFETY: the conditions of `reference` hold.
        let indices = |operand| unsafe { Host::<u32>::new(operand, member) };
        let (level, k, b) = (self.partitions, self.partitions.width, host(&self.b));
        let cols = self.eliminated.cols();
        // Element (i, c) of the block rows [A B f].
        let element = |i: usize, c: usize| match &self.rows {
            _ if c >= 2 * k && i < self.b.rows() => b.stored(i, c - 2 * k),
            _ if c >= 2 * k => T::ZERO,
            BlockRows::Reduced { blocks, .. } => host(blocks).stored(i, c),
            BlockRows::Band { lower, diagonal, upper } => {
                match (i / k * k + c).checked_sub(level.below) {
                    Some(j) if i.max(j) >= level.order => [T::ZERO, T::ONE][usize::from(i == j)],
                    Some(j) if j == i => host(diagonal).get(i, 0),
                    Some(j) if j < i && i - j <= lower.cols() => host(lower).get(j, i - j - 1),
                    Some(j) if j > i && j - i <= upper.cols() => host(upper).get(j - 1, j - i - 1),
                    _ => T::ZERO,
                }
            }
        };
        let failure_of = |block_row| match &self.rows {
            BlockRows::Reduced { failures, .. } => indices(failures).stored(block_row, 0),
            BlockRows::Band { .. } => 0,
        };
        // Two block rows, by rows, with their columns in the order of `eliminated`.
        let mut stack = Reused::filled(T::ZERO, 2 * k * cols);
        for partition in 0..level.count() {
            let first = partition * level.length;
            let end = level.block_rows().min(first + level.length);
            let mut failure = (first..end).map(failure_of).find(|&info| info != 0);
            for (i, row) in stack.chunks_mut(cols).skip(k).enumerate() {
                (k..cols).for_each(|c| row[c] = element(first * k + i, c - k));
            }
            for (step, next) in (first + 1..).take(level.steps(partition)).enumerate() {
                let (top, bottom) = stack.split_at_mut(k * cols);
                for (i, (top, row)) in top.chunks_mut(cols).zip(bottom.chunks_mut(cols)).enumerate()
                {
                    top.copy_from_slice(row);
                    top[..k].copy_from_slice(&row[2 * k..3 * k]);
                    top[2 * k..3 * k].fill(T::ZERO);
                    row.fill(T::ZERO);
                    if next < end {
                        (0..k).for_each(|c| row[c] = element(next * k + i, c));
                        (2 * k..cols).for_each(|c| row[c] = element(next * k + i, c - k));
                    } else {
                        // The blocks at both ends are one.
                        for c in 0..k {
                            let of_first = std::mem::replace(&mut top[k + c], T::ZERO);
                            top[c] += of_first;
                        }
                    }
                }
                for j in 0..k {
                    if !reflect(&mut stack[j * cols..], cols, j) {
                        failure.get_or_insert(level.column(next, j) as u32 + 1);
                    }
                }
                let (mut eliminated, top) =
                    (host(&self.eliminated), level.eliminated_row(partition, step));
                (0..k * cols).for_each(|at| eliminated.set(top + at / cols, at % cols, stack[at]));
            }
            if let Some(mut reduced) = self.reduced.as_deref().map(host) {
                for (i, row) in stack.chunks(cols).skip(k).enumerate() {
                    (k..cols).for_each(|c| reduced.set(partition * k + i, c - k, row[c]));
                }
            }
            indices(&self.failures).set(partition, 0, failure.unwrap_or(0));
        }
    }
}

/// Gathers column `j` of some rows of `cols` elements in the first row, by an interchange and a
/// reflector that act on the columns from `j` on. It says whether that column has a nonzero.
fn reflect<T: Field>(rows: &mut [T], cols: usize, j: usize) -> bool {
    let largest = first_largest(rows.chunks(cols).map(|row| row[j].abs1()));
    (j..cols).for_each(|c| rows.swap(c, largest * cols + c));
    let (top, rest) = rows.split_at_mut(cols);
    if top[j] == T::ZERO {
        return false;
    }
    // H = I − τ v vᴴ, where v = (1, x / (pivot (1 + s))), τ = (1 + s) / s and s = ‖x‖ / |pivot|.
    let mut squares = T::Real::ONE;
    for row in rest.chunks_mut(cols) {
        row[j] = row[j].quotient(top[j]);
        squares += (row[j] * row[j].conjugate()).real();
    }
    let s = T::from_real(squares.sqrt());
    rest.chunks_mut(cols).for_each(|row| row[j] /= T::ONE + s);
    for c in j + 1..cols {
        let dot = rest.chunks(cols).fold(top[c], |sum, row| sum + row[j].conjugate() * row[c]);
        let change = dot * ((T::ONE + s) / s);
        top[c] -= change;
        rest.chunks_mut(cols).for_each(|row| row[c] -= row[j] * change);
    }
    top[j] *= -s;
    true
}

impl Operation for PartitionReduce {
    fn name(&self) -> &'static str {
        "partition_reduce"
    }

    fn precision(&self) -> Precision {
        self.b.precision()
    }

    /// The size is that of `b`, and `k` is the order of the blocks.
    fn shape(&self) -> Shape {
        self.b.shape(self.partitions.width)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let matrix = match &mut self.rows {
            BlockRows::Band { lower, diagonal, upper } => vec![lower, diagonal, upper],
            BlockRows::Reduced { blocks, failures } => vec![blocks, failures],
        };
        let outputs = [&mut self.eliminated, &mut self.failures].into_iter();
        list_operands(matrix.into_iter().chain([&mut self.b]), outputs.chain(&mut self.reduced), [])
    }

    reference_by_member!(b);
}
