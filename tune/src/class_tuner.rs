//! The tuning of one class in one precision: a search, then a final against the incumbent.

use std::sync::Mutex;
use std::time::Instant;

use fastrand::Rng;

use tessal_conformance::candidate::Fitness;
use tessal_core::tuning::Tuning;
use tessal_core::{Precision, Queue};

use crate::choices::Choices;
use crate::problem::TimedProblem;
use crate::search::{Point, Search};
use crate::{ClassResult, Result, SizeClass};

/// The share of the time that is kept for the final.
const FINAL_SHARE: f64 = 0.15;
/// The most candidates that enter the final.
const FINALISTS: usize = 4;
/// A winner that is not faster by this factor may owe it to noise.
const MARGIN: f64 = 1.01;
/// The margin on a smaller problem, where a small gain may not carry over to the class's sizes.
const STAND_IN_MARGIN: f64 = 1.05;

/// A callback for a candidate that gave a wrong answer, with its description and what was wrong.
type OnWrong<'a> = &'a mut dyn FnMut(&str, &str);

/// Tunes one class after another on a device.
pub struct ClassTuner {
    /// The device's queue, whose tuning is the incumbent.
    pub queue: Queue,

    /// The host of a hybrid class, and the device of the search's model.
    cpu: Queue,
    rng: Rng,
    /// How many candidates are compiled and screened side by side.
    width: usize,
}

impl ClassTuner {
    pub fn new(queue: Queue) -> Result<Self> {
        // A candidate's layouts compile side by side too. A wider round would only delay the learning.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let width = if queue.info().compiles_in_parallel { cores.div_ceil(2) } else { 1 };
        tessal_backend_cpu::link();
        Ok(Self { queue, cpu: Queue::open("cpu")?, rng: Rng::new(), width })
    }

    fn queue_for(&self, class: &SizeClass) -> Queue {
        if class.is_hybrid() { self.queue.with_host(&self.cpu) } else { self.queue.clone() }
    }

    /// Searches a class for about so many seconds, and returns the result with the winner, if one
    /// beat the incumbent. Returns `None` if the class's problem is too large for the device or the
    /// time.
    pub fn tune(
        &mut self,
        choices: &Choices,
        seconds: f64,
        on_wrong: OnWrong,
    ) -> Result<Option<(ClassResult, Option<Point>)>> {
        let start = Instant::now();
        let elapsed = || start.elapsed().as_secs_f64();
        let queue = self.queue_for(&choices.class);
        let Some(mut problem) =
            TimedProblem::within(&queue, &choices.class, choices.precision, seconds)?
        else {
            return Ok(None);
        };
        let incumbent = self.incumbent(choices, &problem)?;

        let cpu = self.cpu.clone();
        let is_valid = |point: &Point| choices.is_valid(point);
        let seeds = choices.seeds(self.queue.tuning());
        let current = seeds.first().cloned();
        let mut search = Search::new(choices.arms(), &is_valid, seeds, self.rng.fork(), &cpu);
        let incumbent_seconds = time_candidate(&mut problem, &incumbent, f64::INFINITY)?;
        let (mut best, mut skipped, mut round) = (incumbent_seconds, 0, 0.0);
        while elapsed() + round / 2.0 < (1.0 - FINAL_SHARE) * seconds {
            // A point that its kernel declines costs next to nothing, so spare points are proposed.
            let (points, began) = (search.propose(4 * self.width)?, elapsed());
            if points.is_empty() {
                break;
            }
            for (point, fitness) in self.screen(choices, points) {
                let tuning = self.tuning_with(choices, &point, problem.is_stand_in())?;
                if let Ok(Fitness::Wrong(cause)) = &fitness {
                    on_wrong(&choices.describe(&point), cause);
                }
                let is_right = matches!(fitness, Ok(Fitness::Right));
                let time =
                    is_right.then(|| time_candidate(&mut problem, &tuning, best).ok()).flatten();
                best = best.min(time.unwrap_or(best));
                skipped += usize::from(time.is_none());
                search.record(point, time);
            }
            round = elapsed() - began;
        }

        let rounds =
            ((FINAL_SHARE * seconds / (10.0 * incumbent_seconds * problem.calls_per_run()))
                as usize)
                .clamp(4, 12);
        let leaders = search.ranking().iter().take(FINALISTS);
        let leaders = leaders
            .filter(|(point, time)| *time < incumbent_seconds && Some(point) != current.as_ref());
        let finalists = Vec::from_iter(leaders.map(|(point, _)| point));
        let (before, winner) =
            self.hold_final(choices, &mut problem, &incumbent, &finalists, rounds, on_wrong)?;
        let result = ClassResult {
            class: choices.class.clone(),
            precision: choices.precision,
            shape: problem.shape,
            before_seconds: before,
            after_seconds: winner.as_ref().map_or(before, |(_, seconds)| *seconds),
            timed: search.ranking().len(),
            skipped,
            choice: winner.as_ref().map(|(point, _)| choices.describe(point)),
        };
        Ok(Some((result, winner.map(|(point, _)| point))))
    }

    /// Times the finalists against the incumbent. Returns the incumbent's seconds, and the fastest
    /// finalist that beats it and is right, with its seconds.
    fn hold_final(
        &self,
        choices: &Choices,
        problem: &mut TimedProblem,
        incumbent: &Tuning,
        finalists: &[&Point],
        rounds: usize,
        on_wrong: OnWrong,
    ) -> Result<(f64, Option<(Point, f64)>)> {
        let tunings =
            finalists.iter().map(|point| self.tuning_with(choices, point, problem.is_stand_in()));
        let tunings = tunings.collect::<Result<Vec<_>>>()?;
        let times = take_turns(problem, &Vec::from_iter(&tunings), rounds / 2)?;
        let mut order = Vec::from_iter(times.iter().map(|times| median(times)).enumerate());
        order.sort_by(|x, y| x.1.total_cmp(&y.1));
        for (point, tuning) in order.into_iter().map(|(i, _)| (finalists[i], &tunings[i])) {
            // The times by which the finalist was picked flatter it, so it is timed again.
            let times = take_turns(problem, &[incumbent, tuning], rounds)?;
            let wins =
                times[0].iter().zip(&times[1]).filter(|(before, after)| after < before).count();
            let (before, after) = (median(&times[0]), median(&times[1]));
            let margin = if problem.is_stand_in() { STAND_IN_MARGIN } else { MARGIN };
            if before < margin * after || wins < rounds - rounds / 6 {
                return Ok((before, None));
            }
            let cause = match self.test(choices, point, SizeClass::examine) {
                Ok(Fitness::Right) => match problem.verify(tuning)? {
                    Ok(()) => return Ok((before, Some((point.clone(), after)))),
                    Err(cause) => cause,
                },
                Ok(Fitness::Wrong(cause)) => cause,
                _ => continue,
            };
            on_wrong(&choices.describe(point), &cause);
        }
        Ok((median(&take_turns(problem, &[incumbent], rounds)?[0]), None))
    }

    /// Returns the tuning under which the timed problem runs as the class's full problem now would.
    fn incumbent(&self, choices: &Choices, problem: &TimedProblem) -> Result<Tuning> {
        let tuning = self.queue.tuning();
        let Choices { class, precision, .. } = choices;
        let in_force = tuning.matching(class.subject, *precision, class.shape);
        for entry in in_force.filter(|entry| problem.is_stand_in() && entry.variant().is_some()) {
            let forced = tuning.forcing(entry);
            if class.screen(&self.queue.with_tuning(forced.clone()), *precision)? == Fitness::Right
            {
                return Ok(forced);
            }
        }
        Ok(tuning.clone())
    }

    /// Returns the tuning under which a point is timed. A smaller stand-in may lie outside the
    /// class's bounds, so there the point is forced.
    fn tuning_with(&self, choices: &Choices, point: &Point, stand_in: bool) -> Result<Tuning> {
        let enter = if stand_in { Choices::forced } else { Choices::applied };
        enter(choices, point, self.queue.tuning())
    }

    /// Compiles and checks points in order, on several threads, until each thread has had one that
    /// was not declined.
    fn screen(&self, choices: &Choices, points: Vec<Point>) -> Vec<(Point, Result<Fitness>)> {
        let points = Mutex::new(points.into_iter());
        let next = || points.lock().ok()?.next();
        let work = || {
            let mut results = Vec::new();
            while matches!(results.last(), None | Some((_, Ok(Fitness::Declined))))
                && let Some(point) = next()
            {
                let fitness = self.test(choices, &point, SizeClass::screen);
                results.push((point, fitness));
            }
            results
        };
        std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..self.width).map(|_| scope.spawn(work)));
            threads
                .into_iter()
                .flat_map(|thread| thread.join().expect("tests catch panics"))
                .collect()
        })
    }

    /// Forces a point on the device, and puts it to one of the class's tests.
    fn test(
        &self,
        choices: &Choices,
        point: &Point,
        test: fn(&SizeClass, &Queue, Precision) -> tessal_core::Result<Fitness>,
    ) -> Result<Fitness> {
        let forced = choices.forced(point, self.queue.tuning())?;
        let queue = self.queue_for(&choices.class).with_tuning(forced);
        Ok(test(&choices.class, &queue, choices.precision)?)
    }
}

/// Times a candidate, with more runs if it comes near the `best` seconds so far.
fn time_candidate(problem: &mut TimedProblem, tuning: &Tuning, best: f64) -> Result<f64> {
    // Compiling may hide in the first call.
    let first = problem.once(tuning)?;
    let mut least = if first > 3.0 * best && best > 0.02 { first } else { problem.time(tuning)? };
    for _ in 0..2 {
        if least < 1.2 * best {
            least = least.min(problem.time(tuning)?);
        }
    }
    Ok(least)
}

/// Times the tunings in alternation, and returns the seconds of each round for each tuning.
fn take_turns(
    problem: &mut TimedProblem,
    tunings: &[&Tuning],
    rounds: usize,
) -> Result<Vec<Vec<f64>>> {
    let mut times = vec![Vec::new(); tunings.len()];
    for _ in 0..rounds {
        for (times, tuning) in times.iter_mut().zip(tunings) {
            times.push(problem.time(tuning)?);
        }
    }
    Ok(times)
}

fn median(times: &[f64]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}
