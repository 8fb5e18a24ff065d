//! Device memory that counts against a limit.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::Pod;

use crate::buffer::Storage;
use crate::op::{Element, Gather, Operand};
use crate::view::View;
use crate::{Layout, MatMut, MatRef, Queue, Result, Scalar};

/// The bytes that some blocks hold together.
#[derive(Clone, Default)]
pub(super) struct Meter(Arc<AtomicUsize>);

impl Meter {
    pub fn bytes(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    /// A block that holds anything.
    pub fn block(&self, queue: &Queue, bytes: usize) -> Result<Block> {
        let storage = Storage::scratch_bytes(queue, bytes, false)?;
        self.0.fetch_add(storage.memory.bytes(), Ordering::Relaxed);
        Ok(Block { storage, meter: self.clone() })
    }

    /// Sends tables, and gives them as columns of a block.
    pub fn upload<const N: usize>(
        &self,
        queue: &Queue,
        tables: [Table; N],
    ) -> Result<(Block, [Operand; N])> {
        /// Up to so many bytes, a copy on the host is faster than another transfer.
        const JOINED: usize = 1 << 18;
        let (len, mut end) = (Table::bytes(&tables), 0);
        let (block, mut joined) =
            (self.block(queue, len)?, vec![0; if len <= JOINED { len } else { 0 }]);
        let parts = tables.map(|Table(own, element)| {
            let start = end;
            end += own.len().next_multiple_of(Table::ALIGNMENT);
            (start, own, element)
        });
        let memory = &block.storage.memory;
        for (start, own, _) in parts {
            match len <= JOINED {
                true => joined[start..][..own.len()].copy_from_slice(own),
                false => queue.write(memory.at(start), own)?,
            }
        }
        queue.write(memory.at(0), &joined)?;
        let columns = parts.map(|(start, own, element)| {
            let layout = Layout::column_major(own.len() / element.bytes(), 1);
            Operand::new(memory.clone(), element, layout.with_offset(start / element.bytes()))
        });
        Ok((block, columns))
    }
}

pub(super) struct Block {
    pub storage: Storage,
    meter: Meter,
}

impl Block {
    /// A view of a layout that lies within it. The caller keeps those that it writes apart.
    pub fn view<T: Scalar>(&self, layout: Layout) -> MatMut<'_, T> {
        debug_assert!(layout.check_within(self.storage.memory.bytes() / size_of::<T>()).is_ok());
        View::new(&self.storage, layout)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.meter.0.fetch_sub(self.storage.memory.bytes(), Ordering::Relaxed);
    }
}

/// Something on the host that an op takes as a column.
pub(super) struct Table<'a>(&'a [u8], Element);

impl<'a> Table<'a> {
    const ALIGNMENT: usize = 16;

    pub fn of_u32(records: &'a [impl Pod]) -> Self {
        Self(bytemuck::cast_slice(records), Element::Index)
    }

    pub fn of_u64(records: &'a [impl Pod]) -> Self {
        Self(bytemuck::cast_slice(records), Element::Position)
    }

    pub fn of_values<T: Scalar>(values: &'a [T]) -> Self {
        Self(bytemuck::cast_slice(values), Element::Scalar(T::PRECISION))
    }

    /// What some of them take on the device.
    pub fn bytes(tables: &[Self]) -> usize {
        tables.iter().map(|table| table.0.len().next_multiple_of(Self::ALIGNMENT)).sum()
    }
}

/// Some rows of a column.
pub(super) fn part(column: &Operand, rows: Range<usize>) -> Result<Operand> {
    Ok(Operand { layout: column.layout.block(rows, 0..1)?, ..column.clone() })
}

/// `to(i, :) = from(rows(i), :)`.
pub(super) fn gather<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    rows: &Operand,
    to: MatMut<T>,
) -> Result<()> {
    queue.launch(Gather {
        from: from.operand(),
        rows: rows.clone(),
        to: to.operand(),
        scatter: false,
    })
}

/// `to(rows(i), :) = from(i, :)`.
pub(super) fn scatter<T: Scalar>(
    queue: &Queue,
    from: MatRef<T>,
    rows: &Operand,
    to: MatMut<T>,
) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    queue.launch(Gather {
        from: from.operand(),
        rows: rows.clone(),
        to: to.operand(),
        scatter: true,
    })
}
