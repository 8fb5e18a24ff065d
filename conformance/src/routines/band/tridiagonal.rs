//! Tridiagonal systems, whose diagonals are separate columns.

use tessal_core::lapack::{self, Bandwidths};
use tessal_core::{Field, Queue, Result};

use super::lu::{factors, in_partitions, pivots, spoiled_right_side};
use super::matrices::{
    BandLu, and_solution, check_hermitian_factors, check_solution, check_solver, definite, general,
    source,
};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem, UNSCALED};
use crate::routines::lu::gesv::right_side;
use crate::routines::lu::getrs::transpose;
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};

const WIDTHS: Bandwidths = Bandwidths::new(1, 1);

/// Declares an input or an output.
type Declare = fn(&Case, &'static str, usize, Box<dyn Fn(Source) -> Mat + Send + Sync>) -> Argument;
const INPUT: Declare = Argument::input;
const OUTPUT: Declare = Argument::output;

pub static GTSV: Routine = Routine {
    name: "gtsv",
    dimensions: &["order", "right-hand sides"],
    flops: |[n, r, _]| n * (4.0 + 7.0 * r),
    traffic: |[n, r, _]| n * (3.0 + 2.0 * r),
    problem: |case| {
        let [dl, d, du, _] = lu_diagonals(case, INPUT, |source, n| general(source, n, n, WIDTHS));
        Problem::new([dl, d, du, right_side(case)])
    },
    call: dispatch!(gtsv),
    verify: |answer| check_solver(answer, &joined(&answer.before[..3]), source(answer, "d")),
    fixed: || {
        let of = |n, r, batch, data| Case { batch, data, ..Case::new([n, r, 0]) };
        // The diagonal is zero, so that no block of odd order on it is regular.
        let hollow = |n| {
            of(n, 1, 1, Data::Clear).with_inputs(&[
                ("dl", |_, _, _, _| 1.0),
                ("d", |_, _, _, _| 0.0),
                ("du", |_, _, _, _| 1.0),
            ])
        };
        vec![
            Group::quick("in partitions", [in_partitions(of(37, 2, 2, Data::Singular))]),
            Group::standard(
                "zero diagonals",
                [
                    hollow(64),
                    in_partitions(hollow(1000)),
                    in_partitions(of(999, 3, 2, Data::IllConditioned)),
                ],
            ),
            Group::standard(
                "many systems",
                [
                    of(70, 1, 130, Data::Singular),
                    of(33, 70, 3, Data::Random).placed(Place::ROWS),
                    of(20, 1025, 1, Data::IllConditioned),
                ],
            ),
            Group::standard("long", [hollow(100_002), of(70_001, 1, 1, Data::Random)]).sampled(),
            Group::thorough("very long", [hollow(1 << 24), of((1 << 22) + 1, 2, 1, Data::Random)]),
            Group::many_members(of(3, 1, 1, Data::Singular)).sampled(),
        ]
    },
    ops: &["gtsv"],
    cases: 14,
    largest: 65,
    ..DEFAULTS
};

pub static GTTRF: Routine = Routine {
    name: "gttrf",
    dimensions: &["order"],
    flops: |[n, ..]| 4.0 * n,
    traffic: |[n, ..]| 7.0 * n,
    problem: |case| {
        let [dl, d, du, du2] =
            lu_diagonals(case, OUTPUT, |source, n| general(source, n, n, WIDTHS));
        let arguments = vec![dl.output_scaling(UNSCALED), d, du, du2.unread_if(true)];
        Problem { arguments, indices: Indices::NewPivots(case.size[0]) }
    },
    call: dispatch!(gttrf),
    verify: |answer| {
        let factors = joined(&Vec::from_iter(answer.outputs.iter().map(|out| out.values.clone())));
        let lu = BandLu { factors, widths: WIDTHS, pivots: answer.indices };
        lu.check(answer, &joined(&answer.before[..3]), source(answer, "d"))
    },
    fixed: Vec::new,
    ops: &[],
    cases: 6,
    ..GTSV
};

pub static GTTRS: Routine = Routine {
    name: "gttrs",
    dimensions: GTSV.dimensions,
    flops: |[n, r, _]| 7.0 * n * r,
    traffic: |[n, r, _]| n * (4.0 + 2.0 * r),
    problem: |case| {
        let [dl, d, du, du2] = lu_diagonals(case, INPUT, |source, n| factors(source, n, WIDTHS));
        let arguments = vec![dl.scaling(UNSCALED), d, du, du2, spoiled_right_side(case)];
        Problem { arguments, indices: pivots(case, 1) }
    },
    call: dispatch!(gttrs),
    verify: |answer| {
        let factors = joined(&answer.before[..4]);
        let lu = BandLu { factors, widths: WIDTHS, pivots: answer.indices };
        lu.check_solution(answer, transpose(answer.case), &answer.before[4])
    },
    ..GTTRF
};

pub static PTSV: Routine = Routine {
    name: "ptsv",
    dimensions: GTSV.dimensions,
    flops: |[n, r, _]| n * (3.0 + 5.0 * r),
    traffic: |[n, r, _]| n * (4.0 + 2.0 * r),
    problem: |case| {
        let [d, e] = hermitian_diagonals(case, OUTPUT);
        Problem::new([d, e, right_side(case)])
    },
    call: dispatch!(ptsv),
    verify: |answer| {
        and_solution(answer, check_ldl(answer)?, &hermitian(answer), source(answer, "d"))
    },
    ..GTTRF
};

pub static PTTRF: Routine = Routine {
    name: "pttrf",
    flops: |[n, ..]| 3.0 * n,
    traffic: |[n, ..]| 4.0 * n,
    problem: |case| Problem::new(hermitian_diagonals(case, OUTPUT)),
    call: dispatch!(pttrf),
    verify: check_ldl,
    ..GTTRF
};

pub static PTTRS: Routine = Routine {
    name: "pttrs",
    flops: |[n, r, _]| 5.0 * n * r,
    traffic: |[n, r, _]| 2.0 * n * (1.0 + r),
    problem: |case| {
        let [d, e] = hermitian_diagonals(&Case { data: Data::Random, ..*case }, INPUT);
        Problem::new([d, e.scaling(UNSCALED), spoiled_right_side(case)])
    },
    call: dispatch!(pttrs),
    verify: |answer| {
        let [d, e, b] = answer.before();
        let (l, diagonal) = (unit_lower(e, d.rows), d.clone());
        let d = Mat::new(d.rows, d.rows, move |i, _| diagonal.at(i, 0)).banded([0, 0]);
        check_solution(answer, &[&l, &d, &l.adjoint()], b, answer.output())
    },
    ..PTSV
};

/// Declares the diagonal of a matrix at an offset from the main one. All diagonals of a member come
/// from one source.
fn diagonal(
    case: &Case,
    declare: Declare,
    (name, offset): (&'static str, isize),
    matrix: fn(Source, usize) -> Mat,
) -> Argument {
    let (case, n) = (*case, case.size[0]);
    let values = move |source: Source| {
        let a = matrix(Source::new(&case, "d", source.member), n);
        let (down, along) = ((-offset).max(0) as usize, offset.max(0) as usize);
        Mat::new(n.saturating_sub(down + along), 1, move |i, _| a.at(i + down, i + along))
    };
    // The diagonals have one place, so that they repeat together in a batch.
    declare(&case, name, 0, Box::new(values)).scaling(LINEAR)
}

fn lu_diagonals(case: &Case, declare: Declare, matrix: fn(Source, usize) -> Mat) -> [Argument; 4] {
    [("dl", -1), ("d", 0), ("du", 1), ("du2", 2)]
        .map(|which| diagonal(case, declare, which, matrix))
}

fn hermitian_diagonals(case: &Case, declare: Declare) -> [Argument; 2] {
    let [d, e] = [("d", 0), ("e", -1)]
        .map(|which| diagonal(case, declare, which, |source, n| definite(source, n, 1)));
    [d.real(), e.output_scaling(UNSCALED)]
}

/// The matrix with these diagonals, from the one under the main one on.
fn joined(diagonals: &[Mat]) -> Mat {
    let (diagonals, n) = (diagonals.to_vec(), diagonals[1].rows);
    let band = [1, diagonals.len() - 2];
    Mat::new(n, n, move |i, j| diagonals[j + 1 - i].at(i.min(j), 0)).banded(band)
}

/// The Hermitian matrix of the first two arguments.
fn hermitian(answer: &Answer) -> Mat {
    let (d, e) = (&answer.before[0], &answer.before[1]);
    joined(&[e.clone(), d.clone(), e.map(|_, _, z| z.conj())])
}

fn unit_lower(e: &Mat, n: usize) -> Mat {
    joined(&[e.clone(), Mat::constant(n, 1, 1.0.into())])
}

fn check_ldl(answer: &Answer) -> Outcome<Accuracy> {
    let (d, source) = (answer.output(), source(answer, "d"));
    let l = unit_lower(&answer.outputs[1].values, d.rows);
    check_hermitian_factors(answer, [&hermitian(answer), &l], &|j| d.at(j, 0).re, (1, source))
}

fn gtsv<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [dl, d, du, b] = unpack(&mut stage.slots);
    lapack::gtsv::<T>(queue, [dl.view()?, d.view()?, du.view()?], b.view_mut()?, &mut stage.status)
}

fn gttrf<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [dl, d, du, du2] = unpack(&mut stage.slots);
    let a = [dl.view_mut()?, d.view_mut()?, du.view_mut()?, du2.view_mut()?];
    lapack::gttrf::<T>(queue, a, &mut stage.pivots, &mut stage.status)
}

fn gttrs<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [dl, d, du, du2, b] = unpack(&mut stage.slots);
    let lu = [dl.view()?, d.view()?, du.view()?, du2.view()?];
    lapack::gttrs::<T>(queue, transpose(case), lu, &stage.pivots, b.view_mut()?)
}

fn ptsv<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [d, e, b] = unpack(&mut stage.slots);
    lapack::ptsv::<T>(queue, d.view_mut()?, e.view_mut()?, b.view_mut()?, &mut stage.status)
}

fn pttrf<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [d, e] = unpack(&mut stage.slots);
    lapack::pttrf::<T>(queue, d.view_mut()?, e.view_mut()?, &mut stage.status)
}

fn pttrs<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [d, e, b] = unpack(&mut stage.slots);
    lapack::pttrs::<T>(queue, d.view()?, e.view()?, b.view_mut()?)
}
