//! `x = A x` and `x = A⁻¹ x`, with a triangular `A` in any storage.

use tessal_core::blas::{self, Side};
use tessal_core::{Queue, Result, Scalar};

use super::matrices::{BAND, TRIANGLE, band, groups, large_bands, large_triangles};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Equation};
use crate::problem::{Answer, Argument, LINEAR, Problem, UNSCALED};
use crate::routines::blas3::gemm::kernel_cases;
use crate::routines::blas3::trsm::{check_solution, ill_conditioned_triangle, is_ill_conditioned};
use crate::routines::{Group, Routine, triangular};
use crate::stage::Storage::{self, Full, Packed};
use crate::stage::{Stage, unpack, with_triangle};

const PRODUCT: Routine = Routine {
    call: dispatch!(call_trmv for every scalar),
    verify: verify_product,
    transposable: 1,
    ops: &["gemv"],
    ..TRIANGLE
};

const SOLVE: Routine = Routine {
    call: dispatch!(call_trsv for every scalar),
    verify: |answer| {
        let [a, x] = answer.before();
        check_solution(answer, Side::Left, 1.0.into(), a, x)
    },
    fixed: || {
        let ill_conditioned = Case { data: Data::IllConditioned, ..Case::new([33, 0, 0]) };
        Group::quick("ill conditioned", [ill_conditioned])
            .and(groups(large_triangles(Data::Random)))
    },
    ops: &["trsv"],
    for_each_kernel: Some(|effort| {
        kernel_cases(effort).into_iter().map(|case| Case { data: Data::Random, ..case }).collect()
    }),
    ..PRODUCT
};

pub static TRMV: Routine = Routine { name: "trmv", problem: |case| product(case, Full), ..PRODUCT };

pub static TPMV: Routine =
    Routine { name: "tpmv", problem: |case| product(case, Packed), ..PRODUCT };

pub static TBMV: Routine = Routine {
    name: "tbmv",
    problem: |case| product(case, band(case)),
    call: PRODUCT.call,
    verify: PRODUCT.verify,
    transposable: 1,
    ..BAND
};

pub static TRSV: Routine = Routine { name: "trsv", problem: |case| solve(case, Full), ..SOLVE };

pub static TPSV: Routine = Routine { name: "tpsv", problem: |case| solve(case, Packed), ..SOLVE };

pub static TBSV: Routine = Routine {
    name: "tbsv",
    problem: |case| solve(case, band(case)),
    call: SOLVE.call,
    verify: SOLVE.verify,
    fixed: || groups(large_bands(Data::Random)),
    transposable: 1,
    ops: SOLVE.ops,
    ..BAND
};

fn product(case: &Case, storage: Storage) -> Problem {
    let (n, in_x) = (case.size[0], case.choose(&[false, true]));
    let a = Argument::input(case, "a", 0, move |s| s.with_non_finite_if(!in_x, n, n));
    Problem::new([
        a.stored_as(triangular(case)).in_storage(storage),
        Argument::output(case, "x", 1, move |s| s.with_non_finite_if(in_x, n, 1)).scaling(LINEAR),
    ])
}

fn solve(case: &Case, storage: Storage) -> Problem {
    let (n, ill_conditioned) = (case.size[0], is_ill_conditioned(case));
    let width = if let Storage::Band([k, _]) = storage { n.min(k + 1) } else { n };
    let a = Argument::input(case, "a", 0, move |s| match ill_conditioned {
        true => ill_conditioned_triangle(s, n),
        false => s.dominant(n, width).leading(n, n),
    });
    let a = a.stored_as(triangular(case)).in_storage(storage);
    let triangle = a.clone();
    let x = Argument::output(case, "x", 1, move |s| match ill_conditioned {
        true => triangle.matrix(s.member).times(&s.uniform(n, 1)),
        false => s.with_non_finite(n, 1),
    });
    let (a_degree, x_degree) = if case.unit { (UNSCALED, LINEAR) } else { (LINEAR, UNSCALED) };
    Problem::new([a.scaling(a_degree), x.scaling(LINEAR).output_scaling(x_degree)])
}

fn call_trmv<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, x] = unpack(&mut stage.slots);
    with_triangle!(a, T, a => blas::trmv(queue, a, x.view_mut::<T>()?))
}

fn call_trsv<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, x] = unpack(&mut stage.slots);
    with_triangle!(a, T, a => blas::trsv(queue, a, x.view_mut::<T>()?))
}

fn verify_product(answer: &Answer) -> Outcome<Accuracy> {
    Equation::new(&answer.before, answer.output().clone()).check_product(answer)
}
