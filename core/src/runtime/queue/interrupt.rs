//! Asking the caller, now and then, whether a routine should stop.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Queue;

/// The least time between two calls of a callback on one thread.
const INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    /// When a callback last ran on this thread. Each thread keeps its time, since a callback may
    /// hear of an interrupt on only one of the threads that share a queue, as Python's does.
    static LAST_ASKED: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// The callback of [`Queue::with_interrupt`].
#[derive(Clone)]
pub(super) struct Interrupt {
    is_interrupted: Arc<dyn Fn() -> bool + Send + Sync>,
    given_at: Instant,
}

impl Interrupt {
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

impl Queue {
    /// A queue on this stream whose routines stop with
    /// [`Error::Interrupted`](crate::Error::Interrupted) when `is_interrupted` returns true. Their
    /// outputs are then unspecified, and the queue still works.
    ///
    /// The callback runs on the thread that called the routine, between ops and, on the CPU, within
    /// long ones. It first runs 50 ms after this call, and then at most every 50 ms on each thread.
    /// No lock is held meanwhile, so it may block, or call Tessal. Work that a GPU has been given
    /// runs to its end, and so does a wait for that work.
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use std::sync::Arc;
    /// # use tessal_core::{Error, Matrix, Queue};
    /// let queue = Queue::open("cpu")?.with_interrupt(Arc::new(|| true));
    /// let mut attempts = std::iter::repeat_with(|| Matrix::<f64>::identity(&queue, 100));
    /// assert_eq!(attempts.find_map(Result::err), Some(Error::Interrupted));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_interrupt(&self, is_interrupted: Arc<dyn Fn() -> bool + Send + Sync>) -> Self {
        let interrupt = Interrupt { is_interrupted, given_at: Instant::now() };
        Self { interrupt: Some(interrupt), ..self.clone() }
    }
}
