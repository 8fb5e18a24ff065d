//! LAPACK's routines for positive definite and semidefinite matrices, by Cholesky.

use std::ffi::{c_int, c_void};

use tessal::lapack::{self, Pivots, Ranks, Status};
use tessal::{Field, Scalar, Uplo, c32, c64};

use super::{
    SymmetricSystem, check_symmetric_system, pivots, triangle, volume, with_status,
    zero_on_diagonal,
};
use crate::abi::{Array, Checked, Flag, Info, Int, Strided, export};
use crate::call::Call;

/// Overwrites a triangle of `A` with its Cholesky factor.
fn potrf<T: Field>(call: &Call, uplo: Flag<Uplo>, n: Int, a: Strided<T>) -> Checked<Info> {
    let (uplo, n) = (uplo.get()?, n.size()?);
    let a = triangle(a, n, uplo)?.written();
    if n == 0 {
        return Ok(Info::DONE);
    }
    let ran = call.run(volume(n, n, n) / 6.0, [a], |queue, [a]| {
        with_status(queue, |status| lapack::potrf(queue, a.view_mut()?.triangle(uplo), status))
    });
    Ok(ran.unwrap_or(Info::NOT_RUN))
}

export!([lapack] [spotrf: f32, dpotrf: f64, cpotrf: c32, zpotrf: c64]
    |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int| { potrf(call, uplo, n, (a, lda)) }
);

/// Solves `A X = B` from the Cholesky factor.
fn potrs<T: Field>(
    call: &Call,
    uplo: Flag<Uplo>,
    [n, nrhs]: [Int; 2],
    [a, b]: [Strided<T>; 2],
) -> Checked<Info> {
    let SymmetricSystem { uplo, n, nrhs, a, b } =
        check_symmetric_system(uplo, n, a, Some((nrhs, b)))?;
    if n == 0 || nrhs == 0 {
        return Ok(Info::DONE);
    }
    Ok(Info::of(call.run(volume(n, n, nrhs), [a, b], |queue, [a, b]| {
        lapack::potrs(queue, a.view()?.triangle(uplo), b.view_mut()?)
    })))
}

export!([lapack] [spotrs: f32, dpotrs: f64, cpotrs: c32, zpotrs: c64]
    |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, a: Array<T>, lda: Int, b: Array<T>, ldb: Int| {
        potrs(call, uplo, [n, nrhs], [(a, lda), (b, ldb)])
    }
);

/// Factors `A` and solves `A X = B`. `B` is left as it is if `A` is not positive definite.
fn posv<T: Field>(
    call: &Call,
    uplo: Flag<Uplo>,
    [n, nrhs]: [Int; 2],
    [a, b]: [Strided<T>; 2],
) -> Checked<Info> {
    let SymmetricSystem { uplo, n, nrhs, a, b } =
        check_symmetric_system(uplo, n, a, Some((nrhs, b)))?;
    if n == 0 {
        return Ok(Info::DONE);
    }
    let ran =
        call.run(volume(n, n, n) / 6.0 + volume(n, n, nrhs), [b, a.written()], |queue, [b, a]| {
            let mut a = a.view_mut()?.triangle(uplo);
            let info = with_status(queue, |status| lapack::potrf(queue, a.rb_mut(), status))?;
            if info == Info::DONE {
                lapack::potrs(queue, a.rb(), b.view_mut()?)?;
            }
            Ok(info)
        });
    Ok(ran.unwrap_or(Info::NOT_RUN))
}

export!([lapack] [sposv: f32, dposv: f64, cposv: c32, zposv: c64]
    |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, a: Array<T>, lda: Int, b: Array<T>, ldb: Int| {
        posv(call, uplo, [n, nrhs], [(a, lda), (b, ldb)])
    }
);

/// Overwrites the Cholesky factor with the same triangle of `A⁻¹`.
fn potri<T: Field>(call: &Call, uplo: Flag<Uplo>, n: Int, a: Strided<T>) -> Checked<Info> {
    let (uplo, n) = (uplo.get()?, n.size()?);
    let a = triangle(a, n, uplo)?.written();
    if n == 0 {
        return Ok(Info::DONE);
    } else if let Some(info) = zero_on_diagonal(&a) {
        return Ok(info);
    }
    Ok(Info::of(call.run(volume(n, n, n) / 3.0, [a], |queue, [a]| {
        lapack::potri(queue, a.view_mut()?.triangle(uplo))
    })))
}

export!([lapack] [spotri: f32, dpotri: f64, cpotri: c32, zpotri: c64]
    |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int| { potri(call, uplo, n, (a, lda)) }
);

/// Factors a semidefinite `A` with diagonal pivoting. `info` is 1 if the rank is deficient.
fn pstrf<T: Field>(
    call: &Call,
    uplo: Flag<Uplo>,
    n: Int,
    a: Strided<T>,
    [piv, rank]: [Array<c_int>; 2],
    tol: T::Real,
) -> Checked<Info> {
    let (uplo, n) = (uplo.get()?, n.size()?);
    let a = triangle(a, n, uplo)?.written();
    if n == 0 {
        return Ok(Info::DONE);
    }
    let tolerance = (tol >= T::Real::ZERO).then_some(tol);
    let ran = call.run(volume(n, n, n) / 6.0, [a], |queue, [a]| {
        let (mut steps, mut ranks) = (Pivots::new(queue, n, 1)?, Ranks::new(queue, 1)?);
        let (a, mut status) = (a.view_mut()?.triangle(uplo), Status::new(queue, 1)?);
        lapack::pstrf(queue, a, tolerance, &mut steps, &mut ranks, &mut status)?;
        Ok((ranks.to_vec(queue)?[0], steps.to_permutations(queue)?))
    });
    let Some((found, order)) = ran else { return Ok(Info::NOT_RUN) };
    rank.set(found as c_int);
    pivots::export(piv, order);
    Ok(Info::failed_at((found < n).then_some(0)))
}

export!([lapack] [spstrf: f32, dpstrf: f64, cpstrf: c32, zpstrf: c64]
    |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, piv: Array<c_int>, rank: Array<c_int>,
     tol: <T as Scalar>::Real, _work: Array<c_void>| {
        pstrf(call, uplo, n, (a, lda), [piv, rank], tol)
    }
);
