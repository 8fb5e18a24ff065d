//! The factor of `L Lᴴ + X Xᴴ` and of `L Lᴴ − X Xᴴ`.

use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo, lapack};

use super::potrf::lower_factor;
use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, Problem, ROOT};
use crate::routines::eigen::shared::{check_same, product, sample};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Stage, unpack};

pub static UPDATE: Routine = Routine {
    name: "cholesky_update",
    dimensions: &["order", "rank"],
    flops: |[n, k, _]| 3.0 * k * n * n,
    traffic: |[n, k, _]| n * (n + k),
    problem: problem::<false>,
    call: dispatch!(update),
    verify: verify::<false>,
    fixed,
    ops: &["cholesky_update"],
    cases: 16,
    largest: 65,
    ..DEFAULTS
};

pub static DOWNDATE: Routine = Routine {
    name: "cholesky_downdate",
    problem: problem::<true>,
    call: dispatch!(downdate),
    verify: verify::<true>,
    ops: &[],
    ..UPDATE
};

/// The element of `X` that makes a downdate fail, with its value. Its row is the pivot.
fn defect(source: Source, [n, k, _]: [usize; 3]) -> Option<((usize, usize), f64)> {
    let value = source.non_finite().or(source.has(Data::Singular).then_some(8.0))?;
    (n * k > 0).then(|| ((source.index(0, n), source.index(1, k)), value))
}

fn problem<const DOWN: bool>(case: &Case) -> Problem {
    let size @ [n, k, _] = case.size;
    let factor =
        Argument::output(case, "factor", 0, move |s| match !DOWN && s.has(Data::Singular) {
            true => Mat::constant(n, n, 0.0.into()),
            false => s.definite(n),
        });
    // The norm of X is well under the singular values of the factor.
    let shrink = if DOWN { ((n * k) as f64).sqrt() } else { 1.0 };
    let x = Argument::input(case, "x", 1, move |s| {
        let x = s.uniform(n, k).map(move |_, _, z| z / shrink);
        defect(s, size).map_or(x.clone(), |(place, value)| x.with(place, value))
    });
    Problem::new([
        factor.stored_as(Structure::Triangular(case.uplo)).scaling(ROOT),
        x.scaling(ROOT),
    ])
}

fn update<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [factor, x] = unpack(&mut stage.slots);
    lapack::cholesky_update::<T>(queue, factor.triangle_mut()?, x.view()?)
}

fn downdate<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [factor, x] = unpack(&mut stage.slots);
    lapack::cholesky_downdate::<T>(queue, factor.triangle_mut()?, x.view()?, &mut stage.status)
}

fn verify<const DOWN: bool>(answer: &Answer) -> Outcome<Accuracy> {
    let ([factor, x], uplo) = (answer.before(), answer.case.uplo);
    let spoils = |&(i, j): &(usize, usize)| x.at(i, j).norm() > 4.0 || x.at(i, j).is_nan();
    let expected = if DOWN { x.positions().find(spoils).map(|(row, _)| row) } else { None };
    ensure!(answer.failure == expected, "the status is {:?}, not {expected:?}", answer.failure);
    if !DOWN && answer.has_non_finite(x) {
        return answer.check_propagated();
    }
    let n = expected.unwrap_or(x.rows);
    let [old, new] = [factor, answer.output()].map(|l| lower_factor(l, uplo).leading(n, n));
    for (i, pivot) in (0..n).map(|i| (i, new.at(i, i))) {
        ensure!(pivot.re >= 0.0 && pivot.im == 0.0, "diagonal element {i} is {pivot}");
    }
    // The larger of the two matrices is G Gᴴ, where G is the other's factor beside X.
    let (larger, smaller) = if DOWN { (&old, &new) } else { (&new, &old) };
    let (g, probes) = (smaller.beside(&x.leading(n, x.cols)), sample(answer, n, n * (n + x.cols)));
    let [found, sum] = [larger, &g].map(|l| product(&[l, &l.adjoint()], &probes));
    let accuracy = check_same(answer, "the new matrix", [&found, &sum], sum.frobenius())?;
    let is_unique = expected.is_none() && answer.case.data != Data::Singular;
    Ok(if is_unique { answer.well_conditioned(accuracy, n + x.cols, &new) } else { accuracy })
}

fn fixed() -> Vec<Group> {
    let of = |data, n, k| Case { data, repeats: 0, ..Case::new([n, k, 0]) };
    vec![
        Group::quick("two panels", [Case { batch: 2, ..of(Data::Singular, 35, 2) }]),
        Group::standard(
            "large",
            [of(Data::Random, 520, 1), Case { uplo: Uplo::Upper, ..of(Data::Singular, 200, 70) }],
        ),
        Group::many_members(of(Data::Singular, 2, 1)),
    ]
}
