//! Device memory that counts against a limit, and the tables that the host sends to ops.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::Pod;

use crate::backend::{Element, Memory, Operand};
use crate::base::{Layout, Precision, Result};
use crate::routines::elementwise::op::Gather;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Purpose, Queue};

/// Counts the bytes of the blocks that were taken from it and still live.
#[derive(Clone, Default)]
pub struct Meter {
    bytes: Arc<AtomicUsize>,
    /// Whether the blocks are buffers rather than scratch.
    is_lasting: bool,
}

impl Meter {
    /// A meter for blocks that outlive the call.
    pub fn lasting() -> Self {
        Self { is_lasting: true, ..Self::default() }
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    /// Allocates a block of `len` elements, which start with whatever the memory held.
    pub fn block(&self, queue: &Queue, element: Element, len: usize) -> Result<Block> {
        let purpose = if self.is_lasting { Purpose::Buffer } else { Purpose::CountedScratch };
        let column = AnyMatrix::new(queue, purpose, element, len, 1, 1)?;
        let block = Block { column, meter: self.clone() };
        self.bytes.fetch_add(block.memory().bytes(), Ordering::Relaxed);
        Ok(block)
    }

    /// Sends tables to one block. Returns the block, and each table as a column in it.
    pub fn upload<const N: usize>(
        &self,
        queue: &Queue,
        tables: [Table; N],
    ) -> Result<(Block, [Operand; N])> {
        /// Up to so many bytes, joining the tables on the host is faster than a transfer for each.
        const MOST_JOINED: usize = 1 << 18;
        let total = Table::device_bytes(&tables);
        let block = self.block(queue, Element::Index, total / Element::Index.bytes())?;
        let (memory, joins) = (block.memory(), total <= MOST_JOINED);
        let mut end = 0;
        let placed = tables.map(|table| {
            let start = end;
            end += table.bytes.len().next_multiple_of(Table::ALIGNMENT);
            (start, table)
        });
        let mut joined = vec![0; if joins { total } else { 0 }];
        for (start, Table { bytes, .. }) in &placed {
            if joins {
                joined[*start..][..bytes.len()].copy_from_slice(bytes);
            } else {
                queue.write(memory.at(*start), bytes)?;
            }
        }
        queue.write(memory.at(0), &joined)?;
        let columns = placed.map(|(start, Table { bytes, element })| {
            let layout = Layout::column_major(bytes.len() / element.bytes(), 1);
            Operand::new(memory.clone(), element, layout.with_offset(start / element.bytes()))
        });
        Ok((block, columns))
    }
}

/// A column of elements on the device, which a [`Meter`] counts while it lives.
pub struct Block {
    pub column: AnyMatrix,
    meter: Meter,
}

impl Block {
    pub fn memory(&self) -> Memory {
        self.column.view().operand().memory
    }

    /// The elements that a layout finds in the block.
    pub fn view(&self, layout: Layout) -> AnyRef<'_> {
        self.column.view().reshaped(layout)
    }

    /// The elements that a layout finds in the block, for writing.
    pub fn view_mut(&mut self, layout: Layout) -> AnyMut<'_> {
        self.column.view_mut().reshaped(layout)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.meter.bytes.fetch_sub(self.memory().bytes(), Ordering::Relaxed);
    }
}

/// Records or numbers on the host, which an op will take as a column.
pub struct Table<'a> {
    bytes: &'a [u8],
    element: Element,
}

impl<'a> Table<'a> {
    const ALIGNMENT: usize = 16;

    /// A table of records that are made of `u32`.
    pub fn of_u32(records: &'a [impl Pod]) -> Self {
        Self { bytes: bytemuck::cast_slice(records), element: Element::Index }
    }

    /// A table of records that are made of `u64`.
    pub fn of_u64(records: &'a [impl Pod]) -> Self {
        Self { bytes: bytemuck::cast_slice(records), element: Element::Position }
    }

    /// A table of numbers of a precision, given as their bytes.
    pub fn of_numbers(precision: Precision, bytes: &'a [u8]) -> Self {
        Self { bytes, element: Element::Scalar(precision) }
    }

    /// The bytes that tables take together on the device.
    pub fn device_bytes(tables: &[Self]) -> usize {
        tables.iter().map(|table| table.bytes.len().next_multiple_of(Self::ALIGNMENT)).sum()
    }
}

/// Some rows of a table on the device.
pub(super) fn table_rows(table: &Operand, rows: Range<usize>) -> Result<Operand> {
    Ok(table.with_layout(table.layout.block(rows, 0..1)?))
}

/// `to(i, :) = from(rows(i), :)`.
pub fn gather(queue: &Queue, from: AnyRef, rows: &Operand, mut to: AnyMut) -> Result<()> {
    queue.launch(Gather {
        from: from.operand(),
        rows: rows.clone(),
        to: to.output(),
        scatter: false,
    })
}

/// `to(rows(i), :) = from(i, :)`.
pub fn scatter(queue: &Queue, from: AnyRef, rows: &Operand, mut to: AnyMut) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    queue.launch(Gather {
        from: from.operand(),
        rows: rows.clone(),
        to: to.output(),
        scatter: true,
    })
}
