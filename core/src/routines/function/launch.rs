//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::{ExpmStage, Safeguard, SchurStage};
use crate::backend::Value;
use crate::backend::tuning::Space;
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::mapping::BLOCK_REDUCTION_BYTES;
use crate::gpu::mapping::elementwise::{PARAMS, Walk, space};
use crate::gpu::spaces::{THREADS, portable_in_fields, threads_are_a_power_of_two};
use crate::gpu::{Case, Header, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(EXPM, expm),
    Variant::new(space("expm_step", PARAMS).in_precisions(Precision::FIELDS), expm_step),
    Variant::new(TRSYL, trsyl),
    Variant::new(space("schur_step", PARAMS).in_precisions(Precision::FIELDS), schur_step),
];

const HEADERS: &[Header] = &[
    Header::new("elementary.h", include_str!("kernels/elementary.h")),
    Header::new("quasi_triangular.h", include_str!("kernels/quasi_triangular.h")),
    Header::new("taylor.h", include_str!("kernels/taylor.h")),
];

/// A thread holds `items × items` elements of a product.
const EXPM: Space = portable_in_fields("expm_fused", &[THREADS, ("items", &[1, 2, 4])])
    .with_rule(threads_are_a_power_of_two);

fn expm(case: &Case) -> Option<Plan> {
    /// The kernel counts a member's elements in 32 bits.
    const LARGEST_ORDER: usize = 1 << 14;
    let Op::Expm(op) = case.op else { return None };
    let (call, [threads, _]) = case.tuned_call(source!("expm", HEADERS), ["threads", "items"])?;
    let (n, members) = (op.x.rows(), op.x.count());
    let call = call
        .grid(members, threads)
        .local_bytes(threads * BLOCK_REDUCTION_BYTES)
        .matrix(&op.a)
        .matrix(&op.x)
        .scratch(5 * n * n * members * op.x.precision().bytes());
    (n <= LARGEST_ORDER).then(|| call.into())
}

fn expm_step(case: &Case) -> Option<Plan> {
    let Op::ExpmStep(op) = case.op else { return None };
    // As `expm_step.cl` numbers the stages. One thread makes a member's choice.
    let n = op.a.rows();
    let (step, squared, order): (usize, _, _) = match op.stage {
        ExpmStage::Prescale => (0, 0, n),
        ExpmStage::Choose => (1, 0, 1),
        ExpmStage::Combine => (2, 0, n),
        ExpmStage::Keep(squared) => (3, squared, n),
    };
    let walked = op.work.with_layout(op.work.layout.block(0..order, 0..order).ok()?);
    let walk = Walk::over(case, source!("expm_step", HEADERS), &walked)?
        .integer(step)
        .integer(squared)
        .matrix_as_given(&op.a)
        .matrix_as_given(&op.work)
        .matrix_as_given(&op.measures);
    Some(walk.call.into())
}

/// `tile` is the order of the part of a solution that one block solves.
const TRSYL: Space = portable_in_fields("trsyl", &[THREADS, ("tile", &[8, 16, 32, 64])])
    .with_rule(threads_are_a_power_of_two);

fn trsyl(case: &Case) -> Option<Plan> {
    let Op::Trsyl(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("trsyl", HEADERS), ["threads"])?;
    let (m, n, members) = (op.c.rows(), op.c.cols(), op.c.count());
    // As `trsyl.cl` numbers the safeguards. `C` stands in for the operands that are absent.
    let (safeguard, noise, status, scale): (usize, _, _, _) = match &op.safeguard {
        Safeguard::Perturb { status } => (0, 0.0, status, &op.c),
        Safeguard::Scale { status, scale } => (1, 0.0, status, scale),
        Safeguard::DropNoise(noise) => (2, *noise, &op.c, &op.c),
    };
    let tile = match op.safeguard {
        Safeguard::Scale { .. } => m.max(n),
        _ => case.entry.param("tile")?.max(1),
    };
    let (tiles_down, tiles_across) = (m.div_ceil(tile), n.div_ceil(tile));
    let (waves, [a, b]) = match &op.coefficients {
        Some([a, b]) => (tiles_down + tiles_across - 1, [a, b]),
        None => (tiles_across, [&*op.c; 2]),
    };
    let call = call
        .grid(members * tiles_across, threads)
        .repeated(waves)
        .local_bytes(threads * BLOCK_REDUCTION_BYTES)
        .integer(members)
        .integer(tile)
        .integer(op.coefficients.is_none())
        .integer(op.is_difference)
        .integer(safeguard)
        .integer(op.sizes.is_some())
        .coefficient(&Value::Host(noise.into()))
        .matrix(a)
        .matrix(b)
        .matrix(&op.c)
        .matrix(op.sizes.as_ref().unwrap_or(&op.c))
        .matrix(status)
        .matrix(scale);
    Some(call.into())
}

fn schur_step(case: &Case) -> Option<Plan> {
    let Op::SchurStep(op) = case.op else { return None };
    // As `schur_step.cl` numbers the stages.
    let (stage, count, factor): (usize, _, _) = match op.stage {
        SchurStage::PadTriangle(tiling, padding) => (0, tiling.step, padding),
        SchurStage::Pad(tiling) => (1, tiling.step, 0.0),
        SchurStage::Unpad(tiling) => (2, tiling.step, 0.0),
        SchurStage::RootOfBlocks(noise) => (3, 0, noise),
        SchurStage::SubtractIdentity(roots) => (4, roots, 0.0),
        SchurStage::JudgeRoot(noise) => (5, 0, noise),
        SchurStage::JudgeLogarithm => (6, 0, 0.0),
        SchurStage::Inherit => (7, 0, 0.0),
    };
    let Walk { call, transposed } = Walk::over(case, source!("schur_step", HEADERS), &op.out)?;
    // The kernel takes the input and the output once as scalars and once as indices.
    let call = call
        .integer(transposed)
        .integer(stage)
        .integer(count)
        .coefficient(&Value::Host(factor.into()))
        .matrix(&op.from)
        .matrix(&op.from)
        .matrix(&op.forms[0])
        .matrix(&op.forms[1])
        .integer(op.sizes.is_some())
        .matrix(op.sizes.as_ref().unwrap_or(&op.from))
        .matrix(&op.out)
        .matrix(&op.out);
    Some(call.into())
}
