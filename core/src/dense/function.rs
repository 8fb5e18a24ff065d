//! Functions of a [`Matrix`], and the equations that it is a coefficient of.

use super::linalg;
use super::matrix::Matrix;
use crate::base::{Field, Result};
use crate::lapack::Status;
use crate::runtime::{MatMut, MatRef, Queue};

impl<T: Field> Matrix<T> {
    /// Computes the exponential of a square matrix, as [`linalg::expm`] does. It waits for the
    /// queue only above order 64.
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Matrix, Queue};
    /// # let queue = Queue::open("cpu")?;
    /// let shear = Matrix::from_row_major(&queue, 2, 2, &[0.0, 3.0, 0.0, 0.0])?;
    /// assert_eq!(shear.expm()?.to_column_major()?, [1.0, 0.0, 3.0, 1.0]);
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    pub fn expm(&self) -> Result<Self> {
        let order = self.view().check_square("self", self.queue())?;
        let mut x = Self::unwritten(self.queue(), order, order, self.count())?;
        linalg::expm(self.queue(), self.view(), x.view_mut()).map(|()| x)
    }

    /// Computes the principal square root, as [`linalg::sqrtm`] does. It waits for the queue.
    ///
    /// # Errors
    /// [`NotReal`](crate::Error::NotReal) for a real matrix with a negative eigenvalue,
    /// [`Undefined`](crate::Error::Undefined), [`NotFinite`](crate::Error::NotFinite) and
    /// [`NotConverged`](crate::Error::NotConverged).
    pub fn sqrtm(&self) -> Result<Self> {
        self.function(linalg::sqrtm)
    }

    /// Computes what [`sqrtm`](Self::sqrtm) does as a complex matrix, so eigenvalues may be
    /// negative.
    pub fn complex_sqrtm(&self) -> Result<Matrix<T::Complex>> {
        self.function(linalg::complex_sqrtm)
    }

    /// Computes the principal logarithm, as [`linalg::logm`] does, with the errors of
    /// [`sqrtm`](Self::sqrtm). It waits for the queue.
    pub fn logm(&self) -> Result<Self> {
        self.function(linalg::logm)
    }

    /// Computes what [`logm`](Self::logm) does as a complex matrix, so eigenvalues may be negative.
    pub fn complex_logm(&self) -> Result<Matrix<T::Complex>> {
        self.function(linalg::complex_logm)
    }

    /// Solves `A X + X B = C`, where `A` is this matrix. A single matrix serves a batch of the
    /// others. It waits for the queue.
    ///
    /// # Errors
    /// [`Undefined`](crate::Error::Undefined) if `A` and `−B` share an eigenvalue to working
    /// precision, [`NotFinite`](crate::Error::NotFinite) for `A` or `B`, and
    /// [`NotConverged`](crate::Error::NotConverged).
    pub fn solve_sylvester(&self, b: &Self, c: &Self) -> Result<Self> {
        self.result([self.rows(), b.rows()], &[b, c], |x, status| {
            linalg::solve_sylvester(self.queue(), self.view(), b.view(), c.view(), x, status)
        })
    }

    /// Solves `A X + X Aᴴ = C`, as [`solve_sylvester`](Self::solve_sylvester) does.
    pub fn solve_continuous_lyapunov(&self, c: &Self) -> Result<Self> {
        self.result([self.rows(); 2], &[c], |x, status| {
            linalg::solve_continuous_lyapunov(self.queue(), self.view(), c.view(), x, status)
        })
    }

    /// Computes a function of the matrix by a routine of [`linalg`].
    fn function<R: Field>(
        &self,
        routine: impl FnOnce(&Queue, MatRef<T>, MatMut<R>, &mut Status) -> Result<()>,
    ) -> Result<Matrix<R>> {
        self.result([self.rows(); 2], &[], |x, status| {
            routine(self.queue(), self.view(), x, status)
        })
    }

    /// Lets `write` fill a result for this square matrix and some `others`, and checks its status.
    fn result<R: Field>(
        &self,
        [rows, cols]: [usize; 2],
        others: &[&Self],
        write: impl FnOnce(MatMut<R>, &mut Status) -> Result<()>,
    ) -> Result<Matrix<R>> {
        let queue = self.queue();
        self.view().check_square("self", queue)?;
        let mut counts = [&self].into_iter().chain(others).map(|matrix| matrix.count());
        let count = counts.find(|&count| count != 1).unwrap_or(1);
        let (mut x, mut status) =
            (Matrix::unwritten(queue, rows, cols, count)?, Status::new(queue, count)?);
        write(x.view_mut(), &mut status)?;
        status.check(queue).map(|()| x)
    }
}
