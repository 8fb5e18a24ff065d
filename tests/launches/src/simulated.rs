//! A GPU that executes nothing, and checks the arguments of each launch.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tessal_core::device::{Info, Kind, Memory, Priority, Region, Stream};
use tessal_core::gpu::{Dispatch, Gpu, Limits, Runtime, Variant};
use tessal_core::{Context, Error, Queue, Result};

use crate::declaration::Declaration;

/// What a [`Simulated`] device has been asked to do.
#[derive(Default)]
pub struct Log {
    /// The number of launches.
    pub launches: AtomicUsize,
    /// The number of kernels loaded, allocations made and streams created.
    pub created: AtomicUsize,
    /// The op and the name of each variant that was launched.
    variants: Mutex<BTreeSet<(String, String)>>,
    kernels: Mutex<BTreeSet<String>>,
}

impl Log {
    pub(crate) fn has_launched(&self, op: &str, variant: &str) -> bool {
        self.variants.lock().unwrap().contains(&(op.to_owned(), variant.to_owned()))
    }

    /// The names of the kernel functions that were launched.
    pub(crate) fn kernels(&self) -> BTreeSet<String> {
        self.kernels.lock().unwrap().clone()
    }
}

/// A function that is given each program, and the name of its kernel.
pub type OnLoad = Box<dyn Fn(&str, &str) -> Result<()> + Send + Sync>;

/// A GPU on which a launch fails unless its arguments suit the kernel's declaration, and otherwise
/// does nothing. Its fields are what its [`Runtime`] reports.
#[allow(missing_docs, reason = "the fields are described by the methods of `Runtime`")]
pub struct Simulated {
    pub info: Info,
    pub limits: Limits,
    pub dialect: &'static str,
    pub variants: &'static [Variant],
    pub tables: Vec<&'static str>,
    /// A hook with which a test can give each program to a real compiler.
    pub on_load: Option<OnLoad>,
    pub log: Arc<Log>,
}

impl Simulated {
    /// A large device with plain launches, and only the portable variants.
    pub fn new(name: &str, kind: Kind) -> Self {
        Self {
            info: Info::new(name, kind, 1 << 36),
            limits: Limits::new(108, 1024, 48 << 10),
            dialect: "",
            variants: &[],
            tables: Vec::new(),
            on_load: None,
            log: Arc::default(),
        }
    }

    /// Opens a queue on the device.
    pub fn open(self) -> Queue {
        Context::new(Box::new(Gpu::new(self))).unwrap().queue().unwrap()
    }
}

/// A stream that does no work.
pub struct Idle;

// SAFETY: nothing is executed, and no test relies on a result.
unsafe impl Stream for Idle {
    unsafe fn write(&mut self, _: Region, _: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Sets every bit, so that sparse QR finds its columns live and goes on to solve.
    unsafe fn read(&mut self, _: Region, to: &mut [u8]) -> Result<()> {
        to.fill(u8::MAX);
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        Ok(())
    }
}

// SAFETY: nothing is executed, so the memory is never touched.
unsafe impl Runtime for Simulated {
    type Stream = Idle;
    type Kernel = Declaration;

    fn info(&self) -> &Info {
        &self.info
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn dialect(&self) -> &'static str {
        self.dialect
    }

    fn variants(&self) -> &'static [Variant] {
        self.variants
    }

    fn tuning_tables(&self) -> &[&'static str] {
        &self.tables
    }

    fn compiler(&self) -> Option<&str> {
        None
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        Ok(source.into())
    }

    fn load(&self, binary: &[u8], name: &str) -> Result<Declaration> {
        self.log.created.fetch_add(1, Ordering::Relaxed);
        let program = str::from_utf8(binary).expect("the binary is the program");
        if let Some(on_load) = &self.on_load {
            on_load(program, name)?;
        }
        Ok(Declaration::new(program, name))
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        self.log.created.fetch_add(1, Ordering::Relaxed);
        Ok(Memory::new(1 << 20, bytes, ()))
    }

    fn stream(&self, _: Priority) -> Result<Idle> {
        self.log.created.fetch_add(1, Ordering::Relaxed);
        Ok(Idle)
    }

    unsafe fn launch(&self, _: &mut Idle, kernel: &Declaration, dispatch: &Dispatch) -> Result<()> {
        let entry = dispatch.entry;
        let variant = (entry.routine().to_owned(), entry.variant().unwrap_or_default().to_owned());
        self.log.launches.fetch_add(1, Ordering::Relaxed);
        self.log.variants.lock().unwrap().insert(variant);
        self.log.kernels.lock().unwrap().insert(kernel.name.clone());
        kernel.check(dispatch.args).map_err(Error::device)
    }
}
