//! Band and tridiagonal matrices: their factorizations, solves and Hermitian eigenproblems.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

pub use driver::Bandwidths;

use crate::base::{Field, Result, Uplo};
use crate::families::Family;
use crate::routines::eigen::{self, Eigenpairs};
use crate::routines::factorization::driver::{Pivots, Status};
use crate::routines::options::Transpose;
use crate::runtime::{MatMut, MatRef, Queue};

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::GTSV.space(), driver::GBSV_KEEP.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("gpu.toml"), include_str!("default.toml")],
};

/// Factors a band matrix of so many `rows` by LU with partial pivoting, and overwrites it with the
/// factors as LAPACK stores them.
///
/// `ab` has [`widths.factor_rows()`](Bandwidths::factor_rows) rows and a column for each of `A`,
/// with `A(i, j)` in row `below + above + i − j`. Its first `below` rows are for the fill of `U`,
/// and are not read. `pivots` needs `min(m, n)` steps. A pivot that is exactly zero is recorded in
/// `status`, and the factorization goes on to its end. It takes no scratch.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgbtrf", "dgbtrf", "cgbtrf", "zgbtrf"))]
pub fn gbtrf<T: Field>(
    queue: &Queue,
    rows: usize,
    widths: Bandwidths,
    ab: MatMut<T>,
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    driver::gbtrf(queue, rows, widths, ab.untyped(), pivots, status)
}

/// Solves `A X = B`, `Aᵀ X = B` or `Aᴴ X = B`, from the factors and pivots that [`gbtrf`] gave for
/// an `n × n` band matrix. It overwrites the `n × r` matrix `B` with `X`.
///
/// A member that was singular gets infinities or NaN.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgbtrs", "dgbtrs", "cgbtrs", "zgbtrs"))]
pub fn gbtrs<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    widths: Bandwidths,
    lu: MatRef<T>,
    pivots: &Pivots,
    b: MatMut<T>,
) -> Result<()> {
    driver::gbtrs(queue, transpose, widths, lu.untyped(), pivots, b.untyped())
}

/// Solves `A X = B` for an `n × n` band matrix, with [`gbtrf`] and [`gbtrs`]. `ab` is overwritten
/// with the factors, and the `n × r` matrix `B` with `X`.
///
/// A pivot that is exactly zero is recorded in `status`, and that member gets infinities or NaN.
/// These factors are made one column after another, so for a few long systems on a GPU
/// [`gbsv_keep`] is far faster.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgbsv", "dgbsv", "cgbsv", "zgbsv"))]
pub fn gbsv<T: Field>(
    queue: &Queue,
    widths: Bandwidths,
    ab: MatMut<T>,
    pivots: &mut Pivots,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::gbsv(queue, widths, ab.untyped(), pivots, b.untyped(), status)
}

/// Solves `A X = B` for an `n × n` band matrix, which it leaves as it is, and overwrites the
/// `n × r` matrix `B` with `X`. `ab` has [`widths.rows()`](Bandwidths::rows) rows, with `A(i, j)`
/// at `(above + i − j, j)`.
///
/// It gives no factors, so a GPU can share one long system among all its multiprocessors. That
/// method is QR, and needs no diagonal dominance. A pivot that is exactly zero is recorded in
/// `status` by its column, and that member gets infinities or NaN. The scratch is at most about
/// four times the size of `ab` and `B`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn gbsv_keep<T: Field>(
    queue: &Queue,
    widths: Bandwidths,
    ab: MatRef<T>,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::gbsv_keep(queue, widths, ab.untyped(), b.untyped(), status)
}

/// Factors a positive definite band matrix as `L Lᴴ` or `Uᴴ U`, and overwrites it with the factor.
///
/// `ab` is `(k + 1) × n`, and holds the triangle `uplo`: `A(i, j)` is at `(i − j, j)` for the lower
/// one, and at `(k + i − j, j)` for the upper. The first pivot that is not positive is recorded in
/// `status`, and that member's factor is unspecified from there on. It takes no scratch.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("spbtrf", "dpbtrf", "cpbtrf", "zpbtrf"))]
pub fn pbtrf<T: Field>(
    queue: &Queue,
    uplo: Uplo,
    ab: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::pbtrf(queue, uplo, ab.untyped(), status)
}

/// Solves `A X = B` from the factor that [`pbtrf`] gave, and overwrites the `n × r` matrix `B` with
/// `X`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("spbtrs", "dpbtrs", "cpbtrs", "zpbtrs"))]
pub fn pbtrs<T: Field>(queue: &Queue, uplo: Uplo, factor: MatRef<T>, b: MatMut<T>) -> Result<()> {
    driver::pbtrs(queue, uplo, factor.untyped(), b.untyped())
}

/// Solves `A X = B` for a positive definite band matrix, with [`pbtrf`] and [`pbtrs`]. `ab` is
/// overwritten with the factor, and the `n × r` matrix `B` with `X`.
///
/// A member that is not positive definite is recorded in `status`, and its `X` is unspecified.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("spbsv", "dpbsv", "cpbsv", "zpbsv"))]
pub fn pbsv<T: Field>(
    queue: &Queue,
    uplo: Uplo,
    ab: MatMut<T>,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::pbsv(queue, uplo, ab.untyped(), b.untyped(), status)
}

/// Solves `A X = B` for a tridiagonal matrix, with pivoting, and overwrites the `n × r` matrix `B`
/// with `X`. `a` is the columns `[dl, d, du]`: the `n − 1` elements under the diagonal, the `n` on
/// it, and the `n − 1` above it. Unlike LAPACK it leaves those as they are.
///
/// A GPU shares one long system among all its multiprocessors, as in [`gbsv_keep`]. A pivot that is
/// exactly zero is recorded in `status` by its column, and that member gets infinities or NaN.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Status}};
/// # let queue = Queue::open("cpu")?;
/// let column = |values: &[f64]| Matrix::from_column_major(&queue, values.len(), 1, values);
/// // [0 2; 4 0] x = (6, 4)
/// let (dl, d, du) = (column(&[4.0])?, column(&[0.0, 0.0])?, column(&[2.0])?);
/// let (mut b, mut status) = (column(&[6.0, 4.0])?, Status::new(&queue, 1)?);
/// lapack::gtsv(&queue, [dl.view(), d.view(), du.view()], b.view_mut(), &mut status)?;
/// status.check(&queue)?;
/// assert_eq!(b.to_column_major()?, [1.0, 3.0]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("sgtsv", "dgtsv", "cgtsv", "zgtsv", "gtsv2"))]
pub fn gtsv<T: Field>(
    queue: &Queue,
    a: [MatRef<T>; 3],
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::gtsv(queue, a.map(MatRef::untyped), b.untyped(), status)
}

/// Factors a tridiagonal matrix by LU with partial pivoting. `a` is the columns `[dl, d, du, du2]`.
///
/// The first three hold the matrix as for [`gtsv`], and are overwritten with the multipliers of `L`
/// and two diagonals of `U`. `du2` receives the `n − 2` elements of the third. `pivots` needs `n`
/// steps. A pivot that is exactly zero is recorded in `status`. The scratch is `4 n` elements.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgttrf", "dgttrf", "cgttrf", "zgttrf"))]
pub fn gttrf<T: Field>(
    queue: &Queue,
    a: [MatMut<T>; 4],
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    driver::gttrf(queue, a.map(MatMut::untyped), pivots, status)
}

/// Solves `A X = B`, `Aᵀ X = B` or `Aᴴ X = B`, from the columns `[dl, d, du, du2]` and the pivots
/// that [`gttrf`] gave. It overwrites the `n × r` matrix `B` with `X`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgttrs", "dgttrs", "cgttrs", "zgttrs"))]
pub fn gttrs<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    lu: [MatRef<T>; 4],
    pivots: &Pivots,
    b: MatMut<T>,
) -> Result<()> {
    driver::gttrs(queue, transpose, lu.map(MatRef::untyped), pivots, b.untyped())
}

/// Factors a positive definite tridiagonal matrix as `L D Lᴴ`. The `n × 1` diagonal `d` is
/// overwritten with `D`, and the `(n − 1) × 1` subdiagonal `e` with that of the unit `L`.
///
/// The first pivot that is not positive is recorded in `status`, and that member's factors are
/// unspecified after it. The scratch is `2 n` elements.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("spttrf", "dpttrf", "cpttrf", "zpttrf"))]
pub fn pttrf<T: Field>(
    queue: &Queue,
    d: MatMut<T::Real>,
    e: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::pttrf(queue, d.untyped(), e.untyped(), status)
}

/// Solves `A X = B` from the factors that [`pttrf`] gave, and overwrites the `n × r` matrix `B`
/// with `X`. If a superdiagonal was factored, pass `e.conjugate()`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("spttrs", "dpttrs", "cpttrs", "zpttrs"))]
pub fn pttrs<T: Field>(
    queue: &Queue,
    d: MatRef<T::Real>,
    e: MatRef<T>,
    b: MatMut<T>,
) -> Result<()> {
    driver::pttrs(queue, d.untyped(), e.untyped(), b.untyped())
}

/// Solves `A X = B` for a positive definite tridiagonal matrix, with [`pttrf`] and [`pttrs`]. `d`
/// and `e` are overwritten with the factors, and the `n × r` matrix `B` with `X`.
///
/// A member that is not positive definite is recorded in `status`, and its `X` is unspecified. On a
/// GPU, [`gtsv`] is faster wherever the factors are not needed.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sptsv", "dptsv", "cptsv", "zptsv"))]
pub fn ptsv<T: Field>(
    queue: &Queue,
    d: MatMut<T::Real>,
    e: MatMut<T>,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    driver::ptsv(queue, d.untyped(), e.untyped(), b.untyped(), status)
}

/// Finds eigenpairs of a symmetric or Hermitian band matrix, with the outputs and the status of
/// [`heevd`](eigen::heevd). `ab` holds the triangle `uplo` as for [`pbtrf`], and is left as it is.
///
/// Up to 32 diagonals beside the main one are reduced by bulge chasing alone, in `O(n² k)`
/// operations. A wider band takes the path of a dense matrix. The scratch is that of `heevd`.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssbevd", "dsbevd", "chbevd", "zhbevd", "sbev", "hbev", "hbevx", "eig_banded"))]
pub fn hbevd<T: Field>(
    queue: &Queue,
    uplo: Uplo,
    ab: MatRef<T>,
    out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<()> {
    driver::check_array("ab", queue, ab.untyped(), ab.rows().max(1))?;
    let a = ab.triangular_band(uplo)?.untyped();
    eigen::driver::hbevd(queue, a, ab.rows() - 1, out.untyped(), status)
}
