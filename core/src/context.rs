//! An open device, with what all of its queues share.

use std::fmt;
use std::sync::Arc;

use crate::device::{Device, Info};
use crate::pool::Pool;
use crate::queue::Rehearsed;
use crate::tuning::Tuning;
use crate::{Queue, Result};

/// An open device, with its memory pool and tuning. Clones refer to the same one.
///
/// [`registry::open`](crate::registry::open) finds one by name. A buffer may be used on any queue
/// of the context that made it.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    pool: Pool,
    tuning: Tuning,
    rehearsed: Rehearsed,
    device: Box<dyn Device>,
}

/// The memory that a context holds, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// In buffers and scratch that are alive.
    pub live: usize,
    /// The highest that `live` has been since [`Context::reset_peak`].
    pub peak: usize,
    /// Dropped, and kept for reuse.
    pub pooled: usize,
}

impl Context {
    /// Opens a device, which need not be registered.
    pub fn new(device: Box<dyn Device>) -> Result<Self> {
        Tuning::for_device(&*device).map(|tuning| Self::tuned(device, tuning))
    }

    pub(crate) fn tuned(device: Box<dyn Device>, tuning: Tuning) -> Self {
        let pool = Pool::new(device.info());
        Self(Arc::new(Shared { pool, tuning, rehearsed: Rehearsed::default(), device }))
    }

    /// What the device is.
    pub fn info(&self) -> &Info {
        self.0.device.info()
    }

    /// The backend's side of the device.
    pub fn device(&self) -> &dyn Device {
        &*self.0.device
    }

    /// The tuning with which its queues start.
    pub fn tuning(&self) -> &Tuning {
        &self.0.tuning
    }

    /// Creates a queue with a stream of its own.
    pub fn queue(&self) -> Result<Queue> {
        Queue::new(self)
    }

    /// How much memory is held.
    pub fn memory_use(&self) -> MemoryUse {
        self.0.pool.memory_use()
    }

    /// Starts [`MemoryUse::peak`] again from what is alive.
    pub fn reset_peak(&self) {
        self.0.pool.reset_peak();
    }

    /// Sets how many bytes of dropped memory are kept for reuse. The default is a sixteenth of the
    /// device's memory, up to 1 GiB on a GPU and 64 MiB on a processor. Freeing what is over the limit
    /// waits for the work that uses it, so a routine's scratch stays until the next wait, dropped
    /// buffer or failed allocation.
    pub fn set_pool_limit(&self, bytes: usize) {
        self.0.pool.set_limit(bytes);
    }

    /// Frees all dropped memory, waiting for the work that uses it.
    pub fn trim(&self) {
        self.0.pool.trim();
    }

    pub(crate) fn rehearsed(&self) -> &Rehearsed {
        &self.0.rehearsed
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Context").field(&self.info().name).finish()
    }
}
