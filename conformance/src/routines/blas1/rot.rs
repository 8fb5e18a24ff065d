//! A 2 × 2 matrix applied to a pair of vectors: swap, rot and rotm.

use tessal_core::{Queue, Result, Scalar, blas, c64};

use super::vectors::{self, LEVEL_1};
use crate::Outcome;
use crate::case::{Case, Coefficient, Data};
use crate::oracle::{Accuracy, Expected, Mat, check_elements};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::{Group, REALS, Routine};
use crate::stage::{Stage, unpack};

const ROTATION: Routine = Routine {
    flops: |[n, ..]| 6.0 * n,
    traffic: |[n, ..]| 4.0 * n,
    for_workload: |case| Case { alpha: Coefficient::RANDOM, beta: Coefficient::RANDOM, ..case },
    ops: &["rotate"],
    ..LEVEL_1
};

pub static SWAP: Routine = Routine {
    name: "swap",
    flops: |_| 0.0,
    problem: |case| problem(case, []),
    call: dispatch!(call_swap for every scalar),
    verify: |answer| {
        let [x, y] = answer.before();
        check_pair_equal(answer, [y, x])
    },
    ..ROTATION
};

pub static ROT: Routine = Routine {
    name: "rot",
    problem: |case| {
        let s = Argument::coefficient(case, "s", case.beta);
        let s = if has_real_sine(case) { s.real() } else { s.widened() };
        problem(case, [Argument::coefficient(case, "c", case.alpha).real(), s])
    },
    call: dispatch!(call_rot for every scalar),
    verify: |answer| {
        let [c, s] = [2, 3].map(|index| answer.before[index].at(0, 0));
        check_rotated(answer, [[c, s], [-s.conj(), c]])
    },
    ..ROTATION
};

pub static ROTM: Routine = Routine {
    name: "rotm",
    precisions: REALS,
    problem: |case| problem(case, [modified_rotation(case)]),
    call: dispatch!(call_rotm for every real),
    verify: |answer| {
        let [x, y, param] = answer.before();
        match param.at(0, 0).re {
            -2.0 => check_pair_equal(answer, [x, y]),
            _ => check_rotated(answer, matrix_of(param)),
        }
    },
    fixed: || {
        let case = Case { data: Data::Nan, ..Case::new([9, 1, 0]) };
        let on_host = [0, 5, 2, 3].map(|option| Case { option, ..case });
        let per_member = Case { batch: 4, alpha: Coefficient::PerMember, ..case };
        Group::quick("every flag", on_host.into_iter().chain([per_member])).and(vectors::fixed())
    },
    ..ROTATION
};

fn has_real_sine(case: &Case) -> bool {
    case.choose(&[false, true])
}

fn problem<const N: usize>(case: &Case, rotation: [Argument; N]) -> Problem {
    let pair = [vectors::x(case, true), vectors::y(case, true).scaling(LINEAR)];
    Problem::new([&pair[..], &rotation].concat())
}

/// Returns the values that a flag of rotm implies for `h11`, `h21`, `h12` and `h22`, or `None` for
/// each that is stored.
pub fn implied(flag: f64) -> [Option<f64>; 4] {
    match flag {
        -1.0 => [None; 4],
        0.0 => [Some(1.0), None, None, Some(1.0)],
        1.0 => [None, Some(-1.0), Some(1.0), None],
        _ => [1.0, 0.0, 0.0, 1.0].map(Some),
    }
}

/// Returns the matrix of rotm's five parameters, by rows.
pub fn matrix_of(param: &Mat) -> [[c64; 2]; 2] {
    let implied = implied(param.at(0, 0).re);
    [[0, 2], [1, 3]].map(|row| row.map(|at| implied[at].map_or(param.at(at + 1, 0), c64::from)))
}

/// Declares rotm's parameters. The members take the flags in turn, and hold NaN where the flag
/// implies a value.
fn modified_rotation(case: &Case) -> Argument {
    let option = case.option;
    let param = Argument::input(case, "param", 2, move |s| {
        let flag = [-1.0, 0.0, 1.0, -2.0][(option + s.member) % 4];
        s.uniform(5, 1).map(move |i, _, z| match i {
            0 => flag.into(),
            _ => implied(flag)[i - 1].map_or(z, |_| f64::NAN.into()),
        })
    });
    param.real().passed_as(case, case.alpha)
}

fn call_swap<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [x, y] = unpack(&mut stage.slots);
    blas::swap(queue, x.view_mut::<T>()?, y.view_mut()?)
}

fn call_rot<T: Scalar>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [x, y, c, s] = unpack(&mut stage.slots);
    let x = x.view_mut::<T>()?;
    let y = y.view_mut()?;
    let c = c.coefficient::<T::Real>()?;
    match has_real_sine(case) {
        true => blas::rot_real(queue, x, y, c, s.coefficient::<T::Real>()?),
        false => blas::rot(queue, x, y, c, s.coefficient::<T::Acc>()?),
    }
}

fn call_rotm<T>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()>
where
    T: Scalar<Acc = <T as Scalar>::Real>,
{
    let [x, y, param] = unpack(&mut stage.slots);
    let (x, y) = (x.view_mut::<T>()?, y.view_mut()?);
    match &param.host {
        Some(values) => {
            blas::rotm(queue, x, y, [0, 1, 2, 3, 4].map(|i| T::Real::from_c64(values[i])))
        }
        None => blas::rotm(queue, x, y, param.view::<T::Real>()?),
    }
}

fn check_pair_equal(answer: &Answer, [x, y]: [&Mat; 2]) -> Outcome<Accuracy> {
    answer.check_equal(x)?;
    answer.outputs[1].check_equal(&|i, j| y.at(i, j))
}

fn check_rotated(answer: &Answer, h: [[c64; 2]; 2]) -> Outcome<Accuracy> {
    let (x, y) = (&answer.before[0], &answer.before[1]);
    let check = |row: usize| {
        let sum = |i, j| Expected::sum([(h[row][0], x.at(i, j)), (h[row][1], y.at(i, j))]);
        check_elements(answer, row, |i, j| Some(sum(i, j)))
    };
    Ok(check(0)?.and(check(1)?))
}
