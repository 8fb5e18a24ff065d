//! One call of a routine: the stack shape to which its inputs broadcast, and the making of its
//! results.

use std::sync::Arc;

use tessal::{Error, Layout, Matrix, Queue, Result, Scalar, Structured, blas};

use crate::QueueState;
use crate::dlpack::{Dtype, Output, Tensor, row_major_strides};
use crate::stack::Stack;

/// The queue of one call, and the leading `axes` to which its inputs broadcast.
pub struct Call<'a> {
    pub queue: &'a Queue,
    state: &'a Arc<QueueState>,
    axes: Vec<i64>,
}

/// Which of a matrix's two axes a result has in Python. An axis that is dropped has length one.
#[derive(Clone, Copy)]
pub struct KeptAxes {
    pub rows: bool,
    pub cols: bool,
}

pub const MATRIX: KeptAxes = KeptAxes { rows: true, cols: true };
pub const VECTOR: KeptAxes = KeptAxes { rows: true, cols: false };
pub const SCALAR: KeptAxes = KeptAxes { rows: false, cols: false };

impl<'a> Call<'a> {
    /// Broadcasts the leading axes of the inputs, which errors call `a` and `b`.
    pub fn new(state: &'a Arc<QueueState>, inputs: &[&Tensor]) -> Result<Self> {
        let mut axes = Vec::new();
        for (input, name) in inputs.iter().zip(["a", "b"]) {
            let leading = input.stack(name)?;
            axes.splice(..0, std::iter::repeat_n(1, leading.len().saturating_sub(axes.len())));
            for (common, &len) in
                axes.iter_mut().rev().zip(leading.iter().rev()).filter(|pair| *pair.1 != 1)
            {
                if ![1, len].contains(common) {
                    return Err(Error::invalid(
                        name,
                        format!(
                            "its stack {leading:?} does not broadcast with {:?}",
                            inputs[0].stack("a")?
                        ),
                    ));
                }
                *common = len;
            }
        }
        let count = axes.iter().try_fold(1i64, |count, &len| count.checked_mul(len));
        count.ok_or(Error::out_of_memory(usize::MAX))?;
        Ok(Self { queue: &state.queue, state, axes })
    }

    /// Returns the number of members in the call's batch.
    pub fn count(&self) -> usize {
        self.axes.iter().product::<i64>() as usize
    }

    /// Wraps an input as a batch with a member for each of the call's.
    pub fn input<T: Scalar>(&self, tensor: &Tensor) -> Result<Stack<T>> {
        Stack::new(self.queue, &self.axes, tensor)
    }

    /// Allocates a batch of zeros for a result, by rows or by columns as the queue's library
    /// prefers.
    pub fn zeros<T: Scalar>(&self, rows: usize, cols: usize) -> Result<Matrix<T>> {
        let (buffer, layout) =
            Matrix::batch_of_zeros(self.queue, rows, cols, self.count())?.into_parts();
        let by_rows = Layout::row_major(rows, cols).with_batch(self.count(), layout.batch_stride());
        Matrix::from_buffer(self.queue, buffer, if self.state.by_rows { by_rows } else { layout })
    }

    /// Copies a view into a batch from [`zeros`](Self::zeros).
    pub fn copy<'v, T: Scalar>(
        &self,
        [rows, cols]: [usize; 2],
        from: impl Into<Structured<'v, T>>,
    ) -> Result<Matrix<T>> {
        let mut copy = self.zeros(rows, cols)?;
        blas::copy(self.queue, from, copy.view_mut()).map(|()| copy)
    }

    /// Hands a batch to Python as a result, with no copy.
    pub fn output<T: Scalar>(&self, matrix: Matrix<T>, kept: KeptAxes) -> Output {
        self.typed_output(matrix, kept, Dtype::of(T::PRECISION))
    }

    /// Uploads a result of `int64`, with `len` values for each member. They travel as the bits of
    /// `f64`, since a matrix cannot hold integers.
    pub fn integers(&self, len: usize, values: &[usize], kept: KeptAxes) -> Result<Output> {
        let bits = tessal::host::collect(values.iter().map(|&value| f64::from_bits(value as u64)))?;
        let matrix = Matrix::batch_from_column_major(self.queue, len, 1, self.count(), &bits)?;
        Ok(self.typed_output(matrix, kept, Dtype::INT64))
    }

    /// Hands a batch to Python as a result whose elements are read as `dtype`.
    fn typed_output<T: Scalar>(&self, matrix: Matrix<T>, kept: KeptAxes, dtype: Dtype) -> Output {
        let (buffer, layout) = matrix.into_parts();
        let tensor = self.describe(buffer.as_raw(), layout, kept, dtype);
        // The consumer's later work is in the queue's stream, so the result keeps the queue alive for the pool to follow.
        Output::new(tensor, (buffer, self.state.clone()))
    }

    /// Describes a result's memory as an array with the call's leading axes.
    fn describe(&self, data: usize, layout: Layout, kept: KeptAxes, dtype: Dtype) -> Tensor {
        let (mut shape, mut strides) =
            (self.axes.clone(), row_major_strides(&self.axes, layout.batch_stride() as i64));
        let matrix_axes =
            [(layout.rows(), layout.row_stride()), (layout.cols(), layout.col_stride())];
        for ((len, stride), _) in
            matrix_axes.into_iter().zip([kept.rows, kept.cols]).filter(|&(_, is_kept)| is_kept)
        {
            shape.push(len as i64);
            strides.push(stride as i64);
        }
        Tensor { data, device: self.state.device, dtype, shape, strides }
    }
}
