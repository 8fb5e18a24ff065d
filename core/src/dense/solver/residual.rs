//! Residuals and their backward errors, after Oettli and Prager.

use super::system::{Magnitudes, ScaledSystem, copy_with_rows, zero_scratch};
use crate::base::{Result, c64, host};
use crate::routines::blas1::driver::column_norms;
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::{read_column_norms, scale_columns};
use crate::routines::elementwise::driver::fill;
use crate::routines::scaling::driver::{EXPONENT_ZERO, column_shifts, map, map_to_real};
use crate::routines::scaling::op::PointwiseFunction::{Flush, Ldexp, Magnitude, Ratio};
use crate::runtime::{AnyMatrix, AnyRef, Queue};

/// The residual of a solution of the equilibrated system.
pub(crate) struct Residual {
    /// The residual `B̂ − Â Y`.
    pub whole: AnyMatrix,
    /// The residual without the elements that rounding alone explains. Solving for those too would
    /// put their noise into the small unknowns, step after step.
    pub significant: AnyMatrix,
    /// `|Â| |Y| + |B̂|`, against which the residual is measured.
    pub weights: AnyMatrix,
    /// The largest unknown of each column, in the caller's units up to a factor that its member
    /// shares.
    pub sizes: AnyMatrix,
    /// The errors of each column of each member.
    pub errors: Vec<BackwardError>,
}

/// The backward errors of one column.
#[derive(Clone, Copy)]
pub(crate) struct BackwardError {
    /// The largest ratio of an element of the residual to its weight.
    pub componentwise: f64,
    /// The ratio of the ∞-norms of the residual and of the weights, in the equilibrated system.
    pub normwise: f64,
    /// The largest significant element of the residual.
    pub defect: f64,
}

impl ScaledSystem<'_> {
    /// The exponent, for each member, that brings the largest factor of `C` to 1.
    pub fn common_shift(&self) -> Result<AnyMatrix> {
        let cols = self.scaling.cols.view();
        let mut ones = self.queue.scratch_like(cols)?;
        fill(self.queue, c64::ONE, ones.view_mut())?;
        column_shifts(self.queue, ones.view(), &[(1.0, cols)], EXPONENT_ZERO)
    }

    /// The largest element of each column of `Y`, measured as [`Residual::sizes`] is.
    pub fn sizes(&self, y: AnyRef) -> Result<AnyMatrix> {
        let shift = self.common_shift()?;
        let x = map(self.queue, Ldexp, y, &[(1.0, self.scaling.cols.view()), (1.0, shift.view())])?;
        column_norms(self.queue, Reduction::Max, x.view())
    }

    /// Computes the residual of a solution, and its backward errors. It waits for the queue.
    ///
    /// An unknown that should be zero never gets a correct digit. So in a column that `has_floor`,
    /// each unknown counts in the weights as no less than ε times the largest, in the caller's
    /// units and in the scaled ones.
    pub fn residual(&self, y: AnyRef, has_floor: &[bool]) -> Result<Residual> {
        let (queue, b, sizes) = (self.queue, self.b.view(), self.sizes(y)?);
        let factors = if has_floor.contains(&true) {
            let mut floors = copy_with_rows(queue, sizes.view().transpose(), 1)?;
            scale_columns(queue, has_floor.iter().map(|&has| f64::from(has)), floors.view_mut())?;
            map_to_real(queue, Magnitude, y, &[(self.epsilon, floors.view())])?
        } else {
            map_to_real(queue, Magnitude, y, &[])?
        };
        let (mut whole, mut weights) =
            (copy_with_rows(queue, b, b.rows())?, map_to_real(queue, Magnitude, b, &[])?);
        let magnitudes = Magnitudes { factors: factors.view(), sums: weights.view_mut() };
        self.operator.subtract(queue, false, y, whole.view_mut(), Some(magnitudes))?;
        let significant =
            map(queue, Flush, whole.view(), &[(self.precision().epsilon(), weights.view())])?;
        let defects = read_column_norms(queue, Reduction::Max, significant.view())?;
        let mut residual = Residual { whole, significant, weights, sizes, errors: Vec::new() };

        let of_equations = match self.is_fit.contains(&false) {
            true => ratios(queue, residual.whole.view(), residual.weights.view())?,
            false => Vec::new(),
        };
        let of_fits = match self.is_fit.contains(&true) {
            true => self.normal_ratios(&residual)?,
            false => Vec::new(),
        };
        let error = |(column, defect): (usize, f64)| {
            let all = if self.is_fit[column / b.cols()] { &of_fits } else { &of_equations };
            let Ratios { componentwise, normwise } = all[column];
            BackwardError { componentwise, normwise, defect }
        };
        residual.errors = host::collect(defects.into_iter().enumerate().map(error))?;
        Ok(residual)
    }

    /// The backward errors in the normal equations `Âᴴ R⁻² (B̂ − Â Y) = 0`, in which the rows have
    /// the caller's weights.
    fn normal_ratios(&self, residual: &Residual) -> Result<Vec<Ratios>> {
        let (queue, rows) = (self.queue, (-2.0, self.scaling.rows.view()));
        let shifts = column_shifts(queue, residual.weights.view(), &[rows], EXPONENT_ZERO)?;
        let terms = [rows, (1.0, shifts.view().transpose())];
        // What is left of a fit's residual spreads its rounding errors over all rows.
        let left = map(queue, Ldexp, residual.significant.view(), &terms)?;
        let floors = column_norms(queue, Reduction::Max, left.view())?;
        let weights = map(queue, Ldexp, residual.weights.view(), &terms)?;
        let factors =
            map_to_real(queue, Magnitude, weights.view(), &[(1.0, floors.view().transpose())])?;
        drop((left, weights));
        let size = [self.scaling.cols.rows(), self.b.cols(), self.b.count()];
        let (mut gradient, mut sums) = (
            zero_scratch(queue, self.precision(), size)?,
            zero_scratch(queue, self.precision().real(), size)?,
        );
        let weighted = map(queue, Ldexp, residual.whole.view(), &terms)?;
        let magnitudes = Magnitudes { factors: factors.view(), sums: sums.view_mut() };
        self.operator.subtract(
            queue,
            true,
            weighted.view(),
            gradient.view_mut(),
            Some(magnitudes),
        )?;
        ratios(queue, gradient.view(), sums.view())
    }

    /// `‖b − A x‖₂` of each column of each member, in the caller's units.
    pub fn residual_norms(&self, residual: &Residual) -> Result<Vec<f64>> {
        let back = [(-1.0, self.scaling.rows.view()), (-1.0, self.shifts.view().transpose())];
        let unscaled = map(self.queue, Ldexp, residual.whole.view(), &back)?;
        read_column_norms(self.queue, Reduction::Euclidean, unscaled.view())
    }
}

/// How large one column of a residual is against its weights.
#[derive(Clone, Copy)]
struct Ratios {
    /// The largest ratio of two elements.
    componentwise: f64,
    /// The ratio of the two largest elements.
    normwise: f64,
}
/// Measures each column of a residual `r` against its `weights`. It waits for the queue.
fn ratios(queue: &Queue, r: AnyRef, weights: AnyRef) -> Result<Vec<Ratios>> {
    let each = map_to_real(queue, Ratio, r, &[(1.0, weights)])?;
    let [above, below] =
        [column_norms(queue, Reduction::Max, r)?, column_norms(queue, Reduction::Max, weights)?];
    let whole =
        map_to_real(queue, Ratio, above.view(), &[(1.0, below.view())])?.read_real(queue)?;
    let pairs = read_column_norms(queue, Reduction::Max, each.view())?.into_iter().zip(whole);
    host::collect(pairs.map(|(componentwise, normwise)| Ratios { componentwise, normwise }))
}
