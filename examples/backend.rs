//! A backend of one's own, which registers itself and passes conformance.
//!
//! It keeps its memory on the host and has one kernel. Every other op runs as the loops that define it.

use std::sync::atomic::{AtomicUsize, Ordering};

use tessal::device::{Device, Info, Kind, Launch, Memory, Priority, Region, Stream};
use tessal::op::{Element, Fill, Op, Operation};
use tessal::registry::{self, Backend};
use tessal::tuning::Tuning;
use tessal::{Precision, Result};
use tessal_conformance::{Effort, Options};

inventory::submit! {
    Backend::new("loops", || Ok(vec![describe()]), |_| Ok(Box::new(Loops(describe()))))
}

fn describe() -> Info {
    let mut info = Info::new("loops:0", Kind::Cpu, 1 << 32);
    info.model = "plain loops".to_owned();
    info
}

struct Loops(Info);

// SAFETY: `Memory::host` gives fresh, aligned memory.
unsafe impl Device for Loops {
    fn info(&self) -> &Info {
        &self.0
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        Memory::host(bytes)
    }

    fn stream(&self, _: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(AtOnce))
    }
}

/// A stream that finishes each piece of work before it returns, and so needs no events.
struct AtOnce;

static FILLS: AtomicUsize = AtomicUsize::new(0);

// SAFETY: work is done in the order of the calls, and as each op defines it.
unsafe impl Stream for AtOnce {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region.
        unsafe { std::ptr::copy(from.as_ptr(), to.address() as *mut u8, from.len()) };
        Ok(())
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the region.
        unsafe { std::ptr::copy(from.address() as *const u8, to.as_mut_ptr(), to.len()) };
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        Ok(())
    }

    unsafe fn launch(&mut self, op: &Op, _: &Tuning) -> Result<Launch> {
        // SAFETY: a driver made the op, and this device's handles are host addresses.
        unsafe {
            match op {
                Op::Fill(op) if op.to.element == Element::Scalar(Precision::F64) => fill(op),
                _ => op.reference(),
            }
        }
        Ok(Launch::Accepted)
    }
}

/// # Safety
/// The output is `f64` in host memory, which nothing else is using.
unsafe fn fill(op: &Fill) {
    FILLS.fetch_add(1, Ordering::Relaxed);
    let (to, start) = (&op.to, op.to.memory.handle() as *mut f64);
    // SAFETY: the condition is on the host too, and the elements are those that the output stores.
    unsafe {
        for member in (0..to.count()).filter(|&member| op.unless.on_host(member) == 0.0.into()) {
            for j in 0..to.cols() {
                to.stored_rows(j).for_each(|i| *start.add(to.index(member, i, j)) = op.value.re);
            }
        }
    }
}

fn main() -> Result<()> {
    let options = Options::default().with_effort(Effort::Quick).with_precisions([Precision::F64]);
    let report = tessal_conformance::run(&registry::open("loops")?, &options);
    println!("{report}");
    assert!(report.is_success() && report.passed() > 0 && FILLS.load(Ordering::Relaxed) > 0);
    Ok(())
}
