//! The solver's options, and its report on a solution.

use std::fmt;

use crate::base::{Error, Field, Result};
use crate::dense::matrix::Matrix;
use crate::routines::refine::driver::{Refined, Refinement};

/// A factorization by which a system is solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// LU with partial pivoting, for a square matrix.
    Lu,
    /// Cholesky, for a Hermitian positive definite matrix.
    Cholesky,
    /// Bunch and Kaufman's `L D Lᴴ`, for a Hermitian matrix.
    Ldl,
    /// Householder QR, for any shape at full rank.
    Qr,
    /// QR with column pivoting, for any shape and rank.
    PivotedQr,
    /// The singular value decomposition, for any shape and rank. It is slower than pivoted QR, and
    /// finds the rank more reliably.
    Svd,
    /// LU or Cholesky in low precision, as by [`gesv_refine`](crate::lapack::gesv_refine).
    Refine,
    /// Multifrontal QR, which only [`sparse::lstsq`](crate::sparse::lstsq()) uses.
    SparseQr,
    /// Multifrontal Cholesky, which only [`SparseSolver`](crate::sparse::SparseSolver) uses.
    SparseCholesky,
    /// Multifrontal `L D Lᴴ`, which only that solver uses.
    SparseLdl,
    /// Multifrontal LU, which only that solver uses.
    SparseLu,
}

impl Method {
    /// The method's name in a sentence, such as `pivoted QR`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lu => "LU",
            Self::Cholesky => "Cholesky",
            Self::Ldl => "LDL",
            Self::Qr => "QR",
            Self::PivotedQr => "pivoted QR",
            Self::Svd => "the SVD",
            Self::Refine => "refinement",
            Self::SparseQr => "sparse QR",
            Self::SparseCholesky => "sparse Cholesky",
            Self::SparseLdl => "sparse LDL",
            Self::SparseLu => "sparse LU",
        }
    }

    /// Whether the method is for sparse matrices.
    pub fn is_sparse(self) -> bool {
        matches!(self, Self::SparseQr | Self::SparseCholesky | Self::SparseLdl | Self::SparseLu)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The caller's choices for [`solve`](super::solve()).
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub(super) method: Option<Method>,
    pub(super) refinement: Refinement,
    pub(super) keeps_full_rank: bool,
    pub(super) wants_rcond: bool,
    pub(super) wants_error_bound: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: None,
            refinement: Refinement::default(),
            keeps_full_rank: false,
            wants_rcond: true,
            wants_error_bound: true,
        }
    }
}

impl Options {
    /// Makes the solver use this method and no other. Any method but [`Method::PivotedQr`] and
    /// [`Method::Svd`] keeps full rank.
    pub fn with_method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Sets how [`Method::Refine`] factors and corrects.
    pub fn with_refinement(self, refinement: Refinement) -> Self {
        Self { refinement, ..self }
    }

    /// Sets whether the solver insists on full rank. An exactly singular matrix is then
    /// [`Error::Singular`], and a nearly singular one gets a solution that
    /// is [in doubt](Report::is_in_doubt).
    pub fn with_full_rank(self, keeps_full_rank: bool) -> Self {
        Self { keeps_full_rank, ..self }
    }

    /// Sets whether to estimate [`Report::rcond`], as is the default. It takes about ten solves
    /// with one column.
    pub fn with_rcond(self, wants_rcond: bool) -> Self {
        Self { wants_rcond, ..self }
    }

    /// Sets whether to estimate [`Report::error_bound`], as is the default. It takes about ten
    /// solves with one column, and thirty for least squares.
    pub fn with_error_bound(self, wants_error_bound: bool) -> Self {
        Self { wants_error_bound, ..self }
    }
}

/// How one member was solved, and how accurate its solution is. Each error is that of the worst
/// column.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The method that gave the solution.
    pub method: Method,
    /// The rank of the equilibrated matrix. The solution has minimum norm at this rank.
    pub rank: usize,
    /// The componentwise backward error, `max |b − A x| / (|A| |x| + |b|)`, which no choice of
    /// units changes. If the rank is below the number of rows, both vectors are first multiplied by
    /// `Aᴴ` and `|Aᴴ|`.
    pub backward_error: f64,
    /// The norm of the residual, `‖b − A x‖₂`.
    pub residual_norm: f64,
    /// An estimated bound on `‖x − x*‖∞ / ‖x‖∞`, where `x*` is the exact solution at that rank for
    /// the data as they are given. The true error is usually far smaller.
    pub error_bound: Option<f64>,
    /// An estimate of `1 / (‖A‖₁ ‖A⁻¹‖₁)` in the caller's units. After QR it is that of the
    /// triangle that was kept, and after the SVD the smallest kept value over the largest. Scaling
    /// rows or columns changes it, so a small value is no sign of a bad answer.
    pub rcond: Option<f64>,
    /// Whether rounding errors may have left no correct digit in the solution.
    pub is_in_doubt: bool,
    /// The steps of iterative refinement that were taken.
    pub refinement_steps: usize,
    /// Whether a problem in single precision was solved again in double precision, and the solution
    /// rounded.
    pub is_promoted: bool,
    /// How [`Method::Refine`] went.
    pub refined: Option<Refined>,
}

impl Report {
    /// The report on a solution with no error, by a method at a rank.
    pub(crate) fn exact(method: Method, rank: usize) -> Self {
        Self {
            method,
            rank,
            backward_error: 0.0,
            residual_norm: 0.0,
            error_bound: Some(0.0),
            rcond: Some(1.0),
            is_in_doubt: false,
            refinement_steps: 0,
            is_promoted: false,
            refined: None,
        }
    }

    /// The report on a solution from double precision, once that has been rounded to single.
    pub(crate) fn rounded_to_single(self) -> Self {
        let rounding = f64::from(f32::EPSILON) / 2.0;
        Self {
            backward_error: self.backward_error + rounding,
            error_bound: self.error_bound.map(|bound| bound + rounding),
            is_promoted: true,
            ..self
        }
    }
}

/// The solution and the reports that [`solve`](super::solve()) returns.
#[derive(Debug)]
#[non_exhaustive]
pub struct Solution<T: Field> {
    /// The solution `X`, stored by columns.
    pub x: Matrix<T>,
    /// A report for each member.
    pub reports: Vec<Report>,
}

impl<T: Field> Solution<T> {
    /// Returns [`Error::Inaccurate`] for the first member that is [in doubt](Report::is_in_doubt),
    /// if there is one.
    pub fn check(&self) -> Result<()> {
        let member = self.reports.iter().position(|report| report.is_in_doubt);
        member.map_or(Ok(()), |member| {
            Err(Error::Inaccurate { member, cause: "the matrix is too near a lower rank" })
        })
    }
}
