//! Runs the checks on several threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use tessal_core::Context;

use crate::checks::kernel::DoesNotFit;
use crate::checks::{Trial, catch_panic};
use crate::data::seed_for;
use crate::plan::{self, Job};
use crate::{Check, Options, Report, Verdict};

/// Checks a device. Wrong answers, the device's errors and panics all end up in the report.
pub fn run(context: &Context, options: &Options) -> Report {
    run_with_progress(context, options, &|_, _| {})
}

/// Checks a device as [`run`] does, and passes each finished check to `progress`, with the number
/// of checks in all.
pub fn run_with_progress(
    context: &Context,
    options: &Options,
    progress: &(dyn Fn(&Check, usize) + Sync),
) -> Report {
    let jobs = plan::jobs(context, options);
    let checks = vec![OnceLock::new(); jobs.len()];
    let finish = |index: usize| {
        progress(checks[index].get_or_init(|| perform(context, options, &jobs[index])), jobs.len());
    };
    let (first, mut rest): (Vec<_>, Vec<_>) = (0..jobs.len()).partition(|&index| jobs[index].first);
    first.into_iter().for_each(finish);
    // Neighbouring checks need the same kernels, and would wait for each other's compiles.
    fastrand::Rng::with_seed(0).shuffle(&mut rest);
    // Rayon's threads would not do: a thread that waits for the CPU backend with a stream locked must
    // not take up another check meanwhile.
    let next = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        for _ in 0..rayon::current_num_threads() {
            scope.spawn(|| {
                while let Some(&index) = rest.get(next.fetch_add(1, Ordering::Relaxed)) {
                    finish(index);
                }
            });
        }
    });
    Report(checks.into_iter().filter_map(OnceLock::into_inner).collect())
}

/// Runs one check on a new queue.
fn perform(context: &Context, options: &Options, job: &Job) -> Check {
    let Job { routine, precision, name, .. } = job;
    let Options { seed, effort, .. } = options;
    let (start, mut host_fallbacks) = (Instant::now(), 0);
    let outcome = job.work.as_ref().map(|work| {
        catch_panic(|| {
            let seed = seed_for(*seed, &format!("{routine} {precision} {name}"));
            let mut trial = Trial::new(context.queue()?, *precision, *effort, seed)?;
            trial.allow_host_fallbacks = options.allow_host_fallbacks;
            let outcome = trial.watch(|| work(&trial));
            host_fallbacks = trial.queue.host_fallbacks();
            outcome
        })
    });
    let verdict = match outcome {
        Err(why) => Verdict::Skipped(why.clone()),
        Ok(Ok(())) => Verdict::Passed,
        Ok(Err(why)) if why.is::<DoesNotFit>() => Verdict::Skipped(why.to_string()),
        Ok(Err(why)) => Verdict::Failed(format!(
            "{why}\n  repeat with: tessal check {routine} --device {} --precision {precision} \
             --seed {seed} --effort {effort}",
            context.info().name
        )),
    };
    let (routine, name, time) = (routine.clone(), name.clone(), start.elapsed());
    Check { routine, precision: *precision, name, verdict, host_fallbacks, time }
}
