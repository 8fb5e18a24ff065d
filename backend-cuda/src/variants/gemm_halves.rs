//! The launch of `gemm_halves.cu`.

use tessal_core::gpu::{Case, Grouping, Plan, Source, Variant};
use tessal_core::op::{Op, Operand, Operation};
use tessal_core::tuning::{Param, Space};
use tessal_core::view::Structure;

use super::gemm::{HALVES, tiles_of, with_operands};
use super::product::BAND;
use crate::tensor_map::TensorMap;

/// A block ends after so many `turns`. Only then can a more urgent kernel have its multiprocessor.
const PARAMS: &[Param] =
    &[("stages", &[3, 4]), ("cluster", &[1, 2, 4]), BAND, ("turns", &[2, 4, 8, 32768])];

pub(super) const WGMMA: Variant = Variant::new(
    Space::kernel("gemm", "wgmma", PARAMS)
        .in_precisions(HALVES)
        .aligned_only_in(HALVES)
        .with_rule(|entry, _| matches!(entry.values(["stages", "cluster"]), [3..=8, 1 | 2 | 4])),
    plan,
);

static SOURCE: Source = source!("tessal_gemm_halves", "hopper.h", "tile.h", "gemm_halves.cu");

/// A block's tile of `C`, and the depth of a slice.
const TILE: [usize; 3] = [256, 128, 64];

/// The map of an input with `k` along its columns, and whether that is its contiguous axis.
fn input(operand: &Operand) -> Option<(TensorMap, bool)> {
    let by_outer = TensorMap::of(operand).map(|map| (map, false));
    by_outer.or_else(|| Some((TensorMap::of(&operand.transpose())?, true)))
}

fn plan(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let op = if op.c.layout.row_stride() == 1 { op } else { &op.transpose() };
    let (plan, [stages, cluster, band]) = case.plan(&SOURCE, ["stages", "cluster", "band"])?;
    let ((a, a_along_k), (b, b_along_k)) = (input(&op.a)?, input(&op.b.transpose())?);
    let c = TensorMap::of(&op.c).filter(|_| op.c.structure == Structure::General);
    let [tile_m, tile_n, tile_k] = TILE;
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
            .dynamic_local_bytes(
                stages * (tile_m + tile_n) * tile_k * op.precision().bytes() + 1024,
            )
            .integer(tiles)
            .integer(all_tiles)
            .native(a)
            .native(b)
            // A direct store uses no map, so any will do.
            .native(c.unwrap_or(a))
    })
}
