//! The `L D Lᴴ` factorization of a Hermitian [`Matrix`] that need not be definite.

use super::log_det::{LogDet, split};
use super::matrix::Matrix;
use super::norm::{finite_norms, smallest_rcond};
use super::rhs::copy_of_rhs;
use crate::base::{Field, Result, Scalar};
use crate::lapack;
use crate::routines::factorization::driver::Status;
use crate::routines::indefinite::driver::{BlockPivot, BlockPivots, Inertia, Inertias};
use crate::runtime::TriRef;

impl<T: Field> Matrix<T> {
    /// Factors a Hermitian or real symmetric matrix as `A = L D Lᴴ`, with the pivots of Bunch and
    /// Kaufman, reading only its lower triangle. It waits for the queue.
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Matrix, Queue};
    /// # let queue = Queue::open("cpu")?;
    /// let ldl = Matrix::from_column_major(&queue, 2, 2, &[0.0, 2.0, 2.0, 0.0])?.ldl()?;
    /// let x = ldl.solve(&Matrix::from_column_major(&queue, 2, 1, &[6.0, 2.0])?)?;
    /// assert_eq!(x.to_column_major()?, [1.0, 3.0]);
    /// assert_eq!(ldl.inertia()?[0].negative, 1);
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Singular`](crate::Error::Singular) for a pivot that is exactly zero, and
    /// [`Error::NotFinite`](crate::Error::NotFinite). A matrix that is only nearly singular
    /// succeeds: see [`Ldl::rcond`].
    pub fn ldl(&self) -> Result<Ldl<T>> {
        Self::from_view(self.queue(), self.view().lower())?.into_ldl()
    }

    /// Factors the matrix as [`ldl`](Self::ldl) does, but in place, with no copy.
    pub fn into_ldl(mut self) -> Result<Ldl<T>> {
        let queue = self.queue().clone();
        let order = self.view().check_square("self", &queue)?;
        let norm = finite_norms(&queue, self.view().lower().hermitian())?;
        let mut pivots = BlockPivots::new(&queue, order, self.count())?;
        let mut status = Status::new(&queue, self.count())?;
        lapack::hetrf(&queue, self.view_mut().lower(), &mut pivots, &mut status)?;
        status.check(&queue)?;
        Ok(Ldl { factors: self, pivots, norm })
    }
}

/// The `L D Lᴴ` factorization of a Hermitian matrix, or of each member of a batch.
#[derive(Debug)]
pub struct Ldl<T: Field> {
    factors: Matrix<T>,
    pivots: BlockPivots,
    /// The 1-norm of each member before it was factored.
    norm: Matrix<T::Real>,
}

impl<T: Field> Ldl<T> {
    /// Solves `A X = B` with the factors. The solution is neither refined nor checked.
    pub fn solve(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        let mut x = copy_of_rhs(&self.factors, b)?;
        lapack::hetrs(self.factors.queue(), self.factors(), &self.pivots, x.view_mut())?;
        Ok(x)
    }

    /// Estimates the reciprocal condition number, as [`Lu::rcond`](crate::Lu::rcond) does. It waits
    /// for the queue.
    pub fn rcond(&self) -> Result<T::Real> {
        let queue = self.norm.queue();
        smallest_rcond(queue, self.norm.count(), |rcond| {
            lapack::hecon(queue, self.factors(), &self.pivots, self.norm.view(), rcond)
        })
    }

    /// How many of each member's eigenvalues are positive, negative and zero. It waits for the
    /// queue.
    pub fn inertia(&self) -> Result<Vec<Inertia>> {
        let queue = self.factors.queue();
        let mut out = Inertias::new(queue, self.factors.count())?;
        lapack::inertia(queue, self.factors(), Some(&self.pivots), &mut out)?;
        out.to_vec(queue)
    }

    /// The determinant of each member. It waits for the queue.
    pub fn log_det(&self) -> Result<Vec<LogDet<T>>> {
        let (queue, a, n) = (self.factors.queue(), self.factors.view(), self.factors.rows());
        let (diagonals, pivots) =
            (a.diagonal().to_column_major(queue)?, self.pivots.to_vec(queue)?);
        let below = a.split_rows(n.min(1))?.1.diagonal().to_column_major(queue)?;
        let of_member = |member: usize| {
            let diagonal = |k: usize| diagonals[member * n + k].to_c64().re;
            let (mut sign, mut ln_abs, mut k) = (T::ONE, 0.0, 0);
            // Each interchange is made on both sides, so the determinant is that of D.
            while k < n {
                let (order, factors) = match pivots[member * n + k] {
                    BlockPivot::Single(_) => (1, [diagonal(k), 1.0, 1.0]),
                    BlockPivot::Double(_) => {
                        // Pivoting bounds the product of the diagonal by the square of `below`.
                        let (size, rest) = split(below[member * (n - 1) + k].to_c64());
                        let product = diagonal(k) / size / 2.0 * diagonal(k + 1) / size * 2.0;
                        (2, [size, size, product - rest.norm_sqr()])
                    }
                };
                for factor in factors {
                    sign = if factor < 0.0 { -sign } else { sign };
                    ln_abs += factor.abs().ln();
                }
                k += order;
            }
            LogDet { sign, ln_abs: T::Real::from_c64(ln_abs.into()) }
        };
        crate::host::collect((0..a.count()).map(of_member))
    }

    /// The factors `L` and `D`, as [`lapack::hetrf`] stores them.
    pub fn factors(&self) -> TriRef<'_, T> {
        self.factors.view().lower()
    }

    /// The interchanges, and the blocks of `D`.
    pub fn pivots(&self) -> &BlockPivots {
        &self.pivots
    }
}
