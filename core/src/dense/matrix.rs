//! A matrix or a batch that owns its device memory.

use crate::base::{Layout, Result, Scalar, host};
use crate::blas;
use crate::runtime::{AnyMatrix, Buffer, MatMut, MatRef, Purpose, Queue, Structured, View};

/// A matrix, or a batch of matrices of one size, that owns its device memory.
///
/// A matrix's methods run on the queue that made it. Views of it may be used on any queue of that
/// device.
#[derive(Debug)]
pub struct Matrix<T: Scalar> {
    buffer: Buffer<T>,
    layout: Layout,
    queue: Queue,
}

impl<T: Scalar> Matrix<T> {
    /// A batch that the caller must overwrite before anything reads it.
    pub(crate) fn unwritten(queue: &Queue, rows: usize, cols: usize, count: usize) -> Result<Self> {
        let (layout, len) = Layout::contiguous(rows, cols, count)?;
        Ok(Self { buffer: Buffer::unwritten(queue, len)?, layout, queue: queue.clone() })
    }

    /// An [`unwritten`](Self::unwritten) batch for use within a call, since its drop does not wait.
    pub(crate) fn scratch(queue: &Queue, rows: usize, cols: usize, count: usize) -> Result<Self> {
        let (layout, len) = Layout::contiguous(rows, cols, count)?;
        Ok(Self {
            buffer: Buffer::allocate(queue, len, Purpose::Scratch)?,
            layout,
            queue: queue.clone(),
        })
    }

    /// Gives a driver's result its element type, which must be `T`.
    pub(crate) fn from_untyped(queue: &Queue, matrix: AnyMatrix) -> Self {
        let (buffer, layout) = matrix.into_typed();
        Self { buffer, layout, queue: queue.clone() }
    }

    /// Drops the element type, for a driver to take the matrix over.
    pub(crate) fn untyped(self) -> AnyMatrix {
        AnyMatrix::from_typed(self.buffer, self.layout)
    }

    /// A column-major matrix of zeros.
    pub fn zeros(queue: &Queue, rows: usize, cols: usize) -> Result<Self> {
        Self::batch_of_zeros(queue, rows, cols, 1)
    }

    /// `count` column-major matrices of zeros.
    pub fn batch_of_zeros(queue: &Queue, rows: usize, cols: usize, count: usize) -> Result<Self> {
        let (layout, len) = Layout::contiguous(rows, cols, count)?;
        Ok(Self { buffer: Buffer::zeros(queue, len)?, layout, queue: queue.clone() })
    }

    /// The identity matrix of an order.
    pub fn identity(queue: &Queue, order: usize) -> Result<Self> {
        let mut matrix = Self::zeros(queue, order, order)?;
        blas::fill(queue, T::ONE, matrix.view_mut().diagonal()).map(|()| matrix)
    }

    /// The matrix with `element(row, col)` in each place. It waits for the transfer.
    pub fn from_fn(
        queue: &Queue,
        rows: usize,
        cols: usize,
        mut element: impl FnMut(usize, usize) -> T,
    ) -> Result<Self> {
        Self::batch_from_fn(queue, rows, cols, 1, |_, i, j| element(i, j))
    }

    /// `count` matrices with `element(member, row, col)` in each place. It waits for the transfer.
    pub fn batch_from_fn(
        queue: &Queue,
        rows: usize,
        cols: usize,
        count: usize,
        mut element: impl FnMut(usize, usize, usize) -> T,
    ) -> Result<Self> {
        /// The elements that the host holds at a time.
        const CHUNK: usize = 1 << 22;
        let mut matrix = Self::unwritten(queue, rows, cols, count)?;
        for start in (0..matrix.buffer.len()).step_by(CHUNK) {
            let places = start..matrix.buffer.len().min(start + CHUNK);
            let values = places.map(|at| element(at / rows / cols, at % rows, at / rows % cols));
            matrix.buffer.write(queue, start, &host::collect(values)?)?;
        }
        Ok(matrix)
    }

    /// Makes a matrix of the elements that a layout finds in a buffer, with no copy. The elements
    /// may not overlap.
    pub fn from_buffer(queue: &Queue, mut buffer: Buffer<T>, layout: Layout) -> Result<Self> {
        buffer.view_mut(layout)?.check("buffer", queue)?;
        Ok(Self { buffer, layout, queue: queue.clone() })
    }

    /// Takes the matrix apart into its buffer, and the layout of its elements in that.
    pub fn into_parts(self) -> (Buffer<T>, Layout) {
        (self.buffer, self.layout)
    }

    /// The matrix's buffer. The [layout](crate::view::View::layout) of its view says where the
    /// elements lie in that.
    pub fn buffer(&self) -> &Buffer<T> {
        &self.buffer
    }

    /// A copy of `values`, which lists the columns in turn. It waits for the transfer.
    pub fn from_column_major(
        queue: &Queue,
        rows: usize,
        cols: usize,
        values: &[T],
    ) -> Result<Self> {
        Self::batch_from_column_major(queue, rows, cols, 1, values)
    }

    /// A copy of `values`, which lists the rows in turn, and is stored so. It waits for the
    /// transfer.
    pub fn from_row_major(queue: &Queue, rows: usize, cols: usize, values: &[T]) -> Result<Self> {
        let matrix = Self::from_column_major(queue, rows, cols, values)?;
        Ok(Self { layout: Layout::row_major(rows, cols), ..matrix })
    }

    /// A copy of `values`, which lists `count` column-major matrices in turn. It waits for the
    /// transfer.
    pub fn batch_from_column_major(
        queue: &Queue,
        rows: usize,
        cols: usize,
        count: usize,
        values: &[T],
    ) -> Result<Self> {
        let given = values.len();
        let fits = rows.saturating_mul(cols).saturating_mul(count) == given;
        require!(fits, "values", "{given} elements do not fill {count} of {rows} × {cols}");
        let (layout, _) = Layout::contiguous(rows, cols, count)?;
        Ok(Self { buffer: Buffer::from_slice(queue, values)?, layout, queue: queue.clone() })
    }

    /// A column-major copy of a view, with a triangle expanded to the matrix that it stands for.
    pub fn from_view<'a>(queue: &Queue, view: impl Into<Structured<'a, T>>) -> Result<Self> {
        let from = view.into();
        from.check("view", queue)?;
        let mut matrix =
            Self::unwritten(queue, from.view.rows(), from.view.cols(), from.view.count())?;
        blas::copy(queue, from, matrix.view_mut())?;
        Ok(matrix)
    }

    /// Copies the members to the host one after the other, each by columns. It waits for the queue.
    pub fn to_column_major(&self) -> Result<Vec<T>> {
        if Layout::contiguous(self.rows(), self.cols(), self.count())?
            == (self.layout, self.buffer.len())
        {
            self.buffer.to_vec(&self.queue)
        } else {
            self.view().to_column_major(&self.queue)
        }
    }

    /// Computes the product `A B`, where `A` is this matrix. If one of the two is a batch, the
    /// other may be a single matrix.
    pub fn matmul(&self, b: &Self) -> Result<Self> {
        let count = if self.count() == 1 { b.count() } else { self.count() };
        let mut c = Self::unwritten(&self.queue, self.rows(), b.cols(), count)?;
        blas::gemm(&self.queue, T::Acc::ONE, self.view(), b.view(), T::Acc::ZERO, c.view_mut())?;
        Ok(c)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.layout.rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.layout.cols()
    }

    /// The number of members in the batch.
    pub fn count(&self) -> usize {
        self.layout.count()
    }

    /// The queue on which the matrix's methods run.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Borrows the matrix for reading.
    pub fn view(&self) -> MatRef<'_, T> {
        self.buffer.view_unchecked(self.layout)
    }

    /// Borrows the matrix for writing.
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        self.buffer.view_unchecked(self.layout)
    }
}

impl<T: Scalar, A> View<'_, T, A> {
    /// Copies the members to the host one after the other, each by columns. It waits for the queue.
    pub fn to_column_major(&self, queue: &Queue) -> Result<Vec<T>> {
        Matrix::from_view(queue, self.rb())?.to_column_major()
    }
}
