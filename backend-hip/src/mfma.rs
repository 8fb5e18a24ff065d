//! The plan of `gemm.hip`, for the matrix cores of CDNA.
//!
//! The kernel has not run on AMD hardware, so no shipped table names it. The tuner may choose it,
//! once it has checked its answers on the device.

use tessal_core::Precision;
use tessal_core::gpu::{Case, Header, Plan, Source, Variant};
use tessal_core::op::{Op, Operation};
use tessal_core::tuning::{Entry, Param, Space};

static SOURCE: Source = Source::new("tessal_gemm_mfma", include_str!("../kernels/gemm.hip"))
    .with_headers(&[Header::new("mfma.h", include_str!("../kernels/mfma.h"))]);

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

/// CDNA 2 flushes subnormal halves in these instructions, so its variant takes no halves.
pub(crate) const CDNA_2: Variant = Variant::new(SPACE.in_precisions(Precision::FIELDS), plan);
pub(crate) const CDNA_3: Variant = Variant::new(SPACE, plan);

/// The lanes in a wave of CDNA.
const WAVE: usize = 64;

/// The threads in a block, which has a wave for each part of its tile.
fn threads(entry: &Entry) -> usize {
    let [tile_m, tile_n, _, wave_m, wave_n, _] = entry.values(SIZES);
    WAVE * (tile_m / wave_m) * (tile_n / wave_n)
}

/// Whether the kernel can take an entry's sizes together.
fn go_together(entry: &Entry, precision: Precision) -> bool {
    let [tile_m, tile_n, tile_k, wave_m, wave_n, _] = entry.values(SIZES);
    let threads = threads(entry);
    let instruction_depth = if precision.is_half() { 16 } else { 4 };
    [tile_m, tile_n, tile_k, wave_m, wave_n].iter().all(|size| size.is_power_of_two())
        && (16..=tile_m).contains(&wave_m)
        && (16..=tile_n).contains(&wave_n)
        && tile_k >= instruction_depth
        // Threads cover whole lines of a slice, and each has an element of it.
        && (tile_m.max(tile_n).max(tile_k)..=tile_m.min(tile_n) * tile_k).contains(&threads)
        // A lane's sums are to stay in 128 registers.
        && wave_m * wave_n * precision.acc().bytes() <= WAVE * 128 * size_of::<u32>()
}

fn plan(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let op = if op.c.runs_down_columns() { op } else { &op.transpose() };
    let (call, [tile_m, tile_n, tile_k, _, _, pad]) = case.tuned_call(&SOURCE, SIZES)?;
    let (b_transposed, c) = (op.b.transpose(), &op.c);
    let tiles = c.rows().div_ceil(tile_m) * c.cols().div_ceil(tile_n);
    let call = call
        .define("wide_output", c.precision() != op.precision())
        .define("a_along_k", !op.a.runs_down_columns())
        .define("b_along_k", !b_transposed.runs_down_columns())
        .grid(tiles * c.count(), threads(case.entry))
        .local_bytes((tile_m + tile_n + 2 * pad) * tile_k * op.precision().bytes())
        .coefficient(&op.alpha)
        .matrix(&op.a)
        .matrix(&b_transposed)
        .coefficient(&op.beta)
        .matrix(c);
    Some(call.into())
}

#[cfg(test)]
mod tests {
    use tessal_core::device::Kind;
    use tessal_launches::Simulated;

    use crate::target::Target;

    /// A gfx942 whose tables also choose the MFMA kernel.
    fn simulated() -> Simulated {
        let target = Target::new("gfx942", super::WAVE);
        let mut device = Simulated::new("hip:0", Kind::Gpu);
        device.info.architecture = target.processor.clone();
        device.limits.local_bytes = 64 << 10;
        device.limits.has_shuffles = true;
        device.variants = target.variants();
        device.tables =
            [&[include_str!("../stand-in/tests/mfma.toml")], target.tuning_tables()].concat();
        device
    }

    #[test]
    fn every_plan_passes_what_its_kernel_declares() {
        tessal_launches::check_arguments(simulated());
    }

    #[test]
    fn the_tables_of_version_1_keep_their_meaning() {
        tessal_launches::check_migration(
            &simulated().open(),
            &["hip", "hip-cdna", "hip-mfma", "hip-rdna"],
        );
    }
}
