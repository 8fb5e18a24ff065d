//! One attempt of the solver: factoring by one method under one scaling, then solving, refining and
//! checking, for every member of a batch.

use super::dense_operator::DenseOperator;
use super::factors::Factors;
use super::pivoted::Pivoted;
use super::refine::{GAP, Iterate, Outcome};
use super::report::{Method, Options, Report};
use super::system::{Inverse, ScaledSystem, copy_with_rows, zero_scratch};
use crate::base::{Error, Precision, Result, host};
use crate::routines::factorization::driver::{Pivots, Status};
use crate::routines::least_squares::driver::RankLevels;
use crate::routines::refine::driver::{gesv_refine, posv_refine};
use crate::routines::scaling::driver::{Equilibration, map, rank_tolerance, singularity_tolerance};
use crate::routines::scaling::op::PointwiseFunction::Ldexp;
use crate::runtime::{AnyMatrix, AnyRef, Queue};

/// A batch of dense systems, none of them empty. `b` has a member for each.
pub(super) struct DenseProblem<'a> {
    pub queue: &'a Queue,
    pub a: AnyRef<'a>,
    pub b: AnyRef<'a>,
    pub options: Options,
    /// The machine epsilon of the precision in which the problem was given.
    pub epsilon: f64,
}

/// The solution of an attempt, and the outcome for each member.
pub(super) struct Answer {
    pub x: AnyMatrix,
    pub outcomes: Vec<Outcome>,
}

impl DenseProblem<'_> {
    /// The rows and the columns of `A`.
    pub fn size(&self) -> [usize; 2] {
        [self.a.rows(), self.a.cols()]
    }

    pub fn precision(&self) -> Precision {
        self.a.precision()
    }

    /// The highest rank that `A` can have.
    pub fn full_rank(&self) -> usize {
        self.a.rows().min(self.a.cols())
    }

    /// Solves by a method that keeps full rank. Unless the caller insists on that, a member that is
    /// too near a lower rank fails as singular.
    pub fn at_full_rank(&self, method: Method, scaling: &Equilibration) -> Result<Answer> {
        let (queue, count, [m, n]) = (self.queue, self.a.count(), self.size());
        let (factors, mut failures) = Factors::new(queue, method, scaling.scaled(queue, self.a)?)?;
        if self.options.method.is_none() {
            for (member, has_grown) in factors.have_grown(queue, count)?.into_iter().enumerate() {
                if has_grown {
                    failures[member] = Some(Error::Inaccurate { member, cause: "its pivots grow" });
                }
            }
        }
        let operator = DenseOperator::new(queue, self.a, scaling)?;
        let mut separations = host::filled(None, count)?;
        if !self.options.keeps_full_rank && failures.contains(&None) {
            let of_factors = if m == n { singularity_tolerance } else { rank_tolerance };
            let least = of_factors([m, n], self.precision().epsilon())
                .max(singularity_tolerance([m, n], self.epsilon));
            for (member, found) in
                factors.separations(queue, &operator, m.min(n), count)?.into_iter().enumerate()
            {
                separations[member] = Some(found);
                if found <= least {
                    failures[member].get_or_insert(Error::Singular { member, pivot: m.min(n) - 1 });
                }
            }
        }
        let report = Report::exact(method, m.min(n));
        let start = |(failure, separation)| Outcome {
            report,
            failure,
            is_stable: false,
            separation,
            lacks_gap: false,
        };
        self.finish(
            &factors,
            &operator,
            scaling,
            host::collect(failures.into_iter().zip(separations).map(start))?,
        )
    }

    /// Solves by a method that reveals the rank: pivoted QR or the SVD. `scales_rows` says that
    /// `scaling` changes the rows' weights, which the least-squares solution must then undo.
    pub fn at_any_rank(
        &self,
        method: Method,
        mut scaling: Equilibration,
        scales_rows: bool,
    ) -> Result<Answer> {
        let (queue, mut scaled) = (self.queue, scaling.scaled(self.queue, self.a)?);
        scaling.normalize_columns(queue, scaled.view_mut())?;
        let factor = if method == Method::Svd { Pivoted::by_svd } else { Pivoted::by_qr };
        let noise = rank_tolerance(self.size(), self.epsilon);
        let mut pivoted = factor(queue, scaled, scaling.cols.view(), RankLevels::cut_at(noise))?;
        if scales_rows {
            pivoted.weigh_rows(
                queue,
                scaling.scaled(queue, self.a)?.view(),
                scaling.rows.view(),
                noise,
            )?;
        }
        let ranks = host::collect(pivoted.ranks.iter().copied().zip(pivoted.least_pivots(queue)?))?;
        let factors = Factors::Pivoted(Box::new(pivoted));
        let operator = DenseOperator::new(queue, self.a, &scaling)?;
        let separations = factors.separations(queue, &operator, self.full_rank(), ranks.len())?;
        let start = |((rank, least_pivot), separation): ((usize, f64), f64)| Outcome {
            report: Report::exact(method, rank),
            failure: None,
            is_stable: false,
            separation: Some(separation),
            lacks_gap: least_pivot > GAP * noise && separation < GAP * noise,
        };
        self.finish(
            &factors,
            &operator,
            &scaling,
            host::collect(ranks.into_iter().zip(separations).map(start))?,
        )
    }

    /// Solves with the factors, refines the solution and checks it. `known` has what the
    /// factorization found out about each member.
    fn finish(
        &self,
        factors: &Factors,
        operator: &DenseOperator,
        scaling: &Equilibration,
        known: Vec<Outcome>,
    ) -> Result<Answer> {
        let (queue, [m, n]) = (self.queue, self.size());
        if known.iter().all(|outcome| outcome.failure.is_some()) {
            return Ok(Answer {
                x: zero_scratch(queue, self.precision(), [n, self.b.cols(), known.len()])?,
                outcomes: known,
            });
        }
        let mut b = copy_with_rows(queue, self.b, m)?;
        let shifts = scaling.scale_right_hand_sides(queue, b.view_mut())?;
        let is_fit = known.iter().map(|outcome| outcome.report.rank < m).collect();
        let system = ScaledSystem {
            queue,
            operator,
            scaling,
            b: &b,
            shifts: &shifts,
            is_fit,
            epsilon: self.epsilon,
        };
        let iterate = system.refine(factors, factors.solve(queue, b.view())?)?;
        let mut outcomes = system.judge(&iterate, known.iter().map(|outcome| outcome.report))?;
        for (outcome, known) in outcomes.iter_mut().zip(known) {
            outcome.failure = known.failure.or(outcome.failure.take());
            (outcome.separation, outcome.lacks_gap, outcome.report.rcond) =
                (known.separation, known.lacks_gap, None);
        }
        system.estimate_errors(factors, &iterate, &mut outcomes, self.options.wants_error_bound)?;
        if self.options.wants_rcond {
            let pairs = outcomes.iter_mut().zip(factors.rconds(queue, self.a, scaling)?);
            pairs.for_each(|(outcome, rcond)| outcome.report.rcond = Some(rcond));
        }
        Ok(Answer { x: system.unscale(iterate.y, &mut outcomes)?, outcomes })
    }

    /// Solves by mixed-precision refinement, from Cholesky factors if the matrix `may_be_definite`
    /// and else from LU. Those factors are gone when the solution is checked, so its error bound is
    /// only the normwise one.
    pub fn by_low_precision(
        &self,
        may_be_definite: bool,
        scaling: &Equilibration,
    ) -> Result<Answer> {
        let (queue, n, count) = (self.queue, self.a.rows(), self.a.count());
        let mut x = queue.scratch(self.precision(), n, self.b.cols(), count)?;
        let refinement = self.options.refinement.with_rcond(true);
        let (mut a, mut status) = (copy_with_rows(queue, self.a, n)?, Status::new(queue, count)?);
        let all_refined = match may_be_definite {
            true => posv_refine(
                queue,
                a.view_mut().lower(),
                self.b,
                x.view_mut(),
                &mut status,
                refinement,
            ),
            false => {
                let mut pivots = Pivots::new(queue, n, count)?;
                gesv_refine(
                    queue,
                    a.view_mut(),
                    &mut pivots,
                    self.b,
                    x.view_mut(),
                    &mut status,
                    refinement,
                )
            }
        }?;
        drop(a);
        let operator = DenseOperator::new(queue, self.a, scaling)?;
        let mut b = copy_with_rows(queue, self.b, n)?;
        let shifts = scaling.scale_right_hand_sides(queue, b.view_mut())?;
        let is_fit = vec![false; count];
        let system = ScaledSystem {
            queue,
            operator: &operator,
            scaling,
            b: &b,
            shifts: &shifts,
            is_fit,
            epsilon: self.epsilon,
        };
        let y = map(
            queue,
            Ldexp,
            x.view(),
            &[(-1.0, scaling.cols.view()), (1.0, shifts.view().transpose())],
        )?;
        let residual = system.residual(y.view(), &host::filled(true, count * y.cols())?)?;
        let iterate = Iterate { residual, y, steps: vec![0; count] };
        let report =
            |&refined| Report { refined: Some(refined), ..Report::exact(Method::Refine, n) };
        let mut outcomes = system.judge(&iterate, all_refined.iter().map(report))?;
        for ((outcome, refined), failure) in
            outcomes.iter_mut().zip(all_refined).zip(status.errors(queue)?)
        {
            let rcond = refined.rcond.unwrap_or(0.0);
            let bound = 2.0 * (outcome.report.backward_error + self.epsilon) / rcond;
            outcome.report.rcond = Some(rcond);
            (outcome.report.error_bound, outcome.report.is_in_doubt) =
                (Some(bound), bound >= 1.0 || bound.is_nan());
            outcome.failure = failure.or(outcome.failure.take());
        }
        Ok(Answer { x, outcomes })
    }
}
