//! The eigenvalues, eigenvectors and Schur form of a general [`Matrix`].

use super::eigh::checked;
use super::linalg;
use super::matrix::Matrix;
use crate::base::{Field, Result, host};
use crate::lapack;

impl<T: Field> Matrix<T> {
    /// The eigenvalues and right eigenvectors of any square matrix. Both are complex, even for a real
    /// matrix, and come in no particular order. It waits for the queue.
    ///
    /// For a symmetric or Hermitian matrix [`eigh`](Self::eigh) is several times faster, and its vectors
    /// are orthonormal.
    ///
    /// # Errors
    /// [`Error::NotFinite`](crate::Error::NotFinite), and
    /// [`Error::NotConverged`](crate::Error::NotConverged).
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Matrix, Queue, c64};
    /// # let queue = Queue::open("cpu")?;
    /// let rotation = Matrix::<f64>::from_row_major(&queue, 2, 2, &[0.0, -1.0, 1.0, 0.0])?;
    /// let values = rotation.eig()?.values().to_column_major()?;
    /// assert!((values[0] - c64::I).norm() < 1e-15 && values[1] == values[0].conj());
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    #[doc(alias = "geev")]
    pub fn eig(&self) -> Result<Eig<T>> {
        let (queue, mut values) = (self.queue(), self.unwritten_eigenvalues()?);
        let mut vectors = Matrix::unwritten(queue, self.rows(), self.rows(), self.count())?;
        checked(queue, self.count(), |status| {
            linalg::eig(
                queue,
                self.view(),
                values.view_mut(),
                None,
                Some(vectors.view_mut()),
                status,
            )
        })?;
        Ok(Eig { values, vectors })
    }

    /// The eigenvalues alone, as a complex column. It waits, and fails, as [`eig`](Self::eig) does.
    pub fn eigvals(&self) -> Result<Matrix<T::Complex>> {
        let (queue, mut values) = (self.queue(), self.unwritten_eigenvalues()?);
        checked(queue, self.count(), |status| {
            linalg::eig(queue, self.view(), values.view_mut(), None, None, status)
        })
        .map(|()| values)
    }

    /// The Schur form `A = Z T Zᴴ`, which is real for a real matrix. It waits, and fails, as
    /// [`eig`](Self::eig) does.
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Matrix, Queue};
    /// # let queue = Queue::open("cpu")?;
    /// let a = Matrix::<f64>::from_row_major(&queue, 2, 2, &[1.0, 5.0, 0.0, -2.0])?;
    /// let mut schur = a.schur()?;
    /// // The first column of Z now spans the stable subspace.
    /// assert_eq!(schur.reorder(|value| value.re < 0.0)?, [1]);
    /// assert_eq!(schur.t().to_column_major()?[..2], [-2.0, 0.0]);
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    #[doc(alias = "gees")]
    pub fn schur(&self) -> Result<Schur<T>> {
        let (queue, mut values) = (self.queue(), self.unwritten_eigenvalues()?);
        let mut t = Self::from_view(queue, self.view())?;
        let mut z = Self::unwritten(queue, self.rows(), self.rows(), self.count())?;
        checked(queue, self.count(), |status| {
            lapack::gees(queue, t.view_mut(), values.view_mut(), Some(z.view_mut()), status)
        })?;
        Ok(Schur { t, z, values })
    }

    fn unwritten_eigenvalues(&self) -> Result<Matrix<T::Complex>> {
        let n = self.view().check_square("self", self.queue())?;
        Matrix::unwritten(self.queue(), n, 1, self.count())
    }
}

/// The eigenvalues and eigenvectors that [`Matrix::eig`] finds.
#[derive(Debug)]
pub struct Eig<T: Field> {
    values: Matrix<T::Complex>,
    vectors: Matrix<T::Complex>,
}

impl<T: Field> Eig<T> {
    /// The eigenvalues, as a column. The conjugate pairs of a real matrix are side by side.
    pub fn values(&self) -> &Matrix<T::Complex> {
        &self.values
    }

    /// The right eigenvectors, with a column of length one for each value.
    pub fn vectors(&self) -> &Matrix<T::Complex> {
        &self.vectors
    }

    /// Takes the values and the vectors out.
    pub fn into_parts(self) -> (Matrix<T::Complex>, Matrix<T::Complex>) {
        (self.values, self.vectors)
    }
}

/// The Schur form that [`Matrix::schur`] finds.
#[derive(Debug)]
pub struct Schur<T: Field> {
    t: Matrix<T>,
    z: Matrix<T>,
    values: Matrix<T::Complex>,
}

impl<T: Field> Schur<T> {
    /// `T`, which is upper triangular but for a 2 × 2 block for each conjugate pair of a real matrix.
    pub fn t(&self) -> &Matrix<T> {
        &self.t
    }

    /// The unitary `Z`.
    pub fn z(&self) -> &Matrix<T> {
        &self.z
    }

    /// The eigenvalues, as a column in the order of `T`.
    pub fn values(&self) -> &Matrix<T::Complex> {
        &self.values
    }

    /// Moves the eigenvalues that are `wanted` to the start, and gives their number for each member. A
    /// conjugate pair of a real matrix moves if either is wanted. It waits, and fails as
    /// [`trsen`](lapack::trsen) does.
    pub fn reorder(&mut self, wanted: impl FnMut(T::Complex) -> bool) -> Result<Vec<usize>> {
        let selected = host::collect(self.values.to_column_major()?.into_iter().map(wanted))?;
        let queue = self.t.queue().clone();
        lapack::trsen(
            &queue,
            self.t.view_mut(),
            &selected,
            self.values.view_mut(),
            Some(self.z.view_mut()),
        )
    }

    /// Takes `T` and `Z` out.
    pub fn into_parts(self) -> (Matrix<T>, Matrix<T>) {
        (self.t, self.z)
    }
}
