//! Views that have dropped their element type, and the operations that only drivers need.
//!
//! A public routine is generic over its scalar, so that the compiler checks its arguments' types.
//! It calls `untyped` on each view and passes them to a driver, which is compiled once and asks a
//! view for its [`precision`](View::precision) where that matters.

use super::matrix::{Exclusive, Shared, View};
use super::triangle::{Structured, Triangle};
use crate::backend::tuning::Shape;
use crate::backend::{Element, Output};
use crate::base::{Layout, Precision, Result, Scalar, Structure, Uplo};
use crate::runtime::queue::Queue;

/// Stands in for the element type of a view that knows it only at run time.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Untyped {}

/// A view of any element type, for reading or writing as `A` says.
pub(crate) type AnyView<'a, A> = View<'a, Untyped, A>;

/// A view of any element type, for reading.
pub(crate) type AnyRef<'a> = AnyView<'a, Shared>;

/// A view of any element type, for writing.
pub(crate) type AnyMut<'a> = AnyView<'a, Exclusive>;

/// A triangle of any element type and storage, for reading or writing as `A` says.
pub(crate) type AnyTriangle<'a, A> = Triangle<'a, Untyped, A>;

/// A triangle of any element type and storage, for reading.
pub(crate) type AnyTriRef<'a> = AnyTriangle<'a, Shared>;

/// A triangle of any element type and storage, for writing.
pub(crate) type AnyTriMut<'a> = AnyTriangle<'a, Exclusive>;

/// A matrix of any element type, structure and storage, for reading.
pub(crate) type AnyStructured<'a> = Structured<'a, Untyped>;

impl<'a, T, A> View<'a, T, A> {
    /// Drops the element type.
    pub(crate) fn untyped(self) -> AnyView<'a, A> {
        self.with_layout(self.layout())
    }
}

impl<'a, T, A, S> Triangle<'a, T, A, S> {
    /// Drops the element type, and the marker of band or packed storage, which the layout still
    /// describes.
    pub(crate) fn untyped(self) -> AnyTriangle<'a, A> {
        let (uplo, unit) = (self.uplo(), self.unit);
        let mut triangle = self.view.untyped().triangle(uplo);
        triangle.unit = unit;
        triangle
    }
}

impl<'a, T> Structured<'a, T> {
    /// Drops the element type.
    pub(crate) fn untyped(self) -> AnyStructured<'a> {
        Structured { view: self.view.untyped(), structure: self.structure }
    }
}

impl<'a, A> AnyView<'a, A> {
    /// Gives the view its element type back, for code that a caller has passed to a driver.
    ///
    /// # Panics
    /// If the elements are not of type `T`.
    pub(crate) fn typed<T: Scalar>(self) -> View<'a, T, A> {
        assert_eq!(self.operand().element, Element::Scalar(T::PRECISION));
        self.with_layout(self.layout())
    }

    /// The real parts of the elements.
    pub(crate) fn real_part(self) -> Self {
        self.real_parts()
    }

    /// The imaginary parts of the elements, which must be complex and not conjugated.
    pub(crate) fn imag_part(self) -> Result<Self> {
        self.imaginary_parts()
    }

    /// The real matrix of twice as many rows, with each element's real part above its imaginary
    /// part. The elements must be complex and not conjugated, and columns contiguous.
    pub(crate) fn split_into_reals(self) -> Result<Self> {
        self.interleaved_parts()
    }

    /// The sub-matrix from element `(row, col)` to the last row and column.
    #[inline(never)]
    pub(crate) fn trailing(self, row: usize, col: usize) -> Result<Self> {
        let (rows, cols) = (self.rows(), self.cols());
        self.block(row..rows, col..cols)
    }

    /// The first `rows` rows.
    #[inline(never)]
    pub(crate) fn top(self, rows: usize) -> Result<Self> {
        Ok(self.split_rows(rows)?.0)
    }

    /// The rows from `row` on.
    #[inline(never)]
    pub(crate) fn below(self, row: usize) -> Result<Self> {
        Ok(self.split_rows(row)?.1)
    }

    /// The first `cols` columns.
    #[inline(never)]
    pub(crate) fn left(self, cols: usize) -> Result<Self> {
        Ok(self.split_cols(cols)?.0)
    }

    /// The view with its last row and its last column first. That makes an upper triangle a lower
    /// one.
    #[inline(never)]
    pub(crate) fn reversed(self) -> Self {
        self.reverse_rows().reverse_cols()
    }

    /// The view in which the triangle `uplo` of a square is the lower one, by
    /// [reversal](Self::reversed) if it is the upper.
    #[inline(never)]
    pub(crate) fn reversed_if_upper(self, uplo: Uplo) -> Self {
        if uplo == Uplo::Lower { self } else { self.reversed() }
    }

    /// A view of `rows × cols` whose column `j` starts `step j` rows further down, which turns
    /// diagonals into rows or back. Only the elements that lie within this view may be touched.
    #[inline(never)]
    pub(crate) fn sheared(self, rows: usize, cols: usize, step: isize) -> Self {
        let layout = self.layout();
        let down = layout.row_stride();
        let along = layout.col_stride().wrapping_add(step.wrapping_mul(down));
        self.with_layout(
            layout.with_rows(rows, down).transpose().with_rows(cols, along).transpose(),
        )
    }

    /// The matrix of so many `rows` whose band this view holds, as [`band`](super::MatRef::band)
    /// reads it. Only the elements of the band may be touched.
    #[inline(never)]
    pub(crate) fn band_matrix(self, rows: usize, below: usize, above: usize) -> Self {
        self.with_layout(self.layout().as_band(rows, below, above))
    }

    /// The elements that a layout finds in this view, which is one contiguous column. The layout's
    /// offset counts from the column's first element.
    #[inline(never)]
    pub(crate) fn reshaped(self, layout: Layout) -> Self {
        debug_assert!(layout.check_within(self.rows()).is_ok());
        self.with_layout(layout.with_offset(self.layout().offset() + layout.offset()))
    }

    /// Whether the view is stored by columns rather than by rows, as
    /// [`Operand::runs_down_columns`](crate::op::Operand::runs_down_columns) decides it.
    #[inline(never)]
    pub(crate) fn runs_down_columns(&self) -> bool {
        self.operand().runs_down_columns()
    }

    /// The shape by which a factorization of the view is tuned: its size, with `min(m, n)` steps.
    pub(crate) fn factor_shape(&self) -> Shape {
        Shape::new(self.rows(), self.cols(), self.rows().min(self.cols()), self.count())
    }
}

impl AnyRef<'_> {
    /// Checks an argument that must be `rows × cols` and on the queue's device, and gives it as an
    /// input to a batch of `count`.
    #[inline(never)]
    pub(crate) fn check_input(
        self,
        argument: &'static str,
        queue: &Queue,
        rows: usize,
        cols: usize,
        count: usize,
    ) -> Result<Self> {
        self.check_size(argument, queue, rows, cols)?;
        self.broadcast(argument, count)
    }
}

impl AnyMut<'_> {
    /// Checks an argument that must be `count` matrices of `rows × cols` on the queue's device.
    #[inline(never)]
    pub(crate) fn check_output(
        &self,
        argument: &'static str,
        queue: &Queue,
        rows: usize,
        cols: usize,
        count: usize,
    ) -> Result<()> {
        self.check_size(argument, queue, rows, cols)?;
        let given = self.count();
        require!(given == count, argument, "it has {given} members, but must have {count}");
        Ok(())
    }

    /// The view as an operand that an op writes.
    #[inline(never)]
    pub(crate) fn output(&mut self) -> Output {
        // SAFETY: this view is the only one of its elements, and is borrowed mutably.
        unsafe { Output::assume_exclusive(self.operand()) }
    }
}

impl<A> AnyTriangle<'_, A> {
    /// Checks a triangle that stands for a symmetric or Hermitian matrix, or holds its factors, and
    /// returns its order. It must be square, on the queue's device, and have a stored diagonal.
    #[inline(never)]
    pub(crate) fn check_mirrored(&self, argument: &'static str, queue: &Queue) -> Result<usize> {
        self.rb().with_diagonal(argument)?.view.check_square(argument, queue)
    }

    pub(crate) fn precision(&self) -> Precision {
        self.view.precision()
    }
}

impl AnyTriRef<'_> {
    /// The triangle as an input to a batch of `count`.
    pub(crate) fn broadcast(self, argument: &'static str, count: usize) -> Result<Self> {
        Ok(self.with_view(self.view.broadcast(argument, count)?))
    }
}

impl AnyTriMut<'_> {
    /// The triangle as an operand that an op writes.
    #[inline(never)]
    pub(crate) fn output(&mut self) -> Output {
        let structure = self.structure();
        self.view.output().with_structure(structure)
    }

    /// Checks the triangle as the output of an update of a symmetric or Hermitian matrix of an
    /// order, and gives it with that `structure`.
    #[inline(never)]
    pub(crate) fn mirrored_output(
        &mut self,
        argument: &'static str,
        queue: &Queue,
        order: usize,
        structure: fn(Uplo) -> Structure,
    ) -> Result<Output> {
        require!(!self.unit, argument, "the diagonal is written, so it cannot be a unit one");
        self.view.check_size(argument, queue, order, order)?;
        Ok(self.view.output().with_structure(structure(self.uplo())))
    }
}
