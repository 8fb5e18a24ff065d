//! `to = from` in another precision, rounded once to nearest.

use tessal_core::{Precision, Queue, Result, Scalar, blas, c64, with_scalar};

use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, rounded};
use crate::problem::{Answer, Argument, Problem};
use crate::routines::{BLAS_DEFAULTS, COMPLEX, Group, Routine};
use crate::stage::{Place, Stage, unpack};

const FROM: Routine = Routine {
    name: "convert",
    dimensions: &["rows", "columns"],
    flops: |_| 0.0,
    traffic: |[m, n, _]| m * n,
    other_traffic: Some((|[m, n, _]| m * n, usual_target)),
    problem,
    call,
    verify,
    fixed,
    for_workload: |case| Case { option: option_for(case.precision), ..case },
    ops: &["convert"],
    ..BLAS_DEFAULTS
};

pub static CONVERT: Routine = Routine { by_output: Some(&INTO), ..FROM };

/// The conversion into the case's precision, which the tuner times, since a tuning entry goes by
/// the precision that is written.
static INTO: Routine =
    Routine { problem: |case| between(case, usual_target(case.precision), case.precision), ..FROM };

fn targets(precision: Precision) -> &'static [Precision] {
    if precision.is_complex() { COMPLEX } else { Precision::ALL }
}

/// The precision that a benchmark converts to.
fn usual_target(precision: Precision) -> Precision {
    match precision {
        Precision::F32 => Precision::F16,
        Precision::C32 => Precision::C64,
        Precision::C64 => Precision::C32,
        _ => Precision::F32,
    }
}

/// The option that chooses the [`usual_target`].
fn option_for(precision: Precision) -> usize {
    targets(precision).iter().take_while(|&&target| target != usual_target(precision)).count()
}

fn problem(case: &Case) -> Problem {
    between(case, case.precision, case.choose(targets(case.precision)))
}

fn between(case: &Case, source: Precision, target: Precision) -> Problem {
    let [m, n, _] = case.size;
    Problem::new([
        Argument::input(case, "from", 0, move |s| s.with_non_finite(m, n)).in_precision(source),
        Argument::output(case, "to", 1, move |s| s.uniform(m, n))
            .unread_if(true)
            .in_precision(target),
    ])
}

fn call(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [from, to] = unpack(&mut stage.slots);
    with_scalar!(from.argument.precision, S => with_scalar!(to.argument.precision, T => {
        blas::convert(queue, from.view::<S>()?, to.view_mut::<T>()?)
    }))
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let precision = answer.outputs[0].precision;
    let smallest = Case { precision, ..*answer.case }.smallest_normal();
    let digits = match precision {
        Precision::F16 => 11,
        Precision::Bf16 => 8,
        Precision::F32 | Precision::C32 => 24,
        _ => 53,
    };
    // The value has been rounded already, so the cast can only make it overflow.
    answer.check_equal(&answer.before[0].map(move |_, _, z| {
        let z = c64::new(rounded(z.re, digits, smallest), rounded(z.im, digits, smallest));
        with_scalar!(precision, T => T::from_c64(z).to_c64())
    }))
}

fn fixed() -> Vec<Group> {
    /// Gives the ties of each precision, their neighbours, which two roundings would take for ties,
    /// and the ends of the ranges.
    fn edge(_: &Case, _: usize, i: usize, j: usize) -> f64 {
        let two = |power| 2f64.powi(power);
        let ties = [1.0 + two(-8), 1.0 + 3.0 * two(-8), 1.0 + two(-11), 1.0 + 3.0 * two(-11)];
        let ends =
            [1.0 + two(-24), 65_520.0, 1e39, two(-25), 3.0 * two(-25), 1e-39, two(-150), 0.0];
        [&ties[..], &ends].concat()[i] * [1.0, 1.0 + two(-40), two(-40) - 1.0][j]
    }
    let edges = |option| Case { option, ..Case::new([12, 3, 0]) }.with_inputs(&[("from", edge)]);
    let places = [Place::ROWS, Place::ODD, Place::ODD];
    let large = [[520, 260, 0], [70_000, 2, 0], [2, 70_000, 0]];
    vec![
        Group::standard("ties and extremes", (0..Precision::ALL.len()).map(edges)),
        Group::standard("large", large.map(|size| Case { places, ..Case::new(size) })).sampled(),
        Group::many_members(Case::new([2, 1, 0])).sampled(),
    ]
}
