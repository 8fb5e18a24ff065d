//! The refinement of some columns of every member, in step.
//!
//! Each column decides for itself when to stop, and is then multiplied by zeros, so that its result
//! does not depend on the others.

use super::gmres::{Goal, gmres_cycle};
use super::options::{Correction, Fallback, Refined};
use super::system::LowPrecisionSystem;
use crate::base::{Result, host, max_or_nan};
use crate::routines::blas1::driver::axpy;
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::{normalizing_power, read_column_norms, scale_columns};
use crate::routines::elementwise::driver::{copy, dgmm, dgmm_in_place, set_to_zero};
use crate::routines::options::Side;
use crate::runtime::{AnyMut, AnyRef, ONE, Queue};

/// The corrections that may fail to halve a column's error.
const MOST_STALLS: usize = 1;

/// When refinement stops.
#[derive(Clone, Copy)]
pub(super) struct StoppingRule {
    /// The backward error at which a column has converged.
    pub tolerance: f64,
    /// The iterations after which a column gives up.
    pub iterations: usize,
}

/// The progress of one right-hand side.
#[derive(Clone, Copy)]
struct Column {
    is_active: bool,
    /// The backward error, as a multiple of the tolerance.
    error: f64,
    iterations: usize,
    stalls: usize,
    fallback: Option<Fallback>,
}

impl Column {
    /// Takes the error after another correction, and decides whether to go on.
    fn judge(&mut self, error: f64, limits: StoppingRule) {
        self.stalls += usize::from(error > self.error / 2.0);
        self.error = error;
        let is_spent = self.stalls > MOST_STALLS || self.iterations >= limits.iterations;
        self.fallback = match error {
            ..=1.0 => None,
            _ if error.is_nan() => Some(Fallback::Range),
            _ => is_spent.then_some(Fallback::Convergence),
        };
        self.is_active = error > 1.0 && self.fallback.is_none();
    }
}

/// Solves for `x` in the members that have not fallen back, and adds to their reports.
pub(super) fn refine_columns(
    queue: &Queue,
    system: &LowPrecisionSystem,
    b: AnyRef,
    mut x: AnyMut,
    limits: StoppingRule,
    reports: &mut [Refined],
) -> Result<()> {
    let (n, width, count) = (x.rows(), x.cols(), x.count());
    let mut columns = host::collect((0..width * count).map(|index| Column {
        is_active: reports[index / width].fallback.is_none(),
        error: f64::INFINITY,
        iterations: 0,
        stalls: 0,
        fallback: None,
    }))?;
    let (mut r, mut y) = (
        queue.scratch(x.precision(), n, width, count)?,
        queue.scratch(x.precision(), n, width, count)?,
    );
    let largest = |a: AnyRef| read_column_norms(queue, Reduction::Max, a);
    set_to_zero(queue, x.rb_mut())?;
    dgmm(queue, Side::Left, b, system.rows.view(), r.view_mut())?;
    let (mut scaled_residuals, mut is_first) = (largest(r.view())?, true);

    while columns.iter().any(|column| column.is_active) {
        // Each residual is scaled to a size near one for the solve, and that of a finished column
        // to zero.
        let factors = Vec::from_iter(scaled_residuals.iter().copied().map(normalizing_power));
        let live = |of: fn(f64) -> f64| {
            let both = columns.iter().zip(&factors);
            Vec::from_iter(both.map(|(column, &x)| if column.is_active { of(x) } else { 0.0 }))
        };
        let (there, back) = (live(|factor| factor), live(f64::recip));
        scale_columns(queue, there, r.view_mut())?;
        let mut z = if is_first || reports[0].correction == Correction::Classical {
            let active = columns.iter_mut().filter(|column| column.is_active && !is_first);
            active.for_each(|column| column.iterations += 1);
            system.solve(queue, r.view())?
        } else {
            let goal = |column: &Column| Goal {
                reduction: 0.5 / column.error,
                steps: if column.is_active { limits.iterations - column.iterations } else { 0 },
            };
            let goals = Vec::from_iter(columns.iter().map(goal));
            let (z, steps) = gmres_cycle(queue, system, r.view(), &goals)?;
            columns.iter_mut().zip(steps).for_each(|(column, steps)| column.iterations += steps);
            z
        };
        scale_columns(queue, back, z.view_mut())?;
        axpy(queue, ONE, z.view(), x.rb_mut())?;
        is_first = false;

        // R (B − A X), and C⁻¹ X
        copy(queue, b, r.view_mut())?;
        system.multiply(queue, -ONE, x.rb(), ONE, r.view_mut())?;
        let residuals = largest(r.view())?;
        dgmm_in_place(queue, Side::Left, system.rows.view(), r.view_mut())?;
        dgmm(queue, Side::Left, x.rb(), system.cols_inverse.view(), y.view_mut())?;
        scaled_residuals = largest(r.view())?;
        let (sizes, scaled_sizes) = (largest(x.rb())?, largest(y.view())?);
        for (index, column) in columns.iter_mut().enumerate().filter(|(_, column)| column.is_active)
        {
            let backward_error = |residual: f64, norms: &[f64], size: f64| match residual {
                0.0 => 0.0,
                _ => residual / norms[index / width] / size,
            };
            let as_given = backward_error(residuals[index], &system.norms, sizes[index]);
            let as_scaled =
                backward_error(scaled_residuals[index], &system.scaled_norms, scaled_sizes[index]);
            let error = max_or_nan(as_given, as_scaled);
            column.judge(error / limits.tolerance, limits);
        }
    }
    for (report, columns) in reports.iter_mut().zip(columns.chunks(width)) {
        for column in columns {
            report.iterations = report.iterations.max(column.iterations);
            report.fallback = report.fallback.or(column.fallback);
        }
    }
    Ok(())
}
