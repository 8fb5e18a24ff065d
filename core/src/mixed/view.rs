//! Borrowed views of mixed batches.

use std::fmt;
use std::marker::PhantomData;

use super::table::Members;
use crate::buffer::Storage;
use crate::error::require;
use crate::view::{Exclusive, Shared, Structure};
use crate::{Queue, Result, Scalar, Uplo};

/// The members that a [`Table`](super::Table) finds in a buffer, borrowed as [`BatchRef`] or [`BatchMut`].
#[derive(Clone, Copy)]
pub struct Batch<'a, T, A> {
    pub(super) storage: &'a Storage,
    pub(super) members: &'a Members,
    pub(super) is_turned: bool,
    pub(super) conjugated: bool,
    pub(super) structure: Structure,
    marker: PhantomData<(T, A)>,
}

/// A mixed batch for reading.
pub type BatchRef<'a, T> = Batch<'a, T, Shared>;
/// A mixed batch for writing.
pub type BatchMut<'a, T> = Batch<'a, T, Exclusive>;

/// One triangle of each member. The other is never touched.
#[derive(Clone, Copy)]
pub struct Triangle<'a, T, A>(pub(super) Batch<'a, T, A>);

impl<'a, T: Scalar, A> Batch<'a, T, A> {
    pub(super) fn new(storage: &'a Storage, members: &'a Members) -> Self {
        let structure = Structure::General;
        Self {
            storage,
            members,
            is_turned: false,
            conjugated: false,
            structure,
            marker: PhantomData,
        }
    }

    fn reborrow<B>(&self) -> Batch<'a, T, B> {
        let Self { storage, members, is_turned, conjugated, structure, .. } = *self;
        Batch { storage, members, is_turned, conjugated, structure, marker: PhantomData }
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.members.all.1.len()
    }

    /// Reborrows for reading.
    pub fn rb(&self) -> BatchRef<'_, T> {
        self.reborrow()
    }

    /// `Aᵀ`.
    pub fn transpose(self) -> Self {
        Self { is_turned: !self.is_turned, structure: self.structure.transpose(), ..self }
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
        let own = self.members.all.1[member];
        if self.is_turned { [own.cols, own.rows] } else { [own.rows, own.cols] }
            .map(|len| len as usize)
    }

    /// Checks that it is on the queue's device, and has `count` members. `size` gives the size that one must have, from
    /// its number and its own.
    pub(super) fn check(
        &self,
        argument: &'static str,
        (queue, count): (&Queue, usize),
        size: impl Fn(usize, [usize; 2]) -> [usize; 2],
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
        self.storage.check(argument, queue)
    }

    /// The same for members of any size, or any square one. It gives the queue and their number.
    pub(super) fn lead<'q>(
        &self,
        argument: &'static str,
        queue: &'q Queue,
        square: bool,
    ) -> Result<(&'q Queue, usize)> {
        let call = (queue, self.count());
        self.check(argument, call, |_, [m, n]| [m, if square { m } else { n }]).map(|()| call)
    }
}

impl<T: Scalar> BatchRef<'_, T> {
    /// The complex conjugate.
    pub fn conjugate(self) -> Self {
        Self { conjugated: T::PRECISION.is_complex() && !self.conjugated, ..self }
    }

    /// `Aᴴ`, which is `Aᵀ` for real members.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }
}

impl<T: Scalar> BatchMut<'_, T> {
    /// Reborrows for writing.
    pub fn rb_mut(&mut self) -> BatchMut<'_, T> {
        self.reborrow()
    }
}

impl<'a, T: Scalar, A> Triangle<'a, T, A> {
    /// Which triangle it is.
    pub fn uplo(&self) -> Uplo {
        self.0.structure.uplo().expect("a triangle has a side")
    }

    /// The triangular matrices with ones on their diagonals, which are then not read.
    pub fn unit(self) -> Self {
        let structure = Structure::UnitTriangular(self.uplo());
        Self(self.0.with_structure(structure))
    }

    /// The same elements as the other triangle of `Aᵀ`.
    pub fn transpose(self) -> Self {
        Self(self.0.transpose())
    }

    pub(super) fn is_unit(&self) -> bool {
        matches!(self.0.structure, Structure::UnitTriangular(_))
    }

    /// The symmetric or Hermitian matrices that it stands for, which must be square.
    pub(super) fn mirrored(
        self,
        argument: &'static str,
        queue: &Queue,
        structure: fn(Uplo) -> Structure,
    ) -> Result<Batch<'a, T, A>> {
        require!(!self.is_unit(), argument, "it cannot have a unit diagonal");
        self.0.lead(argument, queue, true)?;
        let structure = structure(self.uplo());
        Ok(self.0.with_structure(structure))
    }
}

impl<T: Scalar> Triangle<'_, T, Shared> {
    /// The same elements as the other triangle of `Aᴴ`.
    pub fn adjoint(self) -> Self {
        Self(self.0.adjoint())
    }
}

impl<T: Scalar, A> fmt::Debug for Batch<'_, T, A> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Batch<{}>({} members, {:?})", T::PRECISION, self.count(), self.structure)
    }
}

impl<T: Scalar, A> fmt::Debug for Triangle<'_, T, A> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
