//! Input arrays as batches of matrices, with NumPy's broadcasting and with no copy.

use tessal::{BatchTable, Buffer, Error, Layout, MatRef, Queue, Result, Scalar};

use crate::dlpack::Tensor;

impl Tensor {
    /// Returns the lengths of the axes before the last two, or refuses an array that has fewer than
    /// two.
    pub fn stack(&self, name: &'static str) -> Result<&[i64]> {
        let axes = self.shape.len();
        let leading = axes.checked_sub(2).ok_or_else(|| {
            Error::invalid(name, format!("it has {axes} axes, and needs two or more"))
        });
        Ok(&self.shape[..leading?])
    }

    /// Returns a vector as a matrix of one row, and any other array as it is.
    pub fn vector_as_row(&self) -> Self {
        self.with_unit_axis(0)
    }

    /// Returns a vector as a matrix of one column, and any other array as it is.
    pub fn vector_as_column(&self) -> Self {
        self.with_unit_axis(1)
    }

    fn with_unit_axis(&self, axis: usize) -> Self {
        let mut matrix = self.clone();
        if matrix.shape.len() == 1 {
            matrix.shape.insert(axis, 1);
            matrix.strides.insert(axis, 0);
        }
        matrix
    }
}

/// An input array as a batch of matrices, in the caller's memory.
pub struct Stack<T> {
    buffer: Buffer<T>,
    layout: Layout,
    table: Option<BatchTable<T>>,
}

impl<T: Scalar> Stack<T> {
    /// Wraps an array with a member for each index of the call's `axes`. If no one stride leads from
    /// each member to the next, it uploads a table of offsets, and so waits.
    pub fn new(queue: &Queue, axes: &[i64], tensor: &Tensor) -> Result<Self> {
        let Placement { lowest, len, layout, offsets } = Placement::new(axes, tensor)?;
        let start = tensor.data.wrapping_add_signed(lowest * size_of::<T>() as isize);
        // SAFETY: these are the array's elements, which its capsule keeps until the work has finished
        // or is in the array's stream.
        let buffer = unsafe { Buffer::from_raw(queue, start, len) }?;
        let table = offsets.map(|offsets| BatchTable::new(queue, layout, &offsets)).transpose()?;
        Ok(Self { buffer, layout, table })
    }

    pub fn view(&self) -> Result<MatRef<'_, T>> {
        self.table
            .as_ref()
            .map_or_else(|| self.buffer.view(self.layout), |table| self.buffer.batch(table))
    }
}

/// Where the members of a broadcast array lie. It counts elements, and so suits any element type.
struct Placement {
    /// The offset of the array's lowest element from its first, which negative strides make negative.
    lowest: isize,
    /// The number of elements from the lowest to the highest.
    len: usize,
    /// The layout of the whole batch, or of one member if there are `offsets`.
    layout: Layout,
    /// Each member's offset, if the members are no constant stride apart.
    offsets: Option<Vec<usize>>,
}

impl Placement {
    /// Broadcasts the leading axes of `tensor` to `call_axes`.
    fn new(call_axes: &[i64], tensor: &Tensor) -> Result<Self> {
        let leading = tensor.shape.len() - 2;
        let count = call_axes.iter().product::<i64>();
        let tensor_axes = || tensor.shape.iter().copied().zip(tensor.strides.iter().copied());
        // The lowest or the highest offset that the axes after `skipped` reach.
        let reach = |extreme: fn(i64, i64) -> i64, skipped| -> i64 {
            let ends = tensor_axes().skip(skipped).map(|(len, stride)| (len - 1).max(0) * stride);
            ends.map(|end| extreme(end, 0)).sum()
        };
        let (low, high) = (reach(i64::min, 0), reach(i64::max, 0));
        let member_low = reach(i64::min, leading);
        let lowest = low as isize;
        let len = if tensor.shape.contains(&0) { 0 } else { (high - low + 1) as usize };
        let [rows, cols] = [0, 1].map(|axis| tensor.shape[leading + axis] as usize);
        let [row_stride, col_stride] = [0, 1].map(|axis| tensor.strides[leading + axis] as isize);
        let member = Layout::strided(rows, cols, row_stride, col_stride);

        // The length of each of the call's axes from the last, with the array's stride along it.
        let strides = tensor_axes()
            .take(leading)
            .rev()
            .map(|(len, stride)| if len == 1 { 0 } else { stride });
        let axes = call_axes.iter().copied().rev().zip(strides.chain(std::iter::repeat(0)));
        let axes = Vec::from_iter(axes.filter(|&(len, _)| len > 1));
        let is_one_stride =
            axes.array_windows().all(|&[(len, stride), (_, next)]| next == len * stride);
        if len == 0 || is_one_stride {
            let batch_stride = axes.first().map_or(0, |&(_, stride)| stride as isize);
            let layout = member.with_offset(-low as usize).with_batch(count as usize, batch_stride);
            return Ok(Self { lowest, len, layout, offsets: None });
        }
        let offset = |index: i64| {
            let step = |(rest, at), &(len, stride)| (rest / len, at + rest % len * stride);
            axes.iter().fold((index, member_low - low), step).1 as usize
        };
        let offsets = Some(tessal::host::collect((0..count).map(offset))?);
        Ok(Self { lowest, len, layout: member.with_offset(-member_low as usize), offsets })
    }
}
