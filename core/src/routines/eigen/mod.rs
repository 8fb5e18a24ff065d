//! Eigenvalues and eigenvectors of Hermitian matrices and pencils.

pub(crate) mod driver;

pub use driver::{Eigenpairs, Pencil};

use crate::base::{Field, Real, Result};
use crate::families::Family;
use crate::routines::factorization::driver::Status;
use crate::routines::reduction::driver::Stages;
use crate::runtime::{MatRef, Queue, TriMut, TriRef};

pub(crate) const FAMILY: Family = Family { drivers: &[], variants: &[], tables: &[] };

/// Finds eigenvalues of a symmetric or Hermitian matrix, and orthonormal vectors if they are
/// wanted: `A Z = Z Λ`. It says how it reduced the matrix.
///
/// A member that holds NaN or an infinity is recorded in `status`, and gets NaN for its values. So
/// is one of a batch on which the QR iteration gives up. The small values of a graded matrix keep
/// their digits, in whatever order its rows are. The scratch is about `n²` elements, and `2.5 n²`
/// with vectors.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Eigenpairs, Status}};
/// # let queue = Queue::open("cpu")?;
/// let a = Matrix::from_column_major(&queue, 2, 2, &[2.0, 1.0, 1.0, 2.0])?;
/// let (mut w, mut status) = (Matrix::zeros(&queue, 2, 1)?, Status::new(&queue, 1)?);
/// lapack::heevd(&queue, a.view().lower(), Eigenpairs::values(w.view_mut()), &mut status)?;
/// status.check(&queue)?;
/// let w: Vec<f64> = w.to_column_major()?;
/// assert!((w[0] - 1.0).abs() < 1e-15 && (w[1] - 3.0).abs() < 1e-15);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias(
    "ssyevd", "dsyevd", "cheevd", "zheevd", "syev", "heev", "syevx", "heevx", "syevr", "eigh"
))]
pub fn heevd<T: Field>(
    queue: &Queue,
    a: TriRef<T>,
    out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<Stages> {
    driver::heevd(queue, a.untyped(), out.untyped(), status)
}

/// [`heevd`], by its name for real matrices.
pub fn syevd<T: Real>(
    queue: &Queue,
    a: TriRef<T>,
    out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<Stages> {
    heevd(queue, a, out, status)
}

/// [`heevd`] for the real symmetric tridiagonal matrix with the diagonal `d`, and `e` beside it.
#[doc(alias("sstedc", "dstedc", "cstedc", "zstedc", "stevd", "stebz", "sterf"))]
pub fn stedc<T: Field>(
    queue: &Queue,
    d: MatRef<T::Real>,
    e: MatRef<T::Real>,
    out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<()> {
    driver::stedc(queue, T::PRECISION, d.untyped(), e.untyped(), out.untyped(), status)
}

/// Overwrites a triangle of `A` with that of a matrix which has the eigenvalues of the pencil.
///
/// `factor` is what [`potrf`](crate::lapack::potrf) made of `B = L Lᴴ`. The result is `L⁻¹ A L⁻ᴴ`
/// for [`Pencil::AxBx`], and else `Lᴴ A L`. The scratch is `n²` elements.
#[doc(alias("ssygst", "dsygst", "chegst", "zhegst"))]
pub fn hegst<T: Field>(
    queue: &Queue,
    pencil: Pencil,
    a: TriMut<T>,
    factor: TriRef<T>,
) -> Result<()> {
    driver::hegst(queue, pencil, a.untyped(), factor.untyped())
}

/// [`hegst`], by its name for real matrices.
pub fn sygst<T: Real>(
    queue: &Queue,
    pencil: Pencil,
    a: TriMut<T>,
    factor: TriRef<T>,
) -> Result<()> {
    hegst(queue, pencil, a, factor)
}

/// Finds eigenvalues of a pencil of Hermitian matrices, of which `B` is positive definite, and
/// their vectors if they are wanted. `b` is left with its Cholesky factor. All else is as in
/// [`heevd`].
///
/// A `B` that is not positive definite is recorded in `status` with its pivot, as an error apart
/// from NaN and infinity. That member gets unspecified values.
#[doc(alias("ssygvd", "dsygvd", "chegvd", "zhegvd", "sygv", "hegv", "sygvx", "hegvx"))]
pub fn hegvd<T: Field>(
    queue: &Queue,
    pencil: Pencil,
    a: TriRef<T>,
    b: TriMut<T>,
    out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<Stages> {
    driver::hegvd(queue, pencil, a.untyped(), b.untyped(), out.untyped(), status)
}

/// [`hegvd`], by its name for real matrices.
pub fn sygvd<T: Real>(
    queue: &Queue,
    pencil: Pencil,
    a: TriRef<T>,
    b: TriMut<T>,
    out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<Stages> {
    hegvd(queue, pencil, a, b, out, status)
}
