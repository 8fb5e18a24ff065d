//! The rotation that takes `(a, b)` to `(r, 0)`, with the signs of reference BLAS 3.10.

use tessal_core::{Precision, Queue, Result, Scalar, blas, c64};

use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Expected, check_elements};
use crate::problem::{Answer, Argument, LINEAR, Problem, UNSCALED};
use crate::routines::{BLAS_DEFAULTS, Group, Routine};
use crate::stage::{Stage, unpack};

pub static ROTG: Routine = Routine {
    name: "rotg",
    dimensions: &["unused"],
    flops: |_| 8.0,
    traffic: |_| 6.0,
    problem,
    call: dispatch!(call for every scalar),
    verify,
    fixed,
    ops: &["rotg"],
    scales_exactly: false,
    ..BLAS_DEFAULTS
};

fn problem(case: &Case) -> Problem {
    let b = Argument::output(case, "b", 1, |s| s.uniform(1, 1)).scaling(LINEAR);
    Problem::new([
        Argument::output(case, "a", 0, |s| s.with_non_finite(1, 1)).scaling(LINEAR),
        if case.precision.is_complex() { b } else { b.output_scaling(UNSCALED) },
        Argument::measure(case, "c"),
        Argument::output(case, "s", 0, |s| s.uniform(1, 1)).widened().unread_if(true),
    ])
}

fn call<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, b, c, s] = unpack(&mut stage.slots);
    blas::rotg(queue, a.view_mut::<T>()?, b.view_mut()?, c.view_mut()?, s.view_mut()?)
}

/// Returns what rotg leaves in `a`, `b`, `c` and `s`.
fn rotation(a: c64, b: c64, is_complex: bool) -> [c64; 4] {
    let (first, second, one) = (a.norm(), b.norm(), c64::from(1.0));
    if second == 0.0 {
        return [a, b, one, b];
    }
    let length = first.hypot(second);
    let sign = match is_complex {
        true if first == 0.0 => one,
        false if first <= second => b / second,
        _ => a / first,
    };
    let (c, s) = ((a / length * sign.conj()).re, sign * (b / length).conj());
    let z = match first > second {
        _ if is_complex => b,
        true => s,
        false if c == 0.0 => one,
        false => one / c,
    };
    [sign * length, z, c.into(), s]
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let [a, b, ..] = answer.before::<4>();
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let expected = rotation(a.at(0, 0), b.at(0, 0), answer.case.precision.is_complex());
    (0..4).try_fold(Accuracy::EXACT, |all, index| {
        let accuracy = check_elements(answer, index, |_, _| Some(Expected::near(expected[index])));
        Ok(all.and(accuracy.map_err(|why| format!("in `{}`, {why}", ["a", "b", "c", "s"][index]))?))
    })
}

fn fixed() -> Vec<Group> {
    /// The scale of a member: squares overflow in member 0, and underflow in member 1.
    fn far(case: &Case, member: usize) -> f64 {
        let large: f64 = match case.precision {
            Precision::F16 => 1e3,
            Precision::F64 | Precision::C64 => 1e200,
            _ => 1e25,
        };
        [large, 1.0 / large][member]
    }
    let case = Case::new([1; 3]);
    vec![
        Group::quick(
            "zeros, ties and signs",
            [
                Case { batch: 25, ..case }.with_inputs(&[
                    ("a", |_, member, _, _| (member / 5) as f64 - 2.0),
                    ("b", |_, member, _, _| (member % 5) as f64 - 2.0),
                ]),
                Case { batch: 300, data: Data::Integers, ..case },
            ],
        ),
        Group::quick(
            "squares out of range",
            [Case { batch: 2, ..case }.with_inputs(&[
                ("a", |case, member, _, _| 3.0 * far(case, member)),
                ("b", |case, member, _, _| -4.0 * far(case, member)),
            ])],
        ),
        Group::many_members(case).sampled(),
    ]
}
