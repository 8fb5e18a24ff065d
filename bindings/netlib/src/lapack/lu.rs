//! LAPACK's routines for general matrices, by LU with partial pivoting.

use std::ffi::c_int;

use tessal::lapack::{self, Pivots, Transpose};
use tessal::{Field, MatMut, Queue, Result, c32, c64};

use super::workspace::{Workspace, is_query};
use super::{general, pivots, transpose, volume, with_status, zero_on_diagonal};
use crate::abi::{Array, Checked, Flag, Info, Int, Positional, Strided, Trans, export};
use crate::call::Call;

/// Factors a staged matrix, and waits for its `info`.
fn factor<T: Field>(queue: &Queue, a: MatMut<T>) -> Result<(Info, Pivots)> {
    let mut pivots = Pivots::new(queue, a.rows().min(a.cols()), 1)?;
    Ok((with_status(queue, |status| lapack::getrf(queue, a, &mut pivots, status))?, pivots))
}

/// Factors `P A = L U`.
fn getrf<T: Field>(
    call: &Call,
    [m, n]: [Int; 2],
    a: Strided<T>,
    ipiv: Array<c_int>,
) -> Checked<Info> {
    let (m, n) = (m.size()?, n.size()?);
    let (a, k) = (general(a, m, n)?.written(), m.min(n));
    if k == 0 {
        return Ok(Info::DONE);
    }
    let ran = call.run(volume(m.max(n), k, k) / 2.0 - volume(k, k, k) / 6.0, [a], |queue, [a]| {
        let (info, interchanges) = factor(queue, a.view_mut()?)?;
        Ok((info, interchanges.to_vec(queue)?))
    });
    Ok(pivots::write_results(ran, ipiv, k))
}

export!([lapack] [sgetrf: f32, dgetrf: f64, cgetrf: c32, zgetrf: c64]
    |call, m: Int, n: Int, a: Array<T>, lda: Int, ipiv: Array<c_int>| {
        getrf(call, [m, n], (a, lda), ipiv)
    }
);

/// Solves `op(A) X = B` from the factors.
fn getrs<T: Field>(
    call: &Call,
    trans: Flag<Trans>,
    [n, nrhs]: [Int; 2],
    [a, b]: [Strided<T>; 2],
    ipiv: Positional<Array<c_int>>,
) -> Checked<Info> {
    let (transpose, n, nrhs) = (transpose(trans)?, n.size()?, nrhs.size()?);
    let (a, b) = (general(a, n, n)?, general(b, n, nrhs)?.written());
    if n == 0 || nrhs == 0 {
        return Ok(Info::DONE);
    }
    let interchanges = pivots::import(ipiv, n)?;
    Ok(Info::of(call.run(volume(n, n, nrhs), [a, b], |queue, [a, b]| {
        let interchanges = Pivots::from_indices(queue, n, 1, &interchanges)?;
        lapack::getrs(queue, transpose, a.view()?, &interchanges, b.view_mut()?)
    })))
}

export!([lapack] [sgetrs: f32, dgetrs: f64, cgetrs: c32, zgetrs: c64]
    |call, trans: Flag<Trans>, n: Int, nrhs: Int, a: Array<T>, lda: Int,
     ipiv: Positional<Array<c_int>>, b: Array<T>, ldb: Int| {
        getrs(call, trans, [n, nrhs], [(a, lda), (b, ldb)], ipiv)
    }
);

/// Factors `A` and solves `A X = B`. `B` is left as it is if `A` is singular.
pub fn gesv<T: Field>(
    call: &Call,
    [n, nrhs]: [Int; 2],
    [a, b]: [Strided<T>; 2],
    ipiv: Array<c_int>,
) -> Checked<Info> {
    let (n, nrhs) = (n.size()?, nrhs.size()?);
    let (a, b) = (general(a, n, n)?.written(), general(b, n, nrhs)?.written());
    if n == 0 {
        return Ok(Info::DONE);
    }
    let ran = call.run(volume(n, n, n) / 3.0 + volume(n, n, nrhs), [b, a], |queue, [b, a]| {
        let (info, interchanges) = factor(queue, a.view_mut()?)?;
        if info == Info::DONE {
            lapack::getrs(queue, Transpose::No, a.view()?, &interchanges, b.view_mut()?)?;
        }
        Ok((info, interchanges.to_vec(queue)?))
    });
    Ok(pivots::write_results(ran, ipiv, n))
}

export!([lapack] [sgesv: f32, dgesv: f64, cgesv: c32, zgesv: c64]
    |call, n: Int, nrhs: Int, a: Array<T>, lda: Int, ipiv: Array<c_int>, b: Array<T>, ldb: Int| {
        gesv(call, [n, nrhs], [(a, lda), (b, ldb)], ipiv)
    }
);

/// Overwrites the factors with `A⁻¹`.
fn getri<T: Field>(
    call: &Call,
    n: Int,
    a: Strided<T>,
    ipiv: Positional<Array<c_int>>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let n = n.size()?;
    let a = general(a, n, n)?.written();
    if is_query(workspace, n)? || n == 0 {
        return Ok(Info::DONE);
    } else if let Some(info) = zero_on_diagonal(&a) {
        return Ok(info);
    }
    let interchanges = pivots::import(ipiv, n)?;
    Ok(Info::of(call.run(volume(n, n, n) * 2.0 / 3.0, [a], |queue, [a]| {
        lapack::getri(queue, a.view_mut()?, &Pivots::from_indices(queue, n, 1, &interchanges)?)
    })))
}

export!([lapack] [sgetri: f32, dgetri: f64, cgetri: c32, zgetri: c64]
    |call, n: Int, a: Array<T>, lda: Int, ipiv: Positional<Array<c_int>>, work: Array<T>, lwork: Int| {
        getri(call, n, (a, lda), ipiv, (work, lwork))
    }
);
