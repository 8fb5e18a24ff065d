//! The checked solver with a status for each member, on a whole batch or on its hard members.

use crate::base::{Error, Result, c64, host};
use crate::dense::solver::driver::solve_members;
use crate::dense::solver::{Options, Report};
use crate::routines::blas1::driver::{axpby, scal};
use crate::routines::condition::driver::upload_columns;
use crate::routines::elementwise::driver::{
    Selection, copy, copy_to_scratch, gather_cols, scatter_cols,
};
use crate::routines::factorization::driver::Status;
use crate::routines::factorization::op::{IN_DOUBT, INACCURATE, NOT_CONVERGED, NOT_FINITE};
use crate::routines::scaling::driver::largest_parts;
use crate::runtime::{AnyCoefficient, AnyMatrix, AnyMut, AnyRef, Queue};

/// What [`solve_each`] finds.
pub(super) struct Each {
    /// The solutions, which are NaN for a member that has none.
    pub x: AnyMatrix,
    /// The value of a [`Status`] for each member.
    pub infos: Vec<u32>,
    pub reports: Vec<Report>,
}

/// Runs the checked solver, where no member's failure keeps another from its solution. `b` has a
/// member for each solution. It waits for the queue.
pub(super) fn solve_each(queue: &Queue, a: AnyRef, b: AnyRef, options: &Options) -> Result<Each> {
    let sizes = largest_parts(queue, a.operand())?.read_real(queue)?;
    let mut finite = None;
    // A batch is always copied, so that no member's NaN changes the layout of the others.
    if sizes.len() > 1 || sizes.iter().any(|size| !size.is_finite()) {
        // axpby does not read a member whose coefficient is zero, and so makes it zero.
        let kept = upload_columns(
            queue,
            a.precision(),
            1,
            sizes.iter().map(|size| f64::from(size.is_finite())),
        )?;
        let zero = AnyCoefficient::Host(c64::ZERO);
        axpby(
            queue,
            kept.view().into(),
            a,
            zero,
            finite.insert(queue.scratch_like(a)?).view_mut(),
        )?;
    }
    let (mut x, outcomes) =
        solve_members(queue, finite.as_ref().map_or(a, AnyMatrix::view), b, options)?;
    let info = |((report, failure), size): (&(Report, Option<Error>), &f64)| match failure {
        _ if !size.is_finite() => NOT_FINITE,
        None if report.is_in_doubt => IN_DOUBT,
        None => 0,
        Some(Error::Singular { pivot, .. }) => *pivot as u32 + 1,
        Some(Error::NotConverged { .. }) => NOT_CONVERGED,
        Some(_) => INACCURATE,
    };
    let infos = host::collect(outcomes.iter().zip(sizes.iter().cycle()).map(info))?;
    let has_solution = |info: &u32| matches!(*info, 0 | IN_DOUBT);
    if !infos.iter().all(has_solution) {
        let factors = infos.iter().map(|info| if has_solution(info) { 1.0 } else { f64::NAN });
        scal(queue, upload_columns(queue, a.precision(), 1, factors)?.view().into(), x.view_mut())?;
    }
    Ok(Each { x, infos, reports: host::collect(outcomes.into_iter().map(|outcome| outcome.0))? })
}

/// Solves the listed `members` again by [`solve_each`], and writes their solutions and their
/// status. The status of all others is 0 already. It waits for the queue.
///
/// The members are taken in chunks whose size depends only on that of the batch. So few hard
/// members cost little, and no member's bits depend on how many others are hard.
pub(super) fn settle(
    queue: &Queue,
    a: AnyRef,
    b: AnyRef,
    x: AnyMut,
    members: &[usize],
    options: &Options,
    status: &mut Status,
) -> Result<()> {
    const MOST_CHUNKS: usize = 64;
    /// A chunk has at least so many elements of `A`, if the batch has.
    const LEAST_ELEMENTS: usize = 1 << 12;
    /// Up to this order, each member gets a copy of a shared `A`, and so is solved by itself.
    const LARGEST_COPIED: usize = 32;
    let (n, cols, count) = (x.rows(), x.cols(), x.count());
    if members.is_empty() {
        status.mark_clear();
        return Ok(());
    }
    let is_joined = a.count() == 1 && n > LARGEST_COPIED;
    let len = match is_joined {
        true => members.len(),
        false => count.div_ceil(MOST_CHUNKS).max(LEAST_ELEMENTS / (n * n)).min(count),
    };
    let mut infos = host::filled(0, count)?;
    // Each member becomes one column, so that members can be gathered and scattered.
    let as_columns = |view: AnyRef| {
        copy_to_scratch(queue, view.into())?.reshaped(view.rows() * view.cols(), view.count(), 1)
    };
    let all_a = (a.count() > 1).then(|| as_columns(a)).transpose()?;
    let (all_b, mut all_x) = (as_columns(b)?, as_columns(x.rb())?);
    for chunk in members.chunks(len) {
        // The batch's first members fill a chunk up, since they are likely to be easy.
        let padded = host::collect(chunk.iter().copied().chain(0..count).take(len))?;
        let padded = Selection::new(queue, len, 1, &padded)?;
        let gather = |all: &AnyMatrix, cols| {
            let mut some = queue.scratch(all.precision(), all.rows(), len, 1)?;
            gather_cols(queue, all.view(), &padded, some.view_mut())?;
            some.reshaped(n, cols, len)
        };
        let some_a = all_a.as_ref().map(|all| gather(all, n)).transpose()?;
        let some_a = match &some_a {
            Some(gathered) => gathered.view(),
            None => a.broadcast("a", if is_joined { 1 } else { len })?,
        };
        let each = solve_each(queue, some_a, gather(&all_b, cols)?.view(), options)?;
        let solutions = each.x.reshaped(n * cols, len, 1)?;
        let places = Selection::new(queue, chunk.len(), 1, chunk)?;
        scatter_cols(queue, solutions.view().left(chunk.len())?, &places, all_x.view_mut())?;
        chunk.iter().zip(each.infos).for_each(|(&member, info)| infos[member] = info);
    }
    copy(queue, all_x.reshaped(n, cols, count)?.view(), x)?;
    status.write(queue, &infos)
}
