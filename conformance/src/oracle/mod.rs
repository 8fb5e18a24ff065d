//! The host's arithmetic, which judges answers and shares no code with any backend.
//!
//! It is written once, for `c64`, which holds every precision exactly.

mod elements;
mod equation;
mod jacobi;
mod mat;
mod reflectors;
mod wide;

use std::ops::Range;

pub use elements::{Expected, check_elements, term};
pub use equation::Equation;
pub use jacobi::{eigenvalues, singular_values};
pub use mat::Mat;
use rayon::prelude::*;
pub use reflectors::Reflectors;
pub use wide::Wide;

/// The larger, or NaN if either is.
pub fn max_or_nan(x: f64, y: f64) -> f64 {
    if x.is_nan() || x > y { x } else { y }
}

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

    /// The accuracy of two parts of an answer together.
    pub fn and(self, other: Self) -> Self {
        let spread = self.spread.zip(other.spread).map(|(x, y)| x.hypot(y));
        Self { error: self.error.max(other.error), spread }
    }
}

/// Cuts `0..len` into runs, and works on them with threads if they are many.
pub fn runs<S: Send>(len: usize, work: impl Fn(Range<usize>) -> S + Sync) -> Vec<S> {
    const RUN: usize = 1 << 16;
    let run = |index: usize| work(index * RUN..len.min((index + 1) * RUN));
    match len.div_ceil(RUN) {
        count @ ..16 => (0..count).map(run).collect(),
        count => (0..count).into_par_iter().map(run).collect(),
    }
}

/// The nearest number of so many binary digits, of which it has fewer below `smallest_normal`.
pub fn rounded(x: f64, digits: i32, smallest_normal: f64) -> f64 {
    if !x.is_finite() || digits >= f64::MANTISSA_DIGITS as i32 {
        return x;
    }
    let leading_digit = f64::from_bits(x.abs().max(smallest_normal).to_bits() >> 52 << 52);
    let last_digit = leading_digit / f64::from(1 << (digits - 1));
    (x / last_digit).round_ties_even() * last_digit
}

/// `error / limit`, which is 0 for no error at all.
pub fn share(error: f64, limit: f64) -> f64 {
    if error == 0.0 { 0.0 } else { error / limit }
}
