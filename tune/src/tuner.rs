//! A run of the tuner, which shares the budget among the classes and keeps each winner.
//!
//! A class is a [`SizeClass`]: a range of sizes of one op or driver. A candidate is a kernel and
//! values for its parameters or the driver's, and the winner is the best that beats those in force.

use std::fmt;
use std::ops::ControlFlow;
use std::time::Instant;

use tessal_core::device::Kind;
use tessal_core::tuning::{Shape, Tuning};
use tessal_core::{Precision, Queue};

use crate::choices::Choices;
use crate::class_tuner::ClassTuner;
use crate::{Error, Options, Result, SizeClass, TuningFile};

/// A search with less time than this finds little, so a short budget goes to fewer classes.
const LEAST_SECONDS: f64 = 5.0;

/// A callback that is told of each [`Event`]. If it breaks, the run ends after the class in hand.
pub type Progress<'a> = &'a mut dyn FnMut(Event) -> ControlFlow<()>;

/// A step of a run.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The search of a class begins.
    Started {
        /// The class.
        class: &'a SizeClass,
        /// The precision in which it is tuned.
        precision: Precision,
    },
    /// A candidate gave a wrong answer, and is skipped. That is a fault in the backend.
    WrongAnswer {
        /// The class that is being tuned.
        class: &'a SizeClass,
        /// The precision in which it is tuned.
        precision: Precision,
        /// The candidate's kernel and values.
        candidate: &'a str,
        /// What was wrong.
        cause: &'a str,
    },
    /// A class has been tuned, and any winner has been written to the file.
    Finished(&'a ClassResult),
}

/// What the tuning of one class in one precision found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClassResult {
    /// The class.
    pub class: SizeClass,
    /// The precision.
    pub precision: Precision,
    /// The problem that was timed. On a slow device it is smaller than the class's.
    pub shape: Shape,
    /// The time of a call under the values that were in force.
    pub before_seconds: f64,
    /// The time of a call under the winner, or `before_seconds` if there is none.
    pub after_seconds: f64,
    /// The number of candidates that were timed.
    pub timed: usize,
    /// The number of candidates that were declined, failed to launch or were wrong.
    pub skipped: usize,
    /// The winner's kernel and values, unless the old ones stay.
    pub choice: Option<String>,
}

/// What a run found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The queue's tuning, with the winners' entries first, so that they take precedence.
    pub tuning: Tuning,
    /// A result for each class and precision that was tuned, in order.
    pub results: Vec<ClassResult>,
    /// The classes and precisions that were too large for the device, or for the time left.
    pub left_out: Vec<(SizeClass, Precision)>,
}

/// A planned run of the tuner on one device.
pub struct Tuner {
    queue: Queue,
    /// What can be chosen for each class and precision, in the order in which they are tuned.
    plan: Vec<Choices>,
    /// The seconds for the whole run.
    budget: f64,
}

impl Tuner {
    /// Plans a run that starts from the queue's tuning. Nothing is timed yet.
    ///
    /// # Errors
    /// If the device lacks a precision that was named, or has nothing to choose.
    pub fn new(queue: &Queue, options: &Options) -> Result<Self> {
        let (info, tuning) = (queue.info(), queue.tuning());
        let is_supported = |precision: &Precision| info.precisions.contains(precision);
        if let Some(&precision) = options.precisions.iter().find(|p| !is_supported(p)) {
            return Err(Error::UnsupportedPrecision { device: info.name.clone(), precision });
        }
        let wanted = match &options.precisions[..] {
            [] => &[Precision::F32, Precision::F64],
            named => named,
        };
        let precisions =
            Precision::ALL.iter().rev().filter(|p| wanted.contains(p) && is_supported(p));

        let mut plan = Vec::new();
        for class in options.classes(tuning) {
            // A hybrid class gives panels to the CPU, so the device must be something else. A run
            // tunes either the fused kernels of batches or all the rest.
            let lacks_host = class.is_hybrid() && info.kind == Kind::Cpu;
            if !lacks_host && class.is_fused == options.is_batched {
                plan.extend(precisions.clone().filter_map(|&p| Choices::of(&class, p, tuning)));
            }
        }
        if plan.is_empty() {
            return Err(Error::NothingToTune { device: info.name.clone() });
        }
        Ok(Self { queue: queue.clone(), plan, budget: options.budget })
    }

    /// Tunes each class in turn. Keep the device otherwise idle meanwhile.
    ///
    /// Each winner is added to `file` as soon as it is found, so a run that is killed loses only
    /// the class in hand.
    pub fn run(&self, file: Option<&TuningFile>, progress: Progress) -> Result<Summary> {
        file.map(TuningFile::create).transpose()?;
        let start = Instant::now();
        let mut class_tuner = ClassTuner::new(self.queue.clone())?;
        let (mut results, mut left_out) = (Vec::new(), Vec::new());
        // The time that is left is shared by weight, which grows with the number of parameters.
        let weight = |choices: &Choices| (choices.dimensions() as f64).powf(1.5);
        for (index, choices) in self.plan.iter().enumerate() {
            let (class, precision) = (&choices.class, choices.precision);
            let mut is_stopped = false;
            let mut tell = |event: Event| is_stopped |= progress(event).is_break();
            tell(Event::Started { class, precision });

            let seconds_left = self.budget - start.elapsed().as_secs_f64();
            let share =
                seconds_left * weight(choices) / self.plan[index..].iter().map(weight).sum::<f64>();
            let seconds = share.max(LEAST_SECONDS).min(seconds_left);
            let mut on_wrong = |candidate: &str, cause: &str| {
                tell(Event::WrongAnswer { class, precision, candidate, cause })
            };
            // The first class is tried however short the budget is.
            let outcome = match index == 0 || seconds_left > LEAST_SECONDS / 2.0 {
                true => class_tuner.tune(choices, seconds, &mut on_wrong)?,
                false => None,
            };

            if let Some((result, winner)) = outcome {
                if let Some(point) = winner {
                    file.map(|file| file.add(choices.entries(&point), class_tuner.queue.info()))
                        .transpose()?;
                    let tuning = choices.applied(&point, class_tuner.queue.tuning())?;
                    class_tuner.queue = class_tuner.queue.with_tuning(tuning);
                }
                tell(Event::Finished(&result));
                results.push(result);
            } else {
                left_out.push((class.clone(), precision));
            }
            if is_stopped {
                break;
            }
        }
        Ok(Summary { tuning: class_tuner.queue.tuning().clone(), results, left_out })
    }
}

impl fmt::Debug for Tuner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Tuner").field("budget", &self.budget).finish_non_exhaustive()
    }
}
