//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::{Pivoting, SytrsStep};
use crate::backend::tuning::Space;
use crate::families::Op;
use crate::gpu::mapping::BLOCK_REDUCTION_BYTES;
use crate::gpu::mapping::block_group::{BlockGroups, largest_group};
use crate::gpu::spaces::{ITEMS, THREADS, portable_in_fields, threads_are_a_power_of_two};
use crate::gpu::{Case, Header, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] =
    &[Variant::new(SYTRF, sytrf), Variant::new(portable_in_fields("sytrs", &[THREADS]), sytrs)];

const HEADERS: &[Header] = &[
    Header::new("panel.h", include_str!("kernels/panel.h")),
    Header::new("symmetric.h", include_str!("kernels/symmetric.h")),
];

/// `blocks` is the most blocks that share a member.
const SYTRF: Space =
    portable_in_fields("sytrf", &[THREADS, ITEMS, ("blocks", &[1, 16, 32, 64, 128])])
        .with_rule(threads_are_a_power_of_two);

fn sytrf(case: &Case) -> Option<Plan> {
    let Op::Sytrf(op) = case.op else { return None };
    let is_aasen = matches!(op.pivoting, Pivoting::Aasen(_));
    let source = if is_aasen { source!("sytrf_aa", HEADERS) } else { source!("sytrf", HEADERS) };
    let (call, [threads, _]) = case.tuned_call(source, ["threads", "items"])?;
    // The status stands in for pivots that are absent.
    let mut call = call
        .local_bytes(threads * BLOCK_REDUCTION_BYTES)
        .matrix(&op.a)
        .matrix(op.pivots().or(op.status.as_deref())?)
        .matrix(&op.left)
        .matrix(&op.right)
        .matrix(&op.candidates)
        .integer(op.first)
        .integer(op.width);
    if !is_aasen {
        call = call
            .matrix(op.status.as_ref()?)
            .integer(op.pivots().is_some())
            .integer(op.origin)
            .integer(op.reversed);
    }
    // Each thread gets one row, as far as `blocks` and the device allow.
    let members = op.a.count();
    let most_blocks = case.entry.param("blocks")?.min(largest_group(case, members));
    let size = (op.a.rows() - op.first).div_ceil(threads).clamp(1, most_blocks);
    Some(call.block_groups(case, BlockGroups { members, size, threads, slots: 2 }).into())
}

fn sytrs(case: &Case) -> Option<Plan> {
    let Op::Sytrs(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("sytrs", HEADERS), ["threads"])?;
    let (rows, cols) = (op.out.rows(), op.out.cols());
    let members = op.out.count();
    // `sytrs.cl` numbers the steps.
    let (step, member_threads): (usize, _) = match op.step {
        SytrsStep::Unpack { .. } => (0, rows),
        SytrsStep::Divide => (1, rows * cols),
        SytrsStep::Eliminate => (2, 1),
        SytrsStep::Substitute => (3, cols),
        SytrsStep::Blocks => (4, rows * cols),
        SytrsStep::Count => (5, 1),
    };
    let first = if let SytrsStep::Unpack { first } = op.step { first } else { 0 };
    // The output stands in for the operands that a step does not have.
    let call = call
        .grid((members * member_threads).div_ceil(threads), threads)
        .integer(step)
        .integer(members)
        .integer(member_threads)
        .matrix(&op.a)
        .integer(op.pivots.is_some())
        .matrix(op.pivots.as_ref().unwrap_or(&op.out))
        .integer(first)
        .matrix(&op.out)
        .matrix(op.status.as_ref().unwrap_or(&op.out));
    Some(call.into())
}
