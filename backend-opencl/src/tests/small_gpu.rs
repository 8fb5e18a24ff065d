//! Conformance on a stand-in for the GPU of a laptop or a phone: the first real device, described
//! as one, which refuses whatever such a GPU would.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tessal_conformance::{Effort, Options, Verdict};
use tessal_core::device::{Info, Kind, Memory, Priority};
use tessal_core::gpu::{Arg, Dispatch, Gpu, Limits, Runtime};
use tessal_core::{Context, Error, Matrix, Precision, Result, c64};

use super::has_device;
use crate::runtime::OpenCl;
use crate::stream::ClStream;

const THREADS: usize = 64;
const LOCAL_BYTES: u64 = 16 << 10;
/// The least `CL_DEVICE_MAX_PARAMETER_SIZE` of OpenCL's full profile.
const ARGUMENT_BYTES: usize = 1024;

struct SmallGpu {
    real: OpenCl,
    info: Info,
    limits: Limits,
    /// The most local memory that the driver has reported for a kernel.
    local_bytes_seen: Arc<AtomicU64>,
}

impl SmallGpu {
    /// Returns `None` if there is no OpenCL device, unless `TESSAL_REQUIRE` lists `opencl`.
    fn open() -> Option<Self> {
        if !has_device() {
            return None;
        }
        // As a GPU it would get the fused kernels, which take PoCL minutes to compile. Oclgrind
        // checks them.
        let mut info = Info::new("small", Kind::Cpu, 1 << 30);
        info.precisions.retain(|precision| precision.real() != Precision::F64);
        let limits = Limits::new(2, THREADS, LOCAL_BYTES as usize);
        let real = OpenCl::open(0).unwrap();
        Some(Self { real, info, limits, local_bytes_seen: Arc::default() })
    }

    fn context(self) -> Context {
        Context::new(Box::new(Gpu::new(self))).unwrap()
    }
}

fn require(holds: bool, what: &str) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::device(format!("a small GPU refuses {what}")))
}

// SAFETY: the real device does whatever this one does not refuse.
unsafe impl Runtime for SmallGpu {
    type Stream = ClStream;
    type Kernel = <OpenCl as Runtime>::Kernel;

    fn info(&self) -> &Info {
        &self.info
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn dialect(&self) -> &'static str {
        self.real.dialect()
    }

    fn tuning_tables(&self) -> &[&'static str] {
        self.real.tuning_tables()
    }

    /// Turns the disk cache off, so that every program passes through `compile`.
    fn compiler(&self) -> Option<&str> {
        None
    }

    /// Breaks every line that enables or names fp64. A program in which none survives the
    /// preprocessor is unchanged, so PoCL finds it in its cache.
    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        let source = source.replace("#pragma OPENCL EXTENSION cl_khr_fp64", "#error");
        self.real.compile(&source.replace("double", "no_such_type"))
    }

    fn load(&self, binary: &[u8], name: &str) -> Result<Self::Kernel> {
        let kernel = self.real.load(binary, name)?;
        let bytes = kernel.local_bytes as u64;
        self.local_bytes_seen.fetch_max(bytes, Ordering::Relaxed);
        require(bytes <= LOCAL_BYTES, "so much local memory").map(|()| kernel)
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        self.real.alloc(bytes)
    }

    fn stream(&self, priority: Priority) -> Result<ClStream> {
        self.real.stream(priority)
    }

    unsafe fn launch(
        &self,
        stream: &mut ClStream,
        kernel: &Self::Kernel,
        dispatch: &Dispatch,
    ) -> Result<()> {
        let bytes = |arg: &Arg| match arg {
            Arg::Value(bytes) => bytes.as_slice().len(),
            _ => size_of::<u64>(),
        };
        require(dispatch.threads <= THREADS, "so many threads")?;
        require(
            dispatch.args.iter().map(bytes).sum::<usize>() <= ARGUMENT_BYTES,
            "so many arguments",
        )?;
        // SAFETY: the caller vouches for the launch.
        unsafe { self.real.launch(stream, kernel, dispatch) }
    }
}

#[test]
fn the_defaults_fit_a_small_gpu_and_what_it_lacks_is_skipped() {
    let Some(gpu) = SmallGpu::open() else { return };
    let local_bytes_seen = gpu.local_bytes_seen.clone();
    // Oclgrind tries the other precisions within a small GPU's limits.
    let precisions = [Precision::F32, Precision::F64, Precision::C64];
    let options = Options::default().with_effort(Effort::Quick).with_precisions(precisions);
    let report = tessal_conformance::run(&gpu.context(), &options);
    assert!(report.is_success() && report.passed() > 0, "{report}");
    assert_eq!(report.host_fallbacks(), 0);
    for check in report.checks() {
        let skipped = matches!(check.verdict, Verdict::Skipped(_));
        assert_eq!(skipped, check.precision.real() == Precision::F64, "{check}");
    }
    assert!(report.skipped() > 0);
    assert!(local_bytes_seen.load(Ordering::Relaxed) > 0, "the driver reports no local memory");
}

#[test]
fn a_missing_precision_is_an_error_that_names_it() {
    let Some(gpu) = SmallGpu::open() else { return };
    let queue = gpu.context().queue().unwrap();
    let real = Matrix::from_column_major(&queue, 1, 1, &[1f64]).map(drop).unwrap_err();
    let complex = Matrix::<c64>::zeros(&queue, 1, 1).map(drop).unwrap_err();
    for (error, name) in [(real, "f64"), (complex, "c64")] {
        assert!(matches!(error, Error::UnsupportedPrecision { .. }), "{error}");
        assert_eq!(error.to_string(), format!("small does not support {name}"));
    }
}

#[test]
fn the_stand_in_refuses_fp64() {
    let Some(gpu) = SmallGpu::open() else { return };
    let program = |real| format!("__kernel void halve(__global float *x) {{ *x /= ({real})2; }}");
    gpu.compile(&program("float")).unwrap();
    assert!(gpu.compile(&program("double")).is_err());
    let with_dialect = |precision| format!("#define PRECISION_{precision} 1\n{}", gpu.dialect());
    gpu.compile(&(with_dialect("F32") + &program("float"))).unwrap();
    assert!(gpu.compile(&(with_dialect("F64") + &program("float"))).is_err());
}

#[test]
fn the_table_for_nvidia_suits_the_portable_kernels() {
    let Some(gpu) = SmallGpu::open() else { return };
    let lines = include_str!("../../tuning/nvidia.toml").lines();
    let unscoped = Vec::from_iter(lines.filter(|line| !line.starts_with("scope"))).join("\n");
    let tuning = gpu.context().tuning().keeping(|_| false).with_table(&unscoped).unwrap();
    assert_eq!(tuning.entries().len(), unscoped.matches("[[entry]]").count());
}
