//! The singular value decomposition of a [`Matrix`], and its pseudo-inverse.

use super::eigh::checked;
use super::matrix::Matrix;
use crate::base::{Field, Result};
use crate::lapack;
use crate::routines::factorization::driver::Ranks;
use crate::routines::svd::driver::Triplets;

impl<T: Field> Matrix<T> {
    /// The singular value decomposition of an `m × n` matrix, with `min(m, n)` vectors on each
    /// side. It waits, and fails, as [`eigh`](Self::eigh) does.
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Error, Matrix, Queue};
    /// # let queue = Queue::open("cpu")?;
    /// let a = Matrix::from_row_major(&queue, 3, 2, &[3.0, 0.0, 0.0, 4.0, 0.0, 0.0])?;
    /// let svd = a.svd()?;
    /// assert_eq!(svd.values().to_column_major()?, [4.0, 3.0]);
    /// assert_eq!((svd.u().cols(), a.full_svd()?.u().cols()), (2, 3));
    ///
    /// let spoiled = Matrix::from_column_major(&queue, 2, 1, &[1.0, f64::INFINITY])?;
    /// assert!(matches!(spoiled.svd(), Err(Error::NotFinite { .. })));
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    pub fn svd(&self) -> Result<Svd<T>> {
        self.decompose([self.rows().min(self.cols()); 2])
    }

    /// [`svd`](Self::svd) with a square `U` and a square `Vᴴ`.
    pub fn full_svd(&self) -> Result<Svd<T>> {
        self.decompose([self.rows(), self.cols()])
    }

    /// The SVD with so many left and right vectors.
    fn decompose(&self, [left, right]: [usize; 2]) -> Result<Svd<T>> {
        let (queue, m, n, count) = (self.queue(), self.rows(), self.cols(), self.count());
        let mut values = Matrix::unwritten(queue, m.min(n), 1, count)?;
        let (mut u, mut vt) =
            (Self::unwritten(queue, m, left, count)?, Self::unwritten(queue, right, n, count)?);
        let out =
            Triplets::values(values.view_mut()).with_left(u.view_mut()).with_right(vt.view_mut());
        checked(queue, count, |status| lapack::gesdd(queue, self.view(), out, status))?;
        Ok(Svd { u, values, vt })
    }

    /// The singular values alone, in descending order. It waits, and fails, as [`eigh`](Self::eigh)
    /// does.
    #[doc(alias = "svdvals")]
    pub fn singular_values(&self) -> Result<Matrix<T::Real>> {
        let (queue, count) = (self.queue(), self.count());
        let mut values = Matrix::unwritten(queue, self.rows().min(self.cols()), 1, count)?;
        let out = Triplets::values(values.view_mut());
        checked(queue, count, |status| lapack::gesdd(queue, self.view(), out, status))
            .map(|()| values)
    }

    /// The pseudo-inverse, at the rank of the equilibrated matrix, as by
    /// [`lapack::pinv`] with no tolerance. It waits, and fails, as [`eigh`](Self::eigh) does.
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Matrix, Queue};
    /// # let queue = Queue::open("cpu")?;
    /// let x = Matrix::from_column_major(&queue, 2, 3, &[1.0f64; 6])?.pinv()?;
    /// assert_eq!((x.rows(), x.cols()), (3, 2));
    /// assert!(x.to_column_major()?.iter().all(|x| (6.0 * x - 1.0).abs() < 1e-14));
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    pub fn pinv(&self) -> Result<Self> {
        let (queue, count) = (self.queue(), self.count());
        let (mut x, mut ranks) =
            (Self::unwritten(queue, self.cols(), self.rows(), count)?, Ranks::new(queue, count)?);
        checked(queue, count, |status| {
            lapack::pinv(queue, self.view(), x.view_mut(), None, &mut ranks, status)
        })?;
        Ok(x)
    }
}

/// The singular value decomposition `A = U Σ Vᴴ` that [`Matrix::svd`] finds.
#[derive(Debug)]
pub struct Svd<T: Field> {
    u: Matrix<T>,
    values: Matrix<T::Real>,
    vt: Matrix<T>,
}

impl<T: Field> Svd<T> {
    /// `U`, whose columns are the left singular vectors.
    pub fn u(&self) -> &Matrix<T> {
        &self.u
    }

    /// The singular values, as a column in descending order.
    pub fn values(&self) -> &Matrix<T::Real> {
        &self.values
    }

    /// `Vᴴ`, whose rows are the conjugates of the right singular vectors.
    pub fn vt(&self) -> &Matrix<T> {
        &self.vt
    }

    /// Takes `U`, the values and `Vᴴ` out.
    pub fn into_parts(self) -> (Matrix<T>, Matrix<T::Real>, Matrix<T>) {
        (self.u, self.values, self.vt)
    }
}
