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
mod kernels;
mod plan;
mod portable;
mod runtime;

use std::sync::Arc;

use kernels::Kernels;
pub use plan::{Arg, Case, Grouping, Plan, Source, Variant};
pub use runtime::{Dispatch, Limits, Runtime};

use crate::device::{Device, Event, Info, Launch, Memory, Priority, Region, Stream};
use crate::op::{Element, Fill, Op, Operand, Operation};
use crate::tuning::Tuning;

use crate::{Error, Layout, Result, c64};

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

    fn stream(&self, priority: Priority) -> Result<Box<dyn Stream>> {
        let raw = self.0.runtime.stream(priority)?;
        Ok(Box::new(GpuStream { raw, workspaces: Vec::new(), kernels: self.0.clone() }))
    }

    fn prepare(&self, ops: &[Op], tuning: &Tuning) {
        let plans = ops.iter().filter_map(|op| plan(&self.0.runtime, op, tuning));
        self.0.build_all(plans.map(|plan| plan.form).collect());
    }

    fn tuning_tables(&self) -> &[&'static str] {
        self.0.runtime.tuning_tables()
    }
}

/// The plan of the first entry whose variant takes the op and fits the device.
fn plan(runtime: &impl Runtime, op: &Op, tuning: &Tuning) -> Option<Plan> {
    let limits = runtime.limits();
    tuning.matching(op.name(), op.precision(), op.shape()).find_map(|entry| {
        let name = entry.variant()?;
        let mut variants = runtime.variants().iter().chain(portable::VARIANTS);
        let variant =
            variants.find(|variant| variant.routine == op.name() && variant.name == name)?;
        (variant.plan)(&Case { op, entry, limits }).filter(|plan| plan.fits(limits))
    })
}

struct GpuStream<R: Runtime> {
    raw: R::Stream,
    /// The last is current. Outgrown ones are kept, since freeing them would have to wait.
    workspaces: Vec<Memory>,
    kernels: Arc<Kernels<R>>,
}

impl<R: Runtime> GpuStream<R> {
    /// # Safety
    /// As for [`Stream::launch`] of the op that the plan is for.
    unsafe fn run(&mut self, mut plan: Plan, tuning: &Tuning) -> Result<()> {
        let kernel = self.kernels.get(&plan.form)?;
        if let Some((position, bytes)) = plan.workspace {
            plan.args[position] = Arg::Memory(self.zeroed_workspace(bytes, tuning)?);
        }
        let runtime = &self.kernels.runtime;
        let most = runtime.limits().blocks;
        for first in (0..plan.blocks).step_by(most) {
            plan.args[0] = Arg::value(first as i64);
            let dispatch = Dispatch {
                blocks: most.min(plan.blocks - first),
                threads: plan.threads,
                dynamic_local_bytes: plan.dynamic_local_bytes,
                grouping: plan.grouping,
                args: &plan.args,
            };
            // SAFETY: a variant's plan keeps to the op's operands and its own workspace.
            unsafe { runtime.launch(&mut self.raw, &kernel, &dispatch) }?;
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
        let plan = plan(&self.kernels.runtime, op, tuning).ok_or_else(missing)?;
        // SAFETY: the caller's conditions are the same.
        unsafe { self.run(plan, tuning) }
    }

    fn zeroed_workspace(&mut self, bytes: usize, tuning: &Tuning) -> Result<usize> {
        let words = bytes.div_ceil(size_of::<u32>());
        let memory = match self.workspaces.last() {
            Some(memory) if memory.bytes() >= bytes => memory.clone(),
            _ => {
                let memory = self.kernels.runtime.alloc(bytes.next_power_of_two().max(1 << 18))?;
                self.workspaces.push(memory.clone());
                memory
            }
        };
        let handle = memory.handle();
        let layout = Layout::column_major(words, 1);
        let to = Operand::new(memory, Element::Index, layout);
        // SAFETY: only this stream uses its workspace.
        unsafe { self.run_part(&Fill::new(c64::ZERO, to).into(), tuning) }?;
        Ok(handle)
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

    fn sync(&mut self) -> Result<()> {
        self.raw.sync()
    }

    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        match plan(&self.kernels.runtime, op, tuning) {
            // SAFETY: the caller's conditions are the same.
            Some(plan) => unsafe { self.run(plan, tuning) }.map(|()| Launch::Accepted),
            None => Ok(Launch::Declined),
        }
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

impl<R: Runtime> Drop for GpuStream<R> {
    fn drop(&mut self) {
        if !self.workspaces.is_empty() {
            // A stream that fails here runs nothing more, so its workspace is free either way.
            let _ = self.raw.sync();
        }
    }
}
