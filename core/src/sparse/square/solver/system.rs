//! Sparse matrices with their factors, as refinement and the error estimates see them.

use crate::base::{Result, c64};
use crate::dense::solver::system::{Inverse, Magnitudes, Operator, copy_with_rows, zero_scratch};
use crate::routines::blas1::driver::axpy;
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::{Norm, estimate_rcond, read_column_norms, upload_columns};
use crate::routines::elementwise::op::Fill;
use crate::routines::options::Transpose;
use crate::routines::scaling::driver::Equilibration;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Queue};
use crate::sparse::square::factors::AnyFactors;
use crate::sparse::square::op::RowsStep;

/// The scaled matrices `Â` or their adjoints, with their factors.
pub(super) struct Factored<'a> {
    pub factors: &'a AnyFactors,
    pub values: AnyRef<'a>,
    pub is_adjoint: bool,
}

impl Factored<'_> {
    /// The exponents that scale the rows and the columns of this system.
    pub fn scaling(&self, queue: &Queue) -> Result<Equilibration> {
        let mut both = [&self.factors.scaling.rows, &self.factors.scaling.cols];
        both.rotate_left(usize::from(self.is_adjoint));
        let [rows, cols] = both.map(|all| copy_with_rows(queue, all.view(), all.rows()));
        Ok(Equilibration { rows: rows?, cols: cols? })
    }

    /// Estimates `1 / (‖A‖₁ ‖A⁻¹‖₁)` for each member, in the caller's units.
    pub fn rconds(&self, queue: &Queue) -> Result<Vec<f64>> {
        let (precision, real) = (self.values.precision(), self.values.precision().real());
        let size @ [n, _, count] = [self.factors.symbolic.order(), 1, self.values.count()];
        let (zeros, mut sums) =
            (zero_scratch(queue, real, size)?, zero_scratch(queue, real, size)?);
        let mut ones = queue.scratch(real, n, 1, count)?;
        queue.launch(Fill::new(c64::ONE, ones.view_mut().output()))?;
        queue.launch(self.factors.rows_op(
            !self.is_adjoint,
            RowsStep::AddMagnitudes(ones.view().operand()),
            self.values,
            [zeros.view().operand(), zeros.view().operand()],
            sums.view_mut().output(),
        ))?;
        let norms = read_column_norms(queue, Reduction::Max, sums.view())?;
        let norms = upload_columns(queue, real, 1, norms)?;
        let mut rconds = zero_scratch(queue, real, [1, 1, count])?;
        let inverse = |transpose, x: AnyMut| {
            self.factors.solve(queue, self.transpose(transpose != Transpose::No), true, x)
        };
        estimate_rcond(queue, precision, Norm::One, n, norms.view(), rconds.view_mut(), &inverse)?;
        rconds.read_real(queue)
    }

    /// Solves, and refines each member by its number of `steps`.
    pub fn solve_in_steps(&self, queue: &Queue, b: AnyRef, steps: &[usize]) -> Result<AnyMatrix> {
        let mut x = self.solve(queue, b)?;
        for step in 0..steps.iter().copied().max().unwrap_or(0) {
            let mut residual = copy_with_rows(queue, b, b.rows())?;
            self.subtract(queue, false, x.view(), residual.view_mut(), None)?;
            let are_open = steps.iter().map(|&steps| f64::from(step < steps));
            let are_open = upload_columns(queue, b.precision(), 1, are_open)?;
            axpy(
                queue,
                are_open.view().into(),
                self.solve(queue, residual.view())?.view(),
                x.view_mut(),
            )?;
        }
        Ok(x)
    }

    /// What the factors must solve with, for this system or for its `adjoint`.
    fn transpose(&self, adjoint: bool) -> Transpose {
        if adjoint == self.is_adjoint { Transpose::No } else { Transpose::Adjoint }
    }

    fn substitute(&self, queue: &Queue, adjoint: bool, b: AnyRef) -> Result<AnyMatrix> {
        let mut x = copy_with_rows(queue, b, b.rows())?;
        self.factors.solve(queue, self.transpose(adjoint), false, x.view_mut()).map(|()| x)
    }
}

impl Operator for Factored<'_> {
    fn subtract(
        &self,
        queue: &Queue,
        adjoint: bool,
        x: AnyRef,
        mut y: AnyMut,
        magnitudes: Option<Magnitudes>,
    ) -> Result<()> {
        let (is_adjoint, scaling) = (adjoint != self.is_adjoint, &self.factors.scaling);
        let mut exponents =
            [&scaling.rows, &scaling.cols].map(|exponents| exponents.view().operand());
        exponents.rotate_left(usize::from(is_adjoint));
        let launch = |step, out| {
            queue.launch(self.factors.rows_op(
                is_adjoint,
                step,
                self.values,
                exponents.clone(),
                out,
            ))
        };
        launch(RowsStep::Subtract(x.operand()), y.output())?;
        magnitudes.map_or(Ok(()), |Magnitudes { factors, mut sums }| {
            launch(RowsStep::AddMagnitudes(factors.operand()), sums.output())
        })
    }
}

impl Inverse for Factored<'_> {
    fn solve(&self, queue: &Queue, b: AnyRef) -> Result<AnyMatrix> {
        self.substitute(queue, false, b)
    }

    fn solve_adjoint(&self, queue: &Queue, c: AnyRef) -> Result<AnyMatrix> {
        self.substitute(queue, true, c)
    }
}
