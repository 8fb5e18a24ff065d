//! The caller's choices for the analysis of a square sparse matrix.

use super::op::Factorization;
use crate::base::{Result, host};
use crate::sparse::ordering::Ordering;

/// How to analyse and factor a square sparse matrix.
#[derive(Clone, Debug, Default)]
pub struct SquareOptions {
    pub(super) ordering: Ordering,
    pub(super) regularization: Option<Regularization>,
    pub(super) kept: Vec<usize>,
}

/// The signs of the pivots of a quasi-definite matrix, and what keeps them so.
#[derive(Clone, Debug)]
pub(super) struct Regularization {
    pub signs: Vec<i8>,
    pub least: f64,
    pub replacement: f64,
}

impl SquareOptions {
    /// Sets the order of the unknowns. [`Ordering::Colamd`] stands for [`Ordering::Amd`] here. LDL
    /// keeps the two unknowns of a likely 2 × 2 pivot together, at the place of the later.
    pub fn with_ordering(self, ordering: Ordering) -> Self {
        Self { ordering, ..self }
    }

    /// Makes LDL take the matrix as quasi-definite, with a sign of 1 or −1 for each unknown's pivot.
    /// It then neither scales nor interchanges, and its analysis ignores the values. A pivot that times
    /// its sign is under `least` is replaced by its sign times `replacement`.
    pub fn with_signs(self, signs: Vec<i8>, least: f64, replacement: f64) -> Self {
        Self { regularization: Some(Regularization { signs, least, replacement }), ..self }
    }

    /// Leaves these unknowns uneliminated, so that the factors give their
    /// [Schur complement](super::factors::SparseFactors::schur_complement), in this order.
    pub fn with_schur_complement(self, kept: Vec<usize>) -> Self {
        Self { kept, ..self }
    }

    /// Checks the options against a matrix of order `n`, and says of each unknown whether it is kept.
    pub(super) fn check(&self, kind: Factorization, n: usize) -> Result<Vec<bool>> {
        self.ordering.check(n)?;
        if let Some(Regularization { signs, least, replacement }) = &self.regularization {
            require!(kind == Factorization::Ldl, "signs", "only LDL takes them");
            require!(signs.len() == n, "signs", "there are {} for {n} unknowns", signs.len());
            require!(
                signs.iter().all(|sign| matches!(sign, 1 | -1)),
                "signs",
                "one is neither 1 nor -1"
            );
            require!(
                (0.0..f64::INFINITY).contains(least),
                "least",
                "it is {least}, not zero or more"
            );
            require!(
                *replacement > 0.0 && replacement.is_finite(),
                "replacement",
                "it is {replacement}, not positive"
            );
        }
        let mut is_kept = host::filled(false, n)?;
        for &unknown in &self.kept {
            require!(unknown < n, "kept", "it lists unknown {unknown} of {n}");
            require!(
                !std::mem::replace(&mut is_kept[unknown], true),
                "kept",
                "it lists unknown {unknown} twice"
            );
        }
        Ok(is_kept)
    }
}
