//! Typed device memory.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use crate::device::Memory;
use crate::error::require;
use crate::queue::LaneId;
use crate::view::View;
use crate::{Context, Error, Layout, MatMut, MatRef, Queue, Result, Scalar, blas};

/// An allocation that goes back to its context's pool.
pub(crate) struct Storage {
    pub memory: Memory,
    context: Context,
    home: LaneId,
}

impl Storage {
    /// Room for `len` values, which are whatever the memory last held.
    pub fn new<T>(queue: &Queue, len: usize) -> Result<Self> {
        let context = queue.context().clone();
        let bytes = len.saturating_mul(size_of::<T>());
        let memory = context.pool().take(context.device(), bytes, queue.lane())?;
        Ok(Self { memory, context, home: queue.lane() })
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
        queue.read(self.memory.at(0), bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.context.pool().give_back(self.memory.clone(), self.home);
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
    pub(crate) fn scratch(queue: &Queue, len: usize) -> Result<Self> {
        if !queue.info().precisions.contains(&T::PRECISION) {
            let device = queue.info().name.clone();
            return Err(Error::UnsupportedPrecision { device, precision: T::PRECISION });
        }
        Ok(Self { storage: Storage::new::<T>(queue, len)?, len, element: PhantomData })
    }

    /// `len` zeros.
    pub fn zeros(queue: &Queue, len: usize) -> Result<Self> {
        let mut buffer = Self::scratch(queue, len)?;
        blas::fill(queue, T::ZERO, buffer.view_mut(Layout::column_major(len, 1))?)?;
        Ok(buffer)
    }

    /// A copy of `values`. It waits for the transfer.
    pub fn from_slice(queue: &Queue, values: &[T]) -> Result<Self> {
        let mut buffer = Self::scratch(queue, values.len())?;
        buffer.write(queue, 0, values)?;
        Ok(buffer)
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
