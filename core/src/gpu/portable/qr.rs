//! The launches of the kernels of QR and least squares.

use super::factor::{BLOCK_BYTES, of_fields};
use super::{THREADS, are_powers_of_two, idle_lanes, lane_shift};
use crate::backend::Operation;
use crate::backend::tuning::{Param, SMALLEST_SPLIT, Space};
use crate::families::Op;
use crate::gpu::plan::{Case, Plan, Variant};
use crate::routines::qr::op::SMALLEST_HEIGHT;

/// The space of a kernel that uses `block.h`.
const fn reducing(routine: &'static str, params: &'static [Param]) -> Space {
    of_fields(routine, params).with_rule(|entry, _| are_powers_of_two(entry, ["threads"]))
}

const PANEL: &[Param] =
    &[("width", &[16, 32]), ("cols", &[2, 4]), ("groups", &[8, 16, 32]), ("rows", &[4, 8, 16, 32])];
const PIVOTED: &[Param] = &[THREADS, ("run", &[4, 16, 64]), ("share", &[1024, 4096, 16384])];

pub(super) const GEQRF: Variant = Variant::new(
    of_fields("geqrf", PANEL).with_rule(|entry, precision| {
        let [width, cols, groups, rows] = entry.values(["width", "cols", "groups", "rows"]);
        let in_registers = rows * cols * precision.bytes() <= 512;
        let takes_any = width >= SMALLEST_SPLIT && rows * groups >= SMALLEST_HEIGHT;
        width % cols == 0 && groups % cols == 0 && in_registers && takes_any
    }),
    geqrf,
);
pub(super) const GEQP3: Variant = Variant::new(reducing("geqp3", PIVOTED), geqp3);
pub(super) const RANK: Variant = Variant::new(reducing("rank_estimate", &[THREADS]), rank);
pub(super) const RESCALE: Variant = Variant::new(of_fields("rescale", &[THREADS]), rescale);
pub(super) const ZERO_PIVOT: Variant = Variant::new(reducing("zero_pivot", &[THREADS]), zero_pivot);

fn geqrf(case: &Case) -> Option<Plan> {
    let Op::Geqrf(op) = case.op else { return None };
    let source = source!("geqrf", "reflector.h", "block.h", "team.h");
    let (plan, [width, cols, groups, rows]) =
        case.plan(source, ["width", "cols", "groups", "rows"])?;
    let (shape, threads) = (op.shape(), width / cols * groups);
    let blocks = (shape.m - shape.n).div_ceil(rows * groups).max(1);
    let of_team = usize::from(case.limits.cooperative_blocks > 0) * (threads + width);
    let elements = width * (width + groups + 7) + (rows + 1) * groups + of_team;
    let [r, t] = op.r_and_t.as_ref().map_or([&op.tau; 2], |apart| apart.each_ref());
    (shape.n <= width && blocks <= case.largest_team(shape.batch)).then(|| {
        plan.define("threads", threads)
            .local_bytes(elements * op.precision().bytes())
            .matrix(op.source.as_ref().unwrap_or(&op.a))
            .matrix(&op.a)
            .matrix(&op.tau)
            .matrix(r)
            .matrix(t)
            .integer(op.first)
            .integer(op.r_and_t.is_some())
            .teams(case, [shape.batch, blocks, threads], 2 * width)
    })
}

/// A thread takes about `run` elements of a column, and a block at least `share` of the matrix.
fn geqp3(case: &Case) -> Option<Plan> {
    /// The blocks that a matrix must be worth before a launch for each step pays.
    const WORTH_LAUNCHES: usize = 8;
    let Op::Geqp3(op) = case.op else { return None };
    let source = source!("geqp3", "reflector.h", "block.h", "team.h");
    let (plan, [threads]) = case.plan(source, ["threads"])?;
    let [run, share] = case.entry.values(["run", "share"]);
    let (rows, cols, count) = (op.a.rows() - op.done, op.a.cols() - op.done, op.a.count());
    // Threads that are side by side should read what is side by side.
    let shift = match op.a.runs_down_columns() {
        true => lane_shift(rows.div_ceil(run).max(rows.min(8)), threads),
        false => lane_shift(rows.div_ceil(run), (threads / 8).max(1)),
    };
    let useful = (rows * cols / share).min(cols.div_ceil(threads >> shift));
    let wanted = useful.min(4 * case.limits.units / count).max(1);
    let team = wanted.min(case.largest_team(count));
    let spread = if team == 1 && wanted >= WORTH_LAUNCHES { wanted } else { 0 };
    (spread == 0 || op.tau.rows() == 1).then(|| {
        plan.local_bytes(threads * BLOCK_BYTES)
            .matrix(&op.a)
            .matrix(&op.tau)
            .matrix(&op.pivots)
            .matrix(&op.norms)
            .integer(op.first)
            .integer(op.done)
            .integer(op.fixed)
            .integer(shift)
            .integer(count)
            .integer(spread)
            .teams(case, [count, team, threads], 2)
            .later_passes(1, count * spread)
    })
}

fn rank(case: &Case) -> Option<Plan> {
    let Op::RankEstimate(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("rank", "block.h"), ["threads"])?;
    let plan = plan.grid(op.r.count(), threads).local_bytes(threads * BLOCK_BYTES).matrix(&op.r);
    Some(plan.coefficient(&op.tolerance).matrix(&op.rank).matrix(&op.reversal).matrix(&op.masks))
}

fn rescale(case: &Case) -> Option<Plan> {
    let Op::Rescale(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("rescale", "bits.h"), ["threads"])?;
    let (columns, lanes) = (op.c.cols() * op.c.count(), idle_lanes(case, &op.c));
    let plan = plan.grid((columns * lanes).div_ceil(threads), threads).integer(op.c.count());
    let plan = plan.integer(lanes).integer(op.is_by_columns()).matrix(&op.c);
    let plan = [&op.times, &op.over].into_iter().fold(plan, |plan, sizes| {
        plan.integer(sizes.is_some()).matrix(sizes.as_ref().unwrap_or(&op.c))
    });
    Some(plan.integer(op.root))
}

fn zero_pivot(case: &Case) -> Option<Plan> {
    let Op::ZeroPivot(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("zero_pivot", "block.h"), ["threads"])?;
    let plan = plan.grid(op.status.count(), threads).local_bytes(threads * BLOCK_BYTES);
    Some(plan.matrix(&op.diagonal).matrix(&op.status))
}
