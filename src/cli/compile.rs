//! `tessal compile`, which fills the kernel cache ahead of time.

use serde::Serialize;
use tessal::Precision;
use tessal::tuning::Shape;
use tessal_conformance::{Routine, Workload};

use super::{Error, Global, Result, output, routine_parser};

#[derive(clap::Args)]
pub struct Arguments {
    /// The routines whose kernels are wanted
    #[arg(value_name = "ROUTINE", required = true, value_parser = routine_parser())]
    routines: Vec<&'static Routine>,
    /// The precisions, such as f32,c64
    #[arg(long, value_name = "P", value_delimiter = ',', default_value = "f64")]
    precision: Vec<Precision>,
    /// The largest size
    #[arg(long, value_name = "N", default_value = "1024", value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    size: u32,
    /// The numbers of members, such as 1,10000
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "1", value_parser = clap::value_parser!(u32).range(1..))]
    batch: Vec<u32>,
}

#[derive(Serialize)]
struct Line {
    routine: &'static str,
    precision: &'static str,
    batch: usize,
    seconds: f64,
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<()> {
    let mut all = Vec::new();
    for (&routine, &precision) in
        arguments.routines.iter().flat_map(|r| arguments.precision.iter().map(move |p| (r, p)))
    {
        if !routine.precisions().contains(&precision) {
            return Err(Error::Input(format!("{} has no precision {precision}", routine.name())));
        }
        all.extend(arguments.batch.iter().map(|&batch| (routine, precision, batch as usize)));
    }
    let (queue, size) = (global.queue()?, arguments.size as usize);
    for (routine, precision, batch) in all {
        let start = std::time::Instant::now();
        Workload::compile(&queue, routine, precision, Shape::new(size, size, size, batch))?;
        let routine = routine.name();
        let precision = precision.name();
        let seconds = start.elapsed().as_secs_f64();
        match global.json {
            true => output::print_json(&Line { routine, precision, batch, seconds })?,
            false => {
                output::print(format_args!("{routine} {precision} batch {batch}: {seconds:.1} s"))?
            }
        }
    }
    Ok(())
}
