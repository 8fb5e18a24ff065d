//! Solving a band system without keeping factors, so that a long one can be cut into partitions.
//!
//! The method is Wright's structured QR, applied again to each reduced system. Partitions exchange
//! rows and are mixed by reflectors, so no diagonal block needs to be regular.

use crate::backend::tuning::{Driver, Shape, driver_parameters};
use crate::base::Result;
use crate::routines::band::op::{
    BlockRows, Gtsv, PartitionExpand, PartitionReduce, Partitions, WIDEST_PARTITIONED,
};
use crate::runtime::{AnyMut, AnyRef, Queue};

driver_parameters! {
    /// How a band system is cut up. An entry's `k` is the diagonals beside the main one.
    pub(crate) struct PartitionParameters {
        /// The block rows in a partition. With fewer than 2 the system is solved in one sweep.
        part: usize = 0, tuned &[0, 4, 8, 16, 32];
    }
}

pub(crate) const GTSV: Driver<PartitionParameters> = Driver::new("gtsv");
pub(crate) const GBSV_KEEP: Driver<PartitionParameters> = Driver::new("gbsv_keep");

/// The diagonals of a band matrix that is not empty, as [`BlockRows::Band`] has them.
#[derive(Clone, Copy)]
pub(super) struct Diagonals<'a> {
    pub lower: AnyRef<'a>,
    pub diagonal: AnyRef<'a>,
    pub upper: AnyRef<'a>,
}

impl<'a> Diagonals<'a> {
    /// Finds the diagonals in band storage, where the main one is row `main`.
    pub fn of_band(ab: AnyRef<'a>, main: usize) -> Result<Self> {
        let (rows, n) = (ab.rows(), ab.cols());
        Ok(Self {
            lower: ab.block(main + 1..rows, 0..n - 1)?.transpose(),
            diagonal: ab.block(main..main + 1, 0..n)?.transpose(),
            upper: ab.block(0..main, 1..n)?.reverse_rows().transpose(),
        })
    }

    /// Solves in one sweep if the matrix is tridiagonal and the op takes it, and says whether it
    /// did.
    pub fn offer_gtsv(self, queue: &Queue, mut b: AnyMut, mut status: AnyMut) -> Result<bool> {
        if (self.lower.cols(), self.upper.cols()) != (1, 1) || b.rows() < 2 || b.cols() == 0 {
            return Ok(false);
        }
        queue.offer(Gtsv {
            lower: self.lower.operand(),
            diagonal: self.diagonal.operand(),
            upper: self.upper.operand(),
            b: b.output(),
            status: status.output(),
        })
    }
}

/// Overwrites `B` with the solution if the driver's tuning asks for partitions and the device takes
/// blocks that are so wide, and says whether it did.
pub(super) fn offer_partitioned(
    queue: &Queue,
    driver: &Driver<PartitionParameters>,
    a: Diagonals,
    b: AnyMut,
    status: AnyMut,
) -> Result<bool> {
    let (order, below) = (b.rows(), a.lower.cols());
    let width = (below + a.upper.cols()).max(2);
    let shape = Shape::new(order, b.cols(), width, b.count());
    let length = queue.parameters(driver, b.precision(), shape).part;
    if length < 2 || width > WIDEST_PARTITIONED || b.is_empty() {
        return Ok(false);
    }
    let [lower, diagonal, upper] = [a.lower, a.diagonal, a.upper].map(|part| part.operand());
    let level = Partitions { order, below, width, span: 1, length };
    solve_level(queue, level, BlockRows::Band { lower, diagonal, upper }, None, b, status)
}

/// Solves one level into `x`, which holds the right-hand sides too unless `b` does. It says whether
/// the device took the level, which only the first may fail to.
fn solve_level(
    queue: &Queue,
    level: Partitions,
    rows: BlockRows,
    b: Option<AnyRef>,
    mut x: AnyMut,
    mut status: AnyMut,
) -> Result<bool> {
    let (k, partitions, r) = (level.width, level.count(), x.cols());
    let (precision, count) = (x.precision(), x.count());
    let scratch = |rows, cols| queue.scratch(precision, rows, cols, count);
    let mut eliminated = scratch(level.eliminated_row(0, level.steps(0)), 3 * k + r)?;
    let mut reduce = |reduced, failures| {
        let op = PartitionReduce {
            partitions: level,
            rows: rows.clone(),
            b: b.unwrap_or(x.rb()).operand(),
            eliminated: eliminated.view_mut().output(),
            reduced,
            failures,
        };
        if level.span == 1 { queue.offer(op) } else { queue.launch(op).map(|()| true) }
    };
    let mut outer = None;
    if partitions > 1 {
        let mut reduced = scratch(partitions * k, 2 * k + r)?;
        let mut failures = queue.index_scratch(partitions, 1, count)?;
        if !reduce(Some(reduced.view_mut().output()), failures.view_mut().output())? {
            return Ok(false);
        }
        let (blocks, b) = reduced.view().split_cols(2 * k)?;
        let rows =
            BlockRows::Reduced { blocks: blocks.operand(), failures: failures.view().operand() };
        let next = Partitions { span: level.span * level.length, ..level };
        let outer = outer.insert(scratch((partitions + 1) * k, r)?);
        solve_level(queue, next, rows, Some(b), outer.view_mut(), status)?;
    } else if !reduce(None, status.output())? {
        return Ok(false);
    }
    queue.launch(PartitionExpand {
        partitions: level,
        eliminated: eliminated.view().operand(),
        outer: outer.as_ref().map(|outer| outer.view().operand()),
        x: x.output(),
    })?;
    Ok(true)
}
