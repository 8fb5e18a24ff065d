//! The caller's choices for a sparse factorization.

/// How to factor a sparse matrix.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub(super) tolerance: Option<f64>,
    pub(super) memory_limit: Option<usize>,
}

impl Options {
    /// A column is dead if what is left of it in its turn is no longer than `tolerance` times the longest
    /// column of `A`. The default is `20 (m + n) ε`, or `√ε` if that is less.
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The most bytes that the factorization may hold on the device. If it needs more it is made in stages, and
    /// what each has finished goes to the host. The default is three quarters of what the context has left.
    pub fn with_memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }
}
