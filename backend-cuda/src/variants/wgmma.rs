//! The launch of `gemm_wgmma.cu`.

use tessal_core::Precision;
use tessal_core::gpu::{Case, Grouping, Plan, Source, Variant};
use tessal_core::op::{Op, Operand};
use tessal_core::tuning::{Param, Space};
use tessal_core::view::Structure;

use super::gemm::{HALVES, tiles_of, with_operands};
use super::product::BAND;
use crate::tensor_map::TensorMap;

/// A block ends after so many `turns`. Only then can a more urgent kernel have its multiprocessor.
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

static SOURCE: Source = source!("tessal_gemm_wgmma", "hopper.h", "tile.h", "gemm_wgmma.cu");

/// A block's tile of `C`, and the depth of a slice in bytes.
const TILE: [usize; 3] = [256, 128, 128];

/// The map of an input with `k` along its columns, and whether that is its contiguous axis.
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
    let (plan, [stages, cluster, band]) = case.plan(&SOURCE, ["stages", "cluster", "band"])?;
    let ((a, a_along_k), (b, b_along_k)) = (input(&op.a)?, input(&op.b.transpose())?);
    let c = TensorMap::of(&op.c).filter(|_| op.c.structure == Structure::General);
    let [tile_m, tile_n, depth_bytes] = TILE;
    let tiles = tiles_of(&op.c, tile_m, tile_n * cluster, band);
    let all_tiles = tiles * op.c.count();
    let wave = case.limits.units / cluster;
    let clusters = all_tiles.min(all_tiles.div_ceil(wave * case.entry.param("turns")?) * wave);
    let takes = op.c.layout.row_stride() == 1 && all_tiles < 1 << 31;
    takes.then(|| {
        with_operands(plan, op)
            .define("direct", c.is_none())
            .define("tile_m", tile_m)
            .define("tile_n", tile_n * cluster)
            .define("a_along_k", a_along_k)
            .define("b_along_k", b_along_k)
            .grid(clusters * cluster, 2 * 128 + 32)
            .grouping(Grouping::Clusters(cluster))
            .dynamic_local_bytes(stages * (tile_m + tile_n) * depth_bytes + 1024)
            .integer(tiles)
            .integer(all_tiles)
            .native(a)
            .native(b)
            // A direct store uses no map, so any will do.
            .native(c.unwrap_or(a))
    })
}
