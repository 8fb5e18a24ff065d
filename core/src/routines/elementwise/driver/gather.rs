//! Gathering and scattering rows and columns.

use std::fmt;

use crate::backend::{Element, Operand};
use crate::base::{Layout, Result, host};
use crate::routines::elementwise::op::Gather;
use crate::runtime::{AnyMut, AnyRef, Queue, Storage};

/// A list of rows or columns for each member of a batch, on the device. The type is opaque so that
/// kernels can trust every index in it.
pub struct Selection {
    storage: Storage,
    layout: Layout,
    largest: Option<usize>,
    /// An index that some member has twice.
    repeated: Option<usize>,
}

impl Selection {
    /// Uploads `len` indices, counted from 0, for each of `count` members in turn. A single member
    /// serves a whole batch. It waits for the transfer.
    pub fn new(queue: &Queue, len: usize, count: usize, indices: &[usize]) -> Result<Self> {
        let given = indices.len();
        let fits = len.checked_mul(count) == Some(given);
        require!(fits, "indices", "there are {given}, not {count} times {len}");
        host::check_available(&[(len + given, size_of::<u64>())])?;
        let repeated = indices.chunks(len.max(1)).find_map(|member| {
            let mut sorted = member.to_vec();
            sorted.sort_unstable();
            sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
        });
        let wide = Vec::from_iter(indices.iter().map(|&index| index as u64));
        Ok(Self {
            storage: queue.upload(&wide)?,
            layout: Layout::column_major(len, 1).with_batch(count, len as isize),
            largest: indices.iter().copied().max(),
            repeated,
        })
    }

    /// Checks that every index is below `bound`, and gives the indices as an input to a batch of
    /// `count`.
    fn input(
        &self,
        argument: &'static str,
        queue: &Queue,
        bound: usize,
        count: usize,
    ) -> Result<Operand> {
        queue.check_context(argument, &self.storage)?;
        if let Some(index) = self.largest {
            require!(index < bound, argument, "index {index} is not within 0..{bound}");
        }
        let layout = self.layout.broadcast(argument, count)?;
        Ok(Operand::new(self.storage.memory.clone(), Element::Position, layout))
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Selection({} members of {})", self.layout.count(), self.layout.rows())
    }
}

/// Which matrix a selection indexes.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    /// The source.
    Gather,
    /// The destination.
    Scatter,
}

/// `to(i, :) = from(rows[i], :)`.
pub(crate) fn gather_rows(queue: &Queue, from: AnyRef, rows: &Selection, to: AnyMut) -> Result<()> {
    span!("gather_rows", queue, to.precision());
    to.check_size("to", queue, rows.layout.rows(), from.cols())?;
    move_rows(queue, Direction::Gather, from, "rows", rows, to)
}

/// `to(:, j) = from(:, cols[j])`.
pub(crate) fn gather_cols(queue: &Queue, from: AnyRef, cols: &Selection, to: AnyMut) -> Result<()> {
    span!("gather_cols", queue, to.precision());
    to.check_size("to", queue, from.rows(), cols.layout.rows())?;
    move_rows(queue, Direction::Gather, from.transpose(), "cols", cols, to.transpose())
}

/// `to(rows[i], :) = from(i, :)`.
pub(crate) fn scatter_rows(
    queue: &Queue,
    from: AnyRef,
    rows: &Selection,
    to: AnyMut,
) -> Result<()> {
    span!("scatter_rows", queue, to.precision());
    from.check_size("from", queue, rows.layout.rows(), from.cols())?;
    to.check_size("to", queue, to.rows(), from.cols())?;
    move_rows(queue, Direction::Scatter, from, "rows", rows, to)
}

/// `to(:, cols[j]) = from(:, j)`.
pub(crate) fn scatter_cols(
    queue: &Queue,
    from: AnyRef,
    cols: &Selection,
    to: AnyMut,
) -> Result<()> {
    span!("scatter_cols", queue, to.precision());
    from.check_size("from", queue, from.rows(), cols.layout.rows())?;
    to.check_size("to", queue, from.rows(), to.cols())?;
    move_rows(queue, Direction::Scatter, from.transpose(), "cols", cols, to.transpose())
}

/// Checks the selection, which the caller knows as `argument`, and moves the rows that it lists.
fn move_rows(
    queue: &Queue,
    direction: Direction,
    from: AnyRef,
    argument: &'static str,
    selection: &Selection,
    mut to: AnyMut,
) -> Result<()> {
    let scatter = direction == Direction::Scatter;
    let from = from.check_input("from", queue, from.rows(), from.cols(), to.count())?;
    let indexed_rows = if scatter { to.rows() } else { from.rows() };
    let rows = selection.input(argument, queue, indexed_rows, to.count())?;
    if let Some(index) = selection.repeated {
        require!(!scatter, argument, "index {index} would be written twice");
    }
    if rows.is_empty() {
        return Ok(());
    }
    queue.launch(Gather { from: from.operand(), rows, to: to.output(), scatter })
}
