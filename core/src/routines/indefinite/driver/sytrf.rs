//! `L D Lᴴ` with the pivots of Bunch and Kaufman: right-looking, over left-looking panels.

use super::block_pivots::BlockPivots;
use super::panels::PanelWorkspace;
use super::symmetry::Symmetry;
use crate::base::{Result, Uplo};
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::indefinite::op::{Pivoting, Sytrf};
use crate::runtime::{AnyTriMut, Queue};

/// Overwrites a triangle of a symmetric matrix with the factors of `A = L D Lᵀ` or `A = U D Uᵀ`.
pub(crate) fn sytrf(
    queue: &Queue,
    a: AnyTriMut,
    pivots: &mut BlockPivots,
    status: &mut Status,
) -> Result<()> {
    span!("sytrf", queue, a.precision());
    factor(queue, Symmetry::Symmetric, a, pivots, status)
}

/// [`sytrf`] for a Hermitian matrix.
pub(crate) fn hetrf(
    queue: &Queue,
    a: AnyTriMut,
    pivots: &mut BlockPivots,
    status: &mut Status,
) -> Result<()> {
    span!("hetrf", queue, a.precision());
    factor(queue, Symmetry::Hermitian, a, pivots, status)
}

fn factor(
    queue: &Queue,
    symmetry: Symmetry,
    a: AnyTriMut,
    pivots: &mut BlockPivots,
    status: &mut Status,
) -> Result<()> {
    let (n, count, uplo) = (a.check_mirrored("a", queue)?, a.view.count(), a.uplo());
    pivots.check_output(queue, n, count)?;
    let mut a = a.view.reversed_if_upper(uplo);
    let mut workspace = PanelWorkspace::for_pivoting(queue, symmetry, a.rb())?;
    let mut status = status.begin(queue, count, PivotFailure::Singular)?;
    pivots.write(uplo, |mut pivots| {
        let mut add_pivoting = |op| Sytrf {
            pivoting: Pivoting::BunchKaufman(pivots.output()),
            status: Some(status.output()),
            reversed: uplo == Uplo::Upper,
            ..op
        };
        queue.with_dry_run("sytrf", &a.operand(), &mut |queue| {
            workspace.factor(queue, a.rb_mut(), &mut add_pivoting)
        })
    })
}
