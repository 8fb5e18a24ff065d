//! The op that finds the inner unknowns of each partition of a long band system.

use super::partition_reduce::Partitions;
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// Solves one level of a partitioned system from the solution of the next, by back substitution in
/// the rows that [`PartitionReduce`](super::PartitionReduce) eliminated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PartitionExpand {
    /// The level.
    pub partitions: Partitions,
    /// The rows that were eliminated on this level.
    pub eliminated: Operand,
    /// The `x` of the next level, unless this is the last.
    pub outer: Option<Operand>,
    /// Receives the blocks `x₀` to `x_N`, one under the other: `(N + 1) k × r`, general. On the
    /// first level it has only the `n` unknowns that exist.
    pub x: Output,
}

impl PartitionExpand {
    /// The unknowns of `x₀` that come before the first row of `x`.
    pub fn skipped(&self) -> usize {
        if self.partitions.span == 1 { self.partitions.below } else { 0 }
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let host = |operand| unsafe { Host::<T>::new(operand, member) };
        let (level, k) = (self.partitions, self.partitions.width);
        let (eliminated, outer) = (host(&self.eliminated), self.outer.as_ref().map(host));
        let store = |block: usize, col: usize, values: &[T]| {
            for (at, &value) in (block * k..).zip(values) {
                if let Some(i) = at.checked_sub(self.skipped()).filter(|&i| i < self.x.rows()) {
                    host(&self.x).set(i, col, value);
                }
            }
        };
        // The unknowns in the order of the columns of `eliminated`: x, x_first and x_next.
        let mut known = Reused::filled(T::ZERO, 3 * k);
        for col in 0..self.x.cols() {
            for partition in 0..level.count() {
                let first = partition * level.length;
                for i in 0..2 * k {
                    let of_outer = |outer: &Host<T>| outer.stored(partition * k + i, col);
                    known[k + i] = outer.as_ref().map_or(T::ZERO, of_outer);
                }
                if outer.is_some() && partition + 1 == level.count() {
                    store(level.block_rows(), col, &known[2 * k..]);
                }
                for step in (0..level.steps(partition)).rev() {
                    for i in (0..k).rev() {
                        let row =
                            |c| eliminated.stored(level.eliminated_row(partition, step) + i, c);
                        let rest =
                            (i + 1..3 * k).fold(row(3 * k + col), |g, c| g - row(c) * known[c]);
                        known[i] = rest.quotient(row(i));
                    }
                    store(first + step + 1, col, &known[..k]);
                    known.copy_within(..k, 2 * k);
                    if first + step + 1 == level.block_rows() {
                        known.copy_within(..k, k);
                    }
                }
                store(first, col, &known[k..2 * k]);
            }
        }
    }
}

impl Operation for PartitionExpand {
    fn name(&self) -> &'static str {
        "partition_expand"
    }

    fn precision(&self) -> Precision {
        self.x.precision()
    }

    /// The size is that of `x`, and `k` is the order of the blocks.
    fn shape(&self) -> Shape {
        self.x.shape(self.partitions.width)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.eliminated].into_iter().chain(&mut self.outer), [&mut self.x], [])
    }

    reference_by_member!(x);
}
