//! Row interchanges.

use std::fmt;
use std::ops::Range;

use super::indices::Indices;
use crate::error::require;
use crate::op::{Operand, SwapRows};
use crate::view::broadcast;
use crate::{Field, MatMut, Queue, Result};

/// The most rows that a pivoted matrix may have, so that a row fits a 32-bit integer of either sign.
pub(super) const MOST_ROWS: usize = i32::MAX as usize;

/// The row interchanges of an LU or Aasen factorization, or the column interchanges of QR, for each
/// member of a batch, on the device.
///
/// Step `i` exchanges row or column `i` with `pivots[i]`, counted from 0. The type is opaque so that
/// kernels can trust every index in it.
pub struct Pivots {
    indices: Indices,
    /// A bound on every index, once they have been written.
    rows: Option<usize>,
}

impl Pivots {
    /// Room for `len` steps for each of `count` members. An `m × n` matrix takes `min(m, n)`.
    pub fn new(queue: &Queue, len: usize, count: usize) -> Result<Self> {
        Ok(Self { indices: Indices::new(queue, len, count)?, rows: None })
    }

    /// As [`new`](Self::new), for use within a call.
    pub(crate) fn scratch(queue: &Queue, len: usize, count: usize) -> Result<Self> {
        Ok(Self { indices: Indices::scratch(queue, len, count)?, rows: None })
    }

    /// The pivots of square matrices that were factored elsewhere: `order` indices below `order`
    /// for each member in turn. It waits for the transfer.
    pub fn from_indices(
        queue: &Queue,
        order: usize,
        count: usize,
        indices: &[usize],
    ) -> Result<Self> {
        Self::from_steps(queue, [order, order, count], indices)
    }

    /// The same with any number of steps up to the order.
    pub(super) fn from_steps(
        queue: &Queue,
        [order, steps, count]: [usize; 3],
        indices: &[usize],
    ) -> Result<Self> {
        assert!(steps <= order);
        let given = indices.len();
        require!(order <= MOST_ROWS, "order", "{order} is more than {MOST_ROWS}");
        require!(
            steps.saturating_mul(count) == given,
            "indices",
            "there are {given}, not {count} times {steps}"
        );
        let mut narrow = crate::host::with_capacity(given)?;
        for (position, &row) in indices.iter().enumerate() {
            require!(
                row < order,
                "indices",
                "entry {position} is {row}, but there are {order} rows"
            );
            narrow.push(row as u32);
        }
        let indices = Indices::new(queue, steps, count)?;
        queue.write(indices.storage.memory.at(0), bytemuck::cast_slice(&narrow))?;
        Ok(Self { indices, rows: Some(order) })
    }

    /// The number of steps for each member.
    pub fn steps(&self) -> usize {
        self.indices.len
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.indices.count
    }

    /// The indices of each member in turn. It waits for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<usize>> {
        self.rows()?;
        self.indices.to_vec(queue)
    }

    /// For each member in turn, where each row of `P A`, or each column of `A P`, lay in `A`. This is
    /// LAPACK's `jpvt`, counted from 0. It waits for the queue.
    pub fn to_permutations(&self, queue: &Queue) -> Result<Vec<usize>> {
        let (rows, steps, indices) = (self.rows()?, self.steps(), self.to_vec(queue)?);
        let of_member = |member: usize| {
            let mut order = Vec::from_iter(0..rows);
            (0..steps).for_each(|step| order.swap(step, indices[member * steps + step]));
            order
        };
        let mut all = crate::host::with_capacity(self.count().saturating_mul(rows))?;
        crate::host::check_available(&[(rows, size_of::<usize>())])?;
        all.extend((0..self.count()).flat_map(of_member));
        Ok(all)
    }

    /// Makes the interchanges on the rows of `b`, which has as many as they were chosen among. For
    /// those of LU that is `B = P B`, and for those of QR `B = Pᵀ B`.
    #[doc(alias("laswp", "slaswp", "dlaswp", "claswp", "zlaswp"))]
    pub fn apply<T: Field>(&self, queue: &Queue, b: MatMut<T>) -> Result<()> {
        b.check_size("b", queue, self.rows()?, b.cols())?;
        self.for_batch(queue, b.count())?.apply(queue, b)
    }

    /// The inverse of [`apply`](Self::apply).
    pub fn undo<T: Field>(&self, queue: &Queue, b: MatMut<T>) -> Result<()> {
        b.check_size("b", queue, self.rows()?, b.cols())?;
        self.for_batch(queue, b.count())?.undo(queue, b)
    }

    fn rows(&self) -> Result<usize> {
        self.rows
            .ok_or_else(|| crate::Error::invalid("pivots", "no factorization has written them"))
    }

    /// Checks that they suit the factorization of `a`.
    pub(super) fn check_output<T: Field>(&self, queue: &Queue, a: &MatMut<T>) -> Result<()> {
        let (own, needed) = ((self.count(), self.steps()), (a.count(), a.rows().min(a.cols())));
        require!(
            a.rows() <= MOST_ROWS,
            "a",
            "it has {} rows, and pivots reach {MOST_ROWS}",
            a.rows()
        );
        require!(
            own == needed,
            "pivots",
            "they have {} members of {} steps, but must have {} of {}",
            own.0,
            own.1,
            needed.0,
            needed.1
        );
        self.check_device(queue)
    }

    /// Lets `factor` write all of them for a matrix with `rows` rows. If it fails, they are void.
    pub(super) fn write<R>(
        &mut self,
        rows: usize,
        factor: impl FnOnce(&Steps) -> Result<R>,
    ) -> Result<R> {
        self.rows = None;
        let outcome = factor(&Steps { pivots: self.indices.operand(), first: 0 })?;
        self.rows = Some(rows);
        Ok(outcome)
    }

    /// Lets an op write all of them, each below `rows`. If it fails, they are void.
    pub(crate) fn overwrite(
        &mut self,
        rows: usize,
        launch: impl FnOnce(Operand) -> Result<()>,
    ) -> Result<()> {
        self.write(rows, |steps| launch(steps.pivots.clone()))
    }

    /// All of them, as an input to `count` systems of an order.
    pub(super) fn read(&self, queue: &Queue, order: usize, count: usize) -> Result<Steps> {
        let (rows, steps) = (self.rows()?, self.steps());
        let fit = (rows, steps) == (order, order);
        require!(
            fit,
            "pivots",
            "they are {steps} steps on {rows} rows, but the matrix has order {order}"
        );
        self.for_batch(queue, count)
    }

    /// All of them, once they have been written.
    pub(crate) fn written(&self) -> Result<Operand> {
        self.rows().map(|_| self.indices.operand())
    }

    pub(crate) fn check_device(&self, queue: &Queue) -> Result<()> {
        self.indices.storage.check("pivots", queue)
    }

    fn for_batch(&self, queue: &Queue, count: usize) -> Result<Steps> {
        self.check_device(queue)?;
        let mut pivots = self.indices.operand();
        pivots.layout = broadcast("pivots", pivots.layout, count)?;
        Ok(Steps { pivots, first: 0 })
    }
}

impl fmt::Debug for Pivots {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Pivots({} members of {} steps)", self.count(), self.steps())
    }
}

/// Consecutive steps of a [`Pivots`], which apply to the rows from `first` on.
pub(super) struct Steps {
    pub pivots: Operand,
    pub first: usize,
}

impl Steps {
    pub fn part(&self, steps: Range<usize>) -> Result<Self> {
        let first = self.first + steps.start;
        let layout = self.pivots.layout.block(steps, 0..1)?;
        Ok(Self { pivots: Operand { layout, ..self.pivots.clone() }, first })
    }

    /// `A = P A`, where `a` starts at row `first` of the whole matrix and runs to its last.
    pub fn apply<T: Field>(&self, queue: &Queue, a: MatMut<T>) -> Result<()> {
        self.swap(queue, a, false)
    }

    /// `A = Pᵀ A`.
    pub fn undo<T: Field>(&self, queue: &Queue, a: MatMut<T>) -> Result<()> {
        self.swap(queue, a, true)
    }

    fn swap<T: Field>(&self, queue: &Queue, a: MatMut<T>, backward: bool) -> Result<()> {
        if self.pivots.is_empty() {
            return Ok(());
        }
        queue.launch(SwapRows {
            a: a.operand(),
            pivots: self.pivots.clone(),
            first: self.first,
            backward,
        })
    }
}
