//! `to(i, j) = value`.

use tessal_core::view::Structure;
use tessal_core::{Precision, Queue, Result, Scalar, blas};

use super::{Group, Routine, USUAL};
use crate::Outcome;
use crate::case::{Case, Factor};
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, Problem};
use crate::stage::{Place, Stage, each};

pub static FILL: Routine = Routine {
    name: "fill",
    precisions: Precision::ALL,
    dimensions: &["rows", "columns"],
    flops: |_| 0.0,
    traffic: |[m, n, _]| m * n,
    problem,
    call: dispatch!(call for every scalar),
    verify,
    fixed,
    ops: &["fill"],
    ..USUAL
};

fn problem(case: &Case) -> Problem {
    let [m, n, _] = case.size;
    let value = if case.alpha.is_zero() { Factor::ZERO } else { Factor::RANDOM };
    Problem::new([
        Argument::factor(case, "value", value),
        Argument::output(case, "to", 0, move |s| s.uniform(m, n)).unread_if(true).with_any_rows(),
    ])
}

fn call<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [value, to] = each(&mut stage.slots);
    blas::fill(queue, value.value::<T>().expect("the value is on the host"), to.view_mut()?)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let [value, to] = answer.before();
    answer.check_equal(Structure::General, &Mat::constant(to.rows, to.cols, value.at(0, 0)))
}

fn fixed() -> Vec<Group> {
    let large = [[520, 260, 0], [70_000, 2, 0], [2, 70_000, 0]];
    vec![
        Group::standard("large", large.map(|size| Case::new(size).placed(Place::ODD))),
        Group::many_members(Case::new([2, 1, 0])),
    ]
}
