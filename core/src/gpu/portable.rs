//! The launches of the kernels in `kernels/`, which every GPU backend has.

use super::{Case, Plan, Source, Variant};
use crate::op::{Op, Operand, Operation, ProbeStep, Reduction, Value};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new("copy", "portable", copy),
    Variant::new("fill", "portable", fill),
    Variant::new("gemm", "portable", gemm),
    Variant::new("getrf", "portable", getrf),
    Variant::new("potrf", "portable", potrf),
    Variant::new("probe", "portable", probe),
    Variant::new("reduce", "portable", reduce),
    Variant::new("swap_rows", "portable", swap_rows),
    Variant::new("trsm", "portable", trsm),
];

macro_rules! source {
    ($name:literal $(, $header:literal)?) => {
        const {
            &Source::new(
                concat!("tessal_", $name),
                &[$(include_str!(concat!("../../kernels/", $header)),)? include_str!(concat!("../../kernels/", $name, ".cl"))],
            )
        }
    };
}

/// What `block.h` needs for each thread: a real and a position.
const BLOCK_BYTES: usize = 16;

/// The exponent of the smallest power of two that covers `len`, up to `most`.
fn lane_shift(len: usize, most: usize) -> usize {
    len.next_power_of_two().min(most).ilog2() as usize
}

/// Starts a plan for a kernel that walks `to` as `elementwise.h` does.
fn elementwise(case: &Case, source: &'static Source, to: &Operand) -> Option<Plan> {
    let (plan, [threads, items]) = case.plan(source, ["threads", "items"])?;
    let shift = lane_shift(to.rows(), threads);
    let tiles = to.rows().div_ceil(1 << shift) * to.cols().div_ceil((threads >> shift) * items);
    threads
        .is_power_of_two()
        .then(|| plan.grid(tiles * to.count(), threads).matrix(to).integer(shift))
}

fn copy(case: &Case) -> Option<Plan> {
    let Op::CopyMatrix(op) = case.op else { return None };
    let turn = |operand: &Operand| {
        if op.to.runs_down_columns() { operand.clone() } else { operand.transpose() }
    };
    Some(
        elementwise(case, source!("copy", "elementwise.h"), &turn(&op.to))?.matrix(&turn(&op.from)),
    )
}

fn fill(case: &Case) -> Option<Plan> {
    let Op::Fill(op) = case.op else { return None };
    let to = if op.to.runs_down_columns() { &op.to } else { &op.to.transpose() };
    Some(
        elementwise(case, source!("fill", "elementwise.h"), to)?
            .coefficient(&Value::Host(op.value))
            .coefficient(&op.unless),
    )
}

fn gemm(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let op = if op.c.runs_down_columns() { op } else { &op.transpose() };
    let (plan, [tile_m, tile_n, tile_k, threads_m, threads_n]) =
        case.plan(source!("gemm"), ["tile_m", "tile_n", "tile_k", "threads_m", "threads_n"])?;
    let tiles = op.c.rows().div_ceil(tile_m) * op.c.cols().div_ceil(tile_n);
    (tile_m % threads_m == 0 && tile_n % threads_n == 0).then(|| {
        plan.grid(tiles * op.c.count(), threads_m * threads_n)
            .local_bytes((tile_m + tile_n + 2) * tile_k * op.precision().acc().bytes())
            .coefficient(&op.alpha)
            .matrix(&op.a)
            .matrix(&op.b.transpose())
            .coefficient(&op.beta)
            .matrix(&op.c)
    })
}

fn getrf(case: &Case) -> Option<Plan> {
    let Op::Getrf(op) = case.op else { return None };
    let (plan, [threads, width]) = case.plan(source!("getrf", "block.h"), ["threads", "width"])?;
    (threads.is_power_of_two() && op.a.cols() <= width).then(|| {
        plan.grid(op.a.count(), threads)
            .local_bytes(threads * BLOCK_BYTES + width * op.precision().bytes())
            .matrix(&op.a)
            .matrix(&op.pivots)
            .matrix(&op.status)
            .integer(op.first)
    })
}

fn potrf(case: &Case) -> Option<Plan> {
    let Op::Potrf(op) = case.op else { return None };
    let (plan, [side, items]) = case.plan(source!("potrf"), ["side", "items"])?;
    (op.a.cols() <= side * items).then(|| {
        plan.grid(op.a.count(), side * side)
            .local_bytes(2 * side * items * op.precision().bytes())
            .matrix(&op.a)
            .matrix(&op.status)
            .integer(op.first)
    })
}

fn probe(case: &Case) -> Option<Plan> {
    let Op::Probe(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("probe", "block.h"), ["threads"])?;
    let step: usize = match op.step {
        ProbeStep::Start => 0,
        ProbeStep::Signs => 1,
        ProbeStep::Peak => 2,
        ProbeStep::Finish => 3,
    };
    threads.is_power_of_two().then(|| {
        plan.grid(op.x.count(), threads)
            .local_bytes(threads * BLOCK_BYTES)
            .integer(step)
            .matrix(&op.x)
            .matrix(&op.norm)
            .matrix(&op.estimate)
    })
}

fn reduce(case: &Case) -> Option<Plan> {
    let Op::Reduce(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("reduce", "block.h"), ["threads"])?;
    let reduction: usize = match op.reduction {
        Reduction::Sum => 0,
        Reduction::Max => 1,
        Reduction::Euclidean => 2,
        _ => return None,
    };
    // Where memory runs along the rows, 16 columns side by side fill a cache line.
    let down = op.a.runs_down_columns();
    let shift = lane_shift(op.a.rows(), if down { threads } else { threads.div_ceil(16) });
    threads.is_power_of_two().then(|| {
        plan.grid(op.a.cols().div_ceil(threads >> shift) * op.a.count(), threads)
            .local_bytes(threads * BLOCK_BYTES)
            .integer(reduction)
            .matrix(&op.a)
            .matrix(&op.out)
            .integer(shift)
            .integer(down)
    })
}

fn swap_rows(case: &Case) -> Option<Plan> {
    let Op::SwapRows(op) = case.op else { return None };
    let (plan, [threads, items]) = case.plan(source!("swap_rows"), ["threads", "items"])?;
    // More columns a block share the tracing of the rows, once there are blocks to fill the device.
    let rounds = (op.a.cols() * op.a.count() / (items * 8 * case.limits.units)).clamp(1, 8);
    let plan = plan.grid(op.a.cols().div_ceil(items * rounds) * op.a.count(), threads);
    let plan = plan.local_bytes(threads * size_of::<u32>()).matrix(&op.a).matrix(&op.pivots);
    Some(plan.integer(op.first).integer(op.backward).integer(rounds))
}

fn trsm(case: &Case) -> Option<Plan> {
    let Op::Trsm(op) = case.op else { return None };
    let (plan, [step, cols, groups]) = case.plan(source!("trsm"), ["step", "cols", "groups"])?;
    (step % groups == 0).then(|| {
        plan.grid(op.b.cols().div_ceil(cols) * op.b.count(), cols * groups)
            .local_bytes(step * (step + cols + 4) * op.precision().bytes())
            .matrix(&op.l)
            .matrix(&op.b)
    })
}
