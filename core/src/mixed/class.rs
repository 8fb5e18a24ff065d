//! The members that are launched together: where they lie, or in a padded copy.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use super::table::{Members, runs};
use super::{Batch, BatchMut};
use crate::lapack::Status;
use crate::op::{Element, Operand, Repack, Sizes};
use crate::tuning::driver_param;
use crate::{Field, Layout, Matrix, Queue, Result, Scalar};

/// Some places in the order of a call's leading batch.
#[derive(Clone)]
pub(super) struct Class<'a> {
    pub queue: &'a Queue,
    /// Which of that batch's classes it is, or is part of.
    pub index: usize,
    lead: &'a Members,
    places: Range<usize>,
}

impl Members {
    pub(super) fn classes<'a>(&'a self, queue: &'a Queue) -> impl Iterator<Item = Class<'a>> {
        let class = move |(index, places)| Class { queue, index, lead: self, places };
        self.classes.iter().cloned().enumerate().map(class)
    }
}

impl<T: Scalar, A> Batch<'_, T, A> {
    /// Enqueues the work of each class on the queue that it has, with their kernels compiled side by side.
    pub(super) fn each_class(
        &self,
        queue: &Queue,
        routine: &'static str,
        work: impl FnMut(&Class) -> Result<()>,
    ) -> Result<()> {
        let Some(largest) = self.members.classes(queue).next() else { return Ok(()) };
        let (largest, work) = (largest.operand(self), RefCell::new(work));
        // The last blocks of one launch leave room for the first of another.
        let overlaps = self.members.classes.len() > 1
            && driver_param(queue, "mixed", T::PRECISION, largest.shape(0), "overlap") > Some(0);
        let every_other = |queue: &Queue, first| {
            let mut classes = self.members.classes(queue).skip(first).step_by(2);
            classes.try_for_each(|class| work.borrow_mut()(&class))
        };
        queue.with_rehearsal(routine, &largest, |queue| {
            queue.overlap(overlaps, |own| every_other(own, 0), |own| every_other(own, 1))
        })
    }
}

impl Class<'_> {
    pub fn members(&self) -> &[u32] {
        &self.lead.order.1[self.places.clone()]
    }

    /// Its parts whose leading members have one size.
    pub fn by_size(&self) -> impl Iterator<Item = Self> {
        self.runs(|member| {
            let own = self.lead.all.1[member];
            [own.rows, own.cols]
        })
    }

    /// Its runs of members that have one key.
    pub fn runs<K: PartialEq>(&self, key: impl Fn(usize) -> K) -> impl Iterator<Item = Self> {
        runs(self.places.start, self.members(), |&member| key(member as usize))
            .into_iter()
            .map(|places| Self { places, ..*self })
    }

    /// Its part of a status that is [in the leading batch's order](Status::begin_in_order).
    pub fn status(&self, whole: &Status) -> Status {
        whole.part(self.places.clone())
    }

    /// The most rows and columns of its members in a batch.
    pub fn bounds<T: Scalar, A>(&self, batch: &Batch<T, A>) -> [usize; 2] {
        let sizes = self.members().iter().map(|&member| batch.size(member as usize));
        sizes.fold([0; 2], |most, own| [most[0].max(own[0]), most[1].max(own[1])])
    }

    pub fn operand<T: Scalar, A>(&self, batch: &Batch<T, A>) -> Operand {
        let ([rows, cols], Members { all, .. }, order) =
            (self.bounds(batch), batch.members, &self.lead.order);
        let [down, along] = if batch.is_turned { [2, 1] } else { [1, 2] };
        let layout = Layout::strided(rows, cols, down, along).with_batch(self.places.len(), 0);
        let sizes = Sizes {
            table: (all.0.memory.clone(), all.1.clone()),
            order: (order.0.memory.clone(), order.1.clone()),
            places: self.places.clone(),
        };
        Operand {
            conjugated: batch.conjugated,
            structure: batch.structure,
            sizes: Some(Arc::new(sizes)),
            ..Operand::new(batch.storage.memory.clone(), Element::Scalar(T::PRECISION), layout)
        }
    }

    /// Scratch of a size for each member.
    pub fn room<T: Scalar>(&self, [rows, cols]: [usize; 2]) -> Result<Matrix<T>> {
        Matrix::scratch(self.queue, rows, cols, self.places.len())
    }

    /// A copy of its members, in matrices of a size that are filled up with zeros, or with the identity.
    pub fn padded<T: Field, A>(
        &self,
        batch: &Batch<T, A>,
        size: [usize; 2],
        ones: bool,
    ) -> Result<Matrix<T>> {
        let mut room = self.room(size)?;
        let (mixed, padded) = (self.operand(batch), room.view_mut().operand());
        self.queue.launch(Repack { ones, ..Repack::new(mixed, padded) }).map(|()| room)
    }

    /// The same at the least size, with zeros.
    pub fn copied<T: Field, A>(&self, batch: &Batch<T, A>) -> Result<Matrix<T>> {
        self.padded(batch, self.bounds(batch), false)
    }

    /// Copies its members back.
    pub fn restore<T: Field>(&self, from: &Matrix<T>, to: &BatchMut<T>) -> Result<()> {
        let (mixed, padded) = (self.operand(to), from.view().operand());
        self.queue.launch(Repack { back: true, ..Repack::new(mixed, padded) })
    }

    /// A copy of its square members for a factorization, each below and right of an identity.
    ///
    /// The padding is then eliminated first, and never meets a member's values. Padding that came last would turn to
    /// NaN beside an infinity, and could be chosen as a pivot or blamed for a failure.
    pub fn padded_for_factoring<T: Field>(&self, batch: &BatchMut<T>) -> Result<Matrix<T>> {
        let mut copy = self.room(self.bounds(batch))?;
        let op = Repack::new(self.operand(batch), copy.view_mut().operand());
        self.queue.launch(Repack { ones: true, padding_first: true, ..op }).map(|()| copy)
    }

    /// Copies the factors of [`padded_for_factoring`](Self::padded_for_factoring) back, and counts the status and
    /// any pivots from each member's first row. `pivots` are those of the copy, and where the members' go.
    pub fn restore_factors<T: Field>(
        &self,
        from: &Matrix<T>,
        to: &BatchMut<T>,
        status: &mut Status,
        pivots: Option<[Operand; 2]>,
    ) -> Result<()> {
        let op = Repack::new(self.operand(to), from.view().operand());
        let status = Some(status.operand());
        self.queue.launch(Repack { back: true, padding_first: true, status, pivots, ..op })
    }
}
