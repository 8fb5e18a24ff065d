//! The sharing of independent tasks among threads.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tessal_core::Result;
use tessal_core::device::{WORK_BETWEEN_CHECKS, check_interrupt, interruptible, is_interruptible};
use tessal_core::op::{Op, Operation};
use tessal_core::tuning::{Space, Tuning};

use crate::mat::{piece, pieces};

/// Work is counted in multiply-adds of a product. A thread is woken for no less than `least_share`.
pub const SPACE: Space = Space::driver("threads", &[("least_share", &[])]);

/// The work of moving one element to or from memory.
pub const MOVE: usize = 8;

/// The most work that the pool is left to finish with no check for an interrupt. Watching the pool
/// takes a second wake-up of the caller, which short work would notice.
const MOST_UNWATCHED: usize = 16 * WORK_BETWEEN_CHECKS;

/// The backend's pool of threads, if the system grants them. An op waits for them while it holds its
/// queue's lock, so they cannot be the program's, which may all be waiting for that lock.
///
/// A forked child inherits the pool but not its threads, and so must do without.
fn pool() -> Option<&'static ThreadPool> {
    static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
    static OWNER: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    let claim = OWNER.compare_exchange(0, process, Ordering::Relaxed, Ordering::Relaxed);
    if claim.is_err_and(|owner| owner != process) {
        return None;
    }
    let start =
        || ThreadPoolBuilder::new().thread_name(|index| format!("tessal-{index}")).build().ok();
    POOL.get_or_init(start).as_ref()
}

/// Runs tasks `0..tasks` on the pool, while the calling thread checks for an interrupt.
fn run_watched(
    pool: &ThreadPool,
    tasks: usize,
    task: &(dyn Fn(usize) -> Result<()> + Sync),
) -> Result<()> {
    const CHECK_EVERY: Duration = Duration::from_millis(10);
    let must_stop = &AtomicBool::new(false);
    let is_interrupted = || must_stop.load(Ordering::Relaxed);
    let (sender, receiver) = mpsc::channel();
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| {
            let outcome = (0..tasks).into_par_iter().try_for_each(|index| {
                interruptible(&is_interrupted, || {
                    check_interrupt(WORK_BETWEEN_CHECKS).and_then(|()| task(index))
                })
            });
            _ = sender.send(outcome);
        });
        loop {
            match receiver.recv_timeout(CHECK_EVERY) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => must_stop
                    .store(check_interrupt(WORK_BETWEEN_CHECKS).is_err(), Ordering::Relaxed),
                // A task has panicked, and the scope passes that on.
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    })
}

/// Whether an op may use the pool.
#[derive(Clone, Copy)]
pub struct Threads {
    /// The work that is worth a thread, unless the op keeps to its caller's.
    least_share: Option<NonZeroUsize>,
}

impl Threads {
    pub const ALONE: Self = Self { least_share: None };

    /// A rayon worker that waited for the pool would take up its other jobs while it holds its
    /// queue's lock, and one of them may want that lock. So only other threads use the pool.
    pub fn of_caller(op: &Op, tuning: &Tuning) -> Self {
        let mut entries = tuning.matching(SPACE.routine(), op.precision(), op.shape());
        let share = entries.find_map(|entry| entry.param("least_share")).unwrap_or(1 << 19);
        let pooled = rayon::current_thread_index().is_none();
        Self { least_share: NonZeroUsize::new(share.max(1)).filter(|_| pooled) }
    }

    /// How many threads this much work can keep busy. Little work does not even start the pool.
    pub fn count(self, work: usize) -> usize {
        match self.least_share.map(|share| work / share) {
            Some(shares @ 2..) => pool().map_or(1, |pool| shares.min(pool.current_num_threads())),
            _ => 1,
        }
    }

    /// Runs tasks `0..tasks`, which together take `work`. It stops early at an interrupt.
    pub fn each(
        self,
        tasks: usize,
        work: usize,
        task: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> Result<()> {
        if tasks > 1
            && self.count(work) > 1
            && let Some(pool) = pool()
        {
            check_interrupt(work)?;
            return match work > MOST_UNWATCHED && is_interruptible() {
                true => run_watched(pool, tasks, task),
                false => pool.install(|| (0..tasks).into_par_iter().try_for_each(task)),
            };
        }
        if work <= WORK_BETWEEN_CHECKS {
            return check_interrupt(work).and_then(|()| (0..tasks).try_for_each(task));
        }
        pieces(0..tasks, tasks.div_ceil(work / WORK_BETWEEN_CHECKS).max(1)).try_for_each(
            |mut run| check_interrupt(WORK_BETWEEN_CHECKS).and_then(|()| run.try_for_each(task)),
        )
    }

    /// Runs a task on each piece of `0..len`, where one index takes `work`.
    pub fn each_piece(
        self,
        len: usize,
        size: usize,
        work: usize,
        task: &(dyn Fn(Range<usize>) -> Result<()> + Sync),
    ) -> Result<()> {
        let work = work.saturating_mul(len);
        self.each(len.div_ceil(size), work, &|index| task(piece(&(0..len), size, index)))
    }

    /// Runs a task on runs of the members of a batch, where one takes `work`. A run is long enough
    /// to repay setting up its scratch.
    pub fn each_run(
        self,
        members: usize,
        work: usize,
        task: &(dyn Fn(Range<usize>) -> Result<()> + Sync),
    ) -> Result<()> {
        const WORK_A_RUN: usize = 1 << 17;
        self.each_piece(members, WORK_A_RUN.div_ceil(work.max(1)), work, task)
    }

    /// Runs a task on each member of a batch, where one takes `work`. Threads go to different
    /// members, unless a few large ones can occupy more.
    pub fn each_member(
        self,
        members: usize,
        work: usize,
        task: &(dyn Fn(usize, Self) -> Result<()> + Sync),
    ) -> Result<()> {
        if members == 1 || members < self.count(work) {
            (0..members).try_for_each(|member| task(member, self))
        } else {
            self.each(members, work.saturating_mul(members), &|member| task(member, Self::ALONE))
        }
    }
}
