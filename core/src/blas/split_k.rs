//! A product with few outputs and a long sum, as a batch of shorter sums that fills the device.
//!
//! The partial sums are added by a second product, in a fixed order, so the bits are reproducible.

use super::copy::convert_stored;
use super::{fill, realign};
use crate::op::{Gemm, Gemv, Operand, Operation, Value};
use crate::tuning::driver_param;
use crate::view::Structure;
use crate::{Layout, MatRef, Matrix, Queue, Result, Scalar};

/// Parts start on multiples of this, which keeps them as aligned as the whole.
pub(super) const GRAIN: usize = 16;

/// The most parts that are added in one running sum.
const FEW_PARTS: usize = 256;

/// A sum as `whole` parts of one `depth`, and a rest.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub depth: usize,
    whole: usize,
}

impl Split {
    /// The split that the table asks for, if any.
    pub fn of(queue: &Queue, op: &Gemm) -> Option<Self> {
        let (shape, is_staged) = (op.shape(), needs_stage(op));
        if shape.batch != 1 || shape.k < 2 * GRAIN || may_vanish(op) {
            return None;
        }
        let param = |name| driver_param(queue, "gemm", op.precision(), shape, name);
        let parts = param("spread")?
            .checked_div(shape.m * shape.n)?
            .min(shape.k / param("least_depth")?.max(GRAIN));
        // A staged `C` takes its `β` with the rest, so there must be one.
        let (k, depth) = (shape.k - usize::from(is_staged), shape.k.checked_div(parts)?);
        // The rest runs after the others, so their depths add up.
        [depth / GRAIN * GRAIN, (depth + 1).next_multiple_of(GRAIN)]
            .map(|depth| Self { depth, whole: parts.min(k / depth) })
            .into_iter()
            .filter(|split| split.whole > 1)
            .min_by_key(|split| split.depth + shape.k - split.whole * split.depth)
    }

    /// The split of each member into parts of a depth that is well under the whole, if it can be split.
    pub fn at_depth(op: &Gemm, depth: usize) -> Option<Self> {
        let whole = (op.a.cols() - usize::from(needs_stage(op))) / depth;
        (!may_vanish(op)).then_some(Self { depth, whole })
    }

    /// Enqueues a product of one member.
    pub fn multiply<T: Scalar>(self, queue: &Queue, op: Gemm) -> Result<()> {
        let Self { depth, whole } = self;
        let (rest, is_staged) = (op.a.cols() - whole * depth, needs_stage(&op));
        let parts = whole + usize::from(rest > 0);
        let mut sums = Matrix::<T::Acc>::scratch(queue, op.c.rows(), op.c.cols(), parts)?;
        let (alpha, beta) = match is_staged {
            true => (op.alpha.clone(), op.beta.clone()),
            false => (Value::ONE, Value::ZERO),
        };

        // S(p) = A(:, part p) B(part p, :), and if it is staged, α times that with β C in the last
        for (members, len, beta) in [(0..whole, depth, Value::ZERO), (whole..parts, rest, beta)] {
            let inner = members.start * depth..members.start * depth + len;
            let cut = |a: &Operand| -> Result<_> {
                let step = a.layout.col_stride().wrapping_mul(depth as isize);
                let first = a.layout.block(0..a.rows(), inner.clone())?;
                Ok(placed(a, first.with_batch(members.len(), step)))
            };
            let (a, b) = (cut(&op.a)?, cut(&op.b.transpose())?.transpose());
            let c = sums.view_mut().members(members)?.operand();
            let c = Operand { structure: op.c.structure, ..c };
            if !beta.is(0.0) {
                convert_stored(queue, op.c.clone(), c.clone())?;
            }
            realign::multiply::<T>(queue, Gemm { alpha: alpha.clone(), a, b, beta, c, ..op })?;
        }

        if !is_staged {
            return add_up(queue, op.alpha, sums.view(), op.beta, &op.c);
        }
        let total = sums.view_mut().members(whole..parts)?.operand();
        add_up(queue, Value::ONE, sums.view().members(0..whole)?, Value::ONE, &total)?;
        convert_stored(queue, total, op.c)
    }
}

/// Whether the sums cannot be added straight into `C`, since it is a triangle or holds halves.
fn needs_stage(op: &Gemm) -> bool {
    op.c.structure != Structure::General || op.c.precision().is_half()
}

/// Whether `α` is or may be zero where that rules out a split: a staged `C` is always rewritten.
fn may_vanish(op: &Gemm) -> bool {
    op.alpha.is(0.0) || needs_stage(op) && matches!(op.alpha, Value::Device(_))
}

fn placed(operand: &Operand, layout: Layout) -> Operand {
    Operand { layout, ..operand.clone() }
}

/// `C(:, j) = α [S(0)(:, j) S(1)(:, j) …] 1 + β C(:, j)`, as a batch over `j`.
fn add_up<T: Scalar>(
    queue: &Queue,
    alpha: Value,
    sums: MatRef<T>,
    beta: Value,
    c: &Operand,
) -> Result<()> {
    let (m, n, parts) = (sums.rows(), sums.cols(), sums.count());
    let mut ones = Matrix::<T>::scratch(queue, parts, 1, 1)?;
    fill(queue, T::ONE, ones.view_mut())?;
    let repeated = |operand: &Operand| placed(operand, operand.layout.with_batch(n, 0));
    let [alpha, beta] = [alpha, beta].map(|value| match value {
        Value::Device(operand) => Value::Device(repeated(&operand)),
        host => host,
    });
    let columns = Layout::strided(m, parts, 1, (m * n) as isize).with_batch(n, m as isize);
    let (a, b) = (placed(&sums.operand(), columns), repeated(&ones.view().operand()));
    let c = placed(c, c.layout.block(0..m, 0..1)?.with_batch(n, c.layout.col_stride()));
    match parts {
        ..=FEW_PARTS => queue.launch(Gemm::new(alpha, a, b, beta, c)),
        _ => queue.launch(Gemv { alpha, a, x: b, beta, y: c }),
    }
}
