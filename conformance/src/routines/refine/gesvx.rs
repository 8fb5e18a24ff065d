//! `A X = B` by `linalg::solve`, or from the factors that `linalg::factor_for_solves` wrote.
//!
//! These are the plain cases. `checks/solver/first_try.rs` has those that test the check itself.

use tessal_core::lapack::Pivots;
use tessal_core::linalg::{self, Factors, Solver};
use tessal_core::{Field, Matrix, Queue, Result};

use crate::Outcome;
use crate::case::{Blocks, Case, Data};
use crate::oracle::{Accuracy, THRESHOLD};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::lu::gesv::check_backward_errors;
use crate::routines::lu::getrf;
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};

const CHECKED: bool = true;
const UNCHECKED: bool = false;

pub static GESVX: Routine = Routine {
    name: "gesvx",
    call: dispatch!(call::<CHECKED>),
    verify: verify::<CHECKED>,
    waits: true,
    ..GESVX_UNCHECKED
};

pub static GESVX_UNCHECKED: Routine = Routine {
    name: "gesvx-unchecked",
    dimensions: &["order", "right-hand sides"],
    flops: |[n, r, _]| 2.0 * n * n * (n / 3.0 + r),
    traffic: |[n, r, _]| n * (n + 2.0 * r),
    problem,
    call: dispatch!(call::<UNCHECKED>),
    verify: verify::<UNCHECKED>,
    fixed,
    cases: 16,
    largest: 129,
    ..DEFAULTS
};

/// The call that a case makes.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Whole,
    Factored,
    /// From the factors of `Aᴴ`, as the solve with their adjoint.
    Adjoint,
}

fn form(case: &Case) -> Form {
    case.choose(&[Form::Whole, Form::Factored, Form::Adjoint])
}

fn problem(case: &Case) -> Problem {
    let ([n, r, _], data) = (case.size, case.data);
    let a = Argument::input(case, "a", 0, move |s| getrf::matrix(s, data, n, n));
    // The second column is zero.
    let b = Argument::input(case, "b", 1, move |s| {
        s.with_non_finite_if(s.member == 2, n, r).map(|_, j, z| if j == 1 { 0.0.into() } else { z })
    });
    let x = Argument::output(case, "x", 2, move |s| s.uniform(n, r)).unread_if(true);
    Problem::new([a.scaling(LINEAR), b.scaling(LINEAR), x])
}

fn call<T: Field, const CHECKS: bool>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let ([a, b, x], status) = (unpack(&mut stage.slots), &mut stage.status);
    let (a, b, x) = (a.view::<T>()?, b.view()?, x.view_mut()?);
    let solver = if CHECKS { Solver::Checked } else { Solver::Unchecked };
    if form(case) == Form::Whole {
        return linalg::solve(queue, solver, a, b, x, status);
    }
    let is_adjoint = form(case) == Form::Adjoint;
    let (a, n, count) = (if is_adjoint { a.adjoint() } else { a }, a.rows(), a.count());
    let mut lu = Matrix::batch_of_zeros(queue, n, n, count)?;
    let mut shifts = Matrix::batch_of_zeros(queue, n, 1, count)?;
    let mut pivots = Pivots::new(queue, n, count)?;
    linalg::factor_for_solves(queue, a, lu.view_mut(), &mut pivots, shifts.view_mut())?;
    let factors = Factors { lu: lu.view(), pivots: &pivots, shifts: shifts.view() };
    linalg::solve_factored(queue, solver, is_adjoint, a, factors, b, x, status)
}

fn verify<const CHECKS: bool>(answer: &Answer) -> Outcome<Accuracy> {
    let ([a, b, _], x, failure) = (answer.before(), answer.output(), answer.failure);
    let is_zero = |&j: &usize| (0..a.rows).all(|i| a.at(i, j) == 0.0.into());
    let (zero_column, is_finite) = ((0..a.cols).find(is_zero), !answer.has_non_finite(a));
    if x.rows * x.cols == 0 || (is_finite && zero_column.is_none()) {
        ensure!(failure.is_none(), "the status reports pivot {failure:?}");
        return check_backward_errors(answer, x, THRESHOLD).map(|accuracy| {
            match answer.case.data == Data::Clear && b.is_finite() {
                true => answer.well_conditioned(accuracy, a.rows, x),
                false => accuracy,
            }
        });
    }
    if CHECKS {
        ensure!(failure.is_some(), "the status reports no failure");
        ensure!(x.positions().all(|(i, j)| x.at(i, j).is_nan()), "a failure left a number in X");
    }
    if !is_finite {
        return answer.check_propagated();
    }
    // In the adjoint's factors, a row of zeros is the last to be chosen.
    let is_last = !CHECKS && form(answer.case) == Form::Adjoint;
    let expected = if is_last { Some(a.rows - 1) } else { zero_column };
    ensure!(failure == expected, "the status reports pivot {failure:?}, not {expected:?}");
    Ok(Accuracy::UNSPECIFIED)
}

fn fixed() -> Vec<Group> {
    let of = |data, n, r| Case { data, repeats: 0, ..Case::new([n, r, 0]) };
    let blocked = |case| Case { blocks: Some(Blocks::new(7, 7)), ..case };
    let shared = |case| {
        let one = Place { broadcast: true, ..Place::PACKED };
        Case { batch: 3, places: [one, Place::ROWS, Place::ODD], ..case }
    };
    let defects = [Data::Infinity, Data::Singular].map(|data| Case { batch: 3, ..of(data, 4, 2) });
    let infinite = of(Data::Infinity, 1, 1).with_inputs(&[("a", |_, _, _, _| f64::INFINITY)]);
    vec![
        Group::quick("a shared matrix", [shared(of(Data::Random, 9, 1))]),
        Group::standard(
            "a shared matrix, with and without its factors",
            (0..3).flat_map(|option| {
                [(Data::Random, 40), (Data::Singular, 40), (Data::Singular, 9), (Data::Nan, 3)]
                    .map(|(data, n)| Case { option, ..shared(of(data, n, 3)) })
            }),
        ),
        Group::standard(
            "members with no solution",
            [defects, defects.map(blocked), [infinite, blocked(infinite)]].concat(),
        ),
        Group::standard(
            "large",
            [of(Data::Clear, 520, 70), Case { option: 2, ..of(Data::Clear, 300, 1) }],
        )
        .sampled(),
        Group::standard("many right-hand sides", [of(Data::Clear, 3, 70_000)]).sampled(),
        Group::many_members(of(Data::Clear, 2, 1)).sampled(),
    ]
}
