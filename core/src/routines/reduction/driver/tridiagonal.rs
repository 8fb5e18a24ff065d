//! The tridiagonal form of a Hermitian matrix, in LAPACK's storage. An upper triangle is a lower
//! one with both indices reversed.

use super::band::{BandWidths, hermitian_to_band};
use super::shared::{
    OneStageParameters, form_shifted, multiply_shifted, one_stage_block, read_diagonals,
    unscale_diagonals,
};
use crate::backend::tuning::Driver;
use crate::base::{Result, Uplo};
use crate::routines::elementwise::driver::make_diagonal_real;
use crate::routines::options::{Side, Transpose};
use crate::routines::scaling::driver::RangeScale;
use crate::runtime::{AnyMut, AnyRef, AnyTriMut, AnyTriRef, Queue};

pub(crate) const SYTRD: Driver<OneStageParameters> = Driver::new("sytrd");

/// Reduces a Hermitian matrix as `A = Q T Qᴴ`, where `T` is real and tridiagonal.
pub(crate) fn hetrd(queue: &Queue, a: AnyTriMut, d: AnyMut, e: AnyMut, tau: AnyMut) -> Result<()> {
    span!("hetrd", queue, a.precision());
    let (n, count, uplo) = (a.check_mirrored("a", queue)?, a.view.count(), a.uplo());
    d.check_output("d", queue, n, 1, count)?;
    e.check_output("e", queue, n.saturating_sub(1), 1, count)?;
    tau.check_output("tau", queue, n.saturating_sub(1), 1, count)?;
    let mut a = a.view.reversed_if_upper(uplo);
    if a.is_empty() {
        return Ok(());
    }
    make_diagonal_real(queue, a.rb_mut())?;
    let scale = RangeScale::whole(queue, a.rb_mut().lower().output())?;
    to_tridiagonal(queue, a.rb_mut(), tau.reversed_if_upper(uplo))?;
    unscale_diagonals(queue, &scale, a.rb_mut())?;
    make_diagonal_real(queue, a.rb_mut())?;
    read_diagonals(queue, a.rb(), d.reversed_if_upper(uplo), e.reversed_if_upper(uplo))
}

/// Reduces the lower triangle of a matrix that has been checked, in one stage.
pub(super) fn to_tridiagonal(queue: &Queue, a: AnyMut, tau: AnyMut) -> Result<()> {
    let block = one_stage_block(queue, &SYTRD, a.rb());
    hermitian_to_band(queue, a, tau, BandWidths { band: 1, block })
}

/// Overwrites a matrix with the `Q` that [`hetrd`] left in one of its triangles.
pub(crate) fn orgtr(queue: &Queue, uplo: Uplo, a: AnyMut, tau: AnyRef) -> Result<()> {
    span!("orgtr", queue, a.precision());
    a.check_square("a", queue)?;
    form_shifted(queue, a.reversed_if_upper(uplo), tau.reversed_if_upper(uplo))
}

/// Multiplies `C` from a side by the `Q` of [`hetrd`], or by its transpose or adjoint.
pub(crate) fn ormtr(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    a: AnyTriRef,
    tau: AnyRef,
    c: AnyMut,
) -> Result<()> {
    span!("ormtr", queue, c.precision());
    let uplo = a.uplo();
    a.view.check_square("a", queue)?;
    let c = match (uplo, side) {
        (Uplo::Lower, _) => c,
        (Uplo::Upper, Side::Left) => c.reverse_rows(),
        (Uplo::Upper, Side::Right) => c.reverse_cols(),
    };
    let a = a.view.reversed_if_upper(uplo).broadcast("a", c.count())?;
    multiply_shifted(queue, side, transpose, a, tau.reversed_if_upper(uplo), c)
}
