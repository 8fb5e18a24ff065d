//! The launches of the kernels in which a crew holds a member in registers, as `kernels/crew.h` lays it out.

use super::are_powers_of_two;
use super::factor::of_fields;
use crate::backend::tuning::{Param, SMALLEST_SPLIT, Space};
use crate::backend::{Operand, Operation, Value, size_class};
use crate::families::Op;
use crate::gpu::plan::{Case, Plan, Source, Variant};
use crate::routines::cholesky::op::Potrf;

macro_rules! of_crews {
    ($name:literal) => {
        source!($name, "reflector.h", "bits.h", "mixed.h", "crew.h", "householder.h")
    };
}

/// A crew is `down × across` threads, and a block has `threads` or one crew. A thread's part of the tile takes up to
/// `held` registers of 32 bits, and it needs `spare` more. `depth` columns, or sweeps, wait in local memory.
const PARAMS: &[Param] = &[
    ("down", &[4, 8, 16, 32]),
    ("across", &[1, 2, 4, 8, 16, 32]),
    ("threads", &[32, 64, 128]),
    ("held", &[64, 72, 100, 128, 200]),
    ("spare", &[40, 56, 72]),
    ("depth", &[4, 8, 16]),
];

/// The registers of a multiprocessor, and the most threads and blocks that it runs.
const UNIT: [usize; 3] = [1 << 16, 2048, 32];
/// The most rows that a thread takes, which bounds the length of the code.
const MOST_ROWS: usize = 32;
/// The most columns that a thread takes, so that a word has a bit for each.
const MOST_COLS: usize = 64;

const fn variant(routine: &'static str, plan: fn(&Case) -> Option<Plan>) -> Variant {
    let space = of_fields(routine, PARAMS).with_rule(|entry, _| {
        let [down, threads, depth] = entry.values(["down", "threads", "depth"]);
        are_powers_of_two(entry, ["down", "across", "depth"])
            && down <= 32
            && threads % 32 == 0
            && depth >= 2
    });
    Variant::new(space, plan)
}

pub(super) const BDSQR: Variant = variant("bdsqr", steqr);
pub(super) const GEBRD: Variant = variant("gebrd_fused", condense);
pub(super) const GEQP3: Variant = variant("geqp3_fused", geqp3);
pub(super) const GEQRF: Variant = variant("geqrf_fused", geqrf);
pub(super) const GETRF: Variant = variant("getrf_fused", getrf);
pub(super) const ORMQR: Variant = variant("ormqr", ormqr);
pub(super) const POTRF: Variant = variant("potrf_fused", potrf);
pub(super) const SOLVE: Variant = variant("solve", solve);
pub(super) const STEQR: Variant = variant("steqr", steqr);
pub(super) const SYTRD: Variant = variant("sytrd_fused", condense);

/// One crew of one size, for the diagonal blocks of a larger matrix.
pub(super) const POTRF_LEAF: Variant = Variant::new(LEAF, potrf_leaf);
const LEAF: Space = of_fields("potrf", &[("side", &[8, 16, 32]), ("items", &[1, 2, 4, 8])])
    .with_rule(|entry, _| {
        let [side, items] = entry.values(["side", "items"]);
        side.is_power_of_two() && (8..=32).contains(&side) && side * items >= SMALLEST_SPLIT
    });

/// The defines of `crew.h`.
#[derive(Clone, Copy)]
struct Crew {
    down: usize,
    across: usize,
    rows: usize,
    cols: usize,
    members: usize,
    depth: usize,
    /// Whether the matrix may be wider than the tile.
    panels: bool,
    /// Those of a thread.
    registers: usize,
}

impl Crew {
    /// The entry's, with the least tile that takes the op's size class, or else the widest that it may hold.
    fn fitted(case: &Case, is_lower: bool) -> Option<Self> {
        let [down, across, threads, held, spare, depth] =
            case.entry.values(["down", "across", "threads", "held", "spare", "depth"]);
        let (shape, words) = (case.op.shape(), case.op.precision().bytes() / 4);
        let (height, n) = (size_class(shape.m), shape.n);
        let width =
            if n <= height { height.min(n.next_power_of_two()) } else { n.next_power_of_two() };
        let (rows, wanted) = (height.div_ceil(down), width.div_ceil(across));
        let skipped = |s: usize| usize::from(is_lower) * (s * across / down);
        let tile = |cols: usize| words * (0..cols).map(|s| rows - skipped(s)).sum::<usize>();
        let most = (1..=wanted.min(MOST_COLS)).take_while(|&cols| tile(cols) <= held).last()?;
        // The panels of a triangle shrink, so only those of a rectangle gain from being alike.
        let cols = if is_lower { most } else { wanted.div_ceil(wanted.div_ceil(most)) };
        (rows <= MOST_ROWS && n < 1 << 30).then(|| Self {
            down,
            across,
            rows,
            cols,
            members: (threads / (down * across)).max(1),
            depth,
            panels: cols < wanted,
            registers: tile(cols) + spare,
        })
    }

    fn threads(self) -> usize {
        self.down * self.across * self.members
    }

    fn height(self) -> usize {
        self.down * self.rows
    }

    /// Starts the plan of a kernel that keeps so many columns in local memory, and maybe `TALLIES` and `TWO_ROWS`.
    /// `lead` is one of the operands that may be mixed.
    fn plan(
        self,
        case: &Case,
        source: &'static Source,
        lead: &Operand,
        room: Room,
    ) -> Option<Plan> {
        let Self { down, across, rows, cols, members, depth, .. } = self;
        let (threads, count) = (self.threads(), case.op.shape().batch);
        let resident = (UNIT[0] / self.registers).min(UNIT[1]) / threads;
        let defines = [
            ("down", down),
            ("across", across),
            ("rows", rows),
            ("cols", cols),
            ("members", members),
            ("depth", depth),
            ("panels", self.panels.into()),
            ("resident", resident.clamp(1, UNIT[2])),
        ];
        let tallies = usize::from(room.tallies && !case.limits.exchanges) * threads * cols;
        let of_lines = across * members * (4 + usize::from(room.rows) * 2 * (cols + 3));
        let elements = (room.columns * self.height() + depth) * members + tallies + of_lines;
        let plan = defines
            .into_iter()
            .fold(case.plan(source, [])?.0, |plan, (name, value)| plan.define(name, value));
        let plan = plan.local_bytes(elements * case.op.precision().bytes() + room.bytes);
        Some(plan.grid(count.div_ceil(members), threads).integer(count).mixed(lead))
    }

    /// The columns that a factorization needs.
    fn staged(self) -> usize {
        if self.panels { self.depth } else { 2 }
    }
}

/// What a kernel keeps in local memory, beside a few elements for each line.
#[derive(Clone, Copy, Default)]
struct Room {
    columns: usize,
    tallies: bool,
    rows: bool,
    bytes: usize,
}

impl Room {
    fn with_tallies(columns: usize) -> Self {
        Self { columns, tallies: true, ..Self::default() }
    }
}

fn potrf(case: &Case) -> Option<Plan> {
    let Op::Potrf(op) = case.op else { return None };
    potrf_by(case, op, Crew::fitted(case, true)?)
}

fn potrf_leaf(case: &Case) -> Option<Plan> {
    let Op::Potrf(op) = case.op else { return None };
    let [side, items] = case.entry.values(["side", "items"]);
    let crew = Crew {
        down: side,
        across: side,
        rows: items,
        cols: items,
        members: 1,
        depth: 2,
        panels: false,
        registers: UNIT[0],
    };
    potrf_by(case, op, crew).filter(|_| op.a.cols() <= crew.height())
}

fn potrf_by(case: &Case, op: &Potrf, crew: Crew) -> Option<Plan> {
    let room = Room { columns: crew.staged(), ..Room::default() };
    let plan = crew.plan(case, source!("potrf", "mixed.h", "crew.h"), &op.a, room)?;
    Some(plan.define("fused", op.fused).matrix(&op.a).matrix(&op.status).integer(op.first))
}

fn getrf(case: &Case) -> Option<Plan> {
    let Op::Getrf(op) = case.op else { return None };
    let crew = Crew::fitted(case, false)?;
    let room = Room { rows: true, ..Room::with_tallies(crew.staged() + 1) };
    let plan = crew.plan(case, of_crews!("getrf_crew"), &op.a, room)?.matrix(&op.a);
    let plan = plan.matrix(op.pivots.as_ref().unwrap_or(&op.status)).matrix(&op.status);
    Some(plan.integer(op.first).integer(op.pivots.is_some()))
}

fn geqrf(case: &Case) -> Option<Plan> {
    let Op::Geqrf(op) = case.op else { return None };
    let crew = Crew::fitted(case, false)?;
    let plan =
        crew.plan(case, of_crews!("geqrf_crew"), &op.a, Room::with_tallies(crew.staged()))?;
    Some(plan.matrix(&op.a).matrix(&op.tau))
}

fn geqp3(case: &Case) -> Option<Plan> {
    let Op::Geqp3(op) = case.op else { return None };
    let crew = Crew::fitted(case, false).filter(|crew| !crew.panels)?;
    let plan = crew.plan(case, of_crews!("geqp3_crew"), &op.a, Room::with_tallies(1))?;
    Some(plan.matrix(&op.a).matrix(&op.tau).matrix(&op.pivots).integer(op.first).integer(op.fixed))
}

fn ormqr(case: &Case) -> Option<Plan> {
    let Op::Ormqr(op) = case.op else { return None };
    let crew = Crew { panels: true, ..Crew::fitted(case, false)? };
    let plan = crew.plan(case, of_crews!("ormqr"), &op.c, Room::with_tallies(crew.depth))?;
    let plan = plan.matrix(op.v.as_ref().unwrap_or(&op.c)).matrix(&op.tau).matrix(&op.c);
    let plan =
        plan.define("permuted", op.rows.is_some()).matrix(op.rows.as_ref().unwrap_or(&op.tau));
    Some(plan.integer(op.shift).integer(op.adjoint).integer(op.v.is_none()))
}

fn solve(case: &Case) -> Option<Plan> {
    let Op::Solve(op) = case.op else { return None };
    // A later panel of an inverse would find its factors gone.
    let crew = Crew::fitted(case, false).filter(|crew| !(op.inverts && crew.panels))?;
    let crew = Crew { depth: crew.depth.min(crew.down.max(2)), panels: true, ..crew };
    let room = Room { columns: crew.depth + 1, rows: true, ..Room::default() };
    let [lower, upper] = [op.lower.as_ref(), op.upper.as_ref()];
    let swaps = [false, true].map(|undoes| op.pivots.is_some() && op.undoes == undoes);
    // The flags of `solve.cl`.
    let steps = [lower.is_some(), upper.is_some(), swaps[0], swaps[1], op.inverts];
    let steps = steps.iter().rev().fold(0, |bits, &step| 2 * bits + usize::from(step));
    let operands = [lower.or(upper)?, upper.or(lower)?, op.pivots.as_ref().unwrap_or(&op.b), &op.b];
    let plan =
        operands.into_iter().fold(crew.plan(case, of_crews!("solve"), &op.b, room)?, Plan::matrix);
    (crew.down > 1).then(|| plan.integer(steps).coefficient(&Value::Host(op.alpha)))
}

fn condense(case: &Case) -> Option<Plan> {
    let Op::SmallReduction(op) = case.op else { return None };
    let crew = Crew::fitted(case, false).filter(|crew| !crew.panels)?;
    let room = Room::with_tallies(if op.is_bidiagonal() { 4 + crew.across } else { 3 });
    let bytes = crew.threads() * op.precision().bytes();
    let plan = crew.plan(case, of_crews!("condense"), &op.a, Room { bytes, ..room })?;
    let operands = [&op.a, &op.v, &op.tau, &op.diagonals, &op.scale, &op.order];
    Some(operands.into_iter().fold(plan.define("singular", op.is_bidiagonal()), Plan::matrix))
}

fn steqr(case: &Case) -> Option<Plan> {
    let Op::Steqr(op) = case.op else { return None };
    let (crew, real) = (Crew::fitted(case, false)?, op.values.precision().bytes());
    let registers = crew.rows * (crew.depth + 8) * real / 4 + case.entry.param("spare")?;
    let members = case.entry.param("threads")? / crew.down;
    let crew = Crew { across: 1, cols: 1, members, panels: false, registers, ..crew };
    let (height, [right, left]) = (crew.height(), op.vectors.each_ref().map(Option::as_ref));
    let logged = (1 + usize::from(op.is_bidiagonal)) * (height + crew.depth + 3) * crew.depth;
    let room = Room { bytes: (2 * logged + 3 * height) * real * members, ..Room::with_tallies(0) };
    let plan =
        crew.plan(case, of_crews!("steqr"), &op.values, room)?.define("singular", op.is_bidiagonal);
    let [one, other] = [right, left].map(|vectors| vectors.unwrap_or(&op.values));
    let operands = [&op.diagonals, &op.scale, &op.values, one, other, &op.status];
    let wanted = [right, left].map(|vectors| usize::from(vectors.is_some()));
    let scratch = (wanted[0] + wanted[1]) * height * height * real * op.values.count();
    let plan = operands.into_iter().fold(plan, Plan::matrix);
    Some(
        plan.integer(op.first)
            .integer(op.sweeps)
            .integer(wanted[0] + 2 * wanted[1])
            .scratch(scratch),
    )
}
