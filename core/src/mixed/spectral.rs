//! Eigenvalues and the SVD. Padding would add values, so a copy takes members of one size.

use super::{BatchMut, BatchRef, Triangle};
use crate::lapack::fused::{self, Spectral};
use crate::lapack::{self, Eigenpairs, Status, Triplets};
use crate::view::{Shared, Structure};
use crate::{Field, Queue, Result};

/// Finds all eigenvalues of each symmetric or Hermitian member, and their vectors if those are wanted, as
/// [`lapack::heevd()`] does. For a member of order `n`, `values` has `n × 1` and `vectors` `n × n`.
#[doc(alias("eigh", "syevd_vbatched"))]
pub fn heevd<T: Field>(
    queue: &Queue,
    a: Triangle<T, Shared>,
    values: BatchMut<T::Real>,
    vectors: Option<BatchMut<T>>,
    status: &mut Status,
) -> Result<()> {
    span!("mixed::heevd", queue, T::PRECISION);
    let (uplo, a) = (a.uplo(), a.mirrored("a", queue, Structure::Hermitian)?);
    let call = (queue, a.count());
    values.check("values", call, |member, _| [a.size(member)[0], 1])?;
    vectors.iter().try_for_each(|z| z.check("vectors", call, |member, _| a.size(member)))?;
    status.begin_in_order(queue, &a.members.order.1, lapack::indefinite)?;
    a.each_class(queue, "mixed heevd", |class| {
        let queue = class.queue;
        let out = Spectral {
            first: 0,
            values: class.operand(&values),
            vectors: [vectors.as_ref().map(|z| class.operand(z)), None],
            status: class.status(status).operand(),
        };
        if fused::decompose::<T>(queue, class.operand(&a), out)? {
            return Ok(());
        }
        for class in class.by_size() {
            let (copy, mut w) = (class.copied(&a)?, class.room(class.bounds(&values))?);
            let mut z = vectors.as_ref().map(|z| class.room(class.bounds(z))).transpose()?;
            let out = z
                .iter_mut()
                .fold(Eigenpairs::values(w.view_mut()), |out, z| out.with_vectors(z.view_mut()));
            lapack::heevd(queue, copy.view().triangle(uplo), out, &mut class.status(status))?;
            class.restore(&w, &values)?;
            z.iter().zip(&vectors).try_for_each(|(from, to)| class.restore(from, to))?;
        }
        Ok(())
    })
}

/// Finds the singular values of each member, and whichever of its vectors are wanted, as [`lapack::gesdd()`] does. For
/// an `m × n` member and `k = min(m, n)`, `values` has `k × 1`, `u` has `m × k` and `vt` has `k × n`.
#[doc(alias("svd", "gesvd_vbatched"))]
pub fn gesdd<T: Field>(
    queue: &Queue,
    a: BatchRef<T>,
    values: BatchMut<T::Real>,
    u: Option<BatchMut<T>>,
    vt: Option<BatchMut<T>>,
    status: &mut Status,
) -> Result<()> {
    span!("mixed::gesdd", queue, T::PRECISION);
    let (call, k) = (a.lead("a", queue, false)?, |member| a.size(member)[0].min(a.size(member)[1]));
    values.check("values", call, |member, _| [k(member), 1])?;
    u.iter().try_for_each(|u| u.check("u", call, |member, _| [a.size(member)[0], k(member)]))?;
    vt.iter()
        .try_for_each(|vt| vt.check("vt", call, |member, _| [k(member), a.size(member)[1]]))?;
    status.begin_in_order(queue, &a.members.order.1, lapack::singular)?;
    a.each_class(queue, "mixed gesdd", |class| {
        let queue = class.queue;
        let (own, left) = (class.operand(&a), u.as_ref().map(|u| class.operand(u)));
        let right = vt.as_ref().map(|vt| class.operand(vt).transpose());
        // A class has only wide members, or none.
        let (tall, vectors) = if own.rows() < own.cols() {
            (own.transpose(), [left, right])
        } else {
            (own, [right, left])
        };
        let out = Spectral {
            first: 0,
            values: class.operand(&values),
            vectors,
            status: class.status(status).operand(),
        };
        if fused::decompose::<T>(queue, tall, out)? {
            return Ok(());
        }
        for class in class.by_size() {
            let (copy, mut s) = (class.copied(&a)?, class.room(class.bounds(&values))?);
            let room = |own: &Option<BatchMut<T>>| {
                own.as_ref().map(|own| class.room(class.bounds(own))).transpose()
            };
            let (mut left, mut right) = (room(&u)?, room(&vt)?);
            let out = left
                .iter_mut()
                .fold(Triplets::values(s.view_mut()), |out, u| out.with_left(u.view_mut()));
            let out = right.iter_mut().fold(out, |out, vt| out.with_right(vt.view_mut()));
            lapack::gesdd(queue, copy.view(), out, &mut class.status(status))?;
            class.restore(&s, &values)?;
            let mut pairs = left.iter().zip(&u).chain(right.iter().zip(&vt));
            pairs.try_for_each(|(from, to)| class.restore(from, to))?;
        }
        Ok(())
    })
}

/// [`heevd`](super::heevd()), by its name for real matrices.
pub fn syevd<T: crate::Real>(
    queue: &Queue,
    a: Triangle<T, Shared>,
    values: BatchMut<T>,
    vectors: Option<BatchMut<T>>,
    status: &mut Status,
) -> Result<()> {
    heevd(queue, a, values, vectors, status)
}
