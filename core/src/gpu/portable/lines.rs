//! The launches of the kernels that sum each line of a matrix to one result, as in `lines.h`.

use super::{ITEMS, RESIDENT, THREADS, are_powers_of_two, lane_shift};
use crate::backend::tuning::{Param, Space};
use crate::backend::{Operand, Operation};
use crate::base::Structure;
use crate::families::Op;
use crate::gpu::plan::{Case, Plan, Source, Variant};
use crate::routines::blas1::op::Reduction;
use crate::routines::blas2::op::Gemv;

const fn summing(routine: &'static str) -> Space {
    const RUN: Param = ("run", &[1, 8, 16, 32, 64, 128]);
    const SPREAD: Param = ("spread", &[1, 2, 4, 8, 16, 32]);
    Space::kernel(routine, "portable", &[THREADS, ITEMS, RESIDENT, RUN, SPREAD]).with_rule(
        |entry, _| {
            are_powers_of_two(entry, ["threads", "run"])
                && entry.param("run") <= entry.param("threads")
        },
    )
}

const TILED: &[Param] = &[
    THREADS,
    ("tile", &[32, 64, 128, 256]),
    ("lanes", &[8, 16, 32]),
    ("kept", &[1, 8, 16, 32]),
    ("items", &[1, 2, 4]),
    RESIDENT,
];

pub(super) const DOT: Variant = Variant::new(summing("dot"), dot);
pub(super) const GEMV: Variant = Variant::new(summing("gemv"), gemv);
pub(super) const REDUCE: Variant = Variant::new(summing("reduce"), reduce);
pub(super) const SYMV: Variant = Variant::new(summing("symv"), gemv);
pub(super) const SYMV_TILED: Variant = Variant::new(
    Space::kernel("symv", "tiled", TILED).with_rule(|entry, _| {
        let names = ["threads", "tile", "lanes", "kept", "items"];
        let [threads, tile, lanes, kept, items] = entry.values(names);
        are_powers_of_two(entry, names)
            && (kept..=threads.min(tile)).contains(&lanes)
            && (kept == lanes || lanes <= 32)
            && items * threads <= tile * lanes
            && tile <= 16 * lanes
    }),
    symv,
);

/// The size of a `Tally` of `reduce.cl`, at most.
const TALLY_BYTES: usize = 32;

/// Rows that threads keep in step, by starting each at a multiple of this.
const GRAIN: usize = 32;

/// A thread that would add more terms than the first, and so lose digits, gets parts of the second.
const LONGEST_RUN: usize = 4096;
const SHORT_RUN: usize = 512;

/// The `Lines` of `lines.h`.
struct Lines {
    in_member: usize,
    all: usize,
    parts: usize,
    depth: usize,
    threads: usize,
    /// The blocks of the first pass.
    blocks: usize,
    shift: usize,
    along: bool,
}

impl Lines {
    /// Starts a plan for the columns of `a`, of which `len` elements each are summed.
    fn share(
        case: &Case,
        source: &'static Source,
        a: &Operand,
        len: usize,
    ) -> Option<(Plan, Self)> {
        let (plan, [threads, items, _]) = case.plan(source, ["threads", "items", "resident"])?;
        let (run, spread) = (case.entry.param("run")?, case.entry.param("spread")?);
        let (all, along) = (a.cols() * a.count(), a.runs_down_columns());
        let wanted = (case.limits.units * spread * threads).div_ceil(all);
        let shift = match along {
            // Four lanes read a whole memory sector.
            true => lane_shift(len.div_ceil(items).max(len.min(4)), wanted.clamp(run, threads)),
            false => lane_shift(len.div_ceil(items).min(wanted), threads >> lane_shift(all, run)),
        };
        // A part is worth a second pass only if its threads take several turns.
        let parts = (wanted >> shift).min(len / ((4 * items) << shift)).max(1);
        let is_long = len / parts > LONGEST_RUN << shift;
        let parts = if is_long { len.div_ceil(SHORT_RUN << shift) } else { parts };
        let depth = len.div_ceil(parts).max(1).next_multiple_of(items << shift);
        let parts = len.div_ceil(depth).max(1);
        let blocks = all.div_ceil(threads >> shift) * parts;
        Some((plan, Self { in_member: a.cols(), all, parts, depth, threads, blocks, shift, along }))
    }

    /// Adds the grid, the `Lines` and the scratch, for parts of `bytes` each. If `parts_along`, those
    /// of a line are next to each other.
    fn add_to(self, plan: Plan, bytes: usize, parts_along: bool) -> Plan {
        let Self { in_member, all, parts, depth, threads, blocks, shift, along } = self;
        let most =
            if parts_along { threads } else { threads >> lane_shift(all, GRAIN.min(threads)) };
        let second = lane_shift(parts.div_ceil(4), most);
        let lanes = [shift, along.into(), second, parts_along.into()];
        let split = usize::from(parts > 1);
        plan.define("log_threads", threads.ilog2() as usize)
            .grid(blocks, threads)
            .later_passes(1, split * all.div_ceil(threads >> second))
            .local_bytes(threads * bytes)
            .integers([
                in_member, all, parts, depth, blocks, lanes[0], lanes[1], lanes[2], lanes[3],
            ])
            .scratch(split * all * parts * bytes)
    }
}

/// `kind` and `option` are those of `reduce.cl`.
fn tally(case: &Case, [kind, option]: [usize; 2], [a, b, out]: [&Operand; 3]) -> Option<Plan> {
    let (plan, lines) = Lines::share(case, source!("reduce", "lines.h"), a, a.rows())?;
    let plan = lines.add_to(plan, TALLY_BYTES, true).define("kind", kind);
    Some(plan.integer(option).matrix(a).matrix(b).matrix(out))
}

fn dot(case: &Case) -> Option<Plan> {
    let Op::Dot(op) = case.op else { return None };
    tally(case, [0, 0], [&op.x, &op.y, &op.out])
}

fn reduce(case: &Case) -> Option<Plan> {
    let Op::Reduce(op) = case.op else { return None };
    let choice = match op.reduction {
        Reduction::Sum => [1, 0],
        Reduction::SumOfParts => [1, 1],
        Reduction::Max => [1, 2],
        Reduction::MaxOfParts => [1, 3],
        Reduction::Euclidean => [2, 0],
        Reduction::Largest => [3, 0],
        Reduction::Smallest => [3, 1],
    };
    tally(case, choice, [&op.a, &op.a, &op.out])
}

fn with_operands(plan: Plan, op: &Gemv, a: &Operand) -> Plan {
    plan.define("grows", a.layout.growth() != [0, 0])
        .coefficient(&op.alpha)
        .matrix(a)
        .matrix(&op.x)
        .coefficient(&op.beta)
        .matrix(&op.y)
}

fn gemv(case: &Case) -> Option<Plan> {
    let Op::Gemv(op) = case.op else { return None };
    let width = op.a.width();
    let grain = if op.a.runs_down_columns() && width >= GRAIN { GRAIN } else { 1 };
    let len = op.a.cols().min(width + grain - 1);
    let source = source!("gemv", "lines.h", "rows.h");
    let (plan, lines) = Lines::share(case, source, &op.a.transpose(), len)?;
    let plan = lines.add_to(plan, op.precision().acc().bytes(), false).integer(grain);
    Some(with_operands(plan, op, &op.a).define("both_sides", op.a.structure.is_mirrored()))
}

fn symv(case: &Case) -> Option<Plan> {
    let Op::Gemv(op) = case.op else { return None };
    let source = source!("symv", "lines.h", "rows.h");
    let names = ["threads", "tile", "lanes", "kept", "items", "resident"];
    let (plan, [threads, tile, lanes, kept, ..]) = case.plan(source, names)?;
    // A symmetric matrix is its transpose, and a Hermitian one its adjoint.
    let a = match op.a.structure {
        _ if op.a.layout.growth()[0] == 0 && op.a.runs_down_columns() => op.a.clone(),
        Structure::Hermitian(_) => op.a.transpose().conjugate(),
        _ => op.a.transpose(),
    };
    let (tiles, bytes) = (a.rows().div_ceil(tile), op.precision().acc().bytes());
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
        shift: 0,
        along: false,
    };
    let plan = lines.add_to(plan, bytes, false).integer(reach);
    Some(with_operands(plan, op, &a).local_bytes((threads / lanes + (kept | 1)) * tile * bytes))
}
