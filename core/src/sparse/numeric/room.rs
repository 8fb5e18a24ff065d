//! The device memory of a factorization, under its limit.

use crate::error::require;
use crate::op::Operand;
use crate::sparse::block::{Block, Meter, Table};
use crate::sparse::store::{Opened, Place, Store};
use crate::{Field, Queue, Result};

/// What a store keeps.
#[derive(Clone, Copy)]
pub enum Kept {
    R,
    Q,
    /// The rows that fronts have passed on, until their parents take them.
    Passed,
}

/// Any request may end a stage, which moves the stores to the host. So a place that is to be written must be the
/// last thing that is asked for.
pub struct Room<'a, T> {
    queue: &'a Queue,
    limit: usize,
    meter: Meter,
    pub stores: [Store<T>; 3],
    /// The stages that have ended.
    pub stage: usize,
}

impl<'a, T: Field> Room<'a, T> {
    /// For stores that are likely to reach these lengths.
    pub fn new(queue: &'a Queue, limit: usize, expected: [usize; 3]) -> Self {
        Self {
            queue,
            limit,
            meter: Meter::default(),
            stores: expected.map(Store::expecting),
            stage: 0,
        }
    }

    /// Makes sure that so many more bytes can be taken.
    pub fn admit(&mut self, bytes: usize) -> Result<()> {
        // The pool rounds up.
        let bytes = bytes.saturating_add((bytes / 8).clamp(256, 1 << 20));
        if bytes > self.free() {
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

    fn free(&self) -> usize {
        self.limit.saturating_sub(self.meter.bytes())
    }

    pub fn block(&mut self, bytes: usize) -> Result<Block> {
        self.admit(bytes)?;
        self.meter.block(self.queue, bytes)
    }

    /// Room for elements that are in no store.
    pub fn scratch(&mut self, len: usize) -> Result<Opened> {
        Ok(Opened::whole(self.block(len.saturating_mul(size_of::<T>()))?, len))
    }

    pub fn upload<const N: usize>(&mut self, tables: [Table; N]) -> Result<(Block, [Operand; N])> {
        self.admit(Table::bytes(&tables))?;
        self.meter.upload(self.queue, tables)
    }

    /// Takes a place that is to be written at once.
    pub fn push(&mut self, kept: Kept, len: usize) -> Result<(Place, Opened)> {
        loop {
            let store = &mut self.stores[kept as usize];
            if let Some(place) = store.push(len) {
                return Ok((place, store.open(self.queue, &self.meter, place)?));
            }
            let capacity = store.suggested().min(self.free() / 4 / size_of::<T>()).max(len);
            let block = self.block(capacity.saturating_mul(size_of::<T>()))?;
            self.stores[kept as usize].add_segment(block, capacity);
        }
    }

    /// A place that is to be read at once.
    pub fn open(&mut self, kept: Kept, place: Place) -> Result<Opened> {
        if self.stores[kept as usize].is_on_host(place) {
            self.admit(place.len * size_of::<T>())?;
        }
        self.stores[kept as usize].open(self.queue, &self.meter, place)
    }
}
