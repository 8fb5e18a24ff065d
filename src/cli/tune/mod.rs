//! `tessal tune`: its arguments, and the printing of what [`tessal_tune`] finds.

mod row;
mod show;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use tessal::Precision;
use tessal::tuning::Source;
use tessal_conformance::Routine;
use tessal_tune::{Event, Options, SizeClass, Tuner, TuningFile};

use super::{Error, Global, Result, output, routine_parser};

use row::Row;

#[derive(clap::Args)]
pub struct Arguments {
    /// The routines to tune [default: all]
    #[arg(value_name = "ROUTINE", value_parser = routine_parser())]
    routines: Vec<&'static Routine>,
    /// The precisions, such as f32,c64 [default: f32 and f64, or all with --show and --export]
    #[arg(long, value_name = "P", value_delimiter = ',')]
    precision: Vec<Precision>,
    /// The time for all of it
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    budget: f64,
    /// Add the results to this file [default: TESSAL_TUNING, else the user's file]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Start from the defaults of any device, without the backend's tables or the user's file
    #[arg(long, requires = "output")]
    bare: bool,
    /// Tune the fused kernels of batches and their crossovers, in place of all else
    #[arg(long)]
    batched: bool,
    /// List the values in force, and where each came from
    #[arg(long, conflicts_with_all = ["budget", "output", "export", "bare", "batched"])]
    show: bool,
    /// Copy this device's entries from the user's file into a backend's table
    #[arg(long, value_name = "TABLE", conflicts_with_all = ["budget", "output", "bare", "batched"])]
    export: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds < 1e9);
    seconds.ok_or("expected a positive number of seconds")
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<()> {
    let options = Options::default()
        .with_routines(arguments.routines.iter().copied())
        .with_precisions(arguments.precision.iter().copied())
        .with_budget(arguments.budget)
        .with_batched(arguments.batched);
    if arguments.show {
        let queue = global.queue()?;
        return show::print(global, options.entries(queue.tuning()), &queue.info().backend);
    }
    if let Some(table) = &arguments.export {
        let queue = global.queue()?;
        TuningFile::new(table).export(&queue, &options)?;
        let device = &queue.info().name;
        output::note(format_args!("the results of {device} are now in {}", table.display()));
        return Ok(());
    }
    let file = arguments.output.as_ref().map(TuningFile::new).or_else(TuningFile::of_user);
    let file = file.ok_or_else(|| {
        Error::Input("there is no user's tuning file to write to: name one with -o".into())
    })?;

    // A file that could not be added to is refused before any work.
    file.read()?;
    let queue = global.queue()?;
    let base = queue.tuning().keeping(|e| !arguments.bare || *e.source() == Source::Defaults);
    let with_file = file.applied_to(&base)?;
    let is_loaded = !arguments.bare && TuningFile::of_user().as_ref() == Some(&file);
    let tuner = Tuner::new(&queue.with_tuning(if is_loaded { base } else { with_file }), &options)?;
    if let (None, Some(folder)) = (&arguments.output, file.path().parent()) {
        std::fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))?;
    }
    file.create()?;
    run_and_print(global, &tuner, &file, progress_bar(arguments.budget))
}

/// Runs the tuner, and prints a row as each class ends.
fn run_and_print(
    global: &Global,
    tuner: &Tuner,
    file: &TuningFile,
    bar: ProgressBar,
) -> Result<()> {
    if !global.json {
        bar.suspend(|| output::print(row::HEADING))?;
    }
    let mut printed = Ok(());
    let summary = tuner.run(Some(file), &mut |event| {
        match event {
            Event::Started { class, precision } => bar.set_message(title(class, precision)),
            Event::WrongAnswer { class, precision, candidate, cause } => bar.suspend(|| {
                let subject = class.subject;
                tracing::warn!("{subject} in {precision} is wrong with {candidate}: {cause}")
            }),
            Event::Finished(result) => {
                printed = bar.suspend(|| output::print_as(global.json, &Row::new(result)));
            }
            _ => {}
        }
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    printed?;
    bar.finish_and_clear();

    let left_out = Vec::from_iter(summary.left_out.iter().map(|(class, p)| title(class, *p)));
    if !left_out.is_empty() {
        output::note(format_args!(
            "too large for the budget or the device: {}",
            left_out.join(", ")
        ));
    }
    let improved = summary.results.iter().filter(|result| result.choice.is_some()).count();
    let (tuned, path) = (summary.results.len(), file.path().display());
    output::note(format_args!("{improved} of {tuned} improved; results are in {path}"));
    Ok(())
}

/// Names a class by its routine, precision and size.
fn title(class: &SizeClass, precision: Precision) -> String {
    format!("{} {precision} {}", class.routine.name(), class.routine.size_text(class.shape))
}

/// Makes a bar that fills as the budget passes.
fn progress_bar(budget: f64) -> ProgressBar {
    const WIDTH: usize = 30;
    let clock = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let seconds = state.elapsed().as_secs_f64();
        let full = WIDTH.min((WIDTH as f64 * seconds / budget) as usize);
        let _ = write!(out, "{:░<WIDTH$} {seconds:.0}/{budget:.0} s", "█".repeat(full));
    };
    let style = ProgressStyle::with_template("{clock} {wide_msg}").expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style.with_key("clock", clock));
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}
