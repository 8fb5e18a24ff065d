//! `P A Pᵀ = L D Lᴴ` or `L D Lᵀ`, with `L` and `D` as plain matrices.

use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo, c64, linalg};

use super::{FACTORIZATION, interchanged, unit_lower, values_to_factor};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem};
use crate::routines::{Group, Routine};
use crate::stage::{Stage, unpack};

pub static LDL: Routine = Routine {
    name: "ldl",
    traffic: |[n, ..]| 2.5 * n * n,
    problem,
    call: dispatch!(call),
    verify,
    fixed,
    cases: 16,
    ..FACTORIZATION
};

/// Declares the arguments. A case that is `unit` is symmetric, and any other is Hermitian.
fn problem(case: &Case) -> Problem {
    let n = case.size[0];
    let structure = if case.unit { Structure::Symmetric } else { Structure::Hermitian };
    let a = Argument::input(case, "a", 0, values_to_factor(case)).stored_as(structure(Uplo::Lower));
    let factor =
        |name, place| Argument::output(case, name, place, move |s| s.uniform(n, n)).unread_if(true);
    let arguments = vec![a.scaling(LINEAR), factor("l", 1), factor("d", 2).scaling(LINEAR)];
    Problem { arguments, indices: Indices::NewPivots(n) }
}

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, l, d] = unpack(&mut stage.slots);
    linalg::ldl::<T>(queue, !case.unit, a.view()?, l.view_mut()?, d.view_mut()?, &mut stage.pivots)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let (a, pivots) = (&answer.before[0], answer.indices);
    ensure!(pivots.iter().all(|&row| row < a.rows), "the pivots are {pivots:?}");
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let (l, d) = (&answer.outputs[0], &answer.outputs[1]);
    let mirror = if answer.case.unit { Mat::transpose } else { Mat::adjoint };
    let (triangle, blocks) = (unit_lower(&l.values), mirror(&d.values).banded([1, 1]));
    l.check_equal(&|i, j| triangle.at(i, j)).map_err(|why| format!("in L, {why}"))?;
    d.check_equal(&|i, j| blocks.at(i, j)).map_err(|why| format!("in D, {why}"))?;
    let is_paired = |k: usize| blocks.at(k, k - 1) != c64::ZERO;
    ensure!(!(2..a.rows).any(|k| is_paired(k - 1) && is_paired(k)), "two blocks of D overlap");
    Equation::new(&[triangle.clone(), blocks, mirror(&triangle)], interchanged(a, pivots))
        .check_ratio(answer, a.rows)
}

fn fixed() -> Vec<Group> {
    let of = |data, n| Case { data, repeats: 0, ..Case::new([n, 0, 0]) };
    let both = |case| [case, Case { unit: true, ..case }];
    vec![
        Group::quick("no diagonal", both(of(Data::IllConditioned, 7))),
        Group::standard("several panels", both(of(Data::IllConditioned, 200))).sampled(),
        Group::many_members(of(Data::Singular, 2)).sampled(),
    ]
}
