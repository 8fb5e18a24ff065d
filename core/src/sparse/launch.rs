//! The plans of the portable kernels of sparse QR, which lie in `kernels/`.

use bytemuck::{Pod, Zeroable};

use super::op::FrontSolve;
use crate::backend::tuning::{Param, Space};
use crate::backend::{Operation, Value};
use crate::families::Op;
use crate::gpu::spaces::{are_powers_of_two, portable_in_fields};
use crate::gpu::{Case, Header, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(space("front_assembly", TUNED_THREADS), front_assembly),
    Variant::new(space("front_solve", TUNED_THREADS), front_solve),
    Variant::new(space("front_tile_qr", TUNED_THREADS), front_tile_qr),
    Variant::new(space("segmented_sum", FIXED_THREADS), segmented_sum),
];

const HEADERS: &[Header] = &[
    Header::new("geqrt.h", include_str!("kernels/geqrt.h")),
    Header::new("larfb.h", include_str!("kernels/larfb.h")),
];

const TUNED_THREADS: &[Param] = &[("threads", &[32, 64, 128, 256, 512])];
/// The parameter of an op that no timed problem launches. It lists no values for the tuner to try.
const FIXED_THREADS: &[Param] = &[("threads", &[])];

const WARP: usize = 32;

/// The space of a kernel whose blocks are a power of two of warps.
const fn space(op: &'static str, params: &'static [Param]) -> Space {
    portable_in_fields(op, params).with_rule(|entry, _| {
        are_powers_of_two(entry, ["threads"]) && entry.param("threads") >= Some(WARP)
    })
}

/// The `Tasks` of `front_tile_qr.cl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tasks {
    first_panel: i64,
    panels: i64,
    first_update: i64,
    updates: i64,
    first_applied: i64,
    blocks_per_applied: i64,
    adjoint: i64,
}

fn front_tile_qr(case: &Case) -> Option<Plan> {
    /// A block takes the right-hand sides in so many tiles, as the kernel's `SIDE_TILES` says.
    const SIDE_TILES: usize = 4;
    let Op::FrontTileQr(op) = case.op else { return None };
    // Rounding up lets smaller tiles share a compiled kernel.
    let height = op.tile[0].next_multiple_of(32);
    let width = op.tile[1].next_power_of_two().max(16);
    if height < 2 * width {
        return None;
    }
    let groups = (case.entry.param("threads")? / width).clamp(1, width.min(32));

    let (fronts, sides) = (op.fronts(), op.sides.as_ref());
    let factored = fronts.map_or(0..0, |fronts| fronts.factored.clone());
    let updated = fronts.map_or(0..0, |fronts| fronts.updated.clone());
    let applied = sides.map_or(0..0, |sides| sides.applied.clone());
    let blocks_per_applied = sides.map_or(0, |sides| sides.b.cols().div_ceil(SIDE_TILES * width));
    let blocks = factored.len() + updated.len() + applied.len() * blocks_per_applied;
    let tile_bytes = (height + width + 2) * width * op.precision().bytes();
    let call = case
        .call(source!("front_tile_qr", HEADERS))
        .define("width", width)
        .define("height", height)
        .define("groups", groups)
        .grid(blocks, width * groups)
        .local_bytes(tile_bytes + height * size_of::<i64>())
        .record(Tasks {
            first_panel: factored.start as i64,
            panels: factored.len() as i64,
            first_update: updated.start as i64,
            updates: updated.len() as i64,
            first_applied: applied.start as i64,
            blocks_per_applied: blocks_per_applied as i64,
            adjoint: sides.is_some_and(|sides| sides.adjoint).into(),
        })
        .coefficient(&Value::Host(fronts.map_or(0.0, |fronts| fronts.tolerance).into()))
        .column(&op.bundles)
        .column(&op.lists)
        .column(op.reflectors())
        // Other operands of the same types stand in for those that are absent.
        .column(fronts.map_or(op.reflectors(), |fronts| &fronts.elements))
        .column(fronts.map_or(&op.bundles, |fronts| &fronts.origins))
        .column(fronts.map_or(&op.bundles, |fronts| &fronts.live))
        .column(fronts.map_or(&op.lists, |fronts| &fronts.updates))
        .matrix(sides.map_or(op.reflectors(), |sides| &sides.b));
    Some(call.into())
}

fn front_assembly(case: &Case) -> Option<Plan> {
    /// With fewer rows than this for each multiprocessor, a row gets a block rather than a warp.
    const FEW_ROWS: usize = 16;
    let Op::FrontAssembly(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("front_assembly"), ["threads"])?;
    let row_threads = if op.made.len() < FEW_ROWS * case.limits.units { threads } else { WARP };
    let call = call
        .grid(op.made.len().div_ceil(threads / row_threads), threads)
        .integer(op.made.start)
        .integer(op.made.end)
        .integer(row_threads)
        .coefficient(&Value::Host(op.scale.into()))
        .column(&op.moves)
        .column(&op.maps)
        .column(&op.from)
        .column(&op.to);
    Some(call.into())
}

fn front_solve(case: &Case) -> Option<Plan> {
    const STRIP: usize = FrontSolve::STRIP;
    /// The most right-hand sides that a block takes.
    const MOST_SIDES: usize = 4;
    let Op::FrontSolve(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("front_solve"), ["threads"])?;
    let sides = (threads / STRIP).min(MOST_SIDES);
    let triangle = STRIP * (STRIP + 1) / 2;
    let call = call
        .define("strip", STRIP)
        .define("sides", sides)
        .grid(op.taken.len() * op.z.cols().div_ceil(sides), threads)
        .local_bytes((triangle + (threads + STRIP) * sides) * op.precision().bytes())
        .integer(op.taken.start)
        .integer(op.adjoint)
        .column(&op.strips)
        .column(&op.r)
        .matrix(&op.z);
    Some(call.into())
}

fn segmented_sum(case: &Case) -> Option<Plan> {
    let Op::SegmentedSum(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("segmented_sum"), ["threads"])?;
    let call = call
        .grid((op.to.rows() * op.to.cols()).div_ceil(threads), threads)
        .column(&op.starts)
        .column(&op.sources)
        .matrix(&op.from)
        .matrix(&op.to);
    Some(call.into())
}
