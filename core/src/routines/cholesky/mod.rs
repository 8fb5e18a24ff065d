//! Cholesky factorization, with its solves and the inverse.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

use crate::base::{Field, Result};
use crate::families::Family;
use crate::routines::factorization::driver::Status;
use crate::runtime::{MatMut, Queue, TriMut, TriRef};

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::POTRF.space(), driver::POTRI.space()],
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
