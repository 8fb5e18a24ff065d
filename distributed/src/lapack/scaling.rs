//! Scaling a whole matrix by one power of two, which keeps Householder reflectors clear of overflow
//! and underflow. ScaLAPACK uses `pdlascl` for this.

use std::ops::Range;

use tessal_core::blas::scal_real;
use tessal_core::lapack::auxiliary::max_part;
use tessal_core::op::Rescale;
use tessal_core::{Field, Result, Scalar};

use crate::MatMut;

/// Scales a matrix whose largest element is near overflow or underflow, and returns the factor,
/// which is the same on every rank. Any other matrix has the factor one.
pub fn bring_into_range<T: Field>(a: MatMut<T>) -> Result<T::Real> {
    let grid = a.grid;
    let local = grid.together(|| {
        let mut largest = tessal_core::Matrix::zeros(grid.queue(), 1, 1)?;
        max_part(grid.queue(), a.local.rb(), largest.view_mut())?;
        Ok(largest.to_column_major()?[0])
    })?;
    let largest = grid.gather::<f64>(&[local.into()])?.concat().into_iter().fold(0.0, f64::max);
    let factor = Rescale::factor(T::Real::from_c64(largest.into()));
    let rows = 0..a.rows();
    multiply(factor, a, rows).map(|()| factor)
}

/// Multiplies some rows of a matrix by a factor on which the ranks agree.
pub fn multiply<T: Field>(factor: T::Real, a: MatMut<T>, rows: Range<usize>) -> Result<()> {
    if factor == T::Real::ONE {
        return Ok(());
    }
    let (rows, cols) = (a.rows.local(rows), 0..a.cols.local_len());
    a.grid.together(|| scal_real(a.grid.queue(), factor, a.local.block(rows, cols)?))
}

/// Multiplies the elements on and above the diagonal by a factor on which the ranks agree.
pub fn multiply_upper<T: Field>(factor: T::Real, mut a: MatMut<T>) -> Result<()> {
    if factor == T::Real::ONE {
        return Ok(());
    }
    a.grid.together(|| {
        (0..a.cols.local_len()).try_for_each(|j| {
            let rows = a.rows.count_before(a.rows.len.min(a.cols.global(j) + 1));
            scal_real(a.grid.queue(), factor, a.local.rb_mut().block(0..rows, j..j + 1)?)
        })
    })
}
