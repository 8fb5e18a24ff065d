//! Steps of LAPACK's drivers, for libraries that build further drivers on Tessal, as
//! `tessal::distributed` does.
//!
//! Like every routine, each of these checks its arguments, takes one matrix or a batch, and only
//! enqueues.

use crate::base::{Field, Result};
use crate::routines::condition::driver::Norm;
use crate::routines::eigen::driver::Eigenpairs;
use crate::routines::factorization::driver::Status;
use crate::routines::options::Transpose;
use crate::routines::{condition, eigen, factorization, qr};
use crate::runtime::{AnyMut, MatMut, MatRef, Queue, Structured};

/// Forms the triangular factor `T` of the block reflector `H₁ ⋯ Hₖ = I − V T Vᴴ`, as LAPACK's
/// `larft` does, but from the Gram matrix `Vᴴ V`. So the rows of `V` may lie on several devices,
/// each of which adds its share of that product.
///
/// `gram` is `k × k` and is overwritten; only what lies above its diagonal matters. `tau` is
/// `k × 1`. The `k × k` output `t` gets zeros under its diagonal.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "larft")]
pub fn larft_from_gram<T: Field>(
    queue: &Queue,
    gram: MatMut<T>,
    tau: MatRef<T>,
    t: MatMut<T>,
) -> Result<()> {
    qr::driver::larft_from_gram(queue, gram.untyped(), tau.untyped(), t.untyped())
}

/// Records in `status` the first element on the diagonal of each member that is exactly zero, as
/// LAPACK's `trtrs` does before it solves. [`Status::check`] then gives
/// [`Error::Singular`](crate::Error::Singular).
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn find_zero_pivot<T: Field>(queue: &Queue, a: MatRef<T>, status: &mut Status) -> Result<()> {
    factorization::driver::find_zero_pivot(queue, a.untyped(), status)
}

/// Writes the largest `|re|` or `|im|` of each member of `a` to the 1 × 1 members of `out`. Unlike
/// any norm it cannot overflow, so it is finite just if the member is.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn max_part<'a, T: Field>(
    queue: &Queue,
    a: impl Into<Structured<'a, T>>,
    out: MatMut<T::Real>,
) -> Result<()> {
    condition::driver::max_part(queue, a.into().untyped(), out.untyped())
}

/// Writes the sum of the moduli in each of the `n` columns of `a` to the `n × 1` output. The
/// largest of those sums is the 1-norm.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn column_sums<'a, T: Field>(
    queue: &Queue,
    a: impl Into<Structured<'a, T>>,
    out: MatMut<T::Real>,
) -> Result<()> {
    condition::driver::column_sums(queue, a.into().untyped(), out.untyped())
}

/// Estimates `1 / (‖A‖ ‖A⁻¹‖)` as [`gecon`](crate::lapack::gecon) does, for matrices of an order
/// that are known only by a solve with them. This is the loop around LAPACK's `lacn2`.
///
/// `solve(Transpose::No, x)` must overwrite `x` with `A⁻¹ X`, and `solve(Transpose::Adjoint, x)`
/// with `A⁻ᴴ X`. It is called nine times: first with two columns, and then with one. `norm` is
/// [`Norm::One`] or [`Norm::Infinity`], the 1 × 1 `a_norm` holds that norm of `A`, and the estimate
/// goes to the 1 × 1 `rcond`.
///
/// It waits only if `solve` does. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "lacn2")]
pub fn estimate_rcond<T: Field>(
    queue: &Queue,
    norm: Norm,
    order: usize,
    a_norm: MatRef<T::Real>,
    rcond: MatMut<T::Real>,
    solve: impl Fn(Transpose, MatMut<T>) -> Result<()>,
) -> Result<()> {
    let inverse = |transpose, x: AnyMut| solve(transpose, x.typed());
    condition::driver::estimate_rcond(
        queue,
        T::PRECISION,
        norm,
        order,
        a_norm.untyped(),
        rcond.untyped(),
        &inverse,
    )
}

/// Takes a Hermitian band to tridiagonal form by bulge chasing, as LAPACK's `hetrd_hb2st` does, and
/// finds eigenpairs of the tridiagonal matrix.
///
/// The lower triangle of the square `a` holds the main diagonal and `band` diagonals under it,
/// where `band` is from 2 to 32. Its norm must be near one, since nothing is scaled. Whatever lies
/// further down is left as it is. The upper triangle gets the reflectors, with which
/// [`band_back_transform`] turns the eigenvectors into those of the dense matrix.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("hetrd_hb2st", "sytrd_sb2st"))]
pub fn band_eigenpairs<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    band: usize,
    out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<()> {
    eigen::driver::band_eigenpairs(queue, a.untyped(), band, out.untyped(), status)
}

/// Multiplies the vectors that [`band_eigenpairs`] gave by the unitary factors of both stages of a
/// reduction.
///
/// `a` is as that routine left it, and under its band it holds the reflectors that reduced a dense
/// matrix to the band, as [`geqrf`](crate::lapack::geqrf) would store them there. `tau` has their
/// `n − band` factors.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
pub fn band_back_transform<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    tau: MatRef<T>,
    band: usize,
    z: MatMut<T>,
) -> Result<()> {
    eigen::driver::band_back_transform(queue, a.untyped(), tau.untyped(), band, z.untyped())
}
