//! `A X = α B` and `X A = α B`, with a triangular `A`.

use tessal_core::blas::{self, Side};
use tessal_core::{Field, Precision, Queue, Result, Scalar, Uplo, c64, mixed};

use crate::Outcome;
use crate::case::{Case, Coefficient, Data, Value};
use crate::data::Source;
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem, UNSCALED};
use crate::routines::{DEFAULTS, Group, Routine, identity, side, triangular};
use crate::stage::{Place, Stage, unpack};
use crate::workload::mixed::{MixedSizes, MixedStage};

pub static TRSM: Routine = Routine {
    name: "trsm",
    precisions: Precision::ALL,
    dimensions: &["order", "right-hand sides"],
    flops: |[n, r, _]| n * n * r,
    traffic: |[n, r, _]| n * n / 2.0 + 2.0 * n * r,
    problem,
    call: dispatch!(call for every scalar),
    mixed_sizes: Some(MixedSizes::new(dispatch!(call_mixed))),
    verify: |answer| {
        let [alpha, a, b] = answer.before();
        check_solution(answer, side(answer.case), alpha.at(0, 0), a, b)
    },
    fixed,
    ops: &["trsm"],
    ..DEFAULTS
};

/// Whether the case has an ill conditioned triangle, on which a solve that inverts blocks leaves a
/// large residual. Larger orders would overflow, and so would halves.
pub fn is_ill_conditioned(case: &Case) -> bool {
    let is_half = case.precision.is_half();
    case.data == Data::IllConditioned && case.size[0] <= 40 && !is_half
}

pub fn ill_conditioned_triangle(s: Source, n: usize) -> Mat {
    s.dominant(n, n).map(move |i, j, z| if i == j { z / 2.0 } else { s.at(i, j) / 4.0 - 1.0 })
}

fn problem(case: &Case) -> Problem {
    let [n, r, _] = case.size;
    let left = side(case) == Side::Left;
    let ill_conditioned = is_ill_conditioned(case);
    let (structure, unread) = (triangular(case), case.alpha.is_zero());
    let a = Argument::input(case, "a", 0, move |s| match ill_conditioned {
        true => ill_conditioned_triangle(s, n),
        false => s.dominant(n, n),
    });
    let triangle = a.clone();
    let b = Argument::output(case, "b", 1, move |s| {
        let a = || triangle.member(s.member).expanded(structure);
        match (left, ill_conditioned) {
            (true, true) => a().times(&s.uniform(n, r)),
            (false, true) => s.uniform(r, n).times(&a()),
            (true, false) => s.with_non_finite(n, r),
            (false, false) => s.with_non_finite(r, n),
        }
    });
    let (a_degree, x_degree) = if case.unit { (UNSCALED, LINEAR) } else { (LINEAR, UNSCALED) };
    let b = b.unread_if(unread).scaling(LINEAR).output_scaling(x_degree);
    Problem::new([
        Argument::coefficient(case, "alpha", case.alpha).widened(),
        a.stored_as(structure).unread_if(unread).scaling(a_degree),
        b,
    ])
}

fn call<T: Scalar>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, b] = unpack(&mut stage.slots);
    blas::trsm::<T>(queue, side(case), alpha.coefficient::<T::Acc>()?, a.triangle()?, b.view_mut()?)
}

fn call_mixed<T: Field>(queue: &Queue, case: &Case, stage: &mut MixedStage) -> Result<()> {
    let [alpha, a, b] = unpack(&mut stage.operands);
    mixed::trsm::<T>(queue, side(case), alpha.value(), a.triangle()?, b.view_mut()?)
}

/// Judges a triangular solve. Substitution is backward stable element by element, so `A X` must
/// pass as a product.
pub fn check_solution(
    answer: &Answer,
    side: Side,
    alpha: c64,
    a: &Mat,
    b: &Mat,
) -> Outcome<Accuracy> {
    let x = answer.output();
    if alpha == 0.0.into() {
        return answer.check_equal(&Mat::constant(b.rows, b.cols, alpha));
    }
    if answer.has_non_finite(b) {
        return answer.check_propagated();
    }
    let factors = if side == Side::Left { [a, x] } else { [x, a] };
    let accuracy =
        Equation::solve(factors, b.map(move |_, _, z| alpha * z)).check_product(answer)?;
    Ok(match is_ill_conditioned(answer.case) {
        true => Accuracy { max_distance: None, ..accuracy },
        false => answer.well_conditioned(accuracy, a.rows, x),
    })
}

fn fixed() -> Vec<Group> {
    fn power(member: usize) -> f64 {
        f64::from(1 << (member % 7))
    }
    fn far(case: &Case) -> f64 {
        4.0 / case.smallest_normal().sqrt()
    }
    let form = |option, uplo, size, place| Case { option, uplo, ..Case::new(size).placed(place) };
    let ill_conditioned =
        |option| Case { data: Data::IllConditioned, option, ..Case::new([33, 3, 0]) };
    vec![
        Group::quick("ill conditioned", [0, 1].map(ill_conditioned)),
        // A⁻¹ B overflows, so `alpha` must come first.
        Group::quick(
            "a small alpha",
            [Coefficient::RANDOM, Coefficient::Device(Value::Random)].map(|alpha| {
                Case { alpha, ..Case::new([1, 1, 0]) }.with_known_output(
                    &[
                        ("alpha", |case, _, _, _| 1.0 / far(case)),
                        ("a", |case, _, _, _| 1.0 / far(case)),
                        ("b", |case, _, _, _| far(case)),
                    ],
                    |case, _, _, _| far(case),
                )
            }),
        ),
        Group::standard(
            "large",
            [
                form(0, Uplo::Lower, [520, 260, 0], Place::ALIGNED),
                form(1, Uplo::Upper, [260, 520, 0], Place::ODD),
                form(0, Uplo::Upper, [1030, 33, 0], Place::ROWS),
            ],
        )
        .sampled(),
        Group::standard(
            "many right-hand sides",
            [
                Case { batch: 2, ..Case::new([33, 1025, 0]) },
                Case::new([3, 70_000, 0]),
                form(1, Uplo::Lower, [3, 70_000, 0], Place::PACKED),
            ],
        )
        .sampled(),
        Group::thorough(
            "larger",
            [0, 1].map(|side| form(side, Uplo::Lower, [1030; 3], Place::ALIGNED)),
        ),
        Group::many_members(
            Case { alpha: Coefficient::ONE, ..Case::new([4, 1, 0]) }.with_known_output(
                &[
                    ("a", |_, member, i, j| power(member) * identity(i, j)),
                    ("b", |_, member, _, _| power(member)),
                ],
                |_, _, _, _| 1.0,
            ),
        ),
    ]
}
