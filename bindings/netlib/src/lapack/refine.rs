//! LAPACK's mixed-precision solvers, which factor in single precision and refine. They use none of
//! their workspaces.

use std::ffi::{c_int, c_void};

use tessal::lapack::{self, Fallback, Pivots, Refined, Refinement, Updates};
use tessal::{Field, Uplo, c64};

use super::{general, pivots, triangle, volume, with_status};
use crate::abi::{Array, Checked, Flag, Info, Int, Strided, export};
use crate::call::Call;

/// The reference's limit on the steps of refinement.
const ITERMAX: usize = 30;

/// Returns the options that match the reference's limits. The reference measures a complex number
/// by `|re| + |im|`, and its bound must still hold for a residual that the caller rounds in another
/// order.
fn refinement<T: Field>(n: usize) -> Refinement {
    let squared = if T::PRECISION.is_complex() { n as f64 / 2.0 } else { n as f64 };
    let defaults = Refinement::default().with_updates(Updates::F32).with_most_iterations(ITERMAX);
    defaults.with_tolerance((squared.sqrt() - 1.5).max(0.25) * f64::EPSILON / 2.0)
}

/// Returns the argument `iter`: the number of steps, or the reference's negative code for why the
/// matrix was factored in double precision.
fn iter_code(refined: Refined) -> c_int {
    match refined.fallback {
        None => refined.iterations as c_int,
        Some(Fallback::Range) => -2,
        Some(Fallback::Factorization) => -3,
        Some(_) => -(ITERMAX as c_int + 1),
    }
}

/// dsgesv or zcgesv: solves `A X = B` by LU.
fn gesv<T: Field>(
    call: &Call,
    [n, nrhs]: [Int; 2],
    [a, b, x]: [Strided<T>; 3],
    ipiv: Array<c_int>,
    iter: Array<c_int>,
) -> Checked<Info> {
    let (n, nrhs) = (n.size()?, nrhs.size()?);
    let (a, b) = (general(a, n, n)?.written(), general(b, n, nrhs)?);
    let x = general(x, n, nrhs)?.overwritten();
    iter.set(0);
    if n == 0 {
        return Ok(Info::DONE);
    }
    let ran = call.run(volume(n, n, n) / 3.0, [b, x, a], |queue, [b, x, a]| {
        let (mut interchanges, options) = (Pivots::new(queue, n, 1)?, refinement::<T>(n));
        let info = with_status(queue, |status| {
            let (a, b, x) = (a.view_mut()?, b.view()?, x.view_mut()?);
            iter.set(iter_code(
                lapack::gesv_refine(queue, a, &mut interchanges, b, x, status, options)?[0],
            ));
            Ok(())
        })?;
        Ok((info, interchanges.to_vec(queue)?))
    });
    Ok(pivots::write_results(ran, ipiv, n))
}

/// dsposv or zcposv: solves `A X = B` by Cholesky.
fn posv<T: Field>(
    call: &Call,
    uplo: Flag<Uplo>,
    [n, nrhs]: [Int; 2],
    [a, b, x]: [Strided<T>; 3],
    iter: Array<c_int>,
) -> Checked<Info> {
    let (uplo, n, nrhs) = (uplo.get()?, n.size()?, nrhs.size()?);
    let (a, b) = (triangle(a, n, uplo)?.written(), general(b, n, nrhs)?);
    let x = general(x, n, nrhs)?.overwritten();
    iter.set(0);
    if n == 0 {
        return Ok(Info::DONE);
    }
    let ran = call.run(volume(n, n, n) / 6.0, [b, x, a], |queue, [b, x, a]| {
        with_status(queue, |status| {
            let (a, b, x) = (a.view_mut()?.triangle(uplo), b.view()?, x.view_mut()?);
            iter.set(iter_code(
                lapack::posv_refine(queue, a, b, x, status, refinement::<T>(n))?[0],
            ));
            Ok(())
        })
    });
    Ok(ran.unwrap_or(Info::NOT_RUN))
}

/// Exports both solvers for one type, with that type's workspaces.
macro_rules! pair {
    ($gesv:tt, $posv:tt, $($work:ident),+) => {
        export!([lapack] $gesv
            |call, n: Int, nrhs: Int, a: Array<T>, lda: Int, ipiv: Array<c_int>, b: Array<T>,
             ldb: Int, x: Array<T>, ldx: Int, $($work: Array<c_void>,)+ iter: Array<c_int>| {
                gesv(call, [n, nrhs], [(a, lda), (b, ldb), (x, ldx)], ipiv, iter)
            }
        );
        export!([lapack] $posv
            |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, a: Array<T>, lda: Int, b: Array<T>,
             ldb: Int, x: Array<T>, ldx: Int, $($work: Array<c_void>,)+ iter: Array<c_int>| {
                posv(call, uplo, [n, nrhs], [(a, lda), (b, ldb), (x, ldx)], iter)
            }
        );
    };
}

pair!([dsgesv: f64], [dsposv: f64], _work, _swork);
pair!([zcgesv: c64], [zcposv: c64], _work, _swork, _rwork);
