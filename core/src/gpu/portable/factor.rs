//! The launches of the kernels that factor and solve.

use super::{ITEMS, THREADS, are_powers_of_two};
use crate::backend::Operation;
use crate::backend::tuning::{Param, SMALLEST_SPLIT, Space};
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::plan::{Case, Plan, Variant};
use crate::routines::condition::op::NormEstimateStep;

pub(super) const fn of_fields(routine: &'static str, params: &'static [Param]) -> Space {
    Space::kernel(routine, "portable", params).in_precisions(Precision::FIELDS)
}

pub(super) const GETRF: Variant = Variant::new(
    of_fields("getrf", &[THREADS, ("width", &[16, 32, 64])]).with_rule(|entry, _| {
        are_powers_of_two(entry, ["threads"]) && entry.param("width") >= Some(SMALLEST_SPLIT)
    }),
    getrf,
);
pub(super) const PROBE: Variant = Variant::new(
    of_fields("norm_estimate", &[THREADS])
        .with_rule(|entry, _| are_powers_of_two(entry, ["threads"])),
    probe,
);
pub(super) const SWAP_ROWS: Variant = Variant::new(
    of_fields("swap_rows", &[THREADS, ITEMS, ("spread", &[2, 8, 32]), ("rounds", &[1, 8, 32])]),
    swap_rows,
);
pub(super) const TRSM: Variant = Variant::new(
    of_fields("trsm", &[STEP, ("cols", &[4, 8, 16, 32, 64]), ("groups", &[1, 2, 4, 8, 16])])
        .with_rule(|entry, _| {
            let [step, groups] = entry.values(["step", "groups"]);
            step % groups == 0
        }),
    trsm,
);
pub(super) const TRSV: Variant = Variant::new(
    Space::kernel("trsv", "portable", &[THREADS, STEP, ITEMS]).with_rule(|entry, _| {
        let [threads, step] = entry.values(["threads", "step"]);
        threads.is_power_of_two() && threads % step == 0 && (step * step) % threads == 0
    }),
    trsv,
);

const STEP: Param = ("step", &[8, 16, 32]);

/// What `block.h` needs for each thread: a real and a position.
pub(super) const BLOCK_BYTES: usize = 16;

fn getrf(case: &Case) -> Option<Plan> {
    /// The rows that each thread must get before another block pays.
    const LEAST_ROWS: usize = 2;
    let Op::Getrf(op) = case.op else { return None };
    let source = source!("getrf", "block.h", "team.h");
    let (plan, [threads, width]) = case.plan(source, ["threads", "width"])?;
    let count = op.a.count();
    let team = (op.a.rows() / (LEAST_ROWS * threads)).clamp(1, case.largest_team(count));
    (op.a.cols() <= width).then(|| {
        plan.local_bytes(threads * BLOCK_BYTES + 2 * width * op.precision().bytes())
            .matrix(&op.a)
            .matrix(op.pivots.as_ref().unwrap_or(&op.status))
            .matrix(&op.status)
            .integer(op.first)
            .integer(op.pivots.is_some())
            .teams(case, [count, team, threads], 2)
    })
}

fn probe(case: &Case) -> Option<Plan> {
    let Op::NormEstimate(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("probe", "block.h"), ["threads"])?;
    let step: usize = match op.step {
        NormEstimateStep::Start => 0,
        NormEstimateStep::Signs => 1,
        NormEstimateStep::Peak => 2,
        NormEstimateStep::Finish => 3,
    };
    Some(
        plan.grid(op.x.count(), threads)
            .local_bytes(threads * BLOCK_BYTES)
            .integer(step)
            .matrix(&op.x)
            .matrix(&op.norm)
            .matrix(&op.estimate),
    )
}

fn swap_rows(case: &Case) -> Option<Plan> {
    let Op::SwapRows(op) = case.op else { return None };
    let (plan, [threads, items]) = case.plan(source!("swap_rows"), ["threads", "items"])?;
    // More columns a block share the tracing of the rows, once each multiprocessor has `spread` blocks.
    let [spread, most] = case.entry.values(["spread", "rounds"]);
    let rounds = (op.a.cols() * op.a.count() / (items * spread * case.limits.units)).clamp(1, most);
    let plan = plan.grid(op.a.cols().div_ceil(items * rounds) * op.a.count(), threads);
    let plan = plan.define("by_columns", op.a.runs_down_columns());
    let plan = plan.local_bytes(3 * threads * size_of::<u32>()).matrix(&op.a).matrix(&op.pivots);
    Some(plan.integer(op.first).integer(op.backward).integer(rounds))
}

fn trsm(case: &Case) -> Option<Plan> {
    let Op::Trsm(op) = case.op else { return None };
    let (plan, [step, cols, groups]) = case.plan(source!("trsm"), ["step", "cols", "groups"])?;
    Some(
        plan.grid(op.b.cols().div_ceil(cols) * op.b.count(), cols * groups)
            .local_bytes(step * (step + cols + 4) * op.precision().bytes())
            .matrix(&op.l)
            .matrix(&op.b),
    )
}

fn trsv(case: &Case) -> Option<Plan> {
    let Op::Trsv(op) = case.op else { return None };
    let source = source!("trsv", "lines.h", "rows.h");
    let (plan, [threads, step, _]) = case.plan(source, ["threads", "step", "items"])?;
    Some(
        plan.define("log_threads", threads.ilog2() as usize)
            .define("grows", true)
            .grid(op.x.count(), threads)
            .local_bytes((step * (step + 2) + threads) * op.precision().acc().bytes())
            .matrix(&op.l)
            .matrix(&op.x),
    )
}
