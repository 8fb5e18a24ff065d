//! The first try at a square system: LU with scaled rows, one step of refinement, and a check that
//! most solutions pass at once. The [`CheckedSolve`] op does the same for small matrices.

use PointwiseFunction::{Ldexp, Magnitude, Ratio};

use crate::backend::Operation;
use crate::backend::tuning::Driver;
use crate::base::{Result, host};
use crate::routines::blas1::driver::{axpy, column_norms};
use crate::routines::blas1::op::Reduction;
use crate::routines::blas3::driver::gemm_or_gemv;
use crate::routines::condition::driver::read_column_norms;
use crate::routines::elementwise::driver::{convert, dgmm_in_place};
use crate::routines::elementwise::driver::{copy, copy_to_scratch};
use crate::routines::factorization::driver::{Fusing, PivotFailure, Pivots, Status, offer_fused};
use crate::routines::lu::driver::{getrf, getrs};
use crate::routines::options::Side;
use crate::routines::options::Transpose;
use crate::routines::refine::op::{Bounds, CheckedSolve, ERROR_SAMPLES};
use crate::routines::scaling::driver::{
    map_in_place, map_into, map_to_real, random_scratch, unit_shifts,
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

    /// Solves, and takes one step of refinement.
    ///
    /// With many large right-hand sides the step would cost more than the factorization, so it is
    /// left out if the solution `will_be_checked`.
    pub fn solve(
        &self,
        queue: &Queue,
        b: AnyRef,
        mut x: AnyMut,
        will_be_checked: bool,
    ) -> Result<()> {
        copy(queue, b, x.rb_mut())?;
        self.substitute(queue, x.rb_mut())?;
        if will_be_checked && b.rows() >= LARGE && b.cols() >= 64 {
            return Ok(());
        }
        let mut step = self.residual(queue, b, x.rb())?;
        self.substitute(queue, step.view_mut())?;
        axpy(queue, ONE, step.view(), x)
    }

    /// Lists the members whose solution misses one of the [`Bounds`]. It waits for the queue.
    pub fn unsettled(&self, queue: &Queue, b: AnyRef, x: AnyRef) -> Result<Vec<usize>> {
        let (precision, n, count) = (x.precision(), x.rows(), x.count());
        let bounds = Bounds::new(precision, n);
        let magnitudes = |a| map_to_real(queue, Magnitude, a, &[]);
        // W = |B| + |A| |X|
        let (residual, mut weights) = (self.residual(queue, b, x)?, magnitudes(b)?);
        gemm_or_gemv(
            queue,
            ONE,
            magnitudes(self.a)?.view(),
            magnitudes(x)?.view(),
            ONE,
            weights.view_mut(),
        )?;
        let ratios = map_to_real(queue, Ratio, residual.view(), &[(1.0, weights.view())])?;
        let backward_errors = column_norms(queue, Reduction::Max, ratios.view())?;
        drop(ratios);

        // A column of B that is zero has an exact solution. Any other may have met underflow.
        let largest = column_norms(queue, Reduction::MaxOfParts, b)?;
        let is_not_zero = map_to_real(queue, Ratio, largest.view(), &[(1.0, largest.view())])?;
        let terms =
            [(bounds.epsilon, weights.view()), (bounds.underflow, is_not_zero.view().transpose())];
        let mut errors = map_to_real(queue, Magnitude, residual.view(), &terms)?;
        let sizes = column_norms(queue, Reduction::MaxOfParts, x)?;
        map_in_place(queue, Ratio, errors.view_mut(), &[(1.0, sizes.view().transpose())])?;
        let mut shares = queue.scratch(precision, n, 1, count)?;
        convert(
            queue,
            column_norms(queue, Reduction::Max, errors.view().transpose())?.view(),
            shares.view_mut(),
        )?;
        let mut samples = random_scratch(queue, precision, n, ERROR_SAMPLES, count)?;
        dgmm_in_place(queue, Side::Left, shares.view(), samples.view_mut())?;
        self.substitute(queue, samples.view_mut())?;
        let changes = column_norms(queue, Reduction::Max, samples.view())?;

        let [backward_errors, changes] = [backward_errors, changes]
            .map(|by_column| read_column_norms(queue, Reduction::Max, by_column.view()));
        // The samples are within ±1/16.
        let passes = |(error, change): (f64, f64)| {
            error <= bounds.backward_error && 16.0 * change < bounds.change
        };
        let verdicts = backward_errors?.into_iter().zip(changes?).map(passes);
        host::collect(
            verdicts.enumerate().filter_map(|(member, passes)| (!passes).then_some(member)),
        )
    }
}
