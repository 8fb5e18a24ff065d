//! Products with an equilibrated dense matrix, which is never copied whole if it is large.

use super::system::{Magnitudes, Operator};
use crate::base::Result;
use crate::routines::blas3::driver::gemm;
use crate::routines::scaling::driver::{Equilibration, map, map_to_real};
use crate::routines::scaling::op::PointwiseFunction::{Ldexp, Magnitude};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue};

/// The products with a dense `Â`. The matrix is scaled a panel at a time for each product, unless
/// it is one panel, which is then kept.
pub(super) struct DenseOperator<'a> {
    a: AnyRef<'a>,
    scaling: &'a Equilibration,
    /// `Â` and `|Â|`, if they are kept.
    kept: Option<(AnyMatrix, AnyMatrix)>,
}

impl<'a> DenseOperator<'a> {
    /// The elements of a panel over all members, unless that would make it narrower than
    /// `LEAST_WIDTH`.
    const PANEL: usize = 1 << 23;
    /// The fewest columns of a panel.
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

    /// The columns of a panel.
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
            let (x_rows, y_rows) =
                if adjoint { (0..m, cols.clone()) } else { (cols.clone(), 0..m) };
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
                x.block(x_rows.clone(), columns.clone())?,
                y.rb_mut().block(y_rows.clone(), columns.clone())?,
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
            let sums = sums.rb_mut().block(y_rows, columns.clone())?;
            gemm(queue, ONE, sizes, factors.block(x_rows, columns.clone())?, ONE, sums)?;
        }
        Ok(())
    }
}
