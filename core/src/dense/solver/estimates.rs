//! Estimates of the forward error: what a solution's backward error means for its digits.
//!
//! Errors `δ` in the equations move `X` by `C Â⁺ δ`. They are at most `|r| + ε (|Â| |y| + |b̂|)`.
//! In least squares the columns' errors meet the residual too, and add `C (Âᴴ Â)⁺ δ` with `δ` at
//! most `ε |Âᴴ| |r|`.
//!
//! The error bound takes the worst signs for each `δ`, which Hager's method finds, as in LAPACK's
//! `gerfs`. That is too pessimistic to warn by, so whether a solution is in doubt is decided with
//! random signs.

use super::refine::{Iterate, Outcome};
use super::system::{Inverse, Magnitudes, ScaledSystem, converted, copy_with_rows, zero_scratch};
use crate::base::{Result, c64, host};
use crate::routines::blas1::driver::{axpy, column_norms, scal};
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::{
    Norm, estimate_rcond, largest_by_member, read_column_norms,
};
use crate::routines::elementwise::driver::{copy, dgmm_in_place, fill, set_to_zero};
use crate::routines::options::{Side, Transpose};
use crate::routines::refine::op::ERROR_SAMPLES;
use crate::routines::scaling::driver::{
    map, map_in_place, map_to_real, random_scratch, rank_tolerance,
};
use crate::routines::scaling::op::PointwiseFunction::{Ldexp, Magnitude, Ratio};
use crate::runtime::{AnyCoefficient, AnyMatrix, AnyRef, ONE};

/// The relative change, under random errors of the size of rounding, from which a solution is in
/// doubt.
const DOUBTFUL: f64 = 0.1;

/// The equations in which an error arises.
#[derive(Clone, Copy, PartialEq)]
enum ErrorSite {
    /// The equations of a system whose residual should vanish.
    ExactSystem,
    /// The equations of a fit.
    Fit,
    /// The normal equations of a fit.
    NormalEquations,
}
/// One kind of error `δ` in the equations.
struct Perturbation {
    /// A column with a bound on each element of `δ`, relative to the size of the solution. It
    /// covers all right-hand sides.
    bounds: AnyMatrix,
    /// Whether the errors are in the normal equations.
    is_normal: bool,
    /// For each member, whether it has such errors.
    applies: Vec<bool>,
}

impl ScaledSystem<'_> {
    /// Adds to each outcome whether it is in doubt, and its error bound if that is wanted. It waits
    /// for the queue.
    pub fn estimate_errors(
        &self,
        inverse: &dyn Inverse,
        iterate: &Iterate,
        outcomes: &mut [Outcome],
        wants_bound: bool,
    ) -> Result<()> {
        // A matrix this far from a lower rank leaves correct digits even in a least-squares
        // solution, whose error goes with the square of the condition number.
        let is_clear = |outcome: &Outcome| {
            outcome.is_stable && outcome.separation > Some(10.0 * self.precision().epsilon().sqrt())
        };
        outcomes.iter_mut().for_each(|outcome| outcome.report.error_bound = None);
        let needs_samples =
            outcomes.iter().any(|outcome| outcome.failure.is_none() && !is_clear(outcome));
        if !needs_samples && !wants_bound {
            return Ok(());
        }
        let (mut changes, mut bounds) =
            (host::filled(0.0, outcomes.len())?, host::filled(0.0, outcomes.len())?);
        for perturbation in self.perturbations(iterate)? {
            let add = |sums: &mut [f64], terms: Vec<f64>| {
                let pairs = sums.iter_mut().zip(terms).zip(&perturbation.applies);
                pairs.filter(|pair| *pair.1).for_each(|((sum, term), _)| *sum += term);
            };
            if needs_samples {
                add(&mut changes, self.typical_change(inverse, &perturbation)?);
            }
            if wants_bound {
                add(&mut bounds, self.largest_change(inverse, &perturbation)?);
            }
        }
        if needs_samples || self.is_fit.contains(&true) {
            // Actual errors need not have random signs. And a fit's residual is not an error,
            // except for the part that a further step would remove.
            let steps = self.next_steps(inverse, iterate)?;
            for (member, step) in steps.into_iter().enumerate() {
                changes[member] += step;
                bounds[member] += if self.is_fit[member] { step } else { 0.0 };
            }
        }
        let n = iterate.y.rows();
        if wants_bound && outcomes.iter().any(|outcome| outcome.report.rank < n) {
            for (member, change) in
                self.null_space_change(inverse, iterate)?.into_iter().enumerate()
            {
                if outcomes[member].report.rank < n {
                    bounds[member] += if change.is_nan() { f64::INFINITY } else { change };
                }
            }
        }
        let given = largest_by_member(
            &read_column_norms(self.queue, Reduction::Max, self.b.view())?,
            self.b.cols(),
        );
        for (member, outcome) in outcomes.iter_mut().enumerate() {
            // Rounding errors rotate a null space, and the solution of minimum norm then gets a
            // part in it.
            if let (true, Some(separation)) =
                (outcome.report.rank < iterate.y.rows(), outcome.separation)
            {
                bounds[member] += 2.0
                    * rank_tolerance([self.b.rows(), iterate.y.rows()], self.precision().epsilon())
                    / separation;
            }
            let (change, is_zero) = (changes[member], outcome.report.rank == 0);
            outcome.report.is_in_doubt = !is_clear(outcome)
                && !is_zero
                && given[member].is_finite()
                && (change >= DOUBTFUL || change.is_nan());
            outcome.report.error_bound =
                wants_bound.then_some(if is_zero { 0.0 } else { bounds[member] });
        }
        Ok(())
    }

    /// For each member, the relative size of the step that refinement would take next.
    fn next_steps(&self, inverse: &dyn Inverse, iterate: &Iterate) -> Result<Vec<f64>> {
        let (queue, residual) = (self.queue, &iterate.residual);
        let step = self.sizes(inverse.solve(queue, residual.whole.view())?.view())?;
        let shares = map_to_real(queue, Ratio, step.view(), &[(1.0, residual.sizes.view())])?;
        read_column_norms(queue, Reduction::Max, shares.view())
    }

    /// For each member, the relative size of what the smallest solution gains when errors in `A`
    /// rotate its null space. With `x = Aᴴ z`, that is the part of `δAᴴ z` in the null space, which
    /// is sampled for `|δA| = ε |A|`.
    fn null_space_change(&self, inverse: &dyn Inverse, iterate: &Iterate) -> Result<Vec<f64>> {
        let (queue, shift, y) = (self.queue, self.common_shift()?, iterate.y.view());
        let units = |power: f64| [(power, self.scaling.cols.view()), (power, shift.view())];
        let z = inverse.solve_adjoint(queue, map(queue, Ldexp, y, &units(2.0))?.view())?;
        let size = [y.rows(), y.cols(), y.count()];
        let (mut unused, mut sums) = (
            zero_scratch(queue, self.precision(), size)?,
            zero_scratch(queue, self.precision().real(), size)?,
        );
        let factors = map_to_real(queue, Magnitude, z.view(), &[])?;
        let magnitudes = Magnitudes { factors: factors.view(), sums: sums.view_mut() };
        self.operator.subtract(queue, true, z.view(), unused.view_mut(), Some(magnitudes))?;
        let mut samples =
            random_scratch(queue, self.precision(), y.rows(), ERROR_SAMPLES, y.count())?;
        dgmm_in_place(
            queue,
            Side::Left,
            self.worst_share(iterate, sums.view())?.view(),
            samples.view_mut(),
        )?;
        map_in_place(queue, Ldexp, samples.view_mut(), &units(-2.0))?;
        let mut image =
            zero_scratch(queue, self.precision(), [self.b.rows(), ERROR_SAMPLES, y.count()])?;
        self.operator.subtract(queue, false, samples.view(), image.view_mut(), None)?;
        axpy(queue, ONE, inverse.solve(queue, image.view())?.view(), samples.view_mut())?;
        let worst = read_column_norms(queue, Reduction::Max, self.sizes(samples.view())?.view())?;
        // The samples are within ±1/16, and random signs add up to less than the worst.
        let level = 128.0 * rank_tolerance([self.b.rows(), y.rows()], self.precision().epsilon());
        host::collect(worst.into_iter().map(|size| level * size))
    }

    /// For each row, the largest of its `bounds`, each divided by the size of the solution in its
    /// column.
    fn worst_share(&self, iterate: &Iterate, bounds: AnyRef) -> Result<AnyMatrix> {
        let sizes = (1.0, iterate.residual.sizes.view().transpose());
        let shares = map_to_real(self.queue, Ratio, bounds, &[sizes])?;
        converted(
            self.queue,
            self.precision(),
            column_norms(self.queue, Reduction::Max, shares.view().transpose())?.view(),
        )
    }

    /// The kinds of error that some member has: one for exact systems, and two for fits.
    fn perturbations(&self, iterate: &Iterate) -> Result<Vec<Perturbation>> {
        let (queue, residual, rounding) =
            (self.queue, &iterate.residual, self.precision().epsilon());
        let (r, mut all) = (residual.whole.view(), Vec::new());
        let mut add = |bounds: AnyMatrix, site: ErrorSite| -> Result<()> {
            let bounds = self.worst_share(iterate, bounds.view())?;
            let is_for_fits = site != ErrorSite::ExactSystem;
            let applies = self.is_fit.iter().map(|&is_fit| is_fit == is_for_fits).collect();
            let is_normal = site == ErrorSite::NormalEquations;
            all.push(Perturbation { bounds, is_normal, applies });
            Ok(())
        };
        let weights = [(rounding, residual.weights.view())];
        if self.is_fit.contains(&false) {
            add(map_to_real(queue, Magnitude, r, &weights)?, ErrorSite::ExactSystem)?;
        }
        if self.is_fit.contains(&true) {
            let none =
                zero_scratch(queue, self.precision().real(), [r.rows(), r.cols(), r.count()])?;
            add(map_to_real(queue, Magnitude, none.view(), &weights)?, ErrorSite::Fit)?;
            let size = [iterate.y.rows(), r.cols(), r.count()];
            let (mut unused, mut sums) = (
                zero_scratch(queue, self.precision(), size)?,
                zero_scratch(queue, self.precision().real(), size)?,
            );
            let mut factors = map_to_real(queue, Magnitude, residual.significant.view(), &[])?;
            scal(queue, AnyCoefficient::Host(rounding.into()), factors.view_mut())?;
            let magnitudes = Magnitudes { factors: factors.view(), sums: sums.view_mut() };
            self.operator.subtract(queue, true, r, unused.view_mut(), Some(magnitudes))?;
            add(sums, ErrorSite::NormalEquations)?;
        }
        Ok(all)
    }

    /// The change in `Y` from the errors `bounds × signs`.
    fn change(
        &self,
        inverse: &dyn Inverse,
        perturbation: &Perturbation,
        mut signs: AnyMatrix,
    ) -> Result<AnyMatrix> {
        dgmm_in_place(self.queue, Side::Left, perturbation.bounds.view(), signs.view_mut())?;
        if perturbation.is_normal {
            signs = inverse.solve_adjoint(self.queue, signs.view())?;
        }
        inverse.solve(self.queue, signs.view())
    }

    /// For each member, the relative change in the solution under errors with random signs.
    fn typical_change(
        &self,
        inverse: &dyn Inverse,
        perturbation: &Perturbation,
    ) -> Result<Vec<f64>> {
        let signs = random_scratch(
            self.queue,
            self.precision(),
            perturbation.bounds.rows(),
            ERROR_SAMPLES,
            self.b.count(),
        )?;
        let sizes = self.sizes(self.change(inverse, perturbation, signs)?.view())?;
        let worst = read_column_norms(self.queue, Reduction::Max, sizes.view())?;
        // The samples are within ±1/16.
        Ok(worst.into_iter().map(|size| 16.0 * size).collect())
    }

    /// For each member, the relative change in the solution under errors with the worst signs.
    ///
    /// That is the ∞-norm of the map from signs to changes, which is estimated as the 1-norm of its
    /// adjoint. The map is padded with zeros to be square.
    fn largest_change(
        &self,
        inverse: &dyn Inverse,
        perturbation: &Perturbation,
    ) -> Result<Vec<f64>> {
        let (queue, count, shift) = (self.queue, self.b.count(), self.common_shift()?);
        let (len, n) = (perturbation.bounds.rows(), self.scaling.cols.rows());
        let units = [(1.0, self.scaling.cols.view()), (1.0, shift.view())];
        let multiply = |is_change: bool, x: AnyRef| -> Result<AnyMatrix> {
            if is_change {
                let mut y = self.change(inverse, perturbation, copy_with_rows(queue, x, len)?)?;
                return map_in_place(queue, Ldexp, y.view_mut(), &units).map(|()| y);
            }
            let mut y = copy_with_rows(queue, x, n)?;
            map_in_place(queue, Ldexp, y.view_mut(), &units)?;
            y = inverse.solve_adjoint(queue, y.view())?;
            if perturbation.is_normal {
                y = inverse.solve(queue, y.view())?;
            }
            dgmm_in_place(queue, Side::Left, perturbation.bounds.view(), y.view_mut()).map(|()| y)
        };
        let (mut one, mut reciprocal) = (
            queue.scratch(self.precision().real(), 1, 1, count)?,
            queue.scratch(self.precision().real(), 1, 1, count)?,
        );
        fill(queue, c64::ONE, one.view_mut())?;
        estimate_rcond(
            queue,
            self.precision(),
            Norm::One,
            len.max(n),
            one.view(),
            reciprocal.view_mut(),
            &|transpose, x| {
                let product = multiply(transpose == Transpose::Adjoint, x.rb())?;
                let (top, rest) = x.split_rows(product.rows())?;
                copy(queue, product.view(), top)?;
                set_to_zero(queue, rest)
            },
        )?;
        // The estimator gives 0 for a norm that is zero, as it does for one that overflows.
        let largest_bounds = read_column_norms(queue, Reduction::Max, perturbation.bounds.view())?;
        let pairs = reciprocal.read_real(queue)?.into_iter().zip(largest_bounds);
        Ok(pairs
            .map(|(reciprocal, bound)| if bound == 0.0 { 0.0 } else { 1.0 / reciprocal })
            .collect())
    }
}
