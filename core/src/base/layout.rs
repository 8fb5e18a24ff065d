//! Where the elements of a matrix or a batch lie in a buffer.

use std::ops::Range;

use super::error::{Error, Result};
use super::structure::Uplo;

/// Where the elements of a matrix or a batch lie in a buffer. Element `(i, j)` of member `b` is at
/// `offset + i row_stride + j col_stride + b batch_stride`.
///
/// Strides count elements and may be negative. The offset is that of the first element, which is
/// not the lowest address if a stride is negative.
///
/// ```
/// # use tessal_core::Layout;
/// // Ten 3 × 2 matrices with a leading dimension of 4, one after the other.
/// let layout = Layout::strided(3, 2, 1, 4).with_batch(10, 8);
/// assert_eq!(layout.index(1, 2, 1), 14);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(crate) offset: usize,
    rows: Axis,
    cols: Axis,
    batch: Axis,
    /// The numbers of diagonals below and above the main one, in band storage.
    band: Option<[usize; 2]>,
}

/// The rows, the columns or the members of a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Axis {
    len: usize,
    stride: isize,
    /// By how much each step is longer than the one before, which is 0 except in packed storage.
    growth: isize,
}

impl Axis {
    fn new(len: usize, stride: isize) -> Self {
        Self { len, stride, growth: 0 }
    }

    /// The distance from the first element to the last, if the steps are equal.
    fn reach(self) -> i128 {
        self.len.saturating_sub(1) as i128 * self.stride as i128
    }

    /// The distance from the first element to that at `position`.
    #[inline]
    fn distance(self, position: usize) -> usize {
        let pairs = position.wrapping_mul(position.wrapping_sub(1)) / 2;
        let grown = pairs.wrapping_mul(self.growth as usize);
        position.wrapping_mul(self.stride as usize).wrapping_add(grown)
    }

    /// The step from `position` to the next.
    fn stride_at(self, position: usize) -> isize {
        self.stride.wrapping_add(self.growth.wrapping_mul(position as isize))
    }
}

impl Layout {
    /// The layout of one column-major matrix with no gaps.
    pub fn column_major(rows: usize, cols: usize) -> Self {
        Self::strided(rows, cols, 1, isize::try_from(rows).unwrap_or(isize::MAX))
    }

    /// The leading dimension, at least `rows`, with which every column of a column-major matrix
    /// starts on a boundary that suits the kernels of gemm.
    pub fn padded_leading_dimension(rows: usize) -> usize {
        if rows > 16 { rows.next_multiple_of(8) } else { rows }
    }

    /// `count` column-major matrices that follow each other with no gaps, and the number of their
    /// elements. A size that no memory could hold is [`Error::OutOfMemory`].
    #[inline(never)]
    pub(crate) fn contiguous(rows: usize, cols: usize, count: usize) -> Result<(Self, usize)> {
        let member = rows.checked_mul(cols).and_then(|len| isize::try_from(len).ok());
        let len = member.and_then(|member| count.checked_mul(member as usize));
        let (member, len) = member.zip(len).ok_or(Error::out_of_memory(usize::MAX))?;
        let layout = Self::column_major(rows, cols).with_batch(count, member);
        layout.check_within(len).map(|()| (layout, len))
    }

    /// The layout of one row-major matrix with no gaps.
    pub fn row_major(rows: usize, cols: usize) -> Self {
        Self::column_major(cols, rows).transpose()
    }

    /// The layout of one matrix with any strides. BLAS's leading dimension is the column stride.
    pub fn strided(rows: usize, cols: usize, row_stride: isize, col_stride: isize) -> Self {
        Self {
            offset: 0,
            rows: Axis::new(rows, row_stride),
            cols: Axis::new(cols, col_stride),
            batch: Axis::new(1, 0),
            band: None,
        }
    }

    /// A column of `len` elements with BLAS's increment: if that is negative, the first element is
    /// the one furthest into the buffer.
    pub fn vector(len: usize, increment: isize) -> Self {
        let back = len.saturating_sub(1).saturating_mul(increment.min(0).unsigned_abs());
        Self::strided(len, 1, increment, 0).with_offset(back)
    }

    /// This layout with its first element at `offset`.
    pub fn with_offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// The layout of a batch of `count` matrices like this one, `stride` elements apart.
    pub fn with_batch(self, count: usize, stride: isize) -> Self {
        Self { batch: Axis::new(count, stride), ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows.len
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols.len
    }

    /// The number of members in the batch.
    pub fn count(&self) -> usize {
        self.batch.len
    }

    /// The index of the first element.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The step from one row to the next.
    pub fn row_stride(&self) -> isize {
        self.rows.stride
    }

    /// The step from one column to the next.
    pub fn col_stride(&self) -> isize {
        self.cols.stride
    }

    /// The step from one member to the next.
    pub fn batch_stride(&self) -> isize {
        self.batch.stride
    }

    /// By how much each step down the rows, and along the columns, is longer than the one before.
    /// Both are 0 except in an [`Operand`](crate::op::Operand) with packed storage, whose strides
    /// are those of its first steps.
    pub fn growth(&self) -> [isize; 2] {
        [self.rows.growth, self.cols.growth]
    }

    /// In an [`Operand`](crate::op::Operand) with band storage, the numbers of diagonals below and
    /// above the main one that are stored.
    pub fn band(&self) -> Option<[usize; 2]> {
        self.band
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.axes().iter().any(|axis| axis.len == 0)
    }

    /// The index in the buffer of element `(row, col)` of a member.
    #[inline]
    pub fn index(&self, member: usize, row: usize, col: usize) -> usize {
        (self.offset.wrapping_add(member.wrapping_mul(self.batch.stride as usize)))
            .wrapping_add(self.rows.distance(row))
            .wrapping_add(self.cols.distance(col))
    }

    /// The layout of the transpose: rows and columns are exchanged.
    pub fn transpose(self) -> Self {
        let band = self.band.map(|[below, above]| [above, below]);
        Self { rows: self.cols, cols: self.rows, band, ..self }
    }

    /// The layout of the same elements with the last row first.
    pub fn reverse_rows(self) -> Self {
        let offset = self.index(0, self.rows.len.saturating_sub(1), 0);
        let stride = self.rows.stride_at(self.rows.len.wrapping_sub(2)).wrapping_neg();
        Self { offset, rows: Axis { stride, ..self.rows }, ..self }
    }

    /// The layout of the same elements with the last column first.
    pub fn reverse_cols(self) -> Self {
        self.transpose().reverse_rows().transpose()
    }

    /// The layout of a square matrix, which may be a band, with both indices reversed.
    pub(crate) fn reverse(self) -> Self {
        Self { band: self.transpose().band, ..self.reverse_rows().reverse_cols() }
    }

    /// The main diagonal, as a column.
    pub(crate) fn diagonal(self) -> Self {
        let stride = self.rows.stride.wrapping_add(self.cols.stride);
        let rows = Axis::new(self.rows.len.min(self.cols.len), stride);
        Self { rows, cols: Axis::new(1, 0), ..self }
    }

    /// The layout of the real parts of complex elements, counted in reals.
    pub(crate) fn doubled(self) -> Self {
        let [rows, cols, batch] =
            self.axes().map(|axis| Axis::new(axis.len, axis.stride.wrapping_mul(2)));
        Self { offset: self.offset.wrapping_mul(2), rows, cols, batch, ..self }
    }

    /// This layout with `len` rows, `stride` apart.
    pub(crate) fn with_rows(self, len: usize, stride: isize) -> Self {
        Self { rows: Axis::new(len, stride), ..self }
    }

    /// Reads this layout as BLAS's band storage. It gives the matrix of `rows` rows whose element
    /// `(i, j)` is this one's `(above + i - j, j)`.
    pub(crate) fn as_band(self, rows: usize, below: usize, above: usize) -> Self {
        Self {
            offset: self.index(0, above, 0),
            rows: Axis::new(rows, self.rows.stride),
            cols: Axis::new(self.cols.len, self.cols.stride.wrapping_sub(self.rows.stride)),
            band: Some([below, above]),
            ..self
        }
    }

    /// Reads this column as BLAS's packed storage. It gives the square matrix whose triangle the
    /// column lists, column by column.
    pub(crate) fn as_packed(self, order: usize, uplo: Uplo) -> Self {
        let step = self.rows.stride;
        let (stride, growth) = match uplo {
            Uplo::Lower => (step.wrapping_mul(order as isize - 1), step.wrapping_neg()),
            Uplo::Upper => (step, step),
        };
        Self { rows: Axis::new(order, step), cols: Axis { len: order, stride, growth }, ..self }
    }

    /// The layout of a sub-matrix. This layout must not be a band.
    #[inline(never)]
    pub(crate) fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        Ok(Self {
            offset: self.index(0, rows.start, cols.start),
            rows: part("rows", self.rows, rows)?,
            cols: part("cols", self.cols, cols)?,
            ..self
        })
    }

    /// The layout of some members of the batch.
    #[inline(never)]
    pub(crate) fn members(self, members: Range<usize>) -> Result<Self> {
        let offset = self.index(members.start, 0, 0);
        Ok(Self { offset, batch: part("members", self.batch, members)?, ..self })
    }

    /// The layout as an input to a batch of `count`: a single member is repeated, and any other
    /// number of members must be `count`.
    #[inline(never)]
    pub(crate) fn broadcast(self, argument: &'static str, count: usize) -> Result<Self> {
        let given = self.count();
        require!(
            given == count || given == 1,
            argument,
            "it has {given} members, but the output has {count}"
        );
        Ok(if given == 1 { self.with_batch(count, 0) } else { self })
    }

    fn axes(&self) -> [Axis; 3] {
        [self.rows, self.cols, self.batch]
    }

    /// The lowest and the highest index of an element. The layout must have elements, and their
    /// number must have been checked not to overflow.
    pub(crate) fn ends(&self) -> [i128; 2] {
        [i128::min, i128::max].map(|side| {
            self.axes().iter().fold(self.offset as i128, |at, axis| at + side(axis.reach(), 0))
        })
    }

    /// Checks that the layout has full storage, and that every element lies in a buffer of `len`.
    pub(crate) fn check_within(&self, len: usize) -> Result<()> {
        let plain = self.band.is_none() && self.growth() == [0, 0];
        require!(plain, "layout", "it is that of an operand with band or packed storage");
        let sizes = self
            .axes()
            .iter()
            .try_fold(1isize, |all, axis| all.checked_mul(isize::try_from(axis.len.max(1)).ok()?));
        require!(sizes.is_some(), "layout", "its sizes multiply to more than {}", isize::MAX);
        if self.is_empty() {
            return Ok(());
        }
        let [low, high] = self.ends();
        let fits = low >= 0 && high < len as i128;
        require!(fits, "layout", "it spans elements {low} to {high} of a buffer of {len}");
        Ok(())
    }

    /// Checks that no two elements share a place. It accepts a layout in which each stride steps
    /// over all that the smaller strides span.
    pub(crate) fn check_disjoint(&self) -> Result<()> {
        let mut axes = self.axes();
        axes.sort_by_key(|axis| axis.stride.unsigned_abs());
        let mut spanned = 0;
        for axis in axes.into_iter().filter(|axis| axis.len > 1 && !self.is_empty()) {
            require!(
                axis.stride.unsigned_abs() as i128 > spanned,
                "layout",
                "a view for writing may not overlap itself, but a stride of {} does not clear the {} \
                 elements that the smaller strides span",
                axis.stride,
                spanned + 1
            );
            spanned += axis.reach().abs();
        }
        Ok(())
    }
}

/// The axis of a `range` of positions, or an error about `argument` if the axis lacks them.
fn part(argument: &'static str, axis: Axis, range: Range<usize>) -> Result<Axis> {
    let inside = range.start <= range.end && range.end <= axis.len;
    require!(inside, argument, "{range:?} is not within 0..{}", axis.len);
    Ok(Axis { len: range.len(), stride: axis.stride_at(range.start), ..axis })
}
