//! Triangles, and the matrices that a stored triangle stands for.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use super::{Exclusive, Full, MatRef, Shared, View};
use crate::error::require;
use crate::op::Operand;
use crate::{Queue, Result, Scalar};

/// A side of the diagonal, which belongs to both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uplo {
    /// Elements with `i ≥ j`.
    Lower,
    /// Elements with `i ≤ j`.
    Upper,
}

impl Uplo {
    /// The other side.
    pub fn flip(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
        }
    }
}

/// Which elements of a matrix are stored, and what the others are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Structure {
    /// All are stored.
    General,
    /// The others are zero.
    Triangular(Uplo),
    /// The diagonal is not stored and is one; the others are zero.
    UnitTriangular(Uplo),
    /// The others mirror the triangle.
    Symmetric(Uplo),
    /// The others mirror the triangle, conjugated. The diagonal's imaginary part is zero, whatever
    /// is stored.
    Hermitian(Uplo),
}

impl Structure {
    /// The stored triangle, unless all is stored.
    #[inline]
    pub fn uplo(self) -> Option<Uplo> {
        match self {
            Self::General => None,
            Self::Triangular(uplo)
            | Self::UnitTriangular(uplo)
            | Self::Symmetric(uplo)
            | Self::Hermitian(uplo) => Some(uplo),
        }
    }

    /// Whether it is symmetric or Hermitian.
    #[inline]
    pub fn is_mirrored(self) -> bool {
        matches!(self, Self::Symmetric(_) | Self::Hermitian(_))
    }

    /// The structure of the transpose.
    pub fn transpose(self) -> Self {
        match self {
            Self::General => Self::General,
            Self::Triangular(uplo) => Self::Triangular(uplo.flip()),
            Self::UnitTriangular(uplo) => Self::UnitTriangular(uplo.flip()),
            Self::Symmetric(uplo) => Self::Symmetric(uplo.flip()),
            Self::Hermitian(uplo) => Self::Hermitian(uplo.flip()),
        }
    }

    /// The stored rows of column `col`, in a matrix with `rows` rows.
    #[inline]
    pub fn stored_rows(self, rows: usize, col: usize) -> Range<usize> {
        let unit = usize::from(matches!(self, Self::UnitTriangular(_)));
        match self.uplo() {
            None => 0..rows,
            Some(Uplo::Lower) => (col + unit).min(rows)..rows,
            Some(Uplo::Upper) => 0..(col + 1 - unit).min(rows),
        }
    }
}

/// One triangle of a matrix. The other is never touched.
///
/// `S` is its storage: [`Full`], as in [`TriRef`] and [`TriMut`], or [`Band`](super::Band) or
/// [`Packed`](super::Packed), which level 2 of BLAS takes.
pub struct Triangle<'a, T, A, S = Full> {
    pub(crate) view: View<'a, T, A>,
    uplo: Uplo,
    pub(crate) unit: bool,
    storage: PhantomData<S>,
}

impl<T: Copy, S> Clone for Triangle<'_, T, Shared, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Copy, S> Copy for Triangle<'_, T, Shared, S> {}

/// A triangle for reading.
pub type TriRef<'a, T> = Triangle<'a, T, Shared>;
/// A triangle for writing.
pub type TriMut<'a, T> = Triangle<'a, T, Exclusive>;

impl<'a, T: Scalar, A> View<'a, T, A> {
    /// The elements on one side of the diagonal, and on it.
    pub fn triangle(self, uplo: Uplo) -> Triangle<'a, T, A> {
        Triangle::new(self, uplo)
    }

    /// The elements on and below the diagonal.
    pub fn lower(self) -> Triangle<'a, T, A> {
        self.triangle(Uplo::Lower)
    }

    /// The elements on and above the diagonal.
    pub fn upper(self) -> Triangle<'a, T, A> {
        self.triangle(Uplo::Upper)
    }
}

impl<'a, T: Scalar, A, S> Triangle<'a, T, A, S> {
    pub(super) fn new(view: View<'a, T, A>, uplo: Uplo) -> Self {
        Self { view, uplo, unit: false, storage: PhantomData }
    }

    /// The same kind of triangle of another view.
    pub(crate) fn with_view<'b, U, B>(&self, view: View<'b, U, B>) -> Triangle<'b, U, B, S> {
        Triangle { view, uplo: self.uplo, unit: self.unit, storage: PhantomData }
    }

    /// Which triangle it is.
    pub fn uplo(&self) -> Uplo {
        self.uplo
    }

    /// The triangular matrix with ones on its diagonal, which is then neither read nor written.
    pub fn unit(self) -> Self {
        Self { unit: true, ..self }
    }

    /// Refuses a unit one.
    pub(crate) fn with_diagonal(self, argument: &'static str) -> crate::Result<Self> {
        crate::error::require!(
            !self.unit,
            argument,
            "its diagonal is needed, so it cannot be a unit one"
        );
        Ok(self)
    }

    /// The same elements as the other triangle of `Aᵀ`.
    pub fn transpose(self) -> Self {
        Self { view: self.view.transpose(), uplo: self.uplo.flip(), ..self }
    }

    /// Reborrows for reading.
    pub fn rb(&self) -> Triangle<'_, T, Shared, S> {
        self.with_view(self.view.rb())
    }

    /// The other triangle of the square matrix with both indices reversed.
    pub(crate) fn reverse(self) -> Self {
        let view = self.view.with_layout(self.view.layout.reverse());
        Self { view, uplo: self.uplo.flip(), ..self }
    }

    /// The triangular matrix as a backend sees it.
    pub(crate) fn operand(&self) -> Operand {
        Structured::from(self.rb()).operand()
    }
}

impl<T: Scalar, S> Triangle<'_, T, Exclusive, S> {
    /// Reborrows for writing.
    pub fn rb_mut(&mut self) -> Triangle<'_, T, Exclusive, S> {
        self.with_view(self.view.with_layout(self.view.layout))
    }

    /// The triangle as the output of an update of a symmetric or Hermitian matrix of an order.
    pub(crate) fn mirrored_output(
        &self,
        argument: &'static str,
        queue: &Queue,
        order: usize,
        structure: fn(Uplo) -> Structure,
    ) -> Result<Operand> {
        require!(!self.unit, argument, "the diagonal is written, so it cannot be a unit one");
        self.view.check_size(argument, queue, order, order)?;
        Ok(Operand { structure: structure(self.uplo), ..self.view.operand() })
    }
}

impl<'a, T: Scalar, S> Triangle<'a, T, Shared, S> {
    /// The complex conjugate.
    pub fn conjugate(self) -> Self {
        self.with_view(self.view.conjugate())
    }

    /// The same elements as the other triangle of `Aᴴ`.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }

    /// The symmetric matrix that has this triangle, with its diagonal as stored.
    pub fn symmetric(self) -> Structured<'a, T> {
        Structured { view: self.view, structure: Structure::Symmetric(self.uplo) }
    }

    /// The Hermitian matrix that has this triangle, with the real part of its stored diagonal.
    pub fn hermitian(self) -> Structured<'a, T> {
        Structured { view: self.view, structure: Structure::Hermitian(self.uplo) }
    }
}

/// A matrix for reading, with any [`Structure`] and storage. A [`MatRef`] or a [`Triangle`] converts
/// into one.
#[derive(Clone, Copy)]
pub struct Structured<'a, T> {
    pub(crate) view: MatRef<'a, T>,
    pub(crate) structure: Structure,
}

impl<T: Scalar> Structured<'_, T> {
    /// `Aᵀ`.
    pub fn transpose(self) -> Self {
        Self { view: self.view.transpose(), structure: self.structure.transpose() }
    }

    /// The complex conjugate.
    pub fn conjugate(self) -> Self {
        Self { view: self.view.conjugate(), ..self }
    }

    /// `Aᴴ`.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }

    pub(crate) fn operand(&self) -> Operand {
        Operand { structure: self.structure, ..self.view.operand() }
    }

    /// Checks that it is on the queue's device, and square if it is mirrored.
    pub(crate) fn check(&self, argument: &'static str, queue: &Queue) -> Result<()> {
        match self.structure.is_mirrored() {
            true => self.view.check_square(argument, queue).map(drop),
            false => self.view.check(argument, queue),
        }
    }

    /// The matrix as an input to a batch of `count`.
    pub(crate) fn broadcast(self, argument: &'static str, count: usize) -> Result<Self> {
        Ok(Self { view: self.view.broadcast(argument, count)?, ..self })
    }
}

impl<'a, T> From<MatRef<'a, T>> for Structured<'a, T> {
    fn from(view: MatRef<'a, T>) -> Self {
        Self { view, structure: Structure::General }
    }
}

impl<'a, T, S> From<Triangle<'a, T, Shared, S>> for Structured<'a, T> {
    fn from(triangle: Triangle<'a, T, Shared, S>) -> Self {
        let structure =
            if triangle.unit { Structure::UnitTriangular } else { Structure::Triangular };
        Self { view: triangle.view, structure: structure(triangle.uplo) }
    }
}

impl<T: Scalar, A, S> fmt::Debug for Triangle<'_, T, A, S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.operand().fmt(f)
    }
}

impl<T: Scalar> fmt::Debug for Structured<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.operand().fmt(f)
    }
}
