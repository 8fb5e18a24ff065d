//! Matrix norms, as in ScaLAPACK's `pdlange` and `pdlantr`. Each rank reduces its part, and all
//! combine the results on the host.

use tessal_core::lapack::auxiliary::column_sums;
use tessal_core::lapack::{self, Norm};
use tessal_core::{Error, Field, Matrix, Result, Scalar, Structured};

use crate::axis::Axis;
use crate::triangle_blocks::{TriangleBlock, triangle_blocks};
use crate::{Grid, MatRef, TriRef};

/// Returns a norm of a matrix, on every rank. It is 0 if the matrix is empty, and NaN if the matrix
/// holds NaN.
#[doc(alias("pslange", "pdlange", "pclange", "pzlange"))]
#[inline(never)]
pub fn norm<T: Field>(norm: Norm, a: MatRef<T>) -> Result<T::Real> {
    let (grid, queue) = (a.grid, a.grid.queue());
    let whole = grid.call(&format!("norm({norm:?}; {a:?})"), || {
        let over_ranks = |combine: fn(f64, f64) -> f64| {
            let mut local = Matrix::<T::Real>::zeros(queue, 1, 1)?;
            lapack::norm(queue, norm, a.local, local.view_mut())?;
            Ok(grid
                .gather::<f64>(&[local.to_column_major()?[0].into()])?
                .concat()
                .into_iter()
                .fold(0.0, combine))
        };
        match norm {
            Norm::One => max_column_sum(a, [(0, a.local.into())]),
            Norm::Infinity => max_column_sum(a.transpose(), [(0, a.local.transpose().into())]),
            Norm::Frobenius => {
                over_ranks(|x, y| if y.is_nan() || x.is_nan() { f64::NAN } else { x.hypot(y) })
            }
            Norm::Max => over_ranks(max_or_nan),
            _ => Err(Error::invalid("norm", format!("a distributed matrix has no norm {norm:?}"))),
        }
    });
    Ok(T::Real::from_c64(whole?.into()))
}

/// The 1-norm of a triangular matrix.
pub fn norm_of_triangle<T: Field>(a: TriRef<T>) -> Result<T::Real> {
    let local_view = |piece: TriangleBlock| {
        let view = a.view.local.block(piece.rows, piece.cols.clone())?;
        Ok((piece.cols.start, if piece.is_triangle { a.of(view).into() } else { view.into() }))
    };
    let pieces = triangle_blocks(a.view.axes(), a.uplo)
        .into_iter()
        .map(local_view)
        .collect::<Result<Vec<_>>>()?;
    Ok(T::Real::from_c64(max_column_sum(a.view, pieces)?.into()))
}

/// Returns the larger number, or NaN if either is NaN.
fn max_or_nan(x: f64, y: f64) -> f64 {
    if x >= y || x.is_nan() { x } else { y }
}

/// Returns the 1-norm of `a`. `pieces` cover what counts of its local part, each with the local
/// column at which it starts.
fn max_column_sum<'a, T: Field>(
    a: MatRef<T>,
    pieces: impl IntoIterator<Item = (usize, Structured<'a, T>)>,
) -> Result<f64> {
    let mut local = vec![0.0; a.cols.local_len()];
    let queue = a.grid.queue();
    let mut sums = tessal_core::Matrix::zeros(queue, local.len(), 1)?;
    for (first, piece) in pieces {
        let mut sums = sums.view_mut().split_rows(piece.cols())?.0;
        column_sums(queue, piece, sums.rb_mut())?;
        local[first..]
            .iter_mut()
            .zip(sums.to_column_major(queue)?)
            .for_each(|(sum, part)| *sum += part.into());
    }
    combine_column_sums(a.grid, a.cols, &local)
}

/// Adds up all ranks' sums for their local columns, and returns the largest total.
fn combine_column_sums(grid: &Grid, cols: Axis, local: &[f64]) -> Result<f64> {
    let mut sums = vec![0.0; cols.len];
    for (rank, parts) in grid.gather(local)?.into_iter().enumerate() {
        for (j, part) in parts.into_iter().enumerate() {
            sums[cols.of_rank(rank).global(j)] += part;
        }
    }
    Ok(sums.into_iter().fold(0.0, max_or_nan))
}
