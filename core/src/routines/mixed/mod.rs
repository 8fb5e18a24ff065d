//! Batches whose members have different sizes.
//!
//! A [`Table`] says where the members lie in a [`Buffer`](crate::Buffer), and makes views of it.
//! The routines are those of [`blas`](crate::blas) and [`lapack`](crate::lapack), for `f32`, `f64`,
//! `c32` and `c64`, and with scalars on the host. They only enqueue, and check every member's sizes
//! before they write.
//!
//! Members of about one size form a class, which is launched together, so the number of launches
//! grows with the range of sizes and not with the batch. A class for which the device has no kernel
//! is copied into scratch, padded to one size. The eigensolver and the SVD cannot pad, and then
//! take launches for each size in the class.
//!
//! ```
//! # tessal_backend_cpu::link();
//! # use tessal_core::{Buffer, Queue, lapack::Status, mixed::{self, Table}};
//! # let queue = Queue::open("cpu")?;
//! let table = Table::packed(&queue, &[[1, 1], [2, 2]])?;
//! let mut a = Buffer::from_slice(&queue, &[16.0, /* and */ 4.0, 2.0, 0.0, 10.0])?;
//! let mut status = Status::new(&queue, table.count())?;
//! mixed::potrf(&queue, table.view_mut(&mut a)?.lower(), &mut status)?;
//! status.check(&queue)?;
//! assert_eq!(a.to_vec(&queue)?, [4.0, 2.0, 1.0, 0.0, 3.0]);
//! # Ok::<(), tessal_core::Error>(())
//! ```

pub(crate) mod driver;
mod launch;
mod members;
#[allow(unsafe_code)]
pub(crate) mod op;
mod table;
mod view;

pub use self::gesdd as gesvd;
pub use table::Table;
pub use view::{Batch, BatchMut, BatchRef, Triangle};

pub use driver::Pivots;

use crate::base::{Field, Real, Result, Scalar};
use crate::families::Family;
use crate::routines::factorization::driver::Status;
use crate::routines::options::{Side, Transpose};
use crate::runtime::{Exclusive, Queue, Shared};

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::MIXED.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("gpu.toml"), include_str!("default.toml")],
};

/// Computes `C = α A B + β C` for each member, as [`blas::gemm`](crate::blas::gemm) does.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("gemm_vbatched", "grouped_gemm"))]
pub fn gemm<T: Field>(
    queue: &Queue,
    alpha: T,
    a: BatchRef<T>,
    b: BatchRef<T>,
    beta: T,
    c: BatchMut<T>,
) -> Result<()> {
    driver::gemm(queue, alpha.to_c64(), a.untyped(), b.untyped(), beta.to_c64(), c.untyped())
}

/// Computes `C = α A Aᵀ + β C` on a triangle of each member, as [`blas::syrk`](crate::blas::syrk)
/// does.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "syrk_vbatched")]
pub fn syrk<T: Field>(
    queue: &Queue,
    alpha: T,
    a: BatchRef<T>,
    beta: T,
    c: Triangle<T, Exclusive>,
) -> Result<()> {
    driver::syrk(queue, alpha.to_c64(), a.untyped(), beta.to_c64(), c.untyped())
}

/// Computes `C = α A Aᴴ + β C` on a triangle of each member, as [`blas::herk`](crate::blas::herk)
/// does.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "herk_vbatched")]
pub fn herk<T: Field>(
    queue: &Queue,
    alpha: T::Real,
    a: BatchRef<T>,
    beta: T::Real,
    c: Triangle<T, Exclusive>,
) -> Result<()> {
    driver::herk(queue, alpha.to_c64(), a.untyped(), beta.to_c64(), c.untyped())
}

/// Overwrites each member of `B` with `X`, where `A X = α B` or `X A = α B`, as
/// [`blas::trsm`](crate::blas::trsm) does.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "trsm_vbatched")]
pub fn trsm<T: Field>(
    queue: &Queue,
    side: Side,
    alpha: T,
    a: Triangle<T, Shared>,
    b: BatchMut<T>,
) -> Result<()> {
    driver::trsm(queue, side, alpha.to_c64(), a.untyped(), b.untyped())
}

/// Overwrites a triangle of each member with its Cholesky factor, as
/// [`lapack::potrf`](crate::lapack::potrf) does.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "potrf_vbatched")]
pub fn potrf<T: Field>(
    queue: &Queue,
    a: Triangle<T, Exclusive>,
    status: &mut Status,
) -> Result<()> {
    driver::potrf(queue, a.untyped(), status)
}

/// Overwrites each member of `B` with the solution of `A X = B`, from the triangles that [`potrf`]
/// gave.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "potrs_vbatched")]
pub fn potrs<T: Field>(queue: &Queue, factor: Triangle<T, Shared>, b: BatchMut<T>) -> Result<()> {
    driver::potrs(queue, factor.untyped(), b.untyped())
}

/// Overwrites each member, which is square, with `L` and `U`, as
/// [`lapack::getrf`](crate::lapack::getrf) does.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "getrf_vbatched")]
pub fn getrf<T: Field>(
    queue: &Queue,
    a: BatchMut<T>,
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    driver::getrf(queue, a.untyped(), pivots, status)
}

/// Overwrites each member of `B` with its solution, from what [`getrf`] gave, as
/// [`lapack::getrs`](crate::lapack::getrs) does.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "getrs_vbatched")]
pub fn getrs<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    lu: BatchRef<T>,
    pivots: &Pivots,
    b: BatchMut<T>,
) -> Result<()> {
    driver::getrs(queue, transpose, lu.untyped(), pivots, b.untyped())
}

/// Factors each member as `A = Q R`, as [`lapack::geqrf`](crate::lapack::geqrf) does. For an
/// `m × n` member, that of `tau` is `min(m, n) × 1`.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "geqrf_vbatched")]
pub fn geqrf<T: Field>(queue: &Queue, a: BatchMut<T>, tau: BatchMut<T>) -> Result<()> {
    driver::geqrf(queue, a.untyped(), tau.untyped())
}

/// Solves each member's least-squares problem, from what [`geqrf`] gave for `m × n` matrices with
/// `m ≥ n`.
///
/// `B` has `m` rows, and gets `X` at its top. The rows under that have the norm of the residual in
/// each column. A member of deficient rank may get infinities or NaN.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias = "gels")]
pub fn geqrs<T: Field>(
    queue: &Queue,
    qr: BatchRef<T>,
    tau: BatchRef<T>,
    b: BatchMut<T>,
) -> Result<()> {
    driver::geqrs(queue, qr.untyped(), tau.untyped(), b.untyped())
}

/// Finds all eigenvalues of each symmetric or Hermitian member, and their vectors if those are
/// wanted, as [`lapack::heevd`](crate::lapack::heevd) does. For a member of order `n`, that of
/// `values` is `n × 1`, and that of `vectors` is `n × n`.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("eigh", "syevd_vbatched"))]
pub fn heevd<T: Field>(
    queue: &Queue,
    a: Triangle<T, Shared>,
    values: BatchMut<T::Real>,
    vectors: Option<BatchMut<T>>,
    status: &mut Status,
) -> Result<()> {
    driver::heevd(queue, a.untyped(), values.untyped(), vectors.map(Batch::untyped), status)
}

/// Finds the eigenpairs of each real symmetric member. It is [`heevd`], by its name for real
/// matrices.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
pub fn syevd<T: Real>(
    queue: &Queue,
    a: Triangle<T, Shared>,
    values: BatchMut<T>,
    vectors: Option<BatchMut<T>>,
    status: &mut Status,
) -> Result<()> {
    heevd(queue, a, values, vectors, status)
}

/// Finds the singular values of each member, and whichever of its vectors are wanted, as
/// [`lapack::gesdd`](crate::lapack::gesdd) does. For an `m × n` member and `k = min(m, n)`,
/// that of `values` is `k × 1`, that of `u` is `m × k`, and that of `vt` is `k × n`.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("svd", "gesvd_vbatched"))]
pub fn gesdd<T: Field>(
    queue: &Queue,
    a: BatchRef<T>,
    values: BatchMut<T::Real>,
    u: Option<BatchMut<T>>,
    vt: Option<BatchMut<T>>,
    status: &mut Status,
) -> Result<()> {
    driver::gesdd(
        queue,
        a.untyped(),
        values.untyped(),
        u.map(Batch::untyped),
        vt.map(Batch::untyped),
        status,
    )
}
