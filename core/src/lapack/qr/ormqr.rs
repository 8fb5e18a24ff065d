//! Products with a `Q` that is stored as reflectors.

use super::block::Gathered;
use super::{from, reversed};
use crate::blas::Side;
use crate::error::require;
use crate::lapack::range::RangeScale;
use crate::lapack::{Transpose, fused};
use crate::tuning::{Blocking, Shape};
use crate::{Field, MatMut, MatRef, Queue, Result};

/// Multiplies `C` from a side by the `Q` of [`geqrf`](super::geqrf()), or by its transpose or adjoint.
///
/// `v` is the first `k` columns of the factored matrix, where `tau` is `k × 1`, and has as many rows
/// as `Q`. Only what lies under its diagonal is read.
#[doc(alias("sormqr", "dormqr", "cunmqr", "zunmqr", "unmqr"))]
pub fn ormqr<T: Field>(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    v: MatRef<T>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    span!("ormqr", queue, T::PRECISION);
    let (order, k) = (v.rows(), v.cols());
    require!(k <= order, "v", "it has {k} reflectors, but their length is only {order}");
    v.input("v", queue, [order, k, c.count()])?;
    tau.input("tau", queue, [k, 1, c.count()])?;
    let c = side.on_the_left("c", queue, order, c)?;
    // C Q = (Qᵀ Cᵀ)ᵀ, and Qᵀ is the adjoint of the Q of the conjugate reflectors.
    let right = side == Side::Right;
    let (adjoint, conjugate) = (transpose != Transpose::No, transpose == Transpose::Yes);
    match conjugate != right {
        true => multiply(queue, adjoint != right, v.conjugate(), tau.conjugate(), c),
        false => multiply(queue, adjoint != right, v, tau, c),
    }
}

/// [`ormqr`] for the `Q` of [`gelqf`](super::gelqf()). `v` is the first `k` rows of the factored matrix.
#[doc(alias("sormlq", "dormlq", "cunmlq", "zunmlq", "unmlq"))]
pub fn ormlq<T: Field>(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    v: MatRef<T>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    span!("ormlq", queue, T::PRECISION);
    // Qᴴ is the Q of Aᴴ, and Qᵀ that of Aᵀ.
    match transpose {
        Transpose::No => ormqr(queue, side, Transpose::Adjoint, v.adjoint(), tau, c),
        Transpose::Adjoint => ormqr(queue, side, Transpose::No, v.adjoint(), tau, c),
        Transpose::Yes => ormqr(queue, side, Transpose::No, v.transpose(), tau.conjugate(), c),
    }
}

/// [`ormqr`] for the `Q` of [`geqlf`](super::geqlf()). `v` is the last `k` columns of the factored matrix.
#[doc(alias("sormql", "dormql", "cunmql", "zunmql", "unmql"))]
pub fn ormql<T: Field>(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    v: MatRef<T>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    span!("ormql", queue, T::PRECISION);
    let c = if side == Side::Left { c.reverse_rows() } else { c.reverse_cols() };
    ormqr(queue, side, transpose, reversed(v), tau.reverse_rows(), c)
}

/// The first reflector and the width of each block of `k`, when they multiply `c`.
pub(super) fn blocks<T: Field>(queue: &Queue, k: usize, c: MatRef<T>) -> Vec<[usize; 2]> {
    let shape = Shape::new(c.rows(), c.cols(), k, c.count());
    let block = Blocking::of::<T>(queue, "ormqr", shape).block;
    (0..k).step_by(block).map(|first| [first, block.min(k - first)]).collect()
}

/// `C = Q C`, or `C = Qᴴ C`.
fn multiply<T: Field>(
    queue: &Queue,
    adjoint: bool,
    v: MatRef<T>,
    tau: MatRef<T>,
    mut c: MatMut<T>,
) -> Result<()> {
    let (each_v, each_tau) = (v.broadcast("v", c.count())?, tau.broadcast("tau", c.count())?);
    if c.layout().is_empty()
        || fused::ormqr(queue, Some(each_v.operand()), each_tau.operand(), c.operand(), adjoint)?
    {
        return Ok(());
    }
    let mut blocks = blocks(queue, v.cols(), c.rb());
    if !adjoint {
        blocks.reverse();
    }
    let scale = RangeScale::columns(queue, c.rb_mut())?;
    for [first, width] in blocks {
        let v = from(v, first, first)?.split_cols(width)?.0;
        let gathered = Gathered::new(queue, v, tau.block(first..first + width, 0..1)?, width)?;
        gathered.over(v)?.apply(queue, adjoint, from(c.rb_mut(), first, 0)?)?;
    }
    scale.undo(queue, c.operand())
}
