//! Checks one kernel that a tuning entry names, with no other kernel behind it to take what it
//! declines.

use proptest::strategy::{BoxedStrategy, Strategy};
use tessal_core::Precision;

use super::{Trial, answer, property};
use crate::case::Case;
use crate::stage::{Place, Spacing};
use crate::{Effort, Outcome, Routine};

/// The reason to skip a kernel. A table may serve devices that are too small for some of its
/// entries.
#[derive(Debug)]
pub struct DoesNotFit;

impl std::fmt::Display for DoesNotFit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad("the device declines this kernel even for the plainest case")
    }
}

impl std::error::Error for DoesNotFit {}

/// Checks the kernel that the trial's tuning forces.
pub fn check(trial: &Trial, routine: &Routine) -> Outcome {
    // A separate queue keeps these fallbacks out of the count.
    let queue = trial.queue.context().queue()?.with_tuning(trial.queue.tuning().clone());
    let plainest = Case { precision: trial.precision, repeats: 0, ..Case::new([8; 3]) };
    // As it is, that case may reach another op: a conversion to the same precision is a copy.
    let plainest = (routine.for_workload)(plainest);
    let outcome =
        answer::check(&Trial { queue: queue.clone(), ..trial.clone() }, routine, &plainest);
    if queue.host_fallbacks() > 0 {
        return Err(DoesNotFit.into());
    }
    outcome?;

    if let Some(cases) = routine.for_each_kernel {
        let cases = cases(trial.effort).into_iter().map(|case| suited(trial, case));
        return answer::check_all(trial, routine, &Vec::from_iter(cases));
    }
    let cases = random_cases(routine, trial.precision, trial.effort);
    let count = routine.random_cases(trial.effort).div_ceil(3);
    property::search(trial, count, cases, &|&case| {
        answer::check(trial, routine, &suited(trial, case))
    })
}

/// A strategy for cases that suit a single kernel: no forced blocks, and no scaling.
pub fn random_cases(
    routine: &Routine,
    precision: Precision,
    effort: Effort,
) -> BoxedStrategy<Case> {
    let cases = Case::any(precision, effort, routine.largest.min(129));
    cases.prop_map(|case| Case { blocks: None, scale: 0, ..case }).boxed()
}

/// Returns the case with aligned operands, if the forced kernel takes no others.
pub fn suited(trial: &Trial, case: Case) -> Case {
    let align = |place| Place { spacing: Spacing::Aligned, reversed: 0, tabled: false, ..place };
    match trial.queue.tuning().entries()[0].is_aligned_only() {
        true => Case { places: case.places.map(align), ..case },
        false => case,
    }
}
