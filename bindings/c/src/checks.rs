//! The checks of plain C arguments: pointers, arrays, sizes, constants and handles.

use tessal::{Error, Result};

use crate::status::{guarded, tessal_status};

/// Borrows what a pointer points to, or refuses a null one.
pub(crate) unsafe fn given<'a, T>(argument: &'static str, pointer: *const T) -> Result<&'a T> {
    pointer.as_ref().ok_or_else(|| Error::invalid(argument, "it is null"))
}

/// Borrows what a pointer points to for writing, or refuses a null one.
pub(crate) unsafe fn written<'a, T>(argument: &'static str, pointer: *mut T) -> Result<&'a mut T> {
    given(argument, pointer).map(|_| &mut *pointer)
}

/// Borrows an array on the host, which may be null if it is empty.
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

/// Borrows an array on the host for writing, which may be null if it is empty.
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

/// Converts a size, or refuses a negative one.
pub(crate) fn size(argument: &'static str, value: i64) -> Result<usize> {
    value.try_into().map_err(|_| Error::invalid(argument, format!("{value} is negative")))
}

/// Copies an array of sizes or indices on the host, or refuses one that is negative.
pub(crate) unsafe fn sizes(
    argument: &'static str,
    start: *const i64,
    len: usize,
) -> Result<Vec<usize>> {
    let mut all = tessal::host::with_capacity(len)?;
    for &value in array(argument, start, len)? {
        all.push(size(argument, value)?);
    }
    Ok(all)
}

/// Returns the option that the constant `value` stands for, where the constants count up from
/// `first`.
pub(crate) fn choice<T: Copy>(
    argument: &'static str,
    value: i32,
    first: i32,
    options: &[T],
) -> Result<T> {
    let option =
        usize::try_from(value.wrapping_sub(first)).ok().and_then(|index| options.get(index));
    option
        .copied()
        .ok_or_else(|| Error::invalid(argument, format!("{value} is none of its constants")))
}

/// Stores a new handle in `*out`, or null if `make` fails.
pub(crate) unsafe fn create<T>(out: *mut *mut T, make: impl Fn() -> Result<T>) -> tessal_status {
    guarded(&mut || {
        given("out", out)?;
        out.write(std::ptr::null_mut());
        make().map(|handle| out.write(Box::into_raw(Box::new(handle))))
    })
}

/// Drops a handle that [`create`] made, unless it is null.
pub(crate) unsafe fn destroy<T>(handle: *mut T) {
    guarded(&mut || {
        drop((!handle.is_null()).then(|| Box::from_raw(handle)));
        Ok(())
    });
}
