//! The scratch that a prepared queue owns.

use std::sync::{Arc, Mutex};

use super::storage::Storage;
use crate::backend::Memory;
use crate::base::{Result, lock};

/// Blocks of scratch in classes of sizes, each class with as many blocks as were ever in use
/// together. As in the pool, the streams of a queue do not trade blocks.
pub(super) struct Reserve {
    blocks: Mutex<Vec<Block>>,
    /// The memory of each block. There is none during a dry run, in which the blocks grow to fit.
    storage: Option<Vec<Storage>>,
}

#[derive(Clone, Copy)]
struct Block {
    /// The look-ahead depth of the stream that uses the block.
    depth: usize,
    bytes: usize,
    is_lent: bool,
}

impl Block {
    /// Blocks of one class can stand in for each other: they have the same depth, and sizes within
    /// a factor of two.
    fn class(self) -> (usize, u32) {
        (self.depth, (self.bytes.max(256) - 1).ilog2())
    }
}

/// The use of one block of a reserve. Dropping it gives the block back.
pub(super) struct ReserveLoan {
    reserve: Arc<Reserve>,
    index: usize,
}

impl Drop for ReserveLoan {
    fn drop(&mut self) {
        lock(&self.reserve.blocks)[self.index].is_lent = false;
    }
}

/// Memory for a dry run. It is aligned like any memory, and is never touched.
pub(super) fn placeholder_memory(bytes: usize) -> Memory {
    Memory::new(1 << 20, bytes, ())
}

impl Reserve {
    /// A reserve with no memory, which records what a dry run needs. It starts with the needs of
    /// any `earlier` reserve.
    pub fn recording(earlier: Option<&Self>) -> Self {
        let blocks = earlier.map(Self::needs).unwrap_or_default();
        Self { blocks: Mutex::new(blocks), storage: None }
    }

    /// A reserve with the memory that this one has recorded. `allocate` takes a block's bytes.
    pub fn allocated(&self, allocate: impl Fn(usize) -> Result<Storage>) -> Result<Self> {
        let blocks = self.needs();
        let storage = blocks.iter().map(|block| allocate(block.bytes)).collect::<Result<_>>()?;
        Ok(Self { storage: Some(storage), blocks: Mutex::new(blocks) })
    }

    /// Lends the smallest free block that has `bytes` to a stream of this look-ahead depth, if
    /// there is one. A recording reserve always lends, and grows to do so.
    pub fn lend(self: &Arc<Self>, depth: usize, bytes: usize) -> Option<(Memory, ReserveLoan)> {
        let mut blocks = lock(&self.blocks);
        let wanted = Block { depth, bytes, is_lent: true };
        let mut free = (0..blocks.len())
            .filter(|&index| !blocks[index].is_lent && blocks[index].depth == depth);
        let (index, memory) = match &self.storage {
            Some(storage) => {
                let index = free
                    .filter(|&index| blocks[index].bytes >= bytes)
                    .min_by_key(|&index| blocks[index].bytes)?;
                (index, storage[index].memory.clone())
            }
            None => {
                let index = free
                    .find(|&index| blocks[index].class() == wanted.class())
                    .unwrap_or(blocks.len());
                if index == blocks.len() {
                    blocks.push(wanted);
                }
                (index, placeholder_memory(bytes))
            }
        };
        blocks[index] = Block { bytes: blocks[index].bytes.max(bytes), ..wanted };
        Some((memory, ReserveLoan { reserve: self.clone(), index }))
    }

    /// The bytes of all blocks.
    pub fn bytes(&self) -> usize {
        self.needs().iter().map(|block| block.bytes).sum()
    }

    /// The blocks to allocate: all free, and each as large as the largest of its class.
    fn needs(&self) -> Vec<Block> {
        let all = lock(&self.blocks);
        let enlarged = |block: &Block| {
            let alike = all.iter().filter(|other| other.class() == block.class());
            Block {
                bytes: alike.fold(1, |most, other| other.bytes.max(most)),
                is_lent: false,
                ..*block
            }
        };
        all.iter().map(enlarged).collect()
    }
}
