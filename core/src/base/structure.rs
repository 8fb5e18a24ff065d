//! Which elements of a matrix are stored: all of them, or one triangle that stands for the rest.

use std::ops::Range;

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

    /// Whether it is symmetric or Hermitian.
    #[inline]
    pub fn is_mirrored(self) -> bool {
        matches!(self, Self::Symmetric(_) | Self::Hermitian(_))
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
