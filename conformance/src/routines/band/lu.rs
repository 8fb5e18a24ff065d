//! LU of a band matrix, its solves, and the solver that keeps no factors.

use tessal_core::lapack::{self, Bandwidths};
use tessal_core::{Field, Queue, Result};

use super::matrices::{
    BandLu, and_solution, check_solver, general, in_band, source, widths, with_fill,
};
use crate::Outcome;
use crate::case::{Blocks, Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem, UNSCALED};
use crate::routines::lu::gesv::right_side;
use crate::routines::lu::getrf::FACTORS;
use crate::routines::lu::getrs::transpose;
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};

pub static GBSV: Routine = Routine {
    name: "gbsv",
    dimensions: &["order", "right-hand sides", "diagonals on each side"],
    flops: |[n, r, k]| n * (k * (4.0 * k + 1.0) + r * (6.0 * k + 1.0)),
    traffic: |[n, r, k]| n * (5.0 * k + 2.0 + 2.0 * r),
    problem: |case| Problem {
        arguments: vec![factored(case, case.size[0]), right_side(case)],
        indices: Indices::NewPivots(case.size[0]),
    },
    call: dispatch!(gbsv),
    verify: |answer| {
        and_solution(answer, check_factors(answer)?, &given(answer), source(answer, "ab"))
    },
    fixed: || {
        let of = |size, data, option| Case { data, option, batch: 2, ..Case::new(size) };
        vec![
            Group::quick(
                "several windows",
                [Case { batch: 1, ..of([150, 2, 2], Data::Random, 0) }],
            ),
            Group::quick("a wide band", [Case { batch: 1, ..of([34, 1, 30], Data::Clear, 3) }]),
            Group::standard(
                "long and wide",
                [
                    of([1030, 3, 8], Data::Random, 0),
                    of([600, 40, 20], Data::IllConditioned, 3).placed(Place::ODD),
                    of([330, 2, 70], Data::Random, 0),
                    of([300, 9, 130], Data::Singular, 6).placed(Place::ROWS),
                ],
            )
            .sampled(),
            Group::many_members(of([3, 1, 1], Data::Singular, 0)).sampled(),
        ]
    },
    ops: &["band_factor", "band_substitute"],
    cases: 14,
    largest: 65,
    ..DEFAULTS
};

pub static GBTRF: Routine = Routine {
    name: "gbtrf",
    dimensions: &["rows", "columns", "diagonals on each side"],
    flops: |[m, n, k]| m.min(n) * k * (4.0 * k + 1.0),
    traffic: |[m, n, k]| m.min(n) * (5.0 * k + 2.0),
    problem: |case| Problem {
        arguments: vec![factored(case, case.size[1])],
        indices: Indices::NewPivots(case.size[0].min(case.size[1])),
    },
    call: dispatch!(gbtrf),
    verify: check_factors,
    fixed: || {
        let cases = [[200, 90, 3], [90, 200, 3], [190, 100, 48], [100, 230, 48]].map(Case::new);
        vec![Group::standard("tall and wide", cases).sampled()]
    },
    ops: &[],
    ..GBSV
};

pub static GBTRS: Routine = Routine {
    name: "gbtrs",
    flops: |[n, r, k]| n * r * (6.0 * k + 1.0),
    traffic: |[n, r, k]| n * (3.0 * k + 1.0 + 2.0 * r),
    problem: |case| {
        let (n, widths) = (case.size[0], widths(case));
        let lu = Argument::input(case, "lu", 0, move |s| factors(s, n, widths)).scaling(FACTORS);
        let arguments =
            vec![in_band(lu, with_fill(widths)).with_any_rows(), spoiled_right_side(case)];
        Problem { arguments, indices: pivots(case, widths.below) }
    },
    call: dispatch!(gbtrs),
    verify: |answer| {
        let ([factors, b], widths) = (answer.before().clone(), widths(answer.case));
        let lu = BandLu { factors, widths, pivots: answer.indices };
        lu.check_solution(answer, transpose(answer.case), &b)
    },
    fixed: || {
        let of = |size, option| Case { option, ..Case::new(size) };
        vec![
            Group::quick("several windows", [of([150, 2, 2], 1)]),
            Group::standard(
                "long and wide",
                [of([1030, 3, 8], 2), of([400, 5, 140], 1), of([5, 1025, 2], 0)],
            )
            .sampled(),
        ]
    },
    ops: &[],
    ..GBSV
};

pub static GBSV_KEEP: Routine = Routine {
    name: "gbsv_keep",
    traffic: |[n, r, k]| n * (2.0 * k + 1.0 + 2.0 * r),
    problem: |case| {
        let (n, widths) = (case.size[0], widths(case));
        let a = Argument::input(case, "ab", 0, move |s| general(s, n, n, widths)).scaling(LINEAR);
        Problem::new([in_band(a, widths).with_any_rows(), right_side(case)])
    },
    call: dispatch!(gbsv_keep),
    verify: |answer| check_solver(answer, &answer.before[0], source(answer, "ab")),
    fixed: || {
        let of = |size, data, option| in_partitions(Case { data, option, ..Case::new(size) });
        // Wright's matrix of multiple shooting. Elimination with pivoting, in place of QR, would
        // make no interchange in a partition, and its elements would grow exponentially.
        let shooting =
            Case { blocks: Some(Blocks::new(32, 1)), ..of([1000, 1, 3], Data::Clear, 0) }
                .with_inputs(&[("ab", |case, _, i, j| match i.next_multiple_of(2) {
                    _ if i == 0 || i + 1 == case.size[0] => f64::from(i == j),
                    _ if j == i + 1 => 1.0,
                    _ if j + 1 == i => -0.98,
                    next if j + 2 == next || j + 1 == next => -0.29,
                    _ => 0.0,
                })]);
        let long = |k| Case::new([20_001, 1, k]);
        vec![
            Group::standard(
                "partitions",
                [
                    of([300, 5, 2], Data::IllConditioned, 0),
                    of([500, 40, 8], Data::Random, 0).placed(Place::ODD),
                    Case { batch: 3, ..of([200, 2, 5], Data::Singular, 3) },
                    Case { batch: 2, ..of([100, 1, 2], Data::Nan, 9) },
                    of([100, 1, 2], Data::Clear, 12),
                    of([200, 1, 40], Data::Clear, 0),
                    shooting,
                ],
            ),
            Group::standard("long", [long(3), Case { data: Data::IllConditioned, ..long(2) }])
                .sampled(),
        ]
    },
    ops: &["partition_reduce", "partition_expand"],
    for_each_kernel: Some(|_| {
        let of = |size| in_partitions(Case { batch: 2, data: Data::Singular, ..Case::new(size) });
        vec![of([23, 2, 1]), of([19, 3, 2])]
    }),
    ..GBSV
};

/// Returns the case with partitions of three block rows forced on it.
pub fn in_partitions(case: Case) -> Case {
    Case { blocks: Some(Blocks::new(1, 1)), ..case }
}

/// Declares the matrix that is factored, with `n` columns. The space for its fill holds NaN.
fn factored(case: &Case, n: usize) -> Argument {
    let (m, widths) = (case.size[0], widths(case));
    let a = Argument::output(case, "ab", 0, move |source| {
        let a = general(source, m, n, widths);
        Mat::new(m, n, move |i, j| if j > i + widths.above { f64::NAN.into() } else { a.at(i, j) })
    });
    in_band(a, with_fill(widths)).scaling(LINEAR).output_scaling(FACTORS).with_any_rows()
}

/// The matrix that was factored, without the space for its fill.
fn given(answer: &Answer) -> Mat {
    let Bandwidths { below, above } = widths(answer.case);
    answer.before[0].banded([below, above])
}

fn check_factors(answer: &Answer) -> Outcome<Accuracy> {
    let (factors, widths) = (answer.output().clone(), widths(answer.case));
    BandLu { factors, widths, pivots: answer.indices }.check(
        answer,
        &given(answer),
        source(answer, "ab"),
    )
}

/// Makes well conditioned LU factors.
pub fn factors(source: Source, n: usize, widths: Bandwidths) -> Mat {
    let small = 0.5 / widths.rows() as f64;
    source
        .uniform(n, n)
        .map(move |i, j, z| if i == j { z + 2f64.copysign(z.re) } else { z * small })
}

/// Makes random pivots for the call to read, within so many rows of the diagonal.
pub fn pivots(case: &Case, below: usize) -> Indices {
    let n = case.size[0];
    let sources = (0..case.batch).map(|member| Source::new(case, "pivots", member));
    let of = |source: Source| (0..n).map(move |i| i + source.index(i, (n - i).min(below + 1)));
    Indices::Pivots(n, sources.flat_map(of).collect())
}

/// Declares right-hand sides that hold the case's NaN or infinity.
pub fn spoiled_right_side(case: &Case) -> Argument {
    let [n, r, _] = case.size;
    let b = Argument::output(case, "b", 1, move |s| s.with_non_finite(n, r));
    b.scaling(LINEAR).output_scaling(UNSCALED)
}

fn gbsv<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let ([ab, b], pivots, status) =
        (unpack(&mut stage.slots), &mut stage.pivots, &mut stage.status);
    lapack::gbsv::<T>(queue, widths(case), ab.view_mut()?, pivots, b.view_mut()?, status)
}

fn gbtrf<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let ([ab], pivots, status) = (unpack(&mut stage.slots), &mut stage.pivots, &mut stage.status);
    lapack::gbtrf::<T>(queue, case.size[0], widths(case), ab.view_mut()?, pivots, status)
}

fn gbtrs<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [lu, b] = unpack(&mut stage.slots);
    lapack::gbtrs::<T>(
        queue,
        transpose(case),
        widths(case),
        lu.view()?,
        &stage.pivots,
        b.view_mut()?,
    )
}

fn gbsv_keep<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [ab, b] = unpack(&mut stage.slots);
    lapack::gbsv_keep::<T>(queue, widths(case), ab.view()?, b.view_mut()?, &mut stage.status)
}
