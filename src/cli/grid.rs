//! Running a command on several devices, or as one of several MPI processes.

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

use tessal::Queue;
use tessal::distributed::Grid;

use super::{Error, Global, Result};

/// The message with which a rank's calls fail when the cause is on another rank.
const ELSEWHERE: &str = "another rank has failed";

/// The rows and columns of a grid of ranks.
#[derive(Clone, Copy)]
pub struct GridShape(pub [usize; 2]);

impl FromStr for GridShape {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sizes =
            text.split_once('x').and_then(|(rows, cols)| rows.parse().ok().zip(cols.parse().ok()));
        sizes
            .map(|(rows, cols)| Self([rows, cols].map(NonZeroUsize::get)))
            .ok_or("expected rows x columns, such as 2x3")
    }
}

impl fmt::Display for GridShape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}", self.0[0], self.0[1])
    }
}

#[derive(clap::Args)]
pub struct GridArguments {
    /// Work on a grid of this shape: of the devices that --device lists, or else of the processes of mpirun
    #[arg(long, value_name = "RxC")]
    grid: Option<GridShape>,
}

#[derive(clap::Args)]
pub struct BlockArguments {
    #[command(flatten)]
    pub grid: GridArguments,
    /// The order of the blocks that a grid deals out [default: the tuning's]
    #[arg(long, value_name = "N")]
    block: Option<NonZeroUsize>,
}

impl BlockArguments {
    /// Whether the command is to run on a grid. It refuses `--block` otherwise.
    pub fn is_wanted(&self, global: &Global) -> Result<bool> {
        match self.grid.is_wanted(global) {
            false if self.block.is_some() => {
                Err(Error::Input("--block needs --grid, or several devices".into()))
            }
            wanted => Ok(wanted),
        }
    }

    /// The order of the blocks, unless it is left to the tuning.
    pub fn block(&self) -> Option<usize> {
        self.block.map(NonZeroUsize::get)
    }
}

type Work<'a> = &'a (dyn Fn(&Grid) -> Result<()> + Sync);

impl GridArguments {
    /// Whether the command is to run on a grid.
    pub fn is_wanted(&self, global: &Global) -> bool {
        self.grid.is_some() || global.device_list().is_some()
    }

    /// Runs `work` on every rank. An error on any rank ends them all with that error.
    pub fn run(&self, global: &Global, work: Work) -> Result<()> {
        let work = &|grid: &Grid| with_error_consensus(grid, work);
        let Some(names) = global.device_list() else {
            return on_processes(global, self.grid.map_or([1, 1], |shape| shape.0), work);
        };
        let rows = (1..=names.len().isqrt()).rfind(|rows| names.len() % rows == 0).unwrap_or(1);
        let shape = self.grid.map_or([rows, names.len() / rows], |shape| shape.0);
        check_count(shape, names.len(), "--device lists")?;
        let queues = names.into_iter().map(Queue::open).collect::<tessal::Result<Vec<_>>>()?;
        Grid::on_devices(&queues, shape, work).map(drop)
    }
}

/// Refuses a shape that does not have `count` ranks, which is the number that `source` gives.
fn check_count(shape: [usize; 2], count: usize, source: &str) -> Result<()> {
    match shape[0].saturating_mul(shape[1]) {
        needed if needed == count => Ok(()),
        needed => Err(Error::Input(format!(
            "--grid {} needs {needed} ranks, but {source} {count}",
            GridShape(shape)
        ))),
    }
}

/// Runs `work` as one of the processes that mpirun started.
#[cfg(feature = "mpi")]
fn on_processes(global: &Global, shape: [usize; 2], work: Work) -> Result<()> {
    use tessal::distributed::mpi::traits::{Communicator, CommunicatorCollectives};
    use tessal::distributed::mpi::{self, Threading};

    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).expect("nothing else starts MPI");
    let world = universe.world();
    let open = |place| tessal::registry::in_turn(global.device.as_deref(), place)?.queue();
    let outcome = check_count(shape, world.size() as usize, "mpirun has started")
        .and_then(|()| work(&Grid::over_mpi(&world, shape, open)?));
    // The first process to exit with an error has mpirun end the others.
    outcome.as_ref().err().filter(|_| world.rank() == 0).inspect(|error| error.tell());
    world.barrier();
    outcome.map_err(|error| Error::with_status(error.status(), String::new()))
}

/// Runs `work` on a grid of one rank, which is all that a build without MPI can make of one device.
#[cfg(not(feature = "mpi"))]
fn on_processes(global: &Global, shape: [usize; 2], work: Work) -> Result<()> {
    if shape != [1, 1] {
        let remedy = "list a device for each rank, as in --device cuda:0,cuda:1, or build with --features mpi and use mpirun";
        return Err(Error::Input(format!("--grid {}: {remedy}", GridShape(shape))));
    }
    Grid::on_devices(&[global.queue()?], shape, work).map(drop)
}

/// Runs `work`, and gives every rank the error of the first rank on which a failure began.
fn with_error_consensus(grid: &Grid, work: Work) -> Result<()> {
    let mut my_error = Vec::new();
    let ended = grid.together(|| {
        work(grid).map_err(|error| {
            if !error.to_string().contains(ELSEWHERE) {
                my_error = [&[error.status()], error.to_string().as_bytes()].concat();
            }
            tessal::Error::device(ELSEWHERE)
        })
    });
    let all = grid.all_gather(&my_error)?;
    let Some(rank) = all.iter().position(|error| !error.is_empty()) else { return Ok(ended?) };
    let place = if rank > 0 { format!(" (on rank {rank})") } else { String::new() };
    Err(Error::with_status(
        all[rank][0],
        format!("{}{place}", String::from_utf8_lossy(&all[rank][1..])),
    ))
}

/// Returns the names of the ranks' devices, as `--device` lists them.
pub fn devices(grid: &Grid) -> Result<String> {
    let names = grid.all_gather(grid.queue().info().name.as_bytes())?;
    Ok(String::from_utf8_lossy(&names.join(&b',')).into_owned())
}
