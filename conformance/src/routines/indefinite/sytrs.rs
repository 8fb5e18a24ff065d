//! `A X = B` and `1 / (‖A‖ ‖A⁻¹‖)`, from the factors of Bunch and Kaufman.

use tessal_core::lapack::{self, BlockPivot};
use tessal_core::{Field, Queue, Result, Uplo};

use super::sytrf::{Factors, rows_in_step_order};
use super::{SOLVE, factors, first_zero_row, is_hermitian, mirror, paired, right_side};
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Indices, Problem, block_index};
use crate::routines::condition::estimate::{self, ESTIMATE, with_norm};
use crate::routines::{COMPLEX, Group, Routine};
use crate::stage::{Stage, unpack};
use crate::{Effort, Outcome};

pub static SYTRS: Routine = Routine {
    name: "sytrs",
    problem: problem::<false>,
    call: dispatch!(call),
    verify: verify::<false>,
    ops: &["sytrs"],
    ..SOLVE
};

pub static HETRS: Routine = Routine {
    name: "hetrs",
    precisions: COMPLEX,
    problem: problem::<true>,
    verify: verify::<true>,
    ops: &[],
    ..SYTRS
};

pub static SYCON: Routine = Routine {
    name: "sycon",
    problem: problem_of_estimate::<false>,
    call: dispatch!(call_estimate),
    verify: verify_estimate::<false>,
    fixed: || {
        let sampled = |group: Group| Group { sampled: group.effort > Effort::Quick, ..group };
        (ESTIMATE.fixed)().into_iter().map(sampled).collect()
    },
    cases: 12,
    ..ESTIMATE
};

pub static HECON: Routine = Routine {
    name: "hecon",
    precisions: COMPLEX,
    problem: problem_of_estimate::<true>,
    verify: verify_estimate::<true>,
    ..SYCON
};

/// Makes random interchanges for the blocks of [`paired`].
pub(super) fn pivots(case: &Case) -> Indices {
    let (n, uplo) = (case.size[0], case.uplo);
    let pivot = move |source: Source, k: usize| {
        let first = if k % 3 == 2 { k - 1 } else { k };
        let last = if first % 3 == 1 { (first + 1).min(n - 1) } else { first };
        let row = match uplo {
            Uplo::Lower => last + source.index(first, n - last),
            Uplo::Upper => source.index(first, first + 1),
        };
        block_index(if last > first { BlockPivot::Double(row) } else { BlockPivot::Single(row) })
    };
    let sources = (0..case.batch).map(|member| Source::new(case, "pivots", member));
    Indices::BlockPivots(n, sources.flat_map(|s| (0..n).map(move |k| pivot(s, k))).collect())
}

fn problem<const HERMITIAN: bool>(case: &Case) -> Problem {
    let arguments = vec![factors::<HERMITIAN>(case, paired), right_side(case)];
    Problem { arguments, indices: pivots(case) }
}

fn call<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [factors, b] = unpack(&mut stage.slots);
    let solve = if is_hermitian(factors) { lapack::hetrs::<T> } else { lapack::sytrs::<T> };
    solve(queue, factors.triangle()?, &stage.block_pivots, b.view_mut()?)
}

fn verify<const HERMITIAN: bool>(answer: &Answer) -> Outcome<Accuracy> {
    let [stored, b] = answer.before();
    let x = answer.output();
    let uplo = answer.case.uplo;
    let Factors { rows, l, d, .. } = Factors::new(uplo, stored, answer.indices)?;
    if answer.has_non_finite(b) || (b.cols > 0 && first_zero_row(&d).is_some()) {
        return answer.check_propagated();
    }
    // L D Lᴴ P X = P B
    let [moved_x, moved_b] = [x, b].map(|a| rows_in_step_order(uplo, a).interchanged(&rows));
    let equation = Equation::new(&[l.clone(), d, mirror::<HERMITIAN>(&l), moved_x], moved_b);
    Ok(answer.well_conditioned(equation.check_ratio(answer, b.rows)?, b.rows, x))
}

fn problem_of_estimate<const HERMITIAN: bool>(case: &Case) -> Problem {
    let factors = factors::<HERMITIAN>(case, |s, n| {
        let tiny = s.index(0, n) / 3 * 3;
        if s.is_of(Data::Clear) {
            paired(s, n).with((tiny, tiny), 1.0 / 256.0)
        } else {
            paired(s, n)
        }
    });
    // The factors stay as they are, so the norm must too.
    let unscaled = with_norm(case, factors).map(|argument| argument.clone().scaling(|_, _| 0));
    Problem { indices: pivots(case), ..unscaled }
}

fn call_estimate<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [factors, a_norm, rcond] = unpack(&mut stage.slots);
    let estimate = if is_hermitian(factors) { lapack::hecon::<T> } else { lapack::sycon::<T> };
    estimate(queue, factors.triangle()?, &stage.block_pivots, a_norm.view()?, rcond.view_mut()?)
}

fn verify_estimate<const HERMITIAN: bool>(answer: &Answer) -> Outcome<Accuracy> {
    let [stored, a_norm, _] = answer.before();
    let Factors { l, d, blocks, .. } = Factors::new(answer.case.uplo, stored, answer.indices)?;
    // Interchanges change no norm.
    estimate::verify(answer, stored, a_norm.at(0, 0).re, true, || {
        let (n, mut values) = (d.rows, vec![0.0.into(); d.rows * d.rows]);
        for &(k, order) in &blocks {
            let (at, last) = (|i, j| d.at(i, j), k + order - 1);
            values[k + k * n] = at(k, k).inv();
            if order == 2 {
                let determinant = at(k, k) * at(last, last) - at(last, k) * at(k, last);
                for (i, j) in [(k, last), (last, k)] {
                    values[i + i * n] = at(j, j) / determinant;
                    values[i + j * n] = -at(i, j) / determinant;
                }
            }
        }
        let inverse = l.lower_inverse();
        mirror::<HERMITIAN>(&inverse).times(&Mat::from_columns(n, n, values).times(&inverse))
    })
}
