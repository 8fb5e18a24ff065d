//! The peers of a CUDA device: cuBLAS, cuSOLVER and cuSPARSE, on Tessal's stream.

mod cublas;
mod cusolver;
mod cusparse;

use tessal_backend_cuda::find_library;
use tessal_conformance::Workload;
use tessal_core::{Buffer, Layout, Precision, Queue};

use super::library::{Blas, Library, invoke};
use super::{Peer, Vendor};
use crate::case::Case;
use crate::{Error, Result};

// `cublasOperation_t`, `cublasFillMode_t`, `cublasSideMode_t` and `cublasDiagType_t`.
const PLAIN: i32 = 0;
const TRANSPOSED: i32 = 1;
const LOWER: i32 = 0;
const UPPER: i32 = 1;
const LEFT: i32 = 0;
const NON_UNIT: i32 = 0;

/// A library's handle, bound to Tessal's stream. It lasts to the process's end.
#[derive(Clone, Copy)]
struct Handle {
    library: Library,
    raw: usize,
}

pub struct Cuda {
    queue: Queue,
    cublas: cublas::Cublas,
    cusolver: cusolver::Solver,
    cusparse: Handle,
}

impl Cuda {
    /// Loads the libraries, and makes the stream's context current on this thread for them.
    /// Tessal's calls leave it current.
    pub fn open(queue: &Queue) -> Result<Self> {
        let stream =
            queue.native_stream().ok_or(Error::Device("the queue has no CUDA stream".into()))?;
        let driver = Library::open("CUDA", ["libcuda.so.1"], "install NVIDIA's driver")?;
        let mut context = 0;
        // SAFETY: these are the prototypes in cuda.h, and `queue` keeps the context alive.
        unsafe {
            invoke!(driver, "cuStreamGetCtx", stream => usize, &mut context => &mut usize)?;
            invoke!(driver, "cuCtxSetCurrent", context => usize)?;
        }
        let open_handle = |title, files: &[&str], [create, set_stream]: [&str; 2]| -> Result<_> {
            let remedy = "install the CUDA toolkit, or pip's nvidia-cublas and nvidia-cusolver";
            let library = Library::open(title, find_library(files), remedy)?;
            let mut handle = 0;
            // SAFETY: both libraries have these prototypes, and the stream is the current context's.
            unsafe {
                invoke!(library, create, &mut handle => &mut usize)?;
                invoke!(library, set_stream, handle => usize, stream => usize)?;
            }
            Ok(Handle { library, raw: handle })
        };
        let cublas = cublas::Cublas::new(|| {
            open_handle(
                "cuBLAS",
                &["libcublas.so.13", "libcublas.so.12"],
                ["cublasCreate_v2", "cublasSetStream_v2"],
            )
        })?;
        let cusolver = open_handle(
            "cuSOLVER",
            &["libcusolver.so.12", "libcusolver.so.11"],
            ["cusolverDnCreate", "cusolverDnSetStream"],
        )?;
        let cusolver = cusolver::Solver::new(cusolver, cublas.plain)?;
        // cuSOLVER itself needs this library.
        let cusparse = open_handle(
            "cuSPARSE",
            &["libcusparse.so.12"],
            ["cusparseCreate", "cusparseSetStream"],
        )?;
        Ok(Self { queue: queue.clone(), cublas, cusolver, cusparse })
    }
}

impl Vendor for Cuda {
    fn peers(&self, case: &Case, workload: &Workload) -> Result<Vec<Peer>> {
        let Some(blas) = Blas::new(case, workload)? else { return Ok(Vec::new()) };
        match blas.routine {
            "gtsv" => return Ok(cusparse::peers(self.cusparse, &self.queue, &blas)),
            "gbsv" | "pbsv" | "ptsv" => return Ok(Vec::new()),
            _ => {}
        }
        match self.cusolver.peers(&self.queue, &blas, workload.input_indices())? {
            Some(peers) => Ok(peers),
            None => self.cublas.peers(&self.queue, &blas),
        }
    }
}

/// The `cudaDataType` of a precision.
fn data_type(precision: Precision) -> i32 {
    match precision {
        Precision::F32 => 0,
        Precision::F64 => 1,
        Precision::F16 => 2,
        Precision::C32 => 4,
        Precision::C64 => 5,
        Precision::Bf16 => 14,
        other => unreachable!("no peer is offered {other}"),
    }
}

/// The address of a workspace on the device.
fn address(buffer: &Buffer<f32>) -> Result<usize> {
    Ok(buffer.view(Layout::column_major(0, 0))?.operand().address(0))
}
