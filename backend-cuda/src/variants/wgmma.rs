//! The plan of `gemm_wgmma.cu`.

use tessal_core::Precision;
use tessal_core::gpu::{Case, Grouping, Plan, Source, Variant};
use tessal_core::op::{Op, Operand};
use tessal_core::tuning::{Param, Space};
use tessal_core::view::Structure;

use super::WARP;
use super::gemm::{HALVES, tiles_of, with_operands};
use super::mainloop::BAND;
use crate::tensor_map::TensorMap;

/// A block ends after `turns` tiles. Only then can a more urgent kernel have its multiprocessor.
const PARAMS: &[Param] =
    &[("stages", &[3, 4]), ("cluster", &[1, 2, 4]), BAND, ("turns", &[2, 4, 8, 32768])];

pub(super) const OF_HALVES: Variant = variant("gemm", HALVES);
pub(super) const TF32: Variant = variant("gemm_tf32", &[Precision::F32]);

const fn variant(routine: &'static str, precisions: &'static [Precision]) -> Variant {
    let space = Space::kernel(routine, "wgmma", PARAMS)
        .in_precisions(precisions)
        .aligned_only_in(precisions)
        .with_rule(|entry, _| matches!(entry.values(["stages", "cluster"]), [3..=8, 1 | 2 | 4]));
    Variant::new(space, plan)
}

static SOURCE: Source = source!("tessal_gemm_wgmma", "gemm_wgmma.cu");

/// The rows of a block's tile of `C`.
const TILE_M: usize = 256;
/// The columns of a block's tile of `C`.
const TILE_N: usize = 128;
/// The depth of a slice of the inputs.
const DEPTH_BYTES: usize = 128;
/// Two consumer warpgroups, and the producer's warp.
const THREADS: usize = 2 * 4 * WARP + WARP;
/// The period of the TMA's swizzle, to which the kernel aligns its ring.
const SWIZZLE_BYTES: usize = 1024;

/// The tensor map of an input with `k` along its columns, and whether `k` is its contiguous axis.
fn input(operand: &Operand) -> Option<(TensorMap, bool)> {
    let along_k = TensorMap::of(&operand.transpose());
    if operand.precision() == Precision::F32 {
        return Some((along_k?.rounding_to_tf32(), true));
    }
    TensorMap::of(operand).map(|map| (map, false)).or(along_k.map(|map| (map, true)))
}

fn plan(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let op = if op.c.layout.row_stride() == 1 { op } else { &op.transpose() };
    let (call, [stages, cluster, band]) =
        case.tuned_call(&SOURCE, ["stages", "cluster", "band"])?;
    let (a_map, a_along_k) = input(&op.a)?;
    let (b_map, b_along_k) = input(&op.b.transpose())?;
    let c_map = TensorMap::of(&op.c).filter(|_| op.c.structure == Structure::General);
    // A cluster takes the tiles of its blocks as one wide tile.
    let tiles = tiles_of(&op.c, TILE_M, TILE_N * cluster, band);
    let all_tiles = tiles * op.c.count();
    if op.c.layout.row_stride() != 1 || all_tiles >= 1 << 31 {
        return None;
    }
    let wave = case.limits.units / cluster;
    let waves = all_tiles.div_ceil(wave * case.entry.param("turns")?);
    let clusters = all_tiles.min(waves * wave);
    let call = with_operands(call, op)
        .define("direct", c_map.is_none())
        .define("tile_m", TILE_M)
        .define("tile_n", TILE_N * cluster)
        .define("a_along_k", a_along_k)
        .define("b_along_k", b_along_k)
        .grid(clusters * cluster, THREADS)
        .grouping(Grouping::Clusters(cluster))
        .dynamic_local_bytes(stages * (TILE_M + TILE_N) * DEPTH_BYTES + SWIZZLE_BYTES)
        .integer(tiles)
        .integer(all_tiles)
        .native(a_map)
        .native(b_map)
        // A direct store uses no map, so any will do.
        .native(c_map.unwrap_or(a_map))
        .stall_flag();
    Some(call.into())
}
