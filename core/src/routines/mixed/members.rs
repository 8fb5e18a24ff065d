//! The members of a table as the drivers know them: where each lies, and in which class it is
//! launched.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use crate::backend::{Member, Memory, size_class};
use crate::base::{Result, host};
use crate::runtime::{Queue, Storage};

/// A list that is kept both on the device and on the host.
pub(super) struct Mirrored<T> {
    pub on_device: Storage,
    pub on_host: Arc<[T]>,
}

impl<T: Pod> Mirrored<T> {
    /// Uploads a list. It waits for the transfer.
    fn new(queue: &Queue, list: Vec<T>) -> Result<Self> {
        Ok(Self { on_device: queue.upload(&list)?, on_host: list.into() })
    }

    /// Handles to both copies, for an op to keep.
    pub fn shared(&self) -> (Memory, Arc<[T]>) {
        (self.on_device.memory.clone(), self.on_host.clone())
    }
}

/// The members of a table, sorted into classes.
pub(super) struct Members {
    /// The place and size of each member, in the caller's order.
    pub all: Mirrored<Member>,
    /// The numbers of the members, sorted by class and then by size, largest first.
    pub order: Mirrored<u32>,
    /// The range of each class in `order`.
    pub classes: Vec<Range<usize>>,
}

impl Members {
    /// Sorts members into classes. It waits for the transfers.
    pub fn new(queue: &Queue, all: Vec<Member>) -> Result<Self> {
        let member = |index: &u32| &all[*index as usize];
        // The order and the lists of classes, with the space in which they are sorted.
        host::check_available(&[(all.len(), 128)])?;
        let mut order = Vec::from_iter(0..all.len() as u32);
        order.sort_by_key(|index| {
            Reverse((class_of(member(index)), member(index).rows, member(index).cols))
        });
        let classes = equal_runs(0, &order, |index| class_of(member(index)));
        Ok(Self { order: Mirrored::new(queue, order)?, all: Mirrored::new(queue, all)?, classes })
    }
}

/// What the members of a class share: the size class of their longer side, whether they are wide,
/// square or tall, and their aspect ratio to within a factor of four.
fn class_of(member: &Member) -> (usize, Ordering, u32) {
    let (long, short) = (member.rows.max(member.cols), member.rows.min(member.cols));
    let aspect = long.checked_div(short).map_or(u32::MAX, |ratio| ratio.ilog2() / 2);
    (size_class(long as usize), member.rows.cmp(&member.cols), aspect)
}

/// The ranges of the runs in `list` that have one key, counted from `first`.
pub(super) fn equal_runs<K: PartialEq>(
    first: usize,
    list: &[u32],
    key: impl Fn(&u32) -> K,
) -> Vec<Range<usize>> {
    let mut end = first;
    let range_of = |run: &[u32]| {
        end += run.len();
        end - run.len()..end
    };
    list.chunk_by(|one, next| key(one) == key(next)).map(range_of).collect()
}
