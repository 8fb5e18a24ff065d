//! `A = L U` with no interchanges, and the solves with those factors.

use tessal_core::{Field, Queue, Result, lapack};

use super::getrf::{FACTORS, GETRF, factors};
use super::getrs::{self, GETRS, transpose};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Equation};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::{Group, Routine};
use crate::stage::{Place, Stage, unpack};

pub static GETRF_NOPIV: Routine = Routine {
    name: "getrf_nopiv",
    problem,
    call: dispatch!(factor),
    mixed_sizes: None,
    verify,
    fixed: || {
        let large = [Case::new([300, 520, 0]), Case::new([1030, 70, 0]).placed(Place::ROWS)];
        vec![Group::standard("large", large).sampled()]
    },
    ops: &[],
    cases: 16,
    largest: 129,
    looks_ahead: false,
    ..GETRF
};

pub static GETRS_NOPIV: Routine = Routine {
    name: "getrs_nopiv",
    problem: |case| Problem::new((GETRS.problem)(case).arguments),
    call: dispatch!(solve),
    mixed_sizes: None,
    verify: getrs::verify,
    fixed: Vec::new,
    ops: &[],
    cases: 8,
    largest: 129,
    ..GETRS
};

/// The column that is zero in a singular member.
fn zero_column(source: Source, steps: usize) -> Option<usize> {
    (source.has(Data::Singular) && steps > 0).then(|| source.index(0, steps))
}

fn problem(case: &Case) -> Problem {
    let [m, n, _] = case.size;
    let a = Argument::output(case, "a", 0, move |s| {
        let zero = zero_column(s, m.min(n));
        let a = s.dominant(m, n).map(move |_, j, z| if Some(j) == zero { 0.0.into() } else { z });
        s.non_finite().map_or(a.clone(), |value| a.with((s.index(0, m), s.index(1, n)), value))
    });
    Problem::new([a.scaling(LINEAR).output_scaling(FACTORS).with_any_rows()])
}

fn factor<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a] = unpack(&mut stage.slots);
    lapack::getrf_nopiv::<T>(queue, a.view_mut()?, &mut stage.status)
}

fn solve<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [lu, b] = unpack(&mut stage.slots);
    lapack::getrs_nopiv::<T>(queue, transpose(case), lu.view()?, b.view_mut()?)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let ([a], failure) = (answer.before(), answer.failure);
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let zero = zero_column(Source::new(answer.case, "a", answer.member), a.rows.min(a.cols));
    ensure!(failure == zero, "the status reports pivot {failure:?}, not {zero:?}");
    let (m, n) = failure.map_or((a.rows, a.cols), |pivot| (pivot, pivot));
    let lu = answer.output().leading(m, n);
    let accuracy = Equation::new(&factors(&lu), a.leading(m, n)).check_ratio(answer, m.min(n))?;
    Ok(if failure.is_some() { accuracy } else { answer.well_conditioned(accuracy, m.min(n), &lu) })
}
