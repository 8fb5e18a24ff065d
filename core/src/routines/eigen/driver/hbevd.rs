//! Eigenvalues and eigenvectors of a Hermitian matrix in band storage, which needs no first stage.

use super::eigenpairs::AnyEigenpairs;
use super::heevd::{choose_stages, solve_in_place};
use crate::base::Result;
use crate::routines::factorization::driver::Status;
use crate::routines::reduction::driver::{chase_factor, chase_hermitian_band};
use crate::routines::reduction::op::WIDEST_BAND;
use crate::routines::tridiagonal::driver::{Normalization, SIZE_FOR_REDUCTION, working_copy};
use crate::runtime::{AnyMut, AnyTriRef, Queue};

/// Finds eigenpairs of a checked triangle in band storage, with `band` diagonals beside the main
/// one.
pub(crate) fn hbevd(
    queue: &Queue,
    a: AnyTriRef,
    band: usize,
    mut out: AnyEigenpairs,
    status: &mut Status,
) -> Result<()> {
    span!("hbevd", queue, a.precision());
    let (n, count) = (a.view.rows(), out.count());
    a.broadcast("ab", count)?;
    let mut status = out.begin(queue, n, status)?;
    if n == 0 || count == 0 {
        return Ok(());
    }
    // The upper triangle of the square will hold the reflectors.
    let mut working = working_copy(queue, a.hermitian(), count)?;
    let (mut a, band) = (working.view_mut(), band.min(n - 1).max(2));
    if band > WIDEST_BAND {
        let stages = choose_stages(queue, &out, a.rb());
        return solve_in_place(queue, a, None, &mut out, stages, status).map(drop);
    }
    let normalization =
        Normalization::apply(queue, a.rb_mut(), SIZE_FOR_REDUCTION, status.rb_mut())?;
    // A = Q T Qᴴ
    let diagonals = chase_hermitian_band(queue, a.rb_mut(), band)?;
    // T = Z Λ Zᵀ
    let unscale = |values: AnyMut| normalization.undo(queue, values);
    out.solve_tridiagonal(queue, diagonals, &unscale, status)?;
    // Z = Q Z
    out.vectors.map_or(Ok(()), |z| chase_factor(a.rb(), band).apply(queue, z))
}
