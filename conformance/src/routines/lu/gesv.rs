//! `A X = B` in one call: LU, and then its solve. The test of a solution also serves posv and the
//! solvers that refine.

use tessal_core::{Field, Queue, Result, lapack};

use super::getrf;
use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, Mat, THRESHOLD, share};
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem, UNSCALED};
use crate::routines::{DEFAULTS, Group, Routine, identity};
use crate::stage::{Stage, unpack};

pub static GESV: Routine = Routine {
    name: "gesv",
    dimensions: &["order", "right-hand sides"],
    flops: |[n, r, _]| 2.0 * n * n * (n / 3.0 + r),
    traffic: |[n, r, _]| 2.0 * n * (n + r),
    problem: |case| Problem {
        arguments: vec![getrf::argument(case, case.size[0]), right_side(case)],
        indices: Indices::NewPivots(case.size[0]),
    },
    call: dispatch!(gesv),
    verify: |answer| verify(answer, getrf::check_factors(answer, answer.indices)?),
    fixed: || {
        let halves = |size, batch| {
            Case { batch, repeats: 0, ..Case::new(size) }
                .with_known_output(&[("a", |_, _, i, j| 2.0 * identity(i, j))], |_, _, i, j| {
                    2.0 * identity(i, j)
                })
        };
        let cases = [halves([2, 1, 0], 65_536), halves([4, 1025, 0], 2)];
        vec![Group::standard("twice the identity", cases).sampled()]
    },
    cases: 10,
    largest: 129,
    ..DEFAULTS
};

pub fn right_side(case: &Case) -> Argument {
    let [n, r, _] = case.size;
    Argument::output(case, "b", 1, move |s| s.uniform(n, r))
        .scaling(LINEAR)
        .output_scaling(UNSCALED)
}

fn gesv<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, b] = unpack(&mut stage.slots);
    lapack::gesv::<T>(queue, a.view_mut()?, &mut stage.pivots, b.view_mut()?, &mut stage.status)
}

pub fn verify(answer: &Answer, factors: Accuracy) -> Outcome<Accuracy> {
    let error = factors.error.max(check_solution(answer, THRESHOLD)?.error);
    Ok(Accuracy { error, max_distance: None })
}

/// Applies [`check_backward_errors`] to the second output, unless the first argument has no
/// inverse.
pub fn check_solution(answer: &Answer, allowed: f64) -> Outcome<Accuracy> {
    if answer.failure.is_some() || answer.has_non_finite(&answer.before[0]) {
        return Ok(Accuracy::UNSPECIFIED);
    }
    check_backward_errors(answer, &answer.outputs[1].values, allowed)
}

/// Holds each column of `x` to a backward error of `allowed` times `max(√n, 4) u`, in the system of
/// the first two arguments.
pub fn check_backward_errors(answer: &Answer, x: &Mat, allowed: f64) -> Outcome<Accuracy> {
    let (a, b) = (&answer.before[0], &answer.before[1]);
    let cols = if answer.is_workload { x.cols.min(2) } else { x.cols };
    let (x, b) = (x.leading(x.rows, cols), b.leading(b.rows, cols));
    let product = if a.rows > 200 { a.times_in_threads(&x) } else { a.times(&x) };
    let sums = a.fold_rows(|sum: &mut f64, _, _, element| *sum += element.norm());
    let unit = (a.rows as f64).sqrt().max(4.0) * answer.case.epsilon() / 2.0;
    let limit = allowed * unit * sums.into_iter().fold(0.0, f64::max);
    let (residual, mut worst) = (product.minus(&b), 0.0f64);
    for j in 0..cols {
        let [is_finite, is_solved] = [&b, &x].map(|of| of.column(j).iter().all(|z| z.is_finite()));
        ensure!(is_finite == is_solved, "column {j} is finite in just one of B and X");
        let largest = |of: &Mat| of.column(j).iter().map(|z| z.norm()).fold(0.0, f64::max);
        let error = if is_finite { share(largest(&residual), limit * largest(&x)) } else { 0.0 };
        ensure!(error <= 1.0, "the backward error of column {j} is {error:.3e} of what may pass");
        worst = worst.max(error);
    }
    Ok(Accuracy { error: worst, max_distance: None })
}
