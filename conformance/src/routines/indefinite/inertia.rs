//! The inertia of a factored matrix, which is checked against the eigenvalues of `D`.

use tessal_core::{Field, Queue, Result, Uplo, lapack};

use super::sytrf::Factors;
use super::{structure, sytrs, with_defect};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::Accuracy;
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Stage, unpack};

pub static INERTIA: Routine = Routine {
    name: "inertia",
    dimensions: &["order"],
    flops: |[n, ..]| 2.0 * n,
    traffic: |[n, ..]| 2.0 * n,
    problem,
    call: dispatch!(call),
    verify,
    fixed,
    cases: 16,
    largest: 65,
    ..DEFAULTS
};

/// Declares the factors. A case that is `unit` has no pivots.
fn problem(case: &Case) -> Problem {
    let n = case.size[0];
    let factors = Argument::input(case, "factors", 0, move |s| match s.has(Data::Infinity) {
        true => s.uniform(n, n),
        false => with_defect(s, s.uniform(n, n)),
    });
    let pivots = (!case.unit).then(|| Box::new(sytrs::pivots(case)));
    let arguments = vec![factors.stored_as(structure::<true>(case)).scaling(LINEAR)];
    Problem { arguments, indices: Indices::Inertia(pivots) }
}

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [factors] = unpack(&mut stage.slots);
    let pivots = (!case.unit).then_some(&stage.block_pivots);
    let out = stage.inertias.as_mut().expect("the problem has inertias");
    lapack::inertia::<T>(queue, factors.triangle()?, pivots, out)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let ([stored], case) = (answer.before(), answer.case);
    // Every member has the same blocks.
    let pivots = match case.unit {
        true => Vec::from_iter(0..stored.rows),
        false => sytrs::pivots(&Case { batch: 1, ..*case }).given().to_vec(),
    };
    let Factors { d, blocks, .. } = Factors::new(case.uplo, stored, &pivots)?;
    let mut eigenvalues = Vec::new();
    for (k, order) in blocks {
        let [first, second] = [k, k + order - 1].map(|i| d.at(i, i).re);
        if order == 1 {
            eigenvalues.push(first);
        } else {
            let radius = ((first - second) / 2.0).hypot(d.at(k + 1, k).norm());
            eigenvalues.extend([radius, -radius].map(|shift| (first + second) / 2.0 + shift));
        }
    }
    let count = |is: fn(&&f64) -> bool| eigenvalues.iter().filter(is).count();
    let expected = [count(|x| **x > 0.0), count(|x| **x < 0.0), count(|x| **x == 0.0)];
    ensure!(answer.indices == expected, "the counts are {:?}, not {expected:?}", answer.indices);
    Ok(Accuracy::EXACT)
}

fn fixed() -> Vec<Group> {
    let of = |data, n| Case { data, repeats: 0, ..Case::new([n, 0, 0]) };
    vec![
        Group::quick(
            "singular blocks, NaN and nothing",
            [
                of(Data::Random, 6)
                    .with_inputs(&[("factors", |_, _, i, _| if i < 3 { 2.0 } else { -4.0 })]),
                Case { uplo: Uplo::Upper, ..of(Data::Random, 6) }
                    .with_inputs(&[("factors", |_, _, _, _| 0.0)]),
                of(Data::Nan, 6)
                    .with_inputs(&[("factors", |_, _, i, _| if i == 2 { f64::NAN } else { 1.0 })]),
                of(Data::Random, 0),
            ],
        ),
        Group::many_members(of(Data::Singular, 3)).sampled(),
    ]
}
