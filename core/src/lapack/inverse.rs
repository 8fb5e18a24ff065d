//! Inverses from factors, in place.

use super::potrf::as_lower;
use super::{Pivots, Transpose, fused};
use crate::blas::{Side, copy, fill, fill_triangle, gemm, herk, trmm, trsm, trtri};
use crate::op::Solve;
use crate::tuning::{Blocking, Shape};
use crate::{Field, MatMut, Matrix, Queue, Result, Scalar, TriMut};

/// Overwrites the factors that [`getrf`](super::getrf()) gave for an `n × n` matrix with `A⁻¹`.
///
/// A member that was singular gets infinities or NaN. The scratch is one panel. To solve a system,
/// [`getrs`](super::getrs()) is faster and more accurate.
#[doc(alias("sgetri", "dgetri", "cgetri", "zgetri", "inverse"))]
pub fn getri<T: Field>(queue: &Queue, mut lu: MatMut<T>, pivots: &Pivots) -> Result<()> {
    span!("getri", queue, T::PRECISION);
    let (order, count) = (lu.check_square("lu", queue)?, lu.count());
    let steps = pivots.read(queue, order, count)?;
    // Solving for the rows keeps `X A − I` small, as the blocks below do.
    let own = lu.operand();
    let whole = fused::getrs(Transpose::Yes, &own, Some(steps.pivots.clone()), own.transpose());
    if own.is_empty() || fused::offer(queue, "inverse", Solve { inverts: true, ..whole })? {
        return Ok(());
    }
    let block = Blocking::of::<T>(queue, "getri", Shape::new(order, order, order, count)).block;
    let mut scratch = Matrix::scratch(queue, order, block.min(order), count)?;
    trtri(queue, lu.rb_mut().upper())?;
    // X L = U⁻¹, from the right, since a panel of X takes the place of the same panel of L.
    for first in (0..order).step_by(block).rev() {
        let width = block.min(order - first);
        let (mut x1, x2) = lu.rb_mut().split_cols(first)?.1.split_cols(width)?;
        let mut l = scratch.view_mut().block(first..order, 0..width)?;
        let stored = x1.rb_mut().split_rows(first)?.1;
        copy(queue, stored.rb(), l.rb_mut())?;
        let (top, below) = stored.split_rows(width)?;
        fill_triangle(queue, T::ZERO, top.lower().unit())?;
        fill(queue, T::ZERO, below)?;
        // X1 = (U⁻¹(:, panel) − X2 L21) L11⁻¹
        let (l11, l21) = l.into_ref().split_rows(width)?;
        gemm(queue, -T::ONE, x2.rb(), l21, T::ONE, x1.rb_mut())?;
        trsm(queue, Side::Right, T::ONE, l11.lower().unit(), x1)?;
    }
    // A⁻¹ = X P
    steps.undo(queue, lu.transpose())
}

/// Overwrites the triangle that [`potrf`](super::potrf()) gave with that triangle of `A⁻¹`.
#[doc(alias("spotri", "dpotri", "cpotri", "zpotri"))]
pub fn potri<T: Field>(queue: &Queue, factor: TriMut<T>) -> Result<()> {
    span!("potri", queue, T::PRECISION);
    let mut l = as_lower("factor", queue, factor)?;
    let whole = fused::potrs(l.operand(), l.rb().lower().hermitian().operand());
    if l.layout().is_empty() || fused::offer(queue, "inverse", Solve { inverts: true, ..whole })? {
        return Ok(());
    }
    // A⁻¹ = L⁻ᴴ L⁻¹
    trtri(queue, l.rb_mut().lower())?;
    multiply_by_adjoint(queue, l)
}

/// Overwrites the lower triangle `X` with that of `Xᴴ X`.
fn multiply_by_adjoint<T: Field>(queue: &Queue, x: MatMut<T>) -> Result<()> {
    let (order, count, one) = (x.rows(), x.count(), T::Real::ONE);
    let blocking = Blocking::of::<T>(queue, "potri", Shape::new(order, order, order, count));
    if order <= blocking.leaf {
        let mut full = Matrix::scratch(queue, order, order, count)?;
        copy(queue, x.rb().lower(), full.view_mut())?;
        return herk(queue, one, full.view().adjoint(), T::Real::ZERO, x.lower());
    }
    let half = blocking.half(order);
    let (mut x11, _, mut x21, x22) = x.split_at(half, half)?;
    // Y11 = X11ᴴ X11 + X21ᴴ X21
    multiply_by_adjoint(queue, x11.rb_mut())?;
    herk(queue, one, x21.rb().adjoint(), one, x11.lower())?;
    // Y21 = X22ᴴ X21
    trmm(queue, Side::Left, T::ONE, x22.rb().lower().adjoint(), x21.rb_mut())?;
    multiply_by_adjoint(queue, x22)
}
