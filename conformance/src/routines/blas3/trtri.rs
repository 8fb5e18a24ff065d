//! `A = A⁻¹`, with a triangular `A`.

use tessal_core::{Queue, Result, Scalar, Uplo, blas};

use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Equation};
use crate::problem::{Answer, Argument, INVERSE, LINEAR, Problem};
use crate::routines::{BLAS_DEFAULTS, Group, Routine, identity, triangular};
use crate::stage::{Place, Stage, unpack};

pub static TRTRI: Routine = Routine {
    name: "trtri",
    dimensions: &["order"],
    flops: |[n, ..]| n * n * n / 3.0,
    traffic: |[n, ..]| n * n,
    problem,
    call: dispatch!(call for every scalar),
    verify,
    fixed,
    ..BLAS_DEFAULTS
};

fn problem(case: &Case) -> Problem {
    let n = case.size[0];
    let a = Argument::output(case, "a", 0, move |s| match s.has(Data::Nan) {
        true => s.dominant(n, n).with((s.index(0, n), s.index(1, n)), f64::NAN),
        false => s.dominant(n, n),
    });
    let a = a.stored_as(triangular(case));
    Problem::new([if case.unit { a } else { a.scaling(LINEAR).output_scaling(INVERSE) }])
}

fn call<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a] = unpack(&mut stage.slots);
    blas::trtri(queue, a.triangle_mut::<T>()?)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let ([a], x) = (answer.before(), answer.expanded());
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let equation = Equation::solve([a, &x], a.map(|i, j, _| identity(i, j).into()));
    Ok(answer.well_conditioned(equation.check_ratio(answer, a.rows)?, a.rows, &x))
}

fn fixed() -> Vec<Group> {
    let order = |n, place| Case { repeats: 0, ..Case::new([n, 0, 0]).placed(place) };
    let upper = Case { uplo: Uplo::Upper, unit: true, ..order(260, Place::ODD) };
    vec![
        Group::standard("large", [order(520, Place::ALIGNED), upper]).sampled(),
        Group::many_members(Case::new([2, 0, 0])).sampled(),
    ]
}
