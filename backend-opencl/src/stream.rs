//! An in-order OpenCL command queue.

use std::ptr;

use opencl3::command_queue::{CommandQueue, enqueue_read_buffer, enqueue_write_buffer};
use opencl3::context::Context;
use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, ClError};
use opencl3::event::Event as ClEvent;
use opencl3::types::{CL_BLOCKING, cl_event, cl_int};
use tessal_core::device::{Event, Region, Stream};
use tessal_core::{Error, Result};

use crate::failed;

pub(crate) struct ClStream {
    pub queue: CommandQueue,
}

impl ClStream {
    pub fn new(context: &Context) -> Result<Self> {
        let queue = CommandQueue::create_default(context, 0).map_err(failed("create a queue"))?;
        Ok(Self { queue })
    }
}

/// Releases a transfer's event. Drivers allocate on first use, so memory may run out here.
fn transferred(outcome: Result<cl_event, cl_int>, region: Region) -> Result<()> {
    outcome.map(|event| drop(ClEvent::new(event))).map_err(|code| match code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE => Error::out_of_memory(region.memory.bytes()),
        _ => failed("transfer data")(ClError(code)),
    })
}

// SAFETY: the queue is in order, and transfers block.
unsafe impl Stream for ClStream {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        let (queue, buffer) = (self.queue.get(), to.memory.handle() as _);
        // SAFETY: the caller vouches for the region, and the call has finished with `from` on
        // return.
        let outcome = unsafe {
            enqueue_write_buffer(
                queue,
                buffer,
                CL_BLOCKING,
                to.offset,
                from.len(),
                from.as_ptr().cast(),
                0,
                ptr::null(),
            )
        };
        transferred(outcome, to)
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        let (queue, buffer) = (self.queue.get(), from.memory.handle() as _);
        // SAFETY: the caller vouches for the region, and the call has finished with `to` on return.
        let outcome = unsafe {
            enqueue_read_buffer(
                queue,
                buffer,
                CL_BLOCKING,
                from.offset,
                to.len(),
                to.as_mut_ptr().cast(),
                0,
                ptr::null(),
            )
        };
        transferred(outcome, from)
    }

    fn sync(&mut self) -> Result<()> {
        self.queue.finish().map_err(failed("finish its work"))
    }

    fn record(&mut self) -> Result<Event> {
        // SAFETY: the wait list is empty.
        let event = unsafe { self.queue.enqueue_marker_with_wait_list(&[]) }
            .map_err(failed("record an event"))?;
        // Another queue may wait only for work that has been flushed.
        self.queue.flush().map_err(failed("flush a queue"))?;
        Ok(Event::new(event))
    }

    fn wait(&mut self, event: &Event) -> Result<()> {
        let event = event.get::<ClEvent>()?.get();
        // SAFETY: the event is alive, and of this context.
        unsafe { self.queue.enqueue_barrier_with_wait_list(&[event]) }
            .map(drop)
            .map_err(failed("wait for an event"))
    }

    fn native(&self) -> Option<usize> {
        Some(self.queue.get() as usize)
    }
}
