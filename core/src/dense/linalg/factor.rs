//! Factorizations, and what follows from them with no check.

use crate::base::{Field, Result};
use crate::routines::cholesky::driver::potrf;
use crate::routines::elementwise::driver::{copy, copy_to_scratch, zero_below_diagonal};
use crate::routines::factorization::driver::{Determinants, Pivots, Status, multiply_diagonal};
use crate::routines::indefinite::driver::{BlockPivots, hetrf, sytrf, unpack_ldl};
use crate::routines::lu::driver::{getrf, getri};
use crate::routines::qr::driver::{ColumnPivoting, geqp3, geqrf, orgqr};
use crate::runtime::{AnyMut, AnyRef, MatMut, MatRef, Queue, TriRef};

/// Writes the Cholesky factor of an `n × n` triangle to the same triangle of `factor`, and zeros to
/// the other.
pub fn cholesky<T: Field>(
    queue: &Queue,
    a: TriRef<T>,
    factor: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    let (a, mut factor) = (a.untyped(), factor.untyped());
    let n = a.check_mirrored("a", queue)?;
    factor.check_size("factor", queue, n, n)?;
    status.check_output(queue, factor.count())?;
    copy(queue, a.broadcast("a", factor.count())?, factor.rb_mut())?;
    potrf(queue, factor.triangle(a.uplo()), status)
}

/// Factors an `m × n` matrix as `P A = L U`. `factors` gets `L` and `U` as
/// [`getrf`](crate::lapack::getrf) stores them.
pub fn lu<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    factors: MatMut<T>,
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    factor_copy(queue, a.untyped(), "factors", factors.untyped(), pivots, status)
}

/// Checks the arguments, of which `factors` has a `name`, and factors a copy of `a`.
fn factor_copy(
    queue: &Queue,
    a: AnyRef,
    name: &'static str,
    mut factors: AnyMut,
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    let a = a.check_input("a", queue, a.rows(), a.cols(), factors.count())?;
    factors.check_size(name, queue, a.rows(), a.cols())?;
    pivots.check_output(queue, a)?;
    status.check_output(queue, a.count())?;
    copy(queue, a, factors.rb_mut())?;
    getrf(queue, factors, pivots, status)
}

/// Writes the inverse of an `n × n` matrix to `x`, by LU with partial pivoting.
#[doc(alias = "inv")]
pub fn inverse<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    let (a, mut x) = (a.untyped(), x.untyped());
    let mut pivots = Pivots::scratch(queue, a.check_square("a", queue)?, x.count())?;
    factor_copy(queue, a, "x", x.rb_mut(), &mut pivots, status)?;
    getri(queue, x, &pivots)
}

/// The outputs of [`det`], each of which is 1 × 1 for each member.
#[derive(Debug)]
pub struct Determinant<'a, T: Field> {
    /// The product of the pivots, which overflows or underflows only if it is out of range.
    pub value: MatMut<'a, T>,
    /// The determinant over its modulus, or 0 for a matrix with a zero pivot.
    pub sign: MatMut<'a, T>,
    /// The natural logarithm of the determinant's modulus.
    pub ln_abs: MatMut<'a, T::Real>,
}

/// Finds the determinant of an `n × n` matrix, by LU with partial pivoting. NaN in a member spreads
/// to its results.
#[doc(alias = "slogdet")]
pub fn det<T: Field>(queue: &Queue, a: MatRef<T>, out: Determinant<T>) -> Result<()> {
    let out = Determinants {
        value: out.value.untyped(),
        sign: out.sign.untyped(),
        ln_abs: out.ln_abs.untyped(),
    };
    det_untyped(queue, a.untyped(), out)
}

fn det_untyped(queue: &Queue, a: AnyRef, out: Determinants) -> Result<()> {
    let (n, count) = (a.check_square("a", queue)?, out.value.count());
    for (name, output) in [("value", &out.value), ("sign", &out.sign), ("ln_abs", &out.ln_abs)] {
        output.check_output(name, queue, 1, 1, count)?;
    }
    let mut factors = copy_to_scratch(queue, a.broadcast("a", count)?.into())?;
    let mut pivots = Pivots::scratch(queue, n, count)?;
    getrf(queue, factors.view_mut(), &mut pivots, &mut Status::scratch(queue, count)?)?;
    multiply_diagonal(queue, factors.view(), Some(pivots.written()?), out)
}

/// Factors an `m × n` matrix as `A = Q R`, or with `pivots` as `A P = Q R`.
///
/// `r` is `k × n` and `q`, if it is wanted, `m × k`, where `k` is `min(m, n)` or `m`. Columns are
/// pivoted as by LAPACK's `geqp3`.
pub fn qr<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    q: Option<MatMut<T>>,
    r: MatMut<T>,
    pivots: Option<&mut Pivots>,
) -> Result<()> {
    qr_untyped(queue, a.untyped(), q.map(MatMut::untyped), r.untyped(), pivots)
}

fn qr_untyped(
    queue: &Queue,
    a: AnyRef,
    mut q: Option<AnyMut>,
    mut r: AnyMut,
    pivots: Option<&mut Pivots>,
) -> Result<()> {
    let (m, n, k, count) = (a.rows(), a.cols(), r.rows(), r.count());
    let a = a.check_input("a", queue, m, n, count)?;
    r.check_size("r", queue, if k == m { m } else { m.min(n) }, n)?;
    q.iter().try_for_each(|q| q.check_output("q", queue, m, k, count))?;
    pivots.iter().try_for_each(|pivots| pivots.check_output(queue, a.transpose()))?;
    let mut tau = queue.scratch(a.precision(), m.min(n), 1, count)?;
    let factor = |mut factors: AnyMut| {
        copy(queue, a, factors.rb_mut())?;
        match pivots {
            Some(pivots) => {
                let classical = ColumnPivoting::default().with_classical(true);
                geqp3(queue, factors, pivots, tau.view_mut(), classical)
            }
            None => geqrf(queue, factors, tau.view_mut()),
        }
    };
    // The factors take the place of whichever output is large enough.
    match &mut q {
        Some(q) if n <= m => {
            factor(q.rb_mut().left(n)?)?;
            copy(queue, q.rb().leading(k, n).upper(), r)?;
        }
        _ if k == m => {
            factor(r.rb_mut())?;
            q.iter_mut().try_for_each(|q| copy(queue, r.rb().left(m)?, q.rb_mut()))?;
            zero_below_diagonal(queue, r)?;
        }
        _ => {
            let mut factors = queue.scratch(a.precision(), m, n, count)?;
            factor(factors.view_mut())?;
            copy(queue, factors.view().top(k)?.upper(), r)?;
        }
    }
    q.map_or(Ok(()), |q| orgqr(queue, q, tau.view()))
}

/// Factors a Hermitian matrix as `P A Pᵀ = L D Lᴴ`, or unless it `is_hermitian` a symmetric one as
/// `L D Lᵀ`, with the pivots of Bunch and Kaufman. Only the lower triangle of `a` is read.
///
/// `l` gets the unit lower triangular `L`, and `d` the block diagonal `D`, both as general `n × n`
/// matrices. A singular matrix has a singular `D`.
pub fn ldl<T: Field>(
    queue: &Queue,
    is_hermitian: bool,
    a: MatRef<T>,
    l: MatMut<T>,
    d: MatMut<T>,
    pivots: &mut Pivots,
) -> Result<()> {
    let (n, count) = (a.check_square("a", queue)?, l.count());
    let (a, l, d) = (a.untyped().broadcast("a", count)?, l.untyped(), d.untyped());
    l.check_output("l", queue, n, n, count)?;
    d.check_output("d", queue, n, n, count)?;
    pivots.check_output(queue, a)?;
    let mut factors = copy_to_scratch(queue, a.lower().into())?;
    let (mut blocks, mut status) =
        (BlockPivots::scratch(queue, n, count)?, Status::scratch(queue, count)?);
    let factor = if is_hermitian { hetrf } else { sytrf };
    factor(queue, factors.view_mut().lower(), &mut blocks, &mut status)?;
    unpack_ldl(queue, is_hermitian, factors.view(), &blocks, [l, d], pivots)
}
