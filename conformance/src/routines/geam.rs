//! Sums of multiples: `y = α x + y`, `y = α x + β y` and `C = α A + β B`.

use tessal_core::{Queue, Result, Scalar, blas, c64};

use super::gemm::{kernel_cases, zero_factors};
use super::vectors::{self, LEVEL_1};
use super::{BLAS, Group, Routine, subnormal};
use crate::Outcome;
use crate::case::{Case, Factor};
use crate::oracle::{Accuracy, Expected, Mat, check_elements, term};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::stage::{Place, Stage, each};

pub static AXPY: Routine = Routine {
    name: "axpy",
    flops: |[n, ..]| 2.0 * n,
    traffic: |[n, ..]| 3.0 * n,
    problem: |case| {
        let [alpha, x, _, y] = vector_arguments(&Case { beta: Factor::ONE, ..*case });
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
    fixed: || Group::quick("zero alpha and beta", zero_factors(33)).and(vectors::fixed()),
    ..LEVEL_1
};

pub static GEAM: Routine = Routine {
    name: "geam",
    dimensions: &["rows", "columns"],
    flops: |[m, n, _]| 3.0 * m * n,
    traffic: |[m, n, _]| 3.0 * m * n,
    problem,
    call: dispatch!(call for every scalar),
    verify,
    fixed,
    transposable: 2,
    ops: &["geam"],
    for_each_kernel: Some(kernel_cases),
    ..BLAS
};

fn vector_arguments(case: &Case) -> [Argument; 4] {
    [
        Argument::factor(case, "alpha", case.alpha).widened(),
        vectors::x(case, false).unread_if(case.alpha.is_zero()),
        Argument::factor(case, "beta", case.beta).widened(),
        vectors::y(case, true).unread_if(case.beta.is_zero()).scaling(LINEAR),
    ]
}

fn problem(case: &Case) -> Problem {
    let [m, n, _] = case.size;
    let a = Argument::input(case, "a", 0, move |s| s.spoiled(m, n));
    let b = Argument::input(case, "b", 1, move |s| s.uniform(m, n));
    Problem::new([
        Argument::factor(case, "alpha", case.alpha).widened(),
        a.unread_if(case.alpha.is_zero()).scaling(LINEAR),
        Argument::factor(case, "beta", case.beta).widened(),
        b.unread_if(case.beta.is_zero()).scaling(LINEAR),
        Argument::output(case, "c", 2, move |s| s.uniform(m, n)).unread_if(true).scaling(LINEAR),
    ])
}

fn call_axpy<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, x, y] = each(&mut stage.slots);
    blas::axpy(queue, alpha.coefficient::<T::Acc>()?, x.view::<T>()?, y.view_mut()?)
}

fn call_axpby<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, x, beta, y] = each(&mut stage.slots);
    let (alpha, beta) = (alpha.coefficient::<T::Acc>()?, beta.coefficient::<T::Acc>()?);
    blas::axpby(queue, alpha, x.view::<T>()?, beta, y.view_mut()?)
}

fn call<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, beta, b, c] = each(&mut stage.slots);
    let (alpha, beta) = (alpha.coefficient::<T::Acc>()?, beta.coefficient::<T::Acc>()?);
    blas::geam(queue, alpha, a.view::<T>()?, beta, b.view()?, c.view_mut()?)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    check_sum(answer, [0, 2].map(|at| (answer.before[at].at(0, 0), &answer.before[at + 1])))
}

fn check_sum(answer: &Answer, [(alpha, a), (beta, b)]: [(c64, &Mat); 2]) -> Outcome<Accuracy> {
    let sum = |i, j| Expected::sum([term(alpha, a.at(i, j)), term(beta, b.at(i, j))]);
    check_elements(answer, 0, |i, j| Some(sum(i, j)))
}

fn fixed_axpy() -> Vec<Group> {
    let places = [Place::PACKED.backwards(), Place::PACKED, Place::PACKED];
    // In memory, x is (1, 2, 3).
    let backwards = Case { alpha: Factor::ONE, places, ..Case::new([3, 1, 0]) }.giving(
        &[("x", |_, _, i, _| [3.0, 2.0, 1.0][i]), ("y", |_, _, i, _| [10.0, 20.0, 30.0][i])],
        |_, _, i, _| [13.0, 22.0, 31.0][i],
    );
    let tiny = Case { alpha: Factor::ONE, ..Case::new([3, 1, 0]) }.giving(
        &[("x", |case, _, _, _| subnormal(case)), ("y", |case, _, _, _| subnormal(case))],
        |case, _, _, _| 2.0 * subnormal(case),
    );
    let cases = zero_factors(3).chain([backwards, tiny]);
    Group::quick("zero alpha, x backwards and subnormals", cases).and(vectors::fixed())
}

fn fixed() -> Vec<Group> {
    let places = [Place::ROWS, Place::ODD, Place::ALIGNED];
    let large = [[520, 260, 0], [70_000, 2, 0], [2, 70_000, 0]];
    vec![
        Group::quick("zero alpha and beta", zero_factors(33)),
        Group::standard("large", large.map(|size| Case { places, ..Case::new(size) })).sampled(),
        Group::many_members(Case { beta: Factor::PerMember, ..Case::new([2, 1, 0]) }).sampled(),
    ]
}
