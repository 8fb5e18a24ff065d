//! The launches of the kernels in `kernels/`. All need sm_80, and clusters need sm_90.

use tessal_core::gpu::{Case, Grouping, Plan, Source, Variant};
use tessal_core::op::{Op, Operand, Operation};
use tessal_core::{Precision, Uplo};

pub(crate) const VARIANTS: &[Variant] = &[
    Variant::new("gemm", "mma", gemm),
    Variant::new("getrf", "cluster", |case| getrf(case, true)),
    Variant::new("getrf", "cooperative", |case| getrf(case, false)),
    Variant::new("trsm", "mma", trsm),
];

const TENSOR: &str = include_str!("../kernels/tensor.h");
static GEMM: Source = Source::new("tessal_gemm_mma", &[TENSOR, include_str!("../kernels/gemm.cu")]);
static TRSM: Source = Source::new("tessal_trsm_mma", &[TENSOR, include_str!("../kernels/trsm.cu")]);
static GETRF: Source = Source::new(
    "tessal_getrf_registers",
    &[include_str!("../kernels/election.h"), include_str!("../kernels/getrf.cu")],
);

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
            if len > 1 { stride.unsigned_abs() * operand.element.bytes() } else { 0 }
        };
        let starts = operand.address(0)
            | step(lines, line_stride)
            | step(layout.count(), layout.batch_stride());
        Some(Self {
            along_k,
            aligned: starts.is_multiple_of(16) && (along_k || outer.0.is_multiple_of(2)),
        })
    }
}

/// The tiles of one member, as `locate` in the kernel numbers them.
fn tiles_of(c: &Operand, tile_m: usize, tile_n: usize, band: usize) -> usize {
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

fn gemm(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let contiguous = |c: &Operand| c.layout.row_stride() == 1 || c.rows() == 1;
    let straight = contiguous(&op.c) && (op.c.rows() > 1 || op.c.layout.col_stride() != 1);
    let op = if straight { op } else { &op.transpose() };
    let names =
        ["tile_m", "tile_n", "tile_k", "warp_m", "warp_n", "mma_k", "stages", "band", "resident"];
    let (plan, [tile_m, tile_n, tile_k, warp_m, warp_n, mma_k, stages, band, _]) =
        case.plan(&GEMM, names)?;
    let (a, b) = (Input::of(&op.a)?, Input::of(&op.b.transpose())?);
    let complex = op.precision().is_complex();
    let threads = 32 * (tile_m / warp_m) * (tile_n / warp_n);
    let tiles = tiles_of(&op.c, tile_m, tile_n, band);
    let valid = [tile_m, tile_n, tile_k, warp_m, warp_n].iter().all(|size| size.is_power_of_two())
        && (16..=tile_m).contains(&warp_m)
        && (8..=tile_n).contains(&warp_n)
        && [4, 8].contains(&mma_k)
        && tile_k >= 2 * mma_k
        && stages >= 2
        && threads >= tile_m.max(tile_n).max(tile_k);
    let takes = op.precision().real() == Precision::F64
        && contiguous(&op.c)
        && op.a.cols().max(tiles) < 1 << 30;
    let slice = |outer: usize, input: &Input| match input.along_k {
        true => outer * (tile_k + 4),
        false => tile_k * (outer + if complex { 2 } else { 4 }),
    };
    (valid && takes).then(|| {
        plan.define("a_along_k", a.along_k)
            .define("b_along_k", b.along_k)
            .define("vector", 1 + usize::from(!complex && a.aligned && b.aligned))
            .grid(tiles * op.c.count(), threads)
            .dynamic_local_bytes(
                stages * (slice(tile_m, &a) + slice(tile_n, &b)) * op.precision().bytes(),
            )
            .coefficient(&op.alpha)
            .matrix(&op.a)
            .matrix(&op.b)
            .coefficient(&op.beta)
            .matrix(&op.c)
            .integer(tiles)
    })
}

fn getrf(case: &Case, cluster: bool) -> Option<Plan> {
    let Op::Getrf(op) = case.op else { return None };
    let (plan, [threads, rows, strip, width]) =
        case.plan(&GETRF, ["threads", "rows", "strip", "width"])?;
    let (blocks, count, bytes) =
        (op.a.rows().div_ceil(threads * rows), op.a.count(), op.precision().bytes());
    let nominee_bytes = 16 + strip * bytes;
    let grouping = match blocks {
        1 => Grouping::Independent,
        _ if cluster => Grouping::Clusters(blocks),
        _ => Grouping::Cooperative,
    };
    let cluster_blocks = if cluster { case.limits.cluster_blocks } else { 0 };
    // Two sets of boxes, which double each word with a stamp.
    let mail_bytes =
        if grouping == Grouping::Cooperative { count * blocks * 4 * nominee_bytes } else { 0 };
    let nominees = 2 * (threads / 32 + cluster_blocks) + 1;
    let valid = threads % 32 == 0
        && strip % 8 == 0
        && width % strip == 0
        && width <= threads + strip
        && nominee_bytes <= 32 * 16;
    (valid && op.a.cols() <= width).then(|| {
        plan.define("cluster", cluster_blocks)
            .grid(blocks * count, threads)
            .local_bytes((nominees + width + 1) * nominee_bytes + 4 * width)
            .grouping(grouping)
            .matrix(&op.a)
            .matrix(&op.pivots)
            .matrix(&op.status)
            .integer(op.first)
            .integer(blocks)
            .zeroed_workspace(mail_bytes)
            .then(op.interchanges())
    })
}

fn trsm(case: &Case) -> Option<Plan> {
    let Op::Trsm(op) = case.op else { return None };
    let (plan, [order, warps]) = case.plan(&TRSM, ["order", "warps"])?;
    let tiles = order / 8;
    (op.precision() == Precision::F64 && order % 8 == 0 && op.l.rows() <= order).then(|| {
        plan.grid(op.b.cols().div_ceil(16 * warps) * op.b.count(), 32 * warps)
            .dynamic_local_bytes(tiles * (tiles + 1) / 2 * 64 * size_of::<f64>())
            .matrix(&op.l)
            .matrix(&op.b)
    })
}
