//! Offering a whole routine as one fused op, which suits a large batch of small matrices.

use crate::backend::Operation;
use crate::backend::tuning::{Driver, driver_parameters};
use crate::base::Result;
use crate::families::Op;
use crate::routines::blas3::driver::trsm;
use crate::routines::factorization::op::Solve;
use crate::routines::options::Side;
use crate::routines::recursion::OFF_OR_ON;
use crate::runtime::{AnyMut, AnyTriRef, ONE, Queue};

driver_parameters! {
    /// The parameter of a routine that has only a fused op to choose.
    pub(crate) struct Fusing {
        /// Whether a batch is first offered to the kernel that does the whole routine for a small
        /// member.
        fused: bool = false, tuned OFF_OR_ON;
    }
}

/// Solves with the factors of LU, Cholesky or QR.
pub(crate) const SOLVE: Driver<Fusing> = Driver::new("solve");

/// Inverses from the factors of LU or Cholesky.
pub(crate) const INVERSE: Driver<Fusing> = Driver::new("inverse");

/// Offers a fused op if the tuning says that it `pays`, and says whether the backend took it. If
/// not, no operand has changed.
///
/// An op on members of mixed sizes is always offered, since they would otherwise be copied.
pub(crate) fn offer_fused(queue: &Queue, pays: bool, op: impl Into<Op>) -> Result<bool> {
    let mut op = op.into();
    let is_wanted = pays || op.operands().iter().any(|(operand, _)| operand.sizes.is_some());
    Ok(is_wanted && queue.offer(op)?)
}

/// [`offer_fused`] for a solve, or for an inverse if the op inverts.
pub(crate) fn offer_solve(queue: &Queue, op: Solve) -> Result<bool> {
    let driver = if op.inverts { &INVERSE } else { &SOLVE };
    offer_fused(queue, queue.parameters(driver, op.precision(), op.shape()).fused, op)
}

/// `B = A⁻¹ B` for a triangular `A` and arguments that have been checked: by the fused op, or else
/// by trsm.
pub(crate) fn solve_triangular(queue: &Queue, a: AnyTriRef, mut b: AnyMut) -> Result<()> {
    let op = Solve::new([a.broadcast("a", b.count())?.operand()], b.output());
    if offer_solve(queue, op)? { Ok(()) } else { trsm(queue, Side::Left, ONE, a, b) }
}
