//! The launches of the kernels that treat each element, or each member, on its own.

use super::{ITEMS, RESIDENT, THREADS, are_powers_of_two, lane_shift};
use crate::backend::tuning::{Param, Space};
use crate::backend::{Operand, Value};
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::plan::{Case, Plan, Source, Variant};
use crate::routines::blas1::op::Rotation;
use crate::routines::elementwise::op::Multiplier;
use crate::routines::scaling::op::PointwiseFunction;

const fn walking(routine: &'static str, params: &'static [Param]) -> Space {
    Space::kernel(routine, "portable", params).with_rule(|entry, _| {
        are_powers_of_two(entry, ["threads"]) && entry.param("items") < Some(32)
    })
}

const WALK: &[Param] = &[THREADS, ITEMS];

pub(super) const CONVERT: Variant = Variant::new(walking("convert", WALK), convert);
pub(super) const COPY: Variant = Variant::new(walking("copy", WALK), copy);
pub(super) const FILL: Variant = Variant::new(walking("fill", WALK), fill);
pub(super) const GATHER: Variant = Variant::new(walking("gather", WALK), gather);
pub(super) const GEAM: Variant = Variant::new(walking("geam", WALK), geam);
pub(super) const GER: Variant = Variant::new(walking("ger", &[THREADS, ITEMS, RESIDENT]), ger);
pub(super) const NOISE: Variant =
    Variant::new(walking("random_sketch", WALK).in_precisions(Precision::FIELDS), noise);
pub(super) const POINTWISE: Variant =
    Variant::new(walking("pointwise", WALK).in_precisions(Precision::FIELDS), pointwise);
pub(super) const REPACK: Variant = Variant::new(
    walking("repack", &[("threads", &[]), ("items", &[])]).in_precisions(Precision::FIELDS),
    repack,
);
pub(super) const ROTATE: Variant = Variant::new(walking("rotate", WALK), rotate);
pub(super) const SCALE: Variant = Variant::new(walking("scale", WALK), scale);
pub(super) const ROTG: Variant = Variant::new(Space::kernel("rotg", "portable", &[THREADS]), rotg);
pub(super) const ROTMG: Variant = Variant::new(
    Space::kernel("rotmg", "portable", &[THREADS]).in_precisions(&[Precision::F32, Precision::F64]),
    rotmg,
);

/// A plan for a kernel that walks matrices as `elementwise.h` does, down the columns of the one that
/// it writes. If that runs along its rows, all are transposed.
struct Walk {
    plan: Plan,
    transposed: bool,
}

impl Walk {
    fn over(case: &Case, source: &'static Source, output: &Operand) -> Option<Self> {
        Self::of_size(case, source, output, output.rows())
    }

    fn of_size(
        case: &Case,
        source: &'static Source,
        output: &Operand,
        rows: usize,
    ) -> Option<Self> {
        let (plan, [threads, items]) = case.plan(source, ["threads", "items"])?;
        let transposed = !output.runs_down_columns();
        let (rows, cols) = if transposed { (output.cols(), rows) } else { (rows, output.cols()) };
        let (shift, down) = (lane_shift(rows, threads), cols < items);
        let (height, width) = if down { (items << shift, 1) } else { (1 << shift, items) };
        let strips = [rows.div_ceil(height), cols.div_ceil(width)];
        let blocks = (strips[0] * strips[1] * output.count()).div_ceil(threads >> shift);
        let walk = [rows, cols, output.count(), shift, down.into(), strips[0], strips[1]];
        Some(Self { plan: plan.grid(blocks, threads).integers(walk), transposed })
    }

    fn matrix(self, operand: &Operand) -> Self {
        match self.transposed {
            true => self.with(|plan| plan.matrix(&operand.transpose())),
            false => self.with(|plan| plan.matrix(operand)),
        }
    }

    fn with(self, add: impl FnOnce(Plan) -> Plan) -> Self {
        Self { plan: add(self.plan), ..self }
    }
}

fn repack(case: &Case) -> Option<Plan> {
    let Op::Repack(op) = case.op else { return None };
    let (plan, [threads, items]) = case.plan(source!("repack", "mixed.h"), ["threads", "items"])?;
    let shift = lane_shift(op.padded().rows(), threads);
    let width = items * (threads >> shift);
    let plan = plan.grid(op.padded().cols().div_ceil(width) * op.padded().count(), threads);
    let plan = plan.mixed(op.mixed()).matrix(op.mixed()).matrix(op.padded());
    // The kernel does not touch what stands in for a missing operand.
    let status = op.status.as_deref().unwrap_or(op.padded());
    let [padded_pivots, pivots] = op.pivots.as_ref().map_or([status; 2], |(from, to)| [from, to]);
    let plan = plan.matrix(status).matrix(padded_pivots).matrix(pivots);
    let plan = plan.integer(op.status.is_some()).integer(op.pivots.is_some());
    let plan = plan.coefficient(&if op.ones { Value::ONE } else { Value::ZERO });
    Some(plan.integer(op.back).integer(op.padding_first).integer(shift).integer(width))
}

fn convert(case: &Case) -> Option<Plan> {
    let Op::Convert(op) = case.op else { return None };
    let from = op.from.precision();
    let format = usize::from(from.is_half()) + usize::from(from == Precision::Bf16);
    let walk = Walk::over(case, source!("convert", "elementwise.h"), &op.to)?.matrix(&op.from);
    let parts = 1 + usize::from(from.is_complex());
    let walk = walk.with(|plan| plan.integer(format).integer(parts).integer(op.remainder));
    Some(walk.matrix(&op.to).plan.define("double_source", from.real() == Precision::F64))
}

fn copy(case: &Case) -> Option<Plan> {
    let Op::CopyMatrix(op) = case.op else { return None };
    Some(
        Walk::over(case, source!("copy", "elementwise.h"), &op.to)?
            .matrix(&op.from)
            .matrix(&op.to)
            .plan,
    )
}

fn fill(case: &Case) -> Option<Plan> {
    let Op::Fill(op) = case.op else { return None };
    let walk = Walk::over(case, source!("fill", "elementwise.h"), &op.to)?;
    let walk = walk.with(|plan| plan.coefficient(&Value::Host(op.value)).coefficient(&op.unless));
    Some(walk.matrix(&op.to).plan)
}

fn noise(case: &Case) -> Option<Plan> {
    let Op::RandomSketch(op) = case.op else { return None };
    let walk = Walk::over(case, source!("noise", "elementwise.h"), &op.to)?.matrix(&op.to);
    Some(walk.plan.integer(walk.transposed))
}

fn pointwise(case: &Case) -> Option<Plan> {
    let Op::Pointwise(op) = case.op else { return None };
    // The input stands in for a term that is absent.
    let [(p_weight, p), (q_weight, q)] = op
        .terms
        .each_ref()
        .map(|term| term.as_ref().map_or((0.0, op.input()), |(weight, matrix)| (*weight, matrix)));
    let (function, numbers) = match op.function {
        PointwiseFunction::Ldexp => (0usize, [p_weight, q_weight]),
        PointwiseFunction::Exponent => (1, [p_weight, q_weight]),
        PointwiseFunction::Shift(bounds) => (2, bounds),
        PointwiseFunction::Magnitude => (3, [p_weight, q_weight]),
        PointwiseFunction::Ratio => (4, [p_weight, q_weight]),
        PointwiseFunction::Flush => (5, [p_weight, q_weight]),
    };
    let [first, second] = numbers.map(|number| Value::Host(number.into()));
    let walk = Walk::over(case, source!("pointwise", "elementwise.h"), &op.out)?
        .with(|plan| plan.integer(function).coefficient(&first).coefficient(&second));
    Some([op.input(), p, q, &op.out, &op.out].into_iter().fold(walk, Walk::matrix).plan)
}

fn gather(case: &Case) -> Option<Plan> {
    let Op::Gather(op) = case.op else { return None };
    let walk = Walk::of_size(case, source!("gather", "elementwise.h"), &op.to, op.rows.rows())?;
    let walk = walk.matrix(&op.from).with(|plan| plan.matrix(&op.rows)).matrix(&op.to);
    Some(walk.plan.integer(op.scatter).integer(walk.transposed))
}

fn geam(case: &Case) -> Option<Plan> {
    let Op::Geam(op) = case.op else { return None };
    let walk = Walk::over(case, source!("geam", "elementwise.h"), &op.c)?
        .with(|plan| plan.coefficient(&op.alpha))
        .matrix(&op.a)
        .with(|plan| plan.coefficient(&op.beta))
        .matrix(op.b.as_ref().unwrap_or(&op.c))
        .matrix(&op.c);
    Some(walk.plan.integer(op.b.is_none()))
}

fn ger(case: &Case) -> Option<Plan> {
    let Op::Ger(op) = case.op else { return None };
    let walk = Walk::over(case, source!("ger", "elementwise.h"), &op.a)?;
    let (x, y) = if walk.transposed { (&op.y, &op.x) } else { (&op.x, &op.y) };
    let walk = walk.with(|plan| plan.coefficient(&op.alpha).matrix(x).matrix(y));
    let resident = case.entry.param("resident")?;
    Some(walk.matrix(&op.a).plan.integer(op.rank_two).define("resident", resident))
}

fn rotate(case: &Case) -> Option<Plan> {
    let Op::Rotate(op) = case.op else { return None };
    let (zero, whole) = (Value::ZERO, Value::MINUS_ONE);
    let (swap, plane, param) = match &op.rotation {
        Rotation::Swap => (true, false, [&zero; 5]),
        Rotation::Plane(pair) => (false, true, [&whole, &pair[0], &pair[1], &pair[1], &pair[0]]),
        Rotation::Modified(param) => (false, false, param.each_ref()),
    };
    let walk = Walk::over(case, source!("rotate", "elementwise.h"), &op.x)?
        .with(|plan| param.into_iter().fold(plan.integer(swap).integer(plane), Plan::coefficient));
    Some(walk.matrix(&op.x).matrix(&op.y).plan)
}

fn scale(case: &Case) -> Option<Plan> {
    let Op::Scale(op) = case.op else { return None };
    let (by_elements, alpha, factors) = match &op.by {
        Multiplier::Scalar(alpha) => (false, alpha, &*op.c),
        Multiplier::Elements(factors) => (true, &Value::ONE, factors),
    };
    let walk = Walk::over(case, source!("scale", "elementwise.h"), &op.c)?
        .with(|plan| plan.integer(by_elements).coefficient(alpha));
    Some(walk.matrix(factors).matrix(op.a.as_ref().unwrap_or(&op.c)).matrix(&op.c).plan)
}

/// The plan of a kernel with a thread for each member.
fn by_member(case: &Case, source: &'static Source, operands: &[&Operand]) -> Option<Plan> {
    let ((plan, [threads]), members) = (case.plan(source, ["threads"])?, operands[0].count());
    let plan = plan.grid(members.div_ceil(threads), threads).integer(members);
    Some(operands.iter().copied().fold(plan, Plan::matrix))
}

fn rotg(case: &Case) -> Option<Plan> {
    let Op::Rotg(op) = case.op else { return None };
    by_member(case, source!("rotg"), &[&op.a, &op.b, &op.c, &op.s])
}

fn rotmg(case: &Case) -> Option<Plan> {
    let Op::Rotmg(op) = case.op else { return None };
    by_member(case, source!("rotmg"), &[&op.d1, &op.d2, &op.x1, &op.y1, &op.param])
}
