//! An open device, with what all of its queues share.

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex};

use super::pool::{MemoryUse, Pool};
use crate::backend::tuning::Tuning;
use crate::backend::{Device, Info};
use crate::base::{Precision, Result, lock};
use crate::families;

/// An open device, with its memory pool and tuning. Clones refer to the same device.
///
/// [`registry::open`](crate::registry::open) finds one by name. A buffer may be used on any queue
/// of the context that made it.
#[derive(Clone)]
pub struct Context(Arc<OpenDevice>);

struct OpenDevice {
    pool: Pool,
    tuning: Tuning,
    /// The classes of problems whose kernels a dry run has compiled.
    compiled: Mutex<HashSet<ProblemClass>>,
    device: Box<dyn Device>,
}

/// Problems that are likely to need the same kernels.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct ProblemClass {
    pub routine: &'static str,
    pub precision: Precision,
    /// The leading zeros of the rows, the columns and the members, which group sizes by powers of
    /// two.
    pub magnitudes: [u32; 3],
    pub runs_down_columns: bool,
}

impl Context {
    /// Opens a device, which need not be registered.
    pub fn new(device: Box<dyn Device>) -> Result<Self> {
        let tuning = Tuning::for_device(
            device.info(),
            device.tuning_spaces(),
            device.tuning_tables(),
            families::catalog(),
        )?;
        Ok(Self::with_tuning(device, tuning))
    }

    pub(super) fn with_tuning(device: Box<dyn Device>, tuning: Tuning) -> Self {
        let pool = Pool::new(device.info());
        Self(Arc::new(OpenDevice { pool, tuning, compiled: Mutex::default(), device }))
    }

    /// The description of the device.
    pub fn info(&self) -> &Info {
        self.0.device.info()
    }

    /// The backend's side of the device.
    pub fn device(&self) -> &dyn Device {
        &*self.0.device
    }

    /// The tuning with which the context's queues start.
    pub fn tuning(&self) -> &Tuning {
        &self.0.tuning
    }

    /// How much memory the context holds.
    pub fn memory_use(&self) -> MemoryUse {
        self.0.pool.memory_use()
    }

    /// Starts [`MemoryUse::peak`] again from what is alive.
    pub fn reset_peak(&self) {
        self.0.pool.reset_peak();
    }

    /// Sets how many bytes of dropped memory are kept for reuse. The default is a sixteenth of the
    /// device's memory, up to 1 GiB on a GPU and 64 MiB on a processor. Freeing what is over the
    /// limit waits for the work that uses it, so a routine's scratch stays until the next wait,
    /// dropped buffer or failed allocation.
    pub fn set_pool_limit(&self, bytes: usize) {
        self.0.pool.set_limit(bytes);
    }

    /// Frees all dropped memory, waiting for the work that uses it.
    pub fn trim(&self) {
        self.0.pool.trim();
    }

    /// Notes a class of problems, and says whether this is the first of that class.
    pub(super) fn is_first_of(&self, class: ProblemClass) -> bool {
        lock(&self.0.compiled).insert(class)
    }

    pub(super) fn pool(&self) -> &Pool {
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
