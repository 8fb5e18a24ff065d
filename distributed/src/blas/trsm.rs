//! Solves and products with a triangular matrix, a block column at a time.

use std::cell::RefCell;
use std::ops::Range;

use tessal_core::blas::{self, Side};
use tessal_core::{Field, Queue, Result, Uplo};

use crate::axis::Axis;
use crate::rank::Rank;
use crate::slot::Slot;
use crate::spread::Spreader;
use crate::sweep::{Row, Steps, sweep};
use crate::{MatMut, TriRef, View};

/// Overwrites `B` with `X`, where `A X = α B` or `X A = α B` and `A` is square and triangular.
#[doc(alias("pstrsm", "pdtrsm", "pctrsm", "pztrsm"))]
pub fn trsm<T: Field>(side: Side, alpha: T, a: TriRef<T>, b: MatMut<T>) -> Result<()> {
    triangular(true, side, alpha, a, b)
}

/// `B = α A B` or `B = α B A`, where `A` is square and triangular.
#[doc(alias("pstrmm", "pdtrmm", "pctrmm", "pztrmm"))]
pub fn trmm<T: Field>(side: Side, alpha: T, a: TriRef<T>, b: MatMut<T>) -> Result<()> {
    triangular(false, side, alpha, a, b)
}

fn triangular<T: Field>(
    solves: bool,
    side: Side,
    alpha: T,
    a: TriRef<T>,
    b: MatMut<T>,
) -> Result<()> {
    let grid = b.grid;
    grid.call(
        &format!("{}({side:?}; {alpha:?}; {a:?}; {b:?})", if solves { "trsm" } else { "trmm" }),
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
            let (rows, spreader) = (b.rows, RefCell::new(Spreader::new(queue, a.view, b.rows)?));
            sweep(b, &Substitution { a, solves, rows, spreader })
        },
    )
}

/// Checks that a matrix of an order can multiply `x` from a side. It gives `x`, transposed if that is the right.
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

/// A rank's rows of a block column of a triangle.
pub struct Column<T> {
    pub slot: Slot<T>,
    /// The indices of its diagonal block.
    pub span: Range<usize>,
    rows: Axis,
    uplo: Uplo,
    unit: bool,
}

impl<T: Field> Column<T> {
    pub fn new(queue: &Queue, rows: Axis, width: usize, uplo: Uplo, unit: bool) -> Result<Self> {
        Ok(Self { slot: Slot::new(queue, rows.held(), width)?, span: 0..0, rows, uplo, unit })
    }

    /// The rows that it has, and those off its diagonal block.
    pub fn extent(&self) -> [Range<usize>; 2] {
        match self.uplo {
            Uplo::Lower => [self.span.start..self.rows.len, self.span.end..self.rows.len],
            Uplo::Upper => [0..self.span.end, 0..self.span.start],
        }
    }

    fn part(&self, rows: Range<usize>) -> Result<tessal_core::MatRef<'_, T>> {
        let (own, first) = (self.rows.local(rows), self.rows.before(self.extent()[0].start));
        self.slot.view().block(own.start - first..own.end - first, 0..self.span.len())
    }

    /// Solves or multiplies with the diagonal block. All ranks get those rows of `c`: as solved for, or as they were.
    pub fn prepare(
        &self,
        rank: Rank,
        solves: bool,
        c: tessal_core::MatMut<T>,
        row: &mut Slot<T>,
    ) -> Result<()> {
        row.resize(self.span.len(), c.cols());
        if self.rows.owns(self.span.start) {
            let (cols, triangle) = (c.cols(), self.part(self.span.clone())?.triangle(self.uplo));
            let (mut c, triangle) = (
                c.block(self.rows.local(self.span.clone()), 0..cols)?,
                if self.unit { triangle.unit() } else { triangle },
            );
            if solves {
                rank.work(|queue| blas::trsm(queue, Side::Left, T::ONE, triangle, c.rb_mut()));
                row.load(rank, c.rb());
            } else {
                row.load(rank, c.rb());
                rank.work(|queue| blas::trmm(queue, Side::Left, T::ONE, triangle, c));
            }
        }
        rank.broadcast(self.rows.group, self.rows.owner(self.span.start), row)
    }

    /// Adds its product with that row to the other rows of `c`, or for a solve subtracts it.
    pub fn update(
        &self,
        queue: &Queue,
        solves: bool,
        row: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
    ) -> Result<()> {
        let ([_, others], cols) = (self.extent(), c.cols());
        let c = c.block(self.rows.local(others.clone()), 0..cols)?;
        blas::gemm(queue, if solves { -T::ONE } else { T::ONE }, self.part(others)?, row, T::ONE, c)
    }
}

struct Substitution<'a, T> {
    a: TriRef<'a, T>,
    solves: bool,
    /// Those of `B`.
    rows: Axis,
    spreader: RefCell<Spreader<T>>,
}

impl<T: Field> Steps<T> for Substitution<'_, T> {
    type Panel = Column<T>;

    fn count(&self) -> usize {
        self.rows.blocks()
    }

    fn height(&self) -> usize {
        self.rows.width()
    }

    fn new_panel(&self, queue: &Queue) -> Result<Column<T>> {
        Column::new(queue, self.rows, self.rows.width(), self.a.uplo, self.a.unit)
    }

    fn make_panel(
        &self,
        rank: Rank,
        step: usize,
        _: tessal_core::MatMut<T>,
        column: &mut Column<T>,
    ) -> Result<()> {
        // A solve needs rows that are finished, and a product rows that are untouched.
        let is_forward = self.solves == (self.a.uplo == Uplo::Lower);
        column.span = self.rows.span(if is_forward { step } else { self.count() - 1 - step });
        let [rows, _] = column.extent();
        self.spreader.borrow_mut().spread(
            rank,
            self.a.view,
            [rows, column.span.clone()],
            &mut column.slot,
        )
    }

    fn prepare(
        &self,
        rank: Rank,
        column: &Column<T>,
        c: tessal_core::MatMut<T>,
        row: &mut Row<T>,
    ) -> Result<()> {
        column.prepare(rank, self.solves, c, &mut row.ready)
    }

    fn update(
        &self,
        queue: &Queue,
        column: &Column<T>,
        row: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
        _: usize,
    ) -> Result<()> {
        column.update(queue, self.solves, row, c)
    }
}
