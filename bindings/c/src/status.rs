//! Errors as codes and messages, and the checks of plain arguments.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use tessal::{Error, Result};

/// `TESSAL_OK`, or the kind of a failure, which `tessal_message` describes. Later releases may add kinds.
pub type tessal_status = i32;

pub const TESSAL_OK: tessal_status = 0;
/// Nothing has been written.
pub const TESSAL_INVALID_ARGUMENT: tessal_status = 1;
pub const TESSAL_SINGULAR: tessal_status = 2;
pub const TESSAL_NOT_POSITIVE_DEFINITE: tessal_status = 3;
pub const TESSAL_NOT_FINITE: tessal_status = 4;
/// The device lacks the type. One that the routine lacks is an invalid argument.
pub const TESSAL_UNSUPPORTED_PRECISION: tessal_status = 5;
/// The queue is still usable.
pub const TESSAL_OUT_OF_MEMORY: tessal_status = 6;
/// The device is unknown or absent, or its driver or compiler failed.
pub const TESSAL_DEVICE_ERROR: tessal_status = 7;
/// A fault of Tessal's own.
pub const TESSAL_INTERNAL_ERROR: tessal_status = 8;
/// An iteration for eigenvalues or singular values gave up on a finite matrix.
pub const TESSAL_NOT_CONVERGED: tessal_status = 9;
/// A solver that checks its answer has found none that is right.
pub const TESSAL_INACCURATE: tessal_status = 10;

thread_local!(static MESSAGE: RefCell<CString> = RefCell::default());

/// What went wrong in this thread's last call that failed. The text lasts until the next one does.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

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
        .try_with(|own| own.replace(CString::new(message.replace('\0', "")).unwrap_or_default()));
    status
}

fn code(error: &Error) -> tessal_status {
    match error {
        Error::InvalidArgument { .. } | Error::Tuning { .. } => TESSAL_INVALID_ARGUMENT,
        Error::Singular { .. } => TESSAL_SINGULAR,
        Error::NotPositiveDefinite { .. } => TESSAL_NOT_POSITIVE_DEFINITE,
        Error::NotFinite { .. } => TESSAL_NOT_FINITE,
        Error::NotConverged { .. } => TESSAL_NOT_CONVERGED,
        Error::Inaccurate { .. } => TESSAL_INACCURATE,
        Error::UnsupportedPrecision { .. } => TESSAL_UNSUPPORTED_PRECISION,
        Error::OutOfMemory { .. } => TESSAL_OUT_OF_MEMORY,
        _ => TESSAL_DEVICE_ERROR,
    }
}

/// The error of a caller's function that returned a status.
pub(crate) fn passed_on(argument: &'static str, status: tessal_status) -> Result<()> {
    let message = || MESSAGE.with_borrow(|own| own.to_string_lossy().into_owned());
    match status {
        TESSAL_OK => Ok(()),
        TESSAL_DEVICE_ERROR => Err(Error::device(message())),
        _ => Err(Error::invalid(argument, format!("it returned {status}, after: {}", message()))),
    }
}

pub(crate) unsafe fn given<'a, T>(argument: &'static str, pointer: *const T) -> Result<&'a T> {
    pointer.as_ref().ok_or_else(|| Error::invalid(argument, "it is null"))
}

pub(crate) unsafe fn written<'a, T>(argument: &'static str, pointer: *mut T) -> Result<&'a mut T> {
    given(argument, pointer).map(|_| &mut *pointer)
}

/// An array on the host, which may be null if it is empty.
pub(crate) unsafe fn array<'a, T>(
    argument: &'static str,
    start: *const T,
    len: usize,
) -> Result<&'a [T]> {
    if len == 0 {
        Ok(&[])
    } else {
        given(argument, start).map(|_| std::slice::from_raw_parts(start, len))
    }
}

/// The same for writing.
pub(crate) unsafe fn array_mut<'a, T>(
    argument: &'static str,
    start: *mut T,
    len: usize,
) -> Result<&'a mut [T]> {
    if len == 0 {
        Ok(&mut [])
    } else {
        given(argument, start).map(|_| std::slice::from_raw_parts_mut(start, len))
    }
}

pub(crate) fn size(argument: &'static str, value: i64) -> Result<usize> {
    value.try_into().map_err(|_| Error::invalid(argument, format!("{value} is negative")))
}

/// The option that a constant stands for, where they count from `first`.
pub(crate) fn choice<T: Copy>(
    argument: &'static str,
    [value, first]: [i32; 2],
    options: &[T],
) -> Result<T> {
    let own = usize::try_from(value.wrapping_sub(first)).ok().and_then(|index| options.get(index));
    own.copied()
        .ok_or_else(|| Error::invalid(argument, format!("{value} is none of its constants")))
}

/// Hands out a new handle, or else a null one.
pub(crate) unsafe fn create<T>(out: *mut *mut T, make: impl Fn() -> Result<T>) -> tessal_status {
    guarded(&mut || {
        given("out", out)?;
        out.write(std::ptr::null_mut());
        make().map(|own| out.write(Box::into_raw(Box::new(own))))
    })
}

pub(crate) unsafe fn destroy<T>(handle: *mut T) {
    guarded(&mut || {
        drop((!handle.is_null()).then(|| Box::from_raw(handle)));
        Ok(())
    });
}
