//! Symmetric and Hermitian matrices, by Aasen's factorization.

use std::ffi::c_int;

use tessal::lapack::{self, Pivots};
use tessal::{Field, MatMut, Queue, Result, TriRef, Uplo, c32, c64};

use super::workspace::{Workspace, is_query};
use super::{pivots, symmetric_system, volume, with_status};
use crate::abi::{Array, Checked, Flag, Info, Int, Placed, Strided, export};
use crate::call::Call;

fn substitute<T: Field>(
    queue: &Queue,
    hermitian: bool,
    (a, rows): (TriRef<T>, &Pivots),
    b: MatMut<T>,
) -> Result<Info> {
    let solve = if hermitian { lapack::hetrs_aa } else { lapack::sytrs_aa };
    with_status(queue, |status| solve(queue, a, rows, b, status))
}

/// sytrf_aa, and with right-hand sides sysv_aa.
fn factor<T: Field>(
    call: &Call,
    (hermitian, uplo): (bool, Flag<Uplo>),
    (n, a, ipiv): (Int, Strided<T>, Array<c_int>),
    sides: Option<(Int, Strided<T>)>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (uplo, [n, nrhs], [a, b]) = symmetric_system(uplo, (n, a), sides)?;
    let for_solve = sides.map_or(0, |_| (3 * n).saturating_sub(2));
    if is_query(workspace, for_solve.max(2 * n))? || n == 0 {
        return Ok(Info::DONE);
    }
    let factor = if hermitian { lapack::hetrf_aa } else { lapack::sytrf_aa };
    let ran =
        call.run(volume(n, n, n) / 6.0 + volume(n, n, nrhs), [b, a.written()], |queue, [b, a]| {
            let (mut a, mut rows) = (a.view_mut()?.triangle(uplo), Pivots::new(queue, n, 1)?);
            factor(queue, a.rb_mut(), &mut rows)?;
            let info = match nrhs {
                0 => Info::DONE,
                _ => substitute(queue, hermitian, (a.rb(), &rows), b.view_mut()?)?,
            };
            Ok((info, rows.to_vec(queue)?))
        });
    Ok(pivots::conclude(ran, ipiv, n))
}

fn solve<T: Field>(
    call: &Call,
    (hermitian, uplo): (bool, Flag<Uplo>),
    [n, nrhs]: [Int; 2],
    (a, ipiv, b): (Strided<T>, Placed<Array<c_int>>, Strided<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (uplo, [n, nrhs], [a, b]) = symmetric_system(uplo, (n, a), Some((nrhs, b)))?;
    if is_query(workspace, (3 * n).saturating_sub(2))? || n == 0 || nrhs == 0 {
        return Ok(Info::DONE);
    }
    let rows = pivots::import(ipiv, n)?;
    let ran = call.run(volume(n, n, nrhs), [a, b], |queue, [a, b]| {
        let rows = Pivots::from_indices(queue, n, 1, &rows)?;
        substitute(queue, hermitian, (a.view()?.triangle(uplo), &rows), b.view_mut()?)
    });
    Ok(ran.unwrap_or(Info::NOT_RUN))
}

macro_rules! family {
    ($hermitian:literal, $trf:tt, $trs:tt, $sv:tt) => {
        export!([lapack] $trf
            |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, ipiv: Array<c_int>,
             work: Array<T>, lwork: Int| {
                factor(call, ($hermitian, uplo), (n, (a, lda), ipiv), None, (work, lwork))
            }
        );
        export!([lapack] $trs
            |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, a: Array<T>, lda: Int,
             ipiv: Placed<Array<c_int>>, b: Array<T>, ldb: Int, work: Array<T>, lwork: Int| {
                solve(call, ($hermitian, uplo), [n, nrhs], ((a, lda), ipiv, (b, ldb)), (work, lwork))
            }
        );
        export!([lapack] $sv
            |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, a: Array<T>, lda: Int, ipiv: Array<c_int>,
             b: Array<T>, ldb: Int, work: Array<T>, lwork: Int| {
                let sides = Some((nrhs, (b, ldb)));
                factor(call, ($hermitian, uplo), (n, (a, lda), ipiv), sides, (work, lwork))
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
