//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::WIDEST_BAND;
use crate::backend::Operation;
use crate::backend::tuning::{Entry, Param, Space};
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::mapping::block_group::{BlockGroups, StepSharing, largest_group};
use crate::gpu::mapping::log2_covering;
use crate::gpu::mapping::subgroup::{self, LocalMemory, Subgroup};
use crate::gpu::spaces::{THREADS, are_powers_of_two, portable_in_fields};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(BULGE_BACK_TRANSFORM, bulge_back_transform),
    Variant::new(BULGE_CHASE, bulge_chase),
    Variant::new(LAHR2, lahr2),
    Variant::new(subgroup::space("gebrd_fused"), small_reduction),
    Variant::new(subgroup::space("sytrd_fused"), small_reduction),
    Variant::new(SYTRD, |case| sytrd(case, 1)),
    Variant::new(SYTRD_IN_TURNS, |case| sytrd(case, 16)),
];

const BULGE_CHASE: Space = portable_in_fields("bulge_chase", &[THREADS])
    .with_rule(|entry, _| entry.param("threads") >= Some(WIDEST_BAND));

fn bulge_chase(case: &Case) -> Option<Plan> {
    let Op::BulgeChase(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("bulge_chase"), ["threads"])?;
    let (n, band) = (op.band.cols(), op.width);
    let members = op.band.count();
    let bulges_on_a_wavefront = n.div_ceil(2 * band - 1);
    let StepSharing { group_size, step_blocks } =
        StepSharing::new(case, members, bulges_on_a_wavefront);
    // A Hermitian band has the same reflectors on both sides.
    let call = call
        .define("band", band)
        .define("tridiagonal", op.p.is_none())
        .local_bytes(2 * band * (band + 4) * op.precision().bytes())
        .matrix(&op.band)
        .matrix(&op.q)
        .matrix(op.p.as_ref().unwrap_or(&op.q))
        .integer(members)
        .integer(step_blocks)
        .block_groups(case, BlockGroups { members, size: group_size, threads, slots: 1 });
    if step_blocks == 0 {
        return Some(call.into());
    }
    let wavefronts = 2 * n - 3;
    Some(call.grid(members * step_blocks, threads).repeated(wavefronts).into())
}

const BULGE_BACK_TRANSFORM: Space = portable_in_fields(
    "bulge_back_transform",
    &[("sweeps", &[4, 8, 16, 32]), ("sets", &[1, 2, 4, 8]), ("cols", &[32, 64])],
);

fn bulge_back_transform(case: &Case) -> Option<Plan> {
    /// The most bytes of a column that a thread can keep in registers.
    const LARGEST_WINDOW: usize = 768;
    let Op::BulgeBackTransform(op) = case.op else { return None };
    let (call, [sweeps, sets, cols]) =
        case.tuned_call(source!("bulge_back_transform"), ["sweeps", "sets", "cols"])?;
    let element_bytes = op.precision().bytes();
    if (sweeps + op.width) * element_bytes > LARGEST_WINDOW {
        return None;
    }
    let call = call
        .define("band", op.width)
        .grid(op.z.cols().div_ceil(cols) * op.z.count(), sets * cols)
        .local_bytes(sets * sweeps * op.width * element_bytes)
        .matrix(&op.reflectors)
        .matrix(&op.z);
    Some(call.into())
}

/// Reduces each small member of a batch to tridiagonal or bidiagonal form, in registers.
fn small_reduction(case: &Case) -> Option<Plan> {
    let Op::SmallReduction(op) = case.op else { return None };
    let subgroup = Subgroup::holding_all(case).filter(|_| op.row_order.is_none())?;
    let columns = if op.is_bidiagonal() { 4 + subgroup.across } else { 3 };
    let local = LocalMemory {
        other_bytes: subgroup.threads() * op.precision().bytes(),
        ..LocalMemory::with_reductions(columns)
    };
    let call = subgroup
        .call(case, source!("small_reduction"), &op.a, local)
        .define("singular", op.is_bidiagonal())
        .matrix(&op.a)
        .matrix(&op.v)
        .matrix(&op.tau)
        .matrix(&op.diagonals)
        .matrix(&op.scale)
        .matrix(&op.order);
    Some(call.into())
}

const SYTRD_PARAMS: &[Param] =
    &[THREADS, ("rows", &[1, 2, 4, 6, 8]), ("cols", &[4, 8, 12, 16, 32])];

const SYTRD: Space = portable_in_fields("sytrd", SYTRD_PARAMS).with_rule(suits_sytrd);

/// The space of the same kernel where a block may have to take several tiles in turn.
const SYTRD_IN_TURNS: Space = Space::kernel("sytrd", "turns", SYTRD_PARAMS)
    .in_precisions(Precision::FIELDS)
    .with_rule(suits_sytrd);

fn suits_sytrd(entry: &Entry, precision: Precision) -> bool {
    let [threads, rows, cols] = entry.values(["threads", "rows", "cols"]);
    let fits_registers = rows * cols * precision.bytes() <= 600;
    are_powers_of_two(entry, ["threads"]) && (2..=threads).contains(&cols) && fits_registers
}

/// Reduces a matrix to tridiagonal form in the registers of a block group.
fn sytrd(case: &Case, most_turns: usize) -> Option<Plan> {
    let Op::Sytrd(op) = case.op else { return None };
    let (call, [threads, rows, cols]) =
        case.tuned_call(source!("sytrd"), ["threads", "rows", "cols"])?;
    let (n, members) = (op.a.rows(), op.a.count());
    let (tiles, element_bytes) = (n.div_ceil(cols), op.precision().bytes());
    let size = tiles.min(largest_group(case, members));
    // Each value of this is a compilation.
    let turns = tiles.div_ceil(size).next_power_of_two();
    if n > threads * rows || turns > most_turns || turns > 1 && size == 1 {
        return None;
    }
    let waiting_bytes = if turns > 1 { members * tiles * cols * n * element_bytes } else { 0 };
    let groups = BlockGroups { members, size, threads, slots: 4 * cols * turns };
    // Each column has a term from every thread, up to 16 partial sums, padding and three scalars.
    let call = call
        .define("turns", turns)
        .local_bytes((cols + 1) * (threads + 21) * element_bytes)
        .matrix(&op.a)
        .matrix(&op.tau)
        .integer(members)
        .block_groups_with_scratch(case, groups, waiting_bytes);
    Some(call.into())
}

/// The widest panel that `lahr2.cl` takes.
const WIDEST_PANEL: usize = 32;

const LAHR2: Space = portable_in_fields("lahr2", &[THREADS]).with_rule(|entry, _| {
    are_powers_of_two(entry, ["threads"]) && entry.param("threads") >= Some(WIDEST_PANEL)
});

/// Reduces a panel to Hessenberg form, with a run of rows in each block.
fn lahr2(case: &Case) -> Option<Plan> {
    /// The fewest rows that are worth a block. Runs are multiples of a quarter as many.
    const LEAST_RUN: usize = 16;
    let Op::Lahr2(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("lahr2"), ["threads"])?;
    let (m, width, members) = (op.a.rows(), op.tau.rows(), op.a.count());
    if width > WIDEST_PANEL {
        return None;
    }
    let useful_blocks = m.div_ceil(LEAST_RUN).min(case.limits.units);
    let StepSharing { group_size, step_blocks } = StepSharing::new(case, members, useful_blocks);
    let (blocks, element_bytes) = (group_size.max(step_blocks), op.precision().bytes());
    let run = m.div_ceil(blocks).next_multiple_of(LEAST_RUN / 4);
    // A member's scratch has one column, and two sets of each block's parts of the sums.
    let scratch_bytes = members * (m + 2 * blocks * (WIDEST_PANEL + 1)) * element_bytes;
    let groups = BlockGroups { members, size: group_size, threads, slots: 1 };
    let call = call
        .local_bytes((2 * threads + WIDEST_PANEL) * element_bytes)
        .matrix(&op.a)
        .matrix(&op.tau)
        .matrix(&op.v)
        .matrix(&op.t)
        .matrix(&op.y)
        .integer(run)
        .integer(1usize << log2_covering(run, threads))
        .integer(members)
        .integer(step_blocks)
        .block_groups_with_scratch(case, groups, scratch_bytes);
    if step_blocks == 0 {
        return Some(call.into());
    }
    Some(call.grid(members * step_blocks, threads).repeated(2 * width + 1).into())
}
