//! A sparse system under one scaling: its factors, and the smallest solution from them, refined and checked.

use std::sync::Arc;

use super::equilibrated::Equilibrated;
use super::null_space::NullSpace;
use super::rank::Factored;
use super::timer::{Phase, Timer};
use super::{Analysis, Options, Ordering, SparseMatrix, SparseQr};
use crate::lapack::equilibrate::{Equilibration, epsilon};
use crate::solver::system::{Inverse, Magnitudes, Operator, System, padded_copy};
use crate::solver::{Method, Outcome, Report};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, host};

/// `A X = B`, and how the caller wants it factored.
pub(super) struct Problem<'a, T: Field> {
    pub a: &'a SparseMatrix<T>,
    pub b: MatRef<'a, T>,
    pub ordering: &'a Ordering,
    pub options: &'a Options,
}

pub(super) struct Attempt<T: Field> {
    pub factored: Factored<T>,
    /// Whether those are the factors of `Âᴴ`.
    pub is_adjoint: bool,
    /// Whether the rows of a matrix that is not the adjoint are scaled.
    pub scales_rows: bool,
    scaling: Equilibration<T::Real>,
    /// `B̂`, and the exponents of its columns.
    b: Matrix<T>,
    shifts: Matrix<T::Real>,
}

/// An attempt, its solution, and what that is worth.
pub(super) struct Solved<T: Field> {
    pub attempt: Attempt<T>,
    pub x: Matrix<T>,
    pub outcome: Outcome,
}

impl<T: Field> Problem<'_, T> {
    /// The caller's ordering, unless that lists the lines of the other side.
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

    /// Factors `A` with its rows scaled by any exponents. An `earlier` attempt lends its analysis.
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
        let (scaling, mut b) = (matrix.scaling(queue)?, padded_copy(queue, self.b, self.b.rows())?);
        let shifts = scaling.scale_sides(queue, b.view_mut())?;
        let factored = Factored::new(timer, matrix, analysis, Some(b.view()), self.options)?;
        Ok(Attempt { factored, is_adjoint: false, scales_rows, scaling, b, shifts })
    }

    /// Factors `Aᴴ`, whose columns are the rows of `A`.
    pub fn factor_adjoint(&self, timer: &mut Timer) -> Result<Attempt<T>> {
        let (queue, factored) = (timer.queue, self.adjoint(timer, None)?);
        let Equilibration { rows: cols, cols: rows } = factored.matrix.scaling(queue)?;
        let (scaling, mut b) =
            (Equilibration { rows, cols }, padded_copy(queue, self.b, self.b.rows())?);
        let shifts = scaling.scale_sides(queue, b.view_mut())?;
        Ok(Attempt { factored, is_adjoint: true, scales_rows: false, scaling, b, shifts })
    }

    fn adjoint(&self, timer: &mut Timer, cols: Option<Vec<i32>>) -> Result<Factored<T>> {
        let matrix = Arc::new(Equilibrated::new(&self.a.try_adjoint()?, cols, self.options)?);
        let analysis = self.analyse(timer, &matrix, true)?;
        Factored::new(timer, matrix, analysis, None, self.options)
    }

    /// Solves from factors whose rank is verified.
    pub fn solve(&self, timer: &mut Timer, mut attempt: Attempt<T>) -> Result<Solved<T>> {
        let mut spaces = [None, NullSpace::of(timer, &mut attempt.factored, self.options)?];
        let Attempt { factored, is_adjoint, scales_rows, scaling, b, shifts } = &attempt;
        let (queue, rank, is_adjoint) = (timer.queue, factored.qr.rank(), *is_adjoint);
        if is_adjoint {
            spaces.reverse();
        } else if *scales_rows && rank < self.a.rows() {
            // Scaled rows would weigh the residual, so the part of B that no solution can give is taken out first.
            let mut turned =
                self.adjoint(timer, Some(host::collect(factored.matrix.cols.iter().copied())?))?;
            turned.correct(timer, self.options)?;
            spaces[0] = NullSpace::of(timer, &mut turned, self.options)?;
        }
        let [left, right] = spaces;
        let basic = Oriented { qr: &factored.qr, matrix: &factored.matrix.matrix, is_adjoint };
        let smallest = Smallest { basic: &basic, scaling, left, right };
        let first = match &factored.reduced {
            Some(c) if smallest.left.is_none() => {
                smallest.shrink(queue, factored.qr.back_substitute(c.view())?)?
            }
            _ => smallest.solve(queue, b.view())?,
        };
        let is_fit = vec![rank < self.a.rows()];
        let system =
            System { queue, operator: &basic, scaling, b, shifts, is_fit, epsilon: epsilon::<T>() };
        let iterate = system.refine(&smallest, system.converge(&smallest, first)?)?;
        let mut outcomes = system
            .judge(&iterate, [Report { rcond: None, ..Report::exact(Method::SparseQr, rank) }])?;
        outcomes[0].separation = Some(factored.least_kept);
        system.estimate_errors(
            &smallest,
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

/// A factored matrix as the system's, or as the adjoint of that.
struct Oriented<'a, T: Field> {
    qr: &'a SparseQr<T>,
    matrix: &'a SparseMatrix<T>,
    is_adjoint: bool,
}

impl<T: Field> Oriented<'_, T> {
    fn solve(&self, queue: &Queue, adjoint: bool, b: MatRef<T>) -> Result<Matrix<T>> {
        if adjoint == self.is_adjoint {
            Inverse::solve(self.qr, queue, b)
        } else {
            Inverse::solve_adjoint(self.qr, queue, b)
        }
    }
}

impl<T: Field> Operator<T> for Oriented<'_, T> {
    fn subtract(
        &self,
        queue: &Queue,
        adjoint: bool,
        x: MatRef<T>,
        y: MatMut<T>,
        magnitudes: Option<Magnitudes<T::Real>>,
    ) -> Result<()> {
        self.matrix.subtract(queue, adjoint != self.is_adjoint, x, y, magnitudes)
    }
}

/// The pseudo-inverse: a basic solve, between the removal of the null spaces of `Aᴴ` and of `A`.
struct Smallest<'a, T: Field> {
    basic: &'a Oriented<'a, T>,
    scaling: &'a Equilibration<T::Real>,
    left: Option<NullSpace<T>>,
    right: Option<NullSpace<T>>,
}

impl<T: Field> Smallest<'_, T> {
    fn shrink(&self, queue: &Queue, mut y: Matrix<T>) -> Result<Matrix<T>> {
        self.right
            .iter()
            .try_for_each(|space| space.remove(queue, (1.0, self.scaling.cols.view()), &mut y))
            .map(|()| y)
    }
}

impl<T: Field> Inverse<T> for Smallest<'_, T> {
    fn solve(&self, queue: &Queue, b: MatRef<T>) -> Result<Matrix<T>> {
        let mut b = padded_copy(queue, b, b.rows())?;
        self.left
            .iter()
            .try_for_each(|space| space.remove(queue, (-1.0, self.scaling.rows.view()), &mut b))?;
        self.shrink(queue, self.basic.solve(queue, false, b.view())?)
    }

    /// The adjoint of a projection has the opposite units.
    fn solve_adjoint(&self, queue: &Queue, c: MatRef<T>) -> Result<Matrix<T>> {
        let mut c = padded_copy(queue, c, c.rows())?;
        self.right
            .iter()
            .try_for_each(|space| space.remove(queue, (-1.0, self.scaling.cols.view()), &mut c))?;
        let mut b = self.basic.solve(queue, true, c.view())?;
        self.left
            .iter()
            .try_for_each(|space| space.remove(queue, (1.0, self.scaling.rows.view()), &mut b))
            .map(|()| b)
    }
}
