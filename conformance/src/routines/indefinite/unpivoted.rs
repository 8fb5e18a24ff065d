//! `A = L D Lᴴ` with a diagonal `D`, and `A X = B` from those factors.

use tessal_core::{Field, Queue, Result, lapack};

use super::{
    FACTORIZATION, SOLVE, factors, first_zero_row, is_hermitian, mirror, right_side,
    stored_factors, structure, unit_lower, with_defect,
};
use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, Equation};
use crate::problem::{Answer, Argument, Degree, LINEAR, Problem, UNSCALED};
use crate::routines::{COMPLEX, Routine};
use crate::stage::{Stage, unpack};

pub static SYTRF_NOPIV: Routine = Routine {
    name: "sytrf_nopiv",
    problem: problem::<false>,
    call: dispatch!(call),
    verify: verify::<false>,
    cases: 12,
    ..FACTORIZATION
};

pub static HETRF_NOPIV: Routine = Routine {
    name: "hetrf_nopiv",
    precisions: COMPLEX,
    problem: problem::<true>,
    verify: verify::<true>,
    ..SYTRF_NOPIV
};

pub static SYTRS_NOPIV: Routine = Routine {
    name: "sytrs_nopiv",
    problem: problem_of_solve::<false>,
    call: dispatch!(call_solve),
    verify: verify_solve::<false>,
    cases: 12,
    ..SOLVE
};

pub static HETRS_NOPIV: Routine = Routine {
    name: "hetrs_nopiv",
    precisions: COMPLEX,
    problem: problem_of_solve::<true>,
    verify: verify_solve::<true>,
    ..SYTRS_NOPIV
};

/// The degree of the factors: `D` scales with the matrix, and `L` does not.
const FACTORS: Degree = |i, j| if i == j { 2 } else { 0 };

fn problem<const HERMITIAN: bool>(case: &Case) -> Problem {
    let n = case.size[0];
    let a = Argument::output(case, "a", 0, move |s| with_defect(s, s.dominant(n, n)));
    Problem::new([a
        .stored_as(structure::<HERMITIAN>(case))
        .scaling(LINEAR)
        .output_scaling(FACTORS)])
}

fn call<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a] = unpack(&mut stage.slots);
    let factor = if is_hermitian(a) { lapack::hetrf_nopiv::<T> } else { lapack::sytrf_nopiv::<T> };
    factor(queue, a.triangle_mut()?, &mut stage.status)
}

fn verify<const HERMITIAN: bool>(answer: &Answer) -> Outcome<Accuracy> {
    let ([a], failure) = (answer.before(), answer.failure);
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let zero = first_zero_row(a);
    ensure!(failure == zero, "the status reports pivot {failure:?}, not {zero:?}");
    let n = failure.unwrap_or(a.rows);
    let stored = stored_factors::<HERMITIAN>(answer, n)?.leading(n, n);
    let l = unit_lower(&stored);
    let left = [l.clone(), stored.banded([0, 0]), mirror::<HERMITIAN>(&l)];
    let accuracy = Equation::new(&left, a.leading(n, n)).check_ratio(answer, n)?;
    Ok(if failure.is_some() { accuracy } else { answer.well_conditioned(accuracy, n, &stored) })
}

fn problem_of_solve<const HERMITIAN: bool>(case: &Case) -> Problem {
    let factors = factors::<HERMITIAN>(case, |s, n| s.dominant(n, n));
    Problem::new([factors.scaling(FACTORS), right_side(case).output_scaling(UNSCALED)])
}

fn call_solve<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [factors, b] = unpack(&mut stage.slots);
    let solve =
        if is_hermitian(factors) { lapack::hetrs_nopiv::<T> } else { lapack::sytrs_nopiv::<T> };
    solve(queue, factors.triangle()?, b.view_mut()?)
}

fn verify_solve<const HERMITIAN: bool>(answer: &Answer) -> Outcome<Accuracy> {
    let ([stored, b], x) = (answer.before(), answer.output());
    let (l, d) = (unit_lower(stored), stored.banded([0, 0]));
    if answer.has_non_finite(b) || (b.cols > 0 && first_zero_row(&d).is_some()) {
        return answer.check_propagated();
    }
    let equation = Equation::new(&[l.clone(), d, mirror::<HERMITIAN>(&l), x.clone()], b.clone());
    Ok(answer.well_conditioned(equation.check_ratio(answer, b.rows)?, b.rows, x))
}
