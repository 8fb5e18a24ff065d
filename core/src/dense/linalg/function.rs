//! Functions of matrices, and matrix equations.

use crate::base::{Field, Result};
use crate::routines::factorization::driver::Status;
use crate::routines::function::driver;
use crate::runtime::{MatMut, MatRef, Queue};

/// Writes the exponential of an `n × n` matrix to `x`, by scaling and squaring. Each member has its
/// own degree and scaling.
///
/// A member that holds NaN or an infinity gets NaN throughout. An exponential that overflows has
/// infinities or NaN. The scratch is `5 n²` elements.
///
/// It does not wait up to order 64. Above that it waits once, to learn the number of squarings.
#[doc(alias("matrix_exp", "exponential"))]
pub fn expm<T: Field>(queue: &Queue, a: MatRef<T>, x: MatMut<T>) -> Result<()> {
    driver::expm(queue, a.untyped(), x.untyped())
}

/// Writes the principal square root of an `n × n` matrix to `x`: the one whose eigenvalues lie in
/// the right half-plane, or on the upper half of the imaginary axis.
///
/// `status` records [`NotReal`](crate::Error::NotReal) for a real member with a negative
/// eigenvalue, which [`complex_sqrtm`] takes. A negative eigenvalue within `4 √n ε` of the largest
/// element of the Schur form counts as zero, so a singular covariance has a real root. A member
/// with a defective zero eigenvalue is [`Undefined`](crate::Error::Undefined).
///
/// It also fails, and waits, as [`gees`](crate::lapack::gees) does.
pub fn sqrtm<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::sqrtm(queue, a.untyped(), x.untyped(), status)
}

/// Does what [`sqrtm`] does, with a complex result. For a real matrix this is better than the root
/// of a complex copy, in which rounding may move a negative eigenvalue below the axis.
pub fn complex_sqrtm<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    x: MatMut<T::Complex>,
    status: &mut Status,
) -> Result<()> {
    driver::sqrtm(queue, a.untyped(), x.untyped(), status)
}

/// Writes the principal logarithm of an `n × n` matrix to `x`: the one whose eigenvalues have
/// imaginary parts above `−π`, and up to `π`.
///
/// `status` records [`NotReal`](crate::Error::NotReal) for a real member with a negative
/// eigenvalue, which [`complex_logm`] takes. A member whose Schur form has a zero eigenvalue is
/// [`Undefined`](crate::Error::Undefined). It also fails as [`gees`](crate::lapack::gees) does.
///
/// It waits, once for each square root that it takes.
pub fn logm<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::logm(queue, a.untyped(), x.untyped(), status)
}

/// Does what [`logm`] does, with a complex result, as [`complex_sqrtm`] has.
pub fn complex_logm<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    x: MatMut<T::Complex>,
    status: &mut Status,
) -> Result<()> {
    driver::logm(queue, a.untyped(), x.untyped(), status)
}

/// Writes the solution of Sylvester's equation `A X + X B = C` to the `m × n` matrix `x`.
///
/// If `A` and `−B` share an eigenvalue to working precision, `status` records the member as
/// [`Undefined`](crate::Error::Undefined). NaN and infinities in `C` propagate. It also fails, and
/// waits, as [`gees`](crate::lapack::gees) does.
pub fn solve_sylvester<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    b: MatRef<T>,
    c: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::solve_sylvester(queue, a.untyped(), Some(b.untyped()), c.untyped(), x.untyped(), status)
}

/// Writes the solution of Lyapunov's equation `A X + X Aᴴ = C` to `x`. This is [`solve_sylvester`]
/// with one Schur form in place of two.
pub fn solve_continuous_lyapunov<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    c: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::solve_sylvester(queue, a.untyped(), None, c.untyped(), x.untyped(), status)
}
