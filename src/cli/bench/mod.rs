//! `tessal bench`.

mod case;
mod distributed;
mod line;
mod measure;
mod mixed;
mod peer;
mod plot;
mod sparse;
mod suite;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use tessal::{Precision, Queue};
use tessal_conformance::{Routine, Spectrum};

use super::solve::Order;
use super::{Error, Global, Result, files, grid, output, routine_parser};
pub use case::size_text;
use case::{Case, Members, Size};
use measure::Tuned;
pub use measure::median;

const SET_BY_SUITE: [&str; 14] = [
    "routines",
    "precision",
    "size",
    "batch",
    "transpose",
    "runs",
    "calls",
    "hybrid",
    "spectrum",
    "condition",
    "ordering",
    "grid",
    "block",
    "plot",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// The routines to time
    #[arg(value_name = "ROUTINE", required_unless_present = "suite", value_parser = routine_parser())]
    routines: Vec<&'static Routine>,
    /// Time the standard cases for the device, or only these parts of them
    #[arg(long, value_name = "PART", num_args = 0.., value_delimiter = ',', conflicts_with_all = SET_BY_SUITE)]
    suite: Option<Vec<suite::Part>>,
    /// The precisions, such as f32,c64
    #[arg(long, value_name = "P", value_delimiter = ',', default_value = "f64")]
    precision: Vec<Precision>,
    /// The sizes, each N, MxN or MxNxK. The last number stands for any that are left out. L..N gives
    /// each member of the batch an order from L to N
    #[arg(long, value_delimiter = ',', default_value = "1024")]
    size: Vec<Size>,
    /// The number of members in the batch, or `fill` for as many at each size as keep a large GPU busy
    #[arg(long, value_name = "N", default_value = "1")]
    batch: Members,
    /// Which of A and B are transposed. The last letter stands for one that is left out
    #[arg(long, value_delimiter = ',', default_value = "N", value_parser = ["N", "T", "NN", "NT", "TN", "TT"])]
    transpose: Vec<String>,
    /// The number of timed runs, of which the median is given
    #[arg(long, value_name = "N", default_value = "5")]
    runs: NonZeroUsize,
    /// Enqueue this many calls between two waits, and give the time of one
    #[arg(long, value_name = "N", default_value = "1")]
    calls: NonZeroUsize,
    /// Time each case with this tuning table in front of the device's own. May be repeated
    #[arg(long, value_name = "FILE")]
    tuning: Vec<PathBuf>,
    /// Let the CPU factor panels, where the device's tuning says that it pays
    #[arg(long)]
    hybrid: bool,
    /// How the singular values of a square matrix fall [default: arithmetic for the solvers that refine;
    /// random elements for the eigensolvers]
    #[arg(long, value_enum)]
    spectrum: Option<Fall>,
    /// The condition number that goes with --spectrum [default: 1e3]
    #[arg(long, value_name = "C", value_parser = condition)]
    condition: Option<f64>,
    /// Files for sparse-qr, in place of grids
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "size")]
    matrix: Vec<PathBuf>,
    /// The order of the columns for sparse-qr
    #[arg(long, value_enum, default_value = "auto")]
    ordering: Order,
    #[command(flatten)]
    blocks: grid::Blocks,
    /// Also time cuBLAS and cuSOLVER, CLBlast, OpenBLAS or SuiteSparseQR; on a grid, ScaLAPACK or one device
    #[arg(long)]
    peer: bool,
    /// Draw the rates as SVG, or for batches the time of a member
    #[arg(long, value_name = "F.svg")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Fall {
    /// By equal differences
    Arithmetic,
    /// By equal factors
    Geometric,
}

impl Arguments {
    fn spectrum(&self, routine: &Routine) -> Option<Spectrum> {
        let condition = self.condition.unwrap_or(1e3);
        let usual = routine.name().ends_with("-refine").then_some(Fall::Arithmetic);
        self.spectrum.or(usual).filter(|_| routine.has_spectrum()).map(|fall| match fall {
            Fall::Arithmetic => Spectrum::Arithmetic(condition),
            Fall::Geometric => Spectrum::Geometric(condition),
        })
    }
}

fn condition(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| (1.0..f64::INFINITY).contains(number));
    number.ok_or("expected a finite number, 1 or more")
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<()> {
    let cases = Case::all(arguments)?;
    if arguments.suite.is_none() && arguments.blocks.are_wanted(global)? {
        return arguments
            .blocks
            .ranks
            .run(global, &|grid| distributed::run(grid, global, arguments, &cases));
    }
    let inputs = || arguments.matrix.iter().chain(&arguments.tuning);
    arguments.plot.iter().try_for_each(|plot| files::check_place(plot, inputs()))?;
    let queue = global.hybrid_queue(arguments.hybrid)?;
    let tunings = match &arguments.tuning[..] {
        [] => vec![Tuned { file: None, queue: queue.clone() }],
        files => files.iter().map(|file| tuned(&queue, file)).collect::<Result<_>>()?,
    };
    let commands =
        arguments.suite.as_ref().map(|parts| suite::commands(queue.info(), parts, arguments));
    let mut cases = Vec::from_iter(cases.into_iter().map(|case| (case, arguments)));
    for command in commands.iter().flatten() {
        cases.extend(Case::all(command)?.into_iter().map(|case| (case, command)));
    }
    if cases.is_empty() {
        return Err(Error::Input(format!("the suite has no such cases for {}", queue.info().name)));
    }
    let has_vendor = arguments.peer && !cases.iter().all(|(case, _)| case.is_sparse());
    let vendor = has_vendor.then(|| peer::open(&queue)).transpose()?;

    // One bad case or table does not cost a long sweep its other results.
    let (mut lines, mut failure) = (Vec::new(), None);
    for (case, arguments) in &cases {
        let (vendor, all_right) =
            (vendor.as_deref(), |lines: Vec<_>| lines.into_iter().map(Ok).collect());
        let measured = match case.least {
            _ if case.is_sparse() => sparse::measure(case, &tunings, arguments).map(all_right),
            Some(least) => {
                mixed::measure(&queue, (case, least), &tunings, vendor, arguments).map(all_right)
            }
            None => measure::measure(&queue, case, &tunings, vendor, arguments),
        };
        for outcome in measured.unwrap_or_else(|error| vec![Err(error)]) {
            match outcome {
                Ok(line) => {
                    if global.json { output::print_json(&line) } else { output::print(&line) }?;
                    lines.push(line);
                }
                Err(error) => {
                    output::note(format_args!("{case} failed: {error}"));
                    failure.get_or_insert(error);
                }
            }
        }
    }
    if let Some(path) = arguments.plot.as_ref().filter(|_| !lines.is_empty()) {
        let svg =
            plot::draw(&queue.info().model, &lines).map_err(|error| Error::file(path, error))?;
        files::write_file(path, |file| file.write_all(svg.as_bytes()))?;
    }
    failure.map_or(Ok(()), Err)
}

fn tuned(queue: &Queue, file: &Path) -> Result<Tuned> {
    let table = std::fs::read_to_string(file).map_err(|error| Error::file(file, error))?;
    let tuning = queue.tuning().with_table(&table).map_err(|error| Error::file(file, error))?;
    Ok(Tuned { file: Some(file.display().to_string()), queue: queue.with_tuning(tuning) })
}
