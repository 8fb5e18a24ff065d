//! A sparse system of any shape and rank, in one call.

use std::time::{Duration, Instant};

use num_traits::Float;

use super::qr::check;
use super::scaling::Scaling;
use super::{Analysis, Options, Ordering, SparseMatrix, SparseQr};
use crate::blas::{copy, fill};
use crate::lapack::Transpose;
use crate::{Field, MatRef, Matrix, Queue, Result, c64};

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
    /// The time that analysis took.
    pub analysis_time: Duration,
    /// That of factorization, with any products with a `Q` that was then dropped.
    pub factor_time: Duration,
    /// That of the rest.
    pub solve_time: Duration,
}

/// Finds an `X` that minimises `‖A X − B‖`.
///
/// For a wide matrix it is the smallest such `X`, from the factors of `Aᴴ`, so a [given](Ordering::Given) order is that of
/// the rows. Otherwise it is the [basic](SparseQr::solve) one.
///
/// A wide matrix of deficient rank is factored both ways. If the two disagree on its rank or its range, the one
/// with the lower rank holds, and its `Rᴴ` is factored too.
#[doc(alias("backslash", "spsolve"))]
pub fn lstsq<T: Field>(
    queue: &Queue,
    a: &SparseMatrix<T>,
    b: MatRef<T>,
    ordering: &Ordering,
    options: &Options,
) -> Result<Solution<T>> {
    span!("sparse::lstsq", queue, T::PRECISION);
    check(queue, "b", b, a.rows())?;
    let mut solver = Solver { queue, last: Instant::now(), times: [Duration::ZERO; 3] };
    let (x, is_adjoint, (analysis, factors)) = if a.rows() >= a.cols() {
        solver.basic(a, b, ordering, options).map(|(x, factored)| (x, false, factored))?
    } else {
        solver.smallest(a, b, ordering, options)?
    };
    solver.charge(Phase::Solve)?;
    let [analysis_time, factor_time, solve_time] = solver.times;
    Ok(Solution { x, is_adjoint, analysis, factors, analysis_time, factor_time, solve_time })
}

type Factored<T> = (Analysis, SparseQr<T>);

enum Phase {
    Analysis,
    Factor,
    Solve,
}

struct Solver<'a> {
    queue: &'a Queue,
    last: Instant,
    times: [Duration; 3],
}

impl Solver<'_> {
    /// Waits for the queue, and gives a phase the time since it last did.
    fn charge(&mut self, phase: Phase) -> Result<()> {
        self.queue.sync()?;
        let before = std::mem::replace(&mut self.last, Instant::now());
        self.times[phase as usize] += self.last - before;
        Ok(())
    }

    /// Keeps `Q`, unless there is a `c` to apply it to.
    fn factor<T: Field>(
        &mut self,
        a: &SparseMatrix<T>,
        c: Option<&mut Matrix<T>>,
        ordering: &Ordering,
        options: &Options,
    ) -> Result<Factored<T>> {
        self.charge(Phase::Solve)?;
        let analysis = Analysis::with_scaling(a, ordering, Scaling::of(a, options)?)?;
        self.charge(Phase::Analysis)?;
        let factors = match c {
            Some(c) => SparseQr::without_q(self.queue, &analysis, a, c.view_mut(), options)?,
            None => SparseQr::new(self.queue, &analysis, a, options)?,
        };
        self.charge(Phase::Factor).map(|()| (analysis, factors))
    }

    fn basic<T: Field>(
        &mut self,
        a: &SparseMatrix<T>,
        b: MatRef<T>,
        ordering: &Ordering,
        options: &Options,
    ) -> Result<(Matrix<T>, Factored<T>)> {
        let mut c = Matrix::from_view(self.queue, b)?;
        let factored = self.factor(a, Some(&mut c), ordering, options)?;
        Ok((factored.1.solve_reduced(c.view())?, factored))
    }

    /// Also says whether the factors that it gives are those of `Aᴴ`.
    fn smallest<T: Field>(
        &mut self,
        a: &SparseMatrix<T>,
        b: MatRef<T>,
        ordering: &Ordering,
        options: &Options,
    ) -> Result<(Matrix<T>, bool, Factored<T>)> {
        let (queue, of_adjoint) = (self.queue, self.factor(&a.adjoint(), None, ordering, options)?);
        let (adjoint, exact) = (&of_adjoint.1, options.with_tolerance(0.0));
        if adjoint.rank() == a.rows() {
            return Ok((adjoint.solve_adjoint(b)?, true, of_adjoint));
        }
        let ordering =
            if matches!(ordering, Ordering::Given(_)) { &Ordering::Auto } else { ordering };
        let (mut x, own) = self.basic(a, b, ordering, options)?;
        if own.1.rank() == adjoint.rank() {
            let smallest = project(queue, adjoint, &x)?;
            if fits_alike(a, [x.to_column_major()?, smallest.to_column_major()?]) {
                return Ok((smallest, true, of_adjoint));
            }
        }
        if own.1.rank() <= adjoint.rank() {
            // The rows of R Pᵀ span those of A.
            let (_, span) = self.factor(&lower(&own.1)?, None, ordering, &exact)?;
            return Ok((project(queue, &span, &x)?, false, own));
        }
        // A = (P Rᴴ) Qᴴ
        let (y, _) = self.basic(&lower(adjoint)?, b, ordering, &exact)?;
        let (top, rest) = x.view_mut().split_rows(y.rows())?;
        copy(queue, y.view(), top)?;
        fill(queue, T::ZERO, rest)?;
        adjoint.apply_q(Transpose::No, x.view_mut()).map(|()| (x, true, of_adjoint))
    }
}

/// `P Rᴴ`.
fn lower<T: Field>(qr: &SparseQr<T>) -> Result<SparseMatrix<T>> {
    let (r, order) = (qr.r()?, qr.permutation());
    let entries = r.triplets().map(|(i, j, x)| (order[j], i, x.conjugate()));
    SparseMatrix::from_triplets(r.cols(), r.rows(), entries)
}

/// The part of `x` in the range of a matrix.
fn project<T: Field>(queue: &Queue, qr: &SparseQr<T>, x: &Matrix<T>) -> Result<Matrix<T>> {
    let mut x = Matrix::from_view(queue, x.view())?;
    qr.apply_q(Transpose::Adjoint, x.view_mut())?;
    fill(queue, T::ZERO, x.view_mut().split_rows(qr.rank())?.1)?;
    qr.apply_q(Transpose::No, x.view_mut()).map(|()| x)
}

/// Whether `A X` and `A Y` differ only by rounding. What a factorization drops of its dead columns may be much more.
fn fits_alike<T: Field>(a: &SparseMatrix<T>, [x, y]: [Vec<T>; 2]) -> bool {
    let limit = 16.0 * T::Real::epsilon().into();
    x.chunks(a.cols()).zip(y.chunks(a.cols())).all(|(x, y)| {
        let (mut changes, mut sizes) = (vec![c64::ZERO; a.rows()], vec![0.0; a.rows()]);
        for (i, j, entry) in a.triplets() {
            changes[i] += entry.to_c64() * (x[j] - y[j]).to_c64();
            sizes[i] += (entry * y[j]).modulus().into();
        }
        let most = limit * sizes.into_iter().fold(0.0, f64::max);
        changes.iter().all(|change| change.norm() <= most)
    })
}
