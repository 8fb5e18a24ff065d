//! The inverse of a triangle, by recursive halving.

use super::parameters::TRTRI;
use super::trsm::trsm;
use crate::base::{Result, Uplo};
use crate::routines::elementwise::driver::{convert_stored, copy_triangle, set_to_identity};
use crate::routines::options::Side;
use crate::routines::recursion::split_point;
use crate::runtime::{AnyTriMut, ONE, Queue};

/// Overwrites a square triangle with its inverse.
pub(crate) fn trtri(queue: &Queue, a: AnyTriMut) -> Result<()> {
    let precision = a.precision();
    span!("trtri", queue, precision);
    a.view.check_square("a", queue)?;
    if a.view.is_empty() {
        return Ok(());
    }
    let mut lower = if a.uplo() == Uplo::Lower { a } else { a.transpose() };
    if !precision.is_half() {
        return invert_lower(queue, lower);
    }
    // Halves are inverted in `f32`, so that each element is rounded once.
    let mut scratch = queue.scratch_like_in(precision.acc(), lower.view.rb())?;
    let mut wide = lower.with_view(scratch.view_mut());
    convert_stored(queue, lower.operand(), wide.output())?;
    invert_lower(queue, wide.rb_mut())?;
    convert_stored(queue, wide.operand(), lower.output())
}

fn invert_lower(queue: &Queue, l: AnyTriMut) -> Result<()> {
    let order = l.view.rows();
    let leaf = queue.parameters(&TRTRI, l.precision(), l.view.factor_shape()).leaf;
    if order <= leaf {
        // L X = I
        let mut x = queue.scratch(l.precision(), order, order, l.view.count())?;
        set_to_identity(queue, x.view_mut(), 0..order)?;
        trsm(queue, Side::Left, ONE, l.rb(), x.view_mut())?;
        return copy_triangle(queue, x.view().into(), l);
    }
    let (half, is_unit) = (split_point(order, leaf), l.unit);
    let (l11, _, mut l21, l22) = l.view.split_at(half, half)?;
    let [l11, l22] =
        [l11, l22].map(|block| if is_unit { block.lower().unit() } else { block.lower() });
    // X21 = −L22⁻¹ L21 L11⁻¹
    trsm(queue, Side::Right, -ONE, l11.rb(), l21.rb_mut())?;
    trsm(queue, Side::Left, ONE, l22.rb(), l21)?;
    invert_lower(queue, l11)?;
    invert_lower(queue, l22)
}
