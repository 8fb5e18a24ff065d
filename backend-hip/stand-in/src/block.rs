//! Runs a kernel's blocks one by one, with a fibre for each thread.
//!
//! A thread runs until it must wait, and a wave as far as the next barrier before another starts.
//! So threads are as far out of step as they can be, and a missing barrier shows. The order of
//! threads and of blocks is reversed for every other block and launch.

use std::cell::{Cell, RefCell};
use std::ffi::c_uint;
use std::ptr;

use crate::fibre::{Stack, switch};
use crate::memory::POISON;

/// The `Kernel` of `host.h`.
#[repr(C)]
pub struct Kernel {
    enter: unsafe extern "C" fn(arguments: *const *const usize),
    place: *mut Place,
    local: [*mut u8; 2],
    /// A bit for each argument that is a pointer.
    pub pointers: u64,
    pub threads: c_uint,
}

impl Kernel {
    pub fn local_bytes(&self) -> usize {
        self.local[1] as usize - self.local[0] as usize
    }
}

/// The two words that each lane of a wave gives to a cross-lane instruction, such as a shuffle.
type Shown = [[u64; 2]; 64];

/// The `Place` of `host.h`: which thread is running, and how it waits.
#[repr(C)]
struct Place {
    thread: c_uint,
    block: c_uint,
    barrier: extern "C" fn(),
    show: extern "C" fn(u64, u64) -> *const Shown,
}

/// Why a thread has stopped.
#[derive(Clone, Copy, PartialEq)]
enum Stop {
    Ready,
    Showing([u64; 2]),
    AtBarrier,
    Finished,
}

/// What a fibre and the scheduler pass to each other.
struct Shared {
    work: Cell<(*const Kernel, *const *const usize)>,
    scheduler: Cell<usize>,
    fibre: Cell<usize>,
    stop: Cell<Stop>,
    shown: Cell<Shown>,
}

thread_local! {
    static SHARED: Shared = const {
        Shared {
            work: Cell::new((ptr::null(), ptr::null())),
            scheduler: Cell::new(0),
            fibre: Cell::new(0),
            stop: Cell::new(Stop::Ready),
            shown: Cell::new([[0; 2]; 64]),
        }
    };
    static STACKS: RefCell<Vec<Stack>> = const { RefCell::new(Vec::new()) };
    static BACKWARD: Cell<bool> = const { Cell::new(false) };
}

fn stop(why: Stop) -> *const Shown {
    SHARED.with(|shared| {
        shared.stop.set(why);
        // SAFETY: only fibres come here, and the scheduler is suspended while one runs.
        unsafe { switch(shared.fibre.as_ptr(), shared.scheduler.get()) };
        shared.shown.as_ptr().cast_const()
    })
}

extern "C" fn barrier() {
    stop(Stop::AtBarrier);
}

extern "C" fn show(first: u64, second: u64) -> *const Shown {
    stop(Stop::Showing([first, second]))
}

extern "C" fn start() -> ! {
    let (kernel, arguments) = SHARED.with(|shared| shared.work.get());
    // SAFETY: the caller of `run_grid` vouches for both.
    unsafe { ((*kernel).enter)(arguments) };
    stop(Stop::Finished);
    unreachable!("a finished thread is not resumed")
}

struct Thread {
    index: usize,
    stack_pointer: usize,
    stop: Stop,
}

/// Runs a launch of so many `blocks` of `count` threads, in waves of `wave` lanes.
///
/// # Safety
/// The kernel is sound to run with the arguments, and is not running on another thread.
pub unsafe fn run_grid(
    kernel: &Kernel,
    arguments: *const *const usize,
    blocks: c_uint,
    count: usize,
    wave: usize,
) {
    let (mut stacks, backward) = (STACKS.take(), BACKWARD.replace(!BACKWARD.get()));
    stacks.extend((stacks.len()..count).map(Stack::new));
    SHARED.with(|shared| shared.work.set((kernel, arguments)));
    let mut threads = Vec::with_capacity(count);
    for turn in 0..blocks {
        let block = if backward { blocks - 1 - turn } else { turn };
        threads.clear();
        threads.extend(stacks[..count].iter_mut().enumerate().map(|(index, stack)| Thread {
            index,
            stack_pointer: stack.start(start),
            stop: Stop::Ready,
        }));
        let mut waves = Vec::from_iter(threads.chunks_mut(wave));
        if backward != (turn % 2 == 1) {
            waves.reverse();
            waves.iter_mut().for_each(|lanes| lanes.reverse());
        }
        // SAFETY: the place and the local memory are the module's, which is ours for now.
        unsafe {
            kernel.place.write(Place { thread: 0, block, barrier, show });
            kernel.local[0].write_bytes(POISON, kernel.local_bytes());
            SHARED.with(|shared| run_block(shared, kernel.place, &mut waves, wave));
        }
    }
    assert!(stacks[..count].iter().all(Stack::is_intact), "a thread overflowed its stack");
    STACKS.set(stacks);
}

/// Runs the threads of one block to their end.
///
/// # Safety
/// The threads are freshly started, and `place` is their kernel's.
unsafe fn run_block(shared: &Shared, place: *mut Place, waves: &mut [&mut [Thread]], wave: usize) {
    loop {
        for lanes in waves.iter_mut() {
            let mut due = u64::MAX;
            while due != 0 {
                for lane in
                    lanes.iter_mut().filter(|lane| due >> (lane.index & (wave - 1)) & 1 == 1)
                {
                    // SAFETY: the thread has not finished, and its stack pointer is its latest.
                    unsafe {
                        (*place).thread = lane.index as c_uint;
                        switch(shared.scheduler.as_ptr(), lane.stack_pointer);
                    }
                    (lane.stack_pointer, lane.stop) = (shared.fibre.get(), shared.stop.get());
                }
                due = publish(shared, lanes, wave);
            }
        }
        let (first, mut all) = (waves[0][0].stop, waves.iter().flat_map(|lanes| lanes.iter()));
        assert!(all.all(|thread| thread.stop == first), "only some threads reach a barrier");
        if first == Stop::Finished {
            return;
        }
    }
}

/// Completes a cross-lane instruction: lets the lanes see each other's words, and returns a bit for
/// each lane that took part. The words of the other lanes are NaN.
fn publish(shared: &Shared, lanes: &[Thread], wave: usize) -> u64 {
    if !lanes.iter().any(|lane| matches!(lane.stop, Stop::Showing(_))) {
        return 0;
    }
    let (mut shown, mut showing) = ([[u64::MAX; 2]; 64], 0);
    for lane in lanes {
        if let Stop::Showing(words) = lane.stop {
            shown[lane.index & (wave - 1)] = words;
            showing |= 1 << (lane.index & (wave - 1));
        }
    }
    shared.shown.set(shown);
    showing
}
