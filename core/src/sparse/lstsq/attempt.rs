//! A sparse system under one scaling: its factors, and the smallest solution from them, refined and
//! checked.

use std::sync::Arc;

use super::null_space::NullSpace;
use super::rank::Factored;
use super::timer::{Phase, Timer};
use crate::base::{Field, Result, host};
use crate::dense::solver::refine::Outcome;
use crate::dense::solver::system::{Inverse, Magnitudes, Operator, ScaledSystem, copy_with_rows};
use crate::dense::solver::{Method, Report};
use crate::routines::scaling::driver::{Equilibration, Term};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Queue};
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::ordering::Ordering;
use crate::sparse::qr::analysis::Analysis;
use crate::sparse::qr::basic::BasicSolver;
use crate::sparse::qr::equilibrated::Equilibrated;
use crate::sparse::qr::options::Options;

/// `A X = B`, and how the caller wants it factored.
pub(super) struct Problem<'a, T: Field> {
    pub a: &'a SparseMatrix<T>,
    pub b: AnyRef<'a>,
    pub ordering: &'a Ordering,
    pub options: &'a Options,
}

/// A problem that has been scaled one way and factored.
pub(super) struct Attempt<T: Field> {
    pub factored: Factored<T>,
    /// Whether the factors are those of `Âᴴ`.
    pub is_adjoint: bool,
    /// Whether the rows of a matrix that is not the adjoint are scaled.
    pub scales_rows: bool,
    scaling: Equilibration,
    /// The scaled right-hand sides `B̂`.
    b: AnyMatrix,
    /// The exponents by which the columns of `B̂` were scaled.
    shifts: AnyMatrix,
}

/// An attempt, its solution, and the judgement of that.
pub(super) struct Solved<T: Field> {
    pub attempt: Attempt<T>,
    pub x: AnyMatrix,
    pub outcome: Outcome,
}

impl<T: Field> Problem<'_, T> {
    /// The caller's ordering, unless that is a given order of the rows where one of the columns is
    /// needed, or the reverse.
    fn ordering(&self, is_adjoint: bool) -> &Ordering {
        let is_other_side = is_adjoint != (self.a.rows() < self.a.cols());
        if is_other_side && matches!(self.ordering, Ordering::Given(_)) {
            &Ordering::Auto
        } else {
            self.ordering
        }
    }

    fn analyse(
        &self,
        timer: &mut Timer,
        matrix: &Equilibrated<T>,
        is_adjoint: bool,
    ) -> Result<Analysis> {
        timer.time(Phase::Analysis, || {
            Analysis::of_equilibrated(matrix, self.ordering(is_adjoint), self.options)
        })
    }

    /// Factors `A`, with its rows scaled by the exponents `rows` if there are any. An `earlier`
    /// analysis is used again.
    pub fn factor(
        &self,
        timer: &mut Timer,
        rows: Option<Vec<i32>>,
        earlier: Option<&Analysis>,
    ) -> Result<Attempt<T>> {
        let (queue, scales_rows) = (timer.queue, rows.is_some());
        let matrix = Arc::new(Equilibrated::new(self.a, rows, self.options)?);
        let analysis =
            earlier.map_or_else(|| self.analyse(timer, &matrix, false), Analysis::try_clone)?;
        let scaling = matrix.scaling(queue)?;
        let mut b = copy_with_rows(queue, self.b, self.b.rows())?;
        let shifts = scaling.scale_right_hand_sides(queue, b.view_mut())?;
        let factored = Factored::new(timer, matrix, analysis, Some(b.view()), self.options)?;
        Ok(Attempt { factored, is_adjoint: false, scales_rows, scaling, b, shifts })
    }

    /// Factors `Aᴴ`, whose columns are the rows of `A`.
    pub fn factor_adjoint(&self, timer: &mut Timer) -> Result<Attempt<T>> {
        let (queue, factored) = (timer.queue, self.factored_adjoint(timer, None)?);
        let Equilibration { rows: cols, cols: rows } = factored.matrix.scaling(queue)?;
        let scaling = Equilibration { rows, cols };
        let mut b = copy_with_rows(queue, self.b, self.b.rows())?;
        let shifts = scaling.scale_right_hand_sides(queue, b.view_mut())?;
        Ok(Attempt { factored, is_adjoint: true, scales_rows: false, scaling, b, shifts })
    }

    /// The factors of `Aᴴ`, with its `Q`. The columns of `A` are scaled by the exponents `cols` if
    /// there are any.
    fn factored_adjoint(&self, timer: &mut Timer, cols: Option<Vec<i32>>) -> Result<Factored<T>> {
        let matrix = Arc::new(Equilibrated::new(&self.a.try_adjoint()?, cols, self.options)?);
        let analysis = self.analyse(timer, &matrix, true)?;
        Factored::new(timer, matrix, analysis, None, self.options)
    }

    /// Solves from factors whose rank is verified.
    pub fn solve(&self, timer: &mut Timer, mut attempt: Attempt<T>) -> Result<Solved<T>> {
        let null_space = NullSpace::of(timer, &mut attempt.factored, self.options)?;
        let Attempt { factored, is_adjoint, scales_rows, scaling, b, shifts } = &attempt;
        let (queue, rank, is_adjoint) = (timer.queue, factored.qr.rank(), *is_adjoint);
        let (left, right) = if is_adjoint {
            (null_space, None)
        } else if *scales_rows && rank < self.a.rows() {
            // Scaled rows would weigh the residual, so the part of B that no solution can give is
            // taken out first.
            let cols = host::collect(factored.matrix.cols.iter().copied())?;
            let mut adjoint = self.factored_adjoint(timer, Some(cols))?;
            adjoint.correct(timer, self.options)?;
            (NullSpace::of(timer, &mut adjoint, self.options)?, null_space)
        } else {
            (None, null_space)
        };
        let oriented = Oriented {
            basic: factored.qr.basic_solver(),
            matrix: &factored.matrix.matrix,
            is_adjoint,
        };
        let inverse = PseudoInverse { oriented: &oriented, scaling, left, right };
        let first = match &factored.reduced {
            Some(c) if inverse.left.is_none() => {
                inverse.smallest(queue, factored.qr.scaled.back_substitute(c.view())?)?
            }
            _ => inverse.solve(queue, b.view())?,
        };
        let is_fit = vec![rank < self.a.rows()];
        let system = ScaledSystem {
            queue,
            operator: &oriented,
            scaling,
            b,
            shifts,
            is_fit,
            epsilon: T::PRECISION.epsilon(),
        };
        let iterate = system.refine(&inverse, system.converge(&inverse, first)?)?;
        let mut outcomes = system
            .judge(&iterate, [Report { rcond: None, ..Report::exact(Method::SparseQr, rank) }])?;
        outcomes[0].separation = Some(factored.least_kept);
        system.estimate_errors(
            &inverse,
            &iterate,
            &mut outcomes,
            self.options.wants_error_bound,
        )?;
        // What a caller's tolerance drops stays in the backward error, and is no failure.
        if self.options.tolerance.is_some() && rank < self.a.rows().min(self.a.cols()) {
            let is_finite = outcomes[0].report.backward_error.is_finite();
            outcomes[0].failure.take_if(|_| is_finite);
        }
        let x = system.unscale(iterate.y, &mut outcomes)?;
        Ok(Solved { x, outcome: outcomes.remove(0), attempt })
    }
}

/// The system's matrix, through a matrix that is either it or its adjoint, and the factors of that.
struct Oriented<'a> {
    basic: BasicSolver<'a>,
    /// The whole matrix, with any columns that were dropped from the factors.
    matrix: &'a dyn Operator,
    is_adjoint: bool,
}

impl Oriented<'_> {
    /// The basic solution with the system's matrix, or with its adjoint.
    fn solve(&self, queue: &Queue, adjoint: bool, b: AnyRef) -> Result<AnyMatrix> {
        if adjoint == self.is_adjoint {
            self.basic.solve(queue, b)
        } else {
            self.basic.solve_adjoint(queue, b)
        }
    }
}

impl Operator for Oriented<'_> {
    fn subtract(
        &self,
        queue: &Queue,
        adjoint: bool,
        x: AnyRef,
        y: AnyMut,
        magnitudes: Option<Magnitudes>,
    ) -> Result<()> {
        self.matrix.subtract(queue, adjoint != self.is_adjoint, x, y, magnitudes)
    }
}

/// The pseudo-inverse: a basic solve, between the removal of the null spaces of `Aᴴ` and of `A`.
struct PseudoInverse<'a> {
    oriented: &'a Oriented<'a>,
    scaling: &'a Equilibration,
    /// The null space of `Aᴴ`.
    left: Option<NullSpace>,
    /// The null space of `A`.
    right: Option<NullSpace>,
}

impl PseudoInverse<'_> {
    /// The smallest solution that is as good as `y`.
    fn smallest(&self, queue: &Queue, y: AnyMatrix) -> Result<AnyMatrix> {
        without(queue, &self.right, (1.0, self.scaling.cols.view()), y)
    }
}

impl Inverse for PseudoInverse<'_> {
    fn solve(&self, queue: &Queue, b: AnyRef) -> Result<AnyMatrix> {
        let b = copy_with_rows(queue, b, b.rows())?;
        let b = without(queue, &self.left, (-1.0, self.scaling.rows.view()), b)?;
        self.smallest(queue, self.oriented.solve(queue, false, b.view())?)
    }

    fn solve_adjoint(&self, queue: &Queue, c: AnyRef) -> Result<AnyMatrix> {
        // The adjoint of a projection has the opposite units.
        let c = copy_with_rows(queue, c, c.rows())?;
        let c = without(queue, &self.right, (-1.0, self.scaling.cols.view()), c)?;
        let b = self.oriented.solve(queue, true, c.view())?;
        without(queue, &self.left, (1.0, self.scaling.rows.view()), b)
    }
}

/// `y` with its part in a null space taken out, if there is such a space.
fn without(
    queue: &Queue,
    space: &Option<NullSpace>,
    units: Term,
    mut y: AnyMatrix,
) -> Result<AnyMatrix> {
    space.iter().try_for_each(|space| space.remove(queue, units, &mut y)).map(|()| y)
}
