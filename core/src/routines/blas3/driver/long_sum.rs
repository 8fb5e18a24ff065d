//! A product whose sums are too long for one accumulator, as several products with short sums.
//!
//! In `f32` a running sum of ones stops at 2²⁴, and a sum of other terms loses digits long before.

use super::realign::multiply_aligned;
use super::split_k::{PART_ALIGNMENT, SplitK};
use crate::backend::{Operand, Output, Value};
use crate::base::Result;
use crate::routines::blas3::op::Gemm;
use crate::routines::elementwise::driver::convert_stored;
use crate::runtime::Queue;

/// The fewest terms of a part.
const LEAST_DEPTH: usize = 1024;

/// The partial sums of all parts take at most one in this many of the elements of the larger input.
const SCRATCH_SHARE: usize = 32;

/// The terms that each part of a product's sums should have, if the sums are too long to be left
/// whole.
pub(super) fn long_sum_depth(op: &Gemm) -> Option<usize> {
    let (k, shorter_side) = (op.a.cols(), op.c.rows().min(op.c.cols()));
    let depth = LEAST_DEPTH.max(SCRATCH_SHARE * shorter_side);
    let has_terms = !op.alpha.is(0.0) && !op.c.is_empty();
    (has_terms && k > Gemm::LONGEST_SUM && k > 2 * depth).then_some(depth)
}

/// Enqueues a product in parts of [`long_sum_depth`] terms. A batch has one axis, which goes to the
/// parts or to the members, whichever are more.
pub(super) fn multiply_long_sum(queue: &Queue, op: Gemm, depth: usize) -> Result<()> {
    let count = op.c.count();
    match SplitK::at_depth(&op, depth) {
        Some(split) if count <= op.a.cols() / depth => {
            (0..count).try_for_each(|member| split.multiply(queue, op.for_member(member)))
        }
        _ => add_parts_in_turn(queue, op, depth),
    }
}

/// Adds each part to `C` in turn. No part has fewer terms than there are parts.
fn add_parts_in_turn(queue: &Queue, op: Gemm, depth: usize) -> Result<()> {
    let k = op.a.cols();
    let depth = depth.max(k.isqrt().next_multiple_of(PART_ALIGNMENT));
    accumulate_unrounded(queue, &op.c, &|c| {
        (0..k).step_by(depth).try_for_each(|first| {
            let columns_of = |a: &Operand| -> Result<_> {
                Ok(a.with_layout(a.layout.block(0..a.rows(), first..k.min(first + depth))?))
            };
            let (a, b) = (columns_of(&op.a)?, columns_of(&op.b.transpose())?.transpose());
            let beta = if first == 0 { op.beta.clone() } else { Value::ONE };
            multiply_aligned(queue, Gemm { a, b, beta, c: c.clone(), ..op.clone() })
        })
    })
}

/// Lets `accumulate` add several products to `c`. If `c` holds halves, the products go to a copy in
/// `f32`, so that each element is rounded once and nothing that they cancel is lost.
pub(super) fn accumulate_unrounded(
    queue: &Queue,
    c: &Output,
    accumulate: &dyn Fn(&Output) -> Result<()>,
) -> Result<()> {
    if !c.precision().is_half() {
        return accumulate(c);
    }
    let mut sums = queue.scratch(c.precision().acc(), c.rows(), c.cols(), c.count())?;
    let wide = sums.view_mut().output().with_structure(c.structure);
    convert_stored(queue, c.to_input(), wide.clone())?;
    accumulate(&wide)?;
    convert_stored(queue, wide.to_input(), c.clone())
}
