//! A device whose kernel for gemm is quick, slow, wrong or broken, as its parameter `pace` says.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tessal_backend_cpu::Cpu;
use tessal_core::device::{Device, Info, Launch, Memory, Priority, Region, Stream};
use tessal_core::op::{Op, Operation};
use tessal_core::tuning::{Space, Tuning};
use tessal_core::view::Structure;
use tessal_core::{Context, Error, Queue, Result};

const WRONG_AT_ODD_SIZES: u32 = 1;
const WRONG_ON_TRIANGLES: u32 = 2;
const FAILS_TO_LAUNCH: u32 = 3;
const DECLINES: u32 = 4;
pub const BEST_RIGHT: u32 = 5;

/// The names of the ops that a device has been offered.
pub type Offered = Arc<Mutex<HashSet<&'static str>>>;

/// The CPU, whose large products take longer with each step of `pace`.
struct Toy {
    cpu: Cpu,
    spaces: Vec<Space>,
    offered: Offered,
}

/// Opens a toy device that declares the spaces of its kernel for gemm, and `more` of them.
pub fn open(more: &[Space]) -> (Queue, Offered) {
    let gemm = Space::kernel("gemm", "toy", &[("pace", &[1, 2, 3, 4, 5, 20])]);
    let offered = Offered::default();
    let toy = Toy { cpu: Cpu::new(), spaces: [&[gemm], more].concat(), offered: offered.clone() };
    (Context::new(Box::new(toy)).unwrap().queue().unwrap(), offered)
}

// SAFETY: the memory is the CPU's.
unsafe impl Device for Toy {
    fn info(&self) -> &Info {
        self.cpu.info()
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        self.cpu.alloc(bytes)
    }

    fn stream(&self, priority: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(ToyStream { cpu: self.cpu.stream(priority)?, offered: self.offered.clone() }))
    }

    fn tuning_spaces(&self) -> Vec<Space> {
        self.spaces.clone()
    }
}

struct ToyStream {
    cpu: Box<dyn Stream>,
    offered: Offered,
}

// SAFETY: it touches what the CPU's stream does, or less.
unsafe impl Stream for ToyStream {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        // SAFETY: the conditions are passed on.
        unsafe { self.cpu.write(to, from) }
    }

    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        // SAFETY: the conditions are passed on.
        unsafe { self.cpu.read(from, to) }
    }

    fn sync(&mut self) -> Result<()> {
        self.cpu.sync()
    }

    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        self.offered.lock().unwrap().insert(op.name());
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
        // SAFETY: the conditions are passed on, and the operands are in host memory.
        unsafe {
            if self.cpu.launch(op, tuning)? == Launch::Declined {
                op.reference();
            }
        }
        Ok(Launch::Accepted)
    }
}
