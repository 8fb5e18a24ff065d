//! The settings of the refining solvers, and their report on each member.

use std::fmt;

use crate::routines::factorization::driver::Updates;

/// How a residual becomes a correction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Correction {
    /// One solve with the factors. It converges while the condition number times their error is
    /// well under one.
    Classical,
    /// Flexible GMRES with the factors as its preconditioner, which converges for larger condition
    /// numbers.
    Gmres,
}

/// The settings of [`gesv_refine`](crate::lapack::gesv_refine) and
/// [`posv_refine`](crate::lapack::posv_refine).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Refinement {
    pub(super) updates: Option<Updates>,
    pub(super) correction: Option<Correction>,
    pub(super) most_iterations: Option<usize>,
    pub(super) tolerance: Option<f64>,
    pub(super) rcond: bool,
}

impl Refinement {
    /// Sets the precision of the factors in the trailing updates. By default the tuning's `halves`
    /// chooses: 0 is `f32`, 1 is `f16`, and 2 is pairs of `f16`.
    pub fn with_updates(self, updates: Updates) -> Self {
        Self { updates: Some(updates), ..self }
    }

    /// Sets how a residual becomes a correction. By default it is GMRES after updates from halves,
    /// and otherwise classical.
    pub fn with_correction(self, correction: Correction) -> Self {
        Self { correction: Some(correction), ..self }
    }

    /// Sets the iterations after which a member falls back. The default is 50.
    pub fn with_most_iterations(self, iterations: usize) -> Self {
        Self { most_iterations: Some(iterations), ..self }
    }

    /// Sets the backward error `‖b − A x‖∞ / (‖A‖∞ ‖x‖∞)` that every column must reach, both as
    /// given and with the rows and columns of `A` scaled alike. The default is `max(√n, 4) ε / 2`.
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Sets whether to estimate [`Refined::rcond`], which takes about ten more solves.
    pub fn with_rcond(self, rcond: bool) -> Self {
        Self { rcond, ..self }
    }
}

/// How [`gesv_refine`](crate::lapack::gesv_refine) or [`posv_refine`](crate::lapack::posv_refine)
/// solved one member.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Refined {
    /// The solves with the factors after the first, for the column that took most.
    pub iterations: usize,
    /// Why the member was factored in the precision of the input after all, if it was.
    pub fallback: Option<Fallback>,
    /// The updates that were tried.
    pub updates: Updates,
    /// The correction that was tried.
    pub correction: Correction,
    /// If asked for, an estimate of `1 / (‖A‖₁ ‖A⁻¹‖₁)` from the factors that were used. GMRES can
    /// converge with factors too rough to show how ill conditioned `A` is, and the estimate is then
    /// too large.
    pub rcond: Option<f64>,
}

/// Why refinement was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fallback {
    /// The input holds NaN or an infinity, or a value left the range of a precision.
    Range,
    /// The factorization in low precision met a pivot that it could not use.
    Factorization,
    /// The error stopped shrinking, or the iterations ran out.
    Convergence,
}

impl fmt::Display for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Range => "a value was not finite",
            Self::Factorization => "the factorization in low precision broke down",
            Self::Convergence => "the refinement did not converge",
        })
    }
}
