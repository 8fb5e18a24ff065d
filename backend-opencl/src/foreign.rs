//! Queues and buffers that the program made, and the contexts that they belong to.

use opencl3::command_queue::{
    CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROPERTIES,
    CommandQueue, get_command_queue_info, retain_command_queue,
};
use opencl3::context::{Context, context::retain_context};
use opencl3::device::Device;
use opencl3::error_codes::ClError;
use opencl3::memory::{CL_MEM_CONTEXT, get_mem_object_info};
use tessal_core::{Error, Result};

use crate::failed;

/// Retains a program's queue and its context, and returns both with the queue's device.
///
/// # Safety
/// The handle is null or a `cl_command_queue`.
pub(crate) unsafe fn queue(handle: usize) -> Result<(CommandQueue, Context, Device)> {
    let refused = |code| failed("use a queue")(ClError(code));
    let ask = |what| get_command_queue_info(handle as _, what).map_err(refused);
    if u64::from(ask(CL_QUEUE_PROPERTIES)?) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
        return Err(Error::invalid("stream", "it runs its commands out of order"));
    }
    let (context, device) =
        (isize::from(ask(CL_QUEUE_CONTEXT)?) as _, isize::from(ask(CL_QUEUE_DEVICE)?) as _);
    // SAFETY: the queue and its context are alive, and each wrapper releases what is retained for
    // it.
    unsafe {
        let context =
            retain_context(context).map(|()| Context::new(context, &[device])).map_err(refused)?;
        retain_command_queue(handle as _).map_err(refused)?;
        Ok((CommandQueue::new(handle as _, 1), context, Device::new(device)))
    }
}

/// Whether a handle is a buffer of a context.
///
/// # Safety
/// The handle is null or a `cl_mem`.
pub(crate) unsafe fn is_buffer_of(handle: usize, context: &Context) -> bool {
    get_mem_object_info(handle as _, CL_MEM_CONTEXT)
        .is_ok_and(|owner| isize::from(owner) == context.get() as isize)
}
