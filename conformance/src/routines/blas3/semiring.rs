//! Products with `min` in place of the sum, or of the multiplication.

use tessal_core::{Queue, Result, Scalar, blas, c64};

use super::gemm::{self, zero_coefficients};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, DoubleDouble, Expected, check_elements, term};
use crate::problem::{Answer, LINEAR};
use crate::routines::{BLAS_DEFAULTS, Group, REALS, Routine};
use crate::stage::{Place, Stage, unpack};

/// The most terms with which a workload's answer is checked. Beyond that its elements are sampled.
const MOST_WORK: usize = 1 << 25;

const SEMIRING: Routine = Routine {
    precisions: REALS,
    dimensions: gemm::PRODUCT.dimensions,
    flops: gemm::PRODUCT.flops,
    traffic: gemm::PRODUCT.traffic,
    problem: |case| {
        let mut problem = gemm::problem(case);
        problem.arguments[2].degrees = [LINEAR; 2];
        problem
    },
    fixed,
    transposable: 2,
    ops: &["semiring"],
    largest: 65,
    ..BLAS_DEFAULTS
};

pub static MIN_PLUS: Routine = Routine {
    name: "min_plus",
    call: dispatch!(call_min_plus for every real),
    verify: |answer| verify(answer, min_plus),
    ..SEMIRING
};

pub static PLUS_MIN: Routine = Routine {
    name: "plus_min",
    call: dispatch!(call_plus_min for every real),
    verify: |answer| verify(answer, plus_min),
    ..SEMIRING
};

fn call_min_plus<T>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()>
where
    T: Scalar<Acc = <T as Scalar>::Real>,
{
    let [alpha, a, b, beta, c] = unpack(&mut stage.slots);
    let alpha = alpha.coefficient::<T::Acc>()?;
    let beta = beta.coefficient::<T::Acc>()?;
    blas::min_plus(queue, alpha, a.view::<T>()?, b.view()?, beta, c.view_mut()?)
}

fn call_plus_min<T>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()>
where
    T: Scalar<Acc = <T as Scalar>::Real>,
{
    let [alpha, a, b, beta, c] = unpack(&mut stage.slots);
    let alpha = alpha.coefficient::<T::Acc>()?;
    let beta = beta.coefficient::<T::Acc>()?;
    blas::plus_min(queue, alpha, a.view::<T>()?, b.view()?, beta, c.view_mut()?)
}

fn min(x: f64, y: f64) -> f64 {
    if x.is_nan() || x < y { x } else { y }
}

fn min_plus(pairs: &[[f64; 2]], c: f64) -> Expected {
    let value = pairs.iter().map(|[a, b]| a + b).fold(c, min);
    // Rounding may let any term win.
    let sizes = pairs.iter().map(|[a, b]| a.abs() + b.abs()).filter(|size| size.is_finite());
    Expected::new(DoubleDouble::dot([(value.into(), c64::ONE)]), 0, sizes.fold(c.abs(), f64::max))
}

fn plus_min(pairs: &[[f64; 2]], c: f64) -> Expected {
    let term = |p: usize| pairs.get(p).map_or(c, |&[a, b]| min(a, b));
    Expected::long_sum(pairs.len() + 1, |p| (term(p).into(), c64::ONE))
}

/// Judges each element by `element`, which gets the pairs `α A(i, p)` and `α B(p, j)`, and
/// `β C(i, j)`.
fn verify(answer: &Answer, element: fn(&[[f64; 2]], f64) -> Expected) -> Outcome<Accuracy> {
    let [alpha, a, b, beta, c] = answer.before();
    let (alpha, beta) = (alpha.at(0, 0), beta.at(0, 0));
    let times = |factor, x| factor_times(term(factor, x));
    let work = c.rows * c.cols * a.cols * answer.case.batch;
    let step = if answer.is_workload { (work / MOST_WORK) | 1 } else { 1 };
    check_elements(answer, 0, |i, j| {
        (i + 7919 * j).is_multiple_of(step).then(|| {
            let pair = |p| [times(alpha, a.at(i, p)), times(alpha, b.at(p, j))];
            element(&Vec::from_iter((0..a.cols).map(pair)), times(beta, c.at(i, j)))
        })
    })
}

fn factor_times((factor, x): (c64, c64)) -> f64 {
    factor.re * x.re
}

fn fixed() -> Vec<Group> {
    let of =
        |size, place| Case { data: Data::Integers, repeats: 0, ..Case::new(size).placed(place) };
    let spoiled = [Data::Nan, Data::Infinity].map(|data| Case { data, ..Case::new([5, 6, 9]) });
    let large = [
        of([130, 129, 40], Place::ALIGNED),
        of([70_000, 1, 2], Place::ROWS),
        of([1, 70_000, 2], Place::ODD),
    ];
    vec![
        Group::quick("zero alpha and beta", zero_coefficients(2).chain([Case::new([3, 3, 0])])),
        Group::quick("NaN and infinity", spoiled),
        Group::standard("large", large).sampled(),
        Group::many_members(Case::new([2, 1, 2])).sampled(),
    ]
}
