//! Contests on a device whose kernels are quick, slow, wrong and broken to order.

use std::time::Duration;

use indicatif::ProgressBar;
use tessal::device::{Device, Info, Launch, Memory, Priority, Region, Stream};
use tessal::op::{Op, Operation};
use tessal::tuning::{Space, Tuning};
use tessal::view::Structure;
use tessal::{Context, Error, Precision, Result};
use tessal_backend_cpu::Cpu;
use tessal_conformance::Class;

use super::choices::Choices;
use super::contest::{Arena, Outcome};

const WRONG_AT_ODD_SIZES: u32 = 1;
const WRONG_ON_TRIANGLES: u32 = 2;
const FAILS_TO_LAUNCH: u32 = 3;
const DECLINES: u32 = 4;
const BEST_RIGHT: u32 = 5;

/// The CPU, whose large products take longer with each step of `pace`.
struct Toy(Cpu);

// SAFETY: the memory is the CPU's.
unsafe impl Device for Toy {
    fn info(&self) -> &Info {
        self.0.info()
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        self.0.alloc(bytes)
    }

    fn stream(&self, priority: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(ToyStream(self.0.stream(priority)?)))
    }

    fn tuning_spaces(&self) -> Vec<Space> {
        vec![Space::kernel("gemm", "toy", &[("pace", &[1, 2, 3, 4, 5, 20])])]
    }
}

struct ToyStream(Box<dyn Stream>);

// SAFETY: it touches what the CPU's stream does, or less.
unsafe impl Stream for ToyStream {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        // SAFETY: the conditions are passed on.
        unsafe { self.0.write(to, from) }
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        // SAFETY: the conditions are passed on.
        unsafe { self.0.read(from, to) }
    }

    fn sync(&mut self) -> Result<()> {
        self.0.sync()
    }

    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        let mut entries = tuning.matching(op.name(), op.precision(), op.shape());
        if let (Op::Gemm(gemm), Some(pace)) = (op, entries.find_map(|entry| entry.param("pace"))) {
            match pace as u32 {
                WRONG_AT_ODD_SIZES if gemm.c.rows() % 2 == 1 => return Ok(Launch::Accepted),
                WRONG_ON_TRIANGLES if gemm.c.structure != Structure::General => {
                    return Ok(Launch::Accepted);
                }
                FAILS_TO_LAUNCH => return Err(Error::device("too many registers")),
                DECLINES => return Ok(Launch::Declined),
                _ if gemm.c.rows() == 256 => {
                    std::thread::sleep(Duration::from_millis(10 * pace as u64))
                }
                _ => {}
            }
        }
        // SAFETY: the conditions are passed on.
        unsafe { self.0.launch(op, tuning) }
    }
}

fn contest(incumbent: u32) -> Outcome {
    let queue = Context::new(Box::new(Toy(Cpu::new()))).unwrap().queue().unwrap();
    let table = format!(
        "version = 1\nentry = [{{ routine = 'gemm', variant = 'toy', params.pace = {incumbent} }}]"
    );
    let queue = queue.with_tuning(queue.tuning().with_table(&table).unwrap());
    let class = Class::all().iter().find(|c| c.subject == "gemm" && c.shape.m == 256).unwrap();
    let choices = Choices::of(class, Precision::F32, queue.tuning()).unwrap();
    let mut arena = Arena::new(queue, ProgressBar::hidden()).unwrap();
    arena.hold(&choices, 100.0).unwrap().unwrap()
}

#[test]
fn the_fastest_right_candidate_wins() {
    let Outcome { before, winner, timed, skipped, .. } = contest(20);
    let (point, after) = winner.unwrap();
    assert_eq!(point.values, [BEST_RIGHT]);
    assert!(after >= 0.05 && before >= 0.2, "{after} and {before}");
    assert_eq!((timed, skipped), (3, 3));
}

#[test]
fn an_incumbent_that_nothing_right_beats_stays() {
    assert!(contest(BEST_RIGHT).winner.is_none());
}
