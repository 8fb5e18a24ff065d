//! `B = P B`, by pivots that the caller holds on the device, and which may name no row.

use tessal_core::lapack::Pivots;
use tessal_core::{Field, Precision, Queue, Result};

use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Stage, unpack};

pub static LASWP: Routine = Routine {
    name: "laswp",
    dimensions: &["rows", "columns"],
    flops: |_| 0.0,
    traffic: |[m, n, _]| 2.0 * m * n,
    problem,
    call: dispatch!(call),
    verify,
    fixed,
    ops: &["check_pivots"],
    cases: 16,
    largest: 129,
    ..DEFAULTS
};

/// The `f32` that has the bits of an index.
fn with_bits(index: u32) -> f64 {
    f32::from_bits(index).into()
}

/// Makes the pivots of some steps on `m` rows. A member with a defect has one that is no row.
fn indices(source: Source, m: usize, steps: usize) -> Mat {
    let rows = Mat::new(steps, 1, move |i, _| with_bits(source.index(i, m) as u32).into());
    let bad = [(Data::Singular, m as u32), (Data::Infinity, 1 << 31), (Data::Nan, u32::MAX)];
    match bad.into_iter().find(|&(defect, _)| source.has(defect)) {
        Some((_, index)) => rows.with((source.index(m, steps), 0), with_bits(index)),
        None => rows,
    }
}

fn problem(case: &Case) -> Problem {
    let [m, n, _] = case.size;
    let steps = case.choose(&[m, m / 2]);
    let indices = Argument::input(case, "indices", 0, move |s| indices(s, m, steps));
    let b = Argument::output(case, "b", 1, move |s| s.uniform(m, n));
    Problem::new([indices.in_precision(Precision::F32), b.scaling(LINEAR)])
}

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [indices, b] = unpack(&mut stage.slots);
    let pivots = Pivots::from_device(queue, case.size[0], indices.view()?, &mut stage.status)?;
    pivots.apply::<T>(queue, b.view_mut()?)?;
    // Freeing the pivots may wait, which is no part of the routine.
    stage.prepared = Some(Box::new(pivots));
    Ok(())
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let [indices, b] = answer.before();
    let given = Vec::from_iter(indices.column(0).iter().map(|z| (z.re as f32).to_bits() as usize));
    let (is_valid, failure) = (given.iter().all(|&row| row < b.rows), answer.failure);
    ensure!(is_valid == failure.is_none(), "the pivots {given:?} have the status {failure:?}");
    let kept = given.iter().enumerate().map(|(step, &row)| if row < b.rows { row } else { step });
    answer.check_equal(&b.interchanged(&Vec::from_iter(kept)))
}

fn fixed() -> Vec<Group> {
    let of = |data, m, batch| Case { data, batch, repeats: 0, ..Case::new([m, 1, 0]) };
    // A status of over 8,192 members is condensed on the device before it is read.
    let long = Case { size: [1, 0, 0], ..of(Data::Random, 1, 8193) };
    let last_fails = long.with_inputs(&[("indices", |case, member, _, _| {
        with_bits((member + 1 == case.batch).into())
    })]);
    vec![
        Group::quick(
            "pivots that are no row",
            [Data::Singular, Data::Infinity, Data::Nan].map(|data| of(data, 5, 3)),
        ),
        Group::quick("one failure in a long status", [last_fails]).sampled(),
        Group::many_members(of(Data::Random, 2, 0)).sampled(),
    ]
}
