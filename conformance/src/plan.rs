//! Lists the checks that a run consists of.

use tessal_core::tuning::{Entry, Tuning};
use tessal_core::{Context, Precision};

use crate::checks::{
    Trial, accuracy, answer, arguments, crossover, huge, kernel, mixed, property, queues, repeats,
    soak, solver,
};
use crate::data::seed_for;
use crate::routines::Group;
use crate::{Effort, MixedWorkload, Options, Outcome, Routine};

type Work = Box<dyn Fn(&Trial) -> Outcome + Send + Sync>;

/// One check that is yet to run.
pub struct Job {
    pub routine: String,
    pub precision: Precision,
    pub name: String,
    /// What to run, or why the device cannot run it.
    pub work: Result<Work, String>,
    /// Whether it runs alone, before the others.
    pub first: bool,
}

impl Job {
    fn new(
        routine: &str,
        precision: Precision,
        name: &str,
        work: impl Fn(&Trial) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        let (routine, name) = (routine.to_owned(), name.to_owned());
        Self { routine, precision, name, work: Ok(Box::new(work)), first: false }
    }

    fn skipped(self, why: String) -> Self {
        Self { work: Err(why), ..self }
    }
}

/// Lists every check that the options select.
pub fn jobs(context: &Context, options: &Options) -> Vec<Job> {
    let mut jobs = Vec::new();
    let info = context.info();
    for &routine in Routine::all().iter().filter(|routine| options.wants(routine.name())) {
        for precision in options.among(routine.precisions()) {
            let checks = of_routine(context, routine, precision, options);
            if info.precisions.contains(&precision) {
                jobs.extend(checks);
            } else {
                let why = format!("{} has no {precision}", info.name);
                jobs.extend(checks.into_iter().take(1).map(|job| job.skipped(why.clone())));
            }
        }
    }
    for precision in options.among(Precision::FIELDS).filter(|_| options.wants(solver::NAME)) {
        for &(title, _, check) in solver::CHECKS.iter().filter(|check| check.1 <= options.effort) {
            let job =
                Job::new(solver::NAME, precision, title, move |trial| trial.watch(|| check(trial)));
            jobs.push(match info.precisions.contains(&precision) {
                true => job,
                false => job.skipped(format!("{} has no {precision}", info.name)),
            });
        }
    }
    if options.wants(queues::NAME) {
        for precision in options.among(Precision::FIELDS) {
            let job = Job::new(queues::NAME, precision, "cold start", queues::cold_start);
            jobs.push(match info.precisions.contains(&precision) {
                true => Job { first: true, ..job },
                false => job.skipped(format!("{} has no {precision}", info.name)),
            });
        }
        for precision in options.among(&[Precision::F32]) {
            let soak = Job::new(queues::NAME, precision, soak::NAME, soak::check);
            jobs.extend(
                (options.effort == Effort::Thorough).then_some(Job { first: true, ..soak }),
            );
            for (name, round) in queues::ROUNDS {
                let work = move |trial: &Trial| queues::everywhere(trial, round);
                // Another check's waits and freed blocks would hide a fault in the order.
                jobs.push(Job { first: true, ..Job::new(queues::NAME, precision, name, work) });
            }
        }
    }
    jobs.retain(|job| job.name.contains(&options.only));
    for name in options.routines.iter().filter(|name| Options::routine_names().all(|n| n != *name))
    {
        jobs.push(Job::new(name, Precision::F32, "name", |_| {
            Err("there is no such routine".into())
        }));
    }
    jobs
}

/// Lists the checks of one routine in one precision.
fn of_routine(
    context: &Context,
    routine: &'static Routine,
    precision: Precision,
    options: &Options,
) -> Vec<Job> {
    let (name, effort) = (routine.name(), options.effort);
    let mut jobs = vec![
        Job::new(name, precision, "random cases", |trial| property::random(trial, routine)),
        Job::new(name, precision, "bad arguments", |trial| arguments::check(trial, routine)),
    ];
    if routine.looks_ahead {
        let work = |trial: &Trial| property::scheduled(trial, routine);
        jobs.push(Job::new(name, precision, "random schedules", work));
    }
    // A run of every precision gives a costly check only one of them, chosen by the seed.
    let has_turn = |title: &str, among: &[Precision]| {
        let all = among.iter().filter(|p| context.info().precisions.contains(p));
        let turn =
            seed_for(seed_for(options.seed, name), title) as usize % all.clone().count().max(1);
        let everywhere = effort == Effort::Thorough || !options.precisions.is_empty();
        everywhere || all.copied().nth(turn) == Some(precision)
    };
    let is_due = |group: &Group| {
        group.effort <= effort && (!group.sampled || has_turn(group.name, routine.precisions()))
    };
    for group in (routine.fixed)().into_iter().chain([Group::by_table()]).filter(is_due) {
        let work = move |trial: &Trial| answer::check_all(trial, routine, &group.cases);
        jobs.push(Job::new(name, precision, group.name, work));
    }
    for (title, tuning) in forced_tunings(context.tuning(), routine, precision) {
        jobs.push(Job::new(name, precision, &title, move |trial| {
            kernel::check(
                &Trial { queue: trial.queue.with_tuning(tuning.clone()), ..trial.clone() },
                routine,
            )
        }));
    }
    let crossings = crossover::crossings(context.tuning(), routine, precision, effort);
    for crossing in
        crossings.into_iter().filter(|crossing| has_turn(&crossing.title, Precision::FIELDS))
    {
        let title = crossing.title.clone();
        jobs.push(Job::new(name, precision, &title, move |trial| {
            crossover::check(trial, routine, &crossing)
        }));
    }
    for check in accuracy::all().filter(|check| check.routine == name && check.effort <= effort) {
        if check.precisions.contains(&precision) {
            let work = |trial: &Trial| trial.watch(|| (check.run)(trial));
            jobs.push(Job::new(name, precision, check.title, work));
        }
    }
    if MixedWorkload::takes(routine, precision) && has_turn("mixed sizes", Precision::FIELDS) {
        jobs.push(Job::new(name, precision, "mixed sizes", move |trial| {
            mixed::check(trial, routine)
        }));
    }
    if effort == Effort::Thorough {
        jobs.push(Job::new(name, precision, repeats::NAME, move |trial| {
            repeats::check(trial, routine)
        }));
        for (title, shape) in huge::cases(routine).filter(|_| precision == Precision::F32) {
            let job =
                Job::new(name, precision, &title, move |trial| huge::check(trial, routine, shape));
            jobs.push(match huge::obstacle(context.info()) {
                Some(why) => job.skipped(why.to_owned()),
                None => Job { first: true, ..job },
            });
        }
    }
    jobs
}

/// Returns a title and a tuning for each distinct kernel that the device's tables name for the
/// routine.
fn forced_tunings(
    tuning: &Tuning,
    routine: &Routine,
    precision: Precision,
) -> Vec<(String, Tuning)> {
    let mut found: Vec<(String, Tuning)> = Vec::new();
    for (index, entry) in tuning.entries().iter().enumerate() {
        let Some(variant) = entry.variant() else { continue };
        if routine.ops.contains(&entry.routine()) && entry.precisions().contains(&precision) {
            let same = |other: &Entry| {
                (other.routine(), other.variant()) == (entry.routine(), entry.variant())
                    && other.params().eq(entry.params())
            };
            if !found.iter().any(|(_, other)| same(&other.entries()[0])) {
                found.push((
                    format!("tuning entry {index} ({} {variant})", entry.routine()),
                    tuning.forcing(entry),
                ));
            }
        }
    }
    found
}
