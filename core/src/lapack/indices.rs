//! The `u32` storage behind pivots and status.

use crate::buffer::Storage;
use crate::op::{Element, Operand};

use crate::{Error, Layout, Queue, Result};

/// `count` columns of `len` indices, not initialised.
pub(super) struct Indices {
    pub storage: Storage,
    pub len: usize,
    pub count: usize,
}

impl Indices {
    pub fn new(queue: &Queue, len: usize, count: usize) -> Result<Self> {
        let all = len.checked_mul(count).ok_or(Error::out_of_memory(usize::MAX))?;
        Ok(Self { storage: Storage::integers::<u32>(queue, all)?, len, count })
    }

    /// The same for use within a call.
    pub fn scratch(queue: &Queue, len: usize, count: usize) -> Result<Self> {
        let all = len.saturating_mul(count);
        Ok(Self { storage: Storage::scratch::<u32>(queue, all)?, len, count })
    }

    pub fn operand(&self) -> Operand {
        self.columns(1)
    }

    /// Each member's indices as so many columns.
    pub fn columns(&self, cols: usize) -> Operand {
        let layout =
            Layout::column_major(self.len / cols, cols).with_batch(self.count, self.len as isize);
        Operand::new(self.storage.memory.clone(), Element::Index, layout)
    }

    /// Each member's indices as a column of half as many positions.
    pub fn as_positions(&self) -> Operand {
        let layout =
            Layout::column_major(self.len / 2, 1).with_batch(self.count, self.len as isize / 2);
        Operand::new(self.storage.memory.clone(), Element::Position, layout)
    }

    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<usize>> {
        let indices = self.storage.to_vec::<u32>(queue, self.len * self.count)?;
        crate::host::collect(indices.into_iter().map(|index| index as usize))
    }
}
