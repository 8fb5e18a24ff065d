//! [`SparseQr`]: the factors of a sparse matrix, as a program holds and uses them.

use std::fmt;
use std::sync::Arc;

use super::analysis::Analysis;
use super::basic::{AnySparseQr, BasicSolver, check_sides};
use super::equilibrated::{Equilibrated, shifted, upload_exponents};
use super::numeric::{self, Front, Input};
use super::options::Options;
use super::scaling::Scaling;
use crate::base::{Error, Field, Result, host};
use crate::dense::Matrix;
use crate::dense::solver::system::{Inverse, ScaledSystem, copy_with_rows, zero_scratch};
use crate::routines::condition::driver::{Norm, estimate_rcond, upload_columns};
use crate::routines::options::Transpose;
use crate::routines::scaling::driver::{Equilibration, map, map_in_place};
use crate::routines::scaling::op::PointwiseFunction::Ldexp;
use crate::routines::scaling::op::ldexp;
use crate::runtime::{AnyMatrix, AnyMut, MatMut, MatRef, Queue};
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::multifrontal::gather;

/// `A P = Q [R; 0]` for a sparse `m × n` matrix of any shape and rank, on a device.
///
/// `R = [R₁₁ R₁₂]` has [`rank`](Self::rank) rows, and `R₁₁` is an upper triangle with a real
/// diagonal. The columns of `R₁₂` are the *dead* ones: what was left of each in its turn was under
/// the [tolerance](Options::with_tolerance), and was dropped. That is Heath's method. It may miss a
/// lack of rank, which [`condition`](Self::condition) then shows, and which
/// [`lstsq`](crate::sparse::lstsq()) corrects.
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
    /// The matrix with its columns scaled.
    matrix: Arc<Equilibrated<T>>,
    /// The factors of the scaled matrix.
    pub(in crate::sparse) scaled: AnySparseQr,
    /// The length up to which a scaled column was dead.
    pub(in crate::sparse) dead_length: f64,
    /// Whether that length came from the caller's tolerance.
    has_tolerance: bool,
}

/// How near `R₁₁` is to singular.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Condition {
    /// An estimate of `1 / (‖R₁₁‖₁ ‖R₁₁⁻¹‖₁)`, as [`trcon`](crate::lapack::trcon) gives.
    pub rcond: f64,
    /// Whether `R₁₁` has a singular value under the tolerance, so that the rank is too high. With
    /// no tolerance given, that is one at the level of rounding once the columns are scaled.
    pub contradicts_rank: bool,
}

impl<T: Field> SparseQr<T> {
    /// Factors a matrix with the pattern that was analysed, and keeps `Q` as reflectors.
    ///
    /// A value that is NaN or infinite is [`Error::NotFinite`].
    #[inline(never)]
    pub fn new(
        queue: &Queue,
        analysis: &Analysis,
        a: &SparseMatrix<T>,
        options: &Options,
    ) -> Result<Self> {
        let matrix = Arc::new(Equilibrated::new(a, None, options)?);
        Self::of_equilibrated(queue, analysis, matrix, options, None)
    }

    /// Factors as [`new`](Self::new) does, but applies `Q` to `b` and drops it, which saves most of
    /// the memory. `b` becomes `Qᴴ B`, for [`solve_reduced`](Self::solve_reduced). It has `m` rows,
    /// and may have no columns.
    #[inline(never)]
    pub fn without_q(
        queue: &Queue,
        analysis: &Analysis,
        a: &SparseMatrix<T>,
        b: MatMut<T>,
        options: &Options,
    ) -> Result<Self> {
        let b = b.untyped();
        check_sides(queue, "b", b.rb(), a.rows())?;
        let matrix = Arc::new(Equilibrated::new(a, None, options)?);
        Self::of_equilibrated(queue, analysis, matrix, options, Some(b))
    }

    /// Factors at a generous tolerance, and again at the level of rounding if the first dropped
    /// more than that.
    pub(in crate::sparse) fn of_equilibrated(
        queue: &Queue,
        analysis: &Analysis,
        matrix: Arc<Equilibrated<T>>,
        options: &Options,
        b: Option<AnyMut>,
    ) -> Result<Self> {
        // Each try works on a fresh copy of the right-hand sides, stored by rows.
        let try_at = |share: f64, may_replay: bool| {
            let mut by_rows = b
                .as_ref()
                .map(|b| copy_with_rows(queue, b.rb().transpose(), b.cols()))
                .transpose()?;
            let sides = by_rows.as_mut().map(|by_rows| by_rows.view_mut().transpose());
            let qr =
                Self::factor(queue, analysis, matrix.clone(), share, options, may_replay, sides)?;
            Ok::<_, Error>(qr.map(|qr| (qr, by_rows)))
        };
        let factor_at = |share: f64| match try_at(share, true)? {
            Some(found) => Ok(found),
            None => try_at(share, false).map(|found| found.expect("only a replay gives none")),
        };
        let generous = options.first_share(&matrix.matrix)?;
        let (mut qr, mut by_rows) = factor_at(generous)?;
        let (has_dead, tight) =
            (qr.rank() < qr.rows().min(qr.cols()), qr.scaled.noise_level() / 2.0);
        if options.tolerance.is_none()
            && has_dead
            && tight < generous
            && !qr.basic_solver().drops_only_noise()?
        {
            drop((qr, by_rows));
            (qr, by_rows) = factor_at(tight)?;
        }
        if let (Some(b), Some(by_rows)) = (b, by_rows) {
            gather(queue, by_rows.view().transpose(), &qr.scaled.row_order, b)?;
        }
        Ok(qr)
    }

    /// Factors once. A column is dead if it is left no longer than a `share` of the longest.
    /// Returns none if it `may_replay` an earlier plan, and that did not fit.
    fn factor(
        queue: &Queue,
        analysis: &Analysis,
        matrix: Arc<Equilibrated<T>>,
        share: f64,
        options: &Options,
        may_replay: bool,
        b: Option<AnyMut>,
    ) -> Result<Option<Self>> {
        queue.check_precision(T::PRECISION)?;
        let (a, scaling) = (&matrix.matrix, Scaling::of(&matrix.matrix, share));
        let gather_values = |places: &[usize], bytes: &mut Vec<u8>| {
            places
                .iter()
                .for_each(|&place| bytes.extend_from_slice(bytemuck::bytes_of(&a.values()[place])));
        };
        let forest = analysis.forest_for(a, scaling)?;
        let input = Input {
            precision: T::PRECISION,
            rows: a.rows(),
            forest,
            gather_values: &gather_values,
            scaling,
            kept_plan: analysis.kept_plan.as_deref(),
            may_replay,
        };
        let free = match queue.info().memory_bytes as usize {
            0 => usize::MAX,
            all => all.saturating_sub(queue.context().memory_use().live),
        };
        let factors =
            match numeric::factor(queue, input, options.memory_limit.unwrap_or(free / 4 * 3), b) {
                Err(Error::InvalidArgument { argument: "memory_limit", .. })
                    if options.memory_limit.is_none() =>
                {
                    Err(Error::out_of_memory(free))
                }
                outcome => outcome,
            }?;
        let Some(factors) = factors else { return Ok(None) };
        Ok(Some(Self {
            scaled: AnySparseQr::new(queue, T::PRECISION, a.rows(), factors)?,
            matrix,
            dead_length: scaling.tolerance / scaling.factor,
            has_tolerance: options.tolerance.is_some(),
        }))
    }

    /// The number of rows of `A`.
    pub fn rows(&self) -> usize {
        self.scaled.rows()
    }

    /// The number of columns of `A`.
    pub fn cols(&self) -> usize {
        self.scaled.cols()
    }

    /// The number of live columns.
    pub fn rank(&self) -> usize {
        self.scaled.rank()
    }

    /// The length up to which the longest column would have counted as dead. With no tolerance
    /// given, each of the other columns has a bound in proportion to its length.
    pub fn tolerance(&self) -> f64 {
        ldexp(self.dead_length, -self.matrix.cols.iter().copied().min().unwrap_or(0))
    }

    /// The column of `A` for each column of `R`. It depends on the tuning and the memory limit too.
    pub fn permutation(&self) -> Vec<usize> {
        self.scaled.factors.r.trapezoids.permutation(vec![0; self.cols()])
    }

    /// The fronts, each after its children.
    pub fn fronts(&self) -> &[Front] {
        &self.scaled.factors.fronts
    }

    /// A copy of `R` on the host, without its exact zeros.
    #[inline(never)]
    pub fn r(&self) -> Result<SparseMatrix<T>> {
        let (order, mut entries) = (self.scaled.try_permutation()?, Vec::new());
        self.scaled.factors.r.trapezoids.each_row::<T>(
            &self.scaled.queue,
            &mut |cols, values| {
                let stored = cols.iter().zip(values).filter(|(_, x)| **x != T::ZERO);
                host::reserve(&mut entries, cols.len())?;
                entries.extend(
                    stored.map(|(&j, &x)| (cols[0], j, shifted(x, -self.matrix.cols[order[j]]))),
                );
                Ok(())
            },
        )?;
        SparseMatrix::from_triplets(self.rank(), self.cols(), entries)
    }

    /// The number of entries that [`r`](Self::r) has. This and [`condition`](Self::condition) share
    /// one pass over them.
    #[inline(never)]
    pub fn nnz_r(&self) -> Result<usize> {
        Ok(self
            .scaled
            .factors
            .r
            .trapezoids
            .survey::<T>(&self.scaled.queue, &self.matrix.cols)?
            .entries)
    }

    /// Estimates the condition of `R₁₁`, which takes a pass over it and eleven solves.
    #[inline(never)]
    pub fn condition(&self) -> Result<Condition> {
        let (queue, r, rank) = (&self.scaled.queue, &self.scaled.factors.r, self.rank());
        let (precision, real) = (T::PRECISION, T::PRECISION.real());
        let norm = r.trapezoids.survey::<T>(queue, &self.matrix.cols)?.norm;
        let norm = upload_columns(queue, real, 1, [norm])?;
        let live = host::collect(
            self.scaled.try_permutation()?[..rank].iter().map(|&j| self.matrix.cols[j]),
        )?;
        let exponents = upload_exponents(queue, precision, &live)?;
        let mut rcond = zero_scratch(queue, real, [1, 1, 1])?;
        // R₁₁⁻¹ = C R̂₁₁⁻¹
        let unscale = |x: AnyMut| map_in_place(queue, Ldexp, x, &[(1.0, exponents.view())]);
        let inverse = |transpose, mut x: AnyMut| match transpose {
            Transpose::No => r.solve(queue, false, x.rb_mut()).and_then(|()| unscale(x)),
            _ => unscale(x.rb_mut()).and_then(|()| r.solve(queue, true, x)),
        };
        estimate_rcond(queue, precision, Norm::One, rank, norm.view(), rcond.view_mut(), &inverse)?;
        let least = if self.has_tolerance {
            self.dead_length
        } else {
            self.scaled.noise_level().min(self.dead_length)
        };
        let contradicts_rank = self.scaled.smallest_singular_value()? <= least;
        Ok(Condition { rcond: rcond.read_real(queue)?[0], contradicts_rank })
    }

    /// `B = Q B`, or `B = Qᴴ B`. `b` has `m` rows. A complex `Q` cannot be plainly transposed.
    pub fn apply_q(&self, transpose: Transpose, b: MatMut<T>) -> Result<()> {
        self.scaled.apply_q(transpose, b.untyped())
    }

    /// The `X` that minimises `‖A X − B‖`, refined until its componentwise backward error is at the
    /// level of rounding. At deficient rank it is the *basic* solution, which is zero for the dead
    /// columns.
    #[inline(never)]
    pub fn solve(&self, b: MatRef<T>) -> Result<Matrix<T>> {
        let (queue, b, solver) = (&self.scaled.queue, b.untyped(), self.basic_solver());
        check_sides(queue, "b", b, self.rows())?;
        self.scaled.reflectors()?;
        if self.rank() == 0 || b.cols() == 0 {
            return Matrix::zeros(queue, self.cols(), b.cols());
        }
        let rows = zero_scratch(queue, T::PRECISION.real(), [self.rows(), 1, 1])?;
        let scaling = Equilibration { rows, cols: self.column_exponents()? };
        let mut b = copy_with_rows(queue, b, b.rows())?;
        let shifts = scaling.scale_right_hand_sides(queue, b.view_mut())?;
        let system = ScaledSystem {
            queue,
            operator: solver.matrix,
            scaling: &scaling,
            b: &b,
            shifts: &shifts,
            is_fit: vec![self.rank() < self.rows()],
            epsilon: T::PRECISION.epsilon(),
        };
        let first = solver.solve(queue, b.view())?;
        let mut x = system.refine(&solver, system.converge(&solver, first)?)?.y;
        scaling.unscale_solution(queue, shifts.view(), x.view_mut())?;
        Ok(Matrix::from_untyped(queue, x))
    }

    /// The basic solution from `C = Qᴴ B`, whose rows under the rank have the norms of the
    /// residuals. Without `B` it cannot refine, so its backward error is small only beside the
    /// whole of `B`.
    #[inline(never)]
    pub fn solve_reduced(&self, c: MatRef<T>) -> Result<Matrix<T>> {
        let queue = &self.scaled.queue;
        check_sides(queue, "c", c.untyped(), self.rows())?;
        let mut x = self.scaled.back_substitute(c.untyped())?;
        map_in_place(queue, Ldexp, x.view_mut(), &[(1.0, self.column_exponents()?.view())])?;
        Ok(Matrix::from_untyped(queue, x))
    }

    /// The smallest `X` that solves `Aᴴ X = B`. At deficient rank, the equations of the dead
    /// columns are left out.
    #[inline(never)]
    pub fn solve_adjoint(&self, b: MatRef<T>) -> Result<Matrix<T>> {
        let queue = &self.scaled.queue;
        check_sides(queue, "b", b.untyped(), self.cols())?;
        self.scaled.reflectors()?;
        let b = map(queue, Ldexp, b.untyped(), &[(1.0, self.column_exponents()?.view())])?;
        Matrix::from_view(queue, self.basic_solver().solve_adjoint(queue, b.view())?.view().typed())
    }

    /// The solver for the scaled matrix that was factored.
    pub(in crate::sparse) fn basic_solver(&self) -> BasicSolver<'_> {
        BasicSolver { qr: &self.scaled, matrix: &self.matrix.matrix }
    }

    /// The exponents by which the columns were scaled, on the device.
    fn column_exponents(&self) -> Result<AnyMatrix> {
        upload_exponents(&self.scaled.queue, T::PRECISION, &self.matrix.cols)
    }
}

impl<T: Field> fmt::Debug for SparseQr<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (rows, cols, device) = (self.rows(), self.cols(), &self.scaled.queue.info().name);
        write!(f, "SparseQr<{}>({rows} × {cols} of rank {} on {device})", T::PRECISION, self.rank())
    }
}
