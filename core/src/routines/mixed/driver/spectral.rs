//! Eigenvalues and the SVD of mixed batches. Padding would add values, so a class that no fused op
//! takes is copied in parts whose members have one size.

use super::class::{Class, Classes};
use crate::backend::Operand;
use crate::base::{Result, Structure};
use crate::routines::eigen::driver::AnyEigenpairs;
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::mixed::view::{AnyBatch, AnyBatchTriangle};
use crate::routines::svd::driver::AnyTriplets;
use crate::routines::tridiagonal::driver::{FusedOutputs, offer_fused_decomposition};
use crate::routines::{eigen, svd};
use crate::runtime::{AnyMatrix, Exclusive, Queue, Shared};

/// Finds all eigenvalues of each Hermitian member, and their vectors if those have an output.
pub(crate) fn heevd(
    queue: &Queue,
    a: AnyBatchTriangle<Shared>,
    mut values: AnyBatch<Exclusive>,
    mut vectors: Option<AnyBatch<Exclusive>>,
    status: &mut Status,
) -> Result<()> {
    span!("mixed::heevd", queue, a.0.precision);
    let (uplo, a) = (a.uplo(), a.check_square_as("a", queue, Structure::Hermitian)?);
    values.check("values", queue, a.count(), &|member, _| [a.size(member)[0], 1])?;
    if let Some(vectors) = &vectors {
        vectors.check("vectors", queue, a.count(), &|member, _| a.size(member))?;
    }
    status.begin_in_order(queue, &a.members.order.on_host, PivotFailure::NotPositiveDefinite)?;
    Classes::of(queue, &a).for_each(queue, "mixed heevd", &mut |class| {
        let out = FusedOutputs {
            first: 0,
            values: class.output(&mut values),
            right: vectors.as_mut().map(|z| class.output(z)),
            left: None,
            status: class.status(status)?.view_mut().output(),
        };
        if offer_fused_decomposition(class.queue, class.operand(&a), out)? {
            return Ok(());
        }
        for class in class.by_size() {
            let (copy, mut w) = (class.copied(&a)?, class.scratch_for(&values)?);
            let mut z = scratch_if_wanted(&class, &vectors)?;
            let out = AnyEigenpairs::all(w.view_mut(), z.as_mut().map(AnyMatrix::view_mut));
            eigen::driver::heevd(
                class.queue,
                copy.view().triangle(uplo),
                out,
                &mut class.status(status)?,
            )?;
            class.restore(&w, &mut values)?;
            restore_if_wanted(&class, &z, &mut vectors)?;
        }
        Ok(())
    })
}

/// Finds the singular values of each member, and whichever of its vectors have an output.
pub(crate) fn gesdd(
    queue: &Queue,
    a: AnyBatch<Shared>,
    mut values: AnyBatch<Exclusive>,
    mut u: Option<AnyBatch<Exclusive>>,
    mut vt: Option<AnyBatch<Exclusive>>,
    status: &mut Status,
) -> Result<()> {
    span!("mixed::gesdd", queue, a.precision);
    let count = a.check_lead("a", queue)?;
    values.check("values", queue, count, &|member, _| [a.shorter_side(member), 1])?;
    if let Some(u) = &u {
        u.check("u", queue, count, &|member, _| [a.size(member)[0], a.shorter_side(member)])?;
    }
    if let Some(vt) = &vt {
        vt.check("vt", queue, count, &|member, _| [a.shorter_side(member), a.size(member)[1]])?;
    }
    status.begin_in_order(queue, &a.members.order.on_host, PivotFailure::Singular)?;
    Classes::of(queue, &a).for_each(queue, "mixed gesdd", &mut |class| {
        let mut tall = class.operand(&a);
        let mut left = u.as_mut().map(|u| class.output(u));
        let mut right = vt.as_mut().map(|vt| class.output(vt).map(Operand::transpose));
        // A class has only wide members, or none.
        if tall.rows() < tall.cols() {
            (tall, left, right) = (tall.transpose(), right, left);
        }
        let status_of_class = class.status(status)?.view_mut().output();
        let out = FusedOutputs {
            first: 0,
            values: class.output(&mut values),
            right,
            left,
            status: status_of_class,
        };
        if offer_fused_decomposition(class.queue, tall, out)? {
            return Ok(());
        }
        for class in class.by_size() {
            let (copy, mut s) = (class.copied(&a)?, class.scratch_for(&values)?);
            let (mut left, mut right) =
                (scratch_if_wanted(&class, &u)?, scratch_if_wanted(&class, &vt)?);
            let out = AnyTriplets::new(
                s.view_mut(),
                left.as_mut().map(AnyMatrix::view_mut),
                right.as_mut().map(AnyMatrix::view_mut),
            );
            svd::driver::gesdd(class.queue, copy.view(), out, &mut class.status(status)?)?;
            class.restore(&s, &mut values)?;
            restore_if_wanted(&class, &left, &mut u)?;
            restore_if_wanted(&class, &right, &mut vt)?;
        }
        Ok(())
    })
}

fn scratch_if_wanted(
    class: &Class,
    vectors: &Option<AnyBatch<Exclusive>>,
) -> Result<Option<AnyMatrix>> {
    vectors.as_ref().map(|vectors| class.scratch_for(vectors)).transpose()
}

fn restore_if_wanted(
    class: &Class,
    from: &Option<AnyMatrix>,
    to: &mut Option<AnyBatch<Exclusive>>,
) -> Result<()> {
    from.as_ref().zip(to.as_mut()).map_or(Ok(()), |(from, to)| class.restore(from, to))
}
