//! The eigenvalues, Schur form and eigenvectors of a matrix that need not be symmetric.
//!
//! A real matrix stays real. Its Schur form is then triangular but for a 2 × 2 block for each pair of
//! conjugate eigenvalues, whose diagonal elements are equal and whose other two differ in sign.

pub(crate) mod driver;
mod host;
mod launch;

#[allow(unsafe_code)]
pub(crate) mod op;

pub use driver::{Balance, Balancing};

use self::driver::SchurProblem;
use crate::base::{Field, Result};
use crate::families::Family;
use crate::routines::factorization::driver::Status;
use crate::routines::options::Side;
use crate::runtime::{MatMut, MatRef, Purpose, Queue};

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::HSEQR.space(), driver::TREVC.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("gpu.toml"), include_str!("default.toml")],
};

/// Finds the eigenvalues of a square matrix, and its left and right eigenvectors if they are wanted:
/// `A v = λ v` and `uᴴ A = λ uᴴ`.
///
/// The matrix is balanced first, and is left as it was. `values` is a complex column, in which a
/// conjugate pair of a real matrix comes with the positive imaginary part first. Each vector has length
/// one, and its largest element is real. A real matrix has the real and imaginary parts of the first
/// vector of a pair in that pair's two columns, as in LAPACK. [`linalg::eig`](crate::linalg::eig) gives
/// complex vectors.
///
/// It waits if the order is above 128. Arguments that do not fit each other give `InvalidArgument`. A
/// member that is not finite, or does not converge, gets NaN for its values and an error in `status`.
#[doc(alias("sgeev", "dgeev", "cgeev", "zgeev"))]
pub fn geev<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    values: MatMut<T::Complex>,
    left: Option<MatMut<T>>,
    right: Option<MatMut<T>>,
    status: &mut Status,
) -> Result<()> {
    let vectors = [left.map(MatMut::untyped), right.map(MatMut::untyped)];
    driver::geev(queue, a.untyped(), values.untyped(), vectors, status)
}

/// Finds the Schur form of a square matrix, `A = Z T Zᴴ`, with a unitary `Z` if that is wanted.
///
/// `T` overwrites `A`, and the complex column `values` gets its eigenvalues in order. [`trsen`] changes
/// that order.
///
/// It waits, and fails, as [`geev`] does.
#[doc(alias("sgees", "dgees", "cgees", "zgees", "schur"))]
pub fn gees<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    values: MatMut<T::Complex>,
    z: Option<MatMut<T>>,
    status: &mut Status,
) -> Result<()> {
    driver::gees(queue, a.untyped(), values.untyped(), z.map(MatMut::untyped), status)
}

/// Reorders a Schur form so that the `selected` eigenvalues come first, and gives their number for each
/// member. The leading columns of `Z` then span their invariant subspace.
///
/// `selected` has a mark for each row of each member in turn, and marking one of a conjugate pair
/// selects both. `T` must have zeros under its blocks. It becomes `Qᴴ T Q`, any `Z` becomes `Z Q`, and
/// `values` gets the eigenvalues in their new order.
///
/// It waits. Arguments that do not fit each other give `InvalidArgument`. Blocks of a real matrix that
/// are too near each other to be exchanged stably give [`Inaccurate`](crate::Error::Inaccurate), and
/// leave that member a Schur form that is partly reordered.
#[doc(alias("strsen", "dtrsen", "ctrsen", "ztrsen", "trexc", "ordschur"))]
pub fn trsen<T: Field>(
    queue: &Queue,
    t: MatMut<T>,
    selected: &[bool],
    values: MatMut<T::Complex>,
    z: Option<MatMut<T>>,
) -> Result<Vec<usize>> {
    driver::trsen(queue, t.untyped(), selected, values.untyped(), z.map(MatMut::untyped))
}

/// Finds the Schur form of an upper Hessenberg matrix, `H = Q T Qᴴ`.
///
/// `T` overwrites `H`, of which nothing under the subdiagonal is read. Any `Z` becomes `Z Q`, so it
/// starts as the identity or as the `Q` of [`orghr`](crate::lapack::orghr).
///
/// It waits, and fails, as [`geev`] does.
#[doc(alias("shseqr", "dhseqr", "chseqr", "zhseqr"))]
pub fn hseqr<T: Field>(
    queue: &Queue,
    h: MatMut<T>,
    values: MatMut<T::Complex>,
    z: Option<MatMut<T>>,
    status: &mut Status,
) -> Result<()> {
    let z = z.map(MatMut::untyped);
    let problem = SchurProblem { a: h.untyped(), wants_form: true, values: values.untyped(), z };
    driver::hseqr(queue, problem, status)
}

/// Finds the eigenvalues that [`hseqr`] would, to the bit, with less work. It leaves `H` unspecified.
///
/// It waits, and fails, as [`geev`] does.
pub fn hseqr_values<T: Field>(
    queue: &Queue,
    h: MatMut<T>,
    values: MatMut<T::Complex>,
    status: &mut Status,
) -> Result<()> {
    let problem =
        SchurProblem { a: h.untyped(), wants_form: false, values: values.untyped(), z: None };
    driver::hseqr(queue, problem, status)
}

/// Multiplies the square `V` by the right or left eigenvectors of a Schur form. If `V` holds the Schur
/// vectors it gets the eigenvectors of the original matrix, and if it is the identity those of `T`.
///
/// The vectors are packed as [`geev`] packs them, and the largest `|re| + |im|` of each is one. They are
/// scaled on the way so that none overflows, however near the eigenvalues are to each other.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("strevc", "dtrevc", "ctrevc", "ztrevc", "trevc3"))]
pub fn trevc<T: Field>(queue: &Queue, side: Side, t: MatRef<T>, v: MatMut<T>) -> Result<()> {
    driver::trevc(queue, side, t.untyped(), v.untyped())
}

/// Balances a square matrix in place, `A = D⁻¹ Pᵀ A P D`, and returns that similarity.
///
/// `D` holds powers of two, so the eigenvalues stay exactly as they were. The norms that it evens out
/// include the diagonal, so that a nearly triangular matrix keeps accurate eigenvectors.
///
/// It does not wait. A matrix that is not square gives `InvalidArgument`.
#[doc(alias("sgebal", "dgebal", "cgebal", "zgebal"))]
pub fn gebal<T: Field>(queue: &Queue, a: MatMut<T>, job: Balance) -> Result<Balancing> {
    driver::gebal(queue, a.untyped(), job, Purpose::Integers)
}

/// Makes the right or left eigenvectors of a matrix that [`gebal`] balanced those of the original one:
/// `V = P D V` or `V = P D⁻¹ V`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgebak", "dgebak", "cgebak", "zgebak"))]
pub fn gebak<T: Field>(
    queue: &Queue,
    balancing: &Balancing,
    side: Side,
    v: MatMut<T>,
) -> Result<()> {
    driver::gebak(queue, balancing, side, v.untyped())
}
