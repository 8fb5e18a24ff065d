//! Copies to and from the matrices of `faer`, `ndarray` and `nalgebra`, each behind the feature of its name.

use crate::{Error, Matrix, Queue, Result, Scalar};

/// A matrix on the host, with any strides, that can be copied to a device.
pub trait ToDevice<T: Scalar> {
    /// Copies the matrix to a device, by columns. It waits for the transfer.
    fn to_device(&self, queue: &Queue) -> Result<Matrix<T>>;
}

/// An owned matrix on the host that can be copied from a device.
pub trait FromDevice<T: Scalar>: Sized {
    /// Copies a matrix from its device. It waits for the queue. Only an array of three axes takes a
    /// batch.
    fn from_device(matrix: &Matrix<T>) -> Result<Self>;
}

/// Downloads the elements of a matrix by columns, and refuses a batch.
fn single<T: Scalar>(matrix: &Matrix<T>) -> Result<Vec<T>> {
    match matrix.count() {
        1 => matrix.to_column_major(),
        count => Err(Error::invalid("matrix", format!("it is a batch of {count}"))),
    }
}

#[cfg(feature = "faer")]
mod of_faer {
    use super::*;

    impl<T: Scalar> ToDevice<T> for faer::MatRef<'_, T> {
        fn to_device(&self, queue: &Queue) -> Result<Matrix<T>> {
            Matrix::from_fn(queue, self.nrows(), self.ncols(), |i, j| self[(i, j)])
        }
    }

    impl<T: Scalar> ToDevice<T> for faer::Mat<T> {
        fn to_device(&self, queue: &Queue) -> Result<Matrix<T>> {
            self.as_ref().to_device(queue)
        }
    }

    impl<T: Scalar> FromDevice<T> for faer::Mat<T> {
        fn from_device(matrix: &Matrix<T>) -> Result<Self> {
            let (rows, values) = (matrix.rows(), single(matrix)?);
            Ok(Self::from_fn(rows, matrix.cols(), |i, j| values[i + j * rows]))
        }
    }
}

#[cfg(feature = "ndarray")]
mod of_ndarray {
    use ndarray::{Array2, Array3, ArrayBase, Data, Ix2, Ix3};

    use super::*;

    impl<T: Scalar, S: Data<Elem = T>> ToDevice<T> for ArrayBase<S, Ix2> {
        fn to_device(&self, queue: &Queue) -> Result<Matrix<T>> {
            Matrix::from_fn(queue, self.nrows(), self.ncols(), |i, j| self[[i, j]])
        }
    }

    /// The first axis counts the members.
    impl<T: Scalar, S: Data<Elem = T>> ToDevice<T> for ArrayBase<S, Ix3> {
        fn to_device(&self, queue: &Queue) -> Result<Matrix<T>> {
            let (count, rows, cols) = self.dim();
            Matrix::batch_from_fn(queue, rows, cols, count, |member, i, j| self[[member, i, j]])
        }
    }

    impl<T: Scalar> FromDevice<T> for Array2<T> {
        fn from_device(matrix: &Matrix<T>) -> Result<Self> {
            let columns = Self::from_shape_vec((matrix.cols(), matrix.rows()), single(matrix)?);
            Ok(columns.expect("the values fill it").reversed_axes())
        }
    }

    impl<T: Scalar> FromDevice<T> for Array3<T> {
        fn from_device(matrix: &Matrix<T>) -> Result<Self> {
            let shape = (matrix.count(), matrix.cols(), matrix.rows());
            let columns = Self::from_shape_vec(shape, matrix.to_column_major()?);
            Ok(columns.expect("the values fill it").permuted_axes([0, 2, 1]))
        }
    }
}

#[cfg(feature = "nalgebra")]
mod of_nalgebra {
    use nalgebra::{DMatrix, Dim, RawStorage};

    use super::*;

    impl<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>> ToDevice<T>
        for nalgebra::Matrix<T, R, C, S>
    {
        fn to_device(&self, queue: &Queue) -> Result<Matrix<T>> {
            Matrix::from_fn(queue, self.nrows(), self.ncols(), |i, j| self[(i, j)])
        }
    }

    impl<T: Scalar> FromDevice<T> for DMatrix<T> {
        fn from_device(matrix: &Matrix<T>) -> Result<Self> {
            Ok(Self::from_vec(matrix.rows(), matrix.cols(), single(matrix)?))
        }
    }
}
