//! The update and downdate of a Cholesky factor by a matrix of low rank.

use super::potrf::check_as_lower;
use crate::backend::tuning::{Driver, Shape};
use crate::base::{Result, Uplo};
use crate::routines::cholesky::op::CholeskyUpdate;
use crate::routines::elementwise::driver::copy_to_scratch;
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::recursion::{Panelled, panel_width};
use crate::runtime::{AnyMut, AnyRef, AnyTriMut, Queue};

pub(crate) const UPDATE: Driver<Panelled> = Driver::new("cholesky_update");

/// Makes the Cholesky factor of `A` that of `A + X Xᴴ`.
pub(crate) fn cholesky_update(queue: &Queue, factor: AnyTriMut, x: AnyRef) -> Result<()> {
    span!("cholesky_update", queue, factor.precision());
    let (l, x) = check_arguments(queue, factor, x)?;
    rotate_in(queue, l, x, None)
}

/// Makes the Cholesky factor of `A` that of `A − X Xᴴ`.
pub(crate) fn cholesky_downdate(
    queue: &Queue,
    factor: AnyTriMut,
    x: AnyRef,
    status: &mut Status,
) -> Result<()> {
    span!("cholesky_downdate", queue, factor.precision());
    let (l, x) = check_arguments(queue, factor, x)?;
    let status = status.begin(queue, l.count(), PivotFailure::NotPositiveDefinite)?;
    rotate_in(queue, l, x, Some(status))
}

/// Checks the arguments, and gives them for a lower factor.
fn check_arguments<'a, 'b>(
    queue: &Queue,
    factor: AnyTriMut<'a>,
    x: AnyRef<'b>,
) -> Result<(AnyMut<'a>, AnyRef<'b>)> {
    // The transpose of U is the lower factor of the conjugate of A.
    let x = if factor.uplo() == Uplo::Lower { x } else { x.conjugate() };
    let l = check_as_lower("factor", queue, factor)?;
    let x = x.check_input("x", queue, l.rows(), x.cols(), l.count())?;
    Ok((l, x))
}

/// Rotates a copy of `X` into `L`, panel by panel. Only a downdate has a status.
fn rotate_in(queue: &Queue, mut l: AnyMut, x: AnyRef, mut status: Option<AnyMut>) -> Result<()> {
    if x.is_empty() {
        return Ok(());
    }
    let (n, mut x) = (l.rows(), copy_to_scratch(queue, x.into())?);
    let shape = Shape::new(n, n, x.cols(), l.count());
    let block = panel_width(queue.parameters(&UPDATE, l.precision(), shape).block, n);
    for first in (0..n).step_by(block) {
        queue.launch(CholeskyUpdate {
            l: l.rb_mut().block(first..n, first..n.min(first + block))?.lower().output(),
            x: x.view_mut().below(first)?.output(),
            status: status.as_mut().map(AnyMut::output),
            first,
        })?;
    }
    Ok(())
}
