//! What the launches of the kernels that use `product.h` share.

use tessal_core::Precision;
use tessal_core::gpu::{Case, Plan, Source};
use tessal_core::op::Operand;
use tessal_core::tuning::{Entry, Param};

pub(super) const BAND: Param = ("band", &[4, 8, 16]);
pub(super) const RESIDENT: Param = ("resident", &[1, 2, 3, 4, 6]);
pub(super) const PARAMS: &[Param] = &[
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

/// A kernel with each of the `warp_*.h`: for `f64`, `c64`, plain arithmetic, and packed words.
pub(super) type Sources = [Source; 4];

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

pub(super) fn is_valid(entry: &Entry, precision: Precision) -> bool {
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

/// Starts the plan of a kernel that multiplies `a` by `b`, and gives the threads of a block.
pub(super) fn plan(
    case: &Case,
    sources: &'static Sources,
    a: &Operand,
    b: &Operand,
) -> Option<(Plan, usize)> {
    let (precision, bytes) = (a.precision(), a.precision().bytes());
    let (pack, warp) = (16 / bytes, Warp::of(precision, case.entry));
    let source = match warp {
        Warp::Mma => &sources[usize::from(precision.is_complex())],
        Warp::Fma => &sources[2],
        Warp::Words => &sources[3],
    };
    let names =
        ["tile_m", "tile_n", "tile_k", "warp_m", "warp_n", "step_k", "stages", "band", "resident"];
    let (plan, [tile_m, tile_n, tile_k, warp_m, warp_n, _, stages, ..]) =
        case.plan(source, names)?;
    let (left, right) = (Input::of(a)?, Input::of(&b.transpose())?);
    // The sizes of `Slice`, and of the sums that replace the slices at the end.
    let slice = |outer: usize, input: &Input| match (warp, input.along_k) {
        (Warp::Mma, true) => outer * (tile_k + 4),
        (Warp::Mma, false) => tile_k * (outer + 2 * pack),
        (Warp::Words, true) => outer * (tile_k + pack),
        (Warp::Words, false) => tile_k * (outer + 8),
        (Warp::Fma, _) => tile_k * (outer + pack),
    };
    let slices = stages * (slice(tile_m, &left) + slice(tile_n, &right)) * bytes;
    let sums = (tile_m * precision.acc().bytes() + 16) * tile_n;
    // An input that is transposed on its way moves an element at a time, however it is aligned.
    let aligned =
        [&left, &right].iter().all(|input| input.aligned || (input.along_k && warp == Warp::Fma));
    let plan = plan
        // It keeps the two sources that f32 has apart.
        .define("words", warp == Warp::Words)
        .define("a_along_k", left.along_k)
        .define("b_along_k", right.along_k)
        .define("a_conjugated", a.conjugated)
        .define("b_conjugated", b.conjugated)
        .define("vector", if aligned { pack } else { 1 })
        .dynamic_local_bytes(slices.max(sums));
    let takes = (aligned || !precision.is_half()) && a.cols() < 1 << 30;
    takes.then_some((plan, 32 * (tile_m / warp_m) * (tile_n / warp_n)))
}
