//! How a long op on the host learns that its caller wants it to stop.

use std::cell::Cell;
use std::ptr;

use crate::base::{Error, Result};

/// The multiply-adds between two checks for an interrupt: well under a millisecond of a product,
/// and some milliseconds of the slowest loops.
pub const WORK_BETWEEN_CHECKS: usize = 1 << 20;

/// The state of one call of [`interruptible`].
struct Scope<'a> {
    is_interrupted: &'a dyn Fn() -> bool,
    /// The multiply-adds since `is_interrupted` was last asked.
    unchecked_work: Cell<usize>,
    has_stopped: Cell<bool>,
}

thread_local! {
    /// The thread's innermost scope, or null.
    static SCOPE: Cell<*const Scope<'static>> = const { Cell::new(ptr::null()) };
}

/// Makes a scope the thread's innermost one while `work` runs.
fn within<R>(scope: *const Scope, work: impl FnOnce() -> R) -> R {
    struct Restore(*const Scope<'static>);
    impl Drop for Restore {
        fn drop(&mut self) {
            SCOPE.set(self.0);
        }
    }

    let _restore = Restore(SCOPE.replace(scope.cast()));
    work()
}

/// Runs `work`, during which [`check_interrupt`] on this thread asks `is_interrupted`. If that ever
/// returns true, the result is [`Error::Interrupted`], whatever `work` returns.
///
/// A queue launches ops in this way. A backend does so on the threads with which it shares an op.
pub fn interruptible<T>(
    is_interrupted: &dyn Fn() -> bool,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let scope = Scope { is_interrupted, unchecked_work: 0.into(), has_stopped: false.into() };
    let outcome = within(&scope, work);
    if scope.has_stopped.get() { Err(Error::Interrupted) } else { outcome }
}

/// Whether this thread is within [`interruptible`].
pub fn is_interruptible() -> bool {
    !SCOPE.get().is_null()
}

/// Lets an op on the host be [interrupted](crate::Queue::with_interrupt) before a step of about
/// `work` multiply-adds. It only counts until they add up to [`WORK_BETWEEN_CHECKS`].
///
/// # Errors
/// [`Error::Interrupted`] means that the op should return. It may leave any values in its outputs.
pub fn check_interrupt(work: usize) -> Result<()> {
    // SAFETY: `within` takes a scope out of `SCOPE` before that scope ends.
    let Some(scope) = (unsafe { SCOPE.get().as_ref() }) else { return Ok(()) };
    scope.unchecked_work.update(|unchecked| unchecked.saturating_add(work));
    if scope.unchecked_work.get() >= WORK_BETWEEN_CHECKS && !scope.has_stopped.get() {
        scope.unchecked_work.set(0);
        // The callback may call other routines, which are no part of this op.
        scope.has_stopped.set(within(ptr::null(), scope.is_interrupted));
    }
    if scope.has_stopped.get() { Err(Error::Interrupted) } else { Ok(()) }
}
