//! Views of distributed matrices and of their triangles, and the checks of a routine's arguments.

use std::fmt;

use tessal_core::require;
use tessal_core::view::{self, Exclusive, Shared};
use tessal_core::{Field, Result, Uplo};

use crate::axis::Axis;
use crate::distribution::Distribution;
use crate::{Grid, Matrix, blas};

/// A view of a distributed matrix for reading.
pub type MatRef<'a, T> = View<'a, T, Shared>;
/// A view of a distributed matrix for writing.
pub type MatMut<'a, T> = View<'a, T, Exclusive>;
/// A triangle of a distributed matrix for reading.
pub type TriRef<'a, T> = Triangle<'a, T, Shared>;
/// A triangle of a distributed matrix for writing.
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
    /// Views the matrix of which each rank has [its elements](Grid::own_indices) in `local`, with any strides and no copy.
    ///
    /// `local` is ScaLAPACK's local array, for a descriptor with `MB = NB = block` and `RSRC = CSRC = 0`.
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
                local
                    .check_size("local", grid.queue(), axes[0].local_len(), axes[1].local_len())
                    .map(|()| Self::over(grid, axes, local))
            },
        )
    }

    /// Makes a view with no checks. No other rank takes part.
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

    /// The number of columns of the whole matrix.
    pub fn cols(&self) -> usize {
        self.cols.len
    }

    /// The order of the square blocks that are dealt out to the ranks.
    pub fn block_size(&self) -> usize {
        self.rows.block
    }

    /// The grid on which the matrix lies.
    pub fn grid(&self) -> &'a Grid {
        self.grid
    }

    /// Returns the view of this rank's part of the matrix.
    pub fn into_local(self) -> view::View<'a, T, A> {
        self.local
    }

    /// Reborrows for reading.
    pub fn rb(&self) -> MatRef<'_, T> {
        View::over(self.grid, self.axes(), self.local.rb())
    }

    /// Views `Aᵀ`. No data move.
    pub fn transpose(self) -> Self {
        Self::over(self.grid, [self.cols, self.rows], self.local.transpose())
    }

    /// Views the leading `rows × cols` block.
    pub fn leading(self, rows: usize, cols: usize) -> Result<Self> {
        require!(rows <= self.rows(), "rows", "there are {}, not {rows}", self.rows());
        require!(cols <= self.cols(), "cols", "there are {}, not {cols}", self.cols());
        let (rows, cols) = (self.rows.leading(rows), self.cols.leading(cols));
        Ok(Self::over(
            self.grid,
            [rows, cols],
            self.local.block(0..rows.local_len(), 0..cols.local_len())?,
        ))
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

    /// Gathers the whole matrix by columns on rank 0's host. The other ranks get `None`.
    pub fn to_column_major(&self) -> Result<Option<Vec<T>>> {
        let grid = self.grid;
        grid.call(&format!("to_column_major of {self:?}"), || {
            let mut whole = Matrix::on_rank_zero(grid, self.rows(), self.cols())?;
            blas::copy(self.rb(), whole.view_mut())?;
            (grid.rank() == 0).then(|| whole.local().to_column_major()).transpose()
        })
    }

    pub(crate) fn axes(&self) -> [Axis; 2] {
        [self.rows, self.cols]
    }

    /// Checks that an argument has `size`, and the grid and the block size of the argument `beside`
    /// it.
    pub(crate) fn check<B>(
        &self,
        argument: &'static str,
        size: [usize; 2],
        beside: &View<T, B>,
    ) -> Result<()> {
        self.distribution().check(argument, size, beside.distribution())
    }

    /// Checks that an argument has `size` and lies on `grid`.
    pub(crate) fn check_size(
        &self,
        argument: &'static str,
        size: [usize; 2],
        grid: &Grid,
    ) -> Result<()> {
        self.distribution().check_size(argument, size, grid)
    }

    /// Checks that an argument is square, and returns its order.
    pub(crate) fn check_square(&self, argument: &'static str) -> Result<usize> {
        self.distribution().check_square(argument)
    }

    fn distribution(&self) -> Distribution<'a> {
        Distribution { grid: self.grid, rows: self.rows, cols: self.cols }
    }
}

impl<T: Field> MatRef<'_, T> {
    /// Views the complex conjugate. No data move.
    pub fn conjugate(self) -> Self {
        Self { local: self.local.conjugate(), ..self }
    }

    /// Views `Aᴴ`. No data move.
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

/// A view prints the same text on every rank, so the ranks can compare their arguments by it.
impl<T: Field, A> fmt::Debug for View<'_, T, A> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.distribution().describe(T::PRECISION, f)
    }
}

/// One triangle of a square distributed matrix. The other triangle is never used or changed.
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

    /// Views the transpose, in which these elements are the opposite triangle.
    pub fn transpose(self) -> Self {
        Self { view: self.view.transpose(), uplo: self.uplo.flip(), ..self }
    }

    /// Reborrows for reading.
    pub fn rb(&self) -> TriRef<'_, T> {
        Triangle { view: self.view.rb(), uplo: self.uplo, unit: self.unit }
    }

    /// Views a local square as a triangle with this one's side and kind of diagonal.
    pub(crate) fn of<'b, B>(&self, square: view::View<'b, T, B>) -> view::Triangle<'b, T, B> {
        if self.unit { square.triangle(self.uplo).unit() } else { square.triangle(self.uplo) }
    }

    /// Checks that a triangle is square and has a stored diagonal, as a Hermitian matrix or its
    /// Cholesky factor must, and returns its order.
    pub(crate) fn check_non_unit(&self, argument: &'static str) -> Result<usize> {
        require!(!self.unit, argument, "its diagonal is needed, so it cannot be a unit one");
        self.view.check_square(argument)
    }
}

impl<T: Field> TriRef<'_, T> {
    /// Views the conjugate transpose, in which these elements are the opposite triangle.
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
