//! The factors of a sparse matrix, and what they are for.

use std::fmt;

use super::block::{Block, Meter, Table, gather, scatter};
use super::numeric::{self, Factors};
use super::pattern::inverse;
use super::reflectors::Reflectors;
use super::scaling::Scaling;
use super::{Analysis, Options, SparseMatrix};
use crate::blas::{copy, fill};
use crate::error::require;
use crate::lapack::{Transpose, estimate_condition};
use crate::op::Operand;
use crate::{Error, Field, MatMut, MatRef, Matrix, Queue, Result, Scalar};

/// `A P = Q [R; 0]` for a sparse `m × n` matrix of any shape and rank, on a device.
///
/// `R = [R₁₁ R₁₂]` has [`rank`](Self::rank) rows, and `R₁₁` is an upper triangle with a real diagonal. The columns of `R₁₂`
/// are the *dead* ones: what was left of each in its turn was under the [tolerance](Options::with_tolerance), and was dropped.
/// That is Heath's method. It may miss a lack of rank, which [`condition`](Self::condition) then shows.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, sparse::{Analysis, Options, Ordering, SparseMatrix, SparseQr}};
/// # let queue = Queue::open("cpu")?;
/// let mut a = SparseMatrix::from_triplets(2, 2, [(0, 0, 1.0), (0, 1, 1.0), (1, 1, 1.0)])?;
/// let b = Matrix::from_column_major(&queue, 2, 1, &[6.0, 4.0])?;
/// let analysis = Analysis::new(&a, &Ordering::Auto)?;
/// for (scale, x) in [(1.0, [2.0, 4.0]), (2.0, [1.0, 2.0])] {
///     a.values_mut().fill(scale);
///     let qr = SparseQr::new(&queue, &analysis, &a, &Options::default())?;
///     assert_eq!(qr.solve(b.view())?.to_column_major()?, x);
/// }
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("spqr", "multifrontal"))]
pub struct SparseQr<T: Field> {
    factors: Factors<T>,
    tolerance: f64,
    /// The row of `A` for each row of `Qᴴ A`, and the column of `R` for each column of `A`.
    orders: (Block, [Operand; 2]),
    /// It is dropped last, since the blocks may go back to the caller's allocator on its stream.
    queue: Queue,
}

/// What became of one front.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Front {
    /// The place among the fronts of the one that took its remaining rows.
    pub parent: Option<usize>,
    /// Its rows.
    pub rows: usize,
    /// Its columns.
    pub cols: usize,
    /// Those of them that it eliminated.
    pub pivots: usize,
    /// How many of those were live.
    pub rank: usize,
    /// Its share of [`Analysis::flops`].
    pub flops: f64,
    /// How often the factors had been sent to the host when it was done.
    #[doc(hidden)]
    pub stage: usize,
    /// The set of fronts with which it was factored, counted from 0.
    #[doc(hidden)]
    pub wave: usize,
    /// The rounds of tiles that it took, or none if it went to the dense factorization.
    #[doc(hidden)]
    pub rounds: Option<usize>,
}

/// How near `R₁₁` is to singular.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Condition {
    /// An estimate of `1 / (‖R₁₁‖₁ ‖R₁₁⁻¹‖₁)`, as [`trcon`](crate::lapack::trcon) gives.
    pub rcond: f64,
    /// Whether it shows that `R₁₁` has a singular value under the tolerance, so that the rank is too high.
    pub contradicts_rank: bool,
}

impl<T: Field> SparseQr<T> {
    /// Factors a matrix with the pattern that was analysed, and keeps `Q` as reflectors.
    ///
    /// A value that is NaN or infinite is [`Error::NotFinite`].
    pub fn new(
        queue: &Queue,
        analysis: &Analysis,
        a: &SparseMatrix<T>,
        options: &Options,
    ) -> Result<Self> {
        Self::factor(queue, analysis, a, options, None)
    }

    /// The same, but `Q` is applied to `b` and dropped, which saves most of the memory. `b` becomes `Qᴴ B`, for
    /// [`solve_reduced`](Self::solve_reduced). It has `m` rows, and may have no columns.
    pub fn without_q(
        queue: &Queue,
        analysis: &Analysis,
        a: &SparseMatrix<T>,
        b: MatMut<T>,
        options: &Options,
    ) -> Result<Self> {
        check(queue, "b", b.rb(), a.rows())?;
        let mut room = Matrix::scratch(queue, b.cols(), b.rows(), 1)?;
        let mut own = room.view_mut().transpose();
        copy(queue, b.rb(), own.rb_mut())?;
        let qr = Self::factor(queue, analysis, a, options, Some(own.rb_mut()))?;
        gather(queue, own.rb(), &qr.orders.1[0], b).map(|()| qr)
    }

    fn factor(
        queue: &Queue,
        analysis: &Analysis,
        a: &SparseMatrix<T>,
        options: &Options,
        b: Option<MatMut<T>>,
    ) -> Result<Self> {
        queue.check_precision(T::PRECISION)?;
        let scaling = Scaling::of(a, options)?;
        let forest = analysis.forest_for(a, scaling)?;
        let left = match queue.info().memory_bytes as usize {
            0 => usize::MAX,
            all => all.saturating_sub(queue.context().memory_use().live),
        };
        let factors = numeric::factor(
            queue,
            (a, forest, scaling),
            options.memory_limit.unwrap_or(left / 4 * 3),
            b,
        )
        .map_err(|error| match (error, options.memory_limit) {
            (crate::Error::InvalidArgument { argument: "memory_limit", .. }, None) => {
                crate::Error::out_of_memory(left)
            }
            (error, _) => error,
        })?;
        let mut is_head = vec![false; a.rows()];
        factors.heads.iter().for_each(|&row| is_head[row as usize] = true);
        let rows = Vec::from_iter(
            factors
                .heads
                .iter()
                .copied()
                .chain((0..a.rows() as u64).filter(|&row| !is_head[row as usize])),
        );
        let cols = Vec::from_iter(factors.r.positions().into_iter().map(|j| j as u64));
        let orders =
            Meter::default().upload(queue, [Table::of_u64(&rows), Table::of_u64(&cols)])?;
        Ok(Self {
            queue: queue.clone(),
            factors,
            tolerance: scaling.tolerance / scaling.factor,
            orders,
        })
    }

    /// The number of rows of `A`.
    pub fn rows(&self) -> usize {
        self.orders.1[0].rows()
    }

    /// The number of its columns.
    pub fn cols(&self) -> usize {
        self.orders.1[1].rows()
    }

    /// The number of live columns.
    pub fn rank(&self) -> usize {
        self.factors.r.rank
    }

    /// The length up to which a column counted as dead.
    pub fn tolerance(&self) -> f64 {
        self.tolerance
    }

    /// The column of `A` for each column of `R`. It depends on the tuning and the memory limit too.
    pub fn permutation(&self) -> Vec<usize> {
        inverse(&self.factors.r.positions())
    }

    /// The fronts, each after its children.
    pub fn fronts(&self) -> &[Front] {
        &self.factors.fronts
    }

    /// A copy of `R` on the host, without its exact zeros.
    pub fn r(&self) -> Result<SparseMatrix<T>> {
        let mut entries = Vec::new();
        self.factors.r.each_row(&self.queue, |cols, values| {
            entries.extend(
                cols.iter()
                    .zip(values)
                    .filter(|(_, x)| **x != T::ZERO)
                    .map(|(&j, &x)| (cols[0], j, x)),
            );
        })?;
        SparseMatrix::from_triplets(self.rank(), self.cols(), entries)
    }

    /// The number of entries that [`r`](Self::r) has. This and [`condition`](Self::condition) share one pass over them.
    pub fn nnz_r(&self) -> Result<usize> {
        Ok(self.factors.r.survey(&self.queue)?.entries)
    }

    /// Estimates the condition of `R₁₁`, which takes a pass over it and nine solves.
    pub fn condition(&self) -> Result<Condition> {
        let (queue, r) = (&self.queue, &self.factors.r);
        let norm = r.survey(queue)?.norm;
        let given = Matrix::from_column_major(queue, 1, 1, &[T::Real::from_c64(norm.into())])?;
        let mut rcond = Matrix::zeros(queue, 1, 1)?;
        estimate_condition(
            queue,
            r.rank,
            given.view(),
            rcond.view_mut(),
            |adjoint, x: MatMut<T>| r.solve(queue, adjoint, x),
        )?;
        let rcond: f64 = rcond.to_column_major()?[0].into();
        // The smallest singular value is at most √rank / ‖R₁₁⁻¹‖₁.
        let is_clear = r.rank == 0 || (r.rank as f64).sqrt() * rcond * norm > self.tolerance;
        Ok(Condition { rcond, contradicts_rank: !is_clear })
    }

    fn reflectors(&self) -> Result<&Reflectors<T>> {
        self.factors.q.as_ref().ok_or_else(|| Error::invalid("self", "it was made without Q"))
    }

    /// `B = Q B`, or `B = Qᴴ B`. `b` has `m` rows. A complex `Q` cannot be plainly transposed.
    pub fn apply_q(&self, transpose: Transpose, b: MatMut<T>) -> Result<()> {
        let (queue, q, order) = (&self.queue, self.reflectors()?, &self.orders.1[0]);
        let is_plain = transpose == Transpose::Yes && T::PRECISION.is_complex();
        require!(!is_plain, "transpose", "a complex Q is applied as it is, or as its adjoint");
        check(queue, "b", b.rb(), self.rows())?;
        let mut room = Matrix::scratch(queue, b.cols(), b.rows(), 1)?;
        let mut own = room.view_mut().transpose();
        if transpose == Transpose::No {
            scatter(queue, b.rb(), order, own.rb_mut())?;
            q.apply(queue, false, own.rb_mut())?;
            return copy(queue, own.rb(), b);
        }
        copy(queue, b.rb(), own.rb_mut())?;
        q.apply(queue, true, own.rb_mut())?;
        gather(queue, own.rb(), order, b)
    }

    /// The `X` that minimises `‖A X − B‖`. At deficient rank it is the *basic* one, which is zero for the dead columns.
    pub fn solve(&self, b: MatRef<T>) -> Result<Matrix<T>> {
        check(&self.queue, "b", b, self.rows())?;
        let mut c = Matrix::from_view(&self.queue, b)?;
        self.apply_q(Transpose::Adjoint, c.view_mut())?;
        self.solve_reduced(c.view())
    }

    /// The same from `C = Qᴴ B`, whose rows under the rank have the norms of the residuals.
    pub fn solve_reduced(&self, c: MatRef<T>) -> Result<Matrix<T>> {
        let (queue, rank) = (&self.queue, self.rank());
        check(queue, "c", c, self.rows())?;
        let (mut y, mut x) = (
            Matrix::zeros(queue, self.cols(), c.cols())?,
            Matrix::unwritten(queue, self.cols(), c.cols(), 1)?,
        );
        copy(queue, c.split_rows(rank)?.0, y.view_mut().split_rows(rank)?.0)?;
        self.factors.r.solve(queue, false, y.view_mut().split_rows(rank)?.0)?;
        gather(queue, y.view(), &self.orders.1[1], x.view_mut()).map(|()| x)
    }

    /// The smallest `X` that solves `Aᴴ X = B`. At deficient rank, the equations of the dead columns are left out.
    pub fn solve_adjoint(&self, b: MatRef<T>) -> Result<Matrix<T>> {
        let (queue, rank) = (&self.queue, self.rank());
        check(queue, "b", b, self.cols())?;
        self.reflectors()?;
        let (mut y, mut x) = (
            Matrix::scratch(queue, self.cols(), b.cols(), 1)?,
            Matrix::unwritten(queue, self.rows(), b.cols(), 1)?,
        );
        scatter(queue, b, &self.orders.1[1], y.view_mut())?;
        // X = Q [R₁₁⁻ᴴ Pᵀ B; 0]
        let (mut top, rest) = x.view_mut().split_rows(rank)?;
        copy(queue, y.view().split_rows(rank)?.0, top.rb_mut())?;
        fill(queue, T::ZERO, rest)?;
        self.factors.r.solve(queue, true, top)?;
        self.apply_q(Transpose::No, x.view_mut()).map(|()| x)
    }
}

/// Checks right-hand sides.
pub(super) fn check<T: Field>(
    queue: &Queue,
    name: &'static str,
    b: MatRef<T>,
    rows: usize,
) -> Result<()> {
    require!(b.count() == 1, name, "it has {} members, but a sparse matrix takes one", b.count());
    b.check_size(name, queue, rows, b.cols())
}

impl<T: Field> fmt::Debug for SparseQr<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (rows, cols, device) = (self.rows(), self.cols(), &self.queue.info().name);
        write!(f, "SparseQr<{}>({rows} × {cols} of rank {} on {device})", T::PRECISION, self.rank())
    }
}
