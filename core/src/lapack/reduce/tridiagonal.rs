//! The tridiagonal form of a Hermitian matrix, in LAPACK's storage.

use super::band::{self, Widths};
use super::{form_shifted, multiply_shifted, read_diagonals, unscale_diagonals};
use crate::blas::{Side, fill};
use crate::lapack::Transpose;
use crate::lapack::range::RangeScale;
use crate::lapack::sizes::block_of;
use crate::lapack::symmetry::check_triangle;
use crate::lapack::sytrf::turned;
use crate::{Field, MatMut, MatRef, Queue, Result, Scalar, TriMut, TriRef, Uplo};

/// Reduces a symmetric or Hermitian matrix to a real tridiagonal one: `A = Q T Qᴴ`.
///
/// `d` gets the diagonal of `T`, and `e` the `n − 1` elements beside it. The triangle is left with both, and
/// with the vectors of the `n − 1` reflectors whose product is `Q`. A lower one holds them as
/// [`geqrf`](crate::lapack::geqrf()) would under its first row, and an upper one as
/// [`geqlf`](crate::lapack::geqlf()) would over its last.
///
/// Half of the work is in level 2. [`heevd`](crate::lapack::heevd()) has a faster way for large matrices.
#[doc(alias("ssytrd", "dsytrd", "chetrd", "zhetrd"))]
pub fn hetrd<T: Field>(
    queue: &Queue,
    a: TriMut<T>,
    d: MatMut<T::Real>,
    e: MatMut<T::Real>,
    tau: MatMut<T>,
) -> Result<()> {
    span!("hetrd", queue, T::PRECISION);
    let (n, count, uplo) = (check_triangle("a", queue, &a)?, a.view.count(), a.uplo());
    d.output("d", queue, [n, 1, count])?;
    e.output("e", queue, [n.saturating_sub(1), 1, count])?;
    tau.output("tau", queue, [n.saturating_sub(1), 1, count])?;
    let (mut a, mut tau) = (turned(uplo, a.view), turned(uplo, tau));
    if a.layout().is_empty() {
        return Ok(());
    }
    if T::PRECISION.is_complex() {
        fill(queue, T::Real::ZERO, a.rb_mut().diagonal().imag_part()?)?;
    }
    let scale = RangeScale::whole(queue, a.rb_mut().lower().operand())?;
    reduce(queue, a.rb_mut(), tau.rb_mut())?;
    unscale_diagonals(queue, &scale, a.rb_mut())?;
    if T::PRECISION.is_complex() {
        fill(queue, T::Real::ZERO, a.rb_mut().diagonal().imag_part()?)?;
    }
    read_diagonals(queue, a.rb(), turned(uplo, d), turned(uplo, e))
}

/// Reduces the lower triangle of a matrix that has been checked.
pub(super) fn reduce<T: Field>(queue: &Queue, a: MatMut<T>, tau: MatMut<T>) -> Result<()> {
    let block = block_of::<T>(queue, "sytrd", a.factor_shape());
    band::hermitian(queue, a, tau, Widths { band: 1, block })
}

/// Overwrites the whole of a matrix with the `Q` that [`hetrd`] left in one of its triangles.
#[doc(alias("sorgtr", "dorgtr", "cungtr", "zungtr", "ungtr"))]
pub fn orgtr<T: Field>(queue: &Queue, uplo: Uplo, a: MatMut<T>, tau: MatRef<T>) -> Result<()> {
    span!("orgtr", queue, T::PRECISION);
    a.check_square("a", queue)?;
    form_shifted(queue, turned(uplo, a), turned(uplo, tau))
}

/// Multiplies `C` from a side by the `Q` of [`hetrd`], or by its transpose or adjoint.
#[doc(alias("sormtr", "dormtr", "cunmtr", "zunmtr", "unmtr"))]
pub fn ormtr<T: Field>(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    a: TriRef<T>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    span!("ormtr", queue, T::PRECISION);
    let uplo = a.uplo();
    a.view.check_square("a", queue)?;
    let c = match (uplo, side) {
        (Uplo::Lower, _) => c,
        (Uplo::Upper, Side::Left) => c.reverse_rows(),
        (Uplo::Upper, Side::Right) => c.reverse_cols(),
    };
    let a = turned(uplo, a.view).broadcast("a", c.count())?;
    multiply_shifted(queue, (side, transpose), a, turned(uplo, tau), c)
}
