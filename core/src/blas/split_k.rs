//! A product with few outputs and a long sum, as a batch of shorter sums that fills the device.
//!
//! The partial sums are added by a second product, in a fixed order, so the bits are reproducible.

use super::fill;
use crate::op::{Gemm, Operand, Operation, Value};
use crate::tuning::driver_param;
use crate::view::Structure;
use crate::{Layout, Matrix, Queue, Result, Scalar};

/// Parts start on multiples of this, which keeps them as aligned as the whole.
const GRAIN: usize = 16;

/// The depth of the parts, if the table asks for the sum to be split.
pub(super) fn depth(queue: &Queue, op: &Gemm) -> Option<usize> {
    let (precision, shape) = (op.precision(), op.shape());
    // Partial sums of halves would be rounded to halves.
    let suits = shape.batch == 1 && op.c.structure == Structure::General && !precision.is_half();
    if !suits || shape.k < 2 * GRAIN || op.alpha.is(0.0) {
        return None;
    }
    let param = |name| driver_param(queue, "gemm", precision, shape, name);
    let parts = param("spread")?
        .checked_div(shape.m * shape.n)?
        .min(shape.k / param("least_depth")?.max(GRAIN));
    (parts > 1).then(|| shape.k.div_ceil(parts).next_multiple_of(GRAIN))
}

pub(super) fn multiply<T: Scalar>(queue: &Queue, op: Gemm, depth: usize) -> Result<()> {
    let (m, n, k) = (op.c.rows(), op.c.cols(), op.a.cols());
    let (whole, parts) = (k / depth, k.div_ceil(depth));
    let mut sums = Matrix::<T>::scratch(queue, m, n, parts)?;
    let mut ones = Matrix::<T>::scratch(queue, parts, 1, 1)?;
    let placed = |operand: &Operand, layout| Operand { layout, ..operand.clone() };

    // S(p) = A(:, part p) B(part p, :), for the whole parts and then for any short one
    for (members, depth_of_each) in [(0..whole, depth), (whole..parts, k % depth)] {
        let inner = members.start * depth..members.start * depth + depth_of_each;
        let cut = |a: &Operand| -> Result<_> {
            let step = a.layout.col_stride().wrapping_mul(depth as isize);
            Ok(placed(
                a,
                a.layout.block(0..a.rows(), inner.clone())?.with_batch(members.len(), step),
            ))
        };
        let (a, b) = (cut(&op.a)?, cut(&op.b.transpose())?.transpose());
        let c = sums.view_mut().members(members)?.operand();
        queue.launch(Gemm::new(Value::ONE, a, b, Value::ZERO, c))?;
    }

    // C(:, j) = α [S(0)(:, j) S(1)(:, j) …] 1 + β C(:, j), as a batch over j
    fill(queue, T::ONE, ones.view_mut())?;
    let repeated = |operand: &Operand| placed(operand, operand.layout.with_batch(n, 0));
    let [alpha, beta] = [op.alpha, op.beta].map(|value| match value {
        Value::Device(operand) => Value::Device(repeated(&operand)),
        host => host,
    });
    let columns = Layout::strided(m, parts, 1, (m * n) as isize).with_batch(n, m as isize);
    let c = op.c.layout.block(0..m, 0..1)?.with_batch(n, op.c.layout.col_stride());
    let (a, b) = (placed(&sums.view().operand(), columns), repeated(&ones.view().operand()));
    queue.launch(Gemm::new(alpha, a, b, beta, placed(&op.c, c)))
}
