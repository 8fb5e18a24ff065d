//! The eigenvalues and eigenvectors of a Hermitian [`Matrix`].

use super::matrix::Matrix;
use super::rhs::copy_of_rhs;
use crate::base::{Field, Result};
use crate::lapack;
use crate::routines::eigen::driver::{Eigenpairs, Pencil};
use crate::routines::factorization::driver::Status;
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
    #[doc(alias = "eigenvectors")]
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

    /// Allocates all eigenpairs of `count` members, and lets `solve` write them.
    fn eigenpairs<R>(
        &self,
        count: usize,
        solve: impl FnOnce(Eigenpairs<T>, &mut Status) -> Result<R>,
    ) -> Result<Eigh<T>> {
        Eigh::find(self.queue(), self.view().check_square("self", self.queue())?, count, solve)
    }
}

impl<T: Field> Eigh<T> {
    /// Allocates all eigenpairs of `count` members of order `n`, and lets `solve` write them.
    pub(super) fn find<R>(
        queue: &Queue,
        n: usize,
        count: usize,
        solve: impl FnOnce(Eigenpairs<T>, &mut Status) -> Result<R>,
    ) -> Result<Self> {
        let (mut values, mut vectors) =
            (Matrix::unwritten(queue, n, 1, count)?, Matrix::unwritten(queue, n, n, count)?);
        let out = Eigenpairs::values(values.view_mut()).with_vectors(vectors.view_mut());
        checked(queue, count, |status| solve(out, status)).map(|()| Eigh { values, vectors })
    }
}

/// Runs a routine with a new status for `count` members, and returns the error of the first member
/// that fails. It waits for the queue.
pub(super) fn checked<R>(
    queue: &Queue,
    count: usize,
    routine: impl FnOnce(&mut Status) -> Result<R>,
) -> Result<()> {
    let mut status = Status::new(queue, count)?;
    routine(&mut status)?;
    status.check(queue)
}

/// The eigenvalues and eigenvectors that [`Matrix::eigh`] finds.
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

    /// The eigenvectors, with a column for each value.
    pub fn vectors(&self) -> &Matrix<T> {
        &self.vectors
    }

    /// Takes the values and the vectors out.
    pub fn into_parts(self) -> (Matrix<T::Real>, Matrix<T>) {
        (self.values, self.vectors)
    }
}
