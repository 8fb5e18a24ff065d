//! One call of a routine: its arrays, as the views, pivots and status that Tessal takes.

use tessal::lapack::{Pivots, Status};
use tessal::{Buffer, Error, Precision, Queue, Result, Scalar};

use crate::stack::{Stack, buffer_of};
use crate::tensor::{Dtype, Tensor, row_major_strides};

/// The arrays of one call, all of which the queue's device can reach.
///
/// The caller has allocated the outputs. Their first `stack_axes` are the call's stack, to which the
/// inputs broadcast.
pub struct Call<'a> {
    pub queue: &'a Queue,
    pub inputs: &'a [Tensor],
    pub outputs: &'a [Tensor],
    pub stack_axes: usize,
    /// Whether the caller is about to wait for the results, so that a routine may as well.
    pub may_wait: bool,
}

/// Finds an array of a type.
fn typed(all: &[Tensor], index: usize, dtype: Dtype) -> Result<&Tensor> {
    let tensor = all.get(index).filter(|tensor| tensor.dtype == dtype);
    tensor.ok_or_else(|| Error::invalid("arrays", "one is missing or has the wrong type"))
}

impl Call<'_> {
    /// The precision of the first input, which decides those of the other arrays.
    pub fn precision(&self) -> Option<Precision> {
        self.inputs.first()?.dtype.precision()
    }

    /// The lengths of the stack's axes.
    pub fn axes(&self) -> &[i64] {
        self.outputs.first().and_then(|first| first.shape.get(..self.stack_axes)).unwrap_or(&[])
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.axes().iter().product::<i64>() as usize
    }

    /// Wraps an input whose members have so many axes.
    pub fn input<T: Scalar>(&self, index: usize, member_axes: usize) -> Result<Stack<T>> {
        Stack::new(
            self.queue,
            self.axes(),
            typed(self.inputs, index, Dtype::of(T::PRECISION))?,
            member_axes,
        )
    }

    /// Wraps an input whose members are matrices.
    pub fn matrix<T: Scalar>(&self, index: usize) -> Result<Stack<T>> {
        self.input(index, 2)
    }

    /// Wraps an input of `int32` as the bits of `f32`, since a view holds no integers.
    pub fn integers(&self, index: usize, member_axes: usize) -> Result<Stack<f32>> {
        Stack::new(self.queue, self.axes(), typed(self.inputs, index, Dtype::INT32)?, member_axes)
    }

    /// Wraps an output.
    pub fn output<T: Scalar>(&self, index: usize) -> Result<Stack<T>> {
        self.output_as(typed(self.outputs, index, Dtype::of(T::PRECISION))?)
    }

    /// Wraps an output of `int32`, as [`integers`](Self::integers) does an input.
    pub fn integer_output(&self, index: usize) -> Result<Stack<f32>> {
        self.output_as(typed(self.outputs, index, Dtype::INT32)?)
    }

    fn output_as<T: Scalar>(&self, tensor: &Tensor) -> Result<Stack<T>> {
        Stack::new(
            self.queue,
            self.axes(),
            tensor,
            tensor.shape.len().wrapping_sub(self.stack_axes),
        )
    }

    /// The memory of an output of `int32`, which must have no gaps.
    pub fn integer_buffer(&self, index: usize) -> Result<Buffer<f32>> {
        let tensor = typed(self.outputs, index, Dtype::INT32)?;
        let mut axes =
            tensor.shape.iter().zip(&tensor.strides).zip(row_major_strides(&tensor.shape, 1));
        match tensor.shape.contains(&0)
            || axes.all(|((&len, &stride), dense)| len == 1 || stride == dense)
        {
            true => buffer_of(self.queue, tensor),
            false => Err(Error::invalid("arrays", "an output of integers has gaps")),
        }
    }

    /// The pivots that a factorization writes to an output.
    pub fn pivots(&self, index: usize) -> Result<Pivots> {
        let buffer = self.integer_buffer(index)?;
        let steps = self.outputs[index].shape.last().map_or(0, |&len| len as usize);
        Pivots::in_buffer(buffer, steps, self.count())
    }

    /// The status, which is the last output of a routine that can fail.
    pub fn status(&self) -> Result<Status> {
        Status::in_buffer(self.integer_buffer(self.outputs.len().wrapping_sub(1))?)
    }
}
