//! A CUDA stream.

use std::ffi::c_uint;
use std::thread::{self, ThreadId};

use cudarc::driver::sys::CUevent_flags::CU_EVENT_DISABLE_TIMING;
use cudarc::driver::sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_CONTEXT;
use cudarc::driver::sys::CUstream_flags::CU_STREAM_NON_BLOCKING;
use cudarc::driver::sys::{CUcontext, CUstream};
use tessal_core::device::{Event, Info, Priority, Region, Stream};
use tessal_core::{Error, Result};

use crate::api::{Api, output};
use crate::driver::{Owned, Primary};
use crate::stall::StallFlag;

/// `CU_STREAM_LEGACY`.
const LEGACY: usize = 1;

/// `CU_STREAM_PER_THREAD`.
const PER_THREAD: usize = 2;

pub(crate) struct CudaStream {
    context: Primary,
    stall_flag: StallFlag,
    origin: Origin,
}

/// Whose stream it is.
enum Origin {
    Created(Owned),
    /// The program made the stream, or it is the legacy default stream.
    Adopted(usize),
    /// It is the default stream of this thread.
    OfThread(ThreadId),
}

impl CudaStream {
    pub fn new(context: Primary, stall_flag: StallFlag, priority: Priority) -> Result<Self> {
        // SAFETY: each call writes only its outputs.
        let stream = context.call("create a stream", |api| unsafe {
            let (mut lowest, mut highest) = (0, 0);
            (api.cuCtxGetStreamPriorityRange)(&mut lowest, &mut highest).result()?;
            let level = if priority == Priority::Urgent { highest } else { lowest };
            output(|out| {
                (api.cuStreamCreateWithPriority)(out, CU_STREAM_NON_BLOCKING as c_uint, level)
            })
        })?;
        // SAFETY: the handle is a stream. The driver lets its work finish.
        let owned = context.manage(stream as usize, |api, stream| unsafe {
            (api.cuStreamDestroy_v2)(stream as _)
        });
        Ok(Self { context, stall_flag, origin: Origin::Created(owned) })
    }

    /// Wraps a stream that the program made, or a default stream.
    pub fn adopt(context: Primary, stall_flag: StallFlag, handle: usize) -> Result<Self> {
        // SAFETY: the query writes one handle.
        let ask = |api: &Api| output(|out| unsafe { (api.cuStreamGetCtx)(handle as _, out) });
        if context.call("use a stream", ask)? != context.handle() {
            return Err(Error::invalid("stream", "it is not of this device's primary context"));
        }
        let origin = match handle {
            PER_THREAD => Origin::OfThread(thread::current().id()),
            _ => Origin::Adopted(handle),
        };
        Ok(Self { context, stall_flag, origin })
    }

    /// The handle with which the calling thread reaches the stream.
    pub fn handle(&self) -> CUstream {
        (match &self.origin {
            Origin::Created(owned) => owned.handle,
            Origin::Adopted(handle) => *handle,
            Origin::OfThread(thread) if *thread == thread::current().id() => PER_THREAD,
            // No handle names another thread's default stream. But that and the legacy stream wait
            // for each other, so the order is kept.
            Origin::OfThread(_) => LEGACY,
        }) as CUstream
    }
}

// SAFETY: a CUDA stream is in order, and transfers are awaited.
unsafe impl Stream for CudaStream {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region, and `from` outlives the wait below.
        self.context.call("copy to the device", |api| unsafe {
            (api.cuMemcpyHtoDAsync_v2)(
                to.address() as _,
                from.as_ptr().cast(),
                from.len(),
                self.handle(),
            )
            .result()
        })?;
        self.sync()
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region, and `to` outlives the wait below.
        self.context.call("copy from the device", |api| unsafe {
            (api.cuMemcpyDtoHAsync_v2)(
                to.as_mut_ptr().cast(),
                from.address() as _,
                to.len(),
                self.handle(),
            )
            .result()
        })?;
        self.sync()
    }

    unsafe fn fetch(
        &mut self,
        to: Region,
        peer: &Info,
        from: Region,
        bytes: usize,
    ) -> Result<bool> {
        if peer.backend != "cuda" {
            return Ok(false);
        }
        let (context, to, from) = (self.context.handle(), to.address() as _, from.address() as _);
        // SAFETY: the caller vouches for the regions, and the query writes one handle.
        self.context.call("copy from another device", |api| unsafe {
            let peer_context = output::<CUcontext>(|out| {
                (api.cuPointerGetAttribute)(out.cast(), CU_POINTER_ATTRIBUTE_CONTEXT, from)
            })?;
            if peer_context != context {
                // This fails if access is already enabled, or if the cards have no link. Without a
                // link the driver stages the copy.
                let _ = (api.cuCtxEnablePeerAccess)(peer_context, 0);
            }
            (api.cuMemcpyPeerAsync)(to, context, from, peer_context, bytes, self.handle()).result()
        })?;
        self.sync().map(|()| true)
    }

    fn sync(&mut self) -> Result<()> {
        // SAFETY: the stream is alive.
        let wait = |api: &Api| unsafe { (api.cuStreamSynchronize)(self.handle()) }.result();
        self.context.call("finish its work", wait)?;
        self.stall_flag.check()
    }

    fn record(&mut self) -> Result<Event> {
        // SAFETY: the stream is alive. The driver keeps an event until it has passed.
        self.context.call("record an event", |api| unsafe {
            let event = output(|out| (api.cuEventCreate)(out, CU_EVENT_DISABLE_TIMING as c_uint))?;
            let owned = self
                .context
                .manage(event as usize, |api, event| (api.cuEventDestroy_v2)(event as _));
            (api.cuEventRecord)(event, self.handle()).result().map(|()| Event::new(owned))
        })
    }

    fn wait(&mut self, event: &Event) -> Result<()> {
        let event = event.get::<Owned>()?.handle;
        // SAFETY: both handles are alive.
        let wait =
            |api: &Api| unsafe { (api.cuStreamWaitEvent)(self.handle(), event as _, 0) }.result();
        self.context.call("wait for an event", wait)
    }

    fn native(&self) -> Option<usize> {
        Some(self.handle() as usize)
    }
}
