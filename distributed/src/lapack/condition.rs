//! Estimates of `1 / (‖A‖ ‖A⁻¹‖)`. Rank 0 chooses the trial vectors, and all ranks solve for them.

use tessal_core::blas::Side;
use tessal_core::internal::{estimate_condition, is_infinity};
use tessal_core::lapack::{Norm, Transpose};
use tessal_core::{Field, Result};

use super::getrf::solve_factors;
use super::norm::norm_of_triangle;
use super::potrs;
use crate::blas::{copy, trsm};
use crate::{MatMut, MatRef, Matrix, TriRef, View};

/// Estimates the reciprocal of the condition number in the 1-norm or the infinity norm, from the factors that [`getrf`](super::getrf()) gave and that
/// [`norm`](super::norm()) of the matrix before.
#[doc(alias("psgecon", "pdgecon", "pcgecon", "pzgecon"))]
pub fn gecon<T: Field>(norm: Norm, lu: MatRef<T>, a_norm: T::Real) -> Result<T::Real> {
    lu.grid.call(&format!("gecon({norm:?}; {lu:?})"), || {
        lu.check_square("lu")?;
        let flip = is_infinity(norm)?;
        estimate(lu, a_norm, &|adjoint, x| {
            solve_factors(if adjoint != flip { Transpose::Adjoint } else { Transpose::No }, lu, x)
        })
    })
}

/// As [`gecon`], from the triangle that [`potrf`](super::potrf()) gave.
#[doc(alias("pspocon", "pdpocon", "pcpocon", "pzpocon"))]
pub fn pocon<T: Field>(factor: TriRef<T>, a_norm: T::Real) -> Result<T::Real> {
    factor.view.grid.call(&format!("pocon({factor:?})"), || {
        factor.check_whole("factor")?;
        estimate(factor.view, a_norm, &|_, x| potrs(factor, x))
    })
}

/// As [`gecon`], for a square triangular matrix, whose norm it finds itself.
#[doc(alias("pstrcon", "pdtrcon", "pctrcon", "pztrcon"))]
pub fn trcon<T: Field>(norm: Norm, a: TriRef<T>) -> Result<T::Real> {
    a.view.grid.call(&format!("trcon({norm:?}; {a:?})"), || {
        a.view.check_square("a")?;
        let a = if is_infinity(norm)? { a.adjoint() } else { a };
        estimate(a.view, norm_of_triangle(a)?, &|adjoint, x| {
            trsm(Side::Left, T::ONE, if adjoint { a.adjoint() } else { a }, x)
        })
    })
}

fn estimate<T: Field>(
    a: MatRef<T>,
    a_norm: T::Real,
    solve: &dyn Fn(bool, MatMut<T>) -> Result<()>,
) -> Result<T::Real> {
    let (grid, queue) = (a.grid, a.grid.queue());
    let scalar = || tessal_core::Matrix::from_column_major(queue, 1, 1, &[a_norm]);
    let (a_norm, mut rcond) = (scalar()?, scalar()?);
    // The other ranks go through the same steps on vectors that mean nothing.
    estimate_condition(queue, a.rows(), a_norm.view(), rcond.view_mut(), |adjoint, trials| {
        let axes = grid.slabs(a.rows(), trials.cols(), usize::MAX);
        let mut x = Matrix::unwritten(grid, [a.rows, a.cols.leading(trials.cols())])?;
        let whole = View::over(grid, axes, trials.split_cols(axes[1].held())?.0);
        copy(whole.rb(), x.view_mut())?;
        solve(adjoint, x.view_mut())?;
        copy(x.view(), whole)
    })?;
    Ok(grid.gather(&rcond.to_column_major()?)?[0][0])
}
