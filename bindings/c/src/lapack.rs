//! The C functions for LAPACK, in the four fields. Factors are stored as LAPACK stores them.

use tessal::lapack::{
    self, ColumnPivoting, Eigenpairs, Pencil, Ranks, Status, Transpose, Triplets,
};
use tessal::{Result, Scalar};

use crate::blas::{Real, parse_side};
use crate::checks::{array_mut, choice, given, size, written};
use crate::info::tessal_info;
use crate::matrix::tessal_matrix;
use crate::pivots::tessal_pivots;
use crate::queue::tessal_queue;
use crate::status::tessal_status;

/// The `transpose` that selects the matrix itself. It equals `CblasNoTrans`.
pub const TESSAL_PLAIN: i32 = 111;
/// The `transpose` that selects the matrix's transpose. It equals `CblasTrans`.
pub const TESSAL_TRANSPOSE: i32 = 112;
/// The `transpose` that selects the matrix's conjugate transpose. It equals `CblasConjTrans`.
pub const TESSAL_ADJOINT: i32 = 113;

/// Checks and converts the argument `transpose`.
pub(crate) fn parse_transpose(transpose: i32) -> Result<Transpose> {
    choice(
        "transpose",
        transpose,
        TESSAL_PLAIN,
        &[Transpose::No, Transpose::Yes, Transpose::Adjoint],
    )
}

/// Checks the argument `info`, and borrows its status for writing.
pub(crate) unsafe fn status_mut<'a>(info: *mut tessal_info) -> Result<&'a mut Status> {
    written("info", info).map(|handle| &mut handle.0)
}

/// Checks the argument `pivots`, and borrows them for writing.
pub(crate) unsafe fn pivots_mut<'a>(pivots: *mut tessal_pivots) -> Result<&'a mut lapack::Pivots> {
    written("pivots", pivots).map(|handle| &mut handle.0)
}

/// Overwrites the triangle `a` of a Hermitian positive definite A of order n with its Cholesky
/// factor: the lower with L, where `A = L L^H`, or the upper with U, where `A = U^H U`. `info` gets
/// the first pivot that is not positive.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_potrf(
    queue: *const tessal_queue,
    a: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a);
        lapack::potrf(queue, a.triangle_mut()?, status_mut(info)?)
    })
}

/// Overwrites the n x r matrix B with the solution X of `A X = B`, where `factor` is the triangle
/// that `tessal_potrf` made of an A of order n.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_potrs(
    queue: *const tessal_queue,
    factor: tessal_matrix,
    b: tessal_matrix,
) -> tessal_status {
    routine!(queue, b, |T| {
        import_args!(queue, T: factor, b);
        lapack::potrs(queue, factor.triangle()?, b.view_mut()?)
    })
}

/// Solves `A X = B` by Cholesky, where `a` is a triangle of a Hermitian positive definite A of
/// order n, and B is n x r. `a` is overwritten by its factor, and B by X. `info` gets the first
/// pivot that is not positive, and that member's X is then unspecified.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_posv(
    queue: *const tessal_queue,
    a: tessal_matrix,
    b: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, b);
        lapack::posv(queue, a.triangle_mut()?, b.view_mut()?, status_mut(info)?)
    })
}

/// Overwrites `factor`, the triangle that `tessal_potrf` made of an A of order n, with the same
/// triangle of the inverse of A.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_potri(
    queue: *const tessal_queue,
    factor: tessal_matrix,
) -> tessal_status {
    routine!(queue, factor, |T| {
        import_args!(queue, T: factor);
        lapack::potri(queue, factor.triangle_mut()?)
    })
}

/// Factors the m x n matrix A as `P A = L U`, with partial pivoting. A is overwritten by U and by L
/// without its unit diagonal, and `pivots`, which needs min(m, n) steps, by P. `info` gets the
/// first pivot that is exactly zero, and the factorization still runs to its end.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_getrf(
    queue: *const tessal_queue,
    a: tessal_matrix,
    pivots: *mut tessal_pivots,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a);
        lapack::getrf(queue, a.view_mut()?, pivots_mut(pivots)?, status_mut(info)?)
    })
}

/// Overwrites the n x r matrix B with the solution X of `A X = B`, `A^T X = B` or `A^H X = B`, as
/// `transpose` says. `lu` and `pivots` are what `tessal_getrf` made of an A of order n. A singular
/// member gets infinities or NaN.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_getrs(
    queue: *const tessal_queue,
    transpose: i32,
    lu: tessal_matrix,
    pivots: *const tessal_pivots,
    b: tessal_matrix,
) -> tessal_status {
    routine!(queue, b, |T| {
        import_args!(queue, T: lu, b);
        lapack::getrs(
            queue,
            parse_transpose(transpose)?,
            lu.view()?,
            &given("pivots", pivots)?.0,
            b.view_mut()?,
        )
    })
}

/// Solves `A X = B` by LU with partial pivoting, where A is n x n and B is n x r. A is overwritten
/// by its factors, `pivots` by its n interchanges, and B by X. `info` gets the first pivot that is
/// exactly zero, and that member's X then holds infinities or NaN.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gesv(
    queue: *const tessal_queue,
    a: tessal_matrix,
    pivots: *mut tessal_pivots,
    b: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, b);
        lapack::gesv(queue, a.view_mut()?, pivots_mut(pivots)?, b.view_mut()?, status_mut(info)?)
    })
}

/// Overwrites `lu` with the inverse of A, where `lu` and `pivots` are what `tessal_getrf` made of
/// an A of order n. A singular member gets infinities or NaN.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_getri(
    queue: *const tessal_queue,
    lu: tessal_matrix,
    pivots: *const tessal_pivots,
) -> tessal_status {
    routine!(queue, lu, |T| {
        import_args!(queue, T: lu);
        lapack::getri(queue, lu.view_mut()?, &given("pivots", pivots)?.0)
    })
}

/// Overwrites `x` with the solution of `A X = B`, by LU in low precision and iterative refinement
/// to full accuracy. A is n x n, and B and X are n x r. B is only read, and `pivots` needs n steps.
///
/// A is only read too, unless refinement fails for a member. That member is then solved as by
/// `tessal_gesv`, and its A, `pivots` and `info` hold that factorization.
///
/// `iterations` is null, or a host array that gets each member's number of iterations, or -1 if the
/// member was factored in place.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error. Numerical failures go to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gesv_refine(
    queue: *const tessal_queue,
    a: tessal_matrix,
    pivots: *mut tessal_pivots,
    b: tessal_matrix,
    x: tessal_matrix,
    iterations: *mut i32,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, b, x);
        let (a, x, refinement) = (a.view_mut()?, x.view_mut()?, Default::default());
        let outcomes = lapack::gesv_refine(
            queue,
            a,
            pivots_mut(pivots)?,
            b.view()?,
            x,
            status_mut(info)?,
            refinement,
        )?;
        let len = if iterations.is_null() { 0 } else { outcomes.len() };
        for (to, refined) in array_mut("iterations", iterations, len)?.iter_mut().zip(outcomes) {
            *to = refined.fallback.map_or(refined.iterations as i32, |_| -1);
        }
        Ok(())
    })
}

/// Factors the m x n matrix A as `A = Q R`. The upper triangle of A is overwritten by R, the rest
/// by the Householder vectors of Q, and `tau`, which is min(m, n) x 1, by their factors.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_geqrf(
    queue: *const tessal_queue,
    a: tessal_matrix,
    tau: tessal_matrix,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, tau);
        lapack::geqrf(queue, a.view_mut()?, tau.view_mut()?)
    })
}

/// Factors the m x n matrix A as `A P = Q R`, with column pivots that reveal the rank. A and `tau`
/// are overwritten as by `tessal_geqrf`, and `pivots`, which needs min(m, n) steps, by the column
/// interchanges. The first `fixed` columns keep their places.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_geqp3(
    queue: *const tessal_queue,
    a: tessal_matrix,
    pivots: *mut tessal_pivots,
    tau: tessal_matrix,
    fixed: i64,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, tau);
        let pivoting = ColumnPivoting::default().with_fixed(size("fixed", fixed)?);
        lapack::geqp3(queue, a.view_mut()?, pivots_mut(pivots)?, tau.view_mut()?, pivoting)
    })
}

/// Overwrites the m x n matrix A with the first n columns of the Q of `tessal_geqrf`. `tau` is k x
/// 1, and the first k columns of A hold the Householder vectors, where k <= n <= m.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_orgqr(
    queue: *const tessal_queue,
    a: tessal_matrix,
    tau: tessal_matrix,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, tau);
        lapack::orgqr(queue, a.view_mut()?, tau.view()?)
    })
}

/// Overwrites the m x n matrix C with `Q C` for `TESSAL_LEFT`, or `C Q` for `TESSAL_RIGHT`, where Q
/// is that of `tessal_geqrf`, or its transpose or adjoint as `transpose` says. `v` is the first k
/// columns of the factored matrix, with m rows on the left and n on the right, and `tau` is k x 1.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_ormqr(
    queue: *const tessal_queue,
    side: i32,
    transpose: i32,
    v: tessal_matrix,
    tau: tessal_matrix,
    c: tessal_matrix,
) -> tessal_status {
    routine!(queue, c, |T| {
        import_args!(queue, T: v, tau, c);
        let (side, transpose) = (parse_side(side)?, parse_transpose(transpose)?);
        lapack::ormqr(queue, side, transpose, v.view()?, tau.view()?, c.view_mut()?)
    })
}

/// Solves `A X = B`, or with the transpose or adjoint of A, for an m x n matrix of full rank: by
/// least squares if there are more equations than unknowns, and for the smallest X if there are
/// fewer. `b` has max(m, n) rows, holds B at its top, and is overwritten with X there. A is
/// overwritten by its QR or LQ factors. `info` gets the first zero on their diagonal.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gels(
    queue: *const tessal_queue,
    transpose: i32,
    a: tessal_matrix,
    b: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, b);
        lapack::gels(
            queue,
            parse_transpose(transpose)?,
            a.view_mut()?,
            b.view_mut()?,
            status_mut(info)?,
        )
    })
}

/// Finds the smallest X that minimises `|A X - B|` for an m x n matrix of any rank, by QR with
/// column pivots. `b` has max(m, n) rows, holds B at its top, and is overwritten with X there. A is
/// overwritten too.
///
/// The rank is the order of the largest leading triangle of R whose reciprocal condition number is
/// at least `tolerance`. A negative `tolerance` scales the columns first, so that their units do
/// not decide the rank, and cuts at the level of rounding errors.
///
/// `ranks` is null, or a host array that gets each member's rank. Waits for the queue only if
/// `ranks` is not null. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gelsy(
    queue: *const tessal_queue,
    a: tessal_matrix,
    b: tessal_matrix,
    tolerance: f64,
    ranks: *mut i64,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, b);
        let (a, b) = (a.view_mut()?, b.view_mut()?);
        let mut pivots = lapack::Pivots::new(queue, a.rows().min(a.cols()), a.count())?;
        let mut found = Ranks::new(queue, a.count())?;
        let given_tolerance =
            (!(..0.0).contains(&tolerance)).then(|| Scalar::from_c64(tolerance.into()));
        lapack::gelsy(queue, a, b, given_tolerance, &mut pivots, &mut found, Default::default())?;
        let found = if ranks.is_null() { Vec::new() } else { found.to_vec(queue)? };
        let pairs = array_mut("ranks", ranks, found.len())?.iter_mut().zip(found);
        pairs.for_each(|(to, rank)| *to = rank as i64);
        Ok(())
    })
}

/// Solves `A z = lambda z`, where `a` is a triangle of a Hermitian or real symmetric A of order n,
/// and is only read. `values`, which is n x 1 and real, is overwritten by the eigenvalues in
/// ascending order. `vectors` is `tessal_none()`, or n x n and overwritten by orthonormal
/// eigenvectors. `info` records a member that is not finite or did not converge.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_heevd(
    queue: *const tessal_queue,
    a: tessal_matrix,
    values: tessal_matrix,
    vectors: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a);
        import_args!(queue, Real<T>: values);
        let mut vectors = vectors.import_optional::<T>("vectors", queue)?;
        let mut out = Eigenpairs::values(values.view_mut()?);
        if let Some(vectors) = &mut vectors {
            out = out.with_vectors(vectors.view_mut()?);
        }
        lapack::heevd(queue, a.triangle()?, out, status_mut(info)?).map(drop)
    })
}

/// Solves `A z = lambda B z`, where `a` and `b` are triangles of Hermitian matrices of order n and
/// B is positive definite. `a` is only read, and `b` is overwritten by its Cholesky factor.
/// `values`, which is n x 1 and real, is overwritten by the eigenvalues in ascending order.
/// `vectors` is `tessal_none()`, or n x n and overwritten by Z, where `Z^H B Z = I`. `info` records
/// a B that is not positive definite, and a member that is not finite or did not converge.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_hegvd(
    queue: *const tessal_queue,
    a: tessal_matrix,
    b: tessal_matrix,
    values: tessal_matrix,
    vectors: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, b);
        import_args!(queue, Real<T>: values);
        let mut vectors = vectors.import_optional::<T>("vectors", queue)?;
        let mut out = Eigenpairs::values(values.view_mut()?);
        if let Some(vectors) = &mut vectors {
            out = out.with_vectors(vectors.view_mut()?);
        }
        let (a, b) = (a.triangle()?, b.triangle_mut()?);
        lapack::hegvd(queue, Pencil::AxBx, a, b, out, status_mut(info)?).map(drop)
    })
}

/// Computes the SVD `A = U diag(values) VT` of the m x n matrix A, which is only read. With k =
/// min(m, n), `values` is k x 1 and real, and is overwritten in descending order. `u` is m x k or m
/// x m, and `vt` is k x n or n x n. Each is overwritten, unless it is `tessal_none()`. `info`
/// records a member that is not finite or did not converge.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gesdd(
    queue: *const tessal_queue,
    a: tessal_matrix,
    values: tessal_matrix,
    u: tessal_matrix,
    vt: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a);
        import_args!(queue, Real<T>: values);
        let (mut u, mut vt) =
            (u.import_optional::<T>("u", queue)?, vt.import_optional::<T>("vt", queue)?);
        let mut out = Triplets::values(values.view_mut()?);
        if let Some(u) = &mut u {
            out = out.with_left(u.view_mut()?);
        }
        if let Some(vt) = &mut vt {
            out = out.with_right(vt.view_mut()?);
        }
        lapack::gesdd(queue, a.view()?, out, status_mut(info)?).map(drop)
    })
}
