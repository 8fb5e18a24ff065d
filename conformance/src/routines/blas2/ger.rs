//! The updates of rank one and two: `A += α x yᵀ`, and its symmetric and Hermitian kin.

use tessal_core::view::Structure::{self, Hermitian, Symmetric};
use tessal_core::{Queue, Result, Scalar, Uplo, blas};

use super::matrices::{TRIANGLE, groups, large_triangles};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem, ROOT};
use crate::routines::blas3::herk::{Product, check_update};
use crate::routines::{COMPLEX, Group, Routine};
use crate::stage::Storage::{self, Full, Packed};
use crate::stage::{Place, Stage, unpack, with_triangle_mut};

const GENERAL: Routine = Routine {
    dimensions: &["rows", "columns"],
    flops: |[m, n, _]| 2.0 * m * n,
    traffic: |[m, n, _]| 2.0 * m * n + m + n,
    problem: |case| Problem::new(arguments(case, case.size[0], case.size[1])),
    call: dispatch!(call_ger for every scalar),
    verify: |answer| verify_general(answer, Mat::transpose),
    fixed,
    ..TRIANGLE
};

pub static GER: Routine = Routine { name: "ger", ops: &["ger"], ..GENERAL };

pub static GERU: Routine = Routine { name: "geru", precisions: COMPLEX, ..GENERAL };

pub static GERC: Routine = Routine {
    name: "gerc",
    precisions: COMPLEX,
    call: dispatch!(call_gerc for every complex),
    verify: |answer| verify_general(answer, Mat::adjoint),
    ..GENERAL
};

const RANK_1: Routine = Routine {
    traffic: |[n, ..]| n * n + n,
    call: dispatch!(call_syr for every scalar),
    verify: |answer| {
        let [alpha, x, a] = answer.before();
        check_update(answer, alpha.at(0, 0), Product::Once(x, x), 1.0.into(), a)
    },
    fixed: || groups(large_triangles(Data::Integers).into_iter().map(matrix_last).collect()),
    ..TRIANGLE
};

const RANK_2: Routine = Routine {
    flops: |[n, ..]| 2.0 * n * n,
    traffic: |[n, ..]| n * n + 2.0 * n,
    call: dispatch!(call_syr2 for every scalar),
    verify: |answer| {
        let [alpha, x, y, a] = answer.before();
        check_update(answer, alpha.at(0, 0), Product::Twice(x, y), 1.0.into(), a)
    },
    ..RANK_1
};

pub static SYR: Routine =
    Routine { name: "syr", problem: |case| rank_1(case, Symmetric, Full), ops: &["ger"], ..RANK_1 };

pub static HER: Routine = Routine {
    name: "her",
    precisions: COMPLEX,
    problem: |case| rank_1(case, Hermitian, Full),
    ..RANK_1
};

pub static SPR: Routine =
    Routine { name: "spr", problem: |case| rank_1(case, Symmetric, Packed), ..RANK_1 };

pub static HPR: Routine = Routine {
    name: "hpr",
    precisions: COMPLEX,
    problem: |case| rank_1(case, Hermitian, Packed),
    ..RANK_1
};

pub static SYR2: Routine =
    Routine { name: "syr2", problem: |case| rank_2(case, Symmetric, Full), ..RANK_2 };

pub static HER2: Routine = Routine {
    name: "her2",
    precisions: COMPLEX,
    problem: |case| rank_2(case, Hermitian, Full),
    ops: &["ger"],
    ..RANK_2
};

pub static SPR2: Routine = Routine {
    name: "spr2",
    problem: |case| rank_2(case, Symmetric, Packed),
    ops: &["ger"],
    ..RANK_2
};

pub static HPR2: Routine = Routine {
    name: "hpr2",
    precisions: COMPLEX,
    problem: |case| rank_2(case, Hermitian, Packed),
    ..RANK_2
};

fn arguments(case: &Case, m: usize, n: usize) -> [Argument; 4] {
    let unread = case.alpha.is_zero();
    [
        Argument::coefficient(case, "alpha", case.alpha).widened(),
        Argument::input(case, "x", 0, move |s| s.with_non_finite(m, 1))
            .unread_if(unread)
            .scaling(ROOT),
        Argument::input(case, "y", 1, move |s| s.uniform(n, 1)).unread_if(unread).scaling(ROOT),
        Argument::output(case, "a", 2, move |s| s.uniform(m, n)).scaling(LINEAR),
    ]
}

fn rank_2(case: &Case, kind: fn(Uplo) -> Structure, storage: Storage) -> Problem {
    let [alpha, x, y, a] = arguments(case, case.size[0], case.size[0]);
    Problem::new([alpha, x, y, a.stored_as(kind(case.uplo)).in_storage(storage)])
}

fn rank_1(case: &Case, kind: fn(Uplo) -> Structure, storage: Storage) -> Problem {
    let mut problem = rank_2(case, kind, storage);
    problem.arguments.remove(2);
    if let Hermitian(_) = kind(case.uplo) {
        problem.arguments[0].precision = case.precision.real();
    }
    problem
}

fn call_ger<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, x, y, a] = unpack(&mut stage.slots);
    blas::ger(queue, alpha.coefficient::<T::Acc>()?, x.view::<T>()?, y.view()?, a.view_mut()?)
}

fn call_gerc<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, x, y, a] = unpack(&mut stage.slots);
    blas::gerc(queue, alpha.coefficient::<T::Acc>()?, x.view::<T>()?, y.view()?, a.view_mut()?)
}

fn call_syr<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, x, a] = unpack(&mut stage.slots);
    let x = x.view::<T>()?;
    let hermitian = matches!(a.argument.structure, Hermitian(_));
    with_triangle_mut!(a, T, a => match hermitian {
        true => blas::her(queue, alpha.coefficient::<T::Real>()?, x, a),
        false => blas::syr(queue, alpha.coefficient::<T::Acc>()?, x, a),
    })
}

fn call_syr2<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, x, y, a] = unpack(&mut stage.slots);
    let alpha = alpha.coefficient::<T::Acc>()?;
    let x = x.view::<T>()?;
    let y = y.view::<T>()?;
    let hermitian = matches!(a.argument.structure, Hermitian(_));
    with_triangle_mut!(a, T, a => match hermitian {
        true => blas::her2(queue, alpha, x, y, a),
        false => blas::syr2(queue, alpha, x, y, a),
    })
}

fn verify_general(answer: &Answer, flip: fn(&Mat) -> Mat) -> Outcome<Accuracy> {
    let [alpha, x, y, a] = answer.before();
    Equation::update(alpha.at(0, 0), x, &flip(y), 1.0.into(), a, answer.output().clone())
        .check_product(answer)
}

/// Gives the matrix, which is the last argument here, the place that other routines give their
/// first.
fn matrix_last(case: Case) -> Case {
    let [a, x, y] = case.places;
    Case { places: [x, y, a], ..case }
}

fn fixed() -> Vec<Group> {
    let large = [
        ([1030, 600, 0], Place::ALIGNED),
        ([70_001, 2, 0], Place::ROWS),
        ([2, 70_001, 0], Place::ODD),
    ];
    let case =
        |(size, place)| Case { data: Data::Integers, repeats: 0, ..Case::new(size).placed(place) };
    groups(large.map(case).into())
}
