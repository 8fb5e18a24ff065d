//! The command line: its arguments, and a module for each command.

mod bench;
mod check;
mod compile;
mod devices;
mod eig_svd;
mod error;
mod exhaustion;
mod files;
mod grid;
mod input;
mod memory;
mod output;
mod solve;

mod symmetry;

mod tune;

use std::process::ExitCode;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use tessal::Queue;
use tessal_conformance::Routine;

use error::{Error, Result};

/// Dense and sparse linear algebra on CPU, CUDA, HIP and OpenCL.
#[derive(Parser)]
#[command(name = "tessal", version)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the devices, and say why a backend has none
    Devices,
    /// Solve A X = B, exactly or by least squares
    Solve(solve::Arguments),
    /// Find the eigenvalues of a symmetric or Hermitian matrix or pencil
    Eig(eig_svd::Eig),
    /// Find the singular values of a matrix
    Svd(eig_svd::Svd),
    /// Run the conformance tests on a device
    Check(check::Arguments),
    /// Time routines, beside the vendor's library if asked
    Bench(bench::Arguments),
    /// Find the fastest kernels and block sizes for a device
    Tune(tune::Arguments),
    /// Fill the kernel cache ahead of time
    Compile(compile::Arguments),
}

/// The options that every command takes.
#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// The device, such as cpu, cuda or opencl:1, or for solve, check and bench a list of them [default: TESSAL_DEVICE, else the best]
    #[arg(long, global = true, value_name = "NAME")]
    device: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

impl Global {
    /// The names that `--device` lists, if there are several.
    fn device_list(&self) -> Option<Vec<&str>> {
        let names = self.device.as_ref().filter(|names| names.contains(','))?;
        Some(names.split(',').map(str::trim).collect())
    }

    /// Opens a queue on the chosen device.
    fn queue(&self) -> Result<Queue> {
        if self.device_list().is_some() {
            return Err(Error::Input("only solve, check and bench take several devices".into()));
        }
        Ok(self.device.as_deref().map_or_else(Queue::best, Queue::open)?)
    }

    /// Opens a queue on the chosen device, which may give panels to the CPU if `hybrid`.
    fn hybrid_queue(&self, hybrid: bool) -> Result<Queue> {
        let queue = self.queue()?;
        Ok(if hybrid { queue.with_host(&Queue::open("cpu")?) } else { queue })
    }
}

/// Parses one of `names`, which may also be spelled as in Rust or in complex LAPACK.
fn name_parser(names: Vec<&'static str>) -> impl TypedValueParser<Value = &'static str> {
    let values = Vec::from_iter(names.iter().map(|&name| {
        let complex = [("sy", "he"), ("or", "un")]
            .into_iter()
            .filter_map(|(real, complex)| Some(complex.to_owned() + name.strip_prefix(real)?));
        let spellings = complex.chain([name.replace('-', "_")]);
        PossibleValue::new(name).aliases(spellings.filter(|other| !names.contains(&&**other)))
    }));
    PossibleValuesParser::new(values.clone()).map(move |given| {
        let place = values.iter().position(|value| value.matches(&given, false));
        names[place.expect("the name is one of those listed")]
    })
}

fn routine_parser() -> impl TypedValueParser<Value = &'static Routine> {
    name_parser(Routine::all().iter().map(|routine| routine.name()).collect())
        .map(|name| Routine::named(name).expect("the name is a routine's"))
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let Cli { global, command } = Cli::parse();
    exhaustion::exit_instead_of_aborting();
    output::show_library_warnings();
    let outcome = match command {
        Command::Devices => devices::run(&global),
        Command::Solve(arguments) => solve::run(&global, &arguments),
        Command::Eig(arguments) => eig_svd::eig(&global, &arguments),
        Command::Svd(arguments) => eig_svd::svd(&global, &arguments),
        Command::Check(arguments) => check::run(&global, &arguments),
        Command::Bench(arguments) => bench::run(&global, &arguments),
        Command::Tune(arguments) => tune::run(&global, &arguments),
        Command::Compile(arguments) => compile::run(&global, &arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error.tell();
            ExitCode::from(error.status())
        }
    }
}
