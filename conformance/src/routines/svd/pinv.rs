//! The pseudo-inverse `A⁺`, at any rank.

use super::gesdd::GESDD;
use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, singular_values};
use crate::problem::{Answer, Argument, INVERSE, Indices, LINEAR, Problem};
use crate::routines::Routine;
use crate::routines::eigen::shared::{check_same, check_status, product, sample, unread};
use crate::routines::qr::{rank, repeating};
use crate::stage::{Stage, unpack};
use tessal_core::lapack::{self};
use tessal_core::{Field, Queue, Result, Scalar};

pub static PINV: Routine = Routine {
    name: "pinv",
    for_workload: |case| case,
    problem: |case| {
        let size @ [m, n, _] = case.size;
        let a = Argument::input(case, "a", 0, move |s| repeating(s, [m, n], rank(s, size)));
        let arguments = vec![a.scaling(LINEAR), unread(case, "x", 1, [n, m]).scaling(INVERSE)];
        Problem { arguments, indices: Indices::Ranks(0) }
    },
    call: dispatch!(call_pinv),
    verify: verify_pinv,
    mixed_sizes: None,
    fixed: Vec::new,
    cases: 8,
    largest: 40,
    has_spectrum: false,
    ..GESDD
};

fn call_pinv<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, x] = unpack(&mut stage.slots);
    let ranks = stage.ranks.as_mut().expect("it was asked for");
    // Rounding may reach the usual tolerance of a very small matrix.
    let tolerance = Some(T::Real::from_c64(1e-3.into()));
    lapack::pinv::<T>(queue, a.view()?, x.view_mut()?, tolerance, ranks, &mut stage.status)
}

/// Checks the rank, and the four conditions of Penrose.
fn verify_pinv(answer: &Answer) -> Outcome<Accuracy> {
    let [a, _] = answer.before();
    let x = answer.output();
    let found = answer.indices[0];
    if !check_status(answer, &[a], &x.leading(x.rows * x.cols.min(1), 1))? {
        return Ok(Accuracy::UNSPECIFIED);
    }
    let rank = match answer.is_workload {
        true => a.rows.min(a.cols),
        false => singular_values(a).partition_point(|&value| value > 0.1),
    };
    ensure!(found == rank, "the rank is {rank}, not {found}");
    [[a, x], [x, a]].into_iter().try_fold(Accuracy::UNSPECIFIED, |accuracy, [a, x]| {
        let probes = sample(answer, a.cols, 2 * a.rows * a.cols);
        let (once, projected) = (product(&[a], &probes), product(&[x, a], &probes));
        let kept =
            check_same(answer, "A X A - A", [&product(&[a], &projected), &once], once.frobenius())?;
        let mirror = product(&[&a.adjoint(), &x.adjoint()], &probes);
        let hermitian =
            check_same(answer, "X A less its adjoint", [&projected, &mirror], probes.frobenius())?;
        Ok(accuracy.and(kept).and(hermitian))
    })
}
