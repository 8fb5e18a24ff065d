//! Eigenvalues and eigenvectors of a Hermitian, a band or a tridiagonal matrix.
//!
//! The driver scales a copy of its matrix, reduces that to tridiagonal form, solves the tridiagonal
//! problem, and transforms the vectors back. No step's size depends on the data, so none waits.

use super::eigenpairs::AnyEigenpairs;
use crate::base::{Precision, Result};
use crate::routines::elementwise::driver::make_diagonal_real;
use crate::routines::factorization::driver::Status;
use crate::routines::reduction::driver::{
    SYEVD, StageChoice, Stages, Tridiagonalization, chase_hermitian_band, hermitian_factor,
};
use crate::routines::reduction::op::WIDEST_BAND;
use crate::routines::scaling::driver::RangeScale;
use crate::routines::tridiagonal::driver::{
    GradedOrder, Normalization, SIZE_FOR_REDUCTION, check_diagonals, join_diagonals,
    offer_fused_decomposition, working_copy,
};
use crate::runtime::{AnyMut, AnyRef, AnyTriRef, Queue};

/// Finds eigenpairs of a Hermitian matrix, and says how it reduced the matrix.
pub(crate) fn heevd(
    queue: &Queue,
    a: AnyTriRef,
    mut out: AnyEigenpairs,
    status: &mut Status,
) -> Result<Stages> {
    span!("heevd", queue, a.precision());
    let (n, count) = (a.check_mirrored("a", queue)?, out.count());
    let a_of_each = a.broadcast("a", count)?;
    let mut status = out.begin(queue, n, status)?;
    if let Some(outputs) = out.for_fused_ops(status.rb_mut())
        && offer_fused_decomposition(queue, a_of_each.hermitian().operand(), outputs)?
    {
        return Ok(Stages::One);
    }
    let stages = choose_stages(queue, &out, a_of_each.view);
    let mut taken = stages.preferred;
    if n > 0 && count > 0 {
        queue.with_dry_run(dry_run_name(&out, taken), &a.operand(), &mut |queue| {
            let mut working = working_copy(queue, a.hermitian(), count)?;
            taken =
                solve_in_place(queue, working.view_mut(), None, &mut out, stages, status.rb_mut())?;
            Ok(())
        })?;
    }
    Ok(taken)
}

/// The stages that the caller asked for, or else the tuning's choice for `a`.
pub(super) fn choose_stages(queue: &Queue, out: &AnyEigenpairs, a: AnyRef) -> StageChoice {
    let tuned = queue.parameters(&SYEVD, a.precision(), a.factor_shape());
    StageChoice {
        preferred: out.stages.unwrap_or(tuned.stages),
        fallback: out.stages.unwrap_or(tuned.fallback_stages),
    }
}

/// Names the path through the driver for its dry run, since each path needs other kernels.
pub(super) fn dry_run_name(out: &AnyEigenpairs, stages: Stages) -> &'static str {
    match (stages, out.vectors.is_some()) {
        (Stages::One, false) => "syevd values",
        (Stages::One, true) => "syevd",
        (Stages::Two, false) => "syevd values in two stages",
        (Stages::Two, true) => "syevd in two stages",
    }
}

/// Finds eigenpairs of a matrix that has both triangles, is not empty, and may be overwritten. The
/// values are those from before any `earlier` scaling. It returns the stages that it took.
pub(super) fn solve_in_place(
    queue: &Queue,
    mut a: AnyMut,
    earlier: Option<&RangeScale>,
    out: &mut AnyEigenpairs,
    stages: StageChoice,
    mut status: AnyMut,
) -> Result<Stages> {
    let normalization =
        Normalization::apply(queue, a.rb_mut(), SIZE_FOR_REDUCTION, status.rb_mut())?;
    let order = GradedOrder::sort_hermitian(queue, a.rb_mut())?;
    // A = Q T Qᴴ
    let (reduction, diagonals) = Tridiagonalization::new(queue, a, stages)?;
    // T = Z Λ Zᵀ
    let unscale = |mut values: AnyMut| {
        normalization.undo(queue, values.rb_mut())?;
        earlier.map_or(Ok(()), |earlier| earlier.undo(queue, values.output()))
    };
    out.solve_tridiagonal(queue, diagonals, &unscale, status)?;
    // Z = Q Z
    if let Some(z) = &mut out.vectors {
        reduction.q()?.apply(queue, z.rb_mut())?;
        order.undo(queue, z.rb_mut())?;
    }
    Ok(reduction.stages())
}

/// Finds eigenpairs of the real symmetric tridiagonal matrix with the diagonal `d`, and `e` beside
/// it.
pub(crate) fn stedc(
    queue: &Queue,
    precision: Precision,
    d: AnyRef,
    e: AnyRef,
    mut out: AnyEigenpairs,
    status: &mut Status,
) -> Result<()> {
    span!("stedc", queue, precision);
    let count = out.count();
    let n = check_diagonals(queue, d, e, count)?;
    let status = out.begin(queue, n, status)?;
    match n > 0 && count > 0 {
        true => {
            out.solve_tridiagonal(queue, join_diagonals(queue, d, e, count)?, &|_| Ok(()), status)
        }
        false => Ok(()),
    }
}

/// Reduces the lower band of `a` by bulge chasing, which is the second stage of a reduction, and
/// finds eigenpairs of the tridiagonal matrix.
pub(crate) fn band_eigenpairs(
    queue: &Queue,
    mut a: AnyMut,
    band: usize,
    mut out: AnyEigenpairs,
    status: &mut Status,
) -> Result<()> {
    let n = check_band(queue, a.rb(), band)?;
    a.check_output("a", queue, n, n, out.count())?;
    let status = out.begin(queue, n, status)?;
    if a.is_empty() {
        return Ok(());
    }
    make_diagonal_real(queue, a.rb_mut())?;
    out.solve_tridiagonal(queue, chase_hermitian_band(queue, a, band)?, &|_| Ok(()), status)
}

/// Transforms the vectors of [`band_eigenpairs`] back through both stages.
pub(crate) fn band_back_transform(
    queue: &Queue,
    a: AnyRef,
    tau: AnyRef,
    band: usize,
    z: AnyMut,
) -> Result<()> {
    let n = check_band(queue, a, band)?;
    z.check_size("z", queue, n, z.cols())?;
    require!(z.cols() <= n, "z", "it has {} vectors, but the matrix has order {n}", z.cols());
    let a = a.broadcast("a", z.count())?;
    let tau = tau.check_input("tau", queue, n.saturating_sub(band), 1, z.count())?;
    hermitian_factor(a, tau, Some(band))?.apply(queue, z)
}

/// Checks the arguments `a` and `band`, and returns the order of the matrix.
fn check_band(queue: &Queue, a: AnyRef, band: usize) -> Result<usize> {
    require!((2..=WIDEST_BAND).contains(&band), "band", "it is {band}, not 2 to {WIDEST_BAND}");
    a.check_square("a", queue)
}
