//! Products with a symmetric, Hermitian or triangular matrix on either side.

use tessal_core::blas::{self, Side};
use tessal_core::view::Structure::{self, Hermitian, Symmetric};
use tessal_core::{Queue, Result, Scalar, Uplo, c64};

use super::gemm::{self, kernel_cases, zero_coefficients};
use crate::Outcome;
use crate::case::{Blocks, Case, Coefficient, Data, Value};
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::{BLAS_DEFAULTS, COMPLEX, Group, Routine, side, triangular};
use crate::stage::{Place, Stage, unpack};

const MIRRORED: Routine = Routine {
    dimensions: &["order", "columns"],
    flops: |[n, r, _]| 2.0 * n * n * r,
    traffic: |[n, r, _]| n * n / 2.0 + 3.0 * n * r,
    call: dispatch!(call_symm for every scalar),
    verify: |answer| {
        let [alpha, a, b, beta, c] = answer.before();
        verify(answer, alpha, [a, b], beta.at(0, 0), c)
    },
    fixed,
    ops: &["gemm_structured"],
    for_each_kernel: Some(kernel_cases),
    cases: 24,
    ..BLAS_DEFAULTS
};

pub static SYMM: Routine =
    Routine { name: "symm", problem: |case| mirrored(case, Symmetric(case.uplo)), ..MIRRORED };

pub static HEMM: Routine = Routine {
    name: "hemm",
    precisions: COMPLEX,
    problem: |case| mirrored(case, Hermitian(case.uplo)),
    ..MIRRORED
};

pub static TRMM: Routine = Routine {
    name: "trmm",
    flops: |[n, r, _]| n * n * r,
    traffic: |[n, r, _]| n * n / 2.0 + 2.0 * n * r,
    problem: |case| {
        let ((m, n), unread) = (size_of_b(case), case.alpha.is_zero());
        let b = Argument::output(case, "b", 1, move |s| s.uniform(m, n));
        Problem::new([
            Argument::coefficient(case, "alpha", case.alpha).widened(),
            square(case, triangular(case)).unread_if(unread),
            b.unread_if(unread).scaling(LINEAR),
        ])
    },
    call: dispatch!(call_trmm for every scalar),
    verify: |answer| {
        let [alpha, a, b] = answer.before();
        verify(answer, alpha, [a, b], 0.0.into(), b)
    },
    ..MIRRORED
};

fn size_of_b(case: &Case) -> (usize, usize) {
    let [n, r, _] = case.size;
    if side(case) == Side::Left { (n, r) } else { (r, n) }
}

fn square(case: &Case, structure: Structure) -> Argument {
    let n = case.size[0];
    Argument::input(case, "a", 0, move |s| s.with_non_finite(n, n)).stored_as(structure)
}

fn mirrored(case: &Case, structure: Structure) -> Problem {
    let (m, n) = size_of_b(case);
    let b = Argument::input(case, "b", 1, move |s| s.uniform(m, n));
    let c = Argument::output(case, "c", 2, move |s| s.uniform(m, n));
    gemm::update(case, [square(case, structure), b, c])
}

fn call_symm<T: Scalar>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, b, beta, c] = unpack(&mut stage.slots);
    let alpha = alpha.coefficient::<T::Acc>()?;
    let beta = beta.coefficient::<T::Acc>()?;
    let (b, c) = (b.view::<T>()?, c.view_mut()?);
    match a.argument.structure {
        Hermitian(_) => blas::hemm(queue, side(case), alpha, a.triangle()?, b, beta, c),
        _ => blas::symm(queue, side(case), alpha, a.triangle()?, b, beta, c),
    }
}

fn call_trmm<T: Scalar>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, b] = unpack(&mut stage.slots);
    blas::trmm(queue, side(case), alpha.coefficient::<T::Acc>()?, a.triangle::<T>()?, b.view_mut()?)
}

fn verify(
    answer: &Answer,
    alpha: &Mat,
    [a, b]: [&Mat; 2],
    beta: c64,
    c: &Mat,
) -> Outcome<Accuracy> {
    let (first, second) = if side(answer.case) == Side::Left { (a, b) } else { (b, a) };
    Equation::update(alpha.at(0, 0), first, second, beta, c, answer.output().clone())
        .check_product(answer)
}

fn fixed() -> Vec<Group> {
    let form = |option, uplo, size, place| Case {
        option,
        uplo,
        unit: option == 1,
        data: Data::Integers,
        repeats: 0,
        ..Case::new(size).placed(place)
    };
    let blocks = Some(Blocks::new(7, 7));
    let panels = [(0, Uplo::Lower), (2, Uplo::Upper), (1, Uplo::Lower), (3, Uplo::Upper)].map(
        |(option, uplo)| Case {
            blocks,
            data: Data::Random,
            ..form(option, uplo, [17, 9, 0], Place::ODD)
        },
    );
    let beta = Coefficient::Device(Value::Zero);
    vec![
        Group::quick("zero alpha and beta", zero_coefficients(2)),
        Group::quick("panels", panels),
        Group::standard(
            "zero alpha and beta in panels",
            zero_coefficients(33).map(|case| Case { blocks, ..case }),
        ),
        Group::standard(
            "large",
            [
                form(0, Uplo::Lower, [520, 260, 0], Place::ALIGNED),
                Case { beta, ..form(1, Uplo::Upper, [260, 520, 0], Place::ODD) },
                form(0, Uplo::Upper, [1030, 33, 0], Place::ROWS),
                form(0, Uplo::Lower, [2, 70_000, 0], Place::PACKED),
            ],
        )
        .sampled(),
        Group::thorough(
            "larger",
            [0, 1].map(|side| form(side, Uplo::Lower, [2100, 520, 0], Place::ALIGNED)),
        ),
        Group::many_members(Case { alpha: Coefficient::PerMember, ..Case::new([2, 1, 0]) })
            .sampled(),
    ]
}
