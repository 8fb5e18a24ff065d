//! `A = Q R Qᴴ`, where `R` is tridiagonal or Hessenberg. The test also serves the reduction to
//! bidiagonal form.

use tessal_core::lapack::{self, BidiagonalFactor};
use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo};

use super::shared::{
    banded, check_same, degree, general, hermitian, product, reals, sample, unread,
};
use super::unitary::{HESSENBERG, ReflectorLayout, TRIDIAGONAL, active};
use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::qr::{Residual, check_small};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};

pub static SYTRD: Routine = Routine {
    name: "sytrd",
    dimensions: &["order"],
    flops: |[n, ..]| 4.0 / 3.0 * n * n * n,
    traffic: |[n, ..]| n * n,
    problem: |case| {
        let n = case.size[0];
        let data = case.data;
        let beside = case.size[0].saturating_sub(1);
        let a = Argument::output(case, "a", 0, move |s| hermitian(s, data, n))
            .scaling(degree(case, LINEAR));
        let a = a
            .output_scaling(degree(case, |i, j| 2 * i32::from(i.abs_diff(j) <= 1)))
            .stored_as(Structure::Hermitian(case.uplo));
        Problem::new([
            a,
            reals(case, "d", n),
            reals(case, "e", beside),
            unread(case, "tau", 2, [beside, 1]),
        ])
    },
    call: dispatch!(sytrd),
    verify: verify_sytrd,
    fixed: || {
        let large =
            Case { uplo: Uplo::Upper, repeats: 0, ..Case::new([150, 170, 0]).placed(Place::ODD) };
        vec![Group::standard("large", [large]).sampled()]
    },
    cases: 10,
    largest: 40,
    ..DEFAULTS
};

pub static GEHRD: Routine = Routine {
    name: "gehrd",
    flops: |[n, ..]| 10.0 / 3.0 * n * n * n,
    traffic: |[n, ..]| 2.0 * n * n,
    problem: |case| {
        let (n, data, active) = (case.size[0], case.data, active(case));
        let a = Argument::output(case, "a", 0, move |s| {
            let (start, end) = (active.start, active.end);
            general(s, data, n, n)
                .map(move |i, j, z| if i > j && (j < start || i >= end) { 0.0.into() } else { z })
        });
        let a = a
            .scaling(degree(case, LINEAR))
            .output_scaling(degree(case, |i, j| 2 * i32::from(i <= j + 1)));
        Problem::new([a, unread(case, "tau", 2, [n.saturating_sub(1), 1])])
    },
    call: dispatch!(gehrd),
    verify: verify_gehrd,
    ops: &["lahr2"],
    ..SYTRD
};

fn sytrd<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, d, e, tau] = unpack(&mut stage.slots);
    lapack::hetrd::<T>(queue, a.triangle_mut()?, d.view_mut()?, e.view_mut()?, tau.view_mut()?)
}

fn gehrd<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, tau] = unpack(&mut stage.slots);
    lapack::gehrd::<T>(queue, a.view_mut()?, active(case), tau.view_mut()?)
}

fn verify_sytrd(answer: &Answer) -> Outcome<Accuracy> {
    let [d, e, tau] = [1, 2, 3].map(|index| &answer.outputs[index].values);
    let q = (ReflectorLayout::new(TRIDIAGONAL, answer.case, [d.rows; 2], BidiagonalFactor::Q), tau);
    verify(answer, &banded(d, [Some(e); 2], [d.rows; 2]), [q.clone(), q])
}

fn verify_gehrd(answer: &Answer) -> Outcome<Accuracy> {
    let (stored, tau) = (answer.output(), &answer.outputs[1].values);
    let q =
        (ReflectorLayout::new(HESSENBERG, answer.case, [stored.rows; 2], BidiagonalFactor::Q), tau);
    verify(answer, &stored.banded([1, stored.cols]), [q.clone(), q])
}

/// Checks that the first output holds the `reduced` matrix, and unitary factors that undo the
/// reduction.
pub fn verify(
    answer: &Answer,
    reduced: &Mat,
    factors: [(ReflectorLayout, &Mat); 2],
) -> Outcome<Accuracy> {
    let a = &answer.before[0];
    let stored = answer.output();
    let [(q, of_q), (p, of_p)] = &factors;
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let form = answer.outputs[0].form;
    for (i, j) in (0..a.rows).flat_map(|i| reduced.reach(i..i + 1).take(3).map(move |j| (i, j))) {
        let is_kept =
            form.stored_rows(j).contains(&i) && (i == j || reduced.at(i, j) != 0.0.into());
        ensure!(
            !is_kept || stored.at(i, j) == reduced.at(i, j),
            "({i}, {j}) is not what `d` or `e` has"
        );
    }
    for (layout, tau) in &factors {
        let defect = Residual { error: layout.defect([stored, tau]), size: 1.0 };
        check_small(answer, "a reflector's defect", defect, [a.rows, a.cols])?;
    }
    let x = sample(answer, a.cols, a.rows * a.cols);
    let whole =
        q.times([stored, of_q], false, &product(&[reduced], &p.times([stored, of_p], true, &x)));
    let expected = product(&[a], &x);
    check_same(answer, "the residual", [&whole, &expected], expected.frobenius())
}
