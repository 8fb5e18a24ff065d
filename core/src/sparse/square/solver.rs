//! The checked solver for square sparse systems, which keeps its factors for later values and right-hand sides.

use std::fmt;
use std::time::{Duration, Instant};

use super::factors::{AnyFactors, SparseFactors};
use super::op::{Factorization, RowsStep};
use super::options::SquareOptions;
use super::symbolic::Symbolic;
use crate::base::{Error, Field, Result, Scalar, host};
use crate::dense::Matrix;
use crate::dense::solver::refine::Outcome;
use crate::dense::solver::system::{
    Inverse, Magnitudes, Operator, ScaledSystem, copy_with_rows, zero_scratch,
};
use crate::dense::solver::{Method, Report, Solution};
use crate::routines::blas1::driver::{axpy, conjugate_in_place};
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::read_column_norms;
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::Status;
use crate::routines::factorization::op::IN_DOUBT;
use crate::routines::options::Transpose;
use crate::routines::scaling::driver::{Equilibration, random_scratch};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, MatRef, ONE, Queue};
use crate::sparse::lstsq::lstsq;
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::ordering::Ordering;
use crate::sparse::qr::options::Options;

/// The share of an error that a step of refinement may leave, for the factors to show full rank. A
/// null vector is left whole.
const MOST_CONTRACTION: f64 = 0.05;

/// The caller's choices for a [`SparseSolver`].
#[derive(Clone, Debug, Default)]
pub struct SolverOptions {
    kind: Option<Factorization>,
    ordering: Ordering,
    wants_error_bound: bool,
}

impl SolverOptions {
    /// Makes the solver use this factorization and no other. It then keeps full rank, and a matrix
    /// that the factorization cannot serve is an error. Cholesky and LDL read one triangle, as [`Symbolic`] says.
    pub fn with_factorization(self, kind: Factorization) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Sets the order of the unknowns.
    pub fn with_ordering(self, ordering: Ordering) -> Self {
        Self { ordering, ..self }
    }

    /// Sets whether to estimate [`Report::error_bound`], which takes about ten solves with one column.
    pub fn with_error_bound(self, wants_error_bound: bool) -> Self {
        Self { wants_error_bound, ..self }
    }

    /// Whether [`solve`] gives a matrix of this shape to a [`SparseSolver`].
    pub fn prefers_square(&self, rows: usize, cols: usize) -> bool {
        /// Under this order QR takes a millisecond or so, and it is the surer judge of the rank.
        const LEAST_ORDER: usize = 200;
        self.kind.is_some() || (rows == cols && rows >= LEAST_ORDER)
    }
}

/// Finds the smallest `X` among those that minimise `‖A X − B‖`, for a sparse matrix of any shape and
/// rank. A square one goes to a [`SparseSolver`] from order 200 up, or if the options name a
/// factorization, and any other to [sparse QR](lstsq()). It waits for the queue, and fails as those do.
pub fn solve<T: Field>(
    queue: &Queue,
    a: &SparseMatrix<T>,
    b: MatRef<T>,
    options: &SolverOptions,
) -> Result<Solution<T>> {
    if options.prefers_square(a.rows(), a.cols()) {
        b.untyped().check_input("b", queue, a.rows(), b.cols(), 1)?;
        return SparseSolver::new(queue, a, options)?.solve(Transpose::No, b);
    }
    let of_qr = Options::default().with_error_bound(options.wants_error_bound);
    let found = lstsq(queue, a, b, &options.ordering, &of_qr)?;
    Ok(Solution { x: found.x, reports: vec![found.report] })
}

/// Square sparse matrices of one pattern, with their factors. Its solutions are refined and checked.
///
/// It takes Cholesky or LDL for a matrix that is exactly Hermitian, and else LU. A member that those
/// factors do not settle is analysed again with its present values, then given to the next of those
/// factorizations, and at last to [sparse QR](lstsq()), which finds its rank. Its methods wait for the queue.
pub struct SparseSolver<T: Field> {
    queue: Queue,
    options: SolverOptions,
    /// The pattern, with the values that were analysed.
    analysed: SparseMatrix<T>,
    values: Matrix<T>,
    factors: SparseFactors<T>,
    /// What each member's factors are worth.
    health: Vec<Health>,
    /// The times of analysis and of the last factorization.
    times: [Duration; 2],
}

/// What is known of one member's factors.
#[derive(Clone)]
struct Health {
    /// The share of an error that a step of refinement leaves.
    contraction: f64,
    failure: Option<Error>,
}

impl<T: Field> SparseSolver<T> {
    /// Analyses and factors a matrix.
    ///
    /// # Errors
    /// `InvalidArgument` if it is not square, `NotFinite`, and `NotPositiveDefinite` if Cholesky was asked for.
    #[inline(never)]
    pub fn new(queue: &Queue, a: &SparseMatrix<T>, options: &SolverOptions) -> Result<Self> {
        require!(a.rows() == a.cols(), "a", "it is {} × {}, not square", a.rows(), a.cols());
        if !a.values().iter().all(|x| x.to_c64().is_finite()) {
            return Err(Error::NotFinite { member: 0 });
        }
        let solver = Self::by(queue, a, options.kind.map_or_else(|| likely_kind(a), Ok)?, options)?;
        match solver.health[0].failure.clone() {
            Some(Error::NotPositiveDefinite { .. }) if options.kind.is_none() => {
                drop(solver);
                Self::by(queue, a, Factorization::Ldl, options)
            }
            Some(error @ Error::NotPositiveDefinite { .. }) => Err(error),
            _ => Ok(solver),
        }
    }

    fn by(
        queue: &Queue,
        a: &SparseMatrix<T>,
        kind: Factorization,
        options: &SolverOptions,
    ) -> Result<Self> {
        let start = Instant::now();
        let symbolic = Symbolic::new(
            queue,
            a,
            kind,
            &SquareOptions::default().with_ordering(options.ordering.clone()),
        )?;
        let (factors, values) = (
            SparseFactors::new(queue, &symbolic, 1)?,
            Matrix::from_column_major(queue, a.values().len(), 1, a.values())?,
        );
        let (analysed, times) = (
            a.with_values(host::collect(a.values().iter().copied())?),
            [start.elapsed(), Duration::ZERO],
        );
        let mut solver = Self {
            queue: queue.clone(),
            options: options.clone(),
            analysed,
            values,
            factors,
            health: Vec::new(),
            times,
        };
        solver.factor().map(|()| solver)
    }

    /// Factors other values on the same pattern: a column for each of any number of members, in the
    /// order of [`SparseMatrix::values`]. A member that fails is dealt with when it is solved.
    ///
    /// If the solver chose Cholesky or LDL itself, and a member is no longer Hermitian, all go on with LU.
    #[inline(never)]
    pub fn refactor(&mut self, values: MatRef<T>) -> Result<()> {
        let (queue, len) = (&self.queue, self.values.rows());
        values.untyped().check_input("values", queue, len, 1, values.count())?;
        let values = Matrix::from_view(queue, values)?;
        let mut symbolic = self.factors.symbolic().clone();
        if self.options.kind.is_none() && symbolic.kind() != Factorization::Lu && len > 0 {
            for member in values.to_column_major()?.chunks(len) {
                let a = self.analysed.with_values(host::collect(member.iter().copied())?);
                if member.iter().all(|x| x.to_c64().is_finite())
                    && likely_kind(&a)? == Factorization::Lu
                {
                    symbolic = Symbolic::new(queue, &a, Factorization::Lu, &symbolic.0.options)?;
                    self.analysed = a;
                    break;
                }
            }
        }
        if values.count() != self.factors.count()
            || symbolic.kind() != self.factors.symbolic().kind()
        {
            self.factors = SparseFactors::new(queue, &symbolic, values.count())?;
        }
        self.values = values;
        self.factor()?;
        // One matrix whose pivots have gone stale gets fresh ones now, which its later solves and values then keep.
        if let [health] = &self.health[..]
            && health.contraction > MOST_CONTRACTION
            && let a = self.member(0)?
            && a != self.analysed
        {
            match Self::new(&self.queue, &a, &self.options) {
                Err(Error::NotFinite { .. } | Error::NotPositiveDefinite { .. }) => {}
                fresh => *self = fresh?,
            }
        }
        Ok(())
    }

    fn factor(&mut self) -> Result<()> {
        let (queue, start) = (&self.queue, Instant::now());
        self.health.clear();
        let mut status = Status::new(queue, self.values.count())?;
        self.factors.refactor(queue, self.values.view(), &mut status)?;
        let (infos, errors) = (status.read(queue)?, status.errors(queue)?);
        self.times[1] = start.elapsed();
        let system = Factored {
            factors: &self.factors.any,
            values: self.values.view().untyped(),
            is_adjoint: false,
        };
        let all = system.contractions(queue)?.into_iter().zip(infos).zip(errors);
        self.health = host::collect(all.map(|((contraction, info), error)| {
            match error.filter(|_| info != IN_DOUBT) {
                None if !contraction.is_nan() => Health { contraction, failure: None },
                failure => Health { contraction: f64::INFINITY, failure },
            }
        }))?;
        Ok(())
    }

    /// One member on the host.
    fn member(&self, member: usize) -> Result<SparseMatrix<T>> {
        Ok(self.analysed.with_values(
            self.values.view().members(member..member + 1)?.to_column_major(&self.queue)?,
        ))
    }

    /// Solves `A X = B`, or that with the transpose or the adjoint. `b` has one member, or one for each matrix.
    ///
    /// # Errors
    /// That of the first member that has no solution: `NotFinite`, `Inaccurate`, or `NotPositiveDefinite`
    /// if Cholesky was asked for.
    #[inline(never)]
    pub fn solve(&self, transpose: Transpose, b: MatRef<T>) -> Result<Solution<T>> {
        let (queue, n) = (&self.queue, self.analysed.rows());
        require!(self.health.len() == self.values.count(), "solver", "its last refactor failed");
        let given = b.untyped().check_input("b", queue, n, b.cols(), self.values.count())?;
        let mut x = Matrix::<T>::unwritten(queue, n, b.cols(), given.count())?;
        // Aᵀ X = B is Aᴴ conj(X) = conj(B).
        let (is_adjoint, conjugates) = (transpose != Transpose::No, transpose == Transpose::Yes);
        let b = if conjugates { given.conjugate() } else { given };
        let outcomes = self.attempt(is_adjoint, b, x.view_mut().untyped())?;
        let mut reports = host::with_capacity(outcomes.len())?;
        for (member, outcome) in outcomes.into_iter().enumerate() {
            let (b, x) = (
                b.members(member..member + 1)?,
                x.view_mut().untyped().members(member..member + 1)?,
            );
            reports.push(match outcome.is_settled(n) {
                true => outcome.report,
                false => self
                    .settle(member, outcome, is_adjoint, b, x)
                    .map_err(|error| error.in_member(member))?,
            });
        }
        if conjugates {
            conjugate_in_place(queue, x.view_mut().untyped())?;
        }
        Ok(Solution { x, reports })
    }

    /// Solves with the factors as they are.
    fn attempt(&self, is_adjoint: bool, b: AnyRef, x: AnyMut) -> Result<Vec<Outcome>> {
        let system = Factored {
            factors: &self.factors.any,
            values: self.values.view().untyped(),
            is_adjoint,
        };
        system.solve_and_judge(&self.queue, &self.health, self.options.wants_error_bound, b, x)
    }

    /// Solves a member that its factors left with this `outcome`, by the surer ways in turn. An error
    /// may name any member.
    fn settle(
        &self,
        member: usize,
        mut outcome: Outcome,
        is_adjoint: bool,
        b: AnyRef,
        mut x: AnyMut,
    ) -> Result<Report> {
        let (queue, a, used) = (&self.queue, self.member(member)?, self.factors.symbolic().kind());
        if !a.values().iter().all(|x| x.to_c64().is_finite()) {
            return Err(Error::NotFinite { member });
        }
        let kinds = [Factorization::Cholesky, Factorization::Ldl, Factorization::Lu]
            .into_iter()
            .skip_while(|&kind| kind != used);
        // Fresh pivots are the same ones, unless they come from other values.
        let is_stale = used != Factorization::Cholesky && a != self.analysed;
        for kind in
            kinds.filter(|&kind| if kind == used { is_stale } else { self.options.kind.is_none() })
        {
            outcome = Self::by(queue, &a, kind, &self.options)?
                .attempt(is_adjoint, b, x.rb_mut())?
                .remove(0);
            if outcome.is_settled(a.rows()) {
                return Ok(outcome.report);
            }
        }
        if self.options.kind.is_some() {
            return outcome.failure.map_or(Ok(outcome.report), Err);
        }
        let a = if is_adjoint { a.try_adjoint()? } else { a };
        let (b, options) = (
            copy_with_rows(queue, b, b.rows())?,
            Options::default().with_error_bound(self.options.wants_error_bound),
        );
        let found = lstsq(queue, &a, b.view().typed(), &Ordering::Auto, &options)?;
        copy(queue, found.x.view().untyped(), x).map(|()| found.report)
    }

    /// The factors, which give the inertia and the determinant.
    pub fn factors(&self) -> &SparseFactors<T> {
        &self.factors
    }

    /// For each member, whether its factors were seen to be those of a nonsingular matrix so near it
    /// that the two have one inertia.
    pub fn are_sound(&self) -> Vec<bool> {
        self.health.iter().map(|health| health.contraction <= MOST_CONTRACTION).collect()
    }

    /// The time that the analysis took, and that of the last factorization.
    pub fn times(&self) -> [Duration; 2] {
        self.times
    }
}

impl<T: Field> fmt::Debug for SparseSolver<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SparseSolver").field("factors", &self.factors).finish_non_exhaustive()
    }
}

/// LU unless a matrix is exactly Hermitian, and then Cholesky if its diagonal is positive.
fn likely_kind<T: Field>(a: &SparseMatrix<T>) -> Result<Factorization> {
    // Columns are taken in turn, so the mirror images in each other column are met in order.
    let (mut next, mut positive) = (host::collect(a.starts().iter().copied())?, 0);
    let (mut below, mut above) = (0usize, 0usize);
    for (i, j, x) in a.triplets().filter(|entry| entry.2 != T::ZERO) {
        positive += usize::from(i == j && x.real() > T::Real::ZERO);
        (below, above) = (below + usize::from(i > j), above + usize::from(i < j));
        if i >= j {
            next[i] +=
                a.indices()[next[i]..a.starts()[i + 1]].iter().take_while(|&&row| row < j).count();
            if next[i] == a.starts()[i + 1]
                || a.indices()[next[i]] != j
                || a.values()[next[i]] != x.conjugate()
            {
                return Ok(Factorization::Lu);
            }
        }
    }
    Ok(match below == above {
        true if positive == a.rows() => Factorization::Cholesky,
        true => Factorization::Ldl,
        false => Factorization::Lu,
    })
}

/// The scaled matrices or their adjoints, with their factors.
struct Factored<'a> {
    factors: &'a AnyFactors,
    values: AnyRef<'a>,
    is_adjoint: bool,
}

impl Factored<'_> {
    /// For each member, the share of an error that a step of refinement leaves, after one step from a random one.
    fn contractions(&self, queue: &Queue) -> Result<Vec<f64>> {
        let (precision, n, count) =
            (self.values.precision(), self.factors.symbolic.order(), self.values.count());
        if n == 0 || count == 0 {
            return host::filled(0.0, count);
        }
        let mut error = random_scratch(queue, precision, n, 1, count)?;
        let mut step = || {
            let mut residual = zero_scratch(queue, precision, [n, 1, count])?;
            self.subtract(queue, false, error.view(), residual.view_mut(), None)?;
            axpy(queue, ONE, self.solve(queue, residual.view())?.view(), error.view_mut())?;
            read_column_norms(queue, Reduction::Max, error.view())
        };
        let (first, second) = (step()?, step()?);

        host::collect(
            first
                .into_iter()
                .zip(second)
                .map(|(first, second)| if first == 0.0 { 0.0 } else { second / first }),
        )
    }

    /// Writes the refined solutions to `x`, and judges them.
    fn solve_and_judge(
        &self,
        queue: &Queue,
        health: &[Health],
        wants_bound: bool,
        b: AnyRef,
        x: AnyMut,
    ) -> Result<Vec<Outcome>> {
        let method = match self.factors.symbolic.kind() {
            Factorization::Cholesky => Method::SparseCholesky,
            Factorization::Ldl => Method::SparseLdl,
            Factorization::Lu => Method::SparseLu,
        };
        let (report, epsilon) =
            (Report { rcond: None, ..Report::exact(method, b.rows()) }, b.precision().epsilon());
        if b.is_empty() {
            return host::filled(
                Outcome {
                    report,
                    failure: None,
                    is_stable: true,
                    separation: None,
                    lacks_gap: false,
                },
                b.count(),
            );
        }
        let mut both = [&self.factors.scaling.rows, &self.factors.scaling.cols];
        both.rotate_left(usize::from(self.is_adjoint));
        let [rows, cols] = both.map(|exponents| copy_with_rows(queue, exponents.view(), b.rows()));
        let (scaling, mut b) =
            (Equilibration { rows: rows?, cols: cols? }, copy_with_rows(queue, b, b.rows())?);
        let shifts = scaling.scale_right_hand_sides(queue, b.view_mut())?;
        let system = ScaledSystem {
            queue,
            operator: self,
            scaling: &scaling,
            b: &b,
            shifts: &shifts,
            is_fit: host::filled(false, b.count())?,
            epsilon,
        };
        let iterate = system.refine(self, self.solve(queue, b.view())?)?;
        let mut outcomes = system.judge(&iterate, health.iter().map(|_| report))?;
        for (member, (outcome, health)) in outcomes.iter_mut().zip(health).enumerate() {
            // Rounding leaves about ε times the condition number of an error.
            outcome.separation = Some(epsilon / health.contraction.max(epsilon));
            let is_weak = health.contraction > MOST_CONTRACTION;
            let weakness = is_weak.then_some(Error::Inaccurate {
                member,
                cause: "the matrix is singular, or needs other pivots",
            });
            outcome.failure = health.failure.clone().or(weakness).or(outcome.failure.take());
        }
        system.estimate_errors(self, &iterate, &mut outcomes, wants_bound)?;
        copy(queue, system.unscale(iterate.y, &mut outcomes)?.view(), x).map(|()| outcomes)
    }

    fn substitute(&self, queue: &Queue, adjoint: bool, b: AnyRef) -> Result<AnyMatrix> {
        let transpose = if adjoint == self.is_adjoint { Transpose::No } else { Transpose::Adjoint };
        let mut x = copy_with_rows(queue, b, b.rows())?;
        self.factors.solve(queue, transpose, false, x.view_mut()).map(|()| x)
    }
}

impl Operator for Factored<'_> {
    fn subtract(
        &self,
        queue: &Queue,
        adjoint: bool,
        x: AnyRef,
        mut y: AnyMut,
        magnitudes: Option<Magnitudes>,
    ) -> Result<()> {
        let (is_adjoint, scaling) = (adjoint != self.is_adjoint, &self.factors.scaling);
        let mut exponents =
            [&scaling.rows, &scaling.cols].map(|exponents| exponents.view().operand());
        exponents.rotate_left(usize::from(is_adjoint));
        let launch = |step, out| {
            queue.launch(self.factors.rows_op(
                is_adjoint,
                step,
                self.values,
                exponents.clone(),
                out,
            ))
        };
        launch(RowsStep::Subtract(x.operand()), y.output())?;
        magnitudes.map_or(Ok(()), |Magnitudes { factors, mut sums }| {
            launch(RowsStep::AddMagnitudes(factors.operand()), sums.output())
        })
    }
}

impl Inverse for Factored<'_> {
    fn solve(&self, queue: &Queue, b: AnyRef) -> Result<AnyMatrix> {
        self.substitute(queue, false, b)
    }

    fn solve_adjoint(&self, queue: &Queue, c: AnyRef) -> Result<AnyMatrix> {
        self.substitute(queue, true, c)
    }
}
