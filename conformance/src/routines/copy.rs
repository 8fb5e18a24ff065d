//! `to = from`.

use tessal_core::view::Structure;
use tessal_core::{Precision, Queue, Result, Scalar, blas};

use super::{Group, Routine, USUAL, any_structure};
use crate::case::Case;
use crate::problem::{Argument, LINEAR, Problem, UNSCALED};
use crate::stage::{Place, Stage, each};

pub static COPY: Routine = Routine {
    name: "copy",
    precisions: Precision::ALL,
    dimensions: &["rows", "columns"],
    flops: |_| 0.0,
    traffic: |[m, n, _]| 2.0 * m * n,
    problem,
    call: dispatch!(call for every scalar),
    verify: |answer| answer.check_equal(Structure::General, &answer.before[0]),
    fixed,
    ops: &["copy"],
    ..USUAL
};

fn problem(case: &Case) -> Problem {
    let (structure, m, n) = any_structure(case);
    let degree = if case.unit { UNSCALED } else { LINEAR };
    Problem::new([
        Argument::input(case, "from", 0, move |s| s.spoiled(m, n))
            .stored_as(structure)
            .scaling(degree),
        Argument::output(case, "to", 1, move |s| s.uniform(m, n)).unread_if(true).scaling(degree),
    ])
}

fn call<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [from, to] = each(&mut stage.slots);
    blas::copy(queue, from.structured::<T>()?, to.view_mut()?)
}

fn fixed() -> Vec<Group> {
    let places = [Place::ROWS, Place::ODD, Place::ODD];
    let large = [[520, 260, 0], [70_000, 2, 0], [2, 70_000, 0]];
    vec![
        Group::standard("large", large.map(|size| Case { places, ..Case::new(size) })),
        Group::many_members(Case::new([2, 1, 0])),
    ]
}
