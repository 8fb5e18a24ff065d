//! Turning Tessal's errors and panics into status codes and messages.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use tessal::{Error, Result};

/// What a function returns: `TESSAL_OK`, or the kind of error, which `tessal_message` describes.
/// Later releases may add kinds.
pub type tessal_status = i32;

/// The call succeeded.
pub const TESSAL_OK: tessal_status = 0;
/// An argument has a wrong size, type, flag, pointer or device, or a tuning table is wrong. Nothing
/// has been written.
pub const TESSAL_INVALID_ARGUMENT: tessal_status = 1;
/// A matrix is singular: a pivot of its factorization is exactly zero.
pub const TESSAL_SINGULAR: tessal_status = 2;
/// A matrix is not positive definite: a pivot of its Cholesky factorization is not positive.
pub const TESSAL_NOT_POSITIVE_DEFINITE: tessal_status = 3;
/// An input holds NaN or an infinity.
pub const TESSAL_NOT_FINITE: tessal_status = 4;
/// The device lacks the element type. A type that the routine lacks is `TESSAL_INVALID_ARGUMENT`.
pub const TESSAL_UNSUPPORTED_PRECISION: tessal_status = 5;
/// The device or the host has too little memory. The queue is still usable.
pub const TESSAL_OUT_OF_MEMORY: tessal_status = 6;
/// The device is unknown or absent, or its driver or compiler failed.
pub const TESSAL_DEVICE_ERROR: tessal_status = 7;
/// Tessal itself has a bug, and has panicked.
pub const TESSAL_INTERNAL_ERROR: tessal_status = 8;
/// An iteration for eigenvalues or singular values gave up on a finite matrix.
pub const TESSAL_NOT_CONVERGED: tessal_status = 9;
/// A solver that checks its answer has found none that is right.
pub const TESSAL_INACCURATE: tessal_status = 10;
/// A matrix has no square root or logarithm, or a Sylvester equation no unique solution.
pub const TESSAL_UNDEFINED: tessal_status = 11;
/// The principal square root or logarithm of a real matrix is complex.
pub const TESSAL_NOT_REAL: tessal_status = 12;

thread_local!(static MESSAGE: RefCell<CString> = RefCell::default());

/// Returns a description of the error in this thread's last call that failed, or "" if none has.
/// The string lasts until another call fails on this thread, and must not be freed. Does not wait.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of a C function, and turns its error or panic into a status and this thread's
/// message.
pub(crate) fn guarded(call: &mut dyn FnMut() -> Result<()>) -> tessal_status {
    tessal::link();
    let (status, message) = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => return TESSAL_OK,
        Ok(Err(error)) => (code(&error), error.to_string()),
        Err(panic) => {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            (TESSAL_INTERNAL_ERROR, format!("internal error: {}", text.unwrap_or("no message")))
        }
    };
    let _ = MESSAGE
        .try_with(|last| last.replace(CString::new(message.replace('\0', "")).unwrap_or_default()));
    status
}

/// Returns the status that stands for an error.
fn code(error: &Error) -> tessal_status {
    match error {
        Error::InvalidArgument { .. } | Error::Tuning { .. } => TESSAL_INVALID_ARGUMENT,
        Error::Singular { .. } => TESSAL_SINGULAR,
        Error::NotPositiveDefinite { .. } => TESSAL_NOT_POSITIVE_DEFINITE,
        Error::NotFinite { .. } => TESSAL_NOT_FINITE,
        Error::NotConverged { .. } => TESSAL_NOT_CONVERGED,
        Error::Inaccurate { .. } => TESSAL_INACCURATE,
        Error::Undefined { .. } => TESSAL_UNDEFINED,
        Error::NotReal { .. } => TESSAL_NOT_REAL,
        Error::UnsupportedPrecision { .. } => TESSAL_UNSUPPORTED_PRECISION,
        Error::OutOfMemory { .. } => TESSAL_OUT_OF_MEMORY,
        _ => TESSAL_DEVICE_ERROR,
    }
}

/// Turns the status that the caller's callback returned into a result.
pub(crate) fn from_callback(argument: &'static str, status: tessal_status) -> Result<()> {
    let message = || MESSAGE.with_borrow(|last| last.to_string_lossy().into_owned());
    match status {
        TESSAL_OK => Ok(()),
        TESSAL_DEVICE_ERROR => Err(Error::device(message())),
        _ => Err(Error::invalid(argument, format!("it returned {status}, after: {}", message()))),
    }
}
