//! The C functions for functions of matrices, and for matrix equations.

use tessal::lapack::{self, Sylvester};
use tessal::{Field, linalg, require};

use crate::blas::Real;
use crate::info::tessal_info;
use crate::lapack::{parse_transpose, status_mut};
use crate::matrix::tessal_matrix;
use crate::queue::tessal_queue;
use crate::status::tessal_status;

/// Overwrites the n x n matrix X with the exponential of A. A member that holds NaN or an infinity
/// gets NaN throughout.
///
/// Does not wait up to order 64, and above that waits once. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_expm(
    queue: *const tessal_queue,
    a: tessal_matrix,
    x: tessal_matrix,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, x);
        linalg::expm(queue, a.view()?, x.view_mut()?)
    })
}

/// Overwrites the m x n matrix C with the solution X of `op(A) X + sign X op(B) = scale C`, where A
/// and B are in Schur form. `of_a` and `of_b` say how they are transposed, and `sign` is 1 or -1.
///
/// `scale` is 1 x 1 and real. It gets 1, or a smaller power of two if X would come near overflow.
/// `info` gets 1 if the equation is singular to working precision, and X then solves a perturbed
/// one.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_trsyl(
    queue: *const tessal_queue,
    of_a: i32,
    of_b: i32,
    sign: i32,
    a: tessal_matrix,
    b: tessal_matrix,
    c: tessal_matrix,
    scale: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, c, |T| {
        import_args!(queue, T: a, b, c);
        import_args!(queue, Real<T>: scale);
        require!(matches!(sign, 1 | -1), "sign", "it is {sign}, but must be 1 or -1");
        let equation = Sylvester::default()
            .with_transposes(parse_transpose(of_a)?, parse_transpose(of_b)?)
            .with_difference(sign < 0);
        let (a, b, c) = (a.view()?, b.view()?, c.view_mut()?);
        lapack::trsyl(queue, equation, a, b, c, scale.view_mut()?, status_mut(info)?)
    })
}

/// Overwrites the n x n matrix X with the principal square root of A. X has the type of A, or for a
/// real A the complex type of that precision.
///
/// `info` records a member that is not finite, that did not converge, that has no root, or that has
/// a negative eigenvalue while X is real.
///
/// Waits only above order 128. Returns `TESSAL_OK`, or an error. Numerical failures go to `info`
/// only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sqrtm(
    queue: *const tessal_queue,
    a: tessal_matrix,
    x: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a);
        if x.precision("x")?.is_complex() {
            import_args!(queue, <T as Field>::Complex: x);
            linalg::complex_sqrtm(queue, a.view()?, x.view_mut()?, status_mut(info)?)
        } else {
            import_args!(queue, T: x);
            linalg::sqrtm(queue, a.view()?, x.view_mut()?, status_mut(info)?)
        }
    })
}

/// Overwrites the n x n matrix X with the principal logarithm of A. X and `info` are as for
/// `tessal_sqrtm`. A singular member has no logarithm.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error. Numerical failures go to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_logm(
    queue: *const tessal_queue,
    a: tessal_matrix,
    x: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a);
        if x.precision("x")?.is_complex() {
            import_args!(queue, <T as Field>::Complex: x);
            linalg::complex_logm(queue, a.view()?, x.view_mut()?, status_mut(info)?)
        } else {
            import_args!(queue, T: x);
            linalg::logm(queue, a.view()?, x.view_mut()?, status_mut(info)?)
        }
    })
}

/// Overwrites the m x n matrix X with the solution of `A X + X B = C`. `info` records a member
/// whose equation is singular to working precision, or whose A or B is not finite or did not
/// converge.
///
/// Waits only above order 128. Returns `TESSAL_OK`, or an error. Numerical failures go to `info`
/// only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_solve_sylvester(
    queue: *const tessal_queue,
    a: tessal_matrix,
    b: tessal_matrix,
    c: tessal_matrix,
    x: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, b, c, x);
        let (a, b, c) = (a.view()?, b.view()?, c.view()?);
        linalg::solve_sylvester(queue, a, b, c, x.view_mut()?, status_mut(info)?)
    })
}

/// Overwrites the n x n matrix X with the solution of `A X + X A^H = C`. `info` is as for
/// `tessal_solve_sylvester`.
///
/// Waits only above order 128. Returns `TESSAL_OK`, or an error. Numerical failures go to `info`
/// only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_solve_continuous_lyapunov(
    queue: *const tessal_queue,
    a: tessal_matrix,
    c: tessal_matrix,
    x: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, c, x);
        let (a, c) = (a.view()?, c.view()?);
        linalg::solve_continuous_lyapunov(queue, a, c, x.view_mut()?, status_mut(info)?)
    })
}
