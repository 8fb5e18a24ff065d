//! A product whose inputs are first copied, if the backend's fastest kernel needs them aligned.

use super::parameters::{GEMM, GEMM_TF32};
use crate::backend::{Operand, Operation};
use crate::base::Result;
use crate::routines::blas3::op::Gemm;
use crate::routines::elementwise::op::CopyMatrix;
use crate::runtime::{AnyMatrix, Queue};

/// Enqueues a product, from copies of any inputs that lack the alignment that the table asks for. A
/// product in TF32 that the backend declines is made in full `f32`.
pub(super) fn multiply_aligned(queue: &Queue, mut op: Gemm) -> Result<()> {
    let (precision, shape) = (op.precision(), op.shape());
    let bytes = match op.tf32 {
        true => queue.parameters(&GEMM_TF32, precision, shape).align,
        false => queue.parameters(&GEMM, precision, shape).align,
    };
    let alignment = bytes / precision.bytes();
    // Tensor cores transpose only halves, so the lines of TF32 must run along the sum.
    let a_by_columns = !op.tf32 && op.a.runs_down_columns();
    let b_by_columns = op.tf32 || op.b.runs_down_columns();
    let _copy_of_a = realign(queue, &mut op.a, a_by_columns, alignment)?;
    let _copy_of_b = realign(queue, &mut op.b, b_by_columns, alignment)?;
    match op.tf32 {
        true if queue.offer(op.clone())? => Ok(()),
        true => multiply_aligned(queue, Gemm { tf32: false, ..op }),
        false => queue.launch(op),
    }
}

/// Points `input` at a copy, which it returns, unless its lines are contiguous and start on
/// multiples of `alignment` elements. The lines are its columns if `by_columns`, and else its rows.
fn realign(
    queue: &Queue,
    input: &mut Operand,
    by_columns: bool,
    alignment: usize,
) -> Result<Option<AnyMatrix>> {
    if alignment < 2 || input.is_empty() {
        return Ok(None);
    }
    let mut from = if by_columns { input.clone() } else { input.transpose() };
    let (layout, count, is_strided) = (from.layout, from.count(), from.offsets.is_none());
    let distinct_members = if is_strided && layout.batch_stride() == 0 { 1 } else { count };
    let starts = [
        from.address(0) / from.element.bytes(),
        layout.col_stride() as usize,
        layout.batch_stride() as usize * usize::from(distinct_members > 1),
    ];
    if is_strided
        && layout.row_stride() == 1
        && starts.iter().all(|start| start.is_multiple_of(alignment))
    {
        return Ok(None);
    }
    from.layout = layout.members(0..distinct_members)?;
    let mut scratch = queue.scratch(
        from.precision(),
        from.rows().next_multiple_of(alignment),
        from.cols(),
        distinct_members,
    )?;
    let mut to = scratch.view_mut().top(from.rows())?;
    queue.launch(CopyMatrix { from, to: to.output() })?;
    let aligned = to.into_ref().broadcast("input", count)?.operand();
    *input = if by_columns { aligned } else { aligned.transpose() };
    Ok(Some(scratch))
}
