//! Sparse factors whose health is known, and the refined solutions that they give.

use std::time::{Duration, Instant};

use super::health::Health;
use super::options::SolverOptions;
use super::system::Factored;
use crate::base::{Error, Field, Result, host};
use crate::dense::Matrix;
use crate::dense::solver::refine::Outcome;
use crate::dense::solver::system::{ScaledSystem, copy_with_rows};
use crate::dense::solver::{Method, Report};
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::Status;
use crate::routines::options::Transpose;
use crate::runtime::{AnyMut, AnyRef, MatRef, Queue};
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::square::factors::SparseFactors;
use crate::sparse::square::op::Factorization;
use crate::sparse::square::options::SquareOptions;
use crate::sparse::square::symbolic::Symbolic;

/// A batch of matrices with their factors, all of one kind and on one analysis.
pub(super) struct Checked<T: Field> {
    pub values: Matrix<T>,
    pub factors: SparseFactors<T>,
    /// What each member's factors are worth. It is empty if the last factorization gave an error.
    pub health: Vec<Health>,
    /// The times of analysis and of the last factorization.
    pub times: [Duration; 2],
}

impl<T: Field> Checked<T> {
    /// Analyses a matrix, and factors it or else other `values` on its pattern.
    pub fn new(
        queue: &Queue,
        a: &SparseMatrix<T>,
        kind: Factorization,
        options: &SolverOptions,
        values: Option<MatRef<T>>,
    ) -> Result<Self> {
        let start = Instant::now();
        let of_analysis = SquareOptions::default().with_ordering(options.ordering.clone());
        let symbolic = Symbolic::new(queue, a, kind, &of_analysis)?;
        let values = match values {
            Some(values) => Matrix::from_view(queue, values),
            None => Matrix::from_column_major(queue, a.values().len(), 1, a.values()),
        }?;
        let factors = SparseFactors::new(queue, &symbolic, values.count())?;
        let times = [start.elapsed(), Duration::ZERO];
        let mut checked = Self { values, factors, health: Vec::new(), times };
        checked.factor(queue).map(|()| checked)
    }

    /// Factors other values, of any number of members.
    pub fn refactor(&mut self, queue: &Queue, values: MatRef<T>) -> Result<()> {
        self.health.clear();
        if values.count() != self.factors.count() {
            self.factors = SparseFactors::new(queue, self.factors.symbolic(), values.count())?;
        }
        self.values = Matrix::from_view(queue, values)?;
        self.factor(queue)
    }

    fn factor(&mut self, queue: &Queue) -> Result<()> {
        let (start, mut status) = (Instant::now(), Status::new(queue, self.values.count())?);
        self.factors.refactor(queue, self.values.view(), &mut status)?;
        self.health = Health::of_members(queue, &self.system(Transpose::No), &status)?;
        self.times[1] = start.elapsed();
        Ok(())
    }

    pub fn kind(&self) -> Factorization {
        self.factors.symbolic().kind()
    }

    fn system(&self, transpose: Transpose) -> Factored<'_> {
        let (values, is_adjoint) = (self.values.view().untyped(), transpose != Transpose::No);
        Factored { factors: &self.factors.any, values, is_adjoint }
    }

    /// Solves with the matrices or, unless `transpose` is `No`, with their adjoints. It writes the
    /// refined solutions to `x`, and judges them.
    pub fn solve(
        &self,
        queue: &Queue,
        options: &SolverOptions,
        transpose: Transpose,
        b: AnyRef,
        x: AnyMut,
    ) -> Result<Vec<Outcome>> {
        let method = match self.kind() {
            Factorization::Cholesky => Method::SparseCholesky,
            Factorization::Ldl => Method::SparseLdl,
            Factorization::Lu => Method::SparseLu,
        };
        let wants_bound = options.wants_error_bound;
        solve_and_judge(queue, &self.system(transpose), &self.health, method, wants_bound, b, x)
    }

    /// Makes the `failure` of a member a `Singular` one, if its factors have a zero pivot.
    pub fn explain(&self, queue: &Queue, member: usize, failure: Error) -> Error {
        let health = &self.health[member];
        if health.is_sound() || health.failure.is_some() || !health.is_perturbed {
            return failure;
        }
        match self.factors.any.zero_pivots(queue) {
            Ok(all) => {
                all[member].first().map_or(failure, |&pivot| Error::Singular { member, pivot })
            }
            Err(error) => error,
        }
    }
}

/// The part of [`Checked::solve`] that has no element type.
fn solve_and_judge(
    queue: &Queue,
    factored: &Factored,
    health: &[Health],
    method: Method,
    wants_bound: bool,
    b: AnyRef,
    x: AnyMut,
) -> Result<Vec<Outcome>> {
    let report = Report { rcond: None, ..Report::exact(method, b.rows()) };
    if b.is_empty() {
        return host::collect(health.iter().enumerate().map(|(member, health)| Outcome {
            report,
            failure: health.fault(member),
            is_stable: true,
            separation: None,
            lacks_gap: false,
        }));
    }
    let (scaling, epsilon) = (factored.scaling(queue)?, b.precision().epsilon());
    let mut b = copy_with_rows(queue, b, b.rows())?;
    let shifts = scaling.scale_right_hand_sides(queue, b.view_mut())?;
    let system = ScaledSystem {
        queue,
        operator: factored,
        scaling: &scaling,
        b: &b,
        shifts: &shifts,
        is_fit: host::filled(false, b.count())?,
        epsilon,
    };
    let steps = host::collect(health.iter().map(|health| health.steps_to_rounding(epsilon)))?;
    let mut iterate = system.refine(factored, factored.solve_in_steps(queue, b.view(), &steps)?)?;
    iterate.steps.iter_mut().zip(steps).for_each(|(all, first)| *all += first);
    let mut outcomes = system.judge(&iterate, health.iter().map(|_| report))?;
    for (member, (outcome, health)) in outcomes.iter_mut().zip(health).enumerate() {
        outcome.separation = Some(health.separation);
        outcome.failure = health.fault(member).or(outcome.failure.take());
    }
    system.estimate_errors(factored, &iterate, &mut outcomes, wants_bound)?;
    if wants_bound {
        for (outcome, rcond) in outcomes.iter_mut().zip(factored.rconds(queue)?) {
            outcome.report.rcond = Some(rcond);
        }
    }
    copy(queue, system.unscale(iterate.y, &mut outcomes)?.view(), x).map(|()| outcomes)
}
