//! The plan of the family's portable kernel, which lies in `kernels/`.

use super::op::ERROR_SAMPLES;
use crate::backend::tuning::Space;
use crate::backend::{Operation, Value};
use crate::families::Op;
use crate::gpu::spaces::{portable_in_fields, threads_are_a_power_of_two};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[Variant::new(CHECKED_SOLVE, checked_solve)];

/// A block has `threads`, or one for each row if that is more.
const CHECKED_SOLVE: Space =
    portable_in_fields("checked_solve", &[("threads", &[32, 64, 128, 256])])
        .with_rule(threads_are_a_power_of_two);

fn checked_solve(case: &Case) -> Option<Plan> {
    let Op::CheckedSolve(op) = case.op else { return None };
    let (height, members) = (op.a.rows().next_power_of_two().max(4), op.x.count());
    let threads = case.entry.param("threads")?.max(height);
    let precision = op.precision();
    let bytes_of_thread = (height + ERROR_SAMPLES) * precision.bytes() + 2 * size_of::<u32>();
    let mut call = case
        .call(source!("checked_solve"))
        .define("height", height)
        .define("threads", threads)
        .grid(members.div_ceil(threads / height), threads)
        .local_bytes(threads * bytes_of_thread)
        .integer(members)
        .matrix(&op.a)
        .matrix(&op.b)
        .matrix(&op.x)
        .matrix(&op.status)
        .integer(op.bounds.is_some());
    let bounds = op
        .bounds
        .map(|bounds| [bounds.epsilon, bounds.underflow, bounds.backward_error, bounds.change]);
    for bound in bounds.unwrap_or_default() {
        call = call.coefficient(&Value::Host(bound.into()));
    }
    Some(call.into())
}
