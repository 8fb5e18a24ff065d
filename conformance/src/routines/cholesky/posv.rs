//! `A X = B` in one call: Cholesky, and then its solve.

use super::potrf;
use crate::case::Case;
use crate::problem::Problem;
use crate::routines::Routine;
use crate::routines::lu::gesv::{GESV, right_side, verify};
use crate::stage::{Stage, unpack};
use tessal_core::{Field, Queue, Result, lapack};

pub static POSV: Routine = Routine {
    name: "posv",
    flops: |[n, r, _]| n * n * (n / 3.0 + 2.0 * r),
    traffic: |[n, r, _]| n * (n + 2.0 * r),
    problem: |case| Problem::new([potrf::argument(case), right_side(case)]),
    call: dispatch!(posv),
    verify: |answer| verify(answer, potrf::check_factor(answer)?),
    fixed: Vec::new,
    ..GESV
};

fn posv<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, b] = unpack(&mut stage.slots);
    lapack::posv::<T>(queue, a.triangle_mut()?, b.view_mut()?, &mut stage.status)
}
