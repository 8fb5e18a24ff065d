//! Taking one call's scratch from the allocator of PyTorch or CuPy.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use tessal::{Allocator, Error, Result};

/// The most bytes of dropped scratch that a call keeps while it asks for more.
const MAX_SPARE_BYTES: usize = 64 << 20;

/// The allocator for one call, which gets its memory from the library of the call's arrays.
///
/// A routine may take scratch at each of many steps, and each request to the library needs the GIL.
/// So the call reuses the blocks that it has dropped. That is safe because one stream, the
/// library's current one, orders all their uses.
pub struct LibraryAllocator {
    /// Takes a number of bytes, and gives an object that owns them and their address. It may raise `MemoryError`.
    allocate: Py<PyAny>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The blocks in use, by address.
    lent: HashMap<usize, Block>,
    /// The blocks that the call has dropped, and may reuse.
    spare: Vec<Block>,
    /// What `allocate` raised, if that was no lack of memory.
    exception: Option<PyErr>,
}

/// An allocation, with the library's object that keeps it alive.
struct Block {
    _owner: Py<PyAny>,
    address: usize,
    bytes: usize,
}

impl LibraryAllocator {
    pub fn new(allocate: Py<PyAny>) -> Self {
        Self { allocate, state: Mutex::default() }
    }

    /// Locks the state. The guard must never be held while Python code runs or the GIL is awaited.
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the call's scratch back, and raises what interrupted an allocation.
    pub fn end_call(&self) -> PyResult<()> {
        self.release_spare();
        self.state().exception.take().map_or(Ok(()), Err)
    }

    /// Gives the dropped blocks back to the library, and returns whether there were any.
    fn release_spare(&self) -> bool {
        let spare = std::mem::take(&mut self.state().spare);
        !spare.is_empty()
    }

    /// Takes the smallest dropped block that has from `bytes` to twice as many.
    fn reuse(&self, bytes: usize) -> Option<Block> {
        let spare = &mut self.state().spare;
        let fits = |&index: &usize| (bytes..=2 * bytes).contains(&spare[index].bytes);
        let index = (0..spare.len()).filter(fits).min_by_key(|&index| spare[index].bytes)?;
        Some(spare.swap_remove(index))
    }

    /// Asks the library for a block. If it has no memory, this releases the dropped blocks and asks
    /// again.
    fn request(&self, py: Python, bytes: usize) -> Result<Block> {
        if self.state().spare.iter().map(|block| block.bytes).sum::<usize>() > MAX_SPARE_BYTES {
            self.release_spare();
        }
        match self.allocate.bind(py).call1((bytes,)).and_then(|block| block.extract()) {
            Ok((owner, address)) => Ok(Block { _owner: owner, address, bytes }),
            Err(error) if error.is_instance_of::<PyMemoryError>(py) => match self.release_spare() {
                true => self.request(py, bytes),
                false => Err(Error::out_of_memory(bytes)),
            },
            Err(error) => {
                self.state().exception.get_or_insert(error);
                Err(Error::device("the allocator raised an exception"))
            }
        }
    }
}

// SAFETY: PyTorch and CuPy align to 64 bytes or more, and order their memory by the current stream, which is the
// queue's for the whole call. A block keeps its owner alive.
unsafe impl Allocator for LibraryAllocator {
    fn alloc(&self, bytes: usize, _: Option<usize>) -> Result<usize> {
        if bytes > isize::MAX as usize / 2 {
            return Err(Error::out_of_memory(bytes));
        }
        let block =
            self.reuse(bytes).map_or_else(|| Python::attach(|py| self.request(py, bytes)), Ok)?;
        let address = block.address;
        self.state().lent.insert(address, block);
        Ok(address)
    }

    unsafe fn free(&self, handle: usize, _: usize, _: Option<usize>) {
        let mut state = self.state();
        let block = state.lent.remove(&handle);
        state.spare.extend(block);
    }
}
