//! Which methods and scalings the solver tries, in order from the fastest to the most robust.
//!
//! An attempt runs on the whole batch if any member needs it, and only the members that do take its
//! result. So a member's bits do not depend on what the others need.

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

/// What the attempts at full rank hand on to the search for a lower rank.
struct EarlierAttempts<'a> {
    /// For each member, whether its rank is in question.
    failed: &'a [bool],
    /// The balanced scalings that were found.
    balanced: Vec<Rescaling>,
}

impl Answer {
    /// For each member, whether its outcome meets a condition.
    pub fn which(&self, condition: impl Fn(&Outcome) -> bool) -> Vec<bool> {
        self.outcomes.iter().map(condition).collect()
    }

    /// Takes a member's solution and outcome from `other` if the member is `wanted`, and
    /// `is_better(new, old)` holds for its two outcomes.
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
        // axpby does not read a member whose coefficient is zero, so this selects and does not add.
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
                self.at_full_rank(method, &by_diagonal.map_or_else(|| self.by_ruiz(), Ok)?)
            }
            Some(Method::Refine) => self.by_refinement(),
            _ if m != n => self.rectangular(),
            Some(method) => self.square(method),
            None => self.cut_at_gap(self.hermitian()?.map_or_else(|| self.square(Method::Lu), Ok)?),
        }
    }

    /// Lowers the rank of a square member that only just kept full rank, if its other singular
    /// values lie far above the smallest. That is the mark of a singular matrix whose elements were
    /// summed with rounding errors, as the degrees in a graph Laplacian are.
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

    /// For each member, whether another method should be tried.
    fn unsettled(&self, answer: &Answer) -> Vec<bool> {
        answer.which(|outcome| !outcome.is_settled(self.full_rank()))
    }

    /// Makes another attempt if any member is `wanted`, and keeps its result for those members that
    /// it improves.
    fn retry(
        &self,
        answer: &mut Answer,
        wanted: &[bool],
        attempt: impl FnOnce() -> Result<Answer>,
    ) -> Result<()> {
        if wanted.contains(&true) {
            answer.improve(self.queue, attempt()?, wanted, is_better)
        } else {
            Ok(())
        }
    }

    /// Solves a single Hermitian matrix by Cholesky or LDL, and gives the answer if that settles
    /// it. A batch is left to LU, since otherwise one member would choose the method for another.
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
            answer = Some(self.at_full_rank(Method::Ldl, &self.by_ruiz()?)?);
        }
        Ok(answer.filter(|answer| self.unsettled(answer) == [false]))
    }

    /// Solves a square system by LU or QR under each scaling in turn, and then searches for a lower
    /// rank if that is allowed.
    fn square(&self, method: Method) -> Result<Answer> {
        let by_largest = Equilibration::of_largest(self.queue, self.a)?;
        let mut answer = self.stably(method, &by_largest)?;
        let balanced = self.balanced(&self.unsettled(&answer), &by_largest)?;
        for Rescaling { scaling, members } in &balanced {
            let wanted = both(&self.unsettled(&answer), members);
            self.retry(&mut answer, &wanted, || self.stably(method, scaling))?;
        }
        if !self.options.keeps_full_rank {
            let wanted = answer.which(|outcome| outcome.failure.is_some());
            self.retry(&mut answer, &wanted, || {
                self.reveal_rank(
                    Method::PivotedQr,
                    Some(EarlierAttempts { failed: &wanted, balanced }),
                )
            })?;
        }
        Ok(answer)
    }

    /// Solves at full rank, and again by QR for the members on which LU was unstable, unless the
    /// caller chose the method.
    fn stably(&self, method: Method, scaling: &Equilibration) -> Result<Answer> {
        let mut answer = self.at_full_rank(method, scaling)?;
        let wanted = answer.which(|outcome| match outcome.failure {
            _ if self.options.method.is_some() => false,
            None => !outcome.is_stable,
            Some(ref failure) => matches!(failure, Error::Inaccurate { .. }),
        });
        self.retry(&mut answer, &wanted, || self.at_full_rank(Method::Qr, scaling)).map(|()| answer)
    }

    /// Solves a system that is not square by QR, and then by pivoted QR if its rank is unclear.
    fn rectangular(&self) -> Result<Answer> {
        let (queue, [m, n]) = (self.queue, self.size());
        // Scaling its columns would change which solution of a wide system is the smallest.
        let scaling = match m < n {
            true => Equilibration::of_columns(queue, self.a.transpose())
                .map(|transposed| Equilibration { rows: transposed.cols, cols: transposed.rows })?,
            false => Equilibration::of_columns(queue, self.a)?,
        };
        let mut answer = self.at_full_rank(Method::Qr, &scaling)?;
        if self.options.keeps_full_rank {
            return Ok(answer);
        }
        // A wide matrix may thus look ill conditioned only for the scales of its columns, and a
        // tall one only for the weights of its rows. Pivoted QR copes with both.
        let is_unclear = |outcome: &Outcome| outcome.separation < Some(self.epsilon.cbrt());
        let wanted =
            answer.which(|outcome| !outcome.is_settled(m.min(n)) || (m < n && is_unclear(outcome)));
        if wanted.contains(&true) {
            let pivoted = self.reveal_rank(Method::PivotedQr, None)?;
            answer.improve(queue, pivoted, &wanted, |new, old| new.merit() >= old.merit())?;
        }
        let wanted =
            answer.which(|outcome| m > n && (!outcome.is_settled(n) || is_unclear(outcome)));
        if let Some(Rescaling { scaling, members }) = self.without_heavy_rows(&wanted)? {
            self.retry(&mut answer, &members, || {
                self.at_any_rank(Method::PivotedQr, scaling, true)
            })?;
        }
        Ok(answer)
    }

    /// Solves by pivoted QR or the SVD, at the highest rank that any scaling shows.
    fn reveal_rank(&self, method: Method, earlier: Option<EarlierAttempts>) -> Result<Answer> {
        let (queue, [m, n]) = (self.queue, self.size());
        let mut answer =
            self.at_any_rank(method, Equilibration::of_columns(queue, self.a)?, false)?;
        let needed = earlier
            .as_ref()
            .map_or_else(|| vec![true; self.a.count()], |earlier| earlier.failed.to_vec());
        // The smallest solution may rest on a few large columns, whose condition the separation
        // does not show.
        let is_unclear = |outcome: &Outcome| {
            m < n || !outcome.is_settled(n) || outcome.separation < Some(self.epsilon.cbrt())
        };
        if m > n || !both(&needed, &answer.which(is_unclear)).contains(&true) {
            return Ok(answer);
        }
        let by_largest = Equilibration::of_largest(queue, self.a)?;
        let mut scalings = match earlier {
            Some(earlier) => earlier.balanced,
            None if m == n => self.balanced(&answer.which(is_unclear), &by_largest)?,
            None => Vec::new(),
        };
        let uneven = self.are_uneven(by_largest.rows.view())?;
        scalings.insert(0, Rescaling { scaling: by_largest, members: uneven });
        for Rescaling { scaling, members } in scalings {
            let wanted = both(&both(&needed, &members), &answer.which(is_unclear));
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

    /// Solves by mixed-precision refinement, and then in the working precision for the members that
    /// this does not settle.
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

/// For each member, whether it is in both sets.
fn both(one: &[bool], other: &[bool]) -> Vec<bool> {
    one.iter().zip(other).map(|(&one, &other)| one && other).collect()
}
