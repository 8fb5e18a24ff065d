//! Least squares and the pseudo-inverse, from the singular value decomposition.

use super::default_rank::{gelsd_equilibrated, pinv_equilibrated};
use super::gels::check_tolerance;
use super::truncate::reduce_to_square;
use crate::base::Result;
use crate::routines::blas3::driver::gemm;
use crate::routines::elementwise::driver::{convert, copy, dgmm_in_place, set_to_zero};
use crate::routines::factorization::driver::{PivotFailure, Ranks, Status};
use crate::routines::options::Side;
use crate::routines::scaling::driver::RangeScale;
use crate::routines::svd::driver::{AnyTriplets, SvdInput, decompose};
use crate::routines::tridiagonal::op::{ScaleAndSelect, ScaleAndSelectStep};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

/// Finds the smallest `X` among those that minimise `‖A X − B‖`, and the singular values of `A`.
pub(crate) fn gelsd(
    queue: &Queue,
    mut a: AnyMut,
    mut b: AnyMut,
    mut values: AnyMut,
    tolerance: Option<f64>,
    ranks: &mut Ranks,
    status: &mut Status,
) -> Result<()> {
    let (m, n, count, precision) = (a.rows(), a.cols(), a.count(), a.precision());
    span!("gelsd", queue, precision);
    let k = m.min(n);
    a.check("a", queue)?;
    b.check_output("b", queue, m.max(n), b.cols(), count)?;
    values.check_output("values", queue, k, 1, count)?;
    check_tolerance(tolerance, precision)?;
    let mut status = begin_ranks(queue, count, ranks, status)?;
    if a.is_empty() {
        return set_to_zero(queue, b.top(n)?);
    }
    let Some(tolerance) = tolerance else {
        decompose(
            queue,
            SvdInput::Kept(a.rb()),
            AnyTriplets::new(values, None, None),
            status.rb_mut(),
        )?;
        return gelsd_equilibrated(queue, a, b, ranks, status);
    };
    let of_a = RangeScale::whole(queue, a.output())?;
    let of_b = RangeScale::columns(queue, b.rb_mut().top(m)?)?;
    reduce_to_square(queue, a.rb_mut(), b.rb_mut())?;
    // X = (Σ⁺ Vᴴ)ᴴ (Uᴴ B)
    let (u, inverse_vt) =
        inverted_svd(queue, a.leading(k, n), values.rb_mut(), tolerance, ranks, status)?;
    let mut c = queue.scratch(precision, k, b.cols(), count)?;
    gemm(queue, ONE, u.view().adjoint(), b.rb().top(k)?, ZERO, c.view_mut())?;
    let (mut x, mut residuals) = b.split_rows(n)?;
    gemm(queue, ONE, inverse_vt.view().adjoint(), c.view(), ZERO, x.rb_mut())?;
    of_a.undo_solution(queue, &of_b, x)?;
    of_b.undo(queue, residuals.output())?;
    of_a.undo(queue, values.output())
}

/// Writes the pseudo-inverse of `a` to `x`.
pub(crate) fn pinv(
    queue: &Queue,
    a: AnyRef,
    mut x: AnyMut,
    tolerance: Option<f64>,
    ranks: &mut Ranks,
    status: &mut Status,
) -> Result<()> {
    let (m, n, count, precision) = (a.rows(), a.cols(), x.count(), a.precision());
    span!("pinv", queue, precision);
    a.check_input("a", queue, m, n, count)?;
    x.check_size("x", queue, n, m)?;
    check_tolerance(tolerance, precision)?;
    let status = begin_ranks(queue, count, ranks, status)?;
    if x.is_empty() {
        return Ok(());
    }
    let Some(tolerance) = tolerance else { return pinv_equilibrated(queue, a, x, ranks, status) };
    let mut values = queue.scratch(precision.real(), m.min(n), 1, count)?;
    // The working copy is the transpose, which has the shape of `x`: Aᵀ = U Σ Vᴴ.
    copy(queue, a.transpose(), x.rb_mut())?;
    let scale = RangeScale::whole(queue, x.output())?;
    let (u, inverse_vt) =
        inverted_svd(queue, x.rb_mut(), values.view_mut(), tolerance, ranks, status)?;
    gemm(queue, ONE, u.view().conjugate(), inverse_vt.view().conjugate(), ZERO, x.rb_mut())?;
    // A⁺ = s (s A)⁺
    scale.apply(queue, x.output())
}

/// Checks the arguments `ranks` and `status`, clears both, and gives the view of the status.
fn begin_ranks<'s>(
    queue: &Queue,
    count: usize,
    ranks: &mut Ranks,
    status: &'s mut Status,
) -> Result<AnyMut<'s>> {
    ranks.check_output("ranks", queue, count)?;
    let status = status.begin(queue, count, PivotFailure::Singular)?;
    ranks.clear(queue).map(|()| status)
}

/// Decomposes `a`, which it overwrites, and gives `U` and `Σ⁺ Vᴴ`. Values of at most `tolerance`
/// times the largest count as zero.
fn inverted_svd(
    queue: &Queue,
    a: AnyMut,
    mut values: AnyMut,
    tolerance: f64,
    ranks: &mut Ranks,
    status: AnyMut,
) -> Result<(AnyMatrix, AnyMatrix)> {
    let (k, count, precision) = (values.rows(), values.count(), a.precision());
    let scratch = |rows, cols| queue.scratch(precision, rows, cols, count);
    let (mut u, mut vt, mut inverses) =
        (scratch(a.rows(), k)?, scratch(k, a.cols())?, scratch(k, 1)?);
    let out = AnyTriplets::new(values.rb_mut(), Some(u.view_mut()), Some(vt.view_mut()));
    decompose(queue, SvdInput::Overwritten(a), out, status)?;
    let mut real_inverses = queue.scratch(precision.real(), k, 1, count)?;
    queue.launch(ScaleAndSelect {
        step: ScaleAndSelectStep::Invert(tolerance),
        values: values.operand(),
        out: real_inverses.view_mut().output(),
        index: ranks.output(),
    })?;
    convert(queue, real_inverses.view(), inverses.view_mut())?;
    dgmm_in_place(queue, Side::Left, inverses.view(), vt.view_mut()).map(|()| (u, vt))
}
