//! The plans of the triangular solves, `trsm.cu` and `trsv.cu`.

use tessal_core::Precision;
use tessal_core::gpu::{Case, Plan, Source, Variant};
use tessal_core::op::{Op, Operation};
use tessal_core::tuning::{SMALLEST_SPLIT, Space};

use super::{THREADS, WARP};

/// The order of the tiles into which `trsm.cu` cuts the triangle.
const TILE: usize = 8;

pub(super) const TRSM: Variant = Variant::new(
    Space::kernel("trsm", "mma", &[("order", &[32, 64, 128]), ("warps", &[1, 2, 4, 8])])
        .in_precisions(&[Precision::F64])
        .with_rule(|entry, _| {
            entry.param("order").is_some_and(|order| order % TILE == 0 && order >= SMALLEST_SPLIT)
        }),
    trsm,
);

pub(super) const TRSV: Variant = Variant::new(
    Space::kernel("trsv", "chain", &[THREADS, ("step", &[32, 64])]).with_rule(
        |entry, precision| {
            let [threads, step] = entry.values(["threads", "step"]);
            step % WARP == 0
                && threads % step == 0
                && step * step % threads == 0
                // A thread collects each word of a step's solved elements.
                && threads >= step * precision.acc().bytes() / size_of::<u32>()
        },
    ),
    trsv,
);

static TRSM_SOURCE: Source = source!("tessal_trsm_mma", "trsm.cu");
static TRSV_SOURCE: Source = source!("tessal_trsv_chain", "trsv.cu");

fn trsm(case: &Case) -> Option<Plan> {
    const WARP_COLUMNS: usize = 16;
    let Op::Trsm(op) = case.op else { return None };
    let (call, [order, warps]) = case.tuned_call(&TRSM_SOURCE, ["order", "warps"])?;
    if op.l.rows() > order {
        return None;
    }
    let tiles_down = order / TILE;
    let stored_tiles = tiles_down * (tiles_down + 1) / 2;
    let call = call
        .grid(op.b.cols().div_ceil(WARP_COLUMNS * warps) * op.b.count(), WARP * warps)
        .dynamic_local_bytes(stored_tiles * TILE * TILE * size_of::<f64>())
        .matrix(&op.l)
        .matrix(&op.b);
    Some(call.into())
}

fn trsv(case: &Case) -> Option<Plan> {
    let Op::Trsv(op) = case.op else { return None };
    let (call, [threads, step]) = case.tuned_call(&TRSV_SOURCE, ["threads", "step"])?;
    let (order, members) = (op.x.rows(), op.x.count());
    let element_bytes = op.precision().acc().bytes();
    // The scratch has a counter of blocks, and mailboxes in which stamps double an element's size.
    let call = call
        .grid(order.div_ceil(step) * members, threads)
        .local_bytes((step * (step + 3) + threads + 1) * element_bytes)
        .matrix(&op.l)
        .matrix(&op.x)
        .zeroed_scratch(size_of::<u64>() + 2 * order * members * element_bytes)
        .stall_flag();
    Some(call.into())
}
