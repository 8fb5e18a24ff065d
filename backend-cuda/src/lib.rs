//! A GPU backend.

/// Keeps this backend in the program.
pub fn link() {}
