//! An equilibrated system, as refinement and the error estimates see it. Dense and sparse matrices
//! both come here.

use PointwiseFunction::{Ldexp, Magnitude};

use crate::base::{Precision, Result};
use crate::routines::blas3::driver::gemm;
use crate::routines::elementwise::driver::{convert, copy, set_to_zero};
use crate::routines::scaling::driver::{Equilibration, map, map_to_real};
use crate::routines::scaling::op::PointwiseFunction;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue};

/// The magnitudes that go with a product: `sums += |Â| factors`.
pub(crate) struct Magnitudes<'a> {
    pub factors: AnyRef<'a>,
    pub sums: AnyMut<'a>,
}

/// Products with the equilibrated matrix `Â`.
pub(crate) trait Operator {
    /// `Y -= Â X`, or with `Âᴴ` if the flag is set, and the same with any magnitudes.
    fn subtract(
        &self,
        queue: &Queue,
        adjoint: bool,
        x: AnyRef,
        y: AnyMut,
        magnitudes: Option<Magnitudes>,
    ) -> Result<()>;
}

/// Products with what the factors give for `Â⁻¹`, or for its pseudo-inverse.
pub(crate) trait Inverse {
    /// The `Y` that solves `Â Y = B`.
    fn solve(&self, queue: &Queue, b: AnyRef) -> Result<AnyMatrix>;

    /// The product with the adjoint of that map. Only estimates use it.
    fn solve_adjoint(&self, queue: &Queue, c: AnyRef) -> Result<AnyMatrix>;
}

/// `Â Y = B̂`, for one matrix or a batch that is not empty.
pub(crate) struct ScaledSystem<'a> {
    pub queue: &'a Queue,
    pub operator: &'a dyn Operator,
    pub scaling: &'a Equilibration,
    /// `B̂ = R B S`, and the exponents of `S`.
    pub b: &'a AnyMatrix,
    pub shifts: &'a AnyMatrix,
    /// For each member, whether its rank is below its rows, so that its residual need not vanish.
    pub is_fit: Vec<bool>,
    /// The machine epsilon of the precision in which the problem was given.
    pub epsilon: f64,
}

impl ScaledSystem<'_> {
    /// The precision in which the system is solved, which may be above that in which it was given.
    pub fn precision(&self) -> Precision {
        self.b.precision()
    }
}

/// Scratch of `[rows, cols, count]` that is full of zeros.
pub(crate) fn zero_scratch(
    queue: &Queue,
    precision: Precision,
    [rows, cols, count]: [usize; 3],
) -> Result<AnyMatrix> {
    let mut zeros = queue.scratch(precision, rows, cols, count)?;
    set_to_zero(queue, zeros.view_mut()).map(|()| zeros)
}

/// Copies a view to column-major scratch with so many rows, cutting it short or adding rows of
/// zeros.
pub(crate) fn copy_with_rows(queue: &Queue, from: AnyRef, rows: usize) -> Result<AnyMatrix> {
    let mut to = queue.scratch(from.precision(), rows, from.cols(), from.count())?;
    let (top, rest) = to.view_mut().split_rows(from.rows().min(rows))?;
    copy(queue, from.leading(rows, from.cols()), top)?;
    set_to_zero(queue, rest).map(|()| to)
}

/// Copies a view to column-major scratch of another precision.
pub(crate) fn converted(queue: &Queue, precision: Precision, from: AnyRef) -> Result<AnyMatrix> {
    let mut to = queue.scratch(precision, from.rows(), from.cols(), from.count())?;
    convert(queue, from, to.view_mut()).map(|()| to)
}

/// A dense matrix. It is scaled a panel at a time for each product, unless it is small enough to
/// keep.
pub(super) struct DenseOperator<'a> {
    a: AnyRef<'a>,
    scaling: &'a Equilibration,
    kept: Option<(AnyMatrix, AnyMatrix)>,
}

impl<'a> DenseOperator<'a> {
    /// The elements of a panel, unless that would leave it fewer columns than the least.
    const PANEL: usize = 1 << 23;
    const LEAST_WIDTH: usize = 256;

    pub fn new(queue: &Queue, a: AnyRef<'a>, scaling: &'a Equilibration) -> Result<Self> {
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

impl Operator for DenseOperator<'_> {
    fn subtract(
        &self,
        queue: &Queue,
        adjoint: bool,
        x: AnyRef,
        mut y: AnyMut,
        mut magnitudes: Option<Magnitudes>,
    ) -> Result<()> {
        let (m, n, columns) = (self.a.rows(), self.a.cols(), 0..x.cols());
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
                x.block(taken.clone(), columns.clone())?,
                y.rb_mut().block(given.clone(), columns.clone())?,
            );
            gemm(queue, -ONE, if adjoint { panel.adjoint() } else { panel }, x, ONE, y)?;
            let Some(Magnitudes { factors, sums }) = &mut magnitudes else { continue };
            let sizes = match &self.kept {
                Some((_, sizes)) => sizes.view(),
                None => {
                    fresh_sizes = map_to_real(queue, Magnitude, panel, &[])?;
                    fresh_sizes.view()
                }
            };
            let sizes = if adjoint { sizes.transpose() } else { sizes };
            let sums = sums.rb_mut().block(given, columns.clone())?;
            gemm(queue, ONE, sizes, factors.block(taken, columns.clone())?, ONE, sums)?;
        }
        Ok(())
    }
}
