//! A matrix times a diagonal one, on either side. A zero on the diagonal is multiplied like any
//! other element.

use tessal_core::blas::{self, Side};
use tessal_core::{Queue, Result, Scalar};

use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, Expected, check_elements};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::{BLAS_DEFAULTS, Group, Routine, side};
use crate::stage::{Place, Stage, unpack};

pub static DGMM: Routine = Routine {
    name: "dgmm",
    dimensions: &["rows", "columns"],
    flops: |[m, n, _]| m * n,
    traffic: |[m, n, _]| 2.0 * m * n + m,
    problem,
    call: dispatch!(call_dgmm for every scalar),
    verify,
    fixed,
    ops: &["scale"],
    ..BLAS_DEFAULTS
};

fn problem(case: &Case) -> Problem {
    let [m, n, _] = case.size;
    let len = if side(case) == Side::Left { m } else { n };
    let x = Argument::input(case, "x", 1, move |s| s.uniform(len, 1));
    let c = Argument::output(case, "c", 2, move |s| s.with_non_finite(m, n)).scaling(LINEAR);
    let a = Argument::input(case, "a", 0, move |s| s.with_non_finite(m, n)).scaling(LINEAR);
    let in_place = case.choose(&[false, false, true]);
    Problem::new(if in_place { vec![c, x] } else { vec![a, x, c.unread_if(true)] })
}

fn call_dgmm<T: Scalar>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    if let [c, x] = &mut stage.slots[..] {
        return blas::dgmm_in_place(queue, side(case), x.view::<T>()?, c.view_mut()?);
    }
    let [a, x, c] = unpack(&mut stage.slots);
    blas::dgmm(queue, side(case), a.view::<T>()?, x.view()?, c.view_mut()?)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let a = &answer.before[0];
    let x = &answer.before[1];
    let left = side(answer.case) == Side::Left;
    let product = |i, j| Expected::sum([(x.at(if left { i } else { j }, 0), a.at(i, j))]);
    check_elements(answer, 0, |i, j| Some(product(i, j)))
}

fn fixed() -> Vec<Group> {
    let form = |size, option, place| Case { option, repeats: 0, ..Case::new(size).placed(place) };
    let large = [
        form([520, 260, 0], 0, Place::ALIGNED),
        form([70_000, 2, 0], 2, Place::ROWS),
        form([2, 70_000, 0], 1, Place::ODD),
    ];
    vec![
        Group::increments(Case::new([7, 5, 0])),
        Group::standard("large", large).sampled(),
        Group::many_members(Case::new([2, 1, 0])).sampled(),
    ]
}
