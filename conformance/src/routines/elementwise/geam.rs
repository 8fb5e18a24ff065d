//! `C = α A + β B`.

use tessal_core::{Queue, Result, Scalar, blas, c64};

use crate::Outcome;
use crate::case::{Case, Coefficient};
use crate::oracle::{Accuracy, Expected, Mat, check_elements, term};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::blas3::gemm::{kernel_cases, zero_coefficients};
use crate::routines::{BLAS_DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};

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
    ..BLAS_DEFAULTS
};

fn problem(case: &Case) -> Problem {
    let [m, n, _] = case.size;
    let a = Argument::input(case, "a", 0, move |s| s.with_non_finite(m, n));
    let b = Argument::input(case, "b", 1, move |s| s.uniform(m, n));
    Problem::new([
        Argument::coefficient(case, "alpha", case.alpha).widened(),
        a.unread_if(case.alpha.is_zero()).scaling(LINEAR),
        Argument::coefficient(case, "beta", case.beta).widened(),
        b.unread_if(case.beta.is_zero()).scaling(LINEAR),
        Argument::output(case, "c", 2, move |s| s.uniform(m, n)).unread_if(true).scaling(LINEAR),
    ])
}

fn call<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, beta, b, c] = unpack(&mut stage.slots);
    let alpha = alpha.coefficient::<T::Acc>()?;
    let beta = beta.coefficient::<T::Acc>()?;
    blas::geam(queue, alpha, a.view::<T>()?, beta, b.view()?, c.view_mut()?)
}

/// Judges `α A + β B`, where the first four arguments are `α`, `A`, `β` and `B`.
pub fn verify(answer: &Answer) -> Outcome<Accuracy> {
    check_sum(answer, [0, 2].map(|at| (answer.before[at].at(0, 0), &answer.before[at + 1])))
}

pub fn check_sum(answer: &Answer, [(alpha, a), (beta, b)]: [(c64, &Mat); 2]) -> Outcome<Accuracy> {
    let sum = |i, j| Expected::sum([term(alpha, a.at(i, j)), term(beta, b.at(i, j))]);
    check_elements(answer, 0, |i, j| Some(sum(i, j)))
}

fn fixed() -> Vec<Group> {
    let places = [Place::ROWS, Place::ODD, Place::ALIGNED];
    let large = [[520, 260, 0], [70_000, 2, 0], [2, 70_000, 0]];
    vec![
        Group::quick("zero alpha and beta", zero_coefficients(33)),
        Group::standard("large", large.map(|size| Case { places, ..Case::new(size) })).sampled(),
        Group::many_members(Case { beta: Coefficient::PerMember, ..Case::new([2, 1, 0]) })
            .sampled(),
    ]
}
