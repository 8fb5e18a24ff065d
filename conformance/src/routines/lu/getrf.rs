//! `P A = L U`.
//!
//! Two devices may break a near tie for a pivot differently, and both be right. So every answer is
//! held to its residual and to the rule for pivots, and factors are compared only where each pivot
//! is clear.

use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo, c64, lapack, mixed};

use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Argument, Degree, Indices, LINEAR, Problem};
use crate::routines::{DEFAULTS, Group, Routine, identity};
use crate::stage::{Place, Stage, unpack};
use crate::workload::mixed::{MixedSizes, MixedStage};

pub static GETRF: Routine = Routine {
    name: "getrf",
    dimensions: &["rows", "columns"],
    flops: |[m, n, _]| m.min(n).powi(2) * (m.max(n) - m.min(n) / 3.0),
    traffic: |[m, n, _]| 2.0 * m * n,
    problem,
    call: dispatch!(call),
    mixed_sizes: Some(MixedSizes {
        // The members of a mixed batch must be square.
        restrict: |case| Case { size: [case.size[0]; 3], ..case },
        ..MixedSizes::new(dispatch!(call_mixed))
    }),
    verify: |answer| check_factors(answer, answer.indices),
    fixed,
    ops: &["getrf", "swap_rows"],
    looks_ahead: true,
    ..DEFAULTS
};

/// The degree of LU factors: `U` scales with the matrix, and `L` does not.
pub const FACTORS: Degree = |i, j| if i <= j { 2 } else { 0 };

/// The two rows that tie for pivot `j` of a matrix with `m ≥ 4 n`.
fn tied_rows(m: usize, j: usize) -> [usize; 2] {
    [m / 3 + j, m - 1 - j]
}

/// Makes an `m × n` matrix to factor.
pub fn matrix(source: Source, data: Data, m: usize, n: usize) -> Mat {
    match data {
        Data::Clear => {
            let (a, shift) = (source.dominant(m, n), source.index(0, m));
            Mat::new(m, n, move |i, j| a.at((m + shift - i) % m, j))
        }
        // A tied row is zero but for its own column, so no step changes it before its turn.
        Data::Ties => source.uniform(m, n).map(move |i, j, z| {
            let [first, last] = tied_rows(m, j);
            let tied = (m / 3..m / 3 + n).contains(&i) || i >= m - n;
            if tied { (4.0 * (identity(i, last) - identity(i, first))).into() } else { z }
        }),
        Data::Singular if source.has(data) => {
            let zero = source.index(0, m.min(n));
            source.uniform(m, n).map(move |_, j, z| if j == zero { 0.0.into() } else { z })
        }
        _ => source.with_non_finite(m, n),
    }
}

/// Declares the matrix that is factored, with `n` columns.
pub fn argument(case: &Case, n: usize) -> Argument {
    let (m, data) = (case.size[0], case.data);
    let a = Argument::output(case, "a", 0, move |s| matrix(s, data, m, n));
    a.scaling(LINEAR).output_scaling(FACTORS)
}

fn problem(case: &Case) -> Problem {
    let [m, n, _] = case.size;
    Problem { arguments: vec![argument(case, n)], indices: Indices::NewPivots(m.min(n)) }
}

fn call<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a] = unpack(&mut stage.slots);
    lapack::getrf::<T>(queue, a.view_mut()?, &mut stage.pivots, &mut stage.status)
}

fn call_mixed<T: Field>(queue: &Queue, _: &Case, stage: &mut MixedStage) -> Result<()> {
    let (operands, pivots, status) = stage.with_pivots();
    let [a] = unpack(operands);
    mixed::getrf::<T>(queue, a.view_mut()?, pivots, status)
}

/// Returns `L` and `U`, from the matrix that stores both.
pub fn factors(lu: &Mat) -> [Mat; 2] {
    let steps = lu.rows.min(lu.cols);
    [
        lu.expanded(Structure::UnitTriangular(Uplo::Lower)).leading(lu.rows, steps),
        lu.expanded(Structure::Triangular(Uplo::Upper)).leading(steps, lu.cols),
    ]
}

/// Judges the first output as the factors of the first argument.
pub fn check_factors(answer: &Answer, pivots: &[usize]) -> Outcome<Accuracy> {
    let (a, Answer { case, failure, .. }) = (&answer.before[0], answer);
    let output = answer.output();
    for (step, &row) in pivots.iter().enumerate() {
        ensure!((step..a.rows).contains(&row), "pivot {step} is row {row}");
        let first = tied_rows(a.rows, step)[0];
        ensure!(case.data != Data::Ties || row == first, "pivot {step} is row {row}, not {first}");
    }
    if answer.has_non_finite(a) {
        if let Some(nan) = a.column(0).iter().position(|z| z.is_nan()) {
            ensure!(pivots[0] == nan, "pivot 0 is row {}, not the first NaN at {nan}", pivots[0]);
        }
        return answer.check_propagated();
    }
    let diagonal = Vec::from_iter((0..pivots.len()).map(|j| output.at(j, j)));
    let zero = diagonal.iter().position(|&pivot| pivot == 0.0.into());
    ensure!(
        *failure == zero,
        "the status reports pivot {failure:?}, but the first zero is {zero:?}"
    );
    let source = Source::new(case, "a", answer.member);
    if source.has(Data::Singular) && !pivots.is_empty() {
        let column = source.index(0, pivots.len());
        ensure!(
            zero == Some(column),
            "the first zero pivot is {zero:?}, but column {column} is zero"
        );
    }
    let [l, u] = factors(output);
    if !answer.is_workload {
        check_pivots_are_largest(&l, &diagonal, case.epsilon())?;
    }
    let accuracy =
        Equation::new(&[l, u], a.interchanged(pivots)).check_ratio(answer, pivots.len())?;
    Ok(match case.data {
        Data::Clear | Data::Ties => answer.well_conditioned(accuracy, pivots.len(), output),
        _ => accuracy,
    })
}

/// Checks partial pivoting. A multiplier times its pivot is an element that lost to that pivot.
fn check_pivots_are_largest(l: &Mat, diagonal: &[c64], epsilon: f64) -> Outcome {
    for (j, &pivot) in diagonal.iter().enumerate() {
        let limit = pivot.abs1() * (1.0 + 8.0 * epsilon);
        for i in j + 1..l.rows {
            let rival = l.at(i, j) * pivot;
            ensure!(rival.abs1() <= limit, "pivot {j} is {pivot}, but row {i} had {rival}");
        }
    }
    Ok(())
}

fn fixed() -> Vec<Group> {
    let of = |data, m, n| Case { data, ..Case::new([m, n, 0]) };
    let once = |data, m, n| Case { repeats: 0, ..of(data, m, n) };
    let two_nans = |m| {
        once(Data::Nan, m, 17).with_inputs(&[("a", |case, _, i, j| {
            if j == 0 && tied_rows(case.size[0], 0).contains(&i) {
                f64::NAN
            } else {
                (i % 7) as f64
            }
        })])
    };
    vec![
        Group::quick("all NaN", [of(Data::Nan, 8, 8).with_inputs(&[("a", |_, _, _, _| f64::NAN)])]),
        Group::quick(
            "a singular member",
            [Case { batch: 3, ..of(Data::Random, 3, 3) }.with_known_output(
                &[("a", |_, member, i, j| if member == 1 { 1.0 } else { identity(i, j) })],
                |_, member, i, j| {
                    if member == 1 { f64::from(i == 0 || j == 0) } else { identity(i, j) }
                },
            )],
        ),
        Group::quick("ties", [once(Data::Ties, 70, 5)]),
        Group::standard(
            "ties far apart",
            [once(Data::Ties, 1025, 33), once(Data::Ties, 5000, 20), once(Data::Ties, 70_000, 5)],
        ),
        Group::standard(
            "tall",
            [
                Case { batch: 2, ..of(Data::Random, 1025, 33) },
                of(Data::Random, 5000, 130).placed(Place::ODD),
                once(Data::Random, 20_000, 70).placed(Place::ROWS),
            ],
        ),
        Group::standard("very tall", [once(Data::Random, 70_000, 40)]),
        Group::standard(
            "tall with a zero column or NaN",
            [
                once(Data::Singular, 5000, 40),
                once(Data::Nan, 5000, 40),
                two_nans(1025),
                two_nans(20_000),
            ],
        ),
        Group::standard(
            "large",
            [
                of(Data::Clear, 520, 520).placed(Place::ODD),
                of(Data::Random, 1030, 1030).placed(Place::ALIGNED),
                once(Data::Singular, 300, 600).placed(Place::ROWS),
            ],
        ),
        Group::hybrid([
            of(Data::Clear, 200, 150),
            of(Data::Singular, 100, 150).placed(Place::ROWS),
        ]),
        Group::thorough(
            "larger",
            [
                of(Data::Random, 2100, 2100),
                of(Data::Ties, 70_000, 40),
                of(Data::Clear, 20_000, 300),
            ],
        ),
        Group::many_members(of(Data::Singular, 2, 2)),
    ]
}
