//! Forming `Q` in the place of its reflectors.

use super::block::Gathered;
use super::ormqr::blocks;
use super::{from, reversed};
use crate::blas::fill;
use crate::error::require;
use crate::lapack::fused;
use crate::{Field, MatMut, MatRef, Queue, Result};

/// Overwrites an `m × n` matrix with the first `n` columns of the `Q` of [`geqrf`](super::geqrf()).
///
/// `tau` is `k × 1`, and the first `k` columns hold the reflectors under their diagonal, where
/// `k ≤ n ≤ m`. Nothing else is read. The scratch is one panel.
#[doc(alias("sorgqr", "dorgqr", "cungqr", "zungqr", "ungqr"))]
pub fn orgqr<T: Field>(queue: &Queue, mut a: MatMut<T>, tau: MatRef<T>) -> Result<()> {
    span!("orgqr", queue, T::PRECISION);
    let (m, n, k) = (a.rows(), a.cols(), tau.rows());
    require!(n <= m, "a", "{n} vectors of length {m} cannot be orthogonal");
    require!(k <= n, "tau", "it has {k} reflectors, but the matrix has room for {n}");
    a.check("a", queue)?;
    let each = tau.input("tau", queue, [k, 1, a.count()])?;
    if a.layout().is_empty() || fused::ormqr(queue, None, each, a.operand(), false)? {
        return Ok(());
    }
    set_to_identity(queue, a.rb_mut(), k..n)?;
    // A block changes only the rows and columns from its own on, if the later ones have gone first.
    for [first, width] in blocks(queue, k, a.rb()).into_iter().rev() {
        let own = first..first + width;
        let (v, tau) = (a.rb().block(first..m, own.clone())?, tau.block(own.clone(), 0..1)?);
        let gathered = Gathered::new(queue, v, tau, v.rows())?;
        set_to_identity(queue, a.rb_mut(), own)?;
        gathered.whole()?.apply(queue, false, from(a.rb_mut(), first, first)?)?;
    }
    Ok(())
}

/// Overwrites an `m × n` matrix with the first `m` rows of the `Q` of [`gelqf`](super::gelqf()), whose
/// `k ≤ m ≤ n` reflectors are in its first rows.
#[doc(alias("sorglq", "dorglq", "cunglq", "zunglq", "unglq"))]
pub fn orglq<T: Field>(queue: &Queue, a: MatMut<T>, tau: MatRef<T>) -> Result<()> {
    span!("orglq", queue, T::PRECISION);
    orgqr(queue, a.transpose(), tau.conjugate())
}

/// Overwrites an `m × n` matrix with the last `n` columns of the `Q` of [`geqlf`](super::geqlf()), whose
/// `k ≤ n ≤ m` reflectors are in its last columns.
#[doc(alias("sorgql", "dorgql", "cungql", "zungql", "ungql"))]
pub fn orgql<T: Field>(queue: &Queue, a: MatMut<T>, tau: MatRef<T>) -> Result<()> {
    span!("orgql", queue, T::PRECISION);
    orgqr(queue, reversed(a), tau.reverse_rows())
}

/// Makes some columns those of the identity.
pub(in crate::lapack) fn set_to_identity<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    cols: std::ops::Range<usize>,
) -> Result<()> {
    let (rows, first) = (a.rows(), cols.start);
    let mut columns = a.block(0..rows, cols)?;
    fill(queue, T::ZERO, columns.rb_mut())?;
    fill(queue, T::ONE, from(columns, first, 0)?.diagonal())
}
