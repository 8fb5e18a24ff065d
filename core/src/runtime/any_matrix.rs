//! Owned matrices whose element type is known only at run time: the scratch of drivers, and the
//! integers behind pivots and status.

use std::ops::Range;

use bytemuck::Pod;

use super::buffer::Buffer;
use super::queue::Queue;
use super::storage::{Purpose, Storage};
use super::view::{AnyMut, AnyRef, View};
use crate::backend::Element;
use crate::base::{Layout, Precision, Result, Scalar, c64, host};

/// A batch of matrices that owns its device memory. It starts with whatever that memory last held.
pub(crate) struct AnyMatrix {
    storage: Storage,
    layout: Layout,
    element: Element,
}

impl Queue {
    /// Scratch for `count` column-major matrices of `rows × cols`. Dropping scratch never waits.
    #[inline(never)]
    pub(crate) fn scratch(
        &self,
        precision: Precision,
        rows: usize,
        cols: usize,
        count: usize,
    ) -> Result<AnyMatrix> {
        AnyMatrix::new(self, Purpose::Scratch, Element::Scalar(precision), rows, cols, count)
    }

    /// [`scratch`](Self::scratch) with a [padded](Layout::padded_leading_dimension) leading
    /// dimension, for an input of gemm.
    #[inline(never)]
    pub(crate) fn padded_scratch(
        &self,
        precision: Precision,
        rows: usize,
        cols: usize,
        count: usize,
    ) -> Result<AnyMatrix> {
        let mut matrix =
            self.scratch(precision, Layout::padded_leading_dimension(rows), cols, count)?;
        matrix.layout = matrix.layout.with_rows(rows, 1);
        Ok(matrix)
    }

    /// Scratch with the precision and size of a view. It is stored by rows if the view is.
    pub(crate) fn scratch_like(&self, view: AnyRef) -> Result<AnyMatrix> {
        self.scratch_like_in(view.precision(), view)
    }

    /// [`scratch_like`](Self::scratch_like) in another precision.
    #[inline(never)]
    pub(crate) fn scratch_like_in(&self, precision: Precision, view: AnyRef) -> Result<AnyMatrix> {
        if view.runs_down_columns() {
            return self.scratch(precision, view.rows(), view.cols(), view.count());
        }
        Ok(self.scratch(precision, view.cols(), view.rows(), view.count())?.transpose())
    }

    /// Scratch for `count` matrices of `u32` indices.
    pub(crate) fn index_scratch(
        &self,
        rows: usize,
        cols: usize,
        count: usize,
    ) -> Result<AnyMatrix> {
        AnyMatrix::new(self, Purpose::Scratch, Element::Index, rows, cols, count)
    }

    /// Scratch for `count` columns of `u64` positions.
    pub(crate) fn position_scratch(&self, rows: usize, count: usize) -> Result<AnyMatrix> {
        AnyMatrix::new(self, Purpose::Scratch, Element::Position, rows, 1, count)
    }

    /// Scratch with `values` rounded to a precision, as one column of `len` for each member. It
    /// waits for the transfer.
    pub(crate) fn scratch_from(
        &self,
        precision: Precision,
        len: usize,
        values: &mut dyn Iterator<Item = c64>,
    ) -> Result<AnyMatrix> {
        with_scalar!(precision, T => {
            let values = host::collect(values.map(T::from_c64))?;
            let mut columns = self.scratch(precision, len, 1, values.len() / len)?;
            columns.write(self, &values).map(|()| columns)
        })
    }
}

impl AnyMatrix {
    /// Allocates `count` column-major matrices with no gaps.
    #[inline(never)]
    pub fn new(
        queue: &Queue,
        purpose: Purpose,
        element: Element,
        rows: usize,
        cols: usize,
        count: usize,
    ) -> Result<Self> {
        let (layout, len) = Layout::contiguous(rows, cols, count)?;
        queue.check_precision(element.precision())?;
        let storage = queue.allocate(len.saturating_mul(element.bytes()), purpose)?;
        Ok(Self { storage, layout, element })
    }

    pub fn rows(&self) -> usize {
        self.layout.rows()
    }

    pub fn cols(&self) -> usize {
        self.layout.cols()
    }

    /// The number of members in the batch.
    pub fn count(&self) -> usize {
        self.layout.count()
    }

    pub fn precision(&self) -> Precision {
        self.element.precision()
    }

    /// Turns the matrices into their transposes, which are therefore stored by rows. No element
    /// moves.
    pub fn transpose(self) -> Self {
        Self { layout: self.layout.transpose(), ..self }
    }

    pub fn view(&self) -> AnyRef<'_> {
        View::new(&self.storage, self.layout, self.element)
    }

    pub fn view_mut(&mut self) -> AnyMut<'_> {
        View::new(&self.storage, self.layout, self.element)
    }

    /// Reuses the memory for `count` column-major matrices of `rows × cols` with no gaps, which
    /// must fit in it.
    pub fn reshaped(self, rows: usize, cols: usize, count: usize) -> Result<Self> {
        let (layout, len) = Layout::contiguous(rows, cols, count)?;
        assert!(len * self.element.bytes() <= self.storage.memory.bytes());
        Ok(Self { layout, ..self })
    }

    /// The memory as a buffer, and where the elements lie in that.
    ///
    /// # Panics
    /// If the elements are not of type `T`.
    pub fn into_typed<T: Scalar>(self) -> (Buffer<T>, Layout) {
        assert_eq!(self.element, Element::Scalar(T::PRECISION));
        let len = if self.layout.is_empty() { 0 } else { self.layout.ends()[1] as usize + 1 };
        (Buffer::from_storage(self.storage, len), self.layout)
    }

    /// Drops the type of the elements that a layout finds in a buffer.
    pub fn from_typed<T: Scalar>(buffer: Buffer<T>, layout: Layout) -> Self {
        Self { storage: buffer.into_storage(), layout, element: Element::Scalar(T::PRECISION) }
    }

    /// Takes the bits of a buffer for `count` columns of `len` indices, which must fill it.
    pub fn indices_in(buffer: Buffer<f32>, len: usize, count: usize) -> Result<Self> {
        let ((layout, needed), given) = (Layout::contiguous(len, 1, count)?, buffer.len());
        require!(given == needed, "buffer", "it has {given} elements, not {count} times {len}");
        Ok(Self { storage: buffer.into_storage(), layout, element: Element::Index })
    }

    /// All elements of a batch that has no gaps, as one column.
    pub fn as_column(&self) -> AnyRef<'_> {
        let len = self.contiguous_bytes() / self.element.bytes();
        View::new(&self.storage, Layout::column_major(len, 1), self.element)
    }

    /// Some of the members as a separate matrix, which writes to this one's memory. It must be
    /// dropped before this one is used again.
    pub fn alias_members(&mut self, members: Range<usize>) -> Result<Self> {
        Ok(Self {
            storage: self.storage.alias(),
            layout: self.layout.members(members)?,
            element: self.element,
        })
    }

    /// Overwrites all elements of a column-major matrix that has no gaps. It waits for the
    /// transfer.
    pub fn write<T: Pod>(&mut self, queue: &Queue, values: &[T]) -> Result<()> {
        assert_eq!(size_of_val(values), self.contiguous_bytes());
        queue.write(self.storage.memory.at(0), bytemuck::cast_slice(values))
    }

    /// Reads all elements of a column-major matrix that has no gaps, as values of `T`. It waits for
    /// the queue.
    pub fn read<T: Pod>(&self, queue: &Queue) -> Result<Vec<T>> {
        self.read_first(queue, self.contiguous_bytes() / size_of::<T>())
    }

    /// Reads the first `len` values of `T` in the matrix's memory. It waits for the queue.
    pub fn read_first<T: Pod>(&self, queue: &Queue, len: usize) -> Result<Vec<T>> {
        queue.download(&self.storage, len)
    }

    /// [`read`](Self::read) for numbers of any precision, each of which is widened exactly.
    pub fn read_complex(&self, queue: &Queue) -> Result<Vec<c64>> {
        with_scalar!(self.precision(), T => {
            host::collect(self.read::<T>(queue)?.into_iter().map(T::to_c64))
        })
    }

    /// [`read`](Self::read) for real numbers. It checks that the host has space for the few lists
    /// that a driver makes of them.
    pub fn read_real(&self, queue: &Queue) -> Result<Vec<f64>> {
        let numbers = match self.precision() {
            Precision::F64 => self.read(queue)?,
            _ => host::collect(self.read::<f32>(queue)?.into_iter().map(f64::from))?,
        };
        host::check_available(&[(numbers.len(), 8 * size_of::<f64>())]).map(|()| numbers)
    }

    /// [`read`](Self::read) for `u32` indices.
    pub fn read_indices(&self, queue: &Queue) -> Result<Vec<usize>> {
        host::collect(self.read::<u32>(queue)?.into_iter().map(|index| index as usize))
    }

    /// The bytes of all elements, which must lie in column-major order from the start of the
    /// allocation.
    fn contiguous_bytes(&self) -> usize {
        let (rows, cols, count) = (self.rows(), self.cols(), self.count());
        debug_assert!(
            self.layout.is_empty()
                || self.layout.index(count - 1, rows - 1, cols - 1) + 1 == rows * cols * count
        );
        debug_assert!(rows <= 1 || cols <= 1 || self.layout.row_stride() == 1);
        rows * cols * count * self.element.bytes()
    }
}
