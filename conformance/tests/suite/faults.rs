//! Runs every routine on a device that fails its k-th request, for every k.

use std::sync::Arc;

use tessal_conformance::{MixedWorkload, RandomlyScheduled, Routine, Workload};
use tessal_core::device::{Info, Kind, Memory, Priority, Region, Stream};
use tessal_core::gpu::{Dispatch, Gpu, Limits, Runtime};
use tessal_core::tuning::Shape;
use tessal_core::{Error, Precision, Queue, Result};

use crate::open;
use crate::tampered::{Fuse, Tampered};

/// The queue with blocks so small that a matrix of order 9 takes every part of a driver.
fn in_small_blocks(queue: &Queue, stages: u32) -> Queue {
    let values = [
        ("block", 4),
        ("leaf", 4),
        ("look_ahead", 1),
        ("band", 2),
        ("fused", 0),
        ("stages", stages),
        ("width", 4),
    ];
    let mut table = String::from("version = 2\n");
    for space in queue.tuning().spaces().iter().filter(|space| space.variant().is_none()) {
        table += &format!("[[entry]]\nroutine = '{}'\n", space.routine());
        for (name, value) in values {
            if space.params().iter().any(|param| param.0 == name) {
                table += &format!("params.{name} = {value}\n");
            }
        }
    }
    queue.with_tuning(queue.tuning().with_table(&table).unwrap())
}

/// A problem that stays on the device.
trait Subject {
    fn new(queue: &Queue, routine: &'static Routine, precision: Precision) -> Self;

    /// Restores the input, calls the routine and waits.
    fn run(&mut self, queue: &Queue) -> Result<()>;

    fn check(&self, queue: &Queue) -> Result<f64, String>;
}

impl Subject for Workload {
    fn new(queue: &Queue, routine: &'static Routine, precision: Precision) -> Self {
        let order = match routine.name() {
            "sparse-qr" => 27,
            // Each request is failed in turn, and these make many.
            "sqrtm" | "logm" | "solve_sylvester" | "solve_continuous_lyapunov" => 2,
            _ => 9,
        };
        Self::new(queue, routine, precision, Shape::new(order, order, order, 1), [false; 2])
            .unwrap()
    }

    fn run(&mut self, queue: &Queue) -> Result<()> {
        self.time(queue, 1, |workload| workload.call(queue)).map(drop)
    }

    fn check(&self, queue: &Queue) -> Result<f64, String> {
        self.verify(queue, None).unwrap()
    }
}

impl Subject for MixedWorkload {
    fn new(queue: &Queue, routine: &'static Routine, precision: Precision) -> Self {
        Self::new(queue, routine, precision, &[[2; 3], [5; 3], [3; 3]]).unwrap()
    }

    fn run(&mut self, queue: &Queue) -> Result<()> {
        self.time(queue, 1).map(drop)
    }

    fn check(&self, queue: &Queue) -> Result<f64, String> {
        self.verify(queue).unwrap()
    }
}

fn survives_every_fault<S: Subject>(routine: &'static Routine, stages: u32) {
    let name = routine.name();
    let precision = *routine.precisions().last().unwrap();
    let device = Tampered::around(RandomlyScheduled::new(0).unwrap());
    let fuse = device.fuse.clone();
    let allocations = device.allocations.clone();
    let context = open(device);
    let fresh = || in_small_blocks(&context.queue().unwrap(), stages);
    let mut subject = S::new(&fresh(), routine, precision);
    subject.run(&fresh()).unwrap();
    let (live, tuning) = (context.memory_use().live, fresh().tuning().clone());
    // A second try gets past one failure, and a device that is lost fails from then on.
    for failures in [1, 2, usize::MAX] {
        for k in 0.. {
            let queue = context.queue().unwrap().with_tuning(tuning.clone());
            context.trim();
            fuse.set(k..k.saturating_add(failures));
            let outcome = subject.run(&queue);
            let requests = fuse.set(0..0);
            let place = format!("{name}, {failures} from {k}");
            if let Err(error) = outcome {
                let is_clear = matches!(error, Error::OutOfMemory { .. });
                assert!(is_clear || error.to_string() == Fuse::MESSAGE, "{place}: {error}");
                subject.run(&queue).unwrap_or_else(|error| panic!("after {place}: {error}"));
            }
            subject.check(&queue).unwrap_or_else(|fault| panic!("{place}: {fault}"));
            assert_eq!(context.memory_use().live, live, "{place}");
            if requests <= k {
                assert!(k > 0);
                break;
            }
        }
    }
    drop((subject, context));
    assert!(
        allocations.lock().unwrap().iter().all(|allocation| Arc::strong_count(allocation) == 1),
        "{name}"
    );
}

#[test]
fn a_failed_request_gives_its_error_or_a_right_answer_and_leaks_nothing() {
    Routine::all().iter().for_each(|routine| survives_every_fault::<Workload>(routine, 1));
}

#[test]
fn so_it_does_in_two_stages() {
    for name in ["syevd", "gesdd"] {
        survives_every_fault::<Workload>(Routine::named(name).unwrap(), 2);
    }
}

#[test]
fn so_it_does_for_mixed_sizes() {
    let mixed =
        Routine::all().iter().filter(|routine| MixedWorkload::takes(routine, Precision::C64));
    mixed.for_each(|routine| survives_every_fault::<MixedWorkload>(routine, 1));
}

/// A GPU that runs nothing, and whose compiler has a fuse.
struct Idle(Info, Limits, Arc<Fuse>);

struct IdleStream;

// SAFETY: it touches no memory.
unsafe impl Stream for IdleStream {
    unsafe fn write(&mut self, _: Region, _: &[u8]) -> Result<()> {
        Ok(())
    }

    unsafe fn read(&mut self, _: Region, _: &mut [u8]) -> Result<()> {
        unreachable!("no routine that waits is called")
    }

    fn sync(&mut self) -> Result<()> {
        Ok(())
    }
}

// SAFETY: nothing reads what its kernels would have written.
unsafe impl Runtime for Idle {
    type Stream = IdleStream;
    type Kernel = ();

    fn info(&self) -> &Info {
        &self.0
    }

    fn limits(&self) -> &Limits {
        &self.1
    }

    fn dialect(&self) -> &'static str {
        ""
    }

    fn compiler(&self) -> Option<&str> {
        None
    }

    fn compile(&self, _: &str) -> Result<Vec<u8>> {
        self.2.pass().map(|()| Vec::new())
    }

    fn load(&self, _: &[u8], _: &str) -> Result<()> {
        self.2.pass()
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        Ok(Memory::new(0, bytes, ()))
    }

    fn stream(&self, _: Priority) -> Result<IdleStream> {
        Ok(IdleStream)
    }

    unsafe fn launch(&self, _: &mut IdleStream, _: &(), _: &Dispatch) -> Result<()> {
        Ok(())
    }
}

#[test]
fn a_failed_compile_is_told_and_tried_again() {
    for routine in Routine::all().iter().filter(|routine| !routine.waits()) {
        for k in 0.. {
            let fuse = Arc::new(Fuse::default());
            let info = Info::new("idle", Kind::Gpu, 1 << 30);
            let context = open(Gpu::new(Idle(info, Limits::new(4, 256, 32 << 10), fuse.clone())));
            let queue = context.queue().unwrap();
            let live = context.memory_use().live;
            let mut subject = <Workload as Subject>::new(&queue, routine, routine.precisions()[0]);
            fuse.set(k..usize::MAX);
            let outcome = subject.run(&queue);
            if fuse.set(0..0) <= k {
                outcome.unwrap();
                break;
            }
            assert!(outcome.unwrap_err().to_string().contains(Fuse::MESSAGE));
            subject.run(&queue).unwrap();
            drop(subject);
            assert_eq!((context.memory_use().live, queue.host_fallbacks()), (live, 0));
        }
    }
}
