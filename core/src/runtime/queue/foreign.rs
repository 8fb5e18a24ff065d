//! Queues on streams that the caller made.

use super::{Queue, Streams};
use crate::backend::Priority;
use crate::base::Result;
use crate::runtime::context::Context;
use crate::runtime::registry;
use crate::runtime::stream::QueueStream;

impl Queue {
    /// A queue on the caller's stream, of the device called `name`: a `CUstream` of its primary
    /// context, a `hipStream_t` or an in-order `cl_command_queue`.
    ///
    /// An OpenCL queue brings its OpenCL context and device with it, and gets a new [`Context`], in
    /// which [`queue_on`](Context::queue_on) takes further queues.
    ///
    /// # Safety
    /// The handle is such a stream, and lives until the last clone of the queue is dropped. Each
    /// [`Matrix`](crate::Matrix) that is made on the queue has a clone.
    pub unsafe fn from_native(name: &str, stream: usize) -> Result<Self> {
        // SAFETY: both calls have the conditions of this function.
        unsafe { registry::open_for_stream(name, stream)?.queue_on(stream) }
    }
}

impl Context {
    /// A queue on the caller's stream of this device.
    ///
    /// # Safety
    /// As for [`Queue::from_native`].
    pub unsafe fn queue_on(&self, stream: usize) -> Result<Queue> {
        // SAFETY: the caller vouches for the handle and its lifetime.
        let stream = unsafe { self.device().adopt(stream) }?;
        let successor = self.device().stream(Priority::Normal)?;
        Ok(Queue::new(self, Streams::new(QueueStream::new(stream, None), Some(successor))))
    }
}
