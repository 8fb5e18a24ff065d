//! A HIP stream.

use std::ptr;
use std::thread::{self, ThreadId};

use tessal_core::Result;
use tessal_core::device::{Event, Info, Priority, Region, Stream};

use crate::api::{self, Api, Handle};
use crate::driver::{Card, Owned};

/// `hipStreamPerThread`.
const PER_THREAD: usize = 2;

pub(crate) struct HipStream {
    stream: Owned,
    /// The thread whose default stream this is, if it is one.
    thread: Option<ThreadId>,
}

impl HipStream {
    pub fn new(card: Card, priority: Priority) -> Result<Self> {
        // A normal stream gets 0, like the program's streams. The lowest priority would be below
        // those.
        let mut level = 0;
        if priority == Priority::Urgent {
            // SAFETY: the call writes two integers.
            card.call("tell its priorities", |api| unsafe {
                (api.hipDeviceGetStreamPriorityRange)(&mut 0, &mut level)
            })?;
        }
        // SAFETY: the call writes one handle, which is a stream. HIP lets its work finish.
        let stream = unsafe {
            let create = |api: &Api, stream| {
                (api.hipStreamCreateWithPriority)(stream, api::STREAM_NON_BLOCKING, level)
            };
            card.create(create, card.driver.api.hipStreamDestroy)
        };
        let stream = stream.map_err(|status| card.driver.failed("create a stream", status))?;
        Ok(Self { stream, thread: None })
    }

    /// Wraps a stream that the program made, or a default stream.
    pub fn adopt(card: Card, handle: usize) -> Self {
        let thread = (handle == PER_THREAD).then(|| thread::current().id());
        Self { stream: card.borrow(handle), thread }
    }

    /// The handle with which the calling thread reaches the stream.
    pub fn handle(&self) -> Handle {
        match self.thread {
            // No handle names another thread's default stream. But that and the null stream wait
            // for each other, so the order is kept.
            Some(thread) if thread != thread::current().id() => ptr::null_mut(),
            _ => self.stream.handle(),
        }
    }
}

// SAFETY: a HIP stream is in order, and transfers are awaited.
unsafe impl Stream for HipStream {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region. `from` is only read, and outlives the wait.
        self.stream.card.call("copy to the device", |api| unsafe {
            (api.hipMemcpyHtoDAsync)(
                to.address() as _,
                from.as_ptr() as _,
                from.len(),
                self.handle(),
            )
        })?;
        self.sync()
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region, and `to` outlives the wait.
        self.stream.card.call("copy from the device", |api| unsafe {
            (api.hipMemcpyDtoHAsync)(
                to.as_mut_ptr().cast(),
                from.address() as _,
                to.len(),
                self.handle(),
            )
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
        if peer.backend != "hip" {
            return Ok(false);
        }
        let (card, peer_ordinal) = (self.stream.card, peer.index() as _);
        if peer_ordinal != card.ordinal {
            // This fails if access is already enabled, or if the cards have no link. Without a link
            // HIP stages the copy.
            // SAFETY: the call takes any number.
            let _ =
                card.try_call(|api| unsafe { (api.hipDeviceEnablePeerAccess)(peer_ordinal, 0) });
        }
        let (to, from) = (to.address() as _, from.address() as _);
        // SAFETY: the caller vouches for the regions.
        card.call("copy from another device", |api| unsafe {
            (api.hipMemcpyPeerAsync)(to, card.ordinal, from, peer_ordinal, bytes, self.handle())
        })?;
        self.sync().map(|()| true)
    }

    fn sync(&mut self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.stream
            .card
            .call("finish its work", |api| unsafe { (api.hipStreamSynchronize)(self.handle()) })
    }

    fn record(&mut self) -> Result<Event> {
        let card = self.stream.card;
        // SAFETY: the call writes one handle, which is an event. HIP keeps it until it has passed.
        let event = unsafe {
            let create =
                |api: &Api, event| (api.hipEventCreateWithFlags)(event, api::EVENT_DISABLE_TIMING);
            card.create(create, card.driver.api.hipEventDestroy)
        };
        let event = event.map_err(|status| card.driver.failed("create an event", status))?;
        // SAFETY: both handles are alive.
        card.call("record an event", |api| unsafe {
            (api.hipEventRecord)(event.handle(), self.handle())
        })?;
        Ok(Event::new(event))
    }

    fn wait(&mut self, event: &Event) -> Result<()> {
        let event = event.get::<Owned>()?;
        // SAFETY: both handles are alive.
        self.stream.card.call("wait for an event", |api| unsafe {
            (api.hipStreamWaitEvent)(self.handle(), event.handle(), 0)
        })
    }

    fn native(&self) -> Option<usize> {
        Some(self.handle() as usize)
    }
}
