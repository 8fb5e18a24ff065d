//! Triangles, and the matrices that a stored triangle stands for.

use std::ops::Range;

use super::{Exclusive, MatRef, Shared, View};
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

/// One triangle of a view, borrowed as [`TriRef`] or [`TriMut`]. The other is never touched.
#[derive(Clone, Copy)]
pub struct Triangle<'a, T, A> {
    pub(crate) view: View<'a, T, A>,
    uplo: Uplo,
    pub(crate) unit: bool,
}

/// A triangle for reading.
pub type TriRef<'a, T> = Triangle<'a, T, Shared>;
/// A triangle for writing.
pub type TriMut<'a, T> = Triangle<'a, T, Exclusive>;

impl<'a, T: Scalar, A> View<'a, T, A> {
    /// The elements on one side of the diagonal, and on it.
    pub fn triangle(self, uplo: Uplo) -> Triangle<'a, T, A> {
        Triangle { view: self, uplo, unit: false }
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

impl<T: Scalar, A> Triangle<'_, T, A> {
    /// Which triangle it is.
    pub fn uplo(&self) -> Uplo {
        self.uplo
    }

    /// The same elements as the other triangle of `Aᵀ`.
    pub fn transpose(self) -> Self {
        Self { view: self.view.transpose(), uplo: self.uplo.flip(), unit: self.unit }
    }

    /// Reborrows for reading.
    pub fn rb(&self) -> TriRef<'_, T> {
        Triangle { view: self.view.rb(), uplo: self.uplo, unit: self.unit }
    }
}

impl<T: Scalar> TriMut<'_, T> {
    /// Reborrows for writing.
    pub fn rb_mut(&mut self) -> TriMut<'_, T> {
        self.view.rb_mut().triangle(self.uplo)
    }
}

impl<'a, T: Scalar> TriRef<'a, T> {
    /// The triangular matrix with ones on its diagonal, which is then not read.
    pub fn unit(self) -> Self {
        Self { unit: true, ..self }
    }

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

    /// The same kind of triangle of another view.
    pub(crate) fn with_view(self, view: MatRef<'a, T>) -> Self {
        Self { view, ..self }
    }
}

/// A matrix for reading, with any [`Structure`]. A [`MatRef`] or a [`TriRef`] converts into one.
#[derive(Clone, Copy)]
pub struct Structured<'a, T> {
    pub(crate) view: MatRef<'a, T>,
    structure: Structure,
}

impl<T: Scalar> Structured<'_, T> {
    /// `Aᵀ`.
    pub fn transpose(self) -> Self {
        Self { view: self.view.transpose(), structure: self.structure.transpose() }
    }

    pub(crate) fn operand(&self) -> Operand {
        Operand { structure: self.structure, ..self.view.operand() }
    }

    /// Checks that it is on the queue's device, and square if it is mirrored.
    pub(crate) fn check(&self, argument: &'static str, queue: &Queue) -> Result<()> {
        match self.structure {
            Structure::Symmetric(_) | Structure::Hermitian(_) => {
                self.view.check_square(argument, queue).map(drop)
            }
            _ => self.view.check(argument, queue),
        }
    }
}

impl<'a, T> From<MatRef<'a, T>> for Structured<'a, T> {
    fn from(view: MatRef<'a, T>) -> Self {
        Self { view, structure: Structure::General }
    }
}

impl<'a, T> From<TriRef<'a, T>> for Structured<'a, T> {
    fn from(triangle: TriRef<'a, T>) -> Self {
        let structure =
            if triangle.unit { Structure::UnitTriangular } else { Structure::Triangular };
        Self { view: triangle.view, structure: structure(triangle.uplo) }
    }
}
