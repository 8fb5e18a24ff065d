//! Room for what a rank sends or receives.

use std::ops::Range;

use tessal_core::blas::copy;
use tessal_core::internal::{padded, start_of, strips, unwritten};
use tessal_core::{Buffer, Field, Layout, MatMut, MatRef, Queue, Result};

use crate::rank::Rank;
use crate::transport::Data;

/// A matrix by columns that is one stretch of memory, whatever size it is given.
pub struct Slot<T> {
    buffer: Buffer<T>,
    rows: usize,
    cols: usize,
}

impl<T: Field> Slot<T> {
    /// It has room for any smaller matrix, and its transpose.
    pub fn new(queue: &Queue, rows: usize, cols: usize) -> Result<Self> {
        let len = rows
            .max(cols)
            .checked_add(8)
            .map_or(usize::MAX, |_| padded(rows).saturating_mul(padded(cols)));
        Ok(Self { buffer: unwritten(queue, len)?, rows, cols })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The columns that remain keep their elements if the rows are as many as before.
    pub fn resize(&mut self, rows: usize, cols: usize) -> &mut Self {
        assert!(padded(rows) * cols <= self.buffer.len());
        (self.rows, self.cols) = (rows, cols);
        self
    }

    fn layout(&self) -> Layout {
        Layout::strided(self.rows, self.cols, 1, padded(self.rows) as isize)
    }

    pub fn view(&self) -> MatRef<'_, T> {
        self.buffer.view(self.layout()).expect("its size has been checked")
    }

    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        self.buffer.view_mut(self.layout()).expect("its size has been checked")
    }

    /// Its columns as a batch of `count` members.
    pub fn side_by_side(&mut self, count: usize) -> Result<MatMut<'_, T>> {
        let width = self.cols / count;
        Ok(strips(self.view_mut().transpose(), [0, width, width, count])?.transpose())
    }

    pub fn into_matrix(self, queue: &Queue) -> Result<tessal_core::Matrix<T>> {
        let layout = self.layout();
        tessal_core::Matrix::from_buffer(queue, self.buffer, layout)
    }

    /// Becomes a copy of a view.
    pub fn load(&mut self, rank: Rank, from: MatRef<T>) -> &mut Self {
        self.resize(from.rows(), from.cols());
        rank.work(|queue| copy(queue, from, self.view_mut()));
        self
    }

    /// Becomes a column of values from the host.
    pub fn upload(&mut self, queue: &Queue, values: &[T]) -> Result<()> {
        self.resize(values.len(), 1).buffer.write(queue, 0, values)
    }

    /// Reads the start of its first column.
    pub fn download(&self, queue: &Queue, values: &mut [T]) -> Result<()> {
        self.buffer.read(queue, 0, values)
    }

    pub fn data<'a>(&'a mut self, rank: Rank<'a>) -> Data<'a> {
        self.columns(rank, 0..self.cols)
    }

    pub fn columns<'a>(&'a mut self, rank: Rank<'a>, cols: Range<usize>) -> Data<'a> {
        assert!(cols.end <= self.cols);
        let column = padded(self.rows) * size_of::<T>();
        Data::Device(
            rank,
            start_of(&self.buffer).memory.at(cols.start * column),
            cols.len() * column,
        )
    }
}
