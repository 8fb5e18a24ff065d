//! iamax and iamin: the first position in each column of NaN, or else of the largest or smallest
//! `|re| + |im|`.

use tessal_core::{Field, Precision, Queue, Result, Scalar, blas};

use super::vectors::{self, LEVEL_1};
use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, in_chunks};
use crate::problem::{Answer, Indices, NO_POSITION, Problem};
use crate::routines::{Group, Routine};
use crate::stage::{Stage, unpack};

const SEARCH: Routine = Routine {
    flops: |[n, ..]| n,
    traffic: |[n, ..]| n,
    problem: |case| Problem {
        indices: Indices::Positions(vectors::size(case).1),
        ..Problem::new([vectors::x(case, false).with_any_rows()])
    },
    fixed,
    ops: &["reduce"],
    ..LEVEL_1
};

pub static IAMAX: Routine = Routine {
    name: "iamax",
    call: dispatch!(call_iamax for every scalar),
    verify: |answer| verify(answer, 1.0),
    ..SEARCH
};

pub static IAMIN: Routine = Routine {
    name: "iamin",
    call: dispatch!(call_iamin for every scalar),
    verify: |answer| verify(answer, -1.0),
    ..SEARCH
};

const DECLARED: &str = "a search declares its positions";

fn call_iamax<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [x] = unpack(&mut stage.slots);
    blas::iamax(queue, x.view::<T>()?, stage.positions.as_mut().expect(DECLARED))
}

fn call_iamin<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [x] = unpack(&mut stage.slots);
    blas::iamin(queue, x.view::<T>()?, stage.positions.as_mut().expect(DECLARED))
}

/// Checks that each position is that of the first NaN, or else of the largest size times `sign`.
fn verify(answer: &Answer, sign: f64) -> Outcome<Accuracy> {
    let [x] = answer.before();
    let is_double = answer.case.precision.real() == Precision::F64;
    let better = |best: (usize, f64), next: (usize, f64)| {
        if !best.1.is_nan() && (next.1.is_nan() || next.1 > best.1) { next } else { best }
    };
    for (j, &got) in answer.indices.iter().enumerate() {
        let candidate = |i| {
            let size = x.at(i, j).abs1();
            (i, sign * if is_double { size } else { f64::from(size as f32) })
        };
        let winners = in_chunks(x.rows, |run| run.map(candidate).reduce(better));
        let winner = winners.into_iter().flatten().reduce(better).map(|(i, _)| i);
        let got = Some(got).filter(|&got| got != NO_POSITION);
        ensure!(got == winner, "the position in column {j} is {got:?}, not {winner:?}");
    }
    Ok(Accuracy::EXACT)
}

fn fixed() -> Vec<Group> {
    /// Gives the three members two largest elements, two smallest and two NaNs, at a third of the
    /// way and at the end.
    fn tied(case: &Case, member: usize, i: usize, _: usize) -> f64 {
        let (extreme, len) = ([7.0, 0.5, f64::NAN][member], case.size[0]);
        match i {
            _ if i == len / 3 => -extreme,
            _ if i == len - 1 => extreme,
            _ => 1.0 + (i % 3) as f64,
        }
    }
    let of = |len| Case::new([len, 1, 0]);
    let small = [
        of(4).with_inputs(&[("x", |_, _, i, _| [1.0, -7.0, 7.0, 3.0][i])]),
        of(70).with_inputs(&[("x", |_, _, _, _| 0.0)]),
        of(70).with_inputs(&[("x", |_, _, _, _| f64::INFINITY)]),
        of(0),
        of(3).with_inputs(&[("x", |_, _, i, _| [0.0, f64::NAN, 2.0][i])]),
    ];
    let far = [1025, 70_001]
        .map(|len| Case { batch: 3, repeats: 0, ..of(len) }.with_inputs(&[("x", tied)]));
    Group::quick("ties, zeros, nothing and NaN", small)
        .and(Group::standard("ties far apart", far).and(vectors::fixed()))
}
