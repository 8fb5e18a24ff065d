//! The caller's choices for the checked sparse solver.

use crate::sparse::ordering::Ordering;
use crate::sparse::square::op::Factorization;

/// The caller's choices for a [`SparseSolver`](crate::sparse::SparseSolver).
#[derive(Clone, Debug, Default)]
pub struct SolverOptions {
    pub(super) kind: Option<Factorization>,
    pub(super) ordering: Ordering,
    pub(super) wants_error_bound: bool,
    pub(super) forbids_qr: bool,
}

impl SolverOptions {
    /// Makes the solver use this factorization and no other, so a matrix that is singular, or that
    /// the factorization cannot serve, is an error. Cholesky and LDL then read one triangle, as
    /// [`Symbolic`](crate::sparse::Symbolic) says.
    pub fn with_factorization(self, kind: Factorization) -> Self {
        Self { kind: Some(kind), ..self.without_qr() }
    }

    /// Makes a square matrix that neither Cholesky, LDL nor LU can serve an error. By default it
    /// goes to sparse QR, which may take far more time and memory.
    pub fn without_qr(self) -> Self {
        Self { forbids_qr: true, ..self }
    }

    /// Sets the order of the unknowns. If the solver moves on to QR, that chooses an order anew,
    /// since one that suits `A` may fill `Aᴴ A`.
    pub fn with_ordering(self, ordering: Ordering) -> Self {
        Self { ordering, ..self }
    }

    /// Sets whether to estimate the [error bound](crate::solver::Report::error_bound) and, unless
    /// QR gives the solution, [`rcond`](crate::solver::Report::rcond). Each takes about ten solves
    /// with one column.
    pub fn with_error_bound(self, wants_error_bound: bool) -> Self {
        Self { wants_error_bound, ..self }
    }

    /// Whether [`solve`](crate::sparse::solve) gives a matrix of this shape to a
    /// [`SparseSolver`](crate::sparse::SparseSolver).
    pub fn prefers_square(&self, rows: usize, cols: usize) -> bool {
        /// Under this order QR takes a millisecond or so, and it is the surer judge of the rank.
        const LEAST_ORDER: usize = 200;
        self.kind.is_some() || (rows == cols && (rows >= LEAST_ORDER || self.forbids_qr))
    }
}
