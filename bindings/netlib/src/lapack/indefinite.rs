//! Symmetric and Hermitian matrices, by Bunch and Kaufman's pivots.

use std::ffi::{c_int, c_void};

use tessal::internal::estimate_condition;
use tessal::lapack::{self, BlockPivot, BlockPivots};
use tessal::{Error, Field, Scalar, Uplo, c32, c64};

use super::condition::from_factors;
use super::stepwise::Stepwise;
use super::workspace::{Workspace, is_query_for};
use super::{symmetric_system, triangle, volume, with_status};
use crate::abi::{Array, Checked, Flag, Info, Int, Placed, Strided, export};
use crate::call::Call;
use crate::host::Host;

/// The argument `ipiv` of a factored matrix.
enum Imported<T> {
    /// As a factorization of this triangle writes it.
    Regular(Vec<BlockPivot>),
    Irregular(Stepwise<T>),
}

/// It is illegal only if it would lead the reference outside the matrix. `n` is the number of entries to read.
fn import<T: Field>(
    call: &Call,
    (hermitian, uplo): (bool, Uplo),
    (n, a, ipiv): (usize, Host<T>, Placed<Array<c_int>>),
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

/// sytrf, and with right-hand sides sysv.
fn factor<T: Field>(
    call: &Call,
    (hermitian, uplo): (bool, Flag<Uplo>),
    (n, a, ipiv): (Int, Strided<T>, Array<c_int>),
    sides: Option<(Int, Strided<T>)>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (uplo, [n, nrhs], [a, b]) = symmetric_system(uplo, (n, a), sides)?;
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

fn solve<T: Field>(
    call: &Call,
    (hermitian, uplo): (bool, Flag<Uplo>),
    [n, nrhs]: [Int; 2],
    [a, b]: [Strided<T>; 2],
    ipiv: Placed<Array<c_int>>,
) -> Checked<Info> {
    let (uplo, [n, nrhs], [a, b]) = symmetric_system(uplo, (n, a), Some((nrhs, b)))?;
    if n == 0 || nrhs == 0 {
        return Ok(Info::DONE);
    }
    let pivots = import(call, (hermitian, uplo), (n, a, ipiv))?;
    let solve = if hermitian { lapack::hetrs } else { lapack::sytrs };
    Ok(Info::of(match pivots {
        Imported::Regular(pivots) => call.run(volume(n, n, nrhs), [a, b], |queue, [a, b]| {
            let pivots = BlockPivots::from_slice(queue, uplo, n, 1, &pivots)?;
            solve(queue, a.view()?.triangle(uplo), &pivots, b.view_mut()?)
        }),
        // No device does any of its work.
        Imported::Irregular(steps) => {
            call.run(0.0, [b], |queue, [b]| steps.solve(queue, b.view_mut()?))
        }
    }))
}

fn condition<T: Field>(
    call: &Call,
    (hermitian, uplo): (bool, Flag<Uplo>),
    (n, a, ipiv): (Int, Strided<T>, Placed<Array<c_int>>),
    anorm: Placed<T::Real>,
    rcond: Array<T::Real>,
) -> Checked<Info> {
    let (uplo, n) = (uplo.get()?, n.size()?);
    let a = triangle(a, n, uplo)?;
    let is_needed =
        anorm.check(|anorm| Some(anorm.partial_cmp(&T::Real::ZERO).is_none_or(|to| to.is_gt())))?;
    let pivots = import(call, (hermitian, uplo), (if is_needed { n } else { 0 }, a, ipiv))?;
    let estimate = if hermitian { lapack::hecon } else { lapack::sycon };
    from_factors(call, (a, anorm), rcond, |queue, a, anorm, rcond| match &pivots {
        Imported::Regular(pivots) => {
            let pivots = BlockPivots::from_slice(queue, uplo, n, 1, pivots)?;
            estimate(queue, a.triangle(uplo), &pivots, anorm, rcond)
        }
        Imported::Irregular(steps) => {
            estimate_condition::<T>(queue, n, anorm, rcond, |_, x| steps.solve(queue, x))
        }
    })
}

macro_rules! family {
    ($hermitian:literal, $trf:tt, $trs:tt, $sv:tt, $con:tt $(, $iwork:ident)?) => {
        export!([lapack] $trf
            |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, ipiv: Array<c_int>,
             work: Array<T>, lwork: Int| {
                factor(call, ($hermitian, uplo), (n, (a, lda), ipiv), None, (work, lwork))
            }
        );
        export!([lapack] $trs
            |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, a: Array<T>, lda: Int,
             ipiv: Placed<Array<c_int>>, b: Array<T>, ldb: Int| {
                solve(call, ($hermitian, uplo), [n, nrhs], [(a, lda), (b, ldb)], ipiv)
            }
        );
        export!([lapack] $sv
            |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, a: Array<T>, lda: Int, ipiv: Array<c_int>,
             b: Array<T>, ldb: Int, work: Array<T>, lwork: Int| {
                let sides = Some((nrhs, (b, ldb)));
                factor(call, ($hermitian, uplo), (n, (a, lda), ipiv), sides, (work, lwork))
            }
        );
        export!([lapack] $con
            |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, ipiv: Placed<Array<c_int>>,
             anorm: Placed<<T as Scalar>::Real>, rcond: Array<<T as Scalar>::Real>,
             _work: Array<T> $(, $iwork: Array<c_void>)?| {
                condition(call, ($hermitian, uplo), (n, (a, lda), ipiv), anorm, rcond)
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
