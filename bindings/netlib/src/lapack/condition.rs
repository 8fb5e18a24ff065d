//! LAPACK's estimates of reciprocal condition numbers. They take two workspaces, of no stated
//! length, and use neither.

use std::ffi::c_void;

use tessal::lapack::{self, Norm};
use tessal::{Field, MatMut, MatRef, Matrix, Queue, Result, Scalar, Uplo, c32, c64};

use super::{general, triangle, volume};
use crate::abi::{
    Array, Checked, Diag, Flag, Info, Int, Letter, Positional, Strided, Trans, export,
};
use crate::blas::triangular;
use crate::call::Call;
use crate::host::{HostOperand, nan};

type Real<T> = <T as Scalar>::Real;

/// The number of solves that an estimate is taken to cost.
const SOLVES: usize = 10;

fn parse_norm(norm: Letter) -> Checked<Norm> {
    Ok(if norm.among(b"1OI")? == b'I' { Norm::Infinity } else { Norm::One })
}

/// Runs `routine` on `a`, and writes its estimate to `rcond`. An empty matrix gets one.
fn estimate<T: Field>(
    call: &Call,
    a: HostOperand<T>,
    rcond: Array<T::Real>,
    routine: impl Fn(&Queue, MatRef<T>, MatMut<T::Real>) -> Result<()>,
) -> Info {
    let n = a.stored.cols();
    let ran = match n {
        0 => Some(T::Real::ONE),
        _ => call.run(volume(n, n, SOLVES), [a], |queue, [a]| {
            let mut rcond = Matrix::zeros(queue, 1, 1)?;
            routine(queue, a.view()?, rcond.view_mut())?;
            Ok(rcond.to_column_major()?[0])
        }),
    };
    rcond.set(ran.unwrap_or_else(nan));
    Info::of(ran.map(drop))
}

/// Checks `anorm`, the norm of the matrix whose factors are `a`, and writes the estimate that
/// `routine` makes from both. A norm of zero gives zero.
pub fn from_factors<T: Field>(
    call: &Call,
    a: HostOperand<T>,
    anorm: Positional<T::Real>,
    rcond: Array<T::Real>,
    routine: impl Fn(&Queue, MatRef<T>, MatRef<T::Real>, MatMut<T::Real>) -> Result<()>,
) -> Checked<Info> {
    let anorm = anorm.check(|anorm| if anorm < T::Real::ZERO { None } else { Some(anorm) })?;
    if anorm == T::Real::ZERO && !a.stored.is_empty() {
        rcond.set(anorm);
        return Ok(Info::DONE);
    }
    Ok(estimate(call, a, rcond, |queue, a, rcond| {
        routine(queue, a, Matrix::from_column_major(queue, 1, 1, &[anorm])?.view(), rcond)
    }))
}

/// Estimates `rcond` from LU factors.
fn gecon<T: Field>(
    call: &Call,
    norm: Letter,
    n: Int,
    a: Strided<T>,
    anorm: Positional<T::Real>,
    rcond: Array<T::Real>,
) -> Checked<Info> {
    let (norm, n) = (parse_norm(norm)?, n.size()?);
    from_factors(call, general(a, n, n)?, anorm, rcond, |queue, a, anorm, rcond| {
        lapack::gecon(queue, norm, a, anorm, rcond)
    })
}

export!([lapack] [sgecon: f32, dgecon: f64, cgecon: c32, zgecon: c64]
    |call, norm: Letter, n: Int, a: Array<T>, lda: Int, anorm: Positional<Real<T>>,
     rcond: Array<Real<T>>, _work: Array<T>, _more_work: Array<c_void>| {
        gecon(call, norm, n, (a, lda), anorm, rcond)
    }
);

/// Estimates `rcond` from a Cholesky factor.
fn pocon<T: Field>(
    call: &Call,
    uplo: Flag<Uplo>,
    n: Int,
    a: Strided<T>,
    anorm: Positional<T::Real>,
    rcond: Array<T::Real>,
) -> Checked<Info> {
    let (uplo, n) = (uplo.get()?, n.size()?);
    from_factors(call, triangle(a, n, uplo)?, anorm, rcond, |queue, a, anorm, rcond| {
        lapack::pocon(queue, a.triangle(uplo), anorm, rcond)
    })
}

export!([lapack] [spocon: f32, dpocon: f64, cpocon: c32, zpocon: c64]
    |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, anorm: Positional<Real<T>>,
     rcond: Array<Real<T>>, _work: Array<T>, _more_work: Array<c_void>| {
        pocon(call, uplo, n, (a, lda), anorm, rcond)
    }
);

/// Estimates `rcond` of a triangular matrix.
fn trcon<T: Field>(
    call: &Call,
    norm: Letter,
    uplo: Flag<Uplo>,
    diag: Flag<Diag>,
    n: Int,
    a: Strided<T>,
    rcond: Array<T::Real>,
) -> Checked<Info> {
    let (norm, uplo, diag, n) = (parse_norm(norm)?, uplo.get()?, diag.get()?, n.size()?);
    Ok(estimate(call, triangle(a, n, uplo)?, rcond, |queue, a, rcond| {
        lapack::trcon(queue, norm, triangular(a.triangle(uplo), Trans::No, diag), rcond)
    }))
}

export!([lapack] [strcon: f32, dtrcon: f64, ctrcon: c32, ztrcon: c64]
    |call, norm: Letter, uplo: Flag<Uplo>, diag: Flag<Diag>, n: Int, a: Array<T>, lda: Int,
     rcond: Array<Real<T>>, _work: Array<T>, _more_work: Array<c_void>| {
        trcon(call, norm, uplo, diag, n, (a, lda), rcond)
    }
);
