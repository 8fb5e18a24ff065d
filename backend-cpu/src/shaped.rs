//! One matrix in host memory, with its structure and storage.

use std::ops::Range;

use tessal_core::op::Operand;
use tessal_core::view::Structure;
use tessal_core::{Field, Scalar};

use crate::lines::{conjugate_if, map};
use crate::mat::{Mat, overlap};

/// A [`Mat`] of which only a triangle or a band may be stored, or whose columns may be packed. It is
/// *valid* if its stored elements are.
#[derive(Clone, Copy)]
pub struct Shaped<T> {
    /// The sizes and strides, whose addresses are right only if the matrix is not packed.
    pub plain: Mat<T>,
    pub structure: Structure,
    /// By how much each step down, and each step along, is longer than the one before.
    growth: [isize; 2],
    /// The diagonals that have a place below and above the main one.
    band: [usize; 2],
}

const NO_BAND: [usize; 2] = [usize::MAX / 2; 2];

/// Whether an operand is in neither band nor packed storage, so that a [`Mat`] addresses it.
pub fn has_full_storage(operand: &Operand) -> bool {
    operand.layout.band().is_none() && operand.layout.growth() == [0; 2]
}

impl<T: Scalar> Shaped<T> {
    /// One member of an operand.
    pub fn of(operand: &Operand, member: usize) -> Self {
        Self {
            plain: Mat::of(operand, member),
            structure: operand.structure,
            growth: operand.layout.growth(),
            band: operand.layout.band().unwrap_or(NO_BAND),
        }
    }

    pub fn general(plain: Mat<T>) -> Self {
        Self { plain, structure: Structure::General, growth: [0; 2], band: NO_BAND }
    }

    pub fn is_packed(&self) -> bool {
        self.growth != [0; 2]
    }

    /// Whether the columns, rather than the rows, run through memory.
    pub fn runs_down(&self) -> bool {
        if self.is_packed() { self.growth[0] == 0 } else { self.plain.runs_down() }
    }

    pub fn transpose(self) -> Self {
        let Self { plain, structure, growth: [down, along], band: [below, above] } = self;
        let (plain, structure) = (plain.transpose(), structure.transpose());
        Self { plain, structure, growth: [along, down], band: [above, below] }
    }

    pub fn transpose_if(self, flag: bool) -> Self {
        if flag { self.transpose() } else { self }
    }

    /// A square matrix that is not empty, with both indices reversed.
    pub fn reverse(self) -> Self {
        let (last, mut plain) = (self.plain.rows - 1, self.plain);
        let backward = |first: isize, growth: isize| {
            first.wrapping_add(growth.wrapping_mul(last as isize - 1)).wrapping_neg()
        };
        plain.down = backward(plain.down, self.growth[0]);
        plain.along = backward(plain.along, self.growth[1]);
        let plain = plain.starting_at(self.at(last, last));
        Self { plain, growth: self.growth, ..self.transpose() }
    }

    /// What is stored beside the diagonal of a triangle, or all of a general matrix.
    pub fn off_diagonal(self) -> Self {
        let structure = self.structure.uplo().map_or(self.structure, Structure::UnitTriangular);
        Self { structure, ..self }
    }

    /// The matrix whose stored elements stand in for those that a mirrored one lacks.
    pub fn mirror(self) -> Self {
        let mut mirror = self.transpose();
        mirror.plain.conjugated ^= self.is_hermitian();
        mirror
    }

    pub fn is_hermitian(&self) -> bool {
        matches!(self.structure, Structure::Hermitian(_))
    }

    /// The stored rows of column `j`. Neither end ever falls as `j` grows.
    #[inline]
    pub fn stored_rows(&self, j: usize) -> Range<usize> {
        let band = j.saturating_sub(self.band[1])..j + self.band[0] + 1;
        overlap(&self.structure.stored_rows(self.plain.rows, j), band)
    }

    /// A range of rows that includes all that these columns store. There is at least one column.
    pub fn rows_of(&self, cols: &Range<usize>) -> Range<usize> {
        self.stored_rows(cols.start).start..self.stored_rows(cols.end - 1).end
    }

    /// The most elements that any row or column stores.
    pub fn width(&self) -> usize {
        (self.band[0] + self.band[1]).saturating_add(1).min(self.plain.rows.max(self.plain.cols))
    }

    /// The address of `(i, j)`, which need not be inside.
    #[inline]
    pub fn at(&self, i: usize, j: usize) -> *mut T {
        let grown = |steps: usize, growth: isize| {
            (steps.wrapping_mul(steps.wrapping_sub(1)) / 2).wrapping_mul(growth as usize)
        };
        let extra = grown(i, self.growth[0]).wrapping_add(grown(j, self.growth[1]));
        self.plain.at(i, j).wrapping_add(extra)
    }

    /// Part of a column, in a matrix whose steps down are equal, as in any that runs down.
    #[inline]
    pub fn column(&self, rows: Range<usize>, j: usize) -> Mat<T> {
        debug_assert!(self.growth[0] == 0 || rows.len() <= 1);
        self.plain.block(rows.clone(), j..j + 1).starting_at(self.at(rows.start, j))
    }

    /// Element `(j, j)` of the matrix that it stands for, before any conjugation.
    ///
    /// # Safety
    /// The matrix is valid and holds that element.
    #[inline]
    pub unsafe fn diagonal(&self, j: usize) -> T::Acc {
        // SAFETY: every structure but the first stores its diagonal.
        unsafe {
            match self.structure {
                Structure::UnitTriangular(_) => T::Acc::ONE,
                Structure::Hermitian(_) => T::Acc::from_real((*self.at(j, j)).widen().real()),
                _ => (*self.at(j, j)).widen(),
            }
        }
    }

    /// Writes `f` of some rows of column `j` of the matrix that it stands for into the column `to`.
    ///
    /// # Safety
    /// Both are valid, and `to` has as many rows.
    pub unsafe fn expand<U: Copy>(
        &self,
        rows: Range<usize>,
        j: usize,
        to: Mat<U>,
        f: impl Fn(T) -> U + Copy,
    ) {
        let target =
            |part: &Range<usize>| to.block(part.start - rows.start..part.end - rows.start, 0..1);
        let value = |x: T::Acc| f(T::narrow(conjugate_if(self.plain.conjugated, x)));
        // Copies what `from` stores of `part`, and returns the rows before and after that.
        let copy = |from: &Self, part: &Range<usize>| {
            let stored = overlap(part, from.stored_rows(j));
            let conjugated = T::PRECISION.is_complex() && from.plain.conjugated;
            let read = |x: T| f(if conjugated { T::narrow(x.widen().conjugate()) } else { x });
            // SAFETY: these elements are stored, and `to` has a row for each.
            unsafe {
                if from.growth[0] == 0 {
                    map(from.column(stored.clone(), j), target(&stored), read);
                } else {
                    stored.clone().for_each(|i| to.set(i - rows.start, 0, read(*from.at(i, j))));
                }
            }
            [part.start..stored.start, stored.end..part.end]
        };
        for rest in copy(self, &rows).into_iter().filter(|rest| !rest.is_empty()) {
            let zeros = if self.structure.is_mirrored() {
                copy(&self.mirror(), &rest)
            } else {
                [rest, 0..0]
            };
            let zero = value(T::Acc::ZERO);
            for part in zeros {
                // SAFETY: these are rows of `to`.
                part.for_each(|i| unsafe { to.set(i - rows.start, 0, zero) });
            }
        }
        let implied =
            matches!(self.structure, Structure::UnitTriangular(_) | Structure::Hermitian(_));
        if implied && rows.contains(&j) {
            // SAFETY: the row is in both.
            unsafe { to.set(j - rows.start, 0, value(self.diagonal(j))) };
        }
    }
}
