//! Giving an op to the backend.

use std::sync::atomic::Ordering;

use super::Queue;
use super::fallback::run_on_host;
use crate::backend::{Access, Launch, Operation};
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
        let (mut uses, mut has_mixed_sizes) = (Vec::with_capacity(8), false);
        for (operand, access) in op.operands() {
            if access == Access::Write && operand.is_empty() {
                return Ok(true);
            }
            uses.push((operand.memory.clone(), access));
            uses.extend(operand.offsets.iter().map(|table| (table.memory().clone(), Access::Read)));
            if let Some(sizes) = &operand.sizes {
                uses.extend(
                    [&sizes.table.0, &sizes.order.0].map(|table| (table.clone(), Access::Read)),
                );
                has_mixed_sizes = true;
            }
        }
        if has_mixed_sizes && !must_run && !self.context.device().takes_mixed() {
            return Ok(false);
        }
        if let Some(dry_run) = &self.dry_run {
            return Ok(lock(dry_run).note(&op, &self.tuning) != Launch::Declined || must_run);
        }
        tracing::trace!(op = op.name(), shape = ?op.shape());
        let (stream, tuning) = (self.stream(), &self.tuning);
        // SAFETY: drivers make ops from checked views of this context's buffers, and the stream
        // follows their other users.
        let mut launch = stream.enqueue(&uses, |stream| unsafe { stream.launch(&op, tuning) });
        while let Ok(Launch::NeedsScratch(bytes)) = launch {
            let scratch = self.allocate(bytes, Purpose::Scratch)?;
            uses.push((scratch.memory.clone(), Access::Write));
            // SAFETY: the op is as sound as in the first launch, and the pool orders the scratch's
            // next owner after this stream.
            launch = stream.enqueue(&uses, |stream| unsafe {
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
            stream.enqueue(&uses, |stream| unsafe { run_on_host(stream, &mut op) })?;
        }
        Ok(launch == Launch::Accepted || must_run)
    }
}
