//! Gathering and scattering rows and columns.

use std::fmt;

use crate::buffer::Storage;
use crate::error::require;
use crate::op::{Element, Gather, Operand};
use crate::view::broadcast;
use crate::{Layout, MatMut, MatRef, Queue, Result, Scalar};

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
    /// `len` indices from 0 for each of `count` members in turn. A single member serves a whole
    /// batch. It waits for the transfer.
    pub fn new(queue: &Queue, len: usize, count: usize, indices: &[usize]) -> Result<Self> {
        let given = indices.len();
        let fits = len.checked_mul(count) == Some(given);
        require!(fits, "indices", "there are {given}, not {count} times {len}");
        crate::host::check_available(&[(len + given, size_of::<u64>())])?;
        let repeated = indices.chunks(len.max(1)).find_map(|member| {
            let mut sorted = member.to_vec();
            sorted.sort_unstable();
            sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
        });
        let wide = Vec::from_iter(indices.iter().map(|&index| index as u64));
        Ok(Self {
            storage: Storage::from_slice(queue, &wide)?,
            layout: Layout::column_major(len, 1).with_batch(count, len as isize),
            largest: indices.iter().copied().max(),
            repeated,
        })
    }

    /// Checks the indices against the `lines` that there are, as an input to a batch of `count`.
    fn input(
        &self,
        argument: &'static str,
        queue: &Queue,
        lines: usize,
        count: usize,
    ) -> Result<Operand> {
        self.storage.check(argument, queue)?;
        if let Some(index) = self.largest {
            require!(index < lines, argument, "index {index} is not within 0..{lines}");
        }
        let layout = broadcast(argument, self.layout, count)?;
        Ok(Operand::new(self.storage.memory.clone(), Element::Position, layout))
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Selection({} members of {})", self.layout.count(), self.layout.rows())
    }
}

/// `to(i, :) = from(rows[i], :)`. Rows may repeat.
#[doc(alias("lapmr", "take", "permute"))]
pub fn gather_rows<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    rows: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    span!("gather_rows", queue, T::PRECISION);
    to.check_size("to", queue, rows.layout.rows(), from.cols())?;
    move_rows(queue, from, ("rows", rows), to, false)
}

/// `to(:, j) = from(:, cols[j])`. Columns may repeat.
#[doc(alias = "lapmt")]
pub fn gather_cols<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    cols: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    span!("gather_cols", queue, T::PRECISION);
    to.check_size("to", queue, from.rows(), cols.layout.rows())?;
    move_rows(queue, from.transpose(), ("cols", cols), to.transpose(), false)
}

/// `to(rows[i], :) = from(i, :)`. No row may repeat, and the others of `to` are left as they are.
pub fn scatter_rows<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    rows: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    span!("scatter_rows", queue, T::PRECISION);
    from.check_size("from", queue, rows.layout.rows(), from.cols())?;
    to.check_size("to", queue, to.rows(), from.cols())?;
    move_rows(queue, from, ("rows", rows), to, true)
}

/// `to(:, cols[j]) = from(:, j)`. No column may repeat, and the others of `to` are left as they are.
pub fn scatter_cols<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    cols: &Selection,
    to: MatMut<T>,
) -> Result<()> {
    span!("scatter_cols", queue, T::PRECISION);
    from.check_size("from", queue, from.rows(), cols.layout.rows())?;
    to.check_size("to", queue, from.rows(), to.cols())?;
    move_rows(queue, from.transpose(), ("cols", cols), to.transpose(), true)
}

fn move_rows<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    (argument, selection): (&'static str, &Selection),
    to: MatMut<T>,
    scatter: bool,
) -> Result<()> {
    let from = from.input("from", queue, [from.rows(), from.cols(), to.count()])?;
    let lines = if scatter { to.rows() } else { from.rows() };
    let rows = selection.input(argument, queue, lines, to.count())?;
    if let Some(index) = selection.repeated {
        require!(!scatter, argument, "index {index} would be written twice");
    }
    if rows.is_empty() {
        return Ok(());
    }
    queue.launch(Gather { from, rows, to: to.operand(), scatter })
}
