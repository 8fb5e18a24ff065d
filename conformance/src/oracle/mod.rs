//! The oracle: the host's arithmetic, which judges answers and shares no code with any backend.
//!
//! It is written once, for `c64`, which holds every precision exactly.

mod double_double;
mod elements;
mod equation;
mod jacobi;
mod mat;
mod reflectors;

use std::ops::Range;

pub use double_double::DoubleDouble;
pub use elements::{Expected, check_elements, term};
pub use equation::Equation;
pub use jacobi::{eigenvalues, singular_values};
pub use mat::Mat;

pub use reflectors::Reflectors;

/// Returns the larger number, or NaN if either is.
pub fn max_or_nan(x: f64, y: f64) -> f64 {
    if x.is_nan() || x > y { x } else { y }
}

/// LAPACK's limit on a residual, in units of what rounding should cause.
pub const THRESHOLD: f64 = 30.0;

/// What is known of an answer that passed.
#[derive(Clone, Copy, Debug)]
pub struct Accuracy {
    /// The answer's error, as a share of the largest that passes.
    pub error: f64,
    /// How far another right answer may lie from this one in the Frobenius norm, if that is known.
    pub max_distance: Option<f64>,
}

impl Accuracy {
    /// The accuracy of the only right answer.
    pub const EXACT: Self = Self { error: 0.0, max_distance: Some(0.0) };
    /// The accuracy of one of many right answers, which may lie anywhere.
    pub const UNSPECIFIED: Self = Self { error: 0.0, max_distance: None };

    /// Combines the accuracies of two parts of an answer.
    pub fn and(self, other: Self) -> Self {
        let max_distance = self.max_distance.zip(other.max_distance).map(|(x, y)| x.hypot(y));
        Self { error: self.error.max(other.error), max_distance }
    }
}

/// Cuts `0..len` into chunks, and returns what `work` makes of each. It uses threads if there are
/// many.
pub fn in_chunks<S: Send>(len: usize, work: impl Fn(Range<usize>) -> S + Sync) -> Vec<S> {
    const CHUNK: usize = 1 << 16;
    let chunk = |index: usize| work(index * CHUNK..len.min((index + 1) * CHUNK));
    match len.div_ceil(CHUNK) {
        count @ ..16 => (0..count).map(chunk).collect(),
        count => crate::parallel::map(0..count, chunk),
    }
}

/// Rounds to the nearest number of so many binary digits. Below `smallest_normal` a number has
/// fewer.
pub fn rounded(x: f64, digits: i32, smallest_normal: f64) -> f64 {
    if !x.is_finite() || digits >= f64::MANTISSA_DIGITS as i32 {
        return x;
    }
    let leading_digit = f64::from_bits(x.abs().max(smallest_normal).to_bits() >> 52 << 52);
    let last_digit = leading_digit / f64::from(1 << (digits - 1));
    (x / last_digit).round_ties_even() * last_digit
}

/// Returns `error / limit`, or 0 if there is no error, even where the limit is 0.
pub fn share(error: f64, limit: f64) -> f64 {
    if error == 0.0 { 0.0 } else { error / limit }
}
