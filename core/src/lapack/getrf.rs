//! LU with partial pivoting: right-looking with look-ahead, over recursive panels.

use super::pivots::Steps;
use super::{Pivots, Status};
use crate::blas::{Side, gemm, trsm};
use crate::op::Getrf;
use crate::tuning::{Blocking, Shape};
use crate::{Error, Field, MatMut, MatRef, Queue, Result};

/// Overwrites an `m × n` matrix with `L` and `U`, where `P A = L U`. The unit diagonal of `L` is not
/// stored. `pivots` needs `min(m, n)` steps, and both it and `status` a member for each of `a`.
///
/// A pivot that is exactly zero is recorded in `status`, and the factorization goes on to its end.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Pivots, Status}};
/// # let queue = Queue::open("cpu")?;
/// let values = [1.0, 2.0, 3.0, 4.0, /* and a singular one: */ 1.0, 1.0, 1.0, 1.0];
/// let mut many = Matrix::batch_from_column_major(&queue, 2, 2, 2, &values)?;
/// let (mut pivots, mut status) = (Pivots::new(&queue, 2, 2)?, Status::new(&queue, 2)?);
/// lapack::getrf(&queue, many.view_mut(), &mut pivots, &mut status)?;
/// assert_eq!(status.failures(&queue)?, [None, Some(1)]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("sgetrf", "dgetrf", "cgetrf", "zgetrf", "lu"))]
pub fn getrf<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    a.check("a", queue)?;
    pivots.check_output(queue, &a)?;
    status.begin(queue, a.count(), |member, pivot| Error::Singular { member, pivot })?;
    pivots.write(a.rows(), |steps| match a.layout().is_empty() {
        true => Ok(()),
        false => queue.with_rehearsal("getrf", &a.operand(), |queue| {
            factor_blocked(queue, a.rb_mut(), steps, status)
        }),
    })
}

fn blocking<T: Field>(queue: &Queue, a: MatRef<T>) -> Blocking {
    let steps = a.rows().min(a.cols());
    Blocking::of::<T>(queue, "getrf", Shape::new(a.rows(), a.cols(), steps, a.count()))
}

/// Factors each panel while the matrix to its right is still taking the update of the one before.
fn factor_blocked<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    steps: &Steps,
    status: &mut Status,
) -> Result<()> {
    let (m, n) = (a.rows(), a.cols());
    let (mut start, mut width) = (0, blocking(queue, a.rb()).block.min(m).min(n));
    factor_panel(queue, a.rb_mut().block(0..m, 0..width)?, &steps.part(0..width)?, status)?;
    while width > 0 {
        let end = start + width;
        let blocking = blocking(queue, a.rb().block(end..m, end..n)?);
        let next_width = blocking.block.min(m.min(n) - end);
        let (own_steps, next_steps) = (steps.part(start..end)?, steps.part(end..end + next_width)?);
        let (finished, active) = a.rb_mut().split_rows(start)?.1.split_cols(start)?;
        let (panel, trailing) = active.split_cols(width)?;
        let (mut next, rest) = trailing.split_cols(next_width)?;
        let panel = panel.into_ref();
        queue.overlap(
            blocking.look_ahead && next_width > 0,
            |queue| {
                update(queue, panel, &own_steps, next.rb_mut())?;
                factor_panel(queue, next.split_rows(width)?.1, &next_steps, status)
            },
            |queue| {
                update(queue, panel, &own_steps, rest)?;
                own_steps.apply(queue, finished)
            },
        )?;
        (start, width) = (end, next_width);
    }
    Ok(())
}

/// Factors a panel with at least as many rows as columns.
fn factor_panel<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    steps: &Steps,
    status: &mut Status,
) -> Result<()> {
    let (width, blocking) = (a.cols(), blocking(queue, a.rb()));
    let whole = || Getrf {
        a: a.operand(),
        pivots: steps.pivots.clone(),
        status: status.operand(),
        first: steps.first,
    };
    if blocking.offer(queue, width, whole)? {
        return Ok(());
    }
    let half = blocking.half(width);
    let (mut left, mut right) = a.split_cols(half)?;
    let (left_steps, right_steps) = (steps.part(0..half)?, steps.part(half..width)?);
    factor_panel(queue, left.rb_mut(), &left_steps, status)?;
    update(queue, left.rb(), &left_steps, right.rb_mut())?;
    factor_panel(queue, right.split_rows(half)?.1, &right_steps, status)?;
    // L21 = P2 L21
    right_steps.apply(queue, left.split_rows(half)?.1)
}

/// Applies a factored panel to columns on its right.
fn update<T: Field>(
    queue: &Queue,
    panel: MatRef<T>,
    steps: &Steps,
    mut right: MatMut<T>,
) -> Result<()> {
    steps.apply(queue, right.rb_mut())?;
    let (l11, l21) = panel.split_rows(panel.cols())?;
    let (mut a12, a22) = right.split_rows(panel.cols())?;
    // U12 = L11⁻¹ A12
    trsm(queue, Side::Left, T::ONE, l11.lower().unit(), a12.rb_mut())?;
    // A22 -= L21 U12
    gemm(queue, -T::ONE, l21, a12.rb(), T::ONE, a22)
}
