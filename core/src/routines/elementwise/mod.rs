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

/// Copies `from` to `to`, both `m × n`. A triangle or a band is expanded to the matrix that it
/// stands for.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("lacpy", "omatcopy", "scopy", "dcopy", "ccopy", "zcopy"))]
pub fn copy<'a, T: Scalar>(
    queue: &Queue,
    from: impl Into<Structured<'a, T>>,
    to: MatMut<T>,
) -> Result<()> {
    driver::copy_structured(queue, from.into().untyped(), to.untyped())
}

/// Copies just the elements that the triangle `to` stores, which leaves out a unit diagonal. `from`
/// has the same size, and is expanded as by [`copy`].
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("trttp", "tpttr"))]
pub fn copy_triangle<'a, T: Scalar, S>(
    queue: &Queue,
    from: impl Into<Structured<'a, T>>,
    to: Triangle<T, Exclusive, S>,
) -> Result<()> {
    driver::copy_triangle(queue, from.into().untyped(), to.untyped())
}

/// Copies `from` to a matrix of the same size in another precision, rounding once to the nearest
/// value. What is too large becomes an infinity. To drop imaginary parts, pass the
/// [`real_part`](crate::view::View::real_part).
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("lag2", "dlag2s", "slag2d", "zlag2c", "clag2z", "lacp2", "cast"))]
pub fn convert<S: Scalar, T: Scalar>(queue: &Queue, from: MatRef<S>, to: MatMut<T>) -> Result<()> {
    driver::convert(queue, from.untyped(), to.untyped())
}

/// Sets every element of `to` to `value`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "laset")]
pub fn fill<T: Scalar>(queue: &Queue, value: T, to: MatMut<T>) -> Result<()> {
    driver::fill(queue, value.to_c64(), to.untyped())
}

/// Sets the elements that a triangle stores to `value`, which leaves out a unit diagonal.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn fill_triangle<T: Scalar, S>(
    queue: &Queue,
    value: T,
    to: Triangle<T, Exclusive, S>,
) -> Result<()> {
    driver::fill_triangle(queue, value.to_c64(), to.untyped())
}

/// Gathers rows: `to(i, :) = from(rows[i], :)`, where `to` has a row for each index. Rows may
/// repeat.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("lapmr", "take", "permute"))]
pub fn gather_rows<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    rows: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    driver::gather_rows(queue, from.untyped(), rows, to.untyped())
}

/// Gathers columns: `to(:, j) = from(:, cols[j])`, where `to` has a column for each index. Columns
/// may repeat.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "lapmt")]
pub fn gather_cols<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    cols: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    driver::gather_cols(queue, from.untyped(), cols, to.untyped())
}

/// Scatters rows: `to(rows[i], :) = from(i, :)`, where `from` has a row for each index. No index
/// may repeat, and the other rows of `to` are left as they are.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn scatter_rows<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    rows: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    driver::scatter_rows(queue, from.untyped(), rows, to.untyped())
}

/// Scatters columns: `to(:, cols[j]) = from(:, j)`, where `from` has a column for each index. No
/// index may repeat, and the other columns of `to` are left as they are.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn scatter_cols<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    cols: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    driver::scatter_cols(queue, from.untyped(), cols, to.untyped())
}

/// Computes `C = α A + β B`, where all are `m × n`. A matrix whose factor is zero is not read.
/// [`axpby`](crate::blas::axpby) works in place.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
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

/// Multiplies by a diagonal matrix: `C = diag(x) A` or `C = A diag(x)`, as `side` says. `A` and `C`
/// are `m × n`, and `x` is a column of `m` or `n`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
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

/// Scales the rows or the columns of an `m × n` matrix in place: `C = diag(x) C` or
/// `C = C diag(x)`, as `side` says. `x` is a column of `m` or `n`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("lascl2", "lascl_diag"))]
pub fn dgmm_in_place<T: Scalar>(
    queue: &Queue,
    side: Side,
    x: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    driver::dgmm_in_place(queue, side, x.untyped(), c.untyped())
}
