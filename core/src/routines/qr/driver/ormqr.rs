//! Products with a `Q` that is stored as reflectors.

use std::ops::Range;

use super::block_reflector::FormedReflector;
use crate::backend::Operation;
use crate::backend::tuning::{Driver, Shape, driver_parameters};
use crate::base::Result;
use crate::routines::factorization::driver::offer_fused;
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::op::Ormqr;
use crate::routines::recursion::{BLOCK_SIZES, OFF_OR_ON};
use crate::routines::scaling::driver::RangeScale;
use crate::runtime::{AnyMut, AnyRef, Queue};

driver_parameters! {
    /// How every product with a `Q`, and the forming of one, groups its reflectors.
    pub(crate) struct OrmqrParameters {
        /// The reflectors in a block reflector.
        block: usize = usize::MAX, tuned BLOCK_SIZES;
        /// Whether a batch is first offered to the kernel that applies all reflectors to a small
        /// member.
        fused: bool = false, tuned OFF_OR_ON;
    }
}

pub(crate) const ORMQR: Driver<OrmqrParameters> = Driver::new("ormqr");

/// Multiplies `C` from a side by the `Q` of geqrf, or by its transpose or adjoint.
pub(crate) fn ormqr(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    v: AnyRef,
    tau: AnyRef,
    c: AnyMut,
) -> Result<()> {
    span!("ormqr", queue, c.precision());
    let (order, k) = (v.rows(), v.cols());
    require!(k <= order, "v", "it has {k} reflectors, but their length is only {order}");
    v.check_input("v", queue, order, k, c.count())?;
    tau.check_input("tau", queue, k, 1, c.count())?;
    let c = side.on_the_left("c", queue, order, c)?;
    // C Q = (Qᵀ Cᵀ)ᵀ, and Qᵀ is the adjoint of the Q of the conjugate reflectors.
    let is_right = side == Side::Right;
    let is_adjoint = (transpose != Transpose::No) != is_right;
    match (transpose == Transpose::Yes) != is_right {
        true => multiply_from_left(queue, is_adjoint, v.conjugate(), tau.conjugate(), c),
        false => multiply_from_left(queue, is_adjoint, v, tau, c),
    }
}

/// [`ormqr`] for the `Q` of gelqf.
pub(crate) fn ormlq(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    v: AnyRef,
    tau: AnyRef,
    c: AnyMut,
) -> Result<()> {
    span!("ormlq", queue, c.precision());
    // Qᴴ is the Q of Aᴴ, and Qᵀ that of Aᵀ.
    match transpose {
        Transpose::No => ormqr(queue, side, Transpose::Adjoint, v.adjoint(), tau, c),
        Transpose::Adjoint => ormqr(queue, side, Transpose::No, v.adjoint(), tau, c),
        Transpose::Yes => ormqr(queue, side, Transpose::No, v.transpose(), tau.conjugate(), c),
    }
}

/// [`ormqr`] for the `Q` of geqlf.
pub(crate) fn ormql(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    v: AnyRef,
    tau: AnyRef,
    c: AnyMut,
) -> Result<()> {
    span!("ormql", queue, c.precision());
    let c = if side == Side::Left { c.reverse_rows() } else { c.reverse_cols() };
    ormqr(queue, side, transpose, v.reversed(), tau.reverse_rows(), c)
}

/// Offers a product with all reflectors as one op, and says whether the backend took it. The
/// members may have mixed sizes.
pub(crate) fn offer_fused_ormqr(queue: &Queue, op: Ormqr) -> Result<bool> {
    offer_fused(queue, queue.parameters(&ORMQR, op.precision(), op.shape()).fused, op)
}

/// The blocks into which `k` reflectors are grouped when they multiply `c`.
pub(super) fn reflector_blocks(queue: &Queue, k: usize, c: AnyRef) -> Vec<Range<usize>> {
    let block =
        queue.parameters(&ORMQR, c.precision(), Shape::new(c.rows(), c.cols(), k, c.count())).block;
    (0..k).step_by(block).map(|first| first..first + block.min(k - first)).collect()
}

/// `C = Qᴴ C` if `adjoint`, and else `C = Q C`.
fn multiply_from_left(
    queue: &Queue,
    adjoint: bool,
    v: AnyRef,
    tau: AnyRef,
    mut c: AnyMut,
) -> Result<()> {
    let (v_of_each, tau_of_each) = (v.broadcast("v", c.count())?, tau.broadcast("tau", c.count())?);
    let whole = Ormqr::new(Some(v_of_each.operand()), tau_of_each.operand(), c.output());
    if c.is_empty() || offer_fused_ormqr(queue, Ormqr { adjoint, ..whole })? {
        return Ok(());
    }
    let mut blocks = reflector_blocks(queue, v.cols(), c.rb());
    if !adjoint {
        blocks.reverse();
    }
    let scale = RangeScale::columns(queue, c.rb_mut())?;
    for block in blocks {
        let (first, width) = (block.start, block.len());
        let v = v.trailing(first, first)?.left(width)?;
        let formed = FormedReflector::new(queue, v, tau.block(block, 0..1)?, width)?;
        let q = formed.with_tail(v)?;
        if adjoint { q.adjoint() } else { q }.apply(queue, c.rb_mut().below(first)?)?;
    }
    scale.undo(queue, c.output())
}
