//! Which elements of a matrix are stored: all of them, or one triangle that stands for the rest.

use std::ops::Range;

/// The lower or the upper triangle of a matrix, as BLAS's `uplo`. The diagonal belongs to both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uplo {
    /// Elements with `i ≥ j`.
    Lower,
    /// Elements with `i ≤ j`.
    Upper,
}

impl Uplo {
    /// The opposite triangle.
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
    /// Every element is stored.
    General,
    /// One triangle is stored, and the other elements are zero.
    Triangular(Uplo),
    /// One triangle is stored without its diagonal, which is one. The other elements are zero.
    UnitTriangular(Uplo),
    /// One triangle is stored, and the other elements mirror it.
    Symmetric(Uplo),
    /// One triangle is stored, and the other elements mirror it, conjugated. The diagonal's
    /// imaginary part is zero, whatever is stored.
    Hermitian(Uplo),
}

impl Structure {
    /// The stored triangle. A general matrix has none.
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

    /// Whether the matrix is symmetric or Hermitian.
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
