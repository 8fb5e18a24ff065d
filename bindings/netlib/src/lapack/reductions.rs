//! LAPACK's reductions to tridiagonal, bidiagonal and Hessenberg form, and the routines that form
//! and apply their unitary factors.

use std::ops::Range;

use tessal::blas::Side;
use tessal::lapack::{self, BidiagonalFactor};
use tessal::{Field, MatMut, Matrix, Queue, Result, Uplo, c32, c64};

use super::workspace::{Workspace, is_query, is_query_for};
use super::{Reals, general, orthogonal_transpose, triangle, volume};
use crate::abi::{Array, Checked, Flag, Info, Int, Letter, Strided, Trans, export};
use crate::call::Call;
use crate::host::HostOperand;

/// Runs `reduce`, and returns the diagonal `d` and the off-diagonal `e` that it makes for order
/// `n`.
fn diagonals<R: Field>(
    queue: &Queue,
    n: usize,
    reduce: impl FnOnce(MatMut<R>, MatMut<R>) -> Result<()>,
) -> Result<[Vec<R>; 2]> {
    let (mut d, mut e) = (Matrix::zeros(queue, n, 1)?, Matrix::zeros(queue, n - 1, 1)?);
    reduce(d.view_mut(), e.view_mut())?;
    Ok([d.to_column_major()?, e.to_column_major()?])
}

/// Writes `d` and `e` if the routine ran, and returns its `info`.
fn write_results<R>(ran: Option<[Vec<R>; 2]>, to: [Array<R>; 2]) -> Info {
    Info::of(ran.map(|both| to.into_iter().zip(both).for_each(|(to, values)| to.write(values))))
}

/// Reduces a Hermitian matrix to tridiagonal form, `A = Q T Qᴴ`.
fn sytrd<T: Field>(
    call: &Call,
    uplo: Flag<Uplo>,
    n: Int,
    a: Strided<T>,
    d_and_e: [Reals<T>; 2],
    tau: Array<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (uplo, n) = (uplo.get()?, n.size()?);
    let a = triangle(a, n, uplo)?.written();
    if is_query_for(workspace, 1, n)? || n == 0 {
        return Ok(Info::DONE);
    }
    let tau = HostOperand::vector(tau, n - 1, 1).overwritten();
    let ran = call.run(volume(n, n, n) * 2.0 / 3.0, [tau, a], |queue, [tau, a]| {
        diagonals(queue, n, |d, e| {
            lapack::hetrd(queue, a.view_mut()?.triangle(uplo), d, e, tau.view_mut()?)
        })
    });
    Ok(write_results(ran, d_and_e))
}

/// Forms the `Q` of sytrd.
fn orgtr<T: Field>(
    call: &Call,
    uplo: Flag<Uplo>,
    n: Int,
    a: Strided<T>,
    tau: Array<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (uplo, n) = (uplo.get()?, n.size()?);
    let a = general(a, n, n)?.written();
    if is_query(workspace, n.saturating_sub(1))? || n == 0 {
        return Ok(Info::DONE);
    }
    Ok(Info::of(call.run(
        volume(n, n, n),
        [HostOperand::vector(tau, n - 1, 1), a],
        |queue, [tau, a]| lapack::orgtr(queue, uplo, a.view_mut()?, tau.view()?),
    )))
}

/// The sizes of the product of an `m × n` matrix `C` with a unitary factor.
struct ProductSizes {
    m: usize,
    n: usize,
    /// The order of the factor: `m` on the left, and `n` on the right.
    order: usize,
    /// The size of `C` that is not `order`.
    other: usize,
}

/// Checks `m` and `n` for a product from a side.
fn product_sizes(side: Side, [m, n]: [Int; 2]) -> Checked<ProductSizes> {
    let (m, n) = (m.size()?, n.size()?);
    let (order, other) = if side == Side::Left { (m, n) } else { (n, m) };
    Ok(ProductSizes { m, n, order, other })
}

/// Multiplies `C` by the `Q` of sytrd.
fn ormtr<T: Field>(
    call: &Call,
    side: Flag<Side>,
    uplo: Flag<Uplo>,
    trans: Flag<Trans>,
    size: [Int; 2],
    a: Strided<T>,
    tau: Array<T>,
    c: Strided<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (side, uplo, transpose) = (side.get()?, uplo.get()?, orthogonal_transpose::<T>(trans)?);
    let ProductSizes { m, n, order, other } = product_sizes(side, size)?;
    let (a, c) = (triangle(a, order, uplo)?, general(c, m, n)?.written());
    if is_query(workspace, other)? || c.stored.is_empty() {
        return Ok(Info::DONE);
    }
    let operands = [a, HostOperand::vector(tau, order - 1, 1), c];
    Ok(Info::of(call.run(volume(m, n, order), operands, |queue, [a, tau, c]| {
        lapack::ormtr(queue, side, transpose, a.view()?.triangle(uplo), tau.view()?, c.view_mut()?)
    })))
}

/// Reduces a matrix to bidiagonal form, `A = Q B Pᴴ`.
fn gebrd<T: Field>(
    call: &Call,
    [m, n]: [Int; 2],
    a: Strided<T>,
    d_and_e: [Reals<T>; 2],
    tau: [Array<T>; 2],
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (m, n) = (m.size()?, n.size()?);
    let (a, k) = (general(a, m, n)?.written(), m.min(n));
    if is_query(workspace, m.max(n))? || k == 0 {
        return Ok(Info::DONE);
    }
    let [tauq, taup] = tau.map(|tau| HostOperand::vector(tau, k, 1).overwritten());
    let ran = call.run(
        2.0 * super::qr::qr_multiply_adds(m, n),
        [tauq, taup, a],
        |queue, [tauq, taup, a]| {
            diagonals(queue, k, |d, e| {
                lapack::gebrd(queue, a.view_mut()?, d, e, tauq.view_mut()?, taup.view_mut()?)
            })
        },
    );
    Ok(write_results(ran, d_and_e))
}

fn parse_vect(vect: Letter) -> Checked<BidiagonalFactor> {
    Ok(if vect.among(b"QP")? == b'Q' { BidiagonalFactor::Q } else { BidiagonalFactor::P })
}

/// Forms the `Q` or the `Pᴴ` of gebrd.
fn orgbr<T: Field>(
    call: &Call,
    vect: Letter,
    [m, n_argument, k]: [Int; 3],
    a: Strided<T>,
    tau: Array<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (factor, m, n) = (parse_vect(vect)?, m.size()?, n_argument.size()?);
    let (order, vectors) = if factor == BidiagonalFactor::Q { (m, n) } else { (n, m) };
    n_argument.only_if((order.min(k.or_zero())..=order).contains(&vectors))?;
    let (k, a) = (k.size()?, general(a, m, n)?.written());
    if is_query(workspace, vectors)? || vectors == 0 {
        return Ok(Info::DONE);
    }
    let operands = [HostOperand::vector(tau, order.min(k), 1), a];
    Ok(Info::of(call.run(volume(m, n, order.min(k)), operands, |queue, [tau, a]| {
        lapack::orgbr(queue, factor, a.view_mut()?, k, tau.view()?)
    })))
}

/// Multiplies `C` by the `Q` or the `P` of gebrd.
fn ormbr<T: Field>(
    call: &Call,
    vect: Letter,
    side: Flag<Side>,
    trans: Flag<Trans>,
    [m, n, k]: [Int; 3],
    a: Strided<T>,
    tau: Array<T>,
    c: Strided<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (is_p, side) = (parse_vect(vect)? == BidiagonalFactor::P, side.get()?);
    let transpose = orthogonal_transpose::<T>(trans)?;
    let ProductSizes { m, n, order, other } = product_sizes(side, [m, n])?;
    let k = k.size()?;
    let reflectors = order.min(k);
    let a = if is_p { general(a, reflectors, order) } else { general(a, order, reflectors) }?;
    let c = general(c, m, n)?.written();
    if is_query(workspace, other)? || c.stored.is_empty() {
        return Ok(Info::DONE);
    }
    // The caller need not have all of the reduced matrix, so this applies the reflectors directly:
    // as QR's if they start on the diagonal, and as Hessenberg's if they start one row under it.
    let is_shifted = order < k + usize::from(is_p);
    let operands = [a, HostOperand::vector(tau, reflectors - usize::from(is_shifted), 1), c];
    Ok(Info::of(call.run(2.0 * volume(m, n, reflectors), operands, |queue, [a, tau, c]| {
        let (v, tau, c) =
            (if is_p { a.view()?.adjoint() } else { a.view()? }, tau.view()?, c.view_mut()?);
        match is_shifted {
            true => lapack::ormhr(queue, side, transpose, v, 0..order, tau, c),
            false => lapack::ormqr(queue, side, transpose, v, tau, c),
        }
    })))
}

/// Reduces a matrix to Hessenberg form, `A = Q H Qᴴ`.
fn gehrd<T: Field>(
    call: &Call,
    [n, ilo, ihi]: [Int; 3],
    a: Strided<T>,
    tau: Array<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let n = n.size()?;
    let (active, a) = (super::indices([ilo, ihi], n)?, general(a, n, n)?.written());
    if is_query(workspace, n)? || n == 0 {
        return Ok(Info::DONE);
    }
    let (work, tau) =
        (hessenberg_work(n, &active), HostOperand::vector(tau, n - 1, 1).overwritten());
    Ok(Info::of(call.run(work, [tau, a], |queue, [tau, a]| {
        lapack::gehrd(queue, a.view_mut()?, active.clone(), tau.view_mut()?)
    })))
}

/// Estimates the multiply-adds of applying the reflectors of the `active` rows to `other` vectors.
fn hessenberg_work(other: usize, active: &Range<usize>) -> f64 {
    volume(other, active.len(), active.len())
}

/// Forms the `Q` of gehrd.
fn orghr<T: Field>(
    call: &Call,
    [n, ilo, ihi]: [Int; 3],
    a: Strided<T>,
    tau: Array<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let n = n.size()?;
    let (active, a) = (super::indices([ilo, ihi], n)?, general(a, n, n)?.written());
    if is_query(workspace, active.len().saturating_sub(1))? || n == 0 {
        return Ok(Info::DONE);
    }
    let operands = [HostOperand::vector(tau, n - 1, 1), a];
    Ok(Info::of(call.run(hessenberg_work(n, &active), operands, |queue, [tau, a]| {
        lapack::orghr(queue, a.view_mut()?, active.clone(), tau.view()?)
    })))
}

/// Multiplies `C` by the `Q` of gehrd.
fn ormhr<T: Field>(
    call: &Call,
    side: Flag<Side>,
    trans: Flag<Trans>,
    [m, n, ilo, ihi]: [Int; 4],
    a: Strided<T>,
    tau: Array<T>,
    c: Strided<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (side, transpose) = (side.get()?, orthogonal_transpose::<T>(trans)?);
    let ProductSizes { m, n, order, other } = product_sizes(side, [m, n])?;
    let active = super::indices([ilo, ihi], order)?;
    let (a, c) = (general(a, order, order)?, general(c, m, n)?.written());
    if is_query(workspace, other)? || c.stored.is_empty() {
        return Ok(Info::DONE);
    }
    let operands = [a, HostOperand::vector(tau, order - 1, 1), c];
    Ok(Info::of(call.run(hessenberg_work(other, &active), operands, |queue, [a, tau, c]| {
        lapack::ormhr(queue, side, transpose, a.view()?, active.clone(), tau.view()?, c.view_mut()?)
    })))
}

export!([lapack] [ssytrd: f32, dsytrd: f64, chetrd: c32, zhetrd: c64]
    |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, d: Reals<T>, e: Reals<T>, tau: Array<T>,
     work: Array<T>, lwork: Int| {
        sytrd(call, uplo, n, (a, lda), [d, e], tau, (work, lwork))
    }
);
export!([lapack] [sorgtr: f32, dorgtr: f64, cungtr: c32, zungtr: c64]
    |call, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, tau: Array<T>, work: Array<T>, lwork: Int| {
        orgtr(call, uplo, n, (a, lda), tau, (work, lwork))
    }
);
export!([lapack] [sormtr: f32, dormtr: f64, cunmtr: c32, zunmtr: c64]
    |call, side: Flag<Side>, uplo: Flag<Uplo>, trans: Flag<Trans>, m: Int, n: Int, a: Array<T>,
     lda: Int, tau: Array<T>, c: Array<T>, ldc: Int, work: Array<T>, lwork: Int| {
        ormtr(call, side, uplo, trans, [m, n], (a, lda), tau, (c, ldc), (work, lwork))
    }
);
export!([lapack] [sgebrd: f32, dgebrd: f64, cgebrd: c32, zgebrd: c64]
    |call, m: Int, n: Int, a: Array<T>, lda: Int, d: Reals<T>, e: Reals<T>, tauq: Array<T>,
     taup: Array<T>, work: Array<T>, lwork: Int| {
        gebrd(call, [m, n], (a, lda), [d, e], [tauq, taup], (work, lwork))
    }
);
export!([lapack] [sorgbr: f32, dorgbr: f64, cungbr: c32, zungbr: c64]
    |call, vect: Letter, m: Int, n: Int, k: Int, a: Array<T>, lda: Int, tau: Array<T>,
     work: Array<T>, lwork: Int| {
        orgbr(call, vect, [m, n, k], (a, lda), tau, (work, lwork))
    }
);
export!([lapack] [sormbr: f32, dormbr: f64, cunmbr: c32, zunmbr: c64]
    |call, vect: Letter, side: Flag<Side>, trans: Flag<Trans>, m: Int, n: Int, k: Int, a: Array<T>,
     lda: Int, tau: Array<T>, c: Array<T>, ldc: Int, work: Array<T>, lwork: Int| {
        ormbr(call, vect, side, trans, [m, n, k], (a, lda), tau, (c, ldc), (work, lwork))
    }
);
export!([lapack] [sgehrd: f32, dgehrd: f64, cgehrd: c32, zgehrd: c64]
    |call, n: Int, ilo: Int, ihi: Int, a: Array<T>, lda: Int, tau: Array<T>, work: Array<T>, lwork: Int| {
        gehrd(call, [n, ilo, ihi], (a, lda), tau, (work, lwork))
    }
);
export!([lapack] [sorghr: f32, dorghr: f64, cunghr: c32, zunghr: c64]
    |call, n: Int, ilo: Int, ihi: Int, a: Array<T>, lda: Int, tau: Array<T>, work: Array<T>, lwork: Int| {
        orghr(call, [n, ilo, ihi], (a, lda), tau, (work, lwork))
    }
);
export!([lapack] [sormhr: f32, dormhr: f64, cunmhr: c32, zunmhr: c64]
    |call, side: Flag<Side>, trans: Flag<Trans>, m: Int, n: Int, ilo: Int, ihi: Int, a: Array<T>,
     lda: Int, tau: Array<T>, c: Array<T>, ldc: Int, work: Array<T>, lwork: Int| {
        ormhr(call, side, trans, [m, n, ilo, ihi], (a, lda), tau, (c, ldc), (work, lwork))
    }
);
