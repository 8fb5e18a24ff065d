//! Counting the ops that a call launches, for `TESSAL_TRACE=2`.

use std::cell::RefCell;
use std::collections::BTreeMap;

use tessal::device::{Device, DryRun, Event, Info, Launch, Memory, Priority, Region, Stream};
use tessal::op::{Op, Operation};
use tessal::tuning::{Space, Tuning};
use tessal::{Context, Result};

thread_local! {
    /// This thread's count of each op. A call launches all of its ops from the caller's thread.
    static COUNTS: RefCell<BTreeMap<&'static str, usize>> = const { RefCell::new(BTreeMap::new()) };
}

/// Wraps a device so that it counts the ops that it accepts.
pub fn counting(context: Context) -> Result<Context> {
    Context::new(Box::new(Counting(context)))
}

/// Returns and clears this thread's counts, as text such as ` gemm=2 getrf=3`.
pub fn take() -> String {
    let counts = COUNTS.try_with(RefCell::take).unwrap_or_default();
    counts.iter().map(|(op, count)| format!(" {op}={count}")).collect()
}

/// Counts an op if it was accepted, and passes the outcome on.
fn count(op: &Op, launch: Result<Launch>) -> Result<Launch> {
    if launch == Ok(Launch::Accepted) {
        // A thread that is ending may have dropped its counts.
        let _ = COUNTS.try_with(|counts| *counts.borrow_mut().entry(op.name()).or_default() += 1);
    }
    launch
}

/// A device that forwards everything to another, and whose streams count their ops.
struct Counting(Context);

// SAFETY: its effects are those of the device that it wraps.
#[warn(clippy::missing_trait_methods)]
unsafe impl Device for Counting {
    fn info(&self) -> &Info {
        self.0.info()
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        self.0.device().alloc(bytes)
    }

    fn alloc_pinned(&self, bytes: usize) -> Result<Memory> {
        self.0.device().alloc_pinned(bytes)
    }

    fn is_host(&self) -> bool {
        self.0.device().is_host()
    }

    fn stream(&self, priority: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CountingStream(self.0.device().stream(priority)?)))
    }

    unsafe fn adopt(&self, native: usize) -> Result<Box<dyn Stream>> {
        // SAFETY: the conditions are the same.
        Ok(Box::new(CountingStream(unsafe { self.0.device().adopt(native) }?)))
    }

    unsafe fn may_own(&self, handle: usize) -> bool {
        // SAFETY: the conditions are the same.
        unsafe { self.0.device().may_own(handle) }
    }

    fn with_current(&self, call: &mut dyn FnMut()) -> Result<()> {
        self.0.device().with_current(call)
    }

    fn dry_run(&self) -> Option<Box<dyn DryRun>> {
        self.0.device().dry_run()
    }

    fn takes_mixed(&self) -> bool {
        self.0.device().takes_mixed()
    }

    fn tuning_spaces(&self) -> Vec<Space> {
        self.0.device().tuning_spaces()
    }

    fn tuning_tables(&self) -> &[&'static str] {
        self.0.device().tuning_tables()
    }
}

struct CountingStream(Box<dyn Stream>);

// SAFETY: its effects are those of the stream that it wraps.
#[warn(clippy::missing_trait_methods)]
unsafe impl Stream for CountingStream {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        // SAFETY: the conditions are passed on.
        unsafe { self.0.write(to, from) }
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        // SAFETY: the conditions are passed on.
        unsafe { self.0.read(from, to) }
    }

    unsafe fn fetch(
        &mut self,
        to: Region,
        peer: &Info,
        from: Region,
        bytes: usize,
    ) -> Result<bool> {
        // SAFETY: the caller's conditions are the same.
        unsafe { self.0.fetch(to, peer, from, bytes) }
    }

    fn sync(&mut self) -> Result<()> {
        self.0.sync()
    }

    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        // SAFETY: the conditions are passed on.
        count(op, unsafe { self.0.launch(op, tuning) })
    }

    unsafe fn launch_with(&mut self, op: &Op, tuning: &Tuning, scratch: &Memory) -> Result<Launch> {
        // SAFETY: the conditions are passed on.
        count(op, unsafe { self.0.launch_with(op, tuning, scratch) })
    }

    fn record(&mut self) -> Result<Event> {
        self.0.record()
    }

    fn wait(&mut self, event: &Event) -> Result<()> {
        self.0.wait(event)
    }

    fn native(&self) -> Option<usize> {
        self.0.native()
    }
}
