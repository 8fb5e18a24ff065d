//! The plans of the family's portable kernels, which lie in `kernels/`.

use crate::backend::Value;
use crate::backend::tuning::{Param, Space};
use crate::families::Op;
use crate::gpu::mapping::BLOCK_REDUCTION_BYTES;
use crate::gpu::mapping::subgroup::{self, LocalMemory, Subgroup, Tile};
use crate::gpu::spaces::{ITEMS, THREADS, portable_in_fields, threads_are_a_power_of_two};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(subgroup::space("solve"), solve),
    Variant::new(portable_in_fields("swap_rows", SWAP_ROWS_PARAMS), swap_rows),
    Variant::new(ZERO_PIVOT, zero_pivot),
];

fn solve(case: &Case) -> Option<Plan> {
    // The flags of `solve.cl`.
    const WITH_LOWER: usize = 1;
    const WITH_UPPER: usize = 2;
    const SWAPS_BEFORE: usize = 4;
    const SWAPS_AFTER: usize = 8;
    const FROM_IDENTITY: usize = 16;

    let Op::Solve(op) = case.op else { return None };
    let fitted = Subgroup::fitted(case, Tile::Rectangle)?;
    // An inverse overwrites its factors, so a later panel would find them gone.
    if (op.inverts && fitted.panels) || fitted.down == 1 {
        return None;
    }
    let subgroup = Subgroup { depth: fitted.depth.min(fitted.down), panels: true, ..fitted };
    let local = LocalMemory { columns: subgroup.depth + 1, rows: true, ..LocalMemory::default() };
    let (lower, upper) = (op.lower.as_ref(), op.upper.as_ref());
    let flag = |is_set, flag| if is_set { flag } else { 0 };
    let steps = flag(lower.is_some(), WITH_LOWER)
        | flag(upper.is_some(), WITH_UPPER)
        | flag(op.pivots.is_some(), if op.undoes { SWAPS_AFTER } else { SWAPS_BEFORE })
        | flag(op.inverts, FROM_IDENTITY);
    // Other operands stand in for those that are absent.
    let call = subgroup
        .call(case, source!("solve"), &op.b, local)
        .matrix(lower.or(upper)?)
        .matrix(upper.or(lower)?)
        .matrix(op.pivots.as_ref().unwrap_or(&op.b))
        .matrix(&op.b)
        .integer(steps)
        .coefficient(&Value::Host(op.alpha));
    Some(call.into())
}

/// A block traces the interchanges once for all its columns. So once each multiprocessor has
/// `blocks_per_unit` blocks, a block takes more sets of `items` columns, up to `rounds` of them.
const SWAP_ROWS_PARAMS: &[Param] =
    &[THREADS, ITEMS, ("blocks_per_unit", &[2, 8, 32]), ("rounds", &[1, 8, 32])];

fn swap_rows(case: &Case) -> Option<Plan> {
    let Op::SwapRows(op) = case.op else { return None };
    let (call, [threads, items]) = case.tuned_call(source!("swap_rows"), ["threads", "items"])?;
    let [blocks_per_unit, most_rounds] = case.entry.values(["blocks_per_unit", "rounds"]);
    let columns_per_round = items * blocks_per_unit * case.limits.units;
    let rounds = (op.a.cols() * op.a.count() / columns_per_round).clamp(1, most_rounds);
    let call = call
        .define("by_columns", op.a.runs_down_columns())
        .grid(op.a.cols().div_ceil(items * rounds) * op.a.count(), threads)
        .local_bytes(3 * threads * size_of::<u32>())
        .matrix(&op.a)
        .matrix(&op.pivots)
        .integer(op.first)
        .integer(op.backward)
        .integer(rounds);
    Some(call.into())
}

const ZERO_PIVOT: Space =
    portable_in_fields("zero_pivot", &[THREADS]).with_rule(threads_are_a_power_of_two);

fn zero_pivot(case: &Case) -> Option<Plan> {
    let Op::ZeroPivot(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("zero_pivot"), ["threads"])?;
    let call = call
        .grid(op.status.count(), threads)
        .local_bytes(threads * BLOCK_REDUCTION_BYTES)
        .matrix(&op.diagonal)
        .matrix(&op.status);
    Some(call.into())
}
