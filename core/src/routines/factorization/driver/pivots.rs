//! The pivots of a factorization, as the caller owns them.

use std::fmt;

use super::interchanges::Interchanges;
use super::status::{PivotFailure, Status};
use crate::backend::Element;
use crate::base::{Error, Field, Result, host};
use crate::routines::factorization::op::CheckPivots;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Buffer, MatMut, MatRef, Purpose, Queue};

/// The most rows that a pivoted matrix may have, so that a row fits a 32-bit integer of either
/// sign.
pub(crate) const MOST_PIVOTED_ROWS: usize = i32::MAX as usize;

/// The row interchanges of an LU or Aasen factorization, or the column interchanges of QR, for each
/// member of a batch, on the device.
///
/// Step `i` exchanges row or column `i` with `pivots[i]`, counted from 0. The type is opaque so
/// that kernels can trust every index in it.
pub struct Pivots {
    /// A column of indices for each member.
    indices: AnyMatrix,
    /// The rows that the pivots were chosen among, once they have been written. Every index is
    /// below this.
    rows: Option<usize>,
}

impl Pivots {
    /// Allocates `len` steps for each of `count` members. An `m × n` matrix takes `min(m, n)`
    /// steps.
    pub fn new(queue: &Queue, len: usize, count: usize) -> Result<Self> {
        let indices = AnyMatrix::new(queue, Purpose::Integers, Element::Index, len, 1, count)?;
        Ok(Self { indices, rows: None })
    }

    /// Makes pivots of a buffer that has `len` elements for each of `count` members. A
    /// factorization writes 32-bit integers there, which are those of [`to_vec`](Self::to_vec).
    /// With [`Buffer::from_raw`] they reach the caller's memory with no wait.
    pub fn in_buffer(buffer: Buffer<f32>, len: usize, count: usize) -> Result<Self> {
        Ok(Self { indices: AnyMatrix::indices_in(buffer, len, count)?, rows: None })
    }

    /// Copies pivots that lie on the device, and were chosen among so many `rows`. Each member of
    /// `indices` is a column whose bits are 32-bit integers, counted from 0. It does not wait.
    ///
    /// An index that is no row is left out of the interchanges, and is recorded in `status`. That
    /// has a member for each of the pivots', and a single member of `indices` serves them all.
    pub fn from_device(
        queue: &Queue,
        rows: usize,
        indices: MatRef<f32>,
        status: &mut Status,
    ) -> Result<Self> {
        let (steps, count) = (indices.rows(), status.count());
        require!(rows <= MOST_PIVOTED_ROWS, "rows", "{rows} is more than {MOST_PIVOTED_ROWS}");
        require!(steps <= rows, "indices", "there are {steps} for {rows} rows");
        let given = indices.untyped().check_input("indices", queue, steps, 1, count)?.operand();
        let mut checked = Self::new(queue, steps, count)?;
        let status = status.begin(queue, count, PivotFailure::Singular)?.output();
        checked.write(rows, |mut pivots| {
            queue.launch(CheckPivots { given, rows, pivots: pivots.output(), status })
        })?;
        Ok(checked)
    }

    /// Pivots in scratch, for a routine that another driver calls.
    pub(crate) fn scratch(queue: &Queue, len: usize, count: usize) -> Result<Self> {
        Ok(Self { indices: queue.index_scratch(len, 1, count)?, rows: None })
    }

    /// Uploads the pivots of square matrices that were factored elsewhere: `order` indices below
    /// `order` for each member in turn. It waits for the transfer.
    pub fn from_indices(
        queue: &Queue,
        order: usize,
        count: usize,
        indices: &[usize],
    ) -> Result<Self> {
        Self::from_steps(queue, order, order, count, indices)
    }

    /// Uploads the pivots of panels of `order` rows that were factored elsewhere: `steps` indices
    /// below `order` for each of `count` members in turn, where `steps ≤ order`. It waits for the
    /// transfer.
    pub fn from_steps(
        queue: &Queue,
        order: usize,
        steps: usize,
        count: usize,
        indices: &[usize],
    ) -> Result<Self> {
        let given = indices.len();
        require!(order <= MOST_PIVOTED_ROWS, "order", "{order} is more than {MOST_PIVOTED_ROWS}");
        require!(steps <= order, "steps", "{steps} is more than the {order} rows");
        require!(
            steps.saturating_mul(count) == given,
            "indices",
            "there are {given}, not {count} times {steps}"
        );
        let mut narrow = host::with_capacity(given)?;
        for (position, &row) in indices.iter().enumerate() {
            require!(
                row < order,
                "indices",
                "entry {position} is {row}, but there are {order} rows"
            );
            narrow.push(row as u32);
        }
        let mut pivots = Self::new(queue, steps, count)?;
        pivots.indices.write(queue, &narrow)?;
        Ok(Self { rows: Some(order), ..pivots })
    }

    /// The number of steps for each member.
    pub fn steps(&self) -> usize {
        self.indices.rows()
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.indices.count()
    }

    /// Reads the indices of each member in turn. It waits for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<usize>> {
        self.rows()?;
        self.indices.read_indices(queue)
    }

    /// Reads the permutation of each member in turn: where each row of `P A`, or each column of
    /// `A P`, lay in `A`. This is LAPACK's `jpvt`, counted from 0. It waits for the queue.
    pub fn to_permutations(&self, queue: &Queue) -> Result<Vec<usize>> {
        let (rows, steps, indices) = (self.rows()?, self.steps(), self.to_vec(queue)?);
        let of_member = |member: usize| {
            let mut order = Vec::from_iter(0..rows);
            (0..steps).for_each(|step| order.swap(step, indices[member * steps + step]));
            order
        };
        let mut all = host::with_capacity(self.count().saturating_mul(rows))?;
        host::check_available(&[(rows, size_of::<usize>())])?;
        all.extend((0..self.count()).flat_map(of_member));
        Ok(all)
    }

    /// Makes the interchanges on the rows of `b`, which has as many rows as the pivots were chosen
    /// among. For the pivots of LU that is `B = P B`, and for those of QR `B = Pᵀ B`.
    #[doc(alias("laswp", "slaswp", "dlaswp", "claswp", "zlaswp"))]
    pub fn apply<T: Field>(&self, queue: &Queue, b: MatMut<T>) -> Result<()> {
        self.apply_untyped(queue, b.untyped())
    }

    /// Reverses [`apply`](Self::apply) on the rows of `b`.
    pub fn undo<T: Field>(&self, queue: &Queue, b: MatMut<T>) -> Result<()> {
        self.undo_untyped(queue, b.untyped())
    }

    pub(crate) fn apply_untyped(&self, queue: &Queue, b: AnyMut) -> Result<()> {
        b.check_size("b", queue, self.rows()?, b.cols())?;
        self.for_batch(queue, b.count())?.apply(queue, b)
    }

    pub(crate) fn undo_untyped(&self, queue: &Queue, b: AnyMut) -> Result<()> {
        b.check_size("b", queue, self.rows()?, b.cols())?;
        self.for_batch(queue, b.count())?.undo(queue, b)
    }

    fn rows(&self) -> Result<usize> {
        self.rows.ok_or_else(|| Error::invalid("pivots", "no factorization has written them"))
    }

    /// Checks that the argument `pivots` suits a factorization that interchanges the rows of `a`.
    pub(crate) fn check_output(&self, queue: &Queue, a: AnyRef) -> Result<()> {
        let (rows, count, steps) = (a.rows(), a.count(), a.rows().min(a.cols()));
        require!(
            rows <= MOST_PIVOTED_ROWS,
            "a",
            "it has {rows} rows, and pivots reach {MOST_PIVOTED_ROWS}"
        );
        self.check_steps(queue, steps, count)
    }

    /// Checks that the argument `pivots` has so many steps for each of `count` members.
    pub(crate) fn check_steps(&self, queue: &Queue, steps: usize, count: usize) -> Result<()> {
        require!(
            (self.count(), self.steps()) == (count, steps),
            "pivots",
            "they have {} members of {} steps, but must have {count} of {steps}",
            self.count(),
            self.steps()
        );
        self.check_device(queue)
    }

    /// Lets `factor` write all indices, each below `rows`. If it fails, the pivots count as never
    /// written.
    pub(crate) fn write<R>(
        &mut self,
        rows: usize,
        factor: impl FnOnce(AnyMut) -> Result<R>,
    ) -> Result<R> {
        self.rows = None;
        let outcome = factor(self.indices.view_mut())?;
        self.rows = Some(rows);
        Ok(outcome)
    }

    /// Checks the argument `pivots` as an input to `count` square systems of an order, and gives
    /// its interchanges.
    pub(crate) fn for_systems(
        &self,
        queue: &Queue,
        order: usize,
        count: usize,
    ) -> Result<Interchanges<'_>> {
        let (rows, steps) = (self.rows()?, self.steps());
        let fit = (rows, steps) == (order, order);
        require!(
            fit,
            "pivots",
            "they are {steps} steps on {rows} rows, but the matrix has order {order}"
        );
        self.for_batch(queue, count)
    }

    /// The indices, or an error if they have not been written.
    pub(crate) fn written(&self) -> Result<AnyRef<'_>> {
        self.rows().map(|_| self.indices.view())
    }

    pub(crate) fn check_device(&self, queue: &Queue) -> Result<()> {
        self.indices.view().check("pivots", queue)
    }

    fn for_batch(&self, queue: &Queue, count: usize) -> Result<Interchanges<'_>> {
        self.check_device(queue)?;
        self.indices.view().broadcast("pivots", count).map(Interchanges::new)
    }
}

impl fmt::Debug for Pivots {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Pivots({} members of {} steps)", self.count(), self.steps())
    }
}
