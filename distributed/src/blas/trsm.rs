//! Solves and products with a triangular matrix, one block column at a time, as in PBLAS's `pdtrsm`
//! and `pdtrmm`.
//!
//! A matrix on the right is taken as its transpose on the left, since `X A = (Aᵀ Xᵀ)ᵀ`.

use std::cell::RefCell;
use std::ops::Range;

use tessal_core::blas::{self, Side};
use tessal_core::{Field, Queue, Result, Uplo};

use crate::axis::Axis;
use crate::endpoint::Endpoint;
use crate::look_ahead::{BlockAlgorithm, BlockRow, run_with_look_ahead};
use crate::message_buffer::MessageBuffer;
use crate::panel_broadcast::PanelBroadcast;
use crate::{MatMut, TriRef, View};

/// Overwrites `B` with `X`, where `A X = α B` or `X A = α B` and `A` is square and triangular.
#[doc(alias("pstrsm", "pdtrsm", "pctrsm", "pztrsm"))]
#[inline(never)]
pub fn trsm<T: Field>(side: Side, alpha: T, a: TriRef<T>, b: MatMut<T>) -> Result<()> {
    triangular(TriangularOp::Solve, side, alpha, a, b)
}

/// `B = α A B` or `B = α B A`, where `A` is square and triangular.
#[doc(alias("pstrmm", "pdtrmm", "pctrmm", "pztrmm"))]
#[inline(never)]
pub fn trmm<T: Field>(side: Side, alpha: T, a: TriRef<T>, b: MatMut<T>) -> Result<()> {
    triangular(TriangularOp::Multiply, side, alpha, a, b)
}

/// What is done with a triangular matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum TriangularOp {
    /// `B = A⁻¹ B`.
    Solve,
    /// `B = A B`.
    Multiply,
}

/// Checks the arguments of [`trsm`] or [`trmm`], scales `B` by `α`, and runs the steps.
fn triangular<T: Field>(
    operation: TriangularOp,
    side: Side,
    alpha: T,
    a: TriRef<T>,
    b: MatMut<T>,
) -> Result<()> {
    let grid = b.grid;
    grid.call(
        &format!(
            "{}({side:?}; {alpha:?}; {a:?}; {b:?})",
            if operation == TriangularOp::Solve { "trsm" } else { "trmm" }
        ),
        || {
            let order = a.view.check_square("a")?;
            let (mut b, queue) = (on_the_left(side, "b", order, b, &a.view)?, grid.queue());
            if alpha == T::ZERO {
                return blas::fill(queue, T::ZERO, b.local);
            }
            if alpha != T::ONE {
                blas::scal(queue, alpha, b.local.rb_mut())?;
            }
            let a = if side == Side::Left { a } else { a.transpose() };
            let (rows, broadcast) =
                (b.rows, RefCell::new(PanelBroadcast::new(queue, a.view, b.rows)?));
            run_with_look_ahead(b, &TriangularSteps { a, operation, rows, broadcast })
        },
    )
}

/// Checks that a matrix of an order can multiply `x` from a side. It returns `x`, transposed if
/// that side is the right.
pub fn on_the_left<'a, T: Field, A>(
    side: Side,
    argument: &'static str,
    order: usize,
    x: MatMut<'a, T>,
    beside: &View<T, A>,
) -> Result<MatMut<'a, T>> {
    match side {
        Side::Left => x.check(argument, [order, x.cols()], beside).map(|()| x),
        Side::Right => x.check(argument, [x.rows(), order], beside).map(|()| x.transpose()),
    }
}

/// This rank's rows of block column `k` of a triangular matrix `A`.
pub struct BlockColumn<T> {
    pub buffer: MessageBuffer<T>,
    /// The global indices of the diagonal block `A(k, k)`.
    pub span: Range<usize>,
    rows: Axis,
    uplo: Uplo,
    unit: bool,
}

impl<T: Field> BlockColumn<T> {
    pub fn new(queue: &Queue, rows: Axis, width: usize, uplo: Uplo, unit: bool) -> Result<Self> {
        Ok(Self {
            buffer: MessageBuffer::new(queue, rows.local_len(), width)?,
            span: 0..0,
            rows,
            uplo,
            unit,
        })
    }

    /// Returns the global rows of the block column that lie in the triangle: with the diagonal
    /// block, and without it.
    pub fn extent(&self) -> [Range<usize>; 2] {
        match self.uplo {
            Uplo::Lower => [self.span.start..self.rows.len, self.span.end..self.rows.len],
            Uplo::Upper => [0..self.span.end, 0..self.span.start],
        }
    }

    /// Views this rank's part of some global rows.
    fn part(&self, rows: Range<usize>) -> Result<tessal_core::MatRef<'_, T>> {
        let (local_rows, first) =
            (self.rows.local(rows), self.rows.count_before(self.extent()[0].start));
        self.buffer
            .view()
            .block(local_rows.start - first..local_rows.end - first, 0..self.span.len())
    }

    /// Computes `C(k, :) = A(k, k)⁻¹ C(k, :)` or `C(k, :) = A(k, k) C(k, :)`, and broadcasts that
    /// block row down the grid into `row`: after a solve, but before a product.
    pub fn prepare(
        &self,
        endpoint: Endpoint,
        operation: TriangularOp,
        c: tessal_core::MatMut<T>,
        row: &mut MessageBuffer<T>,
    ) -> Result<()> {
        row.resize(self.span.len(), c.cols());
        if self.rows.owns(self.span.start) {
            let (cols, triangle) = (c.cols(), self.part(self.span.clone())?.triangle(self.uplo));
            let (mut c, triangle) = (
                c.block(self.rows.local(self.span.clone()), 0..cols)?,
                if self.unit { triangle.unit() } else { triangle },
            );
            if operation == TriangularOp::Solve {
                endpoint
                    .compute(|queue| blas::trsm(queue, Side::Left, T::ONE, triangle, c.rb_mut()));
                row.load(endpoint, c.rb());
            } else {
                row.load(endpoint, c.rb());
                endpoint.compute(|queue| blas::trmm(queue, Side::Left, T::ONE, triangle, c));
            }
        }
        endpoint.broadcast(self.rows.group, self.rows.owner(self.span.start), row)
    }

    /// Computes `C(i, :) -= A(i, k) row` for a solve, or `+=` for a product, in every block row `i`
    /// of the triangle but `k`.
    pub fn update(
        &self,
        queue: &Queue,
        operation: TriangularOp,
        row: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
    ) -> Result<()> {
        let ([_, others], cols) = (self.extent(), c.cols());
        let c = c.block(self.rows.local(others.clone()), 0..cols)?;
        blas::gemm(
            queue,
            if operation == TriangularOp::Solve { -T::ONE } else { T::ONE },
            self.part(others)?,
            row,
            T::ONE,
            c,
        )
    }
}

/// The steps of `B = A⁻¹ B` or `B = A B`.
struct TriangularSteps<'a, T> {
    a: TriRef<'a, T>,
    operation: TriangularOp,
    /// The row axis of `B`.
    rows: Axis,
    broadcast: RefCell<PanelBroadcast<T>>,
}

impl<T: Field> BlockAlgorithm<T> for TriangularSteps<'_, T> {
    type Panel = BlockColumn<T>;

    fn step_count(&self) -> usize {
        self.rows.blocks()
    }

    fn block_row_height(&self) -> usize {
        self.rows.width()
    }

    fn new_panel(&self, queue: &Queue) -> Result<BlockColumn<T>> {
        BlockColumn::new(queue, self.rows, self.rows.width(), self.a.uplo, self.a.unit)
    }

    /// Broadcasts the step's block column of `A` to the ranks that hold the same rows of `B`.
    fn make_panel(
        &self,
        endpoint: Endpoint,
        step: usize,
        _: tessal_core::MatMut<T>,
        column: &mut BlockColumn<T>,
    ) -> Result<()> {
        // A solve needs rows that are finished, and a product rows that are untouched.
        let is_forward = (self.operation == TriangularOp::Solve) == (self.a.uplo == Uplo::Lower);
        column.span =
            self.rows.block_range(if is_forward { step } else { self.step_count() - 1 - step });
        let [rows, _] = column.extent();
        self.broadcast.borrow_mut().broadcast(
            endpoint,
            self.a.view,
            [rows, column.span.clone()],
            &mut column.buffer,
        )
    }

    fn prepare(
        &self,
        endpoint: Endpoint,
        column: &BlockColumn<T>,
        c: tessal_core::MatMut<T>,
        row: &mut BlockRow<T>,
    ) -> Result<()> {
        column.prepare(endpoint, self.operation, c, &mut row.ready)
    }

    fn update(
        &self,
        queue: &Queue,
        column: &BlockColumn<T>,
        row: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
        _: usize,
    ) -> Result<()> {
        column.update(queue, self.operation, row, c)
    }
}
