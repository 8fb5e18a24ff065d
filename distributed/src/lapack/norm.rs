//! Matrix norms.

use tessal_core::internal::column_sums;
use tessal_core::lapack::{self, Norm};
use tessal_core::{Error, Field, Matrix, Result, Scalar, Structured};

use crate::stairs::stairs;
use crate::{MatRef, TriRef};

/// A norm of a matrix. It is 0 if that is empty, and NaN if it holds NaN.
#[doc(alias("pslange", "pdlange", "pclange", "pzlange"))]
pub fn norm<T: Field>(norm: Norm, a: MatRef<T>) -> Result<T::Real> {
    let (grid, queue) = (a.grid, a.grid.queue());
    let whole = grid.call(&format!("norm({norm:?}; {a:?})"), || {
        let over_ranks = |combine: fn(f64, f64) -> f64| {
            let mut own = Matrix::<T::Real>::zeros(queue, 1, 1)?;
            lapack::norm(queue, norm, a.local, own.view_mut())?;
            Ok(grid
                .gather::<f64>(&[own.to_column_major()?[0].into()])?
                .concat()
                .into_iter()
                .fold(0.0, combine))
        };
        match norm {
            Norm::One => largest_column(a, [(0, a.local.into())]),
            Norm::Infinity => largest_column(a.transpose(), [(0, a.local.transpose().into())]),
            Norm::Frobenius => {
                over_ranks(|x, y| if y.is_nan() || x.is_nan() { f64::NAN } else { x.hypot(y) })
            }
            Norm::Max => over_ranks(larger),
            _ => Err(Error::invalid("norm", format!("a distributed matrix has no norm {norm:?}"))),
        }
    });
    Ok(T::Real::from_c64(whole?.into()))
}

/// The 1-norm of a triangular matrix.
pub fn norm_of_triangle<T: Field>(a: TriRef<T>) -> Result<T::Real> {
    let piece = |stair: crate::stairs::Stair| {
        let view = a.view.local.block(stair.rows, stair.cols.clone())?;
        Ok((stair.cols.start, if stair.is_triangle { a.of(view).into() } else { view.into() }))
    };
    let pieces =
        stairs(a.view.axes(), a.uplo).into_iter().map(piece).collect::<Result<Vec<_>>>()?;
    Ok(T::Real::from_c64(largest_column(a.view, pieces)?.into()))
}

fn larger(x: f64, y: f64) -> f64 {
    if x >= y || x.is_nan() { x } else { y }
}

/// The 1-norm, from pieces of the local part with the columns at which they start.
fn largest_column<'a, T: Field>(
    a: MatRef<T>,
    pieces: impl IntoIterator<Item = (usize, Structured<'a, T>)>,
) -> Result<f64> {
    let mut own = vec![0.0; a.cols.held()];
    for (first, piece) in pieces {
        own[first..]
            .iter_mut()
            .zip(column_sums(a.grid.queue(), piece)?)
            .for_each(|(sum, part)| *sum += part.into());
    }
    let mut sums = vec![0.0; a.cols()];
    for (rank, parts) in a.grid.gather(&own)?.into_iter().enumerate() {
        parts
            .into_iter()
            .enumerate()
            .for_each(|(j, part)| sums[a.cols.of_rank(rank).global(j)] += part);
    }
    Ok(sums.into_iter().fold(0.0, larger))
}
