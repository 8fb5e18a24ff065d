//! Reductions of vectors. Each takes the `n` columns of a matrix in turn, and leaves its `n` results
//! on the device.

use std::fmt;

use crate::buffer::Storage;
use crate::error::require;
use crate::op::{Dot, Element, Operand, Reduce, Reduction};
use crate::{Error, Layout, MatMut, MatRef, Queue, Result, Scalar};

/// `out(j) = X(:, j)ᵀ Y(:, j)`, where `X` and `Y` are `m × n` and `out` is `n × 1`.
#[doc(alias("sdot", "ddot", "cdotu", "zdotu", "dotu"))]
pub fn dot<T: Scalar>(
    queue: &Queue,
    x: MatRef<T>,
    y: MatRef<T>,
    out: MatMut<T::Acc>,
) -> Result<()> {
    span!("dot", queue, T::PRECISION);
    let size = [x.rows(), x.cols(), out.count()];
    let (x, y) = (x.input("x", queue, size)?, y.input("y", queue, size)?);
    out.check_size("out", queue, x.cols(), 1)?;
    queue.launch(Dot { x, y, out: out.operand() })
}

/// `out(j) = X(:, j)ᴴ Y(:, j)`, where `X` and `Y` are `m × n` and `out` is `n × 1`.
#[doc(alias("cdotc", "zdotc"))]
pub fn dotc<T: Scalar>(
    queue: &Queue,
    x: MatRef<T>,
    y: MatRef<T>,
    out: MatMut<T::Acc>,
) -> Result<()> {
    span!("dotc", queue, T::PRECISION);
    dot(queue, x.conjugate(), y, out)
}

/// `out(j)` is the sum of `|re| + |im|` over column `j` of `X`.
#[doc(alias("sasum", "dasum", "scasum", "dzasum"))]
pub fn asum<T: Scalar>(queue: &Queue, x: MatRef<T>, out: MatMut<T::Real>) -> Result<()> {
    span!("asum", queue, T::PRECISION);
    norms(queue, Reduction::SumOfParts, x, out)
}

/// `out(j) = ‖X(:, j)‖₂`, with no overflow or underflow that the result does not have.
#[doc(alias("snrm2", "dnrm2", "scnrm2", "dznrm2"))]
pub fn nrm2<T: Scalar>(queue: &Queue, x: MatRef<T>, out: MatMut<T::Real>) -> Result<()> {
    span!("nrm2", queue, T::PRECISION);
    norms(queue, Reduction::Euclidean, x, out)
}

fn norms<T: Scalar>(
    queue: &Queue,
    reduction: Reduction,
    x: MatRef<T>,
    out: MatMut<T::Real>,
) -> Result<()> {
    let a = x.input("x", queue, [x.rows(), x.cols(), out.count()])?;
    out.check_size("out", queue, x.cols(), 1)?;
    queue.launch(Reduce { reduction, a, out: out.operand() })
}

/// Finds in each column of `X` the first NaN, or else the first largest `|re| + |im|`.
#[doc(alias("isamax", "idamax", "icamax", "izamax", "argmax"))]
pub fn iamax<T: Scalar>(queue: &Queue, x: MatRef<T>, out: &mut Positions) -> Result<()> {
    span!("iamax", queue, T::PRECISION);
    out.find(queue, Reduction::Largest, x)
}

/// Finds in each column of `X` the first NaN, or else the first smallest `|re| + |im|`.
#[doc(alias("isamin", "idamin", "icamin", "izamin", "argmin"))]
pub fn iamin<T: Scalar>(queue: &Queue, x: MatRef<T>, out: &mut Positions) -> Result<()> {
    span!("iamin", queue, T::PRECISION);
    out.find(queue, Reduction::Smallest, x)
}

/// A row for each column of each member of a batch, on the device: what [`iamax`] and [`iamin`] find.
pub struct Positions {
    storage: Storage,
    layout: Layout,
    written: bool,
}

impl Positions {
    /// Room for `cols` columns of each of `count` members.
    pub fn new(queue: &Queue, cols: usize, count: usize) -> Result<Self> {
        let len = cols.checked_mul(count).ok_or(Error::out_of_memory(usize::MAX))?;
        let layout = Layout::column_major(cols, 1).with_batch(count, cols as isize);
        Ok(Self { storage: Storage::integers::<u64>(queue, len)?, layout, written: false })
    }

    /// The rows, from 0, of each member in turn. An empty column has none. It waits for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<Option<usize>>> {
        require!(self.written, "self", "no routine has written the positions");
        let counted =
            self.storage.to_vec::<u64>(queue, self.layout.rows() * self.layout.count())?;
        crate::host::collect(counted.into_iter().map(|row| (row as usize).checked_sub(1)))
    }

    /// The positions as a backend sees them, which gives foreign code their address. They are `u64`
    /// that count from 1, with 0 for an empty column.
    pub fn operand(&self) -> Operand {
        Operand::new(self.storage.memory.clone(), Element::Position, self.layout)
    }

    fn find<T: Scalar>(&mut self, queue: &Queue, reduction: Reduction, x: MatRef<T>) -> Result<()> {
        let (own, cols) = (self.layout.rows(), x.cols());
        let a = x.input("x", queue, [x.rows(), cols, self.layout.count()])?;
        require!(own == cols, "out", "it is for {own} columns, but there are {cols}");
        self.storage.check("out", queue)?;
        queue.launch(Reduce { reduction, a, out: self.operand() })?;
        self.written = true;
        Ok(())
    }
}

impl fmt::Debug for Positions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Positions({} members of {})", self.layout.count(), self.layout.rows())
    }
}
