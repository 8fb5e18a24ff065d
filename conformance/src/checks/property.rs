//! Checks on random cases, which are shrunk when one fails.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use tessal_core::Context;

use super::{Trial, answer};
use crate::case::{Blocks, Case};
use crate::{Outcome, RandomlyScheduled, Routine};

/// Checks that the routine gives right answers to random cases.
pub fn random(trial: &Trial, routine: &Routine) -> Outcome {
    let cases = Case::any(trial.precision, trial.effort, routine.largest);
    search(trial, routine.random_cases(trial.effort), cases, &|case| {
        answer::check(trial, routine, case)
    })
}

/// Checks that a driver with look-ahead gives right answers however its streams interleave.
pub fn scheduled(trial: &Trial, routine: &Routine) -> Outcome {
    let choices =
        (Case::any(trial.precision, trial.effort, 65), Blocks::any(), [3..40usize, 3..40, 3..40]);
    let cases = choices.prop_map(|(case, blocks, size)| Case {
        size,
        blocks: Some(Blocks { look_ahead: true, ..blocks }),
        ..case
    });
    search(trial, trial.effort.pick(6, 20, 200), cases.boxed(), &|case| {
        let queue = Context::new(Box::new(RandomlyScheduled::new(case.seed)?))?.queue()?;
        answer::check(&Trial { queue, ..trial.clone() }, routine, case)
    })
}

/// Puts `count` random cases to a property, and shrinks the first that fails.
pub fn search(
    trial: &Trial,
    count: u32,
    cases: BoxedStrategy<Case>,
    property: &dyn Fn(&Case) -> Outcome,
) -> Outcome {
    let mut runner = TestRunner::new(Config {
        cases: count,
        rng_seed: RngSeed::Fixed(trial.seed),
        failure_persistence: None,
        max_shrink_iters: 256,
        max_shrink_time: 20_000,
        ..Config::default()
    });
    match runner
        .run(&cases, |case| property(&case).map_err(|why| TestCaseError::fail(why.to_string())))
    {
        Ok(()) => Ok(()),
        Err(TestError::Fail(why, case)) => Err(format!("{why}\n  shrunk case: {case:?}").into()),
        Err(TestError::Abort(why)) => Err(why.to_string().into()),
    }
}
