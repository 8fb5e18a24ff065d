//! Pivots and `info`, which stay on the device until they are read.

use tessal::lapack::{Pivots, Status};
use tessal::{Error, Result};

use crate::queue::tessal_queue;
use crate::status::{array, array_mut, create, destroy, given, guarded, size, tessal_status};

/// The interchanges of a factorization, for each member of a batch.
///
/// On the host they are LAPACK's `ipiv`: `int32_t` that count from 1, a member after the other. Step i exchanges row or
/// column i with the one that it names.
pub struct tessal_pivots(pub(crate) Pivots);

/// Room for `steps` of them for each of `count` members. An m x n matrix takes min(m, n).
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

/// Those of square matrices that were factored elsewhere. It waits.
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
            own if (1..=order).contains(&own) => Ok(own - 1),
            _ => Err(Error::invalid("ipiv", format!("{row} is not from 1 to {order}"))),
        };
        let len = order.checked_mul(count).ok_or(Error::out_of_memory(usize::MAX))?;
        let rows = array("ipiv", ipiv, len)?.iter().map(row).collect::<Result<Vec<_>>>()?;
        Pivots::from_indices(&given("queue", queue)?.0, order, count, &rows).map(tessal_pivots)
    })
}

/// Copies all of them to the host. It waits.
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

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pivots_destroy(pivots: *mut tessal_pivots) {
    destroy(pivots);
}

/// The numerical outcome of a routine, for each member of a batch. Each routine that takes it overwrites it.
pub struct tessal_info(pub(crate) Status);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_info_create(
    queue: *const tessal_queue,
    count: i64,
    out: *mut *mut tessal_info,
) -> tessal_status {
    create(out, || Status::new(&given("queue", queue)?.0, size("count", count)?).map(tessal_info))
}

/// The failure of the first member that has one, such as `TESSAL_SINGULAR`. It waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_info_check(
    queue: *const tessal_queue,
    info: *const tessal_info,
) -> tessal_status {
    guarded(&mut || given("info", info)?.0.check(&given("queue", queue)?.0))
}

/// Copies each member's to the host: 0, or the pivot that failed, counted from 1. An eigensolver gives -1 for a member that
/// is not finite, and -2 for one on which it did not converge. It waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_info_read(
    queue: *const tessal_queue,
    info: *const tessal_info,
    to: *mut i32,
) -> tessal_status {
    guarded(&mut || {
        let all = given("info", info)?.0.errors(&given("queue", queue)?.0)?;
        for (to, own) in array_mut("to", to, all.len())?.iter_mut().zip(all) {
            *to = own.map_or(0, |error| match error {
                tessal::Error::Singular { pivot, .. }
                | tessal::Error::NotPositiveDefinite { pivot, .. } => pivot as i32 + 1,
                tessal::Error::NotConverged { .. } => -2,
                _ => -1,
            });
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_info_destroy(info: *mut tessal_info) {
    destroy(info);
}
