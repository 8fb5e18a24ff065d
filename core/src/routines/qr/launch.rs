//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::SMALLEST_HEIGHT;
use crate::backend::Operation;
use crate::backend::tuning::{Entry, Param, SMALLEST_SPLIT, Space};
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::mapping::block_group::{BlockGroups, StepSharing, largest_group};
use crate::gpu::mapping::subgroup::{self, LocalMemory, Subgroup, Tile};
use crate::gpu::mapping::{BLOCK_REDUCTION_BYTES, log2_covering};
use crate::gpu::spaces::{THREADS, portable_in_fields, threads_are_a_power_of_two};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(GEQRF, |case| geqrf(case, false)),
    Variant::new(GEQRF_OVERFLOWING, |case| geqrf(case, true)),
    Variant::new(subgroup::space("geqrf_fused"), geqrf_fused),
    Variant::new(GEQP3, geqp3),
    Variant::new(subgroup::space("geqp3_fused"), geqp3_fused),
    Variant::new(subgroup::space("ormqr"), ormqr),
];

const GEQRF_PARAMS: &[Param] =
    &[("width", &[16, 32]), ("cols", &[2, 4]), ("groups", &[8, 16, 32]), ("rows", &[4, 8, 16, 32])];

const GEQRF: Space = portable_in_fields("geqrf", GEQRF_PARAMS).with_rule(|entry, precision| {
    let [groups, rows] = entry.values(["groups", "rows"]);
    suits_geqrf(entry, precision) && rows * groups >= SMALLEST_HEIGHT
});

/// The space of the same kernel where rows that the blocks cannot hold stay in global memory.
const GEQRF_OVERFLOWING: Space = Space::kernel("geqrf", "overflow", GEQRF_PARAMS)
    .in_precisions(Precision::FIELDS)
    .with_rule(suits_geqrf);

fn suits_geqrf(entry: &Entry, precision: Precision) -> bool {
    let [width, cols, groups, rows] = entry.values(["width", "cols", "groups", "rows"]);
    let fits_registers = rows * cols * precision.bytes() <= 512;
    width % cols == 0 && groups % cols == 0 && fits_registers && width >= SMALLEST_SPLIT
}

/// Factors a tall panel in the registers of a block group.
fn geqrf(case: &Case, may_overflow: bool) -> Option<Plan> {
    let Op::Geqrf(op) = case.op else { return None };
    let (call, [width, cols, groups, rows]) =
        case.tuned_call(source!("geqrf"), ["width", "cols", "groups", "rows"])?;
    let shape = op.shape();
    let threads = width / cols * groups;
    let (below, held) = (shape.m - shape.n, rows * groups);
    let size = below.div_ceil(held).clamp(1, largest_group(case, shape.batch));
    let excess = below.div_ceil(size).saturating_sub(held).next_multiple_of(groups);
    if shape.n > width || excess > if may_overflow { i32::MAX as usize / 2 } else { 0 } {
        return None;
    }
    let group_sums = if case.limits.cooperative_blocks > 0 { threads + width } else { 0 };
    let local_elements = width * (width + groups + 7) + (rows + 1) * groups + group_sums;
    // `tau` stands in for an R and a T that are not wanted.
    let [r, t] = op.r_and_t.as_ref().map_or([&op.tau; 2], |outputs| outputs.each_ref());
    let call = call
        .define("threads", threads)
        .define("overflow", may_overflow)
        .local_bytes(local_elements * op.precision().bytes())
        .matrix(op.source.as_ref().unwrap_or(&op.a))
        .matrix(&op.a)
        .matrix(&op.tau)
        .matrix(r)
        .matrix(t)
        .integer(op.first)
        .integer(op.r_and_t.is_some())
        .integer(excess)
        .block_groups(case, BlockGroups { members: shape.batch, size, threads, slots: 2 * width });
    Some(call.into())
}

/// Factors each small member of a batch in registers.
fn geqrf_fused(case: &Case) -> Option<Plan> {
    let Op::Geqrf(op) = case.op else { return None };
    let subgroup = Subgroup::fitted(case, Tile::Rectangle)?;
    let local = LocalMemory::with_reductions(subgroup.staged_columns());
    let call = subgroup.call(case, source!("geqrf_fused"), &op.a, local);
    Some(call.matrix(&op.a).matrix(&op.tau).into())
}

/// A thread takes about `run` elements of a column, and a block at least `share` of the matrix.
const GEQP3_PARAMS: &[Param] = &[THREADS, ("run", &[4, 16, 64]), ("share", &[1024, 4096, 16384])];

const GEQP3: Space =
    portable_in_fields("geqp3", GEQP3_PARAMS).with_rule(threads_are_a_power_of_two);

/// Takes steps of pivoted QR on a matrix in global memory.
fn geqp3(case: &Case) -> Option<Plan> {
    /// At least so many neighbouring threads should read neighbouring elements.
    const NEIGHBOURS: usize = 8;
    let Op::Geqp3(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("geqp3"), ["threads"])?;
    let [run, share] = case.entry.values(["run", "share"]);
    let (rows, cols) = (op.a.rows() - op.done, op.a.cols() - op.done);
    let members = op.a.count();
    // A column has 2^shift threads.
    let shift = match op.a.runs_down_columns() {
        true => log2_covering(rows.div_ceil(run).max(rows.min(NEIGHBOURS)), threads),
        false => log2_covering(rows.div_ceil(run), (threads / NEIGHBOURS).max(1)),
    };
    let useful_blocks = (rows * cols / share).min(cols.div_ceil(threads >> shift));
    let StepSharing { group_size, step_blocks } = StepSharing::new(case, members, useful_blocks);
    // Declining several steps has the driver send them one at a time.
    if step_blocks > 0 && op.tau.rows() != 1 {
        return None;
    }
    let call = call
        .local_bytes(threads * BLOCK_REDUCTION_BYTES)
        .matrix(&op.a)
        .matrix(&op.tau)
        .matrix(&op.pivots)
        .matrix(&op.norms)
        .integer(op.first)
        .integer(op.done)
        .integer(op.fixed)
        .integer(shift)
        .integer(members)
        .integer(step_blocks)
        .block_groups(case, BlockGroups { members, size: group_size, threads, slots: 2 });
    if step_blocks == 0 {
        return Some(call.into());
    }
    let update = call.next_pass(members * step_blocks);
    Some(Plan::from(call).then(update))
}

/// Takes all steps of pivoted QR on each small member of a batch, in registers.
fn geqp3_fused(case: &Case) -> Option<Plan> {
    let Op::Geqp3(op) = case.op else { return None };
    let call = Subgroup::holding_all(case)?
        .call(case, source!("geqp3_fused"), &op.a, LocalMemory::with_reductions(1))
        .matrix(&op.a)
        .matrix(&op.tau)
        .matrix(&op.pivots)
        .integer(op.first)
        .integer(op.fixed);
    Some(call.into())
}

fn ormqr(case: &Case) -> Option<Plan> {
    let Op::Ormqr(op) = case.op else { return None };
    let subgroup = Subgroup { panels: true, ..Subgroup::fitted(case, Tile::Rectangle)? };
    // When Q is formed, the reflectors are in C. `tau` stands in for a permutation that is absent.
    let is_forming = op.v.is_none();
    let call = subgroup
        .call(case, source!("ormqr"), &op.c, LocalMemory::with_reductions(subgroup.depth))
        .define("permuted", op.rows.is_some())
        .matrix(op.v.as_ref().unwrap_or(&op.c))
        .matrix(&op.tau)
        .matrix(&op.c)
        .matrix(op.rows.as_ref().unwrap_or(&op.tau))
        .integer(op.shift)
        .integer(op.adjoint)
        .integer(is_forming);
    Some(call.into())
}
