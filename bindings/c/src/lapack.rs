//! LAPACK, in the four fields. Factors are stored as LAPACK stores them.

use tessal::lapack::{
    self, ColumnPivoting, Eigenpairs, Pencil, Ranks, Status, Transpose, Triplets,
};
use tessal::{Result, Scalar};

use crate::blas::{Real, side_of};
use crate::integers::{tessal_info, tessal_pivots};
use crate::matrix::tessal_matrix;
use crate::queue::tessal_queue;
use crate::status::{array_mut, choice, given, size, tessal_status, written};

/// Which of A, its transpose and its conjugate transpose some factors stand for.
pub const TESSAL_PLAIN: i32 = 111;
pub const TESSAL_TRANSPOSE: i32 = 112;
pub const TESSAL_ADJOINT: i32 = 113;

fn form(transpose: i32) -> Result<Transpose> {
    choice(
        "transpose",
        [transpose, TESSAL_PLAIN],
        &[Transpose::No, Transpose::Yes, Transpose::Adjoint],
    )
}

unsafe fn status<'a>(info: *mut tessal_info) -> Result<&'a mut Status> {
    written("info", info).map(|own| &mut own.0)
}

unsafe fn steps<'a>(pivots: *mut tessal_pivots) -> Result<&'a mut lapack::Pivots> {
    written("pivots", pivots).map(|own| &mut own.0)
}

/// Overwrites a triangle of a positive definite matrix with its Cholesky factor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_potrf(
    queue: *const tessal_queue,
    a: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        hold!(queue, T: a);
        lapack::potrf(queue, a.triangle_mut()?, status(info)?)
    })
}

/// Overwrites B with the solution, from that factor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_potrs(
    queue: *const tessal_queue,
    factor: tessal_matrix,
    b: tessal_matrix,
) -> tessal_status {
    routine!(queue, b, |T| {
        hold!(queue, T: factor, b);
        lapack::potrs(queue, factor.triangle()?, b.view_mut()?)
    })
}

/// Both in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_posv(
    queue: *const tessal_queue,
    a: tessal_matrix,
    b: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        hold!(queue, T: a, b);
        lapack::posv(queue, a.triangle_mut()?, b.view_mut()?, status(info)?)
    })
}

/// Overwrites that factor with a triangle of the inverse.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_potri(
    queue: *const tessal_queue,
    factor: tessal_matrix,
) -> tessal_status {
    routine!(queue, factor, |T| {
        hold!(queue, T: factor);
        lapack::potri(queue, factor.triangle_mut()?)
    })
}

/// Overwrites A with L and U, where `P A = L U`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_getrf(
    queue: *const tessal_queue,
    a: tessal_matrix,
    pivots: *mut tessal_pivots,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        hold!(queue, T: a);
        lapack::getrf(queue, a.view_mut()?, steps(pivots)?, status(info)?)
    })
}

/// Overwrites B with the solution, from those factors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_getrs(
    queue: *const tessal_queue,
    transpose: i32,
    lu: tessal_matrix,
    pivots: *const tessal_pivots,
    b: tessal_matrix,
) -> tessal_status {
    routine!(queue, b, |T| {
        hold!(queue, T: lu, b);
        lapack::getrs(
            queue,
            form(transpose)?,
            lu.view()?,
            &given("pivots", pivots)?.0,
            b.view_mut()?,
        )
    })
}

/// Both in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gesv(
    queue: *const tessal_queue,
    a: tessal_matrix,
    pivots: *mut tessal_pivots,
    b: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        hold!(queue, T: a, b);
        lapack::gesv(queue, a.view_mut()?, steps(pivots)?, b.view_mut()?, status(info)?)
    })
}

/// Overwrites those factors with the inverse.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_getri(
    queue: *const tessal_queue,
    lu: tessal_matrix,
    pivots: *const tessal_pivots,
) -> tessal_status {
    routine!(queue, lu, |T| {
        hold!(queue, T: lu);
        lapack::getri(queue, lu.view_mut()?, &given("pivots", pivots)?.0)
    })
}

/// Solves `A X = B` from factors in low precision, refined to full accuracy. If that fails, A is factored in place. It waits.
///
/// `iterations` is null, or an array on the host that gets those of each member, or -1 if it was factored in place.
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
        hold!(queue, T: a, b, x);
        let (a, x, how) = (a.view_mut()?, x.view_mut()?, Default::default());
        let all = lapack::gesv_refine(queue, a, steps(pivots)?, b.view()?, x, status(info)?, how)?;
        let len = if iterations.is_null() { 0 } else { all.len() };
        for (to, own) in array_mut("iterations", iterations, len)?.iter_mut().zip(all) {
            *to = own.fallback.map_or(own.iterations as i32, |_| -1);
        }
        Ok(())
    })
}

/// Overwrites A with R and the reflectors of Q. `tau` is a column of min(m, n).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_geqrf(
    queue: *const tessal_queue,
    a: tessal_matrix,
    tau: tessal_matrix,
) -> tessal_status {
    routine!(queue, a, |T| {
        hold!(queue, T: a, tau);
        lapack::geqrf(queue, a.view_mut()?, tau.view_mut()?)
    })
}

/// The same for `A P = Q R`, where so many leading columns are `fixed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_geqp3(
    queue: *const tessal_queue,
    a: tessal_matrix,
    pivots: *mut tessal_pivots,
    tau: tessal_matrix,
    fixed: i64,
) -> tessal_status {
    routine!(queue, a, |T| {
        hold!(queue, T: a, tau);
        let pivoting = ColumnPivoting::default().with_fixed(size("fixed", fixed)?);
        lapack::geqp3(queue, a.view_mut()?, steps(pivots)?, tau.view_mut()?, pivoting)
    })
}

/// Overwrites those reflectors with the first columns of Q.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_orgqr(
    queue: *const tessal_queue,
    a: tessal_matrix,
    tau: tessal_matrix,
) -> tessal_status {
    routine!(queue, a, |T| {
        hold!(queue, T: a, tau);
        lapack::orgqr(queue, a.view_mut()?, tau.view()?)
    })
}

/// Multiplies C by Q, from the columns that hold its reflectors.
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
        hold!(queue, T: v, tau, c);
        let (side, form) = (side_of(side)?, form(transpose)?);
        lapack::ormqr(queue, side, form, v.view()?, tau.view()?, c.view_mut()?)
    })
}

/// Least squares, or the smallest solution, at full rank. `b` has max(m, n) rows, with B and then X at its top.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gels(
    queue: *const tessal_queue,
    transpose: i32,
    a: tessal_matrix,
    b: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        hold!(queue, T: a, b);
        lapack::gels(queue, form(transpose)?, a.view_mut()?, b.view_mut()?, status(info)?)
    })
}

/// Least squares of minimum norm at any rank, by pivoted QR, with A and B overwritten as by `tessal_gels`. The tolerance
/// bounds the reciprocal condition number of what is kept. A negative one asks for the rank once units are taken out, at
/// the level of rounding. If `ranks` is not null, it waits and gives each member's there, on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gelsy(
    queue: *const tessal_queue,
    a: tessal_matrix,
    b: tessal_matrix,
    tolerance: f64,
    ranks: *mut i64,
) -> tessal_status {
    routine!(queue, a, |T| {
        hold!(queue, T: a, b);
        let (a, b) = (a.view_mut()?, b.view_mut()?);
        let mut pivots = lapack::Pivots::new(queue, a.rows().min(a.cols()), a.count())?;
        let mut found = Ranks::new(queue, a.count())?;
        let least = (!(..0.0).contains(&tolerance)).then(|| Scalar::from_c64(tolerance.into()));
        lapack::gelsy(queue, a, b, least, &mut pivots, &mut found, Default::default())?;
        let found = if ranks.is_null() { Vec::new() } else { found.to_vec(queue)? };
        let pairs = array_mut("ranks", ranks, found.len())?.iter_mut().zip(found);
        pairs.for_each(|(to, rank)| *to = rank as i64);
        Ok(())
    })
}

/// The ascending eigenvalues of a triangle of a Hermitian or real symmetric matrix, as a real column, and its vectors unless
/// those are `tessal_none()`. A is only read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_heevd(
    queue: *const tessal_queue,
    a: tessal_matrix,
    values: tessal_matrix,
    vectors: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, a, |T| {
        hold!(queue, T: a);
        hold!(queue, Real<T>: values);
        let mut vectors = vectors.hold_any::<T>("vectors", queue)?;
        let mut out = Eigenpairs::values(values.view_mut()?);
        if let Some(vectors) = &mut vectors {
            out = out.with_vectors(vectors.view_mut()?);
        }
        lapack::heevd(queue, a.triangle()?, out, status(info)?).map(drop)
    })
}

/// The same for `A x = lambda B x`. The triangle of the positive definite B becomes its Cholesky factor.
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
        hold!(queue, T: a, b);
        hold!(queue, Real<T>: values);
        let mut vectors = vectors.hold_any::<T>("vectors", queue)?;
        let mut out = Eigenpairs::values(values.view_mut()?);
        if let Some(vectors) = &mut vectors {
            out = out.with_vectors(vectors.view_mut()?);
        }
        let (a, b) = (a.triangle()?, b.triangle_mut()?);
        lapack::hegvd(queue, Pencil::AxBx, a, b, out, status(info)?).map(drop)
    })
}

/// `A = U diag(values) VT`, with descending values. Each of `u` and `vt` is thin, square or `tessal_none()`. A is only read.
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
        hold!(queue, T: a);
        hold!(queue, Real<T>: values);
        let (mut u, mut vt) = (u.hold_any::<T>("u", queue)?, vt.hold_any::<T>("vt", queue)?);
        let mut out = Triplets::values(values.view_mut()?);
        if let Some(u) = &mut u {
            out = out.with_left(u.view_mut()?);
        }
        if let Some(vt) = &mut vt {
            out = out.with_right(vt.view_mut()?);
        }
        lapack::gesdd(queue, a.view()?, out, status(info)?).map(drop)
    })
}
