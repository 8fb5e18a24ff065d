//! The plan of the family's portable kernel, which lies in `kernels/`.

use crate::backend::Value;
use crate::backend::tuning::Space;
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::mapping::{elementwise, log2_covering};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[Variant::new(REPACK, repack)];

/// No timed problem launches this op, so it lists no values for the tuner to try.
const REPACK: Space = elementwise::space("repack", &[("threads", &[]), ("items", &[])])
    .in_precisions(Precision::FIELDS);

fn repack(case: &Case) -> Option<Plan> {
    let Op::Repack(op) = case.op else { return None };
    let (call, [threads, items]) = case.tuned_call(source!("repack"), ["threads", "items"])?;
    let (mixed, padded) = (op.mixed(), op.padded());
    // A column has 2^shift threads, and a block takes `width` columns.
    let shift = log2_covering(padded.rows(), threads);
    let width = items * (threads >> shift);
    // The kernel does not touch what stands in for an operand that is absent.
    let status = op.status.as_deref().unwrap_or(padded);
    let [padded_pivots, pivots] = op.pivots.as_ref().map_or([status; 2], |(from, to)| [from, to]);
    let padding_diagonal = if op.ones { Value::ONE } else { Value::ZERO };
    let call = call
        .grid(padded.cols().div_ceil(width) * padded.count(), threads)
        .mixed(mixed)
        .matrix(mixed)
        .matrix(padded)
        .matrix(status)
        .matrix(padded_pivots)
        .matrix(pivots)
        .integer(op.status.is_some())
        .integer(op.pivots.is_some())
        .coefficient(&padding_diagonal)
        .integer(op.back)
        .integer(op.padding_first)
        .integer(shift)
        .integer(width);
    Some(call.into())
}
