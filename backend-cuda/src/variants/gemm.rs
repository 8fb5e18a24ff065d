//! The plans of `gemm.cu` and `gemm_small.cu`.

use tessal_core::gpu::{Case, KernelCall, Plan, Source, Variant};
use tessal_core::op::{Gemm, Op, Operand, Operation};
use tessal_core::tuning::Space;
use tessal_core::{Precision, Uplo};

use super::mainloop::{self, PARAMS, RESIDENT, is_valid, is_valid_before_sm_80};
use super::{SIZE_LIMIT, WARP};

pub(super) const HALVES: &[Precision] = &[Precision::F16, Precision::Bf16];
const ALL_BUT_BF16: &[Precision] =
    &[Precision::F16, Precision::F32, Precision::F64, Precision::C32, Precision::C64];

pub(super) const PIPELINED: Variant = Variant::new(
    Space::kernel("gemm", "pipelined", PARAMS).aligned_only_in(HALVES).with_rule(is_valid),
    pipelined,
);
/// The pipelined kernel without tensor cores, for Pascal and Volta.
pub(super) const PIPELINED_SM_60: Variant = Variant::new(
    PIPELINED.space().in_precisions(Precision::FIELDS).with_rule(is_valid_before_sm_80),
    pipelined,
);
/// The pipelined kernel for Turing, whose tensor cores take only f16.
pub(super) const PIPELINED_SM_75: Variant =
    Variant::new(PIPELINED_SM_60.space().in_precisions(ALL_BUT_BF16), pipelined);
pub(super) const TF32: Variant = Variant::new(
    Space::kernel("gemm_tf32", "pipelined", PARAMS)
        .in_precisions(&[Precision::F32])
        .with_rule(is_valid),
    pipelined,
);
pub(super) const SMALL: Variant = Variant::new(
    Space::kernel(
        "gemm",
        "small",
        &[
            ("warp_m", &[8, 16, 32]),
            ("warp_n", &[8, 16, 32]),
            ("depth", &[8, 16, 32]),
            ("warps", &[2, 4, 8]),
            RESIDENT,
        ],
    )
    .in_precisions(&[Precision::F64])
    .with_rule(|entry, _| {
        let [warp_m, warp_n, depth] = entry.values(["warp_m", "warp_n", "depth"]);
        warp_m % 8 == 0 && warp_n % 8 == 0 && depth % 4 == 0
    }),
    small,
);

static PIPELINED_SOURCE: Source = source!("tessal_gemm_pipelined", "gemm.cu");
static SMALL_SOURCE: Source = source!("tessal_gemm_small", "gemm_small.cu");

/// The number of tiles of one member, as `locate_tile` in `tile.h` numbers them.
pub(super) fn tiles_of(c: &Operand, tile_m: usize, tile_n: usize, band: usize) -> usize {
    let (down, across) = (c.rows().div_ceil(tile_m), c.cols().div_ceil(tile_n));
    let Some(uplo) = c.structure.uplo() else { return down * across };
    let in_band = |top: usize| {
        let bottom = down.min(top + band);
        (bottom - top)
            * match uplo {
                Uplo::Lower => across.min((bottom * tile_m).div_ceil(tile_n)),
                Uplo::Upper => across - top * tile_m / tile_n,
            }
    };
    (0..down).step_by(band).map(in_band).sum()
}

/// Adds the arguments with which every product's kernel starts.
pub(super) fn with_operands(call: KernelCall, op: &Gemm) -> KernelCall {
    call.define("wide_output", op.c.precision() != op.precision())
        .coefficient(&op.alpha)
        .matrix(&op.a)
        .matrix(&op.b)
        .coefficient(&op.beta)
        .matrix(&op.c)
}

fn pipelined(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let op = if op.c.runs_down_columns() { op } else { &op.transpose() };
    let (call, threads) = mainloop::call(case, &PIPELINED_SOURCE, &op.a, &op.b)?;
    let [tile_m, tile_n, band] = case.entry.values(["tile_m", "tile_n", "band"]);
    let tiles = tiles_of(&op.c, tile_m, tile_n, band);
    if tiles >= SIZE_LIMIT {
        return None;
    }
    Some(with_operands(call, op).grid(tiles * op.c.count(), threads).integer(tiles).into())
}

fn small(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let op = if op.c.runs_down_columns() { op } else { &op.transpose() };
    let (call, [warp_m, warp_n, _, warps, _]) =
        case.tuned_call(&SMALL_SOURCE, ["warp_m", "warp_n", "depth", "warps", "resident"])?;
    let tiles = op.c.rows().div_ceil(warp_m) * op.c.cols().div_ceil(warp_n) * op.c.count();
    if [tiles, op.c.rows(), op.c.cols(), op.a.cols()].iter().any(|&size| size >= SIZE_LIMIT) {
        return None;
    }
    Some(with_operands(call, op).grid(tiles.div_ceil(warps), WARP * warps).integer(tiles).into())
}
