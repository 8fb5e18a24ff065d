//! The launches of the kernels that find the values and vectors of two diagonals.

use super::{THREADS, are_powers_of_two, lane_shift};
use crate::backend::Value;
use crate::backend::tuning::{Param, Space};
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::plan::{Case, Plan, Variant};
use crate::routines::tridiagonal::op::{
    DivideAndConquer, DivideAndConquerStep, ScaleAndSelectStep,
};

const fn of_reals(routine: &'static str, params: &'static [Param]) -> Space {
    Space::kernel(routine, "portable", params).in_precisions(&[Precision::F32, Precision::F64])
}

pub(super) const BISECT: Variant = Variant::new(
    of_reals("bisect", &[THREADS, ("spread", &[1, 64, 128, 256, 512])]).with_rule(|entry, _| {
        are_powers_of_two(entry, ["threads"]) && entry.param("threads") > Some(1)
    }),
    bisect,
);
pub(super) const CONQUER: Variant = Variant::new(
    of_reals("divide_and_conquer", &[THREADS, ("wide", &[64, 128, 256, 512])]).with_rule(
        |entry, _| {
            let threads = entry.values(["threads", "wide"]);
            are_powers_of_two(entry, ["wide"])
                && threads.iter().all(|&own| own >= DivideAndConquer::LARGEST_LEAF)
        },
    ),
    conquer,
);
pub(super) const SPECTRUM: Variant =
    Variant::new(of_reals("scale_and_select", &[THREADS]), spectrum);

/// More threads share a value until each multiprocessor has `spread`.
fn bisect(case: &Case) -> Option<Plan> {
    let Op::Bisect(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("bisect", "middle.h"), ["threads"])?;
    let (count, idle) = (op.values.count(), case.entry.param("spread")? * case.limits.units);
    let values = op.values.rows() * count;
    let depth = lane_shift(idle / values, threads).max(1);
    let plan = plan.grid((values << depth).div_ceil(threads), threads);
    Some(
        (plan.local_bytes(threads * size_of::<u32>()).matrix(&op.diagonals))
            .integer(op.is_bidiagonal)
            .integer(op.first)
            .matrix(&op.values)
            .integer(count)
            .integer(depth),
    )
}

fn conquer(case: &Case) -> Option<Plan> {
    /// The fewest rows of a factor's column that a thread takes, and the fewest columns of a block.
    const LEAST: [usize; 2] = [32, 8];
    let Op::DivideAndConquer(op) = case.op else { return None };
    let source = source!("conquer", "block.h", "middle.h", "secular.h", "merge.h", "merged.h");
    let threads = case.entry.param(match op.step {
        DivideAndConquerStep::Factor { .. } => "wide",
        _ => "threads",
    })?;
    let plan =
        case.plan(source, [])?.0.define("threads", threads).define("singular", op.is_bidiagonal());
    let (n, count, size) = (op.state.rows(), op.state.count(), op.size);
    // A step's own operands stand in for those that it does not have.
    let (plan, [right, left, scratch], is_left, [first, spread]) = match &op.step {
        DivideAndConquerStep::Leaves { right, left, scratch } => {
            let blocks = (n.div_ceil(size) * count).div_ceil(threads / size);
            let plan = plan.define("step", 0usize).grid(blocks, threads);
            (plan, [&**right, left.as_deref().unwrap_or(right), scratch], left.is_some(), [0; 2])
        }
        DivideAndConquerStep::Merge { right } => {
            let blocks = (n * count).div_ceil(threads);
            let plan = plan.define("step", 1usize).grid(blocks, threads).later_passes(3, blocks);
            (plan, [right; 3], false, [0, blocks])
        }
        DivideAndConquerStep::Factor { is_left, first, to } => {
            let spread = 1 << lane_shift(2 * size / LEAST[0], threads / LEAST[1]);
            let blocks = (n.div_ceil(2 * size) * count * to.cols() * spread).div_ceil(threads);
            let plan =
                plan.define("step", 2usize).local_bytes(threads * op.state.precision().bytes());
            (plan.grid(blocks, threads), [&**to; 3], *is_left, [*first, spread])
        }
    };
    let operands = [&op.diagonals, &op.state, &op.links, right, left, scratch];
    let plan = operands.into_iter().fold(plan.integer(count).integer(size), Plan::matrix);
    Some(plan.integer(1 + usize::from(is_left)).integer(first).integer(spread))
}

fn spectrum(case: &Case) -> Option<Plan> {
    let Op::ScaleAndSelect(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("spectrum"), ["threads"])?;
    let (step, numbers) = match op.step {
        ScaleAndSelectStep::Normalize(target) => (0usize, [target; 2]),
        ScaleAndSelectStep::Select(bounds) => (1, bounds),
        ScaleAndSelectStep::Invert(share) => (2, [share; 2]),
        ScaleAndSelectStep::Order => (3, [0.0; 2]),
        ScaleAndSelectStep::Interchange => (4, [0.0; 2]),
    };
    let [one, other] = numbers.map(|number| Value::Host(number.into()));
    let plan = plan.grid((op.out.rows() * op.out.count()).div_ceil(threads), threads);
    let plan = plan.integer(step).integer(op.out.count()).matrix(&op.values);
    Some(
        plan.coefficient(&one)
            .coefficient(&other)
            .matrix(&op.out)
            .matrix(&op.out)
            .matrix(&op.index),
    )
}
