//! Reductions by unitary transformations: to tridiagonal, bidiagonal and Hessenberg form.
//!
//! The first two are reductions to a band with one off-diagonal. The eigensolver and the SVD may
//! instead reduce to a wider band, which takes products of level 3 alone, and finish by bulge
//! chasing.

use std::ops::Range;

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

pub use driver::{BidiagonalFactor, Stages};

use crate::base::{Field, Real, Result, Uplo};
use crate::families::Family;
use crate::routines::options::{Side, Transpose};
use crate::runtime::{MatMut, MatRef, Queue, TriMut, TriRef};

pub(crate) const FAMILY: Family = Family {
    drivers: &[
        driver::SYTRD.space(),
        driver::GEBRD.space(),
        driver::GEHRD.space(),
        driver::SYEVD.space(),
        driver::GESDD.space(),
    ],
    variants: launch::VARIANTS,
    tables: &[include_str!("gpu.toml"), include_str!("default.toml")],
};

/// Reduces a symmetric or Hermitian matrix to a real tridiagonal one: `A = Q T Qᴴ`.
///
/// The column `d` gets the `n` elements of the diagonal of `T`, `e` the `n − 1` beside it, and
/// `tau` the `n − 1` factors of the reflectors. The triangle is left with both diagonals, and with
/// the vectors of the `n − 1` reflectors whose product is `Q`. A lower one holds them as
/// [`geqrf`](crate::lapack::geqrf) would under its first row, and an upper one as
/// [`geqlf`](crate::lapack::geqlf) would over its last.
///
/// Half of the work is in level 2 of BLAS. [`heevd`](crate::lapack::heevd) has a faster way for
/// large matrices.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssytrd", "dsytrd", "chetrd", "zhetrd"))]
pub fn hetrd<T: Field>(
    queue: &Queue,
    a: TriMut<T>,
    d: MatMut<T::Real>,
    e: MatMut<T::Real>,
    tau: MatMut<T>,
) -> Result<()> {
    driver::hetrd(queue, a.untyped(), d.untyped(), e.untyped(), tau.untyped())
}

/// Reduces a real symmetric matrix to a tridiagonal one. It is [`hetrd`], by its name for real
/// matrices.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn sytrd<T: Real>(
    queue: &Queue,
    a: TriMut<T>,
    d: MatMut<T>,
    e: MatMut<T>,
    tau: MatMut<T>,
) -> Result<()> {
    hetrd(queue, a, d, e, tau)
}

/// Forms the `Q` of [`hetrd`]. `a` is the whole `n × n` matrix, whose triangle `uplo` holds the
/// reflectors, and is overwritten with `Q`. `tau` is `(n − 1) × 1`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sorgtr", "dorgtr", "cungtr", "zungtr", "ungtr"))]
pub fn orgtr<T: Field>(queue: &Queue, uplo: Uplo, a: MatMut<T>, tau: MatRef<T>) -> Result<()> {
    driver::orgtr(queue, uplo, a.untyped(), tau.untyped())
}

/// Multiplies `C` in place, from the left or the right, by the `Q` of [`hetrd`], or by its
/// transpose or adjoint. `a` and `tau` are as that routine left them.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sormtr", "dormtr", "cunmtr", "zunmtr", "unmtr"))]
pub fn ormtr<T: Field>(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    a: TriRef<T>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    driver::ormtr(queue, side, transpose, a.untyped(), tau.untyped(), c.untyped())
}

/// Reduces an `m × n` matrix to a real bidiagonal one: `A = Q B Pᴴ`. `B` is upper unless `m < n`.
///
/// With `k = min(m, n)`, `d` gets the diagonal of `B`, and `e` the `k − 1` elements beside it. `a`
/// is left with both, with the vectors of `Q` under them, and with the conjugates of those of `P`
/// to their right. `tauq` and `taup` get the `k` factors of each one's reflectors.
///
/// Half of the work is in level 2 of BLAS. [`gesdd`](crate::lapack::gesdd) has a faster way for
/// large matrices.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgebrd", "dgebrd", "cgebrd", "zgebrd"))]
pub fn gebrd<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    d: MatMut<T::Real>,
    e: MatMut<T::Real>,
    tauq: MatMut<T>,
    taup: MatMut<T>,
) -> Result<()> {
    driver::gebrd(queue, a.untyped(), d.untyped(), e.untyped(), tauq.untyped(), taup.untyped())
}

/// Overwrites a matrix with the first columns of the `Q` of [`gebrd`], or with the first rows of
/// `Pᴴ`.
///
/// For `Q`, the reduced matrix was `m × other`. Then `a` is `m × n` with `min(m, other) ≤ n ≤ m`,
/// and its first columns hold those of the reduced matrix. For `Pᴴ`, exchange rows and columns.
/// `tau` is `tauq` or `taup`, whichever goes with the factor.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sorgbr", "dorgbr", "cungbr", "zungbr", "ungbr"))]
pub fn orgbr<T: Field>(
    queue: &Queue,
    factor: BidiagonalFactor,
    a: MatMut<T>,
    other: usize,
    tau: MatRef<T>,
) -> Result<()> {
    driver::orgbr(queue, factor, a.untyped(), other, tau.untyped())
}

/// Multiplies `C` in place, from the left or the right, by the `Q` or the `P` of [`gebrd`], or by
/// its transpose or adjoint. `a` is the whole of the reduced matrix, and `tau` is `tauq` or `taup`,
/// whichever goes with the factor.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sormbr", "dormbr", "cunmbr", "zunmbr", "unmbr"))]
pub fn ormbr<T: Field>(
    queue: &Queue,
    factor: BidiagonalFactor,
    side: Side,
    transpose: Transpose,
    a: MatRef<T>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    driver::ormbr(queue, factor, side, transpose, a.untyped(), tau.untyped(), c.untyped())
}

/// Reduces a square matrix to upper Hessenberg form: `A = Q H Qᴴ`.
///
/// It works on the `active` rows and columns, which are `0..n` unless the matrix is known to be
/// triangular outside them. `H` overwrites the upper triangle and the subdiagonal, and the vectors
/// of the reflectors overwrite the rest. `tau` has `n − 1` factors, which are zero for the columns
/// that need no reflector.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgehrd", "dgehrd", "cgehrd", "zgehrd"))]
pub fn gehrd<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    active: Range<usize>,
    tau: MatMut<T>,
) -> Result<()> {
    driver::gehrd(queue, a.untyped(), active, tau.untyped())
}

/// Overwrites a matrix with the `Q` that [`gehrd`] left in it, for the same `active` rows.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sorghr", "dorghr", "cunghr", "zunghr", "unghr"))]
pub fn orghr<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    active: Range<usize>,
    tau: MatRef<T>,
) -> Result<()> {
    driver::orghr(queue, a.untyped(), active, tau.untyped())
}

/// Multiplies `C` in place, from the left or the right, by the `Q` of [`gehrd`], or by its
/// transpose or adjoint. `a`, `active` and `tau` are those of that routine.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sormhr", "dormhr", "cunmhr", "zunmhr", "unmhr"))]
pub fn ormhr<T: Field>(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    a: MatRef<T>,
    active: Range<usize>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    driver::ormhr(queue, side, transpose, a.untyped(), active, tau.untyped(), c.untyped())
}
