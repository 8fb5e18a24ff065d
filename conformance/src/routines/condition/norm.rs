//! The norms of a matrix.

use tessal_core::lapack::{self, Norm};
use tessal_core::{Field, Precision, Queue, Result};

use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, DoubleDouble, Mat, max_or_nan, share};
use crate::problem::{Answer, Argument, Problem};
use crate::routines::{DEFAULTS, Group, Routine, any_matrix};
use crate::stage::{Place, Stage, unpack};

pub static NORM: Routine = Routine {
    name: "norm",
    dimensions: &["rows", "columns"],
    flops: |[m, n, _]| m * n,
    traffic: |[m, n, _]| m * n,
    problem,
    call: dispatch!(call),
    verify,
    fixed,
    ops: &["reduce"],
    scales_exactly: false,
    ..DEFAULTS
};

const NORMS: [Norm; 4] = [Norm::One, Norm::Infinity, Norm::Frobenius, Norm::Max];

fn problem(case: &Case) -> Problem {
    let a = any_matrix(case, "a").with_any_rows();
    let out = Argument::measure(case, "out").scaling(a.degrees[0]);
    Problem::new([a, out])
}

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, out] = unpack(&mut stage.slots);
    lapack::norm::<T>(queue, case.choose(&NORMS), a.structured::<T>()?, out.view_mut()?)
}

fn exact(a: &Mat, norm: Norm) -> f64 {
    let moduli = || a.positions().map(|(i, j)| a.at(i, j).modulus());
    let largest = moduli().fold(0.0, max_or_nan);
    match norm {
        _ if largest == 0.0 || !largest.is_finite() => largest,
        Norm::One => a.one_norm(),
        Norm::Infinity => a.transpose().one_norm(),
        Norm::Frobenius => {
            let scale = largest.log2().floor().exp2();
            let scaled = moduli().map(|x| (x / scale).into());
            DoubleDouble::dot(scaled.map(|x| (x, x))).rounded().re.sqrt() * scale
        }
        _ => largest,
    }
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let [a, _] = answer.before();
    let norm = answer.case.choose(&NORMS);
    let got = answer.value();
    let expected = exact(a, norm);
    if !expected.is_finite() {
        let is_same = got == expected || (got.is_nan() && expected.is_nan());
        ensure!(is_same, "the norm {norm:?} is {got}, not {expected}");
        return Ok(Accuracy::EXACT);
    }
    // A modulus may be a few units off, and each addition half a unit.
    let additions = if norm == Norm::Max { 0 } else { a.rows + a.cols };
    let limit = (4.0 + additions as f64 / 2.0) * answer.case.epsilon() * expected;
    let error = (got - expected).abs();
    ensure!(error <= limit, "the norm {norm:?} is {got:e}, not {expected:e}");
    Ok(Accuracy { error: share(error, limit), max_distance: Some(2.0 * limit) })
}

fn fixed() -> Vec<Group> {
    /// The options that give each norm of a general matrix.
    const GENERAL: [usize; 4] = [0, 5, 10, 15];
    fn triple(case: &Case, i: usize, [single, double]: [f64; 2]) -> f64 {
        [3.0, 4.0][i] * if case.precision.real() == Precision::F64 { double } else { single }
    }
    let pair = Case { option: GENERAL[2], ..Case::new([2, 1, 0]) };
    let every_norm = |case: Case| GENERAL.map(|option| Case { option, repeats: 0, ..case });
    let spoiled = |data| every_norm(Case { data, ..Case::new([1025, 3, 0]) });
    let large = [[520, 260, 0], [70_000, 2, 0], [2, 70_000, 0]];
    vec![
        Group::quick(
            "squares out of range",
            [
                pair.with_inputs(&[("a", |case, _, i, _| triple(case, i, [1e20, 1e200]))]),
                pair.with_inputs(&[("a", |case, _, i, _| triple(case, i, [1e-25, 1e-200]))]),
            ],
        ),
        Group::standard(
            "NaN and infinity",
            [Data::Nan, Data::Infinity].into_iter().flat_map(spoiled),
        ),
        Group::standard(
            "large",
            large.into_iter().flat_map(|size| every_norm(Case::new(size).placed(Place::ODD))),
        ),
        Group::many_members(Case::new([2, 2, 0])),
    ]
}
