//! QR with column pivoting, `A P = Q R`.

use tessal_core::lapack::{self, ColumnPivoting};
use tessal_core::{Field, Queue, Result};

use super::QR;
use super::factor::{self, OF_QR, check_factors, new_tau};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Mat, THRESHOLD};
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem};
use crate::routines::{Group, Routine};
use crate::stage::{Place, Stage, unpack};

pub static GEQP3: Routine = Routine {
    problem,
    call: dispatch!(call),
    verify,
    fixed,
    ops: &["geqp3"],
    cases: 24,
    largest: 129,
    ..factor::routine::<QR>("geqp3")
};

/// How much longer than its pivot a sketch may leave a column.
const DISTORTION: f64 = 8.0;

/// Returns whether the pivoting rule is the classical one, and how many columns are fixed.
fn choices(case: &Case) -> (bool, usize) {
    case.choose(&[(false, 0), (true, 0), (true, 2), (false, 3), (true, 0)])
}

fn problem(case: &Case) -> Problem {
    let ([m, n, _], data) = (case.size, case.data);
    let a = Argument::output(case, "a", 0, move |s| {
        let a = factor::matrix(s, data, m, n);
        a.map(move |_, j, z| z / f64::from(1 << s.index(j + 2, 10)))
    });
    let indices = Indices::NewPivots(m.min(n));
    Problem { indices, ..Problem::new([a.scaling(LINEAR).output_scaling(OF_QR), new_tau(case)]) }
}

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, tau] = unpack(&mut stage.slots);
    let (classical, fixed) = choices(case);
    let pivoting = ColumnPivoting::default().with_classical(classical).with_fixed(fixed);
    lapack::geqp3::<T>(queue, a.view_mut()?, &mut stage.pivots, tau.view_mut()?, pivoting)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let [a, _] = answer.before();
    let pivots = answer.indices;
    let (classical, fixed) = choices(answer.case);
    for (step, &col) in pivots.iter().enumerate() {
        let end = if step < fixed { step + 1 } else { a.cols };
        ensure!((step..end).contains(&col), "pivot {step} is column {col}");
    }
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let qr = answer.output();
    let permuted = a.transpose().interchanged(pivots).transpose();
    let rounding = THRESHOLD * pivots.len() as f64 * answer.case.epsilon();
    let (factor, slack) = match classical {
        true => (1.0 + rounding, 0.0),
        false => (DISTORTION, rounding * a.frobenius()),
    };
    check_pivots_are_longest(qr, fixed, factor, slack)?;
    check_factors(answer, &permuted, qr, &answer.outputs[1].values)
}

/// Checks the pivoting. The part of a column of `R` from row `i` down is as long as that column was
/// when it lost step `i`, so it may not exceed `factor` times that pivot, plus `slack`.
fn check_pivots_are_longest(qr: &Mat, fixed: usize, factor: f64, slack: f64) -> Outcome {
    let diagonal = Vec::from_iter((0..qr.rows.min(qr.cols)).map(|i| qr.at(i, i).norm()));
    for j in 0..qr.cols {
        let mut squares = 0.0;
        for i in (fixed..diagonal.len().min(j + 1)).rev() {
            squares += qr.at(i, j).norm_sqr();
            let (pivot, rival) = (diagonal[i], squares.sqrt());
            ensure!(rival <= factor * pivot + slack, "pivot {i} is {pivot}, but {j} had {rival}");
        }
    }
    Ok(())
}

fn fixed() -> Vec<Group> {
    let of = |data, m, n, option| Case { data, option, repeats: 0, ..Case::new([m, n, 0]) };
    vec![
        Group::standard(
            "large, by norms",
            [of(Data::IllConditioned, 200, 300, 1), of(Data::Nan, 2100, 20, 1).placed(Place::ROWS)],
        )
        .sampled(),
        Group::standard(
            "large, by a sketch",
            [Case { repeats: 1, ..of(Data::Singular, 1100, 150, 0) }, of(Data::Nan, 2100, 20, 3)],
        )
        .sampled(),
        Group::thorough("larger", [of(Data::Random, 2100, 2100, 0), of(Data::Random, 900, 900, 1)]),
        Group::many_members(of(Data::Singular, 2, 3, 0)).sampled(),
    ]
}
