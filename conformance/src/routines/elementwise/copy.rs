//! `to = from`, in the whole of `to` or in a triangle.

use tessal_core::{Precision, Queue, Result, Scalar, blas};

use crate::case::Case;
use crate::problem::{Argument, Problem};
use crate::routines::{BLAS_DEFAULTS, DEFAULTS, Group, Routine, any_matrix, any_triangle};
use crate::stage::{Place, Stage, unpack, with_triangle_mut};

pub static COPY: Routine = Routine {
    name: "copy",
    precisions: Precision::ALL,
    dimensions: &["rows", "columns"],
    flops: |_| 0.0,
    traffic: |[m, n, _]| 2.0 * m * n,
    problem,
    call: dispatch!(call for every scalar),
    verify: |answer| answer.check_equal(&answer.before[0]),
    fixed,
    ops: &["copy"],
    ..DEFAULTS
};

pub static COPY_TRIANGLE: Routine = Routine {
    name: "copy_triangle",
    dimensions: &["order"],
    flops: |_| 0.0,
    traffic: |[n, ..]| n * n,
    problem: |case| {
        let [n, _, k] = case.size;
        let from = any_matrix(&Case { size: [n, n, k], ..*case }, "from");
        let uplo = case.choose(&[case.uplo, case.uplo.flip()]);
        let to = any_triangle(&Case { uplo, ..*case }).scaling(from.degrees[0]);
        Problem::new([from, to])
    },
    call: dispatch!(call_triangle for every scalar),
    verify: |answer| answer.check_equal(&answer.before[0]),
    fixed: Group::of_triangles,
    ops: &["copy"],
    ..BLAS_DEFAULTS
};

fn problem(case: &Case) -> Problem {
    let from = any_matrix(case, "from");
    let (form, degree) = (from.form(), from.degrees[0]);
    let to = Argument::output(case, "to", 1, move |s| s.uniform(form.rows, form.cols));
    Problem::new([from, to.unread_if(true).scaling(degree)])
}

fn call_triangle<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [from, to] = unpack(&mut stage.slots);
    with_triangle_mut!(to, T, to => blas::copy_triangle(queue, from.structured::<T>()?, to))
}

fn call<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [from, to] = unpack(&mut stage.slots);
    blas::copy(queue, from.structured::<T>()?, to.view_mut()?)
}

fn fixed() -> Vec<Group> {
    let places = [Place::ROWS, Place::ODD, Place::ODD];
    let large = [[520, 260, 0], [70_000, 2, 0], [2, 70_000, 0]];
    vec![
        Group::increments(Case::new([33, 1, 0])),
        Group::standard("large", large.map(|size| Case { places, ..Case::new(size) })),
        Group::many_members(Case::new([2, 1, 0])),
    ]
}
