//! Asking the caller, now and then, whether a routine should stop.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The least time between two calls of a callback on one thread.
const INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    /// When a callback last ran on this thread. Each thread keeps its time, since a callback may
    /// hear of an interrupt on only one of the threads that share a queue, as Python's does.
    static LAST_ASKED: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// The callback of `Queue::with_interrupt`.
#[derive(Clone)]
pub(super) struct Interrupt {
    is_interrupted: Arc<dyn Fn() -> bool + Send + Sync>,
    given_at: Instant,
}

impl Interrupt {
    pub fn new(is_interrupted: Arc<dyn Fn() -> bool + Send + Sync>) -> Self {
        Self { is_interrupted, given_at: Instant::now() }
    }

    /// Asks the callback if that is due, and says whether the routine must stop.
    pub fn poll(&self) -> bool {
        let since = LAST_ASKED.get().map_or(self.given_at, |asked| asked.max(self.given_at));
        let now = Instant::now();
        if now < since + INTERVAL {
            return false;
        }
        // A routine that the callback calls must not ask it again at once.
        LAST_ASKED.set(Some(now));
        let must_stop = (self.is_interrupted)();
        // A slow callback must leave time for the work.
        LAST_ASKED.set(Some(Instant::now()));
        must_stop
    }
}
