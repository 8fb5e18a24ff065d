//! The rank of a sparse matrix, verified and corrected after Foster and Davis, ACM TOMS 40(1), 2013.
//!
//! Heath's method does not pivot, so `R₁₁` may be singular with no small diagonal. Its smallest
//! singular value shows that. Subspace iteration then finds the null vectors that it hides, and a
//! pivoted QR of those picks a column to drop for each. The matrix is factored again without them,
//! until what is left has full rank.
//!
//! The iteration solves with the factors of `[Â; δ I]`, not of `Â`. Null vectors of any smallness
//! then grow alike, so a block keeps them all, and none overflows.

use std::sync::Arc;

use super::timer::{Phase, Timer};
use crate::base::{Error, Field, Result, host};
use crate::dense::solver::refine::GAP;
use crate::dense::solver::system::Operator;
use crate::dense::solver::system::copy_with_rows;
use crate::routines::blas3::driver::gemm;
use crate::routines::factorization::driver::{Pivots, Status};
use crate::routines::qr::driver::{ColumnPivoting, geqp3, geqrf, orgqr};
use crate::routines::scaling::driver::{random_scratch, rank_tolerance};
use crate::routines::svd::driver::{AnyTriplets, gesdd};
use crate::runtime::{AnyMatrix, AnyRef, ONE, Queue, ZERO};
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::ordering::Ordering;
use crate::sparse::qr::analysis::Analysis;
use crate::sparse::qr::basic::{AnySparseQr, product};
use crate::sparse::qr::equilibrated::Equilibrated;
use crate::sparse::qr::factors::SparseQr;
use crate::sparse::qr::options::Options;

/// The number of vectors that the iteration starts with.
const FIRST_BLOCK: usize = 8;

/// The most elements, and the most vectors, that the iteration doubles its block to.
const MOST_ELEMENTS: usize = 1 << 24;
const MOST_VECTORS: usize = 512;

/// The steps of subspace iteration for each size of block.
const ITERATIONS: usize = 3;

/// `δ`, as a share of the singular value at which the rank is cut.
const DAMPING: f64 = 1.0 / 8.0;

/// The most times that columns are dropped.
const MOST_ROUNDS: usize = 32;

/// An equilibrated matrix and its factors.
pub(super) struct Factored<T: Field> {
    pub matrix: Arc<Equilibrated<T>>,
    pub analysis: Analysis,
    pub qr: SparseQr<T>,
    /// `Qᴴ B`, if the factors have no `Q`.
    pub reduced: Option<AnyMatrix>,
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
        b: Option<AnyRef>,
        options: &Options,
    ) -> Result<Self> {
        let queue = timer.queue;
        let mut reduced = b.map(|b| copy_with_rows(queue, b, b.rows())).transpose()?;
        let qr = timer.time(Phase::Factor, || {
            SparseQr::of_equilibrated(
                queue,
                &analysis,
                matrix.clone(),
                options,
                reduced.as_mut().map(AnyMatrix::view_mut),
            )
        })?;
        Ok(Self {
            least_kept: qr.scaled.smallest_singular_value()?,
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
            None => rank_tolerance([self.qr.rows(), self.qr.cols()], T::PRECISION.epsilon()),
        }
    }

    /// Whether `R₁₁` has full rank. A caller's tolerance is one for columns, so it applies to
    /// singular values only once some column has died.
    pub fn is_verified(&self, options: &Options) -> bool {
        let (has_dead, cut) = (self.qr.rank() < self.qr.cols(), self.cut(options));
        self.least_kept >= if has_dead { cut } else { cut.min(self.qr.scaled.noise_level()) }
    }

    /// Whether the small singular values run on past the cut with no gap, as those of a discretised
    /// operator do.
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

    /// Factors again without one more column for each null vector. The null vectors are the rows of
    /// `vectors`. The columns are those in which they are furthest from singular, which leaves the
    /// best conditioned rest.
    pub fn drop_columns(
        &mut self,
        timer: &mut Timer,
        vectors: AnyMatrix,
        options: &Options,
    ) -> Result<()> {
        let (queue, mut is_dropped) = (timer.queue, host::filled(false, self.qr.cols())?);
        self.dropped.extend(pivot_columns(queue, vectors)?);
        self.dropped.iter().for_each(|&j| is_dropped[j] = true);
        let rest = Arc::new(self.matrix.without(&is_dropped)?);
        self.qr = timer.time(Phase::Factor, || {
            SparseQr::of_equilibrated(queue, &self.analysis, rest, options, None)
        })?;
        (self.reduced, self.least_kept) = (None, self.qr.scaled.smallest_singular_value()?);
        Ok(())
    }

    /// The right singular vectors of the live columns whose values are at most the cut, as rows,
    /// but no more than `most` of them. With them comes the next singular value, or the cut if that
    /// was not reached.
    fn hidden_null_vectors(
        &self,
        timer: &mut Timer,
        most: usize,
        options: &Options,
    ) -> Result<(AnyMatrix, f64)> {
        let (queue, m, n) = (timer.queue, self.qr.rows(), self.qr.cols());
        let cut = self.cut(options);
        let mut is_live = host::filled(false, n)?;
        self.qr.scaled.try_permutation()?[..self.qr.rank()].iter().for_each(|&j| is_live[j] = true);
        let live = self.matrix.matrix.triplets().filter(|&(_, j, _)| is_live[j]);
        let diagonal = (0..n)
            .map(|j| (m + j, j, T::from_c64(if is_live[j] { DAMPING * cut } else { 1.0 }.into())));
        let damped = SparseMatrix::from_triplets(m + n, n, live.chain(diagonal))?;
        let exact = options.with_tolerance(0.0);
        let analysis = timer
            .time(Phase::Analysis, || Analysis::with_options(&damped, &Ordering::Auto, &exact))?;
        let mut no_sides = queue.scratch(T::PRECISION, m + n, 0, 1)?;
        let qr = timer.time(Phase::Factor, || {
            SparseQr::without_q(queue, &analysis, &damped, no_sides.view_mut().typed(), &exact)
        })?;
        iterate_subspace(&qr.scaled, &damped, cut, most)
    }
}

/// Subspace iteration with the factors of a `damped` matrix, in blocks that double until one
/// reaches past the `cut` or has the `most` vectors. Returns what [`Factored::hidden_null_vectors`]
/// does.
fn iterate_subspace(
    qr: &AnySparseQr,
    damped: &dyn Operator,
    cut: f64,
    most: usize,
) -> Result<(AnyMatrix, f64)> {
    let (queue, precision, n) = (&qr.queue, qr.precision, qr.cols());
    let (most, mut width) = (most.min(n), FIRST_BLOCK.min(n));
    loop {
        let mut basis = random_scratch(queue, precision, n, width, 1)?;
        for _ in 0..ITERATIONS {
            let left = copy_with_rows(queue, qr.forward_substitute(basis.view())?.view(), n)?;
            let left = orthonormal(queue, left)?;
            basis = orthonormal(queue, qr.back_substitute(left.view())?)?;
        }
        // The Ritz values are from the matrix itself, so none is below the singular value that it
        // stands for.
        let mut values = queue.scratch(precision.real(), width, 1, 1)?;
        let mut vt = queue.scratch(precision, width, width, 1)?;
        let image = product(queue, damped, false, qr.rows(), basis.view())?;
        let mut status = Status::new(queue, 1)?;
        gesdd(
            queue,
            image.view(),
            AnyTriplets::new(values.view_mut(), None, Some(vt.view_mut())),
            &mut status,
        )?;
        status.check(queue)?;
        let values = values.read_real(queue)?;
        let kept = values.partition_point(|&value| value > cut);
        if kept > 0 || width == most {
            let mut hidden = queue.scratch(precision, width - kept, n, 1)?;
            gemm(
                queue,
                ONE,
                vt.view().below(kept)?,
                basis.view().adjoint(),
                ZERO,
                hidden.view_mut(),
            )?;
            return Ok((hidden, values[..kept].last().copied().unwrap_or(cut)));
        }
        width = most.min(2 * width);
    }
}

/// An orthonormal basis of the columns.
pub(super) fn orthonormal(queue: &Queue, mut a: AnyMatrix) -> Result<AnyMatrix> {
    let mut tau = queue.scratch(a.precision(), a.cols(), 1, 1)?;
    geqrf(queue, a.view_mut(), tau.view_mut())?;
    orgqr(queue, a.view_mut(), tau.view()).map(|()| a)
}

/// Picks a column for each row of a wide matrix, such that together they are far from singular.
fn pivot_columns(queue: &Queue, mut a: AnyMatrix) -> Result<Vec<usize>> {
    let mut pivots = Pivots::new(queue, a.rows(), 1)?;
    let mut tau = queue.scratch(a.precision(), a.rows(), 1, 1)?;
    let classical = ColumnPivoting::default().with_classical(true);
    geqp3(queue, a.view_mut(), &mut pivots, tau.view_mut(), classical)?;
    let mut order = host::collect(0..a.cols())?;
    pivots.to_vec(queue)?.into_iter().enumerate().for_each(|(step, other)| order.swap(step, other));
    Ok(order[..a.rows()].to_vec())
}
