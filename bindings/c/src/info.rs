//! The handle for LAPACK's `info`, which stays on the device until it is read.

use tessal::lapack::Status;

use crate::checks::{array_mut, create, destroy, given, size};
use crate::queue::tessal_queue;
use crate::status::{guarded, tessal_status};

// What `tessal_info_read` gives for the failures that have no pivot.
const INFO_NOT_FINITE: i32 = -1;
const INFO_NOT_CONVERGED: i32 = -2;
const INFO_PERTURBED: i32 = -3;
const INFO_NOT_REAL: i32 = -6;

/// The numerical outcome of a routine, like LAPACK's `info`, on the device, for each member of a
/// batch. Each routine that takes it overwrites it.
pub struct tessal_info(pub(crate) Status);

/// Sets `*out` to a new `info` for a batch of `count` members. Free it with `tessal_info_destroy`.
///
/// Does not wait. Returns `TESSAL_OK`, or an error with `*out` null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_info_create(
    queue: *const tessal_queue,
    count: i64,
    out: *mut *mut tessal_info,
) -> tessal_status {
    create(out, || Status::new(&given("queue", queue)?.0, size("count", count)?).map(tessal_info))
}

/// Checks whether the last routine that took `info` succeeded for every member. It overwrites
/// nothing.
///
/// Waits for the queue. Returns `TESSAL_OK`, or the failure of the first member that has one:
/// `TESSAL_SINGULAR`, `TESSAL_NOT_POSITIVE_DEFINITE`, `TESSAL_NOT_FINITE`, `TESSAL_NOT_CONVERGED`,
/// `TESSAL_INACCURATE`, `TESSAL_UNDEFINED` or `TESSAL_NOT_REAL`. It may also return an error of the
/// call itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_info_check(
    queue: *const tessal_queue,
    info: *const tessal_info,
) -> tessal_status {
    guarded(&mut || given("info", info)?.0.check(&given("queue", queue)?.0))
}

/// Overwrites the host array `to` with one code for each member: 0 for success, or the pivot that
/// failed, counted from 1. An eigensolver or the SVD gives -1 for a member that is not finite, and
/// -2 for one on which it did not converge. `tessal_sparse_refactor` gives -1 for a pivot that is
/// not finite, and -3 if it has replaced one that was too small. A matrix function or equation
/// gives 1 if its result is undefined, and -6 if that is not real.
///
/// Waits for the queue. Returns `TESSAL_OK` whatever the codes are, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_info_read(
    queue: *const tessal_queue,
    info: *const tessal_info,
    to: *mut i32,
) -> tessal_status {
    guarded(&mut || {
        let all = given("info", info)?.0.errors(&given("queue", queue)?.0)?;
        for (to, failure) in array_mut("to", to, all.len())?.iter_mut().zip(all) {
            *to = failure.map_or(0, |error| match error {
                tessal::Error::Singular { pivot, .. }
                | tessal::Error::NotPositiveDefinite { pivot, .. } => pivot as i32 + 1,
                tessal::Error::NotConverged { .. } => INFO_NOT_CONVERGED,
                tessal::Error::Inaccurate { .. } => INFO_PERTURBED,
                tessal::Error::NotReal { .. } => INFO_NOT_REAL,
                tessal::Error::Undefined { .. } => 1,
                _ => INFO_NOT_FINITE,
            });
        }
        Ok(())
    })
}

/// Frees an `info`, and ignores null. Work that is already enqueued with it still finishes, and the
/// call may wait for that work. Returns nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_info_destroy(info: *mut tessal_info) {
    destroy(info);
}
