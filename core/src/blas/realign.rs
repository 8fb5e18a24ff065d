//! A product whose inputs are first copied to where a kernel that needs them aligned can read them.

use crate::op::{CopyMatrix, Gemm, Operand, Operation};
use crate::tuning::driver_param;
use crate::{Matrix, Queue, Result, Scalar};

/// Enqueues a product, from copies of the inputs that lack any alignment that the table asks for.
pub(super) fn multiply<T: Scalar>(queue: &Queue, mut op: Gemm) -> Result<()> {
    let routine = if op.tf32 { "gemm_tf32" } else { "gemm" };
    let bytes = driver_param(queue, routine, op.precision(), op.shape(), "align");
    let mut copies = [None, None];
    if let Some(grain @ 2..) = bytes.map(|bytes| bytes / size_of::<T>()) {
        // Tensor cores transpose only halves, so the lines of TF32 run along the sum.
        let down = match op.tf32 {
            true => [false, true],
            false => [&op.a, &op.b].map(Operand::runs_down_columns),
        };
        for ((input, down), copy) in [&mut op.a, &mut op.b].into_iter().zip(down).zip(&mut copies) {
            *copy = realign::<T>(queue, input, down, grain)?;
        }
    }
    match op.tf32 {
        true if queue.offer(op.clone(), false)? => Ok(()),
        true => multiply::<T>(queue, Gemm { tf32: false, ..op }),
        false => queue.launch(op),
    }
}

/// Points `input` at a copy, unless its lines are contiguous and start on multiples of `grain`. They
/// are its columns if they run `down`.
fn realign<T: Scalar>(
    queue: &Queue,
    input: &mut Operand,
    down: bool,
    grain: usize,
) -> Result<Option<Matrix<T>>> {
    if input.is_empty() {
        return Ok(None);
    }
    let mut from = if down { input.clone() } else { input.transpose() };
    let (layout, count, strided) = (from.layout, from.count(), from.offsets.is_none());
    let own = if strided && layout.batch_stride() == 0 { 1 } else { count };
    let steps = [
        from.address(0) / size_of::<T>(),
        layout.col_stride() as usize,
        layout.batch_stride() as usize * usize::from(own > 1),
    ];
    if strided && layout.row_stride() == 1 && steps.iter().all(|step| step.is_multiple_of(grain)) {
        return Ok(None);
    }
    from.layout = layout.members(0..own)?;
    let mut copy = Matrix::scratch(queue, from.rows().next_multiple_of(grain), from.cols(), own)?;
    let to = copy.view_mut().split_rows(from.rows())?.0;
    queue.launch(CopyMatrix { from, to: to.operand() })?;
    let aligned = to.into_ref().broadcast("input", count)?.operand();
    *input = if down { aligned } else { aligned.transpose() };
    Ok(Some(copy))
}
