//! Solutions of minimum norm in the caller's variables, from the pivoted QR of a matrix whose
//! columns were scaled.
//!
//! With `Â = A C` and `Â P = Q R`, the rank is decided on `R`, where units play no part. What is
//! kept is `[I N] Pᵀ Y = R₁₁⁻¹ Qᴴ B` with `N = R₁₁⁻¹ R₁₂`, and of its solutions the one with the
//! smallest `X = C Y` is wanted.
//!
//! 1. Elements of `N` that are only rounding errors become zeros. Else the columns in small units
//!    would seem to depend on those in large ones, and the smallest solution would make use of
//!    that.
//! 2. `M = C⁻¹ P [I N]ᴴ` spans the rows of `A`. The rows of `M` differ in size as much as the units
//!    do, and QR would lose the small ones. So it is factored as `L U` first, and only the well
//!    conditioned `L` by QR (Peters and Wilkinson, 1970).
//!
//! The rank stays on the device, so every step has the size of the whole and masks pick the rows.
//! Nothing waits.

use super::gels::{solve_least_norm, solve_least_squares};
use crate::backend::Value;
use crate::base::Result;
use crate::routines::blas1::driver::{axpy, column_norms};
use crate::routines::blas1::op::Reduction;
use crate::routines::blas3::driver::{gemm, trmm, trsm};
use crate::routines::elementwise::driver::{copy, dgmm, dgmm_in_place, set_to_zero};
use crate::routines::factorization::driver::{Pivots, Ranks, Status};
use crate::routines::least_squares::op::RankEstimate;
use crate::routines::lu::driver::getrf;
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::{geqrf, ormqr};
use crate::routines::scaling::driver::{
    EXPONENT_ZERO, column_shifts, map, map_in_place, random_scratch, shift_rows_safely,
};
use crate::routines::scaling::op::PointwiseFunction::{Flush, Ldexp};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, AnyTriRef, ONE, Queue, ZERO};

/// The levels that decide a rank, as shares of the matrix's largest singular value.
#[derive(Clone, Copy)]
pub(crate) struct RankLevels {
    /// The level up to which a singular value counts as zero.
    pub tolerance: f64,
    /// The level of the errors that the elements may have, from the data and from the
    /// factorization.
    pub noise: f64,
}

impl RankLevels {
    /// The levels for a matrix whose rank is cut at the level of its noise.
    pub fn cut_at(noise: f64) -> Self {
        Self { tolerance: noise, noise }
    }

    /// The levels for a matrix whose rank is known, and shows as rows that are exactly zero.
    pub fn already_cut(noise: f64) -> Self {
        Self { tolerance: 0.0, noise }
    }
}

/// The rows of a matrix that its rank keeps. Vectors of `n` elements are in the order of its
/// pivoted columns.
pub(crate) struct RowSpace {
    /// `k × n`: the elements of `[I N]` that became zeros.
    flushed: AnyMatrix,
    /// `k × k`: `R₁₁`, padded with an identity to order `k`.
    triangle: AnyMatrix,
    /// A column with ones down to the rank and zeros under it, and a column with the opposite.
    masks: AnyMatrix,
    /// The exponents of `C`.
    exponents: AnyMatrix,
    /// The exponents of the diagonal `F` that gives each column of `M F` a largest element near 1.
    basis_shifts: AnyMatrix,
    /// The `P` of `M F = Pᵀ L U`.
    interchanges: Pivots,
    /// The `U` of that factorization.
    upper: AnyMatrix,
    /// The `L` of that factorization, as its QR factors.
    lower_qr: AnyMatrix,
    lower_tau: AnyMatrix,
    noise_level: f64,
}

impl RowSpace {
    /// Finds the `ranks`, from what geqp3 gave for a batch that is not empty.
    /// The `exponents` are those of `C`, in the order of the columns before pivoting.
    pub fn new(
        queue: &Queue,
        qr: AnyRef,
        pivots: &Pivots,
        exponents: AnyRef,
        RankLevels { tolerance, noise: noise_level }: RankLevels,
        ranks: &mut Ranks,
    ) -> Result<Self> {
        let (n, count, k) = (qr.cols(), qr.count(), qr.rows().min(qr.cols()));
        let precision = qr.precision();
        let scratch = |rows, cols| queue.scratch(precision, rows, cols, count);
        let (mut kept_rows, mut masks) = (scratch(k, n)?, scratch(k, 2)?);
        copy(queue, qr.leading(k, n).upper(), kept_rows.view_mut())?;
        let mut unused_reversal = queue.index_scratch(k, 1, count)?;
        queue.launch(RankEstimate {
            r: kept_rows.view().leading(k, k).upper().operand(),
            tolerance: Value::Host(tolerance.into()),
            rank: ranks.output(),
            reversal: unused_reversal.view_mut().output(),
            masks: masks.view_mut().output(),
        })?;
        let (kept, dropped) = masks.view().split_cols(1)?;
        dgmm_in_place(queue, Side::Left, kept, kept_rows.view_mut())?;
        let mut triangle = scratch(k, k)?;
        dgmm(queue, Side::Right, kept_rows.view().leading(k, k), kept, triangle.view_mut())?;
        axpy(queue, ONE, dropped, triangle.view_mut().diagonal())?;

        // [I N], less what R₁₁⁻¹ makes of errors of the size that the factorization leaves in R.
        let mut flushed = kept_rows;
        let mut samples = random_scratch(queue, precision, k, 4, count)?;
        dgmm_in_place(queue, Side::Left, kept, samples.view_mut())?;
        for matrix in [&mut flushed, &mut samples] {
            trsm(queue, Side::Left, ONE, triangle.view().upper(), matrix.view_mut())?;
        }
        let amplification = column_norms(queue, Reduction::Max, samples.view().transpose())?;
        let level = 16.0 * noise_level / (k as f64).sqrt();
        let mut coefficients = map(queue, Flush, flushed.view(), &[(level, amplification.view())])?;
        copy(queue, kept, coefficients.view_mut().diagonal())?;
        axpy(queue, -ONE, coefficients.view(), flushed.view_mut())?;

        // M F = Pᵀ L U
        let mut pivoted = queue.scratch(precision.real(), n, 1, count)?;
        copy(queue, exponents, pivoted.view_mut())?;
        pivots.apply_untyped(queue, pivoted.view_mut())?;
        let (basis, weights) = (coefficients.view().adjoint(), (-1.0, pivoted.view()));
        let basis_shifts = column_shifts(queue, basis, &[weights], EXPONENT_ZERO)?;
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
            axpy(queue, ONE, dropped, factor.view_mut().diagonal())?;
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
    pub fn kept(&self) -> AnyRef<'_> {
        self.masks.view().leading(self.masks.rows(), 1)
    }

    /// `R₁₁`, padded with an identity to order `k`.
    pub fn triangle(&self) -> AnyTriRef<'_> {
        self.triangle.view().upper()
    }

    /// The exponents of `C`.
    pub fn exponents(&self) -> AnyRef<'_> {
        self.exponents.view()
    }

    /// Overwrites `y`, which has `Qᴴ B` in its first `k` rows, with the `Y` for which `C Y` is
    /// smallest.
    pub fn solve(&self, queue: &Queue, mut y: AnyMut) -> Result<()> {
        let (k, mut top) = (self.masks.rows(), y.rb_mut().top(self.masks.rows())?);
        dgmm_in_place(queue, Side::Left, self.kept(), top.rb_mut())?;
        // Uᴴ Lᴴ P X = F R₁₁⁻¹ Qᴴ B
        trsm(queue, Side::Left, ONE, self.triangle(), top.rb_mut())?;
        let shifts = shift_rows_safely(queue, (1.0, self.basis_shifts.view()), top.rb_mut())?;
        trsm(queue, Side::Left, ONE, self.upper.view().upper().adjoint(), top)?;
        solve_least_norm(queue, self.lower_qr.view(), self.lower_tau.view(), y.rb_mut())?;
        self.interchanges.undo_untyped(queue, y.rb_mut())?;
        let back = [(-1.0, self.exponents()), (-1.0, shifts.view().transpose())];
        map_in_place(queue, Ldexp, y.rb_mut(), &back)?;
        // The basic variables make up for the zeros in N, where those leave more of a residual than
        // rounding does. Some of them may be in small units, so they are spared the rest.
        let mut defect = queue.scratch(y.precision(), k, y.cols(), y.count())?;
        gemm(queue, -ONE, self.flushed.view(), y.rb(), ZERO, defect.view_mut())?;
        trmm(queue, Side::Left, ONE, self.triangle(), defect.view_mut())?;
        let sizes = column_norms(queue, Reduction::Euclidean, y.rb())?;
        let rounding = (self.noise_level / 2.0, sizes.view().transpose());
        map_in_place(queue, Flush, defect.view_mut(), &[rounding])?;
        trsm(queue, Side::Left, ONE, self.triangle(), defect.view_mut())?;
        axpy(queue, ONE, defect.view(), y.top(k)?)
    }

    /// The adjoint of [`solve`](Self::solve). It leaves its result in the first `k` rows.
    pub fn solve_adjoint(&self, queue: &Queue, mut y: AnyMut) -> Result<()> {
        let shifts = shift_rows_safely(queue, (-1.0, self.exponents()), y.rb_mut())?;
        self.interchanges.apply_untyped(queue, y.rb_mut())?;
        solve_least_squares(queue, self.lower_qr.view(), self.lower_tau.view(), y.rb_mut())?;
        let mut top = y.top(self.masks.rows())?;
        dgmm_in_place(queue, Side::Left, self.kept(), top.rb_mut())?;
        trsm(queue, Side::Left, ONE, self.upper.view().upper(), top.rb_mut())?;
        let back = [(1.0, self.basis_shifts.view()), (-1.0, shifts.view().transpose())];
        map_in_place(queue, Ldexp, top.rb_mut(), &back)?;
        trsm(queue, Side::Left, ONE, self.triangle().adjoint(), top)
    }

    /// Overwrites `X` with its orthogonal projection on the rows of `A`.
    pub fn project(&self, queue: &Queue, mut x: AnyMut) -> Result<()> {
        let (v, tau) = (self.lower_qr.view(), self.lower_tau.view());
        self.interchanges.apply_untyped(queue, x.rb_mut())?;
        ormqr(queue, Side::Left, Transpose::Adjoint, v, tau, x.rb_mut())?;
        let (top, rest) = x.rb_mut().split_rows(self.masks.rows())?;
        dgmm_in_place(queue, Side::Left, self.kept(), top)?;
        set_to_zero(queue, rest)?;
        ormqr(queue, Side::Left, Transpose::No, v, tau, x.rb_mut())?;
        self.interchanges.undo_untyped(queue, x)
    }
}
