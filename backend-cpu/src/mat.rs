//! One matrix in host memory.

use std::ops::Range;

use tessal_core::op::Operand;

/// An address and two strides. It owns nothing and checks nothing: where a function asks for a
/// *valid* one, the elements that it touches must be allocated, and those that it writes used by
/// nothing else.
#[derive(Clone, Copy)]
pub struct Mat<T> {
    start: *mut T,
    pub rows: usize,
    pub cols: usize,
    /// The step from one row to the next.
    pub down: isize,
    /// The step from one column to the next.
    pub along: isize,
    /// Whether the matrix stands for the conjugate of what is stored. `get` gives what is stored.
    pub conjugated: bool,
}

// SAFETY: it is only an address, and every access through it is `unsafe`.
unsafe impl<T: Send> Send for Mat<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for Mat<T> {}

impl<T: Copy> Mat<T> {
    /// One member of an operand.
    #[inline(always)]
    pub fn of(operand: &Operand, member: usize) -> Self {
        let (rows, cols) = (operand.rows(), operand.cols());
        let start = match operand.offsets {
            Some(_) => operand.address(member) as *mut T,
            None => {
                (operand.memory.handle() as *mut T).wrapping_add(operand.layout.index(member, 0, 0))
            }
        };
        debug_assert_eq!(start as usize, operand.address(member));
        Self {
            start,
            rows,
            cols,
            down: operand.layout.row_stride(),
            along: operand.layout.col_stride(),
            conjugated: operand.conjugated,
        }
    }

    /// A matrix whose columns are contiguous and follow each other.
    pub fn column_major(start: *mut T, rows: usize, cols: usize) -> Self {
        Self { start, rows, cols, down: 1, along: rows as isize, conjugated: false }
    }

    /// A matrix with these sizes and strides at another address.
    #[inline(always)]
    pub fn starting_at<U>(self, start: *mut U) -> Mat<U> {
        let Self { rows, cols, down, along, conjugated, .. } = self;
        Mat { start, rows, cols, down, along, conjugated }
    }

    /// The matrix with its last row first. There is at least one row.
    pub fn reverse_rows(self) -> Self {
        Self { start: self.at(self.rows - 1, 0), down: self.down.wrapping_neg(), ..self }
    }

    /// Whether the columns, rather than the rows, run through memory.
    pub fn runs_down(self) -> bool {
        self.cols == 1 || (self.rows != 1 && self.down.unsigned_abs() <= self.along.unsigned_abs())
    }

    pub fn transpose(self) -> Self {
        Self { rows: self.cols, cols: self.rows, down: self.along, along: self.down, ..self }
    }

    #[inline(always)]
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        debug_assert!(rows.end <= self.rows && cols.end <= self.cols);
        Self { start: self.at(rows.start, cols.start), rows: rows.len(), cols: cols.len(), ..self }
    }

    /// The address of `(i, j)`, which need not be inside.
    #[inline(always)]
    pub fn at(self, i: usize, j: usize) -> *mut T {
        let (down, along) = (self.down as usize, self.along as usize);
        self.start.wrapping_add(i.wrapping_mul(down).wrapping_add(j.wrapping_mul(along)))
    }

    /// Reads element `(i, j)` as it is stored.
    ///
    /// # Safety
    /// The matrix is valid and holds `(i, j)`.
    #[inline(always)]
    pub unsafe fn get(self, i: usize, j: usize) -> T {
        debug_assert!(i < self.rows && j < self.cols);
        // SAFETY: the caller vouches for the element.
        unsafe { *self.at(i, j) }
    }

    /// Writes element `(i, j)`.
    ///
    /// # Safety
    /// As for [`get`](Self::get).
    #[inline(always)]
    pub unsafe fn set(self, i: usize, j: usize, value: T) {
        debug_assert!(i < self.rows && j < self.cols);
        // SAFETY: the caller vouches for the element.
        unsafe { *self.at(i, j) = value }
    }

    /// Exchanges two rows.
    ///
    /// # Safety
    /// The matrix is valid and holds both rows.
    #[inline(always)]
    pub unsafe fn swap_rows(self, first: usize, second: usize) {
        for j in 0..self.cols {
            // SAFETY: the caller vouches for the rows.
            unsafe { self.at(first, j).swap(self.at(second, j)) }
        }
    }
}

/// Cuts a range into pieces of `size`, of which the last may be shorter.
#[inline(always)]
pub fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..range.len().div_ceil(size)).map(move |index| piece(&range, size, index))
}

/// The piece at `index` among [`pieces`].
#[inline(always)]
pub fn piece(range: &Range<usize>, size: usize, index: usize) -> Range<usize> {
    let start = range.start + index * size;
    start..range.end.min(start + size)
}

/// The intersection of two ranges, which lies within the first even if it is empty.
#[inline(always)]
pub fn overlap(range: &Range<usize>, other: Range<usize>) -> Range<usize> {
    let start = other.start.clamp(range.start, range.end);
    start..other.end.clamp(start, range.end)
}
