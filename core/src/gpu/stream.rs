//! A stream that runs ops by launching their plans.

use std::sync::Arc;

use super::arg::Arg;
use super::call::KernelCall;
use super::choice::plans;
use super::kernels::Kernels;
use super::plan::{Plan, Step};
use super::runtime::{Dispatch, Runtime};
use crate::backend::tuning::{Entry, Source, Tuning};
use crate::backend::{Event, Info, Launch, Memory, Operation, Region, Stream};
use crate::base::{Error, Result};
use crate::families::Op;

/// Adds ops to a runtime's stream, and forwards everything else to it.
pub(super) struct GpuStream<R: Runtime> {
    pub raw: R::Stream,
    pub kernels: Arc<Kernels<R>>,
}

impl<R: Runtime> GpuStream<R> {
    /// The best plan for an op, and its entry. An entry of the user's file is passed over if its
    /// kernel does not compile: the file may have been edited, or have outlived the GPU driver that
    /// it was tuned with.
    fn plan<'a>(&self, op: &Op, tuning: &'a Tuning) -> Option<(&'a Entry, Plan)> {
        plans(&self.kernels.runtime, op, tuning).find(|(entry, plan)| match entry.source() {
            Source::File(path) => plan.forms().all(|form| self.kernels.builds(form, path)),
            _ => true,
        })
    }

    /// Enqueues the steps of a plan.
    ///
    /// # Safety
    /// The conditions of [`Stream::launch`] hold for the plan's op, and `scratch` is what the plan
    /// asks for.
    unsafe fn run(
        &mut self,
        entry: &Entry,
        plan: Plan,
        scratch: Option<&Memory>,
        tuning: &Tuning,
    ) -> Result<()> {
        // SAFETY: each step is a part of the op that the caller vouches for.
        plan.steps.into_iter().try_for_each(|step| unsafe {
            match step {
                Step::Kernel(call) => self.run_call(entry, call, scratch),
                Step::Op(op) => self.run_part(&op, tuning),
            }
        })
    }

    /// Enqueues the launches of a call. A grid that is too large for the device is cut into pieces.
    ///
    /// # Safety
    /// The conditions of [`run`](Self::run) hold for the call's plan.
    unsafe fn run_call(
        &mut self,
        entry: &Entry,
        mut call: KernelCall,
        scratch: Option<&Memory>,
    ) -> Result<()> {
        let kernel = self.kernels.get(&call.form)?;
        let runtime = &self.kernels.runtime;
        let most_blocks = runtime.limits().blocks;
        if let Some((index, scratch)) = call.scratch_argument.zip(scratch) {
            call.args[index] = Arg::Memory(scratch.handle());
        }
        for launch in 0..call.launches {
            let start = call.first_block + launch * call.blocks;
            let end = start + call.blocks;
            for first_block in (start..end).step_by(most_blocks) {
                call.args[0] = Arg::value(first_block as i64);
                let dispatch = Dispatch {
                    blocks: most_blocks.min(end - first_block),
                    threads: call.threads,
                    dynamic_local_bytes: call.dynamic_local_bytes,
                    grouping: call.grouping,
                    args: &call.args,
                    entry,
                };
                // SAFETY: a variant's plan keeps to the op's operands and the plan's scratch.
                unsafe { runtime.launch(&mut self.raw, &kernel, &dispatch) }?;
            }
        }
        Ok(())
    }

    /// Enqueues an op that is a part of an accepted one, and so can no longer be declined.
    ///
    /// # Safety
    /// The conditions of [`Stream::launch`] hold.
    unsafe fn run_part(&mut self, op: &Op, tuning: &Tuning) -> Result<()> {
        let missing =
            || Error::Tuning { cause: format!("no entry for `{}` fits the device", op.name()) };
        let planned = self.plan(op, tuning).filter(|(_, plan)| plan.scratch().bytes == 0);
        let (entry, plan) = planned.ok_or_else(missing)?;
        // SAFETY: the caller vouches for the op, and the plan needs no scratch.
        unsafe { self.run(entry, plan, None, tuning) }
    }
}

// SAFETY: the runtime's stream keeps the order, and the variants compute their ops.
unsafe impl<R: Runtime> Stream for GpuStream<R> {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region.
        unsafe { self.raw.write(to, from) }
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region.
        unsafe { self.raw.read(from, to) }
    }

    unsafe fn fetch(
        &mut self,
        to: Region,
        peer: &Info,
        from: Region,
        bytes: usize,
    ) -> Result<bool> {
        // SAFETY: the caller vouches for the regions.
        unsafe { self.raw.fetch(to, peer, from, bytes) }
    }

    fn sync(&mut self) -> Result<()> {
        self.raw.sync()
    }

    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        let Some((entry, plan)) = self.plan(op, tuning) else { return Ok(Launch::Declined) };
        match plan.scratch().bytes {
            // SAFETY: the caller vouches for the op, and the plan needs no scratch.
            0 => unsafe { self.run(entry, plan, None, tuning) }.map(|()| Launch::Accepted),
            bytes => Ok(Launch::NeedsScratch(bytes)),
        }
    }

    unsafe fn launch_with(&mut self, op: &Op, tuning: &Tuning, scratch: &Memory) -> Result<Launch> {
        let Some((entry, plan)) = self.plan(op, tuning) else { return Ok(Launch::Declined) };
        if let Some(clearing) = plan.scratch().clearing(scratch) {
            // SAFETY: the scratch is this op's, and as large as the same plan asked in `launch`.
            unsafe { self.run_part(&clearing, tuning) }?;
        }
        // SAFETY: the caller vouches for the op and its scratch.
        unsafe { self.run(entry, plan, Some(scratch), tuning) }.map(|()| Launch::Accepted)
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
