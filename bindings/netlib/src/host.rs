//! An operand in the caller's memory: where it lies, and what a routine does with it.

use std::ops::Range;

use tessal::{Field, Layout, Uplo, c64};

use crate::abi::{Array, Checked, Int};

/// A vector, or a matrix that is stored by columns, in the caller's memory. It starts as an input
/// that is only read.
#[derive(Clone, Copy)]
pub struct HostOperand<T> {
    /// The lowest address of its elements.
    pub start: *mut T,
    /// The layout of the matrix as it is stored, before any transposition.
    pub stored: Layout,
    /// Whether the routine's matrix is the transpose of the stored one.
    pub transposed: bool,
    /// The only part of the stored matrix that may be touched.
    triangle: Option<Uplo>,
    /// Whether the routine needs the values that the operand has on entry.
    pub reads: bool,
    /// Whether the routine changes the operand.
    pub writes: bool,
}

impl<T: Field> HostOperand<T> {
    fn new(start: *mut T, stored: Layout) -> Self {
        Self { start, stored, transposed: false, triangle: None, reads: true, writes: false }
    }

    /// Describes a vector with BLAS's increment, which may be negative.
    pub fn vector(x: Array<T>, len: usize, inc: isize) -> Self {
        Self::new(x.address(), Layout::vector(len, inc))
    }

    /// Describes a `rows × cols` matrix, and checks its leading dimension.
    pub fn matrix(
        (a, lead): (Array<T>, Int),
        (rows, cols): (usize, usize),
        by_rows: bool,
    ) -> Checked<Self> {
        let (rows, cols) = if by_rows { (cols, rows) } else { (rows, cols) };
        let stored = Layout::strided(rows, cols, 1, lead.at_least(rows.max(1))? as isize);
        Ok(Self { transposed: by_rows, ..Self::new(a.address(), stored) })
    }

    /// Restricts the operand to one triangle of the routine's matrix.
    pub fn triangle(self, uplo: Uplo) -> Self {
        Self { triangle: Some(if self.transposed { uplo.flip() } else { uplo }), ..self }
    }

    /// Marks the operand as not read if the factor that multiplies it is zero.
    pub fn scaled_by(self, factor: T) -> Self {
        Self { reads: factor != T::ZERO, ..self }
    }

    /// Marks the operand as written.
    pub fn written(self) -> Self {
        Self { writes: true, ..self }
    }

    /// Marks the operand as written and not read.
    pub fn overwritten(self) -> Self {
        Self { reads: false, ..self.written() }
    }

    /// Element `i` of a vector.
    pub fn element(self, i: usize) -> Self {
        Self { start: self.at(i, 0), stored: Layout::column_major(1, 1), ..self }
    }

    /// The address of an element of the stored matrix.
    pub fn at(&self, i: usize, j: usize) -> *mut T {
        self.start.wrapping_add(self.stored.index(0, i, j))
    }

    /// The rows of a stored column that belong to the operand.
    pub fn rows_of(&self, j: usize) -> Range<usize> {
        match self.triangle {
            None => 0..self.stored.rows(),
            Some(Uplo::Lower) => j..self.stored.rows(),
            Some(Uplo::Upper) => 0..j + 1,
        }
    }

    /// Counts the elements from the operand's lowest address to its highest.
    pub fn span(&self) -> usize {
        let stored = self.stored;
        if stored.is_empty() {
            return 0;
        }
        let down = (stored.rows() - 1) * stored.row_stride().unsigned_abs();
        down + (stored.cols() - 1) * stored.col_stride().unsigned_abs() + 1
    }

    /// Whether the operand's elements are contiguous and in order.
    pub fn is_dense(&self) -> bool {
        let stored = self.stored;
        self.triangle.is_none()
            && stored.row_stride() == 1
            && self.span() == stored.rows() * stored.cols()
    }

    /// Returns the bytes of the operand that another device must be sent, plus those that it must
    /// send back.
    pub fn traffic(&self) -> f64 {
        let share = if self.triangle.is_some() { 0.5 } else { 1.0 };
        let trips = f64::from(u8::from(self.reads) + u8::from(self.writes));
        (self.stored.rows() * self.stored.cols()) as f64 * size_of::<T>() as f64 * share * trips
    }

    /// Fills an output with NaN, which is the only way in which BLAS can report a failure.
    pub fn fill_with_nan(&self) {
        for j in (0..self.stored.cols()).filter(|_| self.writes) {
            // SAFETY: the caller of the routine vouches for the elements of its output.
            self.rows_of(j).for_each(|i| unsafe { self.at(i, j).write(nan()) });
        }
    }
}

/// Returns NaN, in both parts if `T` is complex.
pub fn nan<T: Field>() -> T {
    T::from_c64(c64::new(f64::NAN, f64::NAN))
}
