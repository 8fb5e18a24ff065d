//! A product whose sums are too long for one accumulator, as products with short ones.
//!
//! In `f32` a running sum of ones stops at 2²⁴, and one of other terms loses digits long before.

use super::copy::convert_stored;
use super::realign;
use super::split_k::{GRAIN, Split};
use crate::op::{Gemm, Operand, Value};
use crate::{Matrix, Queue, Result, Scalar};

/// The fewest terms of a part.
const LEAST_DEPTH: usize = 1024;
/// The partial sums of all parts take at most this share of the elements of the larger input.
const SCRATCH_SHARE: usize = 32;

/// The terms that each part of a product's sums should have, if they are too long to be left whole.
pub(super) fn depth(op: &Gemm) -> Option<usize> {
    let (k, side) = (op.a.cols(), op.c.rows().min(op.c.cols()));
    let depth = LEAST_DEPTH.max(SCRATCH_SHARE * side);
    let has_terms = !op.alpha.is(0.0) && !op.c.is_empty();
    (has_terms && k > Gemm::LONGEST_SUM && k > 2 * depth).then_some(depth)
}

/// Enqueues a product in parts of a [`depth`]. A batch has one axis, which goes to the parts or to the members,
/// whichever are more.
pub(super) fn multiply<T: Scalar>(queue: &Queue, op: Gemm, depth: usize) -> Result<()> {
    let count = op.c.count();
    match Split::at_depth(&op, depth) {
        Some(split) if count <= op.a.cols() / depth => {
            (0..count).try_for_each(|member| split.multiply::<T>(queue, op.alone(member)))
        }
        _ => in_turns::<T>(queue, op, depth),
    }
}

/// Adds each part to `C` in turn. No part has fewer terms than there are parts.
fn in_turns<T: Scalar>(queue: &Queue, op: Gemm, depth: usize) -> Result<()> {
    let (k, c) = (op.a.cols(), &op.c);
    let depth = depth.max(k.isqrt().next_multiple_of(GRAIN));
    let add_into = |c: &Operand| {
        (0..k).step_by(depth).try_for_each(|first| {
            let cut = |a: &Operand| -> Result<_> {
                let layout = a.layout.block(0..a.rows(), first..k.min(first + depth))?;
                Ok(Operand { layout, ..a.clone() })
            };
            let (a, b) = (cut(&op.a)?, cut(&op.b.transpose())?.transpose());
            let beta = if first == 0 { op.beta.clone() } else { Value::ONE };
            realign::multiply::<T>(queue, Gemm { a, b, beta, c: c.clone(), ..op.clone() })
        })
    };
    if !c.precision().is_half() {
        return add_into(c);
    }
    // Halves are rounded once.
    let mut sums = Matrix::<T::Acc>::scratch(queue, c.rows(), c.cols(), c.count())?;
    let wide = Operand { structure: c.structure, ..sums.view_mut().operand() };
    convert_stored(queue, c.clone(), wide.clone())?;
    add_into(&wide)?;
    convert_stored(queue, wide, c.clone())
}
