//! `A⁻¹`, from the Cholesky factor of `A`.

use crate::routines::lu::getri::{check, fixed, identity_like};
use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, lapack};

use super::potrf::lower_factor;
use crate::case::Case;
use crate::problem::{Argument, INVERSE, Problem, ROOT};
use crate::routines::{DEFAULTS, Routine};
use crate::stage::{Stage, unpack};

pub static POTRI: Routine = Routine {
    name: "potri",
    dimensions: &["order"],
    flops: |[n, ..]| 2.0 * n * n * n / 3.0,
    traffic: |[n, ..]| n * n,
    problem: |case| {
        let n = case.size[0];
        let factor = Argument::output(case, "factor", 0, move |s| s.definite(n));
        Problem::new([factor
            .stored_as(Structure::Triangular(case.uplo))
            .scaling(ROOT)
            .output_scaling(INVERSE)])
    },
    call: dispatch!(potri),
    verify: |answer| {
        let [factor] = answer.before();
        let uplo = answer.case.uplo;
        let stored = answer.output();
        for (i, z) in (0..stored.rows).map(|i| (i, stored.at(i, i))) {
            ensure!(z.im == 0.0, "diagonal element {i} is {z}");
        }
        let l = lower_factor(factor, uplo);
        let x = stored.expanded(Structure::Hermitian(uplo));
        check(answer, [l.clone(), l.adjoint()], &x, identity_like(factor))
    },
    fixed,
    cases: 20,
    ..DEFAULTS
};

fn potri<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [factor] = unpack(&mut stage.slots);
    lapack::potri::<T>(queue, factor.triangle_mut()?)
}
