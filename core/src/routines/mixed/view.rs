//! Borrowed views of mixed batches.

use std::fmt;
use std::marker::PhantomData;

use super::members::Members;
use crate::base::{Precision, Result, Structure, Uplo};
use crate::runtime::{Exclusive, Queue, Shared, Storage, Untyped};

/// The members that a [`Table`](crate::mixed::Table) finds in a buffer, borrowed as [`BatchRef`] or
/// [`BatchMut`].
#[derive(Clone, Copy)]
pub struct Batch<'a, T, A> {
    pub(super) storage: &'a Storage,
    pub(super) members: &'a Members,
    pub(super) precision: Precision,
    pub(super) is_transposed: bool,
    pub(super) conjugated: bool,
    pub(super) structure: Structure,
    marker: PhantomData<(T, A)>,
}

/// A mixed batch for reading.
pub type BatchRef<'a, T> = Batch<'a, T, Shared>;
/// A mixed batch for writing.
pub type BatchMut<'a, T> = Batch<'a, T, Exclusive>;

/// A mixed batch that has dropped its element type, as drivers take it.
pub(super) type AnyBatch<'a, A> = Batch<'a, Untyped, A>;
/// A triangle of each member of an [`AnyBatch`].
pub(super) type AnyBatchTriangle<'a, A> = Triangle<'a, Untyped, A>;

/// One triangle of each member. The other is never touched.
#[derive(Clone, Copy)]
pub struct Triangle<'a, T, A>(pub(super) Batch<'a, T, A>);

impl<'a, T, A> Batch<'a, T, A> {
    pub(super) fn new(storage: &'a Storage, members: &'a Members, precision: Precision) -> Self {
        let structure = Structure::General;
        Self {
            storage,
            members,
            precision,
            is_transposed: false,
            conjugated: false,
            structure,
            marker: PhantomData,
        }
    }

    fn reborrow<U, B>(&self) -> Batch<'a, U, B> {
        let Self { storage, members, precision, is_transposed, conjugated, structure, .. } = *self;
        Batch {
            storage,
            members,
            precision,
            is_transposed,
            conjugated,
            structure,
            marker: PhantomData,
        }
    }

    /// Drops the element type.
    pub(super) fn untyped(self) -> AnyBatch<'a, A> {
        self.reborrow()
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.members.all.on_host.len()
    }

    /// Reborrows for reading.
    pub fn rb(&self) -> BatchRef<'_, T> {
        self.reborrow()
    }

    /// The transpose of each member.
    pub fn transpose(self) -> Self {
        Self { is_transposed: !self.is_transposed, structure: self.structure.transpose(), ..self }
    }

    /// The elements on one side of the diagonal, and on it.
    pub fn triangle(self, uplo: Uplo) -> Triangle<'a, T, A> {
        Triangle(self.with_structure(Structure::Triangular(uplo)))
    }

    /// The elements on and below the diagonal.
    pub fn lower(self) -> Triangle<'a, T, A> {
        self.triangle(Uplo::Lower)
    }

    /// The elements on and above the diagonal.
    pub fn upper(self) -> Triangle<'a, T, A> {
        self.triangle(Uplo::Upper)
    }

    pub(super) fn with_structure(self, structure: Structure) -> Self {
        Self { structure, ..self }
    }

    /// A member's rows and columns.
    pub(super) fn size(&self, member: usize) -> [usize; 2] {
        let member = self.members.all.on_host[member];
        if self.is_transposed { [member.cols, member.rows] } else { [member.rows, member.cols] }
            .map(|len| len as usize)
    }

    /// The smaller of a member's numbers of rows and of columns.
    pub(super) fn shorter_side(&self, member: usize) -> usize {
        let [rows, cols] = self.size(member);
        rows.min(cols)
    }

    /// Checks that the batch is on the queue's device, and has `count` members. `size` gives the
    /// size that a member must have, from that member's number and its actual size.
    pub(super) fn check(
        &self,
        argument: &'static str,
        queue: &Queue,
        count: usize,
        size: &dyn Fn(usize, [usize; 2]) -> [usize; 2],
    ) -> Result<()> {
        require!(
            self.count() == count,
            argument,
            "it has {} members, but must have {count}",
            self.count()
        );
        for member in 0..count {
            let ([m, n], [rows, cols]) = (self.size(member), size(member, self.size(member)));
            require!(
                [m, n] == [rows, cols],
                argument,
                "member {member} is {m} × {n}, but must be {rows} × {cols}"
            );
        }
        queue.check_context(argument, self.storage)
    }

    /// Checks a call's leading batch, whose members may have any size, and gives their number.
    pub(super) fn check_lead(&self, argument: &'static str, queue: &Queue) -> Result<usize> {
        queue.check_context(argument, self.storage).map(|()| self.count())
    }

    /// [`check_lead`](Self::check_lead) for members that must be square.
    pub(super) fn check_square_lead(&self, argument: &'static str, queue: &Queue) -> Result<usize> {
        self.check(argument, queue, self.count(), &|_, [m, _]| [m, m]).map(|()| self.count())
    }
}

impl<T> BatchRef<'_, T> {
    /// The complex conjugate.
    pub fn conjugate(self) -> Self {
        Self { conjugated: self.precision.is_complex() && !self.conjugated, ..self }
    }

    /// The adjoint `Aᴴ` of each member, which is `Aᵀ` for real members.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }
}

impl<T> BatchMut<'_, T> {
    /// Reborrows for writing.
    pub fn rb_mut(&mut self) -> BatchMut<'_, T> {
        self.reborrow()
    }
}

impl<'a, T, A> Triangle<'a, T, A> {
    /// Drops the element type.
    pub(super) fn untyped(self) -> AnyBatchTriangle<'a, A> {
        Triangle(self.0.untyped())
    }

    /// Which side of the diagonal the triangles are on.
    pub fn uplo(&self) -> Uplo {
        self.0.structure.uplo().expect("a triangle has a side")
    }

    /// The triangular matrices with ones on their diagonals, which are then not read.
    pub fn unit(self) -> Self {
        let structure = Structure::UnitTriangular(self.uplo());
        Self(self.0.with_structure(structure))
    }

    /// The transposes: these elements as the opposite triangles of `Aᵀ`.
    pub fn transpose(self) -> Self {
        Self(self.0.transpose())
    }

    pub(super) fn is_unit(&self) -> bool {
        matches!(self.0.structure, Structure::UnitTriangular(_))
    }

    /// Checks the triangles as a leading batch of square members with stored diagonals, and gives
    /// the matrices of a `structure` that they stand for.
    pub(super) fn check_square_as(
        self,
        argument: &'static str,
        queue: &Queue,
        structure: fn(Uplo) -> Structure,
    ) -> Result<Batch<'a, T, A>> {
        require!(!self.is_unit(), argument, "it cannot have a unit diagonal");
        self.0.check_square_lead(argument, queue)?;
        let structure = structure(self.uplo());
        Ok(self.0.with_structure(structure))
    }
}

impl<T> Triangle<'_, T, Shared> {
    /// The adjoints: these elements as the opposite triangles of `Aᴴ`.
    pub fn adjoint(self) -> Self {
        Self(self.0.adjoint())
    }
}

impl<T, A> fmt::Debug for Batch<'_, T, A> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Batch<{}>({} members, {:?})", self.precision, self.count(), self.structure)
    }
}

impl<T, A> fmt::Debug for Triangle<'_, T, A> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
