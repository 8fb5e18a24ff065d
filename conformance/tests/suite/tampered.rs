//! A wrapper that gives a sound device a fault.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tessal_backend_cpu::Cpu;
use tessal_core::device::{Device, Event, Info, Launch, Memory, Priority, Region, Stream};
use tessal_core::op::{Element, Op, Operand, Operation};
use tessal_core::tuning::{Space, Tuning};
use tessal_core::{Error, Result, Scalar, c64, with_scalar};

/// Passes an op to the sound device.
pub type Pass<'a> = &'a mut dyn FnMut(&Op) -> Result<Launch>;
type Hook = Arc<dyn Fn(&Op, &Tuning, Pass) -> Result<Launch> + Send + Sync>;

/// Counts what is asked of a device, and fails some of it.
#[derive(Default)]
pub struct Fuse(Mutex<(usize, Range<usize>)>);

impl Fuse {
    pub const MESSAGE: &str = "the fuse has blown";

    /// Starts to count again, and gives the last count. The requests with these numbers will fail.
    pub fn set(&self, failing: Range<usize>) -> usize {
        std::mem::replace(&mut *self.0.lock().unwrap(), (0, failing)).0
    }

    pub fn pass(&self) -> Result<()> {
        let (count, failing) = &mut *self.0.lock().unwrap();
        *count += 1;
        if failing.contains(&(*count - 1)) { Err(Error::device(Self::MESSAGE)) } else { Ok(()) }
    }
}

pub struct Tampered {
    pub info: Info,
    pub tables: &'static [&'static str],
    pub ignores_events: bool,
    /// How often the host has waited for a stream.
    pub waits: Arc<AtomicUsize>,
    /// The bytes that may be allocated at once.
    pub capacity: usize,
    /// The fuse is asked about each allocation, stream, transfer, launch, event and wait for one.
    pub fuse: Arc<Fuse>,
    /// Has a clone for each live allocation, with its size.
    pub allocations: Arc<Mutex<Vec<Arc<usize>>>>,
    inner: Box<dyn Device>,
    hook: Hook,
}

impl Tampered {
    pub fn around(inner: impl Device + 'static) -> Self {
        Self {
            info: inner.info().clone(),
            tables: &[],
            ignores_events: false,
            waits: Arc::default(),
            capacity: usize::MAX,
            fuse: Arc::default(),
            allocations: Default::default(),
            inner: Box::new(inner),
            hook: Arc::new(|op, _, pass| pass(op)),
        }
    }

    /// The CPU backend, with `hook` in place of its launch.
    pub fn cpu(
        hook: impl Fn(&Op, &Tuning, Pass) -> Result<Launch> + Send + Sync + 'static,
    ) -> Self {
        Self { hook: Arc::new(hook), ..Self::around(Cpu::new()) }
    }
}

/// Passes an op to the CPU backend, or else computes it as it is defined.
pub fn or_by_reference(op: &Op, pass: Pass) -> Result<Launch> {
    if pass(op)? == Launch::Declined {
        // SAFETY: a driver made the op, on the CPU backend's memory.
        unsafe { op.reference() };
    }
    Ok(Launch::Accepted)
}

/// Changes element `(i, j)` of the last member of an operand on the CPU backend.
pub fn change(operand: &Operand, i: usize, j: usize, to: impl Fn(c64) -> c64) {
    let index = operand.index(operand.count() - 1, i, j);
    let bytes = operand.element.bytes();
    assert!(index < operand.memory.bytes() / bytes);
    let address = operand.memory.handle() + index * bytes;
    // SAFETY: the handle is a host address, the element is inside and has this type, and no op is
    // running on it.
    unsafe {
        if operand.element == Element::Position {
            let position = &mut *(address as *mut u64);
            *position = to((*position as f64).into()).re as u64;
        } else {
            with_scalar!(operand.precision(), T => {
                let element = &mut *(address as *mut T);
                *element = T::from_c64(to(element.to_c64()));
            });
        }
    }
}

// SAFETY: the memory is the inner device's.
unsafe impl Device for Tampered {
    fn info(&self) -> &Info {
        &self.info
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        let mut allocations = self.allocations.lock().unwrap();
        allocations.retain(|size| Arc::strong_count(size) > 1);
        if self.fuse.pass().is_err()
            || bytes > self.capacity - allocations.iter().map(|size| **size).sum::<usize>()
        {
            return Err(Error::out_of_memory(bytes));
        }
        let (memory, size) = (self.inner.alloc(bytes)?, Arc::new(bytes));
        allocations.push(size.clone());
        Ok(Memory::new(memory.handle(), bytes, (memory, size)))
    }

    fn stream(&self, priority: Priority) -> Result<Box<dyn Stream>> {
        self.fuse.pass()?;
        let (inner, hook) = (self.inner.stream(priority)?, self.hook.clone());
        let (ignores_events, waits) = (self.ignores_events, self.waits.clone());
        Ok(Box::new(TamperedStream { inner, hook, ignores_events, waits, fuse: self.fuse.clone() }))
    }

    fn tuning_spaces(&self) -> Vec<Space> {
        [self.inner.tuning_spaces(), vec![Space::kernel("gemm", "rare", &[])]].concat()
    }

    fn tuning_tables(&self) -> &[&'static str] {
        self.tables
    }
}

struct TamperedStream {
    inner: Box<dyn Stream>,
    hook: Hook,
    ignores_events: bool,
    waits: Arc<AtomicUsize>,
    fuse: Arc<Fuse>,
}

// SAFETY: it computes wrong values on purpose, but no test lets it leave an allocation or use a
// pivot that has not been written.
unsafe impl Stream for TamperedStream {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        self.fuse.pass()?;
        self.waits.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { self.inner.write(to, from) }
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        self.fuse.pass()?;
        self.waits.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { self.inner.read(from, to) }
    }

    fn sync(&mut self) -> Result<()> {
        self.waits.fetch_add(1, Ordering::Relaxed);
        self.inner.sync()
    }

    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        self.fuse.pass()?;
        // SAFETY: hooks pass on the driver's op, with at most its flags changed.
        (self.hook)(op, tuning, &mut |op| unsafe { self.inner.launch(op, tuning) })
    }

    fn record(&mut self) -> Result<Event> {
        self.fuse.pass()?;
        self.inner.record()
    }

    fn wait(&mut self, event: &Event) -> Result<()> {
        self.fuse.pass()?;
        if self.ignores_events { Ok(()) } else { self.inner.wait(event) }
    }
}
