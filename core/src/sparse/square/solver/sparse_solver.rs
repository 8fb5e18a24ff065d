//! [`SparseSolver`]: the choice of a factorization for each member, and the turn to a surer one.

use std::fmt;
use std::time::Duration;

use super::checked::Checked;
use super::health::Health;
use super::options::SolverOptions;
use super::symmetry::{Mirror, suitable_kinds};
use crate::base::{Error, Field, Result, host};
use crate::dense::Matrix;
use crate::dense::solver::refine::Outcome;
use crate::dense::solver::system::copy_with_rows;
use crate::dense::solver::{Report, Solution};
use crate::routines::blas1::driver::conjugate_in_place;
use crate::routines::elementwise::driver::copy;
use crate::routines::options::Transpose;
use crate::runtime::{AnyMut, AnyRef, MatRef, Queue};
use crate::sparse::lstsq::lstsq;
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::ordering::Ordering;
use crate::sparse::qr::options::Options;
use crate::sparse::square::factors::SparseFactors;
use crate::sparse::square::op::Factorization;

/// The share of an error that a step of refinement may leave before fresh pivots repay an analysis.
const STALE_CONTRACTION: f64 = 0.01;

/// Square sparse matrices of one pattern, with their factors. Solutions are refined and checked.
///
/// It takes Cholesky or LDL for a matrix that is exactly Hermitian, and else LU. A member that
/// those factors do not settle is analysed again with its present values, then given to the next of
/// those factorizations, and at last to [sparse QR](lstsq()), which finds its rank. No member's
/// answer depends on another member's values. All methods that can fail wait for the queue.
pub struct SparseSolver<T: Field> {
    pub(super) queue: Queue,
    pub(super) options: SolverOptions,
    /// The pattern, with the values that were analysed.
    analysed: SparseMatrix<T>,
    /// The factors of all members, of the kind that was chosen for those values.
    pub(super) chosen: Checked<T>,
    /// LU of all members, if the solver chose Cholesky or LDL and some member is not Hermitian.
    pub(super) general: Option<Checked<T>>,
    /// Whether each member is one of those, and so uses that LU.
    pub(super) are_unsymmetric: Vec<bool>,
    mirror: Option<Mirror>,
}

impl<T: Field> SparseSolver<T> {
    /// Analyses and factors a matrix. One that is singular is dealt with when it is solved.
    ///
    /// # Errors
    /// `InvalidArgument` if it is not square, `NotFinite`, and `NotPositiveDefinite` if Cholesky
    /// was asked for.
    #[inline(never)]
    pub fn new(queue: &Queue, a: &SparseMatrix<T>, options: &SolverOptions) -> Result<Self> {
        require!(a.rows() == a.cols(), "a", "it is {} × {}, not square", a.rows(), a.cols());
        check_finite(a, 0)?;
        let (mut spent, mut chosen) = ([Duration::ZERO; 2], None::<Checked<T>>);
        for kind in kinds_for(a, options)? {
            drop(chosen.take());
            let mut next = Checked::new(queue, a, kind, options, None)?;
            spent = [0, 1].map(|phase| spent[phase] + next.times[phase]);
            next.times = spent;
            let is_final = next.health[0].is_sound() || shows_singular(&next, 0);
            chosen = Some(next);
            if is_final {
                break;
            }
        }
        let chosen = chosen.expect("some factorization suits every matrix");
        if let Some(error @ Error::NotPositiveDefinite { .. }) = &chosen.health[0].failure {
            return Err(error.clone());
        }
        Ok(Self {
            queue: queue.clone(),
            options: options.clone(),
            analysed: a.with_values(host::collect(a.values().iter().copied())?),
            chosen,
            general: None,
            are_unsymmetric: vec![false],
            mirror: None,
        })
    }

    /// Factors other values on the same pattern: a column for each of any number of members, in the
    /// order of [`SparseMatrix::values`]. A member that fails is dealt with when it is solved.
    ///
    /// If the solver chose Cholesky or LDL itself, a member that is not Hermitian gets LU. A single
    /// matrix whose pivots have gone stale is analysed again, and later values keep that analysis.
    #[inline(never)]
    pub fn refactor(&mut self, values: MatRef<T>) -> Result<()> {
        let (queue, len) = (&self.queue, self.analysed.values().len());
        values.untyped().check_input("values", queue, len, 1, values.count())?;
        self.chosen.health.clear();
        self.are_unsymmetric = host::filled(false, values.count())?;
        if self.options.kind.is_none() && self.chosen.kind() != Factorization::Lu {
            let mirror = self.mirror.take();
            let mirror = mirror.map_or_else(|| Mirror::new(queue, &self.analysed.pattern), Ok)?;
            self.are_unsymmetric =
                self.mirror.insert(mirror).are_unsymmetric(queue, values.untyped())?;
        }
        let general = self.general.take();
        if self.are_unsymmetric.contains(&true) {
            let (a, kind) = (&self.analysed, Factorization::Lu);
            self.general = Some(match general {
                Some(mut lu) => lu.refactor(queue, values).map(|()| lu),
                None => Checked::new(queue, a, kind, &self.options, Some(values)),
            }?);
        }
        self.chosen.refactor(queue, values)?;
        if values.count() == 1 { self.refresh() } else { Ok(()) }
    }

    /// Starts anew with the only member, if that may give it better factors.
    fn refresh(&mut self) -> Result<()> {
        let health = &self.chosen.health[0];
        let is_good =
            health.is_sound() && (health.is_stable || health.contraction <= STALE_CONTRACTION);
        let has_no_other = self.options.kind == Some(Factorization::Cholesky);
        if self.general.is_none() && (is_good || has_no_other || shows_singular(&self.chosen, 0)) {
            return Ok(());
        }
        match self.member(0) {
            Ok(a) if a != self.analysed => *self = Self::new(&self.queue, &a, &self.options)?,
            Ok(_) | Err(Error::NotFinite { .. }) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Fails if the last factorization gave an error, and so left no factors.
    pub(super) fn check_factored(&self) -> Result<()> {
        let has_all = self.chosen.health.len() == self.are_unsymmetric.len()
            && self.chosen.health.len() == self.chosen.values.count();
        require!(has_all, "solver", "its last refactor failed");
        Ok(())
    }

    /// The factors that serve a member.
    pub(super) fn factors_of(&self, member: usize) -> &Checked<T> {
        self.general.as_ref().filter(|_| self.are_unsymmetric[member]).unwrap_or(&self.chosen)
    }

    /// One member on the host, which must be finite.
    pub(super) fn member(&self, member: usize) -> Result<SparseMatrix<T>> {
        let values = self.chosen.values.view().members(member..member + 1)?;
        let a = self.analysed.with_values(values.to_column_major(&self.queue)?);
        check_finite(&a, member).map(|()| a)
    }

    /// Solves `A X = B`, or that with the transpose or the adjoint. `b` has one member, or one for
    /// each matrix.
    ///
    /// # Errors
    /// `NotFinite` or `Inaccurate`, for the first member that has no solution. If the options rule
    /// QR out, also `Singular`, whose pivot is an unknown, and for Cholesky `NotPositiveDefinite`.
    #[inline(never)]
    pub fn solve(&self, transpose: Transpose, b: MatRef<T>) -> Result<Solution<T>> {
        let (queue, n) = (&self.queue, self.analysed.rows());
        self.check_factored()?;
        let given = b.untyped().check_input("b", queue, n, b.cols(), self.chosen.values.count())?;
        let unwritten = || Matrix::<T>::unwritten(queue, n, b.cols(), given.count());
        // Aᵀ X = B is Aᴴ conj(X) = conj(B).
        let b = if transpose == Transpose::Yes { given.conjugate() } else { given };
        let by = |factors: &Checked<T>| -> Result<_> {
            let mut x = unwritten()?;
            let outcomes =
                factors.solve(queue, &self.options, transpose, b, x.view_mut().untyped())?;
            Ok((x, outcomes))
        };
        let ((mut x, outcomes), general) =
            (by(&self.chosen)?, self.general.as_ref().map(by).transpose()?);
        let mut reports = host::with_capacity(outcomes.len())?;
        for (member, mut outcome) in outcomes.into_iter().enumerate() {
            let only = || member..member + 1;
            let mut x = x.view_mut().untyped().members(only())?;
            if let Some((by_lu, outcomes)) =
                general.as_ref().filter(|_| self.are_unsymmetric[member])
            {
                copy(queue, by_lu.view().untyped().members(only())?, x.rb_mut())?;
                outcome = outcomes[member].clone();
            }
            reports.push(match outcome.is_settled(n) {
                true => outcome.report,
                false => self
                    .settle(member, outcome, transpose, b.members(only())?, x)
                    .map_err(|error| error.in_member(member))?,
            });
        }
        if transpose == Transpose::Yes {
            conjugate_in_place(queue, x.view_mut().untyped())?;
        }
        Ok(Solution { x, reports })
    }

    /// The factorizations that may do better for a member, which is `a`, than those that it has.
    pub(super) fn untried_kinds(
        &self,
        member: usize,
        a: &SparseMatrix<T>,
    ) -> Result<Vec<Factorization>> {
        let (used, mut kinds) = (self.factors_of(member), kinds_for(a, &self.options)?);
        if *a == self.analysed {
            kinds
                .drain(..kinds.iter().position(|&kind| kind == used.kind()).map_or(0, |at| at + 1));
        } else if used.kind() == Factorization::Cholesky {
            // Cholesky chooses no pivots, so a fresh analysis would change nothing.
            kinds.retain(|&kind| kind != Factorization::Cholesky);
        }
        Ok(kinds)
    }

    /// Solves a member that its factors left with this `outcome`, by the surer ways in turn. An
    /// error may name any member.
    fn settle(
        &self,
        member: usize,
        mut outcome: Outcome,
        transpose: Transpose,
        b: AnyRef,
        mut x: AnyMut,
    ) -> Result<Report> {
        let (queue, options, a) = (&self.queue, &self.options, self.member(member)?);
        let (used, mut fresh) = (self.factors_of(member), None);
        let kinds =
            if shows_singular(used, member) { Vec::new() } else { self.untried_kinds(member, &a)? };
        for kind in kinds {
            drop(fresh.take());
            let factors = fresh.insert(Checked::new(queue, &a, kind, options, None)?);
            outcome = factors.solve(queue, options, transpose, b, x.rb_mut())?.remove(0);
            if outcome.is_settled(a.rows()) {
                return Ok(outcome.report);
            } else if shows_singular(factors, 0) {
                break;
            }
        }
        if options.forbids_qr {
            let (last, member) = fresh.as_ref().map_or((used, member), |fresh| (fresh, 0));
            let unstable = Error::Inaccurate { member, cause: "its backward error stays large" };
            return match outcome.failure.or((!outcome.is_stable).then_some(unstable)) {
                Some(failure) => Err(last.explain(queue, member, failure)),
                None => Ok(outcome.report),
            };
        }
        drop(fresh);
        let a = if transpose == Transpose::No { a } else { a.try_adjoint()? };
        let b = copy_with_rows(queue, b, b.rows())?;
        let of_qr = Options::default().with_error_bound(options.wants_error_bound);
        let found = lstsq(queue, &a, b.view().typed(), &Ordering::Auto, &of_qr)?;
        copy(queue, found.x.view().untyped(), x).map(|()| found.report)
    }

    /// The bare factors, with their analysis. They need not be [sound](Self::are_sound), as those
    /// behind [`inertia`](Self::inertia) and [`log_det`](Self::log_det) are.
    pub fn factors(&self) -> &SparseFactors<T> {
        &self.chosen.factors
    }

    /// For each member, whether its [factors](Self::factors) were seen to be those of a nonsingular
    /// matrix so near it that the two have one inertia.
    pub fn are_sound(&self) -> Vec<bool> {
        let is_sound = |(health, &is_other): (&Health, &bool)| health.is_sound() && !is_other;
        self.chosen.health.iter().zip(&self.are_unsymmetric).map(is_sound).collect()
    }

    /// The time that the analysis took, and that of the last factorization with its checks. Both
    /// include any factorizations that were tried first.
    pub fn times(&self) -> [Duration; 2] {
        self.chosen.times
    }
}

impl<T: Field> fmt::Debug for SparseSolver<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SparseSolver").field("factors", self.factors()).finish_non_exhaustive()
    }
}

fn check_finite<T: Field>(a: &SparseMatrix<T>, member: usize) -> Result<()> {
    let is_finite = a.values().iter().all(|x| x.to_c64().is_finite());
    if is_finite { Ok(()) } else { Err(Error::NotFinite { member }) }
}

/// The factorizations that the options allow for a matrix, in the order in which to try them.
fn kinds_for<T: Field>(a: &SparseMatrix<T>, options: &SolverOptions) -> Result<Vec<Factorization>> {
    options.kind.map_or_else(|| suitable_kinds(a).map(Vec::from), |kind| Ok(vec![kind]))
}

/// Whether a member's factors leave no hope for another factorization. Those of Cholesky are stable
/// and well scaled, so if they are singular then so is the matrix.
fn shows_singular<T: Field>(factors: &Checked<T>, member: usize) -> bool {
    let health = &factors.health[member];
    factors.kind() == Factorization::Cholesky && health.failure.is_none() && health.is_singular
}
