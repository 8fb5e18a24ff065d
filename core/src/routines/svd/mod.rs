//! The singular value decomposition.

pub(crate) mod driver;

pub use self::gesdd as gesvd;

pub use driver::Triplets;

use crate::base::{Field, Result};
use crate::families::Family;
use crate::routines::factorization::driver::Status;
use crate::routines::reduction::driver::Stages;
use crate::runtime::{MatRef, Queue};

pub(crate) const FAMILY: Family = Family { drivers: &[], variants: &[], tables: &[] };

/// Finds the singular values of a matrix of any shape, and whichever of its vectors are wanted:
/// `A = U Σ Vᴴ`. `out` says what is wanted and where it goes. It returns whether the reduction took
/// one stage or two.
///
/// A member that holds NaN or an infinity is recorded in `status`, and gets NaN for its values. So
/// is a member of a batch on which the QR iteration gives up. A matrix that is far from square is
/// first factored by QR. The scratch is a copy of `A`, and up to `3 k²` elements for `k` values.
///
/// It waits only on a hybrid queue. Arguments that do not fit each other give `InvalidArgument`.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Status, Triplets}};
/// # let queue = Queue::open("cpu")?;
/// let a = Matrix::from_column_major(&queue, 2, 1, &[3.0, 4.0])?;
/// let (mut s, mut u) = (Matrix::zeros(&queue, 1, 1)?, Matrix::zeros(&queue, 2, 2)?);
/// let out = Triplets::values(s.view_mut()).with_left(u.view_mut());
/// lapack::gesdd(&queue, a.view(), out, &mut Status::new(&queue, 1)?)?;
/// assert_eq!(s.to_column_major()?, [5.0]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias(
    "sgesdd", "dgesdd", "cgesdd", "zgesdd", "sgesvd", "dgesvd", "cgesvd", "zgesvd", "svd"
))]
pub fn gesdd<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    out: Triplets<T>,
    status: &mut Status,
) -> Result<Stages> {
    driver::gesdd(queue, a.untyped(), out.untyped(), status)
}

/// Finds the SVD of a real upper bidiagonal matrix, with the outputs and the status of [`gesdd`].
/// `d` is the `n × 1` diagonal, and `e` the `(n − 1) × 1` superdiagonal.
///
/// Without vectors, the values keep their digits however small they are. With vectors, the values
/// of a graded matrix still do.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sbdsdc", "dbdsdc", "bdsqr"))]
pub fn bdsdc<T: Field>(
    queue: &Queue,
    d: MatRef<T::Real>,
    e: MatRef<T::Real>,
    out: Triplets<T>,
    status: &mut Status,
) -> Result<()> {
    driver::bdsdc(queue, T::PRECISION, d.untyped(), e.untyped(), out.untyped(), status)
}
