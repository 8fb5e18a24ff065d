//! Least squares, solutions of minimum norm and the pseudo-inverse, at full rank or at any rank.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

use crate::base::{Field, Result};
use crate::families::Family;
use crate::routines::factorization::driver::{Pivots, Ranks, Status};
use crate::routines::options::Transpose;
use crate::routines::qr::driver::ColumnPivoting;
use crate::runtime::{MatMut, MatRef, Queue};

pub(crate) const FAMILY: Family =
    Family { drivers: &[], variants: launch::VARIANTS, tables: &[include_str!("default.toml")] };

/// Solves `A X = B`, or its transpose or adjoint, for an `m × n` matrix of full rank: by least
/// squares if there are more equations than unknowns, and for the `X` of minimum norm if there are
/// fewer.
///
/// `b` has `max(m, n)` rows. It holds `B` at its top, and gets `X` there. After least squares, the
/// rows under `X` have the norm of the residual in each column. `a` is left as
/// [`geqrf`](crate::lapack::geqrf) leaves it, or [`gelqf`](crate::lapack::gelqf) if `m < n`.
///
/// The elements of `A` and `B` may be near overflow or underflow, provided that `X` is finite.
///
/// A zero on the diagonal of the triangle is recorded in `status`, and that member gets infinities
/// or NaN. A matrix that is only near deficient rank goes unnoticed: see [`gelsy`].
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Status, Transpose}};
/// # let queue = Queue::open("cpu")?;
/// // The number nearest to 1, 2, 3 and 6.
/// let mut a = Matrix::from_column_major(&queue, 4, 1, &[1.0; 4])?;
/// let mut b = Matrix::from_column_major(&queue, 4, 1, &[1.0, 2.0, 3.0, 6.0])?;
/// lapack::gels(&queue, Transpose::No, a.view_mut(), b.view_mut(), &mut Status::new(&queue, 1)?)?;
/// assert!(f64::abs(b.to_column_major()?[0] - 3.0) < 1e-14);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("sgels", "dgels", "cgels", "zgels"))]
pub fn gels<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    a: MatMut<T>,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::gels(queue, transpose, a.untyped(), b.untyped(), status)
}

/// Finds the `X` of minimum norm among those that minimise `‖A X − B‖`, for an `m × n` matrix of
/// any rank, by QR with column pivoting. `ranks` receives the rank of each member.
///
/// `b` has `max(m, n)` rows. It holds `B` at its top, and gets `X` there. `pivots` and `pivoting`
/// are those of [`geqp3`](crate::lapack::geqp3).
///
/// The rank `r` is the order of the largest leading triangle of `R` whose reciprocal condition
/// number is estimated to be at least `tolerance`. The rest of `R` counts as zero. `a` is left with
/// a lower triangle of order `r` in its corner, which has the singular values of what was kept.
///
/// With no tolerance, the rank does not depend on the units of the unknowns. The columns are first
/// scaled to one length, and the rows of a square matrix too if that gives it full rank, and the
/// tolerance is the level of rounding. `X` is still the smallest in the caller's variables, but the
/// triangle in `a` is that of the scaled columns.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Pivots, Ranks}};
/// # let queue = Queue::open("cpu")?;
/// let mut a = Matrix::from_column_major(&queue, 2, 2, &[1.0; 4])?;
/// let mut b = Matrix::from_column_major(&queue, 2, 1, &[1.0, 3.0])?;
/// let (mut pivots, mut ranks) = (Pivots::new(&queue, 2, 1)?, Ranks::new(&queue, 1)?);
/// let pivoting = Default::default();
/// lapack::gelsy(&queue, a.view_mut(), b.view_mut(), None, &mut pivots, &mut ranks, pivoting)?;
/// assert_eq!(ranks.to_vec(&queue)?, [1]);
/// assert!(b.to_column_major()?.iter().all(|&x| f64::abs(x - 1.0) < 1e-14));
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("sgelsy", "dgelsy", "cgelsy", "zgelsy", "lstsq"))]
pub fn gelsy<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    b: MatMut<T>,
    tolerance: Option<T::Real>,
    pivots: &mut Pivots,
    ranks: &mut Ranks,
    pivoting: ColumnPivoting,
) -> Result<()> {
    driver::gelsy(
        queue,
        a.untyped(),
        b.untyped(),
        tolerance.map(Into::into),
        pivots,
        ranks,
        pivoting,
    )
}

/// Finds the `X` of minimum norm among those that minimise `‖A X − B‖`, for an `m × n` matrix of
/// any rank, by the SVD. `ranks` receives the rank of each member.
///
/// `b` has `max(m, n)` rows. It holds `B` at its top, and gets `X` there. At full rank, any rows
/// under `X` have the norms of the residuals. The `min(m, n) × 1` `values` gets the singular
/// values, and `a` is overwritten.
///
/// Values of at most `tolerance` times the largest count as zero. With none, the rank is decided on
/// the equilibrated matrix as by [`gelsy`], and `values` then cost a second decomposition. A
/// member of `a` that holds NaN or an infinity is recorded in `status`.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgelsd", "dgelsd", "cgelsd", "zgelsd", "gelss"))]
pub fn gelsd<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    b: MatMut<T>,
    values: MatMut<T::Real>,
    tolerance: Option<T::Real>,
    ranks: &mut Ranks,
    status: &mut Status,
) -> Result<()> {
    driver::gelsd(
        queue,
        a.untyped(),
        b.untyped(),
        values.untyped(),
        tolerance.map(Into::into),
        ranks,
        status,
    )
}

/// Writes the pseudo-inverse of an `m × n` matrix to `x`, which is `n × m`. `tolerance`, `ranks`
/// and `status` are as in [`gelsd`].
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("pseudo_inverse", "moore_penrose"))]
pub fn pinv<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    x: MatMut<T>,
    tolerance: Option<T::Real>,
    ranks: &mut Ranks,
    status: &mut Status,
) -> Result<()> {
    driver::pinv(queue, a.untyped(), x.untyped(), tolerance.map(Into::into), ranks, status)
}
