//! The launch of `gemm.cu`.

use tessal_core::gpu::{Case, Plan, Source};
use tessal_core::op::{Op, Operand, Operation};
use tessal_core::{Precision, Uplo};

static DOUBLE: Source =
    source!("tessal_gemm_pipelined", "copy_async.h", "tensor.h", "warp_mma.h", "tile.h", "gemm.cu");
static SINGLE: Source =
    source!("tessal_gemm_pipelined", "copy_async.h", "warp_fma.h", "tile.h", "gemm.cu");

/// An input of a product, with `k` along its columns.
struct Input {
    along_k: bool,
    /// Whether every line starts on a 16-byte boundary, and ends on one unless it runs along `k`.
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
                && (along_k || step(2, outer.0 as isize).is_multiple_of(16)),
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

pub(super) fn plan(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let op = if op.c.runs_down_columns() { op } else { &op.transpose() };
    let (double, bytes) = (op.precision().real() == Precision::F64, op.precision().bytes());
    let names =
        ["tile_m", "tile_n", "tile_k", "warp_m", "warp_n", "step_k", "stages", "band", "resident"];
    let (plan, [tile_m, tile_n, tile_k, warp_m, warp_n, step_k, stages, band, _]) =
        case.plan(if double { &DOUBLE } else { &SINGLE }, names)?;
    let (a, b) = (Input::of(&op.a)?, Input::of(&op.b.transpose())?);
    let (threads, pack) = (32 * (tile_m / warp_m) * (tile_n / warp_n), 16 / bytes);
    let tiles = tiles_of(&op.c, tile_m, tile_n, band);
    let (least_m, least_n, steps): (_, _, &[_]) =
        if double { (16, 8, &[4, 8]) } else { (8 * pack, 4 * pack, &[1]) };
    let valid = [tile_m, tile_n, tile_k, warp_m, warp_n].iter().all(|size| size.is_power_of_two())
        && (least_m..=tile_m).contains(&warp_m)
        && (least_n..=tile_n).contains(&warp_n)
        && steps.contains(&step_k)
        && tile_k >= 2 * step_k
        && stages >= 2
        && threads >= tile_m.max(tile_n).max(tile_k);
    // The sizes of `Slice`, and of the sums that replace the slices at the end.
    let slice = |outer: usize, input: &Input| match (double, input.along_k) {
        (true, true) => outer * (tile_k + 4),
        (true, false) => tile_k * (outer + 2 * pack),
        (false, _) => tile_k * (outer + pack),
    };
    let elements = (stages * (slice(tile_m, &a) + slice(tile_n, &b))).max((tile_m + pack) * tile_n);
    // An input that is transposed on its way moves an element at a time, however it is aligned.
    let aligned = [&a, &b].iter().all(|input| input.aligned || (input.along_k && !double));
    let takes = op.precision() == op.precision().acc() && op.a.cols().max(tiles) < 1 << 30;
    (valid && takes).then(|| {
        plan.define("a_along_k", a.along_k)
            .define("b_along_k", b.along_k)
            .define("vector", if aligned { pack } else { 1 })
            .grid(tiles * op.c.count(), threads)
            .dynamic_local_bytes(elements * bytes)
            .coefficient(&op.alpha)
            .matrix(&op.a)
            .matrix(&op.b)
            .coefficient(&op.beta)
            .matrix(&op.c)
            .integer(tiles)
    })
}
