//! The layer that all GPU backends share.
//!
//! A backend supplies a [`Runtime`]: memory, streams, a compiler and a launch. [`Gpu`] makes a
//! [`Device`] of it. For each op it goes through the tuning entries that fit, asks the [`Variant`]
//! that each names for a [`Plan`], and launches the first that it gets. Kernels are compiled on
//! first use and kept on disk.
//!
//! A program is its defines, the backend's dialect header, `kernels/scalar.h`, `kernels/matrix.h`
//! and the kernel. Portable kernels keep to the C that OpenCL 1.2, CUDA and HIP share.

mod cache;
mod dry_run;
mod kernels;
mod plan;
mod portable;
mod runtime;

use std::fmt;
use std::sync::Arc;

pub use plan::{Arg, Bytes, Case, Grouping, Plan, Source, Variant};
pub(crate) use portable::VARIANTS as PORTABLE;
pub use runtime::{Dispatch, Limits, Runtime};

use self::dry_run::Needs;
use self::kernels::Kernels;
use self::plan::Scratch;
use crate::backend::tuning::{Entry, Space, Tuning};
use crate::backend::{
    Device, DryRun, Element, Event, Info, Launch, Memory, Operand, Operation, Output, Priority,
    Region, Stream,
};
use crate::base::{Error, Layout, Result, c64};
use crate::families;
use crate::families::Op;

/// A device that runs compiled kernels through a [`Runtime`].
pub struct Gpu<R: Runtime>(Arc<Kernels<R>>);

impl<R: Runtime> Gpu<R> {
    /// A device whose kernels are kept in the folder that `TESSAL_CACHE` names, or in the user's
    /// cache folder, or nowhere if the variable is `off`.
    pub fn new(runtime: R) -> Self {
        Self(Arc::new(Kernels::new(runtime)))
    }
}

// SAFETY: `Runtime` makes the same promise of its memory.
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
        // SAFETY: the conditions are the same.
        let raw = unsafe { self.0.runtime.adopt(native) }?;
        Ok(Box::new(GpuStream { raw, kernels: self.0.clone() }))
    }

    unsafe fn may_own(&self, handle: usize) -> bool {
        // SAFETY: the conditions are the same.
        unsafe { self.0.runtime.may_own(handle) }
    }

    fn dry_run(&self) -> Option<Box<dyn DryRun>> {
        Some(Box::new(Needs::new(self.0.clone())))
    }

    fn takes_mixed(&self) -> bool {
        true
    }

    fn tuning_spaces(&self) -> Vec<Space> {
        let own = self.0.runtime.variants().iter().map(|variant| variant.space);
        own.chain(families::portable_variants().map(Variant::space)).collect()
    }

    fn tuning_tables(&self) -> &[&'static str] {
        self.0.runtime.tuning_tables()
    }
}

/// The plans of the entries whose variants take the op and fit the device, best first.
pub(super) fn plans<'a>(
    runtime: &'a impl Runtime,
    op: &'a Op,
    tuning: &'a Tuning,
) -> impl Iterator<Item = (&'a Entry, Plan)> {
    let (limits, entries) =
        (runtime.limits(), tuning.matching(op.name(), op.precision(), op.shape()));
    entries.filter(|entry| entry.variant().is_some()).filter_map(move |entry| {
        let mut variants = runtime.variants().iter().chain(families::portable_variants());
        let variant = variants.find(|variant| variant.space.is_for(entry))?;
        let plan = (variant.plan)(&Case { op, entry, limits })?;
        plan.fits(limits).then_some((entry, plan))
    })
}

/// The op that zeroes scratch.
pub(super) fn clearing(scratch: &Memory, bytes: usize) -> Op {
    let words = Layout::column_major(bytes / size_of::<u32>(), 1);
    // SAFETY: a plan's scratch is that launch's alone.
    let words =
        unsafe { Output::assume_exclusive(Operand::new(scratch.clone(), Element::Index, words)) };
    families::Fill::new(c64::ZERO, words).into()
}

struct GpuStream<R: Runtime> {
    raw: R::Stream,
    kernels: Arc<Kernels<R>>,
}

impl<R: Runtime> GpuStream<R> {
    /// The first plan, passing over any of the user's that does not compile: a file may have been
    /// edited, or outlived the driver that it was tuned with.
    fn plan(&self, op: &Op, tuning: &Tuning) -> Option<Plan> {
        let usable =
            plans(&self.kernels.runtime, op, tuning).find(|(entry, plan)| match entry.source() {
                crate::backend::tuning::Source::File(path) => self.kernels.builds(&plan.form, path),
                _ => true,
            });
        usable.map(|(_, plan)| plan)
    }

    /// # Safety
    /// As for [`Stream::launch`] of the op that the plan is for, which has been given any scratch.
    unsafe fn run(&mut self, mut plan: Plan, tuning: &Tuning) -> Result<()> {
        let (kernel, runtime) = (self.kernels.get(&plan.form)?, &self.kernels.runtime);
        let most = runtime.limits().blocks;
        let (first, [passes, blocks]) = (plan.blocks, plan.later_passes);
        let later = (0..passes).map(|pass| first + pass * blocks..first + (pass + 1) * blocks);
        for pass in std::iter::once(0..first).chain(later) {
            for first in pass.clone().step_by(most) {
                plan.args[0] = Arg::value(first as i64);
                let dispatch = Dispatch {
                    blocks: most.min(pass.end - first),
                    threads: plan.threads,
                    dynamic_local_bytes: plan.dynamic_local_bytes,
                    grouping: plan.grouping,
                    args: &plan.args,
                };
                // SAFETY: a variant's plan keeps to the op's operands and its own scratch.
                unsafe { runtime.launch(&mut self.raw, &kernel, &dispatch) }?;
            }
        }
        // SAFETY: the sequel is part of the same op.
        plan.sequel.map_or(Ok(()), |op| unsafe { self.run_part(&op, tuning) })
    }

    /// Launches a part of an op that has been accepted, and so can no longer be declined.
    ///
    /// # Safety
    /// As for [`Stream::launch`].
    unsafe fn run_part(&mut self, op: &Op, tuning: &Tuning) -> Result<()> {
        let missing =
            || Error::Tuning { cause: format!("no entry for `{}` fits the device", op.name()) };
        let plan = self.plan(op, tuning).filter(|plan| plan.scratch.is_none());
        // SAFETY: the caller's conditions are the same.
        unsafe { self.run(plan.ok_or_else(missing)?, tuning) }
    }
}

// SAFETY: the runtime's stream keeps the order, and the variants compute their ops.
unsafe impl<R: Runtime> Stream for GpuStream<R> {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        // SAFETY: the caller's conditions are the same.
        unsafe { self.raw.write(to, from) }
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller's conditions are the same.
        unsafe { self.raw.read(from, to) }
    }

    unsafe fn fetch(
        &mut self,
        to: Region,
        peer: &Info,
        from: Region,
        bytes: usize,
    ) -> Result<bool> {
        // SAFETY: the caller's conditions are the same.
        unsafe { self.raw.fetch(to, peer, from, bytes) }
    }

    fn sync(&mut self) -> Result<()> {
        self.raw.sync()
    }

    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        match self.plan(op, tuning) {
            Some(Plan { scratch: Some(needed), .. }) => Ok(Launch::NeedsScratch(needed.bytes)),
            // SAFETY: the caller's conditions are the same.
            Some(plan) => unsafe { self.run(plan, tuning) }.map(|()| Launch::Accepted),
            None => Ok(Launch::Declined),
        }
    }

    unsafe fn launch_with(&mut self, op: &Op, tuning: &Tuning, scratch: &Memory) -> Result<Launch> {
        let Some(mut plan) = self.plan(op, tuning) else {
            return Ok(Launch::Declined);
        };
        if let Some(Scratch { position, bytes, zeroed }) = plan.scratch {
            plan.args[position] = Arg::Memory(scratch.handle());
            if zeroed {
                // SAFETY: the scratch is this op's, and as large as the same plan asked.
                unsafe { self.run_part(&clearing(scratch, bytes), tuning) }?;
            }
        }
        // SAFETY: the caller's conditions are the same.
        unsafe { self.run(plan, tuning) }.map(|()| Launch::Accepted)
    }

    fn record(&mut self) -> Result<Event> {
        self.raw.record()
    }

    fn wait(&mut self, event: &Event) -> Result<()> {
        self.raw.wait(event)
    }

    fn native(&self) -> Option<usize> {
        self.raw.native()
    }
}

impl<R: Runtime> fmt::Debug for Gpu<R> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Gpu").field("info", self.info()).finish_non_exhaustive()
    }
}
