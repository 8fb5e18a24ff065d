//! Cholesky of a band matrix, and its solves.

use super::storage::{BandTriangle, band_output, check_array};
use crate::backend::Operand;
use crate::base::{Result, Uplo};
use crate::routines::band::op::{BandFactor, BandFactors};
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::options::Transpose;
use crate::runtime::{AnyMut, AnyRef, Queue};

/// Overwrites one triangle of a band matrix with its Cholesky factor.
pub(crate) fn pbtrf(queue: &Queue, uplo: Uplo, ab: AnyMut, status: &mut Status) -> Result<()> {
    span!("pbtrf", queue, ab.precision());
    let (n, last) = (check_triangle("ab", queue, ab.rb())?, ab.rows() - 1);
    let status = status.begin(queue, ab.count(), PivotFailure::NotPositiveDefinite)?.output();
    let a = match uplo {
        Uplo::Lower => band_output(ab, n, 0)?,
        // Aᵀ = Uᵀ (Uᵀ)ᴴ
        Uplo::Upper => band_output(ab, n, last)?.map(Operand::transpose),
    };
    queue.launch(BandFactor { a, factors: BandFactors::Cholesky, status })
}

/// Overwrites `B` with the solution of `A X = B`, from the factor of [`pbtrf`].
pub(crate) fn pbtrs(queue: &Queue, uplo: Uplo, factor: AnyRef, mut b: AnyMut) -> Result<()> {
    span!("pbtrs", queue, b.precision());
    b.check_size("b", queue, check_triangle("factor", queue, factor)?, b.cols())?;
    let triangle = BandTriangle::new(factor.broadcast("factor", b.count())?, uplo);
    // X = L⁻ᴴ L⁻¹ B, or X = U⁻¹ U⁻ᴴ B
    let [first, second] = match uplo {
        Uplo::Lower => [Transpose::No, Transpose::Adjoint],
        Uplo::Upper => [Transpose::Adjoint, Transpose::No],
    };
    triangle.solve(queue, first, b.rb_mut())?;
    triangle.solve(queue, second, b)
}

/// Solves `A X = B` by [`pbtrf`] and [`pbtrs`].
pub(crate) fn pbsv(
    queue: &Queue,
    uplo: Uplo,
    mut ab: AnyMut,
    b: AnyMut,
    status: &mut Status,
) -> Result<()> {
    span!("pbsv", queue, ab.precision());
    b.check_output("b", queue, check_triangle("ab", queue, ab.rb())?, b.cols(), ab.count())?;
    pbtrf(queue, uplo, ab.rb_mut(), status)?;
    pbtrs(queue, uplo, ab.rb(), b)
}

/// Checks an array that holds one triangle of a band, and returns the order of the matrix.
fn check_triangle(argument: &'static str, queue: &Queue, array: AnyRef) -> Result<usize> {
    check_array(argument, queue, array, array.rows().max(1))
}
