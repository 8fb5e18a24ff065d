//! A simulated asynchronous device, which finds faults in the ordering of streams without a GPU.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tessal_backend_cpu::Cpu;
use tessal_core::device::{Device, Event, Info, Launch, Memory, Priority, Region, Stream};
use tessal_core::op::{Op, Operation};
use tessal_core::tuning::Tuning;
use tessal_core::{Error, Result};

/// The CPU backend at its most asynchronous. Nothing runs until the host waits, and the streams
/// then take turns at random, held back only by events. Fresh memory holds NaN.
pub struct RandomlyScheduled {
    cpu: Cpu,
    info: Info,
    schedule: Arc<Mutex<Schedule>>,
}

/// The work of all streams, and the generator that decides their order.
struct Schedule {
    rng: fastrand::Rng,
    cpu: Box<dyn Stream>,
    /// The streams that have work left.
    pending: BTreeMap<usize, VecDeque<Work>>,
    /// How much work each stream has finished.
    finished: Vec<usize>,
}

enum Work {
    Write(Memory, usize, Vec<u8>),
    Launch(Box<Op>, Tuning),
    Wait(Mark),
}

/// The point at which a stream has finished so many items of work. It serves as an event.
#[derive(Clone, Copy)]
struct Mark {
    stream: usize,
    work: usize,
}

impl RandomlyScheduled {
    /// Makes a device whose schedule follows from `seed` and the order of the calls.
    pub fn new(seed: u64) -> Result<Self> {
        let cpu = Cpu::new();
        let mut info = cpu.info().clone();
        (info.name, info.backend) = ("scheduled".into(), "scheduled".into());
        let schedule = Schedule {
            rng: fastrand::Rng::with_seed(seed),
            cpu: cpu.stream(Priority::Normal)?,
            pending: BTreeMap::new(),
            finished: Vec::new(),
        };
        Ok(Self { cpu, info, schedule: Arc::new(Mutex::new(schedule)) })
    }
}

fn lock(schedule: &Mutex<Schedule>) -> MutexGuard<'_, Schedule> {
    schedule.lock().unwrap_or_else(PoisonError::into_inner)
}

// SAFETY: the memory is the CPU backend's.
unsafe impl Device for RandomlyScheduled {
    fn info(&self) -> &Info {
        &self.info
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        let memory = self.cpu.alloc(bytes)?;
        // SAFETY: the handle is the address of `bytes` bytes that nothing else knows of yet.
        unsafe { (memory.handle() as *mut u8).write_bytes(0xff, bytes) };
        Ok(memory)
    }

    fn stream(&self, _: Priority) -> Result<Box<dyn Stream>> {
        let finished = &mut lock(&self.schedule).finished;
        finished.push(0);
        let end = Mark { stream: finished.len() - 1, work: 0 };
        Ok(Box::new(Deferred { end, schedule: self.schedule.clone() }))
    }
}

impl Schedule {
    fn has_passed(&self, mark: Mark) -> bool {
        self.finished[mark.stream] >= mark.work
    }

    /// Gives random streams turns of random length, so that one can get far ahead of another.
    fn run_until(&mut self, mark: Mark) -> Result<()> {
        while !self.has_passed(mark) {
            let ready = Vec::from_iter(self.pending.keys().copied().filter(|&s| self.is_ready(s)));
            let stream =
                self.rng.choice(ready).ok_or_else(|| Error::device("the streams deadlock"))?;
            for _ in 0..1 << self.rng.u8(..6) {
                if self.is_ready(stream) {
                    self.step(stream)?;
                }
            }
        }
        Ok(())
    }

    fn is_ready(&self, stream: usize) -> bool {
        match self.pending.get(&stream).and_then(VecDeque::front) {
            Some(Work::Wait(mark)) => self.has_passed(*mark),
            next => next.is_some(),
        }
    }

    fn step(&mut self, stream: usize) -> Result<()> {
        let work = self.pending.get_mut(&stream).and_then(VecDeque::pop_front);
        self.pending.retain(|_, work| !work.is_empty());
        self.finished[stream] += 1;
        match work {
            // SAFETY: the caller of `write` vouched for the region, which `memory` keeps alive.
            Some(Work::Write(memory, at, bytes)) => unsafe {
                self.cpu.write(memory.at(at), &bytes)
            },
            Some(Work::Launch(op, tuning)) => {
                // SAFETY: a driver made the op from host memory, which it keeps alive, and only one
                // op runs at a time.
                unsafe {
                    if self.cpu.launch(&op, &tuning)? == Launch::Declined {
                        op.reference();
                    }
                }
                Ok(())
            }
            Some(Work::Wait(_)) | None => Ok(()),
        }
    }
}

/// A stream that only records its work, until the host waits.
struct Deferred {
    end: Mark,
    schedule: Arc<Mutex<Schedule>>,
}

impl Deferred {
    fn push(&mut self, work: Work) -> Result<()> {
        lock(&self.schedule).pending.entry(self.end.stream).or_default().push_back(work);
        self.end.work += 1;
        Ok(())
    }
}

// SAFETY: each stream's work is done in order, by the CPU backend.
unsafe impl Stream for Deferred {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        self.push(Work::Write(to.memory.clone(), to.offset, from.to_vec()))
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        let mut schedule = lock(&self.schedule);
        schedule.run_until(self.end)?;
        // SAFETY: the caller vouches for the region, and the lock keeps other work from running.
        unsafe { schedule.cpu.read(from, to) }
    }

    fn sync(&mut self) -> Result<()> {
        lock(&self.schedule).run_until(self.end)
    }

    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        self.push(Work::Launch(Box::new(op.clone()), tuning.clone())).map(|()| Launch::Accepted)
    }

    fn record(&mut self) -> Result<Event> {
        Ok(Event::new(self.end))
    }

    fn wait(&mut self, event: &Event) -> Result<()> {
        self.push(Work::Wait(*event.get()?))
    }
}

impl fmt::Debug for RandomlyScheduled {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("RandomlyScheduled").finish_non_exhaustive()
    }
}
