//! Arrays as batches of matrices, with NumPy's broadcasting and with no copy.

use tessal::{BatchTable, Buffer, Error, Layout, MatMut, MatRef, Queue, Result, Scalar};

use crate::tensor::Tensor;

/// An array as a batch of matrices, in the caller's memory.
pub struct Stack<T> {
    buffer: Buffer<T>,
    layout: Layout,
    table: Option<BatchTable<T>>,
}

impl<T: Scalar> Stack<T> {
    /// Wraps an array with a member for each index of the call's `axes`. The array's last `member_axes`
    /// are those of a member: two for a matrix, one for a column, or none for a number.
    ///
    /// If no one stride leads from each member to the next, it uploads a table of offsets, and so waits.
    pub fn new(queue: &Queue, axes: &[i64], tensor: &Tensor, member_axes: usize) -> Result<Self> {
        let Placement { layout, offsets } = Placement::new(axes, tensor, member_axes)?;
        let table = offsets.map(|offsets| BatchTable::new(queue, layout, &offsets)).transpose()?;
        Ok(Self { buffer: buffer_of(queue, tensor)?, layout, table })
    }

    /// Allocates a number for each of `count` members, for an output that the caller does not want.
    pub fn unused(queue: &Queue, count: usize) -> Result<Self> {
        let layout = Layout::column_major(1, 1).with_batch(count, 1);
        Ok(Self { buffer: Buffer::unwritten(queue, count)?, layout, table: None })
    }

    pub fn view(&self) -> Result<MatRef<'_, T>> {
        self.table
            .as_ref()
            .map_or_else(|| self.buffer.view(self.layout), |table| self.buffer.batch(table))
    }

    /// Whether one member is broadcast over the whole stack.
    pub fn is_shared(&self) -> bool {
        self.table.is_none() && self.layout.count() > 1 && self.layout.batch_stride() == 0
    }

    /// The view, with a single member if that [is shared](Self::is_shared).
    pub fn shared(&self) -> Result<MatRef<'_, T>> {
        if self.is_shared() { self.view()?.members(0..1) } else { self.view() }
    }

    pub fn view_mut(&mut self) -> Result<MatMut<'_, T>> {
        match &self.table {
            Some(table) => self.buffer.batch_mut(table),
            None => self.buffer.view_mut(self.layout),
        }
    }
}

/// Wraps the memory from an array's lowest element to its highest.
pub fn buffer_of<T: Scalar>(queue: &Queue, tensor: &Tensor) -> Result<Buffer<T>> {
    assert_eq!(tensor.dtype.bytes(), size_of::<T>());
    let (lowest, len) = tensor.span();
    // SAFETY: these are the array's elements, which its library keeps until the work has finished or is in
    // the array's stream.
    unsafe { Buffer::from_raw(queue, tensor.address(lowest), len) }
}

/// Where the members of a broadcast array lie, counted in elements from its lowest.
struct Placement {
    /// The layout of the whole batch, or of one member if there are `offsets`.
    layout: Layout,
    /// Each member's offset, if the members are no constant stride apart.
    offsets: Option<Vec<usize>>,
}

impl Placement {
    /// Broadcasts the leading axes of `tensor` to `call_axes`.
    fn new(call_axes: &[i64], tensor: &Tensor, member_axes: usize) -> Result<Self> {
        let leading = tensor.shape.len().checked_sub(member_axes).filter(|_| member_axes <= 2);
        let leading = leading.ok_or_else(|| Error::invalid("arrays", "one has the wrong axes"))?;
        let count = call_axes.iter().product::<i64>();
        let axis =
            |axis: usize| tensor.shape.get(axis).map_or((1, 0), |&len| (len, tensor.strides[axis]));
        let [(rows, row_stride), (cols, col_stride)] = [axis(leading), axis(leading + 1)];
        let member =
            Layout::strided(rows as usize, cols as usize, row_stride as isize, col_stride as isize);
        let (low, len) = tensor.span();

        // The length of each of the call's axes from the last, with the array's stride along it.
        let strides =
            (0..leading).rev().map(axis).map(|(len, stride)| if len == 1 { 0 } else { stride });
        let axes = call_axes.iter().copied().rev().zip(strides.chain(std::iter::repeat(0)));
        let axes = Vec::from_iter(axes.filter(|&(len, _)| len > 1));
        let is_one_stride =
            axes.array_windows().all(|&[(len, stride), (_, next)]| next == len * stride);
        if len == 0 || count == 0 || is_one_stride {
            let batch_stride = axes.first().map_or(0, |&(_, stride)| stride as isize);
            let layout = member.with_offset(-low as usize).with_batch(count as usize, batch_stride);
            return Ok(Self { layout, offsets: None });
        }
        let member_low = ((rows - 1) * row_stride).min(0) + ((cols - 1) * col_stride).min(0);
        let offset = |index: i64| {
            let step = |(rest, at), &(len, stride)| (rest / len, at + rest % len * stride);
            axes.iter().fold((index, member_low - low as i64), step).1 as usize
        };
        let offsets = Some(tessal::host::collect((0..count).map(offset))?);
        Ok(Self { layout: member.with_offset(-member_low as usize), offsets })
    }
}
