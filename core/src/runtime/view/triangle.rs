//! Triangles, and the matrices that a stored triangle stands for.

use std::fmt;
use std::marker::PhantomData;

use super::matrix::{Exclusive, MatRef, Shared, View};
use crate::backend::Operand;
use crate::base::{Result, Structure, Uplo};
use crate::runtime::queue::Queue;

/// Marks a [`Triangle`] of a matrix that has a place for every element.
#[derive(Clone, Copy, Debug)]
pub enum Full {}

/// One triangle of a matrix. The other is never touched.
///
/// `S` is the storage. It is [`Full`] in [`TriRef`] and [`TriMut`]. The routines of level 2 of BLAS
/// also take [`Band`](crate::view::Band) and [`Packed`](crate::view::Packed).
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

impl<'a, T, A> View<'a, T, A> {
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

impl<'a, T, A, S> Triangle<'a, T, A, S> {
    pub(super) fn new(view: View<'a, T, A>, uplo: Uplo) -> Self {
        Self { view, uplo, unit: false, storage: PhantomData }
    }

    /// A triangle of another view, on the same side and with the same kind of diagonal.
    pub(crate) fn with_view<'b, U, B>(&self, view: View<'b, U, B>) -> Triangle<'b, U, B, S> {
        Triangle { view, uplo: self.uplo, unit: self.unit, storage: PhantomData }
    }

    /// Which side of the diagonal the triangle is on.
    pub fn uplo(&self) -> Uplo {
        self.uplo
    }

    /// The triangular matrix with ones on its diagonal, which is then neither read nor written.
    pub fn unit(self) -> Self {
        Self { unit: true, ..self }
    }

    /// Refuses a triangle with a unit diagonal.
    #[inline(never)]
    pub(crate) fn with_diagonal(self, argument: &'static str) -> Result<Self> {
        require!(!self.unit, argument, "its diagonal is needed, so it cannot be a unit one");
        Ok(self)
    }

    /// The transpose: these elements as the opposite triangle of `Aᵀ`.
    pub fn transpose(self) -> Self {
        Self { view: self.view.transpose(), uplo: self.uplo.flip(), ..self }
    }

    /// Reborrows for reading.
    pub fn rb(&self) -> Triangle<'_, T, Shared, S> {
        self.with_view(self.view.rb())
    }

    /// The other triangle of the square matrix with both indices reversed.
    #[inline(never)]
    pub(crate) fn reverse(self) -> Self {
        let view = self.view.with_layout(self.view.layout().reverse());
        Self { view, uplo: self.uplo.flip(), ..self }
    }

    /// The structure of the triangular matrix, with or without its diagonal.
    pub(super) fn structure(&self) -> Structure {
        if self.unit {
            Structure::UnitTriangular(self.uplo)
        } else {
            Structure::Triangular(self.uplo)
        }
    }

    /// The triangular matrix as a backend sees it.
    #[inline(never)]
    pub(crate) fn operand(&self) -> Operand {
        Structured::from(self.rb()).operand()
    }
}

impl<T, S> Triangle<'_, T, Exclusive, S> {
    /// Reborrows for writing.
    pub fn rb_mut(&mut self) -> Triangle<'_, T, Exclusive, S> {
        self.with_view(self.view.with_layout(self.view.layout()))
    }
}

impl<'a, T, S> Triangle<'a, T, Shared, S> {
    /// The complex conjugate.
    pub fn conjugate(self) -> Self {
        Self { view: self.view.conjugate(), ..self }
    }

    /// The adjoint: these elements as the opposite triangle of `Aᴴ`.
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

/// A matrix for reading, with any [`Structure`] and storage. A [`MatRef`] or a [`Triangle`]
/// converts into one.
#[derive(Clone, Copy)]
pub struct Structured<'a, T> {
    pub(crate) view: MatRef<'a, T>,
    pub(crate) structure: Structure,
}

impl<T> Structured<'_, T> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.view.rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.view.cols()
    }

    /// The transpose `Aᵀ`.
    pub fn transpose(self) -> Self {
        Self { view: self.view.transpose(), structure: self.structure.transpose() }
    }

    /// The complex conjugate.
    pub fn conjugate(self) -> Self {
        Self { view: self.view.conjugate(), ..self }
    }

    /// The adjoint `Aᴴ`.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }

    #[inline(never)]
    pub(crate) fn operand(&self) -> Operand {
        Operand { structure: self.structure, ..self.view.operand() }
    }

    /// Checks that the matrix is on the queue's device, and square if it is mirrored.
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
        Self { structure: triangle.structure(), view: triangle.view }
    }
}

impl<T, A, S> fmt::Debug for Triangle<'_, T, A, S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.operand().fmt(f)
    }
}

impl<T> fmt::Debug for Structured<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.operand().fmt(f)
    }
}
