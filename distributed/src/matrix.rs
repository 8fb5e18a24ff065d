//! The distributed matrix that owns its local storage.

use std::fmt;

use tessal_core::blas::{copy, fill};
use tessal_core::{Error, Field, Result};

use crate::axis::Axis;
use crate::message_buffer::MessageBuffer;
use crate::{Grid, MatMut, MatRef, View};

/// The elements that [`Matrix::from_fn`] makes on the host and uploads at a time.
const UPLOAD_ELEMENTS: usize = 1 << 20;

/// A matrix whose square blocks are dealt out over a [`Grid`]. Each rank's part is an ordinary matrix on its device.
pub struct Matrix<'g, T: Field> {
    grid: &'g Grid,
    axes: [Axis; 2],
    local: tessal_core::Matrix<T>,
}

impl<'g, T: Field> Matrix<'g, T> {
    /// Allocates a matrix that the caller must overwrite. No other rank takes part.
    pub(crate) fn unwritten(grid: &'g Grid, axes: [Axis; 2]) -> Result<Self> {
        let local = MessageBuffer::new(grid.queue(), axes[0].local_len(), axes[1].local_len())?
            .into_matrix(grid.queue())?;
        Ok(Self { grid, axes, local })
    }

    /// Allocates an [`unwritten`](Self::unwritten) matrix that lies wholly on rank 0.
    pub(crate) fn on_rank_zero(grid: &'g Grid, rows: usize, cols: usize) -> Result<Self> {
        Self::unwritten(grid, grid.column_axes(rows, cols, usize::MAX))
    }

    /// Allocates a matrix on all ranks together, and lets `write` set its elements.
    fn filled(
        grid: &'g Grid,
        rows: usize,
        cols: usize,
        block: usize,
        write: impl FnOnce(MatMut<T>) -> Result<()>,
    ) -> Result<Self> {
        grid.call(
            &format!("Matrix for {rows} × {cols} {} in blocks of {block}", T::PRECISION),
            || {
                let mut matrix = Self::unwritten(grid, grid.axes(rows, cols, block)?)?;
                write(matrix.view_mut()).map(|()| matrix)
            },
        )
    }

    /// Makes a matrix of zeros in blocks of order `block`. [`Grid::block_for`] suggests a block
    /// size.
    pub fn zeros(grid: &'g Grid, rows: usize, cols: usize, block: usize) -> Result<Self> {
        Self::filled(grid, rows, cols, block, |a| fill(grid.queue(), T::ZERO, a.local))
    }

    /// Makes the matrix whose elements are `element(row, col)`. Each rank asks only for the
    /// elements that it holds.
    pub fn from_fn(
        grid: &'g Grid,
        rows: usize,
        cols: usize,
        block: usize,
        mut element: impl FnMut(usize, usize) -> T,
    ) -> Result<Self> {
        Self::filled(grid, rows, cols, block, |mut a| {
            let [rows, cols] = grid.own_indices(rows, cols, block)?;
            let width = (UPLOAD_ELEMENTS / rows.len().max(1)).max(1);
            let len = rows.len() * width.min(cols.len());
            let mut values = bytemuck::try_zeroed_vec(len)
                .map_err(|()| Error::out_of_memory(len * size_of::<T>()))?;
            for (index, cols) in cols.chunks(width).enumerate() {
                values.clear();
                cols.iter().for_each(|&j| values.extend(rows.iter().map(|&i| element(i, j))));
                let piece = tessal_core::Matrix::from_column_major(
                    grid.queue(),
                    rows.len(),
                    cols.len(),
                    &values,
                )?;
                copy(
                    grid.queue(),
                    piece.view(),
                    a.local
                        .rb_mut()
                        .block(0..rows.len(), index * width..index * width + cols.len())?,
                )?;
            }
            Ok(())
        })
    }

    /// Copies a view into a new matrix with the same block size.
    pub fn from_view(grid: &'g Grid, view: MatRef<T>) -> Result<Self> {
        Self::filled(grid, view.rows(), view.cols(), view.block_size(), |a| {
            crate::blas::copy(view, a)
        })
    }

    /// Makes a matrix of each rank's part, `local`, which is laid out as for [`View::new`].
    pub fn from_local(
        grid: &'g Grid,
        rows: usize,
        cols: usize,
        block: usize,
        local: tessal_core::Matrix<T>,
    ) -> Result<Self> {
        let axes = View::new(grid, rows, cols, block, local.view())?.axes();
        Ok(Self { grid, axes, local })
    }

    pub(crate) fn grid(&self) -> &'g Grid {
        self.grid
    }

    /// Borrows this rank's part of the matrix.
    pub fn local(&self) -> &tessal_core::Matrix<T> {
        &self.local
    }

    /// Returns this rank's part of the matrix, and drops the rest.
    pub fn into_local(self) -> tessal_core::Matrix<T> {
        self.local
    }

    /// Borrows the matrix for reading.
    pub fn view(&self) -> MatRef<'_, T> {
        View::over(self.grid, self.axes, self.local.view())
    }

    /// Borrows the matrix for writing.
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        View::over(self.grid, self.axes, self.local.view_mut())
    }
}

impl<T: Field> fmt::Debug for Matrix<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Matrix({:?})", self.view())
    }
}
