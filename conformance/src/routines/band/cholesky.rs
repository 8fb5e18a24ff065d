//! Cholesky of a band matrix, and its solves.

use tessal_core::lapack::{self, Bandwidths};
use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo};

use super::lu::{factors, spoiled_right_side};
use super::matrices::{
    and_solution, check_hermitian_factors, check_solution, definite, in_triangle, source,
};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem, ROOT};
use crate::routines::lu::gesv::right_side;
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};

pub static PBSV: Routine = Routine {
    name: "pbsv",
    dimensions: &["order", "right-hand sides", "diagonals on each side"],
    flops: |[n, r, k]| n * (k * (k + 3.0) + r * (4.0 * k + 2.0)),
    traffic: |[n, r, k]| 2.0 * n * (k + 1.0 + r),
    problem: |case| Problem::new([factored(case), right_side(case)]),
    call: dispatch!(pbsv),
    verify: |answer| {
        and_solution(answer, check_factor(answer)?, &answer.before[0], source(answer, "ab"))
    },
    fixed: || {
        let of = |size, data, uplo| Case { data, uplo, batch: 2, ..Case::new(size) };
        let cases = [
            of([1030, 3, 8], Data::IllConditioned, Uplo::Upper),
            of([300, 2, 90], Data::Singular, Uplo::Lower).placed(Place::ODD),
            of([250, 9, 130], Data::Random, Uplo::Upper),
        ];
        vec![Group::standard("long and wide", cases).sampled()]
    },
    cases: 10,
    largest: 65,
    ..DEFAULTS
};

pub static PBTRF: Routine = Routine {
    name: "pbtrf",
    dimensions: &["order", "diagonals on each side"],
    flops: |[n, k, _]| n * k * (k + 3.0),
    traffic: |[n, k, _]| 2.0 * n * (k + 1.0),
    problem: |case| Problem::new([factored(&with_width_last(case))]),
    call: dispatch!(pbtrf),
    verify: |answer| {
        let (case, outputs) = (&with_width_last(answer.case), answer.outputs.clone());
        check_factor(&Answer { case, outputs, before: answer.before.clone(), ..*answer })
    },
    fixed: Vec::new,
    cases: 6,
    ..PBSV
};

pub static PBTRS: Routine = Routine {
    name: "pbtrs",
    flops: |[n, r, k]| n * r * (4.0 * k + 2.0),
    traffic: |[n, r, k]| n * (k + 1.0 + 2.0 * r),
    problem: |case| {
        let [n, _, k] = case.size;
        let factor =
            Argument::input(case, "factor", 0, move |s| factors(s, n, Bandwidths::new(k, k)));
        let factor = in_triangle(factor, case, Structure::Triangular).scaling(ROOT);
        Problem::new([factor, spoiled_right_side(case)])
    },
    call: dispatch!(pbtrs),
    verify: |answer| {
        let l = lower_factor(answer.case, &answer.before[0]);
        check_solution(answer, &[&l, &l.adjoint()], &answer.before[1], answer.output())
    },
    fixed: Vec::new,
    cases: 6,
    ..PBSV
};

/// Returns a case of an order and a width, with its sizes where a solver's case has them.
pub fn with_width_last(case: &Case) -> Case {
    Case { size: [case.size[0], 0, case.size[1]], ..*case }
}

fn factored(case: &Case) -> Argument {
    let [n, _, k] = case.size;
    let a = Argument::output(case, "ab", 0, move |source| definite(source, n, k));
    in_triangle(a, case, Structure::Hermitian).scaling(LINEAR).output_scaling(ROOT).with_any_rows()
}

/// The `L` of a factor that is stored in the case's triangle.
fn lower_factor(case: &Case, stored: &Mat) -> Mat {
    let lower = if case.uplo == Uplo::Lower { stored.clone() } else { stored.adjoint() };
    lower.banded([case.size[2], 0])
}

fn check_factor(answer: &Answer) -> Outcome<Accuracy> {
    let (l, k) = (lower_factor(answer.case, answer.output()), answer.case.size[2]);
    check_hermitian_factors(answer, [&answer.before[0], &l], &|_| 1.0, (k, source(answer, "ab")))
}

fn pbsv<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [ab, b] = unpack(&mut stage.slots);
    lapack::pbsv::<T>(queue, case.uplo, ab.view_mut()?, b.view_mut()?, &mut stage.status)
}

fn pbtrf<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [ab] = unpack(&mut stage.slots);
    lapack::pbtrf::<T>(queue, case.uplo, ab.view_mut()?, &mut stage.status)
}

fn pbtrs<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [factor, b] = unpack(&mut stage.slots);
    lapack::pbtrs::<T>(queue, case.uplo, factor.view()?, b.view_mut()?)
}
