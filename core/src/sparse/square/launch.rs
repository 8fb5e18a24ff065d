//! The plans of the portable kernels of sparse Cholesky, LDL and LU, which lie in `kernels/`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::op::{
    Factorization, FrontPanel, FrontPart, FrontStatus, FrontSubstitute, FrontUpdate, Fronts, PANEL,
    RowsStep, SolveLevel, SparseRows,
};
use crate::backend::tuning::{Param, Space};
use crate::backend::{Operation, Value};
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::spaces::{are_powers_of_two, portable_in_fields};
use crate::gpu::{Case, Header, KernelCall, Plan, Source, Variant, source};

pub(crate) const VARIANTS: &[Variant] = &[
    Variant::new(space("extend_add"), extend_add),
    Variant::new(space("listed_add"), listed_add),
    Variant::new(space("front_factor"), front_factor),
    Variant::new(portable_in_fields("front_panel", &[]), front_panel),
    Variant::new(space("front_update"), front_update),
    Variant::new(space("front_status"), front_status),
    Variant::new(portable_in_fields("front_substitute", &[]), |case| front_substitute(case, false)),
    Variant::new(
        Space::kernel("front_substitute", "waiting", &[]).in_precisions(Precision::FIELDS),
        |case| front_substitute(case, true),
    ),
    Variant::new(space("sparse_rows"), sparse_rows),
];

const HEADERS: &[Header] = &[Header::new("fronts.h", include_str!("kernels/fronts.h"))];

const THREADS: &[Param] = &[("threads", &[])];

/// The space of a kernel whose blocks have 64, 128 or 256 threads.
const fn space(op: &'static str) -> Space {
    portable_in_fields(op, THREADS).with_rule(|entry, _| {
        are_powers_of_two(entry, ["threads"])
            && entry.param("threads").is_some_and(|threads| (64..=256).contains(&threads))
    })
}

/// The `Extent` of `fronts.h`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Extent {
    members: usize,
    order: usize,
    store_stride: isize,
    marks_stride: isize,
    first_task: usize,
    tasks: usize,
}

/// Adds the `FRONTS` of `fronts.h` with some tasks, and defines the factorization.
fn with_fronts(call: KernelCall, fronts: &Fronts, tasks: &Range<usize>) -> KernelCall {
    let [store_stride, marks_stride] =
        [&fronts.store, &fronts.marks].map(|all| all.layout.batch_stride());
    call.define("cholesky", fronts.kind == Factorization::Cholesky)
        .define("ldl", fronts.kind == Factorization::Ldl)
        .define("lu", fronts.kind == Factorization::Lu)
        .record(Extent {
            members: fronts.store.count(),
            order: fronts.order,
            store_stride,
            marks_stride,
            first_task: tasks.start,
            tasks: tasks.len(),
        })
        .column(&fronts.nodes)
        .column(&fronts.links)
        .column(&fronts.indices)
        .column(&fronts.tasks)
        .column(&fronts.store)
        .column(&fronts.marks)
}

/// A call with a block of the tuned size for each task of each member.
fn block_for_each(
    case: &Case,
    source: &'static Source,
    fronts: &Fronts,
    tasks: &Range<usize>,
) -> Option<KernelCall> {
    let (call, [threads]) = case.tuned_call(source, ["threads"])?;
    Some(with_fronts(call, fronts, tasks).grid(tasks.len() * fronts.store.count(), threads))
}

fn extend_add(case: &Case) -> Option<Plan> {
    let Op::ExtendAdd(op) = case.op else { return None };
    Some(block_for_each(case, source!("extend_add", HEADERS), &op.fronts, &op.taken)?.into())
}

fn listed_add(case: &Case) -> Option<Plan> {
    let Op::ListedAdd(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("listed_add", HEADERS), ["threads"])?;
    let blocks = op.taken.len().div_ceil(threads) * op.fronts.store.count();
    Some(
        with_fronts(call, &op.fronts, &op.taken)
            .grid(blocks, threads)
            .column(&op.sums)
            .column(&op.terms)
            .into(),
    )
}

fn front_factor(case: &Case) -> Option<Plan> {
    let Op::FrontFactor(op) = case.op else { return None };
    let (order, threads) = (op.largest(), case.entry.param("threads")?);
    // A front that is smaller than a warp shares its block. A larger one has several threads for a row.
    let (teams, split) =
        if order < PANEL { (PANEL / order, 1) } else { (1, (threads / order).min(4)) };
    let panel = if let FrontPart::Diagonal(panel) = op.part { panel } else { 0 };
    let pivots = order.min(PANEL);
    let call = with_fronts(case.call(source!("front_factor", HEADERS)), &op.fronts, &op.taken)
        .define("order", order)
        .define("split", split)
        .define("teams", teams)
        .define("whole", matches!(op.part, FrontPart::Whole(_)))
        .define("signed", op.small.signs.is_some())
        .grid((op.taken.len() * op.fronts.store.count()).div_ceil(teams), teams * order * split)
        .local_bytes(
            teams * ((order * (order + 1) + 2 * pivots) * op.precision().bytes() + 8 * pivots),
        )
        .integer(panel)
        .integer(op.small.signs.unwrap_or(0))
        .coefficient(&Value::Host(op.small.least.into()))
        .coefficient(&Value::Host(op.small.replacement.into()));
    Some(call.into())
}

fn front_panel(case: &Case) -> Option<Plan> {
    let Op::FrontPanel(op) = case.op else { return None };
    let call = with_fronts(case.call(source!("front_panel", HEADERS)), &op.fronts, &op.taken)
        .grid(op.taken.len() * op.fronts.store.count(), FrontPanel::ROWS)
        .local_bytes(PANEL * (PANEL + 3) / 2 * op.precision().bytes() + 8 * PANEL)
        .integer(op.panel);
    Some(call.into())
}

fn front_update(case: &Case) -> Option<Plan> {
    let Op::FrontUpdate(op) = case.op else { return None };
    let depth =
        if op.precision().is_complex() || case.entry.param("threads")? < 256 { 4 } else { 16 };
    let call = block_for_each(case, source!("front_update", HEADERS), &op.fronts, &op.taken)?
        .define("depth", depth as usize)
        .local_bytes(2 * depth as usize * FrontUpdate::TILE * op.precision().bytes());
    Some(call.column(&op.products).into())
}

fn front_status(case: &Case) -> Option<Plan> {
    let Op::FrontStatus(op) = case.op else { return None };
    let (runs, members) = (op.pivots.div_ceil(FrontStatus::RUN), op.status.count());
    let call =
        block_for_each(case, source!("front_status", HEADERS), &op.fronts, &(0..runs.max(1)))?
            .define("run", FrontStatus::RUN)
            .integer(op.pivots)
            .integer(op.unknowns)
            .integer(op.doubts)
            .matrix(&op.status);
    let second = call.next_pass(members);
    Some(if runs == 0 { call.into() } else { Plan::from(call).then(second) })
}

/// The `Solve` of `front_substitute.cl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Solve {
    work: usize,
    work_len: usize,
    rows: usize,
    counter: usize,
    blocks: usize,
    uses_upper: usize,
    is_conjugated: usize,
    is_scaled: usize,
}

/// The `PASS` of `front_substitute.cl`.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Forward,
    Backward,
    Clear,
}

/// Plans a solve in which tasks wait for each other, or else one with a launch for each step.
fn front_substitute(case: &Case, waits: bool) -> Option<Plan> {
    /// The width of the lighter form of the kernel.
    const NARROW: usize = 8;
    let Op::FrontSubstitute(op) = case.op else { return None };
    let (members, bytes) = (op.b.count(), op.precision().bytes());
    if waits && case.limits.cooperative_blocks == 0 {
        return None;
    }
    let sides = if op.b.cols() == 1 { 1 } else { 4 };
    let (copies, counters) =
        (op.b.cols().div_ceil(sides) * members, op.fronts.marks.rows() - FrontSubstitute::COUNTERS);
    let call = |pass: Pass, tasks: Range<usize>, most_pivots: usize, counter: usize| {
        let (side, width) = (
            usize::from(pass == Pass::Backward),
            if most_pivots <= NARROW { NARROW } else { PANEL },
        );
        // All blocks take their tickets from one counter, so short tasks need large blocks.
        let most_teams = if width == NARROW { 8 } else { 4 };
        let team_bytes = (width * (PANEL + 1) + sides * PANEL) * bytes;
        let teams = if waits {
            (case.limits.local_bytes / (team_bytes + 8)).clamp(1, most_teams)
        } else {
            1
        };
        let blocks = match pass {
            Pass::Clear => (op.work_len * op.b.cols()).div_ceil(16 * PANEL * teams),
            _ => (tasks.len() * copies).div_ceil(teams),
        };
        let exponents = op.exponents.as_ref().map(|both| &both[side]);
        let call = with_fronts(case.call(source!("front_substitute", HEADERS)), &op.fronts, &tasks)
            .define("pass", pass as usize)
            .define("waits", waits)
            .define("width", width)
            .define("teams", teams)
            .define("sides", if pass == Pass::Clear { 1 } else { sides })
            .define("counters", FrontSubstitute::COUNTERS)
            .grid(if pass == Pass::Clear { blocks * members } else { blocks }, teams * PANEL)
            .local_bytes(teams * team_bytes)
            .record(Solve {
                work: op.work,
                work_len: op.work_len,
                rows: op.rows[side],
                counter: counters + counter,
                blocks,
                uses_upper: usize::from(op.starts_with_upper() == (pass == Pass::Forward)),
                is_conjugated: op.conjugations()[side].into(),
                is_scaled: exponents.is_some().into(),
            })
            // The right-hand sides stand in for exponents that are absent.
            .matrix(exponents.unwrap_or(&op.b))
            .matrix(&op.b);
        if waits {
            call.stall_flag()
        } else {
            call.scratch(0).repeated(most_pivots.div_ceil(PANEL) + 1 - side)
        }
    };
    let mut calls = Vec::from_iter(waits.then(|| call(Pass::Clear, 0..0, 0, 0)));
    let launches = || op.levels.chunk_by(|one, other| waits && one.phase == other.phase);
    for (pass, levels) in launches()
        .map(|levels| (Pass::Forward, levels))
        .chain(launches().rev().map(|levels| (Pass::Backward, levels)))
    {
        let (first, last): (&SolveLevel, _) = (levels.first()?, levels.last()?);
        let tasks = match pass {
            Pass::Forward => first.forward.start..last.forward.end,
            _ => last.backward.start..first.backward.end,
        };
        if !tasks.is_empty() {
            calls.push(call(
                pass,
                tasks,
                levels.iter().map(|level| level.most_pivots).max()?,
                2 * first.phase + pass as usize,
            ));
        }
    }
    let mut calls = calls.into_iter();
    calls.next().map(|first| calls.fold(first.into(), Plan::then))
}

/// The `Sizes` of `sparse_rows.cl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Sizes {
    order: usize,
    long_rows: usize,
    members: usize,
    is_hermitian: usize,
}

fn sparse_rows(case: &Case) -> Option<Plan> {
    /// The entries that rows have on average from which each gets more threads.
    const MANY_ENTRIES: usize = 16;
    let Op::SparseRows(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("sparse_rows", HEADERS), ["threads"])?;
    let (shape, long_rows) = (op.shape(), op.long_rows.rows());
    let lanes = if shape.k < MANY_ENTRIES { 2 } else { 16 };
    // Other operands stand in for those that a step lacks.
    let (step, targets, x): (usize, _, _) = match &op.step {
        RowsStep::Normalize => (0, &op.starts, &*op.out),
        RowsStep::Balance(is_diagonal) => (1 + usize::from(*is_diagonal), &op.starts, &*op.out),
        RowsStep::Scatter(targets) => (3, targets, &*op.out),
        RowsStep::Subtract(x) => (4, &op.starts, x),
        RowsStep::AddMagnitudes(x) => (5, &op.starts, x),
    };
    let call = call
        .define("step", step)
        .define("lanes", lanes as usize)
        .define("long_row", SparseRows::LONG)
        .grid(
            (shape.m.div_ceil(threads / lanes as usize) + long_rows) * shape.n * shape.batch,
            threads,
        )
        .record(Sizes {
            order: shape.m,
            long_rows,
            members: shape.batch,
            is_hermitian: op.is_hermitian.into(),
        })
        .column(&op.starts)
        .column(&op.entries)
        .column(&op.long_rows)
        .column(targets)
        .matrix(&op.values)
        .matrix(&op.exponents[0])
        .matrix(&op.exponents[1])
        .matrix(x)
        .matrix(&op.out);
    Some(call.into())
}
