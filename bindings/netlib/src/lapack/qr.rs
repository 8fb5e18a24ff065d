//! The Householder factorizations QR, LQ and QL, and their orthogonal factors.

use tessal::blas::Side;
use tessal::{Field, c32, c64, lapack};

use super::workspace::{Workspace, is_query, is_query_for};
use super::{general, orthogonal_transpose, volume};
use crate::abi::{Array, Checked, Flag, Info, Int, Strided, Trans, export};
use crate::call::Call;
use crate::host::Host;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Qr,
    Lq,
    Ql,
}

impl Kind {
    /// The length of the reflectors of an `m × n` matrix, and its other size.
    fn turned(self, m: usize, n: usize) -> (usize, usize) {
        if self == Self::Lq { (n, m) } else { (m, n) }
    }
}

/// The multiply-adds of a factorization.
pub fn work_of(m: usize, n: usize) -> f64 {
    let k = m.min(n);
    volume(m.max(n), k, k) - volume(k, k, k) / 3.0
}

fn factor<T: Field>(
    call: &Call,
    kind: Kind,
    [m, n]: [Int; 2],
    (a, tau): (Strided<T>, Array<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (m, n) = (m.size()?, n.size()?);
    let (a, k) = (general(a, m, n)?.written(), m.min(n));
    let (_, width) = kind.turned(m, n);
    if is_query_for(workspace, if k == 0 { 1 } else { width }, width)? || k == 0 {
        return Ok(Info::DONE);
    }
    let factor = [lapack::geqrf, lapack::gelqf, lapack::geqlf][kind as usize];
    let tau = Host::vector(tau, k, 1).overwritten();
    Ok(Info::of(call.run(work_of(m, n), [tau, a], |queue, [tau, a]| {
        factor(queue, a.view_mut()?, tau.view_mut()?)
    })))
}

fn form<T: Field>(
    call: &Call,
    kind: Kind,
    [m, n, k]: [Int; 3],
    (a, tau): (Strided<T>, Array<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let m = m.size()?;
    let n = if kind == Kind::Lq { n.at_least(m) } else { n.at_most(m) }?;
    let (length, count) = kind.turned(m, n);
    let k = k.at_most(count)?;
    let a = general(a, m, n)?.written();
    if is_query(workspace, count)? || count == 0 {
        return Ok(Info::DONE);
    }
    let form = [lapack::orgqr, lapack::orglq, lapack::orgql][kind as usize];
    Ok(Info::of(call.run(
        volume(length, count, k),
        [Host::vector(tau, k, 1), a],
        |queue, [tau, a]| form(queue, a.view_mut()?, tau.view()?),
    )))
}

fn apply<T: Field>(
    call: &Call,
    (kind, side, trans): (Kind, Flag<Side>, Flag<Trans>),
    [m, n, k]: [Int; 3],
    (a, tau, c): (Strided<T>, Array<T>, Strided<T>),
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (side, transpose) = (side.get()?, orthogonal_transpose::<T>(trans)?);
    let (m, n) = (m.size()?, n.size()?);
    let (order, other) = if side == Side::Left { (m, n) } else { (n, m) };
    let k = k.at_most(order)?;
    let (rows, cols) = kind.turned(order, k);
    let (a, c) = (general(a, rows, cols)?, general(c, m, n)?.written());
    if is_query(workspace, other)? || other == 0 || k == 0 {
        return Ok(Info::DONE);
    }
    let apply = [lapack::ormqr, lapack::ormlq, lapack::ormql][kind as usize];
    let operands = [a, Host::vector(tau, k, 1), c];
    Ok(Info::of(call.run(2.0 * volume(m, n, k), operands, |queue, [a, tau, c]| {
        apply(queue, side, transpose, a.view()?, tau.view()?, c.view_mut()?)
    })))
}

macro_rules! family {
    ($kind:ident, $factor:tt, $form:tt, $apply:tt) => {
        export!([lapack] $factor
            |call, m: Int, n: Int, a: Array<T>, lda: Int, tau: Array<T>, work: Array<T>, lwork: Int| {
                factor(call, Kind::$kind, [m, n], ((a, lda), tau), (work, lwork))
            }
        );
        export!([lapack] $form
            |call, m: Int, n: Int, k: Int, a: Array<T>, lda: Int, tau: Array<T>, work: Array<T>,
             lwork: Int| {
                form(call, Kind::$kind, [m, n, k], ((a, lda), tau), (work, lwork))
            }
        );
        export!([lapack] $apply
            |call, side: Flag<Side>, trans: Flag<Trans>, m: Int, n: Int, k: Int, a: Array<T>,
             lda: Int, tau: Array<T>, c: Array<T>, ldc: Int, work: Array<T>, lwork: Int| {
                let (flags, arrays) = ((Kind::$kind, side, trans), ((a, lda), tau, (c, ldc)));
                apply(call, flags, [m, n, k], arrays, (work, lwork))
            }
        );
    };
}

family!(
    Qr,
    [sgeqrf: f32, dgeqrf: f64, cgeqrf: c32, zgeqrf: c64],
    [sorgqr: f32, dorgqr: f64, cungqr: c32, zungqr: c64],
    [sormqr: f32, dormqr: f64, cunmqr: c32, zunmqr: c64]
);
family!(
    Lq,
    [sgelqf: f32, dgelqf: f64, cgelqf: c32, zgelqf: c64],
    [sorglq: f32, dorglq: f64, cunglq: c32, zunglq: c64],
    [sormlq: f32, dormlq: f64, cunmlq: c32, zunmlq: c64]
);
family!(
    Ql,
    [sgeqlf: f32, dgeqlf: f64, cgeqlf: c32, zgeqlf: c64],
    [sorgql: f32, dorgql: f64, cungql: c32, zungql: c64],
    [sormql: f32, dormql: f64, cunmql: c32, zunmql: c64]
);
