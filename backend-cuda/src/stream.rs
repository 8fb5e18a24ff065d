//! A CUDA stream.

use cudarc::driver::result::{self, stream::StreamKind};
use cudarc::driver::sys::{self, CUevent_flags, CUevent_wait_flags, CUstream, cuStreamGetCtx};
use tessal_core::device::{Event, Info, Priority, Region, Stream};
use tessal_core::{Error, Result};

use crate::driver::{Owned, Primary, failed};

/// `CU_STREAM_PER_THREAD`.
const PER_THREAD: usize = 2;

pub(crate) struct CudaStream(Owned);

impl CudaStream {
    pub fn new(context: Primary, priority: Priority) -> Result<Self> {
        let stream = context.call(|| {
            let (lowest, highest) = result::stream::get_priority_range()?;
            let level = if priority == Priority::Urgent { highest } else { lowest };
            result::stream::create_with_priority(StreamKind::NonBlocking, level)
        });
        let stream = stream.map_err(failed("create a stream"))?;
        // SAFETY: the handle is a stream. The driver lets its work finish.
        Ok(Self(
            context
                .manage(stream as usize, |stream| unsafe { result::stream::destroy(stream as _) }),
        ))
    }

    /// Wraps a stream that the program made, which may be the legacy default stream.
    pub fn adopt(context: Primary, handle: usize) -> Result<Self> {
        if handle == PER_THREAD {
            return Err(Error::invalid(
                "stream",
                "the per-thread default stream is another for each thread",
            ));
        }
        let mut stream_context = std::ptr::null_mut();
        // SAFETY: the query writes one handle.
        let ask = || unsafe { cuStreamGetCtx(handle as _, &mut stream_context) }.result();
        context.call(ask).map_err(failed("use a stream"))?;
        match context.is(stream_context) {
            true => Ok(Self(context.manage(handle, |_| Ok(())))),
            false => Err(Error::invalid("stream", "it is not of this device's primary context")),
        }
    }

    pub fn handle(&self) -> CUstream {
        self.0.handle as CUstream
    }
}

// SAFETY: a CUDA stream is in order, and transfers are awaited.
unsafe impl Stream for CudaStream {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region, and `from` outlives the wait below.
        let copy = || unsafe { result::memcpy_htod_async(to.address() as _, from, self.handle()) };
        self.0.context.call(copy).map_err(failed("copy to the device"))?;
        self.sync()
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region, and `to` outlives the wait below.
        let copy = || unsafe { result::memcpy_dtoh_async(to, from.address() as _, self.handle()) };
        self.0.context.call(copy).map_err(failed("copy from the device"))?;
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
        let (context, mut peer_context): (_, sys::CUcontext) =
            (self.0.context, std::ptr::null_mut());
        let (to, from) = (to.address() as _, from.address() as _);
        // SAFETY: the caller vouches for the regions, and the query writes one handle.
        let copy = || unsafe {
            let attribute = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_CONTEXT;
            sys::cuPointerGetAttribute((&raw mut peer_context).cast(), attribute, from).result()?;
            if !context.is(peer_context) {
                // This fails if access is already enabled, or if the cards have no link. Without a
                // link the driver stages the copy.
                sys::cuCtxEnablePeerAccess(peer_context, 0);
            }
            result::memcpy_peer_async(
                context.handle(),
                to,
                peer_context,
                from,
                bytes,
                self.handle(),
            )
        };
        context.call(copy).map_err(failed("copy from another device"))?;
        self.sync().map(|()| true)
    }

    fn sync(&mut self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.0
            .context
            .call(|| unsafe { result::stream::synchronize(self.handle()) })
            .map_err(failed("finish its work"))
    }

    fn record(&mut self) -> Result<Event> {
        let context = self.0.context;
        let record = || {
            let event = result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
            // SAFETY: the handle is an event. The driver keeps it until it has passed.
            let owned = context
                .manage(event as usize, |event| unsafe { result::event::destroy(event as _) });
            // SAFETY: both handles are alive.
            unsafe { result::event::record(event, self.handle()) }.map(|()| Event::new(owned))
        };
        context.call(record).map_err(failed("record an event"))
    }

    fn wait(&mut self, event: &Event) -> Result<()> {
        let event = event.get::<Owned>()?.handle;
        // SAFETY: both handles are alive.
        let wait = || unsafe {
            result::stream::wait_event(
                self.handle(),
                event as _,
                CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT,
            )
        };
        self.0.context.call(wait).map_err(failed("wait for an event"))
    }

    fn native(&self) -> Option<usize> {
        Some(self.0.handle)
    }
}
