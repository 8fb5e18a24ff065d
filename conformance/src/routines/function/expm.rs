//! `X = exp(A)`.

use tessal_core::{Field, Queue, Result, linalg};

use crate::case::{Blocks, Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, Problem};
use crate::routines::eigen::shared::{check_same, sample, unread};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};
use crate::{Effort, Outcome};

pub static EXPM: Routine = Routine {
    name: "expm",
    dimensions: &["order"],
    // The five products of the polynomial. Each squaring is one more.
    flops: |[n, ..]| 10.0 * n * n * n,
    traffic: |[n, ..]| 2.0 * n * n,
    problem,
    call: dispatch!(call),
    verify,
    fixed,
    for_each_kernel: Some(for_each_kernel),
    ops: &["expm_fused", "expm_step"],
    cases: 20,
    largest: 65,
    waits: true,
    ..DEFAULTS
};

/// Makes a matrix whose norm the option chooses, so that the members of a batch need different
/// degrees and scalings. Clear data are triangular, and singular data nilpotent.
fn matrix(source: Source, case: &Case) -> Mat {
    let (n, data) = (case.size[0], case.data);
    let radii = [0.002, 0.04, 0.2, 0.6, 6.0];
    let factor = match case.option {
        0 => 1.0,
        option => radii[(option + source.member) % radii.len()] / (n as f64).sqrt(),
    };
    let is_lower = (source.member + usize::from(case.unit)).is_multiple_of(2);
    source.with_non_finite(n, n).map(move |i, j, z| match data {
        Data::Clear if i != j && (i > j) != is_lower => 0.0.into(),
        Data::Singular if i >= j => 0.0.into(),
        _ => z * factor,
    })
}

fn problem(case: &Case) -> Problem {
    let (n, copy) = (case.size[0], *case);
    let a = Argument::input(case, "a", 0, move |source| matrix(source, &copy));
    Problem::new([a, unread(case, "x", 1, [n, n])])
}

fn call<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, x] = unpack(&mut stage.slots);
    linalg::expm::<T>(queue, a.view()?, x.view_mut()?)
}

/// The typical size of `A x` for a unit vector `x`.
pub fn typical_gain(a: &Mat) -> f64 {
    a.frobenius() / (a.cols.max(1) as f64).sqrt()
}

/// Returns `exp(A) X`, by Taylor's series in steps that are short enough for little to cancel.
pub fn exponential_times(a: &Mat, x: &Mat) -> Mat {
    let stored =
        |a: Mat| Mat::from_columns(a.rows, a.cols, (0..a.cols).flat_map(|j| a.column(j)).collect());
    let (a, steps) = (stored(a.clone()), typical_gain(a).ceil().max(1.0));
    (0..steps as usize).fold(x.clone(), |mut sum, _| {
        let (mut term, mut k) = (sum.clone(), 1.0);
        while term.frobenius() > f64::EPSILON / 64.0 * sum.frobenius() {
            term = stored(a.times_in_threads(&term).map(move |_, _, z| z / (k * steps)));
            (sum, k) = (stored(sum.minus(&term.map(|_, _, z| -z))), k + 1.0);
        }
        sum
    })
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let ([a, _], x) = (answer.before(), answer.output());
    if answer.has_non_finite(a) {
        ensure!(
            x.positions().all(|(i, j)| x.at(i, j).is_nan()),
            "NaN or an infinity left a number"
        );
        return Ok(Accuracy::UNSPECIFIED);
    }
    let probes = sample(answer, a.cols, 100 * a.rows * a.cols);
    let (found, expected) = (x.times_in_threads(&probes), exponential_times(a, &probes));
    // The condition number of the exponential is at least the norm of A.
    let size = (1.0 + typical_gain(a)) * typical_gain(x) * probes.frobenius();
    check_same(answer, "the exponential", [&found, &expected], size)
}

/// Makes cases for the fused kernel, and with forced blocks for the steps between products.
fn for_each_kernel(effort: Effort) -> Vec<Case> {
    let case = |index: usize| {
        let case = Case {
            data: [Data::Clear, Data::Random, Data::Nan][index / 2 % 3],
            option: 3 + index,
            batch: effort.pick(2, 5, 5),
            blocks: (index % 2 == 1).then(|| Blocks::new(7, 7)),
            repeats: 0,
            ..Case::new([[3, 5, 17, 33, 64, 1, 18][index % 7], 0, 0])
        };
        case.placed([Place::ALIGNED, Place::ROWS, Place::TABLED][index % 3])
    };
    (0..effort.pick(2, 7, 42)).map(case).collect()
}

fn fixed() -> Vec<Group> {
    let of = |data, n| Case { data, repeats: 0, ..Case::new([n, 0, 0]) };
    vec![
        Group::standard(
            "large",
            [of(Data::Random, 200), Case { batch: 5, option: 1, ..of(Data::Clear, 70) }],
        ),
        Group::many_members(Case { option: 1, ..of(Data::Nan, 2) }).sampled(),
    ]
}
