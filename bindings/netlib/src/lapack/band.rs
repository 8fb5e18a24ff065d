//! LAPACK's routines for band matrices.

use std::ffi::{c_int, c_void};

use tessal::lapack::{self, Bandwidths, Eigenpairs, Pivots, Status, Transpose};
use tessal::{Field, Matrix, Uplo, c32, c64};

use super::workspace::are_queries;
use super::{Reals, general, pivots, transpose, volume, with_status};
use crate::abi::{Array, Checked, Flag, Info, Int, Letter, Positional, Strided, Trans, export};
use crate::call::Call;
use crate::host::HostOperand;

fn widths([kl, ku]: [Int; 2]) -> Checked<Bandwidths> {
    Ok(Bandwidths::new(kl.size()?, ku.size()?))
}

/// Factors a band by LU, and solves `A X = B` unless `A` is singular. `B` may have no columns.
fn factor_and_solve<T: Field>(
    call: &Call,
    m: usize,
    widths: Bandwidths,
    [ab, b]: [HostOperand<T>; 2],
    ipiv: Array<c_int>,
) -> Info {
    let (steps, nrhs) = (m.min(ab.stored.cols()), b.stored.cols());
    if steps == 0 {
        return Info::DONE;
    }
    let work =
        volume(steps, widths.below, widths.rows()) + volume(steps, widths.factor_rows(), nrhs);
    let ran = call.run(work, [b.written(), ab.written()], |queue, [b, ab]| {
        let mut rows = Pivots::new(queue, steps, 1)?;
        let info = with_status(queue, |status| {
            lapack::gbtrf(queue, m, widths, ab.view_mut()?, &mut rows, status)
        })?;
        if info == Info::DONE && nrhs > 0 {
            lapack::gbtrs(queue, Transpose::No, widths, ab.view()?, &rows, b.view_mut()?)?;
        }
        Ok((info, rows.to_vec(queue)?))
    });
    pivots::write_results(ran, ipiv, steps)
}

export!([lapack] [sgbtrf: f32, dgbtrf: f64, cgbtrf: c32, zgbtrf: c64]
    |call, m: Int, n: Int, kl: Int, ku: Int, ab: Array<T>, ldab: Int, ipiv: Array<c_int>| {
        let (m, n, widths) = (m.size()?, n.size()?, widths([kl, ku])?);
        let operands = [general((ab, ldab), widths.factor_rows(), n)?, general((ab, ldab), 0, 0)?];
        Ok(factor_and_solve(call, m, widths, operands, ipiv))
    }
);

export!([lapack] [sgbsv: f32, dgbsv: f64, cgbsv: c32, zgbsv: c64]
    |call, n: Int, kl: Int, ku: Int, nrhs: Int, ab: Array<T>, ldab: Int, ipiv: Array<c_int>,
     b: Array<T>, ldb: Int| {
        let (n, widths, nrhs) = (n.size()?, widths([kl, ku])?, nrhs.size()?);
        let operands = [general((ab, ldab), widths.factor_rows(), n)?, general((b, ldb), n, nrhs)?];
        Ok(factor_and_solve(call, n, widths, operands, ipiv))
    }
);

/// Solves `op(A) X = B` from the factors of a band.
fn gbtrs<T: Field>(
    call: &Call,
    trans: Flag<Trans>,
    [n, kl, ku, nrhs]: [Int; 4],
    [ab, b]: [Strided<T>; 2],
    ipiv: Positional<Array<c_int>>,
) -> Checked<Info> {
    let (transpose, n, widths, nrhs) =
        (transpose(trans)?, n.size()?, widths([kl, ku])?, nrhs.size()?);
    let (ab, b) = (general(ab, widths.factor_rows(), n)?, general(b, n, nrhs)?.written());
    if n == 0 || nrhs == 0 {
        return Ok(Info::DONE);
    }
    // The reference reads no pivot of a triangle, nor the last one.
    let mut rows = pivots::import_steps(ipiv, n, if widths.below > 0 { n - 1 } else { 0 })?;
    rows.extend(rows.len()..n);
    Ok(Info::of(call.run(volume(n, widths.factor_rows(), nrhs), [ab, b], |queue, [ab, b]| {
        let rows = Pivots::from_indices(queue, n, 1, &rows)?;
        lapack::gbtrs(queue, transpose, widths, ab.view()?, &rows, b.view_mut()?)
    })))
}

export!([lapack] [sgbtrs: f32, dgbtrs: f64, cgbtrs: c32, zgbtrs: c64]
    |call, trans: Flag<Trans>, n: Int, kl: Int, ku: Int, nrhs: Int, ab: Array<T>, ldab: Int,
     ipiv: Positional<Array<c_int>>, b: Array<T>, ldb: Int| {
        gbtrs(call, trans, [n, kl, ku, nrhs], [(ab, ldab), (b, ldb)], ipiv)
    }
);

/// Factors a band by Cholesky if it `factors`, and solves `A X = B` if there are right-hand sides
/// and `A` is positive definite.
fn cholesky<T: Field>(
    call: &Call,
    factors: bool,
    uplo: Flag<Uplo>,
    [n, kd]: [Int; 2],
    ab: Strided<T>,
    rhs: Option<(Int, Strided<T>)>,
) -> Checked<Info> {
    let (uplo, n, kd) = (uplo.get()?, n.size()?, kd.size()?);
    let nrhs = rhs.map_or(Ok(0), |(nrhs, _)| nrhs.size())?;
    let a = general(ab, kd + 1, n)?;
    let b = rhs.map_or_else(|| general(ab, 0, 0), |(_, b)| general(b, n, nrhs))?.written();
    if n == 0 || (nrhs == 0 && !factors) {
        return Ok(Info::DONE);
    }
    let work = volume(n, kd + 1, 2 * nrhs + if factors { kd / 2 } else { 0 });
    let ran = call.run(work, [b, if factors { a.written() } else { a }], |queue, [b, a]| {
        let info = match factors {
            true => with_status(queue, |status| lapack::pbtrf(queue, uplo, a.view_mut()?, status))?,
            false => Info::DONE,
        };
        if info == Info::DONE && nrhs > 0 {
            lapack::pbtrs(queue, uplo, a.view()?, b.view_mut()?)?;
        }
        Ok(info)
    });
    Ok(ran.unwrap_or(Info::NOT_RUN))
}

export!([lapack] [spbtrf: f32, dpbtrf: f64, cpbtrf: c32, zpbtrf: c64]
    |call, uplo: Flag<Uplo>, n: Int, kd: Int, ab: Array<T>, ldab: Int| {
        cholesky(call, true, uplo, [n, kd], (ab, ldab), None)
    }
);

export!([lapack] [spbtrs: f32, dpbtrs: f64, cpbtrs: c32, zpbtrs: c64]
    |call, uplo: Flag<Uplo>, n: Int, kd: Int, nrhs: Int, ab: Array<T>, ldab: Int,
     b: Array<T>, ldb: Int| {
        cholesky(call, false, uplo, [n, kd], (ab, ldab), Some((nrhs, (b, ldb))))
    }
);

export!([lapack] [spbsv: f32, dpbsv: f64, cpbsv: c32, zpbsv: c64]
    |call, uplo: Flag<Uplo>, n: Int, kd: Int, nrhs: Int, ab: Array<T>, ldab: Int,
     b: Array<T>, ldb: Int| {
        cholesky(call, true, uplo, [n, kd], (ab, ldab), Some((nrhs, (b, ldb))))
    }
);

/// Finds all eigenvalues of a Hermitian band, and any vectors. `is_query` checks the workspaces for
/// an order, with or without vectors.
fn hbev<T: Field>(
    call: &Call,
    (jobz, uplo): (Letter, Flag<Uplo>),
    [n, kd]: [Int; 2],
    [ab, z]: [Strided<T>; 2],
    w: Reals<T>,
    is_query: &dyn Fn(usize, bool) -> Checked<bool>,
) -> Checked<Info> {
    let (has_vectors, uplo, n, kd) =
        (jobz.among(b"NV")? == b'V', uplo.get()?, n.size()?, kd.size()?);
    let order = if has_vectors { n } else { 0 };
    let (ab, z) = (general(ab, kd + 1, n)?, general(z, order, order)?.overwritten());
    if is_query(n, has_vectors)? || n == 0 {
        return Ok(Info::DONE);
    }
    let ran = call.run(volume(n, n, 3 * kd.min(n) + 2 * order), [ab, z], |queue, [ab, z]| {
        let (mut values, mut status) = (Matrix::zeros(queue, n, 1)?, Status::new(queue, 1)?);
        let out = Eigenpairs::values(values.view_mut());
        let out = if has_vectors { out.with_vectors(z.view_mut()?) } else { out };
        lapack::hbevd(queue, uplo, ab.view()?, out, &mut status)?;
        Ok((status.failures(queue)?[0].is_some(), values.to_column_major()?))
    });
    let Some((has_failed, values)) = ran else { return Ok(Info::NOT_RUN) };
    w.write(values);
    Ok(if has_failed { Info::NOT_CONVERGED } else { Info::DONE })
}

/// Exports the simple and the divide-and-conquer driver. The complex ones take `rwork`.
macro_rules! drivers {
    ($ev:tt $evd:tt [$($rwork:ident $lrwork:ident)?]) => {
        export!([lapack] $ev
            |call, jobz: Letter, uplo: Flag<Uplo>, n: Int, kd: Int, ab: Array<T>, ldab: Int,
             w: Reals<T>, z: Array<T>, ldz: Int, _work: Array<c_void>
             $(, $rwork: Array<c_void>)?| {
                $(let _ = $rwork;)?
                hbev(call, (jobz, uplo), [n, kd], [(ab, ldab), (z, ldz)], w, &|_, _| Ok(false))
            }
        );
        export!([lapack] $evd
            |call, jobz: Letter, uplo: Flag<Uplo>, n: Int, kd: Int, ab: Array<T>, ldab: Int,
             w: Reals<T>, z: Array<T>, ldz: Int, work: Array<T>, lwork: Int,
             $($rwork: Reals<T>, $lrwork: Int,)? iwork: Array<c_int>, liwork: Int| {
                let rwork = None$(.or(Some(($rwork, $lrwork))))?;
                hbev(call, (jobz, uplo), [n, kd], [(ab, ldab), (z, ldz)], w, &|n, has_vectors| {
                    let least = least_workspaces(n, has_vectors, rwork.is_some());
                    are_queries::<T>(least, (work, lwork), rwork, (iwork, liwork))
                })
            }
        );
    };
}

/// The least `lwork`, `lrwork` and `liwork` that LAPACK documents for sbevd and hbevd.
fn least_workspaces(n: usize, has_vectors: bool, is_complex: bool) -> [usize; 3] {
    match (has_vectors, is_complex) {
        _ if n <= 1 => [1; 3],
        (true, false) => [1 + 5 * n + 2 * n * n, 0, 3 + 5 * n],
        (true, true) => [2 * n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n],
        (false, false) => [2 * n, 0, 1],
        (false, true) => [n, n, 1],
    }
}

drivers!([ssbev: f32, dsbev: f64] [ssbevd: f32, dsbevd: f64] []);
drivers!([chbev: c32, zhbev: c64] [chbevd: c32, zhbevd: c64] [rwork lrwork]);
