//! The reduction of a Hermitian pencil to standard form, by recursive halving. Keeping to one
//! triangle takes `n³` operations, which is half of what two whole solves or products take.

use crate::backend::tuning::Driver;
use crate::base::{Result, Uplo, c64};
use crate::routines::blas1::driver::axpy;
use crate::routines::blas3::driver::{hemm, her2k, trmm, trsm};
use crate::routines::cholesky::driver::check_lower_factor;
use crate::routines::elementwise::driver::{copy_to_scratch, copy_triangle};
use crate::routines::options::Side;
use crate::routines::recursion::{Halving, split_point};
use crate::runtime::{AnyCoefficient, AnyMut, AnyRef, AnyTriMut, AnyTriRef, ONE, Queue, ZERO};

pub(crate) const SYGST: Driver<Halving> = Driver::new("sygst");

const HALF: AnyCoefficient = AnyCoefficient::Host(c64::new(0.5, 0.0));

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

/// Overwrites a triangle of `A` with that of a matrix which has the eigenvalues of the pencil.
pub(crate) fn hegst(queue: &Queue, pencil: Pencil, a: AnyTriMut, factor: AnyTriRef) -> Result<()> {
    span!("hegst", queue, a.precision());
    let (n, count) = (a.check_mirrored("a", queue)?, a.view.count());
    factor.view.check_size("factor", queue, n, n)?;
    let l = check_lower_factor(queue, factor, count)?.view;
    match a.uplo() {
        Uplo::Lower => to_standard_form(queue, pencil, a.view, l),
        // The transpose of the upper triangle is the lower one of the conjugate.
        Uplo::Upper => to_standard_form(queue, pencil, a.view.transpose(), l.conjugate()),
    }
}

/// Overwrites the lower triangle of `A` with that of `L⁻¹ A L⁻ᴴ` for [`Pencil::AxBx`], and else
/// with that of `Lᴴ A L`. `L` is the lower triangle of `l`.
pub(super) fn to_standard_form(queue: &Queue, pencil: Pencil, a: AnyMut, l: AnyRef) -> Result<()> {
    let order = a.rows();
    let leaf = queue.parameters(&SYGST, a.precision(), a.factor_shape()).leaf;
    if order <= leaf {
        return reduce_whole(queue, pencil, a, l.lower());
    }
    let half = split_point(order, leaf);
    let (mut a11, _, mut a21, mut a22) = a.split_at(half, half)?;
    let (l11, _, l21, l22) = l.split_at(half, half)?;
    to_standard_form(queue, pencil, a11.rb_mut(), l11)?;
    let mut w = queue.scratch_like(a21.rb())?;
    if pencil == Pencil::AxBx {
        // Y = A21 L11⁻ᴴ − W / 2, where W = L21 C11
        trsm(queue, Side::Right, ONE, l11.lower().adjoint(), a21.rb_mut())?;
        hemm(queue, Side::Right, ONE, a11.rb().lower(), l21, ZERO, w.view_mut())?;
        axpy(queue, -HALF, w.view(), a21.rb_mut())?;
        // A22 -= Y L21ᴴ + L21 Yᴴ
        her2k(queue, -ONE, a21.rb(), l21, ONE, a22.rb_mut().lower())?;
        // C21 = L22⁻¹ (Y − W / 2)
        axpy(queue, -HALF, w.view(), a21.rb_mut())?;
        trsm(queue, Side::Left, ONE, l22.lower(), a21)?;
    } else {
        // Y = A21 L11 + W / 2, where W = A22 L21
        trmm(queue, Side::Right, ONE, l11.lower(), a21.rb_mut())?;
        hemm(queue, Side::Left, ONE, a22.rb().lower(), l21, ZERO, w.view_mut())?;
        axpy(queue, HALF, w.view(), a21.rb_mut())?;
        // C11 += Yᴴ L21 + L21ᴴ Y
        her2k(queue, ONE, a21.rb().adjoint(), l21.adjoint(), ONE, a11.lower())?;
        // C21 = L22ᴴ (Y + W / 2)
        axpy(queue, HALF, w.view(), a21.rb_mut())?;
        trmm(queue, Side::Left, ONE, l22.lower().adjoint(), a21)?;
    }
    drop(w);
    to_standard_form(queue, pencil, a22, l22)
}

/// [`to_standard_form`] for a leaf, on a copy that has both triangles.
fn reduce_whole(queue: &Queue, pencil: Pencil, a: AnyMut, l: AnyTriRef) -> Result<()> {
    let mut c = copy_to_scratch(queue, a.rb().lower().hermitian())?;
    if pencil == Pencil::AxBx {
        trsm(queue, Side::Left, ONE, l, c.view_mut())?;
        trsm(queue, Side::Right, ONE, l.adjoint(), c.view_mut())?;
    } else {
        trmm(queue, Side::Left, ONE, l.adjoint(), c.view_mut())?;
        trmm(queue, Side::Right, ONE, l, c.view_mut())?;
    }
    copy_triangle(queue, c.view().lower().hermitian(), a.lower())
}
