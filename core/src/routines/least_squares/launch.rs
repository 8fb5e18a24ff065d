//! The plan of the family's portable kernel, which lies in `kernels/`.

use crate::backend::tuning::Space;
use crate::families::Op;
use crate::gpu::mapping::BLOCK_REDUCTION_BYTES;
use crate::gpu::spaces::{THREADS, portable_in_fields, threads_are_a_power_of_two};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[Variant::new(RANK_ESTIMATE, rank_estimate)];

const RANK_ESTIMATE: Space =
    portable_in_fields("rank_estimate", &[THREADS]).with_rule(threads_are_a_power_of_two);

fn rank_estimate(case: &Case) -> Option<Plan> {
    let Op::RankEstimate(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("rank_estimate"), ["threads"])?;
    let call = call
        .grid(op.r.count(), threads)
        .local_bytes(threads * BLOCK_REDUCTION_BYTES)
        .matrix(&op.r)
        .coefficient(&op.tolerance)
        .matrix(&op.rank)
        .matrix(&op.reversal)
        .matrix(&op.masks);
    Some(call.into())
}
