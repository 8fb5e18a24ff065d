//! `y = α A x + β y`, with a general, symmetric or Hermitian `A` in any storage.

use tessal_core::view::Structure::{self, General, Hermitian, Symmetric};
use tessal_core::{Queue, Result, Scalar, Uplo, blas};

use super::matrices::{BAND, TRIANGLE, band, groups, in_band, large, large_bands};
use crate::Outcome;
use crate::case::{Case, Coefficient, Data};
use crate::oracle::Accuracy;
use crate::problem::{Answer, Argument, Problem};
use crate::routines::blas3::gemm::{self, kernel_cases};
use crate::routines::{BLAS_DEFAULTS, COMPLEX, Group, Routine, subnormal, triangular};
use crate::stage::Storage::{self, Full, Packed};
use crate::stage::{Place, Stage, unpack, with_triangle};

pub static GEMV: Routine = Routine {
    name: "gemv",
    dimensions: &["rows", "columns"],
    flops: |[m, n, _]| 2.0 * m * n,
    traffic: |[m, n, _]| m * n + n + 2.0 * m,
    problem: |case| {
        let structure = if case.option % 7 == 6 { triangular(case) } else { General };
        problem(case, [case.size[0], case.size[1]], structure, Full)
    },
    call: dispatch!(call for every scalar),
    verify,
    fixed,
    transposable: 1,
    ops: &["gemv"],
    for_each_kernel: Some(kernel_cases),
    cases: 32,
    ..BLAS_DEFAULTS
};

/// The sizes of gbmv's cases are the rows, the diagonals below the main one, and the columns.
pub static GBMV: Routine = Routine {
    name: "gbmv",
    flops: |[n, k, _]| 4.0 * in_band(n, k) - 2.0 * n,
    traffic: |[n, k, _]| 2.0 * in_band(n, k) + 2.0 * n,
    problem: |case| {
        let [m, lower, n] = case.size;
        let upper = case.choose(&[lower, 0, 1, lower / 2, 2 * lower + 1]);
        problem(case, [m, n], General, Storage::Band([lower, upper]))
    },
    call: dispatch!(call for every scalar),
    verify,
    fixed: || groups(large_bands(Data::Integers)),
    for_workload: |case| Case { size: [case.size[0], case.size[1], case.size[0]], ..case },
    transposable: 1,
    ops: &["gemv"],
    ..BAND
};

const MIRRORED: Routine = Routine {
    flops: |[n, ..]| 2.0 * n * n,
    traffic: |[n, ..]| n * n / 2.0 + 3.0 * n,
    call: dispatch!(call for every scalar),
    verify,
    ops: &["symv"],
    ..TRIANGLE
};

const MIRRORED_BAND: Routine = Routine {
    flops: |[n, k, _]| 4.0 * in_band(n, k) - 2.0 * n,
    traffic: |[n, k, _]| in_band(n, k) + 3.0 * n,
    call: MIRRORED.call,
    verify,
    ..BAND
};

pub static SYMV: Routine =
    Routine { name: "symv", problem: |case| mirrored(case, Symmetric, Full), ..MIRRORED };

pub static HEMV: Routine = Routine {
    name: "hemv",
    precisions: COMPLEX,
    problem: |case| mirrored(case, Hermitian, Full),
    ..MIRRORED
};

pub static SBMV: Routine = Routine {
    name: "sbmv",
    problem: |case| mirrored(case, Symmetric, band(case)),
    ..MIRRORED_BAND
};

pub static HBMV: Routine = Routine {
    name: "hbmv",
    precisions: COMPLEX,
    problem: |case| mirrored(case, Hermitian, band(case)),
    ..MIRRORED_BAND
};

pub static SPMV: Routine =
    Routine { name: "spmv", problem: |case| mirrored(case, Symmetric, Packed), ..MIRRORED };

pub static HPMV: Routine = Routine {
    name: "hpmv",
    precisions: COMPLEX,
    problem: |case| mirrored(case, Hermitian, Packed),
    ..MIRRORED
};

fn mirrored(case: &Case, kind: fn(Uplo) -> Structure, storage: Storage) -> Problem {
    problem(case, [case.size[0]; 2], kind(case.uplo), storage)
}

/// Declares the arguments. NaN in `x` may reach only the rows that have an element in its column.
fn problem(case: &Case, [m, n]: [usize; 2], structure: Structure, storage: Storage) -> Problem {
    let in_x = case.choose(&[false, true]);
    let a = Argument::input(case, "a", 0, move |s| s.with_non_finite_if(!in_x, m, n));
    let x = Argument::input(case, "x", 1, move |s| s.with_non_finite_if(in_x, n, 1));
    let y = Argument::output(case, "y", 2, move |s| s.uniform(m, 1));
    let problem = gemm::update(case, [a.stored_as(structure).in_storage(storage), x, y]);
    problem.map(|argument| argument.clone().unread_if(!argument.is_read && n > 0))
}

/// Judges the product. With no columns reference BLAS returns at once, whatever `beta` is.
fn verify(answer: &Answer) -> Outcome<Accuracy> {
    match answer.before() {
        [_, a, _, _, y] if a.cols == 0 => answer.check_equal(y),
        _ => gemm::verify(answer),
    }
}

fn call<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, x, beta, y] = unpack(&mut stage.slots);
    let alpha = alpha.coefficient::<T::Acc>()?;
    let beta = beta.coefficient::<T::Acc>()?;
    let (x, y) = (x.view::<T>()?, y.view_mut::<T>()?);
    match a.argument.structure {
        Symmetric(_) => with_triangle!(a, T, a => blas::symv(queue, alpha, a, x, beta, y)),
        Hermitian(_) => with_triangle!(a, T, a => blas::hemv(queue, alpha, a, x, beta, y)),
        _ => blas::gemv(queue, alpha, a.structured::<T>()?, x, beta, y),
    }
}

fn fixed() -> Vec<Group> {
    // With this `alpha`, the long sums of integers are within the range of a half.
    let of = |m, n, place| Case {
        alpha: Coefficient::ONE,
        ..large([m, n, 0], Data::Integers, Uplo::Lower, place)
    };
    let split = |place| Case {
        data: Data::Random,
        batch: 2,
        repeats: 2,
        alpha: Coefficient::PerMember,
        beta: Coefficient::PerMember,
        ..of(5, 4099, place)
    };
    let places = [Place::ALIGNED, Place::ROWS];
    let thin = places.into_iter().flat_map(|p| [of(3, 70_001, p), of(70_001, 3, p)]);
    let square =
        [of(1030, 1025, Place::ALIGNED), of(515, 1030, Place::ROWS), of(520, 515, Place::ODD)];
    let ones = Case { beta: Coefficient::ZERO, ..of(1, 4096, Place::PACKED) }
        .with_known_output(&[("a", |_, _, _, _| 1.0), ("x", |_, _, _, _| 1.0)], |_, _, _, _| {
            4096.0
        });
    let tiny = Case { size: [2, 3, 0], ..ones }.with_known_output(
        &[("a", |case, _, _, _| subnormal(case)), ("x", |_, _, _, _| 1.0)],
        |case, _, _, _| 3.0 * subnormal(case),
    );
    let sums = places.map(split).into_iter().chain([ones, tiny]);
    Group::standard("long and subnormal sums", sums).and(groups(thin.chain(square).collect()))
}
