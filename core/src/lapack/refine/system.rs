//! A matrix, and a copy of it in single precision that is scaled and factored.
//!
//! The copy is `R A C`. Both diagonal matrices hold powers of two, so they add no rounding error,
//! and they bring the elements near one, where halves neither overflow nor lose digits.

use super::columns::{measure, normaliser, scale, upload};
use crate::blas::{Side, convert, copy, dgmm, dgmm_in_place, fill, gemm, gemv, hemm};
use crate::lapack::getrf::{self, Record};
use crate::lapack::symmetry::padded;
use crate::lapack::trailing::Trailing;
use crate::lapack::{Transpose, getrs::solve_factors, potrf, potrs};
use crate::op::{Operand, Reduction, max_or_nan};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, Scalar, Structured};

/// The columns that are scaled at a time.
const STRIP: usize = 128;

/// Which factorization a matrix gets, and where that leaves its integers.
pub(super) enum Method {
    Lu(Record),
    /// Only the lower triangle is read. This is the status.
    Cholesky(Operand),
}

impl Method {
    pub fn member(&self, member: usize) -> Result<Self> {
        Ok(match self {
            Self::Lu(record) => Self::Lu(record.members(member..member + 1)?),
            Self::Cholesky(status) => Self::Cholesky(status.members(member..member + 1)?),
        })
    }

    pub fn factor<T: Field>(&self, queue: &Queue, a: MatMut<T>, trailing: Trailing) -> Result<()> {
        match self {
            Self::Lu(record) => getrf::factor(queue, a, record, trailing),
            Self::Cholesky(status) => potrf::factor(queue, a, status, trailing),
        }
    }

    pub fn solve<T: Field>(&self, queue: &Queue, a: MatRef<T>, mut b: MatMut<T>) -> Result<()> {
        let Self::Lu(record) = self else { return potrs(queue, a.lower(), b) };
        record.interchange(queue, b.rb_mut())?;
        solve_factors(queue, Transpose::No, a, b)
    }

    fn whole<'a, T: Field>(&self, a: MatRef<'a, T>) -> Structured<'a, T> {
        if let Self::Lu(_) = self { a.into() } else { a.lower().hermitian() }
    }
}

pub(super) struct System<'a, T: Field> {
    a: MatRef<'a, T>,
    method: &'a Method,
    factors: Matrix<T::Single>,
    /// The diagonals of `R`, `C` and `C⁻¹`.
    pub rows: Matrix<T>,
    cols: Matrix<T>,
    pub cols_inverse: Matrix<T>,
    /// `‖A‖∞` and `‖R A C‖∞` of each member.
    pub norms: [Vec<f64>; 2],
}

impl<'a, T: Field> System<'a, T> {
    /// Scales and factors a batch that is not empty.
    pub fn new(
        queue: &Queue,
        a: MatRef<'a, T>,
        method: &'a Method,
        trailing: Trailing,
    ) -> Result<Self> {
        let n = a.rows();
        let row_sums = measure(queue, Reduction::Sum, method.whole(a).transpose())?;
        let by_rows: Vec<f64> = match method {
            Method::Lu(_) => row_sums.iter().copied().map(normaliser).collect(),
            Method::Cholesky(_) => {
                let diagonal = a.diagonal().real_part().to_column_major(queue)?.into_iter();
                diagonal.map(|element| normaliser(element.into().sqrt())).collect()
            }
        };
        let rows = upload(queue, n, by_rows.iter().copied())?;
        let mut factors = Matrix::scratch(queue, padded(n), n, a.count())?;
        let mut single = factors.view_mut().leading(n, n);
        let by_cols = if let Method::Lu(_) = method {
            round_rows(queue, a, rows.view(), single.rb_mut())?;
            let sizes = measure(queue, Reduction::Max, single.rb())?;
            let by_cols = Vec::from_iter(sizes.into_iter().map(normaliser));
            scale(queue, by_cols.iter().copied(), single.rb_mut())?;
            by_cols
        } else {
            round_lower(queue, a, rows.view(), single.rb_mut())?;
            by_rows
        };
        let scaled_sums = measure(queue, Reduction::Sum, method.whole(single.rb()).transpose())?;
        method.factor(queue, single, trailing)?;
        let largest = |sums: &[f64]| sums.iter().copied().fold(0.0, max_or_nan);
        Ok(Self {
            a,
            method,
            factors,
            rows,
            cols: upload(queue, n, by_cols.iter().copied())?,
            cols_inverse: upload(queue, n, by_cols.iter().map(|factor| factor.recip()))?,
            norms: [row_sums, scaled_sums].map(|sums| sums.chunks(n).map(largest).collect()),
        })
    }

    fn factors(&self) -> MatRef<'_, T::Single> {
        self.factors.view().leading(self.a.rows(), self.a.rows())
    }

    /// Whether each member's norms and factors are finite. Any fault in a factor reaches the diagonal.
    pub fn are_finite(&self, queue: &Queue) -> Result<Vec<bool>> {
        let pivots = measure(queue, Reduction::Max, self.factors().diagonal())?;
        let sizes = pivots.iter().zip(&self.norms[0]).zip(&self.norms[1]);
        Ok(sizes.map(|((x, y), z)| [x, y, z].iter().all(|size| size.is_finite())).collect())
    }

    /// `Y = α A X + β Y`.
    pub fn multiply(&self, queue: &Queue, [alpha, beta]: [T; 2], x: MatRef<T>, y: MatMut<T>) -> Result<()> {
        match self.method {
            _ if x.cols() == 1 => gemv(queue, alpha, self.method.whole(self.a), x, beta, y),
            Method::Lu(_) => gemm(queue, alpha, self.a, x, beta, y),
            Method::Cholesky(_) => hemm(queue, Side::Left, alpha, self.a.lower(), x, beta, y),
        }
    }

    /// Nearly the `Z` for which `R A Z = V`. The columns of `V` have sizes near one, or are zero.
    pub fn solve(&self, queue: &Queue, v: MatRef<T>) -> Result<Matrix<T>> {
        let (mut single, mut z) = (Matrix::scratch_like(queue, v)?, Matrix::scratch_like(queue, v)?);
        convert(queue, v, single.view_mut())?;
        self.method.solve(queue, self.factors(), single.view_mut())?;
        convert(queue, single.view(), z.view_mut())?;
        dgmm_in_place(queue, Side::Left, self.cols.view(), z.view_mut()).map(|()| z)
    }
}

/// `to = R A`.
fn round_rows<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    rows: MatRef<T>,
    mut to: MatMut<T::Single>,
) -> Result<()> {
    let n = a.rows();
    let mut room = Matrix::scratch_like(queue, a.leading(n, STRIP))?;
    for first in (0..n).step_by(STRIP) {
        let cols = first..n.min(first + STRIP);
        let mut strip = room.view_mut().leading(n, cols.len());
        dgmm(queue, Side::Left, a.block(0..n, cols.clone())?, rows, strip.rb_mut())?;
        convert(queue, strip.rb(), to.rb_mut().block(0..n, cols)?)?;
    }
    Ok(())
}

/// `to = R A R` on and below the diagonal, and finite values above it.
fn round_lower<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    rows: MatRef<T>,
    mut to: MatMut<T::Single>,
) -> Result<()> {
    let n = a.rows();
    let mut room = Matrix::scratch_like(queue, a.leading(n, STRIP))?;
    for first in (0..n).step_by(STRIP) {
        let (cols, width) = (first..n.min(first + STRIP), STRIP.min(n - first));
        let mut strip = room.view_mut().leading(n - first, width);
        let (a11, a21) = a.block(first..n, cols.clone())?.split_rows(width)?;
        let (top, below) = strip.rb_mut().split_rows(width)?;
        copy(queue, a11.lower().hermitian(), top)?;
        copy(queue, a21, below)?;
        dgmm_in_place(queue, Side::Left, rows.split_rows(first)?.1, strip.rb_mut())?;
        dgmm_in_place(queue, Side::Right, rows.block(cols.clone(), 0..1)?, strip.rb_mut())?;
        let (above, lower) = to.rb_mut().block(0..n, cols)?.split_rows(first)?;
        fill(queue, T::Single::ZERO, above)?;
        convert(queue, strip.rb(), lower)?;
    }
    Ok(())
}
