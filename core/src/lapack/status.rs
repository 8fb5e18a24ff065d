//! The outcome of a factorization, for each member of a batch.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::indices::Indices;
use crate::error::require;
use crate::op::{Fill, NOT_CONVERGED, NOT_FINITE, Operand, ZeroPivot};
use crate::{Error, Field, MatRef, Queue, Result, c64};

/// LAPACK's `info` for each member of a batch. It stays on the device until asked for, and may be
/// reused: each factorization overwrites it.
pub struct Status {
    info: Indices,
    /// Where its members start in `info`'s storage.
    first: usize,
    /// The member at each place, if the last routine's batch was mixed.
    order: Option<Arc<[u32]>>,
    /// Makes the last routine's error from a member and a pivot.
    failure: Option<fn(usize, usize) -> Error>,
}

impl Status {
    /// A status for `count` members, with no failures.
    pub fn new(queue: &Queue, count: usize) -> Result<Self> {
        Ok(Self { info: Indices::new(queue, 1, count)?, first: 0, order: None, failure: None })
    }

    /// As [`new`](Self::new), for a routine to write within a call.
    pub(crate) fn scratch(queue: &Queue, count: usize) -> Result<Self> {
        Ok(Self { info: Indices::scratch(queue, 1, count)?, first: 0, order: None, failure: None })
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.info.count
    }

    /// For each member, the pivot at which it failed, counted from 0. That is 0 for one that an eigensolver
    /// found not to be finite, or on which it did not converge. It waits for the queue.
    pub fn failures(&self, queue: &Queue) -> Result<Vec<Option<usize>>> {
        let pivot = |info: usize| {
            if matches!(info as u32, NOT_FINITE | NOT_CONVERGED) {
                Some(0)
            } else {
                info.checked_sub(1)
            }
        };
        crate::host::collect(self.read(queue)?.into_iter().map(pivot))
    }

    /// For each member, why it failed. It waits for the queue.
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
        let error = |(member, info): (usize, usize)| match info as u32 {
            NOT_FINITE => Some(Error::NotFinite { member }),
            NOT_CONVERGED => Some(Error::NotConverged { member }),
            _ => Some(self.failure?(member, info.checked_sub(1)?)),
        };
        crate::host::collect(self.read(queue)?.into_iter().enumerate().map(error))
    }

    /// The error of the first member that failed, if any did. It waits for the queue.
    pub fn check(&self, queue: &Queue) -> Result<()> {
        self.errors(queue)?.into_iter().flatten().next().map_or(Ok(()), Err)
    }

    fn read(&self, queue: &Queue) -> Result<Vec<usize>> {
        if self.failure.is_none() {
            return crate::host::filled(0, self.count());
        }
        let stored = self.info.to_vec(queue)?;
        let mut all = crate::host::collect(stored.iter().copied())?;
        for (&member, info) in self.order.iter().flat_map(|order| order.iter()).zip(stored) {
            all[member as usize] = info;
        }
        Ok(all)
    }

    /// Records the first zero on the diagonal of each member.
    pub(crate) fn find_zero_pivot<T: Field>(&mut self, queue: &Queue, a: MatRef<T>) -> Result<()> {
        self.begin(queue, a.count(), singular)?;
        queue.launch(ZeroPivot { diagonal: a.diagonal().operand(), status: self.operand() })
    }

    /// The status as an operand, cleared for a driver that records matrices which are not finite or do not converge.
    pub(crate) fn cleared(&mut self, queue: &Queue) -> Result<Operand> {
        self.begin(queue, self.count(), singular).map(|()| self.operand())
    }

    /// Checks it against a batch of `count`.
    pub(super) fn check_output(&self, queue: &Queue, count: usize) -> Result<()> {
        let own = self.count();
        require!(own == count, "status", "it has {own} members, but the matrix has {count}");
        self.info.storage.check("status", queue)
    }

    /// Checks it against a batch of `count` and clears it: the first write of a factorization.
    pub(super) fn begin(
        &mut self,
        queue: &Queue,
        count: usize,
        failure: fn(usize, usize) -> Error,
    ) -> Result<()> {
        self.check_output(queue, count)?;
        queue.launch(Fill::new(c64::ZERO, self.operand()))?;
        self.written_by(failure);
        Ok(())
    }

    /// Notes that every place is being written afresh, by a routine with this kind of failure.
    pub(super) fn written_by(&mut self, failure: fn(usize, usize) -> Error) {
        (self.failure, self.order) = (Some(failure), None);
    }

    /// The same for a batch whose members will be taken in this order.
    pub(crate) fn begin_in_order(
        &mut self,
        queue: &Queue,
        order: &Arc<[u32]>,
        failure: fn(usize, usize) -> Error,
    ) -> Result<()> {
        self.begin(queue, order.len(), failure).map(|()| self.order = Some(order.clone()))
    }

    /// Some of its places, for a routine to write.
    pub(crate) fn part(&self, places: Range<usize>) -> Self {
        let info = Indices { storage: self.info.storage.alias(), len: 1, count: places.len() };
        Self { info, first: self.first + places.start, order: None, failure: None }
    }

    pub(crate) fn operand(&mut self) -> Operand {
        let all = self.info.operand();
        Operand { layout: all.layout.with_offset(self.first), ..all }
    }
}

pub(crate) fn singular(member: usize, pivot: usize) -> Error {
    Error::Singular { member, pivot }
}

pub(crate) fn indefinite(member: usize, pivot: usize) -> Error {
    Error::NotPositiveDefinite { member, pivot }
}

impl fmt::Debug for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Status").field("count", &self.count()).finish_non_exhaustive()
    }
}
