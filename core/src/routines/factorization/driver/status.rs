//! The outcome of a factorization, for each member of a batch.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::backend::Element;
use crate::base::{Error, Result, c64, host};
use crate::routines::elementwise::op::Fill;
use crate::routines::factorization::op::{
    AnyFailure, IN_DOUBT, INACCURATE, INVALID_PIVOT, NOT_CONVERGED, NOT_FINITE, NOT_REAL, ZeroPivot,
};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Buffer, Purpose, Queue};

/// What it means that a routine records a pivot in a status.
#[derive(Clone, Copy)]
pub(crate) enum PivotFailure {
    /// The pivot is zero.
    Singular,
    /// The pivot is not positive.
    NotPositiveDefinite,
    /// There is no pivot. The problem has no solution, for this cause.
    Undefined(&'static str),
}

/// LAPACK's `info` for each member of a batch. It stays on the device until asked for, and may be
/// reused: each factorization overwrites it.
pub struct Status {
    /// A 1 × 1 index for each member.
    info: AnyMatrix,
    /// The member that each index is for, if the last routine's batch was mixed and so was taken in
    /// another order.
    order: Option<Arc<[u32]>>,
    /// The meaning of a pivot, unless it is known that no member has failed.
    failure: Option<PivotFailure>,
}

impl Status {
    /// Allocates a status for `count` members, with no failures.
    pub fn new(queue: &Queue, count: usize) -> Result<Self> {
        AnyMatrix::new(queue, Purpose::Integers, Element::Index, 1, 1, count).map(Self::unwritten)
    }

    /// Makes a status of a buffer, with a member for each of its elements. Routines write 32-bit
    /// integers there, which are those of [`infos`](Self::infos). With [`Buffer::from_raw`] they
    /// reach the caller's memory with no wait.
    pub fn in_buffer(buffer: Buffer<f32>) -> Result<Self> {
        let count = buffer.len();
        AnyMatrix::indices_in(buffer, 1, count).map(Self::unwritten)
    }

    /// A status in scratch, for a routine that another driver calls.
    pub(crate) fn scratch(queue: &Queue, count: usize) -> Result<Self> {
        queue.index_scratch(1, 1, count).map(Self::unwritten)
    }

    fn unwritten(info: AnyMatrix) -> Self {
        Self { info, order: None, failure: None }
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.info.count()
    }

    /// Reads, for each member, the pivot at which it failed, counted from 0. That is 0 for a member
    /// whose failure has no pivot, such as one that is not finite. It waits for the queue.
    pub fn failures(&self, queue: &Queue) -> Result<Vec<Option<usize>>> {
        let pivot = |info: i32| (info != 0).then(|| info.max(1) as usize - 1);
        host::collect(self.infos(queue)?.into_iter().map(pivot))
    }

    /// Reads each member's `info`. It is 0 for success, one more than the pivot that failed, or one
    /// of the negative values that start at [`NOT_FINITE`](crate::op::NOT_FINITE). It waits for the
    /// queue.
    pub fn infos(&self, queue: &Queue) -> Result<Vec<i32>> {
        host::collect(self.read(queue)?.into_iter().map(u32::cast_signed))
    }

    /// Lists the members that failed. It waits for the queue, but if none failed it reads only a
    /// few bytes, however large the batch.
    pub fn failed_members(&self, queue: &Queue) -> Result<Vec<usize>> {
        /// Reading the status of so many members takes about as long as a launch.
        const FEW: usize = 8192;
        const RUNS: usize = 256;
        if self.failure.is_none() {
            return Ok(Vec::new());
        }
        if self.count() > FEW {
            let (all, mut runs) = (self.info.as_column(), queue.index_scratch(RUNS, 1, 1)?);
            queue.launch(AnyFailure { status: all.operand(), runs: runs.view_mut().output() })?;
            if runs.read::<u32>(queue)?.iter().all(|&any| any == 0) {
                return Ok(Vec::new());
            }
        }
        let infos = self.read(queue)?.into_iter().enumerate();
        host::collect(infos.filter_map(|(member, info)| (info != 0).then_some(member)))
    }

    /// Reads, for each member, why it failed. It waits for the queue.
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Error, Matrix, Queue, lapack::{self, Eigenpairs, Status}};
    /// # let queue = Queue::open("cpu")?;
    /// let a = Matrix::batch_from_column_major(&queue, 1, 1, 2, &[2.0, f64::NAN])?;
    /// let (mut w, mut status) = (Matrix::batch_of_zeros(&queue, 1, 1, 2)?, Status::new(&queue, 2)?);
    /// lapack::heevd(&queue, a.view().lower(), Eigenpairs::values(w.view_mut()), &mut status)?;
    /// assert!(matches!(status.errors(&queue)?[..], [None, Some(Error::NotFinite { member: 1, .. })]));
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    pub fn errors(&self, queue: &Queue) -> Result<Vec<Option<Error>>> {
        let error = |(member, info): (usize, u32)| {
            let pivot = info.checked_sub(1)? as usize;
            Some(match (info, self.failure?) {
                (INACCURATE, _) => Error::Inaccurate { member, cause: "no method finds one" },
                (IN_DOUBT, _) => {
                    Error::Inaccurate { member, cause: "the matrix is too near a lower rank" }
                }
                (INVALID_PIVOT, _) => Error::invalid(
                    "pivots",
                    format!("member {member} has one that is no row of its matrix"),
                ),
                (NOT_FINITE, _) => Error::NotFinite { member },
                (NOT_CONVERGED, _) => Error::NotConverged { member },
                (NOT_REAL, _) => Error::NotReal { member },
                (_, PivotFailure::Undefined(cause)) => Error::Undefined { member, cause },
                (_, PivotFailure::Singular) => Error::Singular { member, pivot },
                (_, PivotFailure::NotPositiveDefinite) => {
                    Error::NotPositiveDefinite { member, pivot }
                }
            })
        };
        host::collect(self.read(queue)?.into_iter().enumerate().map(error))
    }

    /// Returns the error of the first member that failed, if any did. It waits for the queue.
    pub fn check(&self, queue: &Queue) -> Result<()> {
        if self.failed_members(queue)?.is_empty() {
            return Ok(());
        }
        self.errors(queue)?.into_iter().flatten().next().map_or(Ok(()), Err)
    }

    /// The `info` of each member, in the members' order.
    pub(crate) fn read(&self, queue: &Queue) -> Result<Vec<u32>> {
        if self.failure.is_none() {
            return host::filled(0, self.count());
        }
        let stored = self.info.read::<u32>(queue)?;
        let Some(order) = &self.order else { return Ok(stored) };
        let mut by_member = host::filled(0, stored.len())?;
        order.iter().zip(stored).for_each(|(&member, info)| by_member[member as usize] = info);
        Ok(by_member)
    }

    /// Uploads each member's `info`, in which a pivot is a zero one. It waits for the transfer.
    pub(crate) fn write(&mut self, queue: &Queue, infos: &[u32]) -> Result<()> {
        self.mark_written(PivotFailure::Singular);
        self.info.write(queue, infos)
    }

    /// Notes that the host has seen a 0 for every member, so that no one need wait to read it
    /// again.
    pub(crate) fn mark_clear(&mut self) {
        self.failure = None;
    }

    /// Checks the argument `status` against a batch of `count`.
    pub(crate) fn check_output(&self, queue: &Queue, count: usize) -> Result<()> {
        let given = self.count();
        require!(given == count, "status", "it has {given} members, but the matrix has {count}");
        self.info.view().check("status", queue)
    }

    /// Checks the status against a batch of `count`, clears it, and gives it as a view for the ops
    /// to write. This is the first write of a factorization, so every other argument must have been
    /// checked.
    pub(crate) fn begin(
        &mut self,
        queue: &Queue,
        count: usize,
        failure: PivotFailure,
    ) -> Result<AnyMut<'_>> {
        self.check_output(queue, count)?;
        queue.launch(Fill::new(c64::ZERO, self.view_mut().output()))?;
        self.mark_written(failure);
        Ok(self.view_mut())
    }

    /// [`begin`](Self::begin) for a mixed batch, whose members will be taken in this order.
    pub(crate) fn begin_in_order(
        &mut self,
        queue: &Queue,
        order: &Arc<[u32]>,
        failure: PivotFailure,
    ) -> Result<()> {
        self.begin(queue, order.len(), failure)?;
        self.order = Some(order.clone());
        Ok(())
    }

    /// Notes that a routine is overwriting the `info` of every member, and what a pivot means in
    /// that routine.
    pub(crate) fn mark_written(&mut self, failure: PivotFailure) {
        (self.failure, self.order) = (Some(failure), None);
    }

    /// A range of the stored indices as a status, for a routine on part of a mixed batch to write.
    pub(crate) fn part(&mut self, indices: Range<usize>) -> Result<Self> {
        self.info.alias_members(indices).map(Self::unwritten)
    }

    /// The `info` of each member, as a batch of 1 × 1 indices.
    pub(crate) fn view_mut(&mut self) -> AnyMut<'_> {
        self.info.view_mut()
    }
}

impl fmt::Debug for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Status").field("count", &self.count()).finish_non_exhaustive()
    }
}

/// Records the first zero on the diagonal of each member in `status`.
pub(crate) fn find_zero_pivot(queue: &Queue, a: AnyRef, status: &mut Status) -> Result<()> {
    a.check("a", queue)?;
    let status = status.begin(queue, a.count(), PivotFailure::Singular)?.output();
    queue.launch(ZeroPivot { diagonal: a.diagonal().operand(), status })
}
