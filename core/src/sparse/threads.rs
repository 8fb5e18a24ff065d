//! The sharing of an analysis among the host's threads.
//!
//! A caller cuts its work by the size of the problem and never by the number of threads, so that
//! its result does not depend on that number.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::base::{Result, host, lock};

/// The least work that repays waking the pool, in entries of a pattern.
const LEAST_SHARED: usize = 1 << 16;

/// The analysis's pool of threads, if the system grants them. The caller may hold a lock for which
/// all the program's threads are waiting, so the pool cannot be the program's.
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
    let name = |index| format!("tessal-graph-{index}");
    POOL.get_or_init(|| ThreadPoolBuilder::new().thread_name(name).build().ok()).as_ref()
}

/// Runs tasks on the pool, or in turn on the calling thread. Tasks may start further tasks through
/// a copy of this value.
#[derive(Clone, Copy)]
pub(crate) struct Threads(Option<&'static ThreadPool>);

impl Threads {
    pub const ALONE: Self = Self(None);

    /// The threads for an analysis of a pattern with so many entries. A small one does not even
    /// start the pool. Nor does a rayon worker use it, since it would take up its other jobs while
    /// it waits, and one of them may want a lock that it holds.
    pub fn for_entries(entries: usize) -> Self {
        if entries < LEAST_SHARED || rayon::current_thread_index().is_some() {
            return Self::ALONE;
        }
        Self(pool().filter(|pool| pool.current_num_threads() > 1))
    }

    /// A new pool of so many threads, which is never freed.
    #[cfg(test)]
    pub fn exactly(count: usize) -> Self {
        let pool = ThreadPoolBuilder::new().num_threads(count).build().unwrap();
        Self(Some(Box::leak(Box::new(pool))))
    }

    /// Runs two tasks, side by side if a thread is free.
    pub fn join<A: Send, B: Send>(
        self,
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        match self.0 {
            Some(pool) => pool.join(first, second),
            None => (first(), second()),
        }
    }

    /// Runs a task on each item, such as the disjoint parts of an output. It stops at an error.
    pub fn for_each<T: Send>(
        self,
        items: impl IntoIterator<Item = T>,
        task: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        if self.0.is_none() {
            return items.into_iter().try_for_each(task);
        }
        let slots = host::collect(items.into_iter().map(|item| Mutex::new(Some(item))))?;
        self.for_each_index(slots.len(), &|index| {
            let item = lock(&slots[index]).take();
            item.map_or(Ok(()), &task)
        })
    }

    /// Runs a task on each chunk of `size` items. The task is given the index of the chunk's first.
    pub fn for_each_chunk<T: Send>(
        self,
        items: &mut [T],
        size: usize,
        task: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let chunks = items.chunks_mut(size).enumerate();
        self.for_each(chunks, |(index, chunk)| task(index * size, chunk))
    }

    /// Runs tasks `0..count`. It is not generic, so rayon's iterators are compiled once.
    fn for_each_index(
        self,
        count: usize,
        task: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> Result<()> {
        match self.0 {
            Some(pool) if count > 1 => {
                pool.install(|| (0..count).into_par_iter().with_max_len(1).try_for_each(task))
            }
            _ => (0..count).try_for_each(task),
        }
    }
}
