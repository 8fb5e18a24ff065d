//! LAPACK's routines for symmetric and Hermitian indefinite matrices, with Bunch-Kaufman pivots.

use std::ffi::{c_int, c_void};

use tessal::lapack::Norm;
use tessal::lapack::auxiliary::estimate_rcond;
use tessal::lapack::{self, BlockPivot, BlockPivots};
use tessal::{Error, Field, Scalar, Uplo, c32, c64};

use super::condition::from_factors;
use super::stepwise::Stepwise;
use super::workspace::{Workspace, is_query_for};
use super::{SymmetricSystem, check_symmetric_system, triangle, volume, with_status};
use crate::abi::{Array, Checked, Flag, Info, Int, Positional, Strided, export};
use crate::call::Call;
use crate::host::HostOperand;

/// The argument `ipiv` of a factored matrix.
enum Imported<T> {
    /// Pivots that a factorization of this triangle could have written.
    Regular(Vec<BlockPivot>),
    /// Any other pivots, which only the reference's steps on the host can follow.
    Irregular(Stepwise<T>),
}

/// Reads `n` entries of `ipiv`. They are illegal only if they would lead the reference outside the
/// matrix.
fn import<T: Field>(
    call: &Call,
    hermitian: bool,
    uplo: Uplo,
    n: usize,
    a: HostOperand<T>,
    ipiv: Positional<Array<c_int>>,
) -> Checked<Imported<T>> {
    let pivot = |entry: c_int| {
        let row = (entry.unsigned_abs() as usize).wrapping_sub(1);
        if entry < 0 { BlockPivot::Double(row) } else { BlockPivot::Single(row) }
    };
    ipiv.check(|ipiv| {
        let pivots = Vec::from_iter(ipiv.read(n).map(pivot));
        let tried = call.devices.cpu().queue();
        match tried.and_then(|queue| BlockPivots::from_slice(&queue, uplo, n, 1, &pivots)) {
            Err(Error::InvalidArgument { .. }) => {
                Stepwise::new(a, uplo, hermitian, &pivots).map(Imported::Irregular)
            }
            _ => Some(Imported::Regular(pivots)),
        }
    })
}

/// sytrf or hetrf: `A = L D Lᴴ` with interchanges. With right-hand sides it also solves, as sysv or
/// hesv.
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
    if is_query_for(workspace, 1, n)? || n == 0 {
        return Ok(Info::DONE);
    }
    let factor = if hermitian { lapack::hetrf } else { lapack::sytrf };
    let solve = if hermitian { lapack::hetrs } else { lapack::sytrs };
    let ran =
        call.run(volume(n, n, n) / 6.0 + volume(n, n, nrhs), [b, a.written()], |queue, [b, a]| {
            let (mut a, mut pivots) =
                (a.view_mut()?.triangle(uplo), BlockPivots::new(queue, n, 1)?);
            let info = with_status(queue, |status| factor(queue, a.rb_mut(), &mut pivots, status))?;
            if info == Info::DONE && nrhs > 0 {
                solve(queue, a.rb(), &pivots, b.view_mut()?)?;
            }
            Ok((info, pivots.to_vec(queue)?))
        });
    let (info, pivots) =
        ran.unwrap_or_else(|| (Info::NOT_RUN, (0..n).map(BlockPivot::Single).collect()));
    ipiv.write(pivots.into_iter().map(|pivot| match pivot {
        BlockPivot::Single(row) => row as c_int + 1,
        BlockPivot::Double(row) => -(row as c_int + 1),
    }));
    Ok(info)
}

/// sytrs or hetrs: solves `A X = B` from the factors.
fn solve<T: Field>(
    call: &Call,
    hermitian: bool,
    uplo: Flag<Uplo>,
    [n, nrhs]: [Int; 2],
    [a, b]: [Strided<T>; 2],
    ipiv: Positional<Array<c_int>>,
) -> Checked<Info> {
    let SymmetricSystem { uplo, n, nrhs, a, b } =
        check_symmetric_system(uplo, n, a, Some((nrhs, b)))?;
    if n == 0 || nrhs == 0 {
        return Ok(Info::DONE);
    }
    let pivots = import(call, hermitian, uplo, n, a, ipiv)?;
    let solve = if hermitian { lapack::hetrs } else { lapack::sytrs };
    Ok(Info::of(match pivots {
        Imported::Regular(pivots) => call.run(volume(n, n, nrhs), [a, b], |queue, [a, b]| {
            let pivots = BlockPivots::from_slice(queue, uplo, n, 1, &pivots)?;
            solve(queue, a.view()?.triangle(uplo), &pivots, b.view_mut()?)
        }),
        // This solve runs on the host, so it counts no work that would repay a transfer.
        Imported::Irregular(steps) => {
            call.run(0.0, [b], |queue, [b]| steps.solve(queue, b.view_mut()?))
        }
    }))
}

/// sycon or hecon: estimates `rcond` from the factors.
fn condition<T: Field>(
    call: &Call,
    hermitian: bool,
    uplo: Flag<Uplo>,
    n: Int,
    a: Strided<T>,
    ipiv: Positional<Array<c_int>>,
    anorm: Positional<T::Real>,
    rcond: Array<T::Real>,
) -> Checked<Info> {
    let (uplo, n) = (uplo.get()?, n.size()?);
    let a = triangle(a, n, uplo)?;
    let is_needed =
        anorm.check(|anorm| Some(anorm.partial_cmp(&T::Real::ZERO).is_none_or(|to| to.is_gt())))?;
    let pivots = import(call, hermitian, uplo, if is_needed { n } else { 0 }, a, ipiv)?;
    let estimate = if hermitian { lapack::hecon } else { lapack::sycon };
    from_factors(call, a, anorm, rcond, |queue, a, anorm, rcond| match &pivots {
        Imported::Regular(pivots) => {
            let pivots = BlockPivots::from_slice(queue, uplo, n, 1, pivots)?;
            estimate(queue, a.triangle(uplo), &pivots, anorm, rcond)
        }
        Imported::Irregular(steps) => {
            estimate_rcond::<T>(queue, Norm::One, n, anorm, rcond, |_, x| steps.solve(queue, x))
        }
    })
}

/// Exports the factorization, the solve, the driver and the condition estimate. Only the real
/// estimates take `iwork`.
macro_rules! family {
    ($hermitian:literal, $trf:tt, $trs:tt, $sv:tt, $con:tt $(, $iwork:ident)?) => {
        export!([lapack] $trf
            |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, ipiv: Array<c_int>,
             work: Array<T>, lwork: Int| {
                factor(call, $hermitian, uplo, n, (a, lda), ipiv, None, (work, lwork))
            }
        );
        export!([lapack] $trs
            |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, a: Array<T>, lda: Int,
             ipiv: Positional<Array<c_int>>, b: Array<T>, ldb: Int| {
                solve(call, $hermitian, uplo, [n, nrhs], [(a, lda), (b, ldb)], ipiv)
            }
        );
        export!([lapack] $sv
            |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, a: Array<T>, lda: Int, ipiv: Array<c_int>,
             b: Array<T>, ldb: Int, work: Array<T>, lwork: Int| {
                let rhs = Some((nrhs, (b, ldb)));
                factor(call, $hermitian, uplo, n, (a, lda), ipiv, rhs, (work, lwork))
            }
        );
        export!([lapack] $con
            |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, ipiv: Positional<Array<c_int>>,
             anorm: Positional<<T as Scalar>::Real>, rcond: Array<<T as Scalar>::Real>,
             _work: Array<T> $(, $iwork: Array<c_void>)?| {
                condition(call, $hermitian, uplo, n, (a, lda), ipiv, anorm, rcond)
            }
        );
    };
}

family!(
    false,
    [ssytrf: f32, dsytrf: f64],
    [ssytrs: f32, dsytrs: f64],
    [ssysv: f32, dsysv: f64],
    [ssycon: f32, dsycon: f64],
    _iwork
);
family!(
    false,
    [csytrf: c32, zsytrf: c64],
    [csytrs: c32, zsytrs: c64],
    [csysv: c32, zsysv: c64],
    [csycon: c32, zsycon: c64]
);
family!(
    true,
    [chetrf: c32, zhetrf: c64],
    [chetrs: c32, zhetrs: c64],
    [chesv: c32, zhesv: c64],
    [checon: c32, zhecon: c64]
);
