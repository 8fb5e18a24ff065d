//! The interchanges and blocks of a Bunch-Kaufman factorization.

use std::fmt;

use super::indices::Indices;
use super::pivots::{MOST_ROWS, Steps};
use crate::error::require;
use crate::op::Operand;
use crate::view::broadcast;
use crate::{Error, Layout, Queue, Result, Uplo};

/// What [`BlockPivots`] say of column `k`, with rows counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockPivot {
    /// It has a 1 × 1 block, and row and column `k` were exchanged with these. LAPACK's `ipiv` is
    /// `row + 1`.
    Single(usize),
    /// It is one of the two columns of a 2 × 2 block, which both name the same row. That was
    /// exchanged with the block's second row in a lower triangle, and with its first in an upper
    /// one. LAPACK's `ipiv` is `−(row + 1)`.
    Double(usize),
}

impl BlockPivot {
    fn map(self, change: impl Fn(usize) -> usize) -> Self {
        match self {
            Self::Single(row) => Self::Single(change(row)),
            Self::Double(row) => Self::Double(change(row)),
        }
    }
}

/// The pivots of [`sytrf`](super::sytrf()) or [`hetrf`](super::hetrf), for each member of a batch, on
/// the device. The type is opaque so that kernels can trust every index in it.
pub struct BlockPivots {
    /// As the op has them, which sees an upper triangle with both indices reversed.
    indices: Indices,
    /// The triangle that was factored, once they have been written.
    uplo: Option<Uplo>,
}

/// An index of a triangle as the op counts it, or the reverse.
fn turned(uplo: Uplo, order: usize, index: usize) -> usize {
    if uplo == Uplo::Lower { index } else { order - 1 - index }
}

impl BlockPivots {
    /// Room for `count` matrices of an order.
    pub fn new(queue: &Queue, order: usize, count: usize) -> Result<Self> {
        require!(order <= MOST_ROWS, "order", "{order} is more than {MOST_ROWS}");
        Ok(Self { indices: Indices::new(queue, 2 * order, count)?, uplo: None })
    }

    /// The pivots of triangles that were factored elsewhere: one for each column of each member in
    /// turn. It waits for the transfer.
    ///
    /// # Errors
    /// Half of a 2 × 2 block, or a row that is outside the matrix or was already eliminated.
    pub fn from_slice(
        queue: &Queue,
        uplo: Uplo,
        order: usize,
        count: usize,
        pivots: &[BlockPivot],
    ) -> Result<Self> {
        let given = pivots.len();
        let fits = order.saturating_mul(count) == given;
        require!(fits, "pivots", "there are {given}, not {count} times {order}");
        let (turn, mut words) =
            (|index| turned(uplo, order, index), crate::host::filled(0u32, 2 * given)?);
        for start in (0..given).step_by(order.max(1)) {
            let (rows, starts) = words[2 * start..][..2 * order].split_at_mut(order);
            let mut k = 0;
            while k < order {
                let (position, pivot) = (start + turn(k), pivots[start + turn(k)]);
                let (last, row) = match pivot {
                    BlockPivot::Single(row) => (k, row),
                    BlockPivot::Double(row) => (k + 1, row),
                };
                let whole = last < order && pivots[start + turn(last)] == pivot;
                require!(whole, "pivots", "entry {position} is {pivot:?}, with no other half");
                let remains = row < order && turn(row) >= last;
                require!(
                    remains,
                    "pivots",
                    "entry {position} is {pivot:?}, not a row that remains"
                );
                (rows[k], starts[k]) = (k as u32, u32::from(last > k));
                rows[last] = turn(row) as u32;
                k = last + 1;
            }
        }
        let Self { indices, .. } = Self::new(queue, order, count)?;
        queue.write(indices.storage.memory.at(0), bytemuck::cast_slice(&words))?;
        Ok(Self { indices, uplo: Some(uplo) })
    }

    /// The order of each matrix.
    pub fn order(&self) -> usize {
        self.indices.len / 2
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.indices.count
    }

    /// One for each column of each member in turn. It waits for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<BlockPivot>> {
        let (uplo, order, words) = (self.uplo()?, self.order(), self.indices.to_vec(queue)?);
        let turn = |index| turned(uplo, order, index);
        let pivot = |position: usize| {
            let (rows, starts) = words[position / order * 2 * order..].split_at(order);
            match turn(position % order) {
                k if starts[k] == 1 => BlockPivot::Double(rows[k + 1]),
                k if k > 0 && starts[k - 1] == 1 => BlockPivot::Double(rows[k]),
                k => BlockPivot::Single(rows[k]),
            }
        };
        crate::host::collect((0..order * self.count()).map(|position| pivot(position).map(turn)))
    }

    fn uplo(&self) -> Result<Uplo> {
        self.uplo.ok_or_else(|| Error::invalid("pivots", "no factorization has written them"))
    }

    fn operand(&self) -> Operand {
        let layout = Layout::column_major(self.order(), 2);
        let layout = layout.with_batch(self.count(), self.indices.len as isize);
        Operand { layout, ..self.indices.operand() }
    }

    fn check(&self, queue: &Queue, order: usize) -> Result<()> {
        let own = self.order();
        require!(own == order, "pivots", "they have order {own}, but the matrix has {order}");
        self.indices.storage.check("pivots", queue)
    }

    /// Checks that they suit the factorization of `count` matrices of an order.
    pub(super) fn check_output(&self, queue: &Queue, order: usize, count: usize) -> Result<()> {
        let own = self.count();
        require!(own == count, "pivots", "they have {own} members, but the matrix has {count}");
        self.check(queue, order)
    }

    /// Lets `factor` write all of them for a triangle. If it fails, they are void.
    pub(super) fn write(
        &mut self,
        uplo: Uplo,
        factor: impl FnOnce(Operand) -> Result<()>,
    ) -> Result<()> {
        self.uplo = None;
        factor(self.operand())?;
        self.uplo = Some(uplo);
        Ok(())
    }

    /// All of them, as an input to `count` systems with factors in a triangle of an order.
    pub(super) fn read(
        &self,
        queue: &Queue,
        uplo: Uplo,
        order: usize,
        count: usize,
    ) -> Result<Steps> {
        let own = self.uplo()?;
        require!(own == uplo, "pivots", "they are for the {own:?} triangle, not the {uplo:?}");
        self.check(queue, order)?;
        let mut pivots = self.operand();
        pivots.layout = broadcast("pivots", pivots.layout, count)?;
        Ok(Steps { pivots, first: 0 })
    }
}

impl fmt::Debug for BlockPivots {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "BlockPivots({} members of order {})", self.count(), self.order())
    }
}
