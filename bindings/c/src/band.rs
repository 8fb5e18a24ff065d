//! The C functions for band and tridiagonal matrices, in LAPACK's storage.

use tessal::Result;
use tessal::lapack::{self, Bandwidths, Eigenpairs};

use crate::blas::Real;
use crate::checks::{given, size};
use crate::info::tessal_info;
use crate::lapack::{parse_transpose, pivots_mut, status_mut};
use crate::matrix::tessal_matrix;
use crate::pivots::tessal_pivots;
use crate::queue::tessal_queue;
use crate::status::tessal_status;

/// Checks and converts the arguments `below` and `above`.
fn widths(below: i64, above: i64) -> Result<Bandwidths> {
    Ok(Bandwidths::new(size("below", below)?, size("above", above)?))
}

/// Factors a band matrix A of so many `rows` by LU with partial pivoting. `ab` has a column for each
/// of A and `2 below + above + 1` rows, of which the first `below` are not read. Counted from 0,
/// A(i, j) is in row `below + above + i - j`. `ab` is overwritten by the factors as LAPACK stores
/// them, and `pivots`, which needs min(m, n) steps, by the interchanges. `info` gets the first
/// pivot that is exactly zero.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gbtrf(
    queue: *const tessal_queue,
    rows: i64,
    below: i64,
    above: i64,
    ab: tessal_matrix,
    pivots: *mut tessal_pivots,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, ab, |T| {
        import_args!(queue, T: ab);
        let (widths, info) = (widths(below, above)?, status_mut(info)?);
        lapack::gbtrf(queue, size("rows", rows)?, widths, ab.view_mut()?, pivots_mut(pivots)?, info)
    })
}

/// Overwrites the n x r matrix B with the solution X of `A X = B`, `A^T X = B` or `A^H X = B`, as
/// `transpose` says. `lu` and `pivots` are what `tessal_gbtrf` made of an A of order n.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gbtrs(
    queue: *const tessal_queue,
    transpose: i32,
    below: i64,
    above: i64,
    lu: tessal_matrix,
    pivots: *const tessal_pivots,
    b: tessal_matrix,
) -> tessal_status {
    routine!(queue, b, |T| {
        import_args!(queue, T: lu, b);
        let (transpose, pivots) = (parse_transpose(transpose)?, &given("pivots", pivots)?.0);
        lapack::gbtrs(queue, transpose, widths(below, above)?, lu.view()?, pivots, b.view_mut()?)
    })
}

/// Solves `A X = B` for a band matrix of order n, which `ab` holds as for `tessal_gbtrf`. `ab` is
/// overwritten by the factors, `pivots` by the interchanges, and the n x r matrix B by X. `info`
/// gets the first pivot that is exactly zero.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gbsv(
    queue: *const tessal_queue,
    below: i64,
    above: i64,
    ab: tessal_matrix,
    pivots: *mut tessal_pivots,
    b: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, ab, |T| {
        import_args!(queue, T: ab, b);
        let (widths, info) = (widths(below, above)?, status_mut(info)?);
        lapack::gbsv(queue, widths, ab.view_mut()?, pivots_mut(pivots)?, b.view_mut()?, info)
    })
}

/// Overwrites the n x r matrix B with the solution X of `A X = B`, for a band matrix that is only
/// read. `ab` has `below + above + 1` rows, with A(i, j) in row `above + i - j`, counted from 0. A
/// GPU shares one long system among all its multiprocessors. `info` gets the column of a pivot that
/// is exactly zero.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gbsv_keep(
    queue: *const tessal_queue,
    below: i64,
    above: i64,
    ab: tessal_matrix,
    b: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, b, |T| {
        import_args!(queue, T: ab, b);
        let (widths, info) = (widths(below, above)?, status_mut(info)?);
        lapack::gbsv_keep(queue, widths, ab.view()?, b.view_mut()?, info)
    })
}

/// Overwrites a Hermitian positive definite band matrix with its Cholesky factor. `ab` has a row
/// for each diagonal of one triangle. With the flag `TESSAL_LOWER` the main diagonal is its first
/// row, and with `TESSAL_UPPER` its last. `info` gets the first pivot that is not positive.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pbtrf(
    queue: *const tessal_queue,
    ab: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, ab, |T| {
        import_args!(queue, T: ab);
        let (uplo, ab) = ab.band_mut()?;
        lapack::pbtrf(queue, uplo, ab, status_mut(info)?)
    })
}

/// Overwrites the n x r matrix B with the solution X of `A X = B`, where `factor` is what
/// `tessal_pbtrf` made of an A of order n, with the same flag.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pbtrs(
    queue: *const tessal_queue,
    factor: tessal_matrix,
    b: tessal_matrix,
) -> tessal_status {
    routine!(queue, b, |T| {
        import_args!(queue, T: factor, b);
        let (uplo, factor) = factor.band()?;
        lapack::pbtrs(queue, uplo, factor, b.view_mut()?)
    })
}

/// Solves `A X = B` for a Hermitian positive definite band matrix of order n, which `ab` holds as
/// for `tessal_pbtrf`. `ab` is overwritten by the factor, and the n x r matrix B by X. `info` gets
/// the first pivot that is not positive, and that member's X is then unspecified.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pbsv(
    queue: *const tessal_queue,
    ab: tessal_matrix,
    b: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, ab, |T| {
        import_args!(queue, T: ab, b);
        let (uplo, ab) = ab.band_mut()?;
        lapack::pbsv(queue, uplo, ab, b.view_mut()?, status_mut(info)?)
    })
}

/// Overwrites the n x r matrix B with the solution X of `A X = B`, with pivoting. The columns `dl`,
/// `d` and `du` have the n - 1 elements under the diagonal of the tridiagonal A, the n on it, and
/// the n - 1 above it, and are only read. A GPU shares one long system among all its
/// multiprocessors. `info` gets the column of a pivot that is exactly zero.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gtsv(
    queue: *const tessal_queue,
    dl: tessal_matrix,
    d: tessal_matrix,
    du: tessal_matrix,
    b: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, b, |T| {
        import_args!(queue, T: dl, d, du, b);
        lapack::gtsv(queue, [dl.view()?, d.view()?, du.view()?], b.view_mut()?, status_mut(info)?)
    })
}

/// Factors a tridiagonal matrix by LU with partial pivoting. `dl`, `d` and `du` hold it as for
/// `tessal_gtsv`, and are overwritten by the multipliers of L and two diagonals of U. `du2` is
/// overwritten by the n - 2 elements of the third, and `pivots`, which needs n steps, by the
/// interchanges. `info` gets the first pivot that is exactly zero.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gttrf(
    queue: *const tessal_queue,
    dl: tessal_matrix,
    d: tessal_matrix,
    du: tessal_matrix,
    du2: tessal_matrix,
    pivots: *mut tessal_pivots,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, d, |T| {
        import_args!(queue, T: dl, d, du, du2);
        let a = [dl.view_mut()?, d.view_mut()?, du.view_mut()?, du2.view_mut()?];
        lapack::gttrf(queue, a, pivots_mut(pivots)?, status_mut(info)?)
    })
}

/// Overwrites the n x r matrix B with the solution X of `A X = B`, `A^T X = B` or `A^H X = B`, as
/// `transpose` says, from what `tessal_gttrf` made of A.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_gttrs(
    queue: *const tessal_queue,
    transpose: i32,
    dl: tessal_matrix,
    d: tessal_matrix,
    du: tessal_matrix,
    du2: tessal_matrix,
    pivots: *const tessal_pivots,
    b: tessal_matrix,
) -> tessal_status {
    routine!(queue, b, |T| {
        import_args!(queue, T: dl, d, du, du2, b);
        let (transpose, pivots) = (parse_transpose(transpose)?, &given("pivots", pivots)?.0);
        let lu = [dl.view()?, d.view()?, du.view()?, du2.view()?];
        lapack::gttrs(queue, transpose, lu, pivots, b.view_mut()?)
    })
}

/// Factors a Hermitian positive definite tridiagonal matrix as `A = L D L^H`. The real diagonal `d`
/// is overwritten by D, and the subdiagonal `e` by that of the unit L. `info` gets the first pivot
/// that is not positive.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pttrf(
    queue: *const tessal_queue,
    d: tessal_matrix,
    e: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, e, |T| {
        import_args!(queue, Real<T>: d);
        import_args!(queue, T: e);
        lapack::pttrf(queue, d.view_mut()?, e.view_mut()?, status_mut(info)?)
    })
}

/// Overwrites the n x r matrix B with the solution X of `A X = B`, from what `tessal_pttrf` made of
/// A.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pttrs(
    queue: *const tessal_queue,
    d: tessal_matrix,
    e: tessal_matrix,
    b: tessal_matrix,
) -> tessal_status {
    routine!(queue, b, |T| {
        import_args!(queue, Real<T>: d);
        import_args!(queue, T: e, b);
        lapack::pttrs(queue, d.view()?, e.view()?, b.view_mut()?)
    })
}

/// Solves `A X = B` for a Hermitian positive definite tridiagonal matrix, which `d` and `e` hold as
/// for `tessal_pttrf`. They are overwritten by the factors, and the n x r matrix B by X. `info`
/// gets the first pivot that is not positive, and that member's X is then unspecified.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_ptsv(
    queue: *const tessal_queue,
    d: tessal_matrix,
    e: tessal_matrix,
    b: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, b, |T| {
        import_args!(queue, Real<T>: d);
        import_args!(queue, T: e, b);
        lapack::ptsv(queue, d.view_mut()?, e.view_mut()?, b.view_mut()?, status_mut(info)?)
    })
}

/// Solves `A z = lambda z` for a Hermitian or real symmetric band matrix of order n, which `ab`
/// holds as for `tessal_pbtrf` and is only read. `values`, `vectors` and `info` are those of
/// `tessal_heevd`.
///
/// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
/// to `info` only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_hbevd(
    queue: *const tessal_queue,
    ab: tessal_matrix,
    values: tessal_matrix,
    vectors: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    routine!(queue, ab, |T| {
        import_args!(queue, T: ab);
        import_args!(queue, Real<T>: values);
        let mut vectors = vectors.import_optional::<T>("vectors", queue)?;
        let mut out = Eigenpairs::values(values.view_mut()?);
        if let Some(vectors) = &mut vectors {
            out = out.with_vectors(vectors.view_mut()?);
        }
        let (uplo, ab) = ab.band()?;
        lapack::hbevd(queue, uplo, ab, out, status_mut(info)?)
    })
}
