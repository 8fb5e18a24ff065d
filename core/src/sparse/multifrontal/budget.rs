//! The device memory of one factorization, kept under its limit.

use super::block::{Block, Meter, Table};
use super::store::{Opened, Place, Store};
use crate::backend::{Element, Operand};
use crate::base::{Precision, Result};
use crate::runtime::{AnyMut, Queue};

/// Names one of a budget's stores.
#[derive(Clone, Copy)]
pub enum Kept {
    /// The triangular factor.
    R,
    /// The reflectors.
    Q,
    /// The rows that fronts have passed on, until their parents take them.
    Passed,
}

/// Hands out device memory under a limit.
///
/// A request that does not fit ends a *stage*: the stores are moved to the host to make space for
/// it.
pub struct Budget<'a> {
    queue: &'a Queue,
    precision: Precision,
    limit: usize,
    meter: Meter,
    /// The stores, in the order of [`Kept`].
    pub stores: [Store; 3],
    /// The number of stages that have ended.
    pub stage: usize,
}

impl<'a> Budget<'a> {
    /// A budget of `limit` bytes. `expected` gives the number of elements that each store is likely
    /// to reach.
    pub fn new(
        queue: &'a Queue,
        precision: Precision,
        limit: usize,
        expected: impl Fn(Kept) -> usize,
    ) -> Self {
        let stores =
            [Kept::R, Kept::Q, Kept::Passed].map(|kept| Store::new(precision, expected(kept)));
        Self { queue, precision, limit, meter: Meter::default(), stores, stage: 0 }
    }

    /// Makes sure that so many more bytes can be taken, by ending a stage if it must.
    pub fn admit(&mut self, bytes: usize) -> Result<()> {
        // The pool rounds up.
        let bytes = bytes.saturating_add((bytes / 8).clamp(256, 1 << 20));
        if bytes > self.free_bytes() {
            self.stores.iter_mut().try_for_each(|store| store.spill(self.queue))?;
            self.queue.context().trim();
            self.stage += 1;
        }
        let (limit, needed) = (self.limit, bytes.saturating_add(self.meter.bytes()));
        require!(
            needed <= limit,
            "memory_limit",
            "it is {limit} bytes, but a single step needs at least {needed}"
        );
        Ok(())
    }

    fn free_bytes(&self) -> usize {
        self.limit.saturating_sub(self.meter.bytes())
    }

    /// A block of `len` elements of any type.
    pub fn block(&mut self, element: Element, len: usize) -> Result<Block> {
        self.admit(len.saturating_mul(element.bytes()))?;
        self.meter.block(self.queue, element, len)
    }

    /// A block of `len` numbers that is in no store.
    pub fn scratch(&mut self, len: usize) -> Result<Block> {
        self.block(Element::Scalar(self.precision), len)
    }

    /// Sends tables to the device, as [`Meter::upload`] does.
    pub fn upload<const N: usize>(&mut self, tables: [Table; N]) -> Result<(Block, [Operand; N])> {
        self.admit(Table::device_bytes(&tables))?;
        self.meter.upload(self.queue, tables)
    }

    /// Takes `len` elements on top of a store. They must be written before the next request, which
    /// may move them to the host.
    pub fn push(&mut self, kept: Kept, len: usize) -> Result<(Place, AnyMut<'_>)> {
        let place = loop {
            let store = &mut self.stores[kept as usize];
            if let Some(place) = store.push(len) {
                break place;
            }
            let suggested = store.suggested_capacity();
            let capacity = suggested.min(self.free_bytes() / 4 / self.precision.bytes()).max(len);
            let block = self.scratch(capacity)?;
            self.stores[kept as usize].add_segment(block);
        };
        Ok((place, self.stores[kept as usize].fresh(place)))
    }

    /// Makes a place in a store readable on the device.
    pub fn open(&mut self, kept: Kept, place: Place) -> Result<Opened<'_>> {
        if self.stores[kept as usize].is_on_host(place) {
            self.admit(place.len * self.precision.bytes())?;
        }
        self.stores[kept as usize].open(self.queue, &self.meter, place)
    }
}
