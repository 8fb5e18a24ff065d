//! `C = α A Bᴴ + β C` on one triangle, with `B = A` or with the adjoint added: herk, her2k and
//! herkx, and their symmetric kin.

use tessal_core::view::Structure::{self, Hermitian, Symmetric};
use tessal_core::{Field, Precision, Queue, Result, Scalar, Uplo, blas, c64, mixed};

use super::gemm::{exact_products, split_sums, zero_coefficients};
use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem, ROOT};
use crate::routines::{BLAS_DEFAULTS, COMPLEX, DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};
use crate::workload::mixed::{MixedSizes, MixedStage};

const RANK_K: Routine = Routine {
    dimensions: &["order", "inner size"],
    flops: |[n, k, _]| n * n * k,
    traffic: |[n, k, _]| n * k + n * n,
    call: dispatch!(call_rank_k for every scalar),
    mixed_sizes: Some(MixedSizes::new(dispatch!(call_mixed))),
    verify: |answer| {
        let [alpha, a, beta, c] = answer.before();
        check_update(answer, alpha.at(0, 0), Product::Once(a, a), beta.at(0, 0), c)
    },
    fixed,
    ops: &["gemm"],
    for_each_kernel: Some(|effort| exact_products(effort.pick(1, 8, 36), effort)),
    ..DEFAULTS
};

pub static SYRK: Routine = Routine {
    name: "syrk",
    precisions: Precision::ALL,
    problem: |case| {
        let [alpha, a, _, beta, c] = arguments(case, Symmetric);
        Problem::new([alpha, a, beta, c])
    },
    ..RANK_K
};

pub static HERK: Routine = Routine {
    name: "herk",
    problem: |case| {
        let [alpha, a, _, beta, c] = arguments(case, Hermitian);
        Problem::new([alpha.real(), a, beta, c])
    },
    ..RANK_K
};

const RANK_2K: Routine = Routine {
    dimensions: RANK_K.dimensions,
    flops: |[n, k, _]| 2.0 * n * n * k,
    traffic: |[n, k, _]| 2.0 * n * k + n * n,
    call: dispatch!(call_rank_2k for every scalar),
    verify: |answer| {
        let [alpha, a, b, beta, c] = answer.before();
        check_update(answer, alpha.at(0, 0), Product::Twice(a, b), beta.at(0, 0), c)
    },
    fixed,
    ..BLAS_DEFAULTS
};

pub static SYR2K: Routine =
    Routine { name: "syr2k", problem: |case| Problem::new(arguments(case, Symmetric)), ..RANK_2K };

pub static HER2K: Routine = Routine {
    name: "her2k",
    precisions: COMPLEX,
    problem: |case| Problem::new(arguments(case, Hermitian)),
    ..RANK_2K
};

const EXTENDED: Routine = Routine {
    flops: RANK_K.flops,
    call: dispatch!(call_extended for every scalar),
    verify: |answer| {
        let [alpha, a, b, beta, c] = answer.before();
        check_update(answer, alpha.at(0, 0), Product::Once(a, b), beta.at(0, 0), c)
    },
    ..RANK_2K
};

pub static SYRKX: Routine =
    Routine { name: "syrkx", problem: |case| extended(case, Symmetric), ..EXTENDED };

pub static HERKX: Routine = Routine {
    name: "herkx",
    precisions: COMPLEX,
    problem: |case| extended(case, Hermitian),
    ..EXTENDED
};

fn arguments(case: &Case, kind: fn(Uplo) -> Structure) -> [Argument; 5] {
    let [n, k, _] = case.size;
    let structure = kind(case.uplo);
    let unread = case.alpha.is_zero();
    let beta = Argument::coefficient(case, "beta", case.beta);
    [
        Argument::coefficient(case, "alpha", case.alpha).widened(),
        Argument::input(case, "a", 0, move |s| s.with_non_finite(n, k))
            .unread_if(unread)
            .scaling(ROOT),
        Argument::input(case, "b", 1, move |s| s.uniform(n, k)).unread_if(unread).scaling(ROOT),
        if let Hermitian(_) = structure { beta.real() } else { beta.widened() },
        Argument::output(case, "c", 2, move |s| s.uniform(n, n))
            .stored_as(structure)
            .unread_if(case.beta.is_zero())
            .scaling(LINEAR),
    ]
}

/// Declares the arguments of syrkx or herkx. `B = A D` with a real diagonal `D`, which makes the
/// product symmetric. For a Hermitian product, `alpha` and `D` are both real or both imaginary.
fn extended(case: &Case, kind: fn(Uplo) -> Structure) -> Problem {
    let [alpha, a, b, beta, c] = arguments(case, kind);
    let hermitian = matches!(c.structure, Hermitian(_));
    let phase = if hermitian { case.choose(&[c64::ONE, c64::I]) } else { c64::ONE };
    let alpha =
        if hermitian { alpha.map(move |_, a| a.map(move |_, _, z| z.re * phase)) } else { alpha };
    let first = a.clone();
    let mut b = b.map(move |member, _| {
        first.member(member).map(move |_, j, z| z * phase * [1.0, -2.0, 2.0, -1.0, 1.0][j % 5])
    });
    (b.count, b.table) = (a.count, a.table);
    Problem::new([alpha, a, b, beta, c])
}

fn call_rank_k<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, beta, c] = unpack(&mut stage.slots);
    let a = a.view::<T>()?;
    let structure = c.argument.structure;
    let c = c.triangle_mut()?;
    match structure {
        Hermitian(_) => {
            blas::herk(queue, alpha.coefficient::<T::Real>()?, a, beta.coefficient::<T::Real>()?, c)
        }
        _ => blas::syrk(queue, alpha.coefficient::<T::Acc>()?, a, beta.coefficient::<T::Acc>()?, c),
    }
}

fn call_mixed<T: Field>(queue: &Queue, _: &Case, stage: &mut MixedStage) -> Result<()> {
    let [alpha, a, beta, c] = unpack(&mut stage.operands);
    match c.argument.structure {
        Hermitian(_) => {
            mixed::herk::<T>(queue, alpha.value(), a.view()?, beta.value(), c.triangle_mut()?)
        }
        _ => mixed::syrk::<T>(queue, alpha.value(), a.view()?, beta.value(), c.triangle_mut()?),
    }
}

fn call_rank_2k<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, b, beta, c] = unpack(&mut stage.slots);
    let alpha = alpha.coefficient::<T::Acc>()?;
    let a = a.view::<T>()?;
    let b = b.view()?;
    match (c.argument.structure, c.triangle_mut()?) {
        (Hermitian(_), c) => blas::her2k(queue, alpha, a, b, beta.coefficient::<T::Real>()?, c),
        (_, c) => blas::syr2k(queue, alpha, a, b, beta.coefficient::<T::Acc>()?, c),
    }
}

fn call_extended<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, b, beta, c] = unpack(&mut stage.slots);
    let alpha = alpha.coefficient::<T::Acc>()?;
    let a = a.view::<T>()?;
    let b = b.view()?;
    match (c.argument.structure, c.triangle_mut()?) {
        (Hermitian(_), c) => blas::herkx(queue, alpha, a, b, beta.coefficient::<T::Real>()?, c),
        (_, c) => blas::syrkx(queue, alpha, a, b, beta.coefficient::<T::Acc>()?, c),
    }
}

/// The term that updates a Hermitian matrix. For a symmetric one, nothing is conjugated.
#[derive(Clone, Copy)]
pub enum Product<'a> {
    /// `α A Bᴴ`.
    Once(&'a Mat, &'a Mat),
    /// `α A Bᴴ + ᾱ B Aᴴ`.
    Twice(&'a Mat, &'a Mat),
}

pub fn check_update(
    answer: &Answer,
    alpha: c64,
    product: Product,
    beta: c64,
    c: &Mat,
) -> Outcome<Accuracy> {
    let hermitian = matches!(answer.outputs[0].form.structure, Hermitian(_));
    let (alpha, a, b) = match product {
        Product::Twice(a, b) if alpha != c64::ZERO => {
            let times = |a: &Mat, factor: c64| a.map(move |_, _, z| factor * z);
            let other = if hermitian { alpha.conj() } else { alpha };
            (c64::ONE, times(a, alpha).beside(&times(b, other)), b.beside(a))
        }
        Product::Once(a, b) | Product::Twice(a, b) => (alpha, a.clone(), b.clone()),
    };
    if hermitian && !answer.is_workload {
        // The imaginary part of the diagonal was NaN.
        let untouched = (alpha == c64::ZERO || a.cols == 0) && beta == c64::ONE;
        let stays_nan = untouched && answer.case.precision.is_complex();
        for (i, im) in (0..c.rows).map(|i| (i, answer.output().at(i, i).im)) {
            ensure!(
                if stays_nan { im.is_nan() } else { im == 0.0 },
                "diagonal element {i} has the imaginary part {im}"
            );
        }
    }
    let b = if hermitian { b.adjoint() } else { b.transpose() };
    Equation::update(alpha, &a, &b, beta, c, answer.expanded()).check_product(answer)
}

fn fixed() -> Vec<Group> {
    vec![
        Group::quick("zero alpha and beta", zero_coefficients(2)),
        Group::standard(
            "zero alpha and beta past a tile",
            zero_coefficients(33).chain(zero_coefficients(257)),
        )
        .sampled(),
        Group::standard(
            "large",
            [
                Case::new([520, 260, 0]).placed(Place::ALIGNED),
                Case { uplo: Uplo::Upper, ..Case::new([1030, 40, 0]).placed(Place::ODD) },
            ],
        )
        .sampled(),
        split_sums(|[n, _, k]| [n, k, 0]),
        Group::thorough(
            "larger",
            [Place::ROWS, Place::ODD].map(|p| Case::new([1030; 3]).placed(p)),
        ),
        Group::many_members(Case::new([2, 1, 0])).sampled(),
    ]
}
