//! The host's arithmetic, which judges answers and shares no code with any backend.
//!
//! It is written once, for `c64`, which holds every precision exactly.

mod equation;
mod mat;
mod wide;

pub use equation::Equation;
pub use mat::Mat;
pub use wide::Wide;

/// LAPACK's limit on a residual, in units of what rounding should cause.
pub const THRESHOLD: f64 = 30.0;

/// What is known of an answer that passed.
#[derive(Clone, Copy, Debug)]
pub struct Accuracy {
    /// Its error, as a share of the largest that passes.
    pub error: f64,
    /// How far another right answer may lie from it in the Frobenius norm, if that is known.
    pub spread: Option<f64>,
}

impl Accuracy {
    /// The only right answer.
    pub const EXACT: Self = Self { error: 0.0, spread: Some(0.0) };
    /// One of many right answers.
    pub const UNSPECIFIED: Self = Self { error: 0.0, spread: None };
}

/// `error / limit`, which is 0 for no error at all.
pub fn share(error: f64, limit: f64) -> f64 {
    if error == 0.0 { 0.0 } else { error / limit }
}
