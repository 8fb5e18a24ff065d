//! An operand where a device can reach it: in place, or in a copy with no padding.

use std::ops::Range;
use std::{iter, slice};

use tessal::{Buffer, Field, Layout, MatMut, MatRef, Queue, Result};

use crate::host::HostOperand;

/// Columns are gathered into transfers of about this many bytes, which stay in cache.
const TRANSFER_BYTES: usize = 1 << 20;

/// A longer gap between the columns of a triangle costs more to send than a new transfer does.
const GAP_BYTES: usize = 32 << 10;

/// An operand in a device's buffer.
pub struct Staged<T> {
    buffer: Buffer<T>,
    layout: Layout,
}

impl<T: Field> Staged<T> {
    fn new(buffer: Buffer<T>, stored: Layout, host: &HostOperand<T>) -> Self {
        Self { buffer, layout: if host.transposed { stored.transpose() } else { stored } }
    }

    /// Wraps the caller's memory, with no copy.
    ///
    /// # Safety
    /// The queue is one of the CPU backend.
    pub unsafe fn in_place(queue: &Queue, host: &HostOperand<T>) -> Result<Self> {
        // SAFETY: that backend's handles are host addresses, and it touches only the elements of
        // an op's operands, for which the caller of the routine vouches until it returns.
        let buffer = unsafe { Buffer::from_raw(queue, host.start as usize, host.span()) }?;
        Ok(Self::new(buffer, host.stored, host))
    }

    /// Copies an operand to the device, or makes zeros there if the routine does not read it.
    pub fn upload(queue: &Queue, host: &HostOperand<T>) -> Result<Self> {
        let (rows, cols) = (host.stored.rows(), host.stored.cols());
        let staged = |buffer| Self::new(buffer, Layout::column_major(rows, cols), host);
        if !host.reads || host.stored.is_empty() {
            return Buffer::zeros(queue, rows * cols).map(staged);
        } else if host.is_dense() {
            // SAFETY: these are just the operand's elements.
            let values = unsafe { slice::from_raw_parts(host.start, rows * cols) };
            return Buffer::from_slice(queue, values).map(staged);
        }
        let (mut buffer, mut values) = (Buffer::zeros(queue, rows * cols)?, Vec::new());
        for transfer in transfers(host) {
            values.resize(transfer.elements.len(), T::ZERO);
            // SAFETY: the elements are the operand's, and `values` has a place for each.
            transfer.each_run(host, |address, at, len| unsafe {
                address.copy_to(values[at..][..len].as_mut_ptr(), len)
            });
            buffer.write(queue, transfer.elements.start, &values)?;
        }
        Ok(staged(buffer))
    }

    /// Copies an [`upload`](Self::upload)ed output back, to the operand's elements and no others.
    pub fn download(&self, queue: &Queue, host: &HostOperand<T>) -> Result<()> {
        if !host.writes || host.stored.is_empty() {
            return Ok(());
        } else if host.is_dense() {
            // SAFETY: these are just the output's elements.
            let values = unsafe { slice::from_raw_parts_mut(host.start, self.buffer.len()) };
            return self.buffer.read(queue, 0, values);
        }
        let mut values = Vec::new();
        for transfer in transfers(host) {
            values.resize(transfer.elements.len(), T::ZERO);
            self.buffer.read(queue, transfer.elements.start, &mut values)?;
            // SAFETY: the elements are the output's, and `values` has a place for each.
            transfer.each_run(host, |address, at, len| unsafe {
                address.copy_from(values[at..][..len].as_ptr(), len)
            });
        }
        Ok(())
    }

    pub fn view(&self) -> Result<MatRef<'_, T>> {
        self.buffer.view(self.layout)
    }

    pub fn view_mut(&mut self) -> Result<MatMut<'_, T>> {
        self.buffer.view_mut(self.layout)
    }
}

/// Columns that are copied in one transfer, and the elements of the device's copy that they span.
struct Transfer {
    cols: Range<usize>,
    elements: Range<usize>,
}

impl Transfer {
    /// Visits each contiguous run: its host address, its offset in the transfer, and its length.
    fn each_run<T: Field>(
        &self,
        host: &HostOperand<T>,
        mut visit: impl FnMut(*mut T, usize, usize),
    ) {
        for j in self.cols.clone() {
            let rows = host.rows_of(j);
            let len = if host.stored.row_stride() == 1 { rows.len() } else { 1 };
            for i in rows.step_by(len) {
                visit(host.at(i, j), j * host.stored.rows() + i - self.elements.start, len);
            }
        }
    }
}

/// Groups the columns of an operand, which must not be empty, into transfers.
fn transfers<T: Field>(host: &HostOperand<T>) -> impl Iterator<Item = Transfer> {
    let columns = (0..host.stored.cols()).map(|j| {
        let (top, rows) = (j * host.stored.rows(), host.rows_of(j));
        Transfer { cols: j..j + 1, elements: top + rows.start..top + rows.end }
    });
    let mut columns = columns.peekable();
    iter::from_fn(move || {
        let mut transfer = columns.next()?;
        while let Some(next) = columns.next_if(|next| {
            (next.elements.end - transfer.elements.start) * size_of::<T>() <= TRANSFER_BYTES
                && (next.elements.start - transfer.elements.end) * size_of::<T>() <= GAP_BYTES
        }) {
            (transfer.cols.end, transfer.elements.end) = (next.cols.end, next.elements.end);
        }
        Some(transfer)
    })
}
