//! Borrowed distributed matrices.

use std::fmt;

use tessal_core::internal::check_size;
use tessal_core::internal::require;
use tessal_core::view::{self, Exclusive, Shared};
use tessal_core::{Field, Result, Uplo};

use crate::axis::Axis;
use crate::{Grid, Matrix, blas};

/// A view for reading.
pub type MatRef<'a, T> = View<'a, T, Shared>;
/// A view for writing.
pub type MatMut<'a, T> = View<'a, T, Exclusive>;
/// A triangle for reading.
pub type TriRef<'a, T> = Triangle<'a, T, Shared>;
/// A triangle for writing.
pub type TriMut<'a, T> = Triangle<'a, T, Exclusive>;

/// A distributed matrix, through this rank's part of it. The matrices of one call have the same block size.
#[derive(Clone, Copy)]
pub struct View<'a, T, A> {
    pub(crate) grid: &'a Grid,
    pub(crate) rows: Axis,
    pub(crate) cols: Axis,
    pub(crate) local: view::View<'a, T, A>,
}

impl<'a, T: Field, A> View<'a, T, A> {
    /// The matrix of which each rank has its [own](Grid::own_indices) elements in `local`, with any strides and no copy.
    ///
    /// That is ScaLAPACK's local array, for a descriptor with `MB = NB = block` and `RSRC = CSRC = 0`.
    pub fn new(
        grid: &'a Grid,
        rows: usize,
        cols: usize,
        block: usize,
        local: view::View<'a, T, A>,
    ) -> Result<Self> {
        grid.call(
            &format!("View::new for {rows} × {cols} {} in blocks of {block}", T::PRECISION),
            || {
                let axes = grid.axes(rows, cols, block)?;
                require!(local.count() == 1, "local", "it is a batch of {}", local.count());
                check_size(&local, "local", grid.queue(), axes.map(Axis::held))
                    .map(|()| Self::over(grid, axes, local))
            },
        )
    }

    pub(crate) fn over(
        grid: &'a Grid,
        [rows, cols]: [Axis; 2],
        local: view::View<'a, T, A>,
    ) -> Self {
        Self { grid, rows, cols, local }
    }

    /// The number of rows of the whole matrix.
    pub fn rows(&self) -> usize {
        self.rows.len
    }

    /// The number of its columns.
    pub fn cols(&self) -> usize {
        self.cols.len
    }

    /// The order of its blocks.
    pub fn block_size(&self) -> usize {
        self.rows.block
    }

    /// Its ranks.
    pub fn grid(&self) -> &'a Grid {
        self.grid
    }

    /// This rank's part.
    pub fn into_local(self) -> view::View<'a, T, A> {
        self.local
    }

    /// Reborrows for reading.
    pub fn rb(&self) -> MatRef<'_, T> {
        View::over(self.grid, self.axes(), self.local.rb())
    }

    /// `Aᵀ`, which moves nothing.
    pub fn transpose(self) -> Self {
        Self::over(self.grid, [self.cols, self.rows], self.local.transpose())
    }

    /// The first rows of the first columns.
    pub fn leading(self, rows: usize, cols: usize) -> Result<Self> {
        require!(rows <= self.rows(), "rows", "there are {}, not {rows}", self.rows());
        require!(cols <= self.cols(), "cols", "there are {}, not {cols}", self.cols());
        let (rows, cols) = (self.rows.leading(rows), self.cols.leading(cols));
        Ok(Self::over(self.grid, [rows, cols], self.local.block(0..rows.held(), 0..cols.held())?))
    }

    /// The elements on one side of the diagonal, and on it.
    pub fn triangle(self, uplo: Uplo) -> Triangle<'a, T, A> {
        Triangle { view: self, uplo, unit: false }
    }

    /// The elements on and below the diagonal.
    pub fn lower(self) -> Triangle<'a, T, A> {
        self.triangle(Uplo::Lower)
    }

    /// The elements on and above the diagonal.
    pub fn upper(self) -> Triangle<'a, T, A> {
        self.triangle(Uplo::Upper)
    }

    /// The whole matrix by columns, on rank 0 alone.
    pub fn to_column_major(&self) -> Result<Option<Vec<T>>> {
        let grid = self.grid;
        grid.call(&format!("to_column_major of {self:?}"), || {
            let mut whole = Matrix::on_first(grid, self.rows(), self.cols())?;
            blas::copy(self.rb(), whole.view_mut())?;
            (grid.rank() == 0).then(|| whole.local().to_column_major()).transpose()
        })
    }

    pub(crate) fn axes(&self) -> [Axis; 2] {
        [self.rows, self.cols]
    }

    /// Checks its size, and that it has the grid and the blocks of another.
    pub(crate) fn check<B>(
        &self,
        argument: &'static str,
        size: [usize; 2],
        beside: &View<T, B>,
    ) -> Result<()> {
        let (own, theirs) = (self.block_size(), beside.block_size());
        self.check_size(argument, size, beside.grid)?;
        require!(
            own == theirs,
            argument,
            "it has blocks of {own}, but must have the other's {theirs}"
        );
        Ok(())
    }

    pub(crate) fn check_size(
        &self,
        argument: &'static str,
        [rows, cols]: [usize; 2],
        grid: &Grid,
    ) -> Result<()> {
        let (m, n) = (self.rows(), self.cols());
        require!((m, n) == (rows, cols), argument, "it is {m} × {n}, but must be {rows} × {cols}");
        require!(std::ptr::eq(self.grid, grid), argument, "it belongs to another grid");
        Ok(())
    }

    pub(crate) fn check_square(&self, argument: &'static str) -> Result<usize> {
        let (m, n) = (self.rows(), self.cols());
        require!(m == n, argument, "it is {m} × {n}, but must be square");
        Ok(n)
    }
}

impl<T: Field> MatRef<'_, T> {
    /// The complex conjugate.
    pub fn conjugate(self) -> Self {
        Self { local: self.local.conjugate(), ..self }
    }

    /// `Aᴴ`.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }
}

impl<T: Field> MatMut<'_, T> {
    /// Reborrows for writing.
    pub fn rb_mut(&mut self) -> MatMut<'_, T> {
        View::over(self.grid, [self.rows, self.cols], self.local.rb_mut())
    }
}

/// It is the same on every rank.
impl<T: Field, A> fmt::Debug for View<'_, T, A> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} × {} {} in blocks of {}",
            self.rows(),
            self.cols(),
            T::PRECISION,
            self.block_size()
        )?;
        let is_turned =
            self.grid.axes(0, 0, 1).is_ok_and(|[rows, _]| rows.group != self.rows.group);
        if is_turned { write!(f, ", transposed") } else { Ok(()) }
    }
}

/// One triangle of a square matrix. The other is never used or changed.
#[derive(Clone, Copy)]
pub struct Triangle<'a, T, A> {
    pub(crate) view: View<'a, T, A>,
    pub(crate) uplo: Uplo,
    pub(crate) unit: bool,
}

impl<'a, T: Field, A> Triangle<'a, T, A> {
    /// The triangular matrix with ones on its diagonal.
    pub fn unit(self) -> Self {
        Self { unit: true, ..self }
    }

    /// The same elements as the other triangle of `Aᵀ`.
    pub fn transpose(self) -> Self {
        Self { view: self.view.transpose(), uplo: self.uplo.flip(), ..self }
    }

    /// Reborrows for reading.
    pub fn rb(&self) -> TriRef<'_, T> {
        Triangle { view: self.view.rb(), uplo: self.uplo, unit: self.unit }
    }

    /// The same kind of triangle of a local square.
    pub(crate) fn of<'b, B>(&self, square: view::View<'b, T, B>) -> view::Triangle<'b, T, B> {
        if self.unit { square.triangle(self.uplo).unit() } else { square.triangle(self.uplo) }
    }

    /// Checks a triangle of a Hermitian matrix or of its Cholesky factor, and gives its order.
    pub(crate) fn check_whole(&self, argument: &'static str) -> Result<usize> {
        require!(!self.unit, argument, "its diagonal is needed, so it cannot be a unit one");
        self.view.check_square(argument)
    }
}

impl<T: Field> TriRef<'_, T> {
    /// The same elements as the other triangle of `Aᴴ`.
    pub fn adjoint(self) -> Self {
        Self { view: self.view.conjugate(), ..self }.transpose()
    }
}

impl<T: Field> TriMut<'_, T> {
    /// Reborrows for writing.
    pub fn rb_mut(&mut self) -> TriMut<'_, T> {
        Triangle { view: self.view.rb_mut(), uplo: self.uplo, unit: self.unit }
    }
}

impl<T: Field, A> fmt::Debug for Triangle<'_, T, A> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}{} of {:?}", self.uplo, if self.unit { " unit" } else { "" }, self.view)
    }
}
