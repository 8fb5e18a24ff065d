//! An equilibrated system, as refinement and the error estimates see it. Dense and sparse matrices both come here.

use crate::blas::{fill, gemm};
use crate::lapack::equilibrate::Equilibration;
use crate::lapack::pointwise::{map, map_to_real};
use crate::op::PointwiseFunction::{Ldexp, Magnitude};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, Scalar};

/// The magnitudes that go with a product: `sums += |Â| factors`.
pub(crate) struct Magnitudes<'a, R> {
    pub factors: MatRef<'a, R>,
    pub sums: MatMut<'a, R>,
}

/// Products with the equilibrated matrix `Â`.
pub(crate) trait Operator<T: Field> {
    /// `Y -= Â X`, or with `Âᴴ` if the flag is set, and the same with any magnitudes.
    fn subtract(
        &self,
        queue: &Queue,
        adjoint: bool,
        x: MatRef<T>,
        y: MatMut<T>,
        magnitudes: Option<Magnitudes<T::Real>>,
    ) -> Result<()>;
}

/// Products with what the factors give for `Â⁻¹`, or for its pseudo-inverse.
pub(crate) trait Inverse<T: Field> {
    /// The `Y` that solves `Â Y = B`.
    fn solve(&self, queue: &Queue, b: MatRef<T>) -> Result<Matrix<T>>;

    /// The product with the adjoint of that map. Only estimates use it.
    fn solve_adjoint(&self, queue: &Queue, c: MatRef<T>) -> Result<Matrix<T>>;
}

/// `Â Y = B̂`, for one matrix or a batch that is not empty.
pub(crate) struct System<'a, T: Field> {
    pub queue: &'a Queue,
    pub operator: &'a dyn Operator<T>,
    pub scaling: &'a Equilibration<T::Real>,
    /// `B̂ = R B S`, and the exponents of `S`.
    pub b: &'a Matrix<T>,
    pub shifts: &'a Matrix<T::Real>,
    /// For each member, whether its rank is below its rows, so that its residual need not vanish.
    pub is_fit: Vec<bool>,
    /// The machine epsilon of the precision in which the problem was given.
    pub epsilon: f64,
}

/// Zeros for use within a call.
pub(crate) fn zeros<T: Scalar>(
    queue: &Queue,
    [rows, cols, count]: [usize; 3],
) -> Result<Matrix<T>> {
    let mut zeros = Matrix::scratch(queue, rows, cols, count)?;
    fill(queue, T::ZERO, zeros.view_mut()).map(|()| zeros)
}

/// A column-major copy for use within a call, at the top of a matrix with so many rows.
pub(crate) fn padded_copy<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    rows: usize,
) -> Result<Matrix<T>> {
    let mut copy = Matrix::scratch(queue, rows, from.cols(), from.count())?;
    let (top, rest) = copy.view_mut().split_rows(from.rows().min(rows))?;
    crate::blas::copy(queue, from.leading(rows, from.cols()), top)?;
    fill(queue, T::ZERO, rest).map(|()| copy)
}

/// A dense matrix. It is scaled a panel at a time for each product, unless it is small enough to keep.
pub(super) struct Dense<'a, T: Field> {
    a: MatRef<'a, T>,
    scaling: &'a Equilibration<T::Real>,
    kept: Option<(Matrix<T>, Matrix<T::Real>)>,
}

impl<'a, T: Field> Dense<'a, T> {
    /// The elements of a panel, unless that would leave it fewer columns than the least.
    const PANEL: usize = 1 << 23;
    const LEAST_WIDTH: usize = 256;

    pub fn new(
        queue: &Queue,
        a: MatRef<'a, T>,
        scaling: &'a Equilibration<T::Real>,
    ) -> Result<Self> {
        let mut dense = Self { a, scaling, kept: None };
        if a.cols() <= dense.width() {
            let scaled = scaling.scaled(queue, a)?;
            let magnitudes = map_to_real(queue, Magnitude, scaled.view(), &[])?;
            dense.kept = Some((scaled, magnitudes));
        }
        Ok(dense)
    }

    fn width(&self) -> usize {
        (Self::PANEL / self.a.rows() / self.a.count()).max(Self::LEAST_WIDTH)
    }
}

impl<T: Field> Operator<T> for Dense<'_, T> {
    fn subtract(
        &self,
        queue: &Queue,
        adjoint: bool,
        x: MatRef<T>,
        mut y: MatMut<T>,
        mut magnitudes: Option<Magnitudes<T::Real>>,
    ) -> Result<()> {
        let (m, n, sides) = (self.a.rows(), self.a.cols(), 0..x.cols());
        for first in (0..n).step_by(self.width()) {
            let cols = first..n.min(first + self.width());
            let (taken, given) = if adjoint { (0..m, cols.clone()) } else { (cols.clone(), 0..m) };
            let (fresh, fresh_sizes);
            let panel = match &self.kept {
                Some((scaled, _)) => scaled.view(),
                None => {
                    let exponents = self.scaling.cols.view().block(cols.clone(), 0..1)?;
                    let terms = [(1.0, self.scaling.rows.view()), (1.0, exponents.transpose())];
                    fresh = map(queue, Ldexp, self.a.block(0..m, cols)?, &terms)?;
                    fresh.view()
                }
            };
            let (x, y) = (
                x.block(taken.clone(), sides.clone())?,
                y.rb_mut().block(given.clone(), sides.clone())?,
            );
            gemm(queue, -T::ONE, if adjoint { panel.adjoint() } else { panel }, x, T::ONE, y)?;
            let Some(Magnitudes { factors, sums }) = &mut magnitudes else { continue };
            let sizes = match &self.kept {
                Some((_, sizes)) => sizes.view(),
                None => {
                    fresh_sizes = map_to_real(queue, Magnitude, panel, &[])?;
                    fresh_sizes.view()
                }
            };
            let (one, sizes) = (T::Real::ONE, if adjoint { sizes.transpose() } else { sizes });
            let sums = sums.rb_mut().block(given, sides.clone())?;
            gemm(queue, one, sizes, factors.block(taken, sides.clone())?, one, sums)?;
        }
        Ok(())
    }
}
