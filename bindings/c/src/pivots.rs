//! The handle for pivots, which stay on the device until they are read.

use tessal::lapack::Pivots;
use tessal::{Error, Result};

use crate::checks::{array, array_mut, create, destroy, given, size};
use crate::queue::tessal_queue;
use crate::status::{guarded, tessal_status};

/// The row or column interchanges of a factorization, on the device, for each member of a batch.
///
/// On the host they are LAPACK's `ipiv`: `int32_t` that count from 1, one member after another.
/// Step i exchanges row or column i with the one that entry i names.
pub struct tessal_pivots(pub(crate) Pivots);

/// Sets `*out` to new pivots with `steps` interchanges for each of `count` members, which a
/// factorization is to fill. An m x n matrix takes min(m, n) steps. Free them with
/// `tessal_pivots_destroy`.
///
/// Does not wait. Returns `TESSAL_OK`, or an error with `*out` null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pivots_create(
    queue: *const tessal_queue,
    steps: i64,
    count: i64,
    out: *mut *mut tessal_pivots,
) -> tessal_status {
    create(out, || {
        Pivots::new(&given("queue", queue)?.0, size("steps", steps)?, size("count", count)?)
            .map(tessal_pivots)
    })
}

/// Sets `*out` to the pivots of `count` square matrices that were factored elsewhere. `ipiv` is a
/// host array of `order * count` entries, each from 1 to `order`.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error with `*out` null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pivots_import(
    queue: *const tessal_queue,
    order: i64,
    count: i64,
    ipiv: *const i32,
    out: *mut *mut tessal_pivots,
) -> tessal_status {
    create(out, || {
        let (order, count) = (size("order", order)?, size("count", count)?);
        let row = |&row: &i32| match row as usize {
            from_one if (1..=order).contains(&from_one) => Ok(from_one - 1),
            _ => Err(Error::invalid("ipiv", format!("{row} is not from 1 to {order}"))),
        };
        let len = order.checked_mul(count).ok_or(Error::out_of_memory(usize::MAX))?;
        let rows = array("ipiv", ipiv, len)?.iter().map(row).collect::<Result<Vec<_>>>()?;
        Pivots::from_indices(&given("queue", queue)?.0, order, count, &rows).map(tessal_pivots)
    })
}

/// Overwrites the host array `ipiv`, of `steps * count` entries, with the pivots of all members.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pivots_read(
    queue: *const tessal_queue,
    pivots: *const tessal_pivots,
    ipiv: *mut i32,
) -> tessal_status {
    guarded(&mut || {
        let rows = given("pivots", pivots)?.0.to_vec(&given("queue", queue)?.0)?;
        array_mut("ipiv", ipiv, rows.len())?
            .iter_mut()
            .zip(rows)
            .for_each(|(to, row)| *to = row as i32 + 1);
        Ok(())
    })
}

/// Frees pivots, and ignores null. Work that is already enqueued with them still finishes, and the
/// call may wait for that work. Returns nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pivots_destroy(pivots: *mut tessal_pivots) {
    destroy(pivots);
}
