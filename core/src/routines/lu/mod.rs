//! LU factorization, with its solves and the inverse.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

use crate::base::{Field, Result};
use crate::families::Family;
use crate::routines::factorization::driver::{Pivots, Status};
use crate::routines::options::Transpose;
use crate::runtime::{MatMut, MatRef, Queue};

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::GETRF.space(), driver::GETRI.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("gpu.toml"), include_str!("default.toml")],
};

/// Factors an `m × n` matrix with partial pivoting as `P A = L U`, and overwrites it with `L` and
/// `U`. The unit diagonal of `L` is not stored. `pivots` needs `min(m, n)` steps, and both it and
/// `status` a member for each of `a`.
///
/// A pivot that is exactly zero is recorded in `status`, and the factorization goes on to its end.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Pivots, Status}};
/// # let queue = Queue::open("cpu")?;
/// let values = [1.0, 2.0, 3.0, 4.0, /* and a singular one: */ 1.0, 1.0, 1.0, 1.0];
/// let mut many = Matrix::batch_from_column_major(&queue, 2, 2, 2, &values)?;
/// let (mut pivots, mut status) = (Pivots::new(&queue, 2, 2)?, Status::new(&queue, 2)?);
/// lapack::getrf(&queue, many.view_mut(), &mut pivots, &mut status)?;
/// assert_eq!(status.failures(&queue)?, [None, Some(1)]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("sgetrf", "dgetrf", "cgetrf", "zgetrf", "lu"))]
pub fn getrf<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    driver::getrf(queue, a.untyped(), pivots, status)
}

/// Factors an `m × n` matrix without pivoting as `A = L U`, and stores the factors as [`getrf`]
/// does.
///
/// It is stable only for matrices that need no pivoting, such as diagonally dominant ones. The
/// first pivot `j` that is exactly zero is recorded in `status`. That member then holds the factors
/// of its leading `j × j` block, and unspecified values elsewhere.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgetrf_nopiv", "dgetrf_nopiv", "cgetrf_nopiv", "zgetrf_nopiv"))]
pub fn getrf_nopiv<T: Field>(queue: &Queue, a: MatMut<T>, status: &mut Status) -> Result<()> {
    driver::getrf_nopiv(queue, a.untyped(), status)
}

/// Solves `A X = B`, `Aᵀ X = B` or `Aᴴ X = B`, from the factors and pivots that [`getrf`] gave for
/// an `n × n` matrix. It overwrites the `n × r` matrix `B` with `X`.
///
/// A member that was singular gets infinities or NaN.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgetrs", "dgetrs", "cgetrs", "zgetrs"))]
pub fn getrs<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    lu: MatRef<T>,
    pivots: &Pivots,
    b: MatMut<T>,
) -> Result<()> {
    driver::getrs(queue, transpose, lu.untyped(), pivots, b.untyped())
}

/// Overwrites the `n × r` matrix `B` with the solution, as [`getrs`] does, from the factors that
/// [`getrf_nopiv`] gave.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn getrs_nopiv<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    lu: MatRef<T>,
    b: MatMut<T>,
) -> Result<()> {
    driver::getrs_nopiv(queue, transpose, lu.untyped(), b.untyped())
}

/// Solves `A X = B` by LU with partial pivoting, with [`getrf`] and [`getrs`]. The `n × n` matrix
/// `A` is overwritten with its factors, and the `n × r` matrix `B` with `X`.
///
/// A pivot that is exactly zero is recorded in `status`, and that member gets infinities or NaN.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgesv", "dgesv", "cgesv", "zgesv", "solve"))]
pub fn gesv<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    pivots: &mut Pivots,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::gesv(queue, a.untyped(), pivots, b.untyped(), status)
}

/// Overwrites the factors that [`getrf`] gave for an `n × n` matrix with `A⁻¹`.
///
/// A member that was singular gets infinities or NaN. The scratch is one panel. To solve a system,
/// [`getrs`] is faster and more accurate.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgetri", "dgetri", "cgetri", "zgetri", "inverse"))]
pub fn getri<T: Field>(queue: &Queue, lu: MatMut<T>, pivots: &Pivots) -> Result<()> {
    driver::getri(queue, lu.untyped(), pivots)
}
