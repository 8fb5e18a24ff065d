//! The principal square root and logarithm.

use tessal_core::{Field, Queue, Result, linalg};

use super::expm::{exponential_times, typical_gain};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem, ROOT};
use crate::routines::eigen::shared::{check_same, product, sample, unread};
use crate::routines::{DEFAULTS, Group, Routine, identity};
use crate::stage::{Stage, unpack};

pub static SQRTM: Routine = Routine {
    name: "sqrtm",
    dimensions: &["order"],
    flops: |[n, ..]| 29.0 * n * n * n,
    traffic: |[n, ..]| 2.0 * n * n,
    problem: |case| {
        let [a, x] = arguments(case);
        Problem::new([a.scaling(LINEAR), x.scaling(ROOT)])
    },
    call: dispatch!(sqrtm),
    verify: verify_root,
    fixed,
    cases: 10,
    largest: 33,
    scales_exactly: false,
    waits: true,
    ..DEFAULTS
};

pub static LOGM: Routine = Routine {
    name: "logm",
    flops: |[n, ..]| 50.0 * n * n * n,
    problem: |case| Problem::new(arguments(case)),
    call: dispatch!(logm),
    verify: verify_logarithm,
    ..SQRTM
};

/// Makes a matrix whose eigenvalues lie around 2.5, well within the right half-plane.
pub fn stable(source: Source, n: usize) -> Mat {
    let a = source.with_non_finite(n, n);
    a.map(move |i, j, z| z / (n as f64).sqrt() + 2.5 * identity(i, j))
}

/// The factor of a member, which differs so that the members need different numbers of roots.
fn factor(case: &Case, member: usize) -> f64 {
    [1.0, 0.375, 256.0, 1.0 / 256.0][case.option * (member + 1) % 4]
}

/// Whether a member has a defective zero eigenvalue.
fn is_defective(source: Source, n: usize) -> bool {
    n > 1 && source.has(Data::Singular)
}

fn arguments(case: &Case) -> [Argument; 2] {
    let (n, copy) = (case.size[0], *case);
    let a = Argument::input(case, "a", 0, move |s| {
        stable(s, n).map(move |i, j, z| match is_defective(s, n) && j < 2 {
            true => identity(i + 1, j).into(),
            false => z * factor(&copy, s.member),
        })
    });
    [a, unread(case, "x", 1, [n, n])]
}

fn sqrtm<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, x] = unpack(&mut stage.slots);
    linalg::sqrtm::<T>(queue, a.view()?, x.view_mut()?, &mut stage.status)
}

fn logm<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, x] = unpack(&mut stage.slots);
    linalg::logm::<T>(queue, a.view()?, x.view_mut()?, &mut stage.status)
}

/// Checks the status, and says whether the member has a result. That must be the principal one,
/// which is as near to `function(c) I` as the matrix is to `c I`, where `c` is the mean eigenvalue.
fn check_branch(answer: &Answer, function: fn(f64) -> f64, slope: fn(f64) -> f64) -> Outcome<bool> {
    let ([a, _], x) = (answer.before(), answer.output());
    let fails = answer.has_non_finite(a) || a.rows > 1 && a.at(0, 0) == 0.0.into();
    ensure!(answer.failure == fails.then_some(0), "the status is {:?}", answer.failure);
    if fails || a.rows == 0 {
        return Ok(false);
    }
    let mean = (0..a.rows).map(|i| a.at(i, i).re).sum::<f64>() / a.rows as f64;
    let from = |x: &Mat, center: f64| x.map(move |i, j, z| z - center * identity(i, j)).frobenius();
    let bound = slope(mean) * (3.0 * from(a, mean) + mean / 1000.0);
    ensure!(from(x, function(mean)) <= bound, "the result is not on the principal branch");
    Ok(true)
}

fn verify_root(answer: &Answer) -> Outcome<Accuracy> {
    if !check_branch(answer, f64::sqrt, |c| 0.5 / c.sqrt())? {
        return Ok(Accuracy::UNSPECIFIED);
    }
    let ([a, _], x) = (answer.before(), answer.output());
    let probes = sample(answer, a.cols, 3 * a.rows * a.cols);
    let (square, expected) = (product(&[x, x], &probes), product(&[a], &probes));
    let accuracy = check_same(answer, "the square", [&square, &expected], expected.frobenius())?;
    Ok(answer.well_conditioned(accuracy, a.rows, x))
}

fn verify_logarithm(answer: &Answer) -> Outcome<Accuracy> {
    if !check_branch(answer, f64::ln, f64::recip)? {
        return Ok(Accuracy::UNSPECIFIED);
    }
    let ([a, _], x) = (answer.before(), answer.output());
    let probes = sample(answer, a.cols, 100 * a.rows * a.cols);
    let (found, expected) = (exponential_times(x, &probes), product(&[a], &probes));
    // The rounding of the logarithm is multiplied by its norm in the exponential.
    let size = (1.0 + typical_gain(x)) * expected.frobenius();
    check_same(answer, "the exponential", [&found, &expected], size)
}

fn fixed() -> Vec<Group> {
    let large = Case { batch: 2, option: 1, repeats: 0, ..Case::new([140, 0, 0]) };
    vec![Group::standard("large", [large]).sampled()]
}
