//! `A X + X B = C` and `A X + X Aᴴ = C`.

use tessal_core::{Field, Queue, Result, linalg};

use super::principal::stable;
use super::trsyl::check_sylvester;
use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::eigen::shared::unread;
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Stage, unpack};

pub static SYLVESTER: Routine = Routine {
    name: "solve_sylvester",
    dimensions: &["rows", "columns"],
    flops: |[m, n, _]| 25.0 * (m * m * m + n * n * n) + 5.0 * m * n * (m + n),
    traffic: |[m, n, _]| (m + n) * (m + n),
    problem: |case| {
        let [m, n, _] = case.size;
        let ([c, x], b) = (right_side_and_solution(case, m, n), coefficient(case, "b", n, -1.0));
        Problem::new([coefficient(case, "a", m, 1.0), b, c, x])
    },
    call: dispatch!(sylvester),
    verify: |answer| {
        let [a, b, c, _] = answer.before();
        verify(answer, [a, b], c)
    },
    fixed: || {
        vec![Group::standard("large", [Case { repeats: 0, ..Case::new([140, 50, 0]) }]).sampled()]
    },
    cases: 10,
    largest: 33,
    scales_exactly: false,
    waits: true,
    ..DEFAULTS
};

pub static LYAPUNOV: Routine = Routine {
    name: "solve_continuous_lyapunov",
    dimensions: &["order"],
    flops: |[n, ..]| 35.0 * n * n * n,
    traffic: |[n, ..]| 3.0 * n * n,
    problem: |case| {
        let n = case.size[0];
        let [c, x] = right_side_and_solution(case, n, n);
        Problem::new([coefficient(case, "a", n, 0.0), c, x])
    },
    call: dispatch!(lyapunov),
    verify: |answer| {
        let [a, c, _] = answer.before();
        verify(answer, [a, &a.adjoint()], c)
    },
    ..SYLVESTER
};

/// Declares a coefficient. In singular data its first column is a multiple of the identity's, which
/// makes that an exact `eigenvalue`.
fn coefficient(case: &Case, name: &'static str, order: usize, eigenvalue: f64) -> Argument {
    let a = Argument::input(case, name, usize::from(name == "b"), move |s| {
        stable(s, order).map(move |i, j, z| match s.is_of(Data::Singular) && j == 0 {
            true => if i == 0 { eigenvalue } else { 0.0 }.into(),
            false => z,
        })
    });
    a.scaling(LINEAR)
}

fn right_side_and_solution(case: &Case, m: usize, n: usize) -> [Argument; 2] {
    let c = Argument::input(case, "c", 2, move |s| s.uniform(m, n));
    [c.scaling(LINEAR), unread(case, "x", 1, [m, n])]
}

fn sylvester<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, b, c, x] = unpack(&mut stage.slots);
    let (a, b, c) = (a.view()?, b.view()?, c.view()?);
    linalg::solve_sylvester::<T>(queue, a, b, c, x.view_mut()?, &mut stage.status)
}

fn lyapunov<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, c, x] = unpack(&mut stage.slots);
    let (a, c) = (a.view()?, c.view()?);
    linalg::solve_continuous_lyapunov::<T>(queue, a, c, x.view_mut()?, &mut stage.status)
}

fn verify(answer: &Answer, [a, b]: [&Mat; 2], c: &Mat) -> Outcome<Accuracy> {
    let is_spoiled = answer.has_non_finite(a) || answer.has_non_finite(b);
    let fails = c.rows * c.cols > 0 && (is_spoiled || answer.case.data == Data::Singular);
    ensure!(answer.failure == fails.then_some(0), "the status is {:?}", answer.failure);
    if fails || c.rows * c.cols == 0 {
        return Ok(Accuracy::UNSPECIFIED);
    }
    let accuracy = check_sylvester(answer, [a, b], answer.output(), c)?;
    Ok(answer.well_conditioned(accuracy, c.rows + c.cols, answer.output()))
}
