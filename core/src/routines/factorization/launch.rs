//! The plans of the family's portable kernels, which lie in `kernels/`.

use crate::backend::tuning::{Param, Space};
use crate::backend::{Operation, Value};
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::mapping::BLOCK_REDUCTION_BYTES;
use crate::gpu::mapping::subgroup::{self, LocalMemory, Subgroup, Tile};
use crate::gpu::spaces::{
    ITEMS, THREADS, portable, portable_in_fields, threads_are_a_power_of_two,
};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(subgroup::space("solve"), solve),
    Variant::new(portable_in_fields("swap_rows", SWAP_ROWS_PARAMS), swap_rows),
    Variant::new(ZERO_PIVOT, zero_pivot),
    Variant::new(of_indices("any_failure"), any_failure),
    Variant::new(of_indices("check_pivots"), check_pivots),
    Variant::new(portable_in_fields("determinant", UNTIMED_THREADS), determinant),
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

/// The parameter of a kernel that takes too little of any routine's time for the tuner to try
/// values.
const UNTIMED_THREADS: &[Param] = &[("threads", &[])];

/// The space of an op whose operands are all indices, which count as `f32`.
const fn of_indices(op: &'static str) -> Space {
    portable(op, UNTIMED_THREADS).in_precisions(&[Precision::F32])
}

fn any_failure(case: &Case) -> Option<Plan> {
    let Op::AnyFailure(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("any_failure"), ["threads"])?;
    let call = call
        .grid(op.runs.rows(), threads)
        .local_bytes(threads * size_of::<u32>())
        .matrix(&op.status)
        .matrix(&op.runs);
    Some(call.into())
}

fn check_pivots(case: &Case) -> Option<Plan> {
    let Op::CheckPivots(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("check_pivots"), ["threads"])?;
    let members = op.pivots.count();
    let call = call
        .grid((members * op.pivots.rows()).div_ceil(threads), threads)
        .integer(members)
        .integer(op.rows)
        .matrix(&op.given)
        .matrix(&op.pivots)
        .matrix(&op.status);
    Some(call.into())
}

fn determinant(case: &Case) -> Option<Plan> {
    let Op::Determinant(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("determinant"), ["threads"])?;
    let members = op.diagonal.count();
    let lanes = if op.diagonal.rows() > threads { threads } else { 1 };
    // The diagonal stands in for pivots that are absent.
    let call = call
        .grid((members * lanes).div_ceil(threads), threads)
        .local_bytes(threads * (op.precision().bytes() + size_of::<i64>()))
        .integer(members)
        .integer(lanes)
        .matrix(&op.diagonal)
        .integer(op.pivots.is_some())
        .matrix(op.pivots.as_ref().unwrap_or(&op.diagonal))
        .matrix(&op.value)
        .matrix(&op.sign)
        .matrix(&op.ln_abs);
    Some(call.into())
}
