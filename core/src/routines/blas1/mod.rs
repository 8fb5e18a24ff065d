//! Level 1 of BLAS. Each routine takes a matrix where BLAS takes a vector.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

pub use driver::{ModifiedRotation, Positions};

use crate::base::{Real, Result, Scalar};
use crate::families::Family;
use crate::runtime::{Coefficient, MatMut, MatRef, Queue};

pub(crate) const FAMILY: Family =
    Family { drivers: &[], variants: launch::VARIANTS, tables: &[include_str!("default.toml")] };

/// Computes `Y = α X + Y`, where both are `m × n`. If `α` is zero, neither is touched.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("saxpy", "daxpy", "caxpy", "zaxpy"))]
pub fn axpy<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    y: MatMut<T>,
) -> Result<()> {
    driver::axpy(queue, alpha.into().untyped(), x.untyped(), y.untyped())
}

/// Computes `Y = α X + β Y`, where both are `m × n`. A matrix whose factor is zero is not read.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn axpby<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    y: MatMut<T>,
) -> Result<()> {
    driver::axpby(queue, alpha.into().untyped(), x.untyped(), beta.into().untyped(), y.untyped())
}

/// Scales a matrix in place: `X = α X`. An `α` of zero multiplies like any number, so NaN or an
/// infinity in `X` gives NaN.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sscal", "dscal", "cscal", "zscal"))]
pub fn scal<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatMut<T>,
) -> Result<()> {
    driver::scal(queue, alpha.into().untyped(), x.untyped())
}

/// Scales a matrix in place by a real `α`, as [`scal`] does: `X = α X`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("csscal", "zdscal"))]
pub fn scal_real<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Real>>,
    x: MatMut<T>,
) -> Result<()> {
    driver::scal_real(queue, alpha.into().untyped(), x.untyped())
}

/// Computes the inner products `out(j) = X(:, j)ᵀ Y(:, j)`, where `X` and `Y` are `m × n` and `out`
/// is `n × 1`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sdot", "ddot", "cdotu", "zdotu", "dotu"))]
pub fn dot<T: Scalar>(
    queue: &Queue,
    x: MatRef<T>,
    y: MatRef<T>,
    out: MatMut<T::Acc>,
) -> Result<()> {
    driver::dot(queue, x.untyped(), y.untyped(), out.untyped())
}

/// Computes the inner products `out(j) = X(:, j)ᴴ Y(:, j)`, where `X` and `Y` are `m × n` and `out`
/// is `n × 1`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("cdotc", "zdotc"))]
pub fn dotc<T: Scalar>(
    queue: &Queue,
    x: MatRef<T>,
    y: MatRef<T>,
    out: MatMut<T::Acc>,
) -> Result<()> {
    driver::dotc(queue, x.untyped(), y.untyped(), out.untyped())
}

/// Writes the sum of `|re| + |im|` over each column of the `m × n` matrix `X` to the `n × 1` `out`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sasum", "dasum", "scasum", "dzasum"))]
pub fn asum<T: Scalar>(queue: &Queue, x: MatRef<T>, out: MatMut<T::Real>) -> Result<()> {
    driver::asum(queue, x.untyped(), out.untyped())
}

/// Computes the norms `out(j) = ‖X(:, j)‖₂`, where `X` is `m × n` and `out` is `n × 1`. There is no
/// overflow or underflow that the result does not have.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("snrm2", "dnrm2", "scnrm2", "dznrm2"))]
pub fn nrm2<T: Scalar>(queue: &Queue, x: MatRef<T>, out: MatMut<T::Real>) -> Result<()> {
    driver::nrm2(queue, x.untyped(), out.untyped())
}

/// Finds in each column of `X` the row of the first NaN, or else of the first largest
/// `|re| + |im|`. `out` needs a position for each column of each member.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("isamax", "idamax", "icamax", "izamax", "argmax"))]
pub fn iamax<T: Scalar>(queue: &Queue, x: MatRef<T>, out: &mut Positions) -> Result<()> {
    driver::iamax(queue, x.untyped(), out)
}

/// Finds in each column of `X` the row of the first NaN, or else of the first smallest
/// `|re| + |im|`. `out` needs a position for each column of each member.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("isamin", "idamin", "icamin", "izamin", "argmin"))]
pub fn iamin<T: Scalar>(queue: &Queue, x: MatRef<T>, out: &mut Positions) -> Result<()> {
    driver::iamin(queue, x.untyped(), out)
}

/// Exchanges `X` and `Y`, both `m × n`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sswap", "dswap", "cswap", "zswap"))]
pub fn swap<T: Scalar>(queue: &Queue, x: MatMut<T>, y: MatMut<T>) -> Result<()> {
    driver::swap(queue, x.untyped(), y.untyped())
}

/// Applies a plane rotation to two `m × n` matrices: `(X, Y) = (c X + s Y, c Y − s̄ X)`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("srot", "drot", "crot", "zrot"))]
pub fn rot<'a, T: Scalar>(
    queue: &Queue,
    x: MatMut<T>,
    y: MatMut<T>,
    c: impl Into<Coefficient<'a, T::Real>>,
    s: impl Into<Coefficient<'a, T::Acc>>,
) -> Result<()> {
    driver::rot(queue, x.untyped(), y.untyped(), c.into().untyped(), s.into().untyped())
}

/// Applies a plane rotation with a real sine to two `m × n` matrices:
/// `(X, Y) = (c X + s Y, c Y − s X)`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("csrot", "zdrot"))]
pub fn rot_real<'a, T: Scalar>(
    queue: &Queue,
    x: MatMut<T>,
    y: MatMut<T>,
    c: impl Into<Coefficient<'a, T::Real>>,
    s: impl Into<Coefficient<'a, T::Real>>,
) -> Result<()> {
    driver::rot_real(queue, x.untyped(), y.untyped(), c.into().untyped(), s.into().untyped())
}

/// Applies a modified rotation to two real `m × n` matrices:
/// `(X, Y) = (h11 X + h12 Y, h21 X + h22 Y)`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("srotm", "drotm"))]
pub fn rotm<'a, T: Scalar>(
    queue: &Queue,
    x: MatMut<T>,
    y: MatMut<T>,
    param: impl Into<ModifiedRotation<'a, T::Real>>,
) -> Result<()> {
    driver::rotm(queue, x.untyped(), y.untyped(), param.into().untyped())
}

/// Generates a Givens rotation. It writes the `c` and `s` with which [`rot`] takes `(a, b)` to
/// `(r, 0)`, and overwrites `a` with `r`. All are 1 × 1, and nothing overflows unless `r` does.
///
/// A real `r` has the sign of the larger of `a` and `b`. Then `b` becomes `s` if `|a| > |b|` or `b`
/// is 0, and else `1 / c`, or 1 if `c` is 0. A complex `r` has the phase of `a`, and `b` stays.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("srotg", "drotg", "crotg", "zrotg", "givens"))]
pub fn rotg<T: Scalar>(
    queue: &Queue,
    a: MatMut<T>,
    b: MatMut<T>,
    c: MatMut<T::Real>,
    s: MatMut<T::Acc>,
) -> Result<()> {
    driver::rotg(queue, a.untyped(), b.untyped(), c.untyped(), s.untyped())
}

/// Generates the [`ModifiedRotation`] that clears the second element of `(√d1 x1, √d2 y1)`, and
/// writes it to the 5 × 1 `param`. The other arguments are 1 × 1, and `d1`, `d2` and `x1` are
/// updated. The entries that its flag implies are not written.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("srotmg", "drotmg"))]
pub fn rotmg<T: Real>(
    queue: &Queue,
    d1: MatMut<T>,
    d2: MatMut<T>,
    x1: MatMut<T>,
    y1: MatRef<T>,
    param: MatMut<T>,
) -> Result<()> {
    driver::rotmg(queue, d1.untyped(), d2.untyped(), x1.untyped(), y1.untyped(), param.untyped())
}
