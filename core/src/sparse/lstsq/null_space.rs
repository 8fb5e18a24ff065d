//! The null space of a factored matrix in the caller's variables. Taking it out of a solution gives
//! the smallest one.

use super::rank::Factored;
use super::timer::{Phase, Timer};
use crate::base::{Field, Result, host};
use crate::dense::Matrix;
use crate::dense::solver::pivoted::Pivoted;
use crate::dense::solver::system::copy_with_rows;
use crate::routines::blas1::driver::{axpy, column_norms, scal};
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::read_column_norms;
use crate::routines::elementwise::driver::set_to_zero;
use crate::routines::least_squares::driver::RankLevels;
use crate::routines::options::Transpose;
use crate::routines::scaling::driver::{
    EXPONENT_ZERO, Term, column_shifts, map, map_in_place, random_scratch, rank_tolerance,
};
use crate::routines::scaling::op::PointwiseFunction::{Flush, Ldexp};
use crate::runtime::{AnyMatrix, ONE, Queue};
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::multifrontal::gather;
use crate::sparse::ordering::Ordering;
use crate::sparse::qr::analysis::Analysis;
use crate::sparse::qr::basic::AnySparseQr;
use crate::sparse::qr::equilibrated::{shifted, upload_exponents};
use crate::sparse::qr::factors::SparseQr;
use crate::sparse::qr::options::Options;

/// A dense basis is always made for so few null vectors.
const FEW_VECTORS: usize = 4;

/// For more vectors, a dense basis has at most this many elements.
const MOST_ELEMENTS: usize = 1 << 24;

/// Within that size, a basis is made for up to so many vectors. It is made for any number if the
/// units of the columns differ, or the smallest singular value that is kept is under `WEAK`.
const SOME_VECTORS: usize = 64;
const WEAK: f64 = 1e-3;

/// If a dead column needs a multiple of a live one from 2 to this power on, better live columns are
/// chosen.
const MOST_GROWTH: f64 = 3.0;

/// A projection is repeated once for the sake of its small elements, and then while it shrinks a
/// column this much, since what is left is then the rounding of the projection itself.
const CANCELLATION: f64 = 1.0 / 16.0;
const MOST_PROJECTIONS: usize = 8;

/// The null space, in a form that projects onto it.
#[allow(clippy::large_enum_variant, reason = "a solve makes two at most")]
pub(super) enum NullSpace {
    /// The factors of a dense matrix whose rows span it.
    Basis(Pivoted),
    /// The factors of `Rᴴ`, whose columns span all else. With `Q`, that is a complete orthogonal
    /// decomposition.
    Complement(AnySparseQr),
}

impl NullSpace {
    /// Finds the null space of a factored matrix. There is none if no column is dead but those that
    /// are zero, whose unknowns a basic solution leaves at zero.
    ///
    /// Heath's method keeps the first columns that it meets, however nearly dependent. If the dead
    /// ones turn out to need large multiples of those, better columns are chosen and the matrix is
    /// factored again.
    pub fn of<T: Field>(
        timer: &mut Timer,
        factored: &mut Factored<T>,
        options: &Options,
    ) -> Result<Option<Self>> {
        let (queue, mut may_exchange) = (timer.queue, options.tolerance.is_none());
        loop {
            let (dead, [m, n]) =
                (dead_columns(factored)?, [factored.qr.rows(), factored.qr.cols()]);
            let is_worth_it = dead.len() <= SOME_VECTORS
                || factored.matrix.has_uneven_columns()
                || factored.least_kept < WEAK;
            if dead.is_empty() {
                return Ok(None);
            } else if dead.len() > FEW_VECTORS
                && !(is_worth_it && dead.len() * m.max(n) <= MOST_ELEMENTS)
            {
                return complement(timer, factored, options)
                    .map(|qr| Some(Self::Complement(qr.scaled)));
            }
            let (vectors, growth) = null_vectors(queue, factored, &dead)?;
            if std::mem::take(&mut may_exchange) && growth >= MOST_GROWTH {
                factored.dropped.clear();
                factored.drop_columns(timer, vectors, options)?;
                factored.correct(timer, options)?;
                continue;
            }
            let mut exponents = upload_exponents(queue, T::PRECISION, &factored.matrix.cols)?;
            scal(queue, -ONE, exponents.view_mut())?;
            let levels =
                RankLevels::already_cut(rank_tolerance([dead.len(), n], T::PRECISION.epsilon()));
            return Pivoted::by_qr(queue, vectors, exponents.view(), levels)
                .map(|basis| Some(Self::Basis(basis)));
        }
    }

    /// Takes the part in the null space out of each column of `X`, which is `y` times 2 to the
    /// power of the `units`.
    pub fn remove(&self, queue: &Queue, units: Term, y: &mut AnyMatrix) -> Result<()> {
        for pass in 0..MOST_PROJECTIONS {
            let shifts = column_shifts(queue, y.view(), &[units], EXPONENT_ZERO)?;
            let mut x = map(queue, Ldexp, y.view(), &[units, (1.0, shifts.view().transpose())])?;
            let mut part = copy_with_rows(queue, x.view(), x.rows())?;
            match self {
                Self::Basis(pivoted) => pivoted.project(queue, &mut part)?,
                Self::Complement(qr) => {
                    qr.apply_q(Transpose::Adjoint, part.view_mut())?;
                    set_to_zero(queue, part.view_mut().top(qr.rank())?)?;
                    qr.apply_q(Transpose::No, part.view_mut())?;
                }
            }
            axpy(queue, -ONE, part.view(), x.view_mut())?;
            map_in_place(
                queue,
                Ldexp,
                part.view_mut(),
                &[(-units.0, units.1), (-1.0, shifts.view().transpose())],
            )?;
            axpy(queue, -ONE, part.view(), y.view_mut())?;
            if pass > 0
                && !read_column_norms(queue, Reduction::Max, x.view())?
                    .iter()
                    .any(|&left| 0.0 < left && left < CANCELLATION)
            {
                break;
            }
        }
        Ok(())
    }
}

/// The columns of `R` that are dead, but for those that are zero in the matrix.
fn dead_columns<T: Field>(factored: &Factored<T>) -> Result<Vec<usize>> {
    let (a, order) = (&factored.matrix.matrix, factored.qr.scaled.try_permutation()?);
    let is_used = |&position: &usize| {
        a.values()[a.pattern.range(order[position])].iter().any(|&x| x != T::ZERO)
    };
    host::collect((factored.qr.rank()..a.cols()).filter(is_used))
}

/// Gives `visit` the row, the column and the value of each element of `R`. The dropped columns get
/// theirs from `Qᴴ Â`.
fn each_element<T: Field>(
    queue: &Queue,
    factored: &Factored<T>,
    mut visit: impl FnMut(usize, usize, T) -> Result<()>,
) -> Result<()> {
    let Factored { matrix, qr, dropped, .. } = factored;
    qr.scaled.factors.r.trapezoids.each_row::<T>(queue, &mut |cols, values| {
        cols.iter()
            .zip(values)
            .filter(|(_, x)| **x != T::ZERO)
            .try_for_each(|(&j, &x)| visit(cols[0], j, x))
    })?;
    if dropped.is_empty() {
        return Ok(());
    }
    let (a, positions) = (&matrix.matrix, qr.scaled.factors.r.trapezoids.positions()?);
    let mut columns = host::filled(T::ZERO, a.rows().saturating_mul(dropped.len()))?;
    for (column, &j) in columns.chunks_mut(a.rows()).zip(dropped) {
        a.pattern[j].iter().zip(&a.values()[a.pattern.range(j)]).for_each(|(&i, &x)| column[i] = x);
    }
    let mut reduced = Matrix::from_column_major(queue, a.rows(), dropped.len(), &columns)?;
    qr.apply_q(Transpose::Adjoint, reduced.view_mut())?;
    for (column, &j) in reduced.to_column_major()?.chunks(a.rows()).zip(dropped) {
        let elements = column[..qr.rank()].iter().enumerate().filter(|(_, x)| **x != T::ZERO);
        elements.into_iter().try_for_each(|(i, &x)| visit(i, positions[j], x))?;
    }
    Ok(())
}

/// `(P [−R₁₁⁻¹ R₁₂; I])ᴴ` for the `dead` columns of `R`, with the largest element of each row near
/// 1, and the exponent of the largest element before that.
fn null_vectors<T: Field>(
    queue: &Queue,
    factored: &Factored<T>,
    dead: &[usize],
) -> Result<(AnyMatrix, f64)> {
    let (qr, n, rank) = (&factored.qr.scaled, factored.qr.cols(), factored.qr.rank());
    let mut values = host::filled(T::ZERO, n * dead.len())?;
    dead.iter().enumerate().for_each(|(vector, &j)| values[vector * n + j] = T::ONE);
    each_element(queue, factored, |i, j, x| {
        dead.binary_search(&j).into_iter().for_each(|vector| values[vector * n + i] = -x);
        Ok(())
    })?;
    let mut vectors = Matrix::from_column_major(queue, n, dead.len(), &values)?.untyped();
    let mut samples = random_scratch(queue, T::PRECISION, rank, 4, 1)?;
    drop(values);
    qr.factors.r.solve(queue, false, vectors.view_mut().top(rank)?)?;
    let shifts = column_shifts(queue, vectors.view(), &[], EXPONENT_ZERO)?;
    map_in_place(queue, Ldexp, vectors.view_mut(), &[(1.0, shifts.view().transpose())])?;
    if rank > 0 {
        // What R₁₁⁻¹ makes of rounding errors is no dependence, and small units would magnify it.
        qr.factors.r.solve(queue, false, samples.view_mut())?;
        let magnification = column_norms(queue, Reduction::Max, samples.view().transpose())?;
        map_in_place(
            queue,
            Flush,
            vectors.view_mut().top(rank)?,
            &[(4.0 * qr.noise_level(), magnification.view())],
        )?;
    }
    let mut rows = queue.scratch(T::PRECISION, dead.len(), n, 1)?;
    gather(queue, vectors.view(), &qr.col_positions, rows.view_mut().transpose())?;
    let growth = read_column_norms(queue, Reduction::Max, shifts.view())?[0];
    Ok((copy_with_rows(queue, rows.view().conjugate(), dead.len())?, growth))
}

/// The factors of `(R Pᵀ C⁻¹)ᴴ`.
fn complement<T: Field>(
    timer: &mut Timer,
    factored: &Factored<T>,
    options: &Options,
) -> Result<SparseQr<T>> {
    let (queue, order, exponents) =
        (timer.queue, factored.qr.scaled.try_permutation()?, &factored.matrix.cols);
    let (least, mut entries) = (exponents.iter().copied().min().unwrap_or(0), Vec::new());
    each_element(queue, factored, |i, j, x| {
        host::reserve(&mut entries, 1)?;
        entries.push((order[j], i, shifted(x.conjugate(), least - exponents[order[j]])));
        Ok(())
    })?;
    let (rows, exact) = (
        SparseMatrix::from_triplets(order.len(), factored.qr.rank(), entries)?,
        options.with_tolerance(0.0),
    );
    let analysis =
        timer.time(Phase::Analysis, || Analysis::with_options(&rows, &Ordering::Auto, &exact))?;
    timer.time(Phase::Factor, || SparseQr::new(queue, &analysis, &rows, &exact))
}
