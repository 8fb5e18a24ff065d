//! The tridiagonal, bidiagonal and Hessenberg forms, and their unitary factors.

use std::ops::Range;

use tessal::blas::Side;
use tessal::lapack::{self, BidiagonalFactor};
use tessal::{Field, MatMut, Matrix, Queue, Result, Uplo, c32, c64};

use super::workspace::{Workspace, is_query, is_query_for};
use super::{Reals, general, orthogonal_transpose, triangle, volume};
use crate::abi::{Array, Checked, Flag, Info, Int, Letter, Strided, Trans, export};
use crate::call::Call;
use crate::host::Host;

/// The two diagonals of order `n` that `reduce` makes.
fn diagonals<R: Field>(
    queue: &Queue,
    n: usize,
    reduce: impl FnOnce(MatMut<R>, MatMut<R>) -> Result<()>,
) -> Result<[Vec<R>; 2]> {
    let (mut d, mut e) = (Matrix::zeros(queue, n, 1)?, Matrix::zeros(queue, n - 1, 1)?);
    reduce(d.view_mut(), e.view_mut())?;
    Ok([d.to_column_major()?, e.to_column_major()?])
}

fn conclude<R>(ran: Option<[Vec<R>; 2]>, to: [Array<R>; 2]) -> Info {
    Info::of(ran.map(|both| to.into_iter().zip(both).for_each(|(to, values)| to.write(values))))
}

fn sytrd<T: Field>(
    call: &Call,
    (uplo, n, a): (Flag<Uplo>, Int, Strided<T>),
    (outputs, tau): ([Reals<T>; 2], Array<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (uplo, n) = (uplo.get()?, n.size()?);
    let a = triangle(a, n, uplo)?.written();
    if is_query_for(workspace, 1, n)? || n == 0 {
        return Ok(Info::DONE);
    }
    let tau = Host::vector(tau, n - 1, 1).overwritten();
    let ran = call.run(volume(n, n, n) * 2.0 / 3.0, [tau, a], |queue, [tau, a]| {
        diagonals(queue, n, |d, e| {
            lapack::hetrd(queue, a.view_mut()?.triangle(uplo), d, e, tau.view_mut()?)
        })
    });
    Ok(conclude(ran, outputs))
}

fn orgtr<T: Field>(
    call: &Call,
    (uplo, n, a, tau): (Flag<Uplo>, Int, Strided<T>, Array<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (uplo, n) = (uplo.get()?, n.size()?);
    let a = general(a, n, n)?.written();
    if is_query(workspace, n.saturating_sub(1))? || n == 0 {
        return Ok(Info::DONE);
    }
    Ok(Info::of(call.run(volume(n, n, n), [Host::vector(tau, n - 1, 1), a], |queue, [tau, a]| {
        lapack::orgtr(queue, uplo, a.view_mut()?, tau.view()?)
    })))
}

/// The size of `C`, and then the order of the factor that multiplies it and its other size.
fn product_sizes(side: Side, [m, n]: [Int; 2]) -> Checked<[usize; 4]> {
    let (m, n) = (m.size()?, n.size()?);
    Ok(if side == Side::Left { [m, n, m, n] } else { [m, n, n, m] })
}

fn ormtr<T: Field>(
    call: &Call,
    (side, uplo, trans): (Flag<Side>, Flag<Uplo>, Flag<Trans>),
    size: [Int; 2],
    (a, tau, c): (Strided<T>, Array<T>, Strided<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (side, uplo, transpose) = (side.get()?, uplo.get()?, orthogonal_transpose::<T>(trans)?);
    let [m, n, order, other] = product_sizes(side, size)?;
    let (a, c) = (triangle(a, order, uplo)?, general(c, m, n)?.written());
    if is_query(workspace, other)? || c.stored.is_empty() {
        return Ok(Info::DONE);
    }
    let operands = [a, Host::vector(tau, order - 1, 1), c];
    Ok(Info::of(call.run(volume(m, n, order), operands, |queue, [a, tau, c]| {
        lapack::ormtr(queue, side, transpose, a.view()?.triangle(uplo), tau.view()?, c.view_mut()?)
    })))
}

fn gebrd<T: Field>(
    call: &Call,
    ([m, n], a): ([Int; 2], Strided<T>),
    (outputs, tau): ([Reals<T>; 2], [Array<T>; 2]),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (m, n) = (m.size()?, n.size()?);
    let (a, k) = (general(a, m, n)?.written(), m.min(n));
    if is_query(workspace, m.max(n))? || k == 0 {
        return Ok(Info::DONE);
    }
    let [tauq, taup] = tau.map(|tau| Host::vector(tau, k, 1).overwritten());
    let ran =
        call.run(2.0 * super::qr::work_of(m, n), [tauq, taup, a], |queue, [tauq, taup, a]| {
            diagonals(queue, k, |d, e| {
                lapack::gebrd(queue, a.view_mut()?, d, e, tauq.view_mut()?, taup.view_mut()?)
            })
        });
    Ok(conclude(ran, outputs))
}

fn which(vect: Letter) -> Checked<BidiagonalFactor> {
    Ok(if vect.among(b"QP")? == b'Q' { BidiagonalFactor::Q } else { BidiagonalFactor::P })
}

fn orgbr<T: Field>(
    call: &Call,
    (vect, [m, given, k]): (Letter, [Int; 3]),
    (a, tau): (Strided<T>, Array<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (factor, m, n) = (which(vect)?, m.size()?, given.size()?);
    let (order, vectors) = if factor == BidiagonalFactor::Q { (m, n) } else { (n, m) };
    given.only_if((order.min(k.or_zero())..=order).contains(&vectors))?;
    let (k, a) = (k.size()?, general(a, m, n)?.written());
    if is_query(workspace, vectors)? || vectors == 0 {
        return Ok(Info::DONE);
    }
    let operands = [Host::vector(tau, order.min(k), 1), a];
    Ok(Info::of(call.run(volume(m, n, order.min(k)), operands, |queue, [tau, a]| {
        lapack::orgbr(queue, factor, a.view_mut()?, k, tau.view()?)
    })))
}

fn ormbr<T: Field>(
    call: &Call,
    (vect, side, trans): (Letter, Flag<Side>, Flag<Trans>),
    [m, n, k]: [Int; 3],
    (a, tau, c): (Strided<T>, Array<T>, Strided<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (is_p, side) = (which(vect)? == BidiagonalFactor::P, side.get()?);
    let transpose = orthogonal_transpose::<T>(trans)?;
    let ([m, n, order, other], k) = (product_sizes(side, [m, n])?, k.size()?);
    let held = order.min(k);
    let a = if is_p { general(a, held, order) } else { general(a, order, held) }?;
    let c = general(c, m, n)?.written();
    if is_query(workspace, other)? || c.stored.is_empty() {
        return Ok(Info::DONE);
    }
    // The caller need not have all of the reduced matrix, so this takes its reflectors as what they are.
    let is_shifted = order < k + usize::from(is_p);
    let operands = [a, Host::vector(tau, held - usize::from(is_shifted), 1), c];
    Ok(Info::of(call.run(2.0 * volume(m, n, held), operands, |queue, [a, tau, c]| {
        let (v, tau, c) =
            (if is_p { a.view()?.adjoint() } else { a.view()? }, tau.view()?, c.view_mut()?);
        match is_shifted {
            true => lapack::ormhr(queue, side, transpose, v, 0..order, tau, c),
            false => lapack::ormqr(queue, side, transpose, v, tau, c),
        }
    })))
}

fn gehrd<T: Field>(
    call: &Call,
    ([n, ilo, ihi], a, tau): ([Int; 3], Strided<T>, Array<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let n = n.size()?;
    let (active, a) = (super::indices([ilo, ihi], n)?, general(a, n, n)?.written());
    if is_query(workspace, n)? || n == 0 {
        return Ok(Info::DONE);
    }
    let (work, tau) = (hessenberg_work(n, &active), Host::vector(tau, n - 1, 1).overwritten());
    Ok(Info::of(call.run(work, [tau, a], |queue, [tau, a]| {
        lapack::gehrd(queue, a.view_mut()?, active.clone(), tau.view_mut()?)
    })))
}

fn hessenberg_work(other: usize, active: &Range<usize>) -> f64 {
    volume(other, active.len(), active.len())
}

fn orghr<T: Field>(
    call: &Call,
    ([n, ilo, ihi], a, tau): ([Int; 3], Strided<T>, Array<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let n = n.size()?;
    let (active, a) = (super::indices([ilo, ihi], n)?, general(a, n, n)?.written());
    if is_query(workspace, active.len().saturating_sub(1))? || n == 0 {
        return Ok(Info::DONE);
    }
    let operands = [Host::vector(tau, n - 1, 1), a];
    Ok(Info::of(call.run(hessenberg_work(n, &active), operands, |queue, [tau, a]| {
        lapack::orghr(queue, a.view_mut()?, active.clone(), tau.view()?)
    })))
}

fn ormhr<T: Field>(
    call: &Call,
    (side, trans): (Flag<Side>, Flag<Trans>),
    [m, n, ilo, ihi]: [Int; 4],
    (a, tau, c): (Strided<T>, Array<T>, Strided<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (side, transpose) = (side.get()?, orthogonal_transpose::<T>(trans)?);
    let [m, n, order, other] = product_sizes(side, [m, n])?;
    let active = super::indices([ilo, ihi], order)?;
    let (a, c) = (general(a, order, order)?, general(c, m, n)?.written());
    if is_query(workspace, other)? || c.stored.is_empty() {
        return Ok(Info::DONE);
    }
    let operands = [a, Host::vector(tau, order - 1, 1), c];
    Ok(Info::of(call.run(hessenberg_work(other, &active), operands, |queue, [a, tau, c]| {
        lapack::ormhr(queue, side, transpose, a.view()?, active.clone(), tau.view()?, c.view_mut()?)
    })))
}

export!([lapack] [ssytrd: f32, dsytrd: f64, chetrd: c32, zhetrd: c64]
    |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, d: Reals<T>, e: Reals<T>, tau: Array<T>,
     work: Array<T>, lwork: Int| {
        sytrd(call, (uplo, n, (a, lda)), ([d, e], tau), (work, lwork))
    }
);
export!([lapack] [sorgtr: f32, dorgtr: f64, cungtr: c32, zungtr: c64]
    |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, tau: Array<T>, work: Array<T>, lwork: Int| {
        orgtr(call, (uplo, n, (a, lda), tau), (work, lwork))
    }
);
export!([lapack] [sormtr: f32, dormtr: f64, cunmtr: c32, zunmtr: c64]
    |call, side: Flag<Side>, uplo: Flag<Uplo>, trans: Flag<Trans>, m: Int, n: Int, a: Array<T>,
     lda: Int, tau: Array<T>, c: Array<T>, ldc: Int, work: Array<T>, lwork: Int| {
        ormtr(call, (side, uplo, trans), [m, n], ((a, lda), tau, (c, ldc)), (work, lwork))
    }
);
export!([lapack] [sgebrd: f32, dgebrd: f64, cgebrd: c32, zgebrd: c64]
    |call, m: Int, n: Int, a: Array<T>, lda: Int, d: Reals<T>, e: Reals<T>, tauq: Array<T>,
     taup: Array<T>, work: Array<T>, lwork: Int| {
        gebrd(call, ([m, n], (a, lda)), ([d, e], [tauq, taup]), (work, lwork))
    }
);
export!([lapack] [sorgbr: f32, dorgbr: f64, cungbr: c32, zungbr: c64]
    |call, vect: Letter, m: Int, n: Int, k: Int, a: Array<T>, lda: Int, tau: Array<T>,
     work: Array<T>, lwork: Int| {
        orgbr(call, (vect, [m, n, k]), ((a, lda), tau), (work, lwork))
    }
);
export!([lapack] [sormbr: f32, dormbr: f64, cunmbr: c32, zunmbr: c64]
    |call, vect: Letter, side: Flag<Side>, trans: Flag<Trans>, m: Int, n: Int, k: Int, a: Array<T>,
     lda: Int, tau: Array<T>, c: Array<T>, ldc: Int, work: Array<T>, lwork: Int| {
        ormbr(call, (vect, side, trans), [m, n, k], ((a, lda), tau, (c, ldc)), (work, lwork))
    }
);
export!([lapack] [sgehrd: f32, dgehrd: f64, cgehrd: c32, zgehrd: c64]
    |call, n: Int, ilo: Int, ihi: Int, a: Array<T>, lda: Int, tau: Array<T>, work: Array<T>, lwork: Int| {
        gehrd(call, ([n, ilo, ihi], (a, lda), tau), (work, lwork))
    }
);
export!([lapack] [sorghr: f32, dorghr: f64, cunghr: c32, zunghr: c64]
    |call, n: Int, ilo: Int, ihi: Int, a: Array<T>, lda: Int, tau: Array<T>, work: Array<T>, lwork: Int| {
        orghr(call, ([n, ilo, ihi], (a, lda), tau), (work, lwork))
    }
);
export!([lapack] [sormhr: f32, dormhr: f64, cunmhr: c32, zunmhr: c64]
    |call, side: Flag<Side>, trans: Flag<Trans>, m: Int, n: Int, ilo: Int, ihi: Int, a: Array<T>,
     lda: Int, tau: Array<T>, c: Array<T>, ldc: Int, work: Array<T>, lwork: Int| {
        ormhr(call, (side, trans), [m, n, ilo, ihi], ((a, lda), tau, (c, ldc)), (work, lwork))
    }
);
