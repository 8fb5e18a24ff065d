//! Iterative refinement in the working precision, and the judging of the refined solution.
//!
//! Each column decides for itself when to stop, and its corrections are zeros from then on, so its
//! result does not depend on the others.

use super::report::Report;
use super::residual::{BackwardError, Residual};
use super::system::{Inverse, ScaledSystem, copy_with_rows};
use crate::base::{Error, Result, host};
use crate::routines::blas1::driver::axpy;
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::{largest_by_member, read_column_norms, scale_columns};
use crate::routines::refine::op::stable_backward_error;
use crate::runtime::{AnyMatrix, ONE};

/// The backward error at which refinement stops, in machine epsilons.
const GOAL: f64 = 2.0;
/// The most steps of refinement.
const MOST_STEPS: usize = 10;

/// The factor by which one scaling must raise the separation to count as better than another.
pub(crate) const CLEAR_GAIN: f64 = 4.0;

/// A kept singular value under this many rank tolerances shows that the values run on with no gap
/// at the cut.
pub(crate) const GAP: f64 = 4.0;

/// A solution of the equilibrated system, and its residual.
pub(crate) struct Iterate {
    pub y: AnyMatrix,
    pub residual: Residual,
    /// The steps that each member has taken.
    pub steps: Vec<usize>,
}

/// How one member fared in one attempt.
#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub report: Report,
    /// Why the solution is of no use, if it is not.
    pub failure: Option<Error>,
    /// Whether the solution's componentwise backward error is at the level of rounding.
    pub is_stable: bool,
    /// An estimate of the smallest singular value that was kept over the largest, if the rank was
    /// in question.
    pub separation: Option<f64>,
    /// Whether the rank was cut although no pivot was small and the singular values run on with no
    /// gap, as those of a discretised operator do.
    pub lacks_gap: bool,
}

/// How good an outcome is. Greater is better, and the fields count in their order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Merit {
    has_solution: bool,
    rank: usize,
    /// Whether the solution is not in doubt.
    is_trusted: bool,
    is_stable: bool,
}
impl Outcome {
    /// Whether no other method need be tried, for a matrix whose smaller size is `full_rank`.
    pub fn is_settled(&self, full_rank: usize) -> bool {
        self.merit()
            == Merit { has_solution: true, rank: full_rank, is_trusted: true, is_stable: true }
    }

    /// Whether this outcome is better than `other`. At equal merit it is if its scaling gave the
    /// matrix a clearly better condition, since a small backward error in heavy rows can hide a
    /// large one in light rows.
    pub fn beats(&self, other: &Self) -> bool {
        let is_clearer =
            self.separation.zip(other.separation).is_some_and(|(new, old)| new > CLEAR_GAIN * old);
        self.merit() > other.merit() || (self.merit() == other.merit() && is_clearer)
    }

    /// The measure by which outcomes are compared.
    pub fn merit(&self) -> Merit {
        match self.failure {
            Some(_) => Merit::default(),
            None => Merit {
                has_solution: true,
                rank: self.report.rank,
                is_trusted: !self.report.is_in_doubt,
                is_stable: self.is_stable,
            },
        }
    }
}

impl ScaledSystem<'_> {
    /// Takes steps of `Y += Â⁺ (B̂ − Â Y)` while they shrink, for an operator whose residuals are
    /// more precise than the solution. That removes smooth errors, which a small backward error
    /// leaves in an ill conditioned system.
    pub fn converge(&self, inverse: &dyn Inverse, mut y: AnyMatrix) -> Result<AnyMatrix> {
        let (queue, mut last) = (self.queue, 1.0);
        for _ in 0..MOST_STEPS {
            let mut r = copy_with_rows(queue, self.b.view(), self.b.rows())?;
            self.operator.subtract(queue, false, y.view(), r.view_mut(), None)?;
            let step = inverse.solve(queue, r.view())?;
            let sizes = read_column_norms(queue, Reduction::Max, step.view())?
                .into_iter()
                .zip(read_column_norms(queue, Reduction::Max, y.view())?);
            let change = sizes.map(|(step, size)| step / size).fold(0.0, f64::max);
            if change > last / 2.0 {
                break;
            }
            axpy(queue, ONE, step.view(), y.view_mut())?;
            // The next step would shrink as this one has.
            if change * change / last <= self.epsilon {
                break;
            }
            last = change;
        }
        Ok(y)
    }

    /// Takes steps of `Y += Â⁺ (B̂ − Â Y)` while they bring a column nearer to the goal. It waits
    /// for the queue.
    pub fn refine(&self, inverse: &dyn Inverse, mut y: AnyMatrix) -> Result<Iterate> {
        let (queue, rhs_count) = (self.queue, self.b.cols());
        // A fit has the floor of `residual` from the start. An exact system first has its small
        // unknowns refined while that helps, and gets the floor only if its error is then still too
        // large.
        let mut has_floor = host::collect(
            (0..rhs_count * y.count()).map(|column| self.is_fit[column / rhs_count]),
        )?;
        let (mut residual, mut steps) =
            (self.residual(y.view(), &has_floor)?, host::filled(0, y.count())?);
        let misses_goal = |error: &BackwardError| error.componentwise > GOAL * self.epsilon;
        let mut are_active = host::collect(residual.errors.iter().map(misses_goal))?;
        for step in 0..MOST_STEPS {
            if !are_active.contains(&true) {
                break;
            }
            let Residual { whole, significant, errors: before, .. } = residual;
            let mut r = if step == 0 { whole } else { significant };
            scale_columns(
                queue,
                are_active.iter().map(|&is_active| f64::from(is_active)),
                r.view_mut(),
            )?;
            axpy(queue, ONE, inverse.solve(queue, r.view())?.view(), y.view_mut())?;
            drop(r);
            residual = self.residual(y.view(), &has_floor)?;
            for (column, is_active) in are_active.iter_mut().enumerate().filter(|pair| *pair.1) {
                let (old, new) = (before[column], residual.errors[column]);
                let has_gained =
                    new.componentwise <= old.componentwise / 2.0 || new.defect < old.defect / 2.0;
                (*is_active, steps[column / rhs_count]) =
                    (misses_goal(&new) && has_gained, step + 1);
            }
        }
        let mut needs_floor = false;
        for (has_floor, error) in has_floor.iter_mut().zip(&residual.errors) {
            if !*has_floor && misses_goal(error) {
                (*has_floor, needs_floor) = (true, true);
            }
        }
        if needs_floor {
            residual = self.residual(y.view(), &has_floor)?;
        }
        Ok(Iterate { y, residual, steps })
    }

    /// Makes the outcome of each member from its report and its residual. A column of `B` that is
    /// not finite spreads to its solution, and is not judged.
    pub fn judge(
        &self,
        iterate: &Iterate,
        reports: impl IntoIterator<Item = Report>,
    ) -> Result<Vec<Outcome>> {
        let (queue, rhs_count, errors) = (self.queue, self.b.cols(), &iterate.residual.errors);
        let given = read_column_norms(queue, Reduction::Max, self.b.view())?;
        let worst = |of: &dyn Fn(usize) -> f64| {
            let judged = (0..given.len()).map(|j| if given[j].is_finite() { of(j) } else { 0.0 });
            largest_by_member(&Vec::from_iter(judged), rhs_count)
        };
        let (componentwise, normwise) =
            (worst(&|j| errors[j].componentwise), worst(&|j| errors[j].normwise));
        let residual_norms = largest_by_member(&self.residual_norms(&iterate.residual)?, rhs_count);
        let limit = self.epsilon.sqrt();
        let stable = stable_backward_error(self.epsilon, self.b.rows().max(iterate.y.rows()));
        let outcome = |(member, report): (usize, Report)| {
            let cause = match normwise[member] {
                error if error <= limit => None,
                error if error.is_finite() => Some("its backward error stays large"),
                _ => Some("it is not finite"),
            };
            Outcome {
                report: Report {
                    backward_error: componentwise[member],
                    residual_norm: residual_norms[member],
                    refinement_steps: iterate.steps[member],
                    ..report
                },
                failure: cause.map(|cause| Error::Inaccurate { member, cause }),
                is_stable: componentwise[member] <= stable,
                separation: None,
                lacks_gap: false,
            }
        };
        host::collect(reports.into_iter().enumerate().map(outcome))
    }

    /// Turns the solution `Y` of the equilibrated system into `X`. A member in which that overflows
    /// has failed, and underflow widens its error bound.
    pub fn unscale(&self, mut y: AnyMatrix, outcomes: &mut [Outcome]) -> Result<AnyMatrix> {
        let sizes = |y: &AnyMatrix| read_column_norms(self.queue, Reduction::MaxOfParts, y.view());
        let before = sizes(&y)?;
        self.scaling.unscale_solution(self.queue, self.shifts.view(), y.view_mut())?;
        let (least, rounding): (f64, _) =
            (self.precision().smallest_normal(), self.precision().epsilon() / 2.0);
        for (column, (old, new)) in before.into_iter().zip(sizes(&y)?).enumerate() {
            let member = column / y.cols();
            let Outcome { failure, report, .. } = &mut outcomes[member];
            if old.is_finite() && !new.is_finite() {
                failure.get_or_insert(Error::Inaccurate { member, cause: "it is not finite" });
            } else if let (true, Some(bound)) = (old > 0.0 && new < least, &mut report.error_bound)
            {
                *bound = bound.max(least / new * rounding);
            }
        }
        Ok(y)
    }
}
