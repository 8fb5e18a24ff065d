//! `y = α x + y` and `y = α x + β y`.

use super::vectors::{self, LEVEL_1};
use crate::case::{Case, Coefficient};
use crate::problem::{Argument, LINEAR, Problem};
use crate::routines::blas3::gemm::zero_coefficients;
use crate::routines::elementwise::geam::{check_sum, verify};
use crate::routines::{Group, Routine, subnormal};
use crate::stage::{Place, Stage, unpack};
use tessal_core::{Queue, Result, Scalar, blas};

pub static AXPY: Routine = Routine {
    name: "axpy",
    flops: |[n, ..]| 2.0 * n,
    traffic: |[n, ..]| 3.0 * n,
    problem: |case| {
        let [alpha, x, _, y] = vector_arguments(&Case { beta: Coefficient::ONE, ..*case });
        Problem::new([alpha, x, y])
    },
    call: dispatch!(call_axpy for every scalar),
    verify: |answer| {
        let [alpha, x, y] = answer.before();
        check_sum(answer, [(alpha.at(0, 0), x), (1.0.into(), y)])
    },
    fixed: fixed_axpy,
    ops: &["geam"],
    ..LEVEL_1
};

pub static AXPBY: Routine = Routine {
    name: "axpby",
    flops: |[n, ..]| 3.0 * n,
    traffic: |[n, ..]| 3.0 * n,
    problem: |case| Problem::new(vector_arguments(case)),
    call: dispatch!(call_axpby for every scalar),
    verify,
    fixed: || Group::quick("zero alpha and beta", zero_coefficients(33)).and(vectors::fixed()),
    ..LEVEL_1
};

fn vector_arguments(case: &Case) -> [Argument; 4] {
    [
        Argument::coefficient(case, "alpha", case.alpha).widened(),
        vectors::x(case, false).unread_if(case.alpha.is_zero()),
        Argument::coefficient(case, "beta", case.beta).widened(),
        vectors::y(case, true).unread_if(case.beta.is_zero()).scaling(LINEAR),
    ]
}

fn call_axpy<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, x, y] = unpack(&mut stage.slots);
    blas::axpy(queue, alpha.coefficient::<T::Acc>()?, x.view::<T>()?, y.view_mut()?)
}

fn call_axpby<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, x, beta, y] = unpack(&mut stage.slots);
    let alpha = alpha.coefficient::<T::Acc>()?;
    let beta = beta.coefficient::<T::Acc>()?;
    blas::axpby(queue, alpha, x.view::<T>()?, beta, y.view_mut()?)
}

fn fixed_axpy() -> Vec<Group> {
    let places = [Place::PACKED.backwards(), Place::PACKED, Place::PACKED];
    // In memory, x is (1, 2, 3).
    let backwards = Case { alpha: Coefficient::ONE, places, ..Case::new([3, 1, 0]) }
        .with_known_output(
            &[("x", |_, _, i, _| [3.0, 2.0, 1.0][i]), ("y", |_, _, i, _| [10.0, 20.0, 30.0][i])],
            |_, _, i, _| [13.0, 22.0, 31.0][i],
        );
    let tiny = Case { alpha: Coefficient::ONE, ..Case::new([3, 1, 0]) }.with_known_output(
        &[("x", |case, _, _, _| subnormal(case)), ("y", |case, _, _, _| subnormal(case))],
        |case, _, _, _| 2.0 * subnormal(case),
    );
    let cases = zero_coefficients(3).chain([backwards, tiny]);
    Group::quick("zero alpha, x backwards and subnormals", cases).and(vectors::fixed())
}
