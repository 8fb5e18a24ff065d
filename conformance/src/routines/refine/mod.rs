//! `A X = B` by iterative refinement, from factors in low precision. `gesvx` refines in the working
//! precision.

pub mod gesvx;

use tessal_core::lapack::{self, Correction, Refinement, Updates};
use tessal_core::{Field, Queue, Result};

use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, THRESHOLD};
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem, UNSCALED};
use crate::routines::cholesky::potrf;
use crate::routines::lu::gesv::check_solution;
use crate::routines::lu::getrf;
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] =
    &[&POSV_REFINE, &GESV_REFINE, &gesvx::GESVX, &gesvx::GESVX_UNCHECKED];

pub static GESV_REFINE: Routine = Routine {
    name: "gesv-refine",
    dimensions: &["order"],
    flops: |[n, ..]| 2.0 * n * n * n / 3.0,
    traffic: |[n, ..]| n * n,
    for_workload: |case| Case { size: [case.size[0], 1, 0], data: Data::Clear, ..case },
    problem: |case| problem(case, getrf::argument(case, case.size[0]), case.size[0]),
    call: dispatch!(gesv),
    verify: |answer| verify(answer, |answer| getrf::check_factors(answer, &answer.indices[1..])),
    fixed,
    cases: 16,
    largest: 65,
    waits: true,
    has_spectrum: true,
    ..DEFAULTS
};

pub static POSV_REFINE: Routine = Routine {
    name: "posv-refine",
    flops: |[n, ..]| n * n * n / 3.0,
    traffic: |[n, ..]| n * n / 2.0,
    problem: |case| problem(case, potrf::argument(case), 0),
    call: dispatch!(posv),
    verify: |answer| verify(answer, potrf::check_factor),
    ..GESV_REFINE
};

/// The backward error that a refined solution may have. It leaves some slack, since the residual by
/// which a device stops is rounded too.
const ALLOWED: f64 = 4.0;

/// The option that leaves too few iterations for all but the luckiest system.
const IMPATIENT: usize = 6;

fn refinement(case: &Case) -> Refinement {
    let usual = Refinement::default();
    let with = |updates, correction| usual.with_updates(updates).with_correction(correction);
    case.choose(&[
        usual,
        with(Updates::F16, Correction::Gmres),
        with(Updates::Bf16, Correction::Classical),
        with(Updates::F32, Correction::Gmres),
        with(Updates::F16, Correction::Classical),
        with(Updates::Bf16, Correction::Gmres),
        usual.with_most_iterations(0),
        with(Updates::F16Pairs, Correction::Classical),
    ])
}

/// Whether the matrix is so well conditioned that falling back would be a fault.
fn must_converge(case: &Case) -> bool {
    case.data == Data::Clear && case.option % 8 != IMPATIENT
}

fn problem(case: &Case, a: Argument, pivots: usize) -> Problem {
    let [n, r, _] = case.size;
    // How `a` scales depends on whether it is factored.
    let [of_a, of_x] = if must_converge(case) { [LINEAR, UNSCALED] } else { [UNSCALED, LINEAR] };
    // The second column is zero, and so is done before the others.
    let b = Argument::input(case, "b", 1, move |s| {
        s.with_non_finite_if(s.member == 2, n, r).map(|_, j, z| if j == 1 { 0.0.into() } else { z })
    });
    let x = Argument::output(case, "x", 2, move |s| s.uniform(n, r)).unread_if(true);
    let arguments = vec![a.scaling(of_a), b.scaling(LINEAR), x.scaling(of_x)];
    Problem { arguments, indices: Indices::Refined(pivots) }
}

fn gesv<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let Stage { slots, pivots, status, refined, .. } = stage;
    let ([a, b, x], how) = (unpack(slots), refinement(case));
    let (a, b, x) = (a.view_mut()?, b.view()?, x.view_mut()?);
    *refined = lapack::gesv_refine::<T>(queue, a, pivots, b, x, status, how)?;
    Ok(())
}

fn posv<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, b, x] = unpack(&mut stage.slots);
    let (a, b, x) = (a.triangle_mut()?, b.view()?, x.view_mut()?);
    stage.refined = lapack::posv_refine::<T>(queue, a, b, x, &mut stage.status, refinement(case))?;
    Ok(())
}

fn verify(answer: &Answer, factors: fn(&Answer) -> Outcome<Accuracy>) -> Outcome<Accuracy> {
    let (a, fell_back) = (&answer.before[0], answer.indices[0] == 1);
    ensure!(!fell_back || answer.is_workload || !must_converge(answer.case), "it fell back");
    if fell_back {
        factors(answer)?;
        return check_solution(answer, THRESHOLD);
    }
    ensure!(answer.failure.is_none(), "the status reports a pivot, but it did not fall back");
    ensure!(!answer.has_non_finite(a), "it claims to have solved with NaN or an infinity");
    if !answer.is_workload {
        let (now, mut stored) = (answer.expanded(), answer.outputs[0].form.stored());
        ensure!(stored.all(|(i, j)| now.at(i, j) == a.at(i, j)), "it changed the matrix");
    }
    check_solution(answer, ALLOWED)
}

fn fixed() -> Vec<Group> {
    let of = |n, r, option| Case { data: Data::Clear, option, repeats: 0, ..Case::new([n, r, 0]) };
    vec![
        Group::standard(
            "large",
            [of(530, 1, 1), of(270, 2, 7), of(300, 20, 2).placed(Place::ROWS)],
        )
        .sampled(),
        Group::standard("many right-hand sides", [of(9, 600, 0), of(9, 40, 5)]).sampled(),
        Group::many_members(of(2, 1, 3)).sampled(),
    ]
}
