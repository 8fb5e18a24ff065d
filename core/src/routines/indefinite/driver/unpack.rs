//! The factors of Bunch and Kaufman as plain matrices.

use super::block_pivots::BlockPivots;
use super::symmetry::Symmetry;
use crate::base::{Result, Uplo};
use crate::routines::elementwise::driver::{copy, set_to_identity};
use crate::routines::factorization::driver::Pivots;
use crate::routines::indefinite::op::{Sytrs, SytrsStep};
use crate::runtime::{AnyMut, AnyRef, Queue};

/// Writes `L`, `D` and `P` of `P A Pᵀ = L D Lᴴ`, or of `L D Lᵀ` unless it `is_hermitian`, from the
/// factors in a lower triangle. The arguments have been checked.
pub(crate) fn unpack_ldl(
    queue: &Queue,
    is_hermitian: bool,
    factors: AnyRef,
    blocks: &BlockPivots,
    [mut l, d]: [AnyMut; 2],
    pivots: &mut Pivots,
) -> Result<()> {
    let symmetry = if is_hermitian { Symmetry::Hermitian } else { Symmetry::Symmetric };
    let n = factors.rows();
    let steps = blocks.for_systems(queue, Uplo::Lower, n, factors.count())?.pivots;
    set_to_identity(queue, l.rb_mut(), 0..n)?;
    for (step, out) in [(SytrsStep::Unpack { first: 0 }, l), (SytrsStep::Blocks, d)] {
        queue.launch(Sytrs {
            pivots: Some(steps.operand()),
            ..symmetry.solve_step(step, factors, out)
        })?;
    }
    pivots.write(n, |pivots| copy(queue, steps.left(1)?, pivots))
}
