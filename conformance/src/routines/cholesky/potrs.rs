//! `L Lᴴ X = B`.

use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo, lapack, mixed};

use super::potrf::lower_factor;
use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, Equation};
use crate::problem::{Answer, Argument, LINEAR, Problem, ROOT, UNSCALED};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Stage, unpack};
use crate::workload::mixed::{MixedSizes, MixedStage};

pub static POTRS: Routine = Routine {
    name: "potrs",
    dimensions: &["order", "right-hand sides"],
    flops: |[n, r, _]| 2.0 * n * n * r,
    traffic: |[n, r, _]| n * n / 2.0 + 2.0 * n * r,
    problem,
    call: dispatch!(call),
    mixed_sizes: Some(MixedSizes::new(dispatch!(call_mixed))),
    verify,
    fixed,
    ..DEFAULTS
};

fn problem(case: &Case) -> Problem {
    let [n, r, _] = case.size;
    Problem::new([
        Argument::input(case, "factor", 0, move |s| s.definite(n))
            .stored_as(Structure::Triangular(case.uplo))
            .scaling(ROOT),
        Argument::output(case, "b", 1, move |s| s.with_non_finite(n, r))
            .scaling(LINEAR)
            .output_scaling(UNSCALED),
    ])
}

fn call<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [factor, b] = unpack(&mut stage.slots);
    lapack::potrs::<T>(queue, factor.triangle()?, b.view_mut()?)
}

fn call_mixed<T: Field>(queue: &Queue, _: &Case, stage: &mut MixedStage) -> Result<()> {
    let [factor, b] = unpack(&mut stage.operands);
    mixed::potrs::<T>(queue, factor.triangle()?, b.view_mut()?)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let ([factor, b], x) = (answer.before(), answer.output());
    if answer.has_non_finite(b) {
        return answer.check_propagated();
    }
    let l = lower_factor(factor, answer.case.uplo);
    let equation = Equation::new(&[l.clone(), l.adjoint(), x.clone()], b.clone());
    Ok(answer.well_conditioned(equation.check_ratio(answer, l.rows)?, l.rows, x))
}

fn fixed() -> Vec<Group> {
    vec![
        Group::standard(
            "large",
            [Case::new([1030, 1, 0]), Case { uplo: Uplo::Upper, ..Case::new([520, 70, 0]) }],
        ),
        Group::standard("1,025 right-hand sides", [Case { batch: 2, ..Case::new([17, 1025, 0]) }]),
        Group::many_members(Case::new([2, 1, 0])),
    ]
}
