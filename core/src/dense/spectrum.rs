//! The everyday level of eigenvalues and singular values.

use super::factor::copy_of_rhs;
use super::matrix::Matrix;
use crate::base::{Field, Result};
use crate::lapack;
use crate::routines::eigen::driver::{Eigenpairs, Pencil};
use crate::routines::factorization::driver::{Ranks, Status};
use crate::routines::svd::driver::Triplets;
use crate::runtime::Queue;

impl<T: Field> Matrix<T> {
    /// The eigenvalues and eigenvectors of a symmetric or Hermitian matrix, of which only the lower
    /// triangle is read. It waits for the queue.
    ///
    /// # Errors
    /// [`Error::NotFinite`](crate::Error::NotFinite), and
    /// [`Error::NotConverged`](crate::Error::NotConverged).
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Matrix, Queue};
    /// # let queue = Queue::open("cpu")?;
    /// let eigh = Matrix::from_column_major(&queue, 2, 2, &[7.0, 0.0, 0.0, 5.0])?.eigh()?;
    /// assert_eq!(eigh.values().to_column_major()?, [5.0, 7.0]);
    /// assert_eq!(eigh.vectors().to_column_major()?, [0.0, 1.0, 1.0, 0.0]);
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    #[doc(alias("eig", "eigenvectors"))]
    pub fn eigh(&self) -> Result<Eigh<T>> {
        self.eigenpairs(self.count(), |out, status| {
            lapack::heevd(self.queue(), self.view().lower(), out, status)
        })
    }

    /// The eigenvalues alone, in ascending order. It waits, and fails, as [`eigh`](Self::eigh)
    /// does.
    #[doc(alias = "eigenvalues")]
    pub fn eigvalsh(&self) -> Result<Matrix<T::Real>> {
        let (queue, count) = (self.queue(), self.count());
        let mut values = Matrix::unwritten(queue, self.rows(), 1, count)?;
        let out = Eigenpairs::values(values.view_mut());
        checked(queue, count, |status| lapack::heevd(queue, self.view().lower(), out, status))
            .map(|()| values)
    }

    /// [`eigh`](Self::eigh) for `A x = λ B x`, where `B` is positive definite. The vectors have
    /// `Xᴴ B X = I`.
    ///
    /// # Errors
    /// [`Error::NotPositiveDefinite`](crate::Error::NotPositiveDefinite) for `B`, and
    /// [`Error::NotFinite`](crate::Error::NotFinite).
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Error, Matrix, Queue};
    /// # let queue = Queue::open("cpu")?;
    /// let diagonal = |x: f64, y| Matrix::from_column_major(&queue, 2, 2, &[x, 0.0, 0.0, y]);
    /// let eigh = diagonal(8.0, 3.0)?.eigh_generalized(&diagonal(4.0, 1.0)?)?;
    /// assert_eq!(eigh.values().to_column_major()?, [2.0, 3.0]);
    /// assert_eq!(eigh.vectors().to_column_major()?, [0.5, 0.0, 0.0, 1.0]);
    ///
    /// let indefinite = diagonal(8.0, 3.0)?.eigh_generalized(&diagonal(4.0, -1.0)?);
    /// assert!(matches!(indefinite, Err(Error::NotPositiveDefinite { pivot: 1, .. })));
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    pub fn eigh_generalized(&self, b: &Self) -> Result<Eigh<T>> {
        let (queue, mut factor) = (self.queue(), copy_of_rhs(self, b)?);
        self.eigenpairs(factor.count(), |out, status| {
            lapack::hegvd(
                queue,
                Pencil::AxBx,
                self.view().lower(),
                factor.view_mut().lower(),
                out,
                status,
            )
        })
    }

    fn eigenpairs<R>(
        &self,
        count: usize,
        solve: impl FnOnce(Eigenpairs<T>, &mut Status) -> Result<R>,
    ) -> Result<Eigh<T>> {
        let (queue, n) = (self.queue(), self.view().check_square("self", self.queue())?);
        let (mut values, mut vectors) =
            (Matrix::unwritten(queue, n, 1, count)?, Self::unwritten(queue, n, n, count)?);
        let out = Eigenpairs::values(values.view_mut()).with_vectors(vectors.view_mut());
        checked(queue, count, |status| solve(out, status)).map(|()| Eigh { values, vectors })
    }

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

    /// The pseudo-inverse, at the rank that the matrix has once its units are taken out, as by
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

/// Runs a routine, and gives the error of the first member that fails.
fn checked<R>(
    queue: &Queue,
    count: usize,
    routine: impl FnOnce(&mut Status) -> Result<R>,
) -> Result<()> {
    let mut status = Status::new(queue, count)?;
    routine(&mut status)?;
    status.check(queue)
}

/// What [`Matrix::eigh`] finds.
#[derive(Debug)]
pub struct Eigh<T: Field> {
    values: Matrix<T::Real>,
    vectors: Matrix<T>,
}

impl<T: Field> Eigh<T> {
    /// The eigenvalues, as a column in ascending order.
    pub fn values(&self) -> &Matrix<T::Real> {
        &self.values
    }

    /// A column for each value.
    pub fn vectors(&self) -> &Matrix<T> {
        &self.vectors
    }

    /// The values and the vectors, to keep.
    pub fn into_parts(self) -> (Matrix<T::Real>, Matrix<T>) {
        (self.values, self.vectors)
    }
}

/// `A = U Σ Vᴴ`.
#[derive(Debug)]
pub struct Svd<T: Field> {
    u: Matrix<T>,
    values: Matrix<T::Real>,
    vt: Matrix<T>,
}

impl<T: Field> Svd<T> {
    /// `U`.
    pub fn u(&self) -> &Matrix<T> {
        &self.u
    }

    /// The diagonal of `Σ`, as a column in descending order.
    pub fn values(&self) -> &Matrix<T::Real> {
        &self.values
    }

    /// `Vᴴ`.
    pub fn vt(&self) -> &Matrix<T> {
        &self.vt
    }

    /// `U`, the values and `Vᴴ`, to keep.
    pub fn into_parts(self) -> (Matrix<T>, Matrix<T::Real>, Matrix<T>) {
        (self.u, self.values, self.vt)
    }
}
