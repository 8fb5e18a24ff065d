//! Tests of a candidate: a kernel or block size that a tuner has forced on a queue.
//!
//! Each function returns the device's error if the candidate does not compile or launch.

use std::sync::Mutex;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use tessal_core::{Error, Precision, Queue, Result};

use crate::case::Case;
use crate::checks::{Trial, answer, crossover, kernel};
use crate::stage::{Place, Spacing};
use crate::{Effort, Routine};

/// What the tests of a candidate found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fitness {
    /// Every answer was right.
    Right,
    /// The kernel does not fit the device, or did not take a case.
    Declined,
    /// An answer was wrong. The text says how.
    Wrong(String),
}

/// Tests a candidate quickly, before it is timed: once at odd sizes, and once in each layout that
/// will be timed. An element of `by_rows` says whether the inputs of one such layout lie by rows.
pub fn screen(
    queue: &Queue,
    routine: &Routine,
    precision: Precision,
    by_rows: &[bool],
) -> Result<Fitness> {
    let odd = Case::new([131, 67, 37]).placed(Place::ODD);
    let timed = by_rows.iter().map(|&by_rows| {
        let input = Place::new(Spacing::Packed, by_rows);
        Case { places: [input, input, Place::PACKED], ..Case::new([136, 72, 40]) }
    });
    let cases = [odd].into_iter().chain(timed).map(routine.for_workload);
    check_all(queue, precision, cases.map(|case| (routine, case)).collect())
}

/// Tests a candidate thoroughly, before it is kept: on every kind of operand, through each of
/// `routines` that has the precision.
pub fn examine(queue: &Queue, routines: &[&Routine], precision: Precision) -> Result<Fitness> {
    let mut runner = TestRunner::deterministic();
    let mut cases = Vec::new();
    for &routine in routines.iter().filter(|routine| routine.precisions().contains(&precision)) {
        let random = kernel::random_cases(routine, precision, Effort::Standard);
        let sample = (0..8).filter_map(|_| Some(random.new_tree(&mut runner).ok()?.current()));
        let declared = routine.for_each_kernel.map(|cases| cases(Effort::Standard));
        let of_routine = declared.unwrap_or_else(|| sample.collect());
        cases.extend(of_routine.into_iter().map(|case| (routine, case)));
    }
    check_all(queue, precision, cases)
}

/// Tests a routine on `count` batches, whose orders are `order − 1` and `order` in turn. Each class
/// of sizes has a separate fused kernel, so other orders would not reach the candidate.
pub fn check_fused(
    queue: &Queue,
    routine: &Routine,
    precision: Precision,
    order: usize,
    count: usize,
) -> Result<Fitness> {
    let mut runner = TestRunner::deterministic();
    let any = Case::any(precision, Effort::Standard, 0);
    let cases = (0..count).filter_map(|index| {
        let case = any.new_tree(&mut runner).ok()?.current();
        let size = [(order + index % 2).saturating_sub(1); 3];
        Some((routine, crossover::fused_case(routine.name(), case, size)))
    });
    check_all(queue, precision, cases.collect())
}

/// Checks cases on several threads, since each may need another form of the kernel compiled.
fn check_all(queue: &Queue, precision: Precision, cases: Vec<(&Routine, Case)>) -> Result<Fitness> {
    let threads = rayon::current_num_threads().min(cases.len());
    let cases = Mutex::new(cases.into_iter());
    let next = || cases.lock().ok()?.next();
    let work = || {
        let thread_queue = queue.context().queue()?.with_tuning(queue.tuning().clone());
        let trial = Trial::new(thread_queue, precision, Effort::Standard, 0)?;
        let outcome = std::iter::from_fn(next).try_for_each(|(routine, case)| {
            let case = kernel::suited(&trial, Case { precision, repeats: 0, ..case });
            answer::check(&trial, routine, &case)
        });
        match outcome.map_err(|fault| fault.downcast::<Error>()) {
            Ok(()) => Ok(Fitness::Right),
            Err(Ok(error)) => Err(*error),
            Err(Err(_)) if trial.queue.host_fallbacks() > 0 => Ok(Fitness::Declined),
            Err(Err(wrong)) => Ok(Fitness::Wrong(wrong.to_string())),
        }
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..threads).map(|_| scope.spawn(work)));
        let mut all = threads.into_iter().map(|thread| thread.join().expect("checks catch panics"));
        all.find(|fitness| *fitness != Ok(Fitness::Right)).unwrap_or(Ok(Fitness::Right))
    })
}
