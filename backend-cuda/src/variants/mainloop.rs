//! What the plans of the kernels that use `mainloop.h` share.

use tessal_core::Precision;
use tessal_core::gpu::{Case, KernelCall, Source};
use tessal_core::op::Operand;
use tessal_core::tuning::{Entry, Param};

use super::{SIZE_LIMIT, WARP};

/// The rows of tiles that are taken together, as `tile.h` describes.
pub(super) const BAND: Param = ("band", &[4, 8, 16]);
/// The blocks that must fit on a multiprocessor at once.
pub(super) const RESIDENT: Param = ("resident", &[1, 2, 3, 4, 6]);
pub(super) const PARAMS: &[Param] = &[
    ("tile_m", &[32, 64, 128, 256]),
    ("tile_n", &[16, 32, 64, 128]),
    ("tile_k", &[8, 16, 32, 64]),
    ("warp_m", &[16, 32, 64]),
    ("warp_n", &[8, 16, 32, 64]),
    ("step_k", &[1, 4, 8, 16]),
    ("stages", &[2, 3, 4, 5]),
    BAND,
    RESIDENT,
];

/// How a warp multiplies, which decides the layout of the slices in shared memory.
#[derive(Clone, Copy, PartialEq)]
enum Arithmetic {
    /// `warp_f64.h` or `warp_c64.h`.
    DoubleMma,
    /// `warp_fma.h`.
    Fma,
    /// `warp_low_precision.h`.
    LowPrecisionMma,
}

impl Arithmetic {
    fn of(precision: Precision, entry: &Entry) -> Self {
        match precision {
            _ if precision.is_half() || entry.routine() == "gemm_tf32" => Self::LowPrecisionMma,
            Precision::F64 | Precision::C64 if entry.param("step_k") != Some(1) => Self::DoubleMma,
            _ => Self::Fma,
        }
    }
}

/// The 32-bit registers of a multiprocessor.
const REGISTERS: usize = 1 << 16;

/// The most registers that a thread can have.
const THREAD_REGISTERS: usize = 255;
/// The fewest registers that a thread needs beside its sums.
const OPERAND_REGISTERS: usize = 24;
/// The bytes of the widest copy or load.
const PACK_BYTES: usize = 16;

/// Whether `mainloop.h` can take an entry's sizes together.
pub(super) fn is_valid(entry: &Entry, precision: Precision) -> bool {
    let sizes = entry.values(["tile_m", "tile_n", "tile_k", "warp_m", "warp_n"]);
    let [tile_m, tile_n, tile_k, warp_m, warp_n] = sizes;
    let [step_k, stages, resident] = entry.values(["step_k", "stages", "resident"]);
    let pack = PACK_BYTES / precision.bytes();
    let arithmetic = Arithmetic::of(precision, entry);
    let ([least_m, least_n], steps): (_, &[_]) = match arithmetic {
        Arithmetic::DoubleMma => ([8 * pack, 4 * pack], &[4, 8]),
        Arithmetic::LowPrecisionMma => ([16, 16], &[2 * pack]),
        Arithmetic::Fma => ([8 * pack, 4 * pack], &[1]),
    };
    let threads = WARP * (tile_m / warp_m) * (tile_n / warp_n);
    let registers =
        warp_m * warp_n * precision.acc().bytes() / (WARP * size_of::<u32>()) + OPERAND_REGISTERS;
    // With a single tile of sums, each `mma` needs the one before. NVRTC 13.0 leaves out that wait
    // between two turns of the loop, and a product is sometimes lost.
    let is_one_chain =
        arithmetic == Arithmetic::DoubleMma && [warp_m, warp_n] == [least_m, least_n];
    sizes.iter().all(|size| size.is_power_of_two())
        && !is_one_chain
        && (least_m..=tile_m).contains(&warp_m)
        && (least_n..=tile_n).contains(&warp_n)
        && steps.contains(&step_k)
        && tile_k >= 2 * step_k
        && stages >= 2
        && threads >= tile_m.max(tile_n).max(tile_k)
        && registers <= (REGISTERS / (threads * resident)).min(THREAD_REGISTERS)
}

/// Whether an entry is valid on a device before sm_80, which has no tensor cores for doubles.
pub(super) fn is_valid_before_sm_80(entry: &Entry, precision: Precision) -> bool {
    is_valid(entry, precision) && Arithmetic::of(precision, entry) != Arithmetic::DoubleMma
}

/// An input of a product, with `k` along its columns.
struct Input {
    /// Whether `k` is the contiguous axis.
    along_k: bool,
    /// Whether every contiguous line starts on a 16-byte boundary, and also ends on one unless it
    /// runs along `k` or is of halves.
    aligned: bool,
    /// Whether the lines run across `k`, and end between two such boundaries.
    ragged: bool,
}

impl Input {
    /// Describes an operand, or returns `None` if neither of its axes is contiguous.
    fn of(operand: &Operand) -> Option<Self> {
        let layout = operand.layout;
        let (rows, cols) = (layout.rows(), layout.cols());
        let along_k = match (layout.row_stride(), layout.col_stride()) {
            (1, _) => false,
            (_, 1) => true,
            _ if cols <= 1 => true,
            _ if rows == 1 => false,
            _ => return None,
        };
        let (lines, line_stride) =
            if along_k { (rows, layout.row_stride()) } else { (cols, layout.col_stride()) };
        let bytes = |elements: usize| elements.wrapping_mul(operand.element.bytes());
        // A stride that is never taken does not count.
        let step =
            |len: usize, stride: isize| if len > 1 { bytes(stride.unsigned_abs()) } else { 0 };
        let starts = operand.address(0)
            | step(lines, line_stride)
            | step(layout.count(), layout.batch_stride());
        let ragged = !along_k && !bytes(rows).is_multiple_of(PACK_BYTES);
        Some(Self {
            along_k,
            ragged,
            aligned: starts.is_multiple_of(PACK_BYTES)
                && operand
                    .offsets
                    .as_ref()
                    .is_none_or(|offsets| offsets.are_aligned_to(PACK_BYTES))
                && (!ragged || operand.precision().is_half()),
        })
    }
}

/// Starts the call of a kernel that multiplies `a` by `b`, and returns the threads of a block too.
/// Returns `None` for inputs that `mainloop.h` cannot copy.
pub(super) fn call(
    case: &Case,
    source: &'static Source,
    a: &Operand,
    b: &Operand,
) -> Option<(KernelCall, usize)> {
    let precision = a.precision();
    let pack = PACK_BYTES / precision.bytes();
    let arithmetic = Arithmetic::of(precision, case.entry);
    let names =
        ["tile_m", "tile_n", "tile_k", "warp_m", "warp_n", "step_k", "stages", "band", "resident"];
    let (call, [tile_m, tile_n, tile_k, warp_m, warp_n, _, stages, ..]) =
        case.tuned_call(source, names)?;
    let (left, right) = (Input::of(a)?, Input::of(&b.transpose())?);
    // An input that is transposed on its way moves an element at a time, however it is aligned.
    let is_transposed = |input: &Input| input.along_k && arithmetic == Arithmetic::Fma;
    let aligned = [&left, &right].iter().all(|input| input.aligned || is_transposed(input));
    // A half is too small for an asynchronous copy.
    if (precision.is_half() && !aligned) || a.cols() >= SIZE_LIMIT {
        return None;
    }

    // The elements of a `Slice`, with the `padding` of each `warp_*.h`.
    let slice = |outer: usize, input: &Input| match (arithmetic, input.along_k) {
        (Arithmetic::DoubleMma, true) => outer * (tile_k + 4),
        (Arithmetic::DoubleMma, false) => tile_k * (outer + 2 * pack),
        (Arithmetic::LowPrecisionMma, true) => outer * (tile_k + pack),
        (Arithmetic::LowPrecisionMma, false) => tile_k * (outer + 8),
        (Arithmetic::Fma, _) => tile_k * (outer + pack),
    };
    let stage_bytes = (slice(tile_m, &left) + slice(tile_n, &right)) * precision.bytes();
    // At the end the sums take the place of the stages.
    let sum_bytes = (tile_m * precision.acc().bytes() + PACK_BYTES) * tile_n;
    let call = call
        .define("low_precision", arithmetic == Arithmetic::LowPrecisionMma)
        .define("a_along_k", left.along_k)
        .define("b_along_k", right.along_k)
        .define("a_conjugated", a.conjugated)
        .define("b_conjugated", b.conjugated)
        .define("ragged", aligned && (left.ragged || right.ragged))
        .define("vector", if aligned { pack } else { 1 })
        .dynamic_local_bytes((stages * stage_bytes).max(sum_bytes));
    Some((call, WARP * (tile_m / warp_m) * (tile_n / warp_n)))
}
