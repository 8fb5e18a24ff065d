//! LU: right-looking with look-ahead, over recursive panels.

use std::ops::Range;

use super::hybrid::{moved, with_indices};
use super::pivots::{MOST_ROWS, Steps};
use super::sizes::padded;
use super::status::singular;
use super::trailing::Trailing;
use super::{Pivots, Status, fused};
use crate::blas::{Side, copy, trsm};
use crate::error::require;
use crate::op::{Getrf, Operand};
use crate::tuning::Blocking;
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result};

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
    span!("getrf", queue, T::PRECISION);
    a.check("a", queue)?;
    pivots.check_output(queue, &a)?;
    status.begin(queue, a.count(), singular)?;
    pivots.write(a.rows(), |steps| {
        factor(queue, a.rb_mut(), &Record::new(Some(steps), status), Trailing::Full)
    })
}

/// [`getrf`] with no interchanges: `A = L U`.
///
/// It is stable only for matrices that need no pivoting, such as diagonally dominant ones. The first
/// pivot `j` that is exactly zero is recorded in `status`. That member then holds the factors of its
/// leading `j × j` block, and unspecified values elsewhere.
#[doc(alias("sgetrf_nopiv", "dgetrf_nopiv", "cgetrf_nopiv", "zgetrf_nopiv"))]
pub fn getrf_nopiv<T: Field>(queue: &Queue, a: MatMut<T>, status: &mut Status) -> Result<()> {
    span!("getrf_nopiv", queue, T::PRECISION);
    a.check("a", queue)?;
    let steps = a.rows().min(a.cols());
    require!(steps <= MOST_ROWS, "a", "it has {steps} pivots, and a status reaches {MOST_ROWS}");
    status.begin(queue, a.count(), singular)?;
    factor(queue, a, &Record::new(None, status), Trailing::Full)
}

/// Where consecutive steps of a factorization leave their interchanges, if they make any, and their
/// failures.
pub(super) struct Record {
    pivots: Option<Operand>,
    status: Operand,
    first: usize,
}

impl Record {
    pub fn new(steps: Option<&Steps>, status: &mut Status) -> Self {
        let pivots = steps.map(|steps| steps.pivots.clone());
        Self { pivots, status: status.operand(), first: 0 }
    }

    /// That of a part of the batch.
    pub fn members(&self, members: Range<usize>) -> Result<Self> {
        let part = |operand: &Operand| operand.members(members.clone());
        let pivots = self.pivots.as_ref().map(part).transpose()?;
        Ok(Self { pivots, status: part(&self.status)?, first: self.first })
    }

    fn part(&self, steps: Range<usize>) -> Result<Self> {
        let first = self.first + steps.start;
        let pivots = self.steps().map(|own| own.part(steps)).transpose()?.map(|part| part.pivots);
        Ok(Self { pivots, status: self.status.clone(), first })
    }

    pub fn steps(&self) -> Option<Steps> {
        Some(Steps { pivots: self.pivots.clone()?, first: self.first })
    }

    fn op(&self, a: Operand) -> Getrf {
        let (pivots, status) = (self.pivots.clone(), self.status.clone());
        Getrf { a, pivots, status, first: self.first, fused: false }
    }

    /// `A = P A`.
    fn interchange<T: Field>(&self, queue: &Queue, a: MatMut<T>) -> Result<()> {
        self.steps().map_or(Ok(()), |steps| steps.apply(queue, a))
    }
}

/// Factors a matrix that has been checked.
pub(super) fn factor<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    record: &Record,
    trailing: Trailing,
) -> Result<()> {
    let is_full = matches!(trailing, Trailing::Full);
    let whole = Getrf { fused: true, ..record.op(a.operand()) };
    if a.layout().is_empty()
        || is_full && a.rows() >= a.cols() && fused::offer(queue, "getrf", whole)?
    {
        return Ok(());
    }
    let routine = if is_full { "getrf" } else { "getrf in halves" };
    queue.for_factoring("getrf", &a.operand()).with_rehearsal(routine, &a.operand(), |queue| {
        factor_blocked(queue, a.rb_mut(), record, trailing)
    })
}

fn blocking<T: Field>(queue: &Queue, a: MatRef<T>, trailing: Trailing) -> Blocking {
    trailing.blocking::<T>(queue, "getrf", a.factor_shape())
}

/// Factors each panel while the matrix to its right is still taking the update of the one before.
fn factor_blocked<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    record: &Record,
    trailing: Trailing,
) -> Result<()> {
    let (m, n) = (a.rows(), a.cols());
    let (mut start, mut width) = (0, blocking(queue, a.rb(), trailing).block.min(m).min(n));
    let is_turned = width < n && !a.operand().runs_down_columns();
    let factor_panel = if is_turned { factor_turned } else { factor_panel };
    factor_panel(queue, a.rb_mut().block(0..m, 0..width)?, &record.part(0..width)?)?;
    while width > 0 {
        let end = start + width;
        let blocking = blocking(queue, a.rb().block(end..m, end..n)?, trailing);
        let next_width = blocking.block.min(m.min(n) - end);
        let (own, following) = (record.part(start..end)?, record.part(end..end + next_width)?);
        let (finished, active) = a.rb_mut().split_rows(start)?.1.split_cols(start)?;
        let (panel, right) = active.split_cols(width)?;
        let (mut next, rest) = right.split_cols(next_width)?;
        let panel = panel.into_ref();
        queue.overlap(
            blocking.look_ahead && next_width > 0,
            |queue| {
                update(queue, panel, &own, next.rb_mut(), trailing)?;
                factor_panel(queue, next.split_rows(width)?.1, &following)
            },
            |queue| {
                update(queue, panel, &own, rest, trailing)?;
                own.interchange(queue, finished)
            },
        )?;
        (start, width) = (end, next_width);
    }
    Ok(())
}

/// Factors a panel that is stored by rows in a copy, since each step goes down a column.
fn factor_turned<T: Field>(queue: &Queue, a: MatMut<T>, record: &Record) -> Result<()> {
    let mut room = Matrix::scratch(queue, padded(a.rows()), a.cols(), a.count())?;
    let mut panel = room.view_mut().leading(a.rows(), a.cols());
    copy(queue, a.rb(), panel.rb_mut())?;
    factor_panel(queue, panel.rb_mut(), record)?;
    copy(queue, panel.rb(), a)
}

/// Factors a panel with at least as many rows as columns.
fn factor_panel<T: Field>(queue: &Queue, mut a: MatMut<T>, record: &Record) -> Result<()> {
    let (width, blocking) = (a.cols(), blocking(queue, a.rb(), Trailing::Full));
    if width == 0 {
        return Ok(());
    }
    if record.pivots.is_none() && a.rows() > width {
        let (mut a11, a21) = a.split_rows(width)?;
        factor_panel(queue, a11.rb_mut(), record)?;
        // L21 = A21 U11⁻¹
        return trsm(queue, Side::Right, T::ONE, a11.rb().upper(), a21);
    }
    if queue.on_host(|host| factor_on_host([queue, host], a.rb_mut(), record))? {
        return Ok(());
    }
    if blocking.offer(queue, width, || record.op(a.operand()))? {
        return Ok(());
    }
    let half = blocking.half(width);
    let (mut left, mut right) = a.split_cols(half)?;
    let (of_left, of_right) = (record.part(0..half)?, record.part(half..width)?);
    factor_panel(queue, left.rb_mut(), &of_left)?;
    update(queue, left.rb(), &of_left, right.rb_mut(), Trailing::Full)?;
    factor_panel(queue, right.split_rows(half)?.1, &of_right)?;
    // L21 = P2 L21
    of_right.interchange(queue, left.split_rows(half)?.1)
}

fn factor_on_host<T: Field>(queues: [&Queue; 2], a: MatMut<T>, record: &Record) -> Result<()> {
    let ([queue, host], first) = (queues, record.first);
    let mut panel = moved(queue, a.rb(), host)?;
    with_indices(queues, &record.status, |status| {
        let factor =
            |pivots| factor_panel(host, panel.view_mut(), &Record { pivots, status, first });
        match &record.pivots {
            Some(pivots) => with_indices(queues, pivots, |pivots| factor(Some(pivots))),
            None => factor(None),
        }
    })?;
    copy(queue, moved(host, panel.view(), queue)?.view(), a)
}

/// Applies a factored panel to columns on its right.
fn update<T: Field>(
    queue: &Queue,
    panel: MatRef<T>,
    record: &Record,
    mut right: MatMut<T>,
    trailing: Trailing,
) -> Result<()> {
    record.interchange(queue, right.rb_mut())?;
    let (l11, l21) = panel.split_rows(panel.cols())?;
    let (mut a12, a22) = right.split_rows(panel.cols())?;
    // U12 = L11⁻¹ A12
    trsm(queue, Side::Left, T::ONE, l11.lower().unit(), a12.rb_mut())?;
    // A22 -= L21 U12
    trailing.subtract(queue, [l21, a12.rb()], a22)
}
