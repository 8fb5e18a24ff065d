//! Cholesky factorization, with its solves, the inverse, diagonal pivoting and updates.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

use crate::base::{Field, Result};
use crate::families::Family;
use crate::routines::factorization::driver::{Pivots, Ranks, Status};
use crate::runtime::{MatMut, MatRef, Queue, TriMut, TriRef};

pub(crate) const FAMILY: Family = Family {
    drivers: &[
        driver::POTRF.space(),
        driver::POTRI.space(),
        driver::PSTRF.space(),
        driver::UPDATE.space(),
    ],
    variants: launch::VARIANTS,
    tables: &[include_str!("gpu.toml"), include_str!("default.toml")],
};

/// Overwrites a triangle of a Hermitian positive definite matrix with its Cholesky factor: the
/// lower with `L`, where `A = L Lᴴ`, or the upper with `U`, where `A = Uᴴ U`.
///
/// The first pivot `j` that is not positive is recorded in `status`. That member's triangle then
/// holds the factor of its leading `j × j` block, and unspecified values elsewhere.
///
/// `status` needs a member for each of `a`. The algorithm is right-looking, unless the tuning sets
/// `left_looking`.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Status}};
/// # let queue = Queue::open("cpu")?;
/// let mut a = Matrix::from_column_major(&queue, 2, 2, &[4.0, 2.0, 0.0, 10.0])?;
/// let mut status = Status::new(&queue, 1)?;
/// lapack::potrf(&queue, a.view_mut().lower(), &mut status)?;
/// status.check(&queue)?;
/// assert_eq!(a.to_column_major()?, [2.0, 1.0, 0.0, 3.0]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("spotrf", "dpotrf", "cpotrf", "zpotrf", "cholesky"))]
pub fn potrf<T: Field>(queue: &Queue, a: TriMut<T>, status: &mut Status) -> Result<()> {
    driver::potrf(queue, a.untyped(), status)
}

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, from the Cholesky factor that
/// [`potrf`] gave.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("spotrs", "dpotrs", "cpotrs", "zpotrs"))]
pub fn potrs<T: Field>(queue: &Queue, factor: TriRef<T>, b: MatMut<T>) -> Result<()> {
    driver::potrs(queue, factor.untyped(), b.untyped())
}

/// Solves `A X = B` for a Hermitian positive definite `A` of order `n`, by [`potrf`] and [`potrs`].
/// The triangle `a` is overwritten with its Cholesky factor, and the `n × r` matrix `B` with `X`.
///
/// A member that is not positive definite is recorded in `status`, and gets unspecified values.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sposv", "dposv", "cposv", "zposv"))]
pub fn posv<T: Field>(
    queue: &Queue,
    a: TriMut<T>,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::posv(queue, a.untyped(), b.untyped(), status)
}

/// Overwrites the Cholesky factor that [`potrf`] gave with the same triangle of `A⁻¹`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("spotri", "dpotri", "cpotri", "zpotri"))]
pub fn potri<T: Field>(queue: &Queue, factor: TriMut<T>) -> Result<()> {
    driver::potri(queue, factor.untyped())
}

/// Factors a Hermitian positive semidefinite matrix with diagonal pivoting, which reveals its rank.
/// The lower triangle is overwritten with `L`, where `Pᵀ A P = L Lᴴ`, or the upper with `U = Lᴴ`.
///
/// Each step takes the largest diagonal element that remains. After the first step, the
/// factorization stops at one that is no more than `tolerance`. The default is `n u max aᵢᵢ`, where
/// `u` is the unit roundoff. `ranks` gets the number of steps, and the later columns of `L` are
/// zeros. `pivots` needs `n` steps, and [`Pivots::to_permutations`] gives LAPACK's `piv`.
///
/// A deficient rank is no failure. As in LAPACK, nothing checks that `A` is semidefinite;
/// [`Matrix::pivoted_cholesky`](crate::Matrix::pivoted_cholesky) does. A member in which NaN or an
/// infinity reaches the diagonal is recorded in `status`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("spstrf", "dpstrf", "cpstrf", "zpstrf"))]
pub fn pstrf<T: Field>(
    queue: &Queue,
    a: TriMut<T>,
    tolerance: Option<T::Real>,
    pivots: &mut Pivots,
    ranks: &mut Ranks,
    status: &mut Status,
) -> Result<()> {
    driver::pstrf(queue, a.untyped(), tolerance.map(Into::into), pivots, ranks, status)
}

/// Overwrites the Cholesky factor of `A` with that of `A + X Xᴴ`, for an `n × k` matrix `X`, in
/// `3 k n²` operations. The factor may be singular, or all zeros. Only the real part of its
/// diagonal is read.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("chud", "cholupdate"))]
pub fn cholesky_update<T: Field>(queue: &Queue, factor: TriMut<T>, x: MatRef<T>) -> Result<()> {
    driver::cholesky_update(queue, factor.untyped(), x.untyped())
}

/// Overwrites the Cholesky factor of `A` with that of `A − X Xᴴ`, for an `n × k` matrix `X`, in
/// `3 k n²` operations.
///
/// If a member is no longer positive definite, its first pivot `j` that is not positive is recorded
/// in `status`. Its triangle then holds the factor of the leading `j × j` block, as after
/// [`potrf`].
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "chdd")]
pub fn cholesky_downdate<T: Field>(
    queue: &Queue,
    factor: TriMut<T>,
    x: MatRef<T>,
    status: &mut Status,
) -> Result<()> {
    driver::cholesky_downdate(queue, factor.untyped(), x.untyped(), status)
}
