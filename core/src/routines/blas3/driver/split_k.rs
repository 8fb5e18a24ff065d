//! Split-K: a product with few outputs and a long sum, as a batch of shorter sums that fills the
//! device.
//!
//! The partial sums are added by a second product, in a fixed order, so the bits are reproducible.

use super::parameters::GEMM;
use super::realign::multiply_aligned;
use crate::backend::{Operand, Operation, Output, Value};
use crate::base::{Layout, Result, Structure, c64};
use crate::routines::blas2::op::Gemv;
use crate::routines::blas3::op::Gemm;
use crate::routines::elementwise::driver::{convert_stored, fill};
use crate::runtime::{AnyRef, Queue};

/// Parts start on multiples of this many terms, which keeps them as aligned as the whole.
pub(super) const PART_ALIGNMENT: usize = 16;

/// The most parts that are added by gemm, in one running sum. More are added by gemv, whose sums
/// are blocked.
const FEW_PARTS: usize = 256;

/// A sum as several parts of one depth, and a shorter or longer remainder.
#[derive(Clone, Copy)]
pub(super) struct SplitK {
    /// The terms in each full part.
    pub depth: usize,
    full_parts: usize,
}

impl SplitK {
    /// The split that the table asks for, if any.
    pub fn tuned(queue: &Queue, op: &Gemm) -> Option<Self> {
        let shape = op.shape();
        if shape.batch != 1 || shape.k < 2 * PART_ALIGNMENT || may_have_no_product(op) {
            return None;
        }
        let parameters = queue.parameters(&GEMM, op.precision(), shape);
        let most_by_scratch = parameters.partial_outputs?.checked_div(shape.m * shape.n)?;
        let parts = most_by_scratch.min(shape.k / parameters.least_depth?.max(PART_ALIGNMENT));
        // A staged `C` takes its `β` with the remainder, so there must be one.
        let (k, depth) = (shape.k - usize::from(is_staged(op)), shape.k.checked_div(parts)?);
        // The remainder runs after the full parts, so the time goes with the sum of the two depths.
        [depth / PART_ALIGNMENT * PART_ALIGNMENT, (depth + 1).next_multiple_of(PART_ALIGNMENT)]
            .map(|depth| Self { depth, full_parts: parts.min(k / depth) })
            .into_iter()
            .filter(|split| split.full_parts > 1)
            .min_by_key(|split| split.depth + shape.k - split.full_parts * split.depth)
    }

    /// The split of each member into parts of a depth that is well under the whole, if the product
    /// can be split.
    pub fn at_depth(op: &Gemm, depth: usize) -> Option<Self> {
        let full_parts = (op.a.cols() - usize::from(is_staged(op))) / depth;
        (!may_have_no_product(op)).then_some(Self { depth, full_parts })
    }

    /// Enqueues a product of one member.
    pub fn multiply(self, queue: &Queue, op: Gemm) -> Result<()> {
        let Self { depth, full_parts } = self;
        let (remainder, is_staged) = (op.a.cols() - full_parts * depth, is_staged(&op));
        let parts = full_parts + usize::from(remainder > 0);
        let mut sums = queue.scratch(op.precision().acc(), op.c.rows(), op.c.cols(), parts)?;
        let (alpha, last_beta) = match is_staged {
            true => (op.alpha.clone(), op.beta.clone()),
            false => (Value::ONE, Value::ZERO),
        };
        // S(p) = A(:, part p) B(part p, :). If C is staged, S(p) has the factor α, and the last one
        // also has β C.
        for (members, len, beta) in
            [(0..full_parts, depth, Value::ZERO), (full_parts..parts, remainder, last_beta)]
        {
            let terms = members.start * depth..members.start * depth + len;
            let parts_of = |a: &Operand| -> Result<_> {
                let step = a.layout.col_stride().wrapping_mul(depth as isize);
                let first = a.layout.block(0..a.rows(), terms.clone())?;
                Ok(a.with_layout(first.with_batch(members.len(), step)))
            };
            let (a, b) = (parts_of(&op.a)?, parts_of(&op.b.transpose())?.transpose());
            let c = sums.view_mut().members(members)?.output().with_structure(op.c.structure);
            if !beta.is(0.0) {
                convert_stored(queue, op.c.to_input(), c.clone())?;
            }
            multiply_aligned(queue, Gemm { alpha: alpha.clone(), a, b, beta, c, ..op })?;
        }
        if !is_staged {
            return add_parts(queue, op.alpha, sums.view(), op.beta, &op.c);
        }
        let total = sums.view_mut().members(full_parts..parts)?.output();
        add_parts(queue, Value::ONE, sums.view().members(0..full_parts)?, Value::ONE, &total)?;
        convert_stored(queue, total.to_input(), op.c)
    }
}

/// Whether `C` is staged: the total is formed in scratch, and then copied to `C`. The parts cannot
/// be added straight into a triangle, or into halves.
fn is_staged(op: &Gemm) -> bool {
    op.c.structure != Structure::General || op.c.precision().is_half()
}

/// Whether `α` is or may be zero where that rules out a split. `C` must then stay untouched, and a
/// staged `C` is always rewritten.
fn may_have_no_product(op: &Gemm) -> bool {
    op.alpha.is(0.0) || is_staged(op) && matches!(op.alpha, Value::Device(_))
}

/// `C(:, j) = α [S(0)(:, j) S(1)(:, j) …] 1 + β C(:, j)`, as a batch over the columns `j`. The
/// members of `sums` are the `S(p)`.
fn add_parts(queue: &Queue, alpha: Value, sums: AnyRef, beta: Value, c: &Output) -> Result<()> {
    let (m, n, parts) = (sums.rows(), sums.cols(), sums.count());
    let mut ones = queue.scratch(sums.precision(), parts, 1, 1)?;
    fill(queue, c64::ONE, ones.view_mut())?;
    let for_each_column = |operand: &Operand| operand.with_layout(operand.layout.with_batch(n, 0));
    let [alpha, beta] = [alpha, beta].map(|value| match value {
        Value::Device(operand) => Value::Device(for_each_column(&operand)),
        on_host => on_host,
    });
    let columns = Layout::strided(m, parts, 1, (m * n) as isize).with_batch(n, m as isize);
    let (a, b) = (sums.operand().with_layout(columns), for_each_column(&ones.view().operand()));
    let c = c.with_layout(c.layout.block(0..m, 0..1)?.with_batch(n, c.layout.col_stride()));
    match parts {
        ..=FEW_PARTS => queue.launch(Gemm::new(alpha, a, b, beta, c)),
        _ => queue.launch(Gemv { alpha, a, x: b, beta, y: c }),
    }
}
