//! The sums over each column: dot, dotc, asum and nrm2.

use tessal_core::{Field, Precision, Queue, Result, Scalar, blas, c64};

use super::vectors::{self, LEVEL_1};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Expected, check_elements};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::{COMPLEX, Group, Routine, subnormal};
use crate::stage::{Stage, unpack};

const PRODUCT: Routine = Routine {
    flops: |[n, ..]| 2.0 * n,
    traffic: |[n, ..]| 2.0 * n,
    problem: |case| {
        Problem::new([vectors::x(case, false), vectors::y(case, false), sums(case).widened()])
    },
    fixed: || {
        let ones = Case::new([4096, 1, 0]).with_known_output(
            &[("x", |_, _, _, _| 1.0), ("y", |_, _, _, _| 1.0)],
            |_, _, _, _| 4096.0,
        );
        let tiny = Case::new([3, 1, 0]).with_known_output(
            &[("x", |case, _, _, _| subnormal(case)), ("y", |_, _, _, _| 1.0)],
            |case, _, _, _| 3.0 * subnormal(case),
        );
        Group::standard("full precision", [ones, tiny]).and(vectors::fixed())
    },
    ops: &["dot"],
    ..LEVEL_1
};

pub static DOT: Routine = Routine {
    name: "dot",
    call: dispatch!(call_dot for every scalar),
    verify: |answer| verify_product(answer, |x| x),
    ..PRODUCT
};

pub static DOTC: Routine = Routine {
    name: "dotc",
    precisions: COMPLEX,
    call: dispatch!(call_dotc for every complex),
    verify: |answer| verify_product(answer, |x| x.conj()),
    ..PRODUCT
};

const NORM: Routine = Routine {
    traffic: |[n, ..]| n,
    problem: |case| Problem::new([vectors::x(case, false).with_any_rows(), sums(case).real()]),
    ops: &["reduce"],
    ..LEVEL_1
};

pub static ASUM: Routine = Routine {
    name: "asum",
    flops: |[n, ..]| n,
    call: dispatch!(call_asum for every scalar),
    verify: |answer| {
        let [x, _] = answer.before();
        let sum = |j| Expected::long_sum(x.rows, |i| (x.at(i, j).abs1().into(), 1.0.into()));
        check_elements(answer, 0, |j, _| Some(sum(j)))
    },
    ..NORM
};

pub static NRM2: Routine = Routine {
    name: "nrm2",
    flops: |[n, ..]| 2.0 * n,
    call: dispatch!(call_nrm2 for every scalar),
    verify: verify_nrm2,
    fixed: fixed_nrm2,
    scales_exactly: false,
    ..NORM
};

fn sums(case: &Case) -> Argument {
    let (_, n) = vectors::size(case);
    Argument::output(case, "out", 2, move |s| s.uniform(n, 1)).unread_if(true).scaling(LINEAR)
}

fn call_dot<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [x, y, out] = unpack(&mut stage.slots);
    blas::dot(queue, x.view::<T>()?, y.view()?, out.view_mut()?)
}

fn call_dotc<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [x, y, out] = unpack(&mut stage.slots);
    blas::dotc(queue, x.view::<T>()?, y.view()?, out.view_mut()?)
}

fn call_asum<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [x, out] = unpack(&mut stage.slots);
    blas::asum(queue, x.view::<T>()?, out.view_mut()?)
}

fn call_nrm2<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [x, out] = unpack(&mut stage.slots);
    blas::nrm2(queue, x.view::<T>()?, out.view_mut()?)
}

fn verify_product(answer: &Answer, flip: fn(c64) -> c64) -> Outcome<Accuracy> {
    let [x, y, _] = answer.before();
    let sum = |j| Expected::long_sum(x.rows, |i| (flip(x.at(i, j)), y.at(i, j)));
    check_elements(answer, 0, |j, _| Some(sum(j)))
}

fn verify_nrm2(answer: &Answer) -> Outcome<Accuracy> {
    let [x, _] = answer.before();
    if answer.has_non_finite(x) {
        let is_nan = (0..x.cols).any(|j| answer.output().at(j, 0).is_nan());
        ensure!(!is_nan || answer.case.data == Data::Nan, "an infinity gave a norm of NaN");
    }
    let norm = |j| {
        // Only given inputs have squares out of range.
        let rows = 0..if answer.case.known.is_some() { x.rows } else { 0 };
        let largest = rows.map(|i| x.at(i, j).abs1()).fold(0.0, f64::max);
        let scale = if largest > 0.0 { largest.log2().floor().exp2() } else { 1.0 };
        let square = |z: c64| (z.conj() / scale, z / scale);
        Expected::long_sum(x.rows, |i| square(x.at(i, j))).root(scale)
    };
    check_elements(answer, 0, |j, _| Some(norm(j)))
}

fn fixed_nrm2() -> Vec<Group> {
    /// The scale of a member: squares overflow in member 0, and underflow in member 1.
    fn unit(case: &Case, member: usize) -> f64 {
        match case.precision {
            Precision::F16 => [1e4, 1e-6][member],
            Precision::F64 | Precision::C64 => [1e200, 1e-200][member],
            _ => [1e20, 1e-25][member],
        }
    }
    // The 3 and the 4 lie at the two ends.
    let triple = |len| {
        Case { batch: 2, ..Case::new([len, 1, 0]) }.with_inputs(&[("x", |case, member, i, _| {
            let ends = 3.0 * f64::from(i == 0) + 4.0 * f64::from(i + 1 == case.size[0]);
            ends * unit(case, member)
        })])
    };
    let spoiled =
        [Data::Nan, Data::Infinity].map(|data| Case { data, ..Case::new([20_001, 1, 0]) });
    let far_apart = spoiled.into_iter().chain([triple(20_001)]);
    Group::quick("squares out of range", [triple(2)])
        .and(Group::standard("extremes far apart", far_apart).and(vectors::fixed()))
}
