//! The launches of the kernels for symmetric indefinite matrices.

use super::factor::{BLOCK_BYTES, of_fields};
use super::{ITEMS, THREADS, are_powers_of_two};
use crate::families::Op;
use crate::gpu::plan::{Case, Plan, Variant};
use crate::routines::indefinite::op::{Pivoting, SytrsStep};

pub(super) const SYTRF: Variant = Variant::new(
    of_fields("sytrf", &[THREADS, ITEMS, ("blocks", &[1, 16, 32, 64, 128])])
        .with_rule(|entry, _| are_powers_of_two(entry, ["threads"])),
    sytrf,
);
pub(super) const SYTRS: Variant = Variant::new(of_fields("sytrs", &[THREADS]), sytrs);

fn sytrf(case: &Case) -> Option<Plan> {
    let Op::Sytrf(op) = case.op else { return None };
    let is_aasen = matches!(op.pivoting, Pivoting::Aasen(_));
    let source = match is_aasen {
        true => source!("sytrf_aa", "block.h", "team.h", "symmetric.h", "sytrf.h"),
        false => source!("sytrf", "block.h", "team.h", "symmetric.h", "sytrf.h"),
    };
    let (plan, [threads, _]) = case.plan(source, ["threads", "items"])?;
    let mut plan = (plan.local_bytes(threads * BLOCK_BYTES).matrix(&op.a))
        .matrix(op.pivots().or(op.status.as_deref())?)
        .matrix(&op.left)
        .matrix(&op.right)
        .matrix(&op.candidates)
        .integer(op.first)
        .integer(op.width);
    if !is_aasen {
        plan = plan.matrix(op.status.as_ref()?).integer(op.pivots().is_some());
        plan = plan.integer(op.origin).integer(op.reversed);
    }
    // A row for each thread, as far as `blocks` and the device allow.
    let (count, most) = (op.a.count(), case.entry.param("blocks")?);
    let size = (op.a.rows() - op.first).div_ceil(threads).min(most).min(case.largest_team(count));
    Some(plan.teams(case, [count, size.max(1), threads], 2))
}

fn sytrs(case: &Case) -> Option<Plan> {
    let Op::Sytrs(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("sytrs", "symmetric.h"), ["threads"])?;
    let (rows, cols, count) = (op.out.rows(), op.out.cols(), op.out.count());
    let [step, each, first] = match op.step {
        SytrsStep::Unpack { first } => [0, rows, first],
        SytrsStep::Divide => [1, rows * cols, 0],
        SytrsStep::Eliminate => [2, 1, 0],
        SytrsStep::Substitute => [3, cols, 0],
        SytrsStep::Count => [4, 1, 0],
    };
    // The output stands in for the operands that a step does not have.
    let plan = plan.grid((count * each).div_ceil(threads), threads);
    Some(
        (plan.integer(step).integer(count).integer(each).matrix(&op.a))
            .integer(op.pivots.is_some())
            .matrix(op.pivots.as_ref().unwrap_or(&op.out))
            .integer(first)
            .matrix(&op.out)
            .matrix(op.status.as_ref().unwrap_or(&op.out)),
    )
}
