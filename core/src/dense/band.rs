//! A band matrix that owns its memory, and its factorizations.

use super::band_solver;
use super::eigh::{Eigh, checked};
use super::matrix::Matrix;
use super::rhs::rhs_with_rows;
use crate::base::{Field, Result, Uplo};
use crate::routines::band::{self, Bandwidths, driver::check_array};
use crate::routines::eigen::driver::Eigenpairs;
use crate::routines::elementwise::driver::{copy, set_to_zero};
use crate::routines::factorization::driver::Pivots;
use crate::routines::options::Transpose;
use crate::runtime::{MatRef, Queue};

/// A square band matrix on a device, or a batch of them.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{BandMatrix, Matrix, Queue, lapack::Bandwidths};
/// # let queue = Queue::open("cpu")?;
/// let a = BandMatrix::from_fn(&queue, 4, Bandwidths::new(1, 1), |i, j| f64::from(i != j))?;
/// let x = a.solve(&Matrix::from_column_major(&queue, 4, 1, &[2.0, 4.0, 6.0, 3.0])?)?;
/// assert_eq!(x.to_column_major()?, [1.0, 2.0, 3.0, 4.0]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[derive(Debug)]
#[doc(alias("banded", "tridiagonal"))]
pub struct BandMatrix<T: Field> {
    diagonals: Matrix<T>,
    widths: Bandwidths,
}

impl<T: Field> BandMatrix<T> {
    /// Takes a matrix in LAPACK's band storage, with no copy. `A(i, j)` is its element
    /// `(above + i − j, j)`, and the corners that lie outside `A` are never read.
    pub fn from_diagonals(diagonals: Matrix<T>, widths: Bandwidths) -> Result<Self> {
        check_array("diagonals", diagonals.queue(), diagonals.view().untyped(), widths.rows())?;
        Ok(Self { diagonals, widths })
    }

    /// The matrix with `element(row, col)` in each place of its band. It waits for the transfer.
    pub fn from_fn(
        queue: &Queue,
        order: usize,
        widths: Bandwidths,
        mut element: impl FnMut(usize, usize) -> T,
    ) -> Result<Self> {
        Self::batch_from_fn(queue, order, widths, 1, |_, i, j| element(i, j))
    }

    /// `count` matrices with `element(member, row, col)` in each place of their band. It waits for
    /// the transfer.
    pub fn batch_from_fn(
        queue: &Queue,
        order: usize,
        widths: Bandwidths,
        count: usize,
        mut element: impl FnMut(usize, usize, usize) -> T,
    ) -> Result<Self> {
        let stored = |member, row: usize, j: usize| {
            let i = (row + j).checked_sub(widths.above).filter(|&i| i < order);
            i.map_or(T::ZERO, |i| element(member, i, j))
        };
        let diagonals = Matrix::batch_from_fn(queue, widths.rows(), order, count, stored)?;
        Self::from_diagonals(diagonals, widths)
    }

    /// The number of rows, and of columns.
    pub fn order(&self) -> usize {
        self.diagonals.cols()
    }

    /// The numbers of diagonals below and above the main one.
    pub fn widths(&self) -> Bandwidths {
        self.widths
    }

    /// The matrix in LAPACK's band storage.
    pub fn diagonals(&self) -> &Matrix<T> {
        &self.diagonals
    }

    /// Solves `A X = B`, refines the solution and checks its componentwise backward error. It needs
    /// no diagonal dominance, and the units of the rows and columns do not matter. A GPU shares one
    /// long system among all its multiprocessors. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::Singular`](crate::Error::Singular), [`Error::NotFinite`](crate::Error::NotFinite),
    /// and [`Error::Inaccurate`](crate::Error::Inaccurate) if no digit of a solution can be
    /// trusted.
    pub fn solve(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        let mut x = rhs_with_rows(&self.diagonals, b, self.order(), self.order())?;
        let ab = self.diagonals.view().untyped();
        let queue = self.diagonals.queue();
        band_solver::solve(queue, self.widths, ab, b.view().untyped(), x.view_mut().untyped())?;
        Ok(x)
    }

    /// Factors the matrix by LU with partial pivoting. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::Singular`](crate::Error::Singular) and
    /// [`Error::NotFinite`](crate::Error::NotFinite).
    pub fn lu(&self) -> Result<BandLu<T>> {
        let (queue, widths) = (self.diagonals.queue(), self.widths);
        let (n, count) = (self.order(), self.diagonals.count());
        band_solver::check_finite(queue, widths, self.diagonals.view().untyped())?;
        let mut factors = Matrix::unwritten(queue, widths.factor_rows(), n, count)?;
        let (fill, band) = factors.view_mut().untyped().split_rows(widths.below)?;
        set_to_zero(queue, fill)?;
        copy(queue, self.diagonals.view().untyped(), band)?;
        let mut pivots = Pivots::new(queue, n, count)?;
        checked(queue, count, |status| {
            band::gbtrf(queue, n, widths, factors.view_mut(), &mut pivots, status)
        })?;
        Ok(BandLu { factors, widths, pivots })
    }

    /// Factors a Hermitian positive definite matrix as `A = L Lᴴ`, reading only the main diagonal
    /// and those below it. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::NotPositiveDefinite`](crate::Error::NotPositiveDefinite) and
    /// [`Error::NotFinite`](crate::Error::NotFinite).
    pub fn cholesky(&self) -> Result<BandCholesky<T>> {
        let (queue, widths) = (self.diagonals.queue(), Bandwidths::new(self.widths.below, 0));
        band_solver::check_finite(queue, widths, self.lower()?.untyped())?;
        let mut factor = Matrix::from_view(queue, self.lower()?)?;
        checked(queue, factor.count(), |status| {
            band::pbtrf(queue, Uplo::Lower, factor.view_mut(), status)
        })?;
        Ok(BandCholesky { factor })
    }

    /// The eigenvalues and eigenvectors of a Hermitian matrix, of which only the main diagonal and
    /// those below it are read. It waits, and fails, as [`Matrix::eigh`] does.
    pub fn eigh(&self) -> Result<Eigh<T>> {
        let (queue, lower) = (self.diagonals.queue(), self.lower()?);
        Eigh::find(queue, self.order(), lower.count(), |out, status| {
            band::hbevd(queue, Uplo::Lower, lower, out, status)
        })
    }

    /// The eigenvalues alone, in ascending order. It waits, and fails, as [`eigh`](Self::eigh)
    /// does.
    pub fn eigvalsh(&self) -> Result<Matrix<T::Real>> {
        let (queue, lower) = (self.diagonals.queue(), self.lower()?);
        let mut values = Matrix::unwritten(queue, self.order(), 1, lower.count())?;
        let out = Eigenpairs::values(values.view_mut());
        checked(queue, lower.count(), |status| band::hbevd(queue, Uplo::Lower, lower, out, status))
            .map(|()| values)
    }

    /// The main diagonal and those below it.
    fn lower(&self) -> Result<MatRef<'_, T>> {
        Ok(self.diagonals.view().split_rows(self.widths.above)?.1)
    }
}

/// The LU factorization of a [`BandMatrix`].
#[derive(Debug)]
pub struct BandLu<T: Field> {
    factors: Matrix<T>,
    widths: Bandwidths,
    pivots: Pivots,
}

impl<T: Field> BandLu<T> {
    /// Solves `A X = B` with the factors. The solution is neither refined nor checked.
    pub fn solve(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        let (queue, lu) = (self.factors.queue(), self.factors.view());
        let mut x = rhs_with_rows(&self.factors, b, lu.cols(), lu.cols())?;
        band::gbtrs(queue, Transpose::No, self.widths, lu, &self.pivots, x.view_mut()).map(|()| x)
    }
}

/// The Cholesky factorization of a [`BandMatrix`].
#[derive(Debug)]
pub struct BandCholesky<T: Field> {
    factor: Matrix<T>,
}

impl<T: Field> BandCholesky<T> {
    /// Solves `A X = B` with the factor. The solution is neither refined nor checked.
    pub fn solve(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        let (queue, factor) = (self.factor.queue(), self.factor.view());
        let mut x = rhs_with_rows(&self.factor, b, factor.cols(), factor.cols())?;
        band::pbtrs(queue, Uplo::Lower, factor, x.view_mut()).map(|()| x)
    }
}
