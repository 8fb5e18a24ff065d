//! The factors of a sparse matrix, and what they are for.

use std::fmt;
use std::sync::Arc;

use super::block::{Block, Meter, Table, gather, scatter};
use super::equilibrated::{Equilibrated, on_device, shifted};
use super::numeric::{self, Factors};
use super::reflectors::Reflectors;
use super::scaling::Scaling;
use super::{Analysis, Options, SparseMatrix};
use crate::blas::copy;
use crate::error::require;
use crate::lapack::equilibrate::{Equilibration, epsilon};
use crate::lapack::pointwise::{map, map_in_place};
use crate::lapack::{Transpose, estimate_condition};
use crate::op::PointwiseFunction::Ldexp;
use crate::op::{Operand, ldexp};
use crate::solver::system::{Inverse, System, padded_copy, zeros};
use crate::{Error, Field, MatMut, MatRef, Matrix, Queue, Result, Scalar, host};

/// `A P = Q [R; 0]` for a sparse `m × n` matrix of any shape and rank, on a device.
///
/// `R = [R₁₁ R₁₂]` has [`rank`](Self::rank) rows, and `R₁₁` is an upper triangle with a real diagonal. The columns of `R₁₂`
/// are the *dead* ones: what was left of each in its turn was under the [tolerance](Options::with_tolerance), and was dropped.
/// That is Heath's method. It may miss a lack of rank, which [`condition`](Self::condition) then shows, and which
/// [`lstsq`](super::lstsq()) corrects.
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
    /// The matrix with its columns scaled, which is what `factors` are of.
    pub(super) matrix: Arc<Equilibrated<T>>,
    pub(super) factors: Factors<T>,
    /// The length up to which a scaled column was dead, and whether that came from the caller's tolerance.
    pub(super) dead_length: f64,
    has_tolerance: bool,
    /// The row of `A` for each row of `Qᴴ A`, and the column of `R` for each column of `A`.
    pub(super) orders: (Block, [Operand; 2]),
    /// It is dropped last, since the blocks may go back to the caller's allocator on its stream.
    pub(super) queue: Queue,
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
    /// Whether `R₁₁` has a singular value under the tolerance, so that the rank is too high. With no tolerance given,
    /// that is one at the level of rounding once the columns are scaled.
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
        Self::of_equilibrated(
            queue,
            analysis,
            Arc::new(Equilibrated::new(a, None, options)?),
            options,
            None,
        )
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
        Self::of_equilibrated(
            queue,
            analysis,
            Arc::new(Equilibrated::new(a, None, options)?),
            options,
            Some(b),
        )
    }

    /// Factors at a generous tolerance, and again at the level of rounding if the first dropped more than that.
    pub(super) fn of_equilibrated(
        queue: &Queue,
        analysis: &Analysis,
        matrix: Arc<Equilibrated<T>>,
        options: &Options,
        b: Option<MatMut<T>>,
    ) -> Result<Self> {
        let at = |share: f64| {
            let mut by_rows =
                b.as_ref().map(|b| padded_copy(queue, b.rb().transpose(), b.cols())).transpose()?;
            let sides = by_rows.as_mut().map(|by_rows| by_rows.view_mut().transpose());
            Self::factor(queue, analysis, matrix.clone(), share, options, sides)
                .map(|qr| (qr, by_rows))
        };
        let generous = options.first_share(&matrix.matrix)?;
        let (mut qr, mut by_rows) = at(generous)?;
        let (has_dead, tight) = (qr.rank() < qr.rows().min(qr.cols()), qr.noise_level() / 2.0);
        if options.tolerance.is_none() && has_dead && tight < generous && !qr.drops_only_noise()? {
            drop((qr, by_rows));
            (qr, by_rows) = at(tight)?;
        }
        b.into_iter().zip(by_rows).try_for_each(|(b, by_rows)| {
            gather(queue, by_rows.view().transpose(), &qr.orders.1[0], b)
        })?;
        Ok(qr)
    }

    fn factor(
        queue: &Queue,
        analysis: &Analysis,
        matrix: Arc<Equilibrated<T>>,
        share: f64,
        options: &Options,
        b: Option<MatMut<T>>,
    ) -> Result<Self> {
        queue.check_precision(T::PRECISION)?;
        let (a, scaling) = (&matrix.matrix, Scaling::of(&matrix.matrix, share));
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
        let mut is_head = host::filled(false, a.rows())?;
        factors.heads.iter().for_each(|&row| is_head[row as usize] = true);
        let rows = host::collect(
            factors
                .heads
                .iter()
                .copied()
                .chain((0..a.rows() as u64).filter(|&row| !is_head[row as usize])),
        )?;
        let cols = host::collect(factors.r.positions()?.into_iter().map(|j| j as u64))?;
        let orders =
            Meter::default().upload(queue, [Table::of_u64(&rows), Table::of_u64(&cols)])?;
        Ok(Self {
            queue: queue.clone(),
            factors,
            matrix,
            dead_length: scaling.tolerance / scaling.factor,
            has_tolerance: options.tolerance.is_some(),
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

    /// The length up to which the longest column would have counted as dead. With no tolerance given, each of the others
    /// has one in proportion to its own length.
    pub fn tolerance(&self) -> f64 {
        ldexp(self.dead_length, -self.matrix.cols.iter().copied().min().unwrap_or(0))
    }

    /// The column of `A` for each column of `R`. It depends on the tuning and the memory limit too.
    pub fn permutation(&self) -> Vec<usize> {
        self.factors.r.permutation(vec![0; self.cols()])
    }

    /// [`permutation`](Self::permutation), unless the host has no memory for it.
    pub(super) fn try_permutation(&self) -> Result<Vec<usize>> {
        Ok(self.factors.r.permutation(host::filled(0, self.cols())?))
    }

    /// The fronts, each after its children.
    pub fn fronts(&self) -> &[Front] {
        &self.factors.fronts
    }

    /// A copy of `R` on the host, without its exact zeros.
    pub fn r(&self) -> Result<SparseMatrix<T>> {
        let (order, mut entries) = (self.try_permutation()?, Vec::new());
        self.factors.r.each_row(&self.queue, |cols, values| {
            let stored = cols.iter().zip(values).filter(|(_, x)| **x != T::ZERO);
            host::reserve(&mut entries, cols.len())?;
            entries.extend(
                stored.map(|(&j, &x)| (cols[0], j, shifted(x, -self.matrix.cols[order[j]]))),
            );
            Ok(())
        })?;
        SparseMatrix::from_triplets(self.rank(), self.cols(), entries)
    }

    /// The number of entries that [`r`](Self::r) has. This and [`condition`](Self::condition) share one pass over them.
    pub fn nnz_r(&self) -> Result<usize> {
        Ok(self.factors.r.survey(&self.queue, &self.matrix.cols)?.entries)
    }

    /// Estimates the condition of `R₁₁`, which takes a pass over it and eleven solves.
    pub fn condition(&self) -> Result<Condition> {
        let (queue, r) = (&self.queue, &self.factors.r);
        let norm = r.survey(queue, &self.matrix.cols)?.norm;
        let given = Matrix::from_column_major(queue, 1, 1, &[T::Real::from_c64(norm.into())])?;
        let live =
            host::collect(self.try_permutation()?[..r.rank].iter().map(|&j| self.matrix.cols[j]))?;
        let (exponents, mut rcond) = (on_device::<T>(queue, &live)?, Matrix::zeros(queue, 1, 1)?);
        // R₁₁⁻¹ = C R̂₁₁⁻¹
        estimate_condition(
            queue,
            r.rank,
            given.view(),
            rcond.view_mut(),
            |adjoint, mut x: MatMut<T>| {
                let unscale =
                    |x: MatMut<T>| map_in_place(queue, Ldexp, x, &[(1.0, exponents.view())]);
                match adjoint {
                    true => unscale(x.rb_mut()).and_then(|()| r.solve(queue, true, x)),
                    false => r.solve(queue, false, x.rb_mut()).and_then(|()| unscale(x)),
                }
            },
        )?;
        let least = if self.has_tolerance {
            self.dead_length
        } else {
            self.noise_level().min(self.dead_length)
        };
        let contradicts_rank = self.smallest_singular_value()? <= least;
        Ok(Condition { rcond: rcond.to_column_major()?[0].into(), contradicts_rank })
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

    /// The `X` that minimises `‖A X − B‖`, refined until its componentwise backward error is at the level of rounding. At
    /// deficient rank it is the *basic* one, which is zero for the dead columns.
    pub fn solve(&self, b: MatRef<T>) -> Result<Matrix<T>> {
        let queue = &self.queue;
        check(queue, "b", b, self.rows())?;
        self.reflectors()?;
        if self.rank() == 0 || b.cols() == 0 {
            return Matrix::zeros(queue, self.cols(), b.cols());
        }
        let scaling =
            Equilibration { rows: zeros(queue, [self.rows(), 1, 1])?, cols: self.exponents()? };
        let mut b = padded_copy(queue, b, b.rows())?;
        let shifts = scaling.scale_sides(queue, b.view_mut())?;
        let (operator, is_fit) = (&self.matrix.matrix, vec![self.rank() < self.rows()]);
        let system = System {
            queue,
            operator,
            scaling: &scaling,
            b: &b,
            shifts: &shifts,
            is_fit,
            epsilon: epsilon::<T>(),
        };
        let first = Inverse::solve(self, queue, b.view())?;
        let mut x = system.refine(self, system.converge(self, first)?)?.y;
        scaling.unscale_solution(queue, shifts.view(), x.view_mut()).map(|()| x)
    }

    /// The basic solution from `C = Qᴴ B`, whose rows under the rank have the norms of the residuals. Without `B` it cannot
    /// refine, so its backward error is small only beside the whole of `B`.
    pub fn solve_reduced(&self, c: MatRef<T>) -> Result<Matrix<T>> {
        check(&self.queue, "c", c, self.rows())?;
        let mut x = self.back_substitute(c)?;
        map_in_place(&self.queue, Ldexp, x.view_mut(), &[(1.0, self.exponents()?.view())])
            .map(|()| x)
    }

    /// The smallest `X` that solves `Aᴴ X = B`. At deficient rank, the equations of the dead columns are left out.
    pub fn solve_adjoint(&self, b: MatRef<T>) -> Result<Matrix<T>> {
        let queue = &self.queue;
        check(queue, "b", b, self.cols())?;
        self.reflectors()?;
        let scaled = map(queue, Ldexp, b, &[(1.0, self.exponents()?.view())])?;
        Matrix::from_view(queue, Inverse::solve_adjoint(self, queue, scaled.view())?.view())
    }

    /// The exponents by which the columns were scaled.
    fn exponents(&self) -> Result<Matrix<T::Real>> {
        on_device::<T>(&self.queue, &self.matrix.cols)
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
