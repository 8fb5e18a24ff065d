//! Solvers that refine their solution: from factors in low precision, or with a check of its
//! errors.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

pub use driver::{Correction, Fallback, Refined, Refinement};

use crate::base::{Field, Result};
use crate::families::Family;
use crate::routines::factorization::driver::{Pivots, Status};
use crate::runtime::{MatMut, MatRef, Queue, TriMut};

pub(crate) const FAMILY: Family = Family {
    drivers: &[
        driver::GESV_REFINE.space(),
        driver::POSV_REFINE.space(),
        driver::CHECKED_SOLVE.space(),
    ],
    variants: launch::VARIANTS,
    tables: &[include_str!("gpu.toml"), include_str!("default.toml")],
};

/// Solves `A X = B` by LU in low precision and iterative refinement, where `A` is `n × n`, and `B`
/// and `X` are `n × r`. It returns how each member was solved.
///
/// `a` is only read, unless refinement fails for a member. Then that member is solved as by
/// [`gesv`](crate::lapack::gesv), and `a`, `pivots` and `status` hold its factors. The pivots of
/// other members are those of a scaled copy in single precision, which is most of the scratch.
///
/// It waits for the queue. Arguments that do not fit each other give `InvalidArgument`.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Pivots, Refinement, Status, Updates}};
/// # let queue = Queue::open("cpu")?;
/// let mut a = Matrix::from_row_major(&queue, 2, 2, &[0.3, 0.1, 0.1, 0.7])?;
/// let b = Matrix::from_column_major(&queue, 2, 1, &[0.4, 0.8])?;
/// let mut x = Matrix::zeros(&queue, 2, 1)?;
/// let (mut pivots, mut status) = (Pivots::new(&queue, 2, 1)?, Status::new(&queue, 1)?);
/// let (a, how) = (a.view_mut(), Refinement::default().with_updates(Updates::F16));
/// let refined =
///     lapack::gesv_refine(&queue, a, &mut pivots, b.view(), x.view_mut(), &mut status, how)?;
/// assert_eq!(refined[0].fallback, None);
/// assert!(x.to_column_major()?.iter().all(|&x| f64::abs(x - 1.0) < 1e-14));
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("dsgesv", "zcgesv", "dhgesv", "gesv-refine"))]
pub fn gesv_refine<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    pivots: &mut Pivots,
    b: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
    refinement: Refinement,
) -> Result<Vec<Refined>> {
    driver::gesv_refine(queue, a.untyped(), pivots, b.untyped(), x.untyped(), status, refinement)
}

/// Solves `A X = B` as [`gesv_refine`] does, but by Cholesky, for a triangle of a Hermitian
/// positive definite matrix. A member for which refinement fails is solved as by
/// [`posv`](crate::lapack::posv).
///
/// It waits for the queue. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("dsposv", "zcposv", "posv-refine"))]
pub fn posv_refine<T: Field>(
    queue: &Queue,
    a: TriMut<T>,
    b: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
    refinement: Refinement,
) -> Result<Vec<Refined>> {
    driver::posv_refine(queue, a.untyped(), b.untyped(), x.untyped(), status, refinement)
}
