//! `tessal check`, which runs the conformance tests on a device or a grid.

use std::io;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;
use tessal::Precision;
use tessal_conformance::{Effort, Options, Report, Routine, Verdict};

use super::{Error, Global, Result, grid, name_parser, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// The routines to check [default: all]
    #[arg(value_name = "ROUTINE", value_parser = name_parser(Options::routine_names().collect()))]
    routines: Vec<&'static str>,
    /// The precisions to check, such as f32,c64 [default: all]
    #[arg(long, value_name = "P", value_delimiter = ',')]
    precision: Vec<Precision>,
    /// Run only the checks whose names contain this, such as `fused` or `mixed`
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// Chooses the random cases
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many cases to run: quick, standard or thorough
    #[arg(long, default_value_t)]
    effort: Effort,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "F")]
    junit: Option<PathBuf>,
    /// List the routines, each with its precisions and the ops whose kernels it checks, and run nothing
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    grid: grid::GridArguments,
}

#[derive(Serialize)]
struct Totals {
    passed: usize,
    failed: usize,
    skipped: usize,
    host_fallbacks: u64,
}

impl From<&Report> for Totals {
    fn from(report: &Report) -> Self {
        let passed = report.passed();
        let failed = report.failed();
        let skipped = report.skipped();
        Self { passed, failed, skipped, host_fallbacks: report.host_fallbacks() }
    }
}

#[derive(Serialize)]
struct Summary<'a> {
    device: &'a str,
    #[serde(flatten)]
    totals: Totals,
    routines: Vec<RoutineSummary>,
}

#[derive(Serialize)]
struct RoutineSummary {
    routine: &'static str,
    #[serde(flatten)]
    totals: Totals,
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<()> {
    if arguments.list {
        return list(global, arguments);
    }
    let options = Options::default()
        .with_routines(arguments.routines.iter().copied())
        .with_precisions(arguments.precision.iter().copied())
        .with_only(&arguments.only)
        .with_seed(arguments.seed)
        .with_effort(arguments.effort);
    let check_junit =
        || arguments.junit.iter().try_for_each(|path| tessal::io::writable_target(path).map(drop));
    if arguments.grid.is_wanted(global) {
        return arguments.grid.run(global, &|grid| {
            let is_first = grid.rank() == 0;
            is_first.then(check_junit).transpose()?;
            let devices = grid::devices(grid)?;
            let report = tessal_conformance::run_on_grid(grid, &options)?;
            if !is_first {
                return Ok(());
            }
            report
                .checks()
                .iter()
                .filter(|check| matches!(check.verdict, Verdict::Failed(_)))
                .for_each(output::note);
            print_report(global, arguments, &devices, &report)
        });
    }
    check_junit()?;
    let queue = global.queue()?;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    let report = tessal_conformance::run_with_progress(queue.context(), &options, &|check, all| {
        // A failure shows at once, in case a later check takes the device down.
        if let Verdict::Failed(_) = check.verdict {
            bar.suspend(|| output::note(check));
        }
        bar.set_length(all as u64);
        bar.set_message(format!("{} {}", check.routine, check.precision));
        bar.inc(1);
    });
    bar.finish_and_clear();
    print_report(global, arguments, &queue.info().name, &report)
}

/// A line of `--list`.
#[derive(Serialize)]
struct Listing {
    routine: &'static str,
    precisions: Vec<&'static str>,
    ops: &'static [&'static str],
}

impl std::fmt::Display for Listing {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let line =
            format!("{:<13} {} {}", self.routine, self.precisions.join(","), self.ops.join(","));
        f.write_str(line.trim_end())
    }
}

/// Prints the declared routines that the arguments select, for scripts that would otherwise list them.
fn list(global: &Global, arguments: &Arguments) -> Result<()> {
    for routine in Routine::all() {
        let is_wanted =
            |p: &&Precision| arguments.precision.is_empty() || arguments.precision.contains(p);
        let precisions =
            Vec::from_iter(routine.precisions().iter().filter(is_wanted).map(|p| p.name()));
        let is_named =
            arguments.routines.is_empty() || arguments.routines.contains(&routine.name());
        if is_named && !precisions.is_empty() {
            let listing = Listing { routine: routine.name(), precisions, ops: routine.ops() };
            output::print_as(global.json, &listing)?;
        }
    }
    Ok(())
}

/// Prints the totals of each routine, writes any JUnit file, and fails if a check did.
fn print_report(
    global: &Global,
    arguments: &Arguments,
    device: &str,
    report: &Report,
) -> Result<()> {
    if report.checks().is_empty() {
        return Err(Error::Input(
            "no check has one of these routines, precisions and names".into(),
        ));
    }

    let routines = Options::routine_names().map(|name| (name, report.of_routine(name)));
    let routines = Vec::from_iter(routines.filter(|(_, part)| !part.checks().is_empty()));
    if global.json {
        let summary = |(routine, part): &(&'static str, Report)| RoutineSummary {
            routine,
            totals: Totals::from(part),
        };
        let routines = routines.iter().map(summary).collect();
        output::print_json(&Summary { device, totals: Totals::from(report), routines })?;
    } else {
        for (name, part) in &routines {
            output::print(line(name, part))?;
        }
        let skips =
            report.checks().iter().filter(|check| matches!(check.verdict, Verdict::Skipped(_)));
        skips.into_iter().try_for_each(output::print)?;
        output::print(line(&format!("{device}:"), report))?;
    }
    if let Some(path) = &arguments.junit {
        write_junit(path, device, &routines)?;
    }
    match report.failed() {
        0 => Ok(()),
        failed => {
            Err(Error::Failed(format!("{failed} of {} checks failed", report.checks().len())))
        }
    }
}

fn line(title: &str, report: &Report) -> String {
    let Totals { passed, failed, skipped, host_fallbacks } = report.into();
    format!(
        "{title:<13} {passed:>4} passed, {failed} failed, {skipped} skipped, {host_fallbacks} host fallbacks"
    )
}

fn write_junit(path: &Path, device: &str, routines: &[(&str, Report)]) -> Result<()> {
    let mut junit = quick_junit::Report::new(format!("tessal check on {device}"));
    for (routine, report) in routines {
        let mut suite = TestSuite::new(*routine);
        for check in report.checks() {
            let (mut status, why) = match &check.verdict {
                Verdict::Passed => (TestCaseStatus::success(), ""),
                Verdict::Failed(why) => {
                    (TestCaseStatus::non_success(NonSuccessKind::Failure), &**why)
                }
                Verdict::Skipped(why) => (TestCaseStatus::skipped(), &**why),
            };
            status.set_message(why.lines().next().unwrap_or_default()).set_description(why);
            let mut case = TestCase::new(format!("{} {}", check.precision, check.name), status);
            case.set_classname(*routine).set_time(check.time);
            suite.add_test_case(case);
        }
        junit.add_test_suite(suite);
    }
    Ok(tessal::io::write_file(path, &|file| junit.serialize(file).map_err(io::Error::other))?)
}
