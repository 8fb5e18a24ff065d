//! `to(i, j) = value`, in the whole of `to` or in a triangle.

use tessal_core::{Precision, Queue, Result, Scalar, blas};

use crate::Outcome;
use crate::case::{Case, Coefficient};
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, Problem};
use crate::routines::{BLAS_DEFAULTS, DEFAULTS, Group, Routine, any_triangle};
use crate::stage::{Place, Stage, unpack, with_triangle_mut};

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
    ..DEFAULTS
};

pub static FILL_TRIANGLE: Routine = Routine {
    name: "fill_triangle",
    dimensions: &["order"],
    flops: |_| 0.0,
    traffic: |[n, ..]| n * n / 2.0,
    problem: |case| Problem::new([value(case), any_triangle(case).with_any_rows()]),
    call: dispatch!(call_triangle for every scalar),
    verify,
    fixed: Group::of_triangles,
    ops: &["fill"],
    ..BLAS_DEFAULTS
};

fn value(case: &Case) -> Argument {
    Argument::coefficient(
        case,
        "value",
        if case.alpha.is_zero() { Coefficient::ZERO } else { Coefficient::RANDOM },
    )
}

fn problem(case: &Case) -> Problem {
    let [m, n, _] = case.size;
    let to = Argument::output(case, "to", 0, move |s| s.uniform(m, n));
    Problem::new([value(case), to.unread_if(true).with_any_rows()])
}

fn call_triangle<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [value, to] = unpack(&mut stage.slots);
    let value = value.value::<T>().expect("the value is on the host");
    with_triangle_mut!(to, T, to => blas::fill_triangle(queue, value, to))
}

fn call<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [value, to] = unpack(&mut stage.slots);
    blas::fill(queue, value.value::<T>().expect("the value is on the host"), to.view_mut()?)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let [value, to] = answer.before();
    answer.check_equal(&Mat::constant(to.rows, to.cols, value.at(0, 0)))
}

fn fixed() -> Vec<Group> {
    let large = [[520, 260, 0], [70_000, 2, 0], [2, 70_000, 0]];
    vec![
        Group::standard("large", large.map(|size| Case::new(size).placed(Place::ODD))),
        Group::many_members(Case::new([2, 1, 0])),
    ]
}
