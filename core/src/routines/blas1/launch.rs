//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::{Reduction, Rotation};
use crate::backend::{Operand, Value};
use crate::families::Op;
use crate::gpu::mapping::elementwise::{self, Walk};
use crate::gpu::mapping::lines::{self, Lines, PartialSums};
use crate::gpu::spaces::{THREADS, portable, portable_in_reals};
use crate::gpu::{Case, KernelCall, Plan, Source, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(lines::space("dot"), dot),
    Variant::new(lines::space("reduce"), reduce),
    Variant::new(elementwise::space("rotate", elementwise::PARAMS), rotate),
    Variant::new(portable("rotg", &[THREADS]), rotg),
    Variant::new(portable_in_reals("rotmg", &[THREADS]), rotmg),
];

/// The `KIND` of `reduce.cl`. Each is compiled separately.
#[derive(Clone, Copy)]
enum Kind {
    Dot,
    Sums,
    Euclidean,
    Position,
}

fn dot(case: &Case) -> Option<Plan> {
    let Op::Dot(op) = case.op else { return None };
    reduce_columns(case, Kind::Dot, 0, [&op.x, &op.y], &op.out)
}

fn reduce(case: &Case) -> Option<Plan> {
    let Op::Reduce(op) = case.op else { return None };
    // `reduce.cl` numbers the options within each kind.
    let (kind, option) = match op.reduction {
        Reduction::Sum => (Kind::Sums, 0),
        Reduction::SumOfParts => (Kind::Sums, 1),
        Reduction::Max => (Kind::Sums, 2),
        Reduction::MaxOfParts => (Kind::Sums, 3),
        Reduction::Euclidean => (Kind::Euclidean, 0),
        Reduction::Largest => (Kind::Position, 0),
        Reduction::Smallest => (Kind::Position, 1),
    };
    reduce_columns(case, kind, option, [&op.a, &op.a], &op.out)
}

/// The plan of `reduce.cl`. Only a dot product reads the second input.
fn reduce_columns(
    case: &Case,
    kind: Kind,
    option: usize,
    [a, b]: [&Operand; 2],
    out: &Operand,
) -> Option<Plan> {
    /// The size of the kernel's `Accumulator` in double precision.
    const ACCUMULATOR_BYTES: usize = 32;
    let partial_sums = PartialSums { bytes: ACCUMULATOR_BYTES, along: true };
    let (call, lines) = Lines::of_columns(case, source!("reduce"), a, a.rows(), partial_sums)?;
    let call = lines.add_to(call).define("kind", kind as usize);
    Some(lines.plan(call.integer(option).matrix(a).matrix(b).matrix(out)))
}

fn rotate(case: &Case) -> Option<Plan> {
    let Op::Rotate(op) = case.op else { return None };
    // The kernel takes rotm's `param`: a flag, which is -1 for a full matrix, and its four
    // elements.
    let (zero, full_matrix) = (Value::ZERO, Value::MINUS_ONE);
    let param = match &op.rotation {
        Rotation::Swap => [&zero; 5],
        Rotation::Plane(plane) => {
            let [cosine, sine] = &**plane;
            [&full_matrix, cosine, sine, sine, cosine]
        }
        Rotation::Modified(param) => param.each_ref(),
    };
    let walk = Walk::over(case, source!("rotate"), &op.x)?
        .integer(matches!(op.rotation, Rotation::Swap))
        .integer(matches!(op.rotation, Rotation::Plane(_)));
    let walk = param.into_iter().fold(walk, Walk::coefficient);
    Some(walk.matrix(&op.x).matrix(&op.y).call.into())
}

/// Starts the call of a kernel that has a thread for each member, and adds the number of members.
fn thread_per_member(case: &Case, source: &'static Source, members: usize) -> Option<KernelCall> {
    let (call, [threads]) = case.tuned_call(source, ["threads"])?;
    Some(call.grid(members.div_ceil(threads), threads).integer(members))
}

fn rotg(case: &Case) -> Option<Plan> {
    let Op::Rotg(op) = case.op else { return None };
    let call = thread_per_member(case, source!("rotg"), op.a.count())?;
    Some(call.matrix(&op.a).matrix(&op.b).matrix(&op.c).matrix(&op.s).into())
}

fn rotmg(case: &Case) -> Option<Plan> {
    let Op::Rotmg(op) = case.op else { return None };
    let call = thread_per_member(case, source!("rotmg"), op.d1.count())?;
    Some(call.matrix(&op.d1).matrix(&op.d2).matrix(&op.x1).matrix(&op.y1).matrix(&op.param).into())
}
