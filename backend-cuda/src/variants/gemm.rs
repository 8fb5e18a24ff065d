//! The launches of `gemm.cu` and `gemm_small.cu`.

use tessal_core::gpu::{Case, Plan, Source, Variant};
use tessal_core::op::{Gemm, Op, Operand, Operation};
use tessal_core::tuning::{Entry, Param, Space};
use tessal_core::{Precision, Uplo};

pub(super) const HALVES: &[Precision] = &[Precision::F16, Precision::Bf16];
pub(super) const BAND: Param = ("band", &[4, 8, 16]);
const RESIDENT: Param = ("resident", &[1, 2, 3, 4, 6]);
const PARAMS: &[Param] = &[
    ("tile_m", &[32, 64, 128, 256]),
    ("tile_n", &[16, 32, 64, 128]),
    ("tile_k", &[8, 16, 32]),
    ("warp_m", &[16, 32, 64]),
    ("warp_n", &[8, 16, 32, 64]),
    ("step_k", &[1, 4, 8, 16]),
    ("stages", &[2, 3, 4, 5]),
    BAND,
    RESIDENT,
];

pub(super) const PIPELINED: Variant = Variant::new(
    Space::kernel("gemm", "pipelined", PARAMS).aligned_only_in(HALVES).with_rule(is_valid),
    plan,
);
pub(super) const TF32: Variant = Variant::new(
    Space::kernel("gemm_tf32", "pipelined", PARAMS)
        .in_precisions(&[Precision::F32])
        .with_rule(is_valid),
    plan,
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

static DOUBLE: Source =
    source!("tessal_gemm_pipelined", "copy_async.h", "tensor.h", "warp_mma.h", "tile.h", "gemm.cu");
static SINGLE: Source =
    source!("tessal_gemm_pipelined", "copy_async.h", "warp_fma.h", "tile.h", "gemm.cu");

static COMPLEX: Source = source!(
    "tessal_gemm_pipelined",
    "copy_async.h",
    "tensor.h",
    "warp_complex.h",
    "tile.h",
    "gemm.cu"
);
static WORDS: Source = source!(
    "tessal_gemm_pipelined",
    "copy_async.h",
    "tensor.h",
    "warp_words.h",
    "tile.h",
    "gemm.cu"
);
static UNSTAGED: Source = source!("tessal_gemm_small", "tensor.h", "gemm_small.cu");

/// How the `warp_*.h` that multiplies lays out its slices.
#[derive(Clone, Copy, PartialEq)]
enum Warp {
    Mma,
    Fma,
    Words,
}

impl Warp {
    fn of(precision: Precision, entry: &Entry) -> Self {
        match precision {
            Precision::F64 | Precision::C64 => Self::Mma,
            _ if precision.is_half() || entry.routine() == "gemm_tf32" => Self::Words,
            _ => Self::Fma,
        }
    }
}

/// The 32-bit registers of a multiprocessor.
const REGISTERS: usize = 1 << 16;

fn is_valid(entry: &Entry, precision: Precision) -> bool {
    let sizes = entry.values(["tile_m", "tile_n", "tile_k", "warp_m", "warp_n"]);
    let [tile_m, tile_n, tile_k, warp_m, warp_n] = sizes;
    let [step_k, stages, resident] = entry.values(["step_k", "stages", "resident"]);
    let pack = 16 / precision.bytes();
    let warp = Warp::of(precision, entry);
    let ([least_m, least_n], steps): (_, &[_]) = match warp {
        Warp::Mma => ([8 * pack, 4 * pack], &[4, 8]),
        Warp::Words => ([16, 16], &[2 * pack]),
        Warp::Fma => ([8 * pack, 4 * pack], &[1]),
    };
    let threads = 32 * (tile_m / warp_m) * (tile_n / warp_n);
    // The sums alone must leave a thread room for its operands.
    let registers = warp_m * warp_n * precision.acc().bytes() / (32 * 4) + 24;
    // With a single tile of sums, each `mma` needs the one before. NVRTC 13.0 leaves out that wait
    // between two turns of the loop, and a product is sometimes lost.
    let is_one_chain = warp == Warp::Mma && [warp_m, warp_n] == [least_m, least_n];
    sizes.iter().all(|size| size.is_power_of_two())
        && !is_one_chain
        && (least_m..=tile_m).contains(&warp_m)
        && (least_n..=tile_n).contains(&warp_n)
        && steps.contains(&step_k)
        && tile_k >= 2 * step_k
        && stages >= 2
        && threads >= tile_m.max(tile_n).max(tile_k)
        && registers <= (REGISTERS / (threads * resident)).min(255)
}

/// An input of a product, with `k` along its columns.
struct Input {
    along_k: bool,
    /// Whether every line starts on a 16-byte boundary, and ends on one unless it runs along `k` or
    /// is of halves.
    aligned: bool,
}

impl Input {
    /// None if neither axis is contiguous.
    fn of(operand: &Operand) -> Option<Self> {
        let layout = operand.layout;
        let (outer, k) =
            ((layout.rows(), layout.row_stride()), (layout.cols(), layout.col_stride()));
        let (along_k, (lines, line_stride)) = match (outer, k) {
            ((_, 1), _) => (false, k),
            (_, (_, 1) | (0 | 1, _)) => (true, outer),
            ((1, _), _) => (false, k),
            _ => return None,
        };
        let step = |len: usize, stride: isize| {
            if len > 1 { stride.unsigned_abs().wrapping_mul(operand.element.bytes()) } else { 0 }
        };
        let starts = operand.address(0)
            | step(lines, line_stride)
            | step(layout.count(), layout.batch_stride());
        Some(Self {
            along_k,
            aligned: starts.is_multiple_of(16)
                && operand.offsets.as_ref().is_none_or(|offsets| offsets.are_aligned_to(16))
                && (along_k
                    || operand.precision().is_half()
                    || step(2, outer.0 as isize).is_multiple_of(16)),
        })
    }
}

/// The tiles of one member, as `locate` in `tile.h` numbers them.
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
pub(super) fn with_operands(plan: Plan, op: &Gemm) -> Plan {
    plan.define("wide_output", op.c.precision() != op.precision())
        .coefficient(&op.alpha)
        .matrix(&op.a)
        .matrix(&op.b)
        .coefficient(&op.beta)
        .matrix(&op.c)
}

fn plan(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let op = if op.c.runs_down_columns() { op } else { &op.transpose() };
    let (precision, bytes) = (op.precision(), op.precision().bytes());
    let pack = 16 / bytes;
    let warp = Warp::of(precision, case.entry);
    let source = match warp {
        Warp::Mma if precision.is_complex() => &COMPLEX,
        Warp::Mma => &DOUBLE,
        Warp::Words => &WORDS,
        Warp::Fma => &SINGLE,
    };
    let names =
        ["tile_m", "tile_n", "tile_k", "warp_m", "warp_n", "step_k", "stages", "band", "resident"];
    let (plan, [tile_m, tile_n, tile_k, warp_m, warp_n, _, stages, band, _]) =
        case.plan(source, names)?;
    let (a, b) = (Input::of(&op.a)?, Input::of(&op.b.transpose())?);
    let threads = 32 * (tile_m / warp_m) * (tile_n / warp_n);
    let tiles = tiles_of(&op.c, tile_m, tile_n, band);
    // The sizes of `Slice`, and of the sums that replace the slices at the end.
    let slice = |outer: usize, input: &Input| match (warp, input.along_k) {
        (Warp::Mma, true) => outer * (tile_k + 4),
        (Warp::Mma, false) => tile_k * (outer + 2 * pack),
        (Warp::Words, true) => outer * (tile_k + pack),
        (Warp::Words, false) => tile_k * (outer + 8),
        (Warp::Fma, _) => tile_k * (outer + pack),
    };
    let slices = stages * (slice(tile_m, &a) + slice(tile_n, &b)) * bytes;
    let sums = (tile_m * precision.acc().bytes() + 16) * tile_n;
    // An input that is transposed on its way moves an element at a time, however it is aligned.
    let aligned =
        [&a, &b].iter().all(|input| input.aligned || (input.along_k && warp == Warp::Fma));
    let takes = (aligned || !precision.is_half()) && op.a.cols().max(tiles) < 1 << 30;
    takes.then(|| {
        with_operands(plan, op)
            // It keeps the two sources that f32 has apart.
            .define("tf32", op.tf32)
            .define("a_along_k", a.along_k)
            .define("b_along_k", b.along_k)
            .define("a_conjugated", op.a.conjugated)
            .define("b_conjugated", op.b.conjugated)
            .define("vector", if aligned { pack } else { 1 })
            .grid(tiles * op.c.count(), threads)
            .dynamic_local_bytes(slices.max(sums))
            .integer(tiles)
    })
}

fn small(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let op = if op.c.runs_down_columns() { op } else { &op.transpose() };
    let (plan, [warp_m, warp_n, _, warps, _]) =
        case.plan(&UNSTAGED, ["warp_m", "warp_n", "depth", "warps", "resident"])?;
    let tiles = op.c.rows().div_ceil(warp_m) * op.c.cols().div_ceil(warp_n) * op.c.count();

    let sizes = [tiles, op.c.rows(), op.c.cols(), op.a.cols()];
    (sizes.iter().all(|&size| size < 1 << 30))
        .then(|| with_operands(plan, op).grid(tiles.div_ceil(warps), 32 * warps).integer(tiles))
}
