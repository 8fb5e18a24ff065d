//! Products whose factors have fewer digits than their result: halves, or `f32` rounded to TF32.

use tessal_core::{Precision, Queue, Result, Scalar, bf16, blas, f16};

use super::gemm::{self, PRODUCT, exact_products, split_sums, zero_coefficients};
use crate::Outcome;
use crate::case::{Case, Coefficient, Data};
use crate::oracle::{Accuracy, Equation, Mat, rounded};
use crate::problem::{Answer, Problem};
use crate::routines::{Group, Routine};
use crate::stage::{Place, Stage, unpack};

const MIXED: Routine = Routine {
    fixed,
    for_each_kernel: Some(|effort| exact_products(effort.pick(1, 8, 216), effort)),
    cases: 16,
    ..PRODUCT
};

pub static GEMM_WIDE: Routine = Routine {
    name: "gemm_wide",
    precisions: &[Precision::F16, Precision::Bf16],
    traffic: |[m, n, k]| m * k + k * n,
    other_traffic: Some((|[m, n, _]| 2.0 * m * n, Precision::acc)),
    problem: |case| {
        gemm::problem(case).map(|a| if a.is_output { a.clone().widened() } else { a.clone() })
    },
    call: |queue, case, stage| match case.precision {
        Precision::F16 => call_wide::<f16>(queue, stage),
        _ => call_wide::<bf16>(queue, stage),
    },
    ..MIXED
};

pub static GEMM_TF32: Routine = Routine {
    name: "gemm_tf32",
    precisions: &[Precision::F32],
    problem: problem_tf32,
    call: |queue, _, stage| {
        let [alpha, a, b, beta, c] = unpack(&mut stage.slots);
        let alpha = alpha.coefficient::<f32>()?;
        let beta = beta.coefficient::<f32>()?;
        blas::gemm_tf32(queue, alpha, a.view()?, b.view()?, beta, c.view_mut()?)
    },
    verify: verify_tf32,
    ops: &["gemm_tf32"],
    ..MIXED
};

fn call_wide<T: Scalar>(queue: &Queue, stage: &mut Stage) -> Result<()> {
    let [alpha, a, b, beta, c] = unpack(&mut stage.slots);
    let alpha = alpha.coefficient::<T::Acc>()?;
    let beta = beta.coefficient::<T::Acc>()?;
    blas::gemm_wide(queue, alpha, a.view::<T>()?, b.view()?, beta, c.view_mut()?)
}

fn in_tf32(a: &Mat) -> Mat {
    a.map(|_, _, z| rounded(z.re, 11, f32::MIN_POSITIVE.into()).into())
}

/// Declares factors that are TF32 already, so that the product is held to the bound of `f32`. With
/// [`Data::Clear`] they are a little smaller, so that rounding restores them but truncation does
/// not.
fn problem_tf32(case: &Case) -> Problem {
    let shrink = if case.data == Data::Clear { 1.0 - 2f64.powi(-13) } else { 1.0 };
    gemm::problem(case).map(|argument| match argument.name {
        "a" | "b" => argument.map(move |_, a| in_tf32(&a).map(move |_, _, z| z * shrink)),
        _ => argument.clone(),
    })
}

fn verify_tf32(answer: &Answer) -> Outcome<Accuracy> {
    if answer.case.data != Data::Clear {
        return gemm::verify(answer);
    }
    let [alpha, a, b, beta, c] = answer.before();
    let accuracy = gemm::verify(answer).or_else(|_| {
        let (a, b, got) = (in_tf32(a), in_tf32(b), answer.output().clone());
        Equation::update(alpha.at(0, 0), &a, &b, beta.at(0, 0), c, got).check_product(answer)
    })?;
    Ok(Accuracy { max_distance: None, ..accuracy })
}

fn fixed() -> Vec<Group> {
    let of = |data, size, place| Case { data, ..Case::new(size).placed(place) };
    // No half holds 2049.
    let ones = Case { alpha: Coefficient::ONE, beta: Coefficient::ZERO, ..Case::new([1, 1, 2049]) }
        .with_known_output(&[("a", |_, _, _, _| 1.0), ("b", |_, _, _, _| 1.0)], |_, _, _, _| {
            2049.0
        });
    vec![
        Group::quick("zero alpha and beta", zero_coefficients(2).chain(zero_coefficients(33))),
        Group::standard("full precision", [ones, of(Data::Clear, [136, 136, 24], Place::ALIGNED)]),
        Group::standard(
            "large",
            [
                of(Data::Random, [520, 516, 524], Place::ALIGNED),
                of(Data::Integers, [333, 1030, 70], Place::ROWS),
                of(Data::Integers, [5, 3, 20_000], Place::ODD),
            ],
        )
        .sampled(),
        // These operands are large enough to be worth copying for a kernel that takes only one layout.
        Group::standard(
            "realigned",
            [
                of(Data::Clear, [1028, 1000, 260], Place::ALIGNED),
                of(Data::Integers, [1001, 1030, 259], Place::ODD),
            ],
        )
        .sampled(),
        split_sums(|size| size),
        Group::many_members(Case::new([2, 1, 2])).sampled(),
    ]
}
