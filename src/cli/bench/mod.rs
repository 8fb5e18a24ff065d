//! `tessal bench`: its arguments, and the printing of what [`tessal_bench`] measures.

mod suite;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use tessal::distributed::Grid;
use tessal::{Precision, Queue};
use tessal_bench::{BatchSize, Case, Decay, Options, Peers, Size, Tuned, distributed, plot};
use tessal_conformance::Routine;

use super::solve::OrderingArgument;
use super::{Error, Global, Result, files, grid, output, routine_parser};

/// The arguments that `--suite` sets itself, and so refuses.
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
    batch: BatchSize,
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
    spectrum: Option<SpectrumArgument>,
    /// The condition number that goes with --spectrum [default: 1e3]
    #[arg(long, value_name = "C", value_parser = condition)]
    condition: Option<f64>,
    /// Files for sparse-qr, in place of grids
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "size")]
    matrix: Vec<PathBuf>,
    /// The order of the columns for sparse-qr
    #[arg(long, value_enum, default_value = "auto")]
    ordering: OrderingArgument,
    #[command(flatten)]
    blocks: grid::BlockArguments,
    /// Also time cuBLAS and cuSOLVER, CLBlast, OpenBLAS or SuiteSparseQR; on a grid, ScaLAPACK or one device
    #[arg(long)]
    peer: bool,
    /// Draw the rates as SVG, or for batches the time of a member
    #[arg(long, value_name = "F.svg")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SpectrumArgument {
    /// By equal differences
    Arithmetic,
    /// By equal factors
    Geometric,
}

impl Arguments {
    fn options(&self) -> Options {
        Options {
            routines: self.routines.clone(),
            precisions: self.precision.clone(),
            sizes: self.size.clone(),
            batch: self.batch,
            transposes: self.transpose.clone(),
            runs: self.runs,
            calls: self.calls,
            decay: self.spectrum.map(|spectrum| match spectrum {
                SpectrumArgument::Arithmetic => Decay::Arithmetic,
                SpectrumArgument::Geometric => Decay::Geometric,
            }),
            condition: self.condition,
            matrices: self.matrix.clone(),
            ordering: self.ordering.into(),
            with_peer: self.peer,
        }
    }
}

fn condition(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| (1.0..f64::INFINITY).contains(number));
    number.ok_or("expected a finite number, 1 or more")
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<()> {
    let options = arguments.options();
    let cases = Case::all(&options)?;
    if arguments.suite.is_none() && arguments.blocks.is_wanted(global)? {
        return arguments.blocks.grid.run(global, &|grid| on_grid(grid, global, arguments, &cases));
    }
    if let Some(plot) = &arguments.plot {
        files::check_output(plot, arguments.matrix.iter().chain(&arguments.tuning))?;
    }
    let queue = global.hybrid_queue(arguments.hybrid)?;
    let tunings = match &arguments.tuning[..] {
        [] => vec![Tuned { file: None, queue: queue.clone() }],
        files => files.iter().map(|file| tuned(&queue, file)).collect::<Result<_>>()?,
    };
    let suite = arguments.suite.as_ref().map(|parts| suite::options(queue.info(), parts, &options));
    let mut cases = Vec::from_iter(cases.into_iter().map(|case| (case, &options)));
    for options in suite.iter().flatten() {
        cases.extend(Case::all(options)?.into_iter().map(|case| (case, options)));
    }
    if cases.is_empty() {
        return Err(Error::Input(format!("the suite has no such cases for {}", queue.info().name)));
    }
    let has_peers = arguments.peer && !cases.iter().all(|(case, _)| case.is_sparse());
    let peers = has_peers.then(|| Peers::open(&queue)).transpose()?;

    // One bad case or table does not cost a long run its other results.
    let (mut lines, mut failure) = (Vec::new(), None);
    for (case, options) in &cases {
        for outcome in tessal_bench::measure(&queue, case, &tunings, peers.as_ref(), options) {
            match outcome.map_err(Error::from) {
                Ok(line) => {
                    output::print_as(global.json, &line)?;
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
        tessal::io::write_file(path, &|file| file.write_all(svg.as_bytes()))?;
    }
    failure.map_or(Ok(()), Err)
}

/// Times the cases as one rank of a grid. Rank 0 prints.
fn on_grid(grid: &Grid, global: &Global, arguments: &Arguments, cases: &[Case]) -> Result<()> {
    let has_options = arguments.calls.get() > 1
        || !arguments.tuning.is_empty()
        || arguments.hybrid
        || arguments.plot.is_some()
        || arguments.spectrum.is_some();
    if has_options || !cases.iter().all(distributed::takes) {
        let scope = "a grid times potrf, getrf and geqrf of one square matrix, without --calls, --tuning, --hybrid, --spectrum or --plot";
        return Err(Error::Input(scope.into()));
    }
    for case in cases {
        let line =
            distributed::measure(grid, case, arguments.blocks.block(), &arguments.options())?;
        if grid.rank() == 0 {
            output::print_as(global.json, &line)?;
        }
    }
    Ok(())
}

/// Returns the queue with a tuning file in front of its device's tables.
fn tuned(queue: &Queue, file: &Path) -> Result<Tuned> {
    let table = std::fs::read_to_string(file).map_err(|error| Error::file(file, error))?;
    let tuning = queue.tuning().with_table(&table).map_err(|error| Error::file(file, error))?;
    Ok(Tuned { file: Some(file.display().to_string()), queue: queue.with_tuning(tuning) })
}
