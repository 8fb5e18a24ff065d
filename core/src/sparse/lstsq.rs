//! A sparse system of any shape and rank, in one call.

use std::time::{Duration, Instant};

use super::options::Scaling;
use super::qr::check;
use super::{Analysis, Options, Ordering, SparseMatrix, SparseQr};
use crate::blas::fill;
use crate::lapack::Transpose;
use crate::{Field, MatRef, Matrix, Queue, Result};

/// What [`lstsq`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Solution<T: Field> {
    /// The solution.
    pub x: Matrix<T>,
    /// Whether the next two are of `Aᴴ`. Then the factors have their `Q`, and otherwise not.
    pub is_adjoint: bool,
    /// The analysis.
    pub analysis: Analysis,
    /// The factors.
    pub factors: SparseQr<T>,
    /// The time that the analysis took.
    pub analysis_time: Duration,
    /// That of the factorization, with any products with a `Q` that was then dropped.
    pub factor_time: Duration,
    /// That of the rest.
    pub solve_time: Duration,
}

/// Finds an `X` that minimises `‖A X − B‖`.
///
/// For a wide matrix it is the smallest such `X`, from the factors of `Aᴴ`, so a [given](Ordering::Given) order is that of
/// the rows. Otherwise it is the [basic](SparseQr::solve) one. A wide matrix of deficient rank is factored both ways, and
/// gets the basic solution too if the two ranks differ.
#[doc(alias("backslash", "spsolve"))]
pub fn lstsq<T: Field>(
    queue: &Queue,
    a: &SparseMatrix<T>,
    b: MatRef<T>,
    ordering: &Ordering,
    options: &Options,
) -> Result<Solution<T>> {
    check(queue, "b", b, a.rows())?;
    let mut clock = Clock { queue, last: Instant::now() };
    if a.rows() >= a.cols() {
        return basic(&mut clock, a, b, ordering, options);
    }
    let adjoint = a.adjoint();
    let analysis = Analysis::with_scaling(&adjoint, ordering, Scaling::of(&adjoint, options)?)?;
    let mut analysis_time = clock.lap()?;
    let factors = SparseQr::new(queue, &analysis, &adjoint, options)?;
    let (mut factor_time, mut solve_time) = (clock.lap()?, Duration::ZERO);
    let x = if factors.rank() == a.rows() {
        factors.solve_adjoint(b)?
    } else {
        let ordering =
            if matches!(ordering, Ordering::Given(_)) { &Ordering::Auto } else { ordering };
        let mut fit = basic(&mut clock, a, b, ordering, options)?;
        fit.analysis_time += analysis_time;
        fit.factor_time += factor_time;
        if fit.factors.rank() != factors.rank() {
            return Ok(fit);
        }
        (analysis_time, factor_time, solve_time) =
            (fit.analysis_time, fit.factor_time, fit.solve_time);
        // Its part in the range of Aᴴ is the smallest solution.
        factors.apply_q(Transpose::Adjoint, fit.x.view_mut())?;
        fill(queue, T::ZERO, fit.x.view_mut().split_rows(factors.rank())?.1)?;
        factors.apply_q(Transpose::No, fit.x.view_mut())?;
        fit.x
    };
    solve_time += clock.lap()?;
    Ok(Solution { x, is_adjoint: true, analysis, factors, analysis_time, factor_time, solve_time })
}

fn basic<T: Field>(
    clock: &mut Clock,
    a: &SparseMatrix<T>,
    b: MatRef<T>,
    ordering: &Ordering,
    options: &Options,
) -> Result<Solution<T>> {
    let analysis = Analysis::with_scaling(a, ordering, Scaling::of(a, options)?)?;
    let (analysis_time, mut c) = (clock.lap()?, Matrix::from_view(clock.queue, b)?);
    let factors = SparseQr::without_q(clock.queue, &analysis, a, c.view_mut(), options)?;
    let (factor_time, x) = (clock.lap()?, factors.solve_reduced(c.view())?);
    Ok(Solution {
        x,
        is_adjoint: false,
        analysis,
        factors,
        analysis_time,
        factor_time,
        solve_time: clock.lap()?,
    })
}

struct Clock<'a> {
    queue: &'a Queue,
    last: Instant,
}

impl Clock<'_> {
    /// Waits for the queue, and gives the time since it last did.
    fn lap(&mut self) -> Result<Duration> {
        self.queue.sync()?;
        let before = std::mem::replace(&mut self.last, Instant::now());
        Ok(self.last - before)
    }
}
