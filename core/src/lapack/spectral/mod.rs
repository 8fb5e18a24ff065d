//! Eigenvalues of Hermitian matrices and pencils, and the singular value decomposition.
//!
//! Each driver scales a copy of its matrix, reduces that to two diagonals, and solves those: by divide and
//! conquer for vectors, and by bisection for values alone. No step's size depends on the data, so none waits.

mod conquer;
mod eigenpairs;
mod falling;
mod gelsd;
mod gesdd;
mod heevd;
mod hegvd;
mod scaling;
mod triplets;
mod truncate;

pub use eigenpairs::Eigenpairs;
pub use gelsd::{gelsd, pinv};
pub use gesdd::{bdsdc, gesdd};
pub use heevd::{heevd, stedc};
pub use hegvd::{Pencil, hegst, hegvd};
pub use triplets::Triplets;
pub(crate) use truncate::truncate;

use super::sizes::padded;
use crate::blas::{copy, fill};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Real, Result, Structured};

/// A copy in scratch, by columns that suit products.
struct Working<T: Field> {
    room: Matrix<T>,
    rows: usize,
}

impl<T: Field> Working<T> {
    fn new<'a>(queue: &Queue, a: impl Into<Structured<'a, T>>, count: usize) -> Result<Self> {
        let a = a.into();
        let room = Matrix::scratch(queue, padded(a.view.rows()), a.view.cols(), count)?;
        let mut working = Self { room, rows: a.view.rows() };
        copy(queue, a, working.view_mut()).map(|()| working)
    }

    fn view_mut(&mut self) -> MatMut<'_, T> {
        self.room.view_mut().leading(self.rows, usize::MAX)
    }
}

/// Checks the arguments `d` and `e`, and gives the order of their matrix.
fn check_diagonals<R: Real>(queue: &Queue, [d, e]: [MatRef<R>; 2], count: usize) -> Result<usize> {
    d.input("d", queue, [d.rows(), 1, count])?;
    e.input("e", queue, [d.rows().saturating_sub(1), 1, count]).map(|_| d.rows())
}

/// `d` and `e` side by side.
fn joined<R: Real>(queue: &Queue, [d, e]: [MatRef<R>; 2], count: usize) -> Result<Matrix<R>> {
    let mut both = Matrix::scratch(queue, d.rows(), 2, count)?;
    fill(queue, R::ZERO, both.view_mut())?;
    copy(queue, d, both.view_mut().split_cols(1)?.0)?;
    copy(queue, e, both.view_mut().block(0..e.rows(), 1..2)?).map(|()| both)
}
