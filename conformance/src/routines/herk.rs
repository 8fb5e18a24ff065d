//! `C = α A Aᴴ + β C` and `C = α A Aᵀ + β C`, on one triangle.

use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo, blas};

use super::gemm::{exact_products, zero_factors};
use super::{Group, Routine, USUAL};
use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, Equation};
use crate::problem::{Answer, Argument, LINEAR, Problem, ROOT};
use crate::stage::{Place, Stage, each};

const UPDATE: Routine = Routine {
    dimensions: &["order", "inner size"],
    flops: |[n, k, _]| n * n * k,
    traffic: |[n, k, _]| n * k + n * n,
    fixed,
    ops: &["gemm"],
    for_each_kernel: Some(|effort| exact_products(effort.pick(1, 8, 36), effort)),
    ..USUAL
};

pub static HERK: Routine = Routine {
    name: "herk",
    problem: |case| problem(case, Structure::Hermitian(case.uplo), Argument::real),
    call: dispatch!(call_herk),
    verify: verify_herk,
    ..UPDATE
};

pub static SYRK: Routine = Routine {
    name: "syrk",
    problem: |case| problem(case, Structure::Symmetric(case.uplo), |factor| factor),
    call: dispatch!(call_syrk),
    verify: |answer| verify(answer, Structure::Symmetric(answer.case.uplo)),
    ..UPDATE
};

fn problem(case: &Case, structure: Structure, factor_type: fn(Argument) -> Argument) -> Problem {
    let [n, k, _] = case.size;
    Problem::new([
        factor_type(Argument::factor(case, "alpha", case.alpha)),
        Argument::input(case, "a", 0, move |s| s.spoiled(n, k))
            .unread_if(case.alpha.is_zero())
            .scaling(ROOT),
        factor_type(Argument::factor(case, "beta", case.beta)),
        Argument::output(case, "c", 2, move |s| s.uniform(n, n).expanded(structure))
            .stored_as(structure)
            .unread_if(case.beta.is_zero())
            .scaling(LINEAR),
    ])
}

fn call_herk<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, beta, c] = each(&mut stage.slots);
    let (alpha, beta) = (alpha.coefficient::<T::Real>()?, beta.coefficient::<T::Real>()?);
    blas::herk::<T>(queue, alpha, a.view()?, beta, c.triangle_mut()?)
}

fn call_syrk<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, beta, c] = each(&mut stage.slots);
    let (alpha, beta) = (alpha.coefficient::<T>()?, beta.coefficient::<T>()?);
    blas::syrk::<T>(queue, alpha, a.view()?, beta, c.triangle_mut()?)
}

fn verify(answer: &Answer, structure: Structure) -> Outcome<Accuracy> {
    let [alpha, a, beta, c] = answer.before();
    let b = if let Structure::Hermitian(_) = structure { a.adjoint() } else { a.transpose() };
    Equation::update(alpha.at(0, 0), a, &b, beta.at(0, 0), c, answer.output.expanded(structure))
        .check_product(answer)
}

fn verify_herk(answer: &Answer) -> Outcome<Accuracy> {
    let [alpha, a, beta, c] = answer.before();
    let untouched = (alpha.at(0, 0).re == 0.0 || a.cols == 0) && beta.at(0, 0).re == 1.0;
    // The imaginary part of the diagonal was NaN.
    let stays_nan = untouched && answer.case.precision.is_complex();
    for i in 0..c.rows {
        let im = answer.output.at(i, i).im;
        ensure!(
            if stays_nan { im.is_nan() } else { im == 0.0 },
            "diagonal element {i} has the imaginary part {im}"
        );
    }
    verify(answer, Structure::Hermitian(answer.case.uplo))
}

fn fixed() -> Vec<Group> {
    vec![
        Group::quick("zero alpha and beta", zero_factors(2)),
        Group::standard(
            "zero alpha and beta past a tile",
            zero_factors(33).chain(zero_factors(257)),
        ),
        Group::standard(
            "large",
            [
                Case::new([520, 260, 0]).placed(Place::ALIGNED),
                Case { uplo: Uplo::Upper, ..Case::new([1030, 40, 0]).placed(Place::ODD) },
            ],
        ),
        Group::thorough(
            "larger",
            [Place::ROWS, Place::ODD].map(|p| Case::new([1030; 3]).placed(p)),
        ),
        Group::many_members(Case::new([2, 1, 0])),
    ]
}
