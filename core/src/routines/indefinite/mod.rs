//! Factorizations of symmetric and Hermitian indefinite matrices: Bunch-Kaufman, Aasen and
//! unpivoted, with their solves and inertia.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

pub use driver::{BlockPivot, BlockPivots, Inertia, Inertias};

use crate::base::{Field, Result};
use crate::families::Family;
use crate::routines::factorization::driver::{Pivots, Status};
use crate::runtime::{MatMut, Queue, TriMut, TriRef};

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::SYTRF.space(), driver::SYTRF_NOPIV.space(), driver::SYTRS.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("default.toml")],
};

/// Factors a symmetric matrix with Bunch-Kaufman pivoting. It overwrites a lower triangle with `L`
/// and `D`, where `A = L D Lᵀ`, or an upper one with `U` and `D`, where `A = U D Uᵀ`.
///
/// `D` has 1 × 1 and 2 × 2 blocks. `L` is a product of interchanges and unit triangles, one of each
/// for a block, and so is `U`, which is found from the last column to the first. `pivots` and
/// `status` need a member for each of `a`.
///
/// The first 1 × 1 block to be found zero or NaN is recorded in `status`, and the factorization
/// goes on to its end.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, BlockPivot, BlockPivots, Status}};
/// # let queue = Queue::open("cpu")?;
/// let mut a = Matrix::from_column_major(&queue, 2, 2, &[0.0, 2.0, 2.0, 0.0])?;
/// let mut b = Matrix::from_column_major(&queue, 2, 1, &[6.0, 2.0])?;
/// let (mut pivots, mut status) = (BlockPivots::new(&queue, 2, 1)?, Status::new(&queue, 1)?);
/// lapack::sytrf(&queue, a.view_mut().lower(), &mut pivots, &mut status)?;
/// lapack::sytrs(&queue, a.view().lower(), &pivots, b.view_mut())?;
/// status.check(&queue)?;
/// assert_eq!(pivots.to_vec(&queue)?, [BlockPivot::Double(1); 2]);
/// assert_eq!(b.to_column_major()?, [1.0, 3.0]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("ssytrf", "dsytrf", "csytrf", "zsytrf", "ldl", "bunch_kaufman"))]
pub fn sytrf<T: Field>(
    queue: &Queue,
    a: TriMut<T>,
    pivots: &mut BlockPivots,
    status: &mut Status,
) -> Result<()> {
    driver::sytrf(queue, a.untyped(), pivots, status)
}

/// Factors a Hermitian matrix as [`sytrf`] does a symmetric one: `A = L D Lᴴ` or `A = U D Uᴴ`. The
/// imaginary part of the diagonal is taken for zero, and becomes zero.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("chetrf", "zhetrf"))]
pub fn hetrf<T: Field>(
    queue: &Queue,
    a: TriMut<T>,
    pivots: &mut BlockPivots,
    status: &mut Status,
) -> Result<()> {
    driver::hetrf(queue, a.untyped(), pivots, status)
}

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, from the triangle and pivots
/// that [`sytrf`] gave.
///
/// A member that was singular gets infinities or NaN.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssytrs", "dsytrs", "csytrs", "zsytrs", "sytrs2"))]
pub fn sytrs<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &BlockPivots,
    b: MatMut<T>,
) -> Result<()> {
    driver::sytrs(queue, factors.untyped(), pivots, b.untyped())
}

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, as [`sytrs`] does, from the
/// triangle and pivots that [`hetrf`] gave.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("chetrs", "zhetrs", "hetrs2"))]
pub fn hetrs<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &BlockPivots,
    b: MatMut<T>,
) -> Result<()> {
    driver::hetrs(queue, factors.untyped(), pivots, b.untyped())
}

/// Factors a symmetric matrix by Aasen's method. It overwrites a lower triangle with `L` and `T`,
/// where `P A Pᵀ = L T Lᵀ`, or an upper one with `U = Lᵀ` and `T`.
///
/// `T` is tridiagonal, and takes the diagonal and the one beside it. The first column of the unit
/// triangle `L` is that of the identity, and the others lie below `T`, one column to the left.
/// `pivots` needs `n` steps, and a member for each of `a`.
///
/// Every matrix has these factors, so there is no status: [`sytrs_aa`] finds out if `T` is
/// singular.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssytrf_aa", "dsytrf_aa", "csytrf_aa", "zsytrf_aa", "aasen"))]
pub fn sytrf_aa<T: Field>(queue: &Queue, a: TriMut<T>, pivots: &mut Pivots) -> Result<()> {
    driver::sytrf_aa(queue, a.untyped(), pivots)
}

/// Factors a Hermitian matrix as [`sytrf_aa`] does a symmetric one: `P A Pᵀ = L T Lᴴ`, and
/// `U = Lᴴ`. The imaginary part of the diagonal is taken for zero, and becomes zero.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("chetrf_aa", "zhetrf_aa"))]
pub fn hetrf_aa<T: Field>(queue: &Queue, a: TriMut<T>, pivots: &mut Pivots) -> Result<()> {
    driver::hetrf_aa(queue, a.untyped(), pivots)
}

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, from the triangle and pivots
/// that [`sytrf_aa`] gave. `status` needs a member for each of `b`.
///
/// `T` is eliminated with partial pivoting. Its first pivot that is exactly zero is recorded in
/// `status`, and that member gets infinities or NaN.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssytrs_aa", "dsytrs_aa", "csytrs_aa", "zsytrs_aa"))]
pub fn sytrs_aa<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &Pivots,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::sytrs_aa(queue, factors.untyped(), pivots, b.untyped(), status)
}

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, as [`sytrs_aa`] does, from the
/// triangle and pivots that [`hetrf_aa`] gave.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("chetrs_aa", "zhetrs_aa"))]
pub fn hetrs_aa<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &Pivots,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::hetrs_aa(queue, factors.untyped(), pivots, b.untyped(), status)
}

/// Factors a symmetric matrix without pivoting, as `A = L D Lᵀ` with a diagonal `D` and a unit
/// triangle `L`. It overwrites a lower triangle with `D` and `L`, or an upper one with `D` and
/// `U = Lᵀ`.
///
/// It is stable only for matrices that need no pivoting, such as definite or diagonally dominant
/// ones. The first pivot `j` that is zero or NaN is recorded in `status`. That member's triangle
/// then holds the factors of its leading `j × j` block, and unspecified values elsewhere.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssytrf_nopiv", "dsytrf_nopiv", "csytrf_nopiv", "zsytrf_nopiv"))]
pub fn sytrf_nopiv<T: Field>(queue: &Queue, a: TriMut<T>, status: &mut Status) -> Result<()> {
    driver::sytrf_nopiv(queue, a.untyped(), status)
}

/// Factors a Hermitian matrix as [`sytrf_nopiv`] does a symmetric one: `A = L D Lᴴ`, and `U = Lᴴ`.
/// The imaginary part of the diagonal is taken for zero, and becomes zero.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("chetrf_nopiv", "zhetrf_nopiv"))]
pub fn hetrf_nopiv<T: Field>(queue: &Queue, a: TriMut<T>, status: &mut Status) -> Result<()> {
    driver::hetrf_nopiv(queue, a.untyped(), status)
}

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, from the triangle that
/// [`sytrf_nopiv`] gave.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn sytrs_nopiv<T: Field>(queue: &Queue, factors: TriRef<T>, b: MatMut<T>) -> Result<()> {
    driver::sytrs_nopiv(queue, factors.untyped(), b.untyped())
}

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, from the triangle that
/// [`hetrf_nopiv`] gave.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn hetrs_nopiv<T: Field>(queue: &Queue, factors: TriRef<T>, b: MatMut<T>) -> Result<()> {
    driver::hetrs_nopiv(queue, factors.untyped(), b.untyped())
}

/// Writes the inertia of each Hermitian or real symmetric matrix to `out`, from the triangle and
/// pivots that [`hetrf`] gave, or with no pivots, from the triangle of
/// [`hetrf_nopiv`]. For real matrices the `sy` routines give the same.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn inertia<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: Option<&BlockPivots>,
    out: &mut Inertias,
) -> Result<()> {
    driver::inertia(queue, factors.untyped(), pivots, out)
}
