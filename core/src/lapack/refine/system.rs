//! A matrix, and a copy of it in single precision that is scaled and factored.
//!
//! The copy is `R A C`. Both diagonal matrices hold powers of two, so they add no rounding error,
//! and they bring the elements near one, where halves neither overflow nor lose digits.

use super::method::Method;
use crate::blas::{Side, convert, copy, dgmm, dgmm_in_place, fill, gemm, gemv, hemm};
use crate::lapack::columns::{largest, measure, normaliser, rconds, scale, upload};
use crate::lapack::sizes::padded;
use crate::lapack::trailing::Trailing;
use crate::op::Reduction;
use crate::view::View;
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, Scalar};

/// The columns that are scaled at a time.
const STRIP: usize = 128;

pub(super) struct System<'a, T: Field> {
    a: MatRef<'a, T>,
    method: &'a Method,
    factors: Matrix<T::Single>,
    /// Whether `factors` is stored by rows. Interchanges that scatter over the columns would take as
    /// long as updates from halves.
    is_turned: bool,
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
        let is_turned = matches!((method, trailing), (Method::Lu(_), Trailing::Halves { .. }));
        let mut single = square(factors.view_mut(), is_turned);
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
        Ok(Self {
            a,
            method,
            factors,
            is_turned,
            rows,
            cols: upload(queue, n, by_cols.iter().copied())?,
            cols_inverse: upload(queue, n, by_cols.iter().map(|factor| factor.recip()))?,
            norms: [row_sums, scaled_sums].map(|sums| largest(&sums, n)),
        })
    }

    fn factors(&self) -> MatRef<'_, T::Single> {
        square(self.factors.view(), self.is_turned)
    }

    /// Whether each member's norms and factors are finite. Any fault in a factor reaches the diagonal.
    pub fn are_finite(&self, queue: &Queue) -> Result<Vec<bool>> {
        let pivots = measure(queue, Reduction::Max, self.factors().diagonal())?;
        let sizes = pivots.iter().zip(&self.norms[0]).zip(&self.norms[1]);
        Ok(sizes.map(|((x, y), z)| [x, y, z].iter().all(|size| size.is_finite())).collect())
    }

    /// `Y = α A X + β Y`.
    pub fn multiply(
        &self,
        queue: &Queue,
        [alpha, beta]: [T; 2],
        x: MatRef<T>,
        y: MatMut<T>,
    ) -> Result<()> {
        match self.method {
            _ if x.cols() == 1 => gemv(queue, alpha, self.method.whole(self.a), x, beta, y),
            Method::Lu(_) => gemm(queue, alpha, self.a, x, beta, y),
            Method::Cholesky(_) => hemm(queue, Side::Left, alpha, self.a.lower(), x, beta, y),
        }
    }

    /// Nearly the `Z` for which `R A Z = V`. The columns of `V` have sizes near one, or are zero.
    pub fn solve(&self, queue: &Queue, v: MatRef<T>) -> Result<Matrix<T>> {
        let mut z = Matrix::scratch_like(queue, v)?;
        convert(queue, self.solve_in_single(queue, false, v)?.view(), z.view_mut())?;
        dgmm_in_place(queue, Side::Left, self.cols.view(), z.view_mut()).map(|()| z)
    }

    /// Rounds `v`, and solves with the copy or its adjoint.
    fn solve_in_single(
        &self,
        queue: &Queue,
        adjoint: bool,
        v: MatRef<T>,
    ) -> Result<Matrix<T::Single>> {
        let mut single = Matrix::scratch_like(queue, v)?;
        convert(queue, v, single.view_mut())?;
        self.method.solve(queue, adjoint, self.factors(), single.view_mut()).map(|()| single)
    }

    /// An estimate for each member, from its 1-norm and these factors.
    pub fn rconds(&self, queue: &Queue, norms: &[f64]) -> Result<Vec<f64>> {
        // With their largest elements at one, both scalings keep a vector within single precision.
        let (mut scalings, mut norms) = (Vec::new(), norms.to_vec());
        for scaling in [&self.rows, &self.cols] {
            let sizes = measure(queue, Reduction::Max, scaling.view())?;
            let mut shrunk = Matrix::from_view(queue, scaling.view())?;
            scale(queue, sizes.iter().map(|size| size.recip()), shrunk.view_mut())?;
            norms.iter_mut().zip(sizes).for_each(|(norm, size)| *norm *= size);
            scalings.push(shrunk);
        }
        rconds(queue, self.a.rows(), &norms, |adjoint, mut x: MatMut<T>| {
            let [first, last] =
                [adjoint, !adjoint].map(|which| scalings[usize::from(which)].view());
            dgmm_in_place(queue, Side::Left, first, x.rb_mut())?;
            convert(queue, self.solve_in_single(queue, adjoint, x.rb())?.view(), x.rb_mut())?;
            dgmm_in_place(queue, Side::Left, last, x)
        })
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

/// The matrix in some room with padded columns.
fn square<T: Scalar, A>(room: View<T, A>, is_turned: bool) -> View<T, A> {
    let order = room.cols();
    let square = room.leading(order, order);
    if is_turned { square.transpose() } else { square }
}
