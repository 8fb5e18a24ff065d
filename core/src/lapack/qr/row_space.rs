//! Solutions of minimum norm in the caller's variables, from the pivoted QR of a matrix whose columns were scaled.
//!
//! With `Â = A C` and `Â P = Q R`, the rank is decided on `R`, where units play no part. What is kept is
//! `[I N] Pᵀ Y = R₁₁⁻¹ Qᴴ B` with `N = R₁₁⁻¹ R₁₂`, and of its solutions the one with the smallest `X = C Y` is wanted.
//!
//! 1. Elements of `N` that are only rounding errors become zeros. Else the columns in small units would seem to
//!    depend on those in large ones, and the smallest solution would make use of that.
//! 2. `M = C⁻¹ P [I N]ᴴ` spans the rows of `A`. Its own rows differ in size as much as the units do, which QR does not
//!    bear. So it is factored as `L U` first, and only the well conditioned `L` by QR (Peters and Wilkinson, 1970).
//!
//! The rank stays on the device, so every step has the size of the whole and masks pick the rows. Nothing waits.

use super::{geqrf, least_norm, least_squares, ormqr};
use crate::blas::{Side, axpy, copy, dgmm, dgmm_in_place, fill, gemm, trmm, trsm};
use crate::lapack::conditioning::noise;
use crate::lapack::equilibrate::{UNIT, column_shifts, safe_exponents};
use crate::lapack::indices::Indices;
use crate::lapack::pointwise::{column_norms, map, map_in_place};
use crate::lapack::{Pivots, Ranks, Status, Transpose, getrf};
use crate::op::PointwiseFunction::{Flush, Ldexp};
use crate::op::{Rank, Reduction, Value};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, TriRef};

/// Two shares of a matrix's largest singular value.
#[derive(Clone, Copy)]
pub(crate) struct Levels {
    /// The level up to which a singular value counts as zero.
    pub tolerance: f64,
    /// The level of the errors that the elements may have, from the data and from the factorization.
    pub noise: f64,
}

impl Levels {
    /// For a matrix whose rank is cut at the level of its noise.
    pub fn cut_at(noise: f64) -> Self {
        Self { tolerance: noise, noise }
    }

    /// For a matrix whose rank is known, and shows as rows that are exactly zero.
    pub fn already_cut(noise: f64) -> Self {
        Self { tolerance: 0.0, noise }
    }
}

/// The rows of a matrix that its rank keeps. Vectors of `n` elements are in the order of its pivoted columns.
pub(crate) struct RowSpace<T: Field> {
    /// `k × n`: the elements of `[I N]` that became zeros.
    flushed: Matrix<T>,
    /// `k × k`: `R₁₁`, beside an identity.
    triangle: Matrix<T>,
    /// A column with ones down to the rank and zeros under it, and a column with the opposite.
    masks: Matrix<T>,
    /// The exponents of `C`, and of the `F` that gives each column of `M F` a largest element near 1.
    exponents: Matrix<T::Real>,
    basis_shifts: Matrix<T::Real>,
    /// `M F = Pᵀ L U`, where `L` is kept as its QR factors.
    interchanges: Pivots,
    upper: Matrix<T>,
    lower_qr: Matrix<T>,
    lower_tau: Matrix<T>,
    noise_level: f64,
}

impl<T: Field> RowSpace<T> {
    /// Finds the `ranks`, from what [`geqp3`](super::geqp3()) gave for a batch that is not empty.
    /// The `exponents` are those of `C`, in the matrix's first order.
    pub fn new(
        queue: &Queue,
        (qr, pivots): (MatRef<T>, &Pivots),
        exponents: MatRef<T::Real>,
        Levels { tolerance, noise: noise_level }: Levels,
        ranks: &mut Ranks,
    ) -> Result<Self> {
        let (n, count, k) = (qr.cols(), qr.count(), qr.rows().min(qr.cols()));
        let scratch = |rows, cols| Matrix::<T>::scratch(queue, rows, cols, count);
        let (mut kept_rows, mut masks) = (scratch(k, n)?, scratch(k, 2)?);
        copy(queue, qr.leading(k, n).upper(), kept_rows.view_mut())?;
        let unused_mirror = Indices::scratch(queue, k, count)?;
        queue.launch(Rank {
            r: kept_rows.view().leading(k, k).upper().operand(),
            tolerance: Value::Host(tolerance.into()),
            rank: ranks.operand(),
            mirror: unused_mirror.operand(),
            masks: masks.view_mut().operand(),
        })?;
        let (kept, dropped) = masks.view().split_cols(1)?;
        dgmm_in_place(queue, Side::Left, kept, kept_rows.view_mut())?;
        let mut triangle = scratch(k, k)?;
        dgmm(queue, Side::Right, kept_rows.view().leading(k, k), kept, triangle.view_mut())?;
        axpy(queue, T::ONE, dropped, triangle.view_mut().diagonal())?;

        // [I N], less what R₁₁⁻¹ makes of errors of the size that the factorization leaves in R.
        let mut flushed = kept_rows;
        let mut samples = noise::<T>(queue, [k, 4, count])?;
        dgmm_in_place(queue, Side::Left, kept, samples.view_mut())?;
        for matrix in [&mut flushed, &mut samples] {
            trsm(queue, Side::Left, T::ONE, triangle.view().upper(), matrix.view_mut())?;
        }
        let spread = column_norms(queue, Reduction::Max, samples.view().transpose())?;
        let level = 16.0 * noise_level / (k as f64).sqrt();
        let mut coefficients = map(queue, Flush, flushed.view(), &[(level, spread.view())])?;
        copy(queue, kept, coefficients.view_mut().diagonal())?;
        axpy(queue, -T::ONE, coefficients.view(), flushed.view_mut())?;

        // M F = Pᵀ L U
        let mut pivoted = Matrix::scratch(queue, n, 1, count)?;
        copy(queue, exponents, pivoted.view_mut())?;
        pivots.apply(queue, pivoted.view_mut())?;
        let (basis, weights) = (coefficients.view().adjoint(), (-1.0, pivoted.view()));
        let basis_shifts = column_shifts(queue, basis, &[weights], UNIT)?;
        let mut lu = map(queue, Ldexp, basis, &[weights, (1.0, basis_shifts.view().transpose())])?;
        drop(coefficients);
        let mut interchanges = Pivots::scratch(queue, k, count)?;
        getrf(queue, lu.view_mut(), &mut interchanges, &mut Status::scratch(queue, count)?)?;
        let (mut upper, mut lower_qr, mut lower_tau) =
            (scratch(k, k)?, scratch(n, k)?, scratch(k, 1)?);
        copy(queue, lu.view().leading(k, k).upper(), upper.view_mut())?;
        copy(queue, lu.view().lower().unit(), lower_qr.view_mut())?;
        dgmm_in_place(queue, Side::Right, kept, lower_qr.view_mut())?;
        geqrf(queue, lower_qr.view_mut(), lower_tau.view_mut())?;
        // The dropped equations become 1 z = 0.
        for factor in [&mut upper, &mut lower_qr] {
            axpy(queue, T::ONE, dropped, factor.view_mut().diagonal())?;
        }
        Ok(Self {
            flushed,
            triangle,
            masks,
            exponents: pivoted,
            basis_shifts,
            interchanges,
            upper,
            lower_qr,
            lower_tau,
            noise_level,
        })
    }

    /// A column with ones down to the rank, and zeros under it.
    pub fn kept(&self) -> MatRef<'_, T> {
        self.masks.view().leading(self.masks.rows(), 1)
    }

    /// `R₁₁`, beside an identity.
    pub fn triangle(&self) -> TriRef<'_, T> {
        self.triangle.view().upper()
    }

    /// The exponents of `C`.
    pub fn exponents(&self) -> MatRef<'_, T::Real> {
        self.exponents.view()
    }

    /// Overwrites `y`, which has `Qᴴ B` in its first `k` rows, with the `Y` for which `C Y` is smallest.
    pub fn solve(&self, queue: &Queue, mut y: MatMut<T>) -> Result<()> {
        let (k, mut top) = (self.masks.rows(), y.rb_mut().split_rows(self.masks.rows())?.0);
        dgmm_in_place(queue, Side::Left, self.kept(), top.rb_mut())?;
        // Uᴴ Lᴴ P X = F R₁₁⁻¹ Qᴴ B
        trsm(queue, Side::Left, T::ONE, self.triangle(), top.rb_mut())?;
        let shifts = shift_rows(queue, (1.0, self.basis_shifts.view()), top.rb_mut())?;
        trsm(queue, Side::Left, T::ONE, self.upper.view().upper().adjoint(), top)?;
        least_norm(queue, self.lower_qr.view(), self.lower_tau.view(), y.rb_mut())?;
        self.interchanges.undo(queue, y.rb_mut())?;
        let back = [(-1.0, self.exponents()), (-1.0, shifts.view().transpose())];
        map_in_place(queue, Ldexp, y.rb_mut(), &back)?;
        // The basic variables make up for the zeros in N, where those leave more of a residual than rounding does.
        // Some of them may be in small units, so they are spared the rest.
        let mut defect = Matrix::scratch(queue, k, y.cols(), y.count())?;
        gemm(queue, -T::ONE, self.flushed.view(), y.rb(), T::ZERO, defect.view_mut())?;
        trmm(queue, Side::Left, T::ONE, self.triangle(), defect.view_mut())?;
        let sizes = column_norms(queue, Reduction::Euclidean, y.rb())?;
        let rounding = (self.noise_level / 2.0, sizes.view().transpose());
        map_in_place(queue, Flush, defect.view_mut(), &[rounding])?;
        trsm(queue, Side::Left, T::ONE, self.triangle(), defect.view_mut())?;
        axpy(queue, T::ONE, defect.view(), y.split_rows(k)?.0)
    }

    /// The adjoint of [`solve`](Self::solve). It leaves its result in the first `k` rows.
    pub fn solve_adjoint(&self, queue: &Queue, mut y: MatMut<T>) -> Result<()> {
        let shifts = shift_rows(queue, (-1.0, self.exponents()), y.rb_mut())?;
        self.interchanges.apply(queue, y.rb_mut())?;
        least_squares(queue, self.lower_qr.view(), self.lower_tau.view(), y.rb_mut())?;
        let mut top = y.split_rows(self.masks.rows())?.0;
        dgmm_in_place(queue, Side::Left, self.kept(), top.rb_mut())?;
        trsm(queue, Side::Left, T::ONE, self.upper.view().upper(), top.rb_mut())?;
        let back = [(1.0, self.basis_shifts.view()), (-1.0, shifts.view().transpose())];
        map_in_place(queue, Ldexp, top.rb_mut(), &back)?;
        trsm(queue, Side::Left, T::ONE, self.triangle().adjoint(), top)
    }

    /// Overwrites `X` with its orthogonal projection on the rows of `A`.
    pub fn project(&self, queue: &Queue, mut x: MatMut<T>) -> Result<()> {
        let (v, tau) = (self.lower_qr.view(), self.lower_tau.view());
        self.interchanges.apply(queue, x.rb_mut())?;
        ormqr(queue, Side::Left, Transpose::Adjoint, v, tau, x.rb_mut())?;
        let (top, rest) = x.rb_mut().split_rows(self.masks.rows())?;
        dgmm_in_place(queue, Side::Left, self.kept(), top)?;
        fill(queue, T::ZERO, rest)?;
        ormqr(queue, Side::Left, Transpose::No, v, tau, x.rb_mut())?;
        self.interchanges.undo(queue, x)
    }
}

/// Scales the rows by powers of two, and with them any column that would leave the range. It gives the columns' exponents.
fn shift_rows<T: Field>(
    queue: &Queue,
    rows: (f64, MatRef<T::Real>),
    x: MatMut<T>,
) -> Result<Matrix<T::Real>> {
    let shifts = column_shifts(queue, x.rb(), &[rows], safe_exponents::<T::Real>())?;
    map_in_place(queue, Ldexp, x, &[rows, (1.0, shifts.view().transpose())]).map(|()| shifts)
}
