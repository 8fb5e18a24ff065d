//! Views of general matrices: their slicing, and the checks of their size.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use crate::backend::{Element, Offsets, Operand};
use crate::base::{Field, Layout, Precision, Result, Structure};
use crate::runtime::queue::Queue;
use crate::runtime::storage::Storage;

/// Marks a view that reads, and may be copied.
#[derive(Clone, Copy, Debug)]
pub enum Shared {}

/// Marks a view that writes, and is the only one of its elements.
#[derive(Debug)]
pub enum Exclusive {}

/// A view for reading.
pub type MatRef<'a, T> = View<'a, T, Shared>;

/// A view for writing. Two such views never share an element:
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
    /// The element type, which a view still knows when it has dropped `T`.
    element: Element,
    /// The offsets of a batch by table, and the first member's place among them.
    table: Option<(&'a Offsets, usize)>,
    conjugated: bool,
    marker: PhantomData<(T, A)>,
}

// A view takes some twenty words, and drivers make hundreds of them. Inlining what makes or checks
// one would save nanoseconds beside a launch, and make the crate much slower to compile.
impl<'a, T, A> View<'a, T, A> {
    /// A view of a layout that has been checked, under a borrow of `storage` that suits `A`.
    pub(in crate::runtime) fn new(storage: &'a Storage, layout: Layout, element: Element) -> Self {
        Self { storage, layout, element, table: None, conjugated: false, marker: PhantomData }
    }

    /// The view with another layout, type or access. The caller must make sure that all three are
    /// valid.
    pub(super) fn with_layout<U, B>(&self, layout: Layout) -> View<'a, U, B> {
        let Self { storage, element, table, conjugated, .. } = *self;
        View { storage, layout, element, table, conjugated, marker: PhantomData }
    }

    /// The view with its members at the offsets from `first` on. A single member needs no table.
    pub(super) fn by_table(self, offsets: &'a Offsets, first: usize) -> Self {
        if self.count() != 1 {
            return Self { table: Some((offsets, first)), ..self };
        }
        let offset = self.layout.offset.wrapping_add(offsets.bytes()[first] / self.element.bytes());
        Self { table: None, layout: self.layout.with_offset(offset), ..self }
    }

    /// The precision of the elements.
    pub(crate) fn precision(&self) -> Precision {
        self.element.precision()
    }

    /// Whether the view has no elements.
    pub(crate) fn is_empty(&self) -> bool {
        self.layout.is_empty()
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

    /// Where the elements lie in their buffer, before the offsets of any
    /// [`BatchTable`](crate::BatchTable) are added.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Reborrows for reading.
    pub fn rb(&self) -> MatRef<'_, T> {
        self.with_layout(self.layout)
    }

    /// The transpose `Aᵀ`, with no copy.
    pub fn transpose(self) -> Self {
        self.with_layout(self.layout.transpose())
    }

    /// The view with its last row first.
    #[inline(never)]
    pub fn reverse_rows(self) -> Self {
        self.with_layout(self.layout.reverse_rows())
    }

    /// The view with its last column first.
    #[inline(never)]
    pub fn reverse_cols(self) -> Self {
        self.with_layout(self.layout.reverse_cols())
    }

    /// A sub-matrix.
    #[inline(never)]
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        Ok(self.with_layout(self.layout.block(rows, cols)?))
    }

    /// The leading block of at most this size.
    #[inline(never)]
    pub(crate) fn leading(self, rows: usize, cols: usize) -> Self {
        let cut = |layout: Layout, len: usize| {
            layout.with_rows(len.min(layout.rows()), layout.row_stride()).transpose()
        };
        self.with_layout(cut(cut(self.layout, rows), cols))
    }

    /// Views one matrix as a batch of `count` blocks of its rows. Each block has `height` rows, and
    /// block `b` starts at row `b step`.
    ///
    /// # Errors
    /// The view is a batch already, the blocks overlap, or the last block ends beyond the rows.
    #[inline(never)]
    pub fn row_blocks(self, height: usize, step: usize, count: usize) -> Result<Self> {
        require!(self.count() == 1, "self", "it is a batch of {}", self.count());
        require!(step >= height || count <= 1, "step", "{step} is less than the height {height}");
        let end = count.saturating_sub(1).saturating_mul(step).saturating_add(height);
        require!(
            count == 0 || end <= self.rows(),
            "count",
            "the last block ends at row {end} of {}",
            self.rows()
        );
        let stride = self.layout.row_stride();
        let layout = self.layout.with_rows(height, stride);
        Ok(self.with_layout(layout.with_batch(count, stride.wrapping_mul(step as isize))))
    }

    /// A part of the batch.
    #[inline(never)]
    pub fn members(self, members: Range<usize>) -> Result<Self> {
        let part: Self = self.with_layout(self.layout.members(members.clone())?);
        Ok(match self.table {
            Some((offsets, first)) => part.by_table(offsets, first + members.start),
            None => part,
        })
    }

    /// The main diagonal, as a column.
    #[inline(never)]
    pub fn diagonal(self) -> Self {
        self.with_layout(self.layout.diagonal())
    }

    /// The rows before `row`, and the rest.
    #[inline(never)]
    pub fn split_rows(self, row: usize) -> Result<(Self, Self)> {
        let part =
            |rows| self.layout.block(rows, 0..self.cols()).map(|part| self.with_layout(part));
        Ok((part(0..row)?, part(row..self.rows())?))
    }

    /// The columns before `col`, and the rest.
    #[inline(never)]
    pub fn split_cols(self, col: usize) -> Result<(Self, Self)> {
        let part =
            |cols| self.layout.block(0..self.rows(), cols).map(|part| self.with_layout(part));
        Ok((part(0..col)?, part(col..self.cols())?))
    }

    /// `(A11, A12, A21, A22)`, where `A11` is `row × col`.
    #[inline(never)]
    pub fn split_at(self, row: usize, col: usize) -> Result<(Self, Self, Self, Self)> {
        let (top, bottom) = self.split_rows(row)?;
        let ((a11, a12), (a21, a22)) = (top.split_cols(col)?, bottom.split_cols(col)?);
        Ok((a11, a12, a21, a22))
    }

    /// The view as a backend sees it, which gives foreign code its address.
    #[inline(never)]
    pub fn operand(&self) -> Operand {
        Operand {
            memory: self.storage.memory.clone(),
            element: self.element,
            layout: self.layout,
            conjugated: self.conjugated,
            structure: Structure::General,
            offsets: self.table.map(|(offsets, first)| offsets.part(first, self.count())),
            sizes: None,
        }
    }

    /// Checks that the view is on the queue's device.
    #[inline(never)]
    pub(crate) fn check(&self, argument: &'static str, queue: &Queue) -> Result<()> {
        queue.check_context(argument, self.storage)
    }

    /// Checks that the view is on the queue's device and is `rows × cols`, as a routine checks the
    /// argument called `argument`. Otherwise the error is
    /// [`InvalidArgument`](crate::Error::InvalidArgument).
    #[inline(never)]
    pub fn check_size(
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
    #[inline(never)]
    pub(crate) fn check_square(&self, argument: &'static str, queue: &Queue) -> Result<usize> {
        let (m, n) = (self.rows(), self.cols());
        require!(m == n, argument, "it is {m} × {n}, but must be square");
        self.check(argument, queue).map(|()| n)
    }

    /// The view of a layout in reals over the same memory. `R` is the real type of `T`, or
    /// `Untyped`.
    fn in_reals<R>(&self, layout: Layout) -> View<'a, R, A> {
        let element = Element::Scalar(self.precision().real());
        View { element, conjugated: false, ..self.with_layout(layout) }
    }

    /// The real parts of the elements, for a typed or an untyped view.
    #[inline(never)]
    pub(super) fn real_parts<R>(self) -> View<'a, R, A> {
        self.in_reals(if self.precision().is_complex() {
            self.layout.doubled()
        } else {
            self.layout
        })
    }

    /// The imaginary parts of the elements, for a typed or an untyped view.
    #[inline(never)]
    pub(super) fn imaginary_parts<R>(self) -> Result<View<'a, R, A>> {
        let layout = self.layout_of_real_parts()?;
        Ok(self.in_reals(layout.with_offset(layout.offset.wrapping_add(1))))
    }

    /// The real matrix with each real part above its imaginary part, for a typed or an untyped
    /// view.
    #[inline(never)]
    pub(super) fn interleaved_parts<R>(self) -> Result<View<'a, R, A>> {
        let (layout, stride) = (self.layout_of_real_parts()?, self.layout.row_stride());
        require!(stride == 1 || self.rows() <= 1, "self", "its row stride is {stride}, not 1");
        Ok(self.in_reals(layout.with_rows(2 * self.rows(), 1)))
    }

    /// The layout of the real parts, counted in reals, if the imaginary parts can be viewed beside
    /// them.
    fn layout_of_real_parts(&self) -> Result<Layout> {
        require!(
            self.precision().is_complex(),
            "self",
            "{} has no imaginary part",
            self.precision()
        );
        require!(!self.conjugated, "self", "a conjugate's imaginary parts are not those in memory");
        Ok(self.layout.doubled())
    }
}

impl<'a, T: Field, A> View<'a, T, A> {
    /// The real parts of the elements.
    pub fn real_part(self) -> View<'a, T::Real, A> {
        self.real_parts()
    }

    /// The imaginary parts of the elements, which must be complex and not conjugated.
    pub fn imag_part(self) -> Result<View<'a, T::Real, A>> {
        self.imaginary_parts()
    }

    /// The real matrix of twice as many rows, which holds each element's real part above its
    /// imaginary part. The elements must be complex and not conjugated, and columns contiguous.
    pub fn as_real(self) -> Result<View<'a, T::Real, A>> {
        self.interleaved_parts()
    }
}

impl<T> MatRef<'_, T> {
    /// The complex conjugate, with no copy.
    pub fn conjugate(self) -> Self {
        Self { conjugated: self.precision().is_complex() && !self.conjugated, ..self }
    }

    /// The adjoint `Aᴴ`, which is `Aᵀ` for a real matrix.
    #[inline(never)]
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }

    /// The view as an input to a batch of `count`: a single member is repeated, and any other
    /// number of members must be `count`.
    #[inline(never)]
    pub(crate) fn broadcast(self, argument: &'static str, count: usize) -> Result<Self> {
        Ok(self.with_layout(self.layout.broadcast(argument, count)?))
    }
}

impl<'a, T> MatMut<'a, T> {
    /// Reborrows for writing.
    pub fn rb_mut(&mut self) -> MatMut<'_, T> {
        self.with_layout(self.layout)
    }

    /// Turns the view into one for reading, for the rest of its borrow.
    pub fn into_ref(self) -> MatRef<'a, T> {
        self.with_layout(self.layout)
    }
}

impl<T, A> fmt::Debug for View<'_, T, A> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.operand().fmt(f)
    }
}
