//! The tuning of one class in one precision: a search, then a final against the incumbent.

use std::sync::Mutex;
use std::time::Instant;

use fastrand::Rng;
use indicatif::ProgressBar;
use tessal::tuning::{Shape, Tuning};
use tessal::{Precision, Queue};
use tessal_conformance::{Class, Fitness};

use super::choices::Choices;
use super::probe::Probe;
use super::search::{Point, Search};
use crate::cli::Result;
use crate::cli::bench::median;

/// The share of the time that is kept for the final.
const FINAL: f64 = 0.15;
const FINALISTS: usize = 4;
/// A winner that is not faster by this factor may owe it to noise.
const MARGIN: f64 = 1.01;
/// The same on a stand-in, where a small gain may not carry over to the class's own sizes.
const STAND_IN_MARGIN: f64 = 1.05;

pub struct Outcome {
    /// The problem that was timed.
    pub shape: Shape,
    pub before: f64,
    /// The winner and its seconds, if it beat the incumbent.
    pub winner: Option<(Point, f64)>,
    pub timed: usize,
    pub skipped: usize,
}

/// What lasts from one contest to the next.
pub struct Arena {
    /// Its tuning is the incumbent.
    pub queue: Queue,
    pub bar: ProgressBar,
    cpu: Queue,
    rng: Rng,
    /// How many candidates are compiled and screened side by side.
    width: usize,
}

impl Arena {
    pub fn new(queue: Queue, bar: ProgressBar) -> Result<Self> {
        // A candidate's layouts compile side by side too. A wider round would only delay the learning.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let width = if queue.info().compiles_in_parallel { cores.div_ceil(2) } else { 1 };
        Ok(Self { queue, bar, cpu: Queue::open("cpu")?, rng: Rng::new(), width })
    }

    fn queue_for(&self, class: &Class) -> Queue {
        if class.is_hybrid() { self.queue.with_host(&self.cpu) } else { self.queue.clone() }
    }

    /// None if the class's problem is too large for the device or for the time.
    pub fn hold(&mut self, choices: &Choices, seconds: f64) -> Result<Option<Outcome>> {
        let start = Instant::now();
        let elapsed = || start.elapsed().as_secs_f64();
        let queue = self.queue_for(choices.class);
        let Some(mut probe) = Probe::within(&queue, choices.class, choices.precision, seconds)?
        else {
            return Ok(None);
        };
        let incumbent = self.incumbent(choices, &probe)?;

        let (cpu, is_valid) = (self.cpu.clone(), |point: &Point| choices.is_valid(point));
        let seeds = choices.seeds(self.queue.tuning());
        let reigning = seeds.first().cloned();
        let mut search = Search::new(choices.arms(), &is_valid, seeds, self.rng.fork(), &cpu);
        let old = race(&mut probe, &incumbent, f64::INFINITY)?;
        let (mut best, mut skipped, mut round) = (old, 0, 0.0);
        while elapsed() + round / 2.0 < (1.0 - FINAL) * seconds {
            // Those that a kernel declines cost next to nothing, so spare ones are at hand.
            let (points, began) = (search.propose(4 * self.width)?, elapsed());
            if points.is_empty() {
                break;
            }
            for (point, fitness) in self.screen(choices, points) {
                let tuning = self.entered(choices, &point, probe.is_stand_in())?;
                let is_right = matches!(fitness, Ok(Fitness::Right));
                let time = is_right.then(|| race(&mut probe, &tuning, best).ok()).flatten();
                best = best.min(time.unwrap_or(best));
                skipped += usize::from(time.is_none());
                search.record(point, time);
            }
            round = elapsed() - began;
        }

        let rounds = ((FINAL * seconds / (10.0 * old * probe.calls_a_run())) as usize).clamp(4, 12);
        let leaders = search.ranking().iter().take(FINALISTS);
        let leaders =
            leaders.filter(|(point, time)| *time < old && Some(point) != reigning.as_ref());
        let finalists = Vec::from_iter(leaders.map(|(point, _)| point));
        let (before, winner) = self.decide(choices, &mut probe, &incumbent, &finalists, rounds)?;
        Ok(Some(Outcome {
            shape: probe.shape,
            before,
            winner,
            timed: search.ranking().len(),
            skipped,
        }))
    }

    /// The incumbent's seconds, and the fastest of the finalists that beats it and is right.
    fn decide(
        &self,
        choices: &Choices,
        probe: &mut Probe,
        incumbent: &Tuning,
        finalists: &[&Point],
        rounds: usize,
    ) -> Result<(f64, Option<(Point, f64)>)> {
        let tunings =
            finalists.iter().map(|point| self.entered(choices, point, probe.is_stand_in()));
        let tunings = tunings.collect::<Result<Vec<_>>>()?;
        let times = take_turns(probe, &Vec::from_iter(&tunings), rounds / 2)?;
        let mut order = Vec::from_iter(times.iter().map(|times| typical(times)).enumerate());
        order.sort_by(|x, y| x.1.total_cmp(&y.1));
        for (point, tuning) in order.into_iter().map(|(i, _)| (finalists[i], &tunings[i])) {
            // The times by which it was picked flatter it, so these are new.
            let times = take_turns(probe, &[incumbent, tuning], rounds)?;
            let wins = times[0].iter().zip(&times[1]).filter(|(old, new)| new < old).count();
            let (before, after) = (typical(&times[0]), typical(&times[1]));
            let margin = if probe.is_stand_in() { STAND_IN_MARGIN } else { MARGIN };
            if before < margin * after || wins < rounds - rounds / 6 {
                return Ok((before, None));
            }
            if let Ok(Fitness::Right) = self.test(choices, point, Class::examine) {
                match probe.verify(tuning)? {
                    Ok(()) => return Ok((before, Some((point.clone(), after)))),
                    Err(why) => self.warn(choices, point, &why),
                }
            }
        }
        Ok((typical(&take_turns(probe, &[incumbent], rounds)?[0]), None))
    }

    /// The tuning under which the probe runs as the class's own problem now would.
    fn incumbent(&self, choices: &Choices, probe: &Probe) -> Result<Tuning> {
        let (tuning, Choices { class, precision, .. }) = (self.queue.tuning(), choices);
        let in_force = tuning.matching(class.subject, *precision, class.shape);
        for entry in in_force.filter(|entry| probe.is_stand_in() && entry.variant().is_some()) {
            let forced = tuning.forcing(entry);
            if class.screen(&self.queue.with_tuning(forced.clone()), *precision)? == Fitness::Right
            {
                return Ok(forced);
            }
        }
        Ok(tuning.clone())
    }

    /// The tuning under which a point is timed. A stand-in may lie outside the class's bounds.
    fn entered(&self, choices: &Choices, point: &Point, stand_in: bool) -> Result<Tuning> {
        let enter = if stand_in { Choices::forced } else { Choices::applied };
        enter(choices, point, self.queue.tuning())
    }

    /// Compiles and checks points, in order, until each thread has had one that was not declined.
    fn screen(&self, choices: &Choices, points: Vec<Point>) -> Vec<(Point, Result<Fitness>)> {
        let points = Mutex::new(points.into_iter());
        let next = || points.lock().ok()?.next();
        let work = || {
            let mut results = Vec::new();
            while matches!(results.last(), None | Some((_, Ok(Fitness::Declined))))
                && let Some(point) = next()
            {
                let fitness = self.test(choices, &point, Class::screen);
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

    /// Tests a point's answers. A wrong one is worth a warning, unlike a refusal by the device.
    fn test(
        &self,
        choices: &Choices,
        point: &Point,
        test: fn(&Class, &Queue, Precision) -> tessal::Result<Fitness>,
    ) -> Result<Fitness> {
        let forced = choices.forced(point, self.queue.tuning())?;
        let queue = self.queue_for(choices.class).with_tuning(forced);
        let fitness = test(choices.class, &queue, choices.precision)?;
        if let Fitness::Wrong(why) = &fitness {
            self.warn(choices, point, why);
        }
        Ok(fitness)
    }

    fn warn(&self, choices: &Choices, point: &Point, why: &str) {
        let (subject, precision) = (choices.class.subject, choices.precision);
        let candidate = choices.describe(point);
        self.bar.suspend(|| {
            tracing::warn!("{subject} in {precision} is wrong with {candidate}: {why}")
        });
    }
}

/// A candidate's seconds, measured with more care if they are near the best.
fn race(probe: &mut Probe, tuning: &Tuning, best: f64) -> Result<f64> {
    // Compiling may hide in the first call.
    let first = probe.once(tuning)?;
    let mut least = if first > 3.0 * best && best > 0.02 { first } else { probe.time(tuning)? };
    for _ in 0..2 {
        if least < 1.2 * best {
            least = least.min(probe.time(tuning)?);
        }
    }
    Ok(least)
}

/// The seconds of each round under each tuning, from alternating runs.
fn take_turns(probe: &mut Probe, tunings: &[&Tuning], rounds: usize) -> Result<Vec<Vec<f64>>> {
    let mut times = vec![Vec::new(); tunings.len()];
    for _ in 0..rounds {
        for (times, tuning) in times.iter_mut().zip(tunings) {
            times.push(probe.time(tuning)?);
        }
    }
    Ok(times)
}

fn typical(times: &[f64]) -> f64 {
    median(times.to_vec()).expect("there is at least one round")
}
