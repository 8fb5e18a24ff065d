//! Eigenvalues of a Hermitian pencil whose second matrix is positive definite.

use super::eigenpairs::AnyEigenpairs;
use super::heevd::{choose_stages, dry_run_name, solve_in_place};
use crate::base::Result;
use crate::routines::blas3::driver::{trmm, trsm};
use crate::routines::cholesky::driver::{check_as_lower, check_lower_factor, factor_cholesky};
use crate::routines::elementwise::driver::{copy_triangle, mirror_lower};
use crate::routines::factorization::driver::{Status, Trailing};
use crate::routines::options::Side;
use crate::routines::reduction::driver::Stages;
use crate::routines::scaling::driver::RangeScale;
use crate::routines::tridiagonal::driver::{Normalization, working_copy};
use crate::runtime::{AnyMut, AnyTriMut, AnyTriRef, ONE, Queue};

/// The three types of generalized eigenproblem, in the order of LAPACK's `itype`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pencil {
    /// `A x = λ B x`, with `Xᴴ B X = I`.
    AxBx,
    /// `A B x = λ x`, with `Xᴴ B X = I`.
    ABx,
    /// `B A x = λ x`, with `Xᴴ B⁻¹ X = I`.
    BAx,
}

impl Pencil {
    /// Makes `a`, which has both triangles, the matrix of the standard eigenproblem, where
    /// `B = L Lᴴ`.
    fn to_standard_form(self, queue: &Queue, mut a: AnyMut, l: AnyTriRef) -> Result<()> {
        if self == Self::AxBx {
            // A = L⁻¹ A L⁻ᴴ
            trsm(queue, Side::Left, ONE, l, a.rb_mut())?;
            trsm(queue, Side::Right, ONE, l.adjoint(), a)
        } else {
            // A = Lᴴ A L
            trmm(queue, Side::Left, ONE, l.adjoint(), a.rb_mut())?;
            trmm(queue, Side::Right, ONE, l, a)
        }
    }
}

/// Overwrites a triangle of `A` with that of a matrix which has the eigenvalues of the pencil.
pub(crate) fn hegst(queue: &Queue, pencil: Pencil, a: AnyTriMut, factor: AnyTriRef) -> Result<()> {
    span!("hegst", queue, a.precision());
    let (n, count) = (a.check_mirrored("a", queue)?, a.view.count());
    factor.view.check_size("factor", queue, n, n)?;
    let l = check_lower_factor(queue, factor, count)?;
    let mut c = working_copy(queue, a.rb().hermitian(), count)?;
    pencil.to_standard_form(queue, c.view_mut(), l)?;
    copy_triangle(queue, c.view().lower().hermitian(), a)
}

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
        pencil.to_standard_form(queue, c.view_mut(), l)?;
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
