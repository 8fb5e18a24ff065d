//! The launch of `gemm.hip`, for the matrix cores of CDNA.
//!
//! It has not run on them, so no shipped table names it. The tuner may choose it, once it has
//! checked its answers on the device.

use tessal_core::Precision;
use tessal_core::gpu::{Case, Plan, Source, Variant};
use tessal_core::op::{Op, Operation};
use tessal_core::tuning::{Entry, Param, Space};

static SOURCE: Source = Source::new(
    "tessal_gemm_mfma",
    &[include_str!("../kernels/mfma.h"), include_str!("../kernels/gemm.hip")],
);

const PARAMS: &[Param] = &[
    ("tile_m", &[32, 64, 128, 256]),
    ("tile_n", &[32, 64, 128]),
    ("tile_k", &[8, 16, 32, 64]),
    ("wave_m", &[16, 32, 64]),
    ("wave_n", &[16, 32, 64]),
    ("pad", &[1, 4, 16]),
];
const SIZES: [&str; 6] = ["tile_m", "tile_n", "tile_k", "wave_m", "wave_n", "pad"];

const SPACE: Space = Space::kernel("gemm", "mfma", PARAMS).with_rule(go_together);

/// CDNA 2 flushes subnormal halves in these instructions, so it is left without them.
pub(crate) const CDNA_2: Variant = Variant::new(SPACE.in_precisions(Precision::FIELDS), plan);
pub(crate) const CDNA_3: Variant = Variant::new(SPACE, plan);

fn threads([tile_m, tile_n, _, wave_m, wave_n, _]: [usize; 6]) -> usize {
    64 * (tile_m / wave_m) * (tile_n / wave_n)
}

fn go_together(entry: &Entry, precision: Precision) -> bool {
    let sizes @ [tile_m, tile_n, tile_k, wave_m, wave_n, _] = entry.values(SIZES);
    let (threads, step) = (threads(sizes), if precision.is_half() { 16 } else { 4 });
    sizes[..5].iter().all(|size| size.is_power_of_two())
        && (16..=tile_m).contains(&wave_m)
        && (16..=tile_n).contains(&wave_n)
        && tile_k >= step
        // Threads cover whole lines of a slice, and each has an element of it.
        && (tile_m.max(tile_n).max(tile_k)..=tile_m.min(tile_n) * tile_k).contains(&threads)
        // A lane's sums are to stay in 128 registers.
        && wave_m * wave_n * precision.acc().bytes() <= 64 * 128 * 4
}

fn plan(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let op = if op.c.runs_down_columns() { op } else { &op.transpose() };
    let (plan, sizes @ [tile_m, tile_n, tile_k, _, _, pad]) = case.plan(&SOURCE, SIZES)?;
    let (b_transposed, c) = (op.b.transpose(), &op.c);
    let tiles = c.rows().div_ceil(tile_m) * c.cols().div_ceil(tile_n);
    Some(
        plan.define("wide_output", c.precision() != op.precision())
            .define("a_along_k", !op.a.runs_down_columns())
            .define("b_along_k", !b_transposed.runs_down_columns())
            .grid(tiles * c.count(), threads(sizes))
            .local_bytes((tile_m + tile_n + 2 * pad) * tile_k * op.precision().bytes())
            .coefficient(&op.alpha)
            .matrix(&op.a)
            .matrix(&b_transposed)
            .coefficient(&op.beta)
            .matrix(c),
    )
}
