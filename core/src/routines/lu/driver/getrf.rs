//! LU: right-looking with look-ahead, over recursive panels.

use std::ops::Range;

use crate::backend::tuning::{Driver, driver_parameters};
use crate::backend::{Operation, Output};
use crate::base::Result;
use crate::routines::blas3::driver::trsm;
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::{
    Interchanges, MOST_PIVOTED_ROWS, PivotFailure, Pivots, Status, Trailing, copy_from_host,
    move_matrix, offer_fused, queue_for_factoring, with_indices_on_host,
};
use crate::routines::lu::op::Getrf;
use crate::routines::options::Side;
use crate::routines::recursion::{
    BLOCK_SIZES, LEAF_SIZES, NEVER, OFF_OR_ON, offer_leaf, split_point,
};
use crate::runtime::{AnyMut, AnyRef, ONE, Queue};

driver_parameters! {
    /// How LU splits a matrix. The parameters are looked up again at each step, for the matrix that
    /// remains.
    pub(crate) struct GetrfParameters {
        /// The width of a panel.
        block: usize = usize::MAX, tuned BLOCK_SIZES;
        /// The widest panel that is offered to the backend as one op. A wider one is halved.
        leaf: usize = usize::MAX, tuned LEAF_SIZES;
        /// Whether the next panel is factored during the trailing update.
        look_ahead: bool = false, tuned OFF_OR_ON;
        /// Whether panels go to the host of a queue that has one.
        hybrid: bool = false, tuned NEVER;
        /// Whether a batch is first offered to the kernel that factors a small member whole.
        fused: bool = false, tuned OFF_OR_ON;
    }
}

pub(crate) const GETRF: Driver<GetrfParameters> = Driver::new("getrf");

fn parameters(queue: &Queue, a: AnyRef) -> GetrfParameters {
    queue.parameters(&GETRF, a.precision(), a.factor_shape())
}

/// Overwrites `A` with `L` and `U`, where `P A = L U`.
pub(crate) fn getrf(
    queue: &Queue,
    a: AnyMut,
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    span!("getrf", queue, a.precision());
    a.check("a", queue)?;
    pivots.check_output(queue, a.rb())?;
    let mut status = status.begin(queue, a.count(), PivotFailure::Singular)?;
    pivots.write(a.rows(), |mut pivots| {
        factor_lu(queue, a, LuOutputs::new(Some(pivots.rb_mut()), status.rb_mut()), Trailing::Full)
    })
}

/// Overwrites `A` with `L` and `U`, where `A = L U`.
pub(crate) fn getrf_nopiv(queue: &Queue, a: AnyMut, status: &mut Status) -> Result<()> {
    span!("getrf_nopiv", queue, a.precision());
    a.check("a", queue)?;
    let steps = a.rows().min(a.cols());
    require!(
        steps <= MOST_PIVOTED_ROWS,
        "a",
        "it has {steps} pivots, and a status reaches {MOST_PIVOTED_ROWS}"
    );
    let status = status.begin(queue, a.count(), PivotFailure::Singular)?;
    factor_lu(queue, a, LuOutputs::new(None, status), Trailing::Full)
}

/// Where consecutive steps of LU leave their pivots and their failures.
pub(crate) struct LuOutputs<'a> {
    /// An index for each step, unless the factorization makes no interchanges.
    pivots: Option<AnyMut<'a>>,
    status: AnyMut<'a>,
    /// The number of the first step in the whole factorization.
    first: usize,
}

impl<'a> LuOutputs<'a> {
    /// The outputs of a whole factorization, with a status that has been cleared.
    pub fn new(pivots: Option<AnyMut<'a>>, status: AnyMut<'a>) -> Self {
        Self { pivots, status, first: 0 }
    }

    fn rb_mut(&mut self) -> LuOutputs<'_> {
        LuOutputs {
            pivots: self.pivots.as_mut().map(AnyMut::rb_mut),
            status: self.status.rb_mut(),
            first: self.first,
        }
    }

    /// The outputs of some of the steps.
    fn part(&mut self, steps: Range<usize>) -> Result<LuOutputs<'_>> {
        Ok(self.split(steps.start..steps.start, steps.len())?.1)
    }

    /// The interchanges of the `finished` steps, for reading, and the outputs of the `width` steps
    /// that follow them.
    fn split(
        &mut self,
        finished: Range<usize>,
        width: usize,
    ) -> Result<(Option<Interchanges<'_>>, LuOutputs<'_>)> {
        let mut next = LuOutputs {
            pivots: None,
            status: self.status.rb_mut(),
            first: self.first + finished.end,
        };
        let Some(pivots) = &mut self.pivots else { return Ok((None, next)) };
        let (before, after) = pivots.rb_mut().split_rows(finished.end)?;
        next.pivots = Some(after.top(width)?);
        let interchanges = Interchanges { pivots: before.into_ref(), first: self.first };
        Ok((Some(interchanges.part(finished)?), next))
    }

    /// The op that makes these steps on the panel `a`.
    fn op(&mut self, a: Output) -> Getrf {
        let pivots = self.pivots.as_mut().map(AnyMut::output);
        Getrf { a, pivots, status: self.status.output(), first: self.first, fused: false }
    }
}

/// Offers the whole factorization of a batch as one op, and says whether the backend took it. The
/// matrices are not wide, and may have mixed sizes.
pub(crate) fn offer_fused_getrf(queue: &Queue, a: Output, mut outputs: LuOutputs) -> Result<bool> {
    let op = Getrf { fused: true, ..outputs.op(a) };
    offer_fused(queue, queue.parameters(&GETRF, op.precision(), op.shape()).fused, op)
}

/// Factors a matrix whose arguments have been checked.
pub(crate) fn factor_lu(
    queue: &Queue,
    mut a: AnyMut,
    mut outputs: LuOutputs,
    trailing: Trailing,
) -> Result<()> {
    let may_fuse = trailing.is_full() && a.rows() >= a.cols();
    if a.is_empty() || may_fuse && offer_fused_getrf(queue, a.output(), outputs.rb_mut())? {
        return Ok(());
    }
    let GetrfParameters { block, leaf, hybrid, .. } = parameters(queue, a.rb());
    let is_one_leaf = a.rows() == a.cols() && a.cols() <= block.min(leaf);
    if may_fuse && is_one_leaf && !queue.has_host() && queue.offer(outputs.op(a.output()))? {
        return Ok(());
    }
    let routine = if trailing.is_full() { "getrf" } else { "getrf in halves" };
    let queue = queue_for_factoring(queue, a.rb(), hybrid);
    queue.with_dry_run(routine, &a.operand(), &mut |queue| {
        factor_blocked(queue, a.rb_mut(), outputs.rb_mut(), trailing)
    })
}

/// Factors each panel while the matrix to its right is still taking the update of the panel before.
fn factor_blocked(
    queue: &Queue,
    mut a: AnyMut,
    mut outputs: LuOutputs,
    trailing: Trailing,
) -> Result<()> {
    let (m, n) = (a.rows(), a.cols());
    let (mut start, mut width) =
        (0, trailing.block(parameters(queue, a.rb()).block, a.rb()).min(m).min(n));
    let factor =
        if width < n && !a.runs_down_columns() { factor_panel_in_copy } else { factor_panel };
    factor(queue, a.rb_mut().left(width)?, outputs.part(0..width)?)?;
    while width > 0 {
        let end = start + width;
        let remaining = a.rb().trailing(end, end)?;
        let GetrfParameters { block, look_ahead, .. } = parameters(queue, remaining);
        let next_width = trailing.block(block, remaining).min(m.min(n) - end);
        let (interchanges, next_outputs) = outputs.split(start..end, next_width)?;
        let (finished, active) = a.rb_mut().below(start)?.split_cols(start)?;
        let (panel, right) = active.split_cols(width)?;
        let (mut next, rest) = right.split_cols(next_width)?;
        let panel = panel.into_ref();
        queue.overlap(
            look_ahead && next_width > 0,
            |queue| {
                update(queue, panel, interchanges, next.rb_mut(), trailing)?;
                factor(queue, next.below(width)?, next_outputs)
            },
            |queue| {
                update(queue, panel, interchanges, rest, trailing)?;
                interchange(queue, interchanges, finished)
            },
        )?;
        (start, width) = (end, next_width);
    }
    Ok(())
}

/// Factors a panel that is stored by rows in a column-major copy, since each step goes down a
/// column.
fn factor_panel_in_copy(queue: &Queue, a: AnyMut, outputs: LuOutputs) -> Result<()> {
    let mut panel = queue.padded_scratch(a.precision(), a.rows(), a.cols(), a.count())?;
    copy(queue, a.rb(), panel.view_mut())?;
    factor_panel(queue, panel.view_mut(), outputs)?;
    copy(queue, panel.view(), a)
}

/// Factors a panel with at least as many rows as columns, by halving its columns as LAPACK's
/// `getrf2` does.
fn factor_panel(queue: &Queue, mut a: AnyMut, mut outputs: LuOutputs) -> Result<()> {
    let width = a.cols();
    if width == 0 {
        return Ok(());
    }
    if outputs.pivots.is_none() && a.rows() > width {
        let (mut a11, a21) = a.split_rows(width)?;
        factor_panel(queue, a11.rb_mut(), outputs)?;
        // L21 = A21 U11⁻¹
        return trsm(queue, Side::Right, ONE, a11.rb().upper(), a21);
    }
    if queue.on_host(|host| factor_panel_on_host(queue, host, a.rb_mut(), outputs.rb_mut()))? {
        return Ok(());
    }
    let leaf = parameters(queue, a.rb()).leaf;
    if offer_leaf(queue, width, leaf, || outputs.op(a.output()).into())? {
        return Ok(());
    }
    let half = split_point(width, leaf);
    let (mut left, mut right) = a.split_cols(half)?;
    factor_panel(queue, left.rb_mut(), outputs.part(0..half)?)?;
    let (of_left, right_outputs) = outputs.split(0..half, width - half)?;
    update(queue, left.rb(), of_left, right.rb_mut(), Trailing::Full)?;
    factor_panel(queue, right.below(half)?, right_outputs)?;
    // L21 = P2 L21
    let (of_right, _) = outputs.split(half..width, 0)?;
    interchange(queue, of_right, left.below(half)?)
}

/// Factors a panel on the host of a hybrid queue, and brings its factors and outputs back.
fn factor_panel_on_host(queue: &Queue, host: &Queue, a: AnyMut, outputs: LuOutputs) -> Result<()> {
    let LuOutputs { pivots, status, first } = outputs;
    let mut panel = move_matrix(queue, a.rb().into(), host)?;
    with_indices_on_host(queue, host, status, |mut status| match pivots {
        None => factor_panel(host, panel.view_mut(), LuOutputs { pivots: None, status, first }),
        Some(pivots) => with_indices_on_host(queue, host, pivots, |mut pivots| {
            let outputs =
                LuOutputs { pivots: Some(pivots.rb_mut()), status: status.rb_mut(), first };
            factor_panel(host, panel.view_mut(), outputs)
        }),
    })?;
    copy_from_host(host, panel.view(), queue, a)
}

/// Applies a factored panel, with its interchanges, to columns on its right.
fn update(
    queue: &Queue,
    panel: AnyRef,
    interchanges: Option<Interchanges>,
    mut right: AnyMut,
    trailing: Trailing,
) -> Result<()> {
    interchange(queue, interchanges, right.rb_mut())?;
    let (l11, l21) = panel.split_rows(panel.cols())?;
    let (mut a12, a22) = right.split_rows(panel.cols())?;
    // U12 = L11⁻¹ A12
    trsm(queue, Side::Left, ONE, l11.lower().unit(), a12.rb_mut())?;
    // A22 -= L21 U12
    trailing.subtract(queue, l21, a12.rb(), a22)
}

/// `A = P A`, if the factorization pivots.
fn interchange(queue: &Queue, interchanges: Option<Interchanges>, a: AnyMut) -> Result<()> {
    interchanges.map_or(Ok(()), |interchanges| interchanges.apply(queue, a))
}
