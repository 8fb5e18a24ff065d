//! The plan of the family's portable kernel, which lies in `kernels/`.

use super::op::NormEstimateStep;
use crate::backend::tuning::Space;
use crate::families::Op;
use crate::gpu::mapping::BLOCK_REDUCTION_BYTES;
use crate::gpu::spaces::{THREADS, portable_in_fields, threads_are_a_power_of_two};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[Variant::new(NORM_ESTIMATE, norm_estimate)];

const NORM_ESTIMATE: Space =
    portable_in_fields("norm_estimate", &[THREADS]).with_rule(threads_are_a_power_of_two);

fn norm_estimate(case: &Case) -> Option<Plan> {
    let Op::NormEstimate(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("norm_estimate"), ["threads"])?;
    // As `norm_estimate.cl` numbers the steps.
    let step: usize = match op.step {
        NormEstimateStep::Start => 0,
        NormEstimateStep::Signs => 1,
        NormEstimateStep::Peak => 2,
        NormEstimateStep::Finish => 3,
    };
    let call = call
        .grid(op.x.count(), threads)
        .local_bytes(threads * BLOCK_REDUCTION_BYTES)
        .integer(step)
        .matrix(&op.x)
        .matrix(&op.norm)
        .matrix(&op.estimate);
    Some(call.into())
}
