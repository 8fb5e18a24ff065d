//! The vendors' libraries, which are loaded at run time and only ever timed.
//!
//! A peer works on the workload's buffers and stream. Those operands are packed by columns,
//! except for those that `--transpose` names, and triangles are lower.

#[cfg(feature = "peers")]
mod call;
#[cfg(feature = "peers")]
mod clblast;
#[cfg(feature = "peers")]
mod cuda;
#[cfg(feature = "peers")]
mod library;
#[cfg(feature = "peers")]
mod openblas;
#[cfg(all(feature = "peers", feature = "mpi"))]
mod scalapack;
#[cfg(feature = "peers")]
mod signature;
#[cfg(feature = "peers")]
mod spqr;

#[cfg(feature = "peers")]
pub use spqr::Spqr;
use tessal_conformance::{PeerAnswer, Workload};
use tessal_core::{Field, Queue};
use tessal_distributed::Grid;

use crate::case::Case;
use crate::distributed::Contender;
use crate::{Error, Result};

/// The libraries of one kind of device.
pub trait Vendor {
    /// Returns each call that gives the case's result, with its workspace allocated. The peers may
    /// not outlive the workload, nor run while Tessal has work on it in another stream.
    fn peers(&self, case: &Case, workload: &Workload) -> Result<Vec<Peer>>;
}

/// The vendor's libraries for a device: cuBLAS, cuSOLVER and cuSPARSE, CLBlast, or OpenBLAS.
pub struct Peers(Box<dyn Vendor>);

impl Peers {
    /// Loads the libraries for a queue's device. It fails in a build without the feature `peers`.
    pub fn open(queue: &Queue) -> Result<Self> {
        open(queue).map(Self)
    }

    pub(crate) fn vendor(&self) -> &dyn Vendor {
        &*self.0
    }
}

/// One way in which a vendor's library computes a case.
pub struct Peer {
    /// The name of the library, and then of the function.
    pub name: String,
    /// Whether the vendor documents the result as approximate, or the method is not backward
    /// stable. The peer then counts even if it fails the check.
    pub is_approximate: bool,
    /// Enqueues what undoes a call outside the workload. It is not timed.
    pub restore: Box<dyn Fn() -> Result<()>>,
    /// Enqueues the call.
    pub call: Box<dyn Fn() -> Result<()>>,
    /// Fetches what the last call wrote outside the workload.
    pub answer: Box<dyn Fn() -> Result<PeerAnswer>>,
}

/// The solution and the cost of one sparse solve, by Tessal or by the peer.
pub struct SparseRun<T> {
    pub x: Vec<T>,
    pub seconds: f64,
    /// The part of `seconds` that the numeric factorization took.
    pub factor_seconds: f64,
    pub peak_bytes: usize,
}

#[cfg(feature = "peers")]
impl Peer {
    fn new(name: String, call: impl Fn() -> Result<()> + 'static) -> Self {
        let answer = Box::new(|| Ok(PeerAnswer::default()));
        let restore = Box::new(|| Ok(()));
        Self { name, is_approximate: false, restore, call: Box::new(call), answer }
    }
}

/// Loads the libraries for the queue's backend.
#[cfg(feature = "peers")]
fn open(queue: &Queue) -> Result<Box<dyn Vendor>> {
    Ok(match &*queue.info().backend {
        "cpu" => Box::new(openblas::OpenBlas::open()?),
        "cuda" => Box::new(cuda::Cuda::open(queue)?),
        "opencl" => Box::new(clblast::ClBlast::open(queue)?),
        other => {
            return Err(Error::Input(format!("--peer knows no library for the backend {other}")));
        }
    })
}

#[cfg(not(feature = "peers"))]
fn open(_: &Queue) -> Result<Box<dyn Vendor>> {
    Err(not_built())
}

/// Returns ScaLAPACK with several block sizes, if the ranks are MPI processes on the CPU.
#[cfg(feature = "mpi")]
pub fn on_grid<'a, T: Field>(
    grid: &'a Grid,
    routine: &'a str,
) -> Result<Option<Vec<Contender<'a, T>>>> {
    match tessal_distributed::mpi::environment::is_initialized()
        && grid.queue().info().backend == "cpu"
    {
        #[cfg(feature = "peers")]
        true => scalapack::contenders(grid, routine).map(Some),
        #[cfg(not(feature = "peers"))]
        true => Err(not_built().within(routine)),
        false => Ok(None),
    }
}

#[cfg(not(feature = "mpi"))]
pub fn on_grid<'a, T: Field>(_: &'a Grid, _: &'a str) -> Result<Option<Vec<Contender<'a, T>>>> {
    Ok(None)
}

#[cfg(not(feature = "peers"))]
fn not_built() -> Error {
    Error::Input("--peer needs a build with it: cargo build --release --features peers".into())
}

/// Stands in for SuiteSparseQR in a build without peers, where it cannot be opened.
#[cfg(not(feature = "peers"))]
pub enum Spqr {}

#[cfg(not(feature = "peers"))]
impl Spqr {
    pub fn open() -> Result<Self> {
        Err(not_built())
    }

    pub fn solve<T>(
        &self,
        _: &tessal_core::sparse::SparseMatrix<T>,
        _: Option<&[usize]>,
        _: &[T],
    ) -> Result<Option<SparseRun<T>>> {
        match *self {}
    }
}
