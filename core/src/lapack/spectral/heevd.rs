//! Eigenvalues and eigenvectors of a Hermitian or a tridiagonal matrix.

use super::falling::Falling;
use super::scaling::Scaling;
use super::{Eigenpairs, Working, check_diagonals, joined};
use crate::lapack::range::RangeScale;
use crate::lapack::reduce::Tridiagonal;
use crate::lapack::symmetry::check_triangle;
use crate::lapack::{Stages, Status, fused};
use crate::op::Operand;
use crate::{Field, MatMut, MatRef, Queue, Result, TriRef};

/// Finds eigenvalues of a symmetric or Hermitian matrix, and orthonormal vectors if they are wanted:
/// `A Z = Z Λ`. It says how it reduced the matrix.
///
/// A member that holds NaN or an infinity is recorded in `status`, and gets NaN for its values. So is one of a
/// batch on which the QR iteration gives up. The small values of a graded matrix keep their digits, in whatever order its
/// rows are. The scratch is about `n²` elements, and `2.5 n²` with vectors.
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
    mut out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<Stages> {
    span!("heevd", queue, T::PRECISION);
    let (n, count) = (check_triangle("a", queue, &a)?, out.count());
    let each = a.with_view(a.view.broadcast("a", count)?);
    let (shape, status) = (each.view.factor_shape(), out.begin(queue, n, status)?);
    if let Some(out) = out.fused(&status)
        && fused::decompose::<T>(queue, each.hermitian().operand(), out)?
    {
        return Ok(Stages::One);
    }
    let stages = out.stages.unwrap_or_else(|| Stages::of::<T>(queue, "syevd", shape));
    if n > 0 && count > 0 {
        queue.with_rehearsal(rehearsal_of(&out, stages), &a.operand(), |queue| {
            let mut a = Working::new(queue, a.hermitian(), count)?;
            solve(queue, a.view_mut(), None, &mut out, stages, &status)
        })?;
    }
    Ok(stages)
}

/// Each of these needs other kernels.
pub(super) fn rehearsal_of<T: Field>(out: &Eigenpairs<T>, stages: Stages) -> &'static str {
    let names = [["syevd values", "syevd"], ["syevd values in two", "syevd in two"]];
    names[usize::from(stages == Stages::Two)][usize::from(out.vectors.is_some())]
}

/// Solves a matrix that has both triangles, is not empty, and may be overwritten. The values are those from
/// before any `earlier` scaling.
pub(super) fn solve<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    earlier: Option<&RangeScale<T::Real>>,
    out: &mut Eigenpairs<T>,
    stages: Stages,
    status: &Operand,
) -> Result<()> {
    let scaling = Scaling::apply(queue, a.rb_mut(), Scaling::<T::Real>::FOR_REDUCTION, status)?;
    let order = Falling::sort_hermitian(queue, a.rb_mut())?;
    let (reduced, diagonals) = Tridiagonal::new(queue, a, stages)?;
    let unscale = |mut values: MatMut<T::Real>| {
        scaling.undo(queue, values.rb_mut())?;
        earlier.map_or(Ok(()), |earlier| earlier.undo(queue, values.operand()))
    };
    out.solve(queue, diagonals, &unscale, status)?;
    out.vectors.iter_mut().try_for_each(|z| {
        reduced.q()?.apply(queue, z.rb_mut())?;
        order.undo(queue, z.rb_mut())
    })
}

/// [`heevd`] for the real symmetric tridiagonal matrix with the diagonal `d`, and `e` beside it.
#[doc(alias("sstedc", "dstedc", "cstedc", "zstedc", "stevd", "stebz", "sterf"))]
pub fn stedc<T: Field>(
    queue: &Queue,
    d: MatRef<T::Real>,
    e: MatRef<T::Real>,
    mut out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<()> {
    span!("stedc", queue, T::PRECISION);
    let (n, count) = (check_diagonals(queue, [d, e], out.count())?, out.count());
    let status = out.begin(queue, n, status)?;
    match n > 0 && count > 0 {
        true => out.solve(queue, joined(queue, [d, e], count)?, &|_| Ok(()), &status),
        false => Ok(()),
    }
}
