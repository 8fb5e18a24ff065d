//! The plans of `potrf.cu` and `potrf_batch.cu`.

use tessal_core::Precision;
use tessal_core::gpu::{Case, Plan, Source, Variant};
use tessal_core::op::{Op, Operand};
use tessal_core::tuning::{Entry, Space};
use tessal_core::view::Structure;

use super::mainloop::{self, PARAMS};
use super::{SIZE_LIMIT, WARP};

pub(super) const CHAIN: Variant = Variant::new(
    Space::kernel("potrf", "chain", PARAMS)
        .in_precisions(Precision::FIELDS)
        .with_rule(|entry, precision| mainloop::is_valid(entry, precision) && suits_chain(entry)),
    chain,
);

/// The chain without tensor cores, for the devices before sm_80.
pub(super) const CHAIN_SM_60: Variant = Variant::new(
    CHAIN.space().with_rule(|entry, precision| {
        mainloop::is_valid_before_sm_80(entry, precision) && suits_chain(entry)
    }),
    chain,
);

/// Whether `potrf.cu` can factor the tiles of an entry.
fn suits_chain(entry: &Entry) -> bool {
    let [side, tile_n, tile_k, warp_m, warp_n] =
        entry.values(["tile_m", "tile_n", "tile_k", "warp_m", "warp_n"]);
    // Four threads share a row, and every thread must get one.
    side == tile_n && (tile_k..=64).contains(&side) && 8 * side <= warp_m * warp_n
}

static CHAIN_SOURCE: Source = source!("tessal_potrf_chain", "potrf.cu");

fn chain(case: &Case) -> Option<Plan> {
    let Op::Potrf(op) = case.op else { return None };
    // The main loop multiplies tiles of L by tiles of its adjoint.
    let mut l = Operand::clone(&op.a);
    l.structure = Structure::General;
    let mut adjoint = l.transpose();
    adjoint.conjugated = l.precision().is_complex();
    let (call, threads) = mainloop::call(case, &CHAIN_SOURCE, &l, &adjoint)?;
    let tiles_down = l.rows().div_ceil(case.entry.param("tile_m")?);
    let members = l.count();
    let blocks = tiles_down * (tiles_down + 1) / 2 * members;
    if blocks >= SIZE_LIMIT {
        return None;
    }
    let counters = 1 + tiles_down * members;
    let call = call
        .grid(blocks, threads)
        .matrix(&op.a)
        .matrix(&op.status)
        .integer(op.first)
        .integer(members)
        .zeroed_scratch(counters * size_of::<u32>())
        .stall_flag();
    Some(call.into())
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
    batch,
);

static BATCH_SOURCE: Source = source!("tessal_potrf_batch", "potrf_batch.cu");

fn batch(case: &Case) -> Option<Plan> {
    // As `potrf_batch.cu` has them.
    const SIDE: usize = 32;
    const STEP: usize = 8;
    const PITCH: usize = SIDE + 2;

    let Op::Potrf(op) = case.op else { return None };
    let (call, [warps, ..]) = case.tuned_call(&BATCH_SOURCE, ["warps", "depth", "resident"])?;
    if op.a.rows() >= SIZE_LIMIT {
        return None;
    }
    let call = call
        .grid(op.a.count(), WARP * warps)
        .local_bytes((SIDE * SIDE + warps * STEP * PITCH) * size_of::<f64>())
        .mixed(&op.a)
        .matrix(&op.a)
        .matrix(&op.status)
        .integer(op.first);
    Some(call.into())
}
