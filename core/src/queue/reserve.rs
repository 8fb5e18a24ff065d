//! The scratch that a prepared queue owns.

use std::sync::{Arc, Mutex};

use super::{Queue, lock};
use crate::Result;
use crate::buffer::Storage;
use crate::device::Memory;

/// Blocks in classes of sizes, each with as many as were ever in use together. As in the pool, lanes do not trade them.
pub(crate) struct Reserve {
    blocks: Mutex<Vec<Block>>,
    /// One for each block. There are none during a rehearsal, in which the blocks grow to fit.
    storage: Option<Vec<Storage>>,
}

#[derive(Clone, Copy)]
struct Block {
    /// How many look-aheads deep its lane is.
    depth: usize,
    bytes: usize,
    is_lent: bool,
}

impl Block {
    fn class(self) -> (usize, u32) {
        (self.depth, (self.bytes.max(256) - 1).ilog2())
    }
}

/// Gives a block back when it is dropped.
pub(crate) struct Loan(Arc<Reserve>, usize);

impl Drop for Loan {
    fn drop(&mut self) {
        lock(&self.0.blocks)[self.1].is_lent = false;
    }
}

impl Reserve {
    /// One for a rehearsal, which starts with the needs of any other.
    pub fn growing(from: Option<&Self>) -> Self {
        let blocks = from.map(Self::evened).unwrap_or_default();
        Self { blocks: Mutex::new(blocks), storage: None }
    }

    /// One with the memory that a rehearsal asked for, from a queue that has no reserve.
    pub fn allocate(&self, queue: &Queue) -> Result<Self> {
        let blocks = self.evened();
        let storage = blocks.iter().map(|block| Storage::scratch::<u8>(queue, block.bytes));
        Ok(Self { storage: Some(storage.collect::<Result<_>>()?), blocks: Mutex::new(blocks) })
    }

    /// The smallest free block that will do, if there is one.
    pub fn lend(self: &Arc<Self>, depth: usize, bytes: usize) -> Option<(Memory, Loan)> {
        let (mut blocks, wanted) = (lock(&self.blocks), Block { depth, bytes, is_lent: true });
        let mut free =
            (0..blocks.len()).filter(|&own| !blocks[own].is_lent && blocks[own].depth == depth);
        let (index, memory) = match &self.storage {
            Some(storage) => {
                let index = free
                    .filter(|&own| blocks[own].bytes >= bytes)
                    .min_by_key(|&own| blocks[own].bytes)?;
                (index, storage[index].memory.clone())
            }
            None => {
                let index =
                    free.find(|&own| blocks[own].class() == wanted.class()).unwrap_or(blocks.len());
                let new = (index == blocks.len()).then_some(wanted);
                blocks.extend(new);
                (index, super::prepare::imaginary(bytes))
            }
        };
        blocks[index] = Block { bytes: blocks[index].bytes.max(bytes), ..wanted };
        Some((memory, Loan(self.clone(), index)))
    }

    pub fn bytes(&self) -> usize {
        self.evened().iter().map(|block| block.bytes).sum()
    }

    /// The blocks, each free and as large as any of its class.
    fn evened(&self) -> Vec<Block> {
        let all = lock(&self.blocks);
        let largest = |block: &Block| {
            let alike = all.iter().filter(|other| other.class() == block.class());
            Block {
                bytes: alike.fold(1, |most, other| other.bytes.max(most)),
                is_lent: false,
                ..*block
            }
        };
        all.iter().map(largest).collect()
    }
}
