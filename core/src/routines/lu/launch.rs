//! The plans of the family's portable kernels, which lie in `kernels/`.

use crate::backend::Operation;
use crate::backend::tuning::{SMALLEST_SPLIT, Space};
use crate::families::Op;
use crate::gpu::mapping::BLOCK_REDUCTION_BYTES;
use crate::gpu::mapping::block_group::{BlockGroups, largest_group};
use crate::gpu::mapping::subgroup::{self, LocalMemory, Subgroup, Tile};
use crate::gpu::spaces::{THREADS, are_powers_of_two, portable_in_fields};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] =
    &[Variant::new(PANEL, panel), Variant::new(subgroup::space("getrf_fused"), fused)];

const PANEL: Space =
    portable_in_fields("getrf", &[THREADS, ("width", &[16, 32, 64])]).with_rule(|entry, _| {
        are_powers_of_two(entry, ["threads"]) && entry.param("width") >= Some(SMALLEST_SPLIT)
    });

/// Factors a tall panel in global memory.
fn panel(case: &Case) -> Option<Plan> {
    /// The rows that each thread must get before another block pays.
    const LEAST_ROWS: usize = 2;
    let Op::Getrf(op) = case.op else { return None };
    let (call, [threads, width]) = case.tuned_call(source!("getrf"), ["threads", "width"])?;
    if op.a.cols() > width {
        return None;
    }
    let members = op.a.count();
    let size = (op.a.rows() / (LEAST_ROWS * threads)).clamp(1, largest_group(case, members));
    // The status stands in for pivots that are absent.
    let call = call
        .local_bytes(threads * BLOCK_REDUCTION_BYTES + 2 * width * op.precision().bytes())
        .matrix(&op.a)
        .matrix(op.pivots.as_ref().unwrap_or(&op.status))
        .matrix(&op.status)
        .integer(op.first)
        .integer(op.pivots.is_some())
        .block_groups(case, BlockGroups { members, size, threads, slots: 2 });
    Some(call.into())
}

/// Factors each small member of a batch in registers.
fn fused(case: &Case) -> Option<Plan> {
    let Op::Getrf(op) = case.op else { return None };
    let subgroup = Subgroup::fitted(case, Tile::Rectangle)?;
    let local =
        LocalMemory { rows: true, ..LocalMemory::with_reductions(subgroup.staged_columns() + 1) };
    let call = subgroup
        .call(case, source!("getrf_fused"), &op.a, local)
        .matrix(&op.a)
        .matrix(op.pivots.as_ref().unwrap_or(&op.status))
        .matrix(&op.status)
        .integer(op.first)
        .integer(op.pivots.is_some());
    Some(call.into())
}
