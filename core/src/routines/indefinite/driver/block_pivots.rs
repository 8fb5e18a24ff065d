//! The interchanges and blocks of a Bunch-Kaufman factorization.

use std::fmt;

use crate::backend::Element;
use crate::base::{Error, Result, Uplo, host};
use crate::routines::factorization::driver::{Interchanges, MOST_PIVOTED_ROWS};
use crate::runtime::{AnyMatrix, AnyMut, Purpose, Queue};

/// What [`BlockPivots`] say of column `k`, with rows counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockPivot {
    /// Column `k` has a 1 × 1 block, and row and column `k` were exchanged with the given ones.
    /// LAPACK's `ipiv` is `row + 1`.
    Single(usize),
    /// Column `k` is one of the two columns of a 2 × 2 block, which both name the same row. That
    /// row was exchanged with the block's second row in a lower triangle, and with its first in an
    /// upper one. LAPACK's `ipiv` is `−(row + 1)`.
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

/// The pivots of [`sytrf`](crate::lapack::sytrf) or [`hetrf`](crate::lapack::hetrf), for each
/// member of a batch, on the device. The type is opaque so that kernels can trust every index in
/// it.
pub struct BlockPivots {
    /// Two columns for each member, as the op writes them: the row that each row was exchanged
    /// with, and a 1 where a 2 × 2 block starts. The op sees an upper triangle with both indices
    /// reversed.
    indices: AnyMatrix,
    /// The triangle that was factored, once they have been written.
    uplo: Option<Uplo>,
}

/// Converts an index of a triangle to the index in the lower triangle that the op sees, or back.
fn reversed_if_upper(uplo: Uplo, order: usize, index: usize) -> usize {
    if uplo == Uplo::Lower { index } else { order - 1 - index }
}

impl BlockPivots {
    /// Allocates the pivots of `count` matrices of an order.
    pub fn new(queue: &Queue, order: usize, count: usize) -> Result<Self> {
        require!(order <= MOST_PIVOTED_ROWS, "order", "{order} is more than {MOST_PIVOTED_ROWS}");
        Ok(Self {
            indices: AnyMatrix::new(queue, Purpose::Integers, Element::Index, order, 2, count)?,
            uplo: None,
        })
    }

    /// Pivots in scratch, for a routine that another driver calls.
    pub(crate) fn scratch(queue: &Queue, order: usize, count: usize) -> Result<Self> {
        Ok(Self { indices: queue.index_scratch(order, 2, count)?, uplo: None })
    }

    /// Uploads the pivots of triangles that were factored elsewhere: one for each column of each
    /// member in turn. It waits for the transfer.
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
        let (as_lower, mut words) =
            (|index| reversed_if_upper(uplo, order, index), host::filled(0u32, 2 * given)?);
        for start in (0..given).step_by(order.max(1)) {
            let (rows, starts) = words[2 * start..][..2 * order].split_at_mut(order);
            let mut k = 0;
            while k < order {
                let (position, pivot) = (start + as_lower(k), pivots[start + as_lower(k)]);
                let (last, row) = match pivot {
                    BlockPivot::Single(row) => (k, row),
                    BlockPivot::Double(row) => (k + 1, row),
                };
                let whole = last < order && pivots[start + as_lower(last)] == pivot;
                require!(whole, "pivots", "entry {position} is {pivot:?}, with no other half");
                let remains = row < order && as_lower(row) >= last;
                require!(
                    remains,
                    "pivots",
                    "entry {position} is {pivot:?}, not a row that remains"
                );
                (rows[k], starts[k]) = (k as u32, u32::from(last > k));
                rows[last] = as_lower(row) as u32;
                k = last + 1;
            }
        }
        let Self { mut indices, .. } = Self::new(queue, order, count)?;
        indices.write(queue, &words)?;
        Ok(Self { indices, uplo: Some(uplo) })
    }

    /// The order of each matrix.
    pub fn order(&self) -> usize {
        self.indices.rows()
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.indices.count()
    }

    /// Reads a pivot for each column of each member in turn. It waits for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<BlockPivot>> {
        let (uplo, order, words) = (self.uplo()?, self.order(), self.indices.read_indices(queue)?);
        let as_lower = |index| reversed_if_upper(uplo, order, index);
        let pivot = |position: usize| {
            let (rows, starts) = words[position / order * 2 * order..].split_at(order);
            match as_lower(position % order) {
                k if starts[k] == 1 => BlockPivot::Double(rows[k + 1]),
                k if k > 0 && starts[k - 1] == 1 => BlockPivot::Double(rows[k]),
                k => BlockPivot::Single(rows[k]),
            }
        };
        host::collect((0..order * self.count()).map(|position| pivot(position).map(as_lower)))
    }

    fn uplo(&self) -> Result<Uplo> {
        self.uplo.ok_or_else(|| Error::invalid("pivots", "no factorization has written them"))
    }

    fn check(&self, queue: &Queue, order: usize) -> Result<()> {
        let given = self.order();
        require!(given == order, "pivots", "they have order {given}, but the matrix has {order}");
        self.indices.view().check("pivots", queue)
    }

    /// Checks that the argument `pivots` suits the factorization of `count` matrices of an order.
    pub(super) fn check_output(&self, queue: &Queue, order: usize, count: usize) -> Result<()> {
        let given = self.count();
        require!(given == count, "pivots", "they have {given} members, but the matrix has {count}");
        self.check(queue, order)
    }

    /// Lets `factor` write all indices for a triangle. If it fails, the pivots count as never
    /// written.
    pub(super) fn write(
        &mut self,
        uplo: Uplo,
        factor: impl FnOnce(AnyMut) -> Result<()>,
    ) -> Result<()> {
        self.uplo = None;
        factor(self.indices.view_mut())?;
        self.uplo = Some(uplo);
        Ok(())
    }

    /// Checks the argument `pivots` as an input to `count` systems with factors in a triangle of an
    /// order, and gives its interchanges.
    pub(super) fn for_systems(
        &self,
        queue: &Queue,
        uplo: Uplo,
        order: usize,
        count: usize,
    ) -> Result<Interchanges<'_>> {
        let given = self.uplo()?;
        require!(given == uplo, "pivots", "they are for the {given:?} triangle, not the {uplo:?}");
        self.check(queue, order)?;
        self.indices.view().broadcast("pivots", count).map(Interchanges::new)
    }
}

impl fmt::Debug for BlockPivots {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "BlockPivots({} members of order {})", self.count(), self.order())
    }
}
