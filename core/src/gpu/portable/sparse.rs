//! The launches of the kernels of sparse QR.

use super::are_powers_of_two;
use super::factor::of_fields;
use crate::backend::tuning::{Param, Space};
use crate::backend::{Operation, Value};
use crate::families::Op;
use crate::gpu::plan::{Case, Plan, Variant};
use crate::sparse::op::FrontSolve;

const SEARCHED: &[Param] = &[("threads", &[32, 64, 128, 256, 512])];
/// For an op that no timed problem launches.
const FIXED: &[Param] = &[("threads", &[])];

const fn in_warps(routine: &'static str, threads: &'static [Param]) -> Space {
    of_fields(routine, threads).with_rule(|entry, _| {
        are_powers_of_two(entry, ["threads"]) && entry.param("threads") >= Some(32)
    })
}

pub(super) const BUNDLES: Variant = Variant::new(in_warps("front_tile_qr", SEARCHED), bundles);
pub(super) const COLLECT: Variant = Variant::new(in_warps("segmented_sum", FIXED), collect);
pub(super) const SPREAD: Variant = Variant::new(in_warps("front_assembly", SEARCHED), spread);
pub(super) const SUBSTITUTE: Variant = Variant::new(in_warps("front_solve", SEARCHED), substitute);

fn bundles(case: &Case) -> Option<Plan> {
    let Op::FrontTileQr(op) = case.op else { return None };
    // Smaller tiles share a kernel.
    let (height, width) = (op.tile[0].next_multiple_of(32), op.tile[1].next_power_of_two().max(16));
    let groups = (case.entry.param("threads")? / width).clamp(1, width.min(32));
    let (fronts, sides) = (op.fronts(), op.sides.as_ref());
    let [factored, updated] =
        fronts.map_or([0..0, 0..0], |own| [own.factored.clone(), own.updated.clone()]);
    let (applied, across) =
        sides.map_or((0..0, 0), |own| (own.applied.clone(), own.b.cols().div_ceil(4 * width)));
    let plan = case.plan(source!("bundles", "reflector.h", "panel.h", "update.h"), [])?.0;
    let plan = (plan.define("width", width).define("height", height).define("groups", groups))
        .grid(factored.len() + updated.len() + applied.len() * across, width * groups)
        .local_bytes(
            (height + width + 2) * width * op.precision().bytes() + height * size_of::<i64>(),
        )
        .integers([
            factored.start,
            factored.len(),
            updated.start,
            updated.len(),
            applied.start,
            across,
            sides.is_some_and(|own| own.adjoint).into(),
        ])
        .coefficient(&Value::Host(fronts.map_or(0.0, |own| own.tolerance).into()));
    // Its other operands stand in for those that it does not have.
    let of_fronts = fronts.map_or([op.reflectors(), &op.bundles, &op.bundles, &op.lists], |own| {
        [&*own.elements, &own.origins, &own.live, &own.updates]
    });
    let plan = [&op.bundles, &op.lists, op.reflectors()]
        .into_iter()
        .chain(of_fronts)
        .fold(plan, Plan::column);
    (height >= 2 * width).then(|| plan.matrix(sides.map_or(op.reflectors(), |own| &own.b)))
}

fn collect(case: &Case) -> Option<Plan> {
    let Op::SegmentedSum(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("collect"), ["threads"])?;
    let plan = plan.grid((op.to.rows() * op.to.cols()).div_ceil(threads), threads);
    Some(plan.column(&op.starts).column(&op.sources).matrix(&op.from).matrix(&op.to))
}

fn spread(case: &Case) -> Option<Plan> {
    let Op::FrontAssembly(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("spread"), ["threads"])?;
    // Where rows are few, each gets more threads.
    let lanes = if op.made.len() < 16 * case.limits.units { threads } else { 32 };
    let plan = plan.grid(op.made.len().div_ceil(threads / lanes), threads);
    let plan = plan
        .integer(op.made.start)
        .integer(op.made.end)
        .integer(lanes)
        .coefficient(&Value::Host(op.scale.into()));
    Some([&op.moves, &op.maps, &op.from, &op.to].into_iter().fold(plan, Plan::column))
}

fn substitute(case: &Case) -> Option<Plan> {
    const STRIP: usize = FrontSolve::STRIP;
    let Op::FrontSolve(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("substitute"), ["threads"])?;
    let sides = (threads / STRIP).min(4);
    let plan = (plan.define("strip", STRIP).define("sides", sides))
        .grid(op.taken.len() * op.z.cols().div_ceil(sides), threads)
        .local_bytes(
            (STRIP * (STRIP + 1) / 2 + (threads + STRIP) * sides) * op.precision().bytes(),
        );
    Some(
        plan.integer(op.taken.start)
            .integer(op.adjoint)
            .column(&op.strips)
            .column(&op.r)
            .matrix(&op.z),
    )
}
