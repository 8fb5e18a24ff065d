//! The singular value decomposition.

use super::falling::Falling;
use super::scaling::Scaling;
use super::{Triplets, Working, check_diagonals, conquer, joined};
use crate::blas::{Side, fill};
use crate::lapack::fused::{self, Spectral};
use crate::lapack::qr::set_to_identity;
use crate::lapack::reduce::Bidiagonal;
use crate::lapack::{Stages, Status, Transpose, geqrf, ormqr};
use crate::op::Operand;
use crate::tuning::driver_param;
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result};

/// Finds the singular values of a matrix of any shape, and whichever of its vectors are wanted:
/// `A = U Σ Vᴴ`. It says how it reduced the matrix.
///
/// A member that holds NaN or an infinity is recorded in `status`, and gets NaN for its values. So is one of a
/// batch on which the QR iteration gives up. A matrix that is far from square is first factored by QR. The scratch is a copy of `A`, and up
/// to `3 k²` elements for `k` values.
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
    span!("gesdd", queue, T::PRECISION);
    a.check("a", queue)?;
    let a = a.broadcast("a", out.values.count())?;
    let status = out.begin(queue, [a.rows(), a.cols()], status)?;
    decompose(queue, Input::Kept(a), out, &status)
}

/// A matrix to decompose.
pub(super) enum Input<'a, T> {
    /// One that must be left as it is.
    Kept(MatRef<'a, T>),
    /// One that serves as the working copy.
    Spent(MatMut<'a, T>),
}

impl<T: Field> Input<'_, T> {
    pub fn view(&self) -> MatRef<'_, T> {
        match self {
            Self::Kept(a) => *a,
            Self::Spent(a) => a.rb(),
        }
    }

    fn transpose(self) -> Self {
        match self {
            Self::Kept(a) => Self::Kept(a.transpose()),
            Self::Spent(a) => Self::Spent(a.transpose()),
        }
    }
}

/// The same for arguments that have been checked.
pub(super) fn decompose<T: Field>(
    queue: &Queue,
    input: Input<T>,
    out: Triplets<T>,
    status: &Operand,
) -> Result<Stages> {
    let is_wide = input.view().rows() < input.view().cols();
    let (mut input, mut out) =
        if is_wide { (input.transpose(), out.transpose()) } else { (input, out) };
    let a = input.view();
    let vectors = [&out.right, &out.left].map(|own| own.as_ref().map(MatMut::operand));
    let whole =
        Spectral { first: 0, values: out.values.operand(), vectors, status: status.clone() };
    if out.stages.is_none() && fused::decompose::<T>(queue, a.operand(), whole)? {
        return Ok(Stages::One);
    }
    let stages = out.stages.unwrap_or_else(|| Stages::of::<T>(queue, "gesdd", a.factor_shape()));
    if let Some(u) = &mut out.left {
        // Beside and under the vectors of the bidiagonal matrix is the identity.
        let (m, n, cols) = (a.rows(), a.cols(), u.cols());
        fill(queue, T::ZERO, u.rb_mut().block(n..m, 0..n)?)?;
        set_to_identity(queue, u.rb_mut(), n..cols)?;
    }
    if !a.layout().is_empty() {
        let names = [["gesdd values", "gesdd"], ["gesdd values in two", "gesdd in two"]];
        let has_vectors = out.left.is_some() || out.right.is_some();
        let name = names[usize::from(stages == Stages::Two)][usize::from(has_vectors)];
        queue.with_rehearsal(name, &a.operand(), |queue| match &mut input {
            Input::Kept(a) => {
                let mut working = Working::new(queue, *a, a.count())?;
                of_tall(queue, working.view_mut(), &mut out, stages, status)
            }
            Input::Spent(a) => of_tall(queue, a.rb_mut(), &mut out, stages, status),
        })?;
    }
    Ok(stages)
}

fn of_tall<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    out: &mut Triplets<T>,
    stages: Stages,
    status: &Operand,
) -> Result<()> {
    let (m, n, count) = (a.rows(), a.cols(), a.count());
    let tall = driver_param(queue, "gesdd", T::PRECISION, a.factor_shape(), "tall");
    let scaling = Scaling::apply(queue, a.rb_mut(), Scaling::<T::Real>::FOR_REDUCTION, status)?;
    if m > n && tall.is_some_and(|percent| m * 100 >= n.saturating_mul(percent)) {
        let mut tau = Matrix::scratch(queue, n, 1, count)?;
        geqrf(queue, a.rb_mut(), tau.view_mut())?;
        let mut r = Working::new(queue, a.rb().leading(n, n).upper(), count)?;
        by_reduction(queue, r.view_mut(), out, stages, status)?;
        if let Some(u) = &mut out.left {
            ormqr(queue, Side::Left, Transpose::No, a.rb(), tau.view(), u.rb_mut())?;
        }
    } else {
        by_reduction(queue, a, out, stages, status)?;
    }
    scaling.undo(queue, out.values.rb_mut())
}

/// Decomposes a scaled matrix, whose rows are the first of `U`.
fn by_reduction<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    out: &mut Triplets<T>,
    stages: Stages,
    status: &Operand,
) -> Result<()> {
    let (m, n) = (a.rows(), a.cols());
    let columns = Falling::sort_rows(queue, a.rb_mut().transpose())?;
    // Tables have a matrix with more rows than this factored by QR first.
    let rows = (m <= 4 * n).then(|| Falling::sort_rows(queue, a.rb_mut())).transpose()?;
    let (reduced, diagonals) = Bidiagonal::new(queue, a, stages)?;
    of_diagonals(queue, diagonals, out, status)?;
    if let Some(u) = &mut out.left {
        let mut u = u.rb_mut().leading(m, m);
        reduced.q()?.apply(queue, u.rb_mut())?;
        rows.map_or(Ok(()), |rows| rows.undo(queue, u))?;
    }
    out.right.iter_mut().try_for_each(|v| {
        reduced.p()?.apply(queue, v.rb_mut())?;
        columns.undo(queue, v.rb_mut())
    })
}

fn of_diagonals<T: Field>(
    queue: &Queue,
    diagonals: Matrix<T::Real>,
    out: &mut Triplets<T>,
    status: &Operand,
) -> Result<()> {
    let n = diagonals.rows();
    let vectors = [&mut out.right, &mut out.left]
        .map(|own| own.as_mut().map(|own| own.rb_mut().leading(n, n)));
    conquer::solve(queue, (diagonals, true), 0, out.values.rb_mut(), vectors, status)
}

/// [`gesdd`] for the real upper bidiagonal matrix with the diagonal `d`, and `e` above it.
///
/// Values that are found alone keep their digits however small they are. With vectors, those of a graded
/// matrix do.
#[doc(alias("sbdsdc", "dbdsdc", "bdsqr"))]
pub fn bdsdc<T: Field>(
    queue: &Queue,
    d: MatRef<T::Real>,
    e: MatRef<T::Real>,
    mut out: Triplets<T>,
    status: &mut Status,
) -> Result<()> {
    span!("bdsdc", queue, T::PRECISION);
    let count = out.values.count();
    let n = check_diagonals(queue, [d, e], count)?;
    let status = out.begin(queue, [n, n], status)?;
    match n > 0 && count > 0 {
        true => of_diagonals(queue, joined(queue, [d, e], count)?, &mut out, &status),
        false => Ok(()),
    }
}
