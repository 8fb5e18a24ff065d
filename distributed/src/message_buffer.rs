//! Device memory for what a rank sends or receives.

use std::ops::Range;

use tessal_core::blas::copy;
use tessal_core::{Buffer, Field, Layout, MatMut, MatRef, Queue, Result};

use crate::endpoint::Endpoint;
use crate::transport::Data;

/// A column-major matrix that can be resized within its allocation. At any size it is one
/// contiguous range of memory, and so can be one message.
pub struct MessageBuffer<T> {
    buffer: Buffer<T>,
    rows: usize,
    cols: usize,
}

/// Returns the elements that hold a matrix or its transpose with padded columns. A size that would
/// overflow gives `usize::MAX`, which no allocation satisfies.
fn capacity_for(rows: usize, cols: usize) -> usize {
    /// A bound on the rows that padding adds.
    const MAX_PADDING: usize = 8;
    rows.max(cols).checked_add(MAX_PADDING).map_or(usize::MAX, |_| {
        Layout::padded_leading_dimension(rows)
            .saturating_mul(Layout::padded_leading_dimension(cols))
    })
}

impl<T: Field> MessageBuffer<T> {
    /// Allocates an unwritten buffer, which can be resized to any smaller matrix or its transpose.
    pub fn new(queue: &Queue, rows: usize, cols: usize) -> Result<Self> {
        Ok(Self { buffer: Buffer::unwritten(queue, capacity_for(rows, cols))?, rows, cols })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    /// Changes the size, and allocates nothing. The columns that remain keep their elements if the
    /// number of rows stays the same.
    pub fn resize(&mut self, rows: usize, cols: usize) -> &mut Self {
        assert!(Layout::padded_leading_dimension(rows) * cols <= self.buffer.len());
        (self.rows, self.cols) = (rows, cols);
        self
    }

    fn layout(&self) -> Layout {
        Layout::strided(
            self.rows,
            self.cols,
            1,
            Layout::padded_leading_dimension(self.rows) as isize,
        )
    }

    pub fn view(&self) -> MatRef<'_, T> {
        self.buffer.view(self.layout()).expect("its size has been checked")
    }

    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        self.buffer.view_mut(self.layout()).expect("its size has been checked")
    }

    /// Views the buffer as a batch of `count` members that lie side by side.
    pub fn side_by_side(&mut self, count: usize) -> Result<MatMut<'_, T>> {
        let width = self.cols / count;
        Ok(self.view_mut().transpose().row_blocks(width, width, count)?.transpose())
    }

    /// Turns the buffer into an ordinary matrix of its current size.
    pub fn into_matrix(self, queue: &Queue) -> Result<tessal_core::Matrix<T>> {
        let layout = self.layout();
        tessal_core::Matrix::from_buffer(queue, self.buffer, layout)
    }

    /// Resizes the buffer to a view, and copies that view into it.
    pub fn load(&mut self, endpoint: Endpoint, from: MatRef<T>) -> &mut Self {
        self.resize(from.rows(), from.cols());
        endpoint.compute(|queue| copy(queue, from, self.view_mut()));
        self
    }

    /// Resizes the buffer to one column, and copies `values` from the host into it.
    pub fn upload(&mut self, queue: &Queue, values: &[T]) -> Result<()> {
        self.resize(values.len(), 1).buffer.write(queue, 0, values)
    }

    /// Copies the start of the buffer's first column to the host. It waits.
    pub fn download(&self, queue: &Queue, values: &mut [T]) -> Result<()> {
        self.buffer.read(queue, 0, values)
    }

    /// Returns the whole buffer as one end of a message.
    pub fn data<'a>(&'a mut self, endpoint: Endpoint<'a>) -> Data<'a> {
        self.columns(endpoint, 0..self.cols)
    }

    /// Returns some of the buffer's columns as one end of a message.
    pub fn columns<'a>(&'a mut self, endpoint: Endpoint<'a>, cols: Range<usize>) -> Data<'a> {
        assert!(cols.end <= self.cols);
        let column_bytes = Layout::padded_leading_dimension(self.rows) * size_of::<T>();
        Data::Device(
            endpoint,
            self.buffer.region().memory.at(cols.start * column_bytes),
            cols.len() * column_bytes,
        )
    }
}
