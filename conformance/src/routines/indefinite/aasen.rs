//! Aasen's `P A Pᵀ = L T Lᴴ`, and `A X = B` from those factors.

use tessal_core::{Field, Queue, Result, lapack};

use super::{
    FACTORIZATION, SOLVE, factors, first_zero_row, interchanged, is_hermitian, mirror, paired,
    right_side, stored_factors, to_factor, unit_lower,
};
use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Degree, Indices, LINEAR, Problem, UNSCALED};
use crate::routines::lu::getrs;
use crate::routines::{COMPLEX, Routine};
use crate::stage::{Stage, unpack};

pub static SYTRF_AA: Routine = Routine {
    name: "sytrf_aa",
    problem: problem::<false>,
    call: dispatch!(call),
    verify: verify::<false>,
    ops: &["sytrf"],
    ..FACTORIZATION
};

pub static HETRF_AA: Routine = Routine {
    name: "hetrf_aa",
    precisions: COMPLEX,
    problem: problem::<true>,
    verify: verify::<true>,
    ops: &[],
    ..SYTRF_AA
};

pub static SYTRS_AA: Routine = Routine {
    name: "sytrs_aa",
    problem: problem_of_solve::<false>,
    call: dispatch!(call_solve),
    verify: verify_solve::<false>,
    ..SOLVE
};

pub static HETRS_AA: Routine = Routine {
    name: "hetrs_aa",
    precisions: COMPLEX,
    problem: problem_of_solve::<true>,
    verify: verify_solve::<true>,
    ..SYTRS_AA
};

/// The degree of the factors: `T` scales with the matrix, and `L` does not.
const FACTORS: Degree = |i, j| if i.abs_diff(j) <= 1 { 2 } else { 0 };

/// Returns `L` and `T`, from the matrix whose triangle they fill.
fn split(stored: &Mat) -> [Mat; 2] {
    let (n, source) = (stored.rows, stored.clone());
    let shifted = Mat::new(n, n, move |i, j| if j == 0 { 0.0.into() } else { source.at(i, j - 1) });
    [unit_lower(&shifted), stored.banded([1, 1])]
}

fn problem<const HERMITIAN: bool>(case: &Case) -> Problem {
    let a = to_factor::<HERMITIAN>(case).scaling(LINEAR).output_scaling(FACTORS);
    Problem { indices: Indices::NewPivots(case.size[0]), ..Problem::new([a]) }
}

fn call<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a] = unpack(&mut stage.slots);
    let factor = if is_hermitian(a) { lapack::hetrf_aa::<T> } else { lapack::sytrf_aa::<T> };
    factor(queue, a.triangle_mut()?, &mut stage.pivots)
}

fn verify<const HERMITIAN: bool>(answer: &Answer) -> Outcome<Accuracy> {
    let ([a], pivots) = (answer.before(), answer.indices);
    for (step, &row) in pivots.iter().enumerate() {
        let end = if step == 0 { 1 } else { a.rows };
        ensure!((step..end).contains(&row), "pivot {step} is row {row}");
    }
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let [l, t] = split(&stored_factors::<HERMITIAN>(answer, a.rows)?);
    // A multiplier times its pivot is the element that lost to that pivot.
    for j in (1..a.rows).filter(|_| !answer.is_workload) {
        let pivot = t.at(j, j - 1);
        let limit = pivot.abs1() * (1.0 + 8.0 * answer.case.epsilon());
        for (i, rival) in (j + 1..a.rows).map(|i| (i, l.at(i, j) * pivot)) {
            ensure!(rival.abs1() <= limit, "pivot {j} is {pivot}, but row {i} had {rival}");
        }
    }
    let right = interchanged(a, pivots);
    Equation::new(&[l.clone(), t, mirror::<HERMITIAN>(&l)], right).check_ratio(answer, a.rows)
}

fn problem_of_solve<const HERMITIAN: bool>(case: &Case) -> Problem {
    let factors = factors::<HERMITIAN>(case, paired).scaling(FACTORS);
    let arguments = vec![factors, right_side(case).output_scaling(UNSCALED)];
    Problem { arguments, indices: getrs::pivots(case) }
}

fn call_solve<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [factors, b] = unpack(&mut stage.slots);
    let solve = if is_hermitian(factors) { lapack::hetrs_aa::<T> } else { lapack::sytrs_aa::<T> };
    solve(queue, factors.triangle()?, &stage.pivots, b.view_mut()?, &mut stage.status)
}

fn verify_solve<const HERMITIAN: bool>(answer: &Answer) -> Outcome<Accuracy> {
    let [stored, b] = answer.before();
    let x = answer.output();
    let pivots = answer.indices;
    let [l, t] = split(stored);
    let (failure, zero) = (answer.failure, first_zero_row(&t));
    ensure!(failure == zero, "the status reports pivot {failure:?}, not {zero:?}");
    if answer.has_non_finite(b) || (b.cols > 0 && zero.is_some()) {
        return answer.check_propagated();
    }
    // L T Lᴴ P X = P B
    let left = [l.clone(), t, mirror::<HERMITIAN>(&l), x.interchanged(pivots)];
    let accuracy = Equation::new(&left, b.interchanged(pivots)).check_ratio(answer, b.rows)?;
    Ok(answer.well_conditioned(accuracy, b.rows, x))
}
