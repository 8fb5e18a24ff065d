//! `tessal tune`.

mod choices;
mod contest;
mod file;
mod model;
mod probe;
mod row;
mod search;
mod show;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use tessal::device::Kind;
use tessal::tuning::{self, Entry, Source};
use tessal::{Precision, Queue};
use tessal_conformance::{Class, Routine};

use super::{Error, Global, Result, files, output, routine_parser};
use choices::Choices;
use contest::Arena;
use file::Reach;
use row::Row;

/// A search with less time than this finds little, so a short budget goes to fewer classes.
const LEAST_SECONDS: f64 = 5.0;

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

impl Arguments {
    fn wants(&self, class: &Class) -> bool {
        self.routines.is_empty() || self.routines.iter().any(|routine| class.serves(routine))
    }

    /// The entries in force for the routines and precisions that are named.
    fn entries<'a>(&self, queue: &'a Queue) -> impl Iterator<Item = &'a Entry> {
        queue.tuning().entries().iter().filter(|entry| {
            let is_subject = |class: &Class| class.subject == entry.routine() && self.wants(class);
            let has = |precision| entry.precisions().contains(precision);
            (self.routines.is_empty() || Class::all().iter().any(is_subject))
                && (self.precision.is_empty() || self.precision.iter().any(has))
        })
    }
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<()> {
    if arguments.show {
        let queue = global.queue()?;
        return show::print(global, arguments.entries(&queue).collect(), &queue.info().backend);
    }
    if let Some(table) = &arguments.export {
        return export(&global.queue()?, arguments, table);
    }
    let path = arguments.output.clone().or_else(tuning::user_file).ok_or_else(|| {
        Error::Input("there is no user's tuning file to write to: name one with -o".into())
    })?;
    // A file that could not be added to is refused before any work.
    let (text, queue) = (file::read(&path)?, global.queue()?);
    let mut tuning = queue.tuning().keeping(|e| !arguments.bare || *e.source() == Source::Defaults);
    let with_file = tuning.with_table(&text).map_err(|error| Error::file(&path, error))?;
    if arguments.bare || Some(&path) != tuning::user_file().as_ref() {
        tuning = with_file;
    }
    let queue = queue.with_tuning(tuning);
    let contests = contests(&queue, arguments)?;
    if let (None, Some(folder)) = (&arguments.output, path.parent()) {
        std::fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))?;
    }
    match path.exists() {
        true => files::check_writable(&path)?,
        false => file::write(&path, &file::text_of(Vec::new()))?,
    }
    tune(global, queue, &contests, arguments.budget, &path)
}

fn contests(queue: &Queue, arguments: &Arguments) -> Result<Vec<Choices>> {
    let (info, mut precisions) = (queue.info(), arguments.precision.clone());
    if let Some(lacking) = precisions.iter().find(|p| !info.precisions.contains(p)) {
        return Err(Error::Device(format!("{} does not support {lacking}", info.name)));
    }
    if precisions.is_empty() {
        precisions = vec![Precision::F64, Precision::F32];
        precisions.retain(|precision| info.precisions.contains(precision));
    }
    let precisions =
        Vec::from_iter(Precision::ALL.iter().rev().filter(|p| precisions.contains(p)).copied());
    let of_class =
        |class| precisions.iter().filter_map(move |&p| Choices::of(class, p, queue.tuning()));
    // A processor has no other host.
    let applies = |class: &Class| {
        (!class.is_hybrid() || info.kind != Kind::Cpu) && class.is_fused == arguments.batched
    };
    let classes = Class::all().iter().filter(|class| arguments.wants(class) && applies(class));
    match Vec::from_iter(classes.flat_map(of_class)) {
        none if none.is_empty() => Err(Error::Input(format!(
            "{} has nothing to tune for these routines and precisions",
            info.name
        ))),
        contests => Ok(contests),
    }
}

fn tune(
    global: &Global,
    queue: Queue,
    contests: &[Choices],
    budget: f64,
    path: &Path,
) -> Result<()> {
    let (start, mut arena) = (Instant::now(), Arena::new(queue, progress_bar(budget))?);
    let weight = |choices: &Choices| (choices.dimensions() as f64).powf(1.5);
    let (mut improved, mut left_out) = (0, Vec::new());
    if !global.json {
        arena.bar.suspend(|| output::print(row::HEADING))?;
    }
    for (index, choices) in contests.iter().enumerate() {
        let Class { routine, shape, .. } = *choices.class;
        let size = super::bench::size_text(routine, shape);
        let title = format!("{} {} {size}", routine.name(), choices.precision);
        arena.bar.set_message(title.clone());
        let left = budget - start.elapsed().as_secs_f64();
        let share = left * weight(choices) / contests[index..].iter().map(weight).sum::<f64>();
        let outcome = match index == 0 || left > LEAST_SECONDS / 2.0 {
            true => arena.hold(choices, share.max(LEAST_SECONDS).min(left))?,
            false => None,
        };
        let Some(outcome) = outcome else {
            left_out.push(title);
            continue;
        };
        if let Some((point, _)) = &outcome.winner {
            let entries = choices.entries(point);
            file::write(path, &file::extended(path, entries, arena.queue.info(), Reach::Model)?)?;
            arena.queue = arena.queue.with_tuning(choices.applied(point, arena.queue.tuning())?);
            improved += 1;
        }
        let row = Row::new(choices, &outcome);
        arena
            .bar
            .suspend(|| if global.json { output::print_json(&row) } else { output::print(&row) })?;
    }
    arena.bar.finish_and_clear();
    if !left_out.is_empty() {
        output::note(format_args!(
            "too large for the budget or the device: {}",
            left_out.join(", ")
        ));
    }
    let tuned = contests.len() - left_out.len();
    output::note(format_args!("{improved} of {tuned} improved; results are in {}", path.display()));
    Ok(())
}

/// A bar that fills as the budget passes.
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

fn export(queue: &Queue, arguments: &Arguments, table: &Path) -> Result<()> {
    let info = queue.info();
    let own = arguments.entries(queue).filter(|entry| {
        matches!(entry.source(), Source::File(_)) && entry.measured_on() == Some(&info.model)
    });
    let entries = Vec::from_iter(own.map(file::table_of));
    if entries.is_empty() {
        return Err(Error::Input(format!("the user's file has no results for {}", info.name)));
    }
    let text = file::extended(table, entries, info, Reach::File)?;
    let read_back = queue.tuning().keeping(|_| false).with_table(&text);
    if read_back.map_err(|error| Error::file(table, error))?.entries().is_empty() {
        return Err(Error::file(table, format_args!("its scope leaves out {}", info.name)));
    }
    file::write(table, &text)?;
    output::note(format_args!("the results of {} are now in {}", info.name, table.display()));
    Ok(())
}
