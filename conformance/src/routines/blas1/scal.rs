//! `x = α x`. A zero `α` is multiplied like any other, so NaN stays.

use tessal_core::blas::{self};
use tessal_core::{Queue, Result, Scalar};

use super::vectors::{self, LEVEL_1};
use crate::case::{Case, Coefficient, Data, Value};
use crate::oracle::{Expected, check_elements};
use crate::problem::{Argument, Problem};
use crate::routines::{Group, Routine};
use crate::stage::{Stage, unpack};

pub static SCAL: Routine = Routine {
    name: "scal",
    flops: |[n, ..]| n,
    traffic: |[n, ..]| 2.0 * n,
    problem: |case| {
        let alpha = Argument::coefficient(case, "alpha", case.alpha);
        let alpha = if has_real_alpha(case) { alpha.real() } else { alpha.widened() };
        Problem::new([alpha, vectors::x(case, true).with_any_rows()])
    },
    call: dispatch!(call_scal for every scalar),
    verify: |answer| {
        let [alpha, x] = answer.before();
        let alpha = alpha.at(0, 0);
        check_elements(answer, 0, |i, j| Some(Expected::sum([(alpha, x.at(i, j))])))
    },
    fixed: || {
        let spoiled =
            |option, alpha| Case { data: Data::Nan, option, alpha, ..Case::new([5, 1, 0]) };
        let cases = [spoiled(0, Coefficient::ZERO), spoiled(3, Coefficient::Device(Value::Zero))];
        Group::quick("zero times NaN", cases).and(vectors::fixed())
    },
    for_workload: |case| Case { alpha: Coefficient::RANDOM, ..case },
    ops: &["scale"],
    ..LEVEL_1
};

fn has_real_alpha(case: &Case) -> bool {
    case.choose(&[false, true])
}

fn call_scal<T: Scalar>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, x] = unpack(&mut stage.slots);
    match has_real_alpha(case) {
        true => blas::scal_real(queue, alpha.coefficient::<T::Real>()?, x.view_mut::<T>()?),
        false => blas::scal(queue, alpha.coefficient::<T::Acc>()?, x.view_mut::<T>()?),
    }
}
