//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::{DivideAndConquer, DivideAndConquerStep, ScaleAndSelectStep};
use crate::backend::tuning::{Param, Space};
use crate::backend::{Operand, Value};
use crate::families::Op;
use crate::gpu::mapping::log2_covering;
use crate::gpu::mapping::subgroup::{self, LocalMemory, Subgroup, Tile};
use crate::gpu::spaces::{THREADS, are_powers_of_two, portable_in_reals};
use crate::gpu::{Case, Header, KernelCall, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(BISECT, bisect),
    Variant::new(DIVIDE_AND_CONQUER, divide_and_conquer),
    Variant::new(portable_in_reals("scale_and_select", &[THREADS]), scale_and_select),
    Variant::new(subgroup::space("bdsqr"), steqr),
    Variant::new(subgroup::space("steqr"), steqr),
];

const HEADERS: &[Header] = &[
    Header::new("interval.h", include_str!("kernels/interval.h")),
    Header::new("merge.h", include_str!("kernels/merge.h")),
    Header::new("merge_vectors.h", include_str!("kernels/merge_vectors.h")),
    Header::new("secular.h", include_str!("kernels/secular.h")),
];

/// More threads share each value until every multiprocessor has `threads_per_unit`.
const BISECT_PARAMS: &[Param] = &[THREADS, ("threads_per_unit", &[1, 64, 128, 256, 512])];

const BISECT: Space = portable_in_reals("bisect", BISECT_PARAMS).with_rule(|entry, _| {
    are_powers_of_two(entry, ["threads"]) && entry.param("threads") > Some(1)
});

fn bisect(case: &Case) -> Option<Plan> {
    let Op::Bisect(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("bisect", HEADERS), ["threads"])?;
    let members = op.values.count();
    let values = op.values.rows() * members;
    let wanted_threads = case.entry.param("threads_per_unit")? * case.limits.units;
    // A value has 2^depth threads.
    let depth = log2_covering(wanted_threads / values, threads).max(1);
    let call = call
        .grid((values << depth).div_ceil(threads), threads)
        .local_bytes(threads * size_of::<u32>())
        .matrix(&op.diagonals)
        .integer(op.is_bidiagonal)
        .integer(op.first)
        .matrix(&op.values)
        .integer(members)
        .integer(depth);
    Some(call.into())
}

/// A block has `factor_threads` in the step that makes a merge's factor, and else `threads`.
const DIVIDE_AND_CONQUER_PARAMS: &[Param] = &[THREADS, ("factor_threads", &[64, 128, 256, 512])];

const DIVIDE_AND_CONQUER: Space =
    portable_in_reals("divide_and_conquer", DIVIDE_AND_CONQUER_PARAMS).with_rule(|entry, _| {
        let block_sizes = entry.values(["threads", "factor_threads"]);
        are_powers_of_two(entry, ["factor_threads"])
            && block_sizes.iter().all(|&threads| threads >= DivideAndConquer::LARGEST_LEAF)
    });

/// The arguments of `divide_and_conquer.cl` that depend on the step.
struct StepArguments<'a> {
    right: &'a Operand,
    left: &'a Operand,
    /// The scratch of the leaves, or the factor that is made.
    work: &'a Operand,
    /// Whether left vectors are wanted.
    has_left: bool,
    /// The first column of the factor that is made.
    first: usize,
    /// The blocks of a phase of a merge, or the threads of a column of a factor.
    parts: usize,
}

impl<'a> StepArguments<'a> {
    /// The arguments of a step that has one operand, which stands in for the others.
    fn of(operand: &'a Operand) -> Self {
        Self { right: operand, left: operand, work: operand, has_left: false, first: 0, parts: 0 }
    }

    fn add_to(self, call: KernelCall) -> KernelCall {
        let sides = 1 + usize::from(self.has_left);
        call.matrix(self.right)
            .matrix(self.left)
            .matrix(self.work)
            .integer(sides)
            .integer(self.first)
            .integer(self.parts)
    }
}

fn divide_and_conquer(case: &Case) -> Option<Plan> {
    // The values of the kernel's `STEP`.
    const LEAVES: usize = 0;
    const MERGE: usize = 1;
    const FACTOR: usize = 2;
    /// A merge sorts, deflates, finds the roots, and finishes.
    const MERGE_PHASES: usize = 4;
    /// The fewest rows of a factor's column that a thread takes.
    const LEAST_ROWS: usize = 32;
    /// The fewest columns of a factor that a block takes.
    const LEAST_COLS: usize = 8;

    let Op::DivideAndConquer(op) = case.op else { return None };
    let threads = case.entry.param(match op.step {
        DivideAndConquerStep::Factor { .. } => "factor_threads",
        _ => "threads",
    })?;
    let (n, members) = (op.state.rows(), op.state.count());
    let call = case
        .call(source!("divide_and_conquer", HEADERS))
        .define("threads", threads)
        .define("singular", op.is_bidiagonal())
        .integer(members)
        .integer(op.size)
        .matrix(&op.diagonals)
        .matrix(&op.state)
        .matrix(&op.links);
    let call = match &op.step {
        DivideAndConquerStep::Leaves { right, left, scratch } => {
            let blocks = (n.div_ceil(op.size) * members).div_ceil(threads / op.size);
            let arguments = StepArguments {
                left: left.as_deref().unwrap_or(right),
                work: scratch,
                has_left: left.is_some(),
                ..StepArguments::of(right)
            };
            arguments.add_to(call.define("step", LEAVES).grid(blocks, threads))
        }
        DivideAndConquerStep::Merge { right } => {
            let blocks = (n * members).div_ceil(threads);
            let call = call.define("step", MERGE).grid(blocks, threads).repeated(MERGE_PHASES);
            StepArguments { parts: blocks, ..StepArguments::of(right) }.add_to(call)
        }
        &DivideAndConquerStep::Factor { is_left, first, ref to } => {
            let merged_size = 2 * op.size;
            let parts = 1 << log2_covering(merged_size / LEAST_ROWS, threads / LEAST_COLS);
            let columns = n.div_ceil(merged_size) * members * to.cols();
            let call = call
                .define("step", FACTOR)
                .grid((columns * parts).div_ceil(threads), threads)
                .local_bytes(threads * op.state.precision().bytes());
            StepArguments { has_left: is_left, first, parts, ..StepArguments::of(to) }.add_to(call)
        }
    };
    Some(call.into())
}

fn scale_and_select(case: &Case) -> Option<Plan> {
    let Op::ScaleAndSelect(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("scale_and_select"), ["threads"])?;
    // `scale_and_select.cl` numbers the steps, each of which takes up to two numbers.
    let (step, [first, second]): (usize, _) = match op.step {
        ScaleAndSelectStep::Normalize(target) => (0, [target; 2]),
        ScaleAndSelectStep::Select(bounds) => (1, bounds),
        ScaleAndSelectStep::Invert(share) => (2, [share; 2]),
        ScaleAndSelectStep::Order => (3, [0.0; 2]),
        ScaleAndSelectStep::Interchange => (4, [0.0; 2]),
    };
    let call = call
        .grid((op.out.rows() * op.out.count()).div_ceil(threads), threads)
        .integer(step)
        .integer(op.out.count())
        .matrix(&op.values)
        .coefficient(&Value::Host(first.into()))
        .coefficient(&Value::Host(second.into()))
        // The kernel takes the output once as reals and once as positions.
        .matrix(&op.out)
        .matrix(&op.out)
        .matrix(&op.index);
    Some(call.into())
}

/// Runs the QR algorithm on each small tridiagonal or bidiagonal member of a batch.
fn steqr(case: &Case) -> Option<Plan> {
    /// The kernel holds two runs of four columns, beside one column for each sweep.
    const STREAMED_COLUMNS: usize = 8;
    let Op::Steqr(op) = case.op else { return None };
    let real_bytes = op.values.precision().bytes();
    let fitted = Subgroup::fitted(case, Tile::Rectangle)?;
    let held_bytes = fitted.rows * (fitted.depth + STREAMED_COLUMNS) * real_bytes;
    let subgroup = Subgroup {
        across: 1,
        cols: 1,
        per_block: case.entry.param("threads")? / fitted.down,
        panels: false,
        registers: held_bytes / size_of::<u32>() + case.entry.param("spare")?,
        ..fitted
    };

    // A member's local memory has its logged rotations, its two diagonals and the order of its
    // values.
    let height = subgroup.height();
    let sides = 1 + usize::from(op.is_bidiagonal);
    let rotations = sides * (height + subgroup.depth + 3) * subgroup.depth;
    let local = LocalMemory {
        other_bytes: (2 * rotations + 3 * height) * real_bytes * subgroup.per_block,
        ..LocalMemory::with_reductions(0)
    };

    let [right, left] = op.vectors.each_ref().map(Option::as_ref);
    let wanted_sides = usize::from(right.is_some()) | usize::from(left.is_some()) << 1;
    let accumulated = wanted_sides.count_ones() as usize * op.values.count();
    // The values stand in for vectors that are not wanted.
    let call = subgroup
        .call(case, source!("steqr"), &op.values, local)
        .define("singular", op.is_bidiagonal)
        .matrix(&op.diagonals)
        .matrix(&op.scale)
        .matrix(&op.values)
        .matrix(right.unwrap_or(&op.values))
        .matrix(left.unwrap_or(&op.values))
        .matrix(&op.status)
        .integer(op.first)
        .integer(op.sweeps)
        .integer(wanted_sides)
        .scratch(accumulated * height * height * real_bytes);
    Some(call.into())
}
