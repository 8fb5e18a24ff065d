//! Householder factorizations, and the forming and applying of their `Q`.
//!
//! Everything is written for QR. LQ is QR of the transpose, and QL is QR with both indices
//! reversed.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

pub use driver::ColumnPivoting;

use crate::base::{Field, Result};
use crate::families::Family;
use crate::routines::factorization::driver::Pivots;
use crate::routines::options::{Side, Transpose};
use crate::runtime::{MatMut, MatRef, Queue};

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::GEQRF.space(), driver::ORMQR.space(), driver::GEQP3.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("gpu.toml"), include_str!("default.toml")],
};

/// Factors an `m × n` matrix as `A = Q R`. The upper triangle becomes `R`, whose diagonal is real.
///
/// `Q = H₁ ⋯ Hₖ` with `k = min(m, n)` and `Hⱼ = I − τⱼ vⱼ vⱼᴴ`. Element `j` of `vⱼ` is one, those
/// before it are zero, and the others are left under the diagonal. `tau` is `k × 1`.
/// [`ormqr`] applies `Q`, and [`orgqr`] forms it.
///
/// A tall matrix is reduced in parts, side by side, and still gets these ordinary reflectors.
/// Columns near overflow or underflow are scaled, so nothing overflows unless `R` does.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack};
/// # let queue = Queue::open("cpu")?;
/// let mut a = Matrix::from_column_major(&queue, 2, 1, &[3.0, 4.0])?;
/// let mut tau = Matrix::zeros(&queue, 1, 1)?;
/// lapack::geqrf(&queue, a.view_mut(), tau.view_mut())?;
/// assert_eq!((a.to_column_major()?, tau.to_column_major()?), (vec![-5.0, 0.5], vec![1.6]));
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("sgeqrf", "dgeqrf", "cgeqrf", "zgeqrf", "qr", "tsqr"))]
pub fn geqrf<T: Field>(queue: &Queue, a: MatMut<T>, tau: MatMut<T>) -> Result<()> {
    driver::geqrf(queue, a.untyped(), tau.untyped())
}

/// Factors an `m × n` matrix as `A = L Q`. The lower triangle becomes `L`.
///
/// `Q = Hₖᴴ ⋯ H₁ᴴ`, and row `j` holds the conjugate of `vⱼ` to the right of the diagonal. `k` and
/// `tau` are as in [`geqrf`].
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgelqf", "dgelqf", "cgelqf", "zgelqf", "lq"))]
pub fn gelqf<T: Field>(queue: &Queue, a: MatMut<T>, tau: MatMut<T>) -> Result<()> {
    driver::gelqf(queue, a.untyped(), tau.untyped())
}

/// Factors an `m × n` matrix as `A = Q L`, where `L` lies on and below the diagonal that ends in
/// the last element.
///
/// `Q = Hₖ ⋯ H₁`. Element `m − k + j` of `vⱼ` is one, and those before it are left in column
/// `n − k + j`. `k` and `tau` are as in [`geqrf`].
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgeqlf", "dgeqlf", "cgeqlf", "zgeqlf", "ql"))]
pub fn geqlf<T: Field>(queue: &Queue, a: MatMut<T>, tau: MatMut<T>) -> Result<()> {
    driver::geqlf(queue, a.untyped(), tau.untyped())
}

/// Factors an `m × n` matrix as `A P = Q R`, with the storage of [`geqrf`], so that the
/// diagonal of `R` decreases in size and reveals the rank.
///
/// `pivots` needs `min(m, n)` steps, of which step `j` exchanges column `j` with a later one: see
/// [`Pivots::to_permutations`]. `tau` is `min(m, n) × 1`.
///
/// By default the pivots of a large matrix are chosen from a random sketch, and the diagonal then
/// decreases only roughly: see [`ColumnPivoting`]. The sketch has a fixed seed, so every call gives
/// the same bits.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgeqp3", "dgeqp3", "cgeqp3", "zgeqp3", "rrqr"))]
pub fn geqp3<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    pivots: &mut Pivots,
    tau: MatMut<T>,
    pivoting: ColumnPivoting,
) -> Result<()> {
    driver::geqp3(queue, a.untyped(), pivots, tau.untyped(), pivoting)
}

/// Overwrites an `m × n` matrix with the first `n` columns of the `Q` of [`geqrf`].
///
/// `tau` is `k × 1`, and the first `k` columns hold the reflectors under their diagonal, where
/// `k ≤ n ≤ m`. Nothing else is read. The scratch is one panel.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sorgqr", "dorgqr", "cungqr", "zungqr", "ungqr"))]
pub fn orgqr<T: Field>(queue: &Queue, a: MatMut<T>, tau: MatRef<T>) -> Result<()> {
    driver::orgqr(queue, a.untyped(), tau.untyped())
}

/// Overwrites an `m × n` matrix with the first `m` rows of the `Q` of [`gelqf`], whose
/// `k ≤ m ≤ n` reflectors are in its first rows.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sorglq", "dorglq", "cunglq", "zunglq", "unglq"))]
pub fn orglq<T: Field>(queue: &Queue, a: MatMut<T>, tau: MatRef<T>) -> Result<()> {
    driver::orglq(queue, a.untyped(), tau.untyped())
}

/// Overwrites an `m × n` matrix with the last `n` columns of the `Q` of [`geqlf`], whose
/// `k ≤ n ≤ m` reflectors are in its last columns.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sorgql", "dorgql", "cungql", "zungql", "ungql"))]
pub fn orgql<T: Field>(queue: &Queue, a: MatMut<T>, tau: MatRef<T>) -> Result<()> {
    driver::orgql(queue, a.untyped(), tau.untyped())
}

/// Multiplies `C` in place, from the left or the right, by the `Q` of [`geqrf`], or by its
/// transpose or adjoint.
///
/// `v` is the first `k` columns of the factored matrix, where `tau` is `k × 1`, and has as many
/// rows as `Q`. Only what lies under its diagonal is read.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sormqr", "dormqr", "cunmqr", "zunmqr", "unmqr"))]
pub fn ormqr<T: Field>(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    v: MatRef<T>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    driver::ormqr(queue, side, transpose, v.untyped(), tau.untyped(), c.untyped())
}

/// Multiplies `C` by the `Q` of [`gelqf`], as [`ormqr`] does by that of QR. `v` is the first `k`
/// rows of the factored matrix, and `tau` is `k × 1`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sormlq", "dormlq", "cunmlq", "zunmlq", "unmlq"))]
pub fn ormlq<T: Field>(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    v: MatRef<T>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    driver::ormlq(queue, side, transpose, v.untyped(), tau.untyped(), c.untyped())
}

/// Multiplies `C` by the `Q` of [`geqlf`], as [`ormqr`] does by that of QR. `v` is the last `k`
/// columns of the factored matrix, and `tau` is `k × 1`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sormql", "dormql", "cunmql", "zunmql", "unmql"))]
pub fn ormql<T: Field>(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    v: MatRef<T>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    driver::ormql(queue, side, transpose, v.untyped(), tau.untyped(), c.untyped())
}
