//! Eigenvalues of a Hermitian pencil whose second matrix is positive definite.

use super::heevd::{rehearsal_of, solve};
use super::scaling::Scaling;
use super::{Eigenpairs, Working};
use crate::blas::{Side, copy_triangle, trmm, trsm};
use crate::lapack::potrf::{self, as_lower, lower_factor};
use crate::lapack::range::RangeScale;
use crate::lapack::reduce::mirror;
use crate::lapack::symmetry::check_triangle;
use crate::lapack::trailing::Trailing;
use crate::lapack::{Stages, Status};
use crate::{Field, MatMut, Queue, Result, TriMut, TriRef};

/// The three types of generalized eigenproblem, in LAPACK's order.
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
    /// Makes a matrix with both triangles the standard one, where `B = L Lᴴ`.
    fn reduce<T: Field>(self, queue: &Queue, mut a: MatMut<T>, l: TriRef<T>) -> Result<()> {
        if self == Self::AxBx {
            trsm(queue, Side::Left, T::ONE, l, a.rb_mut())?;
            trsm(queue, Side::Right, T::ONE, l.adjoint(), a)
        } else {
            trmm(queue, Side::Left, T::ONE, l.adjoint(), a.rb_mut())?;
            trmm(queue, Side::Right, T::ONE, l, a)
        }
    }
}

/// Overwrites a triangle of `A` with that of a matrix which has the eigenvalues of the pencil.
///
/// `factor` is what [`potrf`](crate::lapack::potrf()) made of `B = L Lᴴ`. The result is `L⁻¹ A L⁻ᴴ` for
/// [`Pencil::AxBx`], and else `Lᴴ A L`. The scratch is `n²` elements.
#[doc(alias("ssygst", "dsygst", "chegst", "zhegst"))]
pub fn hegst<T: Field>(
    queue: &Queue,
    pencil: Pencil,
    a: TriMut<T>,
    factor: TriRef<T>,
) -> Result<()> {
    span!("hegst", queue, T::PRECISION);
    let (n, count) = (check_triangle("a", queue, &a)?, a.view.count());
    factor.view.check_size("factor", queue, n, n)?;
    let l = lower_factor(queue, factor, count)?;
    let mut c = Working::new(queue, a.rb().hermitian(), count)?;
    pencil.reduce(queue, c.view_mut(), l)?;
    copy_triangle(queue, c.view_mut().rb().lower().hermitian(), a)
}

/// Finds eigenvalues of a pencil of Hermitian matrices, of which `B` is positive definite, and their vectors
/// if they are wanted. `b` is left with its Cholesky factor. All else is as in [`heevd`](super::heevd()).
///
/// A `B` that is not positive definite is recorded in `status` with its pivot, as an error apart from NaN
/// and infinity. That member gets unspecified values.
#[doc(alias("ssygvd", "dsygvd", "chegvd", "zhegvd", "sygv", "hegv", "sygvx", "hegvx"))]
pub fn hegvd<T: Field>(
    queue: &Queue,
    pencil: Pencil,
    a: TriRef<T>,
    mut b: TriMut<T>,
    mut out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<Stages> {
    span!("hegvd", queue, T::PRECISION);
    let (n, count) = (check_triangle("a", queue, &a)?, out.count());
    let shape = a.view.broadcast("a", count)?.factor_shape();
    b.view.output("b", queue, [n, n, count])?;
    as_lower("b", queue, b.rb_mut())?;
    let status = out.begin(queue, n, status)?;
    let stages = out.stages.unwrap_or_else(|| Stages::of::<T>(queue, "syevd", shape));
    if n == 0 || count == 0 {
        return Ok(stages);
    }
    Scaling::of(queue, b.rb().hermitian(), 1.0, &status)?;
    let of_b = RangeScale::<T::Real>::whole(queue, b.operand())?;
    potrf::factor(queue, as_lower("b", queue, b.rb_mut())?, &status, Trailing::Full)?;
    of_b.undo_root(queue, b.operand())?;
    let l = lower_factor(queue, b.rb(), count)?;
    queue.with_rehearsal(rehearsal_of(&out, stages), &a.operand(), |queue| {
        let mut c = Working::new(queue, a.hermitian(), count)?;
        let of_a = RangeScale::whole(queue, c.view_mut().operand())?;
        pencil.reduce(queue, c.view_mut(), l)?;
        mirror(queue, c.view_mut())?;
        solve(queue, c.view_mut(), Some(&of_a), &mut out, stages, &status)?;
        out.vectors.iter_mut().try_for_each(|z| match pencil {
            Pencil::BAx => trmm(queue, Side::Left, T::ONE, l, z.rb_mut()),
            _ => trsm(queue, Side::Left, T::ONE, l.adjoint(), z.rb_mut()),
        })
    })?;
    Ok(stages)
}
