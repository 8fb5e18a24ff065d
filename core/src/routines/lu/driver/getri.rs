//! The inverse from LU factors, in place.

use super::getrs::lu_solve_op;
use crate::backend::tuning::Driver;
use crate::base::Result;
use crate::routines::blas3::driver::{gemm, trsm, trtri};
use crate::routines::elementwise::driver::{copy, set_to_zero, zero_below_diagonal};
use crate::routines::factorization::driver::{Pivots, offer_solve};
use crate::routines::factorization::op::Solve;
use crate::routines::options::{Side, Transpose};
use crate::routines::recursion::Panelled;
use crate::runtime::{AnyMut, ONE, Queue};

pub(crate) const GETRI: Driver<Panelled> = Driver::new("getri");

/// Overwrites the factors of `P A = L U` with `A⁻¹ = U⁻¹ L⁻¹ P`.
pub(crate) fn getri(queue: &Queue, mut lu: AnyMut, pivots: &Pivots) -> Result<()> {
    span!("getri", queue, lu.precision());
    let (order, count) = (lu.check_square("lu", queue)?, lu.count());
    let interchanges = pivots.for_systems(queue, order, count)?;
    // Solving for the rows keeps `X A − I` small, as the blocked form below does.
    let (factors, rows) = (lu.operand(), lu.rb_mut().transpose().output());
    let whole = lu_solve_op(Transpose::Yes, &factors, Some(interchanges.pivots.operand()), rows);
    if lu.is_empty() || offer_solve(queue, Solve { inverts: true, ..whole })? {
        return Ok(());
    }
    let block = queue.parameters(&GETRI, lu.precision(), lu.factor_shape()).block;
    let mut panel_of_l = queue.scratch(lu.precision(), order, block.min(order), count)?;
    trtri(queue, lu.rb_mut().upper())?;
    // X L = U⁻¹, from the right, since a panel of X takes the place of the same panel of L.
    for first in (0..order).step_by(block).rev() {
        let width = block.min(order - first);
        let (mut x1, x2) = lu.rb_mut().trailing(0, first)?.split_cols(width)?;
        let mut l = panel_of_l.view_mut().block(first..order, 0..width)?;
        let stored = x1.rb_mut().below(first)?;
        copy(queue, stored.rb(), l.rb_mut())?;
        let (diagonal_block, under) = stored.split_rows(width)?;
        zero_below_diagonal(queue, diagonal_block)?;
        set_to_zero(queue, under)?;
        // X1 = (U⁻¹(:, panel) − X2 L21) L11⁻¹
        let (l11, l21) = l.into_ref().split_rows(width)?;
        gemm(queue, -ONE, x2.rb(), l21, ONE, x1.rb_mut())?;
        trsm(queue, Side::Right, ONE, l11.lower().unit(), x1)?;
    }
    // A⁻¹ = X P
    interchanges.undo(queue, lu.transpose())
}
