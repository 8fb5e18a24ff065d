//! The device that computes nothing, on which `Queue::prepare` makes its dry runs.

use std::sync::{Arc, Mutex};

use crate::backend::tuning::Tuning;
use crate::backend::{Device, DryRun, Info, Launch, Memory, Priority, Region, Stream};
use crate::base::{Error, Result, lock};
use crate::families::Op;
use crate::runtime::context::Context;
use crate::runtime::reserve::placeholder_memory;

/// A device, and its streams, that only note what they are asked to do. Its separate context keeps
/// what it pretends to compute away from the real one.
#[derive(Clone)]
pub(super) struct StandIn {
    pub real: Context,
    pub dry_run: Arc<Mutex<Option<Box<dyn DryRun>>>>,
}

// SAFETY: nothing ever reaches its memory.
unsafe impl Device for StandIn {
    fn info(&self) -> &Info {
        self.real.info()
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        Ok(placeholder_memory(bytes))
    }

    fn stream(&self, _: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(self.clone()))
    }

    fn takes_mixed(&self) -> bool {
        self.real.device().takes_mixed()
    }
}

// SAFETY: no result can be read.
unsafe impl Stream for StandIn {
    unsafe fn write(&mut self, _: Region, _: &[u8]) -> Result<()> {
        Ok(())
    }

    unsafe fn read(&mut self, _: Region, _: &mut [u8]) -> Result<()> {
        Err(Error::invalid("calls", "they read from the device, and what waits cannot be prepared"))
    }

    fn sync(&mut self) -> Result<()> {
        Ok(())
    }

    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        let Some(dry_run) = &mut *lock(&self.dry_run) else { return Ok(Launch::Accepted) };
        let launch = dry_run.note(op, tuning);
        dry_run.last_error().map_or(Ok(launch), Err)
    }

    unsafe fn launch_with(&mut self, _: &Op, _: &Tuning, _: &Memory) -> Result<Launch> {
        Ok(Launch::Accepted)
    }
}
