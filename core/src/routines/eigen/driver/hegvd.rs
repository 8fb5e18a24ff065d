//! Eigenvalues of a Hermitian pencil whose second matrix is positive definite.

use super::eigenpairs::AnyEigenpairs;
use super::heevd::{choose_stages, dry_run_name, solve_in_place};
use super::hegst::{Pencil, to_standard_form};
use crate::base::Result;
use crate::routines::blas3::driver::{trmm, trsm};
use crate::routines::cholesky::driver::{check_as_lower, check_lower_factor, factor_cholesky};
use crate::routines::elementwise::driver::mirror_lower;
use crate::routines::factorization::driver::{Status, Trailing};
use crate::routines::options::Side;
use crate::routines::reduction::driver::Stages;
use crate::routines::scaling::driver::RangeScale;
use crate::routines::tridiagonal::driver::{Normalization, working_copy};
use crate::runtime::{AnyTriMut, AnyTriRef, ONE, Queue};

/// Finds eigenpairs of a pencil, and leaves the Cholesky factor of `B` in `b`.
pub(crate) fn hegvd(
    queue: &Queue,
    pencil: Pencil,
    a: AnyTriRef,
    mut b: AnyTriMut,
    mut out: AnyEigenpairs,
    status: &mut Status,
) -> Result<Stages> {
    span!("hegvd", queue, a.precision());
    let (n, count) = (a.check_mirrored("a", queue)?, out.count());
    let stages = choose_stages(queue, &out, a.view.broadcast("a", count)?);
    let mut taken = stages.preferred;
    b.view.check_output("b", queue, n, n, count)?;
    check_as_lower("b", queue, b.rb_mut())?;
    let mut status = out.begin(queue, n, status)?;
    if n == 0 || count == 0 {
        return Ok(taken);
    }
    // This records a B that is not finite, before Cholesky can blame a pivot.
    Normalization::of(queue, b.rb().hermitian(), 1.0, status.rb_mut())?;
    // B = L Lᴴ
    let of_b = RangeScale::whole(queue, b.output())?;
    factor_cholesky(
        queue,
        check_as_lower("b", queue, b.rb_mut())?,
        status.rb_mut(),
        Trailing::Full,
    )?;
    of_b.undo_root(queue, b.output())?;
    let l = check_lower_factor(queue, b.rb(), count)?;
    queue.with_dry_run(dry_run_name(&out, taken), &a.operand(), &mut |queue| {
        let mut c = working_copy(queue, a.hermitian(), count)?;
        let of_a = RangeScale::whole(queue, c.view_mut().output())?;
        to_standard_form(queue, pencil, c.view_mut(), l.view)?;
        mirror_lower(queue, c.view_mut())?;
        taken =
            solve_in_place(queue, c.view_mut(), Some(&of_a), &mut out, stages, status.rb_mut())?;
        // X = L Z, or X = L⁻ᴴ Z
        out.vectors.iter_mut().try_for_each(|z| match pencil {
            Pencil::BAx => trmm(queue, Side::Left, ONE, l, z.rb_mut()),
            _ => trsm(queue, Side::Left, ONE, l.adjoint(), z.rb_mut()),
        })
    })?;
    Ok(taken)
}
