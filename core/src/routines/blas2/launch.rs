//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::Gemv;
use crate::backend::tuning::{Param, Space};
use crate::backend::{Operand, Operation};
use crate::base::Structure;
use crate::families::Op;
use crate::gpu::mapping::elementwise::{self, Walk};
use crate::gpu::mapping::lines::{self, LINES_IN_STEP, LineThreads, Lines, PartialSums};
use crate::gpu::spaces::{ITEMS, RESIDENT, THREADS, are_powers_of_two, portable};
use crate::gpu::{Case, Header, KernelCall, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(lines::space("gemv"), gemv),
    Variant::new(lines::space("symv"), gemv),
    Variant::new(TILED_SYMV, tiled_symv),
    Variant::new(elementwise::space("ger", &[THREADS, ITEMS, RESIDENT]), ger),
    Variant::new(TRSV, trsv),
];

const HEADERS: &[Header] = &[Header::new("row_product.h", include_str!("kernels/row_product.h"))];

/// Adds the arguments with which `gemv.cl` and `symv.cl` end. `a` is the op's matrix as the kernel
/// is to see it.
fn with_operands(call: KernelCall, op: &Gemv, a: &Operand) -> KernelCall {
    call.define("packed", a.layout.growth() != [0, 0])
        .coefficient(&op.alpha)
        .matrix(a)
        .matrix(&op.x)
        .coefficient(&op.beta)
        .matrix(&op.y)
}

fn gemv(case: &Case) -> Option<Plan> {
    let Op::Gemv(op) = case.op else { return None };
    // The threads of neighbouring rows read the same column if the rows start at multiples of this.
    let width = op.a.width();
    let grain = if op.a.runs_down_columns() && width >= LINES_IN_STEP { LINES_IN_STEP } else { 1 };
    let len = op.a.cols().min(width + grain - 1);
    let partial_sums = PartialSums { bytes: op.precision().acc().bytes(), along: false };
    let source = source!("gemv", HEADERS);
    let (call, lines) = Lines::of_columns(case, source, &op.a.transpose(), len, partial_sums)?;
    let call = with_operands(lines.add_to(call).integer(grain), op, &op.a);
    Some(lines.plan(call.define("both_sides", op.a.structure.is_mirrored())))
}

const TILED_SYMV_PARAMS: &[Param] = &[
    THREADS,
    ("tile", &[32, 64, 128, 256]),
    ("lanes", &[8, 16, 32]),
    ("kept", &[1, 8, 16, 32]),
    ("items", &[1, 2, 4]),
    RESIDENT,
];

const TILED_SYMV: Space =
    Space::kernel("symv", "tiled", TILED_SYMV_PARAMS).with_rule(|entry, _| {
        let names = ["threads", "tile", "lanes", "kept", "items"];
        let [threads, tile, lanes, kept, items] = entry.values(names);
        are_powers_of_two(entry, names)
        && (kept..=threads.min(tile)).contains(&lanes)
        // A shuffle reaches only 32 lanes.
        && (kept == lanes || lanes <= 32)
        && items * threads <= tile * lanes
        && tile <= 16 * lanes
    });

fn tiled_symv(case: &Case) -> Option<Plan> {
    let Op::Gemv(op) = case.op else { return None };
    let names = ["threads", "tile", "lanes", "kept", "items", "resident"];
    let (call, [threads, tile, lanes, kept, ..]) =
        case.tuned_call(source!("symv", HEADERS), names)?;
    // The kernel reads down columns. A symmetric matrix is its transpose, and a Hermitian one its
    // adjoint.
    let a = match op.a.structure {
        _ if op.a.layout.growth()[0] == 0 && op.a.runs_down_columns() => op.a.clone(),
        Structure::Hermitian(_) => op.a.transpose().conjugate(),
        _ => op.a.transpose(),
    };
    let tiles = a.rows().div_ceil(tile);
    let sum_bytes = op.precision().acc().bytes();
    // The distance from the diagonal, in tiles, of the furthest stored tile.
    let reach = a.layout.band().map_or(tiles, |[below, above]| (below + above).div_ceil(tile));
    let reach = reach.min(tiles - 1);
    let lines = Lines {
        in_member: a.rows(),
        all: a.rows() * a.count(),
        // Even a single part goes through the second pass.
        parts: tiles.min(2 * reach + 1).max(2),
        depth: tile,
        threads,
        blocks: tiles * (reach + 1) * a.count(),
        // The first pass goes by tiles, and does not read this.
        first_pass: LineThreads { shift: 0, along: false },
        partial_sums: PartialSums { bytes: sum_bytes, along: false },
    };
    let call = with_operands(lines.add_to(call).integer(reach), op, &a);
    let (subgroups, pitch) = (threads / lanes, kept | 1);
    Some(lines.plan(call.local_bytes((subgroups + pitch) * tile * sum_bytes)))
}

fn ger(case: &Case) -> Option<Plan> {
    let Op::Ger(op) = case.op else { return None };
    let walk = Walk::over(case, source!("ger"), &op.a)?;
    let (x, y) = if walk.transposed { (&op.y, &op.x) } else { (&op.x, &op.y) };
    let walk = walk
        .coefficient(&op.alpha)
        .matrix_as_given(x)
        .matrix_as_given(y)
        .matrix(&op.a)
        .integer(op.rank_two);
    Some(walk.call.define("resident", case.entry.param("resident")?).into())
}

const TRSV: Space =
    portable("trsv", &[THREADS, ("step", &[8, 16, 32]), ITEMS]).with_rule(|entry, _| {
        let [threads, step] = entry.values(["threads", "step"]);
        threads.is_power_of_two() && threads % step == 0 && (step * step) % threads == 0
    });

fn trsv(case: &Case) -> Option<Plan> {
    let Op::Trsv(op) = case.op else { return None };
    let (call, [threads, step, _]) =
        case.tuned_call(source!("trsv", HEADERS), ["threads", "step", "items"])?;
    let call = call
        .define("log_threads", threads.ilog2() as usize)
        .define("packed", true)
        .grid(op.x.count(), threads)
        .local_bytes((step * (step + 2) + threads) * op.precision().acc().bytes())
        .matrix(&op.l)
        .matrix(&op.x);
    Some(call.into())
}
