//! The C functions for BLAS, in all six element types.

use tessal::blas::{self, Side};
use tessal::{Result, Scalar};

use crate::checks::choice;
use crate::matrix::{tessal_matrix, tessal_scalar};
use crate::queue::tessal_queue;
use crate::status::tessal_status;

/// The type of scalars and sums: `f32` for the 16-bit types, and else `T`.
type Acc<T> = <T as Scalar>::Acc;
pub(crate) type Real<T> = <T as Scalar>::Real;

/// The `side` at which A multiplies from the left, as in `A B`. It equals `CblasLeft`, and is no flag
/// of a matrix.
pub const TESSAL_LEFT: i32 = 141;
/// The `side` at which A multiplies from the right, as in `B A`. It equals `CblasRight`.
pub const TESSAL_RIGHT: i32 = 142;

/// Checks and converts the argument `side`.
pub(crate) fn parse_side(side: i32) -> Result<Side> {
    choice("side", side, TESSAL_LEFT, &[Side::Left, Side::Right])
}

/// Overwrites `to` with `from`, both m x n. If `from` is a triangle, `to` gets the triangular
/// matrix, with zeros beside it.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_copy(
    queue: *const tessal_queue,
    from: tessal_matrix,
    to: tessal_matrix,
) -> tessal_status {
    routine!(queue, to, any, |T| {
        import_args!(queue, T: from, to);
        let from: tessal::Structured<T> =
            if from.is_triangle() { from.triangle()?.into() } else { from.view()?.into() };
        blas::copy::<T>(queue, from, to.view_mut()?)
    })
}

/// Overwrites the m x n matrix X with `alpha X`. An `alpha` of zero leaves NaN where X held NaN or
/// an infinity.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_scal(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    x: tessal_matrix,
) -> tessal_status {
    routine!(queue, x, any, |T| {
        import_args!(queue, Acc<T>: alpha);
        import_args!(queue, T: x);
        blas::scal(queue, alpha.get()?, x.view_mut()?)
    })
}

/// Overwrites Y with `alpha X + beta Y`, where both are m x n. A matrix whose factor is zero is not
/// read.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_axpby(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    x: tessal_matrix,
    beta: tessal_scalar,
    y: tessal_matrix,
) -> tessal_status {
    routine!(queue, y, any, |T| {
        import_args!(queue, Acc<T>: alpha, beta);
        import_args!(queue, T: x, y);
        blas::axpby(queue, alpha.get()?, x.view()?, beta.get()?, y.view_mut()?)
    })
}

/// Overwrites `out(j)` with the sum over i of `x(i, j) y(i, j)`, where `x` and `y` are m x n and
/// `out` is n x 1. Flag `x` with `TESSAL_CONJUGATED` for the complex inner product. For the 16-bit
/// types `out` is `TESSAL_F32`.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_dot(
    queue: *const tessal_queue,
    x: tessal_matrix,
    y: tessal_matrix,
    out: tessal_matrix,
) -> tessal_status {
    routine!(queue, x, any, |T| {
        import_args!(queue, T: x, y);
        import_args!(queue, Acc<T>: out);
        blas::dot(queue, x.view()?, y.view()?, out.view_mut()?)
    })
}

/// Overwrites `out(j)` with the Euclidean norm of column j of the m x n matrix `x`. `out` is n x 1
/// and real, and for the 16-bit types `TESSAL_F32`.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_nrm2(
    queue: *const tessal_queue,
    x: tessal_matrix,
    out: tessal_matrix,
) -> tessal_status {
    routine!(queue, x, any, |T| {
        import_args!(queue, T: x);
        import_args!(queue, Real<T>: out);
        blas::nrm2(queue, x.view()?, out.view_mut()?)
    })
}

/// Overwrites y with `alpha A x + beta y`, where A is m x n, x is n x 1 and y is m x 1. If `a` is a
/// triangle, A is the triangular matrix. If `beta` is zero, the old y is not read. If n is 0, y is
/// left as it is.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gemv(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    a: tessal_matrix,
    x: tessal_matrix,
    beta: tessal_scalar,
    y: tessal_matrix,
) -> tessal_status {
    routine!(queue, y, any, |T| {
        import_args!(queue, Acc<T>: alpha, beta);
        import_args!(queue, T: a, x, y);
        let a: tessal::Structured<T> =
            if a.is_triangle() { a.triangle()?.into() } else { a.view()?.into() };
        blas::gemv(queue, alpha.get()?, a, x.view()?, beta.get()?, y.view_mut()?)
    })
}

/// Overwrites y with `alpha A x + beta y`, where `a` is one triangle of a Hermitian or real
/// symmetric A of order n, and x and y are n x 1.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_hemv(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    a: tessal_matrix,
    x: tessal_matrix,
    beta: tessal_scalar,
    y: tessal_matrix,
) -> tessal_status {
    routine!(queue, y, any, |T| {
        import_args!(queue, Acc<T>: alpha, beta);
        import_args!(queue, T: a, x, y);
        blas::hemv(queue, alpha.get()?, a.triangle()?, x.view()?, beta.get()?, y.view_mut()?)
    })
}

/// Overwrites the m x n matrix A with `A + alpha x y^T`, where x is m x 1 and y is n x 1. Flag `y`
/// with `TESSAL_CONJUGATED` for BLAS's gerc.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_ger(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    x: tessal_matrix,
    y: tessal_matrix,
    a: tessal_matrix,
) -> tessal_status {
    routine!(queue, a, any, |T| {
        import_args!(queue, Acc<T>: alpha);
        import_args!(queue, T: x, y, a);
        blas::ger(queue, alpha.get()?, x.view()?, y.view()?, a.view_mut()?)
    })
}

/// Overwrites C with `alpha A B + beta C`, where A is m x k, B is k x n and C is m x n. If `alpha`
/// is zero A and B are not read, and if `beta` is zero the old C is not.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gemm(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    a: tessal_matrix,
    b: tessal_matrix,
    beta: tessal_scalar,
    c: tessal_matrix,
) -> tessal_status {
    routine!(queue, c, any, |T| {
        import_args!(queue, Acc<T>: alpha, beta);
        import_args!(queue, T: a, b, c);
        blas::gemm(queue, alpha.get()?, a.view()?, b.view()?, beta.get()?, c.view_mut()?)
    })
}

/// Overwrites C with `alpha A B + beta C` for `TESSAL_LEFT`, or `alpha B A + beta C` for
/// `TESSAL_RIGHT`. B and C are m x n, and `a` is one triangle of a Hermitian or real symmetric A,
/// of order m on the left and n on the right.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_hemm(
    queue: *const tessal_queue,
    side: i32,
    alpha: tessal_scalar,
    a: tessal_matrix,
    b: tessal_matrix,
    beta: tessal_scalar,
    c: tessal_matrix,
) -> tessal_status {
    routine!(queue, c, any, |T| {
        import_args!(queue, Acc<T>: alpha, beta);
        import_args!(queue, T: a, b, c);
        let (alpha, beta) = (alpha.get()?, beta.get()?);
        blas::hemm(queue, parse_side(side)?, alpha, a.triangle()?, b.view()?, beta, c.view_mut()?)
    })
}

/// Overwrites the triangle `c` of a symmetric C of order n with that of `alpha A A^T + beta C`,
/// where A is n x k. If `alpha` is zero A is not read, and if `beta` is zero the old C is not.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_syrk(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    a: tessal_matrix,
    beta: tessal_scalar,
    c: tessal_matrix,
) -> tessal_status {
    routine!(queue, c, any, |T| {
        import_args!(queue, Acc<T>: alpha, beta);
        import_args!(queue, T: a, c);
        blas::syrk(queue, alpha.get()?, a.view()?, beta.get()?, c.triangle_mut()?)
    })
}

/// Overwrites the triangle `c` of a Hermitian C of order n with that of `alpha A A^H + beta C`,
/// where A is n x k and both scalars are real. If `alpha` is zero A is not read, and if `beta` is
/// zero the old C is not.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_herk(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    a: tessal_matrix,
    beta: tessal_scalar,
    c: tessal_matrix,
) -> tessal_status {
    routine!(queue, c, any, |T| {
        import_args!(queue, Real<T>: alpha, beta);
        import_args!(queue, T: a, c);
        blas::herk(queue, alpha.get()?, a.view()?, beta.get()?, c.triangle_mut()?)
    })
}

/// Overwrites the m x n matrix B with `alpha A B` for `TESSAL_LEFT`, or `alpha B A` for
/// `TESSAL_RIGHT`. `a` is a triangle, of order m on the left and n on the right.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_trmm(
    queue: *const tessal_queue,
    side: i32,
    alpha: tessal_scalar,
    a: tessal_matrix,
    b: tessal_matrix,
) -> tessal_status {
    routine!(queue, b, any, |T| {
        import_args!(queue, Acc<T>: alpha);
        import_args!(queue, T: a, b);
        blas::trmm(queue, parse_side(side)?, alpha.get()?, a.triangle()?, b.view_mut()?)
    })
}

/// Overwrites the m x n matrix B with the solution X of `A X = alpha B` for `TESSAL_LEFT`, or of
/// `X A = alpha B` for `TESSAL_RIGHT`. `a` is a triangle, of order m on the left and n on the
/// right. A zero on its diagonal is no error, and gives infinities or NaN.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_trsm(
    queue: *const tessal_queue,
    side: i32,
    alpha: tessal_scalar,
    a: tessal_matrix,
    b: tessal_matrix,
) -> tessal_status {
    routine!(queue, b, any, |T| {
        import_args!(queue, Acc<T>: alpha);
        import_args!(queue, T: a, b);
        blas::trsm(queue, parse_side(side)?, alpha.get()?, a.triangle()?, b.view_mut()?)
    })
}
