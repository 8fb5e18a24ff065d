//! A matrix, and a copy of it in single precision that is scaled and factored.
//!
//! The copy is `R A C`. Both diagonal matrices hold powers of two, so they add no rounding error,
//! and they bring the elements near one, where halves neither overflow nor lose digits.

use super::method::Factorization;
use crate::base::Result;
use crate::routines::blas1::op::Reduction;
use crate::routines::blas2::driver::gemv;
use crate::routines::blas3::driver::{gemm, hemm};
use crate::routines::condition::driver::{
    largest_by_member, normalizing_power, read_column_norms, read_rconds, scale_columns,
    upload_columns,
};
use crate::routines::elementwise::driver::{
    convert, copy, copy_to_scratch, dgmm, dgmm_in_place, set_to_zero,
};
use crate::routines::factorization::driver::Trailing;
use crate::routines::options::{Side, Transpose};
use crate::runtime::{AnyCoefficient, AnyMatrix, AnyMut, AnyRef, Queue};

/// The columns that are scaled and rounded at a time.
const STRIP: usize = 128;

/// A batch of matrices with its factors in low precision.
pub(super) struct LowPrecisionSystem<'a> {
    a: AnyRef<'a>,
    factorization: &'a Factorization<'a>,
    factors: AnyMatrix,
    /// The diagonal of `R`.
    pub rows: AnyMatrix,
    /// The diagonal of `C`.
    cols: AnyMatrix,
    /// The diagonal of `C⁻¹`.
    pub cols_inverse: AnyMatrix,
    /// `‖A‖∞` of each member.
    pub norms: Vec<f64>,
    /// `‖R A C‖∞` of each member.
    pub scaled_norms: Vec<f64>,
}

impl<'a> LowPrecisionSystem<'a> {
    /// Scales and factors a batch that is not empty. It waits for the queue.
    pub fn new(
        queue: &Queue,
        a: AnyRef<'a>,
        factorization: &'a mut Factorization,
        status: AnyMut,
        trailing: Trailing,
    ) -> Result<Self> {
        let (n, precision) = (a.rows(), a.precision());
        let upload = |factors: &[f64]| upload_columns(queue, precision, n, factors.iter().copied());
        let row_sums =
            read_column_norms(queue, Reduction::Sum, factorization.whole(a).transpose())?;
        let row_factors: Vec<f64> = if factorization.is_lu() {
            row_sums.iter().copied().map(normalizing_power).collect()
        } else {
            let diagonal =
                copy_to_scratch(queue, a.diagonal().real_part().into())?.read_real(queue)?;
            diagonal.into_iter().map(|element| normalizing_power(element.sqrt())).collect()
        };
        let rows = upload(&row_factors)?;
        let mut factors = queue.padded_scratch(precision.single(), n, n, a.count())?;
        if factorization.is_lu() && !trailing.is_full() {
            // Interchanges that scatter over the columns would take as long as the updates from
            // halves.
            factors = factors.transpose();
        }
        let col_factors = if factorization.is_lu() {
            round_scaled_rows(queue, a, rows.view(), factors.view_mut())?;
            let sizes = read_column_norms(queue, Reduction::Max, factors.view())?;
            let col_factors = Vec::from_iter(sizes.into_iter().map(normalizing_power));
            scale_columns(queue, col_factors.iter().copied(), factors.view_mut())?;
            col_factors
        } else {
            round_scaled_lower(queue, a, rows.view(), factors.view_mut())?;
            row_factors
        };
        let scaled_sums = read_column_norms(
            queue,
            Reduction::Sum,
            factorization.whole(factors.view()).transpose(),
        )?;
        factorization.factor(queue, factors.view_mut(), status, trailing)?;
        Ok(Self {
            a,
            factorization,
            factors,
            rows,
            cols: upload(&col_factors)?,
            cols_inverse: upload_columns(
                queue,
                precision,
                n,
                col_factors.iter().map(|factor| factor.recip()),
            )?,
            norms: largest_by_member(&row_sums, n),
            scaled_norms: largest_by_member(&scaled_sums, n),
        })
    }

    /// Whether each member's norms and factors are finite. Any fault in a factor reaches the
    /// diagonal.
    pub fn are_finite(&self, queue: &Queue) -> Result<Vec<bool>> {
        let largest_pivots =
            read_column_norms(queue, Reduction::Max, self.factors.view().diagonal())?;
        let sizes = largest_pivots.iter().zip(&self.norms).zip(&self.scaled_norms);
        Ok(sizes
            .map(|((pivot, norm), scaled)| {
                pivot.is_finite() && norm.is_finite() && scaled.is_finite()
            })
            .collect())
    }

    /// `Y = α A X + β Y`, in the precision of `A`.
    pub fn multiply(
        &self,
        queue: &Queue,
        alpha: AnyCoefficient,
        x: AnyRef,
        beta: AnyCoefficient,
        y: AnyMut,
    ) -> Result<()> {
        match self.factorization {
            _ if x.cols() == 1 => gemv(queue, alpha, self.factorization.whole(self.a), x, beta, y),
            Factorization::Lu(_) => gemm(queue, alpha, self.a, x, beta, y),
            Factorization::Cholesky => hemm(queue, Side::Left, alpha, self.a.lower(), x, beta, y),
        }
    }

    /// Nearly the `Z` for which `R A Z = V`. The columns of `V` have sizes near one, or are zero.
    pub fn solve(&self, queue: &Queue, v: AnyRef) -> Result<AnyMatrix> {
        let mut z = queue.scratch_like(v)?;
        convert(queue, self.solve_in_single(queue, Transpose::No, v)?.view(), z.view_mut())?;
        dgmm_in_place(queue, Side::Left, self.cols.view(), z.view_mut()).map(|()| z)
    }

    /// Rounds `v` to single precision, and solves with the copy or its adjoint.
    fn solve_in_single(&self, queue: &Queue, transpose: Transpose, v: AnyRef) -> Result<AnyMatrix> {
        let mut single = queue.scratch_like_in(self.factors.precision(), v)?;
        convert(queue, v, single.view_mut())?;
        self.factorization
            .solve(queue, transpose, self.factors.view(), single.view_mut())
            .map(|()| single)
    }

    /// Estimates the reciprocal condition number of each member, from its 1-norm and these factors.
    pub fn rconds(&self, queue: &Queue, norms: &[f64]) -> Result<Vec<f64>> {
        // With their largest elements at one, both scalings keep a vector within single precision.
        let mut norms = norms.to_vec();
        let mut shrink = |scaling: &AnyMatrix| -> Result<_> {
            let sizes = read_column_norms(queue, Reduction::Max, scaling.view())?;
            let mut shrunk = copy_to_scratch(queue, scaling.view().into())?;
            scale_columns(queue, sizes.iter().map(|size| size.recip()), shrunk.view_mut())?;
            norms.iter_mut().zip(sizes).for_each(|(norm, size)| *norm *= size);
            Ok(shrunk)
        };
        let (rows, cols) = (shrink(&self.rows)?, shrink(&self.cols)?);
        // A⁻¹ = C (R A C)⁻¹ R
        read_rconds(queue, self.a.precision(), self.a.rows(), &norms, &|transpose, mut x| {
            let (first, last) =
                if transpose == Transpose::No { (&rows, &cols) } else { (&cols, &rows) };
            dgmm_in_place(queue, Side::Left, first.view(), x.rb_mut())?;
            convert(queue, self.solve_in_single(queue, transpose, x.rb())?.view(), x.rb_mut())?;
            dgmm_in_place(queue, Side::Left, last.view(), x)
        })
    }
}

/// `to = R A`, rounded to single precision.
fn round_scaled_rows(queue: &Queue, a: AnyRef, rows: AnyRef, mut to: AnyMut) -> Result<()> {
    let n = a.rows();
    let mut scratch = queue.scratch_like(a.leading(n, STRIP))?;
    for first in (0..n).step_by(STRIP) {
        let cols = first..n.min(first + STRIP);
        let mut strip = scratch.view_mut().leading(n, cols.len());
        dgmm(queue, Side::Left, a.block(0..n, cols.clone())?, rows, strip.rb_mut())?;
        convert(queue, strip.rb(), to.rb_mut().block(0..n, cols)?)?;
    }
    Ok(())
}

/// `to = R A R` on and below the diagonal, rounded to single precision, with finite values above
/// it.
fn round_scaled_lower(queue: &Queue, a: AnyRef, rows: AnyRef, mut to: AnyMut) -> Result<()> {
    let n = a.rows();
    let mut scratch = queue.scratch_like(a.leading(n, STRIP))?;
    for first in (0..n).step_by(STRIP) {
        let (cols, width) = (first..n.min(first + STRIP), STRIP.min(n - first));
        let mut strip = scratch.view_mut().leading(n - first, width);
        let (a11, a21) = a.block(first..n, cols.clone())?.split_rows(width)?;
        let (top, below) = strip.rb_mut().split_rows(width)?;
        copy(queue, a11.lower().hermitian(), top)?;
        copy(queue, a21, below)?;
        dgmm_in_place(queue, Side::Left, rows.below(first)?, strip.rb_mut())?;
        dgmm_in_place(queue, Side::Right, rows.block(cols.clone(), 0..1)?, strip.rb_mut())?;
        let (above, lower) = to.rb_mut().block(0..n, cols)?.split_rows(first)?;
        set_to_zero(queue, above)?;
        convert(queue, strip.rb(), lower)?;
    }
    Ok(())
}
