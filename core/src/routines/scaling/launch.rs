//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::PointwiseFunction;
use crate::backend::Value;
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::mapping::elementwise::{PARAMS, Walk, space};
use crate::gpu::mapping::threads_per_idle_column;
use crate::gpu::spaces::{THREADS, portable_in_fields};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(space("pointwise", PARAMS).in_precisions(Precision::FIELDS), pointwise),
    Variant::new(space("random_sketch", PARAMS).in_precisions(Precision::FIELDS), random_sketch),
    Variant::new(portable_in_fields("rescale", &[THREADS]), rescale),
];

fn pointwise(case: &Case) -> Option<Plan> {
    let Op::Pointwise(op) = case.op else { return None };
    // The input stands in for a term that is absent.
    let [(p_weight, p), (q_weight, q)] = op
        .terms
        .each_ref()
        .map(|term| term.as_ref().map_or((0.0, op.input()), |(weight, matrix)| (*weight, matrix)));
    // As `pointwise.cl` numbers the functions.
    let function: usize = match op.function {
        PointwiseFunction::Ldexp => 0,
        PointwiseFunction::Exponent => 1,
        PointwiseFunction::Shift(_) => 2,
        PointwiseFunction::Magnitude => 3,
        PointwiseFunction::Ratio => 4,
        PointwiseFunction::Flush => 5,
    };
    let [first, second] = match op.function {
        PointwiseFunction::Shift(bounds) => bounds,
        _ => [p_weight, q_weight],
    };
    let walk = Walk::over(case, source!("pointwise"), &op.out)?
        .integer(function)
        .coefficient(&Value::Host(first.into()))
        .coefficient(&Value::Host(second.into()))
        .matrix(op.input())
        .matrix(p)
        .matrix(q)
        // The kernel takes the output once as scalars and once as reals.
        .matrix(&op.out)
        .matrix(&op.out);
    Some(walk.call.into())
}

fn random_sketch(case: &Case) -> Option<Plan> {
    let Op::RandomSketch(op) = case.op else { return None };
    let walk = Walk::over(case, source!("random_sketch"), &op.to)?.matrix(&op.to);
    Some(walk.call.integer(walk.transposed).into())
}

fn rescale(case: &Case) -> Option<Plan> {
    let Op::Rescale(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("rescale"), ["threads"])?;
    let members = op.c.count();
    let column_threads = threads_per_idle_column(case, &op.c);
    // The output stands in for sizes that are absent.
    let call = call
        .grid((op.c.cols() * members * column_threads).div_ceil(threads), threads)
        .integer(members)
        .integer(column_threads)
        .integer(op.is_by_columns())
        .matrix(&op.c)
        .integer(op.times.is_some())
        .matrix(op.times.as_ref().unwrap_or(&op.c))
        .integer(op.over.is_some())
        .matrix(op.over.as_ref().unwrap_or(&op.c))
        .integer(op.root);
    Some(call.into())
}
