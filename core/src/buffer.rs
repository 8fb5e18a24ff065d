//! Typed device memory.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use crate::device::Memory;
use crate::error::require;
use crate::queue::{Borrowed, LaneId, Loan, Purpose};
use crate::view::View;
use crate::{BatchTable, Context, Error, Layout, MatMut, MatRef, Queue, Result, Scalar, blas};

/// An allocation of a context.
pub(crate) struct Storage {
    pub memory: Memory,
    pub context: Context,
    home: Home,
}

/// Where memory goes back to.
enum Home {
    Nowhere,
    /// For the lane that took it. A routine drops scratch, and so that must not wait.
    Pool {
        lane: LaneId,
        is_scratch: bool,
    },
    Reserve {
        _loan: Loan,
    },
    Allocator {
        _borrowed: Borrowed,
    },
}

impl Storage {
    fn of(queue: &Queue, memory: Memory, home: Home) -> Self {
        Self { memory, context: queue.context().clone(), home }
    }

    fn pooled(queue: &Queue, bytes: usize, [is_scratch, is_brief]: [bool; 2]) -> Result<Self> {
        let (context, lane) = (queue.context(), queue.lane());
        let memory = context.pool().take(context.device(), bytes, lane.id, is_brief)?;
        let storage = Self::of(queue, memory, Home::Pool { lane: lane.id, is_scratch });
        lane.follow_users_above(&storage.memory).map(|()| storage)
    }

    fn borrowed(queue: &Queue, bytes: usize, purpose: Purpose) -> Option<Result<Self>> {
        let held = |(memory, _borrowed)| Self::of(queue, memory, Home::Allocator { _borrowed });
        queue.borrow(bytes, purpose).map(|outcome| outcome.map(held))
    }

    fn reserved(queue: &Queue, bytes: usize) -> Option<Self> {
        queue.lend(bytes).map(|(memory, _loan)| Self::of(queue, memory, Home::Reserve { _loan }))
    }

    /// Room for `len` values, which are whatever the memory last held.
    pub fn new<T>(queue: &Queue, len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        Self::borrowed(queue, bytes, Purpose::Buffer)
            .unwrap_or_else(|| Self::pooled(queue, bytes, [false; 2]))
    }

    /// The same for the integers of a call, which a prepared queue has ready.
    pub fn integers<T>(queue: &Queue, len: usize) -> Result<Self> {
        Self::reserved(queue, len.saturating_mul(size_of::<T>()))
            .map_or_else(|| Self::new::<T>(queue, len), Ok)
    }

    /// The same, for use within a call.
    pub fn scratch<T>(queue: &Queue, len: usize) -> Result<Self> {
        Self::scratch_bytes(queue, len.saturating_mul(size_of::<T>()), true)
    }

    /// Unless it `is_brief`, its size is rounded up by an eighth at most.
    pub fn scratch_bytes(queue: &Queue, bytes: usize, is_brief: bool) -> Result<Self> {
        if let Some(storage) = Self::reserved(queue, bytes) {
            return Ok(storage);
        }
        Self::borrowed(queue, bytes, Purpose::Scratch)
            .unwrap_or_else(|| Self::pooled(queue, bytes, [true, is_brief]))
    }

    /// A copy of `values`. It waits for the transfer.
    pub fn from_slice<T: Pod>(queue: &Queue, values: &[T]) -> Result<Self> {
        let storage = Self::new::<T>(queue, values.len())?;
        queue.write(storage.memory.at(0), bytemuck::cast_slice(values)).map(|()| storage)
    }

    /// The same memory, for use while this keeps it from the pool.
    pub fn alias(&self) -> Self {
        Self { memory: self.memory.clone(), context: self.context.clone(), home: Home::Nowhere }
    }

    /// Refuses a queue of another context.
    pub fn check(&self, argument: &'static str, queue: &Queue) -> Result<()> {
        require!(
            self.context == *queue.context(),
            argument,
            "it belongs to another context ({}) than the queue ({})",
            self.context.info().name,
            queue.info().name
        );
        Ok(())
    }

    /// The first `len` values.
    pub fn to_vec<T: Pod>(&self, queue: &Queue, len: usize) -> Result<Vec<T>> {
        self.check("queue", queue)?;
        let mut values = bytemuck::try_zeroed_vec(len)
            .map_err(|()| Error::out_of_memory(len * size_of::<T>()))?;
        crate::host::check_margin(len * size_of::<T>())?;
        queue.read(self.memory.at(0), bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Home::Pool { lane, is_scratch } = self.home {
            self.context.pool().give_back(self.memory.clone(), lane);
            if !is_scratch {
                self.context.pool().keep_to_limit();
            }
        }
    }
}

/// A flat array in device memory, which a [`Layout`] turns into a matrix or a batch.
///
/// It may be dropped while work on it is enqueued. The drop waits for that work only if the memory
/// does not fit in the [pool](Context::set_pool_limit).
pub struct Buffer<T> {
    storage: Storage,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Scalar> Buffer<T> {
    /// `len` values that the caller must overwrite before anything reads them.
    pub(crate) fn unwritten(queue: &Queue, len: usize) -> Result<Self> {
        queue.check_precision(T::PRECISION)?;
        Ok(Self { storage: Storage::new::<T>(queue, len)?, len, element: PhantomData })
    }

    /// The same for use within a call.
    pub(crate) fn scratch(queue: &Queue, len: usize) -> Result<Self> {
        queue.check_precision(T::PRECISION)?;
        Ok(Self { storage: Storage::scratch::<T>(queue, len)?, len, element: PhantomData })
    }

    /// `len` zeros.
    pub fn zeros(queue: &Queue, len: usize) -> Result<Self> {
        let mut buffer = Self::unwritten(queue, len)?;
        blas::fill(queue, T::ZERO, buffer.view_mut(Layout::column_major(len, 1))?)?;
        Ok(buffer)
    }

    /// A copy of `values`. It waits for the transfer.
    pub fn from_slice(queue: &Queue, values: &[T]) -> Result<Self> {
        let mut buffer = Self::unwritten(queue, values.len())?;
        buffer.write(queue, 0, values)?;
        Ok(buffer)
    }

    /// Memory that something else owns, with no copy. Dropping the buffer neither waits nor frees.
    ///
    /// `handle` is a host address on the CPU, a device address in CUDA and HIP, and a `cl_mem` in OpenCL.
    ///
    /// # Safety
    /// It is `len` elements of the queue's device, aligned to their size (on the CPU, to that of
    /// their parts). Those that are used stay allocated until the work on them has finished, and
    /// until then nothing else writes what that work reads, or touches what it writes.
    pub unsafe fn from_raw(queue: &Queue, handle: usize, len: usize) -> Result<Self> {
        queue.check_precision(T::PRECISION)?;
        require!(len <= isize::MAX as usize / size_of::<T>(), "len", "{len} is beyond any memory");
        // SAFETY: the caller vouches for the handle.
        let may_be_own = len == 0 || unsafe { queue.context().device().may_own(handle) };
        require!(may_be_own, "handle", "{handle:#x} is not memory of {}", queue.info().name);
        let storage =
            Storage::of(queue, Memory::new(handle, len * size_of::<T>(), ()), Home::Nowhere);
        Ok(Self { storage, len, element: PhantomData })
    }

    /// The handle that [`from_raw`](Self::from_raw) takes, which is valid while the buffer lives. Other work on it
    /// belongs in the [stream](Queue::native_stream) of the queue that used it last.
    pub fn as_raw(&self) -> usize {
        self.storage.memory.handle()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Overwrites the elements from `start` on with `values`. It waits for the transfer.
    pub fn write(&mut self, queue: &Queue, start: usize, values: &[T]) -> Result<()> {
        self.check_transfer(queue, start, values.len())?;
        queue.write(self.storage.memory.at(start * size_of::<T>()), bytemuck::cast_slice(values))
    }

    /// Fills `values` with the elements from `start` on. It waits for the queue.
    pub fn read(&self, queue: &Queue, start: usize, values: &mut [T]) -> Result<()> {
        self.check_transfer(queue, start, values.len())?;
        queue.read(self.storage.memory.at(start * size_of::<T>()), bytemuck::cast_slice_mut(values))
    }

    /// All elements. It waits for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<T>> {
        self.storage.to_vec(queue, self.len)
    }

    fn check_transfer(&self, queue: &Queue, start: usize, count: usize) -> Result<()> {
        let len = self.len;
        let fits = start <= len && count <= len - start;
        require!(
            fits,
            "values",
            "{count} elements from {start} on do not fit in a buffer of {len}"
        );
        self.storage.check("queue", queue)
    }

    /// A view for reading. The layout must lie inside the buffer, and may repeat elements.
    pub fn view(&self, layout: Layout) -> Result<MatRef<'_, T>> {
        layout.check_within(self.len)?;
        Ok(self.view_unchecked(layout))
    }

    /// A view for writing. The layout must lie inside the buffer, and not overlap itself.
    pub fn view_mut(&mut self, layout: Layout) -> Result<MatMut<'_, T>> {
        layout.check_within(self.len)?;
        layout.check_disjoint()?;
        Ok(self.view_unchecked(layout))
    }

    /// A batch for reading, whose members lie where a table says. They may repeat.
    pub fn batch<'a>(&'a self, table: &'a BatchTable<T>) -> Result<MatRef<'a, T>> {
        table.view(&self.storage, self.len)
    }

    /// A batch for writing, whose members lie where a table says. They may share no element.
    pub fn batch_mut<'a>(&'a mut self, table: &'a BatchTable<T>) -> Result<MatMut<'a, T>> {
        let view = table.view(&self.storage, self.len)?;
        table.check_disjoint().map(|()| view)
    }

    pub(crate) fn storage(&self) -> &Storage {
        &self.storage
    }

    /// For a layout that has been checked, under a borrow that suits `A`.
    pub(crate) fn view_unchecked<A>(&self, layout: Layout) -> View<'_, T, A> {
        View::new(&self.storage, layout)
    }
}

impl<T: Scalar> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Buffer<{}>({} on {})", T::PRECISION, self.len, self.storage.context.info().name)
    }
}
