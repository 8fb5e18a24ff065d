//! The rank of a sparse matrix, verified and corrected after Foster and Davis, ACM TOMS 40(1), 2013.
//!
//! Heath's method does not pivot, so `R₁₁` may be singular with no small diagonal. Its smallest singular value shows that.
//! Subspace iteration then finds the null vectors that it hides, and a pivoted QR of those picks a column to drop for
//! each. The matrix is factored again without them, until what is left has full rank.
//!
//! The iteration solves with the factors of `[Â; δ I]`, not of `Â`. Null vectors of any smallness then grow alike, so a
//! block keeps them all, and none overflows.

use std::sync::Arc;

use super::equilibrated::Equilibrated;
use super::timer::{Phase, Timer};
use super::{Analysis, Options, Ordering, SparseMatrix, SparseQr};
use crate::blas::gemm;
use crate::lapack::conditioning::{noise, rank_tolerance};
use crate::lapack::equilibrate::epsilon;
use crate::lapack::{self, ColumnPivoting, Pivots, Status, Triplets};
use crate::solver::GAP;
use crate::solver::system::padded_copy;
use crate::{Error, Field, MatRef, Matrix, Queue, Result, host};

/// The vectors that the iteration starts with, and the most elements and vectors that it doubles them to.
const FIRST_BLOCK: usize = 8;
const MOST_ELEMENTS: usize = 1 << 24;
const MOST_VECTORS: usize = 512;
const ITERATIONS: usize = 3;

/// `δ`, as a share of the singular value at which the rank is cut.
const DAMPING: f64 = 1.0 / 8.0;
const MOST_ROUNDS: usize = 32;

/// An equilibrated matrix and its factors.
pub(super) struct Factored<T: Field> {
    pub matrix: Arc<Equilibrated<T>>,
    pub analysis: Analysis,
    pub qr: SparseQr<T>,
    /// `Qᴴ B`, if the factors have no `Q`.
    pub reduced: Option<Matrix<T>>,
    /// The columns that were set to zero before the factorization, which then has its `Q`.
    pub dropped: Vec<usize>,
    /// An estimate of the smallest singular value that is kept.
    pub least_kept: f64,
}

impl<T: Field> Factored<T> {
    /// Factors by Heath's method alone. It keeps `Q`, unless there is a `b` to apply it to.
    pub fn new(
        timer: &mut Timer,
        matrix: Arc<Equilibrated<T>>,
        analysis: Analysis,
        b: Option<MatRef<T>>,
        options: &Options,
    ) -> Result<Self> {
        let queue = timer.queue;
        let mut reduced = b.map(|b| padded_copy(queue, b, b.rows())).transpose()?;
        let qr = timer.time(Phase::Factor, || {
            SparseQr::of_equilibrated(
                queue,
                &analysis,
                matrix.clone(),
                options,
                reduced.as_mut().map(Matrix::view_mut),
            )
        })?;
        Ok(Self {
            least_kept: qr.smallest_singular_value()?,
            matrix,
            analysis,
            qr,
            reduced,
            dropped: Vec::new(),
        })
    }

    /// The singular value up to which the rank is cut, once it is known to be deficient.
    pub fn cut(&self, options: &Options) -> f64 {
        match options.tolerance {
            Some(_) => self.qr.dead_length,
            None => rank_tolerance([self.qr.rows(), self.qr.cols()], epsilon::<T>()),
        }
    }

    /// Whether `R₁₁` has full rank. A caller's tolerance is one for columns, so it applies to singular values only once
    /// some column has died.
    pub fn is_verified(&self, options: &Options) -> bool {
        let (has_dead, cut) = (self.qr.rank() < self.qr.cols(), self.cut(options));
        self.least_kept >= if has_dead { cut } else { cut.min(self.qr.noise_level()) }
    }

    /// Whether the small singular values run on past the cut with no gap, as those of a discretised operator do.
    pub fn lacks_gap(&self, timer: &mut Timer, options: &Options) -> Result<bool> {
        let (_, next) = self.hidden_null_vectors(timer, 2 * FIRST_BLOCK, options)?;
        Ok(next < GAP * self.cut(options))
    }

    /// Drops columns until the others have full rank.
    pub fn correct(&mut self, timer: &mut Timer, options: &Options) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            if self.is_verified(options) {
                return Ok(());
            }
            let most = (MOST_ELEMENTS / self.qr.cols()).clamp(FIRST_BLOCK, MOST_VECTORS);
            let (hidden, _) = self.hidden_null_vectors(timer, most, options)?;
            if hidden.rows() == 0 {
                return Ok(());
            }
            self.drop_columns(timer, hidden, options)?;
        }
        Err(Error::Inaccurate { member: 0, cause: "its singular values show no clear rank" })
    }

    /// Factors again without one more column for each null vector. Those are the rows of `vectors`, and the columns are
    /// where they are furthest from singular, which leaves the best conditioned rest.
    pub fn drop_columns(
        &mut self,
        timer: &mut Timer,
        vectors: Matrix<T>,
        options: &Options,
    ) -> Result<()> {
        let (queue, mut is_dropped) = (timer.queue, host::filled(false, self.qr.cols())?);
        self.dropped.extend(pivot_columns(queue, vectors)?);
        self.dropped.iter().for_each(|&j| is_dropped[j] = true);
        let rest = Arc::new(self.matrix.without(&is_dropped)?);
        self.qr = timer.time(Phase::Factor, || {
            SparseQr::of_equilibrated(queue, &self.analysis, rest, options, None)
        })?;
        (self.reduced, self.least_kept) = (None, self.qr.smallest_singular_value()?);
        Ok(())
    }

    /// The right singular vectors of the live columns whose values are at most the cut, as rows, but no more than
    /// `most` of them. The next value follows, or the cut if that was not reached.
    fn hidden_null_vectors(
        &self,
        timer: &mut Timer,
        most: usize,
        options: &Options,
    ) -> Result<(Matrix<T>, f64)> {
        let (queue, m, n) = (timer.queue, self.qr.rows(), self.qr.cols());
        let cut = self.cut(options);
        let mut is_live = host::filled(false, n)?;
        self.qr.try_permutation()?[..self.qr.rank()].iter().for_each(|&j| is_live[j] = true);
        let live = self.matrix.matrix.triplets().filter(|&(_, j, _)| is_live[j]);
        let diagonal = (0..n)
            .map(|j| (m + j, j, T::from_c64(if is_live[j] { DAMPING * cut } else { 1.0 }.into())));
        let damped = SparseMatrix::from_triplets(m + n, n, live.chain(diagonal))?;
        let exact = options.with_tolerance(0.0);
        let analysis = timer
            .time(Phase::Analysis, || Analysis::with_options(&damped, &Ordering::Auto, &exact))?;
        let mut none = Matrix::scratch(queue, m + n, 0, 1)?;
        let qr = timer.time(Phase::Factor, || {
            SparseQr::without_q(queue, &analysis, &damped, none.view_mut(), &exact)
        })?;

        let (most, mut width) = (most.min(n), FIRST_BLOCK.min(n));
        loop {
            let mut basis = noise::<T>(queue, [n, width, 1])?;
            for _ in 0..ITERATIONS {
                let left = orthonormal(
                    queue,
                    padded_copy(queue, qr.forward_substitute(basis.view())?.view(), n)?,
                )?;
                basis = orthonormal(queue, qr.back_substitute(left.view())?)?;
            }
            // The Ritz values are from the matrix itself, so none is below the singular value that it stands for.
            let (mut values, mut turn) =
                (Matrix::scratch(queue, width, 1, 1)?, Matrix::scratch(queue, width, width, 1)?);
            let (image, mut status) =
                (damped.product(queue, false, basis.view())?, Status::new(queue, 1)?);
            lapack::gesdd(
                queue,
                image.view(),
                Triplets::values(values.view_mut()).with_right(turn.view_mut()),
                &mut status,
            )?;
            status.check(queue)?;
            let values = values.to_column_major()?;
            let kept = values.partition_point(|&value| value.into() > cut);
            if kept > 0 || width == most {
                let mut hidden = Matrix::scratch(queue, width - kept, n, 1)?;
                gemm(
                    queue,
                    T::ONE,
                    turn.view().split_rows(kept)?.1,
                    basis.view().adjoint(),
                    T::ZERO,
                    hidden.view_mut(),
                )?;
                return Ok((hidden, values[..kept].last().map_or(cut, |&value| value.into())));
            }
            width = most.min(2 * width);
        }
    }
}

/// An orthonormal basis of the columns.
fn orthonormal<T: Field>(queue: &Queue, mut a: Matrix<T>) -> Result<Matrix<T>> {
    let mut tau = Matrix::scratch(queue, a.cols(), 1, 1)?;
    lapack::geqrf(queue, a.view_mut(), tau.view_mut())?;
    lapack::orgqr(queue, a.view_mut(), tau.view()).map(|()| a)
}

/// A column for each row of a wide matrix, such that together they are far from singular.
fn pivot_columns<T: Field>(queue: &Queue, mut a: Matrix<T>) -> Result<Vec<usize>> {
    let (mut pivots, mut tau) =
        (Pivots::new(queue, a.rows(), 1)?, Matrix::scratch(queue, a.rows(), 1, 1)?);
    let classical = ColumnPivoting::default().with_classical(true);
    lapack::geqp3(queue, a.view_mut(), &mut pivots, tau.view_mut(), classical)?;
    let mut order = host::collect(0..a.cols())?;
    pivots.to_vec(queue)?.into_iter().enumerate().for_each(|(step, other)| order.swap(step, other));
    Ok(order[..a.rows()].to_vec())
}
