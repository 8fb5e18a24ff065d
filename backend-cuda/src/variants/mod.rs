//! The launches of the kernels in `kernels/`. All need sm_80, and clusters and `wgmma` need sm_90.

/// A source from files in `kernels/`.
macro_rules! source {
    ($name:literal, $($file:literal),+) => {
        tessal_core::gpu::Source::new($name, &[$(include_str!(concat!("../../kernels/", $file))),+])
    };
}

/// The `product::Sources` of a kernel.
macro_rules! sources {
    ($name:literal, $($file:literal),+) => {[
        source!($name, "copy_async.h", "tensor.h", "warp_mma.h", "tile.h", "product.h", $($file),+),
        source!($name, "copy_async.h", "tensor.h", "warp_complex.h", "tile.h", "product.h", $($file),+),
        source!($name, "copy_async.h", "warp_fma.h", "tile.h", "product.h", $($file),+),
        source!($name, "copy_async.h", "tensor.h", "warp_words.h", "tile.h", "product.h", $($file),+),
    ]};
}

mod gemm;
mod potrf;
mod product;
mod wgmma;

use tessal_core::Precision;
use tessal_core::gpu::{Case, Grouping, Plan, Source, Variant};
use tessal_core::op::{Op, Operation};
use tessal_core::tuning::{Param, SMALLEST_SPLIT, Space};

pub(crate) const VARIANTS: &[Variant] = &[
    gemm::PIPELINED,
    gemm::SMALL,
    gemm::TF32,
    wgmma::OF_HALVES,
    wgmma::TF32,
    potrf::BATCH,
    potrf::CHAIN,
    Variant::new(panel("cluster"), |case| getrf(case, true)),
    Variant::new(panel("cooperative"), |case| getrf(case, false)),
    Variant::new(
        Space::kernel("trsm", "mma", &[("order", &[32, 64, 128]), ("warps", &[1, 2, 4, 8])])
            .in_precisions(&[Precision::F64])
            .with_rule(|entry, _| {
                entry.param("order").is_some_and(|n| n % 8 == 0 && n >= SMALLEST_SPLIT)
            }),
        trsm,
    ),
    Variant::new(
        Space::kernel("trsv", "chain", &[THREADS, ("step", &[32, 64])]).with_rule(
            |entry, precision| {
                let [threads, step] = entry.values(["threads", "step"]);
                step % 32 == 0
                    && threads % step == 0
                    && step * step % threads == 0
                    && threads >= step * precision.acc().bytes() / 4
            },
        ),
        trsv,
    ),
];

const THREADS: Param = ("threads", &[128, 256, 512]);

const fn panel(variant: &'static str) -> Space {
    const PARAMS: &[Param] =
        &[THREADS, ("rows", &[1, 2]), ("strip", &[8, 16, 32]), ("width", &[16, 32, 64, 128])];
    Space::kernel("getrf", variant, PARAMS).in_precisions(Precision::FIELDS).with_rule(
        |entry, precision| {
            let [threads, strip, width] = entry.values(["threads", "strip", "width"]);
            threads % 32 == 0
                && strip % 8 == 0
                && width % strip == 0
                && (SMALLEST_SPLIT..=threads + strip).contains(&width)
                && nominee_bytes(strip, precision) <= 32 * 16
        },
    )
}

/// The size of a `Nominee` of `election.h`.
fn nominee_bytes(strip: usize, precision: Precision) -> usize {
    16 + strip * precision.bytes()
}

static TRSM: Source = source!("tessal_trsm_mma", "copy_async.h", "tensor.h", "trsm.cu");
static TRSV: Source = source!("tessal_trsv_chain", "shuffle.h", "trsv.cu");
static GETRF: Source = source!("tessal_getrf_registers", "hopper.h", "election.h", "getrf.cu");

fn getrf(case: &Case, cluster: bool) -> Option<Plan> {
    let Op::Getrf(op) = case.op else { return None };
    let (plan, [threads, rows, strip, width]) =
        case.plan(&GETRF, ["threads", "rows", "strip", "width"])?;
    let interchanges = op.interchanges()?;
    let (blocks, count) = (op.a.rows().div_ceil(threads * rows), op.a.count());
    let nominee_bytes = nominee_bytes(strip, op.precision());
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
    (op.a.cols() <= width).then(|| {
        plan.define("cluster", cluster_blocks)
            .grid(blocks * count, threads)
            .local_bytes((nominees + width + 1) * nominee_bytes + 4 * width)
            .grouping(grouping)
            .matrix(&op.a)
            .matrix(&interchanges.pivots)
            .matrix(&op.status)
            .integer(op.first)
            .integer(blocks)
            .zeroed_scratch(mail_bytes)
            .then(interchanges)
    })
}

fn trsm(case: &Case) -> Option<Plan> {
    let Op::Trsm(op) = case.op else { return None };
    let (plan, [order, warps]) = case.plan(&TRSM, ["order", "warps"])?;
    let tiles = order / 8;
    (op.l.rows() <= order).then(|| {
        plan.grid(op.b.cols().div_ceil(16 * warps) * op.b.count(), 32 * warps)
            .dynamic_local_bytes(tiles * (tiles + 1) / 2 * 64 * size_of::<f64>())
            .matrix(&op.l)
            .matrix(&op.b)
    })
}

fn trsv(case: &Case) -> Option<Plan> {
    let Op::Trsv(op) = case.op else { return None };
    let (plan, [threads, step]) = case.plan(&TRSV, ["threads", "step"])?;
    let (order, count, bytes) = (op.x.rows(), op.x.count(), op.precision().acc().bytes());
    Some(
        plan.grid(order.div_ceil(step) * count, threads)
            .local_bytes((step * (step + 3) + threads + 1) * bytes)
            .matrix(&op.l)
            .matrix(&op.x)
            .zeroed_scratch(size_of::<u64>() + 2 * order * count * bytes),
    )
}
