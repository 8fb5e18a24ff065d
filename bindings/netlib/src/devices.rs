//! The choice of a device for a call.

use std::path::Path;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use tessal::device::Kind;
use tessal::tuning::OFFLOAD;
use tessal::tuning::Shape;
use tessal::{Context, Error, Precision, Result, registry};
use tessal_backend_cpu::Cpu;

use crate::op_counts;

/// The process's [`Devices`], once a call has made them. A forked child makes them afresh, since a
/// thread that it lacks may hold a lock in its parent's.
static OF_PROCESS: AtomicPtr<Devices> = AtomicPtr::new(ptr::null_mut());
/// Whether this process or an ancestor has looked for a GPU, which starts its driver.
static DRIVER_STARTED: AtomicBool = AtomicBool::new(false);
/// Whether an ancestor started a driver. No driver survives a fork.
static DRIVER_LOST: AtomicBool = AtomicBool::new(false);

extern "C" fn after_fork_in_child() {
    OF_PROCESS.store(ptr::null_mut(), Release);
    DRIVER_LOST.store(DRIVER_STARTED.load(Acquire), Release);
}

/// Which calls leave the CPU backend.
#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    Never,
    /// The calls that repay their transfers, if the other device is a GPU.
    WhenItPays,
    Always,
}

/// What each call prints, as `TESSAL_TRACE` asks.
#[derive(Clone, Copy, PartialEq)]
pub enum Trace {
    Off,
    /// The device on which the call ran.
    Device,
    /// The device, and the count of each op that the call launched.
    Ops,
}

impl Trace {
    pub fn of_environment() -> Self {
        match std::env::var_os("TESSAL_TRACE").unwrap_or_default().to_str() {
            Some("" | "0") => Self::Off,
            Some("2") => Self::Ops,
            _ => Self::Device,
        }
    }

    /// Wraps a device so that it counts its ops, if they are traced.
    fn instrument(self, context: Context) -> Result<Context> {
        if self == Self::Ops { op_counts::counting(context) } else { Ok(context) }
    }
}

/// The work and the traffic of a call.
pub struct Cost {
    pub precision: Precision,
    pub shape: Shape,
    pub flops: f64,
    /// The bytes that would go to another device and back.
    pub bytes: f64,
}

impl Cost {
    /// Whether the call passes the `offload` entry in a context's tuning tables, if they have one.
    fn passes_crossover_of(&self, context: &Context) -> bool {
        let least = OFFLOAD.parameters(context.tuning(), self.precision, self.shape);
        self.flops >= 1e6 * least.least_mflop.unwrap_or(0) as f64
            && self.flops >= self.bytes * least.least_flops_a_byte.unwrap_or(0) as f64
    }
}

/// The CPU backend, and one other device that is opened when a call first needs it.
pub struct Devices {
    cpu: Context,
    policy: Policy,
    /// No call with less work passes the CPU's crossover.
    least_flops: f64,
    /// Opens the other device.
    open: Box<dyn Fn() -> Result<Context> + Send + Sync>,
    /// The other device once it has been tried, or `None` if it could not be opened.
    other: OnceLock<Option<Context>>,
    warned: AtomicBool,
    pub trace: Trace,
}

impl Devices {
    pub fn new(
        policy: Policy,
        open: impl Fn() -> Result<Context> + Send + Sync + 'static,
    ) -> Result<Self> {
        let trace = Trace::of_environment();
        // The registry's context would be shared with a forked child.
        let cpu = trace.instrument(Context::new(Box::new(Cpu::new()))?)?;
        let crossovers = cpu.tuning().entries().iter().filter(|entry| entry.routine() == "offload");
        let least_mflop = crossovers.filter_map(|entry| entry.param("least_mflop")).min();
        Ok(Self {
            least_flops: 1e6 * least_mflop.unwrap_or(0) as f64,
            cpu,
            policy,
            open: Box::new(move || trace.instrument(open()?)),
            other: OnceLock::new(),
            warned: AtomicBool::new(false),
            trace,
        })
    }

    /// Returns the process's devices, which the first call makes as the environment asks.
    pub fn of_process() -> Result<&'static Self> {
        static WATCHING_FORKS: AtomicBool = AtomicBool::new(false);
        // SAFETY: what is stored there is never freed.
        if let Some(devices) = unsafe { OF_PROCESS.load(Acquire).as_ref() } {
            return Ok(devices);
        }
        if !WATCHING_FORKS.swap(true, AcqRel) {
            // SAFETY: the handler only uses atomics, as is allowed after a fork.
            unsafe { libc::pthread_atfork(None, None, Some(after_fork_in_child)) };
        }
        let policy = match std::env::var_os("TESSAL_DEVICE").unwrap_or_default().to_str() {
            Some("") => Policy::WhenItPays,
            Some("cpu" | "cpu:0") => Policy::Never,
            _ => Policy::Always,
        };
        let fresh = Box::into_raw(Box::new(Self::new(policy, open_best)?));
        if OF_PROCESS.compare_exchange(ptr::null_mut(), fresh, AcqRel, Acquire).is_err() {
            // SAFETY: another thread came first, so nothing else has seen this box.
            drop(unsafe { Box::from_raw(fresh) });
        }
        Self::of_process()
    }

    /// The CPU backend.
    pub fn cpu(&self) -> &Context {
        &self.cpu
    }

    /// Whether a call may pass the crossover, if none of its sizes is over `order`.
    pub fn may_offload(&self, order: u32) -> bool {
        /// The most operations that any routine counts, over the cube of its order.
        const MOST_WORK: f64 = 40.0;
        MOST_WORK * f64::from(order).powi(3) >= self.least_flops
    }

    /// Returns the other device, if a call is to go there. The CPU's tables are asked first, so
    /// that small calls start no driver.
    pub fn offload(&self, cost: &Cost) -> Option<&Context> {
        match self.policy {
            Policy::Always => self.other(),
            Policy::WhenItPays
                if cost.flops >= self.least_flops && cost.passes_crossover_of(&self.cpu) =>
            {
                self.other().filter(|other| {
                    other.info().kind == Kind::Gpu
                        && other.info().precisions.contains(&cost.precision)
                        && cost.passes_crossover_of(other)
                })
            }
            _ => None,
        }
    }

    fn other(&self) -> Option<&Context> {
        self.other
            .get_or_init(|| (self.open)().map_err(|error| self.warn_of_failure(&error)).ok())
            .as_ref()
    }

    /// Warns, once, that the other device has failed. It says nothing if a GPU that was chosen
    /// automatically is out of memory.
    pub fn warn_of_failure(&self, error: &Error) {
        let quiet = self.policy != Policy::Always && matches!(error, Error::OutOfMemory { .. });
        if !quiet && !self.warned.swap(true, Relaxed) {
            crate::print_line(format_args!("using the CPU instead: {error}"));
        }
    }
}

/// Whether `TESSAL_DEVICE` is set, which makes Tessal run every call that it can.
pub fn is_forced() -> bool {
    std::env::var_os("TESSAL_DEVICE").is_some_and(|name| !name.is_empty())
}

/// Whether the system may have a GPU, by the files of its kernel's drivers.
fn may_have_gpu() -> bool {
    const FILES: [&str; 6] = ["dri/renderD128", "nvidiactl", "kfd", "dxg", "mali0", "kgsl-3d0"];
    !cfg!(target_os = "linux") || FILES.iter().any(|file| Path::new("/dev").join(file).exists())
}

/// Opens the best device, or the CPU again if there is no other to use.
fn open_best() -> Result<Context> {
    let no_other = || Context::new(Box::new(Cpu::new()));
    if DRIVER_LOST.load(Acquire) {
        return match is_forced() {
            true => Err(Error::device("a forked process cannot use its parent's driver")),
            false => no_other(),
        };
    }
    DRIVER_STARTED.store(true, Release);
    if is_forced() || may_have_gpu() {
        return registry::best();
    }
    // Listing OpenCL's devices would load a compiler for the CPU, which can take longer than the call.
    registry::open("cuda").or_else(|_| registry::open("hip")).or_else(|_| no_other())
}
