//! `A Z = Z Λ`, for a Hermitian band matrix.

use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo, lapack};

use super::cholesky::with_width_last;
use super::matrices::in_triangle;
use crate::case::Case;
use crate::problem::Problem;
use crate::routines::eigen::syevd::{matrix, outputs, values, vectors, verify};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::Stage;

pub static HBEVD: Routine = Routine {
    name: "hbevd",
    dimensions: &["order", "diagonals on each side"],
    flops: |[n, k, _]| n * n * (6.0 * k + 10.0 / 3.0 * n),
    traffic: |[n, k, _]| n * (k + 1.0 + n),
    problem: |case| {
        // The matrix is only read, whatever the dense solver's case would say.
        let mut a = matrix(&Case { unit: false, ..*case });
        a.name = "ab";
        let a = in_triangle(a, &with_width_last(case), Structure::Hermitian);
        Problem::new([a, values(case), vectors(case)])
    },
    call: dispatch!(call),
    verify: |answer| verify(answer, &answer.before[0], true),
    fixed: || {
        let upper = |size| Case { uplo: Uplo::Upper, ..Case::new(size) };
        let cases = [upper([130, 32, 0]), Case::new([70, 33, 0]), upper([40, 0, 0])];
        vec![Group::standard("around the widest chase", cases).sampled()]
    },
    cases: 6,
    largest: 40,
    ..DEFAULTS
};

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let (ab, rest) = stage.slots.split_at_mut(1);
    lapack::hbevd::<T>(queue, case.uplo, ab[0].view()?, outputs(case, rest)?, &mut stage.status)
}
