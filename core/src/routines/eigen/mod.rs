//! Eigenvalues and eigenvectors of Hermitian matrices and pencils.

pub(crate) mod driver;

pub use driver::{Eigenpairs, Pencil};

use crate::base::{Field, Real, Result};
use crate::families::Family;
use crate::routines::factorization::driver::Status;
use crate::routines::reduction::driver::Stages;
use crate::runtime::{MatRef, Queue, TriMut, TriRef};

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::SYGST.space()],
    variants: &[],
    tables: &[include_str!("default.toml")],
};

/// Finds eigenvalues of a symmetric or Hermitian matrix, and orthonormal eigenvectors if they are
/// wanted: `A Z = Z Λ`. `a` is one triangle of the `n × n` matrix, and `out` says what is wanted
/// and where it goes. It returns whether the reduction took one stage or two.
///
/// A member that holds NaN or an infinity is recorded in `status`, and gets NaN for its values. So
/// is a member of a batch on which the QR iteration gives up. The small values of a graded matrix
/// keep their digits, in whatever order its rows are. The scratch is about `n²` elements, and
/// `2.5 n²` with vectors.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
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

/// Finds eigenpairs of a real symmetric matrix. It is [`heevd`], by its name for real matrices.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
pub fn syevd<T: Real>(
    queue: &Queue,
    a: TriRef<T>,
    out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<Stages> {
    heevd(queue, a, out, status)
}

/// Finds eigenpairs of a real symmetric tridiagonal matrix, with the outputs and the status of
/// [`heevd`]. `d` is the `n × 1` diagonal, and `e` the `(n − 1) × 1` off-diagonal.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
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

/// Reduces a generalized Hermitian eigenproblem to standard form. It overwrites a triangle of the
/// `n × n` matrix `A` with that of a matrix which has the eigenvalues of the pencil.
///
/// `factor` is the Cholesky factor of `B = L Lᴴ`, from [`potrf`](crate::lapack::potrf). The result
/// is `L⁻¹ A L⁻ᴴ` for [`Pencil::AxBx`], and else `Lᴴ A L`. It takes `n³` operations.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssygst", "dsygst", "chegst", "zhegst"))]
pub fn hegst<T: Field>(
    queue: &Queue,
    pencil: Pencil,
    a: TriMut<T>,
    factor: TriRef<T>,
) -> Result<()> {
    driver::hegst(queue, pencil, a.untyped(), factor.untyped())
}

/// Reduces a real generalized eigenproblem to standard form. It is [`hegst`], by its name for real
/// matrices.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn sygst<T: Real>(
    queue: &Queue,
    pencil: Pencil,
    a: TriMut<T>,
    factor: TriRef<T>,
) -> Result<()> {
    hegst(queue, pencil, a, factor)
}

/// Finds eigenvalues of a pencil of Hermitian matrices, of which `B` is positive definite, and
/// their vectors if they are wanted. `a` and `b` are triangles of order `n`, and `b` is overwritten
/// with its Cholesky factor. The outputs and the result are those of [`heevd`].
///
/// A `B` that is not positive definite is recorded in `status` with its pivot, which tells that
/// failure apart from NaN or an infinity. That member gets unspecified values.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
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

/// Finds eigenpairs of a real symmetric pencil. It is [`hegvd`], by its name for real matrices.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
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
