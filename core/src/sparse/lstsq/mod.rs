//! A sparse system of any shape and rank, in one call: the choice of a scaling, a side and a
//! precision.

mod attempt;
mod dense_rows;
mod null_space;
mod rank;
mod timer;

use std::time::Duration;

use self::attempt::{Attempt, Problem, Solved};
use self::dense_rows::Updated;
use self::timer::Timer;
use super::matrix::SparseMatrix;
use super::ordering::Ordering;
use super::qr::analysis::Analysis;
use super::qr::basic::check_sides;
use super::qr::equilibrated::Equilibrated;
use super::qr::factors::SparseQr;
use super::qr::options::Options;
use crate::base::{Error, Field, Result, Scalar, host, largest_part};
use crate::dense::Matrix;
use crate::dense::solver::driver::can_promote;
use crate::dense::solver::refine::{CLEAR_GAIN, Outcome};
use crate::dense::solver::system::{converted, zero_scratch};
use crate::dense::solver::{Method, Report, balance};
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::{largest_by_member, read_column_norms};
use crate::routines::refine::op::stable_backward_error;
use crate::routines::scaling::op::ilogb;
use crate::runtime::{AnyMatrix, MatRef, Queue};

/// The smallest singular value, in epsilons of single precision, that is more than the rounding of
/// its data.
const ABOVE_ROUNDING: f64 = 2.0;

/// What [`lstsq`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Solution<T: Field> {
    /// The solution.
    pub x: Matrix<T>,
    /// The solution's rank and errors. It has no `rcond`, which [`SparseQr::condition`] gives.
    pub report: Report,
    /// Whether `analysis` and `factors` are of `Aᴴ`. Then the factors have their `Q`, and otherwise
    /// they need not.
    pub is_adjoint: bool,
    /// The symbolic analysis, which serves other matrices of this pattern.
    pub analysis: Analysis,
    /// The factors, at the rank of the report. They are those of the matrix with its rows scaled,
    /// if those differ much in size, and with zeros for any column that Heath's method had wrongly
    /// kept.
    pub factors: SparseQr<T>,
    /// The rows that were so dense that `analysis` and `factors` leave them out. The factors may then
    /// have a lower rank than the report.
    pub dense_rows: Vec<usize>,
    /// The time that analysis took.
    pub analysis_time: Duration,
    /// The time that factorization took, with any products with a `Q` that was then dropped.
    pub factor_time: Duration,
    /// The time that all else took.
    pub solve_time: Duration,
}

/// Finds the smallest `X` among those that minimise `‖A X − B‖`, for any shape and rank.
///
/// It equilibrates, verifies the rank, refines and checks as the [dense solver](crate::solver)
/// does. A wide matrix is solved from the factors of `Aᴴ`, so a [given](Ordering::Given) order is
/// that of its rows.
///
/// # Errors
/// [`Error::NotFinite`] for `A`, and [`Error::Inaccurate`] if the solution overflows or its
/// backward error stays large.
#[doc(alias("backslash", "spsolve"))]
#[inline(never)]
pub fn lstsq<T: Field>(
    queue: &Queue,
    a: &SparseMatrix<T>,
    b: MatRef<T>,
    ordering: &Ordering,
    options: &Options,
) -> Result<Solution<T>> {
    span!("sparse::lstsq", queue, T::PRECISION);
    let b = b.untyped();
    check_sides(queue, "b", b, a.rows())?;
    // With no right-hand side the rank is still wanted.
    let mut timer = Timer::new(queue);
    let zero = zero_scratch(queue, T::PRECISION, [a.rows(), usize::from(b.cols() == 0), 1])?;
    let problem = Problem { a, b: if b.cols() == 0 { zero.view() } else { b }, ordering, options };
    let (Updated { factored, dense_rows, x, report }, is_adjoint) = match problem
        .without_dense_rows(&mut timer)?
    {
        Some(updated) => (updated, false),
        None => {
            let Solved { attempt: Attempt { factored, is_adjoint, .. }, x, outcome } =
                problem.in_any_precision(&mut timer)?;
            outcome.failure.map_or(Ok(()), Err)?;
            (Updated { factored, dense_rows: Vec::new(), x, report: outcome.report }, is_adjoint)
        }
    };
    let x = Matrix::from_view(queue, x.view().left(b.cols())?.typed())?;
    let [analysis_time, factor_time, solve_time] = timer.finish()?;
    let (analysis, factors) = (factored.analysis, factored.qr);
    Ok(Solution {
        x,
        report,
        is_adjoint,
        analysis,
        factors,
        dense_rows,
        analysis_time,
        factor_time,
        solve_time,
    })
}

impl<T: Field> Problem<'_, T> {
    fn full_rank(&self) -> usize {
        self.a.rows().min(self.a.cols())
    }

    /// Whether no other scaling or precision is likely to give a better solution.
    fn is_settled(&self, solved: &Solved<T>) -> bool {
        solved.outcome.is_settled(self.full_rank())
    }

    /// Whether a square system is settled, and refinement has not stalled short of rounding level,
    /// as it does where the scaling lets errors of heavy equations into light ones.
    fn is_sharp(&self, solved: &Solved<T>) -> bool {
        let stable = stable_backward_error(T::PRECISION.epsilon(), self.a.rows());
        self.is_settled(solved) && solved.outcome.report.backward_error <= stable / 8.0
    }

    fn has_full_rank(&self, attempt: &Attempt<T>) -> bool {
        attempt.factored.qr.rank() == self.full_rank() && attempt.factored.is_verified(self.options)
    }

    /// Solves in the problem's precision, and again in double if that is likely to do better.
    fn in_any_precision(&self, timer: &mut Timer) -> Result<Solved<T>> {
        let solved = self.by_any_scaling(timer)?;
        // So near a lower rank, refinement converges slowly or not at all.
        // And a wide system's smallest solution may be a small remainder of a basic one.
        let is_weak = solved.attempt.factored.least_kept
            < solved.attempt.factored.cut(self.options)
            || (self.a.rows() < self.a.cols() && !solved.attempt.is_adjoint);
        if solved.outcome.report.is_promoted || (!is_weak && self.is_settled(&solved)) {
            return Ok(solved);
        }
        let is_cut = solved.outcome.report.rank < self.full_rank();
        let least = if is_cut { ABOVE_ROUNDING * T::PRECISION.epsilon() } else { 0.0 };
        Ok(self.in_double(timer, &solved.attempt, least)?.unwrap_or(solved))
    }

    /// Solves under the first scaling, and tries others while the result is in doubt.
    fn by_any_scaling(&self, timer: &mut Timer) -> Result<Solved<T>> {
        let [m, n] = [self.a.rows(), self.a.cols()];
        if m == n && n > 0 && self.options.tolerance.is_none() {
            return self.square(timer);
        }
        let attempt =
            if m < n { self.factor_adjoint(timer) } else { self.factor(timer, None, None) }?;
        let solved = self.at_any_rank(timer, attempt)?;
        // The adjoint's rows are not scaled, so its condition may be only that of the units of the
        // unknowns.
        let is_blurred = !self.is_settled(&solved)
            || solved.attempt.factored.least_kept < T::PRECISION.epsilon().sqrt();
        if self.options.tolerance.is_some() || !is_blurred {
            return Ok(solved);
        } else if m >= n {
            let sizes = Equilibrated::row_sizes(self.a)?;
            let Some(rows) = balance::without_heavy_rows(&sizes)? else { return Ok(solved) };
            let attempt =
                self.factor(timer, Some(rows), Some(&solved.attempt.factored.analysis))?;
            return self.improve(timer, solved, attempt);
        }
        let rows = Equilibrated::uneven_rows(self.a)?;
        if !Equilibrated::new(self.a, None, self.options)?.has_uneven_columns() {
            return Ok(solved);
        }
        let attempt = self.factor(timer, rows, None)?;
        self.improve(timer, solved, attempt)
    }

    /// Solves a square system. It tries each scaling of the rows at full rank, and only then looks
    /// for a lower one.
    fn square(&self, timer: &mut Timer) -> Result<Solved<T>> {
        let by_largest = Equilibrated::uneven_rows(self.a)?;
        let first = self.factor(timer, by_largest.as_deref().map(copied).transpose()?, None)?;
        let (analysis, matrix) =
            (first.factored.analysis.try_clone()?, first.factored.matrix.clone());
        let (mut best, mut unscaled) = (None, None);
        if self.has_full_rank(&first) {
            best = Some(self.solve(timer, first)?);
        } else {
            // A matrix whose singular values show no gap is ill conditioned rather than deficient,
            // so its data are taken as exact.
            if self.may_promote(timer.queue)
                && first.factored.qr.rank() == self.full_rank()
                && first.factored.lacks_gap(timer, self.options)?
            {
                best = self.in_double(timer, &first, 0.0)?;
            }
            unscaled = by_largest.is_none().then_some(first);
        }
        if let Some(solved) = best.take_if(|solved| self.is_sharp(solved)) {
            return Ok(solved);
        }
        let n = self.a.cols();
        let entries = self
            .a
            .triplets()
            .filter(|entry| entry.2 != T::ZERO)
            .map(|(i, j, x)| (i, j, largest_part(x).into()));
        let tried = host::collect(matrix.rows.iter().chain(&matrix.cols).copied())?;
        let balanced = balance::scalings(n, entries, &tried, -ilogb(T::PRECISION.epsilon()))?;
        for exponents in &balanced {
            let attempt = self.factor(timer, Some(copied(&exponents[..n])?), Some(&analysis))?;
            if self.has_full_rank(&attempt) {
                let solved = self.solve(timer, attempt)?;
                if self.is_sharp(&solved) {
                    return Ok(solved);
                }
                best = best
                    .filter(|best| !is_sharper(&solved.outcome, &best.outcome))
                    .or(Some(solved));
            }
        }
        if let Some(solved) = best.filter(|solved| solved.outcome.failure.is_none()) {
            let attempt = self.factor(
                timer,
                Some(self.rows_by_terms(timer.queue, &solved.x)?),
                Some(&analysis),
            )?;
            if !self.has_full_rank(&attempt) {
                return Ok(solved);
            }
            let other = self.solve(timer, attempt)?;
            return Ok(if is_sharper(&other.outcome, &solved.outcome) { other } else { solved });
        }
        let unscaled = unscaled.map_or_else(|| self.factor(timer, None, Some(&analysis)), Ok)?;
        let mut solved = self.at_any_rank(timer, unscaled)?;
        for rows in by_largest.iter().chain(&balanced) {
            let attempt = self.factor(timer, Some(copied(&rows[..n])?), Some(&analysis))?;
            solved = self.improve(timer, solved, attempt)?;
        }
        Ok(solved)
    }

    /// Skeel's scaling, which makes the largest term of each equation about 1 for a solution `x`.
    /// Errors that are small in norm are then small in each equation.
    fn rows_by_terms(&self, queue: &Queue, x: &AnyMatrix) -> Result<Vec<i32>> {
        let sizes = read_column_norms(queue, Reduction::Max, x.view().transpose())?;
        let mut exponents = host::filled(None, self.a.rows())?;
        for (i, j, entry) in self.a.triplets().filter(|entry| entry.2 != T::ZERO) {
            let term =
                (sizes[j] > 0.0).then(|| ilogb(largest_part(entry).into()) + ilogb(sizes[j]));
            exponents[i] = term.max(exponents[i]);
        }
        host::collect(exponents.into_iter().map(|exponent| -exponent.unwrap_or(0)))
    }

    /// Corrects the rank of an attempt, and solves.
    fn at_any_rank(&self, timer: &mut Timer, mut attempt: Attempt<T>) -> Result<Solved<T>> {
        attempt.factored.correct(timer, self.options)?;
        if self.full_rank() == 0 {
            self.empty(timer.queue, attempt)
        } else {
            self.solve(timer, attempt)
        }
    }

    /// The solution of a system with no equations or no unknowns.
    fn empty(&self, queue: &Queue, attempt: Attempt<T>) -> Result<Solved<T>> {
        let residual_norm = largest_by_member(
            &read_column_norms(queue, Reduction::Euclidean, self.b)?,
            self.b.cols(),
        )[0];
        let report = Report { residual_norm, rcond: None, ..Report::exact(Method::SparseQr, 0) };
        let outcome =
            Outcome { report, failure: None, is_stable: true, separation: None, lacks_gap: false };
        Ok(Solved {
            attempt,
            x: zero_scratch(queue, T::PRECISION, [self.a.cols(), self.b.cols(), 1])?,
            outcome,
        })
    }

    /// The better of a solution and that of a further attempt, which is solved only if its factors
    /// promise more.
    fn improve(
        &self,
        timer: &mut Timer,
        solved: Solved<T>,
        mut attempt: Attempt<T>,
    ) -> Result<Solved<T>> {
        let (old, rank) = (&solved.outcome, |attempt: &Attempt<T>| attempt.factored.qr.rank());
        let is_sound = old.failure.is_none() && old.is_stable;
        if is_sound && rank(&attempt) < old.report.rank {
            return Ok(solved);
        }
        match attempt.factored.correct(timer, self.options) {
            Err(Error::Inaccurate { .. }) => return Ok(solved),
            outcome => outcome?,
        }
        let (kept, clearer) =
            (attempt.factored.least_kept, CLEAR_GAIN * solved.attempt.factored.least_kept);
        // The columns that are kept may yet be exchanged for better ones, so only a sound condition
        // is final.
        let is_final = is_sound
            && solved.attempt.factored.least_kept > T::PRECISION.epsilon().powf(0.25)
            && kept <= clearer;
        if (is_sound && rank(&attempt) < old.report.rank)
            || (is_final && rank(&attempt) == old.report.rank)
        {
            return Ok(solved);
        }
        let other = self.solve(timer, attempt)?;
        Ok(if other.outcome.beats(old) { other } else { solved })
    }

    /// Whether the problem may be solved again in double precision.
    fn may_promote(&self, queue: &Queue) -> bool {
        self.options.tolerance.is_none() && can_promote(queue, T::PRECISION)
    }

    /// The solution in double precision of an attempt in single, if there is the memory, and if
    /// that shows full rank with no singular value under the `least`. The factors are then those of
    /// single precision with no column dropped.
    fn in_double(
        &self,
        timer: &mut Timer,
        single: &Attempt<T>,
        least: f64,
    ) -> Result<Option<Solved<T>>> {
        if !self.may_promote(timer.queue) {
            return Ok(None);
        }
        let mut promote = || {
            let queue = timer.queue;
            let a = self.a.with_values(host::collect(
                self.a.values().iter().map(|x| T::Double::from_c64(x.to_c64())),
            )?);
            let b = converted(queue, T::Double::PRECISION, self.b)?;
            let double =
                Problem { a: &a, b: b.view(), ordering: self.ordering, options: self.options };
            let attempt = double.factor_like(timer, single)?;
            if !double.has_full_rank(&attempt) || attempt.factored.least_kept < least {
                return Ok(None);
            }
            let Solved { x, mut outcome, .. } = double.solve(timer, attempt)?;
            let x = converted(queue, T::PRECISION, x.view())?;
            if outcome.failure.is_some()
                || read_column_norms(queue, Reduction::MaxOfParts, x.view())?
                    .contains(&f64::INFINITY)
            {
                return Ok(None);
            }
            outcome.report = outcome.report.rounded_to_single();
            let options = Options { keeps_every_column: true, ..*self.options };
            Ok(Some(Solved {
                attempt: Problem { options: &options, ..*self }.factor_like(timer, single)?,
                x,
                outcome,
            }))
        };
        match promote() {
            Err(Error::OutOfMemory { .. }) => Ok(None),
            outcome => outcome,
        }
    }

    /// Factors `A` or `Aᴴ` as an attempt in any precision did, under that attempt's scaling.
    fn factor_like<S: Field>(&self, timer: &mut Timer, model: &Attempt<S>) -> Result<Attempt<T>> {
        let rows = model.scales_rows.then(|| copied(&model.factored.matrix.rows)).transpose()?;
        if model.is_adjoint {
            self.factor_adjoint(timer)
        } else {
            self.factor(timer, rows, Some(&model.factored.analysis))
        }
    }
}

/// Whether an outcome beats another, or ties with it and has the smaller backward error.
fn is_sharper(new: &Outcome, old: &Outcome) -> bool {
    new.beats(old) || (!old.beats(new) && new.report.backward_error < old.report.backward_error)
}

/// A copy, unless the host has no memory for it.
fn copied(exponents: &[i32]) -> Result<Vec<i32>> {
    host::collect(exponents.iter().copied())
}
