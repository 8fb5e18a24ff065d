//! Reductions of vectors. Each takes the `n` columns of a matrix in turn, and leaves its `n`
//! results on the device.

use std::fmt;

use crate::backend::{Element, Operand};
use crate::base::{Result, host};
use crate::routines::blas1::op::{Dot, Reduce, Reduction};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Purpose, Queue};

/// `out(j) = X(:, j)ᵀ Y(:, j)`.
pub(crate) fn dot(queue: &Queue, x: AnyRef, y: AnyRef, mut out: AnyMut) -> Result<()> {
    span!("dot", queue, x.precision());
    let (m, n, count) = (x.rows(), x.cols(), out.count());
    let x = x.check_input("x", queue, m, n, count)?.operand();
    let y = y.check_input("y", queue, m, n, count)?.operand();
    out.check_size("out", queue, n, 1)?;
    queue.launch(Dot { x, y, out: out.output() })
}

/// `out(j) = X(:, j)ᴴ Y(:, j)`.
pub(crate) fn dotc(queue: &Queue, x: AnyRef, y: AnyRef, out: AnyMut) -> Result<()> {
    span!("dotc", queue, x.precision());
    dot(queue, x.conjugate(), y, out)
}

/// `out(j)` is the sum of `|re| + |im|` over column `j`.
pub(crate) fn asum(queue: &Queue, x: AnyRef, out: AnyMut) -> Result<()> {
    span!("asum", queue, x.precision());
    checked_norms(queue, Reduction::SumOfParts, x, out)
}

/// `out(j) = ‖X(:, j)‖₂`.
pub(crate) fn nrm2(queue: &Queue, x: AnyRef, out: AnyMut) -> Result<()> {
    span!("nrm2", queue, x.precision());
    checked_norms(queue, Reduction::Euclidean, x, out)
}

fn checked_norms(queue: &Queue, reduction: Reduction, x: AnyRef, mut out: AnyMut) -> Result<()> {
    let x = x.check_input("x", queue, x.rows(), x.cols(), out.count())?;
    out.check_size("out", queue, x.cols(), 1)?;
    queue.launch(Reduce { reduction, a: x.operand(), out: out.output() })
}

/// A norm of each column of `a`, as a real column in scratch.
pub(crate) fn column_norms(queue: &Queue, reduction: Reduction, a: AnyRef) -> Result<AnyMatrix> {
    column_norms_of_operand(queue, reduction, a.operand())
}

/// [`column_norms`] of a matrix of any structure.
pub(crate) fn column_norms_of_operand(
    queue: &Queue,
    reduction: Reduction,
    a: Operand,
) -> Result<AnyMatrix> {
    let mut norms = queue.scratch(a.precision().real(), a.cols(), 1, a.count())?;
    queue.launch(Reduce { reduction, a, out: norms.view_mut().output() }).map(|()| norms)
}

/// Finds the position of the largest `|re| + |im|` in each column.
pub(crate) fn iamax(queue: &Queue, x: AnyRef, out: &mut Positions) -> Result<()> {
    span!("iamax", queue, x.precision());
    out.find(queue, Reduction::Largest, x)
}

/// Finds the position of the smallest `|re| + |im|` in each column.
pub(crate) fn iamin(queue: &Queue, x: AnyRef, out: &mut Positions) -> Result<()> {
    span!("iamin", queue, x.precision());
    out.find(queue, Reduction::Smallest, x)
}

/// The output of [`iamax`](crate::blas::iamax) and [`iamin`](crate::blas::iamin): a row index for
/// each column of each member of a batch, on the device.
pub struct Positions {
    rows: AnyMatrix,
    is_written: bool,
}

impl Positions {
    /// Allocates positions for `cols` columns of each of `count` members.
    pub fn new(queue: &Queue, cols: usize, count: usize) -> Result<Self> {
        let rows = AnyMatrix::new(queue, Purpose::Integers, Element::Position, cols, 1, count)?;
        Ok(Self { rows, is_written: false })
    }

    /// Reads the rows, counted from 0, of each member in turn. An empty column has none. It waits
    /// for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<Option<usize>>> {
        require!(self.is_written, "self", "no routine has written the positions");
        let from_one = self.rows.read::<u64>(queue)?;
        host::collect(from_one.into_iter().map(|row| (row as usize).checked_sub(1)))
    }

    /// The positions as a backend sees them, which gives foreign code their address. They are `u64`
    /// that count from 1, with 0 for an empty column.
    pub fn operand(&self) -> Operand {
        self.rows.view().operand()
    }

    fn find(&mut self, queue: &Queue, reduction: Reduction, x: AnyRef) -> Result<()> {
        let (given, cols) = (self.rows.rows(), x.cols());
        let x = x.check_input("x", queue, x.rows(), cols, self.rows.count())?;
        require!(given == cols, "out", "it is for {given} columns, but there are {cols}");
        self.rows.view().check("out", queue)?;
        queue.launch(Reduce { reduction, a: x.operand(), out: self.rows.view_mut().output() })?;
        self.is_written = true;
        Ok(())
    }
}

impl fmt::Debug for Positions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Positions({} members of {})", self.rows.count(), self.rows.rows())
    }
}
