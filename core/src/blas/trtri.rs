//! The inverse of a triangle, by recursive halving.

use super::copy::convert_stored;
use super::{Side, copy_triangle, fill, trsm};
use crate::tuning::{Blocking, Shape};
use crate::{Matrix, Queue, Result, Scalar, TriMut, Uplo};

/// Overwrites a square triangle with its inverse. A unit diagonal is not touched.
///
/// A zero on the diagonal gives infinities or NaN. Halves take scratch for the matrix in `f32`.
#[doc(alias("strtri", "dtrtri", "ctrtri", "ztrtri"))]
pub fn trtri<T: Scalar>(queue: &Queue, a: TriMut<T>) -> Result<()> {
    span!("trtri", queue, T::PRECISION);
    a.view.check_square("a", queue)?;
    if a.view.layout().is_empty() {
        return Ok(());
    }
    let lower = if a.uplo() == Uplo::Lower { a } else { a.transpose() };
    if !T::PRECISION.is_half() {
        return invert_lower(queue, lower);
    }
    let mut sums = Matrix::<T::Acc>::scratch_like(queue, lower.view.rb())?;
    let mut wide = lower.with_view(sums.view_mut());
    convert_stored(queue, lower.operand(), wide.operand())?;
    invert_lower(queue, wide.rb_mut())?;
    convert_stored(queue, wide.operand(), lower.operand())
}

fn invert_lower<T: Scalar>(queue: &Queue, l: TriMut<T>) -> Result<()> {
    let (order, count, one) = (l.view.rows(), l.view.count(), T::Acc::ONE);
    let blocking = Blocking::of::<T>(queue, "trtri", Shape::new(order, order, order, count));
    if order <= blocking.leaf {
        // L X = I
        let mut x = Matrix::scratch(queue, order, order, count)?;
        fill(queue, T::ZERO, x.view_mut())?;
        fill(queue, T::ONE, x.view_mut().diagonal())?;
        trsm(queue, Side::Left, one, l.rb(), x.view_mut())?;
        return copy_triangle(queue, x.view(), l);
    }
    let (half, unit) = (blocking.half(order), l.unit);
    let (l11, _, mut l21, l22) = l.view.split_at(half, half)?;
    let [l11, l22] =
        [l11, l22].map(|block| if unit { block.lower().unit() } else { block.lower() });
    // X21 = −L22⁻¹ L21 L11⁻¹
    trsm(queue, Side::Right, -one, l11.rb(), l21.rb_mut())?;
    trsm(queue, Side::Left, one, l22.rb(), l21)?;
    invert_lower(queue, l11)?;
    invert_lower(queue, l22)
}
