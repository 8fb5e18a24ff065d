//! Routines that treat each element by itself: copying, converting, filling, gathering, and sums
//! and products with a diagonal.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

pub use driver::Selection;

use crate::base::{Result, Scalar};
use crate::families::Family;
use crate::routines::options::Side;
use crate::runtime::{Coefficient, Exclusive, MatMut, MatRef, Queue, Structured, Triangle};

pub(crate) const FAMILY: Family =
    Family { drivers: &[], variants: launch::VARIANTS, tables: &[include_str!("default.toml")] };

/// `to = from`, both `m × n`. A triangle or a band is expanded to the matrix that it stands for.
#[doc(alias("lacpy", "omatcopy", "scopy", "dcopy", "ccopy", "zcopy"))]
pub fn copy<'a, T: Scalar>(
    queue: &Queue,
    from: impl Into<Structured<'a, T>>,
    to: MatMut<T>,
) -> Result<()> {
    driver::copy_structured(queue, from.into().untyped(), to.untyped())
}

/// [`copy`] of just the elements that a triangle stores, which leaves out a unit diagonal.
#[doc(alias("trttp", "tpttr"))]
pub fn copy_triangle<'a, T: Scalar, S>(
    queue: &Queue,
    from: impl Into<Structured<'a, T>>,
    to: Triangle<T, Exclusive, S>,
) -> Result<()> {
    driver::copy_triangle(queue, from.into().untyped(), to.untyped())
}

/// `to = from` in another precision, rounded once to the nearest value. What is too large becomes
/// an infinity. To drop imaginary parts, pass the [`real_part`](crate::view::View::real_part).
#[doc(alias("lag2", "dlag2s", "slag2d", "zlag2c", "clag2z", "lacp2", "cast"))]
pub fn convert<S: Scalar, T: Scalar>(queue: &Queue, from: MatRef<S>, to: MatMut<T>) -> Result<()> {
    driver::convert(queue, from.untyped(), to.untyped())
}

/// Sets every element of `to` to `value`.
#[doc(alias = "laset")]
pub fn fill<T: Scalar>(queue: &Queue, value: T, to: MatMut<T>) -> Result<()> {
    driver::fill(queue, value.to_c64(), to.untyped())
}

/// [`fill`] of just the elements that a triangle stores, which leaves out a unit diagonal.
pub fn fill_triangle<T: Scalar, S>(
    queue: &Queue,
    value: T,
    to: Triangle<T, Exclusive, S>,
) -> Result<()> {
    driver::fill_triangle(queue, value.to_c64(), to.untyped())
}

/// `to(i, :) = from(rows[i], :)`. Rows may repeat.
#[doc(alias("lapmr", "take", "permute"))]
pub fn gather_rows<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    rows: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    driver::gather_rows(queue, from.untyped(), rows, to.untyped())
}

/// `to(:, j) = from(:, cols[j])`. Columns may repeat.
#[doc(alias = "lapmt")]
pub fn gather_cols<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    cols: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    driver::gather_cols(queue, from.untyped(), cols, to.untyped())
}

/// `to(rows[i], :) = from(i, :)`. No row may repeat, and the others of `to` are left as they are.
pub fn scatter_rows<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    rows: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    driver::scatter_rows(queue, from.untyped(), rows, to.untyped())
}

/// `to(:, cols[j]) = from(:, j)`. No column may repeat, and the others of `to` are left as they
/// are.
pub fn scatter_cols<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    cols: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    driver::scatter_cols(queue, from.untyped(), cols, to.untyped())
}

/// `C = α A + β B`, all `m × n`. A matrix whose factor is zero is not read.
/// [`axpby`](crate::blas::axpby) works in place.
#[doc(alias("sgeam", "dgeam", "cgeam", "zgeam", "omatadd"))]
pub fn geam<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    b: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    driver::geam(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        beta.into().untyped(),
        b.untyped(),
        c.untyped(),
    )
}

/// `C = diag(x) A` or `C = A diag(x)`, where `A` and `C` are `m × n`.
#[doc(alias("sdgmm", "ddgmm", "cdgmm", "zdgmm"))]
pub fn dgmm<T: Scalar>(
    queue: &Queue,
    side: Side,
    a: MatRef<T>,
    x: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    driver::dgmm(queue, side, a.untyped(), x.untyped(), c.untyped())
}

/// `C = diag(x) C` or `C = C diag(x)`.
#[doc(alias("lascl2", "lascl_diag"))]
pub fn dgmm_in_place<T: Scalar>(
    queue: &Queue,
    side: Side,
    x: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    driver::dgmm_in_place(queue, side, x.untyped(), c.untyped())
}
