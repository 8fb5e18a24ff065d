//! Typed device memory.

use std::fmt;
use std::marker::PhantomData;

use super::queue::Queue;
use super::storage::{Origin, Purpose, Storage};
use super::view::{BatchTable, MatMut, MatRef, View};
use crate::backend::{Element, Memory, Region};
use crate::base::{Layout, Result, Scalar, c64};
use crate::families;

/// A flat array in device memory, which a [`Layout`] turns into a matrix or a batch.
///
/// It may be dropped while work on it is enqueued. The drop waits for that work only if the memory
/// does not fit in the [pool](crate::Context::set_pool_limit).
pub struct Buffer<T> {
    storage: Storage,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Scalar> Buffer<T> {
    /// A buffer of `len` unspecified values, which are whatever its memory last held. It saves the
    /// clearing of a buffer that will be overwritten.
    pub fn unwritten(queue: &Queue, len: usize) -> Result<Self> {
        Self::allocate(queue, len, Purpose::Buffer)
    }

    /// A buffer of `len` unspecified values, whose memory comes from where the queue gets it for
    /// this `purpose`.
    pub(crate) fn allocate(queue: &Queue, len: usize, purpose: Purpose) -> Result<Self> {
        queue.check_precision(T::PRECISION)?;
        let storage = queue.allocate(len.saturating_mul(size_of::<T>()), purpose)?;
        Ok(Self { storage, len, element: PhantomData })
    }

    /// A buffer of `len` zeros.
    pub fn zeros(queue: &Queue, len: usize) -> Result<Self> {
        let mut buffer = Self::unwritten(queue, len)?;
        let all = buffer.view_mut(Layout::column_major(len, 1))?.untyped().output();
        queue.launch(families::Fill::new(c64::ZERO, all)).map(|()| buffer)
    }

    /// A copy of `values`. It waits for the transfer.
    pub fn from_slice(queue: &Queue, values: &[T]) -> Result<Self> {
        let mut buffer = Self::unwritten(queue, values.len())?;
        buffer.write(queue, 0, values)?;
        Ok(buffer)
    }

    /// Wraps memory that something else owns, with no copy. Dropping the buffer neither waits nor
    /// frees.
    ///
    /// `handle` is a host address on the CPU, a device address in CUDA and HIP, and a `cl_mem` in
    /// OpenCL.
    ///
    /// # Safety
    /// The handle refers to `len` elements on the queue's device, aligned to their size (on the
    /// CPU, to that of their parts). The elements that are used stay allocated until the work on
    /// them has finished, and until then nothing else writes what that work reads, or touches what
    /// it writes.
    pub unsafe fn from_raw(queue: &Queue, handle: usize, len: usize) -> Result<Self> {
        queue.check_precision(T::PRECISION)?;
        require!(len <= isize::MAX as usize / size_of::<T>(), "len", "{len} is beyond any memory");
        // SAFETY: the caller vouches for the handle.
        let may_be_on_device = len == 0 || unsafe { queue.context().device().may_own(handle) };
        require!(may_be_on_device, "handle", "{handle:#x} is not memory of {}", queue.info().name);
        let storage = Storage::new(
            queue.context(),
            Memory::new(handle, len * size_of::<T>(), ()),
            Origin::Unowned,
        );
        Ok(Self { storage, len, element: PhantomData })
    }

    /// The handle that [`from_raw`](Self::from_raw) takes, which is valid while the buffer lives.
    /// Other work on it belongs in the [stream](Queue::native_stream) of the queue that used it
    /// last.
    pub fn as_raw(&self) -> usize {
        self.storage.memory.handle()
    }

    /// The start of the buffer as untyped bytes, for [`Queue::read_bytes`] and its relatives.
    pub fn region(&self) -> Region<'_> {
        self.storage.memory.at(0)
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

    /// Copies all elements to the host. It waits for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<T>> {
        queue.download(&self.storage, self.len)
    }

    fn check_transfer(&self, queue: &Queue, start: usize, count: usize) -> Result<()> {
        let len = self.len;
        let fits = start <= len && count <= len - start;
        require!(
            fits,
            "values",
            "{count} elements from {start} on do not fit in a buffer of {len}"
        );
        queue.check_context("queue", &self.storage)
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

    /// The buffer of the first `len` elements of an allocation that has so many.
    pub(super) fn from_storage(storage: Storage, len: usize) -> Self {
        Self { storage, len, element: PhantomData }
    }

    pub(super) fn into_storage(self) -> Storage {
        self.storage
    }

    pub(crate) fn storage(&self) -> &Storage {
        &self.storage
    }

    /// A view of a layout that has been checked, under a borrow that suits `A`.
    pub(crate) fn view_unchecked<A>(&self, layout: Layout) -> View<'_, T, A> {
        View::new(&self.storage, layout, Element::Scalar(T::PRECISION))
    }
}

impl<T: Scalar> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Buffer<{}>({} on {})", T::PRECISION, self.len, self.storage.context.info().name)
    }
}
