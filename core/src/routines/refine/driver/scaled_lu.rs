//! The first try at a square system: LU with scaled rows, one step of refinement, and a check that
//! most solutions pass at once. The [`CheckedSolve`] op does the same for small matrices.

use PointwiseFunction::{Flush, Ldexp, Magnitude, Ratio};

use crate::backend::Operation;
use crate::backend::tuning::Driver;
use crate::base::{Result, host};
use crate::routines::blas1::driver::{axpy, column_norms};
use crate::routines::blas1::op::Reduction;
use crate::routines::blas3::driver::gemm_or_gemv;
use crate::routines::condition::driver::read_column_norms;
use crate::routines::elementwise::driver::{convert, copy, copy_to_scratch, dgmm_in_place, fill};
use crate::routines::factorization::driver::{Fusing, PivotFailure, Pivots, Status, offer_fused};
use crate::routines::lu::driver::{getrf, getrs};
use crate::routines::options::{Side, Transpose};
use crate::routines::refine::op::{Bounds, CheckedSolve, ERROR_SAMPLES, stable_backward_error};
use crate::routines::scaling::driver::{
    map, map_in_place, map_into, map_to_real, random_scratch, unit_shifts,
};
use crate::routines::scaling::op::PointwiseFunction;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue};

pub(crate) const CHECKED_SOLVE: Driver<Fusing> = Driver::new("checked_solve");

/// The order from which a solve takes far longer than its launches.
const LARGE: usize = 512;

/// Offers the fused op for arguments that have been checked, and says whether the backend took it.
pub(crate) fn offer_checked_solve(
    queue: &Queue,
    a: AnyRef,
    b: AnyRef,
    mut x: AnyMut,
    checks: bool,
    status: &mut Status,
) -> Result<bool> {
    let op = CheckedSolve {
        a: a.broadcast("a", x.count())?.operand(),
        b: b.operand(),
        bounds: checks.then(|| Bounds::new(a.precision(), a.rows())),
        x: x.output(),
        status: status.view_mut().output(),
    };
    let pays = queue.parameters(&CHECKED_SOLVE, op.precision(), op.shape()).fused;
    let is_taken = offer_fused(queue, pays, op)?;
    if is_taken {
        status.mark_written(PivotFailure::Singular);
    }
    Ok(is_taken)
}

/// Factors `P R A = L U`, where `R` gives each row a largest element between 1 and 2. The `n × 1`
/// real `shifts` get the exponents of `R`.
pub(crate) fn factor_scaled(
    queue: &Queue,
    a: AnyRef,
    mut lu: AnyMut,
    pivots: &mut Pivots,
    shifts: AnyMut,
    status: &mut Status,
) -> Result<()> {
    let found = unit_shifts(queue, Reduction::MaxOfParts, a.transpose())?;
    map_into(queue, Ldexp, a, &[(1.0, found.view())], lu.rb_mut())?;
    copy(queue, found.view(), shifts)?;
    getrf(queue, lu, pivots, status)
}

/// A square system with the factors from [`factor_scaled`].
#[derive(Clone, Copy)]
pub(crate) struct ScaledLu<'a> {
    /// The matrix of the system.
    pub a: AnyRef<'a>,
    /// Whether the factors are those of `Aᴴ`.
    pub is_adjoint: bool,
    pub lu: AnyRef<'a>,
    pub pivots: &'a Pivots,
    pub shifts: AnyRef<'a>,
}

impl ScaledLu<'_> {
    /// `X = A⁻¹ X`.
    fn substitute(&self, queue: &Queue, mut x: AnyMut) -> Result<()> {
        // A large solve with a few columns is a long chain of small ops, but with a batch of single
        // columns it is one.
        if x.count() == 1 && x.rows() >= LARGE && x.cols() <= ERROR_SAMPLES {
            let cols = x.cols();
            x = x.transpose().row_blocks(1, 1, cols)?.transpose();
        }
        let scale = |x: AnyMut| map_in_place(queue, Ldexp, x, &[(1.0, self.shifts)]);
        if self.is_adjoint {
            getrs(queue, Transpose::Adjoint, self.lu, self.pivots, x.rb_mut())?;
            scale(x)
        } else {
            scale(x.rb_mut())?;
            getrs(queue, Transpose::No, self.lu, self.pivots, x)
        }
    }

    /// `B − A X`.
    fn residual(&self, queue: &Queue, b: AnyRef, x: AnyRef) -> Result<AnyMatrix> {
        let mut residual = copy_to_scratch(queue, b.into())?;
        gemm_or_gemv(queue, -ONE, self.a, x, ONE, residual.view_mut()).map(|()| residual)
    }

    /// Solves with no refinement, and gives the residual.
    fn solve_once(&self, queue: &Queue, b: AnyRef, mut x: AnyMut) -> Result<AnyMatrix> {
        copy(queue, b, x.rb_mut())?;
        self.substitute(queue, x.rb_mut())?;
        self.residual(queue, b, x.rb())
    }

    /// `X += A⁻¹ residual`.
    fn refine(&self, queue: &Queue, mut residual: AnyMatrix, x: AnyMut) -> Result<()> {
        self.substitute(queue, residual.view_mut())?;
        axpy(queue, ONE, residual.view(), x)
    }

    /// Solves, and takes one step of refinement.
    pub fn solve(&self, queue: &Queue, b: AnyRef, mut x: AnyMut) -> Result<()> {
        self.refine(queue, self.solve_once(queue, b, x.rb_mut())?, x)
    }

    /// Solves, refines, and lists the members that miss one of the [`Bounds`]. The `members` are
    /// those of `x`, or else lie side by side in its only one. It waits for the queue.
    pub fn solve_and_check(
        &self,
        queue: &Queue,
        b: AnyRef,
        mut x: AnyMut,
        members: usize,
    ) -> Result<Vec<usize>> {
        let (n, cols) = (x.rows(), x.cols() * x.count() / members);
        let mut bounds = Bounds::new(x.precision(), n);
        let magnitudes = |a: AnyRef| map_to_real(queue, Magnitude, a, &[]);
        let (mut residual, mut unrefined) = (self.solve_once(queue, b, x.rb_mut())?, None);
        // With many large right-hand sides, a step would cost more than the factorization.
        if n >= LARGE && x.cols() >= 64 {
            bounds.backward_error = stable_backward_error(bounds.epsilon, n);
        } else {
            unrefined = Some(magnitudes(residual.view())?);
            self.refine(queue, residual, x.rb_mut())?;
            residual = self.residual(queue, b, x.rb())?;
        }
        // W = |B| + |A| |X|
        let mut weights = magnitudes(b)?;
        let (of_a, of_x) = (magnitudes(self.a)?, magnitudes(x.rb())?);
        gemm_or_gemv(queue, ONE, of_a.view(), of_x.view(), ONE, weights.view_mut())?;
        drop((of_a, of_x));
        let backward_errors = backward_errors(queue, bounds, residual.view(), weights.view())?;

        // A column of B that is zero has an exact solution. Any other may have met underflow.
        let is_not_zero =
            ones_if_not_zero(queue, column_norms(queue, Reduction::MaxOfParts, b)?.view())?;
        let terms =
            [(bounds.epsilon, weights.view()), (bounds.underflow, is_not_zero.view().transpose())];
        let mut errors = map_to_real(queue, Magnitude, residual.view(), &terms)?;
        if let Some(mut unrefined) = unrefined {
            let stable = [(bounds.backward_error, weights.view())];
            map_in_place(queue, Flush, unrefined.view_mut(), &stable)?;
            axpy(queue, ONE, unrefined.view(), errors.view_mut())?;
        }
        let sizes = column_norms(queue, Reduction::MaxOfParts, x.rb())?;
        map_in_place(queue, Ratio, errors.view_mut(), &[(1.0, sizes.view().transpose())])?;
        let errors = errors.reshaped(n, cols, members)?;
        let shares = column_norms(queue, Reduction::Max, errors.view().transpose())?;
        let changes = self.changes(queue, bounds, shares, x.count())?;

        let worst = |by_column: AnyMatrix, len| {
            read_column_norms(queue, Reduction::Max, by_column.reshaped(len, 1, members)?.view())
        };
        // The samples are within ±1/16.
        let passes = |(error, change): (f64, f64)| {
            error <= bounds.backward_error && 16.0 * change < bounds.change
        };
        let verdicts =
            worst(backward_errors, cols)?.into_iter().zip(worst(changes, ERROR_SAMPLES)?);
        host::collect(
            verdicts.enumerate().filter_map(|(member, found)| (!passes(found)).then_some(member)),
        )
    }

    /// The size of `A⁻¹ δ` for each sample `δ` of each member, which is its column of `shares` with
    /// random signs. The members make up `count` systems.
    fn changes(
        &self,
        queue: &Queue,
        bounds: Bounds,
        mut shares: AnyMatrix,
        count: usize,
    ) -> Result<AnyMatrix> {
        let (precision, n, members) = (self.lu.precision(), shares.rows(), shares.count());
        // No share may have underflowed, or do so when its row is scaled.
        let mut least = queue.scratch_like(self.shifts)?;
        fill(queue, bounds.underflow.into(), least.view_mut())?;
        let power = if self.is_adjoint { 0.0 } else { -1.0 };
        let unscaled = map(queue, Ldexp, least.view(), &[(power, self.shifts)])?;
        let floors = [(1.0, least.view()), (1.0, unscaled.view())];
        map_in_place(queue, Magnitude, shares.view_mut(), &floors)?;

        let mut diagonal = queue.scratch(precision, n, 1, members)?;
        convert(queue, shares.view(), diagonal.view_mut())?;
        let mut samples = random_scratch(queue, precision, n, ERROR_SAMPLES, members)?;
        dgmm_in_place(queue, Side::Left, diagonal.view(), samples.view_mut())?;
        let mut samples = samples.reshaped(n, ERROR_SAMPLES * members / count, count)?;
        self.substitute(queue, samples.view_mut())?;
        column_norms(queue, Reduction::Max, samples.view())
    }
}

/// 1 for each finite element that is not zero, and 0 for a zero.
fn ones_if_not_zero(queue: &Queue, sizes: AnyRef) -> Result<AnyMatrix> {
    map_to_real(queue, Ratio, sizes, &[(1.0, sizes)])
}

/// The componentwise backward error of each column. It misses its bound if a weight is so small
/// that underflow blurs the residual.
fn backward_errors(
    queue: &Queue,
    bounds: Bounds,
    residual: AnyRef,
    weights: AnyRef,
) -> Result<AnyMatrix> {
    let (blur, has_weight) =
        (bounds.backward_error * bounds.underflow, ones_if_not_zero(queue, weights)?);
    let mut errors = map_to_real(queue, Magnitude, residual, &[(blur, has_weight.view())])?;
    map_in_place(queue, Ratio, errors.view_mut(), &[(1.0, weights)])?;
    column_norms(queue, Reduction::Max, errors.view())
}
