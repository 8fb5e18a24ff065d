//! The [`Device`] that a GPU backend's [`Runtime`] becomes.

use std::fmt;
use std::sync::Arc;

use super::choice::variants;
use super::dry_run::NeededKernels;
use super::kernels::{Kernels, empty_form};
use super::runtime::Runtime;
use super::stream::GpuStream;
use super::variant::Variant;
use crate::backend::tuning::Space;
use crate::backend::{Device, DryRun, Info, Memory, Priority, Stream};
use crate::base::{Error, Result};

/// A device that runs compiled kernels through a [`Runtime`].
pub struct Gpu<R: Runtime>(Arc<Kernels<R>>);

impl<R: Runtime> Gpu<R> {
    /// A device whose compiled kernels are kept in the folder that `TESSAL_CACHE` names, or in the
    /// user's cache folder, or nowhere if the variable is `off`.
    pub fn new(runtime: R) -> Self {
        Self(Arc::new(Kernels::new(runtime)))
    }

    /// Returns the device if an empty kernel compiles and loads on it, and otherwise the reason why
    /// it cannot work.
    pub fn probed(self) -> Result<Self> {
        match self.0.build(&empty_form()) {
            Err(Error::KernelRefused { cause }) => Err(Error::device(cause)),
            built => built.map(drop).map(|()| self),
        }
    }
}

// SAFETY: `Runtime` makes the promises of `Device` about its memory.
unsafe impl<R: Runtime> Device for Gpu<R> {
    fn info(&self) -> &Info {
        self.0.runtime.info()
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        self.0.runtime.alloc(bytes)
    }

    fn alloc_pinned(&self, bytes: usize) -> Result<Memory> {
        self.0.runtime.alloc_pinned(bytes)
    }

    fn stream(&self, priority: Priority) -> Result<Box<dyn Stream>> {
        let raw = self.0.runtime.stream(priority)?;
        Ok(Box::new(GpuStream { raw, kernels: self.0.clone() }))
    }

    unsafe fn adopt(&self, native: usize) -> Result<Box<dyn Stream>> {
        // SAFETY: `Runtime::adopt` has the conditions of this function.
        let raw = unsafe { self.0.runtime.adopt(native) }?;
        Ok(Box::new(GpuStream { raw, kernels: self.0.clone() }))
    }

    unsafe fn may_own(&self, handle: usize) -> bool {
        // SAFETY: `Runtime::may_own` has the conditions of this function.
        unsafe { self.0.runtime.may_own(handle) }
    }

    fn with_current(&self, call: &mut dyn FnMut()) -> Result<()> {
        self.0.runtime.with_current(call)
    }

    fn dry_run(&self) -> Option<Box<dyn DryRun>> {
        Some(Box::new(NeededKernels::new(self.0.clone())))
    }

    fn takes_mixed(&self) -> bool {
        true
    }

    fn tuning_spaces(&self) -> Vec<Space> {
        variants(&self.0.runtime).map(Variant::space).collect()
    }

    fn tuning_tables(&self) -> &[&'static str] {
        self.0.runtime.tuning_tables()
    }
}

impl<R: Runtime> fmt::Debug for Gpu<R> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Gpu").field("info", self.info()).finish_non_exhaustive()
    }
}
