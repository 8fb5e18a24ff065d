//! The launches of the kernels that reduce a matrix to two diagonals, and undo that.

use super::factor::of_fields;
use super::{THREADS, are_powers_of_two};
use crate::backend::Operation;
use crate::backend::tuning::Param;
use crate::families::Op;
use crate::gpu::plan::{Case, Plan, Variant};
use crate::routines::reduction::op::WIDEST_BAND;

pub(super) const CHASE: Variant = Variant::new(
    of_fields("bulge_chase", &[THREADS])
        .with_rule(|entry, _| entry.param("threads") >= Some(WIDEST_BAND)),
    chase,
);
pub(super) const SWEEPS: Variant = Variant::new(
    of_fields(
        "bulge_back_transform",
        &[("group", &[4, 8, 16, 32]), ("sets", &[1, 2, 4, 8]), ("lanes", &[32, 64])],
    ),
    sweeps,
);
const RESIDENT: &[Param] = &[THREADS, ("rows", &[1, 2, 4, 6, 8]), ("cols", &[4, 8, 12, 16, 32])];
pub(super) const SYTRD: Variant = Variant::new(
    of_fields("sytrd", RESIDENT).with_rule(|entry, precision| {
        let [threads, rows, cols] = entry.values(["threads", "rows", "cols"]);
        let in_registers = rows * cols * precision.bytes() <= 600;
        are_powers_of_two(entry, ["threads"]) && (2..=threads).contains(&cols) && in_registers
    }),
    sytrd,
);

fn chase(case: &Case) -> Option<Plan> {
    /// The blocks that a front must be worth before a launch for each pays.
    const WORTH_LAUNCHES: usize = 8;
    let Op::BulgeChase(op) = case.op else { return None };
    let source = source!("chase", "reflector.h", "block.h", "team.h");
    let (plan, [threads]) = case.plan(source, ["threads"])?;
    let (n, band, count) = (op.band.cols(), op.width, op.band.count());
    let wanted = n.div_ceil(2 * band - 1).min(4 * case.limits.units / count).max(1);
    let team = wanted.min(case.largest_team(count));
    let spread = if team == 1 && wanted >= WORTH_LAUNCHES { wanted } else { 0 };
    let plan = (plan.define("band", band).define("mirror", op.p.is_none()))
        .local_bytes(2 * band * (band + 4) * op.precision().bytes())
        .matrix(&op.band)
        .matrix(&op.q)
        .matrix(op.p.as_ref().unwrap_or(&op.q))
        .integer(count)
        .integer(spread)
        .teams(case, [count, team, threads], 1);
    Some(match spread {
        0 => plan,
        _ => plan.grid(count * spread, threads).later_passes(2 * n - 4, count * spread),
    })
}

fn sweeps(case: &Case) -> Option<Plan> {
    let Op::BulgeBackTransform(op) = case.op else { return None };
    let (plan, [group, sets, lanes]) = case.plan(source!("sweeps"), ["group", "sets", "lanes"])?;
    let bytes = op.precision().bytes();
    let in_registers = (group + op.width) * bytes <= 768;
    in_registers.then(|| {
        plan.define("band", op.width)
            .grid(op.z.cols().div_ceil(lanes) * op.z.count(), sets * lanes)
            .local_bytes(sets * group * op.width * bytes)
            .matrix(&op.reflectors)
            .matrix(&op.z)
    })
}

fn sytrd(case: &Case) -> Option<Plan> {
    let Op::Sytrd(op) = case.op else { return None };
    let source = source!("sytrd", "reflector.h", "block.h", "team.h");
    let (plan, [threads, rows, cols]) = case.plan(source, ["threads", "rows", "cols"])?;
    let (n, count) = (op.a.rows(), op.a.count());
    let blocks = n.div_ceil(cols);
    (n <= threads * rows && blocks <= case.largest_team(count)).then(|| {
        plan.local_bytes((cols + 1) * (threads + 21) * op.precision().bytes())
            .matrix(&op.a)
            .matrix(&op.tau)
            .teams(case, [count, blocks, threads], 4 * cols)
    })
}
