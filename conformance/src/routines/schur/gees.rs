//! `A = Z T Zᴴ`, for a general or a Hessenberg `A`.

use tessal_core::{Field, Queue, Result, c64, lapack};

use super::shared::{check_form, unsymmetric, values};
use crate::Outcome;
use crate::case::{Blocks, Case, Data};
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::eigen::shared::{
    check_orthonormal, check_same, check_status, degree, last, product, sample, unread,
};
use crate::routines::{DEFAULTS, Group, Routine, identity};
use crate::stage::{Place, Stage, unpack};

/// In a `unit` case with random values, every third eigenvalue is then moved to the start.
pub static GEES: Routine = Routine {
    name: "gees",
    dimensions: &["order"],
    flops: |[n, ..]| 25.0 * n * n * n,
    traffic: |[n, ..]| 3.0 * n * n,
    problem: |case| {
        let (n, data) = (case.size[0], case.data);
        let a = Argument::output(case, "a", 0, move |s| unsymmetric(s, data, n));
        Problem::new([a.scaling(degree(case, LINEAR)), values(case), unread(case, "z", 2, [n; 2])])
    },
    call: dispatch!(gees),
    verify: |answer| verify(answer, &answer.before[0]),
    fixed: || {
        let large = |n| Case { repeats: 0, ..Case::new([n, 0, 0]) };
        let hard = Case { batch: 8, data: Data::IllConditioned, ..large(140) };
        let reordered = Case { unit: true, ..large(150).placed(Place::ROWS) };
        vec![
            Group::standard("large", [reordered]).sampled(),
            Group::thorough("larger", [hard, Case { data: Data::Singular, ..hard }, large(1100)]),
        ]
    },
    cases: 12,
    largest: 33,
    waits: true,
    ..DEFAULTS
};

pub static HSEQR: Routine = Routine {
    name: "hseqr",
    flops: |[n, ..]| 20.0 * n * n * n,
    problem: |case| {
        // What lies under the subdiagonal must not matter.
        let (n, data) = (case.size[0], case.data);
        let h = Argument::output(case, "h", 0, move |s| unsymmetric(s, data, n));
        let z =
            Argument::output(case, "z", 2, move |_| Mat::new(n, n, |i, j| identity(i, j).into()));
        Problem::new([h.scaling(degree(case, LINEAR)), values(case), z])
    },
    call: dispatch!(hseqr),
    verify: |answer| {
        verify(answer, &answer.before[0].map(|i, j, z| if i > j + 1 { c64::ZERO } else { z }))
    },
    fixed: Vec::new,
    ops: &["multishift_chase", "multishift_update"],
    for_each_kernel: Some(|effort| {
        let in_windows =
            |n| Case { blocks: Some(Blocks::new(7, 7)), repeats: 0, ..Case::new([n, 0, 0]) };
        [in_windows(22), in_windows(70).placed(Place::ROWS)][..effort.pick(1, 2, 2)].to_vec()
    }),
    cases: 8,
    ..GEES
};

fn is_reordered(case: &Case) -> bool {
    case.unit && case.data == Data::Random
}

fn gees<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, values, z] = unpack(&mut stage.slots);
    lapack::gees::<T>(
        queue,
        a.view_mut()?,
        values.view_mut()?,
        Some(z.view_mut()?),
        &mut stage.status,
    )?;
    if is_reordered(case) {
        let selected = Vec::from_iter((0..case.size[0] * case.batch).map(|i| i % 3 == 1));
        lapack::trsen::<T>(
            queue,
            a.view_mut()?,
            &selected,
            values.view_mut()?,
            Some(z.view_mut()?),
        )?;
    }
    Ok(())
}

fn hseqr<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [h, values, z] = unpack(&mut stage.slots);
    lapack::hseqr::<T>(
        queue,
        h.view_mut()?,
        values.view_mut()?,
        Some(z.view_mut()?),
        &mut stage.status,
    )
}

fn verify(answer: &Answer, a: &Mat) -> Outcome<Accuracy> {
    let [t, values, z] = last(answer);
    if !check_status(answer, &[a], values)? {
        return Ok(Accuracy::UNSPECIFIED);
    }
    let x = sample(answer, a.cols, a.rows * a.cols);
    let size = a.frobenius() * x.frobenius() / (a.cols.max(1) as f64).sqrt();
    let residual =
        check_same(answer, "A Z - Z T", [&product(&[a, z], &x), &product(&[z, t], &x)], size)?;
    Ok(residual.and(check_orthonormal(answer, "Zᴴ Z - I", z)?).and(check_form(answer, t, values)?))
}
