//! The Householder factorizations QR, LQ and QL, and their orthogonal factors.

use tessal::blas::Side;
use tessal::{Field, c32, c64, lapack};

use super::workspace::{Workspace, is_query, is_query_for};
use super::{general, orthogonal_transpose, volume};
use crate::abi::{Array, Checked, Flag, Info, Int, Strided, Trans, export};
use crate::call::Call;
use crate::host::HostOperand;

/// The three factorizations, in the order of the arrays of routines that they index.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Qr,
    Lq,
    Ql,
}

impl Kind {
    /// Returns the length of the reflectors of an `m × n` matrix, and its other size.
    fn oriented(self, m: usize, n: usize) -> (usize, usize) {
        if self == Self::Lq { (n, m) } else { (m, n) }
    }
}

/// Returns the multiply-adds of the QR of an `m × n` matrix.
pub fn qr_multiply_adds(m: usize, n: usize) -> f64 {
    let k = m.min(n);
    volume(m.max(n), k, k) - volume(k, k, k) / 3.0
}

/// geqrf, gelqf or geqlf: factors `A`.
fn factor<T: Field>(
    call: &Call,
    kind: Kind,
    [m, n]: [Int; 2],
    a: Strided<T>,
    tau: Array<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (m, n) = (m.size()?, n.size()?);
    let (a, k) = (general(a, m, n)?.written(), m.min(n));
    let (_, width) = kind.oriented(m, n);
    if is_query_for(workspace, if k == 0 { 1 } else { width }, width)? || k == 0 {
        return Ok(Info::DONE);
    }
    let factor = [lapack::geqrf, lapack::gelqf, lapack::geqlf][kind as usize];
    let tau = HostOperand::vector(tau, k, 1).overwritten();
    Ok(Info::of(call.run(qr_multiply_adds(m, n), [tau, a], |queue, [tau, a]| {
        factor(queue, a.view_mut()?, tau.view_mut()?)
    })))
}

/// orgqr, orglq or orgql: overwrites `k` reflectors with their `Q`.
fn form<T: Field>(
    call: &Call,
    kind: Kind,
    [m, n, k]: [Int; 3],
    a: Strided<T>,
    tau: Array<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let m = m.size()?;
    let n = if kind == Kind::Lq { n.at_least(m) } else { n.at_most(m) }?;
    let (length, count) = kind.oriented(m, n);
    let k = k.at_most(count)?;
    let a = general(a, m, n)?.written();
    if is_query(workspace, count)? || count == 0 {
        return Ok(Info::DONE);
    }
    let form = [lapack::orgqr, lapack::orglq, lapack::orgql][kind as usize];
    Ok(Info::of(call.run(
        volume(length, count, k),
        [HostOperand::vector(tau, k, 1), a],
        |queue, [tau, a]| form(queue, a.view_mut()?, tau.view()?),
    )))
}

/// ormqr, ormlq or ormql: multiplies `C` by the `Q` of `k` reflectors.
fn apply<T: Field>(
    call: &Call,
    kind: Kind,
    side: Flag<Side>,
    trans: Flag<Trans>,
    [m, n, k]: [Int; 3],
    a: Strided<T>,
    tau: Array<T>,
    c: Strided<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (side, transpose) = (side.get()?, orthogonal_transpose::<T>(trans)?);
    let (m, n) = (m.size()?, n.size()?);
    let (order, other) = if side == Side::Left { (m, n) } else { (n, m) };
    let k = k.at_most(order)?;
    let (rows, cols) = kind.oriented(order, k);
    let (a, c) = (general(a, rows, cols)?, general(c, m, n)?.written());
    if is_query(workspace, other)? || other == 0 || k == 0 {
        return Ok(Info::DONE);
    }
    let apply = [lapack::ormqr, lapack::ormlq, lapack::ormql][kind as usize];
    let operands = [a, HostOperand::vector(tau, k, 1), c];
    Ok(Info::of(call.run(2.0 * volume(m, n, k), operands, |queue, [a, tau, c]| {
        apply(queue, side, transpose, a.view()?, tau.view()?, c.view_mut()?)
    })))
}

/// Exports one factorization, with the routines that form and apply its `Q`.
macro_rules! family {
    ($kind:ident, $factor:tt, $form:tt, $apply:tt) => {
        export!([lapack] $factor
            |call, m: Int, n: Int, a: Array<T>, lda: Int, tau: Array<T>, work: Array<T>, lwork: Int| {
                factor(call, Kind::$kind, [m, n], (a, lda), tau, (work, lwork))
            }
        );
        export!([lapack] $form
            |call, m: Int, n: Int, k: Int, a: Array<T>, lda: Int, tau: Array<T>, work: Array<T>,
             lwork: Int| {
                form(call, Kind::$kind, [m, n, k], (a, lda), tau, (work, lwork))
            }
        );
        export!([lapack] $apply
            |call, side: Flag<Side>, trans: Flag<Trans>, m: Int, n: Int, k: Int, a: Array<T>,
             lda: Int, tau: Array<T>, c: Array<T>, ldc: Int, work: Array<T>, lwork: Int| {
                apply(call, Kind::$kind, side, trans, [m, n, k], (a, lda), tau, (c, ldc), (work, lwork))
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
