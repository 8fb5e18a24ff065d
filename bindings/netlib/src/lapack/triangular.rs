//! LAPACK's inverse and solve for triangular matrices.

use tessal::blas::{self, Side};
use tessal::{Field, Uplo, c32, c64};

use super::{general, triangle, volume, zero_on_diagonal};
use crate::abi::{Array, Checked, Diag, Flag, Info, Int, Strided, Trans, export};
use crate::blas::triangular;
use crate::call::Call;

/// Overwrites a triangular matrix with its inverse.
fn trtri<T: Field>(
    call: &Call,
    uplo: Flag<Uplo>,
    diag: Flag<Diag>,
    n: Int,
    a: Strided<T>,
) -> Checked<Info> {
    let (uplo, diag, n) = (uplo.get()?, diag.get()?, n.size()?);
    let a = triangle(a, n, uplo)?.written();
    if n == 0 {
        return Ok(Info::DONE);
    } else if let Some(info) = (diag == Diag::NonUnit).then(|| zero_on_diagonal(&a)).flatten() {
        return Ok(info);
    }
    Ok(Info::of(call.run(volume(n, n, n) / 6.0, [a], |queue, [a]| {
        let a = a.view_mut()?.triangle(uplo);
        blas::trtri(queue, if diag == Diag::Unit { a.unit() } else { a })
    })))
}

export!([lapack] [strtri: f32, dtrtri: f64, ctrtri: c32, ztrtri: c64]
    |call, uplo: Flag<Uplo>, diag: Flag<Diag>, n: Int, a: Array<T>, lda: Int| {
        trtri(call, uplo, diag, n, (a, lda))
    }
);

/// Solves `op(A) X = B`, after checking the diagonal for zeros.
fn trtrs<T: Field>(
    call: &Call,
    uplo: Flag<Uplo>,
    trans: Flag<Trans>,
    diag: Flag<Diag>,
    [n, nrhs]: [Int; 2],
    [a, b]: [Strided<T>; 2],
) -> Checked<Info> {
    let (uplo, trans, diag) = (uplo.get()?, trans.get()?, diag.get()?);
    let (n, nrhs) = (n.size()?, nrhs.size()?);
    let (a, b) = (triangle(a, n, uplo)?, general(b, n, nrhs)?.written());
    // A zero on the diagonal is reported even if there is nothing to solve.
    if let Some(info) = (diag == Diag::NonUnit).then(|| zero_on_diagonal(&a)).flatten() {
        return Ok(info);
    } else if n == 0 || nrhs == 0 {
        return Ok(Info::DONE);
    }
    Ok(Info::of(call.run(volume(n, n, nrhs) / 2.0, [a, b], |queue, [a, b]| {
        let a = triangular(a.view()?.triangle(uplo), trans, diag);
        blas::trsm(queue, Side::Left, T::ONE, a, b.view_mut()?)
    })))
}

export!([lapack] [strtrs: f32, dtrtrs: f64, ctrtrs: c32, ztrtrs: c64]
    |call, uplo: Flag<Uplo>, trans: Flag<Trans>, diag: Flag<Diag>, n: Int, nrhs: Int,
     a: Array<T>, lda: Int, b: Array<T>, ldb: Int| {
        trtrs(call, uplo, trans, diag, [n, nrhs], [(a, lda), (b, ldb)])
    }
);
