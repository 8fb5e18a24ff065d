//! The eigenvalues and the Schur form of a general matrix.

use tessal::{Error, Field, host, lapack, linalg};

use crate::info::tessal_info;
use crate::lapack::status_mut;
use crate::matrix::tessal_matrix;
use crate::queue::tessal_queue;
use crate::status::tessal_status;

type Complex<T> = <T as Field>::Complex;

/// Solves `A v = lambda v` and `u^H A = lambda u^H`, where A is any matrix of order n, and is only read.
/// `values` is n x 1 and complex, even for a real A. `left` and `right` are each `tessal_none()`, or
/// n x n and complex, and are overwritten by vectors of length one. `info` records a member that is not
/// finite or did not converge.
///
/// Waits if n is above 128. Returns `TESSAL_OK`, or an error. Numerical failures go to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_geev(
    queue: *const tessal_queue,
    a: tessal_matrix,
    values: tessal_matrix,
    left: tessal_matrix,
    right: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a);
        import_args!(queue, Complex<T>: values);
        let mut left = left.import_optional::<Complex<T>>("left", queue)?;
        let mut right = right.import_optional::<Complex<T>>("right", queue)?;
        let left = left.as_mut().map(|left| left.view_mut()).transpose()?;
        let right = right.as_mut().map(|right| right.view_mut()).transpose()?;
        linalg::eig(queue, a.view()?, values.view_mut()?, left, right, status_mut(info)?)
    })
}

/// Finds the Schur form `A = Z T Z^H` of any matrix of order n. A is overwritten by T, which for a real A
/// is real, with a 2 x 2 block for each conjugate pair. `values`, which is n x 1 and complex, is
/// overwritten by the eigenvalues in the order of T. `z` is `tessal_none()`, or n x n and overwritten by
/// the unitary Z. `info` records a member that is not finite or did not converge.
///
/// Waits if n is above 128. Returns `TESSAL_OK`, or an error. Numerical failures go to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gees(
    queue: *const tessal_queue,
    a: tessal_matrix,
    values: tessal_matrix,
    z: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a);
        import_args!(queue, Complex<T>: values);
        let mut z = z.import_optional::<T>("z", queue)?;
        let z = z.as_mut().map(|z| z.view_mut()).transpose()?;
        lapack::gees(queue, a.view_mut()?, values.view_mut()?, z, status_mut(info)?)
    })
}

/// Reorders the `t`, `values` and any `z` of `tessal_gees`, so that the selected eigenvalues come first.
/// `selected` is in host memory, with n bytes for each member in turn, of which those that
/// are not 0 are marks. Marking one of a conjugate pair
/// selects both. Unless `counts` is null, it gets the number that were selected in each member.
///
/// Waits. Returns `TESSAL_OK`, or an error, as when two blocks are too near each other to be exchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_trsen(
    queue: *const tessal_queue,
    t: tessal_matrix,
    selected: *const u8,
    values: tessal_matrix,
    z: tessal_matrix,
    counts: *mut i64,
) -> tessal_status {
    routine!(queue, t, |T| {
        import_args!(queue, T: t);
        import_args!(queue, Complex<T>: values);
        let (t, mut z) = (t.view_mut()?, z.import_optional::<T>("z", queue)?);
        let z = z.as_mut().map(|z| z.view_mut()).transpose()?;
        let selected = match (t.rows() * t.count(), selected.is_null()) {
            (0, _) => &[],
            (_, true) => return Err(Error::invalid("selected", "it is null")),
            (len, false) => std::slice::from_raw_parts(selected, len),
        };
        let found = lapack::trsen(
            queue,
            t,
            &host::collect(selected.iter().map(|&mark| mark != 0))?,
            values.view_mut()?,
            z,
        )?;
        for (member, count) in found.into_iter().enumerate().filter(|_| !counts.is_null()) {
            counts.add(member).write(count as i64);
        }
        Ok(())
    })
}
