//! The launches of `potrf.cu` and `potrf_batch.cu`.

use tessal_core::Precision;
use tessal_core::gpu::{Case, Plan, Source, Variant};
use tessal_core::op::{Op, Operand};
use tessal_core::tuning::Space;
use tessal_core::view::Structure;

use super::product::{self, PARAMS, Sources};

pub(super) const CHAIN: Variant = Variant::new(
    Space::kernel("potrf", "chain", PARAMS).in_precisions(Precision::FIELDS).with_rule(
        |entry, precision| {
            let [side, tile_n, tile_k, warp_m, warp_n] =
                entry.values(["tile_m", "tile_n", "tile_k", "warp_m", "warp_n"]);
            // Four threads share a row, and each of them has at least one.
            product::is_valid(entry, precision)
                && side == tile_n
                && (tile_k..=64).contains(&side)
                && 8 * side <= warp_m * warp_n
        },
    ),
    plan,
);

static SOURCES: Sources = sources!("tessal_potrf_chain", "shuffle.h", "potrf.cu");

fn plan(case: &Case) -> Option<Plan> {
    let Op::Potrf(op) = case.op else { return None };
    let mut l = Operand::clone(&op.a);
    l.structure = Structure::General;
    let mut adjoint = l.transpose();
    adjoint.conjugated = l.precision().is_complex();
    let (plan, threads) = product::plan(case, &SOURCES, &l, &adjoint)?;
    let (down, count) = (l.rows().div_ceil(case.entry.param("tile_m")?), l.count());
    let blocks = down * (down + 1) / 2 * count;
    (blocks < 1 << 30).then(|| {
        plan.grid(blocks, threads)
            .matrix(&op.a)
            .matrix(&op.status)
            .integer(op.first)
            .integer(count)
            .zeroed_scratch((1 + down * count) * size_of::<u32>())
    })
}

pub(super) const BATCH: Variant = Variant::new(
    Space::kernel(
        "potrf_fused",
        "mma",
        &[("warps", &[1, 2, 3, 4, 8]), ("depth", &[1, 2]), ("resident", &[2, 3, 4, 6, 8, 12, 16])],
    )
    .in_precisions(&[Precision::F64])
    .with_rule(|entry, _| {
        let [warps, depth, resident] = entry.values(["warps", "depth", "resident"]);
        // A thread needs 128 registers.
        matches!(depth, 1 | 2 | 4) && warps * resident <= 16
    }),
    plan_batch,
);

static OF_BATCH: Source = Source::new(
    "tessal_potrf_batch",
    &[
        Source::MIXED,
        include_str!("../../kernels/tensor.h"),
        include_str!("../../kernels/potrf_batch.cu"),
    ],
);

fn plan_batch(case: &Case) -> Option<Plan> {
    let Op::Potrf(op) = case.op else { return None };
    let (plan, [warps, ..]) = case.plan(&OF_BATCH, ["warps", "depth", "resident"])?;
    let plan = plan.grid(op.a.count(), 32 * warps).local_bytes(8 * (32 * 32 + warps * 8 * 34));
    (op.a.rows() < 1 << 30)
        .then(|| plan.mixed(&op.a).matrix(&op.a).matrix(&op.status).integer(op.first))
}
