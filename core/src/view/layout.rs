//! Where the elements of a matrix or a batch lie in a buffer.

use std::ops::Range;

use crate::Result;
use crate::error::require;

/// Element `(i, j)` of member `b` is at `offset + i row_stride + j col_stride + b batch_stride`.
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Axis {
    len: usize,
    stride: isize,
}

impl Axis {
    /// The distance from the first element to the last.
    fn reach(self) -> i128 {
        self.len.saturating_sub(1) as i128 * self.stride as i128
    }
}

impl Layout {
    /// One matrix whose columns follow each other.
    pub fn column_major(rows: usize, cols: usize) -> Self {
        Self::strided(rows, cols, 1, isize::try_from(rows).unwrap_or(isize::MAX))
    }

    /// One matrix whose rows follow each other.
    pub fn row_major(rows: usize, cols: usize) -> Self {
        Self::column_major(cols, rows).transpose()
    }

    /// One matrix with any strides. BLAS's leading dimension is the column stride.
    pub fn strided(rows: usize, cols: usize, row_stride: isize, col_stride: isize) -> Self {
        Self {
            offset: 0,
            rows: Axis { len: rows, stride: row_stride },
            cols: Axis { len: cols, stride: col_stride },
            batch: Axis { len: 1, stride: 0 },
        }
    }

    /// The same, with the first element at `offset`.
    pub fn with_offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// A batch of `count` such matrices, `stride` elements apart.
    pub fn with_batch(self, count: usize, stride: isize) -> Self {
        Self { batch: Axis { len: count, stride }, ..self }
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

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.axes().iter().any(|axis| axis.len == 0)
    }

    /// The index in the buffer of element `(row, col)` of a member.
    #[inline]
    pub fn index(&self, member: usize, row: usize, col: usize) -> usize {
        let step = |axis: Axis, position: usize| position.wrapping_mul(axis.stride as usize);
        (self.offset.wrapping_add(step(self.batch, member)))
            .wrapping_add(step(self.rows, row))
            .wrapping_add(step(self.cols, col))
    }

    /// The same elements with rows and columns exchanged.
    pub fn transpose(self) -> Self {
        Self { rows: self.cols, cols: self.rows, ..self }
    }

    /// The same elements with the last row first.
    pub fn reverse_rows(self) -> Self {
        let offset = self.index(0, self.rows.len.saturating_sub(1), 0);
        Self { offset, rows: Axis { stride: self.rows.stride.wrapping_neg(), ..self.rows }, ..self }
    }

    /// The same elements with the last column first.
    pub fn reverse_cols(self) -> Self {
        self.transpose().reverse_rows().transpose()
    }

    pub(crate) fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        Ok(Self {
            offset: self.index(0, rows.start, cols.start),
            rows: part("rows", self.rows, rows)?,
            cols: part("cols", self.cols, cols)?,
            batch: self.batch,
        })
    }

    pub(crate) fn members(self, members: Range<usize>) -> Result<Self> {
        let offset = self.index(members.start, 0, 0);
        Ok(Self { offset, batch: part("members", self.batch, members)?, ..self })
    }

    fn axes(&self) -> [Axis; 3] {
        [self.rows, self.cols, self.batch]
    }

    pub(crate) fn check_within(&self, len: usize) -> Result<()> {
        let sizes = self
            .axes()
            .iter()
            .try_fold(1isize, |all, axis| all.checked_mul(isize::try_from(axis.len.max(1)).ok()?));
        require!(sizes.is_some(), "layout", "its sizes multiply to more than {}", isize::MAX);
        if self.is_empty() {
            return Ok(());
        }
        let end = |side: fn(i128, i128) -> i128| {
            self.axes().iter().fold(self.offset as i128, |at, axis| at + side(axis.reach(), 0))
        };
        let (low, high) = (end(i128::min), end(i128::max));
        let fits = low >= 0 && high < len as i128;
        require!(fits, "layout", "it spans elements {low} to {high} of a buffer of {len}");
        Ok(())
    }

    /// Accepts a layout in which each axis steps over all that the finer axes span.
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

fn part(argument: &'static str, axis: Axis, range: Range<usize>) -> Result<Axis> {
    let inside = range.start <= range.end && range.end <= axis.len;
    require!(inside, argument, "{range:?} is not within 0..{}", axis.len);
    Ok(Axis { len: range.len(), ..axis })
}
