//! The plans of the family's portable kernel, which lies in `kernels/`.

use super::op::Potrf;
use crate::backend::tuning::{Param, SMALLEST_SPLIT, Space};
use crate::families::Op;
use crate::gpu::mapping::subgroup::{self, LocalMemory, Subgroup, Tile, UNIT_REGISTERS};
use crate::gpu::spaces::portable_in_fields;
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] =
    &[Variant::new(LEAF, leaf), Variant::new(subgroup::space("potrf_fused"), fused)];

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
