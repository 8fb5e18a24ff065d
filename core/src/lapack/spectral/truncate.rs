//! The part of a matrix that its larger singular values make up.

use super::Triplets;
use super::gesdd::{Input, decompose};
use crate::blas::{Side, convert, dgmm_in_place};
use crate::lapack::pointwise::{map, map_to_real};
use crate::op::Operand;
use crate::op::PointwiseFunction::{Flush, Ratio};
use crate::{Field, MatMut, Matrix, Queue, Result};

/// `U` and `G = Σ Vᴴ` of an `m × n` matrix, with `min(m, n)` columns and rows. Those of the singular values up to
/// `tolerance` times the largest are zero, so the pivoted QR of `G` shows the rank at a tolerance of 0.
///
/// `a` is overwritten, and `status` records a member that is not finite.
pub(crate) fn truncate<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    tolerance: f64,
    status: &Operand,
) -> Result<[Matrix<T>; 2]> {
    let (m, n, count, k) = (a.rows(), a.cols(), a.count(), a.rows().min(a.cols()));
    let scratch = |rows, cols| Matrix::<T>::scratch(queue, rows, cols, count);
    let (mut u, mut g, mut factors) = (scratch(m, k)?, scratch(k, n)?, scratch(k, 1)?);
    let mut values = Matrix::scratch(queue, k, 1, count)?;
    let out = Triplets::values(values.view_mut()).with_left(u.view_mut()).with_right(g.view_mut());
    decompose(queue, Input::Spent(a), out, status)?;
    let kept = map(queue, Flush, values.view(), &[(tolerance, values.view().leading(1, 1))])?;
    convert(queue, kept.view(), factors.view_mut())?;
    dgmm_in_place(queue, Side::Left, factors.view(), g.view_mut())?;
    let ones = map_to_real(queue, Ratio, kept.view(), &[(1.0, kept.view())])?;
    convert(queue, ones.view(), factors.view_mut())?;
    dgmm_in_place(queue, Side::Right, factors.view(), u.view_mut()).map(|()| [u, g])
}
