//! Estimates of `1 / (‖A‖ ‖A⁻¹‖)`, as in ScaLAPACK's `pdgecon`, `pdpocon` and `pdtrcon`.
//!
//! Rank 0 chooses the trial vectors, as `pdlacon` does, and all ranks solve for them.

use tessal_core::blas::Side;
use tessal_core::lapack::auxiliary::estimate_rcond;
use tessal_core::lapack::{Norm, Transpose};
use tessal_core::require;
use tessal_core::{Field, Result};

use super::getrf::solve_factors;
use super::norm::norm_of_triangle;
use super::potrs;
use crate::blas::{copy, trsm};
use crate::{MatMut, MatRef, Matrix, TriRef, View};

/// Estimates the reciprocal condition number of `A` in the 1-norm or the infinity norm, from the
/// factors that [`getrf`](super::getrf()) gave. `a_norm` is that [`norm`](super::norm()) of `A`,
/// taken before it was factored.
#[doc(alias("psgecon", "pdgecon", "pcgecon", "pzgecon"))]
#[inline(never)]
pub fn gecon<T: Field>(norm: Norm, lu: MatRef<T>, a_norm: T::Real) -> Result<T::Real> {
    lu.grid.call(&format!("gecon({norm:?}; {lu:?})"), || {
        lu.check_square("lu")?;
        let is_infinity_norm = is_infinity(norm)?;
        estimate(lu, a_norm, &|adjoint, x| {
            solve_factors(
                if adjoint != is_infinity_norm { Transpose::Adjoint } else { Transpose::No },
                lu,
                x,
            )
        })
    })
}

/// Estimates the reciprocal condition number of a positive definite `A` in the 1-norm, from the
/// triangle that [`potrf`](super::potrf()) gave and from `a_norm = ‖A‖₁`.
#[doc(alias("pspocon", "pdpocon", "pcpocon", "pzpocon"))]
#[inline(never)]
pub fn pocon<T: Field>(factor: TriRef<T>, a_norm: T::Real) -> Result<T::Real> {
    factor.view.grid.call(&format!("pocon({factor:?})"), || {
        factor.check_non_unit("factor")?;
        estimate(factor.view, a_norm, &|_, x| potrs(factor, x))
    })
}

/// Estimates the reciprocal condition number of a square triangular matrix in the 1-norm or the
/// infinity norm.
#[doc(alias("pstrcon", "pdtrcon", "pctrcon", "pztrcon"))]
#[inline(never)]
pub fn trcon<T: Field>(norm: Norm, a: TriRef<T>) -> Result<T::Real> {
    a.view.grid.call(&format!("trcon({norm:?}; {a:?})"), || {
        a.view.check_square("a")?;
        let a = if is_infinity(norm)? { a.adjoint() } else { a };
        estimate(a.view, norm_of_triangle(a)?, &|adjoint, x| {
            trsm(Side::Left, T::ONE, if adjoint { a.adjoint() } else { a }, x)
        })
    })
}

/// Whether a norm is the infinity norm rather than the 1-norm. Any other is an error.
fn is_infinity(norm: Norm) -> Result<bool> {
    let is_known = matches!(norm, Norm::One | Norm::Infinity);
    require!(
        is_known,
        "norm",
        "a condition is estimated in the 1-norm or the infinity norm, not {norm:?}"
    );
    Ok(norm == Norm::Infinity)
}

/// Estimates `1 / (a_norm ‖A⁻¹‖₁)`. `solve(false, X)` must overwrite `X` with `A⁻¹ X`, and
/// `solve(true, X)` with `A⁻ᴴ X`. Only the layout of `a` is used.
fn estimate<T: Field>(
    a: MatRef<T>,
    a_norm: T::Real,
    solve: &dyn Fn(bool, MatMut<T>) -> Result<()>,
) -> Result<T::Real> {
    let (grid, queue) = (a.grid, a.grid.queue());
    let scalar = || tessal_core::Matrix::from_column_major(queue, 1, 1, &[a_norm]);
    let (a_norm, mut rcond) = (scalar()?, scalar()?);
    // The other ranks go through the same steps on vectors that mean nothing.
    estimate_rcond(
        queue,
        Norm::One,
        a.rows(),
        a_norm.view(),
        rcond.view_mut(),
        |transpose, trials| {
            let axes = grid.column_axes(a.rows(), trials.cols(), usize::MAX);
            let mut x = Matrix::unwritten(grid, [a.rows, a.cols.leading(trials.cols())])?;
            let whole = View::over(grid, axes, trials.split_cols(axes[1].local_len())?.0);
            copy(whole.rb(), x.view_mut())?;
            solve(transpose != Transpose::No, x.view_mut())?;
            copy(x.view(), whole)
        },
    )?;
    Ok(grid.gather(&rcond.to_column_major()?)?[0][0])
}
