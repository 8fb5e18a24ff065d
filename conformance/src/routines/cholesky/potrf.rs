//! `A = L Lᴴ` and `A = Uᴴ U`.

use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo, lapack, mixed};

use crate::case::{Blocks, Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem, ROOT};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};
use crate::workload::mixed::{MixedSizes, MixedStage};
use crate::{Effort, Outcome};

pub static POTRF: Routine = Routine {
    name: "potrf",
    dimensions: &["order"],
    flops: |[n, ..]| n * n * n / 3.0,
    traffic: |[n, ..]| n * n,
    problem: |case| Problem::new([argument(case)]),
    call: dispatch!(call),
    mixed_sizes: Some(MixedSizes::new(dispatch!(call_mixed))),
    verify: check_factor,
    fixed,
    for_each_kernel: Some(for_each_kernel),
    ops: &["potrf"],
    looks_ahead: true,
    ..DEFAULTS
};

/// Returns the position in the lower triangle, and the value, of the element that makes a member
/// fail. Its row is the pivot that must be reported.
fn defect(case: &Case, source: Source) -> Option<((usize, usize), f64)> {
    let n = case.size[0];
    let row = source.index(0, n);
    match source.non_finite() {
        _ if n == 0 => None,
        _ if case.known.is_some() => source.has(case.data).then_some(((case.option, 0), 0.0)),
        Some(value) => Some(((row, source.index(1, row + 1)), -value)),
        None => source.has(Data::Singular).then_some(((row, row), 0.0)),
    }
}

/// Declares the matrix that is factored.
pub fn argument(case: &Case) -> Argument {
    let (n, copy) = (case.size[0], *case);
    let a = Argument::output(case, "a", 0, move |s| match defect(&copy, s) {
        Some(((i, j), value)) => s.definite(n).with((i, j), value).with((j, i), value),
        None => s.definite(n),
    });
    a.stored_as(Structure::Hermitian(case.uplo)).scaling(LINEAR).output_scaling(ROOT)
}

fn call<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a] = unpack(&mut stage.slots);
    lapack::potrf::<T>(queue, a.triangle_mut()?, &mut stage.status)
}

fn call_mixed<T: Field>(queue: &Queue, _: &Case, stage: &mut MixedStage) -> Result<()> {
    let [a] = unpack(&mut stage.operands);
    mixed::potrf::<T>(queue, a.triangle_mut()?, &mut stage.status)
}

/// Returns `L`, from a factor that is stored in either triangle.
pub fn lower_factor(stored: &Mat, uplo: Uplo) -> Mat {
    let triangle = stored.expanded(Structure::Triangular(uplo));
    if uplo == Uplo::Lower { triangle } else { triangle.adjoint() }
}

/// Judges the first output as the factor of the first argument.
pub fn check_factor(answer: &Answer) -> Outcome<Accuracy> {
    let (a, case, failure) = (&answer.before[0], answer.case, answer.failure);
    let defective = matches!(case.data, Data::Singular | Data::Nan | Data::Infinity);
    let defect = defect(case, Source::new(case, "a", answer.member)).filter(|_| defective);
    let expected = defect.map(|((row, _), _)| row);
    ensure!(failure == expected, "the status reports pivot {failure:?}, not {expected:?}");
    let n = failure.unwrap_or(a.rows);
    let l = lower_factor(answer.output(), case.uplo).leading(n, n);
    for (i, pivot) in (0..n).map(|i| (i, l.at(i, i))) {
        ensure!(pivot.re > 0.0 && pivot.im == 0.0, "diagonal element {i} is {pivot}");
    }
    let accuracy =
        Equation::new(&[l.clone(), l.adjoint()], a.leading(n, n)).check_ratio(answer, n)?;
    Ok(if failure.is_some() { accuracy } else { answer.well_conditioned(accuracy, n, &l) })
}

/// Makes cases with orders around the edges of tiles, in every layout that keeps an axis
/// contiguous.
fn for_each_kernel(effort: Effort) -> Vec<Case> {
    let case = |index: usize| {
        let case = Case {
            uplo: [Uplo::Lower, Uplo::Upper][index % 2],
            data: [Data::Random, Data::Singular, Data::Random, Data::Nan][index / 2 % 4],
            batch: 1 + index % 5,
            ..Case::new([[130, 1, 65, 31, 200, 64, 17][index % 7], 0, 0])
        };
        case.placed([Place::ALIGNED, Place::ODD, Place::TABLED][index % 3])
    };
    (0..effort.pick(2, 14, 84)).map(case).collect()
}

fn fixed() -> Vec<Group> {
    let order = |n| Case::new([n, 0, 0]);
    // With given inputs, `option` is the pivot that fails.
    let failing = |data, option| Case { data, option, ..order(2) };
    let ones = |n, uplo| {
        Case { batch: 24, repeats: 10, uplo, ..order(n) }
            .with_known_output(&[("a", |_, _, i, j| (i.min(j) + 1) as f64)], |_, _, _, _| 1.0)
    };
    let looking_left = |hybrid| {
        let blocks = Blocks { left_looking: true, look_ahead: true, hybrid, ..Blocks::new(40, 16) };
        Case { blocks: Some(blocks), ..order(150) }
    };
    let spoiled = |data| Case { data, batch: 2, repeats: 0, ..order(300) };
    vec![
        Group::quick(
            "not positive definite",
            [
                failing(Data::Nan, 0).with_inputs(&[("a", |_, _, _, _| f64::NAN)]),
                failing(Data::Singular, 1)
                    .with_inputs(&[("a", |_, _, i, j| [4.0, 2.0, 1.0][i + j])]),
            ],
        ),
        Group::standard("min(i, j) many times", [ones(33, Uplo::Lower), ones(65, Uplo::Upper)]),
        Group::standard("failing in a later block", [Data::Singular, Data::Nan].map(spoiled)),
        Group::standard(
            "large",
            [
                Case { uplo: Uplo::Upper, ..order(520).placed(Place::ODD) },
                order(1030).placed(Place::ALIGNED),
            ],
        ),
        Group::standard("looking left", [false, true].map(looking_left)),
        Group::hybrid([
            Case { uplo: Uplo::Upper, ..order(150) },
            Case { batch: 1, ..spoiled(Data::Singular) },
        ]),
        Group::thorough("larger", [order(2100), order(2050).placed(Place::ROWS)]),
        Group::many_members(Case { data: Data::Singular, ..order(2) }),
    ]
}
