//! The test of outputs in which each element has a formula.

use tessal_core::{Field, Scalar, c64, with_scalar};

use super::{Accuracy, DoubleDouble, THRESHOLD, in_chunks, share};
use crate::Outcome;
use crate::case::Data;
use crate::problem::Answer;

/// The true value of an element, and how far off it may be.
#[derive(Clone, Copy)]
pub struct Expected {
    value: DoubleDouble,
    /// The largest error that passes, in machine epsilons.
    slack: f64,
    /// Whether the value is computed without rounding when the data are small integers.
    is_integral: bool,
}

#[inline]
fn modulus(z: c64) -> f64 {
    if z.im == 0.0 { z.re.abs() } else { z.modulus() }
}

/// Returns the two factors of the term `factor x`, with `x` replaced by zero if `factor` is, so
/// that it hides any NaN.
#[inline]
pub fn term(factor: c64, x: c64) -> (c64, c64) {
    (factor, if factor == 0.0.into() { factor } else { x })
}

impl Expected {
    /// Expects a value of `k` operations on terms whose sizes add up to `terms`. It may be off by
    /// `2 ε |value| + 2 (k + 2) ε terms`.
    #[inline]
    pub fn new(value: DoubleDouble, k: usize, terms: f64) -> Self {
        let slack = 2.0 * (modulus(value.rounded()) + (k + 2) as f64 * terms);
        Self { value, slack, is_integral: true }
    }

    /// Expects `Σ x y` of a term or two.
    #[inline]
    pub fn sum<const N: usize>(pairs: [(c64, c64); N]) -> Self {
        Self::new(DoubleDouble::dot(pairs), 1, pairs.iter().map(|&(x, y)| modulus(x * y)).sum())
    }

    /// Expects the result of a few quotients and roots, in which nothing cancels.
    pub fn near(value: c64) -> Self {
        Self::new(DoubleDouble::dot([(value, 1.0.into())]), 2, modulus(value)).inexact()
    }

    /// Expects `Σ x y` of `len` terms.
    pub fn long_sum(len: usize, pair: impl Fn(usize) -> (c64, c64) + Sync) -> Self {
        let parts = in_chunks(len, |run| {
            run.map(&pair).fold(
                (DoubleDouble::default(), 0.0, 0.0),
                |(sum, terms, squares), (x, y)| {
                    let size = modulus(x * y);
                    (sum.plus(x, y), terms + size, squares + size * size)
                },
            )
        });
        let mut value = DoubleDouble::default();
        let mut terms = 0.0;
        let mut squares = 0.0;
        for part in parts {
            (value, terms, squares) = (value.and(part.0), terms + part.1, squares + part.2);
        }
        let partial = modulus(value.rounded()) + f64::sqrt(squares);
        let likely = THRESHOLD * (len as f64 + 2.0).sqrt() / 2.0 * partial;
        let worst = Self::new(value, len, terms);
        Self { slack: worst.slack.min(likely), ..worst }
    }

    /// Expects `scale` times the root of this value, which is a sum of squares.
    pub fn root(self, scale: f64) -> Self {
        let root = self.value.rounded().re.sqrt();
        let nearest = Self::near((root * scale).into());
        Self { slack: nearest.slack / 2.0 + share(self.slack, 2.0 * root) * scale, ..nearest }
    }

    fn inexact(self) -> Self {
        Self { is_integral: false, ..self }
    }
}

/// Holds each stored element of an output to its expected value, if it has one. Where that is not
/// finite the element must not be.
pub fn check_elements(
    answer: &Answer,
    output: usize,
    expected: impl Fn(usize, usize) -> Option<Expected> + Sync,
) -> Outcome<Accuracy> {
    let (output, epsilon) = (&answer.outputs[output], answer.case.epsilon());
    let parts = output.try_fold(|(worst, squares): &mut (f64, f64), i, j, got| {
        let Some(Expected { value, slack, is_integral }) = expected(i, j) else { return Ok(()) };
        let exact = is_integral && answer.case.data == Data::Integers;
        let limit = if exact { 0.0 } else { slack * epsilon } + output.rounding(modulus(got));
        let error = modulus(value.plus(-got, 1.0.into()).rounded());
        let value = value.rounded();
        let overflows = || {
            let stored = with_scalar!(output.precision, T => T::from_c64(value).to_c64());
            !stored.is_finite()
        };
        // However long a sum is, zero does not pass for it in a benchmark.
        let vanished = answer.is_workload && got == 0.0.into() && modulus(value) > 1.0;
        ensure!(
            if got.is_finite() { error <= limit && !vanished } else { overflows() },
            "element ({i}, {j}) is {got} against {value}: an error of {error:.2e}, where \
             {limit:.2e} may pass"
        );
        if got.is_finite() {
            *worst = share(error, limit).max(*worst);
            *squares += if exact { 0.0 } else { limit * limit };
        }
        Ok(())
    })?;
    let accuracy = |(error, squares): (f64, f64)| Accuracy {
        error,
        max_distance: (squares.is_finite() && !answer.is_workload).then_some(2.0 * squares.sqrt()),
    };
    Ok(parts.into_iter().map(accuracy).fold(Accuracy::EXACT, Accuracy::and))
}
