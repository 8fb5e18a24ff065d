//! The steps towards a solution by the SVD: the reduction of a tall problem to a square one, and
//! the truncated SVD.

use crate::base::Result;
use crate::routines::blas3::driver::gemm;
use crate::routines::elementwise::driver::{convert, dgmm_in_place, zero_below_diagonal};
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::{geqrf, ormqr};
use crate::routines::scaling::driver::{map, map_to_real};
use crate::routines::scaling::op::PointwiseFunction;
use crate::routines::svd::driver::{AnyTriplets, SvdInput, decompose};
use crate::runtime::{AnyMatrix, AnyMut, ONE, Queue, ZERO};

/// If `a` is tall, factors `A = Q R`, and leaves `R` with its zeros at the top of `a` and `Qᴴ B` in
/// `b`.
pub(super) fn reduce_to_square(queue: &Queue, mut a: AnyMut, b: AnyMut) -> Result<()> {
    let n = a.cols();
    if a.rows() <= n {
        return Ok(());
    }
    let mut tau = queue.scratch(a.precision(), n, 1, a.count())?;
    geqrf(queue, a.rb_mut(), tau.view_mut())?;
    ormqr(queue, Side::Left, Transpose::Adjoint, a.rb(), tau.view(), b)?;
    zero_below_diagonal(queue, a.leading(n, n))
}

/// The part `U G` of an `m × n` matrix that its larger singular values make up. The columns of `U`
/// and the rows of `G` that belong to the other values are zero, so the pivoted QR of `G` shows the
/// rank at a tolerance of 0.
pub(crate) struct TruncatedSvd {
    /// `m × min(m, n)`.
    pub u: AnyMatrix,
    /// `Uᴴ A`, which is `min(m, n) × n`. That is `Σ Vᴴ` up to rounding. But at full rank
    /// `G Y = Uᴴ B` has the solution of `A Y = B`, whatever errors the SVD has made.
    pub g: AnyMatrix,
}

impl TruncatedSvd {
    /// Decomposes `a`, and drops the singular values up to `tolerance` times
    /// the largest. A member that is not finite is recorded in `status`.
    pub fn new(queue: &Queue, a: AnyMut, tolerance: f64, status: AnyMut) -> Result<Self> {
        let (m, n, count, precision) = (a.rows(), a.cols(), a.count(), a.precision());
        let k = m.min(n);
        let scratch = |rows, cols| queue.scratch(precision, rows, cols, count);
        let (mut u, mut g, mut factors) = (scratch(m, k)?, scratch(k, n)?, scratch(k, 1)?);
        let mut values = queue.scratch(precision.real(), k, 1, count)?;
        let out = AnyTriplets::new(values.view_mut(), Some(u.view_mut()), None);
        decompose(queue, SvdInput::Kept(a.rb()), out, status)?;

        let kept = map(
            queue,
            PointwiseFunction::Flush,
            values.view(),
            &[(tolerance, values.view().leading(1, 1))],
        )?;
        let ones_if_kept =
            map_to_real(queue, PointwiseFunction::Ratio, kept.view(), &[(1.0, kept.view())])?;
        convert(queue, ones_if_kept.view(), factors.view_mut())?;
        dgmm_in_place(queue, Side::Right, factors.view(), u.view_mut())?;
        gemm(queue, ONE, u.view().adjoint(), a.rb(), ZERO, g.view_mut()).map(|()| Self { u, g })
    }
}
