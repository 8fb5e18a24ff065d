//! Least squares and the pseudo-inverse, from the singular value decomposition.

use super::Triplets;
use super::gesdd::{Input, decompose};
use crate::blas::{Side, convert, copy, dgmm_in_place, fill, fill_triangle, gemm};
use crate::lapack::counts::check_tolerance;
use crate::lapack::range::RangeScale;
use crate::lapack::status::singular;
use crate::lapack::{Ranks, Status, Transpose, default_rank, geqrf, ormqr};
use crate::op::{Operand, Spectrum, SpectrumStep};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result};

/// Finds the smallest `X` among those that minimise `‖A X − B‖`, for an `m × n` matrix of any rank.
///
/// `b` has `max(m, n)` rows. It holds `B` at its top, and gets `X` there. At full rank, any rows under `X`
/// have the norms of the residuals. `values` gets the singular values, and `a` is overwritten.
///
/// Values of at most `tolerance` times the largest count as zero. With none, the rank is decided on the
/// equilibrated matrix as by [`gelsy`](crate::lapack::gelsy()), and `values` take a decomposition of their own. A member
/// of `a` that holds NaN or an infinity is recorded in `status`.
#[doc(alias("sgelsd", "dgelsd", "cgelsd", "zgelsd", "gelss"))]
pub fn gelsd<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    mut b: MatMut<T>,
    mut values: MatMut<T::Real>,
    tolerance: Option<T::Real>,
    ranks: &mut Ranks,
    status: &mut Status,
) -> Result<()> {
    span!("gelsd", queue, T::PRECISION);
    let (m, n, count) = (a.rows(), a.cols(), a.count());
    let k = m.min(n);
    a.check("a", queue)?;
    b.output("b", queue, [m.max(n), b.cols(), count])?;
    values.output("values", queue, [k, 1, count])?;
    let cut = Cut::begin(queue, count, tolerance, ranks, status)?;
    if a.layout().is_empty() {
        return fill(queue, T::ZERO, b.split_rows(n)?.0);
    }
    if tolerance.is_none() {
        decompose(queue, Input::Kept(a.rb()), Triplets::values(values), &cut.status)?;
        return default_rank::by_svd(queue, a, b, ranks, &cut.status);
    }
    let of_a = RangeScale::whole(queue, a.operand())?;
    let of_b = RangeScale::columns(queue, b.rb_mut().split_rows(m)?.0)?;
    if m > n {
        let mut tau = Matrix::scratch(queue, n, 1, count)?;
        geqrf(queue, a.rb_mut(), tau.view_mut())?;
        ormqr(queue, Side::Left, Transpose::Adjoint, a.rb(), tau.view(), b.rb_mut())?;
        fill_triangle(queue, T::ZERO, a.rb_mut().leading(n, n).lower().unit())?;
    }
    // X = (Σ⁺ Vᴴ)ᴴ (Uᴴ B)
    let [u, vt] = cut.factors(queue, Input::Spent(a.leading(k, n)), values.rb_mut())?;
    let mut c = Matrix::scratch(queue, k, b.cols(), count)?;
    gemm(queue, T::ONE, u.view().adjoint(), b.rb().split_rows(k)?.0, T::ZERO, c.view_mut())?;
    let (mut x, residuals) = b.split_rows(n)?;
    gemm(queue, T::ONE, vt.view().adjoint(), c.view(), T::ZERO, x.rb_mut())?;
    of_a.undo_solution(queue, &of_b, x)?;
    of_b.undo(queue, residuals.operand())?;
    of_a.undo(queue, values.operand())
}

/// Writes the pseudo-inverse of an `m × n` matrix to `x`, which is `n × m`. The other arguments are those of
/// [`gelsd`].
#[doc(alias("pseudo_inverse", "moore_penrose"))]
pub fn pinv<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    mut x: MatMut<T>,
    tolerance: Option<T::Real>,
    ranks: &mut Ranks,
    status: &mut Status,
) -> Result<()> {
    span!("pinv", queue, T::PRECISION);
    let (m, n, count) = (a.rows(), a.cols(), x.count());
    a.input("a", queue, [m, n, count])?;
    x.check_size("x", queue, n, m)?;
    let cut = Cut::begin(queue, count, tolerance, ranks, status)?;
    if x.layout().is_empty() {
        return Ok(());
    }
    if tolerance.is_none() {
        return default_rank::pseudoinverse(queue, a, x, ranks, &cut.status);
    }
    let mut values = Matrix::scratch(queue, m.min(n), 1, count)?;
    // The working copy is the transpose, which has the shape of `x`: Aᵀ = U Σ Vᴴ.
    copy(queue, a.transpose(), x.rb_mut())?;
    let scale = RangeScale::<T::Real>::whole(queue, x.operand())?;
    let [u, vt] = cut.factors(queue, Input::Spent(x.rb_mut()), values.view_mut())?;
    gemm(queue, T::ONE, u.view().conjugate(), vt.view().conjugate(), T::ZERO, x.rb_mut())?;
    // A⁺ = s (s A)⁺
    scale.apply(queue, x.operand())
}

/// Where the singular values are cut off, and what records that.
struct Cut {
    tolerance: f64,
    ranks: Operand,
    status: Operand,
}

impl Cut {
    /// Checks the last arguments, and then clears the outputs among them.
    fn begin<R: crate::Real>(
        queue: &Queue,
        count: usize,
        tolerance: Option<R>,
        ranks: &mut Ranks,
        status: &mut Status,
    ) -> Result<Self> {
        check_tolerance(tolerance)?;
        let tolerance = tolerance.map_or(0.0, Into::into);
        ranks.check_output("ranks", queue, count)?;
        status.begin(queue, count, singular)?;
        ranks.clear(queue)?;
        Ok(Self { tolerance, ranks: ranks.operand(), status: status.operand() })
    }

    /// `U` and `Σ⁺ Vᴴ`.
    fn factors<T: Field>(
        self,
        queue: &Queue,
        input: Input<T>,
        mut values: MatMut<T::Real>,
    ) -> Result<[Matrix<T>; 2]> {
        let (k, count, a) = (values.rows(), values.count(), input.view());
        let room = |rows, cols| Matrix::<T>::scratch(queue, rows, cols, count);
        let (mut u, mut vt, mut inverses) = (room(a.rows(), k)?, room(k, a.cols())?, room(k, 1)?);
        let out =
            Triplets::values(values.rb_mut()).with_left(u.view_mut()).with_right(vt.view_mut());
        decompose(queue, input, out, &self.status)?;
        let (step, mut reals) =
            (SpectrumStep::Invert(self.tolerance), Matrix::<T::Real>::scratch(queue, k, 1, count)?);
        let (values, out) = (values.operand(), reals.view_mut().operand());
        queue.launch(Spectrum { step, values, out, index: self.ranks })?;
        convert(queue, reals.view(), inverses.view_mut())?;
        dgmm_in_place(queue, Side::Left, inverses.view(), vt.view_mut()).map(|()| [u, vt])
    }
}
