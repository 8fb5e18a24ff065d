//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::Potrf;
use crate::backend::Value;
use crate::backend::tuning::{Param, SMALLEST_SPLIT, Space};
use crate::families::Op;
use crate::gpu::mapping::BLOCK_REDUCTION_BYTES;
use crate::gpu::mapping::block_group::{BlockGroups, largest_group};
use crate::gpu::mapping::subgroup::{self, LocalMemory, Subgroup, Tile, UNIT_REGISTERS};
use crate::gpu::spaces::{THREADS, portable_in_fields, threads_are_a_power_of_two};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(LEAF, leaf),
    Variant::new(subgroup::space("potrf_fused"), fused),
    Variant::new(PSTRF, pstrf),
    Variant::new(portable_in_fields("cholesky_update", &[THREADS]), update),
];

/// A block is one subgroup of `side × side` threads, each of which holds `items × items` elements.
const LEAF_PARAMS: &[Param] = &[("side", &[8, 16, 32]), ("items", &[1, 2, 4, 8])];

const LEAF: Space = portable_in_fields("potrf", LEAF_PARAMS).with_rule(|entry, _| {
    let [side, items] = entry.values(["side", "items"]);
    side.is_power_of_two() && (8..=32).contains(&side) && side * items >= SMALLEST_SPLIT
});

/// Factors a diagonal block of a larger matrix. One size of tile serves every order, so that the
/// kernel is compiled once.
fn leaf(case: &Case) -> Option<Plan> {
    let Op::Potrf(op) = case.op else { return None };
    let [side, items] = case.entry.values(["side", "items"]);
    let subgroup = Subgroup {
        down: side,
        across: side,
        rows: items,
        cols: items,
        per_block: 1,
        depth: 2,
        panels: false,
        // No second block need fit beside it.
        registers: UNIT_REGISTERS,
    };
    (op.a.cols() <= subgroup.height()).then(|| plan(case, op, subgroup))
}

/// Factors each small member of a batch, with a tile that is fitted to its order.
fn fused(case: &Case) -> Option<Plan> {
    let Op::Potrf(op) = case.op else { return None };
    Some(plan(case, op, Subgroup::fitted(case, Tile::LowerTriangle)?))
}

fn plan(case: &Case, op: &Potrf, subgroup: Subgroup) -> Plan {
    let local = LocalMemory { columns: subgroup.staged_columns(), ..LocalMemory::default() };
    subgroup
        .call(case, source!("potrf"), &op.a, local)
        .define("fused", op.fused)
        .matrix(&op.a)
        .matrix(&op.status)
        .integer(op.first)
        .into()
}

/// `blocks` is the most blocks that share a member.
const PSTRF: Space = portable_in_fields("pstrf", &[THREADS, ("blocks", &[1, 16, 32, 64, 128])])
    .with_rule(threads_are_a_power_of_two);

fn pstrf(case: &Case) -> Option<Plan> {
    let Op::Pstrf(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("pstrf"), ["threads"])?;
    let call = call
        .local_bytes(threads * BLOCK_REDUCTION_BYTES)
        .matrix(&op.a)
        .matrix(&op.pivots)
        .matrix(&op.rank)
        .matrix(&op.status)
        .matrix(&op.diagonal)
        .matrix(&op.state)
        .coefficient(&Value::Host(op.tolerance.into()))
        .integer(op.first)
        .integer(op.width);
    // Each thread gets one row, as far as `blocks` and the device allow.
    let members = op.a.count();
    let most_blocks = case.entry.param("blocks")?.min(largest_group(case, members));
    let size = op.a.rows().div_ceil(threads).clamp(1, most_blocks);
    Some(call.block_groups(case, BlockGroups { members, size, threads, slots: 2 }).into())
}

fn update(case: &Case) -> Option<Plan> {
    let Op::CholeskyUpdate(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("cholesky_update"), ["threads"])?;
    let (members, width) = (op.l.count(), op.l.cols());
    // The factor stands in for a status that is absent.
    let triangles = call
        .grid(members, threads)
        .integer(members)
        .matrix(&op.l)
        .matrix(&op.x)
        .integer(op.status.is_some())
        .matrix(op.status.as_ref().unwrap_or(&op.l))
        .integer(op.first)
        .scratch(2 * members * width * op.x.cols() * op.l.precision().bytes());
    Some(match (op.l.rows() - width).div_ceil(threads) {
        0 => triangles.into(),
        blocks => {
            let rows_below = triangles.next_pass(members * blocks);
            Plan::from(triangles).then(rows_below)
        }
    })
}
