//! Cholesky, LU and QR, and their solves.

use std::fmt;
use std::sync::Arc;

use super::blas::solve_left;
use super::{BatchMut, BatchRef, Table, Triangle};
use crate::blas::Side;
use crate::error::require;
use crate::lapack::{self, Status, Transpose, fused};
use crate::op::{Member, Potrf};
use crate::view::{Exclusive, Shared, Structure};
use crate::{Field, Queue, Result, Scalar, Uplo};

/// Overwrites a triangle of each member with its Cholesky factor, as [`lapack::potrf()`] does.
#[doc(alias = "potrf_vbatched")]
pub fn potrf<T: Field>(
    queue: &Queue,
    a: Triangle<T, Exclusive>,
    status: &mut Status,
) -> Result<()> {
    span!("mixed::potrf", queue, T::PRECISION);
    let lower = if a.uplo() == Uplo::Lower { a } else { a.transpose() };
    let a = lower.mirrored("a", queue, Structure::Hermitian)?;
    status.begin_in_order(queue, &a.members.order.1, lapack::indefinite)?;
    a.each_class(queue, "mixed potrf", |class| {
        let queue = class.queue;
        let mut status = class.status(status);
        let op = fused::potrf(class.operand(&a), status.operand());
        if !(queue.offer(op.clone(), false)? || queue.offer(Potrf { fused: false, ..op }, false)?) {
            let mut copy = class.padded_for_factoring(&a)?;
            lapack::potrf(queue, copy.view_mut().lower(), &mut status)?;
            class.restore_factors(&copy, &a, &mut status, None)?;
        }
        Ok(())
    })
}

/// Overwrites each member of `B` with the solution of `A X = B`, from the triangles that [`potrf`] gave.
#[doc(alias = "potrs_vbatched")]
pub fn potrs<T: Field>(queue: &Queue, factor: Triangle<T, Shared>, b: BatchMut<T>) -> Result<()> {
    span!("mixed::potrs", queue, T::PRECISION);
    let lower = if factor.uplo() == Uplo::Lower { factor } else { factor.adjoint() };
    let l = lower.mirrored("factor", queue, Structure::Triangular)?;
    b.check("b", (queue, l.count()), |member, [_, n]| [l.size(member)[0], n])?;
    l.each_class(queue, "mixed potrs", |class| {
        let queue = class.queue;
        if !fused::offer(queue, "solve", fused::potrs(class.operand(&l), class.operand(&b)))? {
            let (copy, mut x) = (class.padded(&l, class.bounds(&l), true)?, class.copied(&b)?);
            lapack::potrs(queue, copy.view().lower(), x.view_mut())?;
            class.restore(&x, &b)?;
        }
        Ok(())
    })
}

/// The row interchanges of [`getrf`], on the device. They serve any batch whose members have the same orders.
pub struct Pivots {
    members: Arc<[Member]>,
    /// Those of each class, padded to its largest order, and which members they are for.
    classes: Vec<(lapack::Pivots, Vec<u32>)>,
    /// Whether all of those have been written. One may count as written after a rehearsal or a declined op.
    is_whole: bool,
}

impl Pivots {
    /// Room for those of a table's members.
    pub fn new<T: Scalar>(queue: &Queue, table: &Table<T>) -> Result<Self> {
        let members = table.members.all.1.clone();
        let classes = table.members.classes(queue).map(|class| {
            let own = class.members().to_vec();
            let order = members[own[0] as usize].rows as usize;
            Ok((lapack::Pivots::new(queue, order, own.len())?, own))
        });
        Ok(Self { classes: classes.collect::<Result<_>>()?, members, is_whole: false })
    }

    /// Those of members that were factored elsewhere, as [`to_vecs`](Self::to_vecs) gives them. It waits for the
    /// transfers.
    pub fn from_indices<T: Scalar>(
        queue: &Queue,
        table: &Table<T>,
        indices: &[impl AsRef<[usize]>],
    ) -> Result<Self> {
        let (members, given) = (table.members.all.1.clone(), indices.len());
        require!(
            given == table.count(),
            "indices",
            "they are for {given} members, not {}",
            table.count()
        );
        for (member, (own, rows)) in members.iter().zip(indices).enumerate() {
            let (order, rows) = (own.rows as usize, rows.as_ref());
            let fit = rows.len() == order && rows.iter().all(|&row| row < order);
            require!(fit, "indices", "member {member} needs {order} of them, each under {order}");
        }
        let classes = table.members.classes(queue).map(|class| {
            let own = class.members().to_vec();
            let order = members[own[0] as usize].rows as usize;
            let padded = own.iter().map(|&member| indices[member as usize].as_ref());
            let padded = padded.flat_map(|rows| rows.iter().copied().chain(rows.len()..order));
            Ok((
                lapack::Pivots::from_indices(queue, order, own.len(), &Vec::from_iter(padded))?,
                own,
            ))
        });
        Ok(Self { classes: classes.collect::<Result<_>>()?, members, is_whole: true })
    }

    /// For each member, the row that each step exchanged with its own, counted from 0. It waits for the queue.
    pub fn to_vecs(&self, queue: &Queue) -> Result<Vec<Vec<usize>>> {
        self.check_written()?;
        let mut all = vec![Vec::new(); self.members.len()];
        for (pivots, members) in &self.classes {
            let indices = pivots.to_vec(queue)?;
            for (place, member) in members.iter().map(|&member| member as usize).enumerate() {
                all[member] = indices[place * pivots.steps()..]
                    [..self.members[member].rows as usize]
                    .to_vec();
            }
        }
        Ok(all)
    }

    fn check_written(&self) -> Result<()> {
        require!(self.is_whole, "pivots", "no factorization has written them");
        Ok(())
    }

    /// Checks them against square members.
    fn check<T: Scalar>(&self, queue: &Queue, a: BatchRef<T>) -> Result<()> {
        let sizes = self.members.iter().map(|own| [own.rows as usize, own.cols as usize]);
        let fit = sizes.eq((0..a.count()).map(|member| a.size(member)));
        require!(fit, "pivots", "they are for members of other sizes");
        self.classes.iter().try_for_each(|(pivots, _)| pivots.check_device(queue))
    }
}

impl fmt::Debug for Pivots {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Pivots({} members of mixed sizes)", self.members.len())
    }
}

/// Overwrites each member, which is square, with `L` and `U`, as [`lapack::getrf()`] does.
#[doc(alias = "getrf_vbatched")]
pub fn getrf<T: Field>(
    queue: &Queue,
    a: BatchMut<T>,
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    span!("mixed::getrf", queue, T::PRECISION);
    a.lead("a", queue, true)?;
    pivots.check(queue, a.rb())?;
    status.begin_in_order(queue, &a.members.order.1, lapack::singular)?;
    pivots.is_whole = false;
    a.each_class(queue, "mixed getrf", |class| {
        let (queue, pivots) = (class.queue, &mut pivots.classes[class.index].0);
        let mut status = class.status(status);
        if !fused::getrf(queue, class.operand(&a), pivots, &mut status)? {
            let mut copy = class.padded_for_factoring(&a)?;
            let mut of_copy = lapack::Pivots::scratch(queue, copy.rows(), copy.count())?;
            lapack::getrf(queue, copy.view_mut(), &mut of_copy, &mut status)?;
            pivots.overwrite(copy.rows(), |to| {
                class.restore_factors(&copy, &a, &mut status, Some([of_copy.written()?, to]))
            })?;
        }
        Ok(())
    })?;
    pivots.is_whole = true;
    Ok(())
}

/// Overwrites each member of `B` with its solution, from what [`getrf`] gave, as [`lapack::getrs()`] does.
#[doc(alias = "getrs_vbatched")]
pub fn getrs<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    lu: BatchRef<T>,
    pivots: &Pivots,
    b: BatchMut<T>,
) -> Result<()> {
    span!("mixed::getrs", queue, T::PRECISION);
    b.check("b", lu.lead("lu", queue, true)?, |member, [_, n]| [lu.size(member)[0], n])?;
    pivots.check(queue, lu).and(pivots.check_written())?;
    let steps = pivots.classes.iter().map(|(own, _)| own.written()).collect::<Result<Vec<_>>>()?;
    lu.each_class(queue, "mixed getrs", |class| {
        let (queue, steps) = (class.queue, steps[class.index].clone());
        let pivots = &pivots.classes[class.index].0;
        let op = fused::getrs(transpose, &class.operand(&lu), Some(steps), class.operand(&b));
        if !fused::offer(queue, "solve", op)? {
            let (copy, mut x) = (class.padded(&lu, class.bounds(&lu), true)?, class.copied(&b)?);
            lapack::getrs(queue, transpose, copy.view(), pivots, x.view_mut())?;
            class.restore(&x, &b)?;
        }
        Ok(())
    })
}

/// Factors each member as `A = Q R`, as [`lapack::geqrf()`] does. For an `m × n` one, `tau` has `min(m, n) × 1`.
#[doc(alias = "geqrf_vbatched")]
pub fn geqrf<T: Field>(queue: &Queue, a: BatchMut<T>, tau: BatchMut<T>) -> Result<()> {
    span!("mixed::geqrf", queue, T::PRECISION);
    tau.check("tau", a.lead("a", queue, false)?, |member, _| {
        [a.size(member)[0].min(a.size(member)[1]), 1]
    })?;
    a.each_class(queue, "mixed geqrf", |class| {
        let queue = class.queue;
        if !fused::geqrf(queue, class.operand(&a), class.operand(&tau))? {
            let mut copy = class.copied(&a)?;
            let mut factors = class.room([copy.rows().min(copy.cols()), 1])?;
            lapack::geqrf(queue, copy.view_mut(), factors.view_mut())?;
            class.restore(&copy, &a)?;
            class.restore(&factors, &tau)?;
        }
        Ok(())
    })
}

/// Solves each member's least-squares problem, from what [`geqrf`] gave for `m × n` matrices with `m ≥ n`.
///
/// `B` has `m` rows, and gets `X` at its top. The rows under that have the norm of the residual in each column. A member
/// of deficient rank may get infinities or NaN.
#[doc(alias = "gels")]
pub fn geqrs<T: Field>(
    queue: &Queue,
    qr: BatchRef<T>,
    tau: BatchRef<T>,
    b: BatchMut<T>,
) -> Result<()> {
    span!("mixed::geqrs", queue, T::PRECISION);
    let call = qr.lead("qr", queue, false)?;
    let wide = (0..qr.count()).find(|&member| qr.size(member)[0] < qr.size(member)[1]);
    require!(wide.is_none(), "qr", "member {} has fewer rows than columns", wide.unwrap_or(0));
    tau.check("tau", call, |member, _| [qr.size(member)[1], 1])?;
    b.check("b", call, |member, [_, n]| [qr.size(member)[0], n])?;
    qr.each_class(queue, "mixed geqrs", |class| {
        let queue = class.queue;
        if !fused::ormqr(
            queue,
            Some(class.operand(&qr)),
            class.operand(&tau),
            class.operand(&b),
            true,
        )? {
            let (v, factors, mut x) = (class.copied(&qr)?, class.copied(&tau)?, class.copied(&b)?);
            lapack::ormqr(
                queue,
                Side::Left,
                Transpose::Adjoint,
                v.view(),
                factors.view(),
                x.view_mut(),
            )?;
            class.restore(&x, &b)?;
        }
        solve_left(class, T::ONE, qr.upper(), &b)?;
        Ok(())
    })
}
