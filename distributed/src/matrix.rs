//! An owned distributed matrix.

use std::fmt;

use tessal_core::blas::{copy, fill};
use tessal_core::{Error, Field, Result};

use crate::axis::Axis;
use crate::slot::Slot;
use crate::{Grid, MatMut, MatRef, View};

/// The elements that pass through the host at a time.
const PIECE: usize = 1 << 20;

/// A matrix whose square blocks are dealt out over a [`Grid`]. Each rank's part is an ordinary matrix on its device.
pub struct Matrix<'g, T: Field> {
    grid: &'g Grid,
    axes: [Axis; 2],
    local: tessal_core::Matrix<T>,
}

impl<'g, T: Field> Matrix<'g, T> {
    /// One that the caller must overwrite. No other rank takes part.
    pub(crate) fn unwritten(grid: &'g Grid, axes: [Axis; 2]) -> Result<Self> {
        let local =
            Slot::new(grid.queue(), axes[0].held(), axes[1].held())?.into_matrix(grid.queue())?;
        Ok(Self { grid, axes, local })
    }

    /// The same, wholly on rank 0.
    pub(crate) fn on_first(grid: &'g Grid, rows: usize, cols: usize) -> Result<Self> {
        Self::unwritten(grid, grid.slabs(rows, cols, usize::MAX))
    }

    fn filled(
        grid: &'g Grid,
        [rows, cols, block]: [usize; 3],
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

    /// A matrix of zeros, in blocks of the order `block`, for which [`Grid::block_for`] has advice.
    pub fn zeros(grid: &'g Grid, rows: usize, cols: usize, block: usize) -> Result<Self> {
        Self::filled(grid, [rows, cols, block], |a| fill(grid.queue(), T::ZERO, a.local))
    }

    /// The matrix with `element(row, col)` in each place. A rank asks only for its own.
    pub fn from_fn(
        grid: &'g Grid,
        rows: usize,
        cols: usize,
        block: usize,
        mut element: impl FnMut(usize, usize) -> T,
    ) -> Result<Self> {
        Self::filled(grid, [rows, cols, block], |mut a| {
            let [rows, cols] = grid.own_indices(rows, cols, block)?;
            let width = (PIECE / rows.len().max(1)).max(1);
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

    /// A copy of a view, with its block size.
    pub fn from_view(grid: &'g Grid, view: MatRef<T>) -> Result<Self> {
        Self::filled(grid, [view.rows(), view.cols(), view.block_size()], |a| {
            crate::blas::copy(view, a)
        })
    }

    /// The matrix of which each rank has its part in `local`, as for [`View::new`].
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

    /// This rank's part.
    pub fn local(&self) -> &tessal_core::Matrix<T> {
        &self.local
    }

    /// The same, to keep.
    pub fn into_local(self) -> tessal_core::Matrix<T> {
        self.local
    }

    /// Borrows it for reading.
    pub fn view(&self) -> MatRef<'_, T> {
        View::over(self.grid, self.axes, self.local.view())
    }

    /// Borrows it for writing.
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        View::over(self.grid, self.axes, self.local.view_mut())
    }
}

impl<T: Field> fmt::Debug for Matrix<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Matrix({:?})", self.view())
    }
}
