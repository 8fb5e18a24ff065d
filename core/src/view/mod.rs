//! Borrowed views of matrices and batches on a device.
//!
//! A view says everything that BLAS says with flags: transposition is a swap of strides,
//! conjugation a flag, and a triangle a wrapper. A borrow may end as soon as a call is enqueued,
//! since the device keeps that order.

mod batch_table;
mod coefficient;
mod compact;
mod layout;
mod structure;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

pub use batch_table::BatchTable;
pub use coefficient::Coefficient;
pub use compact::{Band, Full, Packed};
pub use layout::Layout;
pub use structure::{Structure, Structured, TriMut, TriRef, Triangle, Uplo};

use crate::buffer::Storage;
use crate::error::require;
use crate::op::{Element, Offsets, Operand};
use crate::tuning::Shape;
use crate::{Field, Matrix, Queue, Result, Scalar};

/// Marks a view that reads, and may be copied.
#[derive(Clone, Copy, Debug)]
pub enum Shared {}

/// Marks a view that writes, and is the only one of its elements.
#[derive(Debug)]
pub enum Exclusive {}

/// A view for reading.
pub type MatRef<'a, T> = View<'a, T, Shared>;

/// A view for writing. Two of them never share an element:
///
/// ```compile_fail,E0502
/// # use tessal_core::{Matrix, Queue, blas};
/// fn square(queue: &Queue, mut a: Matrix<f64>) {
///     blas::gemm(queue, 1.0, a.view(), a.view(), 0.0, a.view_mut());
/// }
/// ```
///
/// It cannot be copied, nor used while a part of it is:
///
/// ```compile_fail,E0382
/// fn twice(a: tessal_core::MatMut<f64>) {
///     let _ = (a, a);
/// }
/// ```
///
/// ```compile_fail,E0499
/// fn overlapping(mut a: tessal_core::MatMut<f64>) {
///     let _ = (a.rb_mut().block(0..2, 0..2), a.rb_mut().block(1..3, 1..3));
/// }
/// ```
///
/// A view for reading is no output, and neither kind outlives its matrix:
///
/// ```compile_fail,E0308
/// # use tessal_core::{Matrix, Queue, blas};
/// fn clear(queue: &Queue, a: &Matrix<f64>) {
///     blas::fill(queue, 0.0, a.view());
/// }
/// ```
///
/// ```compile_fail,E0515
/// fn dangling<'a>(mut a: tessal_core::Matrix<f64>) -> tessal_core::MatMut<'a, f64> {
///     a.view_mut()
/// }
/// ```
pub type MatMut<'a, T> = View<'a, T, Exclusive>;

/// A matrix, or a batch of matrices of one size, borrowed as [`MatRef`] or [`MatMut`].
///
/// Slicing applies to every member. Where a routine's output is a batch, an input with one member
/// serves all of them.
#[derive(Clone, Copy)]
pub struct View<'a, T, A> {
    storage: &'a Storage,
    layout: Layout,
    /// The offsets of a batch by table, and the first member's place among them.
    table: Option<(&'a Offsets, usize)>,
    conjugated: bool,
    marker: PhantomData<(T, A)>,
}

impl<'a, T: Scalar, A> View<'a, T, A> {
    pub(crate) fn new(storage: &'a Storage, layout: Layout) -> Self {
        Self { storage, layout, table: None, conjugated: false, marker: PhantomData }
    }

    fn with_layout<U, B>(&self, layout: Layout) -> View<'a, U, B> {
        let Self { storage, table, conjugated, .. } = *self;
        View { storage, layout, table, conjugated, marker: PhantomData }
    }

    /// The view with its members at the offsets from `first` on. A single one needs no table.
    pub(crate) fn by_table(self, offsets: &'a Offsets, first: usize) -> Self {
        if self.count() != 1 {
            return Self { table: Some((offsets, first)), ..self };
        }
        let offset = self.layout.offset.wrapping_add(offsets.bytes()[first] / size_of::<T>());
        Self { table: None, layout: self.layout.with_offset(offset), ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.layout.rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.layout.cols()
    }

    /// The number of members in the batch.
    pub fn count(&self) -> usize {
        self.layout.count()
    }

    /// Where the elements lie in their buffer, before the offsets of any [`BatchTable`] are added.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Reborrows for reading.
    pub fn rb(&self) -> MatRef<'_, T> {
        self.with_layout(self.layout)
    }

    /// `Aᵀ`.
    pub fn transpose(self) -> Self {
        self.with_layout(self.layout.transpose())
    }

    /// The same elements with the last row first.
    pub fn reverse_rows(self) -> Self {
        self.with_layout(self.layout.reverse_rows())
    }

    /// The same elements with the last column first.
    pub fn reverse_cols(self) -> Self {
        self.with_layout(self.layout.reverse_cols())
    }

    /// A sub-matrix.
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        Ok(self.with_layout(self.layout.block(rows, cols)?))
    }

    /// The leading block of at most this size.
    pub(crate) fn leading(self, rows: usize, cols: usize) -> Self {
        let cut = |layout: Layout, len: usize| {
            layout.with_rows(len.min(layout.rows()), layout.row_stride()).transpose()
        };
        self.with_layout(cut(cut(self.layout, rows), cols))
    }

    /// The view of a size whose column `j` starts `step j` rows further down. Only the elements that lie
    /// within this one may be touched.
    pub(crate) fn sheared(self, rows: usize, cols: usize, step: isize) -> Self {
        let (down, along) = (self.layout.row_stride(), self.layout.col_stride());
        let along = along.wrapping_add(step.wrapping_mul(down));
        self.with_layout(
            self.layout.with_rows(rows, down).transpose().with_rows(cols, along).transpose(),
        )
    }

    /// The shape by which its factorization is tuned.
    pub(crate) fn factor_shape(&self) -> Shape {
        Shape::new(self.rows(), self.cols(), self.rows().min(self.cols()), self.count())
    }

    /// One matrix as the batch of its blocks of `height` rows.
    pub(crate) fn into_batch_of_rows(self, height: usize) -> Self {
        let count = self.rows() / height;
        self.into_strips(height, height, count)
    }

    /// The same for `count` blocks that start `step` rows apart.
    pub(crate) fn into_strips(self, height: usize, step: usize, count: usize) -> Self {
        debug_assert!(self.count() == 1 && self.table.is_none());
        let stride = self.layout.row_stride();
        let layout = self.layout.with_rows(height, stride);
        self.with_layout(layout.with_batch(count, stride.wrapping_mul(step as isize)))
    }

    /// A part of the batch.
    pub fn members(self, members: Range<usize>) -> Result<Self> {
        let part: Self = self.with_layout(self.layout.members(members.clone())?);
        Ok(match self.table {
            Some((offsets, first)) => part.by_table(offsets, first + members.start),
            None => part,
        })
    }

    /// The main diagonal, as a column.
    pub fn diagonal(self) -> Self {
        self.with_layout(self.layout.diagonal())
    }

    /// The rows before `row`, and the rest.
    pub fn split_rows(self, row: usize) -> Result<(Self, Self)> {
        let part =
            |rows| self.layout.block(rows, 0..self.cols()).map(|part| self.with_layout(part));
        Ok((part(0..row)?, part(row..self.rows())?))
    }

    /// The columns before `col`, and the rest.
    pub fn split_cols(self, col: usize) -> Result<(Self, Self)> {
        let part =
            |cols| self.layout.block(0..self.rows(), cols).map(|part| self.with_layout(part));
        Ok((part(0..col)?, part(col..self.cols())?))
    }

    /// `(A11, A12, A21, A22)`, where `A11` is `row × col`.
    pub fn split_at(self, row: usize, col: usize) -> Result<(Self, Self, Self, Self)> {
        let (top, bottom) = self.split_rows(row)?;
        let ((a11, a12), (a21, a22)) = (top.split_cols(col)?, bottom.split_cols(col)?);
        Ok((a11, a12, a21, a22))
    }

    /// The members one after the other, each by columns. It waits for the queue.
    pub fn to_column_major(&self, queue: &Queue) -> Result<Vec<T>> {
        Matrix::from_view(queue, self.rb())?.to_column_major()
    }

    /// The view as a backend sees it, which gives foreign code its address.
    pub fn operand(&self) -> Operand {
        Operand {
            memory: self.storage.memory.clone(),
            element: Element::Scalar(T::PRECISION),
            layout: self.layout,
            conjugated: self.conjugated,
            structure: Structure::General,
            offsets: self.table.map(|(offsets, first)| offsets.part(first, self.count())),
            sizes: None,
        }
    }

    /// Checks that the view is on the queue's device.
    pub(crate) fn check(&self, argument: &'static str, queue: &Queue) -> Result<()> {
        self.storage.check(argument, queue)
    }

    /// Checks that the view is on the queue's device and has the given size.
    pub(crate) fn check_size(
        &self,
        argument: &'static str,
        queue: &Queue,
        rows: usize,
        cols: usize,
    ) -> Result<()> {
        let (m, n) = (self.rows(), self.cols());
        require!((m, n) == (rows, cols), argument, "it is {m} × {n}, but must be {rows} × {cols}");
        self.check(argument, queue)
    }

    /// Checks that the view is on the queue's device and is square, and returns its order.
    pub(crate) fn check_square(&self, argument: &'static str, queue: &Queue) -> Result<usize> {
        let (m, n) = (self.rows(), self.cols());
        require!(m == n, argument, "it is {m} × {n}, but must be square");
        self.check(argument, queue).map(|()| n)
    }
}

impl<'a, T: Field, A> View<'a, T, A> {
    /// The real parts of the elements.
    pub fn real_part(self) -> View<'a, T::Real, A> {
        let layout = if T::PRECISION.is_complex() { self.layout.doubled() } else { self.layout };
        View { conjugated: false, ..self.with_layout(layout) }
    }

    /// The imaginary parts of the elements, which must be complex and not conjugated.
    pub fn imag_part(self) -> Result<View<'a, T::Real, A>> {
        let layout = self.in_reals()?;
        Ok(self.with_layout(layout.with_offset(layout.offset.wrapping_add(1))))
    }

    /// The real matrix of twice as many rows, which holds each element's real part above its
    /// imaginary part. The elements must be complex and not conjugated, and columns contiguous.
    pub fn as_real(self) -> Result<View<'a, T::Real, A>> {
        let (layout, stride) = (self.in_reals()?, self.layout.row_stride());
        require!(stride == 1 || self.rows() <= 1, "self", "its row stride is {stride}, not 1");
        Ok(self.with_layout(layout.with_rows(2 * self.rows(), 1)))
    }

    fn in_reals(&self) -> Result<Layout> {
        require!(T::PRECISION.is_complex(), "self", "{} has no imaginary part", T::PRECISION);
        require!(!self.conjugated, "self", "a conjugate's imaginary parts are not those in memory");
        Ok(self.layout.doubled())
    }
}

impl<T: Scalar> MatRef<'_, T> {
    /// The complex conjugate.
    pub fn conjugate(self) -> Self {
        Self { conjugated: T::PRECISION.is_complex() && !self.conjugated, ..self }
    }

    /// `Aᴴ`, which is `Aᵀ` for a real matrix.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }

    /// The view as an input to a batch of `count`.
    pub(crate) fn broadcast(self, argument: &'static str, count: usize) -> Result<Self> {
        Ok(self.with_layout(broadcast(argument, self.layout, count)?))
    }

    /// The view as an input of a given size to a batch of `count` on the queue's device.
    pub(crate) fn input(
        self,
        argument: &'static str,
        queue: &Queue,
        [rows, cols, count]: [usize; 3],
    ) -> Result<Operand> {
        self.check_size(argument, queue, rows, cols)?;
        Ok(self.broadcast(argument, count)?.operand())
    }
}

/// Repeats a single member to match a batch of `count`.
pub(crate) fn broadcast(argument: &'static str, layout: Layout, count: usize) -> Result<Layout> {
    let own = layout.count();
    require!(
        own == count || own == 1,
        argument,
        "it has {own} members, but the output has {count}"
    );
    Ok(if own == 1 { layout.with_batch(count, 0) } else { layout })
}

impl<'a, T: Scalar> MatMut<'a, T> {
    /// Reborrows for writing.
    pub fn rb_mut(&mut self) -> MatMut<'_, T> {
        self.with_layout(self.layout)
    }

    /// The view as an output of a given size and number of members on the queue's device.
    pub(crate) fn output(
        &self,
        argument: &'static str,
        queue: &Queue,
        [rows, cols, count]: [usize; 3],
    ) -> Result<Operand> {
        self.check_size(argument, queue, rows, cols)?;
        let own = self.count();
        require!(own == count, argument, "it has {own} members, but must have {count}");
        Ok(self.operand())
    }

    /// Gives up writing for the rest of the borrow.
    pub fn into_ref(self) -> MatRef<'a, T> {
        self.with_layout(self.layout)
    }
}

impl<T: Scalar, A> fmt::Debug for View<'_, T, A> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.operand().fmt(f)
    }
}
