//! What a tuner needs to know of a routine: which problems stand for which sizes, and whether a
//! candidate computes them correctly.

mod list;

use std::sync::Mutex;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use tessal_core::tuning::{Shape, Tuning};
use tessal_core::{Error, Precision, Queue, Result};

use crate::case::Case;
use crate::checks::{Trial, answer, crossover, kernel};
use crate::stage::{Place, Spacing};
use crate::{Effort, Routine, Workload};

/// Bounds on sizes, as a tuning entry has them.
pub type Bounds = &'static [(&'static str, usize)];

/// The sizes that share a tuning entry, and a problem that stands for them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Class {
    /// The op or driver, or both, that the entry is for.
    pub subject: &'static str,
    /// Whether the op's kernel is chosen.
    pub kernel: bool,
    /// The driver's parameters that are chosen.
    pub driver: &'static [&'static str],
    /// The least sizes.
    pub min: Bounds,
    /// The most.
    pub max: Bounds,
    /// The routine to time.
    pub routine: &'static Routine,
    /// Its sizes.
    pub shape: Shape,
    /// Whether the routine is one launch of the op. Then calls can follow each other on the same
    /// operands, and on a slow device a smaller problem can stand in.
    pub is_one_op: bool,
    /// Whether it is about the fused kernels of batches.
    pub is_fused: bool,
}

/// What the tests of a candidate found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fitness {
    /// Every answer was right.
    Right,
    /// The kernel does not fit the device, or did not take a case.
    Declined,
    /// An answer was wrong, in this way.
    Wrong(String),
}

impl Class {
    /// Every class, in the order in which to tune them: each after those that it builds on.
    pub fn all() -> &'static [Self] {
        &list::ALL
    }

    /// Whether `routine` runs on its entries.
    pub fn serves(&self, routine: &Routine) -> bool {
        self.routine.name() == routine.name() || self.kernel && routine.ops.contains(&self.subject)
    }

    /// Whether a device has a use for it. Fused kernels need a table that names some.
    pub fn suits(&self, tuning: &Tuning) -> bool {
        let has_kernels = |route: &crossover::Route| {
            tuning
                .entries()
                .iter()
                .any(|entry| entry.variant().is_some() && route.ops.contains(&entry.routine()))
        };
        !self.is_fused || crossover::Route::of(self.routine).is_some_and(has_kernels)
    }

    /// A tuning under which its problem reaches its kernel, whatever the driver would choose.
    pub fn reaching(&self, tuning: &Tuning) -> Result<Tuning> {
        if self.is_fused && self.kernel {
            crossover::choosing(tuning, true, "")
        } else {
            Ok(tuning.clone())
        }
    }

    /// Whether it is timed on a queue [with a host](Queue::with_host).
    pub fn is_hybrid(&self) -> bool {
        self.driver.contains(&"hybrid")
    }

    /// Whether the operands lie by rows, in each of the ways that are timed.
    pub fn transposes(&self) -> &'static [bool] {
        if self.is_one_op && self.routine.transposable() > 0 { &[false, true] } else { &[false] }
    }

    /// Tests a queue, on which a candidate is forced, at odd sizes and in the layouts that are
    /// timed. A candidate that does not compile or launch gives the device's error.
    pub fn screen(&self, queue: &Queue, precision: Precision) -> Result<Fitness> {
        if self.is_fused {
            return self.check_fused(queue, precision, 1);
        }
        let odd = Case::new([131, 67, 37]).placed(Place::ODD);
        let timed = self.transposes().iter().map(|&by_rows| {
            let input = Place::new(Spacing::Packed, by_rows);
            Case { places: [input, input, Place::PACKED], ..Case::new([136, 72, 40]) }
        });
        let cases = [odd].into_iter().chain(timed).map(self.routine.timed);
        let fitness =
            check_all(queue, precision, cases.map(|case| (self.routine, case)).collect())?;
        if fitness != Fitness::Right || self.driver.is_empty() {
            return Ok(fitness);
        }
        // A driver needs more than its widest block, where only a workload's test is cheap.
        let [m, n, k] = [self.shape.m, self.shape.n, self.shape.k].map(|size| size.min(1100) | 1);
        let mut workload =
            Workload::new(queue, self.routine, precision, Shape::new(m, n, k, 1), [false; 2])?;
        workload.call(queue)?;
        Ok(workload.verify(queue, None)?.map_or_else(Fitness::Wrong, |_| Fitness::Right))
    }

    /// The same on every kind of operand, through every routine that it serves.
    pub fn examine(&self, queue: &Queue, precision: Precision) -> Result<Fitness> {
        if self.is_fused {
            return self.check_fused(queue, precision, 12);
        }
        let mut runner = TestRunner::deterministic();
        let mut cases = Vec::new();
        let served = Routine::all().iter().filter(|routine| self.serves(routine));
        for &routine in served.filter(|routine| routine.precisions().contains(&precision)) {
            let random = kernel::random_cases(routine, precision, Effort::Standard);
            let sample = (0..8).filter_map(|_| Some(random.new_tree(&mut runner).ok()?.current()));
            let own = routine.for_each_kernel.map(|cases| cases(Effort::Standard));
            let own = own.unwrap_or_else(|| sample.collect());
            cases.extend(own.into_iter().map(|case| (routine, case)));
        }
        check_all(queue, precision, cases)
    }

    /// Each size class has a kernel of its own, so the cases stay in that which is timed.
    fn check_fused(&self, queue: &Queue, precision: Precision, count: usize) -> Result<Fitness> {
        let (mut runner, any) =
            (TestRunner::deterministic(), Case::any(precision, Effort::Standard, 0));
        let cases = (0..count).filter_map(|index| {
            let (case, order) =
                (any.new_tree(&mut runner).ok()?.current(), self.shape.m - 1 + index % 2);
            Some((self.routine, crossover::at(self.routine.name(), case, [order; 3])))
        });
        check_all(&queue.with_tuning(self.reaching(queue.tuning())?), precision, cases.collect())
    }
}

/// Checks cases on several threads, since each may need another form of the kernel compiled.
fn check_all(queue: &Queue, precision: Precision, cases: Vec<(&Routine, Case)>) -> Result<Fitness> {
    let threads = rayon::current_num_threads().min(cases.len());
    let cases = Mutex::new(cases.into_iter());
    let next = || cases.lock().ok()?.next();
    let work = || {
        let own = queue.context().queue()?.with_tuning(queue.tuning().clone());
        let trial = Trial::new(own, precision, Effort::Standard, 0)?;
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
