//! The methods in their order, from the fastest to the surest.
//!
//! A rung runs on the whole batch if any member needs it, and only those that do take its result.
//! So a member's bits do not depend on what the others need.

use super::attempt::{Answer, DenseProblem};
use super::refine::Outcome;
use super::report::Method;
use super::scalings::Rescaling;
use crate::base::{Error, Result};
use crate::routines::blas1::driver::axpby;
use crate::routines::condition::driver::upload_columns;
use crate::routines::refine::driver::Fallback;
use crate::routines::scaling::driver::{Equilibration, rank_tolerance};
use crate::runtime::Queue;

/// The members whose rank is in question, and the balanced scalings that were found for them.
type Known<'a> = (&'a [bool], Vec<Rescaling>);

impl Answer {
    /// For each member, whether its outcome meets a condition.
    pub fn which(&self, condition: impl Fn(&Outcome) -> bool) -> Vec<bool> {
        self.outcomes.iter().map(condition).collect()
    }

    /// Takes from `other` the members that are `wanted`, and for which it `is_better` than this.
    pub fn improve(
        &mut self,
        queue: &Queue,
        other: Self,
        wanted: &[bool],
        is_better: impl Fn(&Outcome, &Outcome) -> bool,
    ) -> Result<()> {
        let mut are_taken = wanted.to_vec();
        for ((kept, new), is_taken) in
            self.outcomes.iter_mut().zip(other.outcomes).zip(&mut are_taken)
        {
            *is_taken &= is_better(&new, kept);
            if *is_taken {
                *kept = new;
            }
        }
        // A member whose factor is zero is not read, so this is a choice and no sum.
        let [taken, kept] = [true, false].map(|side| {
            upload_columns(
                queue,
                other.x.precision(),
                1,
                are_taken.iter().map(|&is_taken| f64::from(is_taken == side)),
            )
        });
        axpby(queue, taken?.view().into(), other.x.view(), kept?.view().into(), self.x.view_mut())
    }
}

/// Whether an outcome should replace an earlier one. An exact zero pivot says more than a solution
/// in doubt, and than a later failure.
pub(super) fn is_better(new: &Outcome, old: &Outcome) -> bool {
    let is_singular = |outcome: &Outcome| {
        matches!(outcome.failure, Some(Error::Singular { .. })) && outcome.separation.is_none()
    };
    let is_useless = |outcome: &Outcome| outcome.failure.is_some() || outcome.report.is_in_doubt;
    match (is_singular(new), is_singular(old)) {
        (_, true) if new.separation.is_none() => !is_useless(new),
        (true, _) => is_useless(old) && old.separation.is_none(),
        _ => new.beats(old) || old.failure.is_some(),
    }
}

impl DenseProblem<'_> {
    /// Solves by the caller's method, or else by the first that gives a right answer.
    pub fn solve(&self) -> Result<Answer> {
        let [m, n] = self.size();
        match self.options.method {
            Some(method @ (Method::PivotedQr | Method::Svd)) => self.reveal_rank(method, None),
            Some(method @ (Method::Cholesky | Method::Ldl)) => {
                let by_diagonal =
                    if method == Method::Cholesky { self.by_diagonal()? } else { None };
                self.at_full_rank(method, &by_diagonal.map_or_else(|| self.by_sweeps(), Ok)?)
            }
            Some(Method::Refine) => self.by_refinement(),
            _ if m != n => self.rectangular(),
            Some(method) => self.square(method),
            None => self.cut_at_gap(self.hermitian()?.map_or_else(|| self.square(Method::Lu), Ok)?),
        }
    }

    /// Lowers the rank of a square member that kept it narrowly, if its other singular values lie
    /// far above. That is the mark of a singular matrix whose elements were summed with rounding
    /// errors, as the degrees in a Laplacian are.
    fn cut_at_gap(&self, mut answer: Answer) -> Result<Answer> {
        let (n, noise) = (self.full_rank(), rank_tolerance(self.size(), self.epsilon));
        let wanted = answer.which(|outcome| {
            outcome.report.rank == n && outcome.separation.is_some_and(|found| found <= noise)
        });
        if wanted.contains(&true) {
            let pivoted = self.reveal_rank(Method::PivotedQr, None)?;
            answer.improve(self.queue, pivoted, &wanted, |new, _| {
                new.failure.is_none() && new.report.rank < n && new.separation > Some(noise.sqrt())
            })?;
        }
        Ok(answer)
    }

    fn unsettled(&self, answer: &Answer) -> Vec<bool> {
        answer.which(|outcome| !outcome.is_settled(self.full_rank()))
    }

    /// Runs a rung if any member is `wanted`.
    fn climb(
        &self,
        answer: &mut Answer,
        wanted: &[bool],
        rung: impl FnOnce() -> Result<Answer>,
    ) -> Result<()> {
        if wanted.contains(&true) {
            answer.improve(self.queue, rung()?, wanted, is_better)
        } else {
            Ok(())
        }
    }

    /// The answer by Cholesky or LDL, if one of them suits and settles it. A batch is left to LU,
    /// since one member would else choose for another.
    fn hermitian(&self) -> Result<Option<Answer>> {
        if self.a.count() > 1 || !self.is_hermitian()? {
            return Ok(None);
        }
        let mut answer = self
            .by_diagonal()?
            .map(|scaling| self.at_full_rank(Method::Cholesky, &scaling))
            .transpose()?;
        let is_indefinite = answer.as_ref().is_none_or(|answer| {
            matches!(answer.outcomes[0].failure, Some(Error::NotPositiveDefinite { .. }))
        });
        if is_indefinite {
            answer = Some(self.at_full_rank(Method::Ldl, &self.by_sweeps()?)?);
        }
        Ok(answer.filter(|answer| self.unsettled(answer) == [false]))
    }

    /// LU or QR under each scaling, and then the search for a lower rank.
    fn square(&self, method: Method) -> Result<Answer> {
        let by_largest = Equilibration::of_largest(self.queue, self.a)?;
        let mut answer = self.stably(method, &by_largest)?;
        let balanced = self.balanced(&self.unsettled(&answer), &by_largest)?;
        for (scaling, members) in &balanced {
            let wanted = both(&self.unsettled(&answer), members);
            self.climb(&mut answer, &wanted, || self.stably(method, scaling))?;
        }
        if !self.options.keeps_full_rank {
            let wanted = answer.which(|outcome| outcome.failure.is_some());
            self.climb(&mut answer, &wanted, || {
                self.reveal_rank(Method::PivotedQr, Some((&wanted, balanced)))
            })?;
        }
        Ok(answer)
    }

    /// Solves at full rank, and again by QR where the solver's own choice of LU was unstable.
    fn stably(&self, method: Method, scaling: &Equilibration) -> Result<Answer> {
        let mut answer = self.at_full_rank(method, scaling)?;
        let wanted = answer.which(|outcome| match outcome.failure {
            _ if self.options.method.is_some() => false,
            None => !outcome.is_stable,
            Some(ref failure) => matches!(failure, Error::Inaccurate { .. }),
        });
        self.climb(&mut answer, &wanted, || self.at_full_rank(Method::Qr, scaling)).map(|()| answer)
    }

    fn rectangular(&self) -> Result<Answer> {
        let (queue, [m, n]) = (self.queue, self.size());
        // Scaling its columns would change which solution of a wide system is the smallest.
        let scaling = match m < n {
            true => Equilibration::of_columns(queue, self.a.transpose())
                .map(|turned| Equilibration { rows: turned.cols, cols: turned.rows })?,
            false => Equilibration::of_columns(queue, self.a)?,
        };
        let mut answer = self.at_full_rank(Method::Qr, &scaling)?;
        if self.options.keeps_full_rank {
            return Ok(answer);
        }
        // So its condition may be only that of its units, and that of a tall one may be that of its
        // weights. The pivoted factors bear both.
        let is_blurred = |outcome: &Outcome| outcome.separation < Some(self.epsilon.cbrt());
        let wanted =
            answer.which(|outcome| !outcome.is_settled(m.min(n)) || (m < n && is_blurred(outcome)));
        if wanted.contains(&true) {
            let pivoted = self.reveal_rank(Method::PivotedQr, None)?;
            answer.improve(queue, pivoted, &wanted, |new, old| new.merit() >= old.merit())?;
        }
        let wanted =
            answer.which(|outcome| m > n && (!outcome.is_settled(n) || is_blurred(outcome)));
        if let Some((scaling, members)) = self.without_heavy_rows(&wanted)? {
            self.climb(&mut answer, &members, || {
                self.at_any_rank(Method::PivotedQr, scaling, true)
            })?;
        }
        Ok(answer)
    }

    /// Solves at the highest rank that any scaling shows.
    fn reveal_rank(&self, method: Method, known: Option<Known>) -> Result<Answer> {
        let (queue, [m, n]) = (self.queue, self.size());
        let mut answer =
            self.at_any_rank(method, Equilibration::of_columns(queue, self.a)?, false)?;
        let needed = known
            .as_ref()
            .map_or_else(|| vec![true; self.a.count()], |(needed, _)| needed.to_vec());
        // The smallest solution may rest on a few large columns, whose own condition the separation
        // does not show.
        let is_blurred = |outcome: &Outcome| {
            m < n || !outcome.is_settled(n) || outcome.separation < Some(self.epsilon.cbrt())
        };
        if m > n || !both(&needed, &answer.which(is_blurred)).contains(&true) {
            return Ok(answer);
        }
        let by_largest = Equilibration::of_largest(queue, self.a)?;
        let mut scalings = match known {
            Some((_, balanced)) => balanced,
            None if m == n => self.balanced(&answer.which(is_blurred), &by_largest)?,
            None => Vec::new(),
        };
        let uneven = self.are_uneven(by_largest.rows.view())?;
        scalings.insert(0, (by_largest, uneven));
        for (scaling, members) in scalings {
            let wanted = both(&both(&needed, &members), &answer.which(is_blurred));
            // Scaled rows keep the rounding errors of heavy equations from the light ones, so they
            // win a tie.
            if wanted.contains(&true) {
                answer.improve(
                    queue,
                    self.at_any_rank(method, scaling, true)?,
                    &wanted,
                    |new, old| !old.beats(new),
                )?;
            }
        }
        Ok(answer)
    }

    /// Factors in low precision, and in the working one where that is not enough.
    fn by_refinement(&self) -> Result<Answer> {
        let scaling = Equilibration::of_largest(self.queue, self.a)?;
        let may_be_definite =
            self.a.count() == 1 && self.is_hermitian()? && self.by_diagonal()?.is_some();
        let mut answer = self.by_low_precision(may_be_definite, &scaling)?;
        if matches!(answer.outcomes[0].failure, Some(Error::NotPositiveDefinite { .. })) {
            answer = self.by_low_precision(false, &scaling)?;
        }
        let wanted = self.unsettled(&answer);
        if wanted.contains(&true) {
            let mut direct = self.square(Method::Lu)?;
            for (new, old) in direct.outcomes.iter_mut().zip(&answer.outcomes) {
                (new.report.method, new.report.refined) = (Method::Refine, old.report.refined);
                new.report
                    .refined
                    .iter_mut()
                    .for_each(|refined| _ = refined.fallback.get_or_insert(Fallback::Convergence));
            }
            answer.improve(self.queue, direct, &wanted, is_better)?;
        }
        Ok(answer)
    }
}

fn both(one: &[bool], other: &[bool]) -> Vec<bool> {
    one.iter().zip(other).map(|(&one, &other)| one && other).collect()
}
