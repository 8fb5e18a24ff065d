//! Arrays as batches of matrices, with NumPy's broadcasting.

use std::sync::Arc;

use tessal::{
    BatchTable, Buffer, Error, Layout, MatRef, Matrix, Queue, Result, Scalar, Structured, blas,
};

use crate::Shared;
use crate::dlpack::{Dtype, Output, Tensor, compact};

impl Tensor {
    /// Its leading axes. It must be a stack of matrices.
    pub fn stack(&self, name: &'static str) -> Result<&[i64]> {
        let axes = self.shape.len();
        let leading = axes.checked_sub(2).ok_or_else(|| {
            Error::invalid(name, format!("it has {axes} axes, and needs two or more"))
        });
        Ok(&self.shape[..leading?])
    }

    /// A vector as a column or a row, and any other array as it is.
    pub fn as_matrix(&self, is_row: bool) -> Self {
        let mut own = self.clone();
        if own.shape.len() == 1 {
            own.shape.insert(usize::from(!is_row), 1);
            own.strides.insert(usize::from(!is_row), 0);
        }
        own
    }
}

/// An input, where it lies.
pub struct Stack<T> {
    buffer: Buffer<T>,
    layout: Layout,
    table: Option<BatchTable<T>>,
}

impl<T: Scalar> Stack<T> {
    pub fn view(&self) -> Result<MatRef<'_, T>> {
        self.table
            .as_ref()
            .map_or_else(|| self.buffer.view(self.layout), |table| self.buffer.batch(table))
    }
}

/// One call, and the leading axes that its arrays share.
pub struct Call<'a> {
    pub queue: &'a Queue,
    shared: &'a Arc<Shared>,
    axes: Vec<i64>,
    device: [i32; 2],
}

/// The axes that a result keeps of its rows and columns.
pub const MATRIX: [bool; 2] = [true; 2];
pub const VECTOR: [bool; 2] = [true, false];
pub const SCALAR: [bool; 2] = [false; 2];

impl<'a> Call<'a> {
    pub fn new(shared: &'a Arc<Shared>, inputs: &[&Tensor]) -> Result<Self> {
        let mut axes = Vec::new();
        for (input, name) in inputs.iter().zip(["a", "b"]) {
            let own = input.stack(name)?;
            axes.splice(..0, std::iter::repeat_n(1, own.len().saturating_sub(axes.len())));
            for (all, &len) in
                axes.iter_mut().rev().zip(own.iter().rev()).filter(|pair| *pair.1 != 1)
            {
                if ![1, len].contains(all) {
                    return Err(Error::invalid(
                        name,
                        format!(
                            "its stack {own:?} does not broadcast with {:?}",
                            inputs[0].stack("a")?
                        ),
                    ));
                }
                *all = len;
            }
        }
        let count = axes.iter().try_fold(1i64, |count, &len| count.checked_mul(len));
        count.ok_or(Error::out_of_memory(usize::MAX))?;
        Ok(Self { queue: &shared.queue, shared, axes, device: inputs[0].device })
    }

    pub fn count(&self) -> usize {
        self.axes.iter().product::<i64>() as usize
    }

    /// An input with a member for each of the call's. If no stride leads from one to the next, it waits for a table.
    pub fn input<T: Scalar>(&self, tensor: &Tensor) -> Result<Stack<T>> {
        let (leading, count) = (tensor.shape.len() - 2, self.count());
        let pairs = || tensor.shape.iter().copied().zip(tensor.strides.iter().copied());
        let reach = |side: fn(i64, i64) -> i64, skipped| -> i64 {
            pairs().skip(skipped).map(|(len, stride)| side((len - 1).max(0) * stride, 0)).sum()
        };
        let (low, high, member_low) =
            (reach(i64::min, 0), reach(i64::max, 0), reach(i64::min, leading));
        let len = if tensor.shape.contains(&0) { 0 } else { (high - low + 1) as usize };
        let start = tensor.data.wrapping_add_signed(low as isize * size_of::<T>() as isize);
        // SAFETY: these are the array's elements, which its capsule keeps until the work has finished or is in the
        // array's own stream.
        let buffer = unsafe { Buffer::from_raw(self.queue, start, len) }?;
        let [rows, cols] = [0, 1].map(|axis| tensor.shape[leading + axis] as usize);
        let member = Layout::strided(
            rows,
            cols,
            tensor.strides[leading] as isize,
            tensor.strides[leading + 1] as isize,
        );

        // The call's axes from the last, with the array's strides.
        let strides =
            pairs().take(leading).rev().map(|(len, stride)| if len == 1 { 0 } else { stride });
        let axes = self.axes.iter().copied().rev().zip(strides.chain(std::iter::repeat(0)));
        let axes = Vec::from_iter(axes.filter(|&(len, _)| len > 1));
        if len == 0 || axes.windows(2).all(|pair| pair[1].1 == pair[0].0 * pair[0].1) {
            let layout = member
                .with_offset(-low as usize)
                .with_batch(count, axes.first().map_or(0, |axis| axis.1 as isize));
            return Ok(Stack { buffer, layout, table: None });
        }
        let offset = |index: i64| {
            let step = |(rest, at), &(len, stride)| (rest / len, at + rest % len * stride);
            axes.iter().fold((index, member_low - low), step).1 as usize
        };
        let offsets = tessal::host::collect((0..count as i64).map(offset))?;
        let table =
            BatchTable::new(self.queue, member.with_offset(-member_low as usize), &offsets)?;
        Ok(Stack { buffer, layout: member, table: Some(table) })
    }

    /// Zeros for a result, in the order that its kind of array prefers.
    pub fn room<T: Scalar>(&self, rows: usize, cols: usize) -> Result<Matrix<T>> {
        let (buffer, layout) =
            Matrix::batch_of_zeros(self.queue, rows, cols, self.count())?.into_parts();
        let by_rows = Layout::row_major(rows, cols).with_batch(self.count(), layout.batch_stride());
        Matrix::from_buffer(self.queue, buffer, if self.shared.by_rows { by_rows } else { layout })
    }

    /// A copy in such room.
    pub fn copy<'v, T: Scalar>(
        &self,
        [rows, cols]: [usize; 2],
        from: impl Into<Structured<'v, T>>,
    ) -> Result<Matrix<T>> {
        let mut room = self.room(rows, cols)?;
        blas::copy(self.queue, from, room.view_mut()).map(|()| room)
    }

    pub fn output<T: Scalar>(&self, matrix: Matrix<T>, kept: [bool; 2]) -> Output {
        self.typed_output(matrix, kept, Dtype::of(T::PRECISION))
    }

    /// Integers from the host, so many for each member.
    pub fn integers(&self, len: usize, values: &[usize], kept: [bool; 2]) -> Result<Output> {
        let bits = tessal::host::collect(values.iter().map(|&value| f64::from_bits(value as u64)))?;
        let matrix = Matrix::batch_from_column_major(self.queue, len, 1, self.count(), &bits)?;
        Ok(self.typed_output(matrix, kept, Dtype::INT64))
    }

    fn typed_output<T: Scalar>(&self, matrix: Matrix<T>, kept: [bool; 2], dtype: Dtype) -> Output {
        let (buffer, layout) = matrix.into_parts();
        let (mut shape, mut strides) =
            (self.axes.clone(), compact(&self.axes, layout.batch_stride() as i64));
        let own = [(layout.rows(), layout.row_stride()), (layout.cols(), layout.col_stride())];
        for ((len, stride), _) in own.into_iter().zip(kept).filter(|pair| pair.1) {
            shape.push(len as i64);
            strides.push(stride as i64);
        }
        let tensor = Tensor { data: buffer.as_raw(), device: self.device, dtype, shape, strides };
        // The consumer's later work is in the queue's stream, which the pool must be able to follow.
        Output(Arc::new((tensor, Box::new((buffer, self.shared.clone())))))
    }
}
