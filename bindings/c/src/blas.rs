//! BLAS, in all six types.

use tessal::blas::{self, Side};
use tessal::{Result, Scalar};

use crate::matrix::{tessal_matrix, tessal_scalar};
use crate::queue::tessal_queue;
use crate::status::{choice, tessal_status};

type Acc<T> = <T as Scalar>::Acc;
pub(crate) type Real<T> = <T as Scalar>::Real;

/// The side from which a matrix multiplies. These are those of CBLAS, and are no flags.
pub const TESSAL_LEFT: i32 = 141;
pub const TESSAL_RIGHT: i32 = 142;

pub(crate) fn side_of(side: i32) -> Result<Side> {
    choice("side", [side, TESSAL_LEFT], &[Side::Left, Side::Right])
}

/// `to = from`, where a triangle stands for the triangular matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_copy(
    queue: *const tessal_queue,
    from: tessal_matrix,
    to: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        to,
        any | T | {
            hold!(queue, T: from, to);
            let from: tessal::Structured<T> =
                if from.is_triangle() { from.triangle()?.into() } else { from.view()?.into() };
            blas::copy::<T>(queue, from, to.view_mut()?)
        }
    )
}

/// `X = alpha X`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_scal(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    x: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        x,
        any | T | {
            hold!(queue, Acc<T>: alpha);
            hold!(queue, T: x);
            blas::scal(queue, alpha.get()?, x.view_mut()?)
        }
    )
}

/// `Y = alpha X + beta Y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_axpby(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    x: tessal_matrix,
    beta: tessal_scalar,
    y: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        y,
        any | T | {
            hold!(queue, Acc<T>: alpha, beta);
            hold!(queue, T: x, y);
            blas::axpby(queue, alpha.get()?, x.view()?, beta.get()?, y.view_mut()?)
        }
    )
}

/// `out(j) = sum of x(i, j) y(i, j)`. Conjugate `x` for the inner product.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_dot(
    queue: *const tessal_queue,
    x: tessal_matrix,
    y: tessal_matrix,
    out: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        x,
        any | T | {
            hold!(queue, T: x, y);
            hold!(queue, Acc<T>: out);
            blas::dot(queue, x.view()?, y.view()?, out.view_mut()?)
        }
    )
}

/// The Euclidean norm of each column, as a real column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_nrm2(
    queue: *const tessal_queue,
    x: tessal_matrix,
    out: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        x,
        any | T | {
            hold!(queue, T: x);
            hold!(queue, Real<T>: out);
            blas::nrm2(queue, x.view()?, out.view_mut()?)
        }
    )
}

/// `y = alpha A x + beta y`. A triangle stands for the triangular matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gemv(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    a: tessal_matrix,
    x: tessal_matrix,
    beta: tessal_scalar,
    y: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        y,
        any | T | {
            hold!(queue, Acc<T>: alpha, beta);
            hold!(queue, T: a, x, y);
            let a: tessal::Structured<T> =
                if a.is_triangle() { a.triangle()?.into() } else { a.view()?.into() };
            blas::gemv(queue, alpha.get()?, a, x.view()?, beta.get()?, y.view_mut()?)
        }
    )
}

/// `y = alpha A x + beta y`, with the Hermitian matrix of a triangle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_hemv(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    a: tessal_matrix,
    x: tessal_matrix,
    beta: tessal_scalar,
    y: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        y,
        any | T | {
            hold!(queue, Acc<T>: alpha, beta);
            hold!(queue, T: a, x, y);
            blas::hemv(queue, alpha.get()?, a.triangle()?, x.view()?, beta.get()?, y.view_mut()?)
        }
    )
}

/// `A += alpha x y^T`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_ger(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    x: tessal_matrix,
    y: tessal_matrix,
    a: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        a,
        any | T | {
            hold!(queue, Acc<T>: alpha);
            hold!(queue, T: x, y, a);
            blas::ger(queue, alpha.get()?, x.view()?, y.view()?, a.view_mut()?)
        }
    )
}

/// `C = alpha A B + beta C`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gemm(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    a: tessal_matrix,
    b: tessal_matrix,
    beta: tessal_scalar,
    c: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        c,
        any | T | {
            hold!(queue, Acc<T>: alpha, beta);
            hold!(queue, T: a, b, c);
            blas::gemm(queue, alpha.get()?, a.view()?, b.view()?, beta.get()?, c.view_mut()?)
        }
    )
}

/// `C = alpha A B + beta C`, or `alpha B A + beta C`, for a triangle of a Hermitian or real symmetric A.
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
    routine!(
        queue,
        c,
        any | T | {
            hold!(queue, Acc<T>: alpha, beta);
            hold!(queue, T: a, b, c);
            let (alpha, beta) = (alpha.get()?, beta.get()?);
            blas::hemm(queue, side_of(side)?, alpha, a.triangle()?, b.view()?, beta, c.view_mut()?)
        }
    )
}

/// `C = alpha A A^T + beta C` on a triangle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_syrk(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    a: tessal_matrix,
    beta: tessal_scalar,
    c: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        c,
        any | T | {
            hold!(queue, Acc<T>: alpha, beta);
            hold!(queue, T: a, c);
            blas::syrk(queue, alpha.get()?, a.view()?, beta.get()?, c.triangle_mut()?)
        }
    )
}

/// `C = alpha A A^H + beta C` on a triangle, with real scalars.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_herk(
    queue: *const tessal_queue,
    alpha: tessal_scalar,
    a: tessal_matrix,
    beta: tessal_scalar,
    c: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        c,
        any | T | {
            hold!(queue, Real<T>: alpha, beta);
            hold!(queue, T: a, c);
            blas::herk(queue, alpha.get()?, a.view()?, beta.get()?, c.triangle_mut()?)
        }
    )
}

/// `B = alpha A B`, or `alpha B A`, for a triangle A.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_trmm(
    queue: *const tessal_queue,
    side: i32,
    alpha: tessal_scalar,
    a: tessal_matrix,
    b: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        b,
        any | T | {
            hold!(queue, Acc<T>: alpha);
            hold!(queue, T: a, b);
            blas::trmm(queue, side_of(side)?, alpha.get()?, a.triangle()?, b.view_mut()?)
        }
    )
}

/// The same with the inverse of A.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_trsm(
    queue: *const tessal_queue,
    side: i32,
    alpha: tessal_scalar,
    a: tessal_matrix,
    b: tessal_matrix,
) -> tessal_status {
    routine!(
        queue,
        b,
        any | T | {
            hold!(queue, Acc<T>: alpha);
            hold!(queue, T: a, b);
            blas::trsm(queue, side_of(side)?, alpha.get()?, a.triangle()?, b.view_mut()?)
        }
    )
}
