//! The problem on which a class's candidates are timed.

use std::time::Instant;

use tessal_conformance::Workload;
use tessal_core::tuning::{Shape, Tuning};
use tessal_core::{Precision, Queue};

use crate::{Result, SizeClass};

/// Short calls follow each other for this many seconds, so that the wait does not count.
const SHORTEST_RUN: f64 = 0.002;

/// A class's problem on the device, or a smaller one that stands in for it.
pub struct TimedProblem {
    queue: Queue,
    class: SizeClass,
    pub shape: Shape,
    /// A workload for each layout of the operands.
    workloads: Vec<Workload>,
    /// The calls between two waits.
    calls: usize,
}

impl TimedProblem {
    /// Makes the class's problem, or else the largest stand-in that allows a search within
    /// `seconds`. Whether a size is affordable is judged by timing the one below. Returns `None` if
    /// the full size is not, and the class allows no stand-in.
    pub fn within(
        queue: &Queue,
        class: &SizeClass,
        precision: Precision,
        seconds: f64,
    ) -> Result<Option<Self>> {
        let halved = |times: u32| match class.shape {
            Shape { m, n, k, batch: 1, .. } => {
                let [m, n, k] = [m, n, k].map(|size| size.div_ceil(1 << times));
                Shape::new(m, n, k, 1)
            }
            Shape { m, n, k, batch, .. } => Shape::new(m, n, k, batch >> times),
        };
        let (routine, memory) = (class.routine, queue.info().memory_bytes as f64);
        let mut problem = Self::new(queue, class, precision, halved(3))?;
        // With a stand-in to fall back on, the search can ask for more.
        let least_calls = if class.is_one_op { 120.0 } else { 40.0 };
        let mut seconds_to_make = 0.0;
        for shape in [2, 1, 0].map(halved) {
            let growth = |count: fn(_, _, _) -> f64| {
                count(routine, precision, shape) / count(routine, precision, problem.shape).max(1.0)
            };
            let bytes = growth(|r, p, s| r.bytes(p, s));
            let flops = growth(|r, p, s| r.flops(p, s));
            let call = problem.calibrate()? * flops.max(bytes);
            let fits = 8.0 * routine.bytes(precision, shape) < memory;
            if !fits || call > seconds / least_calls || seconds_to_make * bytes > seconds / 3.0 {
                return Ok(Some(problem).filter(|_| class.is_one_op));
            }
            let start = Instant::now();
            problem = Self::new(queue, class, precision, shape)?;
            seconds_to_make = start.elapsed().as_secs_f64();
        }
        problem.calibrate().map(|_| Some(problem))
    }

    fn new(queue: &Queue, class: &SizeClass, precision: Precision, shape: Shape) -> Result<Self> {
        let workload =
            |&by_rows: &bool| Workload::new(queue, class.routine, precision, shape, [by_rows; 2]);
        let workloads = class.layouts().iter().map(workload).collect::<Result<_, _>>()?;
        Ok(Self { queue: queue.clone(), class: class.clone(), shape, workloads, calls: 1 })
    }

    /// Sets the calls between two waits, and gives the seconds of one.
    fn calibrate(&mut self) -> Result<f64> {
        // The first run compiles.
        let tuning = self.queue.tuning().clone();
        let seconds = self.once(&tuning)?.min(self.once(&tuning)?);
        if self.class.is_one_op {
            self.calls = (SHORTEST_RUN / seconds).ceil() as usize;
        }
        Ok(seconds)
    }

    /// The number of calls that [`time`](Self::time) makes.
    pub fn calls_per_run(&self) -> f64 {
        (self.calls * self.workloads.len()) as f64
    }

    /// Whether the problem is smaller than the class's.
    pub fn is_stand_in(&self) -> bool {
        self.shape != self.class.shape
    }

    /// Returns the seconds of a call under a tuning, as the mean over the layouts.
    pub fn time(&mut self, tuning: &Tuning) -> Result<f64> {
        self.run(tuning, self.calls)
    }

    /// Returns the seconds of a single call under a tuning, as the mean over the layouts.
    pub fn once(&mut self, tuning: &Tuning) -> Result<f64> {
        self.run(tuning, 1)
    }

    fn run(&mut self, tuning: &Tuning, calls: usize) -> Result<f64> {
        let queue = self.queue.with_tuning(self.class.reaching(tuning)?);
        let count = self.workloads.len();
        let time = |workload: &mut Workload| workload.time(&self.queue, calls, |w| w.call(&queue));
        Ok(self.workloads.iter_mut().map(time).sum::<Result<f64, _>>()? / count as f64)
    }

    /// Checks the answers at the size that is timed. The inner error says what is wrong with them.
    pub fn verify(&mut self, tuning: &Tuning) -> Result<Result<(), String>> {
        self.once(tuning)?;
        let verdicts = self.workloads.iter().map(|workload| workload.verify(&self.queue, None));
        Ok(verdicts.collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(|v| v.map(drop)))
    }
}
