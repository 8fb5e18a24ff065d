//! The members that are launched together: where they lie, or in a padded copy.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use crate::backend::tuning::{Driver, driver_parameters};
use crate::backend::{Element, Operand, Output, Sizes};
use crate::base::{Layout, Precision, Result};
use crate::routines::factorization::driver::Status;
use crate::routines::mixed::members::{Members, equal_runs};
use crate::routines::mixed::op::Repack;
use crate::routines::mixed::view::AnyBatch;
use crate::routines::recursion::NEVER;
use crate::runtime::{AnyMatrix, Exclusive, Queue};

driver_parameters! {
    /// How the classes of a mixed batch are enqueued.
    pub(crate) struct MixedParameters {
        /// Whether the classes take two streams in turn, so that the last blocks of one launch
        /// leave space for the first of another.
        overlap: bool = false, tuned NEVER;
    }
}

pub(crate) const MIXED: Driver<MixedParameters> = Driver::new("mixed");

/// The classes of a call's leading batch, whose members decide how all of the call's batches are
/// grouped.
pub(super) struct Classes<'a> {
    lead: &'a Members,
    /// The leading batch's first class, which has its largest members. An empty batch has none.
    largest: Option<Operand>,
}

impl<'a> Classes<'a> {
    pub fn of<A>(queue: &Queue, lead: &AnyBatch<'a, A>) -> Self {
        Self {
            lead: lead.members,
            largest: classes_of(lead.members, queue).next().map(|class| class.operand(lead)),
        }
    }

    /// Enqueues the work of each class on the queue that the class has, with their kernels compiled
    /// side by side.
    pub fn for_each(
        self,
        queue: &Queue,
        routine: &'static str,
        work: &mut dyn FnMut(&Class) -> Result<()>,
    ) -> Result<()> {
        let Some(largest) = &self.largest else { return Ok(()) };
        let overlaps = self.lead.classes.len() > 1
            && queue.parameters(&MIXED, largest.precision(), largest.shape(0)).overlap;
        // The classes have no member in common, so the two streams never touch the same element.
        let work = RefCell::new(work);
        let every_other = |queue: &Queue, first| {
            let mut classes = classes_of(self.lead, queue).skip(first).step_by(2);
            classes.try_for_each(|class| work.borrow_mut()(&class))
        };
        queue.with_dry_run(routine, largest, &mut |queue| {
            queue.overlap(overlaps, |queue| every_other(queue, 0), |queue| every_other(queue, 1))
        })
    }
}

/// The classes of a table's members, from the largest members to the smallest.
pub(super) fn classes_of<'a>(
    lead: &'a Members,
    queue: &'a Queue,
) -> impl Iterator<Item = Class<'a>> {
    lead.classes.iter().cloned().enumerate().map(move |(index, places)| Class {
        queue,
        index,
        lead,
        places,
    })
}

/// A class of a call's leading batch, or a part of one.
#[derive(Clone)]
pub(super) struct Class<'a> {
    /// The queue on which the class's work goes.
    pub queue: &'a Queue,
    /// Which of the leading batch's classes this is, or is part of.
    pub index: usize,
    lead: &'a Members,
    /// The class's range in the leading batch's sorted order of members.
    places: Range<usize>,
}

/// What fills a padded copy beside a member.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Padding {
    Zeros,
    Identity,
}

impl Class<'_> {
    /// The numbers of the class's members.
    pub fn members(&self) -> &[u32] {
        &self.lead.order.on_host[self.places.clone()]
    }

    /// Splits the class into parts whose leading members have one size.
    pub fn by_size(&self) -> Vec<Self> {
        self.runs(|member| {
            let member = self.lead.all.on_host[member];
            [member.rows, member.cols]
        })
    }

    /// Splits the class into runs of members that have one key.
    pub fn runs<K: PartialEq>(&self, key: impl Fn(usize) -> K) -> Vec<Self> {
        let runs = equal_runs(self.places.start, self.members(), |&member| key(member as usize));
        runs.into_iter().map(|places| Self { places, ..*self }).collect()
    }

    /// The class's part of a status that is [in the leading batch's order](Status::begin_in_order).
    pub fn status(&self, whole: &mut Status) -> Result<Status> {
        whole.part(self.places.clone())
    }

    /// The most rows and the most columns that the class's members have in a batch.
    pub fn bounds<A>(&self, batch: &AnyBatch<A>) -> [usize; 2] {
        let sizes = self.members().iter().map(|&member| batch.size(member as usize));
        sizes.fold([0; 2], |[most_rows, most_cols], [rows, cols]| {
            [most_rows.max(rows), most_cols.max(cols)]
        })
    }

    /// The class's members of a batch, as an input of mixed sizes.
    pub fn operand<A>(&self, batch: &AnyBatch<A>) -> Operand {
        let [rows, cols] = self.bounds(batch);
        // The strides only say whether the members are transposed. Their real ones are in the
        // table.
        let (row_stride, col_stride) = if batch.is_transposed { (2, 1) } else { (1, 2) };
        let layout =
            Layout::strided(rows, cols, row_stride, col_stride).with_batch(self.places.len(), 0);
        let sizes = Sizes {
            table: batch.members.all.shared(),
            order: self.lead.order.shared(),
            places: self.places.clone(),
        };
        Operand {
            conjugated: batch.conjugated,
            structure: batch.structure,
            sizes: Some(Arc::new(sizes)),
            ..Operand::new(batch.storage.memory.clone(), Element::Scalar(batch.precision), layout)
        }
    }

    /// The class's members of a batch, as an output of mixed sizes.
    #[allow(unsafe_code, reason = "a mixed batch is a kind of view")]
    pub fn output(&self, batch: &mut AnyBatch<Exclusive>) -> Output {
        // SAFETY: the batch is the only view of its elements, and is borrowed mutably.
        unsafe { Output::assume_exclusive(self.operand(batch)) }
    }

    /// Scratch of a size for each of the class's members.
    pub fn scratch(&self, precision: Precision, [rows, cols]: [usize; 2]) -> Result<AnyMatrix> {
        self.queue.scratch(precision, rows, cols, self.places.len())
    }

    /// Scratch that could hold the class's members of a batch.
    pub fn scratch_for<A>(&self, batch: &AnyBatch<A>) -> Result<AnyMatrix> {
        self.scratch(batch.precision, self.bounds(batch))
    }

    /// Copies the class's members of a batch to the top left of matrices of one size.
    pub fn padded<A>(
        &self,
        batch: &AnyBatch<A>,
        size: [usize; 2],
        padding: Padding,
    ) -> Result<AnyMatrix> {
        let mut copy = self.scratch(batch.precision, size)?;
        let op = Repack::new(self.operand(batch), copy.view_mut().output());
        self.queue.launch(Repack { ones: padding == Padding::Identity, ..op }).map(|()| copy)
    }

    /// [`padded`](Self::padded) at the least size, with zeros.
    pub fn copied<A>(&self, batch: &AnyBatch<A>) -> Result<AnyMatrix> {
        self.padded(batch, self.bounds(batch), Padding::Zeros)
    }

    /// Copies the class's members back from a [`padded`](Self::padded) copy.
    pub fn restore(&self, from: &AnyMatrix, to: &mut AnyBatch<Exclusive>) -> Result<()> {
        self.queue
            .launch(Repack { back: true, ..Repack::new(from.view().operand(), self.output(to)) })
    }

    /// Copies the class's square members for a factorization, each below and right of an identity.
    ///
    /// The padding is then eliminated first, and never meets a member's values. Padding that came
    /// last would turn to NaN beside an infinity, and could be chosen as a pivot or blamed for a
    /// failure.
    pub fn padded_for_factoring(&self, batch: &AnyBatch<Exclusive>) -> Result<AnyMatrix> {
        let mut copy = self.scratch_for(batch)?;
        let op = Repack::new(self.operand(batch), copy.view_mut().output());
        self.queue.launch(Repack { ones: true, padding_first: true, ..op }).map(|()| copy)
    }

    /// Copies the factors of [`padded_for_factoring`](Self::padded_for_factoring) back, and counts
    /// the status and any pivots from each member's first row. `pivots` are those of the copy, and
    /// where the members' pivots go.
    pub fn restore_factors(
        &self,
        from: &AnyMatrix,
        to: &mut AnyBatch<Exclusive>,
        status: &mut Status,
        pivots: Option<(Operand, Output)>,
    ) -> Result<()> {
        let op = Repack::new(from.view().operand(), self.output(to));
        let status = Some(status.view_mut().output());
        self.queue.launch(Repack { back: true, padding_first: true, status, pivots, ..op })
    }
}
