//! Estimates of `1 / (‖A‖ ‖A⁻¹‖)`, against the inverse itself.
//!
//! Rounding can send the estimator to another column, so in general an estimate is only held
//! between the true value and LAPACK's multiple of it. One tiny pivot makes one column of the
//! inverse stand out, and the estimate must then be the true value.

use tessal_core::lapack::{self, Norm};
use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo};

use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat, THRESHOLD};
use crate::problem::{Answer, Argument, LINEAR, Problem, ROOT, UNSCALED};
use crate::routines::cholesky::potrf::lower_factor;
use crate::routines::lu::getrf::{FACTORS, factors};
use crate::routines::{DEFAULTS, Group, Routine, triangular};
use crate::stage::{Stage, unpack};

/// The defaults for a condition estimate, which solves for ten vectors.
pub const ESTIMATE: Routine = Routine {
    dimensions: &["order"],
    flops: |[n, ..]| 20.0 * n * n,
    traffic: |[n, ..]| n * n / 2.0,
    fixed,
    largest: 65,
    scales_exactly: false,
    ..DEFAULTS
};

pub static GECON: Routine = Routine {
    name: "gecon",
    traffic: |[n, ..]| n * n,
    problem: |case| with_norm(case, factor(case, "lu", |s, n| s.dominant(n, n)).scaling(FACTORS)),
    call: dispatch!(call_gecon),
    verify: |answer| {
        let [lu, a_norm, _] = answer.before();
        let [l, u] = factors(lu);
        let inverse = || u.transpose().lower_inverse().transpose().times(&l.lower_inverse());
        verify(answer, lu, a_norm.at(0, 0).re, true, inverse)
    },
    ops: &["norm_estimate"],
    ..ESTIMATE
};

pub static POCON: Routine = Routine {
    name: "pocon",
    problem: |case| {
        let factor = factor(case, "factor", Source::definite);
        with_norm(case, factor.stored_as(Structure::Triangular(case.uplo)).scaling(ROOT))
    },
    call: dispatch!(call_pocon),
    verify: |answer| {
        let [factor, a_norm, _] = answer.before();
        verify(answer, factor, a_norm.at(0, 0).re, true, || {
            let inverse = lower_factor(factor, answer.case.uplo).lower_inverse();
            inverse.adjoint().times(&inverse)
        })
    },
    ..ESTIMATE
};

pub static TRCON: Routine = Routine {
    name: "trcon",
    flops: |[n, ..]| 10.0 * n * n,
    problem: |case| {
        let a = factor(case, "a", |s, n| match s.has(Data::Nan) {
            true => s.dominant(n, n).map(|_, _, _| f64::NAN.into()),
            false => s.dominant(n, n),
        });
        let a = a.stored_as(triangular(case)).scaling(if case.unit { UNSCALED } else { LINEAR });
        Problem::new([a, Argument::measure(case, "rcond")])
    },
    call: dispatch!(call_trcon),
    verify: |answer| {
        let ([a, _], case) = (answer.before(), answer.case);
        verify(answer, a, measure(case, a), !case.unit, || match case.uplo {
            Uplo::Lower => a.lower_inverse(),
            Uplo::Upper => a.transpose().lower_inverse().transpose(),
        })
    },
    ..ESTIMATE
};

fn norm(case: &Case) -> Norm {
    case.choose(&[Norm::One, Norm::Infinity])
}

/// Returns the case's norm of a matrix.
fn measure(case: &Case, a: &Mat) -> f64 {
    if norm(case) == Norm::One { a.one_norm() } else { a.transpose().one_norm() }
}

/// Declares the factors, with one tiny pivot for [`Data::Clear`] and a zero one in a singular
/// member.
fn factor(case: &Case, name: &'static str, values: fn(Source, usize) -> Mat) -> Argument {
    let (n, clear) = (case.size[0], case.data == Data::Clear);
    Argument::input(case, name, 0, move |s| {
        let pivot = (s.index(0, n), s.index(0, n));
        match values(s, n) {
            a if clear => a.with(pivot, 1.0 / 256.0),
            a if s.has(Data::Singular) => a.with(pivot, 0.0),
            a => a,
        }
    })
}

/// Adds the arguments `a_norm` and `rcond`. The routines take the norm on trust, so any positive
/// number serves.
pub fn with_norm(case: &Case, factor: Argument) -> Problem {
    let a_norm = Argument::input(case, "a_norm", 1, |s| match s.has(Data::Nan) {
        true => Mat::constant(1, 1, f64::NAN.into()),
        false => s.definite(1),
    });
    Problem::new([factor, a_norm.real().scaling(LINEAR), Argument::measure(case, "rcond")])
}

fn call_gecon<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [lu, a_norm, rcond] = unpack(&mut stage.slots);
    lapack::gecon::<T>(queue, norm(case), lu.view()?, a_norm.view()?, rcond.view_mut()?)
}

fn call_pocon<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [factor, a_norm, rcond] = unpack(&mut stage.slots);
    lapack::pocon::<T>(queue, factor.triangle()?, a_norm.view()?, rcond.view_mut()?)
}

fn call_trcon<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, rcond] = unpack(&mut stage.slots);
    lapack::trcon::<T>(queue, norm(case), a.triangle()?, rcond.view_mut()?)
}

/// Judges an estimate against the true `inverse`. `has_pivots` says that the factor's diagonal is
/// stored, so that its tiny pivot counts.
pub fn verify(
    answer: &Answer,
    factor: &Mat,
    a_norm: f64,
    has_pivots: bool,
    inverse: impl Fn() -> Mat,
) -> Outcome<Accuracy> {
    let (n, got) = (factor.rows, answer.value());
    let exactly = |value: f64| answer.check_equal(&Mat::constant(1, 1, value.into()));
    match n {
        0 => return exactly(1.0),
        _ if a_norm.is_nan() => return exactly(f64::NAN),
        _ if (0..n).any(|i| factor.at(i, i) == 0.0.into()) => return exactly(0.0),
        _ => {}
    }
    // A benchmark cannot afford the inverse. Its matrix is near a multiple of the identity, and the
    // norm of its inverse lies between a tenth and `n`.
    if answer.is_workload {
        let inverse_norm = 1.0 / (a_norm * got);
        ensure!((0.1..=n as f64).contains(&inverse_norm), "the estimate is {got:e}");
        return Ok(Accuracy::UNSPECIFIED);
    }
    let truth = 1.0 / (a_norm * measure(answer.case, &inverse()));
    let rounding = THRESHOLD * n as f64 * answer.case.epsilon() * truth;
    let clear = has_pivots && answer.case.data == Data::Clear;
    let most = if clear { truth + rounding } else { THRESHOLD * truth };
    ensure!(
        (truth - rounding..=most).contains(&got),
        "the estimate is {got:e}, and the truth {truth:e}"
    );
    Ok(Accuracy {
        error: (got - truth).abs() / (most - truth),
        max_distance: clear.then_some(2.0 * rounding),
    })
}

fn fixed() -> Vec<Group> {
    let of = |data, n| Case { data, repeats: 0, ..Case::new([n, 0, 0]) };
    vec![
        Group::quick(
            "empty, singular and NaN",
            [of(Data::Random, 0), of(Data::Singular, 3), of(Data::Nan, 3)],
        ),
        Group::standard("past a block", [of(Data::Clear, 130)]),
        Group::thorough("large", [Case { option: 1, ..of(Data::Clear, 520) }]),
        Group::many_members(of(Data::Clear, 2)).sampled(),
    ]
}
