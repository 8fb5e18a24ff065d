//! The C functions for pivoted Cholesky, and for the updates of a Cholesky factor.

use tessal::Scalar;
use tessal::lapack::{self, Ranks};

use crate::checks::{array_mut, written};
use crate::info::tessal_info;
use crate::lapack::status_mut;
use crate::matrix::tessal_matrix;
use crate::pivots::tessal_pivots;
use crate::queue::tessal_queue;
use crate::status::tessal_status;

/// Factors a Hermitian positive semidefinite A of order n with diagonal pivoting. The triangle `a`
/// is overwritten: the lower with L, where `P^T A P = L L^H`, or the upper with `U = L^H`. `pivots`
/// needs n steps, and gets the interchanges.
///
/// The factorization stops at a pivot that is no more than `tolerance`, and the later columns of L
/// are zeros. A negative `tolerance` stands for n times the unit roundoff times the first pivot.
/// `info` records a member in which NaN or an infinity reaches the diagonal.
///
/// `ranks` is null, or a host array that gets each member's rank. Waits for the queue only if
/// `ranks` is not null. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pstrf(
    queue: *const tessal_queue,
    a: tessal_matrix,
    tolerance: f64,
    pivots: *mut tessal_pivots,
    ranks: *mut i64,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a);
        let (pivots, status) = (&mut written("pivots", pivots)?.0, status_mut(info)?);
        let mut found = Ranks::new(queue, status.count())?;
        let given = (!(..0.0).contains(&tolerance)).then(|| Scalar::from_c64(tolerance.into()));
        lapack::pstrf(queue, a.triangle_mut()?, given, pivots, &mut found, status)?;
        let found = if ranks.is_null() { Vec::new() } else { found.to_vec(queue)? };
        let pairs = array_mut("ranks", ranks, found.len())?.iter_mut().zip(found);
        pairs.for_each(|(to, rank)| *to = rank as i64);
        Ok(())
    })
}

/// Overwrites `factor`, the triangle that `tessal_potrf` made of an A of order n, with the factor
/// of `A + X X^H`, where X is n x k.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_cholesky_update(
    queue: *const tessal_queue,
    factor: tessal_matrix,
    x: tessal_matrix,
) -> tessal_status {
    routine!(queue, factor, |T| {
        import_args!(queue, T: factor, x);
        lapack::cholesky_update(queue, factor.triangle_mut()?, x.view()?)
    })
}

/// Overwrites `factor`, the triangle that `tessal_potrf` made of an A of order n, with the factor
/// of `A - X X^H`, where X is n x k. `info` gets the first pivot that is no longer positive.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_cholesky_downdate(
    queue: *const tessal_queue,
    factor: tessal_matrix,
    x: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, factor, |T| {
        import_args!(queue, T: factor, x);
        lapack::cholesky_downdate(queue, factor.triangle_mut()?, x.view()?, status_mut(info)?)
    })
}
