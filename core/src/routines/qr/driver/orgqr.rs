//! Forming `Q` in the place of its reflectors.

use super::block_reflector::FormedReflector;
use super::ormqr::{offer_fused_ormqr, reflector_blocks};
use crate::base::Result;
use crate::routines::elementwise::driver::set_to_identity;
use crate::routines::qr::op::Ormqr;
use crate::runtime::{AnyMut, AnyRef, Queue};

/// Overwrites the reflectors of geqrf with the first columns of `Q`.
pub(crate) fn orgqr(queue: &Queue, mut a: AnyMut, tau: AnyRef) -> Result<()> {
    span!("orgqr", queue, a.precision());
    let (m, n, k) = (a.rows(), a.cols(), tau.rows());
    require!(n <= m, "a", "{n} vectors of length {m} cannot be orthogonal");
    require!(k <= n, "tau", "it has {k} reflectors, but the matrix has space for {n}");
    a.check("a", queue)?;
    let tau_of_each = tau.check_input("tau", queue, k, 1, a.count())?.operand();
    if a.is_empty() || offer_fused_ormqr(queue, Ormqr::new(None, tau_of_each, a.output()))? {
        return Ok(());
    }
    set_to_identity(queue, a.rb_mut(), k..n)?;
    // A block changes only the rows and columns from its first on, if the later blocks have gone
    // first.
    for block in reflector_blocks(queue, k, a.rb()).into_iter().rev() {
        let first = block.start;
        let (v, tau) = (a.rb().block(first..m, block.clone())?, tau.block(block.clone(), 0..1)?);
        let formed = FormedReflector::new(queue, v, tau, v.rows())?;
        set_to_identity(queue, a.rb_mut(), block)?;
        formed.whole()?.apply(queue, a.rb_mut().trailing(first, first)?)?;
    }
    Ok(())
}

/// Overwrites the reflectors of gelqf with the first rows of `Q`.
pub(crate) fn orglq(queue: &Queue, a: AnyMut, tau: AnyRef) -> Result<()> {
    span!("orglq", queue, a.precision());
    orgqr(queue, a.transpose(), tau.conjugate())
}

/// Overwrites the reflectors of geqlf with the last columns of `Q`.
pub(crate) fn orgql(queue: &Queue, a: AnyMut, tau: AnyRef) -> Result<()> {
    span!("orgql", queue, a.precision());
    orgqr(queue, a.reversed(), tau.reverse_rows())
}
