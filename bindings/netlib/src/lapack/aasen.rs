//! LAPACK's routines for symmetric and Hermitian indefinite matrices, by Aasen's factorization.

use std::ffi::c_int;

use tessal::lapack::{self, Pivots};
use tessal::{Field, MatMut, Queue, Result, TriRef, Uplo, c32, c64};

use super::workspace::{Workspace, is_query};
use super::{SymmetricSystem, check_symmetric_system, pivots, volume, with_status};
use crate::abi::{Array, Checked, Flag, Info, Int, Positional, Strided, export};
use crate::call::Call;

/// Overwrites `B` with the solution from Aasen's factors, and returns the `info` of the tridiagonal
/// solve.
fn substitute<T: Field>(
    queue: &Queue,
    hermitian: bool,
    a: TriRef<T>,
    interchanges: &Pivots,
    b: MatMut<T>,
) -> Result<Info> {
    let solve = if hermitian { lapack::hetrs_aa } else { lapack::sytrs_aa };
    with_status(queue, |status| solve(queue, a, interchanges, b, status))
}

/// sytrf_aa or hetrf_aa: `P A Pᵀ = L T Lᴴ`, with a tridiagonal `T`. With right-hand sides it also
/// solves, as sysv_aa or hesv_aa.
fn factor<T: Field>(
    call: &Call,
    hermitian: bool,
    uplo: Flag<Uplo>,
    n: Int,
    a: Strided<T>,
    ipiv: Array<c_int>,
    rhs: Option<(Int, Strided<T>)>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let SymmetricSystem { uplo, n, nrhs, a, b } = check_symmetric_system(uplo, n, a, rhs)?;
    let for_solve = rhs.map_or(0, |_| (3 * n).saturating_sub(2));
    if is_query(workspace, for_solve.max(2 * n))? || n == 0 {
        return Ok(Info::DONE);
    }
    let factor = if hermitian { lapack::hetrf_aa } else { lapack::sytrf_aa };
    let ran =
        call.run(volume(n, n, n) / 6.0 + volume(n, n, nrhs), [b, a.written()], |queue, [b, a]| {
            let (mut a, mut interchanges) =
                (a.view_mut()?.triangle(uplo), Pivots::new(queue, n, 1)?);
            factor(queue, a.rb_mut(), &mut interchanges)?;
            let info = match nrhs {
                0 => Info::DONE,
                _ => substitute(queue, hermitian, a.rb(), &interchanges, b.view_mut()?)?,
            };
            Ok((info, interchanges.to_vec(queue)?))
        });
    Ok(pivots::write_results(ran, ipiv, n))
}

/// sytrs_aa or hetrs_aa: solves `A X = B` from Aasen's factors.
fn solve<T: Field>(
    call: &Call,
    hermitian: bool,
    uplo: Flag<Uplo>,
    [n, nrhs]: [Int; 2],
    a: Strided<T>,
    ipiv: Positional<Array<c_int>>,
    b: Strided<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let SymmetricSystem { uplo, n, nrhs, a, b } =
        check_symmetric_system(uplo, n, a, Some((nrhs, b)))?;
    if is_query(workspace, (3 * n).saturating_sub(2))? || n == 0 || nrhs == 0 {
        return Ok(Info::DONE);
    }
    let interchanges = pivots::import(ipiv, n)?;
    let ran = call.run(volume(n, n, nrhs), [a, b], |queue, [a, b]| {
        let interchanges = Pivots::from_indices(queue, n, 1, &interchanges)?;
        substitute(queue, hermitian, a.view()?.triangle(uplo), &interchanges, b.view_mut()?)
    });
    Ok(ran.unwrap_or(Info::NOT_RUN))
}

/// Exports the factorization, the solve and the driver, for symmetric or for Hermitian matrices.
macro_rules! family {
    ($hermitian:literal, $trf:tt, $trs:tt, $sv:tt) => {
        export!([lapack] $trf
            |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, ipiv: Array<c_int>,
             work: Array<T>, lwork: Int| {
                factor(call, $hermitian, uplo, n, (a, lda), ipiv, None, (work, lwork))
            }
        );
        export!([lapack] $trs
            |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, a: Array<T>, lda: Int,
             ipiv: Positional<Array<c_int>>, b: Array<T>, ldb: Int, work: Array<T>, lwork: Int| {
                solve(call, $hermitian, uplo, [n, nrhs], (a, lda), ipiv, (b, ldb), (work, lwork))
            }
        );
        export!([lapack] $sv
            |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, a: Array<T>, lda: Int, ipiv: Array<c_int>,
             b: Array<T>, ldb: Int, work: Array<T>, lwork: Int| {
                let rhs = Some((nrhs, (b, ldb)));
                factor(call, $hermitian, uplo, n, (a, lda), ipiv, rhs, (work, lwork))
            }
        );
    };
}

family!(
    false,
    [ssytrf_aa: f32, dsytrf_aa: f64, csytrf_aa: c32, zsytrf_aa: c64],
    [ssytrs_aa: f32, dsytrs_aa: f64, csytrs_aa: c32, zsytrs_aa: c64],
    [ssysv_aa: f32, dsysv_aa: f64, csysv_aa: c32, zsysv_aa: c64]
);
family!(
    true,
    [chetrf_aa: c32, zhetrf_aa: c64],
    [chetrs_aa: c32, zhetrs_aa: c64],
    [chesv_aa: c32, zhesv_aa: c64]
);
