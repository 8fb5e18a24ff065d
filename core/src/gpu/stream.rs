//! A stream that runs ops by launching their plans.

use std::sync::Arc;

use super::arg::Arg;
use super::call::KernelCall;
use super::choice::{Choice, choose};
use super::kernels::{Kernels, Loaded};
use super::plan::Step;
use super::runtime::{Dispatch, Runtime};
use crate::backend::tuning::{Entry, Tuning};
use crate::backend::{Event, Info, Launch, Memory, Operation, Region, Stream};
use crate::base::{Error, Result};
use crate::families::Op;

/// Adds ops to a runtime's stream, and forwards everything else to it.
pub(super) struct GpuStream<R: Runtime> {
    pub raw: R::Stream,
    pub kernels: Arc<Kernels<R>>,
}

impl<R: Runtime> GpuStream<R> {
    /// Enqueues an op by the best plan that the device takes. `scratch` is what an earlier call
    /// for this op asked for.
    ///
    /// # Safety
    /// The conditions of [`Stream::launch`] hold, and those of [`Stream::launch_with`] for any
    /// scratch.
    unsafe fn run(&mut self, op: &Op, tuning: &Tuning, scratch: Option<&Memory>) -> Result<Launch> {
        loop {
            let kernel_for = |entry: &Entry, call: &KernelCall| {
                self.kernels.launchable(&call.form, &call.demands(), entry.source())
            };
            let Some(choice) = choose(&self.kernels.runtime, op, tuning, kernel_for)? else {
                return Ok(Launch::Declined);
            };
            let needed = choice.plan.scratch();
            if needed.bytes > scratch.map_or(0, Memory::bytes) {
                return Ok(Launch::NeedsScratch(needed.bytes));
            }
            if let Some(clearing) = scratch.and_then(|scratch| needed.clearing(scratch)) {
                // SAFETY: the scratch is this op's, and large enough.
                unsafe { self.run_part(&clearing, tuning) }?;
            }
            // SAFETY: the caller vouches for the op and its scratch.
            if unsafe { self.run_plan(choice, scratch, tuning) }? {
                return Ok(Launch::Accepted);
            }
        }
    }

    /// Enqueues the steps of a plan. It returns false if the device refuses the first launch. Then
    /// nothing has been done, and the op will get another plan.
    ///
    /// # Safety
    /// The conditions of [`run`](Self::run) hold for the plan's op, and `scratch` is what the plan
    /// asks for.
    unsafe fn run_plan(
        &mut self,
        Choice { entry, plan, kernels }: Choice<Arc<Loaded<R::Kernel>>>,
        scratch: Option<&Memory>,
        tuning: &Tuning,
    ) -> Result<bool> {
        let (mut kernels, mut has_started) = (kernels.iter(), false);
        for step in plan.steps {
            let call = match step {
                Step::Kernel(call) => call,
                Step::Op(op) => {
                    // SAFETY: each step is a part of the op that the caller vouches for.
                    unsafe { self.run_part(&op, tuning) }?;
                    continue;
                }
            };
            let (loaded, demands) = (kernels.next().expect("each call has one"), call.demands());
            // SAFETY: the call is a part of the op, and its kernel is of its form.
            match unsafe { self.run_call(entry, &loaded.kernel, call, scratch, &mut has_started) } {
                Err(Error::KernelRefused { cause }) => {
                    loaded.note_refusal(demands);
                    tracing::debug!("passing over an entry for {}: {cause}", entry.routine());
                    return if has_started { Err(Error::device(cause)) } else { Ok(false) };
                }
                launched => launched?,
            }
        }
        Ok(true)
    }

    /// Enqueues the launches of a call. A grid that is too large for the device is cut into pieces.
    /// `has_started` is set once a launch is enqueued.
    ///
    /// # Safety
    /// The conditions of [`run_plan`](Self::run_plan) hold for the call's plan.
    unsafe fn run_call(
        &mut self,
        entry: &Entry,
        kernel: &R::Kernel,
        mut call: KernelCall,
        scratch: Option<&Memory>,
        has_started: &mut bool,
    ) -> Result<()> {
        let runtime = &self.kernels.runtime;
        let most_blocks = runtime.limits().blocks;
        if let Some((index, scratch)) = call.scratch_argument.zip(scratch) {
            call.args[index] = Arg::Memory(scratch.handle());
        }
        if let Some(index) = call.stall_argument {
            call.args[index] = Arg::Memory(runtime.stall_flag());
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
                unsafe { runtime.launch(&mut self.raw, kernel, &dispatch) }?;
                *has_started = true;
            }
        }
        Ok(())
    }

    /// Enqueues an op that is a part of an accepted one, and so can no longer be declined.
    ///
    /// # Safety
    /// The conditions of [`Stream::launch`] hold.
    unsafe fn run_part(&mut self, op: &Op, tuning: &Tuning) -> Result<()> {
        // SAFETY: the caller vouches for the op.
        match unsafe { self.run(op, tuning, None) } {
            Ok(Launch::Accepted) => Ok(()),
            Ok(_) => Err(Error::Tuning {
                cause: format!("no entry for `{}` fits the device", op.name()),
            }),
            Err(Error::KernelRefused { cause }) => Err(Error::device(cause)),
            Err(error) => Err(error),
        }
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
        // SAFETY: the caller vouches for the op.
        unsafe { self.run(op, tuning, None) }
    }

    unsafe fn launch_with(&mut self, op: &Op, tuning: &Tuning, scratch: &Memory) -> Result<Launch> {
        // SAFETY: the caller vouches for the op and its scratch.
        unsafe { self.run(op, tuning, Some(scratch)) }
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
