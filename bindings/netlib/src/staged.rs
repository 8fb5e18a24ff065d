//! An operand where a device can reach it: in place, or in a copy with no padding.

use std::ops::Range;
use std::{iter, slice};

use tessal::{Buffer, Field, Layout, MatMut, MatRef, Queue, Result};

use crate::host::Host;

/// Columns are gathered into transfers of about this many bytes, which stay in cache.
const PARCEL_BYTES: usize = 1 << 20;

/// A longer gap between the columns of a triangle costs more to send than a new transfer does.
const GAP_BYTES: usize = 32 << 10;

pub struct Staged<T> {
    buffer: Buffer<T>,
    layout: Layout,
}

impl<T: Field> Staged<T> {
    fn new(buffer: Buffer<T>, stored: Layout, host: &Host<T>) -> Self {
        Self { buffer, layout: if host.transposed { stored.transpose() } else { stored } }
    }

    /// The caller's own memory.
    ///
    /// # Safety
    /// The queue is one of the CPU backend.
    pub unsafe fn in_place(queue: &Queue, host: &Host<T>) -> Result<Self> {
        // SAFETY: that backend's handles are host addresses, and it touches only the elements of
        // an op's operands, for which the caller of the routine vouches until it returns.
        let buffer = unsafe { Buffer::from_raw(queue, host.start as usize, host.span()) }?;
        Ok(Self::new(buffer, host.stored, host))
    }

    /// A copy of what the routine reads.
    pub fn upload(queue: &Queue, host: &Host<T>) -> Result<Self> {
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
        for parcel in parcels(host) {
            values.resize(parcel.places.len(), T::ZERO);
            // SAFETY: the elements are the operand's, and `values` has a place for each.
            parcel.each_run(host, |own, at, len| unsafe {
                own.copy_to(values[at..][..len].as_mut_ptr(), len)
            });
            buffer.write(queue, parcel.places.start, &values)?;
        }
        Ok(staged(buffer))
    }

    /// Copies an [`upload`](Self::upload)ed output back, to the operand's elements and no others.
    pub fn download(&self, queue: &Queue, host: &Host<T>) -> Result<()> {
        if !host.writes || host.stored.is_empty() {
            return Ok(());
        } else if host.is_dense() {
            // SAFETY: these are just the output's elements.
            let values = unsafe { slice::from_raw_parts_mut(host.start, self.buffer.len()) };
            return self.buffer.read(queue, 0, values);
        }
        let mut values = Vec::new();
        for parcel in parcels(host) {
            values.resize(parcel.places.len(), T::ZERO);
            self.buffer.read(queue, parcel.places.start, &mut values)?;
            // SAFETY: the elements are the output's, and `values` has a place for each.
            parcel.each_run(host, |own, at, len| unsafe {
                own.copy_from(values[at..][..len].as_ptr(), len)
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

/// Columns that travel together, and the part of the device's copy that they span.
struct Parcel {
    cols: Range<usize>,
    places: Range<usize>,
}

impl Parcel {
    /// Visits each contiguous run: its host address, its place in the parcel, and its length.
    fn each_run<T: Field>(&self, host: &Host<T>, mut visit: impl FnMut(*mut T, usize, usize)) {
        for j in self.cols.clone() {
            let rows = host.rows_of(j);
            let len = if host.stored.row_stride() == 1 { rows.len() } else { 1 };
            for i in rows.step_by(len) {
                visit(host.at(i, j), j * host.stored.rows() + i - self.places.start, len);
            }
        }
    }
}

/// The parcels of an operand that is not empty.
fn parcels<T: Field>(host: &Host<T>) -> impl Iterator<Item = Parcel> {
    let columns = (0..host.stored.cols()).map(|j| {
        let (top, rows) = (j * host.stored.rows(), host.rows_of(j));
        Parcel { cols: j..j + 1, places: top + rows.start..top + rows.end }
    });
    let mut columns = columns.peekable();
    iter::from_fn(move || {
        let mut parcel = columns.next()?;
        while let Some(next) = columns.next_if(|next| {
            (next.places.end - parcel.places.start) * size_of::<T>() <= PARCEL_BYTES
                && (next.places.start - parcel.places.end) * size_of::<T>() <= GAP_BYTES
        }) {
            (parcel.cols.end, parcel.places.end) = (next.cols.end, next.places.end);
        }
        Some(parcel)
    })
}
