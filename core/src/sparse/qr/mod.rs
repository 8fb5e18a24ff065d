//! Multifrontal QR: the analysis of a pattern, the numerical factorization, and solves with the
//! factors.

pub(super) mod analysis;
pub(super) mod basic;
pub(super) mod equilibrated;
pub(super) mod factors;
pub(super) mod numeric;
pub(super) mod options;
mod reflectors;
mod scaling;
