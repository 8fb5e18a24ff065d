//! Giving an op to the backend.

use std::sync::atomic::Ordering;

use super::Queue;
use super::fallback::run_on_host;
use crate::backend::{Access, Launch, Memory, Operation, Priority, Stream, interruptible};
use crate::base::{Error, Result, lock};
use crate::families::Op;
use crate::runtime::storage::Purpose;

/// What becomes of an op that the backend declines.
#[derive(Clone, Copy, PartialEq)]
enum IfDeclined {
    /// The driver is told, and splits the problem or takes another way.
    Return,
    /// The op's reference runs on the host.
    RunOnHost,
}

impl Queue {
    /// Enqueues an op that a driver has validated. If the backend declines the op, it runs on the
    /// host.
    #[inline(never)]
    pub(crate) fn launch(&self, op: impl Into<Op>) -> Result<()> {
        self.submit(op.into(), IfDeclined::RunOnHost).map(drop)
    }

    /// Offers an op to the backend, and says whether the backend took it. A declined op has no
    /// effect.
    #[inline(never)]
    pub(crate) fn offer(&self, op: impl Into<Op>) -> Result<bool> {
        self.submit(op.into(), IfDeclined::Return)
    }

    /// Enqueues an op, and says whether it has run or will run, on the device or on the host.
    fn submit(&self, mut op: Op, if_declined: IfDeclined) -> Result<bool> {
        self.check_precision(op.precision())?;
        let must_run = if_declined == IfDeclined::RunOnHost;
        // Ops on the host are over when they return, and so need no ordering by what they use.
        let is_host = self.context.device().is_host();
        let (mut uses, mut has_mixed_sizes) =
            (Vec::with_capacity(if is_host { 0 } else { 8 }), false);
        for (operand, access) in op.operands() {
            if access == Access::Write && operand.is_empty() {
                return Ok(true);
            }
            has_mixed_sizes |= operand.sizes.is_some();
            if is_host {
                continue;
            }
            uses.push((operand.memory.clone(), access));
            uses.extend(operand.offsets.iter().map(|table| (table.memory().clone(), Access::Read)));
            if let Some(sizes) = &operand.sizes {
                uses.extend(
                    [&sizes.table.0, &sizes.order.0].map(|table| (table.clone(), Access::Read)),
                );
            }
        }
        if has_mixed_sizes && !must_run && !self.context.device().takes_mixed() {
            return Ok(false);
        }
        if let Some(dry_run) = &self.dry_run {
            return Ok(lock(dry_run).note(&op, &self.tuning) != Launch::Declined || must_run);
        }
        tracing::trace!(op = op.name(), shape = ?op.shape());
        let tuning = &self.tuning;
        // SAFETY: drivers make ops from checked views of this context's buffers, and the stream
        // follows their other users.
        let mut launch = self.enqueue(&uses, &mut |stream| unsafe { stream.launch(&op, tuning) });
        while let Ok(Launch::NeedsScratch(bytes)) = launch {
            let scratch = self.allocate(bytes, Purpose::Scratch)?;
            uses.push((scratch.memory.clone(), Access::Write));
            // SAFETY: the op is as sound as in the first launch, and the pool orders the scratch's
            // next owner after this stream.
            launch = self.enqueue(&uses, &mut |stream| unsafe {
                stream.launch_with(&op, tuning, &scratch.memory)
            });
            uses.pop();
        }
        let launch = match launch {
            // Loops on the host would hide a broken compiler behind a very slow call.
            Err(Error::KernelRefused { cause }) if must_run => return Err(Error::device(cause)),
            Err(Error::KernelRefused { .. }) => Launch::Declined,
            launch => launch?,
        };
        if launch != Launch::Accepted && must_run {
            self.host_fallbacks.fetch_add(1, Ordering::Relaxed);
            // SAFETY: the fallback has the conditions of a launch, which hold for this op.
            self.enqueue(&uses, &mut |stream| unsafe { run_on_host(stream, &mut op) })?;
        }
        Ok(launch == Launch::Accepted || must_run)
    }

    /// Gives an op to the backend's stream, unless the routine is interrupted.
    fn enqueue<T>(
        &self,
        uses: &[(Memory, Access)],
        work: &mut dyn FnMut(&mut dyn Stream) -> Result<T>,
    ) -> Result<T> {
        let device = self.context.device();
        match &self.interrupt {
            Some(interrupt) if interrupt.poll() => Err(Error::Interrupted),
            // The callback runs during the op, and may use this queue or wait for a thread that
            // does. So the op takes a separate stream, and leaves the queue's unlocked.
            Some(interrupt) if device.is_host() => {
                interruptible(&|| interrupt.poll(), || work(&mut *device.stream(Priority::Normal)?))
            }
            _ => self.stream().enqueue(uses, work),
        }
    }
}
